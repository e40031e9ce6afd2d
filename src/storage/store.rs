//! Columns of samples in one block of memory, and how such a block grows.
//!
//! A column that is added later brings a block of its own, so that the others need not move. The next store has them all
//! in one again.

use std::ops::Range;

use super::item::Item;
use crate::cuda::Order;
use crate::device::Device;
use crate::engine::{self, Peering, Row};
use crate::error::{Result, checked_size, error};
use crate::memory::{Chunk, DEFAULT_ALIGNMENT, Init, Timing};
use crate::view::RawView;

/// The capacity of an array or a batch is a multiple of this many samples.
pub const CAPACITY_QUANTUM: usize = 32;

struct PlacedItem {
    item: Item,
    /// Where its column starts in its block.
    offset: usize,
    /// None if that is the store's first.
    own_block: Option<Chunk>,
}

/// Room for `capacity` samples in each component of each column. Its owner knows how many there are.
pub(crate) struct Store {
    /// The block of the columns that it was made with.
    pub chunk: Chunk,
    pub capacity: usize,
    columns: Vec<PlacedItem>,
    /// One of those has been dropped.
    has_hole: bool,
}

impl Store {
    /// The items have been validated.
    pub(crate) fn new(
        items: impl IntoIterator<Item = Item>,
        capacity: usize,
        device: Device,
        timing: Timing,
        init: Init,
    ) -> Result<Self> {
        let mut columns = Vec::new();
        let mut bytes = 0usize;
        for item in items {
            let offset = bytes.next_multiple_of(DEFAULT_ALIGNMENT);
            let end = offset.checked_add(checked_size(&[item.size(), capacity])?);
            let addressable = end.filter(|&end| isize::try_from(end).is_ok());
            bytes = addressable.ok_or_else(|| error!(Overflow, "{capacity} samples overflow the address space"))?;
            columns.push(PlacedItem { item, offset, own_block: None });
        }
        let chunk = Chunk::new(device, bytes, DEFAULT_ALIGNMENT, timing, init)?;
        Ok(Self { chunk, capacity, columns, has_hole: false })
    }

    /// Takes over the one column of a store with this capacity and device.
    pub(crate) fn add_column(&mut self, single: Self) {
        self.columns.push(PlacedItem { item: *single.item(0), offset: 0, own_block: Some(single.chunk) });
    }

    pub(crate) fn drop_column(&mut self, column: usize) {
        let dropped = self.columns.remove(column);
        self.has_hole |= dropped.own_block.is_none();
    }

    pub(crate) fn block_of(&self, column: usize) -> &Chunk {
        self.columns[column].own_block.as_ref().unwrap_or(&self.chunk)
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Chunk> {
        [&self.chunk].into_iter().chain(self.columns.iter().filter_map(|column| column.own_block.as_ref()))
    }

    /// Whether no block is exported; see [`Chunk::is_unique`].
    pub(crate) fn is_unique(&mut self) -> bool {
        let mut own_blocks = self.columns.iter_mut().filter_map(|column| column.own_block.as_mut());
        self.chunk.is_unique() && own_blocks.all(Chunk::is_unique)
    }

    /// Drops it, and gives its memory back to the system.
    pub(crate) fn give_back(self) {
        self.columns.into_iter().filter_map(|column| column.own_block).for_each(Chunk::give_back);
        self.chunk.give_back();
    }

    /// The least capacity of a growable store that has room for `samples`.
    pub(crate) fn least_capacity(samples: usize) -> Result<usize> {
        let capacity = samples.checked_next_multiple_of(CAPACITY_QUANTUM);
        capacity.ok_or_else(|| error!(Overflow, "a capacity of {samples} samples overflows"))
    }

    /// The capacity for `len` samples. If it must grow it at least doubles, so that appending takes amortised constant
    /// time.
    pub(crate) fn capacity_for(&self, len: usize) -> usize {
        if len > self.capacity { self.capacity.saturating_mul(2).max(len) } else { self.capacity }
    }

    /// Whether a smaller store would hold `len` samples.
    pub(crate) fn can_shrink_to(&self, len: usize) -> bool {
        self.capacity - len >= CAPACITY_QUANTUM || self.has_hole
    }

    pub(crate) fn device(&self) -> Device {
        self.chunk.device()
    }

    pub(crate) fn item(&self, column: usize) -> &Item {
        &self.columns[column].item
    }

    /// Prepares the memory for holding `len` samples.
    pub(crate) fn fit_pages(&mut self, len: usize) {
        let capacity = self.capacity;
        let row_starts = |item: Item, offset: usize| {
            (0..item.components()).map(move |row| offset + row * capacity * item.element_size())
        };
        for PlacedItem { item, own_block, .. } in &mut self.columns {
            if let Some(block) = own_block {
                block.fit_pages(len * item.size(), item.components(), row_starts(*item, 0));
            }
        }
        let together = self.columns.iter().filter(|column| column.own_block.is_none());
        let rows = together.clone().map(|column| column.item.components()).sum();
        let sample_bytes: usize = together.clone().map(|column| column.item.size()).sum();
        let starts = together.flat_map(|column| row_starts(column.item, column.offset));
        self.chunk.fit_pages(len * sample_bytes, rows, starts);
    }

    /// Where a sample's first component is.
    pub(crate) fn start(&self, column: usize, sample: usize) -> *mut u8 {
        let PlacedItem { item, offset, .. } = &self.columns[column];
        self.block_of(column).data().wrapping_add(offset + sample * item.element_size())
    }

    /// A range within the capacity, with the item's type and shape.
    pub(crate) fn view(&self, column: usize, samples: Range<usize>) -> Result<RawView> {
        self.item(column).view(self.start(column, samples.start), self.device(), samples.len(), self.capacity)
    }

    /// The same of every column.
    pub(crate) fn views(&self, samples: Range<usize>) -> impl Iterator<Item = Result<RawView>> {
        (0..self.columns.len()).map(move |column| self.view(column, samples.clone()))
    }

    /// A range within the capacity, as a row of bytes for each component.
    pub(crate) fn bytes(&self, column: usize, samples: Range<usize>) -> RawView {
        let (size, rows) = (self.item(column).element_size(), self.item(column).components());
        let start = self.start(column, samples.start);
        RawView::byte_rows(start, self.device(), rows, samples.len() * size, self.capacity * size)
    }

    /// Each component of each column, in a store that the host can use.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Row> {
        (0..self.columns.len()).flat_map(|column| self.rows_of(column, 0))
    }

    /// Those of one column, from a sample on.
    pub(crate) fn rows_of(&self, column: usize, sample: usize) -> impl Iterator<Item = Row> {
        let item = self.item(column);
        let first = Row { data: self.start(column, sample), width: item.element_size() };
        (0..item.components()).map(move |component| Row { data: first.at(component * self.capacity), ..first })
    }

    /// Copies the first `len` samples of another store of the same items.
    ///
    /// # Safety
    /// Nothing else uses this store, or writes `src`, until the copy is done.
    pub(crate) unsafe fn copy_from(&self, src: &Self, len: usize, order: Order<'_>) -> Result {
        let pair = |column| (self.bytes(column, 0..len), src.bytes(column, 0..len));
        let pairs: Vec<_> = (0..self.columns.len()).map(pair).collect();
        // SAFETY: the caller has both stores, whose columns lie apart.
        unsafe { engine::copy_all(&pairs, order, Peering::Routed) }
    }
}
