//! Decides where a job runs, and in what order if its operands overlap.
//!
//! Every function here has one safety condition: the views describe memory that is valid, and that nothing else
//! uses in a conflicting way, until the work is done.

use std::array::from_fn;

use super::job::Job;
use super::overlap::{PieceStep, SafeOrder};
use super::transfer::{self, Peering};
use super::{cpu, gpu};
use crate::cuda::{self, Gpu, GpuSet, Order, Queues};
use crate::device::{Device, DeviceKind};
use crate::engine::number::formula::Formula;
use crate::error::{ErrorKind, Result, ensure, error};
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
    // SAFETY: passed on from the caller.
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
    let mut all_gpus = GpuSet::default();
    let mut awaited = false;
    for job in jobs.clone() {
        let gpus = gpus_for(job, order)?;
        all_gpus = gpus.fold(all_gpus, GpuSet::with);
        if gpus.is_empty() && !awaited {
            awaited = order.await_for_host(&job.devices())?;
        }
    }
    Queues::run(all_gpus, order, |queues| {
        jobs.clone().try_for_each(|job| {
            let _span = (!single).then(|| trace::begin(|| job.span()));
            let place = Place { gpu: leading_gpu(job, order)?, queues, peering };
            // SAFETY: passed on from the caller.
            unsafe { if job.endangers_an_input() { place.run_reading_first(job) } else { place.run(job) } }
        })
    })
}

/// The GPUs that take part in a job; none if the host does it.
fn gpus_for(job: &Job<'_>, order: Order<'_>) -> Result<GpuSet> {
    let devices = job.devices();
    let all = |test: fn(DeviceKind) -> bool| devices.iter().all(|device| test(device.kind));
    if all(DeviceKind::is_host) && (order.blocking || order.host_only || !all(|kind| kind == DeviceKind::CUDA_HOST)) {
        return Ok(GpuSet::default());
    }
    if let Some(foreign) = devices.iter().find(|device| !device.kind.is_host() && !gpu::can_reach(device.kind)) {
        return Err(error!(Unsupported, "unsupported device kind: memory on {foreign} is only a record"));
    }
    order.allow_cuda()?;
    let gpus = GpuSet::of(devices)?;
    if gpus.is_empty() {
        let needs_a_gpu = all(gpu::can_reach) || is_closed_to_the_host(&devices)?;
        return Ok(if needs_a_gpu { gpus.with(order.stream.queue()?.gpu) } else { gpus });
    }
    let [out, a, b, _] = devices;
    ensure!(
        !job.needs_one_place || (gpus.count() == 1 && all(gpu::can_reach)),
        Unsupported,
        "the operands must all be host-accessible or all on one GPU, not on {out}, {a} and {b}"
    );
    Ok(gpus)
}

/// Whether some operand is managed memory that only a GPU can use safely. With no driver, no kernel is running.
fn is_closed_to_the_host(devices: &[Device]) -> Result<bool> {
    if devices.iter().all(|device| device.kind != DeviceKind::CUDA_MANAGED) {
        return Ok(false);
    }
    match cuda::host_shares_managed_memory() {
        Err(error) if error.kind() == ErrorKind::NoCuda => Ok(false),
        shares => Ok(!shares?),
    }
}

/// That of the first operand that is on a GPU, else the one that runs the job.
fn leading_gpu(job: &Job<'_>, order: Order<'_>) -> Result<Option<Gpu>> {
    match job.devices().into_iter().find(|device| device.is_cuda()) {
        Some(device) => Gpu::new(device.id).map(Some),
        None => Ok(gpus_for(job, order)?.next()),
    }
}

/// Where one job runs.
struct Place<'a> {
    /// None for the host.
    gpu: Option<Gpu>,
    queues: &'a Queues<'a>,
    peering: Peering,
}

impl Place<'_> {
    /// For a job that endangers no input, or on the host a contiguous copy.
    unsafe fn run(&self, job: &Job<'_>) -> Result {
        // SAFETY: passed on from the caller.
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
            // SAFETY: passed on from the caller; the element is read before the launch.
            return unsafe { self.run(job) };
        }
        let schedule = SafeOrder::new(job, self.piece_bytes(), self.gpu.is_none())?;
        let scratch = match self.gpu {
            Some(gpu) => Scratch::on_gpu(self.queues.on(gpu)?, schedule.scratch_bytes),
            None => Scratch::on_host(schedule.scratch_bytes),
        }?;
        for step in &schedule.steps {
            // SAFETY: passed on from the caller; the schedule's order is safe, and its copies fit the scratch memory.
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
        // SAFETY: passed on from the caller.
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
