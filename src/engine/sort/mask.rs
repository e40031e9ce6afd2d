//! Finds the true entries of a mask. Each thread counts those of its part, and then lists them after the earlier parts'.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use wide::u8x16;

use crate::engine::parts::{Parts, Position, values};
use crate::engine::simd::{Kernel, Vector};
use crate::threads::Shared;
use crate::view::RawView;

/// The number of true entries in each part of a mask.
pub(crate) struct Census<'a> {
    mask: &'a [u8],
    parts: Parts,
    counts: Vec<AtomicUsize>,
}

impl<'a> Census<'a> {
    /// # Safety
    /// The mask is a dense list of bytes in host memory.
    pub(crate) unsafe fn new(mask: &'a RawView) -> Self {
        const TRAFFIC_OF_ENTRY: usize = 8;
        // SAFETY: the caller vouches for the mask, which outlives the census.
        let mask = unsafe { values::<u8>(mask.data.cast(), mask.shape[0] as usize) };
        let parts = Parts::new(mask.len(), TRAFFIC_OF_ENTRY, 1);
        let counts: Vec<_> = (0..parts.count).map(|_| AtomicUsize::new(0)).collect();
        // Counting in bytes vectorises well.
        let count_few = |few: &[u8]| usize::from(few.iter().map(|&entry| u8::from(entry != 0)).sum::<u8>());
        parts.for_each(|part, entries| counts[part].store(mask[entries].chunks(128).map(count_few).sum(), Relaxed));
        Self { mask, parts, counts }
    }

    pub(crate) fn total(&self) -> usize {
        self.before(self.parts.count)
    }

    fn before(&self, part: usize) -> usize {
        self.counts[..part].iter().map(|count| count.load(Relaxed)).sum()
    }

    /// # Safety
    /// `found` is a dense list in host memory, with room for the total.
    pub(crate) unsafe fn write(&self, found: &RawView) {
        // SAFETY: the width is the list's own.
        unsafe { if found.dtype.size() == 4 { self.write_as::<u32>(found) } else { self.write_as::<u64>(found) } }
    }

    unsafe fn write_as<P: Position>(&self, found: &RawView) {
        let found = Shared(found.data.cast::<P>());
        let kernel = self.parts.tier.instance::<ListTrue<P>>();
        self.parts.for_each(|part, entries| {
            let share = MaskPart {
                mask: &self.mask[entries.clone()],
                first: entries.start,
                list: found.get().wrapping_add(self.before(part)),
                trues: self.counts[part].load(Relaxed),
            };
            // SAFETY: the caller vouches for the memory; no other part has these places of the list.
            unsafe { kernel(&share) }
        });
    }
}

/// One part of a mask, which starts at index `first`, and room for the indices of its true entries.
struct MaskPart<P> {
    mask: *const [u8],
    first: usize,
    list: *mut P,
    trues: usize,
}

/// For each pattern of eight entries, the places of the true ones first. The compiler would widen bytes one by one.
static PLACES: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut pattern = 0;
    while pattern < table.len() {
        let mut left = pattern;
        let mut found = 0;
        while left != 0 {
            table[pattern][found] = left.trailing_zeros();
            found += 1;
            left &= left - 1;
        }
        pattern += 1;
    }
    table
};

/// Eight entries always write eight indices, of which the next eight overwrite those that are too many. So no branch
/// depends on the mask, until the room runs short.
struct ListTrue<P>(PhantomData<P>);

impl<P: Position> Kernel for ListTrue<P> {
    type Args = MaskPart<P>;

    #[inline(always)]
    unsafe fn run<V: Vector>(&MaskPart { mask, first, list, trues }: &MaskPart<P>) {
        // SAFETY: the part borrows the census's mask.
        let mask = unsafe { &*mask };
        let mut seen = 0;
        let mut listed = 0;
        while trues - listed >= 16
            && let Some(&entries) = mask[seen..].first_chunk::<16>()
        {
            let patterns = !u8x16::from_array(entries).simd_eq(u8x16::splat(0)).to_bitmask() as u16;
            for pattern in patterns.to_le_bytes() {
                let indices = PLACES[usize::from(pattern)].map(|place| P::new(first + seen + place as usize));
                // SAFETY: at least eight true entries are still to be listed.
                unsafe { list.add(listed).cast::<[P; 8]>().write(indices) };
                listed += pattern.count_ones() as usize;
                seen += 8;
            }
        }
        let rest = (seen..mask.len()).filter(|&index| mask[index] != 0);
        for (place, index) in (listed..trues).zip(rest) {
            // SAFETY: the place is below the number of true entries.
            unsafe { list.add(place).write(P::new(first + index)) };
        }
    }
}
