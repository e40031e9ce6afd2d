//! Reduces segments on the host. A segment's length alone chooses how, so the threads change no bit:
//! - A *short* one is folded by a kernel that takes many, with no branch for a rest: cells differ in length, and a
//!   mispredicted branch costs more than their terms do.
//! - A longer one goes a leaf at a time through the kernel of an ordinary reduction.
//! - A *huge* one is left for the caller, as an ordinary reduction that all threads share.
//!
//! The threads take whole segments. They cut the rows by *cost*, which counts both terms and segments.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::job::{RowJob, RowPair};
use crate::engine::number::Conveyor;
use crate::engine::parts::values;
use crate::engine::reduce::folds::{FoldRows, FoldSegments, Folds, LEAF_BYTES, SHORT_SEGMENT};
use crate::engine::simd::Aligned;
use crate::engine::tuning::Settings;
use crate::error::{Result, checked_size};
use crate::threads::{DefaultFloatMode, Shared, split};
use crate::view::RawView;

/// A segment's leaves are joined one after the other, so more of them would cost accuracy.
pub(super) const HUGE_SEGMENT: usize = 1 << 16;
/// A segment costs about as much as this many terms.
const COST_OF_SEGMENT: usize = 32;
/// The segments of one call of the kernel.
const BLOCK: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Offsets<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [usize]),
}

impl<'a> Offsets<'a> {
    /// # Safety
    /// It is a dense, aligned list of 32- or 64-bit integers on the host.
    pub(super) unsafe fn new(list: &'a RawView) -> Self {
        let (data, count) = (list.data.cast(), list.shape[0] as usize);
        // SAFETY: each is read in its own width.
        unsafe {
            if list.dtype.size() == 8 { Self::Wide(values(data, count)) } else { Self::Narrow(values(data, count)) }
        }
    }

    fn segments(self) -> usize {
        match self {
            Self::Narrow(list) => list.len() - 1,
            Self::Wide(list) => list.len() - 1,
        }
    }

    fn at(self, index: usize) -> usize {
        match self {
            Self::Narrow(list) => list[index] as usize,
            Self::Wide(list) => list[index],
        }
    }

    fn terms_of(self, segment: usize) -> Range<usize> {
        self.at(segment)..self.at(segment + 1)
    }

    /// Some of the offsets, which fit the room. Narrow ones are widened there.
    fn widened<'b>(self, some: Range<usize>, room: &'b mut [MaybeUninit<usize>; BLOCK + 1]) -> &'b [usize]
    where
        'a: 'b,
    {
        match self {
            Self::Narrow(list) => {
                let room = &mut room[..some.len()];
                room.iter_mut().zip(&list[some]).for_each(|(wide, &narrow)| _ = wide.write(narrow as usize));
                // SAFETY: they have just been written.
                unsafe { values(room.as_ptr().cast(), room.len()) }
            }
            Self::Wide(list) => &list[some],
        }
    }

    /// That of the segments before this one, in one row.
    fn cost_before(self, segment: usize) -> usize {
        self.at(segment) - self.at(0) + segment * COST_OF_SEGMENT
    }

    /// The first segment that starts at this cost or later.
    fn first_from(self, cost: usize) -> usize {
        let mut candidates = 0..self.segments();
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            if self.cost_before(middle) < cost {
                candidates.start = middle + 1;
            } else {
                candidates.end = middle;
            }
        }
        candidates.start
    }
}

struct SegmentPlan<'a> {
    job: &'a RowJob,
    folds: &'a Folds,
    offsets: Offsets<'a>,
    settings: Settings,
    store: &'a Conveyor,
    /// The bits of an empty segment's entry, unless the kernel's total casts to them.
    empty_entry: Option<u64>,
    has_huge: AtomicBool,
}

// Each function needs the job's memory to be valid, and the entries that it writes to be this thread's.
impl SegmentPlan<'_> {
    unsafe fn fold_leaves(&self, total: *mut u8, row: RowPair, terms: Range<usize>) {
        let leaf_terms = LEAF_BYTES / self.folds.result.size();
        // No fold that is used here sets it.
        let may_have_overflowed = AtomicBool::new(false);
        let mut later = 0u64;
        for first in terms.clone().step_by(leaf_terms) {
            let is_first = first == terms.start;
            let leaf = FoldRows {
                totals: if is_first { total } else { (&raw mut later).cast() },
                src: self.job.term(row, first),
                step: 0,
                rows: 1,
                count: leaf_terms.min(terms.end - first),
                from_memory: self.settings.large,
                may_have_overflowed: &raw const may_have_overflowed,
            };
            // SAFETY: the leaf lies within the row, and both totals are aligned.
            unsafe {
                (self.folds.along)(&leaf);
                if !is_first {
                    (self.folds.join)(total, leaf.totals, 1);
                }
            }
        }
    }

    /// Writes the entries from `first` on, for the segments between these bounds. `totals` has room for one of each.
    unsafe fn fold_block(&self, row: RowPair, first: usize, bounds: &[usize], totals: *mut u8) {
        let segments = || bounds.windows(2).map(|pair| pair[0]..pair[1]).enumerate();
        let count = bounds.len() - 1;
        let block = FoldSegments { totals, src: row.src, length: self.job.along.extent, bounds };
        // SAFETY: the bounds lie within the row, and there is a total and an entry for each segment.
        unsafe {
            let longest = (self.folds.segments)(&block, self.settings.tier);
            if longest > SHORT_SEGMENT {
                for (number, terms) in segments() {
                    if terms.len() > HUGE_SEGMENT {
                        self.has_huge.store(true, Relaxed);
                    } else if terms.len() > SHORT_SEGMENT {
                        self.fold_leaves(totals.add(number * self.folds.result.size()), row, terms);
                    }
                }
            }
            (self.folds.finish)(totals, count);
            self.store.run(self.job.entry(row, first), totals, count);
            if let Some(bits) = self.empty_entry {
                for (number, _) in segments().filter(|(_, terms)| terms.is_empty()) {
                    let entry = self.job.entry(row, first + number);
                    entry.copy_from_nonoverlapping((&raw const bits).cast(), self.job.output.size());
                }
            }
        }
    }

    unsafe fn fold_row(&self, row: RowPair, segments: Range<usize>) {
        let mut room = [MaybeUninit::uninit(); BLOCK + 1];
        let mut totals = Aligned::<{ BLOCK * size_of::<u64>() }>::NEW;
        for first in segments.clone().step_by(BLOCK) {
            let count = BLOCK.min(segments.end - first);
            let bounds = self.offsets.widened(first..first + count + 1, &mut room);
            // SAFETY: no total has more than eight bytes.
            unsafe { self.fold_block(row, first, bounds, totals.data()) };
        }
    }
}

/// A segment whose entries are still to be written.
pub(super) struct HugeSegment {
    pub number: usize,
    pub terms: Range<usize>,
}

/// # Safety
/// The job's memory is valid and on the host, and its output is apart from all else and from itself. Its rows are dense,
/// and of the folds' feed. The offsets have been checked.
pub(super) unsafe fn reduce_segments(job: &RowJob, folds: &Folds, offsets: Offsets<'_>) -> Result<Vec<HugeSegment>> {
    let segments = offsets.segments();
    let row_cost = offsets.cost_before(segments);
    let cost = checked_size(&[job.rows.iterations(), row_cost])?;
    let settings = Settings::for_traffic(cost.saturating_mul(job.input.size()), false);
    let _mode = DefaultFloatMode::enter();
    let store = job.storer(folds.result, settings.tier)?;
    let plan = SegmentPlan {
        job,
        folds,
        offsets,
        settings,
        store: &store,
        empty_entry: if job.op.is_sum() { None } else { Some(job.empty_entry()?) },
        has_huge: AtomicBool::new(false),
    };

    let shared = Shared(&plan);
    split(cost, settings.crew(cost), &|_, share| {
        let plan = shared.get();
        for row in share.start / row_cost..share.end.div_ceil(row_cost) {
            let start = row * row_cost;
            let first = if share.start <= start { 0 } else { offsets.first_from(share.start - start) };
            let end = if share.end >= start + row_cost { segments } else { offsets.first_from(share.end - start) };
            // SAFETY: a segment belongs to the one share in which it starts.
            unsafe { plan.fold_row(plan.job.row(row), first..end) };
        }
    });

    if !plan.has_huge.load(Relaxed) {
        return Ok(Vec::new());
    }
    let all = (0..segments).map(|number| HugeSegment { number, terms: offsets.terms_of(number) });
    Ok(all.filter(|segment| segment.terms.len() > HUGE_SEGMENT).collect())
}
