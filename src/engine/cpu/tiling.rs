//! Cuts a plan with short runs into tiles. This is geometry only.
//!
//! A tile is a matrix of cells. Its columns follow the output, and its rows follow an input that lies the other way,
//! so that both are touched in long stretches. A short loop is not enough for that, so each side of the matrix may
//! be several loops that continue one another in the operand that it follows.

use super::tuning::{CONFLICT_PITCH, NARROW_RUN_BYTES, NARROW_SIDE, NARROW_TILE_BYTES, TINY_MATRIX_BYTES};
use super::vector::CACHE_LINE;
use crate::engine::plan::{Dim, Dims, Plan};

/// The most cells along a side that is made of several loops, and so needs a table of offsets.
pub(super) const MAX_TABLE: usize = 1024;

#[derive(Debug)]
pub(super) struct Tiling {
    pub columns: Dims,
    pub rows: Dims,
    /// The loops over tiles: along the rows, along the columns, then the rest of the plan's.
    pub tiles: Dims,
    pub width: usize,
    pub height: usize,
    pub tile_columns: usize,
    pub tile_rows: usize,
    /// Further columns that a tile computes, so that it can end each of its rows on a cache line.
    pub overhang: usize,
    /// The most bytes in one operand's tile.
    pub capacity: usize,
}

impl Tiling {
    /// No tile of any operand takes more than `capacity` bytes.
    pub(super) fn new(plan: &Plan<'_>, capacity: usize, streaming: bool) -> Self {
        let cell = plan.cell(0).max(plan.cell(1));
        let (columns, rows, rest) = sides(plan, cell, capacity);
        let (width, height) = (columns.iterations(), rows.iterations());
        let limit = |side: &Dims| if side.len() > 1 { MAX_TABLE } else { usize::MAX };
        // A multiple of this many cells is whole cache lines of the output.
        let quantum = CACHE_LINE >> plan.cell(0).trailing_zeros().min(CACHE_LINE.ilog2());
        let round = |count: usize| if count > quantum { count - count % quantum } else { count.max(1) };

        let short = width.min(height);
        let narrow = short <= NARROW_SIDE && width * height * cell > capacity;
        let bytes =
            if narrow && streaming { (short * NARROW_RUN_BYTES).clamp(NARROW_TILE_BYTES, capacity) } else { capacity };
        let cells = bytes / cell;
        let usual_rows = (cells / 2).isqrt();
        let first_rows = if height <= 2 * usual_rows || (narrow && height == short) { height } else { usual_rows };
        let most_columns = (cells / first_rows).min(limit(&columns));

        let (mut tile_columns, mut overhang) = (width, 0);
        if width > (most_columns * if first_rows < height { 2 } else { 1 }).min(limit(&columns)) {
            let strides = rows.iter().chain(rest.iter()).map(|dim| dim.strides[0] as usize);
            let aligned = most_columns >= quantum
                && strides.chain([plan.bases[0].addr()]).all(|at| at.is_multiple_of(CACHE_LINE));
            if streaming && !aligned && columns[0].strides[0] == plan.cell(0) as isize {
                overhang = CACHE_LINE.div_ceil(plan.cell(0));
            }
            tile_columns = round(most_columns.saturating_sub(overhang));
            // Rows of scratch memory that are a large power of two apart would evict each other.
            if tile_columns > 2 * quantum && ((tile_columns + overhang) * plan.cell(1)).is_multiple_of(CONFLICT_PITCH) {
                tile_columns -= quantum;
            }
        }
        let most_rows = (cells / (tile_columns + overhang)).min(limit(&rows));
        let tile_rows = if height <= most_rows { height } else { round(most_rows) };

        let mut tiles = Dims::EMPTY;
        tiles.push(Dim { extent: height.div_ceil(tile_rows), ..Dim::UNIT });
        tiles.push(Dim { extent: width.div_ceil(tile_columns), ..Dim::UNIT });
        rest.iter().for_each(|&dim| tiles.push(dim));
        Self { columns, rows, tiles, width, height, tile_columns, tile_rows, overhang, capacity }
    }
}

/// Sorts the plan's loops into columns, rows and the rest.
fn sides(plan: &Plan<'_>, cell: usize, capacity: usize) -> (Dims, Dims, Dims) {
    let (mut columns, mut rows, mut rest) = (Dims::EMPTY, Dims::EMPTY, plan.dims);
    let crossing = (1..plan.operands).find_map(|input| plan.crossing(input));
    if let Some(index) = crossing {
        rows.push(rest.remove(index));
    }
    columns.push(rest.remove(0));
    // A second input would need tables of its own.
    let tables = plan.operands == 2;
    let extend = |side: &mut Dims, rest: &mut Dims, operand: usize, longest: usize| {
        let next = rest.iter().position(|&dim| side[side.len() - 1].leads_to(dim, operand));
        next.filter(|&next| tables && rest[next].extent <= longest).map(|next| side.push(rest.remove(next))).is_some()
    };
    if crossing.is_some() {
        let enough = (capacity / cell).isqrt();
        loop {
            let mut order = [(&mut columns, 0), (&mut rows, 1)];
            order.sort_by_key(|(side, _)| side.iterations());
            let mut short = order.into_iter().filter(|(side, _)| side.iterations() < enough);
            if !short.any(|(side, operand)| extend(side, &mut rest, operand, usize::MAX)) {
                break;
            }
        }
        if rest.is_empty() || !tables || columns.iterations() * rows.iterations() * cell >= TINY_MATRIX_BYTES {
            return (columns, rows, rest);
        }
        // A batch of tiny matrices: one row of a tile holds a whole matrix, if the output allows it.
        (columns, rows, rest) = (Dims::EMPTY, Dims::EMPTY, plan.dims);
        columns.push(rest.remove(0));
        while rest.len() > 1 && {
            let longest = MAX_TABLE / columns.iterations();
            extend(&mut columns, &mut rest, 0, longest)
        } {}
    }
    // Long columns make a tile by themselves.
    let short = columns.iterations() * cell < NARROW_TILE_BYTES;
    rows.push(if short && !rest.is_empty() { rest.remove(0) } else { Dim::UNIT });
    (columns, rows, rest)
}
