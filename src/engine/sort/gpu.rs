//! Plans the launches of `kernels/sort.cu`. Lists have fewer than 2^31 entries.
//!
//! Every unsafe function here has one condition: the queue's GPU can reach the lists until the work is done, and they
//! are dense and apart from each other.

use std::ptr::null_mut;

use crate::cuda::{Module, Queue};
use crate::engine::indexed::job::Indices;
use crate::engine::launch::{Listing, NumberKind, THREADS, launch_of};
use crate::error::Result;
use crate::memory::Scratch;
use crate::view::RawView;

/// As in the kernels.
const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
const TILE_KEYS: usize = 8 * THREADS;
const SCAN_BYTES: usize = (THREADS + 16) * 4;
/// Enough blocks to fill a GPU, and few enough for one block to sum their counts quickly.
const MOST_SEGMENTS: usize = 512;

impl Listing {
    fn new(list: &RawView) -> Self {
        let count = list.shape[0] as usize;
        let segment_keys = count.div_ceil(MOST_SEGMENTS).max(1).next_multiple_of(TILE_KEYS);
        let segments = count.div_ceil(segment_keys) as u32;
        Self {
            keys: list.data.cast(),
            count: count as u32,
            segments,
            segment_keys: segment_keys as u32,
            ..Self::default()
        }
    }

    unsafe fn launch(&self, queue: Queue<'_>, kernel: &'static str, blocks: usize, shared_bytes: usize) -> Result {
        if blocks == 0 {
            return Ok(());
        }
        // SAFETY: the listing's lists are those that this kernel uses, with room for its count.
        unsafe { queue.launch(launch_of(Module::Sort, kernel, blocks, shared_bytes), self) }
    }
}

/// Sorts by the lowest `bits` of the keys, and then gives `finish`, if there is one, a listing of the sorted keys.
unsafe fn sort(
    queue: Queue<'_>,
    order: *mut u8,
    mut listing: Listing,
    key_bytes: usize,
    bits: u32,
    finish: Option<&dyn Fn(Listing) -> Result>,
) -> Result {
    let (count, segments) = (listing.count as usize, listing.segments as usize);
    let keys_bytes = (count * key_bytes).next_multiple_of(256);
    let counts_bytes = (segments + 1) * DIGITS * 4;
    let memory = Scratch::on_gpu(queue, 2 * keys_bytes + counts_bytes + count * 4)?;
    let keys = [memory.data(), memory.data().wrapping_add(keys_bytes)];
    listing.counts = memory.data().wrapping_add(2 * keys_bytes);
    let orders = [order, listing.counts.wrapping_add(counts_bytes)];

    let (count_digits, scatter) =
        if key_bytes == 4 { ("count4_listing", "scatter4_listing") } else { ("count8_listing", "scatter8_listing") };
    let scatter_bytes = TILE_KEYS * (key_bytes + 4) + (THREADS / 32 + 1) * DIGITS * 4 + SCAN_BYTES;
    let passes = if count == 0 { 0 } else { bits.div_ceil(DIGIT_BITS).max(1) };
    for pass in 0..passes {
        let passes_left = (passes - 1 - pass) as usize;
        listing.shift = pass * DIGIT_BITS;
        listing.sorted_keys = if passes_left > 0 || finish.is_some() { keys[passes_left % 2] } else { null_mut() };
        listing.sorted_order = orders[passes_left % 2];
        // SAFETY: the caller vouches for the memory; the scratch memory is ordered on the queue.
        unsafe {
            listing.launch(queue, count_digits, segments, DIGITS * 4)?;
            listing.launch(queue, "sum_listing", 1, SCAN_BYTES)?;
            listing.launch(queue, scatter, segments, scatter_bytes)?;
        }
        listing.keys = listing.sorted_keys;
        listing.order = listing.sorted_order;
    }
    finish.map_or(Ok(()), |finish| finish(listing))
}

/// `order` has 32-bit entries. Each key is taken with the `toggled` bits changed.
pub(crate) unsafe fn argsort(queue: Queue<'_>, order: *mut u8, keys: &RawView, toggled: u64) -> Result {
    let kind = keys.dtype.numeric().map(NumberKind::of).unwrap_or_default();
    let listing = Listing { kind, toggled, ..Listing::new(keys) };
    // SAFETY: the caller vouches for both lists.
    unsafe { sort(queue, order, listing, keys.dtype.size(), keys.dtype.bits.into(), None) }
}

/// Both outputs have 32-bit entries. Keys that are out of range give a wrong order, but no stray access.
pub(crate) unsafe fn bin(queue: Queue<'_>, order: *mut u8, offsets: *mut u8, keys: &Indices<'_>) -> Result {
    let bins = keys.bound.extent;
    let find_offsets = |sorted: Listing| {
        let keys_if_any = if sorted.count > 0 { sorted.keys } else { null_mut() };
        let shift = sorted.count.max(1).ilog2();
        let search = Listing { keys: keys_if_any, sorted_order: offsets, bins: bins as u32, shift, ..sorted };
        let kernel = if keys.bound.wide { "offsets8_listing" } else { "offsets4_listing" };
        // SAFETY: the sorted keys are still in the scratch memory, and there is an offset for each bin.
        unsafe { search.launch(queue, kernel, (bins + 1).div_ceil(THREADS), 0) }
    };
    let bits = bins.next_power_of_two().ilog2();
    // SAFETY: the caller vouches for the three lists.
    unsafe { sort(queue, order, Listing::new(&keys.list.view), keys.list.view.dtype.size(), bits, Some(&find_offsets)) }
}

/// The number of true entries in each segment of a mask.
pub(crate) struct SegmentCounts<'a> {
    queue: Queue<'a>,
    /// Its `counts` are a `u32` for each of its `segments`.
    pub listing: Listing,
    _counts: Scratch<'a>,
}

impl<'a> SegmentCounts<'a> {
    pub(crate) unsafe fn new(queue: Queue<'a>, mask: &RawView) -> Result<Self> {
        let mut listing = Listing::new(mask);
        let counts = Scratch::on_gpu(queue, listing.segments as usize * 4)?;
        listing.counts = counts.data();
        // SAFETY: the counts are new, with one for each segment.
        unsafe { listing.launch(queue, "count_true_listing", listing.segments as usize, SCAN_BYTES) }?;
        Ok(Self { queue, listing, _counts: counts })
    }

    /// `found` has room for exactly the total.
    pub(crate) unsafe fn write(&self, found: &RawView) -> Result {
        let listing =
            Listing { sorted_order: found.data.cast(), output_bytes: found.dtype.size() as u32, ..self.listing };
        let blocks = if found.is_empty() { 0 } else { self.listing.segments as usize };
        // SAFETY: the list has room for all that were counted.
        unsafe { listing.launch(self.queue, "write_true_listing", blocks, SCAN_BYTES) }
    }
}
