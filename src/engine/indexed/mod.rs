//! Moves samples by an index: take, put, and the put that adds.

pub(super) mod compact;
pub(super) mod cpu;
pub(super) mod deposit;
mod gpu;
pub(super) mod indices;
pub(super) mod job;
mod leaders;
mod nearby;
mod permute;

use super::map::overlap::may_overlap;
use super::map::views::check_dtypes;
use super::number::{Formula, Op};
use super::site::{Form, Site};
use crate::cuda::Order;
use crate::device::Path;
use crate::error::{Result, Tuple, ensure};
use crate::trace::{self, Span};
use crate::view::{RawView, View, ViewMut};
use deposit::{is_narrow_float, term_dtype};
use indices::check_index_list;
use job::{Indexed, Indices, Movement};

impl Site<'_> {
    unsafe fn take(&self, dst: &RawView, src: &RawView, mode: usize, list: &RawView) -> Result {
        // SAFETY: the views have been checked, and what overlaps the output is saved first.
        unsafe {
            let mut indices = self.indices(list, src.shape[mode] as usize, &[dst])?;
            // Otherwise the kernel checks each index as it goes.
            let in_place = may_overlap(dst, &[src])?;
            if in_place || src.is_empty() || (self.queue.is_some() && !self.is_queued()) {
                self.check(&mut indices)?;
            }
            // A queued call cannot leave out the copy of a result, so it saves the source instead.
            let source = self.input(src, src.dtype, Form::Strided, &[dst][..usize::from(self.is_queued())])?;
            let take = |output: &RawView| self.move_by_index(Movement::Take, output, &source.view, mode, &indices);
            let Some(queue) = self.queue.filter(|_| self.is_queued()) else {
                return self.output(dst, src.dtype, Form::Strided, &[&source.view], take);
            };
            if dst.dtype == src.dtype {
                return self.update(dst, take);
            }
            // Nor can it know which entries were skipped, so only those of good indices are copied after the cast.
            let taken = self.like(dst, src.dtype, Form::Strided)?;
            take(&taken.view)?;
            let cast = self.saved(&taken.view, dst.dtype, Form::Strided)?;
            self.update(dst, |output| match Indexed::new(Movement::Take, output, &cast.view, mode, &indices)? {
                Some(job) => gpu::copy_where_in_range(queue, &job),
                None => Ok(()),
            })
        }
    }

    /// A take between any views that have been checked and lie apart, by indices that have been too.
    pub(crate) unsafe fn take_checked(
        &self,
        dst: &RawView,
        src: &RawView,
        mode: usize,
        indices: &Indices<'_>,
    ) -> Result {
        // SAFETY: the caller vouches for the views, and what the site cannot use gets a stand-in.
        unsafe {
            let source = self.input(src, src.dtype, Form::Strided, &[])?;
            self.output(dst, src.dtype, Form::Strided, &[], |output| {
                self.move_by_index(Movement::Take, output, &source.view, mode, indices)
            })
        }
    }

    unsafe fn put(&self, movement: Movement, dst: &RawView, src: &RawView, mode: usize, list: &RawView) -> Result {
        let adds_widely = movement == Movement::PutAdd && is_narrow_float(dst.dtype);
        let dtype = if adds_widely { term_dtype(src.dtype) } else { dst.dtype };
        // SAFETY: the views have been checked, and what overlaps the output is saved first.
        unsafe {
            let mut indices = self.indices(list, dst.shape[mode] as usize, &[dst])?;
            self.check(&mut indices)?;
            let source = self.input(src, dtype, Form::Strided, &[dst])?;
            self.update(dst, |output| match adds_widely {
                true => self.add_widely(output, &source.view, mode, &indices),
                false => self.move_by_index(movement, output, &source.view, mode, &indices),
            })
        }
    }
}

fn check(movement: Movement, dst: &RawView, src: &RawView, mode: usize, indices: &RawView) -> Result {
    dst.validate_output()?;
    src.validate()?;
    let count = check_index_list(indices, "indices")?;
    let (plain, indexed) = if movement == Movement::Take { (dst, src) } else { (src, dst) };
    let mut wanted = *indexed;
    indexed.extent(mode)?;
    wanted.shape[mode] = count as i64;
    ensure!(
        plain.same_shape(&wanted),
        InvalidArgument,
        "shape mismatch: {count} indices along mode {mode} of {} go with {}, not {}",
        Tuple(indexed.shape()),
        Tuple(wanted.shape()),
        Tuple(plain.shape())
    );
    if movement == Movement::PutAdd {
        check_dtypes(Op::Add, dst.dtype, dst.dtype, dst.dtype)?;
    }
    Formula::copy(dst.dtype, src.dtype).map(drop)
}

impl RawView {
    /// # Safety
    /// As for the functions of a [`Site`].
    pub(crate) unsafe fn move_by_index(
        &self,
        movement: Movement,
        src: &Self,
        mode: usize,
        indices: &Self,
        order: Order<'_>,
    ) -> Result {
        // SAFETY: the caller vouches for the memory.
        if unsafe { cpu::move_if_small(movement, [self, src, indices], mode, order) }.is_some() {
            return Ok(());
        }
        let (name, operation, plain, indexed) = match movement {
            Movement::Take => ("View::take", c"take", self, src),
            Movement::Put => ("View::put", c"put", src, self),
            Movement::PutAdd => ("View::put_add", c"put_add", src, self),
        };
        let run = || {
            check(movement, self, src, mode, indices)?;
            let bytes = plain.validate()?.count.saturating_mul(self.dtype.size());
            let _span = trace::begin(|| Span { operation, dst: self.device, src: src.device, bytes });
            // SAFETY: the views have just been checked, and the caller vouches for their memory.
            Site::run(&[indexed.device, plain.device, indices.device], order, |site| unsafe {
                match movement {
                    Movement::Take => site.take(self, src, mode, indices),
                    _ => site.put(movement, self, src, mode, indices),
                }
            })
        };
        run().map_err(|error| error.on(name, Path(src.device, self.device)))
    }
}

impl ViewMut<'_> {
    /// `self[.., k, ..] = src[.., indices[k], ..]` along one mode, with a cast if the dtypes differ.
    ///
    /// The indices are a list of integers. One that is out of range is an error; a call that is queued on
    /// a GPU reports it through [`Stream::synchronize`](crate::Stream::synchronize).
    pub fn take_from(&mut self, src: View<'_>, mode: usize, indices: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: the views borrow their elements; a queued order extends that by its own contract.
        unsafe { self.raw().move_by_index(Movement::Take, src.raw(), mode, indices.raw(), order) }
    }

    /// Like [`Self::take_from`], with this view as the source too. A bad index changes nothing.
    pub fn take_in_place(&mut self, mode: usize, indices: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: as in `take_from`.
        unsafe { self.raw().move_by_index(Movement::Take, self.raw(), mode, indices.raw(), order) }
    }

    /// `self[.., indices[k], ..] = src[.., k, ..]`. Of duplicates the last wins on the host, and on a GPU any one, for
    /// each element. A bad index changes nothing.
    pub fn put_from(&mut self, src: View<'_>, mode: usize, indices: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: as in `take_from`.
        unsafe { self.raw().move_by_index(Movement::Put, src.raw(), mode, indices.raw(), order) }
    }

    /// `self[.., indices[k], ..] += src[.., k, ..]`: in the order of `k` on the host, and in any on a GPU.
    /// Floats are added in `f64`, and each total is rounded once.
    pub fn put_add_from(&mut self, src: View<'_>, mode: usize, indices: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: as in `take_from`.
        unsafe { self.raw().move_by_index(Movement::PutAdd, src.raw(), mode, indices.raw(), order) }
    }
}
