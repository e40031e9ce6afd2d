//! Counts a thread's messages, collectives and allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::Arc;

use aether::memory::{Allocator, Request, set_allocator};
use aether::{Device, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cost {
    pub messages: usize,
    pub bytes_sent: usize,
    pub collectives: usize,
    pub collective_bytes: usize,
    pub bytes_allocated: usize,
}

impl Cost {
    pub(crate) const NONE: Self =
        Self { messages: 0, bytes_sent: 0, collectives: 0, collective_bytes: 0, bytes_allocated: 0 };
}

thread_local! {
    static COST: Cell<Cost> = const { Cell::new(Cost::NONE) };
}

pub(crate) fn charge(change: impl FnOnce(&mut Cost)) {
    let mut cost = COST.get();
    change(&mut cost);
    COST.set(cost);
}

/// For the communicator's own allocations.
pub(crate) fn free_of_charge<T>(work: impl FnOnce() -> T) -> T {
    let before = COST.get();
    let value = work();
    COST.set(before);
    value
}

pub(crate) fn measure<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Cost)> {
    COST.set(Cost::NONE);
    work().map(|value| (value, COST.get()))
}

struct Metered;

#[global_allocator]
static HEAP: Metered = Metered;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        charge(|cost| cost.bytes_allocated += layout.size());
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

fn layout_of(request: &Request<'_>) -> Layout {
    Layout::from_size_align(request.bytes, request.alignment).expect("the library asks for valid layouts")
}

// SAFETY: as above.
unsafe impl Allocator for Metered {
    fn allocate(&self, request: &Request<'_>) -> Option<NonNull<u8>> {
        // SAFETY: a request is never empty.
        NonNull::new(unsafe { self.alloc(layout_of(request)) })
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, request: &Request<'_>) {
        // SAFETY: passed on from the caller.
        unsafe { self.dealloc(block.as_ptr(), layout_of(request)) }
    }
}

/// Chunks do not come from Rust's allocator otherwise.
pub(crate) fn watch_the_librarys_memory() -> Result {
    set_allocator(Device::CPU, Some(Arc::new(Metered)))
}
