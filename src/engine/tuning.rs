//! The engine's thresholds, and the settings that they give a job.
//!
//! Each was chosen by running `benches/sweep.py` on both sides of it, on two-core virtual machines with AMD processors
//! and a 32 MiB last-level cache. *Traffic* is bytes read plus bytes written.

use super::simd::Tier;
use crate::fork::Setting;
use crate::threads::Crew;

/// From this traffic on, a second thread gains if it is awake.
const SHARED_TRAFFIC: usize = 256 << 10;
/// From this traffic on, it gains more than waking it costs.
const WAKING_TRAFFIC: usize = 4 << 20;
/// The traffic of one task of a large job: long enough to hide claiming it, short enough to balance the threads.
const TASK_TRAFFIC: usize = 1 << 20;

/// A run of this many bytes is worth a kernel call of its own.
pub(super) const LONG_RUN_BYTES: usize = 512;
/// Beyond the cache, a copy's shorter runs than this still go in strips, which fetch ahead and join partial lines.
pub(super) const PAGE_RUN_BYTES: usize = 4096;

/// One register of a program. The registers and the strips together bound the stack that a call needs.
pub(super) const REGISTER_BYTES: usize = 1 << 10;
/// A strip in a job that fits the cache: its staged operands together, which are on the stack.
pub(super) const STACK_STRIP_BYTES: usize = 8 << 10;
/// The same in any other job: the first-level cache.
pub(super) const WIDEST_STRIP_BYTES: usize = 32 << 10;
/// A transpose of up to this size is one kernel call.
pub(super) const MATRIX_BYTES: usize = 16 << 10;
/// Beyond the cache, a strip of this size lets the processor overlap its reads with the writes of the one before.
pub(super) const STRIP_BYTES: usize = 8 << 10;
/// It is larger only if it must be to go this far along the input and the output.
pub(super) const STRIP_INPUT_BYTES: usize = 64;
pub(super) const STRIP_OUTPUT_BYTES: usize = 512;
/// Within the cache, a strip goes this far along the input.
pub(super) const CACHED_INPUT_BYTES: usize = 256;
/// The hardware fetches ahead along about this many streams.
pub(super) const HARDWARE_STREAMS: usize = 32;
/// The most bytes of an operand in a panel, and how far it goes along the input.
pub(super) const PANEL_BYTES: usize = 256 << 10;
pub(super) const PANEL_STRETCH_BYTES: usize = 2048;
/// The most bytes of an operand in a band, unless that leaves too few bands to balance the threads.
pub(super) const BAND_BYTES: usize = 8 << 20;
pub(super) const BANDS_PER_THREAD: usize = 8;
/// The most that is turned or written between two requests to fetch ahead.
pub(super) const PACE_BYTES: usize = 512;
/// A shorter span is not worth a kernel call.
pub(super) const SPAN_BYTES: usize = 128;
/// A shorter span between gaps has too few whole lines to gain from bypassing the cache.
pub(super) const BYPASS_SPAN_BYTES: usize = 512;
/// Lines that are a multiple of this apart fall into few sets of the first-level cache.
pub(super) const CONFLICT_PITCH: usize = 512;

/// What a flow writes of a row at a time, by its course.
pub(super) const JOIN_RUN_BYTES: usize = 768;
pub(super) const SPLIT_RUN_BYTES: usize = 512;
pub(super) const TURN_RUN_BYTES: usize = 512;
/// A piece of a flow that writes line by line.
pub(super) const LONG_PIECE_BYTES: usize = 4096;
/// It takes up to this many planes as a few, and rows of at least these bytes.
pub(super) const MOST_PLANES: usize = 16;
pub(super) const FLOW_ROW_BYTES: usize = 128;
/// With many planes, shorter rows than this go faster in strips, which join them into longer spans.
pub(super) const TURN_ROW_BYTES: usize = 2048;
/// It fetches its input this far ahead, in all planes together.
pub(super) const FLOW_AHEAD_BYTES: usize = 2 << 10;

/// Indices are taken up to this many at a time, and so that their cells fill at most this strip.
pub(super) const INDEX_BLOCK: usize = 512;
pub(super) const INDEXED_STRIP_BYTES: usize = 4 << 10;
/// The cell of the index this far ahead is fetched early.
pub(super) const INDICES_AHEAD: usize = INDEX_BLOCK;
/// Cells that are this far apart gain nothing from each other's fetch.
pub(super) const FAR_BYTES: usize = 64 << 10;
/// The hardware fetches ahead of cells that follow each other by less than this.
pub(super) const WALK_BYTES: usize = 2 << 10;
/// The most records in a block, and its most bytes.
pub(super) const RECORD_BLOCK: usize = 256;
pub(super) const RECORD_BLOCK_BYTES: usize = 16 << 10;
/// A reduction's vectors are worth running along a loop of this extent.
pub(super) const LONG_LOOP: usize = 64;
/// From this much input on, it fetches that far ahead along the loop. Within the cache, fetching only costs.
pub(super) const FOLD_FETCH_BYTES: usize = 16 << 20;
pub(super) const FOLD_AHEAD_BYTES: usize = 8 << 10;
/// The most results that it works on together.
pub(super) const TILE_COLUMNS: usize = 1024;

/// The traffic beyond which the output would not stay in the cache anyway. The bounds guard against virtual machines
/// that misreport the cache.
fn cached_traffic() -> usize {
    static TRAFFIC: Setting = Setting::new();
    TRAFFIC.get(|| {
        #[cfg(target_env = "gnu")]
        // SAFETY: `sysconf` only reads its argument.
        let last_level = unsafe { libc::sysconf(libc::_SC_LEVEL3_CACHE_SIZE) };
        #[cfg(not(target_env = "gnu"))]
        let last_level = 0;
        last_level.clamp(8 << 20, 64 << 20) as usize
    })
}

/// Whether this much traffic is always done on the calling thread, with plain stores.
#[inline]
pub(crate) fn is_small(traffic: usize) -> bool {
    #[cfg(test)]
    if FORCED.get().is_some() {
        return false;
    }
    traffic < SHARED_TRAFFIC
}

/// Whether there are samples enough for a way that needs a plan.
pub(super) fn is_enough(samples: usize, fewest: usize) -> bool {
    #[cfg(test)]
    if FORCED.get().is_some() {
        return true;
    }
    samples >= fewest
}

#[cfg(test)]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Forced {
    pub tier: Tier,
    pub tasks: usize,
    pub large: bool,
    /// Of an overlapping job.
    pub piece_bytes: usize,
}

#[cfg(test)]
thread_local! {
    /// Lets a test run a small job as a large one would be, on any tier.
    pub(crate) static FORCED: std::cell::Cell<Option<Forced>> = const { std::cell::Cell::new(None) };
}

/// How one job is run. No setting changes the result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub tier: Tier,
    /// The most pieces that the work is cut into for the threads; with 1 it stays on the calling thread.
    pub tasks: usize,
    pub worth_waking: bool,
    /// The operands come from memory, not from the cache.
    pub large: bool,
    /// Stores may bypass the cache.
    pub bypass: bool,
    /// The output is expected to start on a cache line.
    pub aligned: bool,
}

impl Settings {
    /// The threads for work that can be cut into so many units.
    #[inline]
    pub(super) fn crew(self, units: usize) -> Crew {
        Crew::new(self.tasks.min(units), self.worth_waking)
    }

    /// A `scattered` job writes in short pieces. The hardware does not fetch those ahead, so such a job counts as large
    /// from an eighth of the usual traffic.
    pub(super) fn for_traffic(traffic: usize, scattered: bool) -> Self {
        #[cfg(test)]
        if let Some(Forced { tier, tasks, large, .. }) = FORCED.get() {
            return Self { tier, tasks, worth_waking: true, large, bypass: large, aligned: false };
        }
        let worth_waking = traffic >= WAKING_TRAFFIC;
        let tasks = if worth_waking { traffic / TASK_TRAFFIC } else { (2 * traffic / SHARED_TRAFFIC).max(1) };
        let large = worth_waking && traffic > cached_traffic() / if scattered { 8 } else { 1 };
        Self { tier: Tier::best(), tasks, worth_waking, large, bypass: large, aligned: false }
    }
}
