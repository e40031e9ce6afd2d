//! Turns records into columns, and back.
//!
//! Each field is taken apart into *lanes*: one number of up to eight bytes in every record, which is one row of a
//! column. The work runs where the columns are. Records that lie elsewhere pass through scratch memory as raw bytes, in
//! pieces. A field that is a large array, such as an image, is an ordinary copy of views.

mod cpu;
mod gpu;
pub(super) mod job;
pub(super) mod small;
mod windows;

use std::ops::Range;

use super::map::overlap::may_overlap;
use super::number::Formula;
use super::site::{Form, Site};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::view::RawView;
use job::{Direction, Lane, Records};

/// Large enough to hide a transfer's start.
const PIECE_BYTES: usize = 32 << 20;
const WIDEST_LANE: usize = 8;
const MOST_COMPONENTS_AS_LANES: usize = 256;
/// In one pass over the records. It bounds the memory of the plan.
const MOST_LANES: usize = 4096;

/// A field, with the column that has its item's modes and then the samples.
pub(crate) struct Pairing {
    pub offset: usize,
    pub dtype: DType,
    pub big_endian: bool,
    pub column: RawView,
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

    /// They start at sample `first`.
    fn lanes(&self, direction: Direction, first: usize) -> Result<impl Iterator<Item = Lane>> {
        let (lane, parts) = self.first_lane(direction)?;
        Ok(self.column.rows().enumerate().flat_map(move |(component, row)| {
            (0..parts).map(move |part| Lane {
                offset: lane.offset + (component * parts + part) * lane.stored_bytes,
                row: row.wrapping_offset(first as isize * lane.step).wrapping_add(part * lane.held_bytes),
                ..lane
            })
        }))
    }

    fn components(&self) -> usize {
        self.column.shape()[..self.column.rank() - 1].iter().product::<i64>() as usize
    }

    /// In a record.
    fn bytes(&self) -> Range<usize> {
        self.offset..self.offset + self.components() * self.dtype.size()
    }

    /// The field in these records as a view like its column, if it is an array that is better moved as one.
    fn as_large_array(&self, records: &RawView) -> Result<Option<RawView>> {
        let data = records.data.wrapping_byte_add(self.offset);
        let (size, element) = (records.shape[1] as usize, self.dtype.size());
        let is_plain =
            !self.big_endian && size.is_multiple_of(element) && data.addr().is_multiple_of(self.dtype.alignment());
        if self.components() <= MOST_COMPONENTS_AS_LANES || !is_plain {
            return Ok(None);
        }
        let samples = self.column.rank() - 1;
        let mut array = RawView::unchecked(data, self.dtype, records.device, &self.column.shape[..samples], None)?;
        array.rank += 1;
        array.shape[samples] = records.shape[0];
        array.strides[samples] = (size / element) as i64;
        Ok(Some(array))
    }
}

/// The stretches of a record that belong to these fields, which ascend.
fn stretches(fields: &[&Pairing]) -> impl Iterator<Item = Range<usize>> {
    fields.chunk_by(|a, b| a.bytes().end == b.offset).map(|run| run[0].offset..run[run.len() - 1].bytes().end)
}

impl Site<'_> {
    /// `records` has a row of bytes for each. The fields lie within a row, and apart if they are written. Their columns
    /// are valid and have its samples.
    pub(crate) unsafe fn convert_records(
        &self,
        direction: Direction,
        records: &RawView,
        pairings: &[Pairing],
    ) -> Result {
        let mut fields: Vec<_> = pairings.iter().filter(|pairing| !pairing.column.is_empty()).collect();
        fields.sort_unstable_by_key(|field| field.offset);
        let mut overlap = false;
        for Pairing { column, .. } in &fields {
            let usable = self.can_use(column, column.dtype, Form::Strided);
            ensure!(usable, Unsupported, "the columns must be in one place, and aligned on a GPU; the {column} is not");
            overlap |= may_overlap(records, &[column])?;
        }
        if fields.is_empty() {
            return Ok(());
        }
        let (count, size) = (records.shape[0] as usize, records.shape[1] as usize);
        // SAFETY: the caller vouches for the memory; the stage has room for each piece.
        unsafe {
            if self.reaches(records.device) && !overlap {
                return self.convert_piece(direction, records, &fields, 0);
            }
            let longest = if overlap { count } else { (PIECE_BYTES / size).clamp(1, count) };
            let stage = self.like(&records.narrow(0, 0..longest)?, DType::U8, Form::Dense)?;
            for first in (0..count).step_by(longest) {
                let piece = records.narrow(0, first..count.min(first + longest))?;
                let staged = stage.view.narrow(0, 0..piece.shape[0] as usize)?;
                if direction == Direction::ToColumns {
                    self.copy(&staged, &piece)?;
                }
                self.convert_piece(direction, &staged, &fields, first)?;
                if direction == Direction::ToRecords {
                    stretches(&fields)
                        .try_for_each(|bytes| self.copy(&piece.narrow(1, bytes.clone())?, &staged.narrow(1, bytes)?))?;
                }
            }
        }
        Ok(())
    }

    /// For records that the site reaches, which go with the samples from `first` on.
    unsafe fn convert_piece(
        &self,
        direction: Direction,
        records: &RawView,
        fields: &[&Pairing],
        first: usize,
    ) -> Result {
        let (count, size) = (records.shape[0] as usize, records.shape[1] as usize);
        let mut lanes = Vec::new();
        let pass = |lanes: &mut Vec<Lane>| {
            lanes.sort_unstable_by_key(|lane| lane.offset);
            let job = Records { direction, data: records.data.cast(), size, count, lanes };
            match self.queue {
                // SAFETY: the lanes are those of these records and samples, and the site reaches them.
                Some(queue) => unsafe { gpu::convert_records(queue, &job) }?,
                // SAFETY: as above.
                None => unsafe { cpu::convert_records(&job) },
            }
            lanes.clear();
            Ok(())
        };
        for field in fields {
            if let Some(array) = field.as_large_array(records)? {
                let column = field.column.narrow(array.rank() - 1, first..first + count)?;
                let (dst, src) = if direction == Direction::ToColumns { (column, array) } else { (array, column) };
                // SAFETY: the array lies within the records, and apart from the column.
                unsafe { self.copy(&dst, &src) }?;
                continue;
            }
            for lane in field.lanes(direction, first)? {
                if lanes.len() == MOST_LANES {
                    pass(&mut lanes)?;
                }
                lanes.push(lane);
            }
        }
        if lanes.is_empty() { Ok(()) } else { pass(&mut lanes) }
    }
}
