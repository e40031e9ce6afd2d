//! Pinned buffers that transfers pass through.

use std::mem::ManuallyDrop;

use super::cache::{self, Region};
use super::space::Space;
use crate::cuda::Queue;
use crate::error::Result;

/// A pinned buffer that knows its last use, so that releasing it waits for nothing.
pub(crate) struct Staging(ManuallyDrop<Region>);

impl Staging {
    pub(crate) fn new(bytes: usize) -> Result<Self> {
        let bytes = bytes.next_power_of_two();
        let region = match cache::take(Space::Pinned, bytes)? {
            Some(region) => region,
            None => cache::retry_after_trim(|| Region::allocate(Space::Pinned, bytes))?,
        };
        Ok(Self(ManuallyDrop::new(region)))
    }

    pub(crate) fn data(&self) -> *mut u8 {
        self.0.base
    }

    /// Blocks until the host may use the buffer.
    pub(crate) fn wait(&mut self) -> Result {
        self.0.wait()
    }

    /// Lets `work` queue a use of the buffer, after the last one.
    pub(crate) fn use_on(&mut self, queue: Queue<'_>, work: impl FnOnce() -> Result) -> Result {
        if let Some(earlier) = &self.0.busy {
            queue.wait(earlier)?;
        }
        // Without an event to mark the use, it must end before the buffer is released.
        let done = work().and_then(|()| queue.mark()).inspect_err(|_| _ = queue.synchronize())?;
        self.0.busy = Some(done);
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        cache::give(unsafe { ManuallyDrop::take(&mut self.0) });
    }
}
