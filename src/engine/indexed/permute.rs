//! Takes the samples of rows by an index, in place, in one of three ways:
//! - Short rows go to a thread each, which copies the row to a spare one and gathers it back.
//! - Longer ones need only one sweep, if the indices stay [nearby](super::nearby).
//! - Otherwise all threads share the copy and the gather of one row after another, so that the cache holds as much of
//!   that row as it can.

use super::job::{Indices, Movement};
use super::nearby;
use crate::cuda::Order;
use crate::device::Device;
use crate::dtype::DType;
use crate::engine::parts::{Position, Row, ScratchList, gather, values, widest, with_width};
use crate::engine::site::Site;
use crate::engine::tuning::Settings;
use crate::error::Result;
use crate::threads::{Crew, split};
use crate::view::RawView;

/// A row of up to these bytes is short.
const SHORT_BYTES: usize = 512 << 10;

/// # Safety
/// As for [`Site::permute`], with indices that have been checked.
unsafe fn permute_short<I: Position>(rows: &[Row], indices: &[I], crew: Crew) -> Result {
    let spare_bytes = indices.len() * widest(rows);
    let spares = ScratchList::<u8>::new(crew.threads * spare_bytes)?;
    split(rows.len(), crew.one_by_one(rows.len()), &|thread, numbers| {
        for &row in &rows[numbers] {
            let spare = Row { data: spares.at(thread * spare_bytes), ..row };
            // SAFETY: this thread has the row and the spare to itself.
            unsafe {
                spare.data.copy_from_nonoverlapping(row.data, indices.len() * row.width);
                with_width!(row.width, WIDTH => gather::<WIDTH, I>(row.data, spare, indices));
            }
        }
    });
    Ok(())
}

impl<'a> Site<'a> {
    /// For the host. It checks the indices, and writes nothing unless it succeeds.
    ///
    /// # Safety
    /// Each row has a sample for each index, lies apart from the others and from the indices, and has no other use.
    pub(crate) unsafe fn permute(&self, rows: &[Row], indices: Indices<'a>) -> Result {
        // SAFETY: the width is the list's own.
        unsafe {
            if indices.bound.wide {
                self.permute_by::<u64>(rows, indices)
            } else {
                self.permute_by::<u32>(rows, indices)
            }
        }
    }

    unsafe fn permute_by<I: Position>(&self, rows: &[Row], mut indices: Indices<'a>) -> Result {
        let samples = indices.len();
        if samples == 0 {
            return Ok(());
        }
        let sample_traffic: usize = rows.iter().map(|row| 2 * row.width + size_of::<I>()).sum();
        let settings = Settings::for_traffic(samples * sample_traffic, false);
        // A row that stays in one core's cache goes about twice as fast as a shared one.
        let keeps_threads_busy = settings.crew(samples).threads <= 2 * rows.len();
        let is_short = samples * widest(rows) <= SHORT_BYTES && keeps_threads_busy;
        // Among more than 2^31 samples, a negative 32-bit index would read as a valid one.
        let has_no_negatives_in_range = indices.bound.limit() == samples as u64;
        // SAFETY: the list is dense and of this width. Only `nearby` checks the indices itself.
        unsafe {
            let list = values::<I>(indices.data(), samples);
            if !is_short && has_no_negatives_in_range && nearby::permute(rows, list, settings)? {
                return Ok(());
            }
            self.check(&mut indices)?;
            if is_short {
                permute_short(rows, list, settings.crew(rows.len()))
            } else {
                self.permute_long(rows, &indices)
            }
        }
    }

    unsafe fn permute_long(&self, rows: &[Row], indices: &Indices<'a>) -> Result {
        let memory = ScratchList::<u8>::new(indices.len() * widest(rows))?;
        for row in rows {
            let shape = [indices.len() as i64, row.width as i64];
            let bytes_at = |data: *mut u8| RawView::unchecked(data.cast(), DType::U8, Device::CPU, &shape, None);
            let own = bytes_at(row.data)?;
            let spare = bytes_at(memory.at(0))?;
            // SAFETY: the row fits the spare memory. Neither step allocates or waits, and no index is out of range.
            unsafe {
                spare.copy_from(&own, Order::HOST_ONLY)?;
                self.move_by_index(Movement::Take, &own, &spare, 0, indices)?;
            }
        }
        Ok(())
    }
}
