//! The [usual](crate::engine::usual) small job on records: whole numbers, with no cast, and the rows of one store.

use super::job::{Direction, Lane, Records};
use super::{WIDEST_LANE, cpu};
use crate::cuda::Order;
use crate::device::Device;
use crate::engine::parts::Row;
use crate::engine::tuning::is_small;
use crate::engine::usual::DenseRows;
use crate::memory::Chunk;
use crate::view::RawView;

/// Room for so many lanes is made at once.
const USUAL_LANES: usize = 12;
/// More take the general way, which knows large arrays.
const MOST_LANES: usize = 256;

pub(crate) struct SmallRecords {
    direction: Direction,
    records: DenseRows,
    lanes: Vec<Lane>,
}

impl SmallRecords {
    /// `records` has a row of bytes for each, and the `blocks` hold the columns.
    pub(crate) fn new<'a>(
        direction: Direction,
        records: &RawView,
        mut blocks: impl Iterator<Item = &'a Chunk>,
        order: Order<'_>,
    ) -> Option<Self> {
        let records = match direction {
            Direction::ToColumns => DenseRows::source(records, order),
            Direction::ToRecords => DenseRows::output(records, order),
        }?;
        let are_apart_on_host = blocks.all(|block| block.device() == Device::CPU && records.is_outside(block));
        let is_usual = are_apart_on_host && is_small(2 * records.bytes());
        is_usual.then(|| Self { direction, records, lanes: Vec::with_capacity(USUAL_LANES) })
    }

    /// Adds a field with a number for each row. None if the job is then not usual.
    pub(crate) fn add_field(&mut self, offset: usize, rows: impl Iterator<Item = Row>) -> Option<()> {
        for (component, Row { data, width }) in rows.enumerate() {
            if !width.is_power_of_two() || width > WIDEST_LANE || self.lanes.len() == MOST_LANES {
                return None;
            }
            self.lanes.push(Lane {
                offset: offset + component * width,
                stored_bytes: width,
                swapped: false,
                row: data,
                step: width as isize,
                held_bytes: width,
                cast: None,
            });
        }
        Some(())
    }

    /// # Safety
    /// Each row has a sample for each record, and each field lies within a record. Fields that are written lie apart.
    pub(crate) unsafe fn run(mut self) {
        if self.lanes.is_empty() {
            return;
        }
        self.lanes.sort_unstable_by_key(|lane| lane.offset);
        let DenseRows { count, pitch, .. } = self.records;
        let job =
            Records { direction: self.direction, data: self.records.row(0), size: pitch, count, lanes: &self.lanes };
        // SAFETY: `new` has found both sides on the host and apart.
        unsafe { cpu::convert_records(&job) }
    }
}
