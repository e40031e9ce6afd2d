//! Plans the launches of `kernels/segments.cu`.
//!
//! Both jobs start from the totals of *tiles*, the whole stretches of [`TILE_TERMS`] in each row. A segment joins the
//! totals of the tiles that it covers and the terms on either side, so a crowded one costs its threads little more than
//! the others. A running sum starts each tile from the running sum of those totals, which is the same job again.
//!
//! Every unsafe function here has one condition: the queue's GPU can reach the job's memory until the work is done.

use std::ptr::null_mut;

use super::job::RowJob;
use crate::cuda::{Module, Queue};
use crate::dtype::DType;
use crate::engine::indexed::job::Indices;
use crate::engine::launch::{KernelFormula, RowStage, THREADS, TILE_TERMS, Type, WARP, Walk, launch_of};
use crate::engine::layout::{Loop, Loops};
use crate::engine::number::Computation;
use crate::engine::reduce::gpu::{TOTAL_BYTES, numeric};
use crate::engine::reduce::job::{DST, SRC};
use crate::error::{Result, checked_size};
use crate::memory::Scratch;

/// A segment of the mean length gets a lane for every so many terms, which that reads at once.
const TERMS_PER_LANE: usize = 8;

/// The names of one kernel, for integers and for doubles.
struct Kernels {
    integer: &'static str,
    real: &'static str,
}

const TILES: Kernels = Kernels { integer: "integer_tiles", real: "real_tiles" };
const SEGMENTS: Kernels = Kernels { integer: "integer_segments", real: "real_segments" };
const RUNNING: Kernels = Kernels { integer: "integer_running", real: "real_running" };

/// A job's argument, with room for the totals of its tiles.
struct Launches<'a> {
    queue: Queue<'a>,
    stage: RowStage,
    is_real: bool,
    _tile_totals: Scratch<'a>,
}

impl<'a> Launches<'a> {
    fn new(queue: Queue<'a>, job: &RowJob) -> Result<Self> {
        let output = numeric(job.output);
        // The kernels store integers only as integers. Rounding keeps their order, so an extreme may round them first.
        let rounds_first = job.work != DType::F64 && !output.is_whole();
        let work = numeric(if rounds_first { DType::F64 } else { job.work });
        let cast = Computation::cast(if rounds_first { output } else { work }, numeric(job.input), work);
        let tiles = job.along.extent / TILE_TERMS;
        let tile_totals = Scratch::on_gpu(queue, checked_size(&[job.rows.iterations(), tiles, TOTAL_BYTES])?)?;
        let stage = RowStage {
            results: job.dst,
            input: job.src,
            output_rows: Walk::new(&job.rows, DST),
            input_rows: Walk::new(&job.rows, SRC),
            output_step: job.along.strides[DST],
            input_step: job.along.strides[SRC],
            length: job.along.extent,
            formula: KernelFormula::computing(&cast),
            output: Type::of(output),
            op: job.op,
            tile_totals: tile_totals.data(),
            tiles,
            offsets: null_mut(),
            gate: null_mut(),
            segments: 0,
            empty_entry: 0,
            offset_bytes: 0,
            lane_shift: 0,
        };
        Ok(Self { queue, stage, is_real: rounds_first || job.work == DType::F64, _tile_totals: tile_totals })
    }

    /// With so many threads for each row.
    unsafe fn launch(&self, kernels: &Kernels, threads: usize) -> Result {
        let blocks = self.stage.input_rows.count.saturating_mul(threads).div_ceil(THREADS);
        if blocks == 0 {
            return Ok(());
        }
        let kernel = if self.is_real { kernels.real } else { kernels.integer };
        // SAFETY: the caller vouches for the job's memory; the scratch memory is ordered on the queue.
        unsafe { self.queue.launch(launch_of(Module::Segments, kernel, blocks, 0), &self.stage) }
    }
}

/// The output is apart from the inputs. The offsets have been checked, or have a gate.
pub(super) unsafe fn reduce_segments(queue: Queue<'_>, job: &RowJob, offsets: &Indices<'_>) -> Result {
    let segments = offsets.len() - 1;
    let lanes = (job.along.extent / segments).div_ceil(TERMS_PER_LANE).next_power_of_two().min(WARP);
    let mut launches = Launches::new(queue, job)?;
    launches.stage = RowStage {
        offsets: offsets.data(),
        gate: offsets.gate(),
        segments,
        empty_entry: job.empty_entry()?,
        offset_bytes: offsets.list.view.dtype.size() as u32,
        lane_shift: lanes.ilog2(),
        ..launches.stage
    };
    // SAFETY: the kernels stay within the rows, since they run only with good offsets.
    unsafe {
        launches.launch(&TILES, launches.stage.tiles * WARP)?;
        launches.launch(&SEGMENTS, segments * lanes)
    }
}

/// The output is the input, or apart from it.
pub(super) unsafe fn running_sum(queue: Queue<'_>, job: &RowJob) -> Result {
    let launches = Launches::new(queue, job)?;
    let RowStage { tile_totals, tiles, .. } = launches.stage;
    let in_place = |extent: usize, step: usize| Loop { extent, strides: [step as isize, step as isize, 0, 0] };
    let mut over_totals = RowJob {
        dst: tile_totals,
        src: tile_totals,
        output: job.work,
        input: job.work,
        along: in_place(tiles, TOTAL_BYTES),
        rows: Loops::default(),
        ..*job
    };
    over_totals.rows.push(in_place(job.rows.iterations(), tiles * TOTAL_BYTES));
    // SAFETY: the caller vouches for the job, and each step reads only the totals that the one before has written.
    unsafe {
        if job.along.extent > TILE_TERMS {
            launches.launch(&TILES, tiles * WARP)?;
            running_sum(queue, &over_totals)?;
        }
        launches.launch(&RUNNING, job.along.extent.div_ceil(TILE_TERMS) * WARP)
    }
}
