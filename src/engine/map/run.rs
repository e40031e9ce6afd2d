//! Runs jobs at their place, and in a safe order if their operands overlap.
//!
//! Every function here has one safety condition: the views describe memory that is valid, and that nothing else
//! uses in a conflicting way, until the work is done.

use std::array::from_fn;

use super::job::Job;
use super::overlap::{PieceStep, SafeOrder};
use super::transfer::{self, Peering};
use super::{cpu, gpu};
use crate::cuda::{Gpu, Order, Queues};
use crate::engine::number::Formula;
use crate::engine::place::{Place, place};
use crate::error::Result;
use crate::memory::Scratch;
use crate::trace;

/// An overlapping job is cut until a piece saves no more than this: on the host what stays in the second-level cache,
/// and on a GPU enough to hide its launches.
const HOST_PIECE_BYTES: usize = 512 << 10;
const GPU_PIECE_BYTES: usize = 32 << 20;

/// # Safety
/// See the module.
#[inline(always)]
pub(super) unsafe fn run(job: &Job<'_>, order: Order<'_>, peering: Peering) -> Result {
    // SAFETY: the first way is taken only for host memory with no harmful overlap.
    unsafe {
        if job.pageable && order.needs_no_wait() && !job.endangers_an_input() && !trace::is_on() {
            return cpu::run(job);
        }
        run_all(&[*job], order, peering)
    }
}

/// Runs jobs on all their devices at once.
///
/// # Safety
/// See the module. No job touches another's output.
#[inline(never)]
pub(super) unsafe fn run_all(jobs: &[Job<'_>], order: Order<'_>, peering: Peering) -> Result {
    // The span of a single job includes the waits, which several jobs share.
    let single = jobs.len() == 1;
    let _span = single.then(|| trace::begin(|| jobs[0].span()));
    let jobs = jobs.iter().filter(|job| job.count > 0);
    let place_of = |job: &Job<'_>| place(&job.devices(), order);
    let together = jobs.clone().try_fold(Place::default(), |places, job| place_of(job).map(|own| places.with(own)))?;
    together.enter(order, |queues| {
        jobs.clone().try_for_each(|job| {
            let _span = (!single).then(|| trace::begin(|| job.span()));
            let runner = Runner { gpu: place_of(job)?.gpu, queues, peering };
            // SAFETY: the caller vouches for the job, whose overlap is handled here.
            unsafe { if job.endangers_an_input() { runner.run_reading_first(job) } else { runner.run(job) } }
        })
    })
}

/// One job at its place.
struct Runner<'a> {
    /// None for the host.
    gpu: Option<Gpu>,
    queues: &'a Queues<'a>,
    peering: Peering,
}

impl Runner<'_> {
    /// For a job that endangers no input, or on the host a contiguous copy.
    unsafe fn run(&self, job: &Job<'_>) -> Result {
        // SAFETY: the job's place reaches its operands, or the transfer stages them.
        unsafe {
            match (self.gpu, job.formula) {
                (None, _) => cpu::run(job),
                (Some(_), Formula::Copy) if job.in_place => Ok(()),
                (Some(gpu), Formula::Fill) => gpu::run(job, self.queues.on(gpu)?),
                (Some(gpu), _) => transfer::run(job, gpu, self.queues, self.peering),
            }
        }
    }

    #[inline(never)]
    unsafe fn run_reading_first(&self, job: &Job<'_>) -> Result {
        if self.gpu.is_some() && job.formula == Formula::Fill {
            // SAFETY: the caller vouches for the memory; the element is read before the launch.
            return unsafe { self.run(job) };
        }
        let schedule = SafeOrder::new(job, self.piece_bytes(), self.gpu.is_none())?;
        let scratch = match self.gpu {
            Some(gpu) => Scratch::on_gpu(self.queues.on(gpu)?, schedule.scratch_bytes),
            None => Scratch::on_host(schedule.scratch_bytes),
        }?;
        for step in &schedule.steps {
            // SAFETY: the schedule's order is safe, and its copies fit the scratch memory.
            unsafe { self.take_step(job, step, &scratch) }?;
        }
        Ok(())
    }

    fn piece_bytes(&self) -> usize {
        #[cfg(test)]
        if let Some(forced) = crate::engine::tuning::FORCED.get() {
            return forced.piece_bytes;
        }
        if self.gpu.is_some() { GPU_PIECE_BYTES } else { HOST_PIECE_BYTES }
    }

    unsafe fn take_step(&self, job: &Job<'_>, step: &PieceStep, scratch: &Scratch<'_>) -> Result {
        let (PieceStep::Save(piece) | PieceStep::Run(piece)) = step;
        let copy = |input| piece.copy(job, input, scratch.data(), scratch.device());
        // SAFETY: a piece lies within the job, and its copies within the scratch memory.
        unsafe {
            if let PieceStep::Save(_) = step {
                let mut inputs = (1..job.formula.operands()).filter(|&input| piece.saved[input]);
                return inputs
                    .try_for_each(|input| self.run(&Job::copy(&copy(input), &piece.original(job, input).distinct())?));
            }
            let views = from_fn(|operand| {
                let original = piece.original(job, operand);
                if piece.saved[operand] { copy(operand).repeated_like(&original) } else { original }
            });
            self.run(&job.with_views(&views)?)
        }
    }
}
