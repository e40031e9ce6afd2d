//! A batch's column of positions, and some of its samples brought to the host.

use super::wrap::Precision;
use crate::batch::Batch;
use crate::cuda::Order;
use crate::device::Device;
use crate::dtype::{DType, Element};
use crate::engine::{Interval, MAX_AXES, Movement, Site};
use crate::error::{Result, ensure};
use crate::group::{HostList, check_countable, settle};
use crate::view::RawView;

/// The first samples of a column with a value for each axis, in the shape (axes, samples).
pub(super) fn by_axis(batch: &Batch, name: &str, axes: usize, samples: usize) -> Result<RawView> {
    let index = batch.index_of(name)?;
    let item = batch.columns[index].item;
    ensure!(
        item.opaque_size == 0 && item.rank <= 1 && item.components() == axes,
        InvalidArgument,
        "shape mismatch: column {name:?} is {item}, and must be a vector with one value for each of the {axes} axes"
    );
    let data = batch.store.columns.start(index, 0).cast();
    let strides = [batch.capacity() as i64, 1];
    RawView::unchecked(data, item.dtype, batch.device(), &[axes as i64, samples as i64], Some(&strides))
}

/// They are used only while their batch is borrowed, and has not moved.
pub(super) struct Positions {
    /// In the shape (axes, samples).
    pub view: RawView,
    pub precision: Precision,
}

impl Positions {
    /// Those of the first samples, once the caller's work on them is done.
    pub(super) fn of(batch: &Batch, name: &str, axes: usize, samples: usize, order: Order<'_>) -> Result<Self> {
        check_countable(batch.len(), "samples")?;
        let view = by_axis(batch, name, axes, samples)?;
        ensure!(
            [DType::F32, DType::F64].contains(&view.dtype),
            Unsupported,
            "unsupported dtype: the positions in column {name:?} must be f32 or f64, not {}",
            view.dtype
        );
        settle(&[batch.device()], order)?;
        Ok(Self { view, precision: if view.dtype == DType::F32 { Precision::Single } else { Precision::Double } })
    }

    pub(super) fn len(&self) -> usize {
        self.view.shape[1] as usize
    }
}

/// Some samples in ascending order, with their positions.
pub(super) struct Picked {
    pub samples: HostList<u32>,
    /// A row for each axis.
    pub coordinates: HostList<f64>,
    pub axes: usize,
}

impl Picked {
    /// Those that are out of bounds along any axis, or not finite.
    ///
    /// # Safety
    /// The positions' batch is borrowed, and the order blocks.
    pub(super) unsafe fn outside(
        positions: &Positions,
        bounds: [Interval; MAX_AXES],
        order: Order<'_>,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the positions, and the lists are new.
        let samples = Site::run(&[positions.view.device, Device::CPU], order, |site| unsafe {
            let mask = site.list(DType::U8, positions.len())?;
            site.mark_strays(&mask.view, &positions.view, bounds)?;
            let strays = site.true_entries(&mask.view)?;
            let samples = HostList::<u32>::zeroed(strays.len())?;
            site.copy(&samples.view()?, &strays.list.view).map(|()| samples)
        })?;
        // SAFETY: the conditions are the same.
        let coordinates = unsafe { gather(&positions.view, &samples, order) }?;
        Ok(Self { samples, coordinates, axes: positions.view.shape[0] as usize })
    }

    pub(super) fn len(&self) -> usize {
        self.samples.len()
    }

    pub(super) fn along(&self, axis: usize) -> &[f64] {
        &self.coordinates[axis * self.len()..][..self.len()]
    }

    /// The axes that the box lacks have 0.
    pub(super) fn position(&self, pick: usize) -> [f64; MAX_AXES] {
        std::array::from_fn(|axis| if axis < self.axes { self.along(axis)[pick] } else { 0.0 })
    }

    /// For a message.
    pub(super) fn describe(&self, pick: usize) -> String {
        format!("sample {} at {:?}", self.samples[pick], &self.position(pick)[..self.axes])
    }
}

/// A list's values in the shape of a column's view, but with so many samples.
pub(super) fn shaped_like<T: Element>(list: &HostList<T>, column: &RawView, samples: usize) -> Result<RawView> {
    let mut shape = column.shape;
    shape[column.rank() - 1] = samples as i64;
    RawView::unchecked(list.view()?.data, T::DTYPE, Device::CPU, &shape[..column.rank()], None)
}

/// Some samples of a column, cast, with a row for each component.
///
/// # Safety
/// The column's batch is borrowed, and the order blocks.
pub(super) unsafe fn gather<T: Element>(
    column: &RawView,
    samples: &HostList<u32>,
    order: Order<'_>,
) -> Result<HostList<T>> {
    let mode = column.rank() - 1;
    let values = HostList::zeroed(column.shape()[..mode].iter().product::<i64>() as usize * samples.len())?;
    if !samples.is_empty() {
        let room = shaped_like(&values, column, samples.len())?;
        // SAFETY: the caller vouches for the column, and the values are new.
        unsafe { room.move_by_index(Movement::Take, column, mode, &samples.view()?, order) }?;
    }
    Ok(values)
}
