//! Steers the cache: fetching ahead, and stores that bypass it.
//!
//! Such stores save reading a line before it is overwritten, but only if all of it is.

use std::mem::MaybeUninit;
use std::ptr::copy_nonoverlapping;

use super::tier::{Instance, Kernel, Tier};
use super::vector::{CACHE_LINE, Vector};

/// A copy of this many bytes goes as two halves side by side, to keep more reads in flight. That gains 5 to 10%; three
/// parts lose half, and casts gain nothing.
const PAIRED_BYTES: usize = 64 << 10;

/// Scratch bytes at the start of a cache line.
#[repr(align(64))]
pub(crate) struct Aligned<const N: usize>(MaybeUninit<[u8; N]>);

impl<const N: usize> Aligned<N> {
    pub(crate) const NEW: Self = Self(MaybeUninit::uninit());

    pub(crate) fn data(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

/// Writes finished bytes to the output, through the cache or past it. Dropping it publishes the stores that went past,
/// so each thread makes its own.
pub(crate) struct Writer(Option<Instance<Bytes>>);

#[derive(Clone, Copy)]
pub(crate) struct Bytes {
    pub dst: *mut u8,
    pub src: *const u8,
    pub count: usize,
}

impl Writer {
    pub(crate) fn new(tier: Tier, bypass: bool) -> Self {
        Self(bypass.then(|| tier.instance::<CopyPastCache>()))
    }

    /// # Safety
    /// Both sides are valid, and they do not overlap.
    #[inline]
    pub(crate) unsafe fn write(&self, bytes: Bytes) {
        // SAFETY: the kernel's tier is one that the CPU has, and the caller vouches for the bytes.
        unsafe {
            match self.0 {
                Some(kernel) => kernel(&bytes),
                None => copy_nonoverlapping(bytes.src, bytes.dst, bytes.count),
            }
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.0.is_some() {
            publish();
        }
    }
}

/// # Safety
/// The CPU has `V`'s instructions. Both sides have a line of bytes, and `dst` is the start of one.
#[inline(always)]
pub(crate) unsafe fn write_line<V: Vector>(dst: *mut u8, src: *const u8) {
    for part in 0..CACHE_LINE / V::BYTES {
        // SAFETY: the part lies within the line, so it is aligned.
        unsafe { V::load(src.add(part * V::BYTES)).store_past_cache(dst.add(part * V::BYTES)) }
    }
}

/// The same, 16 bytes at a time, for values that are made in such parts and would cost a shuffle to join.
///
/// # Safety
/// As for [`write_line`].
#[inline(always)]
pub(crate) unsafe fn write_line_by_lanes<V: Vector>(dst: *mut u8, src: *const u8) {
    // Among wide vectors, the baseline's form of this store is slow on some processors.
    #[cfg(target_arch = "x86_64")]
    if V::LANES > 1 {
        use super::vector::LANE;
        for byte in (0..CACHE_LINE / LANE).map(|lane| lane * LANE) {
            // SAFETY: the lane lies within the line, and such a `V` has this instruction.
            unsafe {
                let lane = src.add(byte).cast::<std::arch::x86_64::__m128i>().read_unaligned();
                std::arch::asm!("vmovntdq [{}], {}", in(reg) dst.add(byte), in(xmm_reg) lane, options(nostack, preserves_flags));
            }
        }
        return;
    }
    // SAFETY: the conditions are the same.
    unsafe { write_line::<V>(dst, src) }
}

/// Makes this thread's stores that bypassed the cache visible to others.
pub(crate) fn publish() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// Whole cache lines bypass the cache; partial ones at the ends get plain stores.
struct CopyPastCache;

impl Kernel for CopyPastCache {
    type Args = Bytes;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Bytes { dst, src, count }: &Bytes) {
        let head = dst.align_offset(CACHE_LINE).min(count);
        let tail = count - (count - head) % CACHE_LINE;
        // SAFETY: all three parts lie within both sides, and the middle one starts on a cache line.
        unsafe {
            if head > 0 {
                copy_nonoverlapping(src, dst, head);
            }
            let copy_line = |line: usize| write_line::<V>(dst.add(line), src.add(line));
            let half = if count >= PAIRED_BYTES { (tail - head) / (4 * CACHE_LINE) * (2 * CACHE_LINE) } else { 0 };
            for line in (head..head + half).step_by(2 * CACHE_LINE) {
                for start in [line, line + half] {
                    copy_line(start);
                    copy_line(start + CACHE_LINE);
                }
            }
            let mut line = head + 2 * half;
            while line < tail {
                copy_line(line);
                line += CACHE_LINE;
            }
            if tail < count {
                copy_nonoverlapping(src.add(tail), dst.add(tail), count - tail);
            }
        }
    }
}

/// Asks for the cache line at an address, which need not be valid, as far as the second-level cache.
#[inline(always)]
pub(crate) fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
    }
}

/// The same as far as the first-level cache, for a line that is needed soon.
#[inline(always)]
pub(crate) fn prefetch_near(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}
