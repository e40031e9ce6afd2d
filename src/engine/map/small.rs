//! The [usual](crate::engine::usual) copies, conversions and operations. Each gives none if the job is not one, and has then
//! done nothing.
//!
//! Every function here has one safety condition: views that are valid describe memory that nothing else uses in a
//! conflicting way.

use super::cpu::{Axis, Move, Progress, Shape};
use crate::cuda::Order;
use crate::engine::number::{Computation, Formula, Operation, Program, Rounding, Step};
use crate::engine::simd::{Aligned, Tier, move_bytes};
use crate::engine::tuning::{MATRIX_BYTES, REGISTER_BYTES};
use crate::engine::usual::DenseRows;
use crate::threads::DefaultFloatMode;
use crate::view::RawView;

#[inline(always)]
pub(super) unsafe fn copy(dst: &RawView, src: &RawView, order: Order<'_>) -> Option<()> {
    if src.rank == 2 && src.strides[1] != dst.strides[1] {
        // SAFETY: the caller vouches for the memory.
        return unsafe { transpose(dst, src, order) };
    }
    let to = DenseRows::output(dst, order)?;
    let from = to.alike(dst, src, 2)?;
    // SAFETY: both have these rows, which are the same or lie apart.
    unsafe {
        if !dst.dtype.is(src.dtype) {
            return cast(dst, src, to, from);
        }
        for row in 0..to.count {
            move_bytes(to.row(row), from.row(row), to.length * to.size);
        }
    }
    Some(())
}

#[inline(never)]
unsafe fn transpose(dst: &RawView, src: &RawView, order: Order<'_>) -> Option<()> {
    let [to, from] = DenseRows::crossed(dst, src, order)?;
    if !dst.dtype.is(src.dtype) || to.bytes() > MATRIX_BYTES {
        return None;
    }
    let columns = Axis { extent: to.length, dst: to.size as isize, src: from.pitch as isize };
    let rows = Axis { extent: to.count, dst: to.pitch as isize, src: from.size as isize };
    let shape = Shape { columns, rows, batch: Axis::ONCE, cell: to.size };
    // SAFETY: the shape is that of both views, which lie apart.
    unsafe { Move::new(shape, Tier::best()).run(to.row(0), from.row(0), Progress::UNWATCHED) };
    Some(())
}

#[inline(never)]
unsafe fn cast(dst: &RawView, src: &RawView, to: DenseRows, from: DenseRows) -> Option<()> {
    // SAFETY: the cast is between the dtypes of these rows.
    unsafe { compute(&Formula::copy(dst.dtype, src.dtype).ok()?.computation()?, &[to, from, from]) };
    Some(())
}

/// `b` is `a` if the operation does not use it.
#[inline(always)]
pub(super) unsafe fn eval(computation: &Computation, [out, a, b]: [&RawView; 3], order: Order<'_>) -> Option<()> {
    let to = DenseRows::output(out, order)?;
    // SAFETY: all have these rows, and each input is the output or apart from it.
    unsafe { compute(computation, &[to, to.alike(out, a, 3)?, to.alike(out, b, 3)?]) };
    Some(())
}

#[inline(always)]
unsafe fn compute(computation: &Computation, &[to, a, b]: &[DenseRows; 3]) {
    let _mode = DefaultFloatMode::enter();
    let pointers = |row| [to.row(row), a.row(row), b.row(row), b.row(row)];
    let is_one_run = [to, a, b].iter().all(|rows| rows.pitch == rows.length * rows.size);
    let (rows, length) = if is_one_run { (1, to.count * to.length) } else { (to.count, to.length) };
    // SAFETY: the kernels are for the types of these rows.
    unsafe {
        if let Some(step) = Step::whole(computation, Tier::best()) {
            return (0..rows).for_each(|row| step.run(pointers(row), length));
        }
        let program = Program::new(computation, Tier::best());
        (0..rows).for_each(|row| program.run(pointers(row), length));
    }
}

/// It has a scale, a bias or both, of one number each.
#[inline(always)]
pub(super) unsafe fn convert(
    dst: &RawView,
    src: &RawView,
    [scale, bias]: [Option<&RawView>; 2],
    rounding: Rounding,
    order: Order<'_>,
) -> Option<()> {
    let to = DenseRows::output(dst, order)?;
    let from = to.alike(dst, src, 2)?;
    let (first, second) = (scale.or(bias)?, bias.or(scale)?);
    let terms = [to.number(dst, first)?, to.number(dst, second)?];
    let operation = Operation::scaled(scale.is_some(), bias.is_some());
    let is_plain = first.dtype.is(second.dtype) && rounding == Rounding::TowardZero;
    let _mode = DefaultFloatMode::enter();
    // SAFETY: the kernels are for the types of these rows and numbers.
    unsafe {
        if is_plain && let Some(step) = Step::affine(operation, [dst.dtype, src.dtype, first.dtype], Tier::best()) {
            for row in 0..to.count {
                step.run([to.row(row), from.row(row), terms[0], terms[1]], to.length);
            }
            return Some(());
        }
        let formula = Formula::scaled(dst.dtype, src.dtype, scale.map(|view| view.dtype), bias.map(|view| view.dtype));
        convert_by_program(&formula.ok()?.rounded(rounding).computation()?, to, from, terms);
    }
    Some(())
}

/// A program takes a scale and a bias for each element, so they are repeated over a block.
#[inline(never)]
unsafe fn convert_by_program(computation: &Computation, to: DenseRows, from: DenseRows, terms: [*mut u8; 2]) {
    let sizes = [computation.types[2].size(), computation.types[3].size()];
    let program = Program::new(computation, Tier::best());
    let block = to.length.min(REGISTER_BYTES / sizes[0].max(sizes[1]));
    let mut memory = [Aligned::<REGISTER_BYTES>::NEW; 2];
    let repeated = memory.each_mut().map(Aligned::data);
    // SAFETY: a block of each term fits its memory, and each block lies within its row.
    unsafe {
        for input in 0..computation.operation.inputs() - 1 {
            let (repeats, size) = (repeated[input], sizes[input]);
            move_bytes(repeats, terms[input], size);
            let mut filled = 1;
            while filled < block {
                move_bytes(repeats.add(filled * size), repeats, filled.min(block - filled) * size);
                filled *= 2;
            }
        }
        for row in 0..to.count {
            for first in (0..to.length).step_by(block) {
                let (dst, src) = (to.row(row).add(first * to.size), from.row(row).add(first * from.size));
                program.run([dst, src, repeated[0], repeated[1]], block.min(to.length - first));
            }
        }
    }
}
