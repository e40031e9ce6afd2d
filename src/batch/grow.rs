//! Makes room in a batch, and adds samples to it.

use super::{Batch, Store};
use crate::cuda::Order;
use crate::device::Device;
use crate::engine::{self, Direction, Peering, Site};
use crate::error::{Result, ensure, error};
use crate::record::{self, RecordLayout};
use crate::trace;
use crate::view::{RawView, View};

impl Batch {
    /// The capacity for `len` samples. If it must grow it at least doubles, so that appending takes amortised constant
    /// time.
    pub(crate) fn capacity_for(&self, len: usize) -> usize {
        if len > self.capacity() { self.capacity().saturating_mul(2).max(len) } else { self.capacity() }
    }

    /// A new store with the same samples.
    fn copied(&self, capacity: usize, device: Device, order: Order<'_>) -> Result<Store> {
        let store = Store::new(&self.columns, capacity, device, order)?;
        let pairs = store.block().views(&self.columns, 0..self.len).zip(self.raw_views(0..self.len));
        let pairs = pairs.map(|(dst, src)| Ok((dst?, src?))).collect::<Result<Vec<_>>>()?;
        // SAFETY: both stores are alive, and nobody else has the new one; a queued order extends that by its own
        // contract.
        unsafe { engine::copy_all(&pairs, order, Peering::Routed) }.map(|()| store)
    }

    /// A store with the same samples and room for `len`, if this one has not. It blocks.
    pub(crate) fn grown(&self, len: usize, order: Order<'_>) -> Result<Option<Store>> {
        let order = Order { blocking: true, ..order };
        (len > self.capacity()).then(|| self.copied(self.capacity_for(len), self.device(), order)).transpose()
    }

    /// A batch with the same columns and samples on any device.
    pub fn copy_to(&self, device: Device, order: Order<'_>) -> Result<Self> {
        let copy = || {
            let mut copy = Self::empty(self.columns.clone(), device, order)?;
            copy.commit(Some(self.copied(self.len, device, order)?), self.len);
            Ok(copy)
        };
        copy().map_err(self.blame("Batch::copy_to"))
    }

    /// Makes room for `capacity` samples, with no doubling. It always blocks.
    pub fn reserve(&mut self, capacity: usize, order: Order<'_>) -> Result {
        if capacity > self.capacity() {
            let order = Order { blocking: true, ..order };
            self.store = self.copied(capacity, self.device(), order).map_err(self.blame("Batch::reserve"))?;
        }
        Ok(())
    }

    /// Lets `fill` write `count` more samples of each column from memory on `source`. It blocks if the batch must grow.
    fn extend(
        &mut self,
        count: usize,
        source: Device,
        order: Order<'_>,
        fill: impl FnOnce(&Self, &Site<'_>, &[RawView]) -> Result,
    ) -> Result {
        let len = self.len.checked_add(count).ok_or_else(|| error!(Overflow, "{count} more samples overflow"))?;
        // The old store stays until the end, since the source may lie in it.
        let grown = self.grown(len, order)?;
        let order = Order { blocking: order.blocking || grown.is_some(), ..order };
        let block = grown.as_ref().unwrap_or(&self.store).block();
        let room = block.views(&self.columns, self.len..len).collect::<Result<Vec<_>>>()?;
        Site::run(&[self.device(), source], order, |site| fill(self, site, &room))?;
        self.commit(grown, len);
        Ok(())
    }

    /// Drops the samples beyond `len`, or appends zeroed ones.
    pub fn resize(&mut self, len: usize, order: Order<'_>) -> Result {
        if len < self.len {
            self.commit(None, len);
        }
        if len == self.len {
            return Ok(());
        }
        let zero = |_: &Self, site: &Site<'_>, room: &[RawView]| {
            // SAFETY: the room is this batch's own.
            room.iter().try_for_each(|column| unsafe { site.zero(column) })
        };
        self.extend(len - self.len, self.device(), order, zero).map_err(self.blame("Batch::resize"))
    }

    /// The views of another batch's columns, in the order of this one's.
    pub(crate) fn matching_views(&self, other: &Self) -> Result<Vec<RawView>> {
        let find = || {
            other.columns.iter().try_for_each(|column| self.index_of(column.name()).map(drop))?;
            let all = other.raw_views(0..other.len).collect::<Result<Vec<_>>>()?;
            self.columns
                .iter()
                .map(|column| other.index_of(column.name()).map(|index| all[index]))
                .collect::<Result<_>>()
        };
        find().map_err(self.blame("Batch::append"))
    }

    /// Appends the samples of a batch on any device. It has columns of the same names and shapes, which are cast.
    pub fn append(&mut self, other: &Self, order: Order<'_>) -> Result {
        // SAFETY: the other batch is borrowed; a queued order extends that by its own contract.
        unsafe { self.append_views(&self.matching_views(other)?, other.len, order) }
    }

    /// # Safety
    /// There is a valid view for each column, which may be this batch's.
    pub(crate) unsafe fn append_views(&mut self, sources: &[RawView], count: usize, order: Order<'_>) -> Result {
        let copy = |batch: &Self, site: &Site<'_>, room: &[RawView]| {
            for (column, (dst, src)) in batch.columns.iter().zip(room.iter().zip(sources)) {
                // SAFETY: passed on from the caller.
                unsafe { site.copy(dst, src) }.map_err(|error| error.about("column", column.name()))?;
            }
            Ok(())
        };
        self.extend(count, sources[0].device, order, copy).map_err(self.blame("Batch::append"))
    }

    /// Appends a sample for each of the records, which are on any device. Each field of the layout names a column, and
    /// is cast to it. Columns with no field get zeroes.
    pub fn append_records(&mut self, layout: &RecordLayout, records: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: the view borrows its elements; a queued order extends that by its own contract.
        unsafe { self.append_rows(layout, &layout.rows_of(records.raw())?, order) }
    }

    /// # Safety
    /// `rows` is valid memory that nothing writes until the work is done.
    pub(crate) unsafe fn append_rows(&mut self, layout: &RecordLayout, rows: &RawView, order: Order<'_>) -> Result {
        let unpack = |batch: &Self, site: &Site<'_>, room: &[RawView]| {
            let columns = batch.views_for(layout, room)?;
            let pairings = layout.pair(Direction::ToColumns, rows, &columns)?;
            let _span = trace::begin(|| record::span(Direction::ToColumns, rows, &columns));
            let has_no_field = |name: &str| layout.fields().iter().all(|field| field.name != name);
            let mut left_out = batch.columns.iter().zip(room).filter(|(column, _)| has_no_field(column.name()));
            // SAFETY: passed on from the caller; the room is this batch's own.
            unsafe {
                left_out.try_for_each(|(_, view)| site.zero(view))?;
                site.convert_records(Direction::ToColumns, rows, &pairings)
            }
        };
        self.extend(rows.shape[0] as usize, rows.device, order, unpack).map_err(self.blame("Batch::append_records"))
    }

    /// Fails unless a list has an entry for each sample.
    pub(crate) fn check_entries(&self, entries: usize, name: &str) -> Result {
        ensure!(
            entries == self.len,
            InvalidArgument,
            "shape mismatch: `{name}` has {entries} entries for {} samples",
            self.len
        );
        Ok(())
    }
}
