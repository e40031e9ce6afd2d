//! Prefetches the next tile's input a little at a time, so that its reads overlap this tile's writes.

use super::cells::Grid;
use super::stream::prefetch;
use super::tuning::UNPREFETCHED_ROWS;
use super::vector::CACHE_LINE;

/// `count` stretches of `bytes` to ask for.
pub(super) struct Lookahead<'a> {
    /// Stretch `k` starts at column `k` of row 0.
    grid: Grid<'a>,
    count: usize,
    bytes: usize,
    /// Sixteenths of a byte to ask for, for each byte written.
    pace: usize,
    index: usize,
    next: *const u8,
    end: *const u8,
    owed: isize,
}

impl<'a> Lookahead<'a> {
    /// For a tile of the input at `grid`; `cells` has the bytes in a cell of the output and of the input. It asks for
    /// nothing unless `wanted`, or if the cells are scattered.
    pub(super) fn new(grid: Grid<'a>, rows: usize, columns: usize, cells: [usize; 2], wanted: bool) -> Self {
        // Whether pieces of this size, a step apart, leave no cache line out.
        let close = |step: isize, bytes: usize| (1..(bytes + CACHE_LINE) as isize).contains(&step);
        let pitched = grid.column_offsets.is_none();
        let by_columns = rows > 1 && close(grid.row_step, cells[1]) && !(pitched && grid.column_step < grid.row_step);
        let (grid, count, bytes) = if by_columns {
            (grid, columns, rows * grid.row_step as usize)
        } else if pitched && close(grid.column_step, cells[1]) {
            (Grid { column_step: grid.row_step, ..grid }, rows, columns * grid.column_step as usize)
        } else if !pitched && close(grid.row_step, columns * cells[1]) {
            (Grid::packed(grid.base, 0, 0), 1, rows * grid.row_step as usize)
        } else {
            (grid, 0, 0)
        };
        let joined = pitched && close(grid.column_step, bytes);
        let (count, bytes) = if joined { (1, count * grid.column_step as usize) } else { (count, bytes) };
        let count = if wanted && !(joined && by_columns && rows <= UNPREFETCHED_ROWS) { count } else { 0 };
        let pace = (count * (bytes + CACHE_LINE) * 16).div_ceil(rows * columns * cells[0]);
        Self { grid, count, bytes, pace, index: 0, next: std::ptr::null(), end: std::ptr::null(), owed: 0 }
    }

    /// Asks for the share of the input that goes with this many bytes of output.
    #[inline(always)]
    pub(super) fn keep_up(&mut self, written: usize) {
        self.owed += (written * self.pace / 16) as isize;
        while self.owed > 0 {
            if self.next >= self.end {
                if self.index == self.count {
                    return;
                }
                let start = self.grid.at(0, self.index);
                (self.next, self.end) = (start.wrapping_sub(start.addr() % CACHE_LINE), start.wrapping_add(self.bytes));
                self.index += 1;
            }
            prefetch(self.next);
            self.next = self.next.wrapping_add(CACHE_LINE);
            self.owed -= CACHE_LINE as isize;
        }
    }
}
