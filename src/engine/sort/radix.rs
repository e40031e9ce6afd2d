//! The stable sorting order of keys: a radix sort from the most significant digit.
//!
//! Each key becomes an unsigned *rank* that orders as it does. A stretch of entries is spread over up to 2048 buckets
//! between its least and its greatest rank, so bits that all share cost nothing. Long buckets are spread again, and one
//! insertion sort finishes the short ones. A long list is spread first by all threads together, which then share its
//! buckets.

use std::ops::Range;
use std::sync::Mutex;

use super::counting::distribute;
use crate::dtype::Numeric;
use crate::engine::parts::{Parts, Position, values};
use crate::engine::tuning::Settings;
use crate::error::{Result, checked_size};
use crate::fork::lock;
use crate::memory::Scratch;
use crate::threads::{Shared, split};
use crate::view::RawView;

const DIGIT_BITS: u32 = 11;
const BUCKETS: usize = 1 << DIGIT_BITS;
/// A bucket of at most this many entries is left to the insertion sort.
const SHORT: usize = 32;
/// Sorting an entry costs about as much as this many bytes of a copy.
const TRAFFIC_OF_ENTRY: usize = 128;

#[derive(Clone, Copy)]
struct Entry<P> {
    rank: P,
    index: P,
}

/// NaN is above everything, and the two zeros are one. `infinity` and `sign` are bit patterns of the float type.
#[inline(always)]
fn rank_of_float(bits: u64, infinity: u64, sign: u64) -> u64 {
    let magnitude = bits & !sign;
    let rank = if bits & sign == 0 { sign + magnitude } else { sign - magnitude };
    if magnitude > infinity { sign + infinity + 1 } else { rank }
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

fn insertion_sort<P: Position>(entries: &mut [Entry<P>]) {
    for next in 1..entries.len() {
        let entry = entries[next];
        let mut hole = next;
        while hole > 0 && entries[hole - 1].rank.into() > entry.rank.into() {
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
unsafe fn sort<P: Position>(all: &mut [Entry<P>], spare: *mut Entry<P>, cursors: &mut Vec<usize>) {
    let mut pending: Vec<Range<usize>> = Vec::new();
    let mut next = (all.len() > SHORT).then_some(0..all.len());
    while let Some(stretch) = next.take().or_else(|| pending.pop()) {
        let entries = &mut all[stretch.clone()];
        let digit = Digit::new(entries.iter().map(|entry| entry.rank.into()).fold(NO_RANKS, widen), entries.len());
        if digit.buckets == 1 {
            continue;
        }
        cursors.clear();
        cursors.resize(digit.buckets, 0);
        entries.iter().for_each(|entry| cursors[digit.of(entry.rank.into())] += 1);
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
                let cursor = &mut cursors[digit.of(entry.rank.into())];
                spare.add(*cursor).write(*entry);
                *cursor += 1;
            }
            entries.as_mut_ptr().copy_from_nonoverlapping(spare, entries.len());
        }
    }
    insertion_sort(all);
}

/// `P` holds every rank and index.
unsafe fn argsort_as<P: Position>(order: &RawView, rank_at: impl Fn(usize) -> u64 + Sync) -> Result {
    let length = order.shape[0] as usize;
    let is_wide = order.dtype.size() == 8;
    let order = Shared(order.data);
    // SAFETY: the caller vouches for the memory; each position is written by one thread.
    let store = |position: usize, index: usize| unsafe {
        match is_wide {
            true => order.get().cast::<u64>().add(position).write(index as u64),
            false => order.get().cast::<u32>().add(position).write(index as u32),
        }
    };
    let parts = Parts::new(length, TRAFFIC_OF_ENTRY / 8, 1);
    if (1..length).all(|index| rank_at(index - 1) <= rank_at(index)) {
        parts.for_each(|_, indices| indices.for_each(|index| store(index, index)));
        return Ok(());
    }

    let memory = Scratch::on_host(checked_size(&[2, length, size_of::<Entry<P>>()])?)?;
    let entry_at = |position: usize| memory.data().cast::<Entry<P>>().wrapping_add(position);
    // SAFETY: each position of the first half is written by one thread.
    let place = |index, position| unsafe {
        entry_at(position).write(Entry { rank: P::new(rank_at(index) as usize), index: P::new(index) });
    };
    let settings = Settings::for_traffic(length.saturating_mul(TRAFFIC_OF_ENTRY), false);
    let mut starts = vec![0, length as u64];
    if settings.worth_waking {
        let ranks = Mutex::new(NO_RANKS);
        parts.for_each(|_, indices| {
            let (least, greatest) = indices.map(&rank_at).fold(NO_RANKS, widen);
            let mut ranks = lock(&ranks);
            *ranks = (ranks.0.min(least), ranks.1.max(greatest));
        });
        let digit = Digit::new(*lock(&ranks), length.min(BUCKETS));
        starts.resize(digit.buckets + 1, 0);
        // SAFETY: `starts` has an entry for each bucket, and one more.
        unsafe { distribute(length, digit.buckets, starts.as_mut_ptr(), |index| digit.of(rank_at(index)), place) }?;
    } else {
        (0..length).for_each(|index| place(index, index));
    }

    let buckets = starts.len() - 1;
    split(buckets, settings.crew(buckets), &|_, buckets| {
        // The buckets of one task use the same spare room, which so stays in the cache.
        let spare = entry_at(length + starts[buckets.start] as usize);
        let mut cursors = Vec::new();
        for bucket in buckets {
            let (start, end) = (starts[bucket] as usize, starts[bucket + 1] as usize);
            // SAFETY: the task has these entries, and as many in the second half, to itself.
            unsafe {
                let entries = std::slice::from_raw_parts_mut(entry_at(start), end - start);
                sort(entries, spare, &mut cursors);
                (start..).zip(entries).for_each(|(position, entry)| store(position, entry.index.get()));
            }
        }
    });
    Ok(())
}

/// # Safety
/// Both are dense lists of one length in host memory, of 32- or 64-bit elements, and lie apart.
pub(crate) unsafe fn argsort(order: &RawView, keys: &RawView) -> Result {
    let length = keys.shape[0] as usize;
    let sign = 1u64 << (keys.dtype.bits - 1);
    let (flipped, infinity) = match keys.dtype.numeric() {
        Some(Numeric::F32) => (0, Some(f32::INFINITY.to_bits().into())),
        Some(Numeric::F64) => (0, Some(f64::INFINITY.to_bits())),
        Some(Numeric::I32 | Numeric::I64) => (sign, None),
        _ => (0, None),
    };
    let rank = move |bits: u64| infinity.map_or(bits ^ flipped, |infinity| rank_of_float(bits, infinity, sign));
    // SAFETY: the keys are dense, and of the width that they are read as.
    unsafe {
        if keys.dtype.size() == 8 {
            let keys = values::<u64>(keys.data.cast(), length);
            return argsort_as::<u64>(order, move |index| rank(keys[index]));
        }
        let keys = values::<u32>(keys.data.cast(), length);
        let rank_at = move |index: usize| rank(keys[index].into());
        if u32::try_from(length).is_ok() {
            argsort_as::<u32>(order, rank_at)
        } else {
            argsort_as::<u64>(order, rank_at)
        }
    }
}
