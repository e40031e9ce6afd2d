//! What a sample is.

use std::fmt;

use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Result, Tuple, checked_size, ensure, error};
use crate::view::{MAX_RANK, RawView};

/// The type and shape of one sample. One that is filled in by hand must start zeroed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Item {
    /// The type of each component, unless `opaque_size` is set.
    pub dtype: DType,
    /// The number of modes, 0 to 7.
    pub rank: i32,
    /// The extent of each mode; 0 beyond the rank.
    pub shape: [usize; 7],
    /// If not 0, each component is this many bytes of no known type. Views show it as lanes of `uint8`, which
    /// takes at most 65535 bytes.
    pub opaque_size: usize,
}

impl Item {
    /// Components of a known type: `Item::new(DType::F64, &[3])` is a 3-vector, and `&[]` gives a scalar.
    pub fn new(dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::build(dtype, 0, shape)
    }

    /// Components of any size, which are only ever copied.
    pub fn opaque(element_size: usize, shape: &[usize]) -> Result<Self> {
        ensure!(element_size > 0, InvalidArgument, "the element size must be > 0");
        Self::build(DType::U8, element_size, shape)
    }

    fn build(dtype: DType, opaque_size: usize, extents: &[usize]) -> Result<Self> {
        let shape = std::array::from_fn(|mode| extents.get(mode).copied().unwrap_or(0));
        let item = Self { dtype, rank: extents.len().try_into().unwrap_or(i32::MAX), shape, opaque_size };
        item.validate_field().map(|()| item)
    }

    /// For an array or a partition, whose samples are not empty.
    pub(crate) fn validate(&self) -> Result {
        self.validate_field()?;
        ensure!(self.size() > 0, InvalidArgument, "item shape {} is empty", Tuple(self.extents()));
        Ok(())
    }

    /// For a field or a column, which may be empty, as a struct's array of no elements is.
    pub(crate) fn validate_field(&self) -> Result {
        let rank = self.rank;
        ensure!((0..MAX_RANK as i32).contains(&rank), InvalidArgument, "item rank {rank} exceeds the range of 0 to 7");
        if self.opaque_size == 0 {
            self.dtype.validate()?;
        }
        let unused = self.shape[rank as usize..].iter().all(|&extent| extent == 0);
        ensure!(unused, InvalidArgument, "item shape {} has more extents than its rank, {rank}", Tuple(&self.shape));
        let mut factors = self.extents().iter().map(|&extent| extent.max(1));
        factors.try_fold(self.element_size(), |size, extent| checked_size(&[size, extent])).map(drop)
    }

    pub(crate) fn extents(&self) -> &[usize] {
        &self.shape[..self.rank as usize]
    }

    pub(crate) fn components(&self) -> usize {
        self.extents().iter().product()
    }

    pub(crate) fn element_size(&self) -> usize {
        if self.opaque_size > 0 { self.opaque_size } else { self.dtype.size() }
    }

    /// The bytes in one sample.
    pub(crate) fn size(&self) -> usize {
        self.components() * self.element_size()
    }

    /// The dtype that views of such items have.
    pub(crate) fn view_dtype(&self) -> Result<DType> {
        let size = self.opaque_size;
        ensure!(size <= u16::MAX.into(), Unsupported, "an element of {size} bytes is too wide for a view");
        Ok(if size > 0 { DType { lanes: size as u16, ..DType::U8 } } else { self.dtype })
    }

    /// The number of samples in a valid view, whose other modes must be this item's.
    pub(crate) fn samples_in(&self, view: &RawView) -> Result<usize> {
        let is_item = |modes: &[i64]| modes.iter().map(|&extent| extent as usize).eq(self.extents().iter().copied());
        let samples = view.shape().split_last().filter(|(_, modes)| is_item(modes));
        let (given, wanted) = (Tuple(view.shape()), Tuple(self.extents()));
        let mismatch =
            || error!(InvalidArgument, "shape mismatch: {given} is not the item's {wanted} and then samples");
        samples.map(|(&count, _)| count as usize).ok_or_else(mismatch)
    }

    /// Describes `count` samples at `data`, with `pitch` elements between components.
    pub(crate) fn view(&self, data: *mut u8, device: Device, count: usize, pitch: usize) -> Result<RawView> {
        let mut shape = [pitch as i64; MAX_RANK];
        shape.iter_mut().zip(self.extents()).for_each(|(to, &extent)| *to = extent as i64);
        let rank = self.extents().len();
        let mut view = RawView::unchecked(data.cast(), self.view_dtype()?, device, &shape[..=rank], None)?;
        view.shape[rank] = count as i64;
        Ok(view)
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = Tuple(self.shape.get(..self.rank as usize).unwrap_or(&self.shape));
        match self.opaque_size {
            0 => write!(f, "{shape} {}", self.dtype),
            size => write!(f, "{shape} {size}-byte elements"),
        }
    }
}
