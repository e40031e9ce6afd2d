//! Reductions of the segments of one mode, and running sums along one.

mod cpu;
mod gpu;
mod job;
mod running;
mod small;

use super::indexed::indices::check_index_list;
use super::number::{Formula, Reduce};
use super::reduce::folds::Folds;
use super::site::{Form, Held, Site};
use super::tuning::Settings;
use crate::bound::Role;
use crate::cuda::Order;
use crate::device::Path;
use crate::dtype::DType;
use crate::error::{Result, Tuple, ensure};
use crate::view::{RawView, View, ViewMut};
use cpu::Offsets;
use job::RowJob;

/// The operands of a reduction by segment, which have been checked.
#[derive(Clone, Copy)]
struct Segmented<'a> {
    op: Reduce,
    dst: &'a RawView,
    src: &'a RawView,
    mode: usize,
    work: DType,
}

impl<'a> Site<'a> {
    /// The view, or a copy of it, as the host can read it in `dtype` with no gaps along one mode.
    unsafe fn dense_along(&self, view: &RawView, dtype: DType, mode: usize) -> Result<Held<'a>> {
        // SAFETY: the caller vouches for the view.
        unsafe {
            if view.dtype == dtype && (view.strides[mode] == 1 || view.shape[mode] <= 1) {
                return self.input(view, dtype, Form::Strided, &[]);
            }
            let mut order: Vec<_> = (0..view.rank()).collect();
            order.swap(mode, view.rank() - 1);
            let mut copy = self.saved(&view.permute(&order)?, dtype, Form::Dense)?;
            copy.view = copy.view.permute(&order)?;
            Ok(copy)
        }
    }

    unsafe fn reduce_segments_on_host(&self, operands: Segmented<'_>, offsets: &RawView) -> Result {
        let Segmented { op, dst, src, mode, work } = operands;
        let tier = Settings::for_traffic(src.packed_bytes(), false).tier;
        let folds = Folds::wide(op, src.dtype, work, tier);
        // SAFETY: the views and the offsets have been checked, and an output that overlaps gets a stand-in.
        unsafe {
            let source = self.dense_along(src, folds.feed, mode)?;
            let src = &source.view;
            self.output(dst, dst.dtype, Form::Strided, &[src, offsets], |dst| {
                let job = RowJob::new(op, dst, src, mode, work);
                for huge in cpu::reduce_segments(&job, &folds, Offsets::new(offsets))? {
                    let entries = dst.narrow(mode, huge.number..huge.number + 1)?;
                    self.reduce(op, &entries, &src.narrow(mode, huge.terms)?, work)?;
                }
                Ok(())
            })
        }
    }

    unsafe fn reduce_segments(&self, operands: Segmented<'_>, list: &RawView) -> Result {
        let Segmented { op, dst, src, mode, work } = operands;
        // SAFETY: the views have been checked, and no kernel runs with offsets that have not.
        unsafe {
            let written = self.queue.map(|_| dst);
            let mut offsets = self.indices(list, src.shape[mode] as usize + 1, written.as_slice())?;
            offsets.bound.role = Role::Offset;
            self.check(&mut offsets)?;
            if dst.is_empty() {
                return Ok(());
            }
            let Some(queue) = self.queue else {
                return self.reduce_segments_on_host(operands, &offsets.list.view);
            };
            let source = self.input(src, src.dtype, Form::Strided, &[dst])?;
            let launch =
                |dst: &RawView| gpu::reduce_segments(queue, &RowJob::new(op, dst, &source.view, mode, work), &offsets);
            // A queued call cannot leave out the copy of a stand-in, so that must have the values that a bad offset keeps.
            if self.is_queued() {
                self.update(dst, launch)
            } else {
                self.output(dst, dst.dtype, Form::Strided, &[], launch)
            }
        }
    }

    /// The views have one shape, and are not empty.
    unsafe fn running_sum(&self, dst: &RawView, src: &RawView, mode: usize, work: DType) -> Result {
        // SAFETY: the views have been checked, and an output that overlaps other than exactly gets a stand-in.
        unsafe {
            let source = self.input(src, src.dtype, Form::Strided, &[])?;
            let src = &source.view;
            let is_in_place = dst.data == src.data && dst.dtype == src.dtype && dst.strides() == src.strides();
            let overlapping = (!is_in_place).then_some(src);
            self.output(dst, dst.dtype, Form::Strided, overlapping.as_slice(), |dst| {
                // Sums that will be cut to 32 bits may as well wrap on the way.
                let host_work = if work != DType::F64 && dst.dtype.size() == 4 { dst.dtype } else { work };
                match self.queue {
                    Some(queue) => gpu::running_sum(queue, &RowJob::new(Reduce::Sum, dst, src, mode, work)),
                    None => running::running_sum(&RowJob::new(Reduce::Sum, dst, src, mode, host_work)),
                }
            })
        }
    }
}

impl RawView {
    /// Checks this output and its input, all but their shapes. Returns the working dtype.
    fn check_along(&self, op: Reduce, src: &Self, mode: usize) -> Result<DType> {
        self.validate_output()?;
        src.validate()?;
        src.extent(mode)?;
        let work = op.working_dtype(self.dtype, src.dtype)?;
        Formula::copy(self.dtype, work).map(|_| work)
    }

    fn with_extent(mut self, mode: usize, extent: i64) -> Self {
        self.shape[mode] = extent;
        self
    }

    /// # Safety
    /// As for the functions of a [`Site`].
    pub(crate) unsafe fn reduce_segments(
        &self,
        op: Reduce,
        src: &Self,
        mode: usize,
        offsets: &Self,
        order: Order<'_>,
    ) -> Result {
        // SAFETY: the caller vouches for the memory.
        if unsafe { small::reduce_segments(op, [self, src, offsets], mode, order) }.is_some() {
            return Ok(());
        }
        let run = || {
            let work = self.check_along(op, src, mode)?;
            let entries = check_index_list(offsets, "offsets")?;
            ensure!(
                entries > 0,
                InvalidArgument,
                "`offsets` is empty: it needs one entry more than there are segments"
            );
            let wanted = src.with_extent(mode, entries as i64 - 1);
            ensure!(
                self.same_shape(&wanted),
                InvalidArgument,
                "shape mismatch: {entries} offsets along mode {mode} of {} give {}, not {}",
                Tuple(src.shape()),
                Tuple(wanted.shape()),
                Tuple(self.shape())
            );
            let _span = self.span(c"reduce_segments", src);
            let operands = Segmented { op, dst: self, src, mode, work };
            // SAFETY: the views have just been checked, and the caller vouches for their memory.
            Site::run(&[src.device, self.device, offsets.device], order, |site| unsafe {
                site.reduce_segments(operands, offsets)
            })
        };
        run().map_err(|error| error.on("View::reduce_segments", Path(src.device, self.device)))
    }

    /// # Safety
    /// As for the functions of a [`Site`].
    pub(crate) unsafe fn running_sum(&self, src: &Self, mode: usize, order: Order<'_>) -> Result {
        let run = || {
            let work = self.check_along(Reduce::Sum, src, mode)?;
            let terms = src.shape[mode];
            let starts_with_zero = self.same_shape(&src.with_extent(mode, terms.wrapping_add(1)));
            ensure!(
                starts_with_zero || self.same_shape(src),
                InvalidArgument,
                "shape mismatch: the running sums of {} have its shape, or one entry more along mode {mode}, not {}",
                Tuple(src.shape()),
                Tuple(self.shape())
            );
            if self.is_empty() {
                return Ok(());
            }
            let sums = self.slice(mode, starts_with_zero.into(), terms, 1)?;
            let _span = self.span(c"running_sum", src);
            // SAFETY: the views have just been checked, and the caller vouches for their memory. The input has been read
            // when the zeroes are written.
            Site::run(&[src.device, self.device], order, |site| unsafe {
                if terms > 0 {
                    site.running_sum(&sums, src, mode, work)?;
                }
                if starts_with_zero { site.zero(&self.narrow(mode, 0..1)?) } else { Ok(()) }
            })
        };
        run().map_err(|error| error.on("View::running_sum", Path(src.device, self.device)))
    }
}

impl ViewMut<'_> {
    /// Along one mode, entry `k` becomes the reduction of `src[.., offsets[k]..offsets[k + 1], ..]`. The working types
    /// and the promise on bits are those of [`Self::reduce_from`].
    ///
    /// An empty segment's sum is 0. Its minimum is infinity and its maximum minus infinity, cast to this view's dtype.
    /// The offsets are integers that never fall, up to the extent of `src`. A bad one changes nothing, and is reported as
    /// an index is by [`Self::take_from`].
    ///
    /// ```
    /// use aether::{Order, Reduce, View, ViewMut};
    ///
    /// let masses = View::new(&[1.0, 2.0, 4.0], &[3])?;
    /// let offsets = View::new(&[0, 2, 2, 3], &[4])?;
    /// let mut cells = [0.0; 3];
    /// ViewMut::new(&mut cells, &[3])?.reduce_segments_from(Reduce::Sum, masses, 0, offsets, Order::BLOCKING)?;
    /// assert_eq!(cells, [3.0, 0.0, 4.0]);
    /// # Ok::<(), aether::Error>(())
    /// ```
    pub fn reduce_segments_from(
        &mut self,
        op: Reduce,
        src: View<'_>,
        mode: usize,
        offsets: View<'_>,
        order: Order<'_>,
    ) -> Result {
        // SAFETY: the views borrow their elements; a queued order extends that by its own contract.
        unsafe { self.raw().reduce_segments(op, src.raw(), mode, offsets.raw(), order) }
    }

    /// Along one mode, entry `k` becomes the sum of the terms of `src` up to and including `k`. If this view has one entry
    /// more, it starts with 0, which turns counts into offsets. The working types and the promise on bits are those of
    /// [`Self::reduce_from`].
    pub fn running_sum_from(&mut self, src: View<'_>, mode: usize, order: Order<'_>) -> Result {
        // SAFETY: as in `reduce_segments_from`.
        unsafe { self.raw().running_sum(src.raw(), mode, order) }
    }

    /// Like [`Self::running_sum_from`], with this view as the source too.
    pub fn running_sum_in_place(&mut self, mode: usize, order: Order<'_>) -> Result {
        // SAFETY: as in `reduce_segments_from`.
        unsafe { self.raw().running_sum(self.raw(), mode, order) }
    }
}
