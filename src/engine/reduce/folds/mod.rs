//! The kernels of a reduction, and the choice among them. Each works on a fixed number of lanes whatever the tier, so all
//! tiers give the same bits.

mod rows;
mod rules;
mod segments;

use super::job::Reduction;
use crate::dtype::DType;
use crate::engine::number::Reduce;
use crate::engine::simd::{Instance, Tier};
pub(crate) use rows::FoldRows;
use rows::{Across, Along};
pub(super) use rules::ROWS;
use rules::{Extreme, Fold, NarrowSum, Sum};
use segments::fold_segments;
pub(crate) use segments::{FoldSegments, SHORT_SEGMENT};

/// The most bytes that one call folds along, as totals: eight times [`ROWS`] rows of lanes.
pub(crate) const LEAF_BYTES: usize = 8 * ROWS * LANES_BYTES;
const LANES_BYTES: usize = 128;

unsafe fn join_into<F: Fold>(earlier: *mut u8, later: *const u8, count: usize) {
    for index in 0..count {
        // SAFETY: both sets have `count` aligned totals.
        unsafe {
            let total = earlier.cast::<F::Total>().add(index);
            total.write(F::join(total.read(), later.cast::<F::Total>().add(index).read()));
        }
    }
}

unsafe fn finish_all<F: Fold>(totals: *mut u8, count: usize) {
    // SAFETY: there are `count` aligned totals, with no other use.
    let totals = unsafe { std::slice::from_raw_parts_mut(totals.cast::<F::Total>(), count) };
    totals.iter_mut().for_each(|total| *total = F::finish(*total));
}

/// The kernels of one reduction. Totals are aligned, and inputs need not be.
pub(crate) struct Folds {
    /// What the kernels read.
    pub feed: DType,
    /// What a finished total is.
    pub result: DType,
    pub along: Instance<FoldRows>,
    pub across: Instance<FoldRows>,
    pub segments: unsafe fn(&FoldSegments<'_>, Tier) -> usize,
    pub join: unsafe fn(earlier: *mut u8, later: *const u8, count: usize),
    pub finish: unsafe fn(totals: *mut u8, count: usize),
}

impl Folds {
    fn of<F: Fold, const N: usize>(feed: DType, result: DType, tier: Tier) -> Self {
        const { assert!(N * size_of::<F::Total>() == LANES_BYTES) };
        let (along, across) = (tier.instance::<Along<F, N>>(), tier.instance::<Across<F, N>>());
        Self {
            feed,
            result,
            along,
            across,
            segments: fold_segments::<F>,
            join: join_into::<F>,
            finish: finish_all::<F>,
        }
    }

    pub(super) fn new(&Reduction { op, input, work, output, .. }: &Reduction, may_be_narrow: bool, tier: Tier) -> Self {
        let is_narrow = may_be_narrow && op == Reduce::Sum && input == DType::F32 && output == input;
        if is_narrow { Self::of::<NarrowSum, 16>(input, work, tier) } else { Self::wide(op, input, work, tier) }
    }

    /// Those that cannot overflow before the working type does. The common inputs have kernels of their own. The others
    /// are cast to the feed of one.
    pub(crate) fn wide(op: Reduce, input: DType, work: DType, tier: Tier) -> Self {
        match op {
            Reduce::Min => Self::extreme::<false>(input, work, tier),
            Reduce::Max => Self::extreme::<true>(input, work, tier),
            Reduce::Sum if work != DType::F64 && input == DType::I32 => {
                Self::of::<Sum<i32, u64, false>, 16>(input, work, tier)
            }
            Reduce::Sum if work != DType::F64 && input == DType::U8 => {
                Self::of::<Sum<u8, u64, false>, 16>(input, work, tier)
            }
            Reduce::Sum => Self::sum::<false>(input, work, tier),
            Reduce::SumSquares => Self::sum::<true>(input, work, tier),
        }
    }

    fn sum<const SQUARES: bool>(input: DType, work: DType, tier: Tier) -> Self {
        match work {
            DType::F64 if input == DType::F32 || input.size() < 4 => {
                Self::of::<Sum<f32, f64, SQUARES>, 16>(DType::F32, work, tier)
            }
            DType::F64 => Self::of::<Sum<f64, f64, SQUARES>, 16>(work, work, tier),
            _ => Self::of::<Sum<u64, u64, SQUARES>, 16>(work, work, tier),
        }
    }

    fn extreme<const GREATEST: bool>(input: DType, work: DType, tier: Tier) -> Self {
        match input {
            DType::U8 | DType::BOOL => Self::of::<Extreme<u8, GREATEST>, 128>(DType::U8, DType::U8, tier),
            DType::U32 => Self::of::<Extreme<u32, GREATEST>, 32>(input, input, tier),
            DType::I64 => Self::of::<Extreme<i64, GREATEST>, 16>(input, input, tier),
            DType::U64 => Self::of::<Extreme<u64, GREATEST>, 16>(input, input, tier),
            DType::F64 => Self::of::<Extreme<f64, GREATEST>, 16>(input, input, tier),
            _ if work == DType::F64 => Self::of::<Extreme<f32, GREATEST>, 32>(DType::F32, DType::F32, tier),
            _ => Self::of::<Extreme<i32, GREATEST>, 32>(DType::I32, DType::I32, tier),
        }
    }
}
