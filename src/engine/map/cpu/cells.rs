//! Moves cells from one layout to another: with a shuffle where there is one, else one by one.

use std::ptr::copy_nonoverlapping;

use super::lookahead::Progress;
use super::matrices::{Axis, Matrices, Shape};
use super::shuffle;
use crate::engine::simd::{Instance, Kernel, Tier, Vector};

/// A shape, and the kernel that moves it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    shape: Shape,
    kernel: Instance<Matrices>,
}

impl Move {
    #[inline(always)]
    pub(crate) fn new(shape: Shape, tier: Tier) -> Self {
        Self { shape, kernel: shuffle::select(shape, tier).unwrap_or_else(|| one_by_one(shape.cell, tier)) }
    }

    /// # Safety
    /// The shape is valid at both addresses, and they do not overlap. `progress` may be reported to.
    #[inline(always)]
    pub(crate) unsafe fn run(&self, dst: *mut u8, src: *const u8, progress: Progress) {
        // SAFETY: the kernel was chosen for this shape, which is valid at both addresses.
        unsafe { (self.kernel)(&Matrices { dst, src, shape: self.shape, progress }) }
    }
}

fn one_by_one(cell: usize, tier: Tier) -> Instance<Matrices> {
    match cell {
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
    }
}

/// Moves each cell as words of `WORD` bytes: one if `EXACT`, else several, the last of which overlaps.
struct OneByOne<const WORD: usize, const EXACT: bool>;

impl<const WORD: usize, const EXACT: bool> OneByOne<WORD, EXACT> {
    #[inline(always)]
    unsafe fn line(dst: *mut u8, src: *const u8, axis: Axis, cell: usize) {
        for index in 0..axis.extent as isize {
            // SAFETY: every word lies within a cell of the line.
            unsafe {
                let (to, from) = (dst.offset(index * axis.dst), src.offset(index * axis.src));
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

impl<const WORD: usize, const EXACT: bool> Kernel for OneByOne<WORD, EXACT> {
    type Args = Matrices;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Matrices { dst, src, shape, progress }: &Matrices) {
        let Shape { columns, rows, batch, cell } = shape;
        // The longest axis is the inner loop, unless a row is long enough anyway.
        let [inner, middle, outer] = if columns.extent >= rows.extent.max(batch.extent).min(8) {
            [columns, rows, batch]
        } else if rows.extent >= batch.extent {
            [rows, columns, batch]
        } else {
            [batch, columns, rows]
        };
        let word = WORD as isize;
        for slow in 0..outer.extent as isize {
            for fast in 0..middle.extent as isize {
                let to = dst.wrapping_offset(slow * outer.dst + fast * middle.dst);
                let from = src.wrapping_offset(slow * outer.src + fast * middle.src);
                // SAFETY: each call moves one line of the shape.
                unsafe {
                    progress.report(inner.extent * cell);
                    // With constant steps, the compiler vectorises repeats and reversals.
                    match inner.src {
                        _ if inner.dst != cell as isize => Self::line(to, from, inner, cell),
                        step if step == inner.dst => copy_nonoverlapping(from, to, inner.extent * cell),
                        0 if EXACT => Self::line(to, from, Axis { dst: word, src: 0, ..inner }, cell),
                        step if EXACT && step == -word => {
                            Self::line(to, from, Axis { dst: word, src: -word, ..inner }, cell)
                        }
                        _ => Self::line(to, from, inner, cell),
                    }
                }
            }
        }
    }
}
