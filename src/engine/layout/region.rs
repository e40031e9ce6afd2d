//! Boxes of indices: a range along each loop of a nest, or along each mode of a view.

use super::nest::{MAX_LOOPS, Offsets};

/// A count for each loop; 1 beyond the last.
pub(crate) type Extents = [usize; MAX_LOOPS];

pub(crate) fn volume(extents: &Extents) -> usize {
    extents.iter().product()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct IndexBox {
    pub start: [usize; MAX_LOOPS],
    pub extents: Extents,
}

impl IndexBox {
    pub(crate) fn whole(extents: impl IntoIterator<Item = usize>) -> Self {
        let mut region = Self { start: [0; MAX_LOOPS], extents: [1; MAX_LOOPS] };
        region.extents.iter_mut().zip(extents).for_each(|(slot, extent)| *slot = extent);
        region
    }

    #[inline]
    pub(super) fn end(&self, level: usize) -> usize {
        self.start[level] + self.extents[level]
    }

    /// Keeps `count` indices of one level, after the first `skipped`.
    pub(crate) fn narrowed(mut self, level: usize, skipped: usize, count: usize) -> Self {
        self.start[level] += skipped;
        self.extents[level] = count;
        self
    }

    pub(crate) fn piece_count(&self, size: &Extents) -> usize {
        self.extents.iter().zip(size).map(|(extent, &step)| extent.div_ceil(step)).product()
    }

    /// Cuts the region into pieces of `size`, or less at its far edges, and starts at number `first`. The levels in
    /// `order` count like digits, the first one fastest.
    #[inline]
    pub(crate) fn pieces<'a>(&'a self, size: &'a Extents, order: &'a [usize], mut first: usize) -> Pieces<'a> {
        let mut pieces = Pieces { whole: self, size, order, current: *self };
        for &level in order {
            let mut start = self.start[level];
            if first > 0 {
                let count = self.extents[level].div_ceil(size[level]);
                start += first % count * size[level];
                first /= count;
            }
            pieces.move_to(level, start);
        }
        pieces
    }

    /// Calls `visit` with the offsets of each position along `levels`, from the region's start.
    #[inline(always)]
    pub(crate) fn for_each_position(
        &self,
        levels: &[usize],
        strides: impl Fn(usize) -> Offsets,
        mut visit: impl FnMut(Offsets),
    ) {
        let mut indices = [0; MAX_LOOPS];
        let mut offsets = [0; _];
        'positions: loop {
            visit(offsets);
            for &level in levels {
                let wraps = indices[level] + 1 == self.extents[level];
                let steps = if wraps { -(indices[level] as isize) } else { 1 };
                indices[level] = indices[level].wrapping_add_signed(steps);
                for (offset, stride) in offsets.iter_mut().zip(strides(level)) {
                    *offset += stride * steps;
                }
                if !wraps {
                    continue 'positions;
                }
            }
            return;
        }
    }
}

/// Changes its piece in place, and so is no `Iterator`: a copy of what was just written would wait for every store
/// before it, which after stores that bypass the cache takes longer than a strip.
pub(crate) struct Pieces<'a> {
    whole: &'a IndexBox,
    size: &'a Extents,
    order: &'a [usize],
    pub current: IndexBox,
}

impl Pieces<'_> {
    #[inline(always)]
    fn move_to(&mut self, level: usize, start: usize) {
        self.current.start[level] = start;
        self.current.extents[level] = self.size[level].min(self.whole.end(level) - start);
    }

    /// False after the last piece, when it is back at the first.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> bool {
        for &level in self.order {
            if self.current.end(level) < self.whole.end(level) {
                self.move_to(level, self.current.end(level));
                return true;
            }
            self.move_to(level, self.whole.start[level]);
        }
        false
    }
}
