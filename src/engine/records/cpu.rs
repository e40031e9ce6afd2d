//! Records to columns and back, in one pass over memory.
//!
//! A block of records stays in the first-level cache while each lane is carried out of it, or into it. Meanwhile the
//! next block is fetched, a share with each lane. Large columns are written past the cache.

use super::job::{Direction, Lane, Records};
use crate::engine::number::{Conveyor, Spacing};
use crate::engine::simd::{Aligned, Bytes, CACHE_LINE, Writer, prefetch};
use crate::engine::tuning::{RECORD_BLOCK, RECORD_BLOCK_BYTES, Settings};
use crate::threads::{DefaultFloatMode, Shared, split};

struct LaneRoute {
    lane: Lane,
    conveyor: Conveyor,
    bypass: bool,
}

impl LaneRoute {
    fn new(lane: Lane, job: &Records<'_>, settings: Settings) -> Self {
        let stored = Spacing { bytes: lane.stored_bytes, step: job.size as isize, swapped: lane.swapped };
        let held = Spacing { bytes: lane.held_bytes, step: lane.step, swapped: false };
        let (to, from) = if job.direction == Direction::ToColumns { (held, stored) } else { (stored, held) };
        let bypass = settings.bypass && job.direction == Direction::ToColumns && held.is_dense();
        Self { lane, conveyor: Conveyor::new(to, from, lane.cast, settings.tier), bypass }
    }
}

/// # Safety
/// The job's memory is valid and on the host, and its outputs are apart from all else.
pub(crate) unsafe fn convert_records(job: &Records<'_>) {
    let held_bytes: usize = job.lanes.iter().map(|lane| lane.held_bytes).sum();
    let settings = Settings::for_traffic(job.count.saturating_mul(job.size + held_bytes), false);
    let routes: Vec<_> = job.lanes.iter().map(|&lane| LaneRoute::new(lane, job, settings)).collect();
    // A whole number of cache lines of each lane.
    let block = (RECORD_BLOCK_BYTES / job.size).clamp(CACHE_LINE, RECORD_BLOCK) / CACHE_LINE * CACHE_LINE;
    let lines_per_lane = (block * job.size).min(RECORD_BLOCK_BYTES).div_ceil(CACHE_LINE * routes.len());
    let blocks = job.count.div_ceil(block);
    let shared = Shared((job, &routes));

    let _mode = DefaultFloatMode::enter();
    split(blocks, settings.crew(blocks), &|_, blocks| {
        let (job, routes) = shared.get();
        let writer = Writer::new(settings.tier, settings.bypass);
        let mut strip = Aligned::<{ RECORD_BLOCK * size_of::<u64>() }>::NEW;
        for first in blocks.map(|number| number * block) {
            let count = block.min(job.count - first);
            let records = job.data.wrapping_add(first * job.size);
            let mut upcoming =
                (0..).map(|line| records.wrapping_add(block * job.size + line * CACHE_LINE).cast_const());
            for LaneRoute { lane, conveyor, bypass } in routes {
                upcoming.by_ref().take(if settings.large { lines_per_lane } else { 0 }).for_each(prefetch);
                let stored = records.wrapping_add(lane.offset);
                let held = lane.row.wrapping_offset(first as isize * lane.step);
                // SAFETY: the block lies within the job, and a lane of it fits the strip.
                unsafe {
                    if *bypass {
                        conveyor.run(strip.data(), stored, count);
                        writer.write(Bytes { dst: held, src: strip.data(), count: count * lane.held_bytes });
                    } else if job.direction == Direction::ToColumns {
                        conveyor.run(held, stored, count);
                    } else {
                        conveyor.run(stored, held, count);
                    }
                }
            }
        }
    });
}
