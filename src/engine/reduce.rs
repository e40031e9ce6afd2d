//! Sums, minima and maxima over some modes of a view.

use super::layout::nest::{Loop, Loops};
use super::number::formula::Formula;
use super::number::op::Reduce;
use super::site::{Form, Site};
use super::{cpu, gpu};
use crate::cuda::Order;
use crate::device::Path;
use crate::dtype::DType;
use crate::error::{Result, Tuple, ensure, error};
use crate::trace::{self, Span};
use crate::view::{MAX_RANK, RawView, View, ViewMut, nesting_key};

impl Reduce {
    pub(crate) fn from_code(code: i32) -> Result<Self> {
        let known = [Self::Sum, Self::Min, Self::Max, Self::SumSquares].into_iter().find(|&op| op as i32 == code);
        known.ok_or_else(|| error!(InvalidArgument, "unknown reduction {code}"))
    }

    pub(super) fn is_sum(self) -> bool {
        matches!(self, Self::Sum | Self::SumSquares)
    }

    /// The 64-bit type that it works in. A sum of integers wraps, unless it goes to a float.
    fn working_dtype(self, dst: DType, src: DType) -> Result<DType> {
        let real = |dtype: DType| {
            let kind = dtype.numeric().filter(|kind| !kind.is_complex());
            kind.ok_or_else(|| error!(Unsupported, "unsupported dtype: no reduction of or to {dtype}"))
        };
        let (input, output) = (real(src)?, real(dst)?);
        Ok(match input {
            _ if !input.is_whole() || (self.is_sum() && !output.is_whole()) => DType::F64,
            _ if input.is_signed_integer() => DType::I64,
            _ => DType::U64,
        })
    }
}

/// One reduction, as loops that ascend in the input, the shortest step first. Operand 0 is the output.
pub(super) struct Reduction {
    pub op: Reduce,
    pub dst: *mut u8,
    pub src: *mut u8,
    pub output: DType,
    pub input: DType,
    pub work: DType,
    pub kept: Loops,
    pub reduced: Loops,
}

pub(super) const DST: usize = 0;
pub(super) const SRC: usize = 1;

/// The modes that move, in the order of the input's memory. Those along which it repeats come last.
fn modes_in_memory_order(src: &RawView) -> impl Iterator<Item = usize> {
    let mut modes: [usize; MAX_RANK] = std::array::from_fn(|mode| mode);
    modes[..src.rank()].sort_unstable_by_key(|&mode| (nesting_key(src.strides[mode] as isize), mode));
    modes.into_iter().take(src.rank()).filter(|&mode| src.shape[mode] > 1)
}

impl Reduction {
    fn new(op: Reduce, dst: &RawView, src: &RawView, work: DType) -> Self {
        let mut reduction = Self {
            op,
            dst: dst.data.cast(),
            src: src.data.cast(),
            output: dst.dtype,
            input: src.dtype,
            work,
            kept: Loops::new(),
            reduced: Loops::new(),
        };
        for mode in modes_in_memory_order(src) {
            let extent = src.shape[mode] as usize;
            let is_kept = dst.shape[mode] > 1;
            let mut dst_step = if is_kept { dst.strides[mode] as isize * dst.dtype.size() as isize } else { 0 };
            let mut src_step = src.strides[mode] as isize * src.dtype.size() as isize;
            if src_step < 0 {
                reduction.dst = reduction.dst.wrapping_offset(dst_step * (extent as isize - 1));
                reduction.src = reduction.src.wrapping_offset(src_step * (extent as isize - 1));
                dst_step = -dst_step;
                src_step = -src_step;
            }
            let loops = if is_kept { &mut reduction.kept } else { &mut reduction.reduced };
            loops.push_merged(Loop { extent, strides: [dst_step, src_step, 0, 0] });
        }
        reduction
    }

    /// Whether the input's shortest step is along a kept loop.
    pub(super) fn keeps_the_innermost_loop(&self) -> bool {
        let step = |loops: &Loops| loops.first().map(|first| nesting_key(first.strides[SRC]));
        step(&self.kept).is_some_and(|kept| step(&self.reduced).is_none_or(|reduced| kept < reduced))
    }
}

impl Site<'_> {
    unsafe fn reduce(&self, op: Reduce, dst: &RawView, src: &RawView, work: DType) -> Result {
        // SAFETY: passed on from the caller.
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
            // The kernel writes its results side by side, in the order of the input's memory.
            let results = self.like(dst, work, Form::Dense)?;
            let results_view = follow(results.view, src)?;
            gpu::reduce(queue, &Reduction::new(op, &results_view, src, work))?;
            self.copy(dst, &results_view)
        }
    }
}

/// Lays a packed view out so that it has no gaps in the order in which `src` ascends.
fn follow(mut packed: RawView, src: &RawView) -> Result<RawView> {
    let mut dense = 1;
    for mode in modes_in_memory_order(src) {
        packed.strides[mode] = dense;
        dense *= packed.shape[mode];
        if src.strides[mode] < 0 {
            packed = packed.slice(mode, packed.shape[mode] - 1, packed.shape[mode], -1)?;
        }
    }
    Ok(packed)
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
            let _span = trace::begin(|| Span {
                operation: c"reduce",
                dst: self.device,
                src: src.device,
                bytes: self.packed_bytes(),
            });
            // SAFETY: passed on from the caller.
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
