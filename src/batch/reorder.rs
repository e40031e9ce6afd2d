//! Changes the order of a batch's samples, and drops some.
//!
//! The columns stay where they are, in one of three ways:
//! - The host works in place, with nothing left that can fail.
//! - A GPU may fail at any time, even one that only has a list. A blocking call that needs one takes the samples into
//!   a new store, which is then copied back.
//! - A queued call cannot wait to see that, a graph may replay it, and a bad index must change nothing. It saves the
//!   samples in scratch memory, and takes them back from there.
//!
//! A batch with an export takes the second way, and keeps the new store.

use super::criteria::{SortKey, check_entries};
use super::{Batch, Ghosts, Holdings};
use crate::cuda::Order;
use crate::device::Device;
use crate::engine::{
    Compaction, Form, Held, Indices, Movement, Row, Site, check_bins, check_index_list, check_list, position_dtype,
};
use crate::error::{Result, ensure, error};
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

/// What a call that has reordered the samples leaves.
struct Reordered {
    /// None if they are in the batch's own.
    store: Option<Holdings>,
    len: usize,
}

/// A batch during such a call.
struct Reordering<'a> {
    batch: &'a Batch,
    site: &'a Site<'a>,
    order: Order<'a>,
    is_in_place_on_host: bool,
}

impl<'a> Reordering<'a> {
    fn rows(&self) -> Vec<Row> {
        self.batch.store.rows(self.batch.may_have_ghosts())
    }

    /// A list with room for the position of each sample.
    fn positions(&self) -> Result<Held<'a>> {
        self.site.list(position_dtype(self.batch.len), self.batch.len)
    }

    /// The stable order of the samples by a key. The order by `lesser` keys, if there is one, decides between equals.
    fn order_by(&self, key: SortKey<'_>, lesser: Option<Held<'a>>) -> Result<Held<'a>> {
        let (SortKey::Ascending(name) | SortKey::Descending(name)) = key;
        let descending = matches!(key, SortKey::Descending(_));
        let keys = self.batch.scalars(name)?;
        // SAFETY: all memory is the batch's, or scratch.
        let order = unsafe {
            match lesser {
                Some(lesser) => self.site.sort_again(&lesser, &keys, descending),
                None => {
                    let list = self.positions()?;
                    self.site.argsort(&list.view, &keys, descending).map(|()| list)
                }
            }
        };
        order.map_err(|error| error.about("column", name))
    }

    /// # Safety
    /// Both lists are valid memory, and have passed [`check_bins`]. The offsets lie outside the batch.
    unsafe fn bin(&self, keys: &RawView, offsets: &RawView) -> Result<Reordered> {
        let Self { batch, site, .. } = *self;
        // SAFETY: the batch is borrowed, and the caller vouches for the lists.
        unsafe {
            if self.is_in_place_on_host && site.bin_rows(&self.rows(), offsets, keys)? {
                return Ok(Reordered { store: None, len: batch.len });
            }
            let list = self.positions()?;
            let checked_keys = site.bin(&list.view, offsets, keys)?;
            self.take(site.indices(&list.view, batch.len, &[])?.depending_on(checked_keys))
        }
    }

    /// Sample `k` becomes what sample `indices[k]` was. The indices lie outside the batch, and are checked first. In
    /// place, there is one for each sample.
    fn take(&self, mut indices: Indices<'a>) -> Result<Reordered> {
        let Self { batch, site, order, .. } = *self;
        let len = indices.len();
        if self.is_in_place_on_host {
            // SAFETY: the batch is borrowed exclusively.
            return unsafe { site.permute(&self.rows(), indices) }.map(|()| Reordered { store: None, len });
        }
        // SAFETY: the list stays valid for the whole call.
        unsafe { site.check(&mut indices) }?;
        let marked = batch.may_have_ghosts() || (site.is_queued() && batch.store.is_in_graph);
        let own = batch.store.contents(batch.len, marked)?;
        if !site.is_queued() {
            let store = batch.store_for(len, order)?;
            // SAFETY: the store is new.
            unsafe { take_each(site, &store.contents(len, marked)?, &own, &indices) }?;
            return Ok(Reordered { store: Some(store), len });
        }
        // SAFETY: the batch is borrowed.
        let memory =
            own.iter().map(|view| unsafe { site.saved(view, view.dtype, Form::Dense) }).collect::<Result<Vec<_>>>()?;
        let saved: Vec<_> = memory.iter().map(|held| held.view).collect();
        // SAFETY: the scratch memory is new, and a queued call has an index for each sample.
        unsafe {
            take_each(site, &own, &saved, &indices)
                .inspect_err(|_| own.iter().zip(&saved).for_each(|(to, from)| _ = site.copy(to, from)))?;
        }
        Ok(Reordered { store: None, len })
    }
}

impl Batch {
    /// Lets `work` reorder the samples, with another operand on `other`.
    fn rearrange(
        &mut self,
        other: Device,
        order: Order<'_>,
        work: impl FnOnce(&Reordering<'_>) -> Result<Reordered>,
    ) -> Result {
        let device = self.device();
        let can_stay = self.can_stay_for(self.len);
        let is_captured = order.is_captured_on(device);
        // A graph moves the marks in any case, since there may be ghosts when it is launched.
        if is_captured {
            self.store.add_marks(order)?;
            self.store.is_in_graph = true;
        }
        // Moving away from an export blocks, as growing does. A graph can only work where it was captured.
        let order = Order { blocking: order.blocking || !(can_stay || is_captured), ..order };
        let bytes = || self.sample_bytes() * self.len;
        let span = trace::begin(|| Span { operation: c"reorder", dst: device, src: device, bytes: bytes() });
        let Reordered { store, len } = Site::run(&[device, other], order, |site| {
            work(&Reordering { batch: self, site, order, is_in_place_on_host: can_stay && site.is_host_alone() })
        })?;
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
        let work = |call @ &Reordering { batch, site, .. }: &Reordering<'_>| unsafe {
            check_entries(check_index_list(list, "indices")?, "indices", batch.len)?;
            let own_block = batch.store.block_under(list)?;
            call.take(site.indices(list, batch.len, own_block.as_ref().as_slice())?)
        };
        self.rearrange(list.device, order, work).map_err(self.blame("Batch::reorder"))
    }

    /// Keeps the samples whose entry of the mask is not zero, in their order. It always blocks.
    pub fn keep(&mut self, mask: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: the view borrows its elements.
        unsafe { self.keep_raw(mask.raw(), order) }
    }

    /// Like [`Self::keep`], with one of this batch's columns as the mask.
    pub fn keep_by(&mut self, name: &str, order: Order<'_>) -> Result {
        let mask = self.scalars(name).map_err(self.blame("Batch::keep_by"))?;
        // SAFETY: the mask is a column of this batch.
        unsafe { self.keep_raw(&mask, order) }
    }

    /// # Safety
    /// The view is valid memory, which may be a column of this batch.
    pub(crate) unsafe fn keep_raw(&mut self, mask: &RawView, order: Order<'_>) -> Result {
        let order = Order { blocking: true, ..order };
        // SAFETY: the batch is borrowed, and the mask is the caller's valid view.
        let work = |call @ &Reordering { batch, site, .. }: &Reordering<'_>| unsafe {
            check_entries(check_list(mask, "mask")?, "mask", batch.len)?;
            if call.is_in_place_on_host {
                let survivors = site.survivors(mask, batch.sample_bytes())?;
                Compaction::new(&survivors, &call.rows())?.run();
                return Ok(Reordered { store: None, len: survivors.kept });
            }
            call.take(site.true_entries(mask)?)
        };
        self.rearrange(mask.device, order, work).map_err(self.blame("Batch::keep"))
    }

    /// Sorts the samples by a column of integers or floats: stably, ascending, and with NaN last.
    pub fn sort_by(&mut self, name: &str, order: Order<'_>) -> Result {
        self.sort_by_keys(&[SortKey::Ascending(name)], order)
    }

    /// Sorts the samples stably by the first key, those that are equal in it by the second, and so on. The samples move
    /// once.
    pub fn sort_by_keys(&mut self, keys: &[SortKey<'_>], order: Order<'_>) -> Result {
        let work = |call @ &Reordering { batch, site, .. }: &Reordering<'_>| {
            let mut list = None;
            for &key in keys.iter().rev() {
                list = Some(call.order_by(key, list)?);
            }
            let list = list.ok_or_else(|| error!(InvalidArgument, "a sort needs a key"))?;
            // SAFETY: the list is scratch memory, and holds the position of each sample.
            call.take(unsafe { site.indices(&list.view, batch.len, &[]) }?.trusted())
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
        let work = |call @ &Reordering { batch, .. }: &Reordering<'_>| {
            let keys = batch.scalars(name)?;
            let is_integer = keys.dtype.numeric().is_some_and(|kind| kind.is_integer());
            ensure!(is_integer, Unsupported, "unsupported dtype: column {name:?} must be integers, not {}", keys.dtype);
            check_bins(offsets, batch.len)?;
            ensure!(batch.store.block_under(offsets)?.is_none(), InvalidArgument, "`offsets` lies in the batch");
            // SAFETY: the keys are the batch's, and the offsets are the caller's valid view.
            unsafe { call.bin(&keys, offsets) }
        };
        self.rearrange(offsets.device, order, work).map_err(self.blame("Batch::bin_by"))
    }

    /// Sorts the owned samples stably by a list of keys, and the ghosts after them. It is quicker if the keys are known
    /// to be below a small number of `bins`. The order blocks.
    ///
    /// # Safety
    /// The keys are integers on the batch's device, one for each sample, in valid memory.
    pub(crate) unsafe fn sort_owned_first(&mut self, keys: &RawView, bins: Option<usize>, order: Order<'_>) -> Result {
        let owned = self.owned(order)?;
        // SAFETY: the caller vouches for the keys. All else is the batch's, or scratch memory.
        let work = |call @ &Reordering { batch, site, .. }: &Reordering<'_>| unsafe {
            let marks = batch.marks()?;
            if let (None, Some(bins)) = (marks, bins) {
                return call.bin(keys, &site.list(position_dtype(batch.len), bins + 1)?.view);
            }
            let mut list = call.positions()?;
            site.argsort(&list.view, keys, false)?;
            if let Some(marks) = marks {
                list = site.sort_again(&list, &marks, true)?;
            }
            call.take(site.indices(&list.view, batch.len, &[])?.trusted())
        };
        self.rearrange(self.device(), order, work)?;
        if self.may_have_ghosts() && !self.store.is_in_graph {
            self.ghosts = Ghosts::From(owned);
        }
        Ok(())
    }
}
