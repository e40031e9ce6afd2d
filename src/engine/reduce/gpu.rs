//! Plans the launches of `kernels/reduce.cu`.
//!
//! A block works on `width` results, with `lanes` threads for each. Whichever of the two runs along the input's
//! innermost loop comes first among the threads, so that reads coalesce. If a result has more terms than its lanes
//! take, it is split over several blocks, and a further stage reduces what those leave. Results that lie side by side
//! and have only a few terms need no lanes: a thread takes several of them. The last stage casts to the output's dtype.

use std::array::from_fn;
use std::ops::RangeInclusive;

use super::job::{DST, Reduction, SRC};
use crate::cuda::{Module, Queue};
use crate::dtype::{DType, Numeric};
use crate::engine::launch::{Divisor, KernelFormula, ReduceStage, THREADS, Type, WARP, Walk, launch_of};
use crate::engine::layout::{Loop, Loops};
use crate::engine::number::{Computation, Reduce};
use crate::error::{Result, ensure};
use crate::memory::Scratch;

/// As in the kernel.
const TERMS_AT_ONCE: usize = 8;
pub(crate) const TOTAL_BYTES: usize = 8;
/// A thread joins its rounds one after the other. It makes more of them as long as there are this many blocks, which
/// about fill a large GPU once: memory idles while a block starts and ends.
const ROUNDS: RangeInclusive<usize> = 8..=32;
const ENOUGH_BLOCKS: usize = 512;
/// The kernel counts them in 31 bits. Only an input that repeats itself can have more.
const MOST_TASKS: usize = i32::MAX as usize;
/// These are added one after the other, so more would cost accuracy.
const FEW_TERMS: usize = 16;

impl Walk {
    pub(crate) fn new(loops: &Loops, operand: usize) -> Self {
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
    let useful_lanes = terms.div_ceil(TERMS_AT_ONCE).next_multiple_of(fewest_lanes);
    (width, (THREADS / width / fewest_lanes * fewest_lanes).min(useful_lanes))
}

/// # Safety
/// The queue's GPU can reach the job's memory until the work is done. The output is apart from the input, and is of whole
/// numbers unless the working type is `f64`.
pub(crate) unsafe fn reduce(queue: Queue<'_>, job: &Reduction) -> Result {
    let mut stage = describe(job)?;
    let splits = stage.splits as usize;
    let split_bytes = stage.split_bytes;
    if splits == 1 {
        // SAFETY: the stage reads the job's input, and writes its output.
        return unsafe { launch(queue, job, &stage) };
    }

    // The partial totals have no gaps, and lie in the order of the kept loops.
    let partials = Scratch::on_gpu(queue, splits * split_bytes)?;
    let mut rest = Reduction { src: partials.data(), input: job.work, reduced: Loops::default(), ..*job };
    let mut step = TOTAL_BYTES as isize;
    for each in rest.kept.iter_mut() {
        each.strides[SRC] = step;
        step *= each.extent as isize;
    }
    rest.reduced.push(Loop { extent: splits, strides: [0, split_bytes as isize, 0, 0] });
    rest.op = if job.op.is_sum() { Reduce::Sum } else { job.op };
    stage.totals = partials.data();
    stage.outputs = Walk::new(&rest.kept, SRC);
    stage.output = Type::of(numeric(job.work));
    // SAFETY: as above; the scratch memory is ordered on the queue.
    unsafe { launch(queue, job, &stage).and_then(|()| reduce(queue, &rest)) }
}

pub(crate) fn numeric(dtype: DType) -> Numeric {
    dtype.numeric().expect("a reduction's dtypes have been checked")
}

fn describe(job: &Reduction) -> Result<ReduceStage> {
    let (width, lanes) = arrange(job);
    let results = job.kept.iterations();
    let groups = results.div_ceil(width);
    let all_rounds = job.reduced.iterations().div_ceil(lanes * TERMS_AT_ONCE);
    let rounds = (groups * all_rounds).div_ceil(ENOUGH_BLOCKS).clamp(*ROUNDS.start(), *ROUNDS.end());
    let splits = all_rounds.div_ceil(rounds);
    ensure!(groups * splits <= MOST_TASKS, Unsupported, "too many values for a GPU to reduce");
    let work = numeric(job.work);
    Ok(ReduceStage {
        totals: job.dst,
        input: job.src,
        outputs: Walk::new(&job.kept, DST),
        results: Walk::new(&job.kept, SRC),
        terms: Walk::new(&job.reduced, SRC),
        formula: KernelFormula::computing(&Computation::cast(work, numeric(job.input), work)),
        output: Type::of(numeric(job.output)),
        splits: splits as u32,
        split_bytes: results * TOTAL_BYTES,
        groups: Divisor::new(groups),
        rounds: rounds as u32,
        width: width as u32,
        lanes: lanes as u32,
        lanes_first: (!job.keeps_the_innermost_loop()).into(),
        inner_threads: Divisor::new(if job.keeps_the_innermost_loop() { width } else { lanes }),
        op: job.op,
    })
}

unsafe fn launch(queue: Queue<'_>, job: &Reduction, stage: &ReduceStage) -> Result {
    let [few, many] = if job.work == DType::F64 { ["real_few", "real_many"] } else { ["integer_few", "integer_many"] };
    let launch = if job.keeps_the_innermost_loop() && job.kept[0].extent >= WARP && stage.terms.count <= FEW_TERMS {
        launch_of(Module::Reduce, few, stage.results.count.div_ceil(THREADS * TERMS_AT_ONCE), 0)
    } else {
        launch_of(Module::Reduce, many, (stage.groups.value * stage.splits) as usize, THREADS * TOTAL_BYTES)
    };
    // SAFETY: the caller vouches for the stage's memory.
    unsafe { queue.launch(launch, stage) }
}
