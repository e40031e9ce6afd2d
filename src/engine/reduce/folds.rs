//! The kernels of a reduction. Each works on a fixed number of lanes whatever the tier, so all tiers give the same
//! bits.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::job::Reduction;
use crate::dtype::DType;
use crate::engine::number::{Arithmetic, Number, Reduce};
use crate::engine::simd::{Aligned, CACHE_LINE, Instance, Kernel, Tier, Vector, prefetch};
use crate::engine::tuning::FOLD_AHEAD_BYTES;

/// The most rows that one call folds across.
pub(super) const ROWS: usize = 8;
/// The most bytes that one call folds along, as totals: eight times [`ROWS`] rows of lanes.
pub(crate) const LEAF_BYTES: usize = 8 * ROWS * LANES_BYTES;
const LANES_BYTES: usize = 128;
/// The most terms of a segment that [`Folds::segments`] takes, and the lanes that it deals them to.
pub(crate) const SHORT_SEGMENT: usize = 1024;
const SEGMENT_LANES: usize = 8;
const SEGMENT_BYTES: usize = SEGMENT_LANES * size_of::<u64>();

/// A choice that the compiler cannot turn into a branch.
trait Blend: Copy {
    /// The bits of `self` where the mask has ones, and those of `other` elsewhere.
    fn blend(self, other: Self, mask: Self) -> Self;
}

macro_rules! integer_blends {
    ($($type:ty),+) => {$(
        impl Blend for $type {
            #[inline(always)]
            fn blend(self, other: Self, mask: Self) -> Self {
                (self & mask) | (other & !mask)
            }
        }
    )+};
}

integer_blends!(u8, i32, u32, i64, u64);

impl Blend for f64 {
    #[inline(always)]
    fn blend(self, other: Self, mask: Self) -> Self {
        Self::from_bits(self.to_bits().blend(other.to_bits(), mask.to_bits()))
    }
}

trait Fold {
    type In: Copy;
    type Total: Blend;
    const EMPTY: Self::Total;

    fn lift(value: Self::In) -> Self::Total;
    fn join(a: Self::Total, b: Self::Total) -> Self::Total;

    /// As a tree.
    #[inline(always)]
    fn of_eight([a, b, c, d, e, f, g, h]: [Self::In; ROWS]) -> Self::Total {
        let pair = |first, second| Self::join(Self::lift(first), Self::lift(second));
        Self::join(Self::join(pair(a, b), pair(c, d)), Self::join(pair(e, f), pair(g, h)))
    }

    /// Whether a wider fold might give a better total. If it holds for one total, it holds for any join with that.
    #[inline(always)]
    fn may_have_overflowed(_: Self::Total) -> bool {
        false
    }

    /// To the bits of the result.
    #[inline(always)]
    fn finish(total: Self::Total) -> Self::Total {
        total
    }
}

trait Zero: Number + Arithmetic + Blend {
    const ZERO: Self;
}

impl Zero for f64 {
    const ZERO: Self = 0.0;
}

impl Zero for u64 {
    const ZERO: Self = 0;
}

struct Sum<In, Total, const SQUARES: bool>(PhantomData<(In, Total)>);

impl<In: Number, Total: Zero, const SQUARES: bool> Fold for Sum<In, Total, SQUARES> {
    type In = In;
    type Total = Total;
    const EMPTY: Total = Total::ZERO;

    #[inline(always)]
    fn lift(value: In) -> Total {
        let value: Total = value.cast();
        if SQUARES { value.mul(value) } else { value }
    }

    #[inline(always)]
    fn join(a: Total, b: Total) -> Total {
        a.add(b)
    }
}

/// A sum of `f32` values that ends up no wider. Widening is most of the cost, so it widens sums of eight.
struct NarrowSum;

impl Fold for NarrowSum {
    type In = f32;
    type Total = f64;
    const EMPTY: f64 = 0.0;

    #[inline(always)]
    fn lift(value: f32) -> f64 {
        value.into()
    }

    #[inline(always)]
    fn join(a: f64, b: f64) -> f64 {
        a + b
    }

    #[inline(always)]
    fn of_eight([a, b, c, d, e, f, g, h]: [f32; ROWS]) -> f64 {
        (((a + b) + (c + d)) + ((e + f) + (g + h))).into()
    }

    #[inline(always)]
    fn may_have_overflowed(total: f64) -> bool {
        !total.is_finite()
    }
}

struct Extreme<T, const GREATEST: bool>(PhantomData<T>);

macro_rules! integer_extremes {
    ($($type:ty),+) => {$(
        impl<const GREATEST: bool> Fold for Extreme<$type, GREATEST> {
            type In = $type;
            type Total = $type;
            const EMPTY: $type = if GREATEST { <$type>::MIN } else { <$type>::MAX };

            #[inline(always)]
            fn lift(value: $type) -> $type {
                value
            }

            #[inline(always)]
            fn join(a: $type, b: $type) -> $type {
                if GREATEST { a.max(b) } else { a.min(b) }
            }
        }
    )+};
}

integer_extremes!(u8, i32, u32, i64, u64);

/// A float's total is the integer that orders as it does, and a NaN's is the one that wins. That one is a NaN's bits too.
///
/// Making that integer costs more than a comparison, so eight values are first compared as floats. That loses a NaN and
/// the sign of a zero, and both are cheap to find apart: the least is negative if any is, and the greatest if all are.
macro_rules! float_extremes {
    ($($float:ty as $total:ty),+) => {$(
        impl<const GREATEST: bool> Fold for Extreme<$float, GREATEST> {
            type In = $float;
            type Total = $total;
            const EMPTY: $total = Extreme::<$total, GREATEST>::EMPTY;

            #[inline(always)]
            fn lift(value: $float) -> $total {
                if value.is_nan() { !Self::EMPTY } else { Self::finish(value.to_bits().cast_signed()) }
            }

            #[inline(always)]
            fn join(a: $total, b: $total) -> $total {
                Extreme::<$total, GREATEST>::join(a, b)
            }

            #[inline(always)]
            fn of_eight(values: [$float; ROWS]) -> $total {
                let mut best = values[0];
                let mut signs = best.to_bits();
                let mut has_nan = best.is_nan();
                for &value in &values[1..] {
                    let stays = if GREATEST { best > value } else { best < value };
                    best = if stays { best } else { value };
                    signs = if GREATEST { signs & value.to_bits() } else { signs | value.to_bits() };
                    has_nan |= value.is_nan();
                }
                let signed = best.copysign(<$float>::from_bits(signs));
                if has_nan { !Self::EMPTY } else { Self::finish(signed.to_bits().cast_signed()) }
            }

            /// Reverses the order of the negative values, so it also turns a float's bits into its total.
            #[inline(always)]
            fn finish(total: $total) -> $total {
                if total < 0 { total ^ <$total>::MAX } else { total }
            }
        }
    )+};
}

float_extremes!(f32 as i32, f64 as i64);

/// Rows of `count` adjacent inputs, `step` bytes apart, and where their totals go.
pub(crate) struct FoldRows {
    pub totals: *mut u8,
    pub src: *const u8,
    pub step: isize,
    pub rows: usize,
    pub count: usize,
    /// The input is beyond the cache, so fetching ahead pays.
    pub from_memory: bool,
    /// Is set if a total is not finite, and might be with a wider fold.
    pub may_have_overflowed: *const AtomicBool,
}

#[inline(always)]
fn joined<F: Fold, const N: usize>(mut a: [F::Total; N], b: [F::Total; N]) -> [F::Total; N] {
    for lane in 0..N {
        a[lane] = F::join(a[lane], b[lane]);
    }
    a
}

#[inline(always)]
unsafe fn lifted<F: Fold, const N: usize>(src: *const u8) -> [F::Total; N] {
    // SAFETY: the caller has `N` inputs there.
    let values = unsafe { src.cast::<[F::In; N]>().read_unaligned() };
    let mut totals = [F::EMPTY; N];
    for lane in 0..N {
        totals[lane] = F::lift(values[lane]);
    }
    totals
}

/// Keeps the compiler from vectorising across a loop's steps as well, with gathers.
#[inline(always)]
fn end_step() {
    // SAFETY: it does nothing.
    unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
}

/// The totals of `N` columns over up to [`ROWS`] rows.
#[inline(always)]
unsafe fn fold_columns<F: Fold, const N: usize>(src: *const u8, step: isize, rows: usize) -> [F::Total; N] {
    // SAFETY: the caller has `N` inputs in each row.
    unsafe {
        let mut totals = [F::EMPTY; N];
        if rows == ROWS {
            for (lane, total) in totals.iter_mut().enumerate() {
                let at = |row: isize| src.offset(row * step).cast::<F::In>().add(lane).read_unaligned();
                *total = F::of_eight([at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)]);
            }
            return totals;
        }
        for row in 0..rows as isize {
            totals = joined::<F, N>(totals, lifted::<F, N>(src.offset(row * step)));
            end_step();
        }
        totals
    }
}

/// One total for each column.
struct Across<F, const N: usize>(PhantomData<F>);

impl<F: Fold, const N: usize> Kernel for Across<F, N> {
    type Args = FoldRows;

    #[inline(always)]
    unsafe fn run<V: Vector>(&FoldRows { totals, src, step, rows, count, may_have_overflowed, .. }: &FoldRows) {
        let totals = totals.cast::<F::Total>();
        let whole = count / N * N;
        // Joining all totals and testing that costs far less than a test of each. It is no code where the test is false.
        let mut all_joined = [F::EMPTY; N];
        // SAFETY: every column is below `count`, and the flag outlives the call.
        unsafe {
            for column in (0..whole).step_by(N) {
                let folded = fold_columns::<F, N>(src.add(column * size_of::<F::In>()), step, rows);
                totals.add(column).cast::<[F::Total; N]>().write(folded);
                all_joined = joined::<F, N>(all_joined, folded);
                end_step();
            }
            let mut rest_joined = F::EMPTY;
            for column in whole..count {
                let [folded] = fold_columns::<F, 1>(src.add(column * size_of::<F::In>()), step, rows);
                totals.add(column).write(folded);
                rest_joined = F::join(rest_joined, folded);
                end_step();
            }
            if F::may_have_overflowed(all_joined.into_iter().fold(rest_joined, F::join)) {
                (*may_have_overflowed).store(true, Relaxed);
            }
        }
    }
}

/// One total for one row, which is read as rows of `N`.
struct Along<F, const N: usize>(PhantomData<F>);

impl<F: Fold, const N: usize> Kernel for Along<F, N> {
    type Args = FoldRows;

    #[inline(always)]
    unsafe fn run<V: Vector>(&FoldRows { totals, src, count, from_memory, may_have_overflowed, .. }: &FoldRows) {
        let step = N * size_of::<F::In>();
        let rows = count / N;
        let mut lanes = [F::EMPTY; N];
        // SAFETY: every element is below `count`, and the flag outlives the call.
        unsafe {
            for first in (0..rows).step_by(ROWS) {
                if from_memory {
                    let ahead = src.wrapping_add(first * step + FOLD_AHEAD_BYTES);
                    (0..ROWS * step).step_by(CACHE_LINE).for_each(|line| prefetch(ahead.wrapping_add(line)));
                }
                lanes = joined::<F, N>(
                    lanes,
                    fold_columns::<F, N>(src.add(first * step), step as isize, ROWS.min(rows - first)),
                );
                end_step();
            }
            // The rest works on a copy in memory, so that the lanes above can stay in registers.
            let mut lanes = std::hint::black_box(lanes);
            for (lane, total) in lanes.iter_mut().enumerate().take(count % N) {
                *total = F::join(*total, lifted::<F, 1>(src.add(rows * step + lane * size_of::<F::In>()))[0]);
            }
            for half in [64, 32, 16, 8, 4, 2, 1] {
                for lane in 0..if half < N { half } else { 0 } {
                    lanes[lane] = F::join(lanes[lane], lanes[lane + half]);
                }
            }
            totals.cast::<F::Total>().write(lanes[0]);
            if F::may_have_overflowed(lanes[0]) {
                (*may_have_overflowed).store(true, Relaxed);
            }
        }
    }
}

/// Segments of a row of `length` adjacent inputs, and where their totals go.
pub(crate) struct FoldSegments<'a> {
    pub totals: *mut u8,
    pub src: *const u8,
    pub length: usize,
    /// Where each starts, and then where the last ends.
    pub bounds: &'a [usize],
}

/// Copies the end of a row to the start of a vector, and zeroes the rest.
#[cold]
unsafe fn pad(vector: &mut Aligned<SEGMENT_BYTES>, src: *const u8, bytes: usize) -> *const u8 {
    let padded = vector.data();
    // SAFETY: the caller has so many bytes, which fit the vector.
    unsafe {
        padded.write_bytes(0, SEGMENT_BYTES);
        padded.copy_from_nonoverlapping(src, bytes);
    }
    padded
}

/// The total of `count` inputs. The row has `readable` from there on, so the last vector may read beyond the segment.
#[inline(always)]
unsafe fn fold_segment<F: Fold>(src: *const F::In, count: usize, readable: usize) -> F::Total {
    const N: usize = SEGMENT_LANES;
    /// A mask for the first lanes starts so many of them before the middle.
    static MASKS: [[u8; SEGMENT_BYTES]; 2] = [[u8::MAX; _], [0; _]];
    let whole = count.saturating_sub(1) / N * N;
    let rest = count - whole;
    let mut padded = Aligned::NEW;
    let mut lanes = [F::EMPTY; N];
    // SAFETY: each vector lies within the row, or is the padded copy of its end. The rest is at most `N`.
    unsafe {
        let mut last = src.wrapping_add(whole).cast();
        if readable - whole < N {
            last = pad(&mut padded, last, rest * size_of::<F::In>());
        }
        for vector in 0..whole / N {
            lanes = joined::<F, N>(lanes, lifted::<F, N>(src.add(vector * N).cast()));
            end_step();
        }
        let mask = MASKS.as_ptr().add(1).cast::<F::Total>().sub(rest).cast::<[F::Total; N]>().read_unaligned();
        let terms = lifted::<F, N>(last);
        for lane in 0..N {
            lanes[lane] = F::join(lanes[lane], terms[lane].blend(F::EMPTY, mask[lane]));
        }
    }
    // Without this store of four, the compiler would use vectors of two throughout.
    let pair = |lane: usize| F::join(lanes[lane], lanes[lane + N / 2]);
    let [a, b, c, d] = std::hint::black_box([pair(0), pair(1), pair(2), pair(3)]);
    F::join(F::join(a, c), F::join(b, d))
}

/// Writes the total of each short segment, and an empty one for the others. Returns the length of the longest.
unsafe fn fold_segments<F: Fold>(
    &FoldSegments { totals, src, length, bounds }: &FoldSegments<'_>,
    tier: Tier,
) -> usize {
    tier.run(
        #[inline(always)]
        move || {
            let mut longest = 0;
            for (number, pair) in bounds.windows(2).enumerate() {
                let count = pair[1] - pair[0];
                longest = longest.max(count);
                let folded = if count <= SHORT_SEGMENT { count } else { 0 };
                // SAFETY: the segment lies within the row, and has an aligned total.
                unsafe {
                    let total = fold_segment::<F>(src.cast::<F::In>().wrapping_add(pair[0]), folded, length - pair[0]);
                    totals.cast::<F::Total>().add(number).write(total);
                }
            }
            longest
        },
    )
}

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
