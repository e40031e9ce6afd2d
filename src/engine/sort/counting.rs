//! The counting sort of keys into bins.
//!
//! The list is cut into one part for each thread. Each part is counted by itself, the counts are summed to where each
//! part's share of each bin starts, and each part is then placed by itself. So the result is stable for any number of
//! parts.

use std::ops::Range;

use crate::engine::indexed::cpu::check_indices;
use crate::engine::indexed::job::Indices;
use crate::engine::parts::{Parts, Position, ScratchList, for_each_in_fours, values};
use crate::engine::simd::CACHE_LINE;
use crate::engine::tuning::Settings;
use crate::error::{Result, checked_size};
use crate::threads::{Shared, split};
use crate::view::RawView;

/// Placing an entry costs about as much as this many bytes of a copy.
const TRAFFIC_OF_ENTRY: usize = 32;

/// Calls `place(entry, position)` for each entry of the parts, and sets `starts` to where each bin starts and the last
/// one ends. If `bin_of` gives no such bin for some entry, it does neither, and returns false.
///
/// Each thread works with its own copy of the functions, whose captures can then stay in registers.
///
/// # Safety
/// `starts` has `bins + 1` entries, and `P` can count the entries. `bin_of` gives the same bin each time.
pub(super) unsafe fn distribute<P: Position>(
    parts: Parts,
    bins: usize,
    starts: *mut P,
    bin_of: impl Fn(usize) -> usize + Copy + Sync,
    place: impl Fn(usize, usize) + Copy + Sync,
) -> Result<bool> {
    // A table has one more entry, for all that is out of range. No two tables share a cache line.
    let pitch = (checked_size(&[bins])? + 1).next_multiple_of(CACHE_LINE);
    let tables = ScratchList::<P>::new(checked_size(&[parts.count, pitch])?)?;
    let table = |part: usize| tables.at(part * pitch);
    // SAFETY: each part has a table of its own, with an entry for each bin.
    unsafe {
        parts.for_each(|part, entries| {
            let counts = table(part);
            counts.write_bytes(0, bins + 1);
            let count = move |entry: usize| {
                let count = counts.add(bin_of(entry).min(bins));
                count.write(P::new(count.read().get() + 1));
            };
            parts.tier.run(
                #[inline(always)]
                move || for_each_in_fours(entries, count),
            );
        });
        if (0..parts.count).any(|part| table(part).add(bins).read().get() > 0) {
            return Ok(false);
        }
        let mut total = 0;
        for bin in 0..bins {
            starts.add(bin).write(P::new(total));
            for part in 0..parts.count {
                total += table(part).add(bin).replace(P::new(total)).get();
            }
        }
        starts.add(bins).write(P::new(total));
        parts.for_each(|part, entries| {
            let cursors = table(part);
            let place_next = move |entry: usize| {
                let cursor = cursors.add(bin_of(entry));
                let position = cursor.read().get();
                cursor.write(P::new(position + 1));
                place(entry, position);
            };
            parts.tier.run(
                #[inline(always)]
                move || for_each_in_fours(entries, place_next),
            );
        });
    }
    Ok(true)
}

/// # Safety
/// All are dense lists in host memory, apart from each other. `offsets` has the dtype of `order`, which can count the
/// keys.
pub(crate) unsafe fn bin(order: &RawView, offsets: *mut u8, keys: &Indices<'_>) -> Result {
    unsafe fn bin_as<P: Position, K: Position>(order: &RawView, offsets: *mut u8, keys: &Indices<'_>) -> Result<bool> {
        let order = Shared(order.data.cast::<P>());
        let limit = keys.bound.limit();
        // SAFETY: the caller vouches for the memory; each position comes once.
        unsafe {
            let list = values::<K>(keys.data(), keys.len());
            let bin_of = move |entry: usize| if list[entry].into() < limit { list[entry].get() } else { usize::MAX };
            let place = move |entry, position| order.get().add(position).write(P::new(entry));
            let parts = Parts::new(list.len(), TRAFFIC_OF_ENTRY, keys.bound.extent);
            distribute::<P>(parts, keys.bound.extent, offsets.cast(), bin_of, place)
        }
    }
    // SAFETY: the widths are those of the lists.
    unsafe {
        let in_range = match (order.dtype.size(), keys.bound.wide) {
            (4, false) => bin_as::<u32, u32>(order, offsets, keys),
            (4, true) => bin_as::<u32, u64>(order, offsets, keys),
            (_, false) => bin_as::<u64, u32>(order, offsets, keys),
            (_, true) => bin_as::<u64, u64>(order, offsets, keys),
        }?;
        if in_range { Ok(()) } else { check_indices(keys) }
    }
}

/// Shares buckets that start at `starts` among the threads, by their entries. A task is given where its first starts: all
/// of them can use as much spare room from there on as they have entries, which so stays in the cache.
pub(super) fn for_each_bucket<P: Position>(
    starts: &[P],
    settings: Settings,
    task: impl Fn(usize, &mut dyn Iterator<Item = Range<usize>>) + Sync,
) {
    let length = starts[starts.len() - 1].get();
    let first_from = |position: usize| starts.partition_point(|start| start.get() < position);
    split(length, settings.crew(starts.len() - 1), &|_, positions| {
        let own = &starts[first_from(positions.start)..=first_from(positions.end)];
        task(own[0].get(), &mut own.windows(2).map(|pair| pair[0].get()..pair[1].get()));
    });
}
