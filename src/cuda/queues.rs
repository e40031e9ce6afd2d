//! Runs one call's work on several GPUs at once, ordered as if it were all on the caller's stream.
//!
//! A kernel can only be launched on a stream of its own GPU. So each GPU gets a queue: the caller's stream where that
//! is usable (an *anchor*), else a stream of ours. Every queue first waits for every anchor, and afterwards every
//! anchor waits for every queue. With one GPU and its own stream there is nothing to wait for. A default stream of
//! a context that is not primary cannot run our work, and is tied to every queue in the same way.

use std::sync::{Mutex, OnceLock};

use super::driver::try_once;
use super::gpu::{Gpu, GpuSet, MAX_GPUS};
use super::order::Order;
use super::owned_stream::OwnedStream;
use super::queue::Queue;
use crate::device::Device;
use crate::error::{Result, ensure};

pub(crate) struct Queues<'a> {
    pub order: Order<'a>,
    anchors: GpuSet,
    workers: GpuSet,
    foreign: Option<Queue<'a>>,
    /// The caller's stream is being captured into a graph.
    pub capturing: bool,
    closed: bool,
}

impl<'a> Queues<'a> {
    /// Calls `work` with a queue on each of `gpus`, then waits for it if `order` is blocking or anything failed, so
    /// that no queued work outlives an error or a panic. With no GPUs, the driver is not opened.
    pub(crate) fn run<T>(gpus: GpuSet, order: Order<'a>, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        if gpus.is_empty() {
            return work(&Self { order, anchors: gpus, workers: gpus, foreign: None, capturing: false, closed: true });
        }
        let anchors = match order.stream.gpu()? {
            Some(own) => GpuSet::default().with(own),
            None => Gpu::current()?.map_or(gpus, |current| gpus.with(current)),
        };
        let foreign = order.stream.foreign_queue()?;
        let mut queues = Self { order, anchors, workers: gpus, foreign, capturing: false, closed: false };
        queues.open()?;
        let value = work(&queues)?;
        queues.close()?;
        queues.closed = true;
        Ok(value)
    }

    fn open(&mut self) -> Result {
        // The default streams of other GPUs are no part of a capture, and may not even be waited for in one.
        for gpu in self.anchors {
            if self.on(gpu)?.is_capturing()? {
                self.capturing = true;
                self.anchors = GpuSet::default().with(gpu);
                break;
            }
        }
        ensure!(
            !(self.capturing && self.order.blocking),
            Unsupported,
            "a blocking call cannot be captured into a graph"
        );
        if let Some(foreign) = self.foreign {
            ensure!(!foreign.is_capturing()?, Unsupported, "the stream does not belong to a primary context");
            let event = foreign.mark()?;
            { self.workers }.try_for_each(|gpu| self.on(gpu)?.wait(&event))?;
        }
        self.link(self.anchors, self.workers)?;
        // A blocking call is a wait too. It reports what earlier calls met before it does anything itself.
        if self.order.blocking && self.order.stream.may_fault() {
            self.drain()?;
            self.order.stream.report_fault()?;
        }
        Ok(())
    }

    fn close(&self) -> Result {
        if self.order.blocking {
            return self.drain();
        }
        if let Some(foreign) = self.foreign {
            { self.workers }.try_for_each(|gpu| foreign.wait(&self.on(gpu)?.mark()?))?;
        }
        self.link(self.workers, self.anchors)
    }

    pub(crate) fn on(&self, gpu: Gpu) -> Result<Queue<'a>> {
        // A stream that joins a capture stays in it to its end, so captures have side streams of their own.
        static SIDE_STREAMS: [[OnceLock<OwnedStream>; 2]; MAX_GPUS] =
            [const { [OnceLock::new(), OnceLock::new()] }; MAX_GPUS];
        static CREATING: Mutex<()> = Mutex::new(());
        if self.anchors.has(gpu) {
            return Ok(Queue::new(gpu, self.order.stream));
        }
        let side = try_once(&SIDE_STREAMS[gpu.index()][usize::from(self.capturing)], &CREATING, || {
            OwnedStream::new(gpu.device().id)
        })?;
        Ok(Queue::new(gpu, side.stream()))
    }

    /// Makes the queues of `later` wait for what is queued on those of `earlier`.
    fn link(&self, earlier: GpuSet, later: GpuSet) -> Result {
        for first in earlier {
            let mut others = later.filter(|&gpu| gpu != first).peekable();
            if others.peek().is_some() {
                let event = self.on(first)?.mark()?;
                others.try_for_each(|gpu| self.on(gpu)?.wait(&event))?;
            }
        }
        Ok(())
    }

    fn drain(&self) -> Result {
        { self.workers }.try_for_each(|gpu| self.on(gpu)?.synchronize())
    }
}

impl Drop for Queues<'_> {
    /// Waiting would ruin a capture, and captured work has not started.
    fn drop(&mut self) {
        for gpu in self.workers.filter(|_| !self.closed && !self.capturing) {
            _ = self.on(gpu).and_then(Queue::synchronize);
        }
    }
}

impl Order<'_> {
    /// Waits for stream work that may use memory on `devices`, GPUs included.
    #[inline]
    pub(crate) fn await_devices(self, devices: &[Device]) -> Result {
        if self.host_only || !devices.iter().any(|device| device.is_cuda()) {
            return if self.host_must_wait(devices) { self.await_stream() } else { Ok(()) };
        }
        Queues::run(GpuSet::of(devices.iter().copied())?, Self { blocking: true, ..self }, |_| Ok(()))
    }
}
