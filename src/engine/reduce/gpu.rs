//! Plans the launches of `kernels/reduce.cu`.
//!
//! A block works on `width` results, with `lanes` threads for each. Whichever of the two runs along the input's
//! innermost loop comes first among the threads, so that reads coalesce. If a result has more terms than its lanes
//! take, it is split over several blocks, and a further stage reduces what those leave.

use std::array::from_fn;
use std::ptr::null_mut;

use super::job::{Reduction, SRC};
use crate::cuda::{Module, Queue};
use crate::dtype::{DType, Numeric};
use crate::engine::launch::{Addresses, KernelFormula, ReduceStage, THREADS, Walk, launch_of};
use crate::engine::layout::{Loop, Loops};
use crate::engine::number::{Computation, Reduce};
use crate::error::Result;
use crate::memory::Scratch;

/// As in the kernel.
const TERMS_AT_ONCE: usize = 8;
const TERMS_PER_THREAD: usize = 64;
const TOTAL_BYTES: usize = 8;
const WARP: usize = 32;

impl Walk {
    fn new(loops: &Loops) -> Self {
        let level = |level: usize| loops.get(level).copied().unwrap_or(Loop::ONCE);
        let (extents, strides) = (from_fn(|each| level(each).extent), from_fn(|each| level(each).strides[SRC]));
        Self { extents, strides, count: loops.iterations(), rank: loops.len().max(1) as u32 }
    }
}

/// A block's width and lanes.
fn arrange(job: &Reduction) -> (usize, usize) {
    let (results, terms) = (job.kept.iterations(), job.reduced.iterations());
    if job.keeps_the_innermost_loop() {
        let side_by_side = if job.kept[0].extent < WARP { job.kept[0].extent } else { results.min(THREADS) };
        // Eight rows of anything end on a sector.
        let most_lanes = THREADS / side_by_side;
        let lanes = if most_lanes > 8 { most_lanes / 8 * 8 } else { most_lanes }.min(terms);
        return (if lanes < terms { side_by_side } else { results.min(THREADS / lanes) }, lanes);
    }
    let innermost = job.reduced.first().map_or(1, |first| first.extent);
    let fewest_lanes =
        if innermost < WARP { innermost } else { 1 << (terms / TERMS_AT_ONCE).clamp(WARP, THREADS).ilog2() };
    let width = results.min(THREADS / fewest_lanes);
    (width, THREADS / width / fewest_lanes * fewest_lanes)
}

/// # Safety
/// The queue's GPU can reach the job's memory until the work is done. The output is of the working type, apart from the
/// input, and has no gaps in the order of the kept loops.
pub(crate) unsafe fn reduce(queue: Queue<'_>, job: &Reduction) -> Result {
    let (width, lanes) = arrange(job);
    let results = job.kept.iterations();
    let splits = job.reduced.iterations().div_ceil(lanes * TERMS_PER_THREAD);
    let partials = Scratch::on_gpu(queue, if splits > 1 { splits * results * TOTAL_BYTES } else { 0 })?;
    let output = if splits > 1 { partials.data() } else { job.dst };

    let [work, input] = [job.work, job.input].map(|dtype| dtype.numeric().unwrap_or(Numeric::F64));
    let cast = Computation::cast(work, input, work);
    let stage = ReduceStage {
        addresses: Addresses { of: [output, job.src, null_mut(), null_mut()] },
        results: Walk::new(&job.kept),
        terms: Walk::new(&job.reduced),
        formula: KernelFormula::computing(&cast),
        splits,
        width: width as u32,
        lanes: lanes as u32,
        lanes_first: (!job.keeps_the_innermost_loop()).into(),
        op: job.op,
    };
    let kernel = if job.work == DType::F64 { "real_stage" } else { "integer_stage" };
    let launch = launch_of(Module::Reduce, kernel, results.div_ceil(width) * splits, THREADS * TOTAL_BYTES);
    // SAFETY: the stage reads the job's input, and writes its output or the partial totals.
    unsafe { queue.launch(launch, &stage) }?;
    if splits == 1 {
        return Ok(());
    }

    let walk = |extent: usize, step: usize| {
        let mut loops = Loops::default();
        loops.push_merged(Loop { extent, strides: [0, (step * TOTAL_BYTES) as isize, 0, 0] });
        loops
    };
    let op = if job.op.is_sum() { Reduce::Sum } else { job.op };
    let rest =
        Reduction { op, src: output, input: job.work, kept: walk(results, 1), reduced: walk(splits, results), ..*job };
    // SAFETY: as above; the scratch memory is ordered on the queue.
    unsafe { reduce(queue, &rest) }
}
