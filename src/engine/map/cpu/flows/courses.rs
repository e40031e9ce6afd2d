//! Goes through a thread's pieces of a flow, and fetches their input ahead.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::{copy_nonoverlapping, null_mut};

use super::stages::{Drain, Filler, FlowJob, FlowPiece, StageRows};
use crate::engine::layout::{Course, Cursor, Flow, Loop, shifted};
use crate::engine::simd::{CACHE_LINE, Kernel, Vector, prefetch, prefetch_near};
use crate::engine::tuning::FLOW_AHEAD_BYTES;

/// A turn fetches the input of this many pieces together, since it has only a line of each of its rows for one.
const PANEL_PIECES: usize = 8;
/// A store that straddles two pages is slow, so each stage starts one.
const PAGE: usize = 4096;

/// A thread's units, which are runs of items: in all the planes, or in a turn in one swath of them.
pub(crate) struct Units {
    pub job: *const FlowJob<'static>,
    pub range: Range<usize>,
    /// It has [`scratch_bytes`].
    pub scratch: *mut u8,
}

fn stage_bytes(flow: &Flow, operand: usize) -> usize {
    StageRows::bytes(flow, flow.cells[operand]).next_multiple_of(PAGE)
}

/// For two stages, one of the input's cells, and a turn's carries.
pub(super) fn scratch_bytes(flow: &Flow) -> usize {
    let carries = if flow.course == Course::Turn { flow.planes.extent.min(2 * Flow::SWATH_PLANES) } else { 0 };
    PAGE + 2 * stage_bytes(flow, 0) + stage_bytes(flow, 1) + carries * CACHE_LINE
}

/// The two stages, the filler, and where the carries are.
#[inline(always)]
fn set_up<F: Filler>(job: FlowJob<'_>, scratch: *mut u8) -> ([StageRows; 2], F, *mut u8) {
    let flow = job.flow;
    let memory = |stages: usize| scratch.wrapping_add(scratch.align_offset(PAGE) + stages * stage_bytes(flow, 0));
    let stages = [0, 1].map(|number| StageRows::at(memory(number), flow, flow.cells[0]));
    (stages, F::new(job, memory(2)), memory(2).wrapping_add(stage_bytes(flow, 1)))
}

#[inline(always)]
fn fetch_bytes(first: *const u8, bytes: usize) {
    let mut byte = 0;
    while byte < bytes {
        prefetch_near(first.wrapping_add(byte));
        byte += CACHE_LINE;
    }
}

/// Goes along the items of each row, and then on to the next.
pub(super) struct Following<F>(PhantomData<F>);

impl<F: Filler> Kernel for Following<F> {
    type Args = Units;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Units { job, ref range, scratch }: &Units) {
        // SAFETY: the job outlives the call.
        let job @ FlowJob { flow, origins, .. } = unsafe { *job };
        let Flow { items, planes, piece_items, cells, .. } = *flow;
        let ([mut stage, mut other], filler, _) = set_up::<F>(job, scratch);
        let mut drain = Drain::default();
        let (rows, cells_of_item) =
            if F::JOINS.unwrap_or(flow.course == Course::Join) { (1, planes.extent) } else { (planes.extent, 1) };
        let step = items.strides[1] as usize;
        let ahead = (FLOW_AHEAD_BYTES / (step * cells_of_item)).max(4 * CACHE_LINE / step);

        let runs = flow.runs();
        let mut cursor = Cursor::at(&flow.outer, range.start / runs);
        let (mut first_run, mut left) = (range.start % runs, range.len());
        while left > 0 {
            let row = shifted(origins, cursor.offsets);
            let own_runs = first_run..runs.min(first_run + left);
            if F::STREAMS {
                let start = first_run * piece_items;
                let end = if own_runs.end == runs { items.extent } else { own_runs.end * piece_items };
                let piece =
                    FlowPiece { pointers: shifted(row, items.steps(start)), items: end - start, planes: planes.extent };
                let extent = if first_run == 0 { (left / runs).clamp(1, cursor.left_in_row(&flow.outer)) } else { 1 };
                let strides = flow.outer.first().map(|next| next.strides).unwrap_or_default();
                // SAFETY: the piece lies within the nest in all those rows, and is this thread's.
                if unsafe { filler.stream::<V>(piece, Loop { extent, strides }) } {
                    first_run = 0;
                    left -= extent * own_runs.len();
                    cursor = Cursor::at(&flow.outer, (range.end - left) / runs);
                    continue;
                }
            }
            cursor.advance(&flow.outer);
            let past_the_end = cursor.offsets[1] - items.extent as isize * step as isize;
            let next_row = origins[1].wrapping_offset(past_the_end);
            first_run = 0;
            left -= own_runs.len();
            for run in own_runs {
                let start = run * piece_items;
                let count = if run + 1 == runs { items.extent - start } else { piece_items };
                let fetch = |first: usize, count: usize| {
                    let item = start + first + ahead;
                    let from = if item < items.extent { row[1] } else { next_row }.wrapping_add(item * step);
                    let bytes = if F::JOINS == Some(true) { CACHE_LINE } else { count * step };
                    for plane in 0..cells_of_item as isize {
                        fetch_bytes(from.wrapping_offset(plane * planes.strides[1]), bytes);
                    }
                };
                let piece =
                    FlowPiece { pointers: shifted(row, items.steps(start)), items: count, planes: planes.extent };
                let continues = drain.leads_to(piece.pointers[0]);
                (drain.carry, drain.carry_pitch) =
                    if continues { (stage.first.wrapping_sub(CACHE_LINE), stage.pitch) } else { (null_mut(), 0) };
                // SAFETY: the piece lies within the nest, and is this thread's, as was the one before.
                unsafe {
                    filler.fill::<V>(piece, stage, &mut drain, fetch);
                    drain.replace::<V>(
                        piece.pointers[0],
                        planes.strides[0],
                        stage,
                        rows,
                        count * cells_of_item * cells[0],
                    );
                }
                drain.continues = continues;
                std::mem::swap(&mut stage, &mut other);
            }
        }
        // SAFETY: as above.
        unsafe { drain.empty::<V>() };
    }
}

/// Goes across the planes of a swath, and then on along the items. Each plane has a line for its carry.
pub(super) struct Turning<F>(PhantomData<F>);

/// All the pieces of one unit of a turn, as one.
fn band_of(FlowJob { flow, origins, .. }: FlowJob<'_>, unit: usize) -> FlowPiece {
    let (runs, swaths) = (flow.runs(), flow.swaths());
    let (run, swath) = (unit % runs, unit / runs % swaths);
    let (first_item, first_plane) = (run * flow.piece_items, swath * Flow::SWATH_PLANES);
    let matrix = shifted(origins, Cursor::at(&flow.outer, unit / runs / swaths).offsets);
    FlowPiece {
        pointers: shifted(shifted(matrix, flow.items.steps(first_item)), flow.planes.steps(first_plane)),
        items: if run + 1 == runs { flow.items.extent - first_item } else { flow.piece_items },
        planes: if swath + 1 == swaths { flow.planes.extent - first_plane } else { Flow::SWATH_PLANES },
    }
}

impl<F: Filler> Kernel for Turning<F> {
    type Args = Units;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Units { job, ref range, scratch }: &Units) {
        // SAFETY: the job outlives the call.
        let job @ FlowJob { flow, .. } = unsafe { *job };
        let Flow { items, planes, piece_planes, cells, .. } = *flow;
        let ([mut stage, mut other], filler, carries) = set_up::<F>(job, scratch);
        let mut drain = Drain::default();
        for unit in range.clone() {
            let (band, next_band) = (band_of(job, unit), band_of(job, unit + 1));
            let has_partial_lines = !(band.pointers[0].addr() | planes.strides[0] as usize).is_multiple_of(CACHE_LINE);
            let continues = has_partial_lines && unit > range.start && unit % flow.runs() > 0;
            let is_continued = unit + 1 < range.end && (unit + 1) % flow.runs() > 0;
            let pieces = band.planes.div_ceil(piece_planes);
            for panel in (0..pieces).step_by(PANEL_PIECES) {
                // While a panel is turned, the next one's rows are fetched at the same pace.
                let own_pieces = PANEL_PIECES.min(pieces - panel);
                let (mut upcoming, lines) = match pieces - panel - own_pieces {
                    0 => (next_band.pointers[1], pieces.min(PANEL_PIECES)),
                    left => {
                        (band.pointers[1].wrapping_add((panel + PANEL_PIECES) * CACHE_LINE), left.min(PANEL_PIECES))
                    }
                };
                let mut credit = 0;
                let mut fetch = |_, count: usize| {
                    credit += count;
                    while credit >= own_pieces {
                        credit -= own_pieces;
                        (0..lines).for_each(|line| prefetch(upcoming.wrapping_add(line * CACHE_LINE)));
                        upcoming = upcoming.wrapping_offset(items.strides[1]);
                    }
                };
                for first in (panel..panel + own_pieces).map(|piece| piece * piece_planes) {
                    let pointers = shifted(band.pointers, planes.steps(first));
                    let piece = FlowPiece { pointers, planes: piece_planes.min(band.planes - first), ..band };
                    let own_carries = carries.wrapping_add(first * CACHE_LINE);
                    // SAFETY: the piece lies within the nest, and is this thread's. A band has at least two, so the one
                    // before has other carries.
                    unsafe {
                        for row in (0..piece.planes).filter(|_| continues) {
                            copy_nonoverlapping(
                                own_carries.add(row * CACHE_LINE),
                                stage.row(row).sub(CACHE_LINE),
                                CACHE_LINE,
                            );
                            prefetch_near(own_carries.wrapping_add((piece_planes + row) * CACHE_LINE));
                        }
                        filler.fill::<V>(piece, stage, &mut drain, &mut fetch);
                        drain.replace::<V>(pointers[0], planes.strides[0], stage, piece.planes, piece.items * cells[0]);
                    }
                    drain.continues = continues;
                    (drain.carry, drain.carry_pitch) =
                        if is_continued { (own_carries, CACHE_LINE) } else { (null_mut(), 0) };
                    std::mem::swap(&mut stage, &mut other);
                }
            }
        }
        // SAFETY: as above.
        unsafe { drain.empty::<V>() };
    }
}
