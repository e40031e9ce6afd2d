//! Running sums on the host.
//!
//! A row is cut into *blocks*, and a block into eights. An entry is `carry + (base + sum)`: the running sums of the
//! earlier blocks' totals, of the block's earlier eights, and within its own eight. So no long chain of additions holds
//! the processor up, errors grow slowly, and terms that are not negative give sums that never fall.
//!
//! With rows enough, each thread takes whole rows, in one pass. Otherwise a first pass finds the blocks' totals, and with
//! them each carry, so that a second can take the blocks in any order. The additions are the same either way.

use std::ops::Range;

use super::job::{RowJob, RowPair};
use crate::dtype::DType;
use crate::engine::number::{Arithmetic, Conveyor};
use crate::engine::parts::ScratchList;
use crate::engine::simd::Aligned;
use crate::engine::tuning::Settings;
use crate::error::Result;
use crate::threads::{DefaultFloatMode, Shared, split};

const BLOCK: usize = 512;
/// Rows with gaps may share their cache lines, so this many go through their blocks abreast.
const ABREAST: usize = 8;

/// `f64`, or `u64` for any integers.
trait Total: Arithmetic + Default {}

impl Total for f64 {}
impl Total for u64 {}

/// Gives `emit` the running sum of each term, with its index. Returns the total.
///
/// # Safety
/// There are `count` terms, which need no alignment.
#[inline(always)]
unsafe fn sum_block<T: Total>(terms: *const T, count: usize, emit: impl Fn(usize, T)) -> T {
    let sum_some = |base: T, indices: Range<usize>| {
        // SAFETY: the index is below the count.
        let term = |index: usize| unsafe { terms.add(index).read_unaligned() };
        let mut sum = term(indices.start);
        emit(indices.start, base.add(sum));
        for index in indices.start + 1..indices.end {
            sum = sum.add(term(index));
            emit(index, base.add(sum));
        }
        base.add(sum)
    };
    let mut base = T::default();
    for eight in 0..count / 8 {
        base = sum_some(base, 8 * eight..8 * eight + 8);
    }
    if count.is_multiple_of(8) { base } else { sum_some(base, count / 8 * 8..count) }
}

struct RunningPlan<'a> {
    job: &'a RowJob,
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
        let first = block * BLOCK;
        let count = BLOCK.min(self.job.along.extent - first);
        let mut room = Aligned::<{ BLOCK * size_of::<u64>() }>::NEW;
        let stage = room.data();
        let mut terms = self.job.term(row, first);
        let entries = self.job.entry(row, first);
        // SAFETY: the block lies within its row, and fits the stage. Each term is read before its entry is written.
        unsafe {
            if !self.load.changes_nothing() {
                self.load.run(stage, terms, count);
                terms = stage;
            }
            let Some(carry) = carry else { return sum_block(terms.cast(), count, |_, _| {}) };
            let sums = if self.store.changes_nothing() { entries } else { stage };
            let write = |index: usize, sum: T| sums.cast::<T>().add(index).write_unaligned(carry.add(sum));
            let total = sum_block(terms.cast(), count, write);
            if sums == stage {
                self.store.run(entries, stage, count);
            }
            total
        }
    }

    /// For at most [`ABREAST`] rows.
    unsafe fn run_rows<T: Total>(&self, rows: Range<usize>) {
        let mut carries = [T::default(); ABREAST];
        for block in 0..self.blocks() {
            for (row, carry) in rows.clone().zip(&mut carries) {
                // SAFETY: the rows are this thread's.
                *carry = carry.add(unsafe { self.run_block(self.job.row(row), block, Some(*carry)) });
            }
        }
    }

    /// A *unit* is one block of one row. The rows come first among them.
    unsafe fn run_in_two_passes<T: Total>(&self, settings: Settings) -> Result {
        let rows = self.job.rows.iterations();
        let units = rows * self.blocks();
        let carries = ScratchList::<T>::new(units)?;
        let shared = Shared(self);
        let run_unit = |unit: usize, carry: Option<T>| {
            let plan = shared.get();
            // SAFETY: each pass gives a unit to one thread.
            unsafe { plan.run_block(plan.job.row(unit % rows), unit / rows, carry) }
        };
        // SAFETY: a unit's place in the list is its own during a pass, and the first pass writes them all.
        unsafe {
            split(units, settings.crew(units), &|_, own| {
                own.for_each(|unit| carries.at(unit).write(run_unit(unit, None)))
            });
            for row in 0..rows {
                let mut carry = T::default();
                for unit in (row..units).step_by(rows) {
                    carry = carry.add(carries.at(unit).replace(carry));
                }
            }
            split(units, settings.crew(units), &|_, own| {
                own.for_each(|unit| _ = run_unit(unit, Some(*carries.at(unit))))
            });
        }
        Ok(())
    }

    unsafe fn run<T: Total>(&self, settings: Settings) -> Result {
        let rows = self.job.rows.iterations();
        let abreast = if self.load.from.is_dense() && self.store.to.is_dense() { 1 } else { ABREAST };
        let groups = rows.div_ceil(abreast);
        if self.blocks() > 1 && groups < settings.crew(rows * self.blocks()).threads {
            // SAFETY: the caller vouches for the job.
            return unsafe { self.run_in_two_passes::<T>(settings) };
        }
        let shared = Shared(self);
        split(groups, settings.crew(groups), &|_, own| {
            for first in own.map(|group| group * abreast) {
                // SAFETY: each group of rows goes to one thread.
                unsafe { shared.get().run_rows::<T>(first..rows.min(first + abreast)) };
            }
        });
        Ok(())
    }
}

/// # Safety
/// The job's memory is valid and on the host. Its output is apart from itself, and is its input or apart from that.
pub(super) unsafe fn running_sum(job: &RowJob) -> Result {
    let terms = job.rows.iterations() * job.along.extent;
    let settings = Settings::for_traffic(terms.saturating_mul(job.input.size() + job.output.size()), false);
    let plan = RunningPlan { job, load: job.loader(settings.tier)?, store: job.storer(job.work, settings.tier)? };
    let _mode = DefaultFloatMode::enter();
    // SAFETY: the caller vouches for the job, and integers of either sign add alike.
    unsafe { if job.work == DType::F64 { plan.run::<f64>(settings) } else { plan.run::<u64>(settings) } }
}
