//! Plans the launch of `kernels/turn.h`.
//!
//! A tile is made of the loops along which the output and the first input have adjacent elements. The shorter of the two
//! is the tile's narrow loop, and is taken whole if it is short enough: so records lie in one row, and their planes in a
//! few long ones. Otherwise both sides get rows of about the same bytes.

use crate::engine::launch::{
    KernelFormula, KernelNest, Layout, PACK_BYTES, THREAD_BYTES, THREADS, Turn, TurnSide, WARP, WIDEST_NARROW,
    WORD_BYTES, alignment,
};
use crate::engine::layout::{Loop, Loops};

/// What the threads move at once. It holds the wider side's elements.
const TILE_BYTES: usize = THREADS * THREAD_BYTES;
/// Of shared memory.
const BANK_ROW_BYTES: usize = 128;
/// Rows that are shorter are mostly ends.
const SHORTEST_RAGGED_ROW: usize = 4 * WORD_BYTES;
/// Rows that are shorter share most of their sectors, and the general kernel moves them as one.
const SHORTEST_ADJACENT_ROW: usize = 128;
/// A job that fills less of its tiles, such as a batch of small matrices, is left to the other kernels.
const LEAST_FILLED: f64 = 0.25;

const NARROW: usize = 0;
const LONG: usize = 1;

/// The two loops of a tile.
struct Tile {
    loops: [Loop; 2],
    /// Powers of two.
    extents: [usize; 2],
    /// For the output and the input: the one along which its elements are adjacent.
    row_levels: [usize; 2],
}

/// The argument and its bytes of shared memory, if the kernel takes this layout well. `raw_bytes` is its widest element.
pub(super) fn plan(layout: &Layout, formula: KernelFormula, raw_bytes: usize) -> Option<(Turn, usize)> {
    let (tile, outer) = Tile::choose(layout)?;
    let mut tiles = Loops::default();
    let mut filled = 1.0;
    for (each, extent) in tile.loops.iter().zip(tile.extents) {
        let count = each.extent.div_ceil(extent);
        filled *= each.extent as f64 / (count * extent) as f64;
        tiles.push(Loop { extent: count, strides: each.strides.map(|stride| stride.wrapping_mul(extent as isize)) });
    }
    outer.iter().for_each(|&each| tiles.push(each));
    if filled < LEAST_FILLED && tiles.iterations() > 1 {
        return None;
    }

    let mut shared_bytes = 0;
    let output = tile.describe_side(layout, &outer, 0, &mut shared_bytes)?;
    let input = tile.describe_side(layout, &outer, 1, &mut shared_bytes)?;
    let sides = [output, input];
    let (threads, thread_shifts) = tile.arrange(&sides, THREAD_BYTES / raw_bytes);
    let argument = Turn {
        tiles: KernelNest::new(layout.origins, &tiles),
        formula,
        sides,
        factors: shared_bytes as u32,
        narrow_strides: tile.loops[NARROW].strides,
        whole_extents: tile.loops.map(|each| each.extent as u32),
        extents: tile.extents.map(|extent| extent as u32),
        threads: threads.map(|count| count as u32),
        thread_shifts,
    };
    Some((argument, shared_bytes + (layout.operands - 2) * tile.extents[NARROW] * raw_bytes))
}

impl Tile {
    /// Also gives the other loops.
    fn choose(layout: &Layout) -> Option<(Self, Loops)> {
        let is_adjacent = |each: &Loop, operand: usize| each.strides[operand] == layout.sizes[operand] as isize;
        let input_level = layout.loops.iter().position(|each| is_adjacent(each, 1))?;
        let is_turned = input_level > 0;
        let mut outer = layout.loops;
        let second = if outer.len() > 1 { outer.remove(input_level.max(1)) } else { Loop::ONCE };
        let first = Some(outer.remove(0)).filter(|first| is_adjacent(first, 0))?;

        let can_be_long = |each: &Loop| each.strides[2..layout.operands].iter().all(|&stride| stride == 0);
        let first_is_shorter = if is_turned { first.extent < second.extent } else { first.extent <= WIDEST_NARROW };
        let first_is_narrow = match (can_be_long(&first), can_be_long(&second)) {
            (false, false) => return None,
            (true, true) => first_is_shorter,
            (_, second_can) => second_can,
        };
        let loops = if first_is_narrow { [first, second] } else { [second, first] };
        let output_level = if first_is_narrow { NARROW } else { LONG };
        let row_levels = [output_level, if is_turned { 1 - output_level } else { output_level }];
        Some((Self::sized(layout, loops, row_levels), outer))
    }

    /// The largest tile over these loops. Its narrow extent is at most the one that gives both sides rows of even length.
    fn sized(layout: &Layout, loops: [Loop; 2], row_levels: [usize; 2]) -> Self {
        let elements = TILE_BYTES / layout.sizes[0].max(layout.sizes[1]);
        let even_narrow = match row_levels {
            [NARROW, NARROW] => WIDEST_NARROW,
            [LONG, LONG] => elements / loops[LONG].extent.next_power_of_two(),
            [NARROW, _] => (elements * layout.sizes[1] / layout.sizes[0]).isqrt().next_power_of_two(),
            _ => (elements * layout.sizes[0] / layout.sizes[1]).isqrt().next_power_of_two(),
        };
        let narrow = loops[NARROW].extent.next_power_of_two().min(even_narrow).clamp(1, WIDEST_NARROW);
        let mut tile = Self { loops, extents: [narrow, elements / narrow], row_levels };
        // Threads that move across rows of changing alignment must go four rows at a time, or two of a wider element.
        let shifts = |operand: usize| loops[NARROW].strides[operand] % WORD_BYTES as isize != 0;
        if !tile.has_few_planes() && (0..2).any(|operand| row_levels[operand] == LONG && shifts(operand)) {
            tile.extents[LONG] = tile.extents[LONG].min(THREADS);
        }
        tile
    }

    /// Whether each row along the long loop can have whole warps to itself.
    fn has_few_planes(&self) -> bool {
        self.extents[NARROW] <= THREADS / WARP
    }

    /// The threads along each loop as they convert `values` elements at a time, and where the bits of a thread's number
    /// start that place it there.
    ///
    /// Neighbouring threads go along the narrow loop, since its rows then need no gaps. But where a few records fill only
    /// some of its places, they go along the long one, so that no warp works on the rest.
    fn arrange(&self, sides: &[TurnSide; 2], values: usize) -> ([usize; 2], [u32; 2]) {
        let has_records = sides.iter().all(|side| side.is_one_row != 0 || side.row_level as usize == LONG);
        let narrow = self.extents[NARROW];
        if has_records && self.has_few_planes() && self.loops[NARROW].extent < narrow {
            let long = THREADS.min(self.extents[LONG] / values);
            ([THREADS / long, long], [long.ilog2(), 0])
        } else {
            ([narrow, THREADS / narrow], [0, narrow.ilog2()])
        }
    }

    /// Its stage goes at the end of `shared_bytes`.
    fn describe_side(
        &self,
        layout: &Layout,
        outer: &Loops,
        operand: usize,
        shared_bytes: &mut usize,
    ) -> Option<TurnSide> {
        let size = layout.sizes[operand];
        let row_level = self.row_levels[operand];
        let whole_row_bytes = self.loops[row_level].extent * size;
        let row_bytes = self.extents[row_level] * size;
        let rows = self.extents[1 - row_level];
        let pitch = self.loops[1 - row_level].strides[operand];
        let is_one_row = row_level == NARROW && whole_row_bytes <= row_bytes && pitch == whole_row_bytes as isize;
        // The rows of one run end with it, and with a tile, which is a multiple of any word.
        let ends =
            if is_one_row { whole_row_bytes * self.loops[LONG].extent } else { pitch as usize | whole_row_bytes };
        let address_bits = alignment(layout.origins, outer, operand) | ends;
        let ragged = !address_bits.is_multiple_of(WORD_BYTES);
        let is_short = if pitch == whole_row_bytes as isize {
            whole_row_bytes < SHORTEST_ADJACENT_ROW
        } else {
            ragged && whole_row_bytes < SHORTEST_RAGGED_ROW
        };
        if is_short && !is_one_row {
            return None;
        }

        // The gaps between many planes are too small for packs.
        let takes_packs = address_bits.is_multiple_of(PACK_BYTES) && (row_level == NARROW || self.has_few_planes());
        let word = if takes_packs { PACK_BYTES } else { size.max(WORD_BYTES) };
        let gap = if row_level == LONG { self.gap_between_planes(size).max(word) } else { 0 };
        let misalignment = pitch.rem_euclid(WORD_BYTES as isize) as usize;
        let stage_pitch = if is_one_row { whole_row_bytes } else { row_bytes + gap + misalignment };
        let moves_along = is_one_row || (row_level == LONG && self.has_few_planes());
        let grid_words = match moves_along {
            true if is_one_row => THREADS,
            true => THREADS / rows,
            false => row_bytes / word,
        };
        let grid_rows = THREADS / grid_words;
        let word_step = if moves_along { (grid_words * word) as isize } else { pitch.wrapping_mul(grid_rows as isize) };
        let staged_word_step = if moves_along { grid_words * word } else { grid_rows * stage_pitch };
        let mut steps = [stage_pitch as u32; 2];
        steps[row_level] = size as u32;
        let stage = *shared_bytes;
        *shared_bytes += (rows * stage_pitch + WORD_BYTES).next_multiple_of(PACK_BYTES);
        Some(TurnSide {
            pitch,
            stage: stage as u32,
            stage_pitch: stage_pitch as u32,
            steps,
            row_level: row_level as u32,
            is_one_row: is_one_row.into(),
            ragged: ragged.into(),
            word: word as u32,
            grid_shift: grid_words.ilog2(),
            word_step,
            staged_word_step: staged_word_step as u32,
        })
    }

    /// A warp takes a few neighbouring elements from each row along the long loop. A gap of as many puts the next row's
    /// in other banks.
    fn gap_between_planes(&self, size: usize) -> usize {
        let served_at_once = BANK_ROW_BYTES.min(WARP * size);
        served_at_once / self.extents[NARROW]
    }
}
