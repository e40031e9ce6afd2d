//! Moves a matrix of cells, which are runs of any number of bytes, from one layout to another.

use std::ptr::copy_nonoverlapping;

use super::shuffle::{self, Swap};
use super::tier::{Kernel, Tier};
use super::vector::Vector;

/// Where the cells of a matrix are.
#[derive(Clone, Copy)]
pub(super) struct Grid<'a> {
    pub base: *mut u8,
    pub row_step: isize,
    pub column_step: isize,
    /// The offset of each column, in place of the step. Only a source has them.
    pub column_offsets: Option<&'a [isize]>,
}

impl Grid<'_> {
    /// Rows of adjacent cells, `pitch` bytes apart.
    pub(super) fn packed(base: *mut u8, cell: usize, pitch: usize) -> Self {
        Self { base, row_step: pitch as isize, column_step: cell as isize, column_offsets: None }
    }

    #[inline(always)]
    pub(super) fn at(&self, row: usize, column: usize) -> *mut u8 {
        let across = self.column_offsets.map_or(column as isize * self.column_step, |offsets| offsets[column]);
        self.base.wrapping_offset(row as isize * self.row_step + across)
    }
}

pub(super) struct Move<'a> {
    pub dst: Grid<'a>,
    pub src: Grid<'a>,
    pub rows: usize,
    pub columns: usize,
    pub cell: usize,
}

impl Move<'_> {
    /// # Safety
    /// Both matrices are valid, and they do not overlap.
    pub(super) unsafe fn run(&self, tier: Tier) {
        let Self { dst, src, rows, columns, cell } = *self;
        // Picking one component of interleaved items is a de-interleave too.
        if dst.column_step == cell as isize && (rows == 1 || src.row_step == cell as isize) {
            let swap = Swap {
                dst: dst.base,
                dst_pitch: dst.row_step,
                src: src.base,
                src_pitch: src.column_step,
                src_offsets: src.column_offsets.map_or(std::ptr::null(), <[isize]>::as_ptr),
                lines: columns,
                length: rows,
            };
            if let Some(kernel) = shuffle::select(cell, &swap, tier) {
                // SAFETY: the same two matrices, in a shape that the kernel takes.
                return unsafe { kernel(&swap) };
            }
        }
        let kernel = match cell {
            1 => tier.instance::<OneByOne<1, true>>(),
            2 => tier.instance::<OneByOne<2, true>>(),
            4 => tier.instance::<OneByOne<4, true>>(),
            8 => tier.instance::<OneByOne<8, true>>(),
            16 => tier.instance::<OneByOne<16, true>>(),
            3 => tier.instance::<OneByOne<2, false>>(),
            5..8 => tier.instance::<OneByOne<4, false>>(),
            9..16 => tier.instance::<OneByOne<8, false>>(),
            17..32 => tier.instance::<OneByOne<16, false>>(),
            32..64 => tier.instance::<OneByOne<32, false>>(),
            _ => tier.instance::<OneByOne<64, false>>(),
        };
        // SAFETY: passed on from the caller; the cell is at least as wide as the kernel's word.
        unsafe { kernel(self) }
    }
}

/// Moves each cell as words of `WORD` bytes: one if `EXACT`, else several, the last of which overlaps.
struct OneByOne<'a, const WORD: usize, const EXACT: bool>(std::marker::PhantomData<&'a ()>);

impl<const WORD: usize, const EXACT: bool> OneByOne<'_, WORD, EXACT> {
    #[inline(always)]
    unsafe fn line(dst: *mut u8, dst_step: isize, count: usize, cell: usize, src: impl Fn(isize) -> *const u8) {
        for index in 0..count as isize {
            // SAFETY: every word lies within a cell of the line.
            unsafe {
                let (to, from) = (dst.offset(index * dst_step), src(index));
                copy_nonoverlapping(from, to, WORD);
                if !EXACT {
                    // Only the widest word leaves a middle.
                    let mut offset = WORD;
                    while WORD == 64 && offset + WORD < cell {
                        copy_nonoverlapping(from.add(offset), to.add(offset), WORD);
                        // Keeps the compiler from turning so short a loop into a call.
                        std::arch::asm!("", options(nomem, nostack, preserves_flags));
                        offset += WORD;
                    }
                    copy_nonoverlapping(from.add(cell - WORD), to.add(cell - WORD), WORD);
                }
            }
        }
    }
}

impl<'a, const WORD: usize, const EXACT: bool> Kernel for OneByOne<'a, WORD, EXACT> {
    type Args = Move<'a>;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Move { dst, src, rows, columns, cell }: &Move<'a>) {
        let word = WORD as isize;
        // SAFETY: each call moves one row or one column of the matrix.
        unsafe {
            // The longer side is the inner loop, unless a row is long enough anyway.
            if columns < rows.min(8) {
                for column in 0..columns {
                    let from = src.at(0, column);
                    Self::line(dst.at(0, column), dst.row_step, rows, cell, |row| from.offset(row * src.row_step));
                }
                return;
            }
            for row in 0..rows {
                let (to, from) = (dst.at(row, 0), src.base.wrapping_offset(row as isize * src.row_step));
                let packed = EXACT && dst.column_step == word;
                // With constant steps, the compiler vectorises repeats and reversals.
                match (src.column_offsets, src.column_step) {
                    (Some(offsets), _) => Self::line(to, dst.column_step, columns, cell, |at| {
                        from.wrapping_offset(*offsets.get_unchecked(at as usize))
                    }),
                    (_, step) if step == cell as isize && dst.column_step == step => {
                        copy_nonoverlapping(from, to, columns * cell)
                    }
                    (_, 0) if packed => Self::line(to, word, columns, cell, |_| from),
                    (_, step) if packed && step == -word => {
                        Self::line(to, word, columns, cell, |at| from.offset(-at * word))
                    }
                    (_, step) => Self::line(to, dst.column_step, columns, cell, |at| from.offset(at * step)),
                }
            }
        }
    }
}
