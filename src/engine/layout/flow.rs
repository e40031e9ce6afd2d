//! Finds the jobs beyond the cache that can flow through it in small pieces. This is geometry only.
//!
//! Such a job has a long loop of *items*, along which the output has no gaps, and a loop of *planes*. Any other loops
//! repeat those two. A *piece* is a run of items in some planes, which gives a few cache lines of each of its rows of
//! the output. Reading, shuffling and writing then alternate every few lines, and so overlap; in the strips of a
//! [tiling](super::tiling) they take turns.

use super::nest::{Loop, Loops, Nest};
use crate::engine::simd::CACHE_LINE;
use crate::engine::tuning::{self, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Course {
    /// A few planes of the input are interleaved, so a piece has one row.
    Join,
    /// Short items are de-interleaved, each component to its row.
    Split,
    /// The planes are many too. A piece takes a cache line of the input across them, and the next piece the next line.
    Turn,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow {
    pub course: Course,
    pub items: Loop,
    pub planes: Loop,
    pub outer: Loops,
    /// Bytes in one cell of the output, and of the first input.
    pub cells: [usize; 2],
    /// The items and the planes in a piece. The last of a row takes the items that are left over, too.
    pub piece_items: usize,
    pub piece_planes: usize,
}

impl Flow {
    /// A turn goes across a *swath* of up to twice this many planes before it goes on along the items.
    pub(crate) const SWATH_PLANES: usize = 4096;

    /// For a job that may bypass the cache. Only the output and the first input count.
    pub(crate) fn new(nest: &Nest, settings: Settings) -> Option<Self> {
        let cells = [nest.cell(0), nest.cell(1)];
        let is_dense = |each: &Loop, operand: usize| each.strides[operand] == nest.cell(operand) as isize;
        let mut outer = nest.loops;
        let inner = Some(*outer.first()?).filter(|inner| is_dense(inner, 0) && settings.bypass)?;
        outer.remove(0);
        let across = outer.remove(outer.iter().position(|each| is_dense(each, 1))?);
        let has_few = |each: Loop| each.extent <= tuning::MOST_PLANES;
        let item_bytes = across.extent * cells[1];
        let (course, items, planes) = if is_dense(&inner, 1) {
            return None;
        } else if has_few(inner) && across.strides[0] == (inner.extent * cells[0]) as isize {
            (Course::Join, across, inner)
        } else if has_few(across) && inner.strides[1].unsigned_abs() <= 2 * item_bytes {
            (Course::Split, inner, across)
        } else if item_bytes >= 2 * CACHE_LINE && inner.extent * cells[0] >= tuning::TURN_ROW_BYTES {
            (Course::Turn, inner, across)
        } else {
            return None;
        };
        let piece_planes = if course == Course::Turn { CACHE_LINE / cells[1].min(CACHE_LINE) } else { planes.extent };
        let line_items = CACHE_LINE / cells[0].min(cells[1]).min(CACHE_LINE);
        let run_bytes = match course {
            Course::Join => tuning::JOIN_RUN_BYTES / planes.extent,
            Course::Split => tuning::SPLIT_RUN_BYTES,
            // So that the stages of its 64 rows stay near the size of the first-level cache.
            Course::Turn if cells == [1, 1] => tuning::TURN_RUN_BYTES / 2,
            Course::Turn => tuning::TURN_RUN_BYTES,
        };
        let piece_items = (run_bytes / cells[0]).max(1).next_multiple_of(line_items);
        let flow = Self { course, items, planes, outer, cells, piece_items, piece_planes };
        let has_shuffles = cells.iter().all(|cell| cell.is_power_of_two() && *cell <= 16);
        let ascends = items.strides[1] > 0;
        (has_shuffles && ascends && flow.has_long_rows(settings)).then_some(flow)
    }

    /// For a filler that writes as it goes, line by line. Its pieces then set no grain, and longer ones cost less.
    pub(crate) fn with_long_pieces(self) -> Self {
        let piece_bytes = self.piece_items * self.planes.extent * self.cells[0];
        Self { piece_items: self.piece_items * (tuning::LONG_PIECE_BYTES / piece_bytes).max(1), ..self }
    }

    /// Whether the output's rows are long enough for their ends, which go through the cache, to cost little. They have
    /// none that matter if they are whole lines, or continue each other.
    fn has_long_rows(&self, settings: Settings) -> bool {
        let row_bytes = self.items.extent * self.items.strides[0] as usize;
        let continues =
            self.course != Course::Turn && self.outer.first().is_some_and(|next| next.strides[0] == row_bytes as isize);
        let plane_bytes = self.items.extent * self.cells[0].min(self.cells[1]);
        plane_bytes >= tuning::FLOW_ROW_BYTES
            && (continues || self.has_whole_lines(settings) || row_bytes >= tuning::PAGE_RUN_BYTES)
    }

    /// Whether the output's rows are expected to start and end on cache lines.
    pub(crate) fn has_whole_lines(&self, settings: Settings) -> bool {
        let across = self.outer.iter().chain((self.course != Course::Join).then_some(&self.planes));
        let mut steps = across.map(|each| each.strides[0]).chain([self.items.steps(self.items.extent)[0]]);
        settings.aligned && steps.all(|bytes| bytes.unsigned_abs().is_multiple_of(CACHE_LINE))
    }

    /// The pieces along the items.
    pub(crate) fn runs(&self) -> usize {
        (self.items.extent / self.piece_items).max(1)
    }

    pub(crate) fn swaths(&self) -> usize {
        (self.planes.extent / Self::SWATH_PLANES).max(1)
    }

    /// The rows of the output in a piece of so many planes.
    #[inline(always)]
    pub(crate) fn rows(&self, planes: usize) -> usize {
        if self.course == Course::Join { 1 } else { planes }
    }
}
