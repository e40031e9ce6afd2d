//! The engine's thresholds, and the settings that they give a job.
//!
//! Each was chosen by running `benches/sweep.py` or `benches/host.cpp` on both sides of it, on two-core virtual machines
//! with AMD Zen 3 or Zen 5 processors and a 32 MiB last-level cache.

use std::sync::LazyLock;

use super::tier::Tier;
use crate::engine::plan::Plan;

/// Bytes read plus written from which a second thread gains more than waking it costs.
const THREADED_TRAFFIC: usize = 4 << 20;
/// Bytes read plus written in one task: long enough to hide claiming it, short enough to balance the threads.
const TASK_TRAFFIC: usize = 1 << 20;
/// A run of this many bytes is worth a kernel call of its own; shorter ones are gathered into tiles.
pub(super) const LONG_RUN_BYTES: usize = 512;
/// So is a run of this many, if it is whole cache lines between gaps: a tile could not stream to it.
pub(super) const STREAMED_RUN_BYTES: usize = 256;
/// Results pass through a buffer of this size on their way to streaming stores.
pub(super) const STREAM_BLOCK_BYTES: usize = 512;
/// A copy of this many bytes is streamed as two halves side by side, to keep more reads in flight. That gains 5 to 10%;
/// three streams lose half, and casts gain nothing.
pub(super) const PAIRED_BYTES: usize = 64 << 10;
/// How far ahead of a result's block its inputs are asked for. At four times this, a cast is no faster than without.
pub(super) const STREAM_AHEAD_BYTES: usize = 512;

/// One operand's tile in a job that fits the cache, where the scratch memory is on the stack, and in a larger one.
pub(super) const CACHED_TILE_BYTES: usize = 16 << 10;
pub(super) const STREAMED_TILE_BYTES: usize = 64 << 10;
/// Up to this much traffic, a transpose gains nothing from scratch memory. Beyond it, the lines of the output that a
/// tile writes evict each other.
pub(super) const DIRECT_TRAFFIC: usize = 512 << 10;
/// A matrix with a side this short is a few long streams. Small tiles then overlap reads and writes best: each stream
/// gets `NARROW_RUN_BYTES`, and a tile at least `NARROW_TILE_BYTES`.
pub(super) const NARROW_SIDE: usize = 32;
pub(super) const NARROW_RUN_BYTES: usize = 1 << 10;
pub(super) const NARROW_TILE_BYTES: usize = 8 << 10;
/// With an input of items this short, the hardware's own prefetching does better than ours.
pub(super) const UNPREFETCHED_ROWS: usize = 4;
/// A matrix smaller than this costs more to set up as a tile than to move cell by cell.
pub(super) const TINY_MATRIX_BYTES: usize = 1 << 10;
/// Lines that are a multiple of this apart fall into few sets of the first-level cache.
pub(super) const CONFLICT_PITCH: usize = 512;

/// Bytes read plus written beyond which the output would not stay in the cache anyway, so that streaming stores,
/// which skip reading it first, win. The bounds guard against virtual machines that misreport the cache.
static STREAMED_TRAFFIC: LazyLock<usize> = LazyLock::new(|| {
    #[cfg(target_env = "gnu")]
    // SAFETY: `sysconf` only reads its argument.
    let last_level = unsafe { libc::sysconf(libc::_SC_LEVEL3_CACHE_SIZE) };
    #[cfg(not(target_env = "gnu"))]
    let last_level = 0;
    last_level.clamp(8 << 20, 64 << 20) as usize
});

/// Whether this much traffic is done on the calling thread with plain stores.
#[inline]
pub(in crate::engine) fn is_small(traffic: usize) -> bool {
    #[cfg(test)]
    if FORCED.get().is_some() {
        return false;
    }
    traffic < THREADED_TRAFFIC
}

#[cfg(test)]
thread_local! {
    /// Lets a test run a small job as a large one would be, on any tier.
    pub(in crate::engine) static FORCED: std::cell::Cell<Option<Settings>> = const { std::cell::Cell::new(None) };
}

/// How one job is run. No setting changes the result.
#[derive(Clone, Copy, Debug)]
pub(in crate::engine) struct Settings {
    pub tier: Tier,
    /// The pieces that the work is cut into for the threads; with 1 it stays on the calling thread.
    pub tasks: usize,
    pub streaming: bool,
}

impl Settings {
    pub(super) fn for_traffic(traffic: usize) -> Self {
        #[cfg(test)]
        if let Some(forced) = FORCED.get() {
            return forced;
        }
        let large = !is_small(traffic);
        let tasks = if large { traffic / TASK_TRAFFIC } else { 1 };
        Self { tier: Tier::best(), tasks, streaming: large && traffic > *STREAMED_TRAFFIC }
    }

    /// For a matrix with two long sides. Its rows are written in short pieces, and the hardware does not fetch those
    /// ahead of a plain store, so streaming wins from a quarter of the usual traffic.
    pub(super) fn for_wide_tiles(self, plan: &Plan<'_>) -> Self {
        let early = self.tasks > 1 && plan.traffic() > *STREAMED_TRAFFIC / 4 && !plan.in_place;
        Self { streaming: self.streaming || early, ..self }
    }

    /// An output that is also an input is in the cache already, and a tile may not read beyond its own part of it.
    pub(super) fn for_plan(plan: &Plan<'_>) -> Self {
        let Self { tier, tasks, streaming } = Self::for_traffic(plan.traffic());
        Self {
            tier,
            tasks: if plan.serial { 1 } else { tasks },
            streaming: streaming && !plan.in_place && !plan.serial,
        }
    }
}
