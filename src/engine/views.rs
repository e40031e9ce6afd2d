//! The engine's face on borrowed views.

use super::dispatch;
use super::job::{Op, Scalar};
use crate::cuda::Order;
use crate::dtype::{Element, bytes_of};
use crate::error::{Result, ensure};
use crate::view::{RawView, View, ViewMut};

impl RawView {
    /// # Safety
    /// As for [`dispatch::fill`].
    pub(crate) unsafe fn fill(&self, element: &[u8], order: Order<'_>) -> Result {
        let fill = || {
            let (given, dtype) = (element.len(), self.dtype);
            ensure!(given == dtype.size(), InvalidArgument, "the value has {given} bytes, not those of one {dtype}");
            // SAFETY: passed on from the caller.
            unsafe { dispatch::fill(self, element, order) }
        };
        fill().map_err(|error| error.on("View::fill", self.device))
    }
}

impl ViewMut<'_> {
    /// Copies from a view of the same shape, on any device and in any layout. Gaps are never written.
    ///
    /// Differing dtypes are cast: integers wrap, floats round to nearest even, a float saturates as an integer with
    /// NaN as 0, anything but zero is true, and casts to `f16` and `bf16` go through `f32`.
    pub fn copy_from(&mut self, src: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: both views borrow their elements; a queued order extends that by its own contract.
        unsafe { dispatch::copy(self.raw(), src.raw(), order) }
    }

    /// Sets every element.
    pub fn fill<T: Element>(&mut self, value: T, order: Order<'_>) -> Result {
        let dtype = self.dtype();
        ensure!(T::DTYPE == dtype, InvalidArgument, "dtype mismatch: a {} value for a view of {dtype}", T::DTYPE);
        self.fill_bytes(bytes_of(&[value]), order)
    }

    /// Sets every element to these bytes.
    pub fn fill_bytes(&mut self, element: &[u8], order: Order<'_>) -> Result {
        // SAFETY: as in `copy_from`.
        unsafe { self.raw().fill(element, order) }
    }

    /// Stores `op` of `a` and `b`, which have this view's shape and dtype. Only [`Op::Scale`] takes no `b`.
    pub fn eval(
        &mut self,
        op: Op,
        a: View<'_>,
        b: Option<View<'_>>,
        scale: impl Into<Scalar>,
        order: Order<'_>,
    ) -> Result {
        // SAFETY: as in `copy_from`.
        unsafe { dispatch::eval(self.raw(), op, a.raw(), b.as_ref().map(View::raw), scale.into(), order) }
    }

    /// Like [`Self::eval`], with this view as `a`.
    pub fn update(&mut self, op: Op, b: Option<View<'_>>, scale: impl Into<Scalar>, order: Order<'_>) -> Result {
        // SAFETY: as in `copy_from`.
        unsafe { dispatch::eval(self.raw(), op, self.raw(), b.as_ref().map(View::raw), scale.into(), order) }
    }
}

impl View<'_> {
    /// The elements in row-major order, cast to `T`.
    pub fn to_vec<T: Element>(self) -> Result<Vec<T>> {
        let (count, mut values) = (self.raw().validate()?.count, Vec::<T>::new());
        ensure!(values.try_reserve_exact(count).is_ok(), OutOfMemory, "out of memory for {count} {}", T::DTYPE);
        let dst = RawView::new(values.as_mut_ptr().cast(), T::DTYPE, crate::Device::CPU, self.shape(), None)?;
        // SAFETY: the vector has room for `dst`, and a blocking copy that succeeds has written all of it.
        unsafe {
            dispatch::copy(&dst, self.raw(), Order::BLOCKING)?;
            values.set_len(count);
        }
        Ok(values)
    }
}
