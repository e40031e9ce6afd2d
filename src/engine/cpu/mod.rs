//! Runs a plan on the host.
//!
//! Long runs go through `rows`, everything else through `tiles`. Both are written once over small kernels (`map`,
//! `shuffle`, `stream`) that `tier` compiles for each instruction set.

mod cells;
mod lookahead;
mod map;
mod number;
mod pool;
mod rows;
mod shuffle;
mod stream;
mod tier;
mod tiles;
mod tiling;
mod tuning;
mod vector;

pub use pool::thread_count;
pub(super) use rows::broadcast;
pub use tier::vector_tier;
pub(crate) use tier::vector_tier_c_str;
pub(super) use tuning::is_small;
#[cfg(test)]
pub(super) use {
    tier::Tier,
    tuning::{FORCED, Settings},
};

use self::cells::{Grid, Move};
use super::job::{Action, Job};
use super::plan::Plan;
use crate::error::Result;
use crate::view::{Footprint, RawView};

/// # Safety
/// The plan's memory is host-accessible and valid, and each input is the output or apart from it.
pub(super) unsafe fn run(plan: &Plan<'_>) -> Result {
    let settings = tuning::Settings::for_plan(plan);
    let widest = plan.cell(0).max(plan.cell(1));
    // SAFETY: passed on from the caller.
    unsafe {
        if plan.dims.is_empty() || widest >= tuning::LONG_RUN_BYTES || (settings.streaming && has_whole_lines(plan)) {
            rows::run(plan, settings);
            Ok(())
        } else {
            tiles::run(plan, settings)
        }
    }
}

/// Whether the output's runs have gaps between them, and are a few whole cache lines each.
fn has_whole_lines(plan: &Plan<'_>) -> bool {
    let (cell, strides) = (plan.cell(0), plan.dims.iter().map(|dim| dim.strides[0] as usize));
    cell >= tuning::STREAMED_RUN_BYTES
        && plan.dims[0].strides[0] != cell as isize
        && strides.chain([cell, plan.bases[0].addr()]).all(|bytes| bytes.is_multiple_of(vector::CACHE_LINE))
}

/// The short way for a job whose cost would be all planning: small, not partly overlapping, and contiguous or a copy of
/// one matrix. False if the job is not one, and was not run.
///
/// # Safety
/// The job's memory is host-accessible and valid.
#[inline(always)]
pub(super) unsafe fn run_if_small(job: &Job<'_>) -> bool {
    let [out, a, b] = job.footprints;
    let fits = |input: Footprint| {
        input.contiguous && (input.is_apart_from(out) || (input.start, input.end) == (out.start, out.end))
    };
    let bytes = out.end - out.start;
    if !(out.contiguous && fits(a) && fits(b) && is_small(bytes.max(a.end - a.start).saturating_mul(3))) {
        let matrix = job.action == Action::Copy && (1..=2).contains(&job.views[0].rank) && a.is_apart_from(out);
        // SAFETY: passed on from the caller.
        return matrix && unsafe { move_if_one_tile(job.views[0], job.views[1], out.count) };
    }
    let pointers = job.views.map(|view| view.data.cast::<u8>());
    // SAFETY: each operand is one run of `count` elements, and is the output or apart from it.
    unsafe {
        match job.action {
            Action::Fill(_) => return false,
            Action::Copy => std::ptr::copy(pointers[1], pointers[0], bytes),
            action => map::Map::new(action, tier::Tier::best()).apply(pointers, out.count),
        }
    }
    true
}

/// # Safety
/// The views are valid, apart, of rank 1 or 2, and have `count` elements.
#[inline(never)]
unsafe fn move_if_one_tile(dst: &RawView, src: &RawView, count: usize) -> bool {
    let cell = dst.dtype.size();
    if count * cell > tuning::CACHED_TILE_BYTES || !is_small(count * cell) {
        return false;
    }
    let extent = |mode: usize| dst.shape().get(mode).map_or(1, |&extent| extent as usize);
    let step = |view: &RawView, mode| if extent(mode) > 1 { view.strides[mode] as isize * cell as isize } else { 0 };
    // The columns follow the output.
    let column = usize::from(extent(0) == 1 || (extent(1) > 1 && step(dst, 1).abs() <= step(dst, 0).abs()));
    let grid = |view: &RawView| Grid {
        base: view.data.cast(),
        row_step: step(view, 1 - column),
        column_step: step(view, column),
        column_offsets: None,
    };
    let cells = Move { dst: grid(dst), src: grid(src), rows: extent(1 - column), columns: extent(column), cell };
    // SAFETY: the grids name the elements of the views.
    unsafe { cells.run(tier::Tier::best()) };
    true
}

/// `memmove`, without the call for the sizes where that is most of the cost.
///
/// # Safety
/// Both spans are valid.
#[inline(always)]
pub(super) unsafe fn move_bytes(dst: *mut u8, src: *const u8, bytes: usize) {
    /// For `N` to `2 * N` bytes: the first and the last `N`, both read before either is written.
    #[inline(always)]
    unsafe fn ends<const N: usize>(dst: *mut u8, src: *const u8, bytes: usize) {
        type Bytes<const N: usize> = std::mem::MaybeUninit<[u8; N]>;
        // SAFETY: both ends lie within the spans.
        unsafe {
            let (first, last) = (src.cast::<Bytes<N>>().read(), src.add(bytes - N).cast::<Bytes<N>>().read());
            dst.cast::<Bytes<N>>().write(first);
            dst.add(bytes - N).cast::<Bytes<N>>().write(last);
        }
    }
    // SAFETY: passed on from the caller.
    unsafe {
        match bytes {
            32..=64 => ends::<32>(dst, src, bytes),
            16..32 => ends::<16>(dst, src, bytes),
            8..16 => ends::<8>(dst, src, bytes),
            _ => std::ptr::copy(src, dst, bytes),
        }
    }
}
