//! Bins rows that are nearly sorted, stably and in place.
//!
//! Most samples are [`stayers`](super::stayers), and only the *movers* are counted into cells. One thread then sweeps
//! each row twice: forwards, to lift the movers out and close their gaps, and backwards, to open gaps where they land.
//! So most samples move as whole vectors, and the scratch memory grows with the movers and the cells alone.

use std::ops::Range;
use std::sync::Once;

use super::binning::Binning;
use super::stayers::{Pick, PickStayers};
use crate::engine::parts::{Parts, Row, ScratchList, known_or, values, with_width};
use crate::engine::simd::{CACHE_LINE, Kernel, Vector, WORD_BITS, close_gaps, low_bits, open_gaps, prefetch_near};
use crate::error::{Result, checked_size};
use crate::threads::{split, watch};

/// Movers are lifted and set down in stretches of this many samples, which stay in the first-level cache.
const STRETCH: usize = 1024;
/// What a mover needs from a far place is fetched this many movers ahead.
const MOVERS_AHEAD: usize = 32;

/// Counts of the cells before this one.
#[derive(Clone, Copy)]
struct CellStart {
    stayers: u32,
    movers: u32,
}

/// Who moves, and where to.
struct Moves<'a> {
    job: &'a Binning<'a>,
    count: usize,
    /// A bit for each place that holds a stayer: before, and afterwards.
    stayed: ScratchList<u64>,
    settled: ScratchList<u64>,
    /// For each mover, in the order of their places: that place, and its key.
    origins: ScratchList<u32>,
    keys: ScratchList<u32>,
    /// The places where movers land, ascending, and which mover lands on each.
    destinations: ScratchList<u32>,
    arrivals: ScratchList<u32>,
    /// For each cell, and one more.
    starts: ScratchList<CellStart>,
}

/// Some words of samples, whose stayers have keys from `lowest` to `highest`.
struct Fenced {
    words: Range<usize>,
    lowest: u32,
    highest: u32,
}

/// Cuts the words at *fences*: keys that no stayer before exceeds, and none after falls short of. Each is the median of
/// the keys that follow, so that few are made movers by it.
fn fence(parts: Parts, keys: &[u32], cells: usize) -> Vec<Fenced> {
    let last_cell = cells as u32 - 1;
    let mut lowest = 0;
    let fenced = |part: usize| {
        let words = parts.range(part);
        let mut near =
            keys[keys.len().min(words.end * WORD_BITS)..].iter().take(WORD_BITS - 1).copied().collect::<Vec<_>>();
        near.sort_unstable();
        let highest = near.get(near.len() / 2).map_or(last_cell, |median| *median.clamp(&lowest, &last_cell));
        Fenced { words, lowest: std::mem::replace(&mut lowest, highest), highest }
    };
    (0..parts.count).map(fenced).collect()
}

/// False if too many have moved or a key is out of range, and then it has changed nothing.
///
/// # Safety
/// The job's memory is valid.
pub(super) unsafe fn bin(job: &Binning<'_>) -> Result<bool> {
    // SAFETY: the caller vouches for the job. No row changes before the moves are known.
    let Some(moves) = (unsafe { Moves::find(job) })? else { return Ok(false) };
    let tasks = 1 + job.rows.len();
    let crew = job.settings.crew(tasks).one_by_one(tasks);
    let widest = job.rows.iter().map(|row| row.width).max().unwrap_or(0);
    let thread_bytes = checked_size(&[moves.count, widest])?.next_multiple_of(CACHE_LINE);
    let lifted = ScratchList::<u8>::new(checked_size(&[crew.threads, thread_bytes])?)?;

    // The first task works out where the movers land, while the other threads lift theirs out of their first rows.
    let landing = Once::new();
    // SAFETY: it runs once, and nothing reads its results before it has ended.
    let land = || landing.call_once(|| unsafe { moves.land() });
    split(tasks, crew, &|thread, tasks| {
        for task in tasks {
            let Some(&row) = task.checked_sub(1).map(|number| &job.rows[number]) else {
                land();
                continue;
            };
            let tier = job.settings.tier;
            let (lift, set_down) =
                with_width!(row.width, WIDTH => (tier.instance::<LiftOut<WIDTH>>(), tier.instance::<SetDown<WIDTH>>()));
            let sweep = moves.sweep(row, lifted.at(thread * thread_bytes));
            // SAFETY: this thread has the row and its room for movers to itself.
            unsafe {
                lift(&sweep);
                watch(|| !landing.is_completed());
                land();
                set_down(&sweep);
            }
        }
    });
    Ok(true)
}

impl<'a> Moves<'a> {
    /// All but the landing.
    unsafe fn find(job: &'a Binning<'a>) -> Result<Option<Self>> {
        // SAFETY: no row changes in this function.
        let keys = unsafe { job.keys() };
        let word_count = job.samples.div_ceil(WORD_BITS);
        let parts = Parts::within(job.settings, word_count, 1);
        let fences = fence(parts, keys, job.cells);
        let stayed = ScratchList::<u64>::new(word_count)?;
        let starts = ScratchList::<CellStart>::new(job.cells + 1)?;
        let pick = job.settings.tier.instance::<PickStayers>();
        let stayer_counts = parts.map(|part, _| {
            let Fenced { ref words, lowest, highest } = fences[part];
            let own = std::ptr::slice_from_raw_parts_mut(stayed.at(words.start), words.len());
            let cells = (job.cells + 1) * part / parts.count..(job.cells + 1) * (part + 1) / parts.count;
            // SAFETY: each part has its own words, and its own cells to clear.
            unsafe {
                starts.at(cells.start).write_bytes(0, cells.len());
                pick(&Pick { words: own, keys: &keys[keys.len().min(words.start * WORD_BITS)..], lowest, highest });
                (*own).iter().map(|word| word.count_ones() as usize).sum::<usize>()
            }
        });
        let count = job.samples - stayer_counts.iter().sum::<usize>();
        // The last two words have no stayers.
        if count > job.samples / 3 + 4 * WORD_BITS {
            return Ok(None);
        }
        let list = || ScratchList::new(count);
        let settled = ScratchList::new(word_count)?;
        let moves = Self {
            job,
            count,
            stayed,
            settled,
            origins: list()?,
            keys: list()?,
            destinations: list()?,
            arrivals: list()?,
            starts,
        };

        let note = job.settings.tier.instance::<NoteKeys>();
        let surveys = parts.map(|part, _| {
            let mut survey = Survey { lowest_end: 0, in_range: true };
            let stayers_before = stayer_counts[..part].iter().sum();
            let (fenced, moves) = (&raw const fences[part], (&raw const moves).cast());
            // SAFETY: each part has its own movers, and its own cells above its lowest.
            unsafe { note(&Notes { moves, fenced, stayers_before, survey: &raw mut survey }) };
            survey
        });
        for (survey, fenced) in surveys.iter().zip(&fences) {
            // SAFETY: a fence is a cell, and the parts have ended.
            let next = unsafe { &mut *moves.starts.at(fenced.lowest as usize + 1) };
            next.stayers = next.stayers.max(survey.lowest_end);
        }
        Ok(surveys.iter().all(|survey| survey.in_range).then_some(moves))
    }

    /// Sums the counts of the cells, writes the offsets, and gives each mover its place.
    unsafe fn land(&self) {
        let Binning { cells, offsets, samples, .. } = *self.job;
        let (starts, destinations, arrivals) = (self.starts.at(0), self.destinations.at(0), self.arrivals.at(0));
        // SAFETY: every key is a cell, each slot is below the count, and each destination below the samples.
        unsafe {
            let keys = values::<u32>(self.keys.at(0).cast(), self.count);
            let origins = values::<u32>(self.origins.at(0).cast(), self.count);
            keys.iter().for_each(|&key| (*starts.add(key as usize + 1)).movers += 1);
            let mut sum = CellStart { stayers: 0, movers: 0 };
            for cell in 0..cells + 1 {
                let own = starts.add(cell).read();
                sum = CellStart { stayers: sum.stayers.max(own.stayers), movers: sum.movers + own.movers };
                starts.add(cell).write(sum);
                offsets.set_position(cell, (sum.stayers + sum.movers) as usize);
            }
            for (mover, (&key, &origin)) in keys.iter().zip(origins).enumerate() {
                if let Some(&upcoming) = keys.get(mover + MOVERS_AHEAD) {
                    prefetch_near(starts.add(upcoming as usize).cast());
                }
                let cell = starts.add(key as usize);
                let slot = (*cell).movers;
                (*cell).movers += 1;
                // For stability, it follows those stayers of its cell that were before it.
                let stayers_before = (origin - mover as u32).max((*cell).stayers).min((*cell.add(1)).stayers);
                destinations.add(slot as usize).write(slot + stayers_before);
                arrivals.add(slot as usize).write(mover as u32);
            }
            let settled = self.settled.at(0);
            settled.write_bytes(0xff, samples.div_ceil(WORD_BITS));
            settled.add((samples - 1) / WORD_BITS).write(low_bits((samples - 1) % WORD_BITS + 1));
            for &place in values::<u32>(destinations.cast(), self.count) {
                *settled.add(place as usize / WORD_BITS) ^= 1 << (place as usize % WORD_BITS);
            }
        }
    }

    fn sweep(&self, row: Row, lifted: *mut u8) -> Sweep {
        Sweep { moves: std::ptr::from_ref(self).cast(), row, lifted }
    }
}

/// What one part has found out.
struct Survey {
    /// The stayers up to its last with the lowest key, or 0. Other parts may have that key too.
    lowest_end: u32,
    in_range: bool,
}

struct Notes {
    moves: *const Moves<'static>,
    fenced: *const Fenced,
    stayers_before: usize,
    survey: *mut Survey,
}

/// Lists the movers of one part, and notes after each cell how many stayers there are up to its last.
struct NoteKeys;

impl Kernel for NoteKeys {
    type Args = Notes;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Notes { moves, fenced, mut stayers_before, survey }: &Notes) {
        // SAFETY: the pointers outlive the call. A stayer's key is a cell, and the lists have room for all movers.
        unsafe {
            let (moves, Fenced { words, lowest, .. }, survey) = (&*moves, &*fenced, &mut *survey);
            let (keys, stayed, after_cells) = (moves.job.keys(), moves.stayed.at(0), moves.starts.at(1));
            let (origins, mover_keys) = (moves.origins.at(0), moves.keys.at(0));
            let mut greatest = 0;
            let mut packed = [0u32; WORD_BITS];
            for number in words.clone() {
                let (first, word) = (number * WORD_BITS, stayed.add(number).read());
                let block = keys.as_ptr().add(first);
                close_gaps::<V, 4>(packed.as_mut_ptr().cast(), block.cast(), word, keys.len() - first, 4);
                let mut rest = !word & low_bits(keys.len() - first);
                let mut mover = first - stayers_before;
                while rest != 0 {
                    let index = rest.trailing_zeros() as usize;
                    origins.add(mover).write((first + index) as u32);
                    mover_keys.add(mover).write(block.add(index).read());
                    greatest = greatest.max(block.add(index).read());
                    mover += 1;
                    rest &= rest - 1;
                }
                let stayers = &packed[..word.count_ones() as usize];
                let at_fence = stayers.iter().take_while(|key| *key == lowest).count();
                if at_fence > 0 {
                    survey.lowest_end = (stayers_before + at_fence) as u32;
                }
                for (end, &key) in (stayers_before + at_fence + 1..).zip(&stayers[at_fence..]) {
                    (*after_cells.add(key as usize)).stayers = end as u32;
                }
                stayers_before += stayers.len();
            }
            survey.in_range = (greatest as usize) < moves.job.cells;
        }
    }
}

/// A row, and room for its movers.
struct Sweep {
    moves: *const Moves<'static>,
    row: Row,
    lifted: *mut u8,
}

struct LiftOut<const WIDTH: usize>;

impl<const WIDTH: usize> Kernel for LiftOut<WIDTH> {
    type Args = Sweep;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Sweep { moves, row, lifted }: &Sweep) {
        let width = known_or::<WIDTH>(row.width);
        // SAFETY: the moves outlive the call. A stretch's movers are read before any of it is written.
        unsafe {
            let (moves, samples) = (&*moves, (*moves).job.samples);
            let (origins, stayed) = (values::<u32>(moves.origins.at(0).cast(), moves.count), moves.stayed.at(0));
            let mut end = row.data;
            let mut mover = 0;
            for start in (0..samples).step_by(STRETCH) {
                let stop = samples.min(start + STRETCH);
                while let Some(&origin) = origins.get(mover).filter(|&&origin| (origin as usize) < stop) {
                    let element = row.data.add(origin as usize * width);
                    prefetch_near(element.wrapping_add(STRETCH * width));
                    lifted.add(mover * width).copy_from_nonoverlapping(element, width);
                    mover += 1;
                }
                for first in (start..stop).step_by(WORD_BITS) {
                    let word = stayed.add(first / WORD_BITS).read();
                    end = close_gaps::<V, WIDTH>(end, row.data.add(first * width), word, stop - first, width);
                }
            }
        }
    }
}

struct SetDown<const WIDTH: usize>;

impl<const WIDTH: usize> Kernel for SetDown<WIDTH> {
    type Args = Sweep;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Sweep { moves, row, lifted }: &Sweep) {
        let width = known_or::<WIDTH>(row.width);
        // SAFETY: the moves outlive the call, and have landed. A stretch's movers go into the gaps just opened.
        unsafe {
            let (moves, samples) = (&*moves, (*moves).job.samples);
            let (destinations, arrivals, settled) =
                (moves.destinations.at(0), moves.arrivals.at(0), moves.settled.at(0));
            let lifted_for = |slot: usize| lifted.add(arrivals.add(slot).read() as usize * width);
            let mut end = row.data.add((samples - moves.count) * width).cast_const();
            let mut slot = moves.count;
            for start in (0..samples).step_by(STRETCH).rev() {
                let stop = samples.min(start + STRETCH);
                for number in (start / WORD_BITS..stop.div_ceil(WORD_BITS)).rev() {
                    let first = number * WORD_BITS;
                    end = open_gaps::<V, WIDTH>(
                        row.data.add(first * width),
                        end,
                        settled.add(number).read(),
                        stop - first,
                        width,
                    );
                }
                while slot > 0 && destinations.add(slot - 1).read() as usize >= start {
                    slot -= 1;
                    prefetch_near(lifted_for(slot.saturating_sub(2 * MOVERS_AHEAD)));
                    let place = destinations.add(slot).read() as usize;
                    row.data.add(place * width).copy_from_nonoverlapping(lifted_for(slot), width);
                }
            }
        }
    }
}
