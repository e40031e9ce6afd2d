//! The sorting order of ranks that fit 32 bits, with no comparisons.
//!
//! An *entry* is one word: a rank above its index. All threads split the entries once by their highest bits, into buckets
//! of about a thousand. Each bucket is then finished in the first-level cache by counting passes from the low digit,
//! whose counts come from one read. So no branch depends on a rank.

use std::mem::MaybeUninit;

use super::counting::{distribute, for_each_bucket};
use crate::engine::parts::{Parts, Row, ScratchList, for_each_in_fours, values};
use crate::engine::simd::{CACHE_LINE, Kernel, Vector, prefetch_near};
use crate::engine::tuning::Settings;
use crate::error::Result;
use crate::threads::Shared;

const FEWEST_DIGIT_BITS: u32 = 8;
const MOST_DIGIT_BITS: u32 = 11;
const DIGITS: usize = 1 << MOST_DIGIT_BITS;
const BUCKET_ENTRIES: usize = 1024;
/// Up to this many entries are compared, which is quicker than clearing the tables.
const FEW_ENTRIES: usize = 48;

fn bit_width(value: usize) -> u32 {
    usize::BITS - value.leading_zeros()
}

/// Writes an index at a position of the order.
///
/// # Safety
/// The order's entries have `WIDTH` bytes, and each of its positions is given once.
unsafe fn placing<const WIDTH: usize>(order: Row) -> impl Fn(usize, usize) + Copy + Sync {
    move |index, position| {
        let order = Row { data: order.at(0), width: WIDTH };
        // SAFETY: no other thread has this position.
        unsafe { order.set_position(position, index) };
        prefetch_near(order.at(position).wrapping_add(CACHE_LINE));
    }
}

/// # Safety
/// `order` is a dense list in host memory with an entry for each rank. There are fewer than 2^32, none above `greatest`.
pub(super) unsafe fn argsort(
    order: Row,
    length: usize,
    greatest: u32,
    settings: Settings,
    rank_at: impl Fn(usize) -> u32 + Copy + Sync,
) -> Result {
    let bits = bit_width(greatest as usize);
    let is_one_digit = bits <= MOST_DIGIT_BITS.min(bit_width(length) + 2);
    let top_bits = if is_one_digit { bits } else { bit_width(length / BUCKET_ENTRIES).min(MOST_DIGIT_BITS) };
    let shift = bits - top_bits;
    let buckets = (u64::from(greatest) >> shift) as usize + 1;
    let mut starts = vec![0u32; buckets + 1];
    let parts = Parts::within(settings, length, buckets);
    if shift == 0 {
        let starts = starts.as_mut_ptr();
        let bucket_of = move |index| rank_at(index) as usize;
        // SAFETY: `starts` has an entry for each bucket and one more, and the width is the order's own.
        let placed = unsafe {
            match order.width {
                4 => distribute(parts, buckets, starts, bucket_of, placing::<4>(order)),
                _ => distribute(parts, buckets, starts, bucket_of, placing::<8>(order)),
            }
        };
        return placed.map(drop);
    }

    // An order of 64 bits holds the entries itself.
    let memory = ScratchList::<u64>::new(if order.width == 8 { length } else { 2 * length })?;
    let entries = Shared(if order.width == 8 { order.data.cast() } else { memory.at(length) });
    let bucket_of = move |index| (u64::from(rank_at(index)) >> shift) as usize;
    // SAFETY: each position comes once.
    let place = move |index: usize, position: usize| unsafe {
        let entry = entries.get().add(position);
        entry.write(u64::from(rank_at(index)) << 32 | index as u64);
        prefetch_near(entry.cast::<u8>().wrapping_add(CACHE_LINE));
    };
    // SAFETY: as above.
    unsafe { distribute(parts, buckets, starts.as_mut_ptr(), bucket_of, place) }?;

    let tier = settings.tier;
    let by_passes = [
        tier.instance::<Finish<1>>(),
        tier.instance::<Finish<2>>(),
        tier.instance::<Finish<3>>(),
        tier.instance::<Finish<4>>(),
    ];
    for_each_bucket(&starts, settings, |task_start, buckets| {
        for bucket in buckets {
            let digit_bits = bit_width(bucket.len()).clamp(FEWEST_DIGIT_BITS, MOST_DIGIT_BITS);
            let unsorted = Unsorted {
                entries: entries.get().wrapping_add(bucket.start),
                spare: memory.at(task_start),
                order: Row { data: order.at(bucket.start), ..order },
                count: bucket.len(),
                bits: shift,
            };
            // SAFETY: the task has the bucket's entries, its part of the order and the spare room to itself.
            unsafe { by_passes[shift.div_ceil(digit_bits) as usize - 1](&unsorted) };
        }
    });
    Ok(())
}

/// Entries whose ranks differ only in their low `bits`, and room for as many. `order` is apart, or is the entries.
struct Unsorted {
    entries: *mut u64,
    spare: *mut u64,
    order: Row,
    count: usize,
    bits: u32,
}

struct Finish<const PASSES: usize>;

impl<const PASSES: usize> Finish<PASSES> {
    /// An even number of passes ends by writing the order, whose entries have `WIDTH` bytes. An odd number leaves the
    /// sorted entries in the spare room.
    #[inline(always)]
    unsafe fn sort<const WIDTH: usize>(&Unsorted { entries, spare, order, count, bits }: &Unsorted) {
        let order = Row { width: WIDTH, ..order };
        let digit_bits = bits.div_ceil(PASSES as u32);
        let digits = 1 << digit_bits;
        let digit = |entry: u64, pass: usize| (entry >> (32 + pass as u32 * digit_bits)) as usize & (digits - 1);
        let mut memory = MaybeUninit::<[[u32; DIGITS]; PASSES]>::uninit();
        let tables = memory.as_mut_ptr().cast::<u32>();
        let cursor = |pass: usize, digit: usize| tables.wrapping_add(pass * DIGITS + digit);
        // SAFETY: each table has an entry for each digit, and the counts keep the cursors below the number of entries.
        unsafe {
            (0..PASSES).for_each(|pass| cursor(pass, 0).write_bytes(0, digits));
            for &entry in values::<u64>(entries.cast(), count) {
                (0..PASSES).for_each(|pass| *cursor(pass, digit(entry, pass)) += 1);
            }
            let mut totals = [0; PASSES];
            for value in 0..digits {
                (0..PASSES).for_each(|pass| totals[pass] += cursor(pass, value).replace(totals[pass]));
            }
            let next_position = |pass: usize, entry: u64| {
                let next = cursor(pass, digit(entry, pass));
                next.replace(*next + 1) as usize
            };
            for pass in 0..PASSES {
                let (from, to) = if pass % 2 == 0 { (entries, spare) } else { (spare, entries) };
                let writes_order = pass + 1 == PASSES && pass % 2 == 1;
                for_each_in_fours(0..count, |number| {
                    let entry = from.add(number).read();
                    match writes_order {
                        true => order.set_position(next_position(pass, entry), index_in(entry)),
                        false => to.add(next_position(pass, entry)).write(entry),
                    }
                });
            }
        }
    }
}

#[inline(always)]
fn index_in(entry: u64) -> usize {
    entry as u32 as usize
}

impl<const PASSES: usize> Kernel for Finish<PASSES> {
    type Args = Unsorted;

    #[inline(always)]
    unsafe fn run<V: Vector>(unsorted: &Unsorted) {
        let Unsorted { entries, spare, order, count, .. } = *unsorted;
        // SAFETY: the caller vouches for the lists. Each entry is read before its place in the order is written.
        unsafe {
            if count <= FEW_ENTRIES {
                // No two entries are equal, so this is stable too.
                std::slice::from_raw_parts_mut(entries, count).sort_unstable();
                return (0..count).for_each(|position| order.set_position(position, index_in(*entries.add(position))));
            }
            if order.width == 4 {
                Self::sort::<4>(unsorted)
            } else {
                Self::sort::<8>(unsorted)
            }
            if PASSES % 2 == 1 {
                (0..count).for_each(|position| order.set_position(position, index_in(*spare.add(position))));
            }
        }
    }
}
