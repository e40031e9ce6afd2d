//! Closes and opens gaps in a row, 64 elements at a time, by a word with a bit for each.
//!
//! From AVX2 on, a table turns each few bits into a shuffle. The baseline moves every element, and steps on by its bit.
//! So no branch depends on the bits, and there is no list of indices. Elements of other widths go in runs.
//!
//! `WIDTH` is the bytes in an element, or 0 for any `width`.

use std::ptr::copy;

use super::cache::prefetch_near;
use super::vector::{CACHE_LINE, Vector};

/// The elements that a word has bits for.
pub(crate) const WORD_BITS: usize = 64;
/// How far the elements are fetched ahead.
const AHEAD_BYTES: usize = 2048;

/// The low `count` bits, or all.
#[inline(always)]
pub(crate) fn low_bits(count: usize) -> u64 {
    if count < WORD_BITS { (1 << count) - 1 } else { u64::MAX }
}

/// Packs those of the `count` elements at `from` whose bits are set, from `to` on, and returns their end. A word has no
/// bits beyond `count`, of which it takes at most 64.
///
/// # Safety
/// The CPU has `V`'s instructions. `to` has room for all the elements, of which it may get junk. It is apart from
/// `from`, or not after it: no store passes the end of the load before it.
#[inline(always)]
pub(crate) unsafe fn close_gaps<V: Vector, const WIDTH: usize>(
    mut to: *mut u8,
    from: *const u8,
    word: u64,
    count: usize,
    width: usize,
) -> *mut u8 {
    // SAFETY: every load lies within the elements, and every store within as many from `to`.
    unsafe {
        if WIDTH == 0 || count < WORD_BITS {
            let mut rest = word;
            while rest != 0 {
                let first = rest.trailing_zeros() as usize;
                let run = (rest >> first).trailing_ones() as usize;
                copy(from.add(first * width), to, run * width);
                to = to.add(run * width);
                rest &= !low_bits(first + run);
            }
            return to;
        }
        (0..WIDTH).for_each(|line| prefetch_near(from.wrapping_add(AHEAD_BYTES + line * CACHE_LINE)));
        let lanes = lanes::<V, WIDTH>();
        for group in 0..WORD_BITS / lanes {
            let bits = word >> (group * lanes) & low_bits(lanes);
            shuffle::<V, WIDTH, false>(to, from.add(group * lanes * WIDTH), bits);
            to = to.add(bits.count_ones() as usize * WIDTH);
        }
    }
    to
}

/// The reverse, backwards: spreads the elements that end at `end` over those of the `count` places at `to` whose bits
/// are set, and returns their start. The other places may get junk.
///
/// # Safety
/// The CPU has `V`'s instructions. Both are in one row, and the elements start at or before `to`.
#[inline(always)]
pub(crate) unsafe fn open_gaps<V: Vector, const WIDTH: usize>(
    to: *mut u8,
    mut end: *const u8,
    word: u64,
    count: usize,
    width: usize,
) -> *const u8 {
    // SAFETY: every store lies within the places, and every load ends no later than the store that follows it.
    unsafe {
        if WIDTH == 0 || count < WORD_BITS {
            let mut rest = word;
            while rest != 0 {
                let last = rest.ilog2() as usize;
                let run = (rest << rest.leading_zeros()).leading_ones() as usize;
                end = end.sub(run * width);
                copy(end, to.add((last + 1 - run) * width), run * width);
                rest &= low_bits(last + 1 - run);
            }
            return end;
        }
        (0..WIDTH).for_each(|line| prefetch_near(end.wrapping_sub(AHEAD_BYTES + line * CACHE_LINE)));
        let lanes = lanes::<V, WIDTH>();
        for group in (0..WORD_BITS / lanes).rev() {
            let bits = word >> (group * lanes) & low_bits(lanes);
            end = end.sub(bits.count_ones() as usize * WIDTH);
            shuffle::<V, WIDTH, true>(to.add(group * lanes * WIDTH), end, bits);
        }
    }
    end
}

/// The elements in one shuffle.
#[inline(always)]
const fn lanes<V: Vector, const WIDTH: usize>() -> usize {
    match WIDTH {
        _ if V::LANES == 1 => 1,
        1..=4 => 8,
        8 => 4,
        _ => 1,
    }
}

/// # Safety
/// The CPU has `V`'s instructions, and both sides have [`lanes`] elements.
#[inline(always)]
unsafe fn shuffle<V: Vector, const WIDTH: usize, const OPENS: bool>(to: *mut u8, from: *const u8, _bits: u64) {
    // SAFETY: several lanes are only asked for from AVX2 on.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if lanes::<V, WIDTH>() > 1 {
            return x86::shuffle::<WIDTH, OPENS>(to, from, _bits as u8);
        }
        copy(from, to, WIDTH);
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    /// For each pattern of bits, where each unit of the result comes from, when an element has `parts` units.
    const fn orders<const UNITS: usize>(parts: usize, opens: bool) -> [[u8; UNITS]; 256] {
        let mut table = [[0; UNITS]; 256];
        let mut entry = 0;
        while entry < 256 * UNITS {
            let (bits, unit) = (entry / UNITS, entry % UNITS);
            let lane = unit / parts;
            let packed = (bits & ((1 << lane) - 1)).count_ones() as usize * parts + unit % parts;
            match (bits >> lane & 1, opens) {
                (0, _) => {}
                (_, true) => table[bits][unit] = packed as u8,
                (_, false) => table[bits][packed] = unit as u8,
            }
            entry += 1;
        }
        table
    }

    static SINGLES: [[[u8; 8]; 256]; 2] = [orders(1, false), orders(1, true)];
    static PAIRS: [[[u8; 16]; 256]; 2] = [orders(2, false), orders(2, true)];

    /// # Safety
    /// The CPU has AVX2. Both sides have eight elements, or four of 8 bytes.
    #[inline(always)]
    pub(super) unsafe fn shuffle<const WIDTH: usize, const OPENS: bool>(to: *mut u8, from: *const u8, bits: u8) {
        let singles = SINGLES[usize::from(OPENS)][usize::from(bits)].as_ptr();
        let pairs = PAIRS[usize::from(OPENS)][usize::from(bits)].as_ptr();
        // SAFETY: each load and store has the size of those elements, or of the table's entry.
        unsafe {
            match WIDTH {
                1 => _mm_storeu_si64(to, _mm_shuffle_epi8(_mm_loadu_si64(from), _mm_loadu_si64(singles))),
                2 => {
                    let shuffled = _mm_shuffle_epi8(_mm_loadu_si128(from.cast()), _mm_loadu_si128(pairs.cast()));
                    _mm_storeu_si128(to.cast(), shuffled);
                }
                _ => {
                    let order = _mm256_cvtepu8_epi32(_mm_loadu_si64(if WIDTH == 4 { singles } else { pairs }));
                    _mm256_storeu_si256(to.cast(), _mm256_permutevar8x32_epi32(_mm256_loadu_si256(from.cast()), order));
                }
            }
        }
    }
}
