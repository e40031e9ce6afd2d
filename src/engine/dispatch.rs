//! Decides where a job runs, and gives overlapping jobs the result of reading first.
//!
//! Every function here has one safety condition: the views describe memory that is valid, and that nothing else
//! uses in a conflicting way, until the work is done.

use super::job::{Action, Job, Op, Scalar};
use super::plan::Plan;
use super::transfer::{self, Peering};
use super::{cpu, gpu};
use crate::cuda::{GpuSet, Lanes, Order};
use crate::device::{Device, DeviceKind, Path};
use crate::error::{Result, ensure, error};
use crate::memory::{Chunk, DEFAULT_ALIGNMENT, Init};
use crate::view::{Aliasing, RawView};

/// Copies between any two views of one shape, casting if their dtypes differ.
///
/// # Safety
/// See the module.
#[inline]
pub(crate) unsafe fn copy(dst: &RawView, src: &RawView, order: Order<'_>) -> Result {
    // SAFETY: passed on from the caller.
    unsafe { copy_by(dst, src, order, Peering::Routed) }
        .map_err(|error| error.on("View::copy", Path(src.device, dst.device)))
}

/// Like [`copy`], for callers that name their own operation in an error.
///
/// # Safety
/// See the module.
pub(crate) unsafe fn copy_by(dst: &RawView, src: &RawView, order: Order<'_>, peering: Peering) -> Result {
    // SAFETY: passed on from the caller.
    unsafe { run_one(Job::new(Action::copy(dst, src, "source vs destination")?, dst, src, dst)?, order, peering) }
}

/// Runs copies, given as destination and source, on all their devices at once. It checks them all before it writes.
///
/// # Safety
/// See the module. No copy touches another's destination.
pub(crate) unsafe fn copy_all(pairs: &[(RawView, RawView)], order: Order<'_>, peering: Peering) -> Result {
    let jobs = pairs.iter().map(|(dst, src)| Job::copy(dst, src)).collect::<Result<Vec<_>>>()?;
    // SAFETY: passed on from the caller.
    unsafe { run_all(&jobs, order, peering) }
}

/// Sets every element to `element`, which has the size of one.
///
/// # Safety
/// See the module.
pub(super) unsafe fn fill(dst: &RawView, element: &[u8], order: Order<'_>) -> Result {
    // SAFETY: passed on from the caller.
    Job::new(Action::Fill(element), dst, dst, dst).and_then(|job| unsafe { run_one(job, order, Peering::Routed) })
}

/// # Safety
/// See the module.
#[inline]
pub(crate) unsafe fn eval(
    out: &RawView,
    op: Op,
    a: &RawView,
    b: Option<&RawView>,
    scale: Scalar,
    order: Order<'_>,
) -> Result {
    let b =
        b.or((op == Op::Scale).then_some(out)).ok_or_else(|| error!(InvalidArgument, "{op:?} needs a second input"));
    // SAFETY: passed on from the caller.
    b.and_then(|b| unsafe { eval_if(out, Some(op), [a, b], scale, order, || Ok(())) })
        .map_err(|error| error.on("View::eval", out.device))
}

/// Like [`eval`], or without an `op` a copy of `a`. `admit` is asked after shapes and dtypes have been checked.
///
/// # Safety
/// See the module.
#[inline(always)]
pub(crate) unsafe fn eval_if(
    out: &RawView,
    op: Option<Op>,
    [a, b]: [&RawView; 2],
    scale: Scalar,
    order: Order<'_>,
    admit: impl FnOnce() -> Result,
) -> Result {
    let action = match op {
        Some(op) => Action::math(out, op, a, b, scale)?,
        None => Action::copy(out, a, "a vs out")?,
    };
    admit()?;
    // SAFETY: passed on from the caller.
    unsafe { run_one(Job::new(action, out, a, b)?, order, Peering::Routed) }
}

#[inline(always)]
unsafe fn run_one(job: Job<'_>, order: Order<'_>, peering: Peering) -> Result {
    let [out, a, b] = job.views;
    let pageable = [out, a, b].iter().all(|view| view.device.kind == DeviceKind::CPU);
    // SAFETY: passed on from the caller.
    unsafe {
        if pageable && order.needs_no_wait() && cpu::run_if_small(&job) {
            return Ok(());
        }
        run_all(&[job], order, peering)
    }
}

#[inline(never)]
unsafe fn run_all(jobs: &[Job<'_>], order: Order<'_>, peering: Peering) -> Result {
    let jobs = jobs.iter().filter(|job| job.count() > 0);
    let (mut all_gpus, mut awaited) = (GpuSet::default(), false);
    for job in jobs.clone() {
        let gpus = gpus_for(job, order)?;
        all_gpus = gpus.fold(all_gpus, GpuSet::with);
        if gpus.is_empty() && !awaited {
            awaited = order.await_for_host(&job.devices())?;
        }
    }
    // SAFETY: passed on from the caller.
    let run = |job, lanes: &Lanes<'_>| unsafe { run_reading_first(job, lanes, peering) };
    Lanes::run(all_gpus, order, |lanes| jobs.clone().try_for_each(|job| run(job, lanes)))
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
        return Ok(if all(gpu::can_reach) { gpus.with(order.stream.queue()?.gpu) } else { gpus });
    }
    let (local, [out, a, b]) = (gpus.count() == 1 && all(gpu::can_reach), devices);
    ensure!(
        local || !matches!(job.action, Action::Math { .. }),
        Unsupported,
        "the operands must all be host-accessible or all on one GPU, not on {out}, {a} and {b}"
    );
    Ok(gpus)
}

/// Runs a job, from temporary copies of the inputs that its output may overwrite.
unsafe fn run_reading_first(job: &Job<'_>, lanes: &Lanes<'_>, peering: Peering) -> Result {
    let gpus = gpus_for(job, lanes.order)?;
    let Some(input) = (1..job.operands).find(|&input| job.aliasing(input) == Aliasing::Possible) else {
        // SAFETY: passed on from the caller, and no input is overwritten before it is read.
        return unsafe { run_apart(job, gpus, lanes, peering) };
    };
    let source = job.views[input];
    if gpus.is_empty() && job.action == Action::Copy && job.footprints.iter().all(|footprint| footprint.contiguous) {
        let bytes = job.count() * source.dtype.size();
        // SAFETY: both views are one run of this many bytes.
        unsafe { std::ptr::copy(source.data.cast::<u8>(), job.views[0].data.cast(), bytes) };
        return Ok(());
    }
    let device = match { gpus }.next() {
        Some(gpu) => {
            ensure!(
                !lanes.capturing,
                Unsupported,
                "overlapping operands need scratch memory, which cannot be captured"
            );
            gpu.device()
        }
        None => Device::CPU,
    };
    // Dropping GPU memory waits for the work that uses it.
    let scratch = Chunk::new(device, job.count() * source.dtype.size(), DEFAULT_ALIGNMENT, None, Init::Untouched)?;
    let saved = RawView { data: scratch.data().cast(), device, ..source.packed() };
    let mut rest = *job;
    (rest.views[input], rest.footprints[input]) = (&saved, saved.validate()?);
    // SAFETY: passed on from the caller; the scratch memory is ours.
    unsafe {
        run_apart(&Job::copy(&saved, source)?, gpus, lanes, peering)?;
        run_reading_first(&rest, lanes, peering)
    }
}

unsafe fn run_apart(job: &Job<'_>, mut gpus: GpuSet, lanes: &Lanes<'_>, peering: Peering) -> Result {
    if job.action == Action::Copy && job.aliasing(1) == Aliasing::InPlace {
        return Ok(());
    }
    // SAFETY: passed on from the caller.
    unsafe {
        match (gpus.next(), job.action) {
            (None, _) => cpu::run(&Plan::new(job)),
            (Some(gpu), Action::Fill(_) | Action::Math { .. }) => gpu::run(&Plan::new(job), lanes.queue(gpu)?),
            (Some(gpu), Action::Copy | Action::Cast { .. }) => transfer::run(job, gpu, lanes, peering),
        }
    }
}
