//! Growable struct-of-arrays storage, with an optional mirror on a GPU.

use std::fmt;
use std::ops::Range;

use crate::cuda::Order;
use crate::device::{Device, DeviceKind};
use crate::dtype::{Element, bytes_of};
use crate::engine::{self, Peering};
use crate::error::{Error, Result, ensure, error};
use crate::memory::{Init, Timing};
use crate::storage::{Item, Store};
use crate::view::{RawView, View, ViewMut};

/// One of an array's two copies. An array without a GPU has one copy, which both name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The copy in host memory.
    Host,
    /// The copy in GPU memory.
    Device,
}

/// A growable batch of items, stored one component after another: component `c` of sample `i` is element
/// `c * capacity + i`.
pub struct Array {
    len: usize,
    host: Store,
    mirror: Option<Store>,
    init: Init,
}

impl Array {
    /// An array of `len` zeroed samples. On a GPU `device` it has a pinned host copy and a copy on that GPU.
    pub fn new(item: Item, len: usize, device: Device) -> Result<Self> {
        Self::with_init(item, len, device, Init::Zeroed)
    }

    pub(crate) fn with_init(item: Item, len: usize, device: Device, init: Init) -> Result<Self> {
        let allocate = || {
            let usable = matches!(device.kind, DeviceKind::CPU | DeviceKind::CUDA_HOST | DeviceKind::CUDA);
            ensure!(usable, Unsupported, "unsupported device kind: {} cannot be allocated", device.kind);
            item.validate()?;
            let capacity = Store::least_capacity(len)?;
            let mirror =
                device.is_cuda().then(|| Store::new([item], capacity, device, Timing::Plain, init)).transpose()?;
            let host = Store::new(
                [item],
                capacity,
                if device.is_cuda() { Device::PINNED } else { device },
                Timing::Plain,
                init,
            )?;
            Ok(Self { len, host, mirror, init })
        };
        allocate().map_err(|error: Error| error.on("Array::allocate", device))
    }

    /// The type and shape of one sample.
    pub fn item(&self) -> &Item {
        self.host.item(0)
    }

    /// The number of samples.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The samples that fit without growing, which is also the pitch between components.
    pub fn capacity(&self) -> usize {
        self.host.capacity
    }

    /// Where a copy lives.
    pub fn device(&self, side: Side) -> Device {
        self.store(side).chunk.device()
    }

    pub(crate) fn store(&self, side: Side) -> &Store {
        self.mirror.as_ref().filter(|_| side == Side::Device).unwrap_or(&self.host)
    }

    /// Makes room for `capacity` samples, with no doubling. Growing moves the samples of both copies, each by itself,
    /// and loses the spare contents. It always blocks, and on an error the array is unchanged.
    pub fn reserve(&mut self, capacity: usize, order: Order<'_>) -> Result {
        if capacity > self.capacity() {
            *self = self.moved(capacity, self.len, order).map_err(self.blame("Array::reserve"))?;
        }
        Ok(())
    }

    /// Lowers the capacity to what the samples need, and gives the rest back to the system. It moves them as
    /// [`Self::reserve`] does.
    pub fn shrink(&mut self, order: Order<'_>) -> Result {
        if self.host.can_shrink_to(self.len) {
            let smaller = self.moved(self.len, self.len, order).map_err(self.blame("Array::shrink"))?;
            let old = std::mem::replace(self, smaller);
            old.mirror.into_iter().chain([old.host]).for_each(Store::give_back);
        }
        Ok(())
    }

    fn blame(&self, operation: &'static str) -> impl Fn(Error) -> Error + use<> {
        let device = self.device(Side::Device);
        move |error| error.on(operation, device)
    }

    /// A copy of the array with room for `capacity` samples, which is about to hold `expected`.
    fn moved(&self, capacity: usize, expected: usize, order: Order<'_>) -> Result<Self> {
        let device = self.device(Side::Device);
        let mut moved = Self { len: self.len, ..Self::with_init(*self.item(), capacity, device, self.init)? };
        moved.host.fit_pages(expected);
        for (new, old) in [(&moved.host, &self.host)].into_iter().chain(moved.mirror.iter().zip(&self.mirror)) {
            // SAFETY: both arrays are borrowed until the blocking copy is done.
            unsafe { new.copy_from(old, self.len, Order { blocking: true, ..order }) }?;
        }
        Ok(moved)
    }

    /// Sets the number of samples, reserving if it must. It writes nothing, so within the capacity old values return.
    pub fn resize(&mut self, len: usize, order: Order<'_>) -> Result {
        self.reserve(len, order)?;
        if len > self.len {
            self.host.fit_pages(len);
        }
        self.len = len;
        Ok(())
    }

    /// Drops every sample and keeps the capacity.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Appends a sample to the host copy, from its components in row-major order. A full array doubles.
    pub fn push<T: Element>(&mut self, components: &[T]) -> Result {
        let dtype = self.item().dtype;
        ensure!(T::DTYPE == dtype, InvalidArgument, "dtype mismatch: {} values for an array of {dtype}", T::DTYPE);
        self.push_bytes(bytes_of(components), Order::BLOCKING)
    }

    /// Like [`Self::push`], from the bytes of the components. `order` applies only if the array grows.
    pub fn push_bytes(&mut self, sample: &[u8], order: Order<'_>) -> Result {
        let (size, wanted) = (self.item().element_size(), self.item().size());
        if sample.len() != wanted {
            let error = error!(InvalidArgument, "a sample of {} has {wanted} bytes, not {}", self.item(), sample.len());
            return Err(error.on("Array::push", self.device(Side::Host)));
        }
        if self.len == self.capacity() {
            self.reserve(self.host.capacity_for(self.len + 1), order)?;
        }
        for (component, value) in sample.chunks_exact(size).enumerate() {
            let offset = (component * self.capacity() + self.len) * size;
            // SAFETY: the sample's index is below the capacity, and the host copy is borrowed exclusively.
            unsafe { std::ptr::copy(value.as_ptr(), self.host.chunk.data().add(offset), size) };
        }
        self.len += 1;
        Ok(())
    }

    /// Appends samples to the host copy. `samples` has the item's modes first and the samples last, and is copied as by
    /// [`ViewMut::copy_from`]. If the array must grow, its capacity at least doubles. It always blocks, and on an error
    /// the samples and the capacity are unchanged.
    pub fn append(&mut self, samples: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: the view borrows its elements.
        unsafe { self.append_raw(samples.raw(), order) }
    }

    /// # Safety
    /// `samples` describes valid memory, which may be this array's.
    pub(crate) unsafe fn append_raw(&mut self, samples: &RawView, order: Order<'_>) -> Result {
        let device = self.device(Side::Host);
        let mut append = || {
            samples.validate()?;
            let count = self.item().samples_in(samples)?;
            let len = self.len.checked_add(count).ok_or_else(|| error!(Overflow, "{count} more samples overflow"))?;
            // The old memory stays until the copy is done, since the source may lie in it.
            let grown =
                (len > self.capacity()).then(|| self.moved(self.host.capacity_for(len), len, order)).transpose()?;
            if grown.is_none() {
                self.host.fit_pages(len);
            }
            let room = grown.as_ref().unwrap_or(self).host.view(0, self.len..len)?;
            // SAFETY: the room is the array's, which is borrowed exclusively; the caller vouches for the source.
            unsafe { engine::copy(&room, samples, Order { blocking: true, ..order }, Peering::Routed) }?;
            if let Some(grown) = grown {
                *self = grown;
            }
            self.len = len;
            Ok(())
        };
        append().map_err(|error: Error| error.on("Array::append", device))
    }

    /// Takes the first `count` spare samples in. It moves no data.
    pub fn commit(&mut self, count: usize) -> Result {
        let spare = self.capacity() - self.len;
        if count > spare {
            let error = error!(InvalidArgument, "count {count} exceeds spare capacity {spare}");
            return Err(error.sized(
                "Array::commit",
                self.device(Side::Host),
                count.saturating_mul(self.item().size()),
            ));
        }
        self.len += count;
        Ok(())
    }

    pub(crate) fn raw_view(&self, side: Side) -> Result<RawView> {
        self.store(side).view(0, 0..self.len)
    }

    pub(crate) fn raw_spare(&self, side: Side) -> Result<RawView> {
        self.store(side).view(0, self.len..self.capacity())
    }

    /// The samples of one copy, with the item's modes first and the samples last.
    pub fn view(&self, side: Side) -> Result<View<'_>> {
        self.raw_view(side).map(View::trusted)
    }

    /// Like [`Self::view`], for writing.
    pub fn view_mut(&mut self, side: Side) -> Result<ViewMut<'_>> {
        self.raw_view(side).map(ViewMut::trusted)
    }

    /// The capacity beyond the samples, to be written and then taken in with [`Self::commit`].
    pub fn spare(&mut self, side: Side) -> Result<ViewMut<'_>> {
        self.raw_spare(side).map(ViewMut::trusted)
    }

    /// Copies a range of samples, which may reach into the spare capacity, from the host to the GPU.
    pub fn upload(&mut self, samples: Range<usize>, order: Order<'_>) -> Result {
        self.transfer("Array::upload", Side::Device, Side::Host, samples, order)
    }

    /// Like [`Self::upload`], from the GPU to the host.
    pub fn download(&mut self, samples: Range<usize>, order: Order<'_>) -> Result {
        self.transfer("Array::download", Side::Host, Side::Device, samples, order)
    }

    fn transfer(&mut self, operation: &str, to: Side, from: Side, samples: Range<usize>, order: Order<'_>) -> Result {
        let capacity = self.capacity();
        let transfer = || {
            let inside = samples.start <= samples.end && samples.end <= capacity;
            ensure!(inside, InvalidArgument, "samples {samples:?} are out of range for capacity {capacity}");
            let (dst, src) = (self.store(to).bytes(0, samples.clone()), self.store(from).bytes(0, samples.clone()));
            // SAFETY: the array is borrowed; a queued order extends that by its own contract.
            self.mirror.as_ref().map_or(Ok(()), |_| unsafe { engine::copy(&dst, &src, order, Peering::Driver) })
        };
        transfer().map_err(|error| error.on(operation, self.device(Side::Device)))
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (item, device) = (self.item(), self.device(Side::Device));
        write!(f, "array of {} samples of {item} on {device}, capacity {}", self.len, self.capacity())
    }
}
