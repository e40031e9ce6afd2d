//! Carries one row of numbers from one spacing, type and byte order to another.

use super::formula::Computation;
use super::program::Program;
use crate::engine::simd::{Aligned, Tier};

/// A cast goes this many elements at a time, through buffers on the stack.
const STRIP: usize = 256;
const WIDEST: usize = 8;

/// How the numbers of a row lie.
#[derive(Clone, Copy)]
pub(crate) struct Spacing {
    /// 1, 2, 4 or 8.
    pub bytes: usize,
    pub step: isize,
    pub swapped: bool,
}

impl Spacing {
    pub(crate) fn dense(bytes: usize) -> Self {
        Self { bytes, step: bytes as isize, swapped: false }
    }

    pub(crate) fn is_dense(self) -> bool {
        self.step == self.bytes as isize && !self.swapped
    }
}

pub(crate) struct Conveyor {
    pub to: Spacing,
    pub from: Spacing,
    program: Option<Program>,
}

impl Conveyor {
    pub(crate) fn new(to: Spacing, from: Spacing, cast: Option<Computation>, tier: Tier) -> Self {
        Self { to, from, program: cast.map(|cast| Program::new(&cast, tier)) }
    }

    /// Whether the source can stand for the result.
    pub(crate) fn changes_nothing(&self) -> bool {
        self.program.is_none() && self.from.is_dense() && self.to.is_dense()
    }

    /// # Safety
    /// Both rows have `count` numbers, and lie apart.
    pub(crate) unsafe fn run(&self, dst: *mut u8, src: *mut u8, count: usize) {
        let Self { to, from, .. } = *self;
        // SAFETY: the caller vouches for the memory; a strip fits each buffer.
        unsafe {
            let Some(program) = &self.program else { return copy_row(dst, to, src, from, count) };
            let mut buffers = [Aligned::<{ STRIP * WIDEST }>::NEW; 2];
            for first in (0..count).step_by(STRIP) {
                let count = STRIP.min(count - first);
                let (dst, src) = (dst.offset(first as isize * to.step), src.offset(first as isize * from.step));
                let input = if from.is_dense() { src } else { buffers[0].data() };
                let output = if to.is_dense() { dst } else { buffers[1].data() };
                if input != src {
                    copy_row(input, Spacing::dense(from.bytes), src, from, count);
                }
                program.run([output, input, input, input], count);
                if output != dst {
                    copy_row(dst, to, output, Spacing::dense(to.bytes), count);
                }
            }
        }
    }
}

/// Eight numbers at a time, since the loop would cost as much as they do.
#[inline(always)]
unsafe fn copy_words<W: Copy>(dst: *mut u8, to: isize, src: *const u8, from: isize, count: isize, change: fn(W) -> W) {
    // SAFETY: both rows have `count` words at these steps.
    unsafe {
        let read = |index: isize| change(src.offset(index * from).cast::<W>().read_unaligned());
        let write = |index: isize, word| dst.offset(index * to).cast::<W>().write_unaligned(word);
        for first in (0..count / 8).map(|group| 8 * group) {
            (first..first + 8).for_each(|index| write(index, read(index)));
        }
        (count / 8 * 8..count).for_each(|index| write(index, read(index)));
    }
}

/// # Safety
/// Both rows have `count` numbers of one size, and lie apart.
pub(crate) unsafe fn copy_row(dst: *mut u8, to: Spacing, src: *const u8, from: Spacing, count: usize) {
    macro_rules! copy_as {
        ($word:ty, $change:expr) => {
            copy_words::<$word>(dst, to.step, src, from.step, count as isize, $change)
        };
    }
    use std::convert::identity;
    // SAFETY: the word has the size of the rows' numbers.
    unsafe {
        match (to.bytes, to.swapped != from.swapped) {
            (1, _) => copy_as!(u8, identity),
            (2, false) => copy_as!(u16, identity),
            (4, false) => copy_as!(u32, identity),
            (_, false) => copy_as!(u64, identity),
            (2, true) => copy_as!(u16, u16::swap_bytes),
            (4, true) => copy_as!(u32, u32::swap_bytes),
            (_, true) => copy_as!(u64, u64::swap_bytes),
        }
    }
}
