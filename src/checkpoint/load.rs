//! Reads an even share of a file's samples into each process's batch.
//!
//! The rows go through a window into memory that the batch does not count yet. It takes them in only when all processes
//! have theirs, and every checksum is right.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use super::checksum::Checksum;
use super::contents::{Checkpoint, Contents, StoredColumn};
use super::format::{CHECKSUM_NAME, cast, check_column_name};
use super::window::Window;
use crate::batch::{Batch, Ghosts};
use crate::cuda::Order;
use crate::device::Device;
use crate::error::{Result, Tuple, ensure, error};
use crate::group::{Group, settle};
use crate::memory::host_capacity;
use crate::view::RawView;

const OPERATION: &str = "Checkpoint::load";

fn empty_batch(contents: &Contents, chosen: Option<&[&str]>, device: Device) -> Result<Batch> {
    let stored: Vec<_> = match chosen {
        Some(names) => names.iter().map(|name| contents.column(name)).collect::<Result<_>>()?,
        None => contents.columns.iter().collect(),
    };
    ensure!(chosen.is_some() || !stored.is_empty(), File, "it has no columns");
    let columns: Vec<_> = stored.iter().map(|column| (column.name(), column.item)).collect();
    Batch::new(&columns, device)
}

/// For each column of the batch, its dataset if it is among the chosen ones.
fn find_sources<'a>(
    contents: &'a Contents,
    batch: &Batch,
    chosen: Option<&[&str]>,
) -> Result<Vec<Option<&'a StoredColumn>>> {
    for name in chosen.unwrap_or_default() {
        ensure!(batch.index_of(name).is_ok(), InvalidArgument, "the batch has no column {name:?} to load into");
    }
    let mut sources = Vec::new();
    for (name, item) in batch.columns() {
        if chosen.is_some_and(|chosen| !chosen.contains(&name)) {
            sources.push(None);
            continue;
        }
        check_column_name(name)?;
        let source = contents.column(name)?;
        ensure!(
            source.item.extents() == item.extents(),
            File,
            "a sample of {name:?} has the shape {} there, and {} in the batch",
            Tuple(source.item.extents()),
            Tuple(item.extents())
        );
        sources.push(Some(source));
    }
    Ok(sources)
}

fn common_length(sources: &[Option<&StoredColumn>]) -> Result<usize> {
    let mut datasets = sources.iter().flatten();
    let first = datasets.next().ok_or_else(|| error!(InvalidArgument, "no column is chosen"))?;
    match datasets.find(|other| other.samples != first.samples) {
        None => Ok(first.samples),
        Some(other) => Err(error!(
            File,
            "the datasets have different lengths: {:?} has {} samples, and {:?} has {}",
            first.name(),
            first.samples,
            other.name(),
            other.samples
        )),
    }
}

fn share_of(total: usize, rank: usize, processes: usize) -> Range<usize> {
    let start = |rank: usize| (total as u128 * rank as u128 / processes as u128) as usize;
    start(rank)..start(rank + 1)
}

/// Linux grants more memory than it has, and kills the process that uses it. So the shares of the processes on one machine,
/// known by its name, are added up first. It is collective.
fn check_host_memory(group: &Group, batch: &Batch, total: usize) -> Result<Result> {
    let name = std::fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
    let machine = (BuildHasherDefault::<DefaultHasher>::new().hash_one(name) >> 1) as usize | 1;
    let is_on_host = batch.device().kind.is_host();
    let machines = group.gather_counts(if is_on_host { machine } else { 0 })?;

    let neighbours = (0..group.size()).filter(|&rank| is_on_host && machines[rank] == machine);
    let samples: usize = neighbours.map(|rank| share_of(total, rank, group.size()).len()).sum();
    let needed = samples as u128 * batch.sample_bytes() as u128;
    let capacity = host_capacity();
    let too_many =
        || error!(OutOfMemory, "its {total} samples need {needed} bytes of memory on a machine that allows {capacity}");
    Ok(if needed <= capacity as u128 { Ok(()) } else { Err(too_many()) })
}

impl Checkpoint {
    /// Replaces the batch's samples. Its columns that are not `chosen` are zeroed. It is collective.
    pub(crate) fn load(
        &mut self,
        location: &str,
        batch: &mut Batch,
        chosen: Option<&[&str]>,
        order: Order<'_>,
    ) -> Result {
        let listed = self.list(location);
        let load = || {
            let path = self.group.agree(OPERATION, listed)?;
            self.load_from(&path, batch, chosen, order).map_err(|error| error.about("group", &path))
        };
        load().map_err(|error| error.about_file(&self.path))
    }

    /// Loads a new batch with the `chosen` columns, or all. It is collective.
    pub(crate) fn load_new(
        &mut self,
        location: &str,
        chosen: Option<&[&str]>,
        device: Device,
        order: Order<'_>,
    ) -> Result<Batch> {
        let made = self.list(location).and_then(|path| {
            settle(&[device], order)?;
            empty_batch(&self.listed[&path], chosen, device).map_err(|error| error.about("group", &path))
        });
        let mut batch = self.group.agree(OPERATION, made).map_err(|error| error.about_file(&self.path))?;
        self.load(location, &mut batch, None, order)?;
        Ok(batch)
    }

    fn load_from(&self, path: &str, batch: &mut Batch, chosen: Option<&[&str]>, order: Order<'_>) -> Result {
        let group = &self.group;
        let check = || {
            let sources = find_sources(&self.listed[path], batch, chosen)?;
            Ok((common_length(&sources)?, sources, settle(&[batch.device()], order)?))
        };
        let (total, sources, order) =
            group.agree_about(OPERATION, "the location or the columns", (path, chosen, &batch.columns), check())?;
        // The processes have the same name, but a save may have replaced the file between their opening it.
        let checksums: Vec<_> = sources.iter().flatten().map(|source| source.checksum).collect();
        let fits = check_host_memory(group, batch, total)?;
        group.agree_about(OPERATION, "what the file holds", (total, checksums), fits)?;

        let share = share_of(total, group.rank(), group.size());
        let len = share.len();
        let mut allocate = || {
            if batch.is_empty() && batch.can_stay_for(len) {
                batch.store.columns.fit_pages(len);
                return Ok(None);
            }
            batch.store_for(len, order).map(Some).map_err(|error| error.about("samples", &total.to_string()))
        };
        let new_store = group.agree(OPERATION, allocate())?;
        let store = new_store.as_ref().unwrap_or(&batch.store);
        for (column, source) in sources.into_iter().enumerate() {
            let room = store.columns.view(column, 0..len)?;
            // SAFETY: the room is the borrowed batch's or new, and the order blocks.
            unsafe {
                match source {
                    Some(source) => self.read_checked(source, &share, &room, order)?,
                    None => group.agree(OPERATION, room.repeat(&vec![0; room.dtype.size()], order))?,
                }
            }
        }
        match new_store {
            Some(store) => batch.take_in(store, len, Ghosts::None, order),
            None => batch.commit(None, len, Ghosts::None),
        }
        Ok(())
    }

    /// It is collective.
    ///
    /// # Safety
    /// Nothing else uses the room, and the order blocks.
    unsafe fn read_checked(
        &self,
        source: &StoredColumn,
        share: &Range<usize>,
        room: &RawView,
        order: Order<'_>,
    ) -> Result {
        // SAFETY: the conditions are the same.
        let outcome = unsafe { self.read(source, share, room, order) };
        let own = self.group.agree(OPERATION, outcome.map_err(|error| error.about("column", source.name())))?;
        let Some(expected) = source.checksum else { return Ok(()) };
        if own.joined(&self.group)? == expected {
            return Ok(());
        }
        let cure = format!("if it was changed on purpose, delete its attribute {CHECKSUM_NAME}");
        Err(error!(File, "column {:?} is damaged: its checksum is wrong; {cure}", source.name()).during(OPERATION))
    }

    /// # Safety
    /// As for [`Self::read_checked`].
    unsafe fn read(
        &self,
        source: &StoredColumn,
        share: &Range<usize>,
        room: &RawView,
        order: Order<'_>,
    ) -> Result<Checksum> {
        let mut checksum = Checksum::default();
        if source.item.size() == 0 {
            return Ok(checksum);
        }
        // Windows end where chunks do, so that none is read and expanded twice.
        let chunk_rows = (source.object.chunk_rows as usize).max(1);
        let step = (Window::usual_rows(&source.item) / chunk_rows).max(1) * chunk_rows;
        let mut window = Window::new(source.item, step.min(share.len()))?;
        let mut start = share.start;
        while start < share.end {
            let end = share.end.min((start + 1).next_multiple_of(step));
            let rows = end - start;
            self.file.read(&source.path, &source.object, start..end, window.bytes(rows))?;
            if source.checksum.is_some() {
                checksum.add(window.bytes(rows));
            }
            let samples = room.narrow(room.rank() - 1, start - share.start..end - share.start)?;
            // SAFETY: the caller vouches for the room, and the window is ours.
            unsafe { cast(&samples, &window.view(rows)?, order) }?;
            start = end;
        }
        Ok(checksum)
    }
}
