//! Columns, and how several lie one after another in one block of memory.

use std::ffi::CString;
use std::ops::Range;

use crate::cuda::Order;
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Result, checked_size, error};
use crate::item::Item;
use crate::memory::{Chunk, DEFAULT_ALIGNMENT};
use crate::view::RawView;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Column {
    /// It is UTF-8.
    pub name: CString,
    pub item: Item,
}

impl Column {
    pub(crate) fn name(&self) -> &str {
        self.name.to_str().unwrap_or_default()
    }

    fn bytes(&self, pitch: usize) -> Result<usize> {
        checked_size(&[self.item.size(), pitch]).map(|bytes| bytes.next_multiple_of(DEFAULT_ALIGNMENT))
    }
}

/// The bytes of a block with room for `pitch` samples of each column.
pub(crate) fn block_bytes<'a>(columns: impl IntoIterator<Item = &'a Column>, pitch: usize) -> Result<usize> {
    columns.into_iter().try_fold(0usize, |total, column| {
        total
            .checked_add(column.bytes(pitch)?)
            .ok_or_else(|| error!(Overflow, "{pitch} samples overflow the address space"))
    })
}

/// Where a block is, and its pitch.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub data: *mut u8,
    pub device: Device,
    pub pitch: usize,
}

impl Block {
    /// A view of these samples of each column. It allocates nothing.
    pub(crate) fn views<'a>(
        self,
        columns: impl IntoIterator<Item = &'a Column>,
        samples: Range<usize>,
    ) -> impl Iterator<Item = Result<RawView>> {
        let mut start = self.data;
        columns.into_iter().map(move |column| {
            let first = start.wrapping_add(samples.start * column.item.element_size());
            start = start.wrapping_add(column.bytes(self.pitch)?);
            column.item.view(first, self.device, samples.len(), self.pitch)
        })
    }
}

/// A block of our own. Samples beyond a batch's length are uninitialised.
pub(crate) struct Store {
    pub chunk: Chunk,
    pub capacity: usize,
    /// Where each column starts in the chunk.
    offsets: Vec<usize>,
    /// A byte for each sample; see [`ghosts`](super::ghosts). Once there it stays, since a graph may have its address.
    marks: Option<Chunk>,
    /// A reorder of it has been captured, so its samples may move at any time.
    pub(super) is_in_graph: bool,
}

impl Store {
    pub(crate) fn new(columns: &[Column], samples: usize, device: Device, order: Order<'_>) -> Result<Self> {
        let capacity = samples.checked_next_multiple_of(crate::CAPACITY_QUANTUM).unwrap_or(usize::MAX);
        let chunk = Chunk::for_call(device, block_bytes(columns, capacity)?, order)?;
        let mut offsets = Vec::with_capacity(columns.len());
        let mut offset = 0;
        for column in columns {
            offsets.push(offset);
            offset += column.bytes(capacity)?;
        }
        Ok(Self { chunk, capacity, offsets, marks: None, is_in_graph: false })
    }

    /// Prepares the memory for holding `len` samples.
    pub(super) fn fit_pages(&mut self, columns: &[Column], len: usize) {
        let rows = columns.iter().map(|column| column.item.components()).sum();
        let sample_bytes: usize = columns.iter().map(|column| column.item.size()).sum();
        let row_starts = columns.iter().zip(&self.offsets).flat_map(|(Column { item, .. }, offset)| {
            let row_bytes = self.capacity * item.element_size();
            (0..item.components()).map(move |row| offset + row * row_bytes)
        });
        self.chunk.fit_pages(len * sample_bytes, rows, row_starts);
    }

    pub(super) fn add_marks(&mut self, order: Order<'_>) -> Result {
        if self.marks.is_none() {
            self.marks = Some(Chunk::for_call(self.chunk.device(), self.capacity, order)?);
        }
        Ok(())
    }

    pub(super) fn marks(&self, samples: Range<usize>) -> Result<RawView> {
        let marks = self.marks.as_ref().ok_or_else(|| error!(Internal, "the store has no marks"))?;
        let first = marks.data().wrapping_add(samples.start);
        RawView::unchecked(first.cast(), DType::U8, marks.device(), &[samples.len() as i64], None)
    }

    /// All that moves with the first `len` samples: the columns, and the marks if they are asked for.
    pub(super) fn contents(&self, columns: &[Column], len: usize, marked: bool) -> Result<Vec<RawView>> {
        self.block().views(columns, 0..len).chain(marked.then(|| self.marks(0..len))).collect()
    }

    pub(crate) fn block(&self) -> Block {
        Block { data: self.chunk.data(), device: self.chunk.device(), pitch: self.capacity }
    }

    /// A view of these samples of one column.
    pub(crate) fn view(&self, columns: &[Column], index: usize, samples: Range<usize>) -> Result<RawView> {
        let item = columns[index].item;
        let first = self.chunk.data().wrapping_add(self.offsets[index] + samples.start * item.element_size());
        item.view(first, self.chunk.device(), samples.len(), self.capacity)
    }
}
