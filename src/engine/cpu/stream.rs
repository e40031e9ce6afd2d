//! Stores that go past the cache, and prefetches.

use super::tier::{Instance, Kernel, Tier};
use super::tuning::PAIRED_BYTES;
use super::vector::{CACHE_LINE, Vector};

/// Scratch bytes at the start of a cache line.
#[repr(align(64))]
pub(super) struct Aligned<const N: usize>(std::mem::MaybeUninit<[u8; N]>);

impl<const N: usize> Aligned<N> {
    pub(super) const NEW: Self = Self(std::mem::MaybeUninit::uninit());

    pub(super) fn data(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

/// Writes finished bytes to the output, with or without the cache. Dropping it publishes streamed stores, so each
/// thread makes its own.
pub(super) struct Writer(Option<Instance<Span>>);

struct Span {
    dst: *mut u8,
    src: *const u8,
    bytes: usize,
}

impl Writer {
    pub(super) fn new(tier: Tier, streaming: bool) -> Self {
        Self(streaming.then(|| tier.instance::<StreamCopy>()))
    }

    /// # Safety
    /// Both spans are valid, and they do not overlap.
    #[inline]
    pub(super) unsafe fn write(&self, dst: *mut u8, src: *const u8, bytes: usize) {
        // SAFETY: passed on from the caller.
        unsafe {
            match self.0 {
                Some(stream) => stream(&Span { dst, src, bytes }),
                None => std::ptr::copy_nonoverlapping(src, dst, bytes),
            }
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        if self.0.is_some() {
            // SAFETY: every x86-64 CPU has the instruction.
            unsafe { std::arch::x86_64::_mm_sfence() }
        }
    }
}

/// The bytes from `pointer` to the next cache line.
#[inline]
pub(super) fn to_next_line(pointer: *const u8) -> usize {
    pointer.addr().wrapping_neg() % CACHE_LINE
}

/// Asks for the cache line at an address, which need not be valid.
#[inline(always)]
pub(super) fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
    }
}

/// Streams the whole cache lines of a span; partial ones at its ends get plain stores.
struct StreamCopy;

impl Kernel for StreamCopy {
    type Args = Span;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Span { dst, src, bytes }: &Span) {
        let head = to_next_line(dst).min(bytes);
        let tail = bytes - (bytes - head) % CACHE_LINE;
        // SAFETY: all three parts lie within the spans, and the middle one starts on a cache line.
        unsafe {
            if head > 0 {
                std::ptr::copy_nonoverlapping(src, dst, head);
            }
            let stream_line = |line: usize| {
                for part in 0..CACHE_LINE / V::BYTES {
                    V::load(src.add(line + part * V::BYTES)).stream(dst.add(line + part * V::BYTES));
                }
            };
            let half = if bytes >= PAIRED_BYTES { (tail - head) / (4 * CACHE_LINE) * (2 * CACHE_LINE) } else { 0 };
            for line in (head..head + half).step_by(2 * CACHE_LINE) {
                for start in [line, line + half] {
                    stream_line(start);
                    stream_line(start + CACHE_LINE);
                }
            }
            let mut line = head + 2 * half;
            while line < tail {
                stream_line(line);
                line += CACHE_LINE;
            }
            if tail < bytes {
                std::ptr::copy_nonoverlapping(src.add(tail), dst.add(tail), bytes - tail);
            }
        }
    }
}
