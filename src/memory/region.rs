//! Blocks as the system, the driver or the caller's allocator gives them.

use super::allocator::Loan;
use super::host::{Mapping, Sparse};
use super::space::Space;
use crate::cuda::{self, Event};
use crate::error::Result;

#[derive(Debug)]
pub(super) struct Region {
    pub space: Space,
    pub base: *mut u8,
    pub bytes: usize,
    /// For a block of the caller's allocator.
    pub loan: Option<Loan>,
    /// For a staging buffer, the end of the last transfer through it.
    pub busy: Option<Event>,
    /// Attempts to release it that the driver has refused.
    pub failures: u8,
    /// Whether the cache may keep it.
    pub is_wanted: bool,
    pub sparse: Option<Sparse>,
}

// SAFETY: a region is the sole owner of its memory, which any thread may free.
unsafe impl Send for Region {}

impl Region {
    pub(super) fn new(space: Space, base: *mut u8, bytes: usize) -> Self {
        Self { space, base, bytes, loan: None, busy: None, failures: 0, is_wanted: true, sparse: None }
    }

    pub(super) fn lent(space: Space, loan: Loan) -> Self {
        let region = Self::new(space, loan.block.as_ptr(), loan.request.bytes);
        Self { loan: Some(loan), ..region }
    }

    /// Blocks until no transfer uses the region.
    pub(super) fn wait(&mut self) -> Result {
        self.busy.as_ref().map_or(Ok(()), Event::await_completion)?;
        self.busy = None;
        Ok(())
    }

    pub(super) fn allocate(space: Space, bytes: usize) -> Result<Self> {
        let base = match space {
            Space::Host => Mapping::new(bytes).map(|mapping| mapping.base),
            Space::Pinned => cuda::allocate_pinned(bytes),
            Space::Gpu(gpu) => gpu.allocate(bytes),
        }?;
        Ok(Self::new(space, base, bytes))
    }

    /// If it is a host block of our own.
    fn mapping(&self) -> Option<Mapping> {
        (self.space == Space::Host && self.loan.is_none()).then_some(Mapping { base: self.base, bytes: self.bytes })
    }

    /// See [`Chunk::fit_pages`](super::Chunk::fit_pages).
    pub(super) fn fit_pages(&mut self, used: usize, rows: usize, row_starts: impl Iterator<Item = usize>) {
        let Some(mapping) = self.mapping() else { return };
        if mapping.is_sparse(used, rows) {
            self.sparse.get_or_insert_with(|| mapping.expect_sparse(rows, row_starts));
        } else if self.sparse.take().is_some() {
            mapping.expect_dense();
        }
    }

    /// Makes a block from the cache dense, as a new one is. True if it has zeroed the block, which it does for a sparse
    /// one on request, since writing zeroes would make it all resident.
    pub(super) fn reset_pages(&mut self, wants_zeroes: bool) -> bool {
        let Some(mapping) = self.sparse.take().and(self.mapping()) else { return false };
        mapping.expect_dense();
        // SAFETY: the block is idle.
        wants_zeroes && unsafe { mapping.discard() }
    }

    /// Gives the memory back to where it came from, once its last transfer has ended.
    ///
    /// # Safety
    /// No other queued work uses the region, except on a loan's stream, and it is not used again unless this fails.
    pub(super) unsafe fn free(&mut self) -> Result {
        self.wait()?;
        // SAFETY: `self` owns the memory.
        unsafe {
            match (&self.loan, self.space) {
                (Some(loan), _) => loan.give_back(),
                (None, Space::Host) => Mapping { base: self.base, bytes: self.bytes }.unmap(),
                (None, Space::Pinned) => cuda::free_pinned(self.base)?,
                (None, Space::Gpu(gpu)) => gpu.free(self.base)?,
            }
        }
        Ok(())
    }
}
