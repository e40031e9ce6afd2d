//! Finds the true entries of a mask. Each thread counts those of its part, and then lists them after the earlier parts'.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::counting::Parts;
use super::indexed::{Position, values};
use super::pool::Shared;
use crate::view::RawView;

/// The number of true entries in each part of a mask.
pub(in crate::engine) struct Census<'a> {
    mask: &'a [u8],
    parts: Parts,
    counts: Vec<AtomicUsize>,
}

impl<'a> Census<'a> {
    /// # Safety
    /// The mask is a dense list of bytes in host memory.
    pub(in crate::engine) unsafe fn new(mask: &'a RawView) -> Self {
        const TRAFFIC_OF_ENTRY: usize = 8;
        // SAFETY: passed on from the caller.
        let mask = unsafe { values::<u8>(mask.data.cast(), mask.shape[0] as usize) };
        let parts = Parts::new(mask.len(), TRAFFIC_OF_ENTRY, 1);
        let counts: Vec<_> = (0..parts.count).map(|_| AtomicUsize::new(0)).collect();
        // Counting in bytes vectorises well.
        let count_few = |few: &[u8]| usize::from(few.iter().map(|&entry| u8::from(entry != 0)).sum::<u8>());
        parts.for_each(|part, entries| counts[part].store(mask[entries].chunks(128).map(count_few).sum(), Relaxed));
        Self { mask, parts, counts }
    }

    pub(in crate::engine) fn total(&self) -> usize {
        self.before(self.parts.count)
    }

    fn before(&self, part: usize) -> usize {
        self.counts[..part].iter().map(|count| count.load(Relaxed)).sum()
    }

    /// # Safety
    /// `found` is a dense list in host memory, with room for the total.
    pub(in crate::engine) unsafe fn write(&self, found: &RawView) {
        // SAFETY: passed on from the caller.
        unsafe { if found.dtype.size() == 4 { self.write_as::<u32>(found) } else { self.write_as::<u64>(found) } }
    }

    /// Every index is written, and the cursor moves on only after a true one, so there is no branch to mispredict.
    unsafe fn write_as<P: Position>(&self, found: &RawView) {
        let found = Shared(found.data.cast::<P>());
        self.parts.for_each(|part, entries| {
            let share = &self.mask[entries.clone()];
            let up_to_last_true = share.iter().rposition(|&entry| entry != 0).map_or(0, |last| last + 1);
            let mut cursor = self.before(part);
            for (index, &entry) in entries.zip(&share[..up_to_last_true]) {
                // SAFETY: a true entry of this part is still to come, so the cursor is within the part's share.
                unsafe { found.get().add(cursor).write(P::new(index)) };
                cursor += usize::from(entry != 0);
            }
        });
    }
}
