//! Some rows of a dataset in host memory, on their way between a column and a file.

use std::ops::Range;

use crate::batch::Batch;
use crate::cuda::Order;
use crate::device::Device;
use crate::error::{Result, checked_size};
use crate::group::HostList;
use crate::storage::Item;
use crate::view::RawView;

/// Enough for a disk and a network to run at their speed, and little enough to stay in the cache between the steps.
const WINDOW_BYTES: usize = 4 << 20;

/// A row is a sample, with its components side by side.
pub(super) struct Window {
    memory: HostList<u8>,
    item: Item,
    /// How many fit.
    pub rows: usize,
}

impl Window {
    /// The usual number of rows of an item that is not empty.
    pub(super) fn usual_rows(item: &Item) -> usize {
        (WINDOW_BYTES / item.size().max(1)).max(1)
    }

    pub(super) fn new(item: Item, rows: usize) -> Result<Self> {
        Ok(Self { memory: HostList::zeroed(checked_size(&[rows, item.size()])?)?, item, rows })
    }

    /// The first rows.
    pub(super) fn bytes(&mut self, rows: usize) -> &mut [u8] {
        &mut self.memory[..rows * self.item.size()]
    }

    /// The same in the shape of a column, with the samples last.
    pub(super) fn view(&mut self, rows: usize) -> Result<RawView> {
        let shape: Vec<_> = [&rows].into_iter().chain(self.item.extents()).map(|&extent| extent as i64).collect();
        let samples_last: Vec<_> = (1..shape.len()).chain([0]).collect();
        let data = self.bytes(rows).as_mut_ptr().cast();
        RawView::unchecked(data, self.item.view_dtype()?, Device::CPU, &shape, None)?.permute(&samples_last)
    }

    /// Fills it with the owned ones among some samples of a column, and returns their number. The order blocks.
    pub(super) fn pack(
        &mut self,
        batch: &Batch,
        column: usize,
        samples: Range<usize>,
        order: Order<'_>,
    ) -> Result<usize> {
        let count = samples.len();
        // SAFETY: the batch is borrowed, and the window is ours.
        unsafe { self.view(count)?.copy_from(&batch.store.columns.view(column, samples.clone())?, order) }?;
        let Some(marks) = batch.mixed_marks()? else { return Ok(count) };

        let is_owned = HostList::<u8>::zeroed(count)?;
        // SAFETY: the batch is borrowed, and the list is new.
        unsafe { is_owned.view()?.copy_from(&marks.narrow(0, samples)?, order) }?;
        let size = self.item.size();
        let mut kept = 0;
        for row in (0..count).filter(|&row| is_owned[row] != 0) {
            self.memory.copy_within(row * size..(row + 1) * size, kept * size);
            kept += 1;
        }
        Ok(kept)
    }
}
