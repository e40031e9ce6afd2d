//! Makes lists of indices: the order of bins, the order of sorted keys, and the true entries of a mask. The host also
//! bins rows in place, with no such list.

mod binning;
mod buckets;
mod counting;
mod gpu;
mod mask;
mod movers;
mod narrow;
mod ranks;
mod stayers;
mod wide;

use super::indexed::compact::Survivors;
use super::indexed::indices::{check_index_list, check_list};
use super::indexed::job::Indices;
use super::map::overlap::may_overlap;
use super::number::Formula;
use super::parts::{Row, values};
use super::site::{Form, Held, Site};
use super::tuning::{Settings, is_enough};
use crate::bound::Role;
use crate::cuda::Order;
use crate::dtype::DType;
use crate::error::{Result, ensure, error};
use crate::view::{RawView, View, ViewMut};
use binning::Binning;
use mask::Census;

/// The GPU's kernels count in 32 bits.
const MOST_ON_A_GPU: usize = i32::MAX as usize;

/// A stretch of wider samples would not stay in the first-level cache while it is dealt.
const WIDEST_RECORD: usize = 512;
/// With fewer samples than these, planning costs more than it gains over a counting sort and a gather.
const FEWEST_FOR_MOVERS: usize = 1500;
const FEWEST_FOR_BUCKETS: usize = 30_000;

/// Whether under a third of some evenly spread keys are above the next. Of keys in random order, half are.
fn is_nearly_sorted(keys: &[u32]) -> bool {
    const PAIRS: usize = 256;
    let pairs = keys.windows(2).step_by(keys.len() / PAIRS + 1);
    3 * pairs.clone().filter(|pair| pair[0] > pair[1]).count() <= pairs.len()
}

impl<'a> Site<'a> {
    fn check_count(&self, count: usize) -> Result {
        let fits = self.queue.is_none() || count <= MOST_ON_A_GPU;
        ensure!(fits, Overflow, "a list of {count} exceeds a GPU's limit of {MOST_ON_A_GPU}");
        Ok(())
    }

    /// The dtype in which the site makes a list that ends up as `wanted`.
    fn position_dtype(&self, wanted: DType) -> DType {
        if wanted.size() < 4 || (self.queue.is_some() && wanted.size() == 8) { DType::U32 } else { wanted }
    }

    /// The operands have passed [`check_bins`]. Returns the keys, whose check later work can depend on.
    pub(crate) unsafe fn bin(&self, order: &RawView, offsets: &RawView, keys: &RawView) -> Result<Indices<'a>> {
        let bins = offsets.shape[0] as usize - 1;
        self.check_count(bins.max(keys.shape[0] as usize))?;
        let dtype = self.position_dtype(order.dtype);
        // SAFETY: the lists have been checked, and keys that overlap an output are saved first.
        unsafe {
            let mut keys = self.indices(keys, bins, &[order, offsets])?;
            keys.bound.role = Role::Key;
            if self.queue.is_some() {
                self.check(&mut keys)?;
            }
            self.output(order, dtype, Form::Dense, &[], |order| {
                self.output(offsets, dtype, Form::Dense, &[], |offsets| match self.queue {
                    Some(queue) => gpu::bin(queue, order.data.cast(), offsets.data.cast(), &keys),
                    None => counting::bin(order, offsets.data.cast(), &keys),
                })
            })?;
            Ok(keys)
        }
    }

    /// On the host, bins rows in place by keys that may be one of them. The operands have passed [`check_bins`].
    ///
    /// False if it has changed nothing, for [`Self::bin`] to do the job or to name its fault. That takes offsets which
    /// cannot be written where they are, a bad key, and sizes that do not suit the ways here.
    pub(crate) unsafe fn bin_rows(&self, rows: &[Row], offsets: &RawView, keys: &RawView) -> Result<bool> {
        let (samples, cells) = (keys.shape[0] as usize, offsets.shape[0] as usize - 1);
        let is_countable = |count: usize| (1..=i32::MAX as usize).contains(&count);
        let writes_offsets = offsets.dtype.size() >= 4 && self.can_use(offsets, offsets.dtype, Form::Dense);
        if !(is_countable(samples) && is_countable(cells) && writes_offsets) {
            return Ok(false);
        }
        let sample_bytes: usize = rows.iter().map(|row| row.width).sum();
        let settings = Settings::for_traffic(samples * 4 * sample_bytes + cells * 16, false);
        // SAFETY: the caller vouches for the operands. A key that does not fit 32 bits has been refused before the cast.
        unsafe {
            if keys.dtype.size() > 4 && self.check(&mut self.indices(keys, cells, &[])?).is_err() {
                return Ok(false);
            }
            let narrow =
                self.input(keys, if keys.dtype.size() == 4 { keys.dtype } else { DType::I32 }, Form::Dense, &[])?;
            let job = Binning {
                rows,
                keys: Row { data: narrow.view.data.cast(), width: 4 },
                samples,
                cells,
                offsets: Row { data: offsets.data.cast(), width: offsets.dtype.size() },
                settings: Settings {
                    bypass: Settings::for_traffic(samples * 2 * sample_bytes, false).bypass,
                    ..settings
                },
            };
            // Moving few samples is about three times as fast, but has only one thread for each row.
            let keeps_threads_busy = settings.crew(samples).threads <= 2 * rows.len();
            if keeps_threads_busy
                && is_enough(samples, FEWEST_FOR_MOVERS)
                && is_nearly_sorted(job.keys())
                && movers::bin(&job)?
            {
                return Ok(true);
            }
            Ok(is_enough(samples, FEWEST_FOR_BUCKETS) && sample_bytes <= WIDEST_RECORD && buckets::bin(&job)?)
        }
    }

    /// `order` is a list that can hold the positions of the keys. Either way, equal keys keep their order and NaN is last.
    pub(crate) unsafe fn argsort(&self, order: &RawView, keys: &RawView, descending: bool) -> Result {
        self.check_count(keys.shape[0] as usize)?;
        let dtype = sorted_as(keys.dtype)?;
        let toggled = if descending { reversing_bits(dtype) } else { 0 };
        // SAFETY: the lists have been checked, and keys that overlap the order are saved first.
        unsafe {
            let keys = self.input(keys, dtype, Form::Dense, &[order])?;
            self.output(order, self.position_dtype(order.dtype), Form::Dense, &[], |order| match self.queue {
                Some(queue) => gpu::argsort(queue, order.data.cast(), &keys.view, toggled),
                None => ranks::argsort(order, &keys.view, toggled),
            })
        }
    }

    /// Sorts an order that [`Self::argsort`] has made again, by other keys. So it then only decides between equal ones.
    pub(crate) unsafe fn sort_again(&self, order: &Held<'a>, keys: &RawView, descending: bool) -> Result<Held<'a>> {
        let count = keys.shape[0] as usize;
        let dtype = order.view.dtype;
        // SAFETY: the caller vouches for the keys. All else is scratch memory, and both orders are within the count.
        unsafe {
            let steps = self.list(dtype, count)?;
            let ordered_keys = self.list(keys.dtype, count)?;
            self.take_checked(&ordered_keys.view, keys, 0, &self.indices(&order.view, count, &[])?.trusted())?;
            self.argsort(&steps.view, &ordered_keys.view, descending)?;
            drop(ordered_keys);
            let combined = self.list(dtype, count)?;
            self.take_checked(&combined.view, &order.view, 0, &self.indices(&steps.view, count, &[])?.trusted())?;
            Ok(combined)
        }
    }

    /// A list as dense bytes, which are zero where its entries are.
    unsafe fn mask_bytes(&self, mask: &RawView, outputs: &[&RawView]) -> Result<Held<'a>> {
        Formula::copy(DType::BOOL, mask.dtype)?;
        let is_bytes = [DType::I8, DType::U8].contains(&mask.dtype);
        // SAFETY: the caller vouches for the list.
        unsafe { self.input(mask, if is_bytes { mask.dtype } else { DType::BOOL }, Form::Dense, outputs) }
    }

    /// On the host, the samples of `sample_bytes` whose entries of a list are not zero.
    pub(crate) unsafe fn survivors(&self, mask: &RawView, sample_bytes: usize) -> Result<Survivors> {
        // SAFETY: the caller vouches for the list, whose bytes are then dense and on the host.
        unsafe {
            let bytes = self.mask_bytes(mask, &[])?;
            Survivors::new(values(bytes.view.data.cast(), mask.shape[0] as usize), sample_bytes, |entry: u8| entry)
        }
    }

    /// The call blocks, and the dtype of `indices` can hold the mask's positions. Returns how many it has written.
    pub(crate) unsafe fn nonzero(&self, indices: &RawView, mask: &RawView) -> Result<usize> {
        self.check_count(mask.shape[0] as usize)?;
        // SAFETY: the caller vouches for the memory; the output has room for all that were counted.
        unsafe {
            let mask = self.mask_bytes(mask, &[indices])?;
            let write_found = |count: usize, write: &dyn Fn(&RawView) -> Result| {
                let room = indices.shape[0] as usize;
                ensure!(
                    count <= room,
                    InvalidArgument,
                    "the mask has {count} true entries, and `indices` room for {room}"
                );
                let dtype = if indices.dtype.size() < 4 { DType::U32 } else { indices.dtype };
                self.output(&indices.narrow(0, 0..count)?, dtype, Form::Dense, &[], write).map(|()| count)
            };
            let Some(queue) = self.queue else {
                let census = Census::new(&mask.view);
                return write_found(census.total(), &|found| {
                    census.write(found);
                    Ok(())
                });
            };
            let census = gpu::SegmentCounts::new(queue, &mask.view)?;
            let mut counts = vec![0u32; census.listing.segments as usize];
            self.download(&mut counts, census.listing.counts)?;
            write_found(counts.iter().sum::<u32>() as usize, &|found| census.write(found))
        }
    }
}

/// A type of 32 or 64 bits that orders the values of `dtype` as they are ordered themselves.
fn sorted_as(dtype: DType) -> Result<DType> {
    match dtype.numeric().filter(|kind| !kind.is_complex()) {
        Some(kind) if kind.is_minifloat() => Ok(DType::F32),
        Some(kind) => Ok(if kind.size() < 4 { DType::I32 } else { dtype }),
        None => Err(error!(Unsupported, "unsupported dtype: {dtype} has no order")),
    }
}

/// Toggling these bits of each key reverses the order: all of an integer's, and a float's sign, which leaves NaN a NaN.
fn reversing_bits(dtype: DType) -> u64 {
    let sign = 1 << (dtype.bits - 1);
    if dtype.numeric().is_some_and(|kind| kind.is_integer()) { sign | (sign - 1) } else { sign }
}

/// Checks a list that is to be written with values up to `largest`, and returns its length.
fn check_positions(list: &RawView, name: &str, largest: usize) -> Result<usize> {
    let count = check_index_list(list, name)?;
    list.validate_output()?;
    let value_bits = u32::from(list.dtype.bits) - u32::from(list.dtype.code == DType::I32.code);
    let fits = (largest as u128) < 1 << value_bits;
    ensure!(fits, Overflow, "`{name}` is {}, which cannot count to {largest}", list.dtype);
    Ok(count)
}

/// What a list of positions among `count` must hold. The kernels count in the list's own dtype, unless that is narrow.
fn largest_position(list: &RawView, count: usize) -> usize {
    if list.dtype.size() < 4 { count.saturating_sub(1) } else { count }
}

fn check_order(order: &RawView, keys: usize) -> Result {
    let count = check_positions(order, "order", largest_position(order, keys))?;
    ensure!(count == keys, InvalidArgument, "shape mismatch: `order` has {count} entries for {keys} keys");
    Ok(())
}

/// Checks the offsets of the bins of this many keys.
pub(crate) fn check_bins(offsets: &RawView, keys: usize) -> Result {
    let entries = check_positions(offsets, "offsets", keys)?;
    ensure!(entries > 0, InvalidArgument, "`offsets` is empty: it needs one entry more than there are bins");
    Ok(())
}

impl RawView {
    /// # Safety
    /// As for the functions of a [`Site`].
    pub(crate) unsafe fn bin(&self, offsets: &Self, keys: &Self, order: Order<'_>) -> Result {
        let run = || {
            let count = check_index_list(keys, "keys")?;
            check_order(self, count)?;
            check_bins(offsets, count)?;
            let apart = !may_overlap(self, &[offsets])?;
            ensure!(apart, InvalidArgument, "`order` and `offsets` overlap");
            let _span = self.span(c"bin", keys);
            Site::run(&[keys.device, self.device, offsets.device], order, |site| {
                // SAFETY: the lists have just been checked, and the caller vouches for their memory.
                unsafe { site.bin(self, offsets, keys) }.map(drop)
            })
        };
        run().map_err(|error| error.on("View::bin", keys.device))
    }

    /// # Safety
    /// As for the functions of a [`Site`].
    pub(crate) unsafe fn argsort(&self, keys: &Self, order: Order<'_>) -> Result {
        let run = || {
            check_order(self, check_list(keys, "keys")?)?;
            let _span = self.span(c"argsort", keys);
            // SAFETY: the lists have just been checked, and the caller vouches for their memory.
            Site::run(&[keys.device, self.device], order, |site| unsafe { site.argsort(self, keys, false) })
        };
        run().map_err(|error| error.on("View::argsort", keys.device))
    }

    /// # Safety
    /// As for the functions of a [`Site`].
    pub(crate) unsafe fn nonzero(&self, mask: &Self, order: Order<'_>) -> Result<usize> {
        let run = || {
            check_positions(self, "indices", largest_position(self, check_list(mask, "mask")?))?;
            let _span = self.span(c"nonzero", mask);
            let order = Order { blocking: true, ..order };
            // SAFETY: the lists have just been checked, and the caller vouches for their memory.
            Site::run(&[mask.device, self.device], order, |site| unsafe { site.nonzero(self, mask) })
        };
        run().map_err(|error| error.on("View::nonzero", mask.device))
    }
}

impl ViewMut<'_> {
    /// Stores the order of a stable counting sort: the samples with key `b` are `self[offsets[b]..offsets[b + 1]]`. So
    /// `offsets` has one entry more than there are bins. All three are lists of integers.
    pub fn bin_from(&mut self, offsets: ViewMut<'_>, keys: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: the views borrow their elements; a queued order extends that by its own contract.
        unsafe { self.raw().bin(offsets.raw(), keys.raw(), order) }
    }

    /// Stores the stable ascending order of integer or float keys. NaN comes last, and the two zeros are equal.
    pub fn argsort_from(&mut self, keys: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: as in `bin_from`.
        unsafe { self.raw().argsort(keys.raw(), order) }
    }

    /// Stores the ascending indices of the mask's entries that are not zero at the start of this list, and returns
    /// their number. It always blocks.
    pub fn nonzero_from(&mut self, mask: View<'_>, order: Order<'_>) -> Result<usize> {
        // SAFETY: as in `bin_from`.
        unsafe { self.raw().nonzero(mask.raw(), order) }
    }
}
