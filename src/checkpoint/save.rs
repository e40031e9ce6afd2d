//! Writes the batches of a group to a file.
//!
//! The first process makes a draft and writes its outline. Then the columns go in, one after another and a window at a
//! time. With a parallel HDF5 each process writes its own rows. With a serial one the first process asks the others for
//! theirs in turn. At last it stores the checksums, and puts the draft in the file's place.

use std::ffi::{OsString, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::checksum::Checksum;
use super::draft::{Draft, start_writing_back};
use super::hdf5::{Access, File, Hdf5};
use super::outline::{self, Dataset, Section};
use super::window::Window;
use crate::cuda::Order;
use crate::error::{Error, Result};
use crate::group::{Group, settle};

const OPERATION: &str = "Checkpoint::save";
const ROOT: usize = 0;

/// `mpi` is the context of the group's communicator, if that is MPI's. The root's attributes are the ones that are saved.
pub(crate) fn save(
    hdf5: Hdf5,
    group: &Group,
    mpi: Option<*mut c_void>,
    path: &Path,
    sections: &[Section<'_>],
    order: Order<'_>,
) -> Result {
    let is_root = group.rank() == ROOT;
    let mpi = mpi.filter(|_| hdf5.is_parallel() && group.size() > 1);
    let check = || {
        outline::check(sections)?;
        let devices: Vec<_> = sections.iter().filter_map(|section| Some(section.batch?.device())).collect();
        settle(&devices, order)
    };
    let layout: Vec<_> = sections.iter().map(|each| (each.location, each.batch.map(|batch| &batch.columns))).collect();
    let order = group.agree_about(
        OPERATION,
        "the path, the sections or their columns",
        (path, layout, mpi.is_some()),
        check(),
    )?;
    let datasets = place_datasets(group, sections, order)?;

    let start = || {
        let draft = Draft::new(path).map_err(Error::of_io)?;
        outline::write(hdf5, &draft, sections, &datasets).map(|()| draft)
    };
    let draft = group.agree(OPERATION, is_root.then(start).transpose())?;
    let output = Output::open(hdf5, group, mpi, draft.as_ref())?;
    let writer = Writer { group, output: output.as_ref(), is_funnelled: mpi.is_none(), order };
    let write_all = || {
        let checksums = datasets.iter().map(|dataset| writer.write(dataset)).collect::<Result<Vec<_>>>()?;
        let synced = output.iter().try_for_each(|output| output.descriptor.sync_data());
        group.agree(OPERATION, synced.map_err(Error::of_io))?;
        let has_room = draft.iter().try_for_each(|draft| draft.check_room(outline::size_bound(sections, &datasets)));
        group.agree(OPERATION, has_room.map_err(Error::of_io))?;
        Ok(checksums)
    };
    // After a failure HDF5 still closes the file, and needs room for that.
    let checksums = write_all().inspect_err(|_| draft.iter().for_each(Draft::abandon))?;
    group.agree(OPERATION, output.map_or(Ok(()), |output| output.file.close()))?;

    let finish = |draft: Draft| {
        outline::write_checksums(hdf5, &draft, &datasets, &checksums)?;
        draft.replace_target().map_err(Error::of_io)
    };
    group.agree(OPERATION, draft.map_or(Ok(()), finish))
}

fn place_datasets<'a>(group: &Group, sections: &[Section<'a>], order: Order<'_>) -> Result<Vec<Dataset<'a>>> {
    let mut datasets = Vec::new();
    for section in sections {
        let Some(batch) = section.batch else { continue };
        let owned = group.agree(OPERATION, batch.owned(order))?;
        let offset = group.offset(owned)?;
        let place =
            |column| Dataset::new(section.location, batch, column, offset.first as usize, offset.total as usize);
        datasets.extend((0..batch.columns.len()).map(place));
    }
    Ok(datasets)
}

/// The draft, as a process that writes has it open.
struct Output {
    file: File,
    /// For syncing, which each machine must do for itself. It hears of every failed write since it was opened.
    descriptor: std::fs::File,
}

impl Output {
    /// It is collective.
    fn open(hdf5: Hdf5, group: &Group, mpi: Option<*mut c_void>, draft: Option<&Draft>) -> Result<Option<Self>> {
        let mut path = draft.map(|draft| draft.path.clone());
        if mpi.is_some() {
            let bytes = group.broadcast_bytes(ROOT, path.unwrap_or_default().into_os_string().into_vec())?;
            path = Some(PathBuf::from(OsString::from_vec(bytes)));
        }
        // HDF5's collective open could hang if only some processes see the file.
        let descriptor = path.as_ref().map(|path| std::fs::File::options().write(true).open(path)).transpose();
        let descriptor = group.agree(OPERATION, descriptor.map_err(Error::of_io))?;

        let access = mpi.map_or(Access::Write, Access::WriteTogether);
        let open = |(path, descriptor): (PathBuf, _)| Ok(Self { file: hdf5.open(&path, access)?, descriptor });
        group.agree(OPERATION, path.zip(descriptor).map(open).transpose())
    }
}

struct Writer<'a> {
    group: &'a Group,
    output: Option<&'a Output>,
    /// Whether all rows pass through the root.
    is_funnelled: bool,
    order: Order<'a>,
}

impl Writer<'_> {
    /// Returns the dataset's checksum. It is collective.
    fn write(&self, dataset: &Dataset<'_>) -> Result<u32> {
        let item = dataset.item();
        // The same on all processes, so that any window fits the root's.
        let rows = Window::usual_rows(&item).min(dataset.rows()).max(1);
        let mut window = self.group.agree(OPERATION, Window::new(item, rows))?;
        let mut checksum = Checksum::default();
        let outcome = match self.output {
            _ if item.size() == 0 => Ok(()),
            Some(output) => self.write_here(output, dataset, &mut window, &mut checksum),
            None => self.send_to_root(dataset, &mut window, &mut checksum),
        };
        self.group.agree(OPERATION, outcome.map_err(|error| error.about("dataset", &dataset.path)))?;
        checksum.joined(self.group)
    }

    /// Gives `deliver` this process's owned samples, a window at a time, and their number.
    fn pack_all(
        &self,
        dataset: &Dataset<'_>,
        window: &mut Window,
        checksum: &mut Checksum,
        mut deliver: impl FnMut(&[u8], usize) -> Result,
    ) -> Result {
        let end = dataset.batch.first_ghost().unwrap_or(dataset.batch.len());
        for start in (0..end).step_by(window.rows) {
            let rows = window.pack(dataset.batch, dataset.column, start..end.min(start + window.rows), self.order)?;
            if rows > 0 {
                checksum.add(window.bytes(rows));
                deliver(window.bytes(rows), rows)?;
            }
        }
        Ok(())
    }

    /// The others wait to be heard, so the root takes all their rows even after a failure.
    fn write_here(
        &self,
        output: &Output,
        dataset: &Dataset<'_>,
        window: &mut Window,
        checksum: &mut Checksum,
    ) -> Result {
        let mut next_row = dataset.first_row;
        let mut append = |bytes: &[u8], rows: usize| {
            output.file.write(&dataset.path, &dataset.object, next_row..next_row + rows, bytes)?;
            start_writing_back(&output.descriptor);
            next_row += rows;
            Ok(())
        };
        let mut outcome = self.pack_all(dataset, window, checksum, &mut append);
        for sender in (1..self.group.size()).filter(|_| self.is_funnelled) {
            self.group.send_bytes(sender, &[1])?;
            while let rows @ 1.. = self.group.receive_count(sender)? {
                self.group.receive_bytes(sender, window.bytes(rows))?;
                outcome = outcome.and_then(|()| append(window.bytes(rows), rows));
            }
        }
        outcome
    }

    /// It waits for its turn, since MPI would hold early messages in the root's memory. A count of 0 is the end.
    fn send_to_root(&self, dataset: &Dataset<'_>, window: &mut Window, checksum: &mut Checksum) -> Result {
        self.group.receive_bytes(ROOT, &mut [0])?;
        let outcome = self.pack_all(dataset, window, checksum, |bytes, rows| {
            self.group.send_count(ROOT, rows)?;
            self.group.send_bytes(ROOT, bytes)
        });
        self.group.send_count(ROOT, 0).and(outcome)
    }
}
