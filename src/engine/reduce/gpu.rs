//! Plans the launches of `kernels/reduce.cu`.
//!
//! A block works on `width` results, with `lanes` threads for each. Whichever of the two runs along the input's
//! innermost loop comes first among the threads, so that reads coalesce. If a result has more terms than its lanes
//! take, it is split over several blocks, and a further stage reduces what those leave. Results that lie side by side
//! and have only a few terms need no lanes: a thread takes several of them. The last stage casts to the output's dtype.

use std::array::from_fn;

use super::job::{DST, Reduction, SRC};
use crate::cuda::{Module, Queue};
use crate::dtype::{DType, Numeric};
use crate::engine::launch::{KernelFormula, ReduceStage, THREADS, Type, WARP, Walk, launch_of};
use crate::engine::layout::{Loop, Loops};
use crate::engine::number::{Computation, Reduce};
use crate::error::Result;
use crate::memory::Scratch;

/// As in the kernel.
const TERMS_AT_ONCE: usize = 8;
const TERMS_PER_THREAD: usize = 64;
const TOTAL_BYTES: usize = 8;
/// These are added one after the other, so more would cost accuracy.
const FEW_TERMS: usize = 16;

impl Walk {
    fn new(loops: &Loops, operand: usize) -> Self {
        let level = |level: usize| loops.get(level).copied().unwrap_or(Loop::ONCE);
        let (extents, strides) = (from_fn(|each| level(each).extent), from_fn(|each| level(each).strides[operand]));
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
/// The queue's GPU can reach the job's memory until the work is done. The output is apart from the input, and is of whole
/// numbers unless the working type is `f64`.
pub(crate) unsafe fn reduce(queue: Queue<'_>, job: &Reduction) -> Result {
    let (width, lanes) = arrange(job);
    let results = job.kept.iterations();
    let splits = job.reduced.iterations().div_ceil(lanes * TERMS_PER_THREAD);
    let mut stage = describe(job, width, lanes, splits);
    if splits == 1 {
        // SAFETY: the stage reads the job's input, and writes its output.
        return unsafe { launch(queue, job, &stage) };
    }

    // The partial totals have no gaps, and lie in the order of the kept loops.
    let partials = Scratch::on_gpu(queue, splits * stage.split_bytes)?;
    let mut rest = Reduction { src: partials.data(), input: job.work, reduced: Loops::default(), ..*job };
    let mut step = TOTAL_BYTES as isize;
    for each in rest.kept.iter_mut() {
        each.strides[SRC] = step;
        step *= each.extent as isize;
    }
    rest.reduced.push(Loop { extent: splits, strides: [0, (results * TOTAL_BYTES) as isize, 0, 0] });
    rest.op = if job.op.is_sum() { Reduce::Sum } else { job.op };
    stage.totals = partials.data();
    stage.outputs = Walk::new(&rest.kept, SRC);
    stage.output = Type::of(numeric(job.work));
    // SAFETY: as above; the scratch memory is ordered on the queue.
    unsafe { launch(queue, job, &stage).and_then(|()| reduce(queue, &rest)) }
}

fn numeric(dtype: DType) -> Numeric {
    dtype.numeric().expect("a reduction's dtypes have been checked")
}

fn describe(job: &Reduction, width: usize, lanes: usize, splits: usize) -> ReduceStage {
    let results = job.kept.iterations();
    let work = numeric(job.work);
    ReduceStage {
        totals: job.dst,
        input: job.src,
        outputs: Walk::new(&job.kept, DST),
        results: Walk::new(&job.kept, SRC),
        terms: Walk::new(&job.reduced, SRC),
        formula: KernelFormula::computing(&Computation::cast(work, numeric(job.input), work)),
        output: Type::of(numeric(job.output)),
        splits,
        split_bytes: results * TOTAL_BYTES,
        groups: results.div_ceil(width),
        width: width as u32,
        lanes: lanes as u32,
        lanes_first: (!job.keeps_the_innermost_loop()).into(),
        op: job.op,
    }
}

unsafe fn launch(queue: Queue<'_>, job: &Reduction, stage: &ReduceStage) -> Result {
    let [few, many] = if job.work == DType::F64 { ["real_few", "real_many"] } else { ["integer_few", "integer_many"] };
    let launch = if job.keeps_the_innermost_loop() && job.kept[0].extent >= WARP && stage.terms.count <= FEW_TERMS {
        launch_of(Module::Reduce, few, stage.results.count.div_ceil(THREADS * TERMS_AT_ONCE), 0)
    } else {
        launch_of(Module::Reduce, many, stage.groups * stage.splits, THREADS * TOTAL_BYTES)
    };
    // SAFETY: the caller vouches for the stage's memory.
    unsafe { queue.launch(launch, stage) }
}
