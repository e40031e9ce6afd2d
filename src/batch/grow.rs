//! Makes room in a batch, and adds samples to it.

use std::ops::Range;

use super::ghosts::Newcomers;
use super::{Batch, Ghosts, Holdings};
use crate::cuda::Order;
use crate::device::Device;
use crate::engine::Site;
use crate::error::{Result, error};
use crate::memory::Chunk;
use crate::view::RawView;

/// The samples of a batch, as another appends them.
pub(crate) struct Samples {
    pub(super) columns: Vec<RawView>,
    pub(super) marks: Option<RawView>,
    pub(super) count: usize,
}

/// Room for more samples, which a batch does not count yet. Dropping it leaves the batch as it was.
pub(super) struct Extension {
    /// The store that has the room, if the batch's own has not. That stays until the end, since a source may lie in it.
    grown: Option<Holdings>,
    samples: Range<usize>,
    is_marked: bool,
}

impl Batch {
    /// An empty store that is about to hold `len` samples.
    fn new_store(&self, capacity: usize, len: usize, device: Device, order: Order<'_>) -> Result<Holdings> {
        let mut store = Holdings::new(&self.columns, capacity, device, order)?;
        store.columns.fit_pages(len);
        if self.may_have_ghosts() {
            store.add_marks(order)?;
        }
        Ok(store)
    }

    /// Copies the first `len` samples from one store of this batch's columns to another, with the marks if `marked`.
    fn copy_samples(&self, dst: &Holdings, src: &Holdings, len: usize, marked: bool, order: Order<'_>) -> Result {
        let mut pairs = dst.stores(marked).zip(src.stores(marked));
        // SAFETY: both are alive, and the callers have `dst` to themselves; a queued order extends that by its own
        // contract.
        pairs.try_for_each(|(to, from)| unsafe { to.copy_from(from, len, order) })
    }

    /// A new store with the same samples, which is about to hold `len`.
    fn copied(&self, capacity: usize, len: usize, device: Device, order: Order<'_>) -> Result<Holdings> {
        let store = self.new_store(capacity, len, device, order)?;
        self.copy_samples(&store, &self.store, self.len, self.may_have_ghosts(), order).map(|()| store)
    }

    /// Prepares for `len` samples. Returns a store with the same samples and room for them, if this one has not; it
    /// then blocks.
    pub(crate) fn grown(&mut self, len: usize, order: Order<'_>) -> Result<Option<Holdings>> {
        if len <= self.capacity() {
            self.store.columns.fit_pages(len);
            return Ok(None);
        }
        self.copied(self.store.columns.capacity_for(len), len, self.device(), Order { blocking: true, ..order })
            .map(Some)
    }

    /// Whether `len` samples can replace this batch's where they are. An export keeps the samples that it was given, so
    /// while there is one the batch moves instead.
    pub(crate) fn can_stay_for(&mut self, len: usize) -> bool {
        len <= self.capacity() && self.store.columns.is_unique()
    }

    /// A store for the `len` samples that are to replace this batch's, by [`Self::take_in`].
    pub(crate) fn store_for(&self, len: usize, order: Order<'_>) -> Result<Holdings> {
        let will_stay = len <= self.capacity() && !self.store.columns.blocks().any(Chunk::is_shared);
        self.new_store(if will_stay { len } else { self.store.columns.capacity_for(len) }, len, self.device(), order)
    }

    /// Replaces the samples by those of a store on the same device. They are copied to where the batch is, if it can
    /// stay. If it cannot, or the copy fails, it takes that store, so nothing is lost. The order blocks.
    pub(crate) fn take_in(&mut self, store: Holdings, len: usize, ghosts: Ghosts, order: Order<'_>) {
        let is_copied = self.can_stay_for(len) && {
            self.store.columns.fit_pages(len);
            self.copy_samples(&self.store, &store, len, ghosts != Ghosts::None, order).is_ok()
        };
        self.commit((!is_copied).then_some(store), len, ghosts);
    }

    /// A batch with the same columns and samples on any device. Ghosts stay ghosts.
    pub fn copy_to(&self, device: Device, order: Order<'_>) -> Result<Self> {
        let copy = || {
            let mut copy = Self::empty(self.columns.clone(), device, order)?;
            copy.commit(Some(self.copied(self.len, self.len, device, order)?), self.len, self.ghosts);
            Ok(copy)
        };
        copy().map_err(self.blame("Batch::copy_to"))
    }

    /// Makes room for `capacity` samples, with no doubling. It always blocks.
    pub fn reserve(&mut self, capacity: usize, order: Order<'_>) -> Result {
        if capacity > self.capacity() {
            let order = Order { blocking: true, ..order };
            self.store = self.copied(capacity, self.len, self.device(), order).map_err(self.blame("Batch::reserve"))?;
        }
        Ok(())
    }

    /// Lowers the capacity to what the samples need, and gives the rest back to the system, with the room of dropped
    /// columns. It always blocks.
    pub fn shrink(&mut self, order: Order<'_>) -> Result {
        if self.store.columns.can_shrink_to(self.len) {
            let order = Order { blocking: true, ..order };
            let store = self.copied(self.len, self.len, self.device(), order).map_err(self.blame("Batch::shrink"))?;
            std::mem::replace(&mut self.store, store).columns.give_back();
        }
        Ok(())
    }

    /// Lets `fill` write `count` more samples of each column from memory on `source`. It blocks if the batch must grow.
    pub(super) fn extend(
        &mut self,
        count: usize,
        source: Device,
        newcomers: Newcomers<'_>,
        order: Order<'_>,
        fill: impl FnOnce(&Self, &Site<'_>, &[RawView]) -> Result,
    ) -> Result {
        let extension = self.make_room(count, newcomers, order)?;
        let order = Order { blocking: order.blocking || extension.grown.is_some(), ..order };
        Site::run(&[self.device(), source], order, |site| {
            // SAFETY: the callers vouch for the newcomers.
            let room = unsafe { self.open_room(site, &extension, newcomers) }?;
            fill(self, site, &room)
        })?;
        self.commit_extension(extension);
        Ok(())
    }

    /// It blocks if the batch must grow.
    pub(super) fn make_room(&mut self, count: usize, newcomers: Newcomers<'_>, order: Order<'_>) -> Result<Extension> {
        let len = self.len.checked_add(count).ok_or_else(|| error!(Overflow, "{count} more samples overflow"))?;
        let mut grown = self.grown(len, order)?;
        let is_marked = count > 0 && (self.may_have_ghosts() || !matches!(newcomers, Newcomers::Owned));
        if is_marked {
            let order = Order { blocking: order.blocking || grown.is_some(), ..order };
            grown.as_mut().unwrap_or(&mut self.store).add_marks(order)?;
        }
        Ok(Extension { grown, samples: self.len..len, is_marked })
    }

    /// Marks the newcomers, and returns their room in each column.
    ///
    /// # Safety
    /// The extension was made for this batch and these newcomers, whose marks are valid memory.
    pub(super) unsafe fn open_room(
        &self,
        site: &Site<'_>,
        extension: &Extension,
        newcomers: Newcomers<'_>,
    ) -> Result<Vec<RawView>> {
        let store = extension.grown.as_ref().unwrap_or(&self.store);
        if extension.is_marked {
            // SAFETY: the store has marks and room.
            unsafe { self.mark(site, store, extension.samples.clone(), newcomers) }?;
        }
        store.columns.views(extension.samples.clone()).collect()
    }

    /// Takes in the samples that have been written there.
    pub(super) fn commit_extension(&mut self, extension: Extension) {
        let ghosts = if extension.is_marked { Ghosts::Anywhere } else { self.ghosts };
        self.commit(extension.grown, extension.samples.end, ghosts);
    }

    /// Drops the samples beyond `len`, or appends zeroed ones. It refuses to drop an owned sample and keep a ghost.
    pub fn resize(&mut self, len: usize, order: Order<'_>) -> Result {
        if len < self.len {
            return self.truncate(len, order).map_err(self.blame("Batch::resize"));
        }
        if len == self.len {
            return Ok(());
        }
        let zero = |_: &Self, site: &Site<'_>, room: &[RawView]| {
            // SAFETY: the room is this batch's own.
            room.iter().try_for_each(|column| unsafe { site.zero(column) })
        };
        self.extend(len - self.len, self.device(), Newcomers::Owned, order, zero).map_err(self.blame("Batch::resize"))
    }

    /// Another batch's samples, with the columns in the order of this one's.
    pub(crate) fn matching(&self, other: &Self, operation: &'static str) -> Result<Samples> {
        let find = || {
            other.columns.iter().try_for_each(|column| self.index_of(column.name()).map(drop))?;
            let all = other.store.columns.views(0..other.len).collect::<Result<Vec<_>>>()?;
            let columns = self.columns.iter().map(|column| other.index_of(column.name()).map(|index| all[index]));
            Ok(Samples { columns: columns.collect::<Result<_>>()?, marks: other.marks()?, count: other.len })
        };
        find().map_err(self.blame(operation))
    }

    /// Appends the samples of a batch on any device. It has columns of the same names and shapes, which are cast.
    /// Its ghosts stay ghosts.
    pub fn append(&mut self, other: &Self, order: Order<'_>) -> Result {
        // SAFETY: the other batch is borrowed; a queued order extends that by its own contract.
        unsafe { self.append_samples(&self.matching(other, "Batch::append")?, order) }
    }

    /// # Safety
    /// The batch that they are from, which may be this one, has not changed since.
    pub(crate) unsafe fn append_samples(&mut self, samples: &Samples, order: Order<'_>) -> Result {
        let Samples { columns: sources, marks, count } = samples;
        let newcomers = marks.as_ref().map_or(Newcomers::Owned, Newcomers::Marked);
        let copy = |batch: &Self, site: &Site<'_>, room: &[RawView]| {
            for (column, (dst, src)) in batch.columns.iter().zip(room.iter().zip(sources)) {
                // SAFETY: the room is this batch's own, and the sources are as the caller has left them.
                unsafe { site.copy(dst, src) }.map_err(|error| error.about("column", column.name()))?;
            }
            Ok(())
        };
        self.extend(*count, sources[0].device, newcomers, order, copy).map_err(self.blame("Batch::append"))
    }
}
