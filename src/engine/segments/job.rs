//! A job along one mode of a view, as the kernels take it.

use crate::dtype::DType;
use crate::engine::layout::{Cursor, Loop, Loops};
use crate::engine::number::{Conveyor, Formula, Reduce, Spacing};
use crate::engine::reduce::job::{DST, SRC, modes_in_memory_order};
use crate::engine::simd::Tier;
use crate::error::Result;
use crate::view::RawView;

/// The input as *rows* along the mode, each of which gives one row of the output.
#[derive(Clone, Copy)]
pub(super) struct RowJob {
    pub op: Reduce,
    pub dst: *mut u8,
    pub src: *mut u8,
    pub output: DType,
    pub input: DType,
    pub work: DType,
    /// Over the terms of a row. The output's stride is for one of its own entries.
    pub along: Loop,
    /// Over the rows, the input's shortest step first.
    pub rows: Loops,
}

/// Where one row starts on both sides.
#[derive(Clone, Copy)]
pub(super) struct RowPair {
    pub dst: *mut u8,
    pub src: *mut u8,
}

impl RowJob {
    /// The views differ in shape only along the mode, and the output is not empty.
    pub(super) fn new(op: Reduce, dst: &RawView, src: &RawView, mode: usize, work: DType) -> Self {
        let loop_over = |mode: usize| Loop {
            extent: src.shape[mode] as usize,
            strides: [dst.step_along(mode), src.step_along(mode), 0, 0],
        };
        let mut job = Self {
            op,
            dst: dst.data.cast(),
            src: src.data.cast(),
            output: dst.dtype,
            input: src.dtype,
            work,
            along: loop_over(mode),
            rows: Loops::default(),
        };
        if src.rank > 1 {
            let others = modes_in_memory_order(src).filter(|&other| other != mode);
            others.for_each(|other| job.rows.push_merged(loop_over(other)));
        }
        job
    }

    pub(super) fn row(&self, number: usize) -> RowPair {
        let offsets = Cursor::at(&self.rows, number).offsets;
        RowPair { dst: self.dst.wrapping_offset(offsets[DST]), src: self.src.wrapping_offset(offsets[SRC]) }
    }

    /// Where an entry of an output row is.
    pub(super) fn entry(&self, row: RowPair, index: usize) -> *mut u8 {
        row.dst.wrapping_offset(index as isize * self.along.strides[DST])
    }

    /// Where a term of an input row is.
    pub(super) fn term(&self, row: RowPair, index: usize) -> *mut u8 {
        row.src.wrapping_offset(index as isize * self.along.strides[SRC])
    }

    /// Takes terms of a row to a dense list of the working type.
    pub(super) fn loader(&self, tier: Tier) -> Result<Conveyor> {
        let terms = Spacing { step: self.along.strides[SRC], ..Spacing::dense(self.input.size()) };
        let cast = Formula::copy(self.work, self.input)?.computation();
        Ok(Conveyor::new(Spacing::dense(self.work.size()), terms, cast, tier))
    }

    /// Takes a dense list of results to entries of a row.
    pub(super) fn storer(&self, results: DType, tier: Tier) -> Result<Conveyor> {
        let entries = Spacing { step: self.along.strides[DST], ..Spacing::dense(self.output.size()) };
        let cast = Formula::copy(self.output, results)?.computation();
        Ok(Conveyor::new(entries, Spacing::dense(results.size()), cast, tier))
    }

    /// The bits of an empty segment's entry: 0, or the infinity that any value would replace, cast to the output.
    pub(super) fn empty_entry(&self) -> Result<u64> {
        let mut value = match self.op {
            Reduce::Sum | Reduce::SumSquares => 0.0,
            Reduce::Min => f64::INFINITY,
            // Minus infinity would be true.
            Reduce::Max if self.output == DType::BOOL => 0.0,
            Reduce::Max => f64::NEG_INFINITY,
        };
        let mut bits = 0u64;
        let storer = self.storer(DType::F64, Tier::Baseline)?;
        // SAFETY: both are live locals, and no real number has more than eight bytes.
        unsafe { storer.run((&raw mut bits).cast(), (&raw mut value).cast(), 1) };
        Ok(bits)
    }
}
