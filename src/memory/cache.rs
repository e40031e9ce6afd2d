//! A bounded cache of idle blocks: large host blocks, and pinned and device blocks of any size.
//!
//! No block leaves it while GPU work may still use it: `deferred` waits before a chunk's block enters, and a staging
//! buffer carries the event to wait for.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use super::region::Region;
use super::space::{SPACES, Space};
use super::waiting::{Release, Users};
use super::{allocator, cgroup};
use crate::cuda::MAX_GPUS;
use crate::device::Device;
use crate::error::Result;
use crate::fork::{Setting, hold_across_fork, is_switched_on, lock};

const DEFAULT_HOST_LIMIT: usize = 1 << 30;
/// These are lower, since other allocators of the process compete for such memory and cannot trim us.
const DEFAULT_PINNED_LIMIT: usize = 256 << 20;
const DEFAULT_GPU_FRACTION: usize = 8;
/// The share of a cgroup's limit that host and pinned blocks may each take.
const CGROUP_FRACTION: usize = 16;
/// Within those limits, the cache follows the program's peak. Once the peak would not hold the blocks of two phases
/// that take turns. The least holds the small blocks that a drain brings back together.
const PEAKS_KEPT: usize = 2;
const LEAST_KEPT: usize = 16 << 20;
/// Bounds the search of one shelf.
const MAX_BLOCKS: usize = 256;

fn free(mut region: Region) {
    // SAFETY: only idle regions are in the cache, and this one is kept only if the driver has not freed it.
    if let Err(error) = unsafe { region.free() } {
        Release { region, users: Users::Any }.retry_later(&error);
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
static ENABLED: Setting = Setting::new();

fn shelves() -> MutexGuard<'static, Shelves> {
    hold_across_fork!(SHELVES: Shelves, |shelves| {
        for shelf in &mut shelves[Space::Pinned.index()..] {
            // Dropping a staging buffer would destroy its event, and the child must not call CUDA.
            std::mem::forget(shelf.evict(0));
        }
    });
    lock(&SHELVES)
}

/// It may ask the driver, so it is called with no lock held. If the driver does not say, nothing is kept for now.
fn default_limit(space: Space) -> usize {
    static TOTALS: [AtomicUsize; MAX_GPUS] = [const { AtomicUsize::new(0) }; MAX_GPUS];
    match space {
        Space::Host => DEFAULT_HOST_LIMIT.min(cgroup::memory_limit() / CGROUP_FRACTION),
        Space::Pinned => DEFAULT_PINNED_LIMIT.min(cgroup::memory_limit() / CGROUP_FRACTION),
        Space::Gpu(gpu) => {
            let total = &TOTALS[gpu.index()];
            if total.load(Relaxed) == 0 {
                total.store(gpu.total_memory().unwrap_or(0), Relaxed);
            }
            total.load(Relaxed) / DEFAULT_GPU_FRACTION
        }
    }
}

/// What is kept unless the program has set a limit. It is called as [`default_limit`] is.
fn default_share(space: Space) -> usize {
    let least = if space == Space::Host { 0 } else { LEAST_KEPT };
    space.highest_peak().saturating_mul(PEAKS_KEPT).max(least).min(default_limit(space))
}

impl Shelf {
    fn limit(&self, space: Space, default: usize) -> usize {
        if enabled() && !allocator::is_set(space) { self.limit.unwrap_or(default) } else { 0 }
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
    ENABLED.get(|| is_switched_on("AETHER_CACHE").into()) != 0
}

/// Rounds a size up by at most an eighth, so that near sizes share blocks.
pub(super) fn size_class(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(512))
}

pub(super) fn has(space: Space, bytes: usize) -> bool {
    shelves()[space.index()].regions.iter().any(|region| region.bytes == bytes)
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

/// Keeps or frees a region that no queued work uses, beyond what its own event marks.
pub(super) fn give(region: Region) {
    let default = default_share(region.space);
    let evicted = {
        let shelf = &mut shelves()[region.space.index()];
        let limit = shelf.limit(region.space, default);
        if region.bytes > limit || region.loan.is_some() || !region.is_wanted {
            vec![region]
        } else {
            shelf.bytes += region.bytes;
            shelf.regions.push_back(region);
            shelf.evict(limit)
        }
    };
    evicted.into_iter().for_each(free);
}

/// The bytes that may be kept now.
pub(super) fn limit(space: Space) -> usize {
    let default = default_share(space);
    shelves()[space.index()].limit(space, default)
}

/// The cached bytes, and the most that they may ever be.
pub(super) fn usage(space: Space) -> (usize, usize) {
    let default = default_limit(space);
    let shelf = &shelves()[space.index()];
    (shelf.bytes, shelf.limit(space, default))
}

/// Frees every idle block.
pub(super) fn clear() {
    let evicted: Vec<_> = shelves().iter_mut().flat_map(|shelf| shelf.evict(0)).collect();
    evicted.into_iter().for_each(free);
}

/// Frees the idle blocks of one space.
pub(super) fn clear_shelf(space: Space) {
    let evicted = shelves()[space.index()].evict(0);
    evicted.into_iter().for_each(free);
}

/// Sets the most that the cache keeps for `device`, whatever the program's peak, and frees what is above it.
pub fn set_cache_limit(device: Device, bytes: usize) -> Result {
    let space = Space::of(device).map_err(|error| error.on("memory::set_cache_limit", device))?;
    let evicted = {
        let shelf = &mut shelves()[space.index()];
        shelf.limit = Some(bytes);
        shelf.evict(bytes)
    };
    evicted.into_iter().for_each(free);
    Ok(())
}

pub(super) fn set_enabled(enabled: bool) {
    ENABLED.set(Some(enabled.into()));
}
