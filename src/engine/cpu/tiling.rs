//! Cuts a plan with short runs into tiles. This is geometry only.
//!
//! A tile is a matrix of cells. Its columns follow the output, and its rows follow an input that lies the other way,
//! so that both are touched in long stretches. A short loop is not enough for that, so each side of the matrix may
//! be several loops that continue one another in the operand that it follows.

use super::tuning::knob;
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
    pub tile_columns: usize,
    pub tile_rows: usize,
    /// Further columns that a tile computes, so that it can end each of its rows on a cache line.
    pub overhang: usize,
}

impl Tiling {
    /// No tile of any operand takes more than `capacity` bytes.
    pub(super) fn new(plan: &Plan<'_>, capacity: usize, streaming: bool) -> Self {
        let cell = plan.cell(0).max(plan.cell(1));
        let (columns, rows, rest) = sides(plan, cell, capacity);
        let (width, height) = (columns.iterations(), rows.iterations());
        let lined_up = |offset: usize| offset.is_multiple_of(CACHE_LINE);
        let aligned = lined_up(plan.bases[0].addr())
            && rows.iter().chain(rest.iter()).all(|dim| lined_up(dim.strides[0] as usize));
        let overhang = if streaming && !aligned { CACHE_LINE.div_ceil(plan.cell(0)) } else { 0 };

        // A side that is short is taken whole. Then the tile is a few long streams, and a small one overlaps best.
        let narrow = knob("K_NARROW", 32);
        let cells = if streaming && width.min(height) <= narrow {
            (knob("K_SMALL", 4096) / cell).max(width.min(height) * knob("K_MINRUN", 256).div_ceil(cell))
        } else {
            usize::MAX
        }
        .min(capacity / cell);
        let limit = |side: &Dims| if side.len() > 1 { MAX_TABLE } else { usize::MAX };
        // A multiple of this many cells is whole cache lines of the output.
        let quantum = CACHE_LINE >> plan.cell(0).trailing_zeros().min(6);
        let round = |count: usize| if count > quantum { count - count % quantum } else { count };
        let square = (cells * knob("K_ASPECT", 4) / 4).isqrt().max(cells / height.min(limit(&rows)));
        let widest = square.min(limit(&columns)).min(cells);
        let (tile_columns, overhang) = if width <= (widest + widest / 2).min(limit(&columns)).min(cells) {
            (width, 0)
        } else {
            let tile_columns = round(widest.min(limit(&columns).min(cells) - overhang));
            let ragged = streaming && !lined_up(tile_columns * plan.cell(0));
            (tile_columns, if ragged { CACHE_LINE.div_ceil(plan.cell(0)) } else { overhang })
        };
        let tile_rows = round((cells / (tile_columns + overhang)).max(1).min(limit(&rows))).min(height);

        let mut tiles = Dims::EMPTY;
        tiles.push(Dim { extent: height.div_ceil(tile_rows), ..Dim::UNIT });
        tiles.push(Dim { extent: width.div_ceil(tile_columns), ..Dim::UNIT });
        rest.iter().for_each(|&dim| tiles.push(dim));
        Self { columns, rows, tiles, tile_columns, tile_rows, overhang }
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
        let enough = (capacity / cell).isqrt() * knob("K_ENOUGH", 4) / 4;
        loop {
            let mut order = [(&mut columns, 0), (&mut rows, 1)];
            order.sort_by_key(|(side, _)| side.iterations());
            let mut short = order.into_iter().filter(|(side, _)| side.iterations() < enough);
            if !short.any(|(side, operand)| extend(side, &mut rest, operand, usize::MAX)) {
                break;
            }
        }
        if rest.is_empty() || !tables || columns.iterations() * rows.iterations() * cell >= knob("K_TINY", 1024) {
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
    let short = columns.iterations() * cell < knob("K_SMALL", 4096);
    rows.push(if short && !rest.is_empty() { rest.remove(0) } else { Dim::UNIT });
    (columns, rows, rest)
}
