//! Memory that one call needs for a moment.

use super::allocation::{Init, Timing};
use super::chunk::{Chunk, DEFAULT_ALIGNMENT};
use super::space::Space;
use super::staging::Staging;
use super::{allocator, cache, deferred};
use crate::cuda::Queue;
use crate::device::Device;
use crate::error::Result;

/// It counts in the statistics. On a GPU it is ordered on the call's queue, so that releasing it waits for nothing; in
/// a capture it belongs to the graph.
pub(crate) struct Scratch<'a>(Supply<'a>);

enum Supply<'a> {
    Chunk(Chunk),
    Pool {
        queue: Queue<'a>,
        data: *mut u8,
        bytes: usize,
    },
    /// From the caller's allocator, or on a GPU that has no pools.
    Marked {
        queue: Queue<'a>,
        buffer: Staging<'a>,
    },
}

// SAFETY: a shared reference gives only the address.
unsafe impl Sync for Scratch<'_> {}

impl<'a> Scratch<'a> {
    pub(crate) fn on_host(bytes: usize) -> Result<Self> {
        Self::chunk(Device::CPU, bytes)
    }

    /// For work on `queue` alone.
    pub(crate) fn on_gpu(queue: Queue<'a>, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Self::chunk(queue.gpu.device(), 0);
        }
        if queue.is_capturing()? {
            let chunk = Chunk::new(queue.gpu.device(), bytes, DEFAULT_ALIGNMENT, Timing::InCapture, Init::Untouched)?;
            return Ok(Self(Supply::Chunk(chunk.shared_with_graph(queue)?)));
        }
        let space = Space::Gpu(queue.gpu);
        let is_lent = allocator::current(space).is_some();
        if is_lent || !queue.gpu.has_pools()? {
            let bytes = if is_lent { bytes } else { cache::size_class(bytes) };
            return Ok(Self(Supply::Marked { queue, buffer: Staging::new(space, bytes, queue)? }));
        }
        let data = deferred::retry_after_trim(|| queue.allocate(bytes, cache::limit(space)))?;
        space.count_allocation(bytes);
        Ok(Self(Supply::Pool { queue, data, bytes }))
    }

    fn chunk(device: Device, bytes: usize) -> Result<Self> {
        Ok(Self(Supply::Chunk(Chunk::new(device, bytes, DEFAULT_ALIGNMENT, Timing::Plain, Init::Untouched)?)))
    }

    pub(crate) fn data(&self) -> *mut u8 {
        match self.0 {
            Supply::Chunk(ref chunk) => chunk.data(),
            Supply::Pool { data, .. } => data,
            Supply::Marked { ref buffer, .. } => buffer.data(),
        }
    }

    pub(crate) fn device(&self) -> Device {
        match self.0 {
            Supply::Chunk(ref chunk) => chunk.device(),
            Supply::Pool { queue, .. } | Supply::Marked { queue, .. } => queue.gpu.device(),
        }
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        match self.0 {
            Supply::Chunk(_) => {}
            Supply::Pool { queue, data, bytes } => {
                Space::Gpu(queue.gpu).count_release(bytes);
                // SAFETY: it came from this queue's pool, and every use of it is queued there.
                let free = || unsafe { queue.free(data) };
                // No failure can be reported from here, so the free gets a second try.
                _ = free().or_else(|_| free());
            }
            Supply::Marked { ref buffer, .. } if buffer.is_lent() => {}
            Supply::Marked { queue, ref mut buffer } => _ = buffer.use_on(queue, || Ok(())),
        }
    }
}
