//! The [usual](crate::engine::usual) small reduction by segment: along dense rows, which the kernels read as they are.

use super::cpu::{self, HUGE_SEGMENT, Offsets};
use super::job::RowJob;
use crate::cuda::Order;
use crate::dtype::DType;
use crate::engine::indexed::cpu::first_bad_offset;
use crate::engine::number::Reduce;
use crate::engine::reduce::folds::Folds;
use crate::engine::simd::Tier;
use crate::engine::tuning::is_small;
use crate::engine::usual::DenseRows;
use crate::view::RawView;

/// None if the job is not usual; it has then written nothing.
///
/// # Safety
/// The views describe memory that is valid, and that nothing else uses in a conflicting way.
pub(super) unsafe fn reduce_segments(
    op: Reduce,
    [dst, src, list]: [&RawView; 3],
    mode: usize,
    order: Order<'_>,
) -> Option<()> {
    let entries = DenseRows::output(dst, order)?;
    let terms = entries.input(src)?;
    let bounds = entries.input(list)?;
    let is_along_rows = dst.rank == src.rank && mode == src.rank() - 1 && entries.count == terms.count;
    let is_short = terms.length <= HUGE_SEGMENT && is_small(terms.bytes() + entries.bytes());
    let is_list = list.rank == 1 && bounds.length == entries.length + 1 && list.data.addr().is_multiple_of(bounds.size);
    let has_positions = [DType::I32, DType::U32, DType::I64, DType::U64].contains(&list.dtype);
    if !(is_along_rows && is_short && is_list && has_positions) {
        return None;
    }
    let work = op.working_dtype(dst.dtype, src.dtype).ok()?;
    let folds = Folds::wide(op, src.dtype, work, Tier::best());
    // SAFETY: the list is dense, aligned and on the host.
    let offsets = unsafe { Offsets::new(list) };
    let are_good = match offsets {
        Offsets::Narrow(narrow) => first_bad_offset(narrow, terms.length as u32).is_none(),
        Offsets::Wide(wide) => first_bad_offset(wide, terms.length).is_none(),
    };
    if !are_good || folds.feed != src.dtype {
        return None;
    }
    // SAFETY: all that the kernel needs has just been tested, and no segment is left over.
    unsafe { cpu::reduce_segments(&RowJob::new(op, dst, src, mode, work), &folds, offsets) }.ok().map(drop)
}
