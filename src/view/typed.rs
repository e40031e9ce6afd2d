//! Views of host memory whose element type and rank are known, for indexing and iterating.

use std::array::from_fn;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::strided::Strided;
use crate::dtype::Element;
use crate::error::{Result, ensure};

/// `N` modes of `T`, borrowed for `'a`: exclusively if `MUT`, else shared. Use it as [`TypedView`] or [`TypedViewMut`].
///
/// ```
/// let mut points = [1.0, 2.0, 10.0, 20.0];
/// let [x, y] = aether::ViewMut::new(&mut points, &[2, 2])?.unbind(1)?;
/// let (mut x, y) = (x.typed::<f64, 1>()?, y.typed::<f64, 1>()?);
/// x.iter_mut().zip(y.iter()).for_each(|(x, y)| *x += y);
/// assert_eq!(x[[1]], 30.0);
/// # Ok::<(), aether::Error>(())
/// ```
#[derive(Debug)]
pub struct Typed<'a, T, const N: usize, const MUT: bool> {
    data: *mut T,
    shape: [usize; N],
    strides: [isize; N],
    borrow: PhantomData<&'a [T]>,
}

/// A typed view for reading.
pub type TypedView<'a, T, const N: usize> = Typed<'a, T, N, false>;
/// A typed view for writing.
pub type TypedViewMut<'a, T, const N: usize> = Typed<'a, T, N, true>;

// SAFETY: it is a borrow of plain numbers, like a slice of them.
unsafe impl<T: Element, const N: usize, const MUT: bool> Send for Typed<'_, T, N, MUT> {}
// SAFETY: as for `Send`; writing needs `&mut self`.
unsafe impl<T: Element, const N: usize, const MUT: bool> Sync for Typed<'_, T, N, MUT> {}

impl<T, const N: usize> Copy for TypedView<'_, T, N> {}

impl<T, const N: usize> Clone for TypedView<'_, T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, const MUT: bool> Strided<'a, MUT> {
    /// The same elements with their type and rank. They must be in host memory, and aligned.
    pub fn typed<T: Element, const N: usize>(self) -> Result<Typed<'a, T, N, MUT>> {
        let raw = self.raw();
        let check = || {
            ensure!(raw.rank() == N, InvalidArgument, "rank mismatch: wanted {N}, got {}", raw.rank);
            self.check_exclusive()?;
            self.first_element()
        };
        let data = check().map_err(|error| error.on("View::typed", raw.device))?;
        let shape = from_fn(|mode| raw.shape[mode] as usize);
        Ok(Typed { data, shape, strides: from_fn(|mode| raw.strides[mode] as isize), borrow: PhantomData })
    }
}

impl<T: Element, const N: usize, const MUT: bool> Typed<'_, T, N, MUT> {
    /// The extent of each mode.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    #[inline]
    fn locate(&self, index: [usize; N]) -> Option<*mut T> {
        let mut element = self.data;
        for (mode, position) in index.into_iter().enumerate() {
            if position >= self.shape[mode] {
                return None;
            }
            element = element.wrapping_offset((position as isize).wrapping_mul(self.strides[mode]));
        }
        Some(element)
    }

    #[cold]
    #[track_caller]
    fn out_of_range(shape: [usize; N], index: [usize; N]) -> ! {
        panic!("index {index:?} is out of range for shape {shape:?}")
    }

    /// `None` if the index is out of range, where `view[index]` panics.
    #[inline]
    pub fn get(&self, index: [usize; N]) -> Option<&T> {
        // SAFETY: the view borrows every element within its shape.
        self.locate(index).map(|element| unsafe { &*element })
    }

    /// The elements in row-major order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> {
        // SAFETY: as in `get`.
        self.addresses().map(|element| unsafe { &*element })
    }

    #[inline]
    fn addresses(&self) -> impl ExactSizeIterator<Item = *mut T> + use<T, N, MUT> {
        let Self { data: mut next, shape, strides, .. } = *self;
        let count = if shape.contains(&0) { 0 } else { shape.iter().product() };
        let mut index = [0; N];
        (0..count).map(move |_: usize| {
            let current = next;
            for mode in (0..N).rev() {
                index[mode] += 1;
                next = next.wrapping_offset(strides[mode]);
                if mode == 0 || index[mode] < shape[mode] {
                    break;
                }
                index[mode] = 0;
                next = next.wrapping_offset(strides[mode].wrapping_mul(-(shape[mode] as isize)));
            }
            current
        })
    }
}

impl<T: Element, const N: usize> TypedViewMut<'_, T, N> {
    /// Like [`Self::get`], for writing.
    #[inline]
    pub fn get_mut(&mut self, index: [usize; N]) -> Option<&mut T> {
        // SAFETY: the view borrows every element within its shape exclusively.
        self.locate(index).map(|element| unsafe { &mut *element })
    }

    /// Like [`Self::iter`], for writing.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = &mut T> {
        // SAFETY: as in `get_mut`; `typed` has seen that no element comes twice.
        self.addresses().map(|element| unsafe { &mut *element })
    }
}

impl<T: Element, const N: usize, const MUT: bool> Index<[usize; N]> for Typed<'_, T, N, MUT> {
    type Output = T;

    #[inline]
    fn index(&self, index: [usize; N]) -> &T {
        self.get(index).unwrap_or_else(|| Self::out_of_range(self.shape, index))
    }
}

impl<T: Element, const N: usize> IndexMut<[usize; N]> for TypedViewMut<'_, T, N> {
    #[inline]
    fn index_mut(&mut self, index: [usize; N]) -> &mut T {
        let shape = self.shape;
        self.get_mut(index).unwrap_or_else(|| Self::out_of_range(shape, index))
    }
}
