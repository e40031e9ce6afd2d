//! Releasing pinned and device memory safely: after the GPU has finished with it, and never during a graph capture.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::cache::{self, Region};
use super::space::Space;
use crate::cuda::{GpuSet, Queue, Stream};
use crate::error::{Error, ErrorKind, Result};
use crate::fork::{hold_across_fork, lock};

/// Memory that its owner has let go of.
#[derive(Debug)]
pub(super) struct Release {
    pub region: Region,
    /// For stream-ordered memory, the stream that all its uses are ordered on.
    pub queue: Option<Queue<'static>>,
}

const MAX_FAILURES: u8 = 3;

static WAITING: Mutex<Vec<Release>> = Mutex::new(Vec::new());
/// The length of `WAITING`, so that the usual empty case takes no lock.
static COUNT: AtomicUsize = AtomicUsize::new(0);

fn with_waiting<T>(change: impl FnOnce(&mut Vec<Release>) -> T) -> T {
    hold_across_fork!(WAITING: Vec<Release>, |waiting| {
        std::mem::forget(std::mem::take(waiting));
        COUNT.store(0, Relaxed);
    });
    let mut waiting = lock(&WAITING);
    let result = change(&mut waiting);
    COUNT.store(waiting.len(), Relaxed);
    result
}

impl Release {
    /// Releases the memory now, or queues it until that is possible.
    pub(super) fn submit(self) {
        match self.settle() {
            Ok(true) if self.is_pooled() => {}
            Ok(true) => cache::give(self.region),
            Ok(false) => with_waiting(|waiting| waiting.push(self)),
            Err(error) => self.retry_later(&error),
        }
    }

    /// After a fork the memory is the parent's, and a driver that keeps failing has shut down or lost the context, and
    /// the memory with it.
    pub(super) fn retry_later(mut self, error: &Error) {
        self.region.failures += 1;
        if error.kind() != ErrorKind::NoCuda && self.region.failures < MAX_FAILURES {
            with_waiting(|waiting| waiting.push(self));
        }
    }

    fn is_pooled(&self) -> bool {
        self.queue.is_some() && self.region.space != Space::Pinned
    }

    /// Waits until the memory is idle, or hands it back to its pool. False while a capture forbids that.
    fn settle(&self) -> Result<bool> {
        let gpus = match self.region.space {
            Space::Gpu(gpu) => GpuSet::of([gpu.device()])?,
            _ => GpuSet::active()?,
        };
        for gpu in gpus {
            if gpu.has_capture()? {
                return Ok(false);
            }
        }
        if self.queue.map_or(Ok(false), Queue::is_capturing)? {
            return Ok(false);
        }
        // A default stream may have been another thread's, or for pinned memory another GPU's. The legacy stream of
        // each GPU comes after them all.
        let legacy = |gpu| Queue::new(gpu, Stream::DEFAULT);
        let queue = self.queue.map(|queue| if queue.stream.is_default() { legacy(queue.gpu) } else { queue });
        match queue {
            // SAFETY: the region came from this GPU's pool, and its owner ordered every use on the stream.
            Some(queue) if self.is_pooled() => unsafe { queue.free(self.region.base) },
            Some(queue) if queue.stream.is_default() => { gpus }.try_for_each(|gpu| legacy(gpu).synchronize()),
            Some(queue) => queue.synchronize(),
            None => { gpus }.try_for_each(|gpu| gpu.synchronize()),
        }?;
        Ok(true)
    }
}

/// Carries out the frees that a graph capture had put off, as far as no capture still forbids them. Every pinned or
/// device allocation and release does this too.
pub fn drain_deferred_frees() {
    if deferred_free_count() > 0 {
        with_waiting(std::mem::take).into_iter().for_each(Release::submit);
    }
}

/// The number of frees that are waiting for a graph capture to end.
pub fn deferred_free_count() -> usize {
    COUNT.load(Relaxed)
}
