//! Buffers that queued work passes through.

use std::mem::ManuallyDrop;

use super::allocator::{self, Loan};
use super::cache;
use super::chunk::DEFAULT_ALIGNMENT;
use super::deferred::retry_after_trim;
use super::region::Region;
use super::space::Space;
use crate::cuda::{Queue, Stream};
use crate::error::Result;

/// A buffer that knows its last use, so that releasing it waits for nothing.
pub(crate) struct Staging<'a> {
    region: ManuallyDrop<Region>,
    /// A block of the caller's allocator comes and goes in this queue's order.
    home: Queue<'a>,
}

impl<'a> Staging<'a> {
    pub(crate) fn pinned(bytes: usize, home: Queue<'a>) -> Result<Self> {
        Self::new(Space::Pinned, bytes.next_power_of_two(), home)
    }

    pub(super) fn new(space: Space, bytes: usize, home: Queue<'a>) -> Result<Self> {
        // SAFETY: the loan ends with `self`, which borrows the stream.
        let stream = unsafe { Stream::from_raw(home.stream.as_raw()) };
        let region = retry_after_trim(|| match allocator::current(space) {
            Some(lender) => Ok(Region::lent(space, Loan::take(lender, space, bytes, DEFAULT_ALIGNMENT, Some(stream))?)),
            None => cache::take(space, bytes)?.map_or_else(|| Region::allocate(space, bytes), Ok),
        })?;
        space.count_allocation(bytes);
        Ok(Self { region: ManuallyDrop::new(region), home })
    }

    pub(super) fn is_lent(&self) -> bool {
        self.region.loan.is_some()
    }

    pub(crate) fn data(&self) -> *mut u8 {
        self.region.base
    }

    /// Blocks until the host may use the buffer.
    pub(crate) fn wait(&mut self) -> Result {
        self.region.wait()
    }

    /// Lets `work` queue a use of the buffer, after the last one.
    pub(crate) fn use_on(&mut self, queue: Queue<'_>, work: impl FnOnce() -> Result) -> Result {
        if let Some(earlier) = &self.region.busy {
            queue.wait(earlier)?;
        }
        // Without an event to mark the use, it must end before the buffer is released.
        let done = work().and_then(|()| queue.mark()).inspect_err(|_| _ = queue.synchronize())?;
        self.region.busy = Some(done);
        Ok(())
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mut region = unsafe { ManuallyDrop::take(&mut self.region) };
        region.space.count_release(region.bytes);
        if region.loan.is_some() {
            region.busy.take_if(|last_use| self.home.wait(last_use).is_ok());
        }
        cache::give(region);
    }
}
