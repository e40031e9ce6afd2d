//! Sums, extremes and offsets over all processes.
//!
//! Each process reduces its own values first. Those results meet in a binary tree over the ranks, and the first process
//! broadcasts the outcome. So all get the same bits, whatever order MPI's own reductions would have taken.

use super::messages::{Messages, Payload};
use super::routes::HostList;
use super::tags::DATA_TAG;
use super::{Group, settle};
use crate::batch::Batch;
use crate::cuda::Order;
use crate::device::Device;
use crate::engine::Reduce;
use crate::error::{Result, checked_size, ensure};
use crate::view::{RawView, View, ViewMut};

/// Where a process's samples lie among those of all, by rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Offset {
    /// The sum of the counts of the lower ranks.
    pub first: u64,
    /// The sum of all counts.
    pub total: u64,
}

/// The results so far, in their working type of 8 bytes, and then room for another process's.
struct Partial {
    memory: HostList<u64>,
    /// The first half, in the shape of the output.
    own: RawView,
}

impl Partial {
    /// # Safety
    /// `src` is valid memory, which nothing writes during the call.
    unsafe fn new(dst: &RawView, op: Reduce, src: &RawView, order: Order<'_>) -> Result<Self> {
        let results = dst.validate_output()?;
        src.validate()?;
        let order = settle(&[src.device, dst.device], order)?;
        let memory = HostList::zeroed(checked_size(&[2, results])?)?;
        let work = op.working_dtype(dst.dtype, src.dtype)?;
        let own = RawView::unchecked(memory.view()?.data, work, Device::CPU, dst.shape(), None)?;
        let lacks_extreme = src.is_empty() && !op.is_sum();
        // SAFETY: the caller vouches for `src`, and the memory is new. A sum of nothing still checks the shapes.
        unsafe {
            own.reduce(if lacks_extreme { Reduce::Sum } else { op }, src, order)?;
            if lacks_extreme {
                // The cast saturates, so this loses to every value of any type.
                let beyond = [if op == Reduce::Min { f64::INFINITY } else { f64::NEG_INFINITY }];
                own.copy_from(&View::new(&beyond, &[])?.raw().broadcast(own.shape())?, Order::HOST_ONLY)?;
            }
        }
        Ok(Self { memory, own })
    }

    fn half(&self, number: usize) -> Payload {
        let bytes = size_of_val(&*self.memory) / 2;
        Payload { data: self.own.data.cast::<u8>().wrapping_add(number * bytes), bytes, device: Device::CPU }
    }

    /// Takes the other process's results in.
    fn join(&mut self, op: Reduce) -> Result {
        let shape = [2, self.memory.len() as i64 / 2];
        let both = RawView::unchecked(self.own.data, self.own.dtype, Device::CPU, &shape, None)?;
        // SAFETY: the memory is ours alone.
        unsafe { both.narrow(0, 0..1)?.reduce(if op.is_sum() { Reduce::Sum } else { op }, &both, Order::HOST_ONLY) }
    }
}

impl Group {
    /// Where this process's `count` samples lie among those of all. Numbering them from there gives distinct ids.
    pub fn offset(&self, count: usize) -> Result<Offset> {
        let operation = "Group::offset";
        let check = || {
            ensure!(count <= i64::MAX as usize / self.size(), Overflow, "a count of {count} may overflow the total");
            Ok(())
        };
        self.agree(operation, check())?;
        let end = self.communicator().running_sum(count as i64).map_err(|error| error.during(operation))?;
        let mut total = [end];
        self.communicator().maximum(&mut total).map_err(|error| error.during(operation))?;
        Ok(Offset { first: end as u64 - count as u64, total: total[0] as u64 })
    }

    /// Like [`ViewMut::reduce_from`], over the `src` of all processes. Each gets the same bits in its `dst`, which has
    /// the same shape and dtype on all. Some may have no values.
    pub fn reduce(&self, dst: ViewMut<'_>, op: Reduce, src: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: the views borrow their elements.
        unsafe { self.reduce_raw(dst.raw(), op, src.raw(), order) }
    }

    /// The same for the owned samples of a column.
    pub fn reduce_column(&self, dst: ViewMut<'_>, op: Reduce, batch: &Batch, name: &str, order: Order<'_>) -> Result {
        // SAFETY: the view borrows its elements.
        unsafe { self.reduce_column_raw(dst.raw(), op, batch, name, order) }
    }

    /// # Safety
    /// As for [`Self::reduce_raw`].
    pub(crate) unsafe fn reduce_column_raw(
        &self,
        dst: &RawView,
        op: Reduce,
        batch: &Batch,
        name: &str,
        order: Order<'_>,
    ) -> Result {
        let find = || {
            let column = batch.index_of(name)?;
            let copy = if batch.first_ghost().is_none() { batch.without_ghosts(order)? } else { None };
            let source = copy.as_ref().unwrap_or(batch);
            let owned = source.store.columns.view(column, 0..source.first_ghost().unwrap_or_default())?;
            Ok((owned, copy))
        };
        let (owned, _copy) = self.admit("Group::reduce", find())?;
        // SAFETY: the column lies in the batch, or in its copy.
        unsafe { self.reduce_raw(dst, op, &owned, order) }
    }

    /// # Safety
    /// The views are valid memory, which nothing else uses in a conflicting way during the call.
    pub(crate) unsafe fn reduce_raw(&self, dst: &RawView, op: Reduce, src: &RawView, order: Order<'_>) -> Result {
        let operation = "Group::reduce";
        // SAFETY: the caller vouches for `src`.
        let partial = unsafe { Partial::new(dst, op, src, order) };
        let facts =
            partial.as_ref().ok().map(|partial| (op as u32, dst.dtype, partial.own.dtype, dst.shape().to_vec()));
        let mut partial = self.agree_on(operation, facts, partial)?;

        let mut has_result = [i64::from(op.is_sum() || !src.is_empty() || dst.is_empty())];
        if !op.is_sum() {
            self.communicator().maximum(&mut has_result).map_err(|error| error.during(operation))?;
        }
        let joined = self.join_in_tree(&mut partial, op).and_then(|()| {
            ensure!(has_result == [1], InvalidArgument, "the {op:?} of no values is undefined");
            Ok(())
        });
        self.agree(operation, joined)?;
        // SAFETY: the memory is ours alone, and the caller vouches for `dst`.
        let delivered = unsafe {
            let spread = self.broadcast_region(0, partial.half(0));
            spread.and_then(|()| dst.copy_from(&partial.own, Order { blocking: true, ..order }))
        };
        self.agree(operation, delivered)
    }

    /// Leaves the result on the first process. One that fails goes on, since others are waiting for it.
    fn join_in_tree(&self, partial: &mut Partial, op: Reduce) -> Result {
        let mut messages = Messages::new(self, DATA_TAG);
        let own = partial.half(0);
        let other = partial.half(1);
        let mut outcome = Ok(());
        for distance in (0..self.size().next_power_of_two().ilog2()).map(|level| 1 << level) {
            if self.rank() & distance != 0 {
                // SAFETY: the message is waited for before the memory is used again.
                let sent = unsafe { messages.send(self.rank() - distance, own, own.bytes) };
                return outcome.and(sent).and(messages.wait());
            }
            if self.rank() + distance < self.size() {
                // SAFETY: as above.
                let awaited = unsafe { messages.receive(self.rank() + distance, other, other.bytes) };
                outcome = outcome.and(awaited).and(messages.wait()).and_then(|()| partial.join(op));
            }
        }
        outcome
    }
}
