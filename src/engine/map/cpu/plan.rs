//! How the host will do a job. A plan holds no pointer, so it serves any operands that are laid out alike.

use super::cells::Move;
use super::flows::{Flowing, general_kernel, special_kernel};
use super::lookahead::Progress;
use super::matrices::{Axis, Shape};
use super::runs::Runs;
use super::tiles::Tiles;
use crate::engine::layout::{Course, Flow, Nest, Pointers, Tiling, shifted};
use crate::engine::map::job::Job;
use crate::engine::number::{Computation, Formula, Operation, Program, Rounding, Step};
use crate::engine::simd::{CACHE_LINE, Tier, move_bytes};
use crate::engine::tuning::{self, Settings, is_small};
use crate::error::Result;
use crate::threads::DefaultFloatMode;
use crate::view::RawView;

#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "preparing allocates nothing")]
pub(crate) enum Plan {
    Trivial(Trivial),
    Nested(Nested),
}

/// One kernel call, for small jobs, whose cost would otherwise be all planning.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Trivial {
    /// A `memmove`, so the operands may overlap in any way.
    Bytes(usize),
    /// Over this many adjacent elements.
    Span(Step, usize),
    /// A copy of one matrix.
    Matrix(Move),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Nested {
    pub nest: Nest,
    /// None for a copy.
    pub program: Option<Program>,
    pub settings: Settings,
    pub cutting: NestCut,
}

#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "preparing allocates nothing")]
pub(crate) enum NestCut {
    /// They are long.
    Runs,
    Flow(Flowing),
    Tiling(Tiling),
}

impl Plan {
    /// Allocates nothing and touches no data. The job endangers no input, unless it is a contiguous copy.
    pub(crate) fn new(job: &Job<'_>) -> Self {
        Trivial::new(job).map_or_else(|| Self::Nested(Nested::new(job)), Self::Trivial)
    }

    /// # Safety
    /// The operands are host-accessible and valid, and are laid out and overlap as those of the plan's job did.
    #[inline]
    pub(crate) unsafe fn run(&self, pointers: Pointers) -> Result {
        // SAFETY: the operands are laid out as the plan expects.
        unsafe {
            match self {
                Self::Trivial(trivial) => trivial.run(pointers),
                Self::Nested(nested) => return nested.run(pointers),
            }
        }
        Ok(())
    }
}

/// Prepares a job and runs it, with no room for a nested plan on the stack unless it needs one.
///
/// # Safety
/// Its memory is host-accessible and valid. It endangers no input, unless it is a contiguous copy.
#[inline(always)]
pub(crate) unsafe fn run(job: &Job<'_>) -> Result {
    #[inline(never)]
    unsafe fn run_nested(job: Job<'_>) -> Result {
        // SAFETY: the plan is made for this job.
        unsafe { Nested::new(&job).run(job.pointers()) }
    }
    // SAFETY: the plan is made for this job.
    unsafe {
        let Some(trivial) = Trivial::new(job) else { return run_nested(*job) };
        trivial.run(job.pointers());
    }
    Ok(())
}

impl Trivial {
    #[inline(always)]
    fn new(job: &Job<'_>) -> Option<Self> {
        let bytes = job.count * job.views[0].dtype.size();
        let small = is_small(bytes.saturating_mul(job.formula.operands()));
        match &job.formula {
            _ if job.count == 0 => Some(Self::Bytes(0)),
            Formula::Copy if job.in_place => Some(Self::Bytes(0)),
            Formula::Copy if job.contiguous && (small || job.endangers_an_input()) => Some(Self::Bytes(bytes)),
            Formula::Copy | Formula::Fill if small && job.views[0].rank <= 2 => {
                one_matrix(job.views[0], job.views[1]).map(Self::Matrix)
            }
            Formula::Compute(computation) if small && job.contiguous => {
                Some(Self::Span(Step::whole(computation, Tier::best())?, job.count))
            }
            _ => None,
        }
    }

    #[inline(always)]
    unsafe fn run(&self, pointers: Pointers) {
        // SAFETY: each kernel was chosen for operands that are laid out like these.
        unsafe {
            match self {
                Self::Bytes(count) => move_bytes(pointers[0], pointers[1], *count),
                Self::Span(step, count) => {
                    let _mode = DefaultFloatMode::enter();
                    step.run(pointers, *count);
                }
                Self::Matrix(matrix) => matrix.run(pointers[0], pointers[1], Progress::UNWATCHED),
            }
        }
    }
}

impl Nested {
    #[inline(never)]
    fn new(job: &Job<'_>) -> Self {
        let mut nest = job.nest();
        let mut settings = Settings::for_traffic(nest.traffic(), is_wide_matrix(&nest));
        settings.aligned = job.pointers()[0].wrapping_offset(nest.starts[0]).addr().is_multiple_of(CACHE_LINE);
        // An output that is also an input is in the cache already.
        settings.bypass &= !job.in_place && !job.serial;
        if job.serial {
            settings.tasks = 1;
        }
        let program = match &job.formula {
            Formula::Compute(computation) => Some(Program::new(computation, settings.tier)),
            Formula::Copy | Formula::Fill => None,
        };
        // Results bypass the cache by way of a strip, so that no kernel needs a twin that does.
        if settings.bypass && program.is_some() && nest.widest_cell() >= tuning::LONG_RUN_BYTES {
            nest = nest.with_run_as_loop(1);
        }
        let long_run = if settings.bypass { tuning::PAGE_RUN_BYTES } else { tuning::LONG_RUN_BYTES };
        let tiled = !nest.loops.is_empty() && nest.widest_cell() < long_run;
        if !tiled {
            return Self { nest, program, settings, cutting: NestCut::Runs };
        }
        Self::flowing(job, nest, program, settings).unwrap_or_else(|| Self {
            nest,
            program,
            settings,
            cutting: NestCut::Tiling(Tiling::new(&nest, program.is_some(), settings)),
        })
    }

    /// A flow shuffles one input. Any others must be a scale and a bias for each row, that one step can apply.
    fn flowing(job: &Job<'_>, nest: Nest, mut program: Option<Program>, settings: Settings) -> Option<Self> {
        // Strips are better for a transpose that is only just too large for the cache.
        let is_far_too_large = Settings::for_traffic(nest.traffic().saturating_mul(4), false).large;
        let flow = Flow::new(&nest, settings).filter(|_| is_far_too_large && (program.is_none() || nest.run == 1))?;
        let [output, input, terms, _] = job.views.map(|view| view.dtype);
        let operation = job.formula.computation().map_or(Operation::Convert, |computation| computation.operation);
        if let Some(Computation { is_op, rounding, .. }) = job.formula.computation().filter(|_| nest.operands > 2) {
            let is_term = |input: usize| {
                let moves_in_a_row =
                    flow.items.strides[input] != 0 || (flow.course == Course::Join && flow.planes.strides[input] != 0);
                !moves_in_a_row && job.views[input].dtype == terms
            };
            if is_op || rounding != Rounding::TowardZero || !(2..nest.operands).all(is_term) {
                return None;
            }
            program = Some(Program::affine(operation, [output, input, terms], settings.tier)?);
        }
        // A plain cast that widens is mostly writing, and its calls would cost more than the grain gains.
        let joins_narrow_cells = flow.course == Course::Join && flow.cells[0] <= size_of::<f32>();
        let only_widens = nest.operands == 2 && flow.cells[0] > flow.cells[1] && !joins_narrow_cells;
        let special = special_kernel(&flow, program.map(|_| [output, input]), settings.tier);
        let kernel = special.or_else(|| (!only_widens).then(|| general_kernel(&flow, settings.tier)))?;
        // A join's own fillers write line by line.
        let flow = if special.is_some() && flow.course == Course::Join { flow.with_long_pieces() } else { flow };
        Some(Self { nest, program, settings, cutting: NestCut::Flow(Flowing { flow, operation, kernel }) })
    }

    #[inline(never)]
    unsafe fn run(&self, pointers: Pointers) -> Result {
        let _mode = DefaultFloatMode::enter();
        let Self { ref nest, settings, .. } = *self;
        let program = self.program.as_ref();
        let origins = shifted(pointers, nest.starts);
        // SAFETY: the origins are those of the nest, whose memory the caller vouches for.
        unsafe {
            match &self.cutting {
                NestCut::Runs => Runs { nest, program, settings, origins }.run(),
                NestCut::Flow(flowing) => flowing.run(program, settings, origins)?,
                NestCut::Tiling(tiling) => Tiles { nest, tiling, program, settings, origins }.run()?,
            }
        }
        Ok(())
    }
}

/// Whether an input crosses the output with more rows and columns than the hardware follows streams.
fn is_wide_matrix(nest: &Nest) -> bool {
    let long = |operand: usize| nest.loops[nest.loops.order_of(operand)[0]].extent > tuning::HARDWARE_STREAMS;
    (1..nest.operands).any(|input| nest.loops.crosses(input) && long(0) && long(input))
}

/// A copy between views of up to two modes, unless it is a transpose that needs cutting into strips.
#[inline(never)]
fn one_matrix(dst: &RawView, src: &RawView) -> Option<Move> {
    let cell = dst.dtype.size();
    let axis = |mode: usize| match dst.shape().get(mode) {
        Some(&extent) if extent > 1 => Axis {
            extent: extent as usize,
            dst: dst.strides[mode] as isize * cell as isize,
            src: src.strides[mode] as isize * cell as isize,
        },
        _ => Axis::ONCE,
    };
    let mut axes = [axis(1), axis(0)];
    if axes[0].extent == 1 || (axes[1].extent > 1 && axes[1].dst.abs() < axes[0].dst.abs()) {
        axes.reverse();
    }
    let [columns, rows] = axes;
    let shape = Shape { columns, rows, batch: Axis::ONCE, cell };
    let long_rows = columns.dst == columns.src && columns.extent * cell >= tuning::LONG_RUN_BYTES;
    (long_rows || shape.bytes() <= tuning::MATRIX_BYTES).then(|| Move::new(shape, Tier::best()))
}
