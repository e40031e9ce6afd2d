//! The caller's allocators.

use std::cell::Cell;
use std::fmt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use super::space::{SPACES, Space};
use crate::cuda::Stream;
use crate::device::Device;
use crate::error::{ErrorKind, Result, error};
use crate::fork::{hold_across_fork, lock};
use crate::hook::Inside;

/// A block that is asked for, or given back.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// Where it is. A GPU's primary context is current during the call.
    pub device: Device,
    /// Its size, which is not 0.
    pub bytes: usize,
    /// A power of two.
    pub alignment: usize,
    /// With a stream, the block is used in that stream's order, and goes back while work there may still use it.
    /// Without one it must be idle when it is handed out, and is idle when it goes back. The host may use pinned memory
    /// at once in either case.
    pub stream: Option<Stream<'a>>,
}

/// A source of memory for one device. Any thread may call it, with no lock of the library held. It may call the
/// library, which serves such a call's needs on that device by itself.
///
/// # Safety
/// A block has the size that was asked for, on that device, and nothing else uses it until it has gone back.
pub unsafe trait Allocator: Send + Sync {
    /// `None` is a failure, after which the library gives back what it can and asks once more.
    fn allocate(&self, request: &Request<'_>) -> Option<NonNull<u8>>;

    /// # Safety
    /// `block` came from this allocator for this request, except that one default stream may stand for another.
    unsafe fn deallocate(&self, block: NonNull<u8>, request: &Request<'_>);
}

type Allocators = [Option<Arc<dyn Allocator>>; SPACES];

static ALLOCATORS: Mutex<Allocators> = Mutex::new([const { None }; SPACES]);
/// So that the usual case takes no lock.
static IS_SET: [AtomicBool; SPACES] = [const { AtomicBool::new(false) }; SPACES];

thread_local! {
    static CALLING: Cell<u128> = const { Cell::new(0) };
}

fn allocators() -> MutexGuard<'static, Allocators> {
    hold_across_fork!(ALLOCATORS: Allocators, |_| {});
    lock(&ALLOCATORS)
}

/// Returns the old one, to be dropped with no lock held.
pub(super) fn replace(space: Space, allocator: Option<Arc<dyn Allocator>>) -> Option<Arc<dyn Allocator>> {
    let mut all = allocators();
    IS_SET[space.index()].store(allocator.is_some(), Relaxed);
    std::mem::replace(&mut all[space.index()], allocator)
}

#[inline(always)]
pub(super) fn is_set(space: Space) -> bool {
    IS_SET[space.index()].load(Relaxed)
}

/// The allocator that this thread is to use, if it is not the library's own.
#[inline(always)]
pub(super) fn current(space: Space) -> Option<Arc<dyn Allocator>> {
    (is_set(space) && !Inside::is(&CALLING, space.index())).then(|| allocators()[space.index()].clone()).flatten()
}

/// A block of an allocator's. It keeps that alive, and goes back to it whatever has been set since.
pub(super) struct Loan {
    allocator: Arc<dyn Allocator>,
    space: Space,
    pub block: NonNull<u8>,
    pub request: Request<'static>,
}

impl Loan {
    /// The stream must outlive the loan.
    pub(super) fn take(
        allocator: Arc<dyn Allocator>,
        space: Space,
        bytes: usize,
        alignment: usize,
        stream: Option<Stream<'static>>,
    ) -> Result<Self> {
        let request = Request { device: space.device(), bytes, alignment, stream };
        let allocate = || {
            let _inside = Inside::enter(&CALLING, space.index());
            allocator
                .allocate(&request)
                .ok_or_else(|| error!(OutOfMemory, "out of memory: the caller's allocator failed"))
        };
        let block = if let Space::Gpu(gpu) = space { gpu.enter_relaxed(allocate) } else { allocate() }?;
        let loan = Self { allocator, space, block, request };
        if !block.addr().get().is_multiple_of(alignment) {
            // SAFETY: nothing has used the block.
            unsafe { loan.give_back() };
            return Err(error!(
                InvalidArgument,
                "the caller's allocator gave {block:p}, which is not aligned to {alignment}"
            ));
        }
        Ok(loan)
    }

    /// Whether its allocator has been replaced.
    pub(super) fn is_orphan(&self) -> bool {
        allocators()[self.space.index()].as_ref().is_none_or(|current| !Arc::ptr_eq(current, &self.allocator))
    }

    /// In the child of a fork, a GPU's block stays the parent's.
    ///
    /// # Safety
    /// No work uses the block, except on the request's stream. This is called once.
    pub(super) unsafe fn give_back(&self) {
        let deallocate = || {
            let _inside = Inside::enter(&CALLING, self.space.index());
            // SAFETY: the block came from this allocator for this request, and is not used again.
            unsafe { self.allocator.deallocate(self.block, &self.request) };
            Ok(())
        };
        let entered = if let Space::Gpu(gpu) = self.space { gpu.enter_relaxed(deallocate) } else { deallocate() };
        if entered.is_err_and(|error| error.kind() != ErrorKind::NoCuda) {
            _ = deallocate();
        }
    }
}

impl fmt::Debug for Loan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.request.fmt(f)
    }
}
