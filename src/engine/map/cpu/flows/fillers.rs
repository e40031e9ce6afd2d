//! The ways to put the pieces of a flow together. Most take a cache line of each plane in a step, and end with a step that
//! overlaps the one before.

use std::array::from_fn;
use std::marker::PhantomData;

use super::stages::{Drain, Filler, FlowJob, FlowPiece, StageRows};
use crate::engine::layout::{Course, Flow, Loop, shifted};
use crate::engine::map::cpu::cells::Move;
use crate::engine::map::cpu::lookahead::Progress;
use crate::engine::map::cpu::matrices::{Axis, Shape};
use crate::engine::map::cpu::shuffle::regroup_bytes;
use crate::engine::number::{Operation, Program, Scaling, read_terms};
use crate::engine::simd::{
    CACHE_LINE, LANE, Tier, Vector, load_columns, prefetch_near, turn, unrolled, write_line, write_line_by_lanes,
};
use crate::engine::tuning::FLOW_AHEAD_BYTES;

/// What a pick turns into zero.
const NO_BYTE: u8 = 0x80;
/// The pixels in a step, which make a cache line of the narrowest output.
const PIXEL_STEP: usize = 32;

/// The starts of steps that cover the items, which are at least as many.
#[inline(always)]
fn steps(items: usize, step: usize) -> impl Iterator<Item = usize> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let first = (next < items).then(|| next.min(items - step));
        next += step;
        first
    })
}

/// For short items. `N` lanes of items have the bytes of one lane of each of `N` planes, so each lane on one side
/// is put together from a pick out of each on the other. It joins planes if `JOINS`, and else splits items.
pub(super) struct Picks<const N: usize, const JOINS: bool> {
    /// By the lane that is made, and by the one that is picked from.
    indices: [[[u8; LANE]; N]; N],
    cell: usize,
    plane_step: isize,
}

impl<const N: usize, const JOINS: bool> Filler for Picks<N, JOINS> {
    const JOINS: Option<bool> = Some(JOINS);

    #[inline(never)]
    fn new(FlowJob { flow, .. }: FlowJob<'_>, _: *mut u8) -> Self {
        let cell = flow.cells[1];
        let mut indices = [[[NO_BYTE; LANE]; N]; N];
        for interleaved in 0..N * LANE {
            let element = interleaved / cell;
            let (plane, planar) = (element % N, element / N * cell + interleaved % cell);
            match JOINS {
                true => indices[interleaved / LANE][plane][interleaved % LANE] = planar as u8,
                false => indices[plane][interleaved / LANE][planar] = (interleaved % LANE) as u8,
            }
        }
        Self { indices, cell, plane_step: flow.planes.strides[1] }
    }

    #[inline(always)]
    unsafe fn fill<V: Vector>(
        &self,
        piece: FlowPiece,
        stage: StageRows,
        drain: &mut Drain,
        mut fetch: impl FnMut(usize, usize),
    ) {
        let (src, shift) = (piece.pointers[1], self.cell.trailing_zeros());
        for start in steps(piece.items << shift, CACHE_LINE) {
            fetch(start >> shift, CACHE_LINE >> shift);
            // SAFETY: the step lies within each plane, and its items within the piece and the stage.
            unsafe {
                for byte in (0..CACHE_LINE / V::BYTES).map(|part| start + part * V::BYTES) {
                    let mut inputs = [std::mem::zeroed::<V>(); N];
                    unrolled!(from < N, {
                        inputs[from] = match JOINS {
                            true => V::load(src.offset(from as isize * self.plane_step).add(byte)),
                            false => V::load_lanes(|lane| src.add(byte * N + (lane * N + from) * LANE)),
                        };
                    }; 0 1 2 3 4 5 6 7);
                    unrolled!(to < N, {
                        let mut made = std::mem::zeroed::<V>();
                        unrolled!(from < N, {
                            made = made.or(inputs[from].pick(V::load_lanes(|_| self.indices[to][from].as_ptr())));
                        }; 0 1 2 3 4 5 6 7);
                        match JOINS {
                            true => made.store_lanes(|lane| stage.first.add(byte * N + (lane * N + to) * LANE)),
                            false => made.store(stage.row(to).add(byte)),
                        }
                    }; 0 1 2 3 4 5 6 7);
                }
                if JOINS { drain.pay_lines::<V>(N) } else { drain.pay::<V>(N * CACHE_LINE) }
            }
        }
    }
}

/// For items of an even number of bytes, from eight on: rounds of zips take fewer shuffles than picks or a short square.
pub(super) struct Zips<const N: usize, const JOINS: bool> {
    plane_step: isize,
}

impl<const N: usize, const JOINS: bool> Filler for Zips<N, JOINS> {
    const JOINS: Option<bool> = Some(JOINS);

    fn new(FlowJob { flow, .. }: FlowJob<'_>, _: *mut u8) -> Self {
        Self { plane_step: flow.planes.strides[1] }
    }

    #[inline(always)]
    unsafe fn fill<V: Vector>(
        &self,
        piece: FlowPiece,
        stage: StageRows,
        drain: &mut Drain,
        mut fetch: impl FnMut(usize, usize),
    ) {
        let (dst, src) = (stage.first, piece.pointers[1]);
        for first in steps(piece.items, CACHE_LINE) {
            fetch(first, CACHE_LINE);
            // SAFETY: the step lies within each plane, and its items within the piece and the stage.
            unsafe {
                match JOINS {
                    true => {
                        regroup_bytes::<V, N, JOINS>(dst.add(first * N), src.add(first), self.plane_step, CACHE_LINE)
                    }
                    false => regroup_bytes::<V, N, JOINS>(
                        dst.add(first),
                        src.add(first * N),
                        stage.pitch as isize,
                        CACHE_LINE,
                    ),
                }
                if JOINS { drain.pay_lines::<V>(N) } else { drain.pay::<V>(N * CACHE_LINE) }
            }
        }
    }
}

/// Joins planes of `SIZE`-byte elements, as many at a time as fill a lane. The last such square overlaps the one before.
/// With too few planes for one, each item overwrites the junk after the one before it.
pub(super) struct JoinSquares<const SIZE: usize> {
    plane_step: isize,
}

impl<const SIZE: usize> Filler for JoinSquares<SIZE> {
    const JOINS: Option<bool> = Some(true);

    fn new(FlowJob { flow, .. }: FlowJob<'_>, _: *mut u8) -> Self {
        Self { plane_step: flow.planes.strides[1] }
    }

    #[inline(always)]
    unsafe fn fill<V: Vector>(
        &self,
        piece: FlowPiece,
        stage: StageRows,
        drain: &mut Drain,
        mut fetch: impl FnMut(usize, usize),
    ) {
        let (side, planes) = (LANE / SIZE, piece.planes);
        let item_bytes = planes * SIZE;
        for start in steps(piece.items, CACHE_LINE / SIZE) {
            fetch(start, CACHE_LINE / SIZE);
            // SAFETY: the step lies within each plane, and the stage has room for its items and for junk.
            unsafe {
                for first in (0..CACHE_LINE / V::BYTES).map(|part| start + part * V::BYTES / SIZE) {
                    for first_plane in steps(planes.max(side), side) {
                        let mut from =
                            piece.pointers[1].offset(first_plane as isize * self.plane_step).add(first * SIZE);
                        let mut vectors = [std::mem::zeroed::<V>(); LANE];
                        unrolled!(index < LANE / SIZE, {
                            vectors[index] = V::load(from);
                            // There are planes for more than half a square.
                            from = from.wrapping_offset(if index < side / 2 || index + 1 < planes {
                                self.plane_step
                            } else {
                                0
                            });
                        });
                        let vectors = turn::<V, SIZE>(vectors);
                        let mut to = stage.first.add(first * item_bytes + first_plane * SIZE);
                        unrolled!(lane < V::LANES, {
                            unrolled!(index < LANE / SIZE, {
                                vectors[index].lane(lane).store(to);
                                to = to.add(item_bytes);
                            });
                        }; 0 1 2 3);
                    }
                }
                drain.pay_lines::<V>(planes);
            }
        }
    }
}

/// Splits items of `SIZE`-byte elements, as many planes at a time as fill a lane. A square that has too few reads some of
/// the bytes before them as well, or at the very start those after. A step is one vector of each plane, since the rows of a
/// turn could evict each other from the cache if there were more.
pub(super) struct SplitSquares<const SIZE: usize> {
    item_step: isize,
    /// Every piece but the first of its items has planes before it.
    turns: bool,
}

impl<const SIZE: usize> Filler for SplitSquares<SIZE> {
    const JOINS: Option<bool> = Some(false);

    fn new(FlowJob { flow, .. }: FlowJob<'_>, _: *mut u8) -> Self {
        Self { item_step: flow.items.strides[1], turns: flow.course == Course::Turn }
    }

    #[inline(always)]
    unsafe fn fill<V: Vector>(
        &self,
        piece: FlowPiece,
        stage: StageRows,
        drain: &mut Drain,
        mut fetch: impl FnMut(usize, usize),
    ) {
        let side = LANE / SIZE;
        for first in steps(piece.items, V::BYTES / SIZE) {
            fetch(first, V::BYTES / SIZE);
            let mut from = piece.pointers[1].wrapping_offset(first as isize * self.item_step);
            let mut to = stage.first.wrapping_add(first * SIZE);
            let mut left = piece.planes;
            // SAFETY: what a short square reads besides its planes belongs to other planes, or to the items beside them.
            unsafe {
                while left >= side {
                    let columns = load_columns::<V, SIZE>(from, self.item_step);
                    unrolled!(index < LANE / SIZE, { columns[index].store(to.add(index * stage.pitch)) });
                    (from, to, left) = (from.add(LANE), to.add(side * stage.pitch), left - side);
                }
                if left > 0 {
                    let skipped = if self.turns || piece.planes > side || first > 0 { side - left } else { 0 };
                    let columns = load_columns::<V, SIZE>(from.sub(skipped * SIZE), self.item_step);
                    unrolled!(index < LANE / SIZE, {
                        if index.wrapping_sub(skipped) < left {
                            columns[index].store(to.add((index - skipped) * stage.pitch));
                        }
                    });
                }
                drain.pay::<V>(piece.planes * V::BYTES);
            }
        }
    }
}

/// Splits and scales pixels of `N` bytes, two to four, all in registers: one pick both takes a plane's bytes out of four pixels
/// and widens them. Every other lane ends with its pixels, where the others start, so nothing beyond them is read.
pub(super) struct Pixels<Out, const N: usize> {
    /// By plane, for a vector of up to four lanes.
    indices: [[[u8; LANE]; 4]; N],
    /// From one plane to the next, in the output and in both terms.
    plane_step: isize,
    term_steps: [isize; 2],
    operation: Operation,
    output: PhantomData<Out>,
}

impl<Out: Scaling, const N: usize> Filler for Pixels<Out, N> {
    const JOINS: Option<bool> = Some(false);
    const STREAMS: bool = true;

    #[inline(never)]
    fn new(FlowJob { flow, operation, .. }: FlowJob<'_>, _: *mut u8) -> Self {
        let index = |plane: usize, lane: usize, byte: usize| match byte % 4 {
            0 => (lane % 2 * (LANE - 4 * N) + byte / 4 * N + plane) as u8,
            _ => NO_BYTE,
        };
        let indices = from_fn(|plane| from_fn(|lane| from_fn(|byte| index(plane, lane, byte))));
        Self {
            indices,
            plane_step: flow.planes.strides[0],
            term_steps: [flow.planes.strides[2], flow.planes.strides[3]],
            operation,
            output: PhantomData,
        }
    }

    #[inline(always)]
    unsafe fn fill<V: Vector>(
        &self,
        piece: FlowPiece,
        stage: StageRows,
        drain: &mut Drain,
        mut fetch: impl FnMut(usize, usize),
    ) {
        // SAFETY: each step lies within the piece and the stage.
        unsafe {
            let terms = self.terms(piece);
            for first in steps(piece.items, PIXEL_STEP) {
                fetch(first, PIXEL_STEP);
                let pixels = Self::load::<V>(piece.pointers[1].add(first * N));
                for (plane, &own) in terms.iter().enumerate() {
                    let to = stage.row(plane).cast::<Out>().add(first).cast::<[Out; PIXEL_STEP]>();
                    to.write_unaligned(self.scaled(&pixels, plane, own));
                }
                drain.pay::<V>(N * size_of::<[Out; PIXEL_STEP]>());
            }
        }
    }

    #[inline(always)]
    unsafe fn stream<V: Vector>(&self, piece: FlowPiece, repeats: Loop) -> bool {
        let [dst_step, src_step, first_term_step, second_term_step] = repeats.strides;
        let starts = piece.pointers[0].addr() | (self.plane_step | dst_step).cast_unsigned();
        if !starts.is_multiple_of(CACHE_LINE)
            || !piece.items.is_multiple_of(PIXEL_STEP)
            || first_term_step | second_term_step != 0
        {
            return false;
        }
        // SAFETY: each step lies within its repeat of the piece, and makes whole lines of each plane.
        unsafe {
            let terms = self.terms(piece);
            for repeat in 0..repeats.extent as isize {
                let dst = piece.pointers[0].offset(repeat * dst_step);
                let src = piece.pointers[1].offset(repeat * src_step);
                for first in (0..piece.items / PIXEL_STEP).map(|step| step * PIXEL_STEP) {
                    for line in 0..(N * PIXEL_STEP).div_ceil(CACHE_LINE) {
                        prefetch_near(src.wrapping_add(first * N + FLOW_AHEAD_BYTES + line * CACHE_LINE));
                    }
                    let pixels = Self::load::<V>(src.add(first * N));
                    for (plane, &own) in terms.iter().enumerate() {
                        let to = dst.offset(plane as isize * self.plane_step).add(first * size_of::<Out>());
                        Self::write_lines::<V>(to, &self.scaled(&pixels, plane, own));
                    }
                }
            }
        }
        true
    }
}

/// # Safety
/// For each: the CPU has `V`'s instructions, and the memory is the job's.
impl<Out: Scaling, const N: usize> Pixels<Out, N> {
    /// The scale and the bias of each plane.
    #[inline(always)]
    unsafe fn terms(&self, piece: FlowPiece) -> [[u64; 2]; N] {
        let mut terms = [[0; 2]; N];
        for (plane, own) in (0..).zip(&mut terms) {
            let [first, second] =
                [0, 1].map(|term| piece.pointers[2 + term].wrapping_offset(plane * self.term_steps[term]));
            // SAFETY: each plane has its terms.
            *own = unsafe { read_terms(self.operation, size_of::<f32>(), first, second) };
        }
        terms
    }

    /// One step, with four pixels in each lane.
    #[inline(always)]
    unsafe fn load<V: Vector>(src: *const u8) -> [V; PIXEL_STEP / 4] {
        // SAFETY: each pair of lanes lies within its eight pixels.
        unsafe {
            let mut pixels = [std::mem::zeroed::<V>(); PIXEL_STEP / 4];
            unrolled!(part < PIXEL_STEP / 4 / V::LANES, {
                let pairs = src.add(part * 4 * V::LANES * N);
                pixels[part] = V::load_lanes(|lane| pairs.add(lane.div_ceil(2) * 8 * N - lane % 2 * LANE));
            }; 0 1 2 3 4 5 6 7);
            pixels
        }
    }

    #[inline(always)]
    unsafe fn write_lines<V: Vector>(dst: *mut u8, values: &[Out; PIXEL_STEP]) {
        for line in (0..size_of_val(values) / CACHE_LINE).map(|line| line * CACHE_LINE) {
            // SAFETY: the line lies within the values, and `dst` is the start of one.
            unsafe {
                let from = values.as_ptr().cast::<u8>().add(line);
                match size_of::<Out>() {
                    2 => write_line_by_lanes::<V>(dst.add(line), from),
                    _ => write_line::<V>(dst.add(line), from),
                }
            }
        }
    }

    /// One plane of a step.
    #[inline(always)]
    unsafe fn scaled<V: Vector>(
        &self,
        pixels: &[V; PIXEL_STEP / 4],
        plane: usize,
        terms: [u64; 2],
    ) -> [Out; PIXEL_STEP] {
        let mut values = [0i32; PIXEL_STEP];
        // SAFETY: the picks fill the values.
        unsafe {
            let indices = V::load(self.indices[plane].as_ptr().cast());
            unrolled!(part < PIXEL_STEP / 4 / V::LANES, {
                pixels[part].pick(indices).store(values.as_mut_ptr().cast::<u8>().add(part * V::BYTES));
            }; 0 1 2 3 4 5 6 7);
            Out::scaled::<V, PIXEL_STEP>(values, terms)
        }
    }
}

/// For all other flows: a shuffle and a program, each called through its pointer, so that a step is a whole piece.
pub(super) struct Calls {
    flow: Flow,
    program: Option<Program>,
    tier: Tier,
    /// Where a piece that is computed is shuffled to first.
    inputs: StageRows,
}

impl Filler for Calls {
    const JOINS: Option<bool> = None;

    fn new(FlowJob { flow, program, tier, .. }: FlowJob<'_>, spare: *mut u8) -> Self {
        Self { flow: *flow, program: program.copied(), tier, inputs: StageRows::at(spare, flow, flow.cells[1]) }
    }

    #[inline(always)]
    unsafe fn fill<V: Vector>(
        &self,
        piece: FlowPiece,
        stage: StageRows,
        drain: &mut Drain,
        mut fetch: impl FnMut(usize, usize),
    ) {
        let Self { ref flow, ref program, tier, inputs } = *self;
        let (cell, shuffled) = (flow.cells[1], if program.is_some() { inputs } else { stage });
        let items_at = |dst: usize| Axis { extent: piece.items, dst: dst as isize, src: flow.items.strides[1] };
        let planes_at = |dst: usize| Axis { extent: piece.planes, dst: dst as isize, src: flow.planes.strides[1] };
        let (columns, rows, row_cells) = match flow.course {
            Course::Join => (planes_at(cell), items_at(piece.planes * cell), piece.planes * piece.items),
            _ => (items_at(cell), planes_at(shuffled.pitch), piece.items),
        };
        let row_count = flow.rows(piece.planes);
        // SAFETY: the piece is valid, and fits the stages.
        unsafe {
            let shuffle = Move::new(Shape { columns, rows, batch: Axis::ONCE, cell }, tier);
            shuffle.run(shuffled.first, piece.pointers[1], Progress::UNWATCHED);
            let mut fetched = 0;
            for row in 0..row_count {
                let share = if row + 1 == row_count { piece.items - fetched } else { piece.items / row_count };
                fetch(fetched, share);
                fetched += share;
                if let Some(program) = program {
                    let [.., scale, bias] = shifted(piece.pointers, flow.planes.steps(row));
                    program.run([stage.row(row), shuffled.row(row), scale, bias], row_cells);
                }
                drain.pay::<V>(row_cells * flow.cells[0]);
            }
        }
    }
}
