//! The plain descriptor behind every view, and its validation.

use std::ffi::c_void;
use std::fmt;

use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Error, Result, Tuple, ensure, error};

/// The most modes that a view can have.
pub const MAX_RANK: usize = 8;

pub(crate) const READ_ONLY: u32 = 1;

/// Describes strided elements, and owns nothing. Element `(i, j, ...)` is `i * strides[0] + j * strides[1] + ...`
/// elements from `data`. One that is filled in by hand must start zeroed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RawView {
    /// Element `(0, 0, ...)`. It may be null if the view is empty.
    pub data: *mut c_void,
    /// The element type.
    pub dtype: DType,
    /// Where the elements live.
    pub device: Device,
    /// Bit 0: the elements must not be written.
    pub flags: u32,
    /// The number of modes, 0 to 8.
    pub rank: i32,
    /// Must be zero.
    pub reserved: [u32; 5],
    /// The extent of each mode.
    pub shape: [i64; MAX_RANK],
    /// The step of each mode, in elements. It may be zero or negative.
    pub strides: [i64; MAX_RANK],
}

/// What a valid view covers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footprint {
    /// The number of elements. If it is 0, so are the other fields.
    pub count: usize,
    /// The address of the lowest byte.
    pub start: usize,
    /// One past the highest byte.
    pub end: usize,
    /// Whether the elements are row-major with no gaps.
    pub contiguous: bool,
}

impl Footprint {
    pub(crate) fn contains(self, inner: Self) -> bool {
        inner.count == 0 || (self.start <= inner.start && inner.end <= self.end)
    }

    #[inline]
    pub(crate) fn is_apart_from(self, other: Self) -> bool {
        self.end <= other.start || other.end <= self.start
    }
}

#[inline]
pub(crate) fn checked_rank<T: TryInto<usize> + fmt::Display + Copy>(rank: T) -> Result<usize> {
    let fitting = rank.try_into().ok().filter(|&rank| rank <= MAX_RANK);
    fitting.ok_or_else(move || error!(InvalidArgument, "rank {rank} exceeds the range of 0 to {MAX_RANK}"))
}

impl RawView {
    /// A checked descriptor. Without `strides` it is row-major with no gaps.
    pub fn new(
        data: *mut c_void,
        dtype: DType,
        device: Device,
        shape: &[i64],
        strides: Option<&[i64]>,
    ) -> Result<Self> {
        let view = Self::unchecked(data, dtype, device, shape, strides)?;
        view.validate().map(|_| view)
    }

    /// Like [`Self::new`], but checks only that the modes fit.
    #[inline(always)]
    pub(crate) fn unchecked(
        data: *mut c_void,
        dtype: DType,
        device: Device,
        shape: &[i64],
        strides: Option<&[i64]>,
    ) -> Result<Self> {
        let mut view = Self::blank(data, dtype, device);
        view.set_modes(shape, strides).map(|()| view)
    }

    /// A view of rank 0.
    #[inline(always)]
    pub(crate) fn blank(data: *mut c_void, dtype: DType, device: Device) -> Self {
        Self { data, dtype, device, flags: 0, rank: 0, reserved: [0; 5], shape: [0; MAX_RANK], strides: [0; MAX_RANK] }
    }

    /// Gives a blank view its modes.
    #[inline(always)]
    pub(crate) fn set_modes(&mut self, shape: &[i64], strides: Option<&[i64]>) -> Result {
        let rank = checked_rank(shape.len())?;
        let given = strides.map_or(rank, <[i64]>::len);
        ensure!(given == rank, InvalidArgument, "strides has {given} entries for rank {rank}");
        self.rank = rank as i32;
        let mut dense = 1i64;
        for mode in (0..rank).rev() {
            self.shape[mode] = shape[mode];
            self.strides[mode] = strides.map_or(dense, |strides| strides[mode]);
            dense = dense.saturating_mul(shape[mode].max(1));
        }
        Ok(())
    }

    /// `rows` runs of `width` bytes, `pitch` apart, which the caller knows to be in one allocation.
    pub(crate) fn byte_rows(data: *mut u8, device: Device, rows: usize, width: usize, pitch: usize) -> Self {
        let (mut shape, mut strides) = ([0; MAX_RANK], [0; MAX_RANK]);
        (shape[0], shape[1], strides[0], strides[1]) = (rows as i64, width as i64, pitch as i64, 1);
        Self { data: data.cast(), dtype: DType::U8, device, flags: 0, rank: 2, reserved: [0; 5], shape, strides }
    }

    #[inline]
    pub(crate) fn rank(&self) -> usize {
        (self.rank as usize).min(MAX_RANK)
    }

    #[inline]
    pub(crate) fn shape(&self) -> &[i64] {
        &self.shape[..self.rank()]
    }

    #[inline]
    pub(crate) fn strides(&self) -> &[i64] {
        &self.strides[..self.rank()]
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// The bytes from one index of a mode to the next; 0 where the stride means nothing. The view has been validated.
    #[inline]
    pub(crate) fn step_along(&self, mode: usize) -> isize {
        let moves = self.shape[mode] > 1 && !self.is_empty();
        if moves { self.strides[mode] as isize * self.dtype.size() as isize } else { 0 }
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.flags & READ_ONLY != 0
    }

    pub(crate) fn read_only(self) -> Self {
        Self { flags: self.flags | READ_ONLY, ..self }
    }

    #[inline]
    pub(crate) fn same_shape(&self, other: &Self) -> bool {
        self.rank == other.rank && self.shape().iter().zip(other.shape()).all(|(a, b)| a == b)
    }

    /// The extent and stride of each mode that has more than one element.
    pub(crate) fn moving_modes(&self) -> impl Iterator<Item = (i64, i64)> {
        self.shape().iter().zip(self.strides()).map(|(&extent, &stride)| (extent, stride)).filter(|mode| mode.0 > 1)
    }

    /// The first mode whose stride is not that of a row-major view with no gaps. Strides that are never used do
    /// not count.
    pub(crate) fn first_gap(&self) -> Option<usize> {
        let mut dense = 1i64;
        (0..self.rank()).filter(|_| !self.is_empty()).rfold(None, |first, mode| {
            let wrong = self.shape[mode] != 1 && self.strides[mode] != dense;
            dense = dense.saturating_mul(self.shape[mode]);
            if wrong { Some(mode) } else { first }
        })
    }

    /// Checks every field. After it, no offset or size of the view overflows an `isize`.
    #[inline(always)]
    pub(crate) fn validate(&self) -> Result<Footprint> {
        self.footprint_if_dense().map_or_else(|| self.validate_any(), Ok)
    }

    /// The footprint of a valid view with some elements and no gaps, for which there is less to check. None for any
    /// other.
    #[inline(always)]
    fn footprint_if_dense(&self) -> Option<Footprint> {
        let known = self.dtype.is_valid() && self.device.kind.is_known() && self.has_no_stray_bits();
        let rank = usize::try_from(self.rank).ok().filter(|&rank| known && rank <= MAX_RANK)?;
        let mut count = 1;
        for mode in (0..rank).rev() {
            if self.shape[mode] <= 0 || self.strides[mode] != count {
                return None;
            }
            count = count.checked_mul(self.shape[mode])?;
        }
        let bytes = count.checked_mul(self.dtype.size() as i64)?;
        let start = std::ptr::NonNull::new(self.data)?.addr().get();
        Some(Footprint { count: count as usize, start, end: start.checked_add(bytes as usize)?, contiguous: true })
    }

    #[inline(always)]
    fn has_no_stray_bits(&self) -> bool {
        self.flags & !READ_ONLY == 0 && self.reserved == [0; 5]
    }

    #[inline(never)]
    fn validate_any(&self) -> Result<Footprint> {
        let rank = checked_rank(self.rank)?;
        self.dtype.validate()?;
        self.device.kind.validate()?;
        ensure!(self.has_no_stray_bits(), InvalidArgument, "the view has unknown flags or non-zero reserved fields");

        // Overflow is only collected here, because it does not matter in a view that turns out to be empty.
        let (mut count, mut below, mut above) = (1i64, 0i64, 0i64);
        let (mut overflow, mut empty, mut contiguous) = (false, false, true);
        for mode in (0..rank).rev() {
            let (extent, stride) = (self.shape[mode], self.strides[mode]);
            ensure!(extent >= 0, InvalidArgument, "shape[{mode}]={extent} is negative");
            empty |= extent == 0;
            contiguous &= extent == 1 || stride == count;
            let (reach, far) = (extent - 1).overflowing_mul(stride);
            let (many, low, high);
            (count, many) = count.overflowing_mul(extent);
            (below, low) = below.overflowing_sub(reach.min(0));
            (above, high) = above.overflowing_add(reach.max(0));
            overflow |= far | many | low | high;
        }
        if empty {
            return Ok(Footprint { contiguous: true, ..Footprint::default() });
        }
        let size = self.dtype.size() as i64;
        let bounds = || {
            count.checked_mul(size).filter(|_| !overflow)?;
            let bytes = below.checked_add(above)?.checked_add(1)?.checked_mul(size)?;
            Some(((below * size) as usize, bytes as usize))
        };
        let (below, bytes) = bounds().ok_or_else(|| self.too_large())?;
        ensure!(!self.data.is_null(), InvalidArgument, "null data pointer with {count} elements");
        let start = self.data.addr().wrapping_sub(below);
        let end = start.checked_add(bytes).ok_or_else(|| self.too_large())?;
        Ok(Footprint { count: count as usize, start, end, contiguous })
    }

    /// The footprint of a valid view that differs from a valid `model` only in its address and its access, which is far
    /// quicker to find than by [`Self::validate`]. None for any other.
    #[inline(always)]
    pub(crate) fn footprint_if_alike(&self, model: &Self, modelled: Footprint) -> Option<Footprint> {
        if !(self.dtype.is(model.dtype)
            && self.device == model.device
            && self.rank == model.rank
            && self.has_no_stray_bits())
        {
            return None;
        }
        if (0..model.rank())
            .any(|mode| self.shape[mode] != model.shape[mode] || self.strides[mode] != model.strides[mode])
        {
            return None;
        }
        let start = modelled.start.wrapping_add(self.data.addr().wrapping_sub(model.data.addr()));
        let end = start.checked_add(modelled.end - modelled.start)?;
        (!self.data.is_null()).then_some(Footprint { start, end, ..modelled })
    }

    #[cold]
    fn too_large(&self) -> Error {
        let (shape, strides) = (Tuple(self.shape()), Tuple(self.strides()));
        error!(Overflow, "the required span or element count of shape {shape}, strides {strides} overflows")
    }
}

impl fmt::Display for RawView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, strides) = (Tuple(self.shape()), Tuple(self.strides()));
        let access = if self.is_read_only() { ", read-only" } else { "" };
        write!(
            f,
            "{} view of shape {shape}, strides {strides} on {} at {:p}{access}",
            self.dtype, self.device, self.data
        )
    }
}
