//! Asks for the next panel's memory a little at a time, so that fetching it overlaps the work on this one.
//!
//! The hardware fetches ahead only along a few long streams, and a panel is many short ones. Asking for all of it at
//! once would stall until it had arrived, since a core can wait for only a few dozen lines. So each few lines that are
//! turned or written ask for the same share of the next panel, in the order of its addresses.

use crate::engine::layout::{Cursor, Extents, List, Loop, Loops, MAX_OPERANDS, Nest, Pointers};
use crate::engine::simd::{CACHE_LINE, prefetch};

/// The bits after the binary point in a count of lines.
const FRACTION_BITS: u32 = 24;

/// One operand's part of a panel, as equal stretches of memory with no whole line missing.
#[derive(Clone, Copy, Default)]
struct Stretches {
    operand: usize,
    /// From the panel's origin to the first.
    start: isize,
    bytes: usize,
    /// From one stretch to another, by the first of their strides.
    loops: Loops,
    lines: usize,

    first: *const u8,
    cursor: Cursor,
    /// What is left of the current stretch.
    next_line: *const u8,
    end: *const u8,
    /// Lines to ask for, for each byte of work.
    pace: usize,
    owed: usize,
}

impl Stretches {
    fn measure(&mut self, nest: &Nest, extents: &Extents) {
        self.start = 0;
        self.bytes = nest.cell(self.operand);
        self.loops = Loops::default();
        for &level in nest.loops.order_of(self.operand).iter() {
            let (stride, extent) = (nest.loops[level].strides[self.operand], extents[level]);
            self.start += stride.min(0) * (extent as isize - 1);
            if stride == 0 || (self.loops.is_empty() && stride.unsigned_abs() < self.bytes + CACHE_LINE) {
                self.bytes += stride.unsigned_abs() * (extent - 1);
            } else {
                self.loops.push_merged(Loop { extent, strides: [stride.abs(), 0, 0, 0] });
            }
        }
        self.lines = self.loops.iterations() * (self.bytes.div_ceil(CACHE_LINE) + 1);
    }

    fn restart(&mut self, origin: *const u8, work: usize) {
        self.first = origin.wrapping_offset(self.start);
        self.cursor = Cursor::default();
        self.next_line = line_of(self.first);
        self.end = self.first.wrapping_add(self.bytes);
        self.pace = (self.lines << FRACTION_BITS).div_ceil(work);
    }

    #[inline(always)]
    fn keep_up(&mut self, bytes: usize) {
        self.owed += bytes * self.pace;
        let mut lines = self.owed >> FRACTION_BITS;
        self.owed -= lines << FRACTION_BITS;
        let (mut next_line, mut end) = (self.next_line, self.end);
        while lines > 0 {
            if next_line >= end {
                if !self.cursor.advance(&self.loops) {
                    self.pace = 0;
                    return;
                }
                let start = self.first.wrapping_offset(self.cursor.offsets[0]);
                (next_line, end) = (line_of(start), start.wrapping_add(self.bytes));
            }
            prefetch(next_line);
            next_line = next_line.wrapping_add(CACHE_LINE);
            lines -= 1;
        }
        (self.next_line, self.end) = (next_line, end);
    }
}

fn line_of(address: *const u8) -> *const u8 {
    address.wrapping_sub(address.addr() % CACHE_LINE)
}

pub(super) struct Lookahead {
    operands: List<Stretches, MAX_OPERANDS>,
    /// Of the panel that they were measured for.
    extents: Extents,
}

impl Lookahead {
    pub(super) fn new(wanted: [bool; MAX_OPERANDS]) -> Self {
        let operands = (0..MAX_OPERANDS).filter(|&operand| wanted[operand]);
        Self {
            operands: operands.map(|operand| Stretches { operand, ..Stretches::default() }).collect(),
            extents: [0; _],
        }
    }

    /// Starts on a panel, to be through with it after so many bytes of `work`.
    pub(super) fn aim(&mut self, nest: &Nest, origins: Pointers, extents: &Extents, work: usize) {
        let reshaped = (0..nest.loops.len()).any(|level| self.extents[level] != extents[level]);
        if reshaped {
            self.extents = *extents;
            self.operands.iter_mut().for_each(|stretches| stretches.measure(nest, extents));
        }
        self.operands.iter_mut().for_each(|stretches| stretches.restart(origins[stretches.operand], work));
    }

    #[inline(always)]
    pub(super) fn keep_up(&mut self, work: usize) {
        for stretches in self.operands.iter_mut() {
            stretches.keep_up(work);
        }
    }
}

/// How a kernel reports its progress to its thread's lookahead, if there is one.
#[derive(Clone, Copy)]
pub(crate) struct Progress(pub(super) *mut Lookahead);

impl Progress {
    pub(crate) const UNWATCHED: Self = Self(std::ptr::null_mut());

    /// # Safety
    /// The lookahead still exists, and has no other use at the moment.
    #[inline(always)]
    pub(super) unsafe fn report(self, bytes: usize) {
        // SAFETY: the pointer is null, or to a live lookahead with no other use.
        if let Some(ahead) = unsafe { self.0.as_mut() } {
            ahead.keep_up(bytes);
        }
    }
}
