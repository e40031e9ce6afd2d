//! The few vector operations that the compiler does not find. Shuffles stay within 16-byte lanes, so one algorithm
//! serves every width: a wider vector just works on more places at once.

#![allow(unsafe_op_in_unsafe_fn, reason = "each method is a few instructions, under the one condition of `Vector`")]

use wide::bytemuck::cast;
use wide::{u8x16, u16x8, u32x4, u64x2};

pub(crate) const LANE: usize = 16;
pub(crate) const CACHE_LINE: usize = 64;

/// Every method is unsafe because the CPU must have the type's instructions, and pointers must be valid for the
/// bytes moved. Only `store_past_cache` needs alignment.
pub(crate) trait Vector: Copy {
    /// The next narrower type, or itself.
    type Half: Vector;
    const LANES: usize;
    const BYTES: usize = Self::LANES * LANE;

    /// Loads lane `k` from `at(k)`.
    unsafe fn load_lanes(at: impl Fn(usize) -> *const u8) -> Self;

    /// Stores lane `k` at `at(k)`.
    unsafe fn store_lanes(self, at: impl Fn(usize) -> *mut u8);

    unsafe fn store_past_cache(self, to: *mut u8);

    /// Within each lane, alternates the `SIZE`-byte elements of `self` and `other`.
    unsafe fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2];

    /// Undoes [`Self::zip`]. Zipping rotates the bits of an element's index, so enough of it comes full circle.
    #[inline(always)]
    unsafe fn unzip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
        let mut pair = [self, other];
        for _ in 0..(LANE / SIZE).ilog2() {
            pair = pair[0].zip::<SIZE>(pair[1]);
        }
        pair
    }

    /// Lane `i` of vector `j` becomes lane `j` of vector `i`, among the first `LANES` vectors.
    #[inline(always)]
    unsafe fn swap_lanes(vectors: [Self; 4]) -> [Self; 4] {
        vectors
    }

    /// Within each lane, byte `k` becomes the one at `indices[k]`, or zero if that has its top bit set. The baseline has
    /// no instruction for it.
    #[inline(always)]
    unsafe fn pick(self, _indices: Self) -> Self {
        unreachable!("only the wider tiers pick bytes")
    }

    unsafe fn or(self, other: Self) -> Self;

    #[inline(always)]
    unsafe fn lane(self, index: usize) -> Baseline {
        (&raw const self).cast::<Baseline>().add(index).read()
    }

    /// Converts `N` halves, if there are instructions for that many. False if it did nothing.
    #[inline(always)]
    unsafe fn widen_halves<const N: usize>(_singles: *mut f32, _halves: *const u16) -> bool {
        false
    }

    /// Undoes [`Self::widen_halves`], rounding to nearest even.
    #[inline(always)]
    unsafe fn round_to_halves<const N: usize>(_halves: *mut u16, _singles: *const f32) -> bool {
        false
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        from.cast::<Self>().read_unaligned()
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        to.cast::<Self>().write_unaligned(self)
    }
}

/// SSE2 or NEON.
pub(crate) type Baseline = u8x16;

impl Vector for Baseline {
    type Half = Self;
    const LANES: usize = 1;

    #[inline(always)]
    unsafe fn load_lanes(at: impl Fn(usize) -> *const u8) -> Self {
        Self::load(at(0))
    }

    #[inline(always)]
    unsafe fn store_lanes(self, at: impl Fn(usize) -> *mut u8) {
        self.store(at(0))
    }

    #[inline(always)]
    unsafe fn or(self, other: Self) -> Self {
        self | other
    }

    #[inline(always)]
    unsafe fn store_past_cache(self, to: *mut u8) {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_stream_si128(to.cast(), cast(self));
        #[cfg(not(target_arch = "x86_64"))]
        self.store(to);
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

    /// NEON has instructions for it. The rounds of zips would also take LLVM exponential time to compile there.
    #[cfg(target_arch = "aarch64")]
    #[inline(always)]
    unsafe fn unzip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
        use std::arch::aarch64::*;
        use std::mem::transmute;
        macro_rules! unzip_as {
            ($lanes:ty, $evens:ident, $odds:ident) => {{
                let [a, b] = transmute::<[Self; 2], [$lanes; 2]>([self, other]);
                transmute::<[$lanes; 2], [Self; 2]>([$evens(a, b), $odds(a, b)])
            }};
        }
        // SAFETY: every aarch64 CPU that runs Linux has NEON, and any 16 bytes are a vector of any of these types.
        unsafe {
            match SIZE {
                1 => unzip_as!(uint8x16_t, vuzp1q_u8, vuzp2q_u8),
                2 => unzip_as!(uint16x8_t, vuzp1q_u16, vuzp2q_u16),
                4 => unzip_as!(uint32x4_t, vuzp1q_u32, vuzp2q_u32),
                _ => unzip_as!(uint64x2_t, vuzp1q_u64, vuzp2q_u64),
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) use x86::{Avx2, Avx512};

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{LANE, Vector};

    pub(crate) type Avx2 = __m256i;
    pub(crate) type Avx512 = __m512i;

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
        ($stream:ident, $shuffle:ident, $or:ident, $($size:pat => $low:ident $high:ident),+) => {
            #[inline(always)]
            unsafe fn store_past_cache(self, to: *mut u8) {
                $stream(to.cast(), self)
            }

            #[inline(always)]
            unsafe fn pick(self, indices: Self) -> Self {
                $shuffle(self, indices)
            }

            #[inline(always)]
            unsafe fn or(self, other: Self) -> Self {
                $or(self, other)
            }

            #[inline(always)]
            unsafe fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
                match SIZE { $($size => [$low(self, other), $high(self, other)]),+ }
            }

            #[inline(always)]
            unsafe fn unzip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
                let indices = Self::load_lanes(|_| const { &evens_first(SIZE) }.as_ptr());
                    $shuffle(self, indices).zip::<8>($shuffle(other, indices))
            }
        };
    }

    impl Vector for Avx2 {
        type Half = super::Baseline;
        const LANES: usize = 2;

        #[inline(always)]
        unsafe fn load_lanes(at: impl Fn(usize) -> *const u8) -> Self {
            _mm256_loadu2_m128i(at(1).cast(), at(0).cast())
        }

        #[inline(always)]
        unsafe fn store_lanes(self, at: impl Fn(usize) -> *mut u8) {
            _mm256_storeu2_m128i(at(1).cast(), at(0).cast(), self)
        }

        #[inline(always)]
        unsafe fn widen_halves<const N: usize>(singles: *mut f32, halves: *const u16) -> bool {
            for at in (0..N / 8).map(|group| 8 * group) {
                _mm256_storeu_ps(singles.add(at), _mm256_cvtph_ps(_mm_loadu_si128(halves.add(at).cast())))
            }
            N.is_multiple_of(8)
        }

        #[inline(always)]
        unsafe fn round_to_halves<const N: usize>(halves: *mut u16, singles: *const f32) -> bool {
            for at in (0..N / 8).map(|group| 8 * group) {
                let rounded = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_loadu_ps(singles.add(at)));
                _mm_storeu_si128(halves.add(at).cast(), rounded);
            }
            N.is_multiple_of(8)
        }

        #[inline(always)]
        unsafe fn swap_lanes([a, b, ..]: [Self; 4]) -> [Self; 4] {
            [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b), a, b]
        }

        shared_methods!(
            _mm256_stream_si256, _mm256_shuffle_epi8, _mm256_or_si256,
            1 => _mm256_unpacklo_epi8 _mm256_unpackhi_epi8,
            2 => _mm256_unpacklo_epi16 _mm256_unpackhi_epi16,
            4 => _mm256_unpacklo_epi32 _mm256_unpackhi_epi32,
            _ => _mm256_unpacklo_epi64 _mm256_unpackhi_epi64
        );
    }

    impl Vector for Avx512 {
        type Half = Avx2;
        const LANES: usize = 4;

        #[inline(always)]
        unsafe fn load_lanes(at: impl Fn(usize) -> *const u8) -> Self {
            let (low, high) = (Avx2::load_lanes(&at), Avx2::load_lanes(|lane| at(lane + 2)));
            _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
        }

        #[inline(always)]
        unsafe fn store_lanes(self, at: impl Fn(usize) -> *mut u8) {
            _mm512_castsi512_si256(self).store_lanes(&at);
            _mm512_extracti64x4_epi64::<1>(self).store_lanes(|lane| at(lane + 2));
        }

        #[inline(always)]
        unsafe fn widen_halves<const N: usize>(singles: *mut f32, halves: *const u16) -> bool {
            for at in (0..N / 16).map(|group| 16 * group) {
                _mm512_storeu_ps(singles.add(at), _mm512_cvtph_ps(_mm256_loadu_si256(halves.add(at).cast())));
            }
            N.is_multiple_of(16) || Avx2::widen_halves::<N>(singles, halves)
        }

        #[inline(always)]
        unsafe fn round_to_halves<const N: usize>(halves: *mut u16, singles: *const f32) -> bool {
            for at in (0..N / 16).map(|group| 16 * group) {
                let rounded = _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm512_loadu_ps(singles.add(at)));
                _mm256_storeu_si256(halves.add(at).cast(), rounded);
            }
            N.is_multiple_of(16) || Avx2::round_to_halves::<N>(halves, singles)
        }

        #[inline(always)]
        unsafe fn swap_lanes(mut vectors: [Self; 4]) -> [Self; 4] {
            const EVEN: i32 = 0b10_00_10_00;
            const ODD: i32 = 0b11_01_11_01;
            for _ in 0..2 {
                let [a, b, c, d] = vectors;
                vectors = [
                    _mm512_shuffle_i32x4::<EVEN>(a, b),
                    _mm512_shuffle_i32x4::<EVEN>(c, d),
                    _mm512_shuffle_i32x4::<ODD>(a, b),
                    _mm512_shuffle_i32x4::<ODD>(c, d),
                ];
            }
            vectors
        }

        shared_methods!(
            _mm512_stream_si512, _mm512_shuffle_epi8, _mm512_or_si512,
            1 => _mm512_unpacklo_epi8 _mm512_unpackhi_epi8,
            2 => _mm512_unpacklo_epi16 _mm512_unpackhi_epi16,
            4 => _mm512_unpacklo_epi32 _mm512_unpackhi_epi32,
            _ => _mm512_unpacklo_epi64 _mm512_unpackhi_epi64
        );
    }
}
