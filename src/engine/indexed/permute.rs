//! Takes the samples of columns by an index, in place.
//!
//! One row after another is copied to a spare one, and gathered back from there. All threads take part in both steps,
//! and the copy leaves as much of the row in the cache as fits.

use super::job::{Indices, Movement};
use crate::cuda::Order;
use crate::dtype::DType;
use crate::engine::site::Site;
use crate::error::Result;
use crate::view::RawView;

/// Short rows of one column go together, up to this many bytes.
const GROUP_BYTES: usize = 128 << 10;

impl Site<'_> {
    /// For the host. It writes nothing unless it succeeds.
    ///
    /// # Safety
    /// The indices have been checked. The columns are a store's, with a sample for each index, and lie apart from them.
    pub(crate) unsafe fn permute(&self, columns: &[RawView], indices: &Indices<'_>) -> Result {
        let count = indices.len();
        let columns = columns.iter().filter(|column| !column.is_empty());
        let room_for = |column: &RawView| column.packed_bytes().min(GROUP_BYTES).max(count * column.dtype.size());
        let room = columns.clone().map(room_for).max().unwrap_or(0);
        let memory = self.list(DType::U8, room)?;
        for column in columns {
            let row_bytes = count * column.dtype.size();
            let components = column.packed_bytes() / row_bytes;
            let rows = column.reshape(&[components as i64, count as i64])?;
            for first in (0..components).step_by(room / row_bytes) {
                let group = rows.narrow(0, first..components.min(first + room / row_bytes))?;
                let spare = group.packed(memory.view.data.cast(), memory.view.device);
                // SAFETY: the group fits the spare memory. Neither step allocates or waits, and no index is out of range.
                unsafe {
                    spare.copy_from(&group, Order::HOST_ONLY)?;
                    self.move_by_index(Movement::Take, &group, &spare, 1, indices)?;
                }
            }
        }
        Ok(())
    }
}
