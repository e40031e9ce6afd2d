//! Sums, minima and maxima over some modes of a view.

mod cpu;
pub(super) mod folds;
pub(super) mod gpu;
pub(super) mod job;

use super::number::{Formula, Reduce};
use super::site::{Form, Site};
use crate::cuda::Order;
use crate::device::Path;
use crate::dtype::DType;
use crate::error::{Result, Tuple, ensure};
use crate::view::{RawView, View, ViewMut};
use job::Reduction;

impl Site<'_> {
    pub(super) unsafe fn reduce(&self, op: Reduce, dst: &RawView, src: &RawView, work: DType) -> Result {
        // SAFETY: the views have been checked, and an output that overlaps gets a stand-in.
        unsafe {
            if src.is_empty() {
                let zero = self.list(DType::U8, 1)?;
                self.zero(&zero.view)?;
                return self.copy(dst, &zero.view.select(0, 0)?.broadcast(dst.shape())?);
            }
            let source = self.input(src, src.dtype, Form::Strided, &[])?;
            let src = &source.view;
            let Some(queue) = self.queue else {
                return self.output(dst, dst.dtype, Form::Strided, &[src], |dst| {
                    cpu::reduce(&Reduction::new(op, dst, src, work))
                });
            };
            // The kernel casts its totals itself, except whole ones to floats.
            let is_whole = dst.dtype.numeric().is_some_and(|kind| kind.is_whole());
            let written = if work == DType::F64 || is_whole { dst.dtype } else { work };
            self.output(dst, written, Form::Strided, &[src], |dst| {
                gpu::reduce(queue, &Reduction::new(op, dst, src, work))
            })
        }
    }

    /// The sum of a list of unsigned integers. The call blocks.
    pub(crate) unsafe fn sum_of(&self, list: &RawView) -> Result<usize> {
        let total = self.list(DType::U64, 1)?;
        let mut sum = [0u64];
        // SAFETY: the caller vouches for the list, and the total is new.
        unsafe {
            self.reduce(Reduce::Sum, &total.view, list, DType::U64)?;
            self.download(&mut sum, total.view.data.cast())?;
        }
        Ok(sum[0] as usize)
    }
}

impl RawView {
    /// # Safety
    /// As for the functions of a [`Site`].
    pub(crate) unsafe fn reduce(&self, op: Reduce, src: &Self, order: Order<'_>) -> Result {
        let run = || {
            let results = self.validate_output()?;
            src.validate()?;
            let fits = |mode: usize| self.shape[mode] == 1 || self.shape[mode] == src.shape[mode];
            ensure!(
                self.rank == src.rank && (0..self.rank()).all(fits),
                InvalidArgument,
                "shape mismatch: {} does not reduce to {}; each extent must stay, or become 1",
                Tuple(src.shape()),
                Tuple(self.shape())
            );
            let work = op.working_dtype(self.dtype, src.dtype)?;
            Formula::copy(self.dtype, work)?;
            if results == 0 {
                return Ok(());
            }
            ensure!(op.is_sum() || !src.is_empty(), InvalidArgument, "the {op:?} of no values is undefined");
            let _span = self.span(c"reduce", src);
            // SAFETY: the views have just been checked, and the caller vouches for their memory.
            Site::run(&[src.device, self.device], order, |site| unsafe { site.reduce(op, self, src, work) })
        };
        run().map_err(|error| error.on("View::reduce", Path(src.device, self.device)))
    }
}

impl ViewMut<'_> {
    /// Reduces `src` over the modes where this view has extent 1, and casts the results to its dtype.
    ///
    /// A sum is pairwise, in `f64` if either dtype is a float and else in 64-bit integers; from `f32` to `f32`, the
    /// host adds in eights first. Its bits do not depend on the threads or the vector tier; a GPU's repeat from run to
    /// run, but need not be the host's.
    pub fn reduce_from(&mut self, op: Reduce, src: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: the views borrow their elements; a queued order extends that by its own contract.
        unsafe { self.raw().reduce(op, src.raw(), order) }
    }
}
