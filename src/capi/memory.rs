//! Statistics and the cache.

use std::ffi::c_char;

use super::ffi::{guard, print, produce, release};
use super::types::aether_status;
use crate::Device;
use crate::memory::{self, Stats};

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

/// Sets the most that the cache keeps for a device, and frees what is above it.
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

/// Carries out the frees that a graph capture had put off, as far as no capture still forbids them.
#[unsafe(no_mangle)]
pub extern "C" fn aether_memory_drain_deferred() {
    release(memory::drain_deferred_frees);
}

/// The number of frees that are waiting for a graph capture to end.
#[unsafe(no_mangle)]
pub extern "C" fn aether_memory_deferred_count() -> usize {
    memory::deferred_free_count()
}
