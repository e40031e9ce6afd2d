//! Plans whose runs are short: layout changes and strided access, with or without a cast or arithmetic.
//!
//! A small or narrow copy that fits the cache moves each tile straight to the output. Otherwise a tile of each input is
//! gathered into scratch memory in the output's order, the action is applied there, and the rows are written out.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::cells::{Grid, Move};
use super::lookahead::Lookahead;
use super::map::Map;
use super::stream::{Aligned, Writer, to_next_line};
use super::tiling::{MAX_TABLE, Tiling};
use super::tuning::{
    CACHED_TILE_BYTES, DIRECT_TRAFFIC, LONG_RUN_BYTES, NARROW_SIDE, STREAM_BLOCK_BYTES, STREAMED_TILE_BYTES, Settings,
};
use super::{pool, rows};
use crate::device::Device;
use crate::engine::job::Action;
use crate::engine::plan::{Cursor, Dims, Plan};
use crate::error::Result;
use crate::memory::{Chunk, DEFAULT_ALIGNMENT, Init};

struct Runner<'a> {
    plan: &'a Plan<'a>,
    tiling: &'a Tiling,
    settings: Settings,
}

/// The offsets of the cells along a side that is made of several loops.
type Table = [MaybeUninit<isize>; MAX_TABLE + 64];

/// # Safety
/// As for [`super::run`].
pub(super) unsafe fn run(plan: &Plan<'_>, mut settings: Settings) -> Result {
    let (mut plan, mut block) = (*plan, Aligned::<LONG_RUN_BYTES>::NEW);
    if let Action::Fill(element) = plan.action {
        // Every cell is a copy of the same bytes.
        plan.bases[1] = rows::repeat(element, plan.run, &mut block).as_ptr().cast_mut();
        plan = Plan { action: Action::Copy, operands: 2, run: plan.cell(0), sizes: [1, 1, 0], ..plan };
    }
    let cut =
        |streaming| Tiling::new(&plan, if streaming { STREAMED_TILE_BYTES } else { CACHED_TILE_BYTES }, streaming);
    let mut tiling = cut(settings.streaming);
    let narrow = tiling.width.min(tiling.height) <= NARROW_SIDE;
    if !narrow && !settings.streaming {
        settings = settings.for_wide_tiles(&plan);
        if settings.streaming {
            tiling = cut(true);
        }
    }
    let simple = plan.action == Action::Copy && tiling.rows.len() == 1 && tiling.columns.len() == 1;
    // Stores cannot stream into an output with gaps, so scratch memory would gain nothing.
    let streamed = settings.streaming && tiling.columns[0].strides[0] == plan.cell(0) as isize;
    let direct = simple && !streamed && (narrow || plan.traffic() <= DIRECT_TRAFFIC);
    let (tiles, runner) = (tiling.tiles.iterations(), Runner { plan: &plan, tiling: &tiling, settings });
    // SAFETY: passed on from the caller. Each task has its own tiles, and each thread its own scratch memory.
    unsafe {
        if direct {
            pool::split(tiles, settings.tasks, &|_, tiles| runner.direct(tiles));
        } else if settings.streaming {
            let (each, threads) = (runner.scratch_bytes(), pool::thread_count().min(settings.tasks));
            let scratch = Chunk::new(Device::CPU, threads * each, DEFAULT_ALIGNMENT, None, Init::Untouched)?;
            pool::split(tiles, settings.tasks, &|thread, tiles| {
                runner.staged(tiles, scratch.data().add(thread * each))
            });
        } else {
            pool::split(tiles, settings.tasks, &|_, tiles| runner.staged_on_stack(tiles));
        }
    }
    Ok(())
}

/// One tile's place in the plan.
struct Tile {
    /// Each operand at row 0 and column 0 of the whole matrix.
    origins: [*mut u8; 3],
    rows: Range<usize>,
    columns: Range<usize>,
}

/// The offsets of `range` along a side, if it is made of several loops.
fn offsets<'a>(side: &Dims, operand: usize, range: Range<usize>, table: &'a mut Table) -> Option<&'a [isize]> {
    (side.len() > 1).then(|| {
        let (mut cursor, table) = (Cursor::at(side, range.start), &mut table[..range.len()]);
        for entry in table.iter_mut() {
            entry.write(cursor.offsets[operand]);
            cursor.advance();
        }
        // SAFETY: every entry was just written.
        unsafe { std::slice::from_raw_parts(table.as_ptr().cast(), table.len()) }
    })
}

impl Runner<'_> {
    fn scratch_bytes(&self) -> usize {
        self.tiling.capacity * if self.plan.action == Action::Copy { 1 } else { self.plan.operands }
    }

    fn tile(&self, cursor: &Cursor<'_>) -> Tile {
        let Tiling { width, height, tile_rows, tile_columns, overhang, .. } = *self.tiling;
        let (row, column) = (cursor.indices[0] * tile_rows, cursor.indices[1] * tile_columns);
        Tile {
            origins: cursor.pointers(self.plan.bases),
            rows: row..height.min(row + tile_rows),
            columns: column..width.min(column + tile_columns + overhang),
        }
    }

    /// An operand's part of a tile. The output's rows must be one loop, unless the caller places them itself.
    fn grid<'a>(&self, tile: &Tile, operand: usize, column_offsets: Option<&'a [isize]>) -> Grid<'a> {
        let (row_step, column_step) = (self.tiling.rows[0].strides[operand], self.tiling.columns[0].strides[operand]);
        let across = if column_offsets.is_some() { 0 } else { tile.columns.start as isize * column_step };
        let base = tile.origins[operand].wrapping_offset(tile.rows.start as isize * row_step + across);
        Grid { base, row_step, column_step, column_offsets }
    }

    unsafe fn move_cells(&self, tile: &Tile, dst: Grid<'_>, src: Grid<'_>, operand: usize) {
        let cells =
            Move { dst, src, rows: tile.rows.len(), columns: tile.columns.len(), cell: self.plan.cell(operand) };
        // SAFETY: passed on from the caller.
        unsafe { cells.run(self.settings.tier) }
    }

    unsafe fn direct(&self, tiles: Range<usize>) {
        let mut cursor = Cursor::at(&self.tiling.tiles, tiles.start);
        for _ in tiles {
            let tile = self.tile(&cursor);
            // SAFETY: the tile lies within both operands.
            unsafe { self.move_cells(&tile, self.grid(&tile, 0, None), self.grid(&tile, 1, None), 0) };
            cursor.advance();
        }
    }

    #[inline(never)]
    unsafe fn staged_on_stack(&self, tiles: Range<usize>) {
        let mut scratch = Aligned::<{ 3 * CACHED_TILE_BYTES }>::NEW;
        // SAFETY: passed on from the caller.
        unsafe { self.staged(tiles, scratch.data()) }
    }

    unsafe fn staged(&self, tiles: Range<usize>, scratch: *mut u8) {
        let (plan, writer) = (self.plan, Writer::new(self.settings.tier, self.settings.streaming));
        let map = (plan.action != Action::Copy).then(|| Map::new(plan.action, self.settings.tier));
        let stages: [_; 3] =
            std::array::from_fn(|k| scratch.wrapping_add(if map.is_some() { k * self.tiling.capacity } else { 0 }));
        let mut tables = [[MaybeUninit::uninit(); _]; 2];
        let [column_table, row_table] = &mut tables;
        let mut cursor = Cursor::at(&self.tiling.tiles, tiles.start);
        let mut tile = self.tile(&cursor);
        let mut columns = offsets(&self.tiling.columns, 1, tile.columns.clone(), column_table);
        for _ in tiles {
            // SAFETY: the tile lies within every operand, and fits each stage.
            unsafe {
                for (input, &stage) in stages.iter().enumerate().take(plan.operands).skip(1) {
                    let packed = Grid::packed(stage, plan.cell(input), tile.columns.len() * plan.cell(input));
                    self.move_cells(&tile, packed, self.grid(&tile, input, columns), input);
                }
                if let Some(map) = map {
                    map.apply(stages, tile.rows.len() * tile.columns.len() * plan.run);
                }
                cursor.advance();
                let next = self.tile(&cursor);
                if next.columns != tile.columns {
                    columns = offsets(&self.tiling.columns, 1, next.columns.clone(), column_table);
                }
                let (input, cells) = (self.grid(&next, 1, columns), [plan.cell(0), plan.cell(1)]);
                let ahead = Lookahead::new(input, next.rows.len(), next.columns.len(), cells, self.settings.streaming);
                let rows = offsets(&self.tiling.rows, 0, tile.rows.clone(), row_table);
                self.write(&tile, rows, stages[0], &writer, ahead);
                tile = next;
            }
        }
    }

    /// Writes a finished tile from `stage` to the output.
    unsafe fn write(
        &self,
        tile: &Tile,
        row_offsets: Option<&[isize]>,
        stage: *mut u8,
        writer: &Writer,
        mut ahead: Lookahead<'_>,
    ) {
        let (cell, out) = (self.plan.cell(0), self.grid(tile, 0, None));
        let (rows, pitch) = (tile.rows.len(), tile.columns.len() * cell);
        let first_row = out.base.wrapping_offset(-(tile.rows.start as isize) * out.row_step);
        let row_start =
            |row| row_offsets.map_or(out.at(row, 0), |offsets: &[isize]| first_row.wrapping_offset(offsets[row]));
        // SAFETY: every span lies within the tile's part of the output, or within its overhang.
        unsafe {
            if out.column_step != cell as isize {
                let src = Grid::packed(stage, cell, pitch);
                if row_offsets.is_none() {
                    return self.move_cells(tile, out, src, 0);
                }
                for row in 0..rows {
                    let (dst, src) = (Grid { base: row_start(row), ..out }, Grid { base: src.at(row, 0), ..src });
                    Move { dst, src, rows: 1, columns: tile.columns.len(), cell }.run(self.settings.tier);
                }
            } else if row_offsets.is_none() && out.row_step == pitch as isize {
                let (bytes, mut start) = (rows * pitch, 0);
                while start < bytes {
                    let end = bytes.min(start + to_next_line(out.base.add(start)) + STREAM_BLOCK_BYTES);
                    ahead.keep_up(end - start);
                    writer.write(out.base.add(start), stage.add(start), end - start);
                    start = end;
                }
            } else {
                // With an overhang, neighbouring tiles meet at the first cache line after their border.
                let shifted = self.tiling.overhang > 0;
                let own = self.tiling.tile_columns * cell;
                for row in 0..rows {
                    let dst = row_start(row);
                    let border =
                        |at: usize| pitch.min(at + if shifted { to_next_line(dst.wrapping_add(at)) } else { 0 });
                    let (start, end) = (if tile.columns.start > 0 { border(0) } else { 0 }, border(own));
                    ahead.keep_up(pitch);
                    writer.write(dst.add(start), stage.add(row * pitch + start), end - start);
                }
            }
        }
    }
}
