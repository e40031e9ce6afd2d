//! Fills a batch from records, and records from a batch.

use std::collections::BTreeSet;

use super::Batch;
use super::ghosts::Newcomers;
use crate::cuda::Order;
use crate::engine::{Direction, Site, SmallRecords};
use crate::error::Result;
use crate::record::{self, Field, RecordLayout};
use crate::trace;
use crate::view::{RawView, View, ViewMut};

impl Batch {
    /// The usual small job on the samples from `first` on, if each field is stored as its column holds it.
    fn small_job(
        &self,
        direction: Direction,
        layout: &RecordLayout,
        rows: &RawView,
        first: usize,
        order: Order<'_>,
    ) -> Option<SmallRecords> {
        let store = &self.store.columns;
        let mut job = SmallRecords::new(direction, rows, store.blocks(), order)?;
        for (number, field) in layout.fields().iter().enumerate() {
            let is_in_order =
                self.columns.get(number).is_some_and(|column| column.name.as_bytes() == field.name.as_bytes());
            let column = if is_in_order { number } else { self.index_of(&field.name).ok()? };
            if field.big_endian || field.item != *store.item(column) {
                return None;
            }
            job.add_field(field.offset, store.rows_of(column, first))?;
        }
        Some(job)
    }

    /// The columns that the fields of a layout name. An empty field needs none.
    fn views_for(&self, layout: &RecordLayout, all: &[RawView]) -> Result<Vec<RawView>> {
        let samples = all[0].shape[all[0].rank() - 1] as usize;
        let view_for = |field: &Field| match field.item.size() {
            0 => field.item.view(std::ptr::null_mut(), self.device(), samples, samples),
            _ => self.index_of(&field.name).map(|index| all[index]),
        };
        layout.fields().iter().map(view_for).collect()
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
        let len = self.len.saturating_add(rows.shape[0] as usize);
        let only_unpacks =
            len <= self.capacity() && layout.fields().len() == self.columns.len() && !self.may_have_ghosts();
        if only_unpacks && let Some(job) = self.small_job(Direction::ToColumns, layout, rows, self.len, order) {
            self.store.columns.fit_pages(len);
            // SAFETY: the rows are valid, and the room is this batch's own.
            unsafe { job.run() };
            self.commit(None, len, self.ghosts);
            return Ok(());
        }
        let unpack = |batch: &Self, site: &Site<'_>, room: &[RawView]| {
            let columns = batch.views_for(layout, room)?;
            let pairings = layout.pair(Direction::ToColumns, rows, &columns)?;
            let _span = trace::begin(|| record::span(Direction::ToColumns, rows, &columns));
            let named: BTreeSet<_> = layout.fields().iter().map(|field| field.name.as_str()).collect();
            let mut left_out = batch.columns.iter().zip(room).filter(|(column, _)| !named.contains(column.name()));
            // SAFETY: the caller vouches for the memory; the room is this batch's own.
            unsafe {
                left_out.try_for_each(|(_, view)| site.zero(view))?;
                site.convert_records(Direction::ToColumns, rows, &pairings)
            }
        };
        self.extend(rows.shape[0] as usize, rows.device, Newcomers::Owned, order, unpack)
            .map_err(self.blame("Batch::append_records"))
    }

    /// Writes a record for each sample. Each field of the layout names a column, and is cast from it.
    pub fn to_records(&self, layout: &RecordLayout, records: ViewMut<'_>, order: Order<'_>) -> Result {
        // SAFETY: the view borrows its elements; a queued order extends that by its own contract.
        unsafe { self.to_rows(layout, &layout.rows_of(records.raw())?, order) }
    }

    /// # Safety
    /// `rows` is valid memory that nothing else uses until the work is done.
    pub(crate) unsafe fn to_rows(&self, layout: &RecordLayout, rows: &RawView, order: Order<'_>) -> Result {
        let only_packs = rows.shape[0] as usize == self.len && layout.is_writable();
        if only_packs && let Some(job) = self.small_job(Direction::ToRecords, layout, rows, 0, order) {
            // SAFETY: the columns are borrowed, and there is a row for each sample.
            unsafe { job.run() };
            return Ok(());
        }
        let all = self.store.columns.views(0..self.len).collect::<Result<Vec<_>>>()?;
        let columns = self.views_for(layout, &all).map_err(self.blame("Batch::to_records"))?;
        // SAFETY: the columns are borrowed, and the caller vouches for the rows.
        unsafe { layout.convert(Direction::ToRecords, rows, &columns, order) }
    }
}
