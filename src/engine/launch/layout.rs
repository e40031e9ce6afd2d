//! A nest as the kernels see it: loops over single elements, at known addresses.

use crate::engine::layout::{Loop, Loops, MAX_OPERANDS, Nest, Pointers, shifted};
use crate::error::Result;

/// Global memory is fetched in pieces of this size.
pub(super) const SECTOR_BYTES: usize = 32;
/// The widest access.
pub(crate) const PACK_BYTES: usize = 16;

/// Kernels count in 32 bits, padding included, so a larger job is cut into several launches.
pub(crate) const MOST_ELEMENTS: usize = 1 << 29;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub origins: Pointers,
    pub operands: usize,
    pub sizes: [usize; MAX_OPERANDS],
    /// At least one.
    pub loops: Loops,
}

impl Layout {
    /// Takes `word` of the nest's elements as one. It divides the run.
    pub(crate) fn new(nest: &Nest, origins: Pointers, word: usize) -> Self {
        let Nest { operands, sizes, loops, .. } = nest.with_run_as_loop(word);
        Self { origins, operands, sizes, loops }
    }

    /// Keeps `count` steps of one loop, after the first `skipped`.
    pub(crate) fn narrowed(mut self, level: usize, skipped: usize, count: usize) -> Self {
        self.origins = shifted(self.origins, self.loops[level].strides.map(|stride| stride * skipped as isize));
        self.loops[level].extent = count;
        self
    }
}

/// The widest access that is aligned at every step of `loops` from an operand's origin.
pub(crate) fn alignment(origins: Pointers, loops: &[Loop], operand: usize) -> usize {
    let bits = loops.iter().fold(origins[operand].addr(), |bits, each| bits | each.strides[operand] as usize);
    1 << (bits | PACK_BYTES).trailing_zeros()
}

/// Pads a row's accesses, of `bytes` each, so that no warp starts in the middle of one of its sectors.
pub(crate) fn padded(accesses: usize, bytes: usize) -> usize {
    accesses.next_multiple_of(SECTOR_BYTES / bytes).min(accesses.next_power_of_two())
}

/// The widest access with which a copy's runs can be moved.
pub(crate) fn word_of(nest: &Nest, origins: Pointers) -> usize {
    let aligned = alignment(origins, &nest.loops, 0).min(alignment(origins, &nest.loops, 1));
    aligned.min(1 << nest.run.trailing_zeros())
}

/// Halves the longest loop until a part has at most [`MOST_ELEMENTS`].
pub(crate) fn for_each_part(layout: &Layout, visit: &mut dyn FnMut(&Layout) -> Result) -> Result {
    let longest = (0..layout.loops.len()).max_by_key(|&level| layout.loops[level].extent);
    let Some(level) = longest.filter(|_| layout.loops.iterations() > MOST_ELEMENTS) else { return visit(layout) };
    let extent = layout.loops[level].extent;
    let cut = extent.next_power_of_two() / 2;
    for_each_part(&layout.narrowed(level, 0, cut), visit)?;
    for_each_part(&layout.narrowed(level, cut, extent - cut), visit)
}
