//! Releasing pinned and device memory safely: after the GPU has finished with it, and never during a graph capture.

use super::cache;
use super::space::Space;
use super::waiting::{Release, Users, deferred_free_count, frees_are_deferred, with_waiting};
use crate::cuda::{GpuSet, Queue, Stream};
use crate::error::{ErrorKind, Result};

impl Release {
    /// The free of a chunk.
    pub(super) fn start(self) {
        match self.users {
            Users::None => return cache::give(self.region),
            Users::Stream(_) if self.region.loan.is_some() => {}
            _ if frees_are_deferred() => return with_waiting(|waiting| waiting.push(self)),
            Users::Stream(_) => drain_stream_ordered(),
            Users::Any => drain_deferred_frees(),
        }
        self.submit();
    }

    /// Releases the memory now, or queues it until that is possible.
    fn submit(mut self) {
        match self.settle() {
            Ok(true) if self.is_pooled() => {}
            Ok(true) => cache::give(self.region),
            Ok(false) => with_waiting(|waiting| waiting.push(self)),
            Err(error) => self.retry_later(&error),
        }
    }

    fn is_pooled(&self) -> bool {
        matches!(self.users, Users::Stream(_)) && self.region.space != Space::Pinned && self.region.loan.is_none()
    }

    /// Waits until the memory is idle, unless it can go back in its stream's order. False while a capture forbids that.
    fn settle(&mut self) -> Result<bool> {
        let mut gpus = match self.region.space {
            Space::Gpu(gpu) => GpuSet::default().with(gpu),
            _ => GpuSet::active()?,
        };
        for gpu in gpus {
            if gpu.has_capture()? {
                return Ok(false);
            }
        }
        let Users::Stream(own) = self.users else {
            return gpus.try_for_each(|gpu| gpu.synchronize()).map(|()| true);
        };
        if own.is_capturing()? {
            return Ok(false);
        }
        // A default stream may have been another thread's, or for pinned memory another GPU's. The legacy stream of
        // each GPU comes after them all.
        let legacy = |gpu| Queue::new(gpu, Stream::DEFAULT);
        let queue = if own.stream.is_default() { legacy(own.gpu) } else { own };
        if let Some(loan) = &mut self.region.loan {
            loan.request.stream = Some(queue.stream);
        } else if self.is_pooled() {
            // SAFETY: the region came from this GPU's pool, and its owner ordered every use on the stream.
            unsafe { queue.free(self.region.base) }?;
        } else if queue.stream.is_default() {
            gpus.try_for_each(|gpu| legacy(gpu).synchronize())?;
        } else {
            queue.synchronize()?;
        }
        Ok(true)
    }
}

/// Carries out the frees that were put off, as far as no capture forbids them. A plain allocation of pinned or device
/// memory does this too.
pub fn drain_deferred_frees() {
    drain(|_| true);
}

/// The part of [`drain_deferred_frees`] that waits for no context.
pub(super) fn drain_stream_ordered() {
    drain(|release| matches!(release.users, Users::Stream(_)));
}

fn drain(is_due: fn(&mut Release) -> bool) {
    if deferred_free_count() > 0 {
        let due: Vec<_> = with_waiting(|waiting| waiting.extract_if(.., is_due).collect());
        due.into_iter().for_each(Release::submit);
    }
}

/// Gives every cached block, on every device, back to the system.
pub fn trim() {
    drain_deferred_frees();
    cache::clear();
    for gpu in GpuSet::with_pools() {
        _ = gpu.trim_pool();
    }
}

/// Calls `allocate` again after trimming, if memory ran out.
#[inline(always)]
pub(super) fn retry_after_trim<T>(allocate: impl Fn() -> Result<T>) -> Result<T> {
    allocate().or_else(|error| {
        if error.kind() != ErrorKind::OutOfMemory {
            return Err(error);
        }
        trim();
        allocate()
    })
}
