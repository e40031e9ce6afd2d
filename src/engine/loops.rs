//! Where a program's own loop runs, and the launch of its kernel.
//!
//! Unlike our own jobs, a loop cannot stage an operand, and its body may hold pageable memory that we do not see. So
//! it runs on a GPU only if an operand is that GPU's or managed, and pinned memory alone leaves it on the host.

use super::place::place;
use crate::cuda::{Gpu, GpuSet, Order, Queues, Stream};
use crate::device::{Device, DeviceKind};
use crate::error::{Result, ensure};

/// The CPU, once the stream's work on these devices is done; or the GPU for the kernel.
pub(crate) fn place_loop(devices: &[Device], has_kernel: bool, order: Order<'_>) -> Result<Device> {
    let Some(&on_gpu) = devices.iter().find(|device| !device.kind.is_host()) else {
        return order.await_devices(devices).map(|()| Device::CPU);
    };
    ensure!(
        has_kernel || !on_gpu.kind.is_reached_by_gpus(),
        Unsupported,
        "the data is on {on_gpu}, and this loop has no kernel: compile the file with nvcc, and write a body as \
         AETHER_LAMBDA"
    );
    let gpu = place(devices, order)?.gpu.map_or(on_gpu, Gpu::device);
    for &device in devices {
        ensure!(
            device == gpu || matches!(device.kind, DeviceKind::CUDA_HOST | DeviceKind::CUDA_MANAGED),
            InvalidArgument,
            "one operand is on {gpu} and another on {device}: transfer them to one place"
        );
    }
    Ok(gpu)
}

/// Calls `launch` in the GPU's context, with a stream of that GPU that is tied to the caller's.
pub(crate) fn launch_loop(id: i32, order: Order<'_>, launch: impl FnOnce(Stream<'_>)) -> Result {
    order.allow_cuda()?;
    let gpu = Gpu::new(id)?;
    Queues::run(GpuSet::default().with(gpu), order, |queues| {
        let queue = queues.on(gpu)?;
        gpu.enter(|| {
            launch(queue.stream);
            Ok(())
        })
    })
}
