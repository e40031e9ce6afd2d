//! Views that borrow their elements.

use std::fmt;
use std::marker::PhantomData;

use super::raw::{Footprint, MAX_RANK, RawView, checked_rank};
use crate::device::Device;
use crate::dtype::{DType, Element};
use crate::error::{Result, Tuple, ensure};
use crate::memory::Chunk;

/// A valid strided view that borrows its elements for `'a`: exclusively if `MUT`, else shared. Use it as [`View`]
/// or [`ViewMut`].
pub struct Strided<'a, const MUT: bool> {
    raw: RawView,
    borrow: PhantomData<&'a [u8]>,
}

/// A view for reading.
pub type View<'a> = Strided<'a, false>;
/// A view for writing.
pub type ViewMut<'a> = Strided<'a, true>;

// SAFETY: a view is a borrow of plain numbers, like a slice of them.
unsafe impl<const MUT: bool> Send for Strided<'_, MUT> {}
// SAFETY: as for `Send`; writing needs `&mut self`.
unsafe impl<const MUT: bool> Sync for Strided<'_, MUT> {}

impl Copy for View<'_> {}

impl Clone for View<'_> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Calls `use_shape` with extents as the descriptor stores them.
fn signed<T>(shape: &[usize], use_shape: impl FnOnce(&[i64]) -> Result<T>) -> Result<T> {
    let mut extents = [0; MAX_RANK];
    let extents = &mut extents[..checked_rank(shape.len())?];
    for (to, &extent) in extents.iter_mut().zip(shape) {
        ensure!(i64::try_from(extent).is_ok(), Overflow, "shape {} overflows", Tuple(shape));
        *to = extent as i64;
    }
    use_shape(extents)
}

impl RawView {
    /// A view that starts at `data` and must stay within the `bytes` that follow it.
    pub(crate) fn inside(self, data: *const u8, bytes: usize) -> Result<Self> {
        let footprint = self.validate()?;
        let fits = footprint.count == 0 || (data.addr() <= footprint.start && footprint.end - data.addr() <= bytes);
        let span = footprint.end - footprint.start;
        ensure!(
            fits,
            InvalidArgument,
            "the {self} does not lie within the {bytes} bytes at {data:p}: it spans {span} bytes, as strides count elements"
        );
        Ok(self)
    }
}

impl<'a, const MUT: bool> Strided<'a, MUT> {
    /// Borrows the elements of a descriptor.
    ///
    /// # Safety
    /// For `'a`, the elements are initialised and stay allocated on the stated device, and nothing else writes them;
    /// for a [`ViewMut`], nothing else reads them either.
    pub unsafe fn from_raw(raw: RawView) -> Result<Self> {
        raw.validate().map_err(|error| error.on("View::from_raw", raw.device))?;
        Ok(Self::trusted(raw))
    }

    /// For descriptors of memory that the crate itself borrows for `'a`.
    pub(crate) fn trusted(raw: RawView) -> Self {
        Self { raw: if MUT { raw } else { raw.read_only() }, borrow: PhantomData }
    }

    fn over(data: *const u8, bytes: usize, dtype: DType, device: Device, shape: &[usize]) -> Result<Self> {
        signed(shape, |shape| {
            RawView::unchecked(data.cast_mut().cast(), dtype, device, shape, None)?.inside(data, bytes)
        })
        .map(Self::trusted)
        .map_err(|error| error.on("View::new", device))
    }

    fn transform(self, operation: &str, change: impl FnOnce(RawView) -> Result<RawView>) -> Result<Self> {
        change(self.raw).map(Self::trusted).map_err(|error| error.on(operation, self.raw.device))
    }

    /// The descriptor.
    pub fn raw(&self) -> &RawView {
        &self.raw
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.raw.dtype
    }

    /// Where the elements live.
    pub fn device(&self) -> Device {
        self.raw.device
    }

    /// The extent of each mode.
    pub fn shape(&self) -> &[i64] {
        self.raw.shape()
    }

    /// The step of each mode, in elements.
    pub fn strides(&self) -> &[i64] {
        self.raw.strides()
    }

    /// Whether the elements are row-major with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.raw.first_gap().is_none()
    }

    /// Keeps `count` indices of a mode: `first`, `first + step`, and so on. The step may be negative.
    pub fn slice(self, mode: usize, first: usize, count: usize, step: isize) -> Result<Self> {
        self.transform("View::slice", |raw| raw.slice(mode, first as i64, count as i64, step as i64))
    }

    /// Fixes a mode at one index and drops it: `select(0, c)` picks a component of a struct of arrays.
    pub fn select(self, mode: usize, index: usize) -> Result<Self> {
        self.transform("View::select", |raw| raw.select(mode, index as i64))
    }

    /// Reorders the modes: mode `k` of the result is mode `order[k]` of this view.
    pub fn permute(self, order: &[usize]) -> Result<Self> {
        self.transform("View::permute", |raw| raw.permute(order))
    }

    /// The same elements, in row-major order, under another shape. It fails if that would take a copy.
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        self.transform("View::reshape", |raw| signed(shape, |shape| raw.reshape(shape)))
    }

    /// The same bytes as another element type of equal size.
    pub fn reinterpret(self, dtype: DType) -> Result<Self> {
        self.transform("View::reinterpret", |raw| raw.reinterpret(dtype))
    }

    /// Element `(0, 0, ...)`, if the host can use the elements as values of `T`. It dangles if there is none.
    pub(crate) fn first_element<T: Element>(&self) -> Result<*mut T> {
        let raw = &self.raw;
        ensure!(raw.dtype == T::DTYPE, InvalidArgument, "dtype mismatch: wanted {}, got {}", T::DTYPE, raw.dtype);
        if raw.is_empty() {
            return Ok(std::ptr::dangling_mut());
        }
        ensure!(raw.device.kind.is_host(), Unsupported, "a slice or a typed view needs host memory");
        ensure!(!MUT || !raw.is_read_only(), ReadOnly, "the view is read-only");
        ensure!(raw.data.cast::<T>().is_aligned(), InvalidArgument, "the data is not {}-byte aligned", align_of::<T>());
        Ok(raw.data.cast())
    }

    /// The elements, if they can be a slice.
    fn elements<T: Element>(&self) -> Result<*mut [T]> {
        let raw = &self.raw;
        let check = || {
            let data = self.first_element()?;
            let Footprint { count, contiguous, .. } = raw.validate()?;
            ensure!(contiguous, InvalidArgument, "the {raw} is not contiguous: select one component, or copy it");
            Ok(std::ptr::slice_from_raw_parts_mut(data, count))
        };
        check().map_err(|error: crate::Error| error.on("View::into_slice", raw.device))
    }

    /// A view for reading that borrows this one.
    pub fn as_view(&self) -> View<'_> {
        View::trusted(self.raw)
    }
}

impl<'a> View<'a> {
    /// Views the start of a slice as a row-major array.
    pub fn new<T: Element>(values: &'a [T], shape: &[usize]) -> Result<Self> {
        Self::over(values.as_ptr().cast(), size_of_val(values), T::DTYPE, Device::CPU, shape)
    }

    /// The elements of a contiguous view in host memory, such as one component of an array.
    pub fn into_slice<T: Element>(self) -> Result<&'a [T]> {
        // SAFETY: they are aligned, initialised values of `T` in host memory, which the view borrows for `'a`.
        self.elements().map(|elements| unsafe { &*elements })
    }

    /// Repeats the elements to fill `shape`: modes align at the end, and an extent of 1 stretches.
    pub fn broadcast(self, shape: &[usize]) -> Result<Self> {
        self.transform("View::broadcast", |raw| signed(shape, |shape| raw.broadcast(shape)))
    }
}

impl<'a> ViewMut<'a> {
    /// Views the start of a slice as a row-major array.
    pub fn new<T: Element>(values: &'a mut [T], shape: &[usize]) -> Result<Self> {
        Self::over(values.as_mut_ptr().cast(), size_of_val(values), T::DTYPE, Device::CPU, shape)
    }

    /// Like [`View::into_slice`], for writing.
    pub fn into_slice<T: Element>(self) -> Result<&'a mut [T]> {
        // SAFETY: as for a shared view; this one's borrow is exclusive, and it is used up.
        self.elements().map(|elements| unsafe { &mut *elements })
    }

    /// A view for writing that borrows this one, so that a transform does not use it up.
    pub fn reborrow(&mut self) -> ViewMut<'_> {
        ViewMut::trusted(self.raw)
    }
}

impl Chunk {
    /// Views the start of the chunk as a row-major array.
    pub fn view(&self, dtype: DType, shape: &[usize]) -> Result<View<'_>> {
        View::over(self.data(), self.size(), dtype, self.device(), shape)
    }

    /// Like [`Self::view`], for writing.
    pub fn view_mut(&mut self, dtype: DType, shape: &[usize]) -> Result<ViewMut<'_>> {
        ViewMut::over(self.data(), self.size(), dtype, self.device(), shape)
    }

    pub(crate) fn bytes(&self) -> RawView {
        RawView::byte_rows(self.data(), self.device(), 1, self.size(), self.size())
    }
}

impl<const MUT: bool> fmt::Debug for Strided<'_, MUT> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.raw, f)
    }
}
