//! Plans the launches of `kernels/tiled.h`.
//!
//! The box grows by doubling, always for the operand whose rows are shortest, until shared memory is full. Where it
//! does not divide a loop, the remainder gets a launch of its own, so that the kernel needs no test for edges.

use crate::engine::launch::{
    BoxLoop, BoxSide, Divisor, KernelFormula, KernelNest, Layout, PACK_BYTES, RowLoop, Tiled, WORD_BYTES, alignment,
    padded,
};
use crate::engine::layout::{Cursor, Extents, Loop, Loops, MAX_LOOPS, MAX_OPERANDS, volume};
use crate::error::Result;

/// The inputs' elements in one box. With their tables, a few blocks still fit a multiprocessor.
const STAGE_BYTES: usize = 16 << 10;
/// Bounds the tables, which have an entry of two bytes for each column and each row of the output, for each input.
const TABLE_ENTRIES: usize = 8 << 10;
const BANKS: usize = 32;
const BANK_ROW_BYTES: usize = BANKS * WORD_BYTES;

/// Gives `launch` each argument with the shared memory that it needs.
pub(super) fn for_each_launch(
    layout: &Layout,
    formula: KernelFormula,
    launch: &mut dyn FnMut(Tiled, usize) -> Result,
) -> Result {
    let extents = choose_box(layout);
    let uneven = |&level: &usize| !layout.loops[level].extent.is_multiple_of(extents[level]);
    let uneven_levels = (0..layout.loops.len()).filter(uneven);
    // Each bit says whether a launch has the whole boxes along one uneven loop, or the remainder.
    for remainders in 0..1usize << uneven_levels.clone().count() {
        let mut part = *layout;
        let mut part_extents = extents;
        for (bit, level) in uneven_levels.clone().enumerate() {
            let left_over = layout.loops[level].extent % extents[level];
            let whole = layout.loops[level].extent - left_over;
            if remainders >> bit & 1 == 0 {
                part = part.narrowed(level, 0, whole);
            } else {
                part = part.narrowed(level, whole, left_over);
                part_extents[level] = left_over;
            }
        }
        let (argument, shared_bytes) = describe(&part, &part_extents, formula);
        launch(argument, shared_bytes)?;
    }
    Ok(())
}

fn choose_box(layout: &Layout) -> Extents {
    let inputs = 1..layout.operands;
    let fits = |extents: &Extents| {
        let elements = |input: usize| -> usize {
            let moving = layout.loops.iter().zip(extents).filter(|(each, _)| each.strides[input] != 0);
            moving.map(|(_, extent)| extent).product()
        };
        let staged: usize = inputs.clone().map(|input| elements(input) * layout.sizes[input]).sum();
        let mut columns = 1;
        for (each, &extent) in layout.loops.iter().zip(extents) {
            if each.strides[0] != (columns * layout.sizes[0]) as isize {
                break;
            }
            columns *= extent;
        }
        let rows = volume(extents) / columns;
        staged <= STAGE_BYTES && volume(extents) <= STAGE_BYTES && columns.max(rows) * inputs.len() <= TABLE_ENTRIES
    };
    let orders: [_; MAX_OPERANDS] = std::array::from_fn(|operand| layout.loops.order_of(operand));
    let mut extents = [1; MAX_LOOPS];
    loop {
        // The bytes that an operand has in a stretch, and the box in which that stretch is twice as long.
        let doubled = |operand: usize| {
            let mut bytes = layout.sizes[operand];
            for &level in orders[operand].iter() {
                let Loop { extent: whole, strides } = layout.loops[level];
                bytes *= extents[level];
                if extents[level] < whole && (operand == 0 || strides[operand] != 0) {
                    let mut larger = extents;
                    larger[level] = whole.min(2 * extents[level]);
                    return fits(&larger).then_some((bytes, larger));
                }
            }
            None
        };
        match (0..layout.operands).filter_map(doubled).min_by_key(|&(bytes, _)| bytes) {
            Some((_, larger)) => extents = larger,
            None => return extents,
        }
    }
}

/// The argument for a layout that is a whole number of boxes, and its bytes of shared memory.
fn describe(layout: &Layout, extents: &Extents, formula: KernelFormula) -> (Tiled, usize) {
    let mut inner = Loops::default();
    let mut outer = Loops::default();
    for (each, &extent) in layout.loops.iter().zip(extents) {
        inner.push_merged(Loop { extent, ..*each });
        let strides = each.strides.map(|stride| stride.wrapping_mul(extent as isize));
        outer.push_merged(Loop { extent: each.extent / extent, strides });
    }
    let mut tiled = Tiled {
        boxes: KernelNest::new(layout.origins, &outer),
        formula,
        sides: Default::default(),
        loops: Default::default(),
        rank: inner.len() as u32,
        row_rank: 0,
    };
    for (described, each) in tiled.loops.iter_mut().zip(inner.iter()) {
        described.extent = Divisor::new(each.extent);
    }
    for operand in 0..layout.operands {
        let box_alignment = alignment(layout.origins, &outer, operand);
        tiled.sides[operand] = describe_side(&inner, operand, layout.sizes[operand], box_alignment, &mut tiled.loops);
    }
    tiled.row_rank = tiled.rank - tiled.sides[0].rank;

    let table_bytes = 2 * (tiled.sides[0].row_bytes as usize / layout.sizes[0] + tiled.sides[0].rows as usize);
    let mut shared_bytes = 0;
    for input in 1..layout.operands {
        let skew = choose_skew(&tiled, layout, input);
        let side = &mut tiled.sides[input];
        let bytes = (side.rows * side.row_bytes) as usize;
        side.skew = skew.gap as u32;
        side.skew_shift = skew.shift;
        side.stage = shared_bytes as u32;
        shared_bytes += skew.place(bytes).next_multiple_of(PACK_BYTES);
        side.table = shared_bytes as u32;
        shared_bytes += table_bytes.next_multiple_of(PACK_BYTES);
    }
    (tiled, shared_bytes)
}

/// Also sets the operand's slots in `box_loops`.
fn describe_side(
    inner: &Loops,
    operand: usize,
    size: usize,
    box_alignment: usize,
    box_loops: &mut [BoxLoop],
) -> BoxSide {
    let mut side = BoxSide { rows: 1, ..BoxSide::default() };
    let mut row_bytes = size;
    let mut elements = 1;
    let mut address_bits = box_alignment;
    for &level in inner.order_of(operand).iter().filter(|&&level| inner[level].strides[operand] != 0) {
        let (extent, stride) = (inner[level].extent, inner[level].strides[operand]);
        box_loops[level].slots[operand] = (elements as isize * stride.signum()) as i32;
        if stride < 0 {
            side.start += stride * (extent as isize - 1);
            side.first_slot += (elements * (extent - 1)) as u32;
        }
        if side.rank == 0 && stride.unsigned_abs() == row_bytes {
            row_bytes *= extent;
        } else {
            side.loops[side.rank as usize] = RowLoop { extent: Divisor::new(extent), stride: stride.abs() };
            side.rank += 1;
            side.rows *= extent as u32;
            address_bits |= stride.unsigned_abs();
        }
        elements *= extent;
    }
    let word = if row_bytes >= 4 * WORD_BYTES { size.max(WORD_BYTES) } else { size };
    side.row_bytes = row_bytes as u32;
    side.word = word as u32;
    side.words_per_row = Divisor::new(padded(row_bytes / word, word));
    side.ragged = (!(address_bits | row_bytes | side.start.unsigned_abs()).is_multiple_of(word)).into();
    side
}

/// A gap after every `1 << shift` bytes of a stage.
#[derive(Clone, Copy, Default)]
struct Skew {
    gap: usize,
    shift: u32,
}

impl Skew {
    fn place(self, byte: usize) -> usize {
        byte + (byte >> self.shift) * self.gap
    }
}

/// The skew with which the first warps meet least in one bank, found by trying a few gaps: after each row of the banks,
/// and after each of the far jumps that neighbouring threads make.
fn choose_skew(tiled: &Tiled, layout: &Layout, input: usize) -> Skew {
    const SAMPLED_THREADS: usize = 64;
    let (size, output) = (layout.sizes[input], &tiled.sides[0]);
    let as_slots =
        |each: &BoxLoop| Loop { extent: each.extent.value as usize, strides: each.slots.map(|slot| slot as isize) };
    let loops: Loops = tiled.loops[..tiled.rank as usize].iter().map(as_slots).collect();
    let words_per_row = output.words_per_row.value as usize;
    let picked: [Option<usize>; SAMPLED_THREADS] = std::array::from_fn(|thread| {
        let (row, byte) = (thread / words_per_row, thread % words_per_row * output.word as usize);
        let element = (row * output.row_bytes as usize + byte) / layout.sizes[0];
        let slot = tiled.sides[input].first_slot as isize + Cursor::at(&loops, element).offsets[input];
        (row < output.rows as usize && byte < output.row_bytes as usize).then_some(slot as usize * size)
    });

    // Wider accesses are served a part of a warp at a time.
    let unit = size.max(WORD_BYTES);
    let together = BANK_ROW_BYTES / unit;
    let turns = |group: &[Option<usize>], skew: Skew| {
        let mut last_in_bank = [usize::MAX; BANKS];
        let mut in_bank = [0; BANKS];
        for byte in group.iter().flatten() {
            let place = skew.place(*byte) / unit;
            let bank = place % together;
            in_bank[bank] += usize::from(last_in_bank[bank] != place);
            last_in_bank[bank] = place;
        }
        in_bank.into_iter().max().unwrap_or(0)
    };
    let mut jumps = loops.iter().map(|each| each.strides[input].unsigned_abs() * size);
    let to_next_thread = jumps.next().map(|jump| jump * output.word as usize / layout.sizes[0]);
    let far_jump = to_next_thread.into_iter().chain(jumps).find(|&jump| jump > BANK_ROW_BYTES);
    let intervals = [BANK_ROW_BYTES].into_iter().chain(far_jump);
    let skews = intervals.flat_map(|bytes| (1..4).map(move |units| Skew { gap: units * unit, shift: bytes.ilog2() }));
    let all_turns = |&skew: &Skew| picked.chunks(together).map(|group| turns(group, skew)).sum::<usize>();
    [Skew::default()].into_iter().chain(skews).min_by_key(all_turns).unwrap_or_default()
}
