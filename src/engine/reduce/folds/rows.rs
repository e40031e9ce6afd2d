//! The kernels that fold along one row, and across several.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::rules::{Fold, ROWS};
use crate::engine::simd::{CACHE_LINE, Kernel, Vector, prefetch};
use crate::engine::tuning::FOLD_AHEAD_BYTES;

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
pub(super) fn joined<F: Fold, const N: usize>(mut a: [F::Total; N], b: [F::Total; N]) -> [F::Total; N] {
    for lane in 0..N {
        a[lane] = F::join(a[lane], b[lane]);
    }
    a
}

#[inline(always)]
pub(super) unsafe fn lifted<F: Fold, const N: usize>(src: *const u8) -> [F::Total; N] {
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
pub(super) fn end_step() {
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
pub(super) struct Across<F, const N: usize>(PhantomData<F>);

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
pub(super) struct Along<F, const N: usize>(PhantomData<F>);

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
