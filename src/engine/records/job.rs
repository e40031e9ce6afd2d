//! A pass over records, as the kernels take it.

use crate::engine::number::Computation;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToColumns,
    ToRecords,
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
