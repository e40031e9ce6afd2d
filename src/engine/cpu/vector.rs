//! The few vector operations that moving data needs. Shuffles stay within 16-byte lanes, so one algorithm serves
//! every width: a wider vector just works on more places at once.

use wide::bytemuck::cast;
use wide::{u8x16, u16x8, u32x4, u64x2};

pub(super) const LANE: usize = 16;
pub(super) const CACHE_LINE: usize = 64;

/// Every method is unsafe because the CPU must have the type's instructions, and pointers must be valid for the
/// bytes moved. Only `stream` needs alignment.
pub(super) trait Vector: Copy {
    const LANES: usize;
    const BYTES: usize = Self::LANES * LANE;

    /// Loads lane `k` from `at(k)`.
    unsafe fn load_lanes(at: impl Fn(usize) -> *const u8) -> Self;

    /// Stores lane `k` at `at(k)`.
    unsafe fn store_lanes(self, at: impl Fn(usize) -> *mut u8);

    /// Stores past the cache.
    unsafe fn stream(self, to: *mut u8);

    /// Within each lane, alternates the `SIZE`-byte elements of `self` and `other`.
    unsafe fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2];

    /// Undoes [`Self::zip`]. Zipping rotates the bits of an element's index, so enough of it comes full circle.
    #[inline(always)]
    unsafe fn unzip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
        let mut pair = [self, other];
        for _ in 0..(LANE / SIZE).ilog2() {
            // SAFETY: passed on from the caller.
            pair = unsafe { pair[0].zip::<SIZE>(pair[1]) };
        }
        pair
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        // SAFETY: passed on from the caller.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: passed on from the caller.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }
}

/// SSE2 or NEON.
pub(super) type Baseline = u8x16;

impl Vector for Baseline {
    const LANES: usize = 1;

    #[inline(always)]
    unsafe fn load_lanes(at: impl Fn(usize) -> *const u8) -> Self {
        // SAFETY: passed on from the caller.
        unsafe { Self::load(at(0)) }
    }

    #[inline(always)]
    unsafe fn store_lanes(self, at: impl Fn(usize) -> *mut u8) {
        // SAFETY: passed on from the caller.
        unsafe { self.store(at(0)) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        // SAFETY: passed on from the caller.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::x86_64::_mm_stream_si128(to.cast(), cast(self));
            #[cfg(not(target_arch = "x86_64"))]
            self.store(to);
        }
    }

    #[inline(always)]
    unsafe fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
        macro_rules! zip_as {
            ($type:ty) => {{
                let (a, b): ($type, $type) = (cast(self), cast(other));
                [cast(a.interleave_low(b)), cast(a.interleave_high(b))]
            }};
        }
        match SIZE {
            1 => zip_as!(u8x16),
            2 => zip_as!(u16x8),
            4 => zip_as!(u32x4),
            _ => zip_as!(u64x2),
        }
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) use x86::{Avx2, Avx512};

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{LANE, Vector};

    pub(in super::super) type Avx2 = __m256i;
    pub(in super::super) type Avx512 = __m512i;

    /// Byte indices that bring a lane's even elements to its low half, and its odd ones to the high half.
    const fn evens_first(size: usize) -> [u8; LANE] {
        let (mut indices, mut byte) = ([0; LANE], 0);
        while byte < LANE {
            indices[byte] = ((byte % 8 / size * 2 + byte / 8) * size + byte % size) as u8;
            byte += 1;
        }
        indices
    }

    macro_rules! shared_methods {
        ($stream:ident, $shuffle:ident, $($size:pat => $low:ident $high:ident),+) => {
            #[inline(always)]
            unsafe fn stream(self, to: *mut u8) {
                // SAFETY: passed on from the caller.
                unsafe { $stream(to.cast(), self) }
            }

            #[inline(always)]
            unsafe fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
                // SAFETY: passed on from the caller.
                unsafe { match SIZE { $($size => [$low(self, other), $high(self, other)]),+ } }
            }

            #[inline(always)]
            unsafe fn unzip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
                // SAFETY: passed on from the caller; the indices are one lane long.
                unsafe {
                    let indices = Self::load_lanes(|_| const { &evens_first(SIZE) }.as_ptr());
                    $shuffle(self, indices).zip::<8>($shuffle(other, indices))
                }
            }
        };
    }

    impl Vector for Avx2 {
        const LANES: usize = 2;

        #[inline(always)]
        unsafe fn load_lanes(at: impl Fn(usize) -> *const u8) -> Self {
            // SAFETY: passed on from the caller.
            unsafe { _mm256_loadu2_m128i(at(1).cast(), at(0).cast()) }
        }

        #[inline(always)]
        unsafe fn store_lanes(self, at: impl Fn(usize) -> *mut u8) {
            // SAFETY: passed on from the caller.
            unsafe { _mm256_storeu2_m128i(at(1).cast(), at(0).cast(), self) }
        }

        shared_methods!(
            _mm256_stream_si256, _mm256_shuffle_epi8,
            1 => _mm256_unpacklo_epi8 _mm256_unpackhi_epi8,
            2 => _mm256_unpacklo_epi16 _mm256_unpackhi_epi16,
            4 => _mm256_unpacklo_epi32 _mm256_unpackhi_epi32,
            _ => _mm256_unpacklo_epi64 _mm256_unpackhi_epi64
        );
    }

    impl Vector for Avx512 {
        const LANES: usize = 4;

        #[inline(always)]
        unsafe fn load_lanes(at: impl Fn(usize) -> *const u8) -> Self {
            // SAFETY: passed on from the caller.
            unsafe {
                let (low, high) = (Avx2::load_lanes(&at), Avx2::load_lanes(|lane| at(lane + 2)));
                _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
            }
        }

        #[inline(always)]
        unsafe fn store_lanes(self, at: impl Fn(usize) -> *mut u8) {
            // SAFETY: passed on from the caller.
            unsafe {
                _mm512_castsi512_si256(self).store_lanes(&at);
                _mm512_extracti64x4_epi64::<1>(self).store_lanes(|lane| at(lane + 2));
            }
        }

        shared_methods!(
            _mm512_stream_si512, _mm512_shuffle_epi8,
            1 => _mm512_unpacklo_epi8 _mm512_unpackhi_epi8,
            2 => _mm512_unpacklo_epi16 _mm512_unpackhi_epi16,
            4 => _mm512_unpacklo_epi32 _mm512_unpackhi_epi32,
            _ => _mm512_unpacklo_epi64 _mm512_unpackhi_epi64
        );
    }
}
