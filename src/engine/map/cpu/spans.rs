//! Writes the spans of a strip past the cache, and fetches ahead while it does.
//!
//! A span seldom ends on a cache line, and a partial line would have to be read from memory, twice. So the end of each
//! span is held back in a *carry*, until the span that continues it completes the line.

use std::ptr::copy_nonoverlapping;

use super::lookahead::Lookahead;
use super::matrices::Axis;
use crate::engine::simd::{CACHE_LINE, Kernel, Vector, write_line};
use crate::engine::tuning::PACE_BYTES;

type CacheLine = [u64; CACHE_LINE / 8];

#[repr(C)]
pub(super) struct Carry {
    /// Starts with the bytes that are held.
    line: CacheLine,
    /// Where they end in the output; null if nothing is held.
    end: *mut u8,
}

/// The first `count` bytes of one line with the rest of another. It works in registers, because reading back what
/// several stores have just written would wait for all the stores that are still on their way past the cache.
#[inline(always)]
fn join(first: &CacheLine, count: usize, rest: &CacheLine) -> CacheLine {
    static MASKS: [[u8; CACHE_LINE]; 2] = [[0xff; CACHE_LINE], [0; CACHE_LINE]];
    // SAFETY: with `count` below a line, a whole line follows.
    let mask = unsafe { MASKS.as_ptr().cast::<u8>().add(CACHE_LINE - count).cast::<CacheLine>().read_unaligned() };
    let mut joined = [0; _];
    for word in 0..joined.len() {
        joined[word] = (first[word] & mask[word]) | (rest[word] & !mask[word]);
    }
    joined
}

impl Carry {
    pub(super) const EMPTY: Self = Self { line: [0; _], end: std::ptr::null_mut() };

    /// Writes what is held, with plain stores.
    ///
    /// # Safety
    /// The output that it belongs to is still valid.
    #[inline(always)]
    pub(super) unsafe fn flush(&mut self) {
        if !self.end.is_null() {
            let held = self.end.addr() % CACHE_LINE;
            // SAFETY: these are the last bytes of that span.
            unsafe { copy_nonoverlapping(self.line.as_ptr().cast(), self.end.sub(held), held) };
            self.end = std::ptr::null_mut();
        }
    }

    /// Writes a span up to its first whole line, and returns how many bytes that is.
    ///
    /// # Safety
    /// The span has at least a line of bytes. If the carry holds any, a line can be read before `src`.
    #[inline(always)]
    unsafe fn start<V: Vector>(&mut self, dst: *mut u8, src: *const u8) -> usize {
        let held = dst.addr() % CACHE_LINE;
        // SAFETY: the held bytes come right before the span.
        unsafe {
            if self.end == dst {
                let joined = join(&self.line, held, &src.sub(held).cast::<CacheLine>().read_unaligned());
                write_line::<V>(dst.sub(held), joined.as_ptr().cast());
                self.end = std::ptr::null_mut();
                return CACHE_LINE - held;
            }
            self.flush();
            if held == 0 {
                return 0;
            }
            copy_nonoverlapping(src, dst, CACHE_LINE - held);
        }
        CACHE_LINE - held
    }
}

/// Equal spans, each with a carry of its own or all with one.
pub(super) struct Spans {
    pub dst: *mut u8,
    pub src: *const u8,
    pub bytes: usize,
    pub axis: Axis,
    /// Whether they may hold their ends back, which takes a readable line on both sides of `src`.
    pub padded: bool,
    pub carry: *mut Carry,
    pub carry_stride: usize,
    pub ahead: *mut Lookahead,
}

/// Needs valid spans that do not overlap, and the sole use of the carries and the lookahead.
pub(super) struct WriteSpans;

impl Kernel for WriteSpans {
    type Args = Spans;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Spans { dst, src, bytes, axis, padded, carry, carry_stride, ahead }: &Spans) {
        // SAFETY: the caller vouches for the memory; every access lies within a span.
        unsafe {
            let ahead = &mut *ahead;
            for index in 0..axis.extent {
                let (dst, src) = (dst.offset(index as isize * axis.dst), src.offset(index as isize * axis.src));
                let carry = &mut *carry.add(index * carry_stride);
                if bytes < CACHE_LINE {
                    copy_nonoverlapping(src, dst, bytes);
                    continue;
                }
                let mut done = carry.start::<V>(dst, src);
                let mut unreported = bytes;
                while done + CACHE_LINE <= bytes {
                    let part = PACE_BYTES.min(unreported);
                    ahead.keep_up(part);
                    unreported -= part;
                    let end = bytes.min(done + PACE_BYTES);
                    while done + CACHE_LINE <= end {
                        write_line::<V>(dst.add(done), src.add(done));
                        done += CACHE_LINE;
                    }
                }
                if done < bytes && padded {
                    carry.line = src.add(done).cast::<CacheLine>().read_unaligned();
                    carry.end = dst.add(bytes);
                } else if done < bytes {
                    copy_nonoverlapping(src.add(done), dst.add(done), bytes - done);
                }
            }
        }
    }
}
