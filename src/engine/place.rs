//! Where a job runs. Every kind of job asks here.
//!
//! Pageable memory is the host's, and device memory its GPU's. Pinned memory is both's, and so is managed memory where
//! the driver lets the host use it at any time. A job names its operands with the one that is best left in place first,
//! and runs with the first that has only one owner; operands that cannot be reached from there are staged. If all have
//! two, it runs on the stream's GPU, unless they are all pinned and the call blocks.
//!
//! Work on the host first waits for the stream, so a capture refuses it.

use crate::cuda::{self, Gpu, GpuSet, Order, Queues};
use crate::device::{Device, DeviceKind};
use crate::error::{ErrorKind, Result, ensure};

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// Whether the host works on the first operand.
    pub on_host: bool,
    /// The GPU that does, or that stages operands for the host. None if the host does everything.
    pub gpu: Option<Gpu>,
    /// All that take part.
    gpus: GpuSet,
    waits_for_stream: bool,
}

pub(super) fn place(devices: &[Device], order: Order<'_>) -> Result<Place> {
    let has = |kind| devices.iter().any(|device| device.kind == kind);
    for device in devices {
        let is_usable = device.kind.is_host() || device.kind.is_reached_by_gpus();
        ensure!(is_usable, Unsupported, "unsupported device kind: memory on {device} is only a record");
    }
    if has(DeviceKind::CUDA) || has(DeviceKind::CUDA_MANAGED) {
        order.allow_cuda()?;
    }

    // Managed memory counts as a GPU's unless that would send pageable memory through it for nothing.
    let shares_managed = has(DeviceKind::CUDA_MANAGED) && has(DeviceKind::CPU) && host_may_use_managed_memory()?;
    let is_for_gpus =
        |device: &Device| device.is_cuda() || (device.kind == DeviceKind::CUDA_MANAGED && !shares_managed);
    let on_host = match devices.iter().find(|device| device.kind == DeviceKind::CPU || is_for_gpus(device)) {
        Some(first) => first.kind == DeviceKind::CPU,
        None => order.blocking || order.host_only,
    };

    let gpu = match devices.iter().find(|device| device.is_cuda()) {
        Some(first) => Some(Gpu::new(first.id)?),
        None if on_host && !devices.iter().any(is_for_gpus) => None,
        None => Some(order.stream.queue()?.gpu),
    };
    let gpus = gpu.into_iter().fold(GpuSet::of(devices.iter().copied())?, GpuSet::with);
    Ok(Place { on_host, gpu, gpus, waits_for_stream: on_host && order.host_must_wait(devices) })
}

/// With no driver, no kernel is running.
fn host_may_use_managed_memory() -> Result<bool> {
    match cuda::host_shares_managed_memory() {
        Err(error) if error.kind() == ErrorKind::NoCuda => Ok(true),
        shares => shares,
    }
}

impl Place {
    /// What must be entered for this job and another to run at once.
    pub(super) fn with(self, other: Self) -> Self {
        let gpus = other.gpus.fold(self.gpus, GpuSet::with);
        Self { gpus, waits_for_stream: self.waits_for_stream || other.waits_for_stream, ..self }
    }

    /// Calls `work` once it may start, with a queue on each GPU, and ends as the order says.
    pub(super) fn enter<'a, T>(self, order: Order<'a>, work: impl FnOnce(&Queues<'a>) -> Result<T>) -> Result<T> {
        match (self.waits_for_stream, self.gpus.is_empty()) {
            (false, _) => {}
            (true, true) => order.await_stream()?,
            // The queues know whether this call is one that reports an earlier bad index.
            (true, false) => order.refuse_capture().and_then(|()| order.stream.await_idle())?,
        }
        Queues::run(self.gpus, order, work)
    }
}
