//! New descriptors over the same elements. Each takes a valid view and gives one that stays inside it.

use std::ops::Range;

use super::raw::{MAX_RANK, RawView};
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Result, Tuple, ensure, error};

/// Sorts strides from the innermost to the outermost, whatever their signs. One of 0 repeats, and comes last.
#[inline]
pub(crate) fn nesting_key(stride: isize) -> usize {
    stride.unsigned_abs().wrapping_sub(1)
}

impl RawView {
    pub(crate) fn extent(&self, mode: usize) -> Result<i64> {
        let extent = self.shape().get(mode).copied();
        extent.ok_or_else(|| error!(InvalidArgument, "mode {mode} is out of range for rank {}", self.rank))
    }

    /// Moves the start by a number of bytes, which only an address allows.
    pub(crate) fn offset(mut self, bytes: i64) -> Result<Self> {
        let movable = bytes == 0 || self.device.kind.has_addresses();
        ensure!(movable, Unsupported, "an offset of {bytes} bytes cannot be added to a handle on {}", self.device);
        self.data = self.data.wrapping_byte_offset(bytes as isize);
        Ok(self)
    }

    fn with_modes(&self, shape: &[i64], strides: Option<&[i64]>) -> Result<Self> {
        Ok(Self { flags: self.flags, ..Self::new(self.data, self.dtype, self.device, shape, strides)? })
    }

    /// Keeps `count` indices of a mode: `first`, `first + step`, and so on.
    pub(crate) fn slice(mut self, mode: usize, first: i64, count: i64, step: i64) -> Result<Self> {
        let extent = self.extent(mode)?;
        ensure!(step != 0, InvalidArgument, "the step must not be 0");
        let last = i128::from(first) + (i128::from(count) - 1) * i128::from(step);
        let inside = match count {
            0 => (0..=extent).contains(&first),
            _ => count > 0 && (0..extent).contains(&first) && (0..extent.into()).contains(&last),
        };
        ensure!(
            inside,
            InvalidArgument,
            "{count} indices from {first} with step {step} are out of range for mode {mode} of extent {extent}"
        );
        let stride = self.strides[mode];
        self.shape[mode] = count;
        if self.is_empty() {
            return Ok(self);
        }
        if count > 1 {
            self.strides[mode] = stride * step;
        }
        self.offset(first * stride * self.dtype.size() as i64)
    }

    /// Keeps a range of a mode.
    pub(crate) fn narrow(self, mode: usize, range: Range<usize>) -> Result<Self> {
        self.slice(mode, range.start as i64, range.len() as i64, 1)
    }

    /// Fixes a mode at one index, and drops it.
    pub(crate) fn select(self, mode: usize, index: i64) -> Result<Self> {
        let extent = self.extent(mode)?;
        ensure!(
            (0..extent).contains(&index),
            InvalidArgument,
            "index {index} is out of range for mode {mode} of extent {extent}"
        );
        let mut view = self.slice(mode, index, 1, 1)?;
        for list in [&mut view.shape, &mut view.strides] {
            list.copy_within(mode + 1.., mode);
            list[MAX_RANK - 1] = 0;
        }
        view.rank -= 1;
        Ok(view)
    }

    /// Mode `k` of the result is mode `order[k]` of this view.
    pub(crate) fn permute(self, order: &[usize]) -> Result<Self> {
        let complete = order.len() == self.rank() && (0..self.rank()).all(|mode| order.contains(&mode));
        ensure!(complete, InvalidArgument, "{} is not a permutation of {} modes", Tuple(order), self.rank);
        let mut view = self;
        for (to, &from) in order.iter().enumerate() {
            (view.shape[to], view.strides[to]) = (self.shape[from], self.strides[from]);
        }
        Ok(view)
    }

    /// The same elements in row-major order under another shape, if strides can express that.
    pub(crate) fn reshape(self, shape: &[i64]) -> Result<Self> {
        let (from, to) = (Tuple(self.shape()), Tuple(shape));
        let count = |shape: &[i64]| shape.iter().fold(1i64, |count, &extent| count.saturating_mul(extent));
        let same = shape.iter().all(|&extent| extent >= 0) && count(shape) == count(self.shape());
        ensure!(same, InvalidArgument, "shape {from} cannot become {to}: the element counts differ");
        let mut view = Self::unchecked(self.data, self.dtype, self.device, shape, None)?;
        if !self.is_empty() {
            // From the last mode on, each new mode takes its extent out of a run of evenly spaced elements. When the
            // run is not a multiple of it, the next old mode must continue the run.
            let mut old = (0..self.rank()).rev().filter(|&mode| self.shape[mode] > 1);
            let (mut left, mut step) = (1, 1);
            for mode in (0..shape.len()).rev() {
                while left % shape[mode] != 0
                    && let Some(next) = old.next()
                {
                    let continues = left == 1 || self.strides[next] == left.wrapping_mul(step);
                    let strides = Tuple(self.strides());
                    ensure!(
                        continues,
                        InvalidArgument,
                        "shape {from}, strides {strides} cannot become {to} without a copy"
                    );
                    step = if left == 1 { self.strides[next] } else { step };
                    left *= self.shape[next];
                }
                view.strides[mode] = step;
                (left, step) = (left / shape[mode], step.wrapping_mul(shape[mode]));
            }
        }
        self.with_modes(shape, Some(view.strides()))
    }

    /// Repeats the elements to fill `shape`, by NumPy's rule: modes align at the end, and an extent of 1 stretches.
    pub(crate) fn broadcast(self, shape: &[i64]) -> Result<Self> {
        let mut view = Self::unchecked(self.data, self.dtype, self.device, shape, None)?;
        let mut old = self.shape().iter().zip(self.strides()).rev();
        let mut fits = shape.len() >= self.rank();
        for (mode, &extent) in shape.iter().enumerate().rev() {
            let (&from, &stride) = old.next().unwrap_or((&1, &0));
            fits &= from == extent || from == 1;
            view.strides[mode] = if from == extent { stride } else { 0 };
        }
        ensure!(fits, InvalidArgument, "shape {} does not broadcast to {}", Tuple(self.shape()), Tuple(shape));
        self.with_modes(shape, Some(view.strides()))
    }

    /// Where each row along the last mode starts, in row-major order. The rank is at least 1.
    pub(crate) fn rows(self) -> impl Iterator<Item = *mut u8> {
        let outer = self.rank() - 1;
        (0..self.shape[..outer].iter().product()).map(move |mut number: i64| {
            let mut offset = 0i64;
            for mode in (0..outer).rev() {
                offset = offset.wrapping_add((number % self.shape[mode]).wrapping_mul(self.strides[mode]));
                number /= self.shape[mode];
            }
            self.data.cast::<u8>().wrapping_offset(offset.wrapping_mul(self.dtype.size() as i64) as isize)
        })
    }

    /// The same bytes as another element type of equal size.
    pub(crate) fn reinterpret(self, dtype: DType) -> Result<Self> {
        dtype.validate()?;
        ensure!(dtype.size() == self.dtype.size(), InvalidArgument, "{dtype} and {} differ in size", self.dtype);
        Ok(Self { dtype, ..self })
    }

    /// The same shape with no gaps at another place, with the modes nested as they are here.
    pub(crate) fn packed(mut self, data: *mut u8, device: Device) -> Self {
        let mut order: [usize; MAX_RANK] = std::array::from_fn(|mode| mode);
        order[..self.rank()].sort_unstable_by_key(|&mode| nesting_key(self.strides[mode] as isize));
        let mut dense = 1;
        for &mode in &order[..self.rank()] {
            self.strides[mode] = dense;
            dense *= self.shape[mode];
        }
        Self { data: data.cast(), device, flags: 0, ..self }
    }

    /// The bytes that [`Self::packed`] covers.
    pub(crate) fn packed_bytes(&self) -> usize {
        self.shape().iter().product::<i64>() as usize * self.dtype.size()
    }

    /// With extent 1 along the modes that only repeat.
    pub(crate) fn distinct(mut self) -> Self {
        for mode in 0..self.rank() {
            if self.strides[mode] == 0 {
                self.shape[mode] = self.shape[mode].min(1);
            }
        }
        self
    }

    /// Undoes [`Self::distinct`] of `model`.
    pub(crate) fn repeated_like(mut self, model: &Self) -> Self {
        for mode in (0..self.rank()).filter(|&mode| model.strides[mode] == 0) {
            self.shape[mode] = model.shape[mode];
            self.strides[mode] = 0;
        }
        self
    }
}
