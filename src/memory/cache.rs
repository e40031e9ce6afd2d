//! A bounded cache of idle blocks: large host blocks, and pinned and device blocks of any size.
//!
//! No block leaves it while GPU work may still use it: `deferred` waits before a chunk's block enters, and a staging
//! buffer carries the event to wait for.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard};

use super::deferred::Release;
use super::host;
use super::space::{SPACES, Space};
use crate::cuda::{self, Event, GpuSet};
use crate::device::Device;
use crate::error::{ErrorKind, Result};
use crate::fork::{hold_across_fork, lock};

const DEFAULT_HOST_LIMIT: usize = 1 << 30;
/// Lower than the host's, since other allocators of the process compete for this memory and cannot trim us.
const DEFAULT_CUDA_LIMIT: usize = 256 << 20;
/// Bounds the search of one shelf.
const MAX_BLOCKS: usize = 256;

/// A block as the system or the driver gave it.
#[derive(Debug)]
pub(super) struct Region {
    pub space: Space,
    pub base: *mut u8,
    pub bytes: usize,
    /// For a staging buffer, the end of the last transfer through it.
    pub busy: Option<Event>,
    /// Attempts to release it that the driver has refused.
    pub failures: u8,
}

// SAFETY: a region is the sole owner of its memory, which any thread may free.
unsafe impl Send for Region {}

impl Region {
    pub(super) fn new(space: Space, base: *mut u8, bytes: usize) -> Self {
        Self { space, base, bytes, busy: None, failures: 0 }
    }

    /// Blocks until no transfer uses the region.
    pub(super) fn wait(&mut self) -> Result {
        self.busy.as_ref().map_or(Ok(()), Event::synchronize)?;
        self.busy = None;
        Ok(())
    }

    pub(super) fn allocate(space: Space, bytes: usize) -> Result<Self> {
        let base = match space {
            Space::Host => host::map(bytes),
            Space::Pinned => cuda::allocate_pinned(bytes),
            Space::Gpu(gpu) => gpu.allocate(bytes),
        }?;
        Ok(Self::new(space, base, bytes))
    }

    fn free(mut self) {
        // SAFETY: `self` owns the memory, and is kept only if the driver has not freed it.
        let freed = self.wait().and_then(|()| unsafe {
            match self.space {
                Space::Host => {
                    host::unmap(self.base, self.bytes);
                    Ok(())
                }
                Space::Pinned => cuda::free_pinned(self.base),
                Space::Gpu(gpu) => gpu.free(self.base),
            }
        });
        if let Err(error) = freed {
            Release { region: self, queue: None }.retry_later(&error);
        }
    }
}

/// The idle blocks of one space, oldest first.
struct Shelf {
    regions: VecDeque<Region>,
    bytes: usize,
    limit: Option<usize>,
}

type Shelves = [Shelf; SPACES];

static SHELVES: Mutex<Shelves> =
    Mutex::new([const { Shelf { regions: VecDeque::new(), bytes: 0, limit: None } }; SPACES]);
static ENABLED: LazyLock<AtomicBool> =
    LazyLock::new(|| AtomicBool::new(std::env::var_os("AETHER_CACHE").is_none_or(|value| value != "0")));

fn shelves() -> MutexGuard<'static, Shelves> {
    hold_across_fork!(SHELVES: Shelves, |shelves| {
        for shelf in &mut shelves[Space::Pinned.index()..] {
            // Dropping a staging buffer would destroy its event, and the child must not call CUDA.
            std::mem::forget(shelf.evict(0));
        }
    });
    lock(&SHELVES)
}

impl Shelf {
    fn limit(&self, space: Space) -> usize {
        let default = if space == Space::Host { DEFAULT_HOST_LIMIT } else { DEFAULT_CUDA_LIMIT };
        if enabled() { self.limit.unwrap_or(default) } else { 0 }
    }

    /// Takes the oldest blocks off, for the caller to free once the lock is released.
    fn evict(&mut self, keep: usize) -> Vec<Region> {
        let mut evicted = Vec::new();
        while (self.bytes > keep || self.regions.len() > MAX_BLOCKS)
            && let Some(region) = self.regions.pop_front()
        {
            self.bytes -= region.bytes;
            evicted.push(region);
        }
        evicted
    }
}

#[inline]
pub(super) fn enabled() -> bool {
    ENABLED.load(Relaxed)
}

/// Rounds a size up by at most an eighth, so that near sizes share blocks.
pub(super) fn size_class(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(512))
}

/// An idle region of exactly this size, if one is cached.
pub(super) fn take(space: Space, bytes: usize) -> Result<Option<Region>> {
    let found = {
        let shelf = &mut shelves()[space.index()];
        let newest = shelf.regions.iter().rposition(|region| region.bytes == bytes);
        newest.and_then(|index| shelf.regions.remove(index)).inspect(|_| shelf.bytes -= bytes)
    };
    let Some(mut region) = found else { return Ok(None) };
    match region.wait() {
        Ok(()) => Ok(Some(region)),
        Err(error) => {
            give(region);
            Err(error)
        }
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

/// Keeps or frees a region that no queued work uses, beyond what its own event marks.
pub(super) fn give(region: Region) {
    let evicted = {
        let shelf = &mut shelves()[region.space.index()];
        let limit = shelf.limit(region.space);
        if region.bytes > limit {
            vec![region]
        } else {
            shelf.bytes += region.bytes;
            shelf.regions.push_back(region);
            shelf.evict(limit)
        }
    };
    evicted.into_iter().for_each(Region::free);
}

/// The cached bytes and the limit.
pub(super) fn usage(space: Space) -> (usize, usize) {
    let shelf = &shelves()[space.index()];
    (shelf.bytes, shelf.limit(space))
}

/// Gives every cached block, on every device, back to the system.
pub fn trim() {
    super::deferred::drain_deferred_frees();
    let evicted: Vec<_> = shelves().iter_mut().flat_map(|shelf| shelf.evict(0)).collect();
    evicted.into_iter().for_each(Region::free);
    for gpu in GpuSet::with_pools() {
        _ = gpu.trim_pool();
    }
}

/// Sets the most that the cache keeps for `device`, and frees what is above it.
pub fn set_cache_limit(device: Device, bytes: usize) -> Result {
    let space = Space::of(device).map_err(|error| error.on("memory::set_cache_limit", device))?;
    let evicted = {
        let shelf = &mut shelves()[space.index()];
        shelf.limit = Some(bytes);
        shelf.evict(bytes)
    };
    evicted.into_iter().for_each(Region::free);
    Ok(())
}

/// Turns the cache on or off; `AETHER_CACHE=0` starts with it off. While it is off, small blocks are allocated at
/// their exact size and every block is freed at once, which is what a memory checker needs.
pub fn set_cache_enabled(enabled: bool) {
    ENABLED.store(enabled, Relaxed);
    if !enabled {
        trim();
    }
}
