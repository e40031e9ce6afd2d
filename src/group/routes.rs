//! Lists of samples and destinations, and how they are grouped by destination.
//!
//! That is done on the host, since the host must know the counts to send anything.

use std::cmp::Reverse;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use crate::cuda::Order;
use crate::device::Device;
use crate::dtype::{DType, Element};
use crate::engine::check_index_list;
use crate::error::{Result, checked_size, ensure};
use crate::memory::Chunk;
use crate::view::RawView;

/// The number of samples that go to one process, or come from it.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub peer: usize,
    pub samples: usize,
}

/// Each share, with where it lies when they follow each other.
pub(super) fn placed(shares: &[Share]) -> impl Iterator<Item = (usize, Range<usize>)> {
    let mut end = 0;
    shares.iter().map(move |share| {
        end += share.samples;
        (share.peer, end - share.samples..end)
    })
}

pub(super) fn total(shares: &[Share]) -> usize {
    shares.iter().map(|share| share.samples).sum()
}

/// For each peer of either list, the larger of its shares. All three are by rank.
pub(super) fn widest(first: &[Share], second: &[Share]) -> Vec<Share> {
    let mut all = [first, second].concat();
    all.sort_unstable_by_key(|share| (share.peer, Reverse(share.samples)));
    all.dedup_by_key(|share| share.peer);
    all
}

/// The shares, with an empty one for each other peer of `all`.
pub(super) fn among(all: &[Share], shares: &[Share]) -> Vec<Share> {
    let samples_of =
        |peer| shares.binary_search_by_key(&peer, |share| share.peer).map_or(0, |found| shares[found].samples);
    all.iter().map(|&Share { peer, .. }| Share { peer, samples: samples_of(peer) }).collect()
}

/// Samples are listed by 32-bit positions, which halves the traffic of the lists.
pub(crate) fn check_countable(count: usize, what: &str) -> Result {
    ensure!(u32::try_from(count).is_ok(), Overflow, "{count} {what} on one process exceed the limit of {}", u32::MAX);
    Ok(())
}

/// Values in the library's own host memory, so that running out of it is an error to agree on.
pub(crate) struct HostList<T> {
    chunk: Chunk,
    element: PhantomData<T>,
}

impl<T: Element> HostList<T> {
    pub(crate) fn zeroed(len: usize) -> Result<Self> {
        let chunk = Chunk::for_call(Device::CPU, checked_size(&[len, size_of::<T>()])?, Order::HOST_ONLY)?;
        if len > 0 {
            // SAFETY: the chunk is new, and has this size.
            unsafe { chunk.data().write_bytes(0, chunk.size()) };
        }
        Ok(Self { chunk, element: PhantomData })
    }

    pub(crate) fn view(&self) -> Result<RawView> {
        RawView::unchecked(self.chunk.data().cast(), T::DTYPE, Device::CPU, &[self.len() as i64], None)
    }

    /// The same values where a batch on `device` can use them.
    pub(super) fn place_for(self, device: Device, order: Order<'_>) -> Result<DeviceList> {
        let here = DeviceList { chunk: self.chunk, dtype: T::DTYPE };
        if device == Device::CPU {
            return Ok(here);
        }
        let there = DeviceList::new(T::DTYPE, here.chunk.size() / size_of::<T>(), device, order)?;
        // SAFETY: both lists are ours alone.
        unsafe { there.chunk.bytes().copy_from(&here.chunk.bytes(), order) }.map(|()| there)
    }
}

impl<T> Deref for HostList<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self.chunk.size() / size_of::<T>() {
            0 => &[],
            // SAFETY: the chunk is aligned, initialised and ours alone.
            len => unsafe { std::slice::from_raw_parts(self.chunk.data().cast(), len) },
        }
    }
}

impl<T> DerefMut for HostList<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match self.chunk.size() / size_of::<T>() {
            0 => &mut [],
            // SAFETY: as in `deref`.
            len => unsafe { std::slice::from_raw_parts_mut(self.chunk.data().cast(), len) },
        }
    }
}

/// Values on a batch's device.
pub(crate) struct DeviceList {
    chunk: Chunk,
    dtype: DType,
}

impl DeviceList {
    /// It is uninitialised.
    pub(crate) fn new(dtype: DType, len: usize, device: Device, order: Order<'_>) -> Result<Self> {
        Ok(Self { chunk: Chunk::for_call(device, checked_size(&[len, dtype.size()])?, order)?, dtype })
    }

    pub(crate) fn whole(&self) -> Result<RawView> {
        self.view(0..self.chunk.size() / self.dtype.size())
    }

    pub(crate) fn view(&self, range: Range<usize>) -> Result<RawView> {
        let data = self.chunk.data().wrapping_add(range.start * self.dtype.size());
        RawView::unchecked(data.cast(), self.dtype, self.chunk.device(), &[range.len() as i64], None)
    }
}

/// A caller's list of integers, where the host can read it.
pub(super) enum Integers<'a> {
    /// The usual list of ranks, which is read where it is.
    Narrow(&'a [i32]),
    Widened(HostList<i64>),
}

impl<'a> Integers<'a> {
    /// # Safety
    /// The view is valid memory, which nothing writes for `'a`. The order blocks, and has been waited for.
    pub(super) unsafe fn read(view: &'a RawView, name: &str, order: Order<'_>) -> Result<Self> {
        let len = check_index_list(view, name)?;
        let data = view.data.cast::<i32>();
        let is_dense = view.first_gap().is_none() && data.is_aligned();
        if len > 0 && view.dtype == DType::I32 && view.device.kind == Device::CPU.kind && is_dense {
            // SAFETY: the list is dense, aligned and on the host, and the caller keeps it unchanged.
            return Ok(Self::Narrow(unsafe { std::slice::from_raw_parts(data, len) }));
        }
        let list = HostList::<i64>::zeroed(len)?;
        // SAFETY: the caller vouches for the memory; the list is new.
        unsafe { list.view()?.copy_from(view, order) }?;
        // A cast would wrap the largest of these round to -1, which drops a sample.
        let has_wrapped = view.dtype == DType::U64 && list.iter().any(|&value| value < 0);
        ensure!(!has_wrapped, Overflow, "`{name}` has an entry of 2^63 or more");
        Ok(Self::Widened(list))
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Narrow(values) => values.len(),
            Self::Widened(values) => values.len(),
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> i64 {
        match self {
            Self::Narrow(values) => values[index].into(),
            Self::Widened(values) => values[index],
        }
    }
}

/// A stable counting sort by destination. It has a counter for each rank that occurs, and none for the rest of the
/// group.
pub(super) struct Sorter {
    /// By rank.
    shares: Vec<Share>,
}

impl Sorter {
    /// Counts the ranks.
    pub(super) fn new(ranks: impl Iterator<Item = Result<usize>>) -> Result<Self> {
        let mut shares: Vec<Share> = Vec::new();
        for rank in ranks {
            let peer = rank?;
            match shares.binary_search_by_key(&peer, |share| share.peer) {
                Ok(found) => shares[found].samples += 1,
                Err(gap) => shares.insert(gap, Share { peer, samples: 1 }),
            }
        }
        Ok(Self { shares })
    }

    /// Returns a function that is called with the same ranks again, and gives the sorted position of each.
    pub(super) fn positions(&self) -> impl FnMut(usize) -> usize {
        let mut next: Vec<usize> = placed(&self.shares).map(|(_, range)| range.start).collect();
        move |rank| {
            let share = self.shares.partition_point(|share| share.peer < rank);
            next[share] += 1;
            next[share] - 1
        }
    }

    pub(super) fn total(&self) -> usize {
        total(&self.shares)
    }

    pub(super) fn into_shares(self) -> Vec<Share> {
        self.shares
    }
}
