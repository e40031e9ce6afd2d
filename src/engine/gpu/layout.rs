//! A nest as the kernels see it: loops over single elements, at known addresses.

use crate::engine::formula::MAX_OPERANDS;
use crate::engine::job::Pointers;
use crate::engine::nest::{Loop, Loops, Nest, shifted};

/// Global memory is fetched in pieces of this size.
pub(super) const SECTOR_BYTES: usize = 32;
/// The widest access.
pub(super) const PACK_BYTES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub origins: Pointers,
    pub operands: usize,
    pub sizes: [usize; MAX_OPERANDS],
    /// At least one.
    pub loops: Loops,
}

impl Layout {
    /// Takes `word` of the nest's elements as one. It divides the run.
    pub(super) fn new(nest: &Nest, origins: Pointers, word: usize) -> Self {
        let Nest { operands, sizes, loops, .. } = nest.with_run_as_loop(word);
        Self { origins, operands, sizes, loops }
    }

    /// Keeps `count` steps of one loop, after the first `skipped`.
    pub(super) fn narrowed(mut self, level: usize, skipped: usize, count: usize) -> Self {
        self.origins = shifted(self.origins, self.loops[level].strides.map(|stride| stride * skipped as isize));
        self.loops[level].extent = count;
        self
    }
}

/// The widest access that is aligned at every step of `loops` from an operand's origin.
pub(super) fn alignment(origins: Pointers, loops: &[Loop], operand: usize) -> usize {
    let bits = loops.iter().fold(origins[operand].addr(), |bits, each| bits | each.strides[operand] as usize);
    1 << (bits | PACK_BYTES).trailing_zeros()
}

/// Pads a row's accesses, of `bytes` each, so that no warp starts in the middle of one of its sectors.
pub(super) fn padded(accesses: usize, bytes: usize) -> usize {
    accesses.next_multiple_of(SECTOR_BYTES / bytes).min(accesses.next_power_of_two())
}
