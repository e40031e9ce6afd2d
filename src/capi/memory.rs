//! Statistics, the cache, and the caller's allocators.

use std::ffi::{c_char, c_void};
use std::ptr::NonNull;
use std::sync::Arc;

use super::ffi::{guard, print, produce, release};
use super::types::{aether_deleter, aether_status, aether_stream};
use crate::Device;
use crate::error::ensure;
use crate::interop::Callback;
use crate::memory::{self, Allocator, Request, Stats};

/// A block that is asked for, or given back.
#[repr(C)]
pub struct aether_request {
    /// Where it is. A GPU's primary context is current during the call.
    pub device: Device,
    /// Its size, which is not 0.
    pub bytes: usize,
    /// A power of two.
    pub alignment: usize,
    /// Only if `stream_ordered`.
    pub stream: aether_stream,
    /// If true, the block is used in the order of `stream`, and goes back while work there may still use it. If not, it
    /// must be idle when it is handed out, and is idle when it goes back. The host may use pinned memory at once in
    /// either case.
    pub stream_ordered: bool,
}

/// A source of memory for one device. Any thread may call it, with no lock of the library held. It may call the
/// library, which serves such a call's needs on that device by itself.
#[repr(C)]
pub struct aether_allocator {
    /// Returns null for a failure, after which the library gives back what it can and asks once more.
    pub allocate: Option<unsafe extern "C" fn(context: *mut c_void, request: *const aether_request) -> *mut c_void>,
    /// Gets the request that the block was made for, except that one default stream may stand for another.
    pub deallocate:
        Option<unsafe extern "C" fn(context: *mut c_void, block: *mut c_void, request: *const aether_request)>,
    /// Runs once the allocator has been replaced and has all its blocks back, or before a failure returns.
    pub deleter: aether_deleter,
    /// Passed to all three.
    pub context: *mut c_void,
}

struct CustomAllocator {
    functions: aether_allocator,
    _owner: Callback,
}

// SAFETY: whoever gives us an allocator accepts that any threads may call it.
unsafe impl Send for CustomAllocator {}
// SAFETY: as for `Send`.
unsafe impl Sync for CustomAllocator {}

impl From<&Request<'_>> for aether_request {
    fn from(&Request { device, bytes, alignment, stream }: &Request<'_>) -> Self {
        let raw = stream.map_or(std::ptr::null_mut(), |stream| stream.as_raw());
        Self { device, bytes, alignment, stream: raw, stream_ordered: stream.is_some() }
    }
}

// SAFETY: the C functions have the same contract.
unsafe impl Allocator for CustomAllocator {
    fn allocate(&self, request: &Request<'_>) -> Option<NonNull<u8>> {
        // SAFETY: the function and its context were given for this.
        NonNull::new(unsafe { self.functions.allocate?(self.functions.context, &request.into()) }.cast())
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, request: &Request<'_>) {
        if let Some(deallocate) = self.functions.deallocate {
            // SAFETY: as in `allocate`.
            unsafe { deallocate(self.functions.context, block.as_ptr().cast(), &request.into()) };
        }
    }
}

/// Takes all later memory on a CPU, pinned or CUDA device from `allocator`, scratch and staging included, or with null
/// from the library again. While one is set, the cache keeps nothing there. A block goes back to whoever gave it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_memory_set_allocator(
    device: Device,
    allocator: *const aether_allocator,
) -> aether_status {
    // SAFETY: the conventions.
    let custom = unsafe { allocator.as_ref() }.map(|given| CustomAllocator {
        functions: aether_allocator { ..*given },
        _owner: Callback { context: given.context, function: given.deleter },
    });
    guard("aether_memory_set_allocator", || {
        let complete = custom
            .iter()
            .all(|CustomAllocator { functions, .. }| functions.allocate.and(functions.deallocate).is_some());
        ensure!(complete, InvalidArgument, "`allocate` or `deallocate` is null");
        memory::set_allocator(device, custom.map(|custom| Arc::new(custom) as _))
    })
}

/// Sets whether the data in new host blocks of 2 MiB and more gets huge pages; `AETHER_HUGE_PAGES=0` starts without. They
/// are faster. Small pages let a first touch place memory on NUMA nodes more finely.
#[unsafe(no_mangle)]
pub extern "C" fn aether_memory_set_huge_pages(enabled: bool) {
    release(|| memory::set_huge_pages(enabled));
}

/// The memory that the library holds on a CPU, pinned or CUDA device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_memory_get_stats(device: Device, out: *mut Stats) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_memory_get_stats", out, || memory::stats(device)) }
}

/// Describes statistics for debugging, as `snprintf` would, and returns the whole length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_memory_stats_format(stats: *const Stats, text: *mut c_char, capacity: usize) -> usize {
    // SAFETY: the conventions.
    unsafe { print(stats.as_ref().map_or("null".into(), Stats::to_string), text, capacity) }
}

/// Lowers a device's peak to its current use.
#[unsafe(no_mangle)]
pub extern "C" fn aether_memory_reset_peak(device: Device) -> aether_status {
    guard("aether_memory_reset_peak", || memory::reset_peak(device))
}

/// Gives every cached block, on every device, back to the system.
#[unsafe(no_mangle)]
pub extern "C" fn aether_memory_trim() {
    release(memory::trim);
}

/// Sets the most that the cache keeps for a device, whatever the program's peak, and frees what is above it.
#[unsafe(no_mangle)]
pub extern "C" fn aether_memory_set_cache_limit(device: Device, bytes: usize) -> aether_status {
    guard("aether_memory_set_cache_limit", || memory::set_cache_limit(device, bytes))
}

/// Turns the cache on or off; `AETHER_CACHE=0` starts with it off. While it is off, small blocks are allocated at their
/// exact size and every block is freed at once, which is what a memory checker needs.
#[unsafe(no_mangle)]
pub extern "C" fn aether_memory_set_cache_enabled(enabled: bool) {
    release(|| memory::set_cache_enabled(enabled));
}

/// Freeing a plain block of pinned or device memory makes no driver call. With true, nor does freeing a stream-ordered
/// one, whose stream must then last until the next allocation of such memory, trim or drain.
#[unsafe(no_mangle)]
pub extern "C" fn aether_memory_set_frees_deferred(deferred: bool) {
    memory::set_frees_deferred(deferred);
}

/// Carries out the frees that were put off, as far as no capture forbids them. It waits for the GPUs.
#[unsafe(no_mangle)]
pub extern "C" fn aether_memory_drain_deferred() {
    release(memory::drain_deferred_frees);
}

/// The number of frees that have been put off.
#[unsafe(no_mangle)]
pub extern "C" fn aether_memory_deferred_count() -> usize {
    memory::deferred_free_count()
}
