//! Runs one call's work on several GPUs at once, ordered as if it were all on the caller's stream.
//!
//! A kernel can only be launched on a stream of its own GPU. So each GPU gets a lane: the caller's stream where that
//! is usable (an *anchor*), else a stream of ours. Every lane first waits for every anchor, and afterwards every
//! anchor waits for every lane. With one GPU and its own stream there is nothing to wait for.

use std::sync::{Mutex, OnceLock};

use super::driver::try_once;
use super::gpu::{Gpu, GpuSet, MAX_GPUS};
use super::order::Order;
use super::queue::Queue;
use super::stream::OwnedStream;
use crate::error::{Result, ensure};

pub(crate) struct Lanes<'a> {
    pub order: Order<'a>,
    anchors: GpuSet,
    workers: GpuSet,
    /// The caller's stream is being captured into a graph.
    pub capturing: bool,
}

impl<'a> Lanes<'a> {
    /// Calls `work` with a lane on each of `gpus`, then waits for it if `order` is blocking or anything failed, so
    /// that no queued work outlives an error. With no GPUs, the driver is not opened.
    pub(crate) fn run<T>(gpus: GpuSet, order: Order<'a>, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        if gpus.is_empty() {
            return work(&Self { order, anchors: gpus, workers: gpus, capturing: false });
        }
        let anchors = match order.stream.gpu()? {
            Some(own) => GpuSet::default().with(own),
            None => Gpu::current()?.map_or(gpus, |current| gpus.with(current)),
        };
        let mut lanes = Self { order, anchors, workers: gpus, capturing: false };
        let result = lanes.open().and_then(|()| work(&lanes)).and_then(|value| {
            if order.blocking { lanes.drain() } else { lanes.link(lanes.workers, lanes.anchors) }.map(|()| value)
        });
        if result.is_err() {
            lanes.drain_after_failure();
        }
        result
    }

    fn open(&mut self) -> Result {
        for gpu in self.anchors {
            self.capturing |= self.queue(gpu)?.is_capturing()?;
        }
        ensure!(
            !(self.capturing && self.order.blocking),
            Unsupported,
            "a blocking call cannot be captured into a graph"
        );
        self.link(self.anchors, self.workers)
    }

    pub(crate) fn queue(&self, gpu: Gpu) -> Result<Queue<'a>> {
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

    /// Makes the lanes of `later` wait for what is queued on those of `earlier`.
    fn link(&self, earlier: GpuSet, later: GpuSet) -> Result {
        for first in earlier {
            let mut others = later.filter(|&gpu| gpu != first).peekable();
            if others.peek().is_some() {
                let event = self.queue(first)?.mark()?;
                others.try_for_each(|gpu| self.queue(gpu)?.wait(&event))?;
            }
        }
        Ok(())
    }

    fn drain(&self) -> Result {
        { self.workers }.try_for_each(|gpu| self.queue(gpu)?.synchronize())
    }

    /// Waiting would ruin a capture, and captured work has not started.
    fn drain_after_failure(&self) {
        for gpu in self.workers.filter(|_| !self.capturing) {
            _ = self.queue(gpu).and_then(Queue::synchronize);
        }
    }
}
