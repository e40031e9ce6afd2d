//! A reduction, as the kernels take it.

use crate::dtype::DType;
use crate::engine::layout::{Loop, Loops};
use crate::engine::number::Reduce;
use crate::view::{MAX_RANK, RawView, nesting_key};

/// One reduction, as loops that ascend in the input, the shortest step first. Operand 0 is the output.
pub(crate) struct Reduction {
    pub op: Reduce,
    pub dst: *mut u8,
    pub src: *mut u8,
    pub output: DType,
    pub input: DType,
    pub work: DType,
    pub kept: Loops,
    pub reduced: Loops,
}

pub(crate) const DST: usize = 0;

pub(crate) const SRC: usize = 1;

/// The modes that move, in the order of the input's memory. Those along which it repeats come last.
pub(crate) fn modes_in_memory_order(src: &RawView) -> impl Iterator<Item = usize> {
    let mut modes: [usize; MAX_RANK] = std::array::from_fn(|mode| mode);
    modes[..src.rank()].sort_unstable_by_key(|&mode| (nesting_key(src.strides[mode] as isize), mode));
    modes.into_iter().take(src.rank()).filter(|&mode| src.shape[mode] > 1)
}

impl Reduction {
    pub(super) fn new(op: Reduce, dst: &RawView, src: &RawView, work: DType) -> Self {
        let mut reduction = Self {
            op,
            dst: dst.data.cast(),
            src: src.data.cast(),
            output: dst.dtype,
            input: src.dtype,
            work,
            kept: Loops::default(),
            reduced: Loops::default(),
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
