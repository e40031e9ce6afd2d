//! Records to columns and back, in one pass over memory.
//!
//! A block of records stays in the first-level cache while each [`window`](super::windows), and each lane that is in
//! none, is carried out of it or into it. Meanwhile a later block is fetched, a share with each. Blocks are short, so that
//! reads and writes overlap. Large columns are written past the cache.

use std::ops::Range;

use super::job::{Direction, Lane, Records};
use super::windows::{RecordWindow, WindowBlock};
use crate::engine::number::{Conveyor, Spacing, copy_row};
use crate::engine::simd::{Aligned, Bytes, CACHE_LINE, Instance, LANE, Writer, prefetch_near};
use crate::engine::tuning::{RECORD_BLOCK, RECORD_BLOCK_BYTES, Settings};
use crate::threads::{DefaultFloatMode, Shared, split};

/// The block that is fetched is this many after the one that is carried.
const BLOCKS_AHEAD: usize = 2;
/// The records that fill a cache line of the narrowest row of a window.
const LINE_RECORDS: usize = CACHE_LINE / 2;

/// How some lanes are carried.
enum Carrier {
    Window(RecordWindow, Instance<WindowBlock>),
    Plain,
    Cast(Box<Conveyor>),
}

struct Pass<'a> {
    job: &'a Records<'a>,
    settings: Settings,
    carriers: Vec<(Carrier, &'a [Lane])>,
    /// The records in a block, and how many the first one lacks.
    block: usize,
    skew: usize,
}

/// To and from.
fn spacings(lane: &Lane, job: &Records<'_>) -> (Spacing, Spacing) {
    let stored = Spacing { bytes: lane.stored_bytes, step: job.size as isize, swapped: lane.swapped };
    let held = Spacing { bytes: lane.held_bytes, step: lane.step, swapped: false };
    if job.direction == Direction::ToColumns { (held, stored) } else { (stored, held) }
}

impl<'a> Pass<'a> {
    fn new(job: &'a Records<'a>) -> Self {
        let held_bytes: usize = job.lanes.iter().map(|lane| lane.held_bytes).sum();
        let mut settings = Settings::for_traffic(job.count.saturating_mul(job.size + held_bytes), false);
        settings.bypass &= job.direction == Direction::ToColumns;
        // A whole number of cache lines of each lane. A cast, or a small record, needs more to pay for its calls.
        let has_cast = job.lanes.iter().any(|lane| lane.cast.is_some());
        let block_bytes = if settings.large && !has_cast { RECORD_BLOCK_BYTES / 4 } else { RECORD_BLOCK_BYTES };
        let block = (block_bytes / job.size).clamp(CACHE_LINE, RECORD_BLOCK) / CACHE_LINE * CACHE_LINE;
        // The second block starts on as many cache lines as can be had.
        let aligned_at = |first: &usize| {
            job.lanes
                .iter()
                .filter(|lane| (lane.row.addr() + first * lane.held_bytes).is_multiple_of(CACHE_LINE))
                .count()
        };
        let second = if settings.bypass {
            (block - CACHE_LINE + 1..=block).max_by_key(aligned_at).unwrap_or(block)
        } else {
            block
        };

        let mut carriers = Vec::with_capacity(job.lanes.len());
        let mut rest = job.lanes;
        while let Some(lane) = rest.first() {
            let window = RecordWindow::of(rest, job.direction);
            let (to, from) = spacings(lane, job);
            let carrier = match window {
                Some(window) => {
                    Carrier::Window(window, window.kernel(job.direction, settings.tier, settings.bypass, second))
                }
                None if lane.cast.is_none() => Carrier::Plain,
                None => Carrier::Cast(Box::new(Conveyor::new(to, from, lane.cast, settings.tier))),
            };
            let lanes;
            (lanes, rest) = rest.split_at(window.map_or(1, |window| window.lanes()));
            carriers.push((carrier, lanes));
        }
        Self { job, settings, carriers, block, skew: block - second }
    }

    unsafe fn run(&self, blocks: Range<usize>) {
        let Records { data, size, count, .. } = *self.job;
        let writer = Writer::new(self.settings.tier, self.settings.bypass);
        let fetched_bytes = if self.settings.large { (self.block * size).min(RECORD_BLOCK_BYTES) } else { 0 };
        let lines_each = fetched_bytes.div_ceil(CACHE_LINE * self.carriers.len());
        for number in blocks {
            let start_of = |number: usize| (number * self.block).saturating_sub(self.skew);
            let samples = start_of(number)..count.min(start_of(number + 1));
            // A window takes whole lines of its rows, and may reach into the next record.
            let is_on_a_line = number > 0 || self.skew == 0;
            let readable = (count - LANE.div_ceil(size).min(count)).saturating_sub(samples.start);
            let in_windows = if is_on_a_line { samples.len().min(readable) / LINE_RECORDS * LINE_RECORDS } else { 0 };
            let mut upcoming = data.wrapping_add(start_of(number + BLOCKS_AHEAD) * size);
            for (carrier, lanes) in &self.carriers {
                for _ in 0..lines_each {
                    prefetch_near(upcoming);
                    upcoming = upcoming.wrapping_add(CACHE_LINE);
                }
                let mut rest = samples.clone();
                // SAFETY: the samples lie within the job, and no other thread has them.
                unsafe {
                    if let Carrier::Window(window, kernel) = carrier {
                        let records = data.add(samples.start * size);
                        kernel(&WindowBlock { window, records, size, first: samples.start, count: in_windows });
                        rest.start += in_windows;
                    }
                    if !rest.is_empty() {
                        lanes.iter().for_each(|lane| self.carry(lane, carrier, rest.clone(), &writer));
                    }
                }
            }
        }
    }

    /// Carries one lane by itself.
    #[inline(always)]
    unsafe fn carry(&self, lane: &Lane, carrier: &Carrier, samples: Range<usize>, writer: &Writer) {
        let (to, from) = spacings(lane, self.job);
        let stored = self.job.data.wrapping_add(samples.start * self.job.size + lane.offset);
        let held = lane.row.wrapping_offset(samples.start as isize * lane.step);
        let bytes = samples.len() * lane.held_bytes;
        // SAFETY: both sides have the samples, and those of a block fit the strip.
        unsafe {
            let convey = |dst, src| match carrier {
                Carrier::Cast(conveyor) => conveyor.run(dst, src, samples.len()),
                _ => copy_row(dst, to, src, from, samples.len()),
            };
            if self.job.direction == Direction::ToRecords {
                convey(stored, held);
            } else if self.settings.bypass && to.is_dense() && bytes > CACHE_LINE {
                let mut strip = Aligned::<{ RECORD_BLOCK * size_of::<u64>() }>::NEW;
                convey(strip.data(), stored);
                writer.write(Bytes { dst: held, src: strip.data(), count: bytes });
            } else {
                convey(held, stored);
            }
        }
    }
}

/// # Safety
/// The job's memory is valid and on the host, and its outputs are apart from all else.
pub(super) unsafe fn convert_records(job: &Records<'_>) {
    let pass = Pass::new(job);
    let blocks = (job.count + pass.skew).div_ceil(pass.block);
    let shared = Shared(&pass);
    let _mode = DefaultFloatMode::enter();
    // SAFETY: the caller vouches for the job, and each task has its own blocks.
    split(blocks, pass.settings.crew(blocks), &|_, blocks| unsafe { shared.get().run(blocks) });
}
