//! The switches that change where memory comes from.

use std::sync::Arc;

use super::allocator::{self, Allocator};
use super::deferred::{drain_space, trim};
use super::space::Space;
use super::{cache, host};
use crate::device::Device;
use crate::error::Result;

/// Turns the cache on or off; `AETHER_CACHE=0` starts with it off. While it is off, small blocks are allocated at
/// their exact size and every block is freed at once, which is what a memory checker needs.
pub fn set_cache_enabled(enabled: bool) {
    cache::set_enabled(enabled);
    if !enabled {
        trim();
    }
}

/// Sets whether the data in new host blocks of 2 MiB and more gets huge pages; `AETHER_HUGE_PAGES=0` starts without. They
/// are faster. Small pages let a first touch place memory on NUMA nodes more finely.
pub fn set_huge_pages(enabled: bool) {
    host::set_huge_pages(enabled);
    cache::clear_shelf(Space::Host);
}

/// Takes all later memory on a CPU, pinned or CUDA `device` from `allocator`, scratch and staging included, or with
/// `None` from the library again. While one is set, the cache keeps nothing there. A block goes back to whoever gave
/// it.
pub fn set_allocator(device: Device, allocator: Option<Arc<dyn Allocator>>) -> Result {
    let space = Space::of(device).map_err(|error| error.on("memory::set_allocator", device))?;
    drop(allocator::replace(space, allocator));
    drain_space(space);
    cache::clear_shelf(space);
    if let Space::Gpu(gpu) = space {
        _ = gpu.trim_pool();
    }
    Ok(())
}
