//! The counting sort of keys into bins.
//!
//! The list is cut into one part for each thread. Each part is counted by itself, the counts are summed to where each
//! part's share of each bin starts, and each part is then placed by itself. So the result is stable for any number of
//! parts.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::engine::indexed::cpu::check_indices;
use crate::engine::indexed::job::Indices;
use crate::engine::parts::{Parts, Position, values};
use crate::error::{Result, checked_size};
use crate::memory::Scratch;
use crate::threads::Shared;
use crate::view::RawView;

/// Calls `place(entry, position)` for each of `length` entries, and sets `starts` to where each bin starts and the last
/// one ends. If `bin_of` gives no such bin for some entry, it does neither, and returns false.
///
/// # Safety
/// `starts` has `bins + 1` entries, and `P` can count to `length`.
pub(super) unsafe fn distribute<P: Position>(
    length: usize,
    bins: usize,
    starts: *mut P,
    bin_of: impl Fn(usize) -> usize + Sync,
    place: impl Fn(usize, usize) + Sync,
) -> Result<bool> {
    const TRAFFIC_OF_ENTRY: usize = 32;
    let parts = Parts::new(length, TRAFFIC_OF_ENTRY, bins);
    let memory = Scratch::on_host(checked_size(&[parts.count, bins.max(1), size_of::<P>()])?)?;
    let table = |part: usize| memory.data().cast::<P>().wrapping_add(part * bins);
    let in_range = AtomicBool::new(true);
    // SAFETY: each part has a table of its own, with an entry for each bin.
    unsafe {
        parts.for_each(|part, entries| {
            table(part).write_bytes(0, bins);
            let counts = std::slice::from_raw_parts_mut(table(part), bins);
            for entry in entries {
                let Some(count) = counts.get_mut(bin_of(entry)) else { return in_range.store(false, Relaxed) };
                *count = P::new(count.get() + 1);
            }
        });
        if !in_range.load(Relaxed) {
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
            let cursors = std::slice::from_raw_parts_mut(table(part), bins);
            for entry in entries {
                let cursor = &mut cursors[bin_of(entry)];
                let position = cursor.get();
                *cursor = P::new(position + 1);
                place(entry, position);
            }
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
            let bin_of = |entry: usize| if list[entry].into() < limit { list[entry].get() } else { usize::MAX };
            let place = |entry, position| order.get().add(position).write(P::new(entry));
            distribute::<P>(list.len(), keys.bound.extent, offsets.cast(), bin_of, place)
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
