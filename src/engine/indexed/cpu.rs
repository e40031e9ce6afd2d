//! Moves cells by an index.
//!
//! The work is cut into units of one block of indices and a group of the other modes' positions, so that a block is
//! read from memory once for the group. But if the indices jump about in a large source, a group is one position: the
//! whole of one component is then finished before the next, and the cache holds as much of it as it can.
//!
//! A take goes along up to three positions *abreast*, which reads and checks each index once for them, and keeps that
//! many streams from memory going.
//!
//! A put is not cut along the indices, so that duplicates arrive in order.

use std::marker::PhantomData;
use std::num::Wrapping;
use std::ops::{Add, Range};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use half::{bf16, f16};

use super::job::{Indexed, Indices, Movement};
use crate::bound::Role;
use crate::cuda::Order;
use crate::dtype::Numeric;
use crate::engine::layout::Cursor;
use crate::engine::parts::{Parts, Position, values};
use crate::engine::simd::{Aligned, Bytes, Writer, move_bytes, prefetch};
use crate::engine::tuning::{
    FAR_BYTES, INDEX_BLOCK, INDEXED_STRIP_BYTES, INDICES_AHEAD, Settings, WALK_BYTES, is_small,
};
use crate::engine::usual::DenseRows;
use crate::error::Result;
use crate::threads::{DefaultFloatMode, Shared, split};
use crate::view::RawView;

/// The most positions in a group.
const GROUP: usize = 64;
const MOST_ABREAST: usize = 3;

/// The first that is beyond `last`, or less than the one before it. The list is not empty.
pub(crate) fn first_bad_offset<I: Copy + Ord>(list: &[I], last: I) -> Option<I> {
    let falls = list.iter().zip(&list[1..]).fold(false, |falls, (before, offset)| falls | (offset < before));
    if !falls && list[list.len() - 1] <= last {
        return None;
    }
    let is_bad = |&position: &usize| list[position] > last || list[position] < list[position.saturating_sub(1)];
    (0..list.len()).find(is_bad).map(|position| list[position])
}

/// # Safety
/// The list is in host memory, and is not empty.
pub(crate) unsafe fn check_indices(indices: &Indices<'_>) -> Result {
    unsafe fn first_bad<I: Position + Ord>(indices: &Indices<'_>) -> Option<u64> {
        // SAFETY: the list is dense, of this width, and on the host.
        let list = unsafe { values::<I>(indices.data(), indices.len()) };
        let Some(last) = indices.bound.limit().checked_sub(1) else { return list.first().map(|&index| index.into()) };
        // Comparing in the list's own width fills the vectors.
        let last = I::new(last.min(I::new(usize::MAX).into()) as usize);
        if indices.bound.role == Role::Offset {
            return first_bad_offset(list, last).map(Into::into);
        }
        let has_bad = |block: &&[I]| block.iter().fold(false, |bad, &index| bad | (index > last));
        let first_bad_of = |entries: Range<usize>| {
            list[entries]
                .chunks(INDEX_BLOCK)
                .find(has_bad)?
                .iter()
                .find(|&&index| index > last)
                .map(|&index| index.into())
        };
        if is_small(size_of_val(list)) {
            return first_bad_of(0..list.len());
        }
        Parts::new(list.len(), size_of::<I>(), 1).map(|_, entries| first_bad_of(entries)).into_iter().flatten().next()
    }
    // SAFETY: the width is the list's own.
    let bad = unsafe { if indices.bound.wide { first_bad::<u64>(indices) } else { first_bad::<u32>(indices) } };
    bad.map_or(Ok(()), |bits| Err(indices.bound.refuse(bits)))
}

/// What becomes of one cell.
trait Action {
    /// # Safety
    /// The plain cell has `bytes` bytes, the other as many elements, and they lie apart.
    unsafe fn apply(plain: *mut u8, indexed: *mut u8, bytes: usize);
}

/// Copies cells of `BYTES` bytes, or of any size if that is 0.
struct Copying<const BYTES: usize, const TAKES: bool>;

impl<const BYTES: usize, const TAKES: bool> Action for Copying<BYTES, TAKES> {
    #[inline(always)]
    unsafe fn apply(plain: *mut u8, indexed: *mut u8, bytes: usize) {
        let (to, from) = if TAKES { (plain, indexed) } else { (indexed, plain) };
        // SAFETY: both cells have these bytes, and lie apart.
        unsafe { if BYTES == 0 { move_bytes(to, from, bytes) } else { to.copy_from_nonoverlapping(from, BYTES) } }
    }
}

/// Adds terms to totals, which may be wider.
struct Adding<Total, Term>(PhantomData<(Total, Term)>);

impl<Total: Add<Output = Total> + From<Term>, Term> Action for Adding<Total, Term> {
    #[inline(always)]
    unsafe fn apply(plain: *mut u8, indexed: *mut u8, bytes: usize) {
        for element in 0..bytes / size_of::<Term>() {
            // SAFETY: both cells have this element.
            unsafe {
                let (total, term) = (indexed.cast::<Total>().add(element), plain.cast::<Term>().add(element));
                total.write_unaligned(total.read_unaligned() + term.read_unaligned().into());
            }
        }
    }
}

/// An action on cells that are known to be one `Element`, which needs no loop.
struct OnOne<A, Element>(PhantomData<(A, Element)>);

impl<A: Action, Element> Action for OnOne<A, Element> {
    #[inline(always)]
    unsafe fn apply(plain: *mut u8, indexed: *mut u8, _bytes: usize) {
        // SAFETY: the cell has these bytes.
        unsafe { A::apply(plain, indexed, size_of::<Element>()) }
    }
}

/// One block of indices at one position, or at a few abreast.
struct IndexedLine<'a, I> {
    plain: *mut u8,
    plain_step: isize,
    indexed: *mut u8,
    indexed_step: isize,
    /// From one of the positions to the next, on the plain side and on the indexed one.
    pitches: [isize; 2],
    cell: usize,
    limit: u64,
    indices: &'a [I],
    /// As many later indices, whose cells are fetched meanwhile; or none.
    upcoming: &'a [I],
}

/// Stops at an index that is out of range, and returns false.
type LineKernel<I> = unsafe fn(&IndexedLine<'_, I>) -> bool;

unsafe fn run_line<I: Position, A: Action, const ABREAST: usize>(line: &IndexedLine<'_, I>) -> bool {
    let IndexedLine { mut plain, plain_step, indexed, indexed_step, pitches, cell, limit, indices, upcoming } = *line;
    let [plain_pitch, indexed_pitch] = pitches;
    let locate = |index: I, position: isize| {
        indexed
            .wrapping_offset(position * indexed_pitch)
            .wrapping_offset((index.get() as isize).wrapping_mul(indexed_step))
    };
    let fetch = |&index: &I| (0..ABREAST as isize).for_each(|position| prefetch(locate(index, position)));
    let mut apply = |&index: &I| {
        let inside = index.into() < limit;
        if inside {
            for position in 0..ABREAST as isize {
                // SAFETY: the index is in range, and the caller vouches for the rest.
                unsafe { A::apply(plain.wrapping_offset(position * plain_pitch), locate(index, position), cell) };
            }
            plain = plain.wrapping_offset(plain_step);
        }
        inside
    };
    let (eights, rest) = indices.as_chunks::<8>();
    let mut upcoming = upcoming.as_chunks::<8>().0.iter();
    for eight in eights {
        upcoming.next().into_iter().flatten().for_each(fetch);
        if !eight.iter().all(&mut apply) {
            return false;
        }
    }
    rest.iter().all(apply)
}

fn carrying<I: Position, const TAKES: bool, const ABREAST: usize>(cell: usize) -> LineKernel<I> {
    match cell {
        1 => run_line::<I, Copying<1, TAKES>, ABREAST>,
        2 => run_line::<I, Copying<2, TAKES>, ABREAST>,
        4 => run_line::<I, Copying<4, TAKES>, ABREAST>,
        8 => run_line::<I, Copying<8, TAKES>, ABREAST>,
        12 => run_line::<I, Copying<12, TAKES>, ABREAST>,
        16 => run_line::<I, Copying<16, TAKES>, ABREAST>,
        _ => run_line::<I, Copying<0, TAKES>, ABREAST>,
    }
}

fn adding<I: Position, Total: Add<Output = Total> + From<Term>, Term>(cell: usize) -> LineKernel<I> {
    if cell == size_of::<Term>() {
        run_line::<I, OnOne<Adding<Total, Term>, Term>, 1>
    } else {
        run_line::<I, Adding<Total, Term>, 1>
    }
}

fn kernel_for<I: Position>(job: &Indexed<'_>, abreast: usize) -> LineKernel<I> {
    let cell = job.nest.cell(0);
    match (job.movement, job.dtype.numeric().map(Numeric::unsigned)) {
        (Movement::Take, _) if abreast == 3 => carrying::<I, true, 3>(cell),
        (Movement::Take, _) if abreast == 2 => carrying::<I, true, 2>(cell),
        (Movement::Take, _) => carrying::<I, true, 1>(cell),
        (Movement::Put, _) => carrying::<I, false, 1>(cell),
        (Movement::PutAdd, _) if job.plain_dtype != job.dtype => adding::<I, f64, f32>(cell),
        (Movement::PutAdd, Some(Numeric::U8)) => adding::<I, Wrapping<u8>, Wrapping<u8>>(cell),
        (Movement::PutAdd, Some(Numeric::U16)) => adding::<I, Wrapping<u16>, Wrapping<u16>>(cell),
        (Movement::PutAdd, Some(Numeric::U32)) => adding::<I, Wrapping<u32>, Wrapping<u32>>(cell),
        (Movement::PutAdd, Some(Numeric::U64)) => adding::<I, Wrapping<u64>, Wrapping<u64>>(cell),
        (Movement::PutAdd, Some(Numeric::F16)) => adding::<I, f16, f16>(cell),
        (Movement::PutAdd, Some(Numeric::Bf16)) => adding::<I, bf16, bf16>(cell),
        (Movement::PutAdd, Some(Numeric::F32)) => adding::<I, f32, f32>(cell),
        (Movement::PutAdd, _) => adding::<I, f64, f64>(cell),
    }
}

/// The pairs of neighbours from which a list is judged.
const PAIRS: usize = 16;

/// How many of those evenly spread pairs have a distance in memory that `counts`.
fn count_distances<I: Position>(indices: &[I], step: usize, counts: impl Fn(isize) -> bool) -> usize {
    let distance = |pair: &[I]| (pair[1].get().wrapping_sub(pair[0].get()) as isize).saturating_mul(step as isize);
    indices.windows(2).step_by(indices.len() / PAIRS + 1).filter(|pair| counts(distance(pair))).count()
}

fn jumps_about<I: Position>(indices: &[I], step: usize) -> bool {
    count_distances(indices, step, |bytes| bytes.unsigned_abs() >= FAR_BYTES) > PAIRS / 2
}

/// The hardware follows such a list better than our own fetching does.
fn walks_forward<I: Position>(indices: &[I], step: usize) -> bool {
    count_distances(indices, step, |bytes| !(0..WALK_BYTES as isize).contains(&bytes)) == 0
}

struct Cutting<'a, I> {
    job: &'a Indexed<'a>,
    indices: &'a [I],
    /// For one position, and for each further one that may go abreast of it.
    kernels: [LineKernel<I>; MOST_ABREAST],
    most_abreast: usize,
    settings: Settings,
    block: usize,
    group: usize,
    fetches_ahead: bool,
    /// Each line is gathered in the cache, and then written past it.
    bypass: bool,
}

impl<'a, I: Position> Cutting<'a, I> {
    fn new(job: &'a Indexed<'a>, indices: &'a [I]) -> Self {
        let cell = job.nest.cell(0);
        let [plain_step, indexed_step, ..] = job.axis.strides;
        let step = indexed_step.unsigned_abs();
        let is_wide = job.indices.bound.extent * step >= FAR_BYTES * 16;
        let jumps = is_wide && jumps_about(indices, step);
        let cells = indices.len() * job.nest.loops.iterations();
        let traffic_of_cell = cell + size_of::<I>() + if jumps { cell.max(32) } else { cell };
        let settings = Settings::for_traffic(cells.saturating_mul(traffic_of_cell), false);

        let takes = job.movement == Movement::Take;
        let components_lie_apart = job.nest.loops.iter().all(|each| each.strides[1].unsigned_abs() > step);
        let one_at_a_time = indices.len() >= INDEX_BLOCK && (!takes || (jumps && components_lie_apart));
        let strip = (INDEXED_STRIP_BYTES / cell).min(INDEX_BLOCK);
        Self {
            job,
            indices,
            kernels: std::array::from_fn(|further| kernel_for(job, 1 + further)),
            most_abreast: if takes { MOST_ABREAST } else { 1 },
            settings,
            block: if takes { strip.max(1) } else { indices.len() },
            group: if one_at_a_time { 1 } else { GROUP },
            fetches_ahead: is_wide && !walks_forward(indices, step),
            bypass: takes && settings.bypass && plain_step == cell as isize && strip > 0,
        }
    }

    fn blocks(&self) -> usize {
        self.indices.len().div_ceil(self.block)
    }

    /// False if an index is out of range.
    unsafe fn run_units(&self, units: Range<usize>) -> bool {
        let Indexed { plain, indexed, axis, nest, indices, .. } = self.job;
        let writer = Writer::new(self.settings.tier, self.bypass);
        let mut strips = Aligned::<{ MOST_ABREAST * INDEXED_STRIP_BYTES }>::NEW;
        let [plain_pitch, indexed_pitch, ..] =
            nest.loops.first().map(|innermost| innermost.strides).unwrap_or_default();
        let (blocks, positions) = (self.blocks(), nest.loops.iterations());
        for unit in units {
            let first = unit % blocks * self.block;
            let block = &self.indices[first..self.indices.len().min(first + self.block)];
            let upcoming = self.indices.get(first + INDICES_AHEAD..).filter(|_| self.fetches_ahead).unwrap_or_default();
            let first_position = unit / blocks * self.group;
            let mut cursor = Cursor::at(&nest.loops, first_position);
            let mut left = self.group.min(positions - first_position);
            while left > 0 {
                let abreast = self.most_abreast.min(left).min(cursor.left_in_row(&nest.loops));
                let start = plain.wrapping_offset(cursor.offsets[0] + first as isize * axis.strides[0]);
                let line = IndexedLine {
                    plain: if self.bypass { strips.data() } else { start },
                    plain_step: axis.strides[0],
                    indexed: indexed.wrapping_offset(cursor.offsets[1]),
                    indexed_step: axis.strides[1],
                    pitches: [if self.bypass { INDEXED_STRIP_BYTES as isize } else { plain_pitch }, indexed_pitch],
                    cell: nest.cell(0),
                    limit: indices.bound.limit(),
                    indices: block,
                    upcoming,
                };
                // SAFETY: the positions lie within the job, and each fits its strip if it goes there.
                if !unsafe { self.kernels[abreast - 1](&line) } {
                    return false;
                }
                for position in 0..abreast {
                    if self.bypass {
                        let dst = start.wrapping_offset(position as isize * plain_pitch);
                        let src = strips.data().wrapping_add(position * INDEXED_STRIP_BYTES);
                        // SAFETY: the strip holds the block's cells of this position.
                        unsafe { writer.write(Bytes { dst, src, count: block.len() * nest.cell(0) }) };
                    }
                    cursor.advance(&nest.loops);
                }
                left -= abreast;
            }
        }
        true
    }
}

/// # Safety
/// The job's memory is valid and on the host, and its output is apart from its inputs and from itself.
pub(crate) unsafe fn move_by_index(job: &Indexed<'_>) -> Result {
    unsafe fn all_in_range<I: Position>(job: &Indexed<'_>) -> bool {
        // SAFETY: the list is dense, of this width, and on the host.
        let cutting = Shared(&Cutting::new(job, unsafe { values::<I>(job.indices.data(), job.indices.len()) }));
        let units = cutting.get().blocks() * job.nest.loops.iterations().div_ceil(cutting.get().group);
        let in_range = AtomicBool::new(true);
        split(units, cutting.get().settings.crew(units), &|_, units| {
            // SAFETY: the caller vouches for the memory; no two units write the same cell.
            if !unsafe { cutting.get().run_units(units) } {
                in_range.store(false, Relaxed);
            }
        });
        in_range.into_inner()
    }
    let _mode = DefaultFloatMode::enter();
    // SAFETY: the width is the list's own.
    unsafe {
        let in_range = if job.indices.bound.wide { all_in_range::<u64>(job) } else { all_in_range::<u32>(job) };
        if in_range { Ok(()) } else { check_indices(job.indices) }
    }
}

/// Does a [usual](crate::engine::usual) take or put with no cast. It gives none if the job is not one or has a bad index,
/// and has then written no more than the general way would.
///
/// # Safety
/// Views that are valid describe memory that nothing else uses in a conflicting way.
#[inline(always)]
pub(super) unsafe fn move_if_small(
    movement: Movement,
    [dst, src, list]: [&RawView; 3],
    mode: usize,
    order: Order<'_>,
) -> Option<()> {
    let to = DenseRows::output(dst, order)?;
    let (from, indices) = (to.input(src)?, to.input(list)?);
    let (plain, indexed) = if movement == Movement::Take { (to, from) } else { (from, to) };
    let along_rows = mode + 1 == dst.rank();
    let (entries, extent, others_agree) = match along_rows {
        true => (plain.length, indexed.length, plain.count == indexed.count),
        false => (plain.count, indexed.count, plain.length == indexed.length),
    };
    let is_list = list.rank == 1 && indices.length == entries && list.data.addr().is_multiple_of(indices.size);
    let agree = dst.dtype.is(src.dtype) && dst.rank == src.rank && mode < dst.rank() && others_agree;
    let index_traffic = indices.bytes() * if along_rows { plain.count } else { 1 };
    if movement == Movement::PutAdd || !(is_list && agree && is_small(2 * plain.bytes() + index_traffic)) {
        return None;
    }
    // SAFETY: the operands agree, and each kernel stops at a bad index. A negative one reads as a large one.
    unsafe {
        let moves = SmallMoves { takes: movement == Movement::Take, plain, indexed, extent, along_rows };
        match list.dtype.numeric()?.unsigned() {
            Numeric::U32 => moves.run(values::<u32>(indices.row(0), entries)),
            Numeric::U64 => moves.run(values::<u64>(indices.row(0), entries)),
            _ => None,
        }
    }
}

struct SmallMoves {
    takes: bool,
    plain: DenseRows,
    indexed: DenseRows,
    extent: usize,
    /// An index names an element of each row, and not a row.
    along_rows: bool,
}

impl SmallMoves {
    #[inline(always)]
    unsafe fn run<I: Position>(self, indices: &[I]) -> Option<()> {
        let Self { takes, plain, indexed, extent, along_rows } = self;
        if !takes && indices.iter().fold(false, |bad, index| bad | (index.get() >= extent)) {
            return None;
        }
        let (lines, cell) = if along_rows { (plain.count, plain.size) } else { (1, plain.length * plain.size) };
        let step = |rows: DenseRows| (if along_rows { rows.size } else { rows.pitch }) as isize;
        let kernel = if takes { carrying::<I, true, 1>(cell) } else { carrying::<I, false, 1>(cell) };
        let line = |number: usize| IndexedLine {
            plain: plain.row(number),
            plain_step: step(plain),
            indexed: indexed.row(number),
            indexed_step: step(indexed),
            pitches: [0; 2],
            cell,
            limit: extent as u64,
            indices,
            upcoming: &[],
        };
        for number in 0..lines {
            // SAFETY: the line lies within its rows, for the indices that are in range.
            unsafe { kernel(&line(number)) }.then_some(())?;
        }
        Some(())
    }
}
