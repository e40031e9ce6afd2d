//! Releasing pinned and device memory safely: after the GPU has finished with it, and never during a graph capture.
//!
//! Any kernel of the program's may still use a plain block, so releasing one means waiting for the whole context. That
//! would ruin a capture on a non-blocking stream, and the driver cannot be asked about those. A free can happen at any
//! time, as in a garbage collector, so it only lists the block. An allocation waits, once, when the list has grown.

use std::sync::atomic::Ordering::Relaxed;

use super::allocator::Loan;
use super::cache;
use super::space::Space;
use super::waiting::{HAS_STREAM_ORDERED, Release, Users, deferred_free_count, frees_are_deferred, with_waiting};
use crate::cuda::{Gpu, GpuSet, Queue, Stream};
use crate::error::{ErrorKind, Result};

/// An allocation reclaims what waits on its device if that is this many blocks, or else would take the memory that is
/// held this far above the program's peak.
const MOST_WAITING_BLOCKS: usize = 64;
const MOST_BYTES_ABOVE_PEAK: usize = 8 << 20;

impl Release {
    /// The free of a chunk.
    pub(super) fn start(self) {
        let waits = match self.users {
            Users::None => return cache::give(self.region),
            Users::Stream(_) => frees_are_deferred() && self.region.loan.is_none(),
            // An allocator that has been replaced is waiting for its last block, and may then be destroyed.
            Users::Any => {
                frees_are_deferred() || (cache::enabled() && !self.region.loan.as_ref().is_some_and(Loan::is_orphan))
            }
            Users::Graph => true,
        };
        if waits {
            return self.put_off();
        }
        drain_stream_ordered();
        self.submit(&mut GpuSet::default());
    }

    /// Releases the memory now, or queues it until that is possible. The `idle` GPUs have been waited for since the
    /// block was freed.
    fn submit(mut self, idle: &mut GpuSet) {
        match self.settle(idle) {
            Ok(true) if self.is_pooled() => {}
            Ok(true) => cache::give(self.region),
            Ok(false) => self.put_off(),
            Err(error) => self.retry_later(&error),
        }
    }

    fn is_pooled(&self) -> bool {
        matches!(self.users, Users::Stream(_)) && self.region.space != Space::Pinned && self.region.loan.is_none()
    }

    /// Waits until the memory is idle, unless it can go back in its stream's order. False while a capture forbids that.
    fn settle(&mut self, idle: &mut GpuSet) -> Result<bool> {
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
            let wait_for =
                |gpu: Gpu| if idle.has(gpu) { Ok(()) } else { gpu.synchronize().map(|()| *idle = idle.with(gpu)) };
            return gpus.try_for_each(wait_for).map(|()| true);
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

/// Carries out the frees that were put off, as far as no capture forbids them. It waits for the GPUs.
pub fn drain_deferred_frees() {
    drain(|_| true);
}

/// The part of [`drain_deferred_frees`] that waits for no context.
pub(crate) fn drain_stream_ordered() {
    if HAS_STREAM_ORDERED.swap(false, Relaxed) {
        drain(|release| matches!(release.users, Users::Stream(_)));
    }
}

/// Drains the frees of one space, if too much waits there for an allocation that needs this many new bytes.
pub(super) fn reclaim(space: Space, needed: usize) {
    if deferred_free_count() == 0 {
        return;
    }
    let (blocks, bytes) = with_waiting(|waiting| {
        let sizes = waiting.iter().filter(|release| release.region.space == space).map(|release| release.region.bytes);
        (sizes.clone().count(), sizes.sum::<usize>())
    });
    let is_above_peak = space.current() + bytes + needed > space.highest_peak() + MOST_BYTES_ABOVE_PEAK;
    if blocks >= MOST_WAITING_BLOCKS || is_above_peak || bytes > cache::usage(space).1 {
        drain_space(space);
    }
}

pub(super) fn drain_space(space: Space) {
    drain(|release| release.region.space == space);
}

fn drain(is_due: impl FnMut(&mut Release) -> bool) {
    if deferred_free_count() > 0 {
        let due: Vec<_> = with_waiting(|waiting| waiting.extract_if(.., is_due).collect());
        let mut idle = GpuSet::default();
        due.into_iter().for_each(|release| release.submit(&mut idle));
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
