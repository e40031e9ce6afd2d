//! Ways of moving a whole chunk.

use std::collections::VecDeque;

use crate::cuda::{self, Event, Gpu, Order, Queue, Route, Stream};
use crate::device::Device;
use crate::engine::{self, Peering};
use crate::error::Result;
use crate::memory::Chunk;

/// Moves chunks for a [`PartitionedArray`](crate::PartitionedArray) or a [`ReplicaSet`](crate::ReplicaSet).
pub trait Transport {
    /// Copies all of `src` to `dst`. Unless the order is blocking, it may only queue the copy on the order's stream.
    fn copy(&mut self, dst: &mut Chunk, src: &Chunk, order: Order<'_>) -> Result;

    /// Whether two blocks on one device may trade places instead of being copied.
    fn may_swap(&self) -> bool {
        false
    }
}

/// Events kept for each GPU. Beyond this the oldest is recorded again, so that its handle stays valid.
const MAX_EVENTS: usize = 64;

#[derive(Debug)]
struct Mark {
    gpu: Gpu,
    event: Event,
    /// False once it has been waited for, or if it was recorded in a capture, where it cannot be.
    pending: bool,
}

/// The built-in transport: peer to peer where the GPUs allow it, else through pinned memory.
#[derive(Debug, Default)]
pub struct StreamTransport {
    force_staging: bool,
    /// Oldest first.
    marks: VecDeque<Mark>,
}

impl StreamTransport {
    /// With `force_staging`, every copy between GPUs goes through pinned memory, even within one GPU.
    pub fn new(force_staging: bool) -> Self {
        Self { force_staging, marks: VecDeque::new() }
    }

    /// The route that [`Transport::copy`] takes.
    pub fn route(&self, a: Device, b: Device) -> Result<Route> {
        cuda::route(a, b, self.force_staging)
    }

    /// The event that follows the latest queued copy.
    pub fn last_event(&self) -> Option<&Event> {
        self.marks.back().map(|mark| &mark.event)
    }

    /// Waits for every copy queued so far.
    pub fn fence(&mut self) -> Result {
        for mark in self.marks.iter_mut().filter(|mark| mark.pending) {
            mark.event.await_completion()?;
            mark.pending = false;
        }
        Ok(())
    }

    fn mark(&mut self, stream: Stream<'_>, near: Option<Device>) -> Result {
        // A default stream stands for that of each GPU in the copy, and they have all been joined.
        let queue = match (stream.gpu()?, near) {
            (None, Some(device)) => Queue::new(Gpu::new(device.id)?, stream),
            _ => stream.queue()?,
        };
        let (gpu, pending) = (queue.gpu, !queue.is_capturing()?);
        let own = || self.marks.iter().enumerate().filter(|(_, mark)| mark.gpu == gpu);
        let Some((oldest, mark)) = own().next().filter(|_| own().count() >= MAX_EVENTS) else {
            let event = Event::timed(gpu)?;
            queue.record(&event)?;
            self.marks.push_back(Mark { gpu, event, pending });
            return Ok(());
        };
        // Whoever still holds the handle must not see it complete before its first copy has.
        if mark.pending {
            mark.event.await_completion()?;
        }
        queue.record(&mark.event)?;
        let reused = self.marks.remove(oldest).map(|mark| Mark { pending, ..mark });
        self.marks.extend(reused);
        Ok(())
    }

    /// # Safety
    /// Nothing else uses `dst`, or writes `src`, until the copy is done.
    pub(crate) unsafe fn copy_shared(&mut self, dst: &Chunk, src: &Chunk, order: Order<'_>) -> Result {
        let peering = if self.force_staging { Peering::Staged } else { Peering::Routed };
        // SAFETY: the caller has both chunks until the copy is done.
        unsafe { engine::copy_chunk(dst, src, order, peering) }?;
        if order.blocking || order.host_only {
            return Ok(());
        }
        // The caller will take an error to mean that nothing is in flight.
        let near = [dst.device(), src.device()].into_iter().find(|device| device.is_cuda());
        self.mark(order.stream, near).inspect_err(|_| _ = order.stream.await_idle())
    }
}

impl Transport for StreamTransport {
    fn copy(&mut self, dst: &mut Chunk, src: &Chunk, order: Order<'_>) -> Result {
        // SAFETY: both chunks are borrowed; a queued order extends that by its own contract.
        unsafe { self.copy_shared(dst, src, order) }
    }

    fn may_swap(&self) -> bool {
        !self.force_staging
    }
}
