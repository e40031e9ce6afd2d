//! Changes the order of a batch's samples, and drops some.
//!
//! A blocking call takes the samples into a new store. A queued one must leave the columns where they are, since a
//! graph may replay it and a bad index must change nothing: it saves them in scratch memory, and takes them back from
//! there.

use super::{Batch, Holdings};
use crate::cuda::Order;
use crate::device::Device;
use crate::engine::{Form, Indices, Movement, Site, check_bins, check_index_list, check_list, position_dtype};
use crate::error::{Result, ensure};
use crate::trace::{self, Span};
use crate::view::{RawView, View, ViewMut};

/// Takes the indexed samples of each view to its counterpart.
///
/// # Safety
/// The site can reach all the views. Those of `dst` lie apart from all else.
unsafe fn take_each(site: &Site<'_>, dst: &[RawView], src: &[RawView], indices: &Indices<'_>) -> Result {
    let mut pairs = dst.iter().zip(src);
    // SAFETY: the caller vouches for each pair of views.
    pairs.try_for_each(|(to, from)| unsafe { site.move_by_index(Movement::Take, to, from, to.rank() - 1, indices) })
}

impl Batch {
    /// Takes the samples, and returns the new store if they are in one. The indices have been checked.
    fn take(&self, site: &Site<'_>, indices: &Indices<'_>, order: Order<'_>) -> Result<Option<Holdings>> {
        let marked = self.may_have_ghosts() || (site.is_queued() && self.store.is_in_graph);
        let own = self.store.contents(self.len, marked)?;
        if !site.is_queued() {
            let store = self.store_for(indices.len(), order)?;
            // SAFETY: the store is new.
            unsafe { take_each(site, &store.contents(indices.len(), marked)?, &own, indices) }?;
            return Ok(Some(store));
        }
        // SAFETY: the batch is borrowed.
        let memory =
            own.iter().map(|view| unsafe { site.saved(view, view.dtype, Form::Dense) }).collect::<Result<Vec<_>>>()?;
        let saved: Vec<_> = memory.iter().map(|held| held.view).collect();
        // SAFETY: the scratch memory is new, and a queued call has an index for each sample.
        unsafe {
            take_each(site, &own, &saved, indices)
                .inspect_err(|_| own.iter().zip(&saved).for_each(|(to, from)| _ = site.copy(to, from)))?;
        }
        Ok(None)
    }

    /// Lets `work` make a list of indices and give it to [`Self::take`]. It returns what that did, and the new length.
    fn rearrange(
        &mut self,
        other: Device,
        order: Order<'_>,
        work: impl FnOnce(&Self, &Site<'_>) -> Result<(Option<Holdings>, usize)>,
    ) -> Result {
        let device = self.device();
        // A graph moves the marks in any case, since there may be ghosts when it is launched.
        if order.is_captured_on(device) {
            self.store.add_marks(order)?;
            self.store.is_in_graph = true;
        }
        let bytes = || self.columns.iter().map(|column| column.item.size() * self.len).sum();
        let span = trace::begin(|| Span { operation: c"reorder", dst: device, src: device, bytes: bytes() });
        let (store, len) = Site::run(&[device, other], order, |site| work(self, site))?;
        match store {
            Some(store) => self.take_in(store, len, self.ghosts.mixed(), Order { blocking: true, ..order }),
            None => self.commit(None, len, self.ghosts.mixed()),
        }
        drop(span);
        Ok(())
    }

    /// Sample `k` becomes what sample `indices[k]` was. There is an index for each sample.
    pub fn reorder(&mut self, indices: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: the view borrows its elements; a queued order extends that by its own contract.
        unsafe { self.reorder_raw(indices.raw(), order) }
    }

    /// # Safety
    /// The view is valid memory, which may be a column of this batch.
    pub(crate) unsafe fn reorder_raw(&mut self, list: &RawView, order: Order<'_>) -> Result {
        // SAFETY: the batch is borrowed, and the list is the caller's valid view.
        let work = |batch: &Self, site: &Site<'_>| unsafe {
            batch.check_entries(check_index_list(list, "indices")?, "indices")?;
            let written_in_place = batch.store.columns.chunk.bytes();
            let mut indices = site.indices(list, batch.len, &[&written_in_place][..usize::from(site.is_queued())])?;
            site.check(&mut indices)?;
            Ok((batch.take(site, &indices, order)?, batch.len))
        };
        self.rearrange(list.device, order, work).map_err(self.blame("Batch::reorder"))
    }

    /// Keeps the samples whose entry of the mask is not zero, in their order. It always blocks.
    pub fn keep(&mut self, mask: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: the view borrows its elements.
        unsafe { self.keep_raw(mask.raw(), order) }
    }

    /// # Safety
    /// The view is valid memory, which may be a column of this batch.
    pub(crate) unsafe fn keep_raw(&mut self, mask: &RawView, order: Order<'_>) -> Result {
        let order = Order { blocking: true, ..order };
        // SAFETY: the batch is borrowed, and the mask is the caller's valid view.
        let work = |batch: &Self, site: &Site<'_>| unsafe {
            batch.check_entries(check_list(mask, "mask")?, "mask")?;
            let list = site.list(position_dtype(batch.len), batch.len)?;
            let kept = site.nonzero(&list.view, mask)?;
            let indices = site.indices(&list.view.narrow(0, 0..kept)?, batch.len, &[])?.trusted();
            Ok((batch.take(site, &indices, order)?, kept))
        };
        self.rearrange(mask.device, order, work).map_err(self.blame("Batch::keep"))
    }

    fn keys(&self, name: &str) -> Result<RawView> {
        let keys = self.raw_view(name)?;
        ensure!(keys.rank == 1, InvalidArgument, "rank mismatch: column {name:?} must have one value for each sample");
        Ok(keys)
    }

    /// Sorts the samples by a column of integers or floats: stably, ascending, and with NaN last.
    pub fn sort_by(&mut self, name: &str, order: Order<'_>) -> Result {
        // SAFETY: all memory is this batch's, or scratch.
        let work = |batch: &Self, site: &Site<'_>| unsafe {
            let keys = batch.keys(name)?;
            let list = site.list(position_dtype(batch.len), batch.len)?;
            site.argsort(&list.view, &keys).map_err(|error| error.about("column", name))?;
            Ok((batch.take(site, &site.indices(&list.view, batch.len, &[])?.trusted(), order)?, batch.len))
        };
        self.rearrange(self.device(), order, work).map_err(self.blame("Batch::sort_by"))
    }

    /// Sorts the samples stably by a column of integers, so that those with key `b` are `offsets[b]..offsets[b + 1]`.
    /// That list, on any device, has one entry more than there are bins.
    pub fn bin_by(&mut self, name: &str, offsets: ViewMut<'_>, order: Order<'_>) -> Result {
        // SAFETY: the view borrows its elements; a queued order extends that by its own contract.
        unsafe { self.bin_by_raw(name, offsets.raw(), order) }
    }

    /// # Safety
    /// The view is valid memory that nothing else uses until the work is done.
    pub(crate) unsafe fn bin_by_raw(&mut self, name: &str, offsets: &RawView, order: Order<'_>) -> Result {
        // SAFETY: the batch is borrowed, and the offsets are the caller's valid view.
        let work = |batch: &Self, site: &Site<'_>| unsafe {
            let keys = batch.keys(name)?;
            let is_integer = keys.dtype.numeric().is_some_and(|kind| kind.is_integer());
            ensure!(is_integer, Unsupported, "unsupported dtype: column {name:?} must be integers, not {}", keys.dtype);
            check_bins(offsets, batch.len)?;
            let apart = offsets.validate()?.is_apart_from(batch.store.columns.chunk.bytes().validate()?);
            ensure!(apart, InvalidArgument, "`offsets` lies in the batch");
            let list = site.list(position_dtype(batch.len), batch.len)?;
            let checked_keys = site.bin(&list.view, offsets, &keys)?;
            let indices = site.indices(&list.view, batch.len, &[])?.depending_on(checked_keys);
            Ok((batch.take(site, &indices, order)?, batch.len))
        };
        self.rearrange(offsets.device, order, work).map_err(self.blame("Batch::bin_by"))
    }
}
