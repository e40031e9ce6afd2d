//! The sorting order of ranks that need more than 32 bits: a radix sort from the most significant digit.
//!
//! A stretch of entries is spread over up to 2048 buckets between its least and its greatest rank, so bits that all
//! share cost nothing. Long buckets are spread again, and one insertion sort finishes the short ones. A long list is
//! spread first by all threads together, which then share its buckets.

use std::ops::Range;

use super::counting::{distribute, for_each_bucket};
use crate::engine::parts::{Parts, Row, ScratchList};
use crate::engine::tuning::Settings;
use crate::error::{Result, checked_size};
use crate::threads::Shared;

const DIGIT_BITS: u32 = 11;
const BUCKETS: usize = 1 << DIGIT_BITS;
/// A bucket of at most this many entries is left to the insertion sort.
const SHORT: usize = 32;

#[derive(Clone, Copy)]
struct Entry {
    rank: u64,
    index: usize,
}

/// Which bucket a rank is in.
#[derive(Clone, Copy)]
struct Digit {
    least: u64,
    shift: u32,
    buckets: usize,
}

impl Digit {
    fn new((least, greatest): (u64, u64), entries: usize) -> Self {
        let bits = DIGIT_BITS.min(entries.ilog2() + 1);
        let shift = (u64::BITS - (greatest - least).leading_zeros()).saturating_sub(bits);
        Self { least, shift, buckets: ((greatest - least) >> shift) as usize + 1 }
    }

    #[inline(always)]
    fn of(self, rank: u64) -> usize {
        ((rank - self.least) >> self.shift) as usize
    }
}

#[inline(always)]
fn widen((least, greatest): (u64, u64), rank: u64) -> (u64, u64) {
    (least.min(rank), greatest.max(rank))
}

const NO_RANKS: (u64, u64) = (u64::MAX, 0);

fn insertion_sort(entries: &mut [Entry]) {
    for next in 1..entries.len() {
        let entry = entries[next];
        let mut hole = next;
        while hole > 0 && entries[hole - 1].rank > entry.rank {
            entries[hole] = entries[hole - 1];
            hole -= 1;
        }
        entries[hole] = entry;
    }
}

/// Sorts on one thread.
///
/// # Safety
/// `spare` has room for the entries.
unsafe fn sort(all: &mut [Entry], spare: *mut Entry, cursors: &mut Vec<usize>) {
    let mut pending: Vec<Range<usize>> = Vec::new();
    let mut next = (all.len() > SHORT).then_some(0..all.len());
    while let Some(stretch) = next.take().or_else(|| pending.pop()) {
        let entries = &mut all[stretch.clone()];
        let digit = Digit::new(entries.iter().map(|entry| entry.rank).fold(NO_RANKS, widen), entries.len());
        if digit.buckets == 1 {
            continue;
        }
        cursors.clear();
        cursors.resize(digit.buckets, 0);
        entries.iter().for_each(|entry| cursors[digit.of(entry.rank)] += 1);
        let mut start = 0;
        for cursor in cursors.iter_mut() {
            let count = std::mem::replace(cursor, start);
            if count > SHORT && digit.shift > 0 {
                pending.push(stretch.start + start..stretch.start + start + count);
            }
            start += count;
        }
        // SAFETY: each position below the number of entries is written once.
        unsafe {
            for entry in entries.iter() {
                let cursor = &mut cursors[digit.of(entry.rank)];
                spare.add(*cursor).write(*entry);
                *cursor += 1;
            }
            entries.as_mut_ptr().copy_from_nonoverlapping(spare, entries.len());
        }
    }
    insertion_sort(all);
}

/// # Safety
/// `order` is a dense list in host memory, with an entry for each rank. They lie from `least` to `greatest`.
pub(super) unsafe fn argsort(
    order: Row,
    length: usize,
    (least, greatest): (u64, u64),
    settings: Settings,
    rank_at: impl Fn(usize) -> u64 + Copy + Sync,
) -> Result {
    let memory = ScratchList::<Entry>::new(checked_size(&[2, length])?)?;
    let entries = Shared(memory.at(0));
    // SAFETY: each position of the first half is written by one thread.
    let place =
        move |index, position| unsafe { entries.get().add(position).write(Entry { rank: rank_at(index), index }) };
    let mut starts = vec![0, length as u64];
    if settings.worth_waking {
        let digit = Digit::new((least, greatest), length.min(BUCKETS));
        starts.resize(digit.buckets + 1, 0);
        let (parts, bucket_of) =
            (Parts::within(settings, length, digit.buckets), move |index| digit.of(rank_at(index)));
        // SAFETY: `starts` has an entry for each bucket, and one more.
        unsafe { distribute(parts, digit.buckets, starts.as_mut_ptr(), bucket_of, place) }?;
    } else {
        (0..length).for_each(|index| place(index, index));
    }

    for_each_bucket(&starts, settings, |task_start, buckets| {
        let mut cursors = Vec::new();
        for bucket in buckets {
            // SAFETY: the task has these entries, and as many in the second half, to itself.
            unsafe {
                let entries = std::slice::from_raw_parts_mut(memory.at(bucket.start), bucket.len());
                sort(entries, memory.at(length + task_start), &mut cursors);
                bucket.zip(entries).for_each(|(position, entry)| order.set_position(position, entry.index));
            }
        }
    });
    Ok(())
}
