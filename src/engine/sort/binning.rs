//! The rows of a batch that are to be binned in place.

use crate::engine::parts::{Row, values};
use crate::engine::tuning::Settings;

/// There is at least one sample, and both the samples and the cells are fewer than 2^31.
pub(super) struct Binning<'a> {
    /// They lie apart, and have no other use.
    pub rows: &'a [Row],
    /// A `u32` for each sample, not yet checked. It may be one of the rows.
    pub keys: Row,
    pub samples: usize,
    pub cells: usize,
    /// For each cell where it starts, and then the end, in 4 or 8 bytes.
    pub offsets: Row,
    pub settings: Settings,
}

impl Binning<'_> {
    pub(super) fn sample_bytes(&self) -> usize {
        self.rows.iter().map(|row| row.width).sum()
    }

    /// # Safety
    /// No row changes while the result is used.
    pub(super) unsafe fn keys(&self) -> &[u32] {
        // SAFETY: there is a key for each sample.
        unsafe { values(self.keys.data, self.samples) }
    }
}
