//! Conversions to and from ndarray's views and arrays, with no copy.

use ndarray::{Array, ArrayBase, ArrayView, ArrayViewMut, Axis, Dimension, IxDyn, RawData, ShapeBuilder, StrideShape};

use super::buffer::{Access, Buffer};
use crate::device::Device;
use crate::dtype::Element;
use crate::error::{Error, Result, error};
use crate::view::{RawView, Strided, View, ViewMut};

fn describe<T: Element>(data: *const T, shape: &[usize], strides: &[isize]) -> Result<RawView> {
    let shape: Vec<_> = shape.iter().map(|&extent| extent as i64).collect();
    let strides: Vec<_> = strides.iter().map(|&stride| stride as i64).collect();
    RawView::new(data.cast_mut().cast(), T::DTYPE, Device::CPU, &shape, Some(&strides))
}

/// ndarray builds a view from its lowest address and positive strides, and then reverses modes.
fn to_ndarray<T: Element, S: RawData, D: Dimension, const MUT: bool>(
    view: &Strided<'_, MUT>,
    build: impl FnOnce(StrideShape<IxDyn>, *mut T) -> ArrayBase<S, IxDyn>,
) -> Result<ArrayBase<S, D>> {
    view.check_exclusive()?;
    let mut lowest = view.first_element::<T>()?;
    let shape: Vec<_> = view.shape().iter().map(|&extent| extent as usize).collect();
    crate::error::checked_size(&shape.iter().map(|&extent| extent.max(1)).collect::<Vec<_>>())?;
    let moves = |mode: usize| shape[mode] > 1 && !shape.contains(&0);
    let stride = |mode: usize| if moves(mode) { view.strides()[mode] as isize } else { 0 };
    let reversed = (0..shape.len()).filter(|&mode| stride(mode) < 0);
    for mode in reversed.clone() {
        lowest = lowest.wrapping_offset(stride(mode) * (shape[mode] as isize - 1));
    }
    let steps: Vec<_> = (0..shape.len()).map(|mode| stride(mode).unsigned_abs()).collect();
    let layout = if shape.contains(&0) { IxDyn(&shape).into() } else { IxDyn(&shape).strides(IxDyn(&steps)) };
    let mut array = build(layout, lowest);
    reversed.for_each(|mode| array.invert_axis(Axis(mode)));
    array.into_dimensionality().map_err(|_| error!(InvalidArgument, "rank mismatch: the view has {}", shape.len()))
}

impl<'a, T: Element, D: Dimension> TryFrom<ArrayView<'a, T, D>> for View<'a> {
    type Error = Error;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self> {
        describe(array.as_ptr(), array.shape(), array.strides()).map(Self::trusted)
    }
}

impl<'a, T: Element, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for ViewMut<'a> {
    type Error = Error;

    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self> {
        describe(array.as_mut_ptr(), array.shape(), array.strides()).map(Self::trusted)
    }
}

impl<'a, T: Element, D: Dimension> TryFrom<View<'a>> for ArrayView<'a, T, D> {
    type Error = Error;

    fn try_from(view: View<'a>) -> Result<Self> {
        // SAFETY: the elements are aligned values of `T` in host memory, borrowed for `'a`.
        to_ndarray(&view, |layout, lowest| unsafe { ArrayView::from_shape_ptr(layout, lowest) })
    }
}

impl<'a, T: Element, D: Dimension> TryFrom<ViewMut<'a>> for ArrayViewMut<'a, T, D> {
    type Error = Error;

    fn try_from(view: ViewMut<'a>) -> Result<Self> {
        // SAFETY: as for a shared view; this borrow is exclusive, and no element comes twice.
        to_ndarray(&view, |layout, lowest| unsafe { ArrayViewMut::from_shape_ptr(layout, lowest) })
    }
}

impl<T: Element, D: Dimension + 'static> TryFrom<Array<T, D>> for Buffer {
    type Error = Error;

    fn try_from(mut array: Array<T, D>) -> Result<Self> {
        let view = describe(array.as_mut_ptr(), array.shape(), array.strides())?;
        // SAFETY: the array owns a whole vector of initialised values, which stays in place when the array moves.
        unsafe { Self::new(view, Access::ReadWrite, "ndarray", array) }
    }
}
