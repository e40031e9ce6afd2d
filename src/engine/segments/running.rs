//! Running sums on the host.
//!
//! A row is cut into *blocks*, and a block into eights. An entry is `carry + (base + sum)`: the running sums of the
//! earlier blocks' totals, of the block's earlier eights, and within its own eight. So no long chain of additions holds
//! the processor up, errors grow slowly, and terms that are not negative give sums that never fall.
//!
//! With rows enough, each thread takes whole rows. Otherwise the rows are cut into one *part* more than there are threads.
//! While one thread runs through the first part, the others find the totals of the next parts' blocks. Those give every
//! part its carry, and all threads then run through the rest. The additions are the same either way.

use std::ops::Range;

use super::job::{RowJob, RowPair};
use crate::dtype::DType;
use crate::engine::number::{Arithmetic, Conveyor};
use crate::engine::parts::ScratchList;
use crate::engine::simd::Aligned;
use crate::engine::tuning::Settings;
use crate::error::Result;
use crate::threads::{Crew, DefaultFloatMode, Shared, split};

const BLOCK: usize = 512;
/// Rows with gaps may share their cache lines, so this many go through their blocks abreast.
const ABREAST: usize = 8;

/// `f64`, or an unsigned type for integers of either sign.
trait Total: Arithmetic + Default {}

impl Total for f64 {}
impl Total for u64 {}
impl Total for u32 {}

/// Evenly spaced numbers of the working type, which need no alignment.
#[derive(Clone, Copy)]
struct Spaced {
    next: *mut u8,
    step: isize,
}

impl Spaced {
    #[inline(always)]
    fn dense<T>(first: *mut u8) -> Self {
        Self { next: first, step: size_of::<T>() as isize }
    }

    #[inline(always)]
    fn advance<T>(&mut self) -> *mut T {
        let own = self.next;
        self.next = own.wrapping_offset(self.step);
        own.cast()
    }
}

/// Gives `emit` the running sum of each of `count` terms, once it has read that. Returns the total.
///
/// # Safety
/// There are so many terms.
#[inline(always)]
unsafe fn sum_block<T: Total>(mut terms: Spaced, count: usize, mut emit: impl FnMut(T)) -> T {
    let mut sum_some = |base: T, some: usize| {
        // SAFETY: the calls below read `count` terms in all.
        let mut next_term = || unsafe { terms.advance::<T>().read_unaligned() };
        let mut sum = next_term();
        emit(base.add(sum));
        for _ in 1..some {
            sum = sum.add(next_term());
            emit(base.add(sum));
        }
        base.add(sum)
    };
    let mut base = T::default();
    for _ in 0..count / 8 {
        base = sum_some(base, 8);
    }
    if count.is_multiple_of(8) { base } else { sum_some(base, count % 8) }
}

/// # Safety
/// There are `count` terms, and places for as many sums. Those are the terms' own, or lie apart.
#[inline(always)]
unsafe fn write_block<T: Total>(mut sums: Spaced, terms: Spaced, count: usize, carry: T) -> T {
    // SAFETY: one sum is written for each term.
    unsafe { sum_block(terms, count, |sum: T| sums.advance::<T>().write_unaligned(carry.add(sum))) }
}

struct RunningPlan<'a> {
    job: &'a RowJob,
    /// Each is used only if it casts.
    load: Conveyor,
    store: Conveyor,
}

// Each function needs the job's memory to be valid, and the blocks that it writes to be this thread's.
impl RunningPlan<'_> {
    fn blocks(&self) -> usize {
        self.job.along.extent.div_ceil(BLOCK)
    }

    /// Returns the block's total. With a carry, it also writes the block's entries.
    #[inline(never)]
    unsafe fn run_block<T: Total>(&self, row: RowPair, block: usize, carry: Option<T>) -> T {
        let job = self.job;
        let first = block * BLOCK;
        let count = BLOCK.min(job.along.extent - first);
        let mut room = Aligned::<{ BLOCK * size_of::<u64>() }>::NEW;
        let stage = Spaced::dense::<T>(room.data());
        let mut terms = Spaced { next: job.term(row, first), step: self.load.from.step };
        let entries = Spaced { next: job.entry(row, first), step: self.store.to.step };
        // SAFETY: the block lies within its row, and fits the stage. Each term is read before its entry is written.
        unsafe {
            if job.input != job.work {
                self.load.run(stage.next, terms.next, count);
                terms = stage;
            }
            let Some(carry) = carry else { return sum_block(terms, count, |_| {}) };
            let sums = if job.output == job.work { entries } else { stage };
            // Steps that the compiler knows cost no instructions.
            let total = match terms.step == stage.step && sums.step == stage.step {
                true => write_block(Spaced::dense::<T>(sums.next), Spaced::dense::<T>(terms.next), count, carry),
                false => write_block(sums, terms, count, carry),
            };
            if job.output != job.work {
                self.store.run(entries.next, stage.next, count);
            }
            total
        }
    }

    /// Runs through some blocks of some rows. Each row has a carry, which moves on to the end of those.
    unsafe fn run_through<T: Total>(&self, first_row: usize, carries: &mut [T], blocks: Range<usize>) {
        for block in blocks {
            for (row, carry) in (first_row..).zip(carries.iter_mut()) {
                // SAFETY: the blocks are this thread's.
                *carry = carry.add(unsafe { self.run_block(self.job.row(row), block, Some(*carry)) });
            }
        }
    }

    unsafe fn run_in_parts<T: Total>(&self, crew: Crew) -> Result {
        let rows = self.job.rows.iterations();
        let blocks = self.blocks();
        let threads = crew.threads;
        let blocks_of = |part: usize| blocks * part / (threads + 1)..blocks * (part + 1) / (threads + 1);
        let totals = ScratchList::<T>::new(blocks * rows)?;
        let total_of = |block: usize, row: usize| totals.at(block * rows + row);
        let mut carries = vec![T::default(); (threads + 1) * rows];
        let plan = Shared(self);
        let first_carry = Shared(carries.as_mut_ptr());
        // SAFETY: in each pass, a part's carries, totals and blocks are one thread's. The first writes the totals that
        // are read between them.
        unsafe {
            let carries_of = |part: usize| std::slice::from_raw_parts_mut(first_carry.get().add(part * rows), rows);
            let run_part = |part: usize| plan.get().run_through(0, carries_of(part), blocks_of(part));
            let total_part = |part: usize| {
                let plan = plan.get();
                for block in blocks_of(part) {
                    (0..rows)
                        .for_each(|row| total_of(block, row).write(plan.run_block(plan.job.row(row), block, None)));
                }
            };
            split(threads, crew.one_by_one(threads), &|_, parts| {
                parts.for_each(|part| if part == 0 { run_part(part) } else { total_part(part) });
            });
            carries_of(1).copy_from_slice(carries_of(0));
            for part in 1..threads {
                for (row, next) in carries_of(part + 1).iter_mut().enumerate() {
                    *next =
                        blocks_of(part).fold(carries_of(part)[row], |carry, block| carry.add(*total_of(block, row)));
                }
            }
            split(threads, crew.one_by_one(threads), &|_, parts| parts.for_each(|part| run_part(part + 1)));
        }
        Ok(())
    }

    unsafe fn run<T: Total>(&self, settings: Settings) -> Result {
        let rows = self.job.rows.iterations();
        let abreast = if self.load.from.is_dense() && self.store.to.is_dense() { 1 } else { ABREAST };
        let groups = rows.div_ceil(abreast);
        let along_rows = settings.crew(self.blocks() - 1);
        if groups < along_rows.threads {
            // SAFETY: the caller vouches for the job.
            return unsafe { self.run_in_parts::<T>(along_rows) };
        }
        let shared = Shared(self);
        split(groups, settings.crew(groups), &|_, own| {
            let plan = shared.get();
            for first in own.map(|group| group * abreast) {
                let mut carries = [T::default(); ABREAST];
                // SAFETY: each group of rows goes to one thread.
                unsafe { plan.run_through(first, &mut carries[..abreast.min(rows - first)], 0..plan.blocks()) };
            }
        });
        Ok(())
    }
}

/// # Safety
/// The job's memory is valid and on the host, and it has terms. Its output is apart from itself, and is its input or apart
/// from that.
pub(super) unsafe fn running_sum(job: &RowJob) -> Result {
    let terms = job.rows.iterations() * job.along.extent;
    let settings = Settings::for_traffic(terms.saturating_mul(job.input.size() + job.output.size()), false);
    let plan = RunningPlan { job, load: job.loader(settings.tier)?, store: job.storer(job.work, settings.tier)? };
    let _mode = DefaultFloatMode::enter();
    // SAFETY: the caller vouches for the job, and integers of either sign add alike.
    unsafe {
        match job.work {
            DType::F64 => plan.run::<f64>(settings),
            DType::I32 | DType::U32 => plan.run::<u32>(settings),
            _ => plan.run::<u64>(settings),
        }
    }
}
