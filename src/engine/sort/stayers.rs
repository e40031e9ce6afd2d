//! Picks, among keys that are nearly sorted, *stayers* whose keys never fall. The others are *movers*.
//!
//! A key's *peak* is the greatest of the three keys after it, which is too low only if all three have moved down. A key
//! that is above its peak, or above the least peak of the next 64 keys, has moved up. Of the others, one that is below
//! the running maximum has moved down. That last test alone makes the pick right; a poor one only costs time.

use crate::engine::simd::{CACHE_LINE, Kernel, Vector, WORD_BITS, prefetch_near};

/// The keys that the pick of one word reads: its own, the next word's, and three more.
const REACH: usize = 2 * WORD_BITS + 3;
const AHEAD_BYTES: usize = 2048;

/// Words of bits, each of which is set for a stayer, and the keys from the first word's on to the last of all.
pub(super) struct Pick {
    pub words: *mut [u64],
    pub keys: *const [u32],
    /// The least and the greatest key that may stay.
    pub lowest: u32,
    pub highest: u32,
}

pub(super) struct PickStayers;

impl Kernel for PickStayers {
    type Args = Pick;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Pick { words, keys, lowest, highest }: &Pick) {
        // SAFETY: the keys outlive the call, and the CPU has `V`'s instructions. Each word is written once.
        unsafe {
            let mut maximum = lowest;
            for number in 0..words.len() {
                let word = (&*keys)[number * WORD_BITS..].first_chunk::<REACH>().map_or(0, |near| {
                    (0..4).for_each(|line| {
                        prefetch_near(near.as_ptr().cast::<u8>().wrapping_add(AHEAD_BYTES + line * CACHE_LINE))
                    });
                    pick_word::<V>(near, highest, &mut maximum)
                });
                words.cast::<u64>().add(number).write(word);
            }
        }
    }
}

/// # Safety
/// The CPU has `V`'s instructions.
#[inline(always)]
unsafe fn pick_word<V: Vector>(keys: &[u32; REACH], highest: u32, maximum: &mut u32) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if V::LANES > 1 {
        // SAFETY: every tier with several lanes has AVX2.
        return unsafe { x86::pick_word(keys, highest, maximum) };
    }
    let peak = |index: usize| keys[index + 1].max(keys[index + 2]).max(keys[index + 3]);
    let ceiling = (WORD_BITS..2 * WORD_BITS).map(peak).fold(highest, u32::min);
    let mut word = 0;
    for (index, &key) in keys[..WORD_BITS].iter().enumerate() {
        let has_moved_up = key > peak(index).min(ceiling);
        *maximum = (*maximum).max(if has_moved_up { 0 } else { key });
        word |= u64::from(key == *maximum) << index;
    }
    word
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{REACH, WORD_BITS};

    /// The same for eight keys at a time. The compiler does not vectorise a running maximum.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(super) fn pick_word(keys: &[u32; REACH], highest: u32, maximum: &mut u32) -> u64 {
        // SAFETY: the slice has the eight keys.
        let eight = |first: usize| unsafe { _mm256_loadu_si256(keys[first..first + 8].as_ptr().cast()) };
        let peaks =
            |first: usize| _mm256_max_epu32(eight(first + 1), _mm256_max_epu32(eight(first + 2), eight(first + 3)));

        let mut ceiling = _mm256_set1_epi32(highest.cast_signed());
        for group in 0..WORD_BITS / 8 {
            ceiling = _mm256_min_epu32(ceiling, peaks(WORD_BITS + 8 * group));
        }
        ceiling = _mm256_min_epu32(ceiling, _mm256_permute2x128_si256::<1>(ceiling, ceiling));
        ceiling = _mm256_min_epu32(ceiling, _mm256_shuffle_epi32::<0b01_00_11_10>(ceiling));
        ceiling = _mm256_min_epu32(ceiling, _mm256_shuffle_epi32::<0b10_11_00_01>(ceiling));

        let mut before = _mm256_set1_epi32(maximum.cast_signed());
        let mut word = 0;
        for first in (0..WORD_BITS / 8).map(|group| 8 * group) {
            let key = eight(first);
            let capped = _mm256_min_epu32(key, _mm256_min_epu32(peaks(first), ceiling));
            let mut running = _mm256_and_si256(key, _mm256_cmpeq_epi32(key, capped));
            // Within each half, and then from the low half into the high one.
            running = _mm256_max_epu32(running, _mm256_slli_si256::<4>(running));
            running = _mm256_max_epu32(running, _mm256_slli_si256::<8>(running));
            let ends = _mm256_shuffle_epi32::<0xff>(running);
            let other_ends = _mm256_permute2x128_si256::<1>(ends, ends);
            running = _mm256_max_epu32(running, _mm256_blend_epi32::<0xf0>(running, other_ends));
            let stays = _mm256_cmpeq_epi32(key, _mm256_max_epu32(running, before));
            before = _mm256_max_epu32(before, _mm256_max_epu32(ends, other_ends));
            word |= (_mm256_movemask_ps(_mm256_castsi256_ps(stays)) as u64) << first;
        }
        *maximum = _mm256_cvtsi256_si32(before).cast_unsigned();
        word
    }
}
