//! The sorting order of ranks that fit 32 bits, with no comparisons.
//!
//! An *entry* is one word: a rank above its index. All threads split the entries once by their highest bits, into buckets
//! of about a thousand. Each bucket is then finished in the first-level cache by counting passes from the low digit,
//! whose counts come from one read. So no branch depends on a rank.

use std::mem::MaybeUninit;

use super::counting::{distribute, for_each_bucket};
use crate::engine::parts::{Parts, Row, ScratchList, values};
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
    let bucket_of = move |index| (u64::from(rank_at(index)) >> shift) as usize;
    if shift == 0 {
        // SAFETY: each position comes once.
        let place = move |index, position| unsafe {
            order.set_position(position, index);
            prefetch_near(order.at(position).wrapping_add(CACHE_LINE));
        };
        // SAFETY: `starts` has an entry for each bucket, and one more.
        return unsafe { distribute(parts, buckets, starts.as_mut_ptr(), bucket_of, place) }.map(drop);
    }

    // An order of 64 bits holds the entries itself.
    let memory = ScratchList::<u64>::new(if order.width == 8 { length } else { 2 * length })?;
    let entries = Shared(if order.width == 8 { order.data.cast() } else { memory.at(length) });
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
    /// Returns where the sorted entries are.
    #[inline(always)]
    unsafe fn sort(&Unsorted { entries, spare, count, bits, .. }: &Unsorted) -> *mut u64 {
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
            let (mut from, mut to) = (entries, spare);
            for pass in 0..PASSES {
                for &entry in values::<u64>(from.cast(), count) {
                    let next = cursor(pass, digit(entry, pass));
                    to.add(next.replace(*next + 1) as usize).write(entry);
                }
                std::mem::swap(&mut from, &mut to);
            }
            from
        }
    }
}

impl<const PASSES: usize> Kernel for Finish<PASSES> {
    type Args = Unsorted;

    #[inline(always)]
    unsafe fn run<V: Vector>(unsorted: &Unsorted) {
        let Unsorted { entries, order, count, .. } = *unsorted;
        // SAFETY: the caller vouches for the lists. Each entry is read before its place in the order is written.
        unsafe {
            let sorted = if count > FEW_ENTRIES {
                Self::sort(unsorted)
            } else {
                // No two entries are equal, so this is stable too.
                std::slice::from_raw_parts_mut(entries, count).sort_unstable();
                entries
            };
            if sorted.cast() == order.data {
                return (0..count).for_each(|position| *sorted.add(position) &= u64::from(u32::MAX));
            }
            (0..count).for_each(|position| order.set_position(position, *sorted.add(position) as u32 as usize));
        }
    }
}
