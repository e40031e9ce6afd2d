//! Turns records into columns, and back.
//!
//! Each field is taken apart into *lanes*: one number of up to eight bytes in every record, which is one row of a
//! column. The work runs where the columns are. Records that lie elsewhere pass through scratch memory as raw bytes, in
//! pieces.

use std::ops::Range;

use super::formula::{Computation, Formula};
use super::overlap::may_overlap;
use super::site::{Form, Held, Site};
use super::{cpu, gpu};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::view::RawView;

/// Large enough to hide a transfer's start.
const PIECE_BYTES: usize = 32 << 20;
const WIDEST_LANE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToColumns,
    ToRecords,
}

/// A field, with the column that has its item's modes and then the samples.
pub(crate) struct Pairing {
    pub offset: usize,
    pub dtype: DType,
    pub big_endian: bool,
    pub column: RawView,
}

#[derive(Clone, Copy)]
pub(super) struct Lane {
    /// In the record.
    pub offset: usize,
    pub stored_bytes: usize,
    pub swapped: bool,
    /// In the column.
    pub row: *mut u8,
    pub step: isize,
    pub held_bytes: usize,
    /// In the direction of the job.
    pub cast: Option<Computation>,
}

/// `count` records of `size` bytes, and their lanes in ascending order.
pub(super) struct Records<'a> {
    pub direction: Direction,
    pub data: *mut u8,
    pub size: usize,
    pub count: usize,
    pub lanes: &'a [Lane],
}

/// The type of the real and the imaginary part, for a complex type.
fn part_of(dtype: DType) -> Option<DType> {
    [(DType::COMPLEX64, DType::F32), (DType::COMPLEX128, DType::F64)]
        .iter()
        .find(|pair| pair.0 == dtype)
        .map(|pair| pair.1)
}

/// The bytes that a change of byte order reverses together, if a lane can hold them.
pub(crate) fn swapped_bytes(dtype: DType) -> Option<usize> {
    let bytes = dtype.alignment();
    let is_whole = part_of(DType { lanes: 1, ..dtype }).is_some() || bytes * 8 == usize::from(dtype.bits);
    (is_whole && bytes <= WIDEST_LANE).then_some(bytes)
}

impl Pairing {
    /// The first lane of the first component, and how many make up an element.
    fn first_lane(&self, direction: Direction) -> Result<(Lane, usize)> {
        let (stored, held) = (self.dtype, self.column.dtype);
        let samples = self.column.rank() - 1;
        let step = if self.column.shape[samples] > 1 {
            self.column.strides[samples] as isize * held.size() as isize
        } else {
            0
        };
        let row = self.column.data.cast::<u8>();
        let lane = |stored_bytes, held_bytes, cast| {
            let swapped = self.big_endian && stored_bytes > 1;
            Lane { offset: self.offset, stored_bytes, swapped, row, step, held_bytes, cast }
        };
        if stored == held {
            let widest = 1 << (stored.size() | row.addr() | WIDEST_LANE).trailing_zeros();
            let bytes = swapped_bytes(stored).filter(|_| self.big_endian).unwrap_or(widest);
            return Ok((lane(bytes, bytes, None), stored.size() / bytes));
        }
        let both_or_neither = part_of(stored).is_some() == part_of(held).is_some();
        ensure!(
            both_or_neither,
            Unsupported,
            "unsupported dtype: a field of {stored} does not go with a column of {held}"
        );
        let (stored_part, held_part) = (part_of(stored).unwrap_or(stored), part_of(held).unwrap_or(held));
        let formula = match direction {
            Direction::ToColumns => Formula::copy(held_part, stored_part),
            Direction::ToRecords => Formula::copy(stored_part, held_part),
        }?;
        Ok((lane(stored_part.size(), held_part.size(), formula.computation()), stored.size() / stored_part.size()))
    }

    /// Whether the dtypes go together.
    pub(crate) fn check(&self, direction: Direction) -> Result {
        self.first_lane(direction).map(drop)
    }

    fn add_lanes(&self, direction: Direction, lanes: &mut Vec<Lane>) -> Result {
        let (first, parts) = self.first_lane(direction)?;
        for (component, row) in self.column.rows().enumerate() {
            lanes.extend((0..parts).map(|part| Lane {
                offset: first.offset + (component * parts + part) * first.stored_bytes,
                row: row.wrapping_add(part * first.held_bytes),
                ..first
            }));
        }
        Ok(())
    }
}

/// The stretches of a record that belong to fields.
fn stretches(lanes: &[Lane]) -> impl Iterator<Item = Range<usize>> {
    let end = |lane: &Lane| lane.offset + lane.stored_bytes;
    lanes.chunk_by(move |a, b| end(a) == b.offset).map(move |run| run[0].offset..end(&run[run.len() - 1]))
}

impl Site<'_> {
    /// `records` has a row of bytes for each. The fields lie apart within a row, and their columns are valid and have
    /// its samples.
    pub(crate) unsafe fn convert_records(
        &self,
        direction: Direction,
        records: &RawView,
        pairings: &[Pairing],
    ) -> Result {
        let mut lanes = Vec::new();
        let mut overlap = false;
        for pairing in pairings {
            let column = &pairing.column;
            let usable = column.is_empty() || self.can_use(column, column.dtype, Form::Strided);
            ensure!(usable, Unsupported, "the columns must be in one place, and aligned on a GPU; the {column} is not");
            overlap |= may_overlap(records, &[column])?;
            pairing.add_lanes(direction, &mut lanes)?;
        }
        lanes.sort_unstable_by_key(|lane| lane.offset);
        let (count, size) = (records.shape[0] as usize, records.shape[1] as usize);
        if count == 0 || lanes.is_empty() {
            return Ok(());
        }
        // SAFETY: passed on from the caller.
        unsafe {
            if self.reaches(records.device) && !overlap {
                return self.run_lanes(&Records { direction, data: records.data.cast(), size, count, lanes: &lanes });
            }
            let piece = if overlap { count } else { (PIECE_BYTES / size).clamp(1, count) };
            let stage = self.like(&records.narrow(0, 0..piece)?, DType::U8, Form::Dense)?;
            for first in (0..count).step_by(piece) {
                self.convert_piece(direction, &records.narrow(0, first..count.min(first + piece))?, &stage, &lanes)?;
                lanes
                    .iter_mut()
                    .for_each(|lane| lane.row = lane.row.wrapping_offset(lane.step.wrapping_mul(piece as isize)));
            }
        }
        Ok(())
    }

    unsafe fn convert_piece(
        &self,
        direction: Direction,
        records: &RawView,
        stage: &Held<'_>,
        lanes: &[Lane],
    ) -> Result {
        let (count, size) = (records.shape[0] as usize, records.shape[1] as usize);
        let staged = stage.view.narrow(0, 0..count)?;
        let job = Records { direction, data: staged.data.cast(), size, count, lanes };
        // SAFETY: passed on from the caller; the stage has room for the piece.
        unsafe {
            if direction == Direction::ToColumns {
                return self.copy(&staged, records).and_then(|()| self.run_lanes(&job));
            }
            self.run_lanes(&job)?;
            stretches(lanes)
                .try_for_each(|bytes| self.copy(&records.narrow(1, bytes.clone())?, &staged.narrow(1, bytes)?))
        }
    }

    unsafe fn run_lanes(&self, job: &Records<'_>) -> Result {
        // SAFETY: passed on from the caller.
        unsafe {
            match self.queue {
                Some(queue) => return gpu::convert_records(queue, job),
                None => cpu::convert_records(job),
            }
        }
        Ok(())
    }
}
