//! What a domain does with every position: finding those out of bounds, their cells, and their periodic images.
//!
//! Positions are a view of `f32` or `f64` with the axes first, if there are several, and adjacent samples last. They are
//! on the site's device, as are the lists. All arithmetic is in `f64`.

mod cpu;

use super::launch::{CellAxis, Coordinates, Imaging, Interval, Keying, MAX_AXES, Straying, THREADS, launch_of};
use super::site::{Form, Site};
use crate::cuda::Module;
use crate::dtype::DType;
use crate::error::Result;
use crate::view::RawView;

/// The length of the box along each axis.
pub(crate) type Periods = [f64; MAX_AXES];

/// By how many periods a ghost is shifted along each axis, as a halo's label: 16 bits with a sign for each, lowest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Image(pub i64);

impl Image {
    /// For an axis that has no shift yet.
    pub(crate) fn shifted(self, axis: usize, periods: i16) -> Self {
        Self(self.0 | i64::from(periods.cast_unsigned()) << (16 * axis))
    }

    fn periods(self, axis: usize) -> i16 {
        (self.0 >> (16 * axis)) as i16
    }
}

impl Interval {
    /// NaN is in none.
    #[inline(always)]
    pub(crate) fn has(self, x: f64) -> bool {
        (x >= self.lower) & (x < self.limit)
    }
}

impl Coordinates {
    fn of(view: &RawView) -> Self {
        let has_axes = view.rank() > 1;
        Self {
            data: view.data.cast(),
            pitch: if has_axes { view.strides[0] as usize * view.dtype.size() } else { 0 },
            count: view.shape[view.rank() - 1] as usize,
            axes: if has_axes { view.shape[0] as u32 } else { 1 },
            is_double: (view.dtype == DType::F64).into(),
        }
    }
}

impl Site<'_> {
    /// A job with a thread for each position on a GPU.
    unsafe fn for_positions<Job>(
        &self,
        count: usize,
        job: &Job,
        kernel: &'static str,
        on_host: unsafe fn(&Job),
    ) -> Result {
        // SAFETY: the caller vouches for the job's memory.
        unsafe {
            match self.queue {
                _ if count == 0 => {}
                Some(queue) => queue.launch(launch_of(Module::Positions, kernel, count.div_ceil(THREADS), 0), job)?,
                None => on_host(job),
            }
        }
        Ok(())
    }

    /// Sets a list of bytes to whether each position is out of bounds along any axis.
    pub(crate) unsafe fn mark_strays(
        &self,
        mask: &RawView,
        positions: &RawView,
        bounds: [Interval; MAX_AXES],
    ) -> Result {
        let job = Straying { positions: Coordinates::of(positions), bounds, mask: mask.data.cast() };
        // SAFETY: the conditions are the same.
        unsafe { self.for_positions(job.positions.count, &job, "strays", cpu::mark_strays) }
    }

    /// Sets a list of `u64` to the key of each position's cell, and one of `u32` to `key >> shift`.
    pub(crate) unsafe fn write_cell_keys(
        &self,
        keys: &RawView,
        buckets: &RawView,
        positions: &RawView,
        axes: [CellAxis; MAX_AXES],
        shift: u32,
    ) -> Result {
        let positions = Coordinates::of(positions);
        let job = Keying { positions, axes, keys: keys.data.cast(), buckets: buckets.data.cast(), shift };
        // SAFETY: the conditions are the same.
        unsafe { self.for_positions(positions.count, &job, "cell_keys", cpu::write_keys) }
    }

    /// Copies each position to its [`Image`] in an ascending list. `src` has no gaps, and may be in pinned memory.
    pub(crate) unsafe fn copy_to_images(
        &self,
        dst: &RawView,
        src: &RawView,
        images: &RawView,
        periods: Periods,
    ) -> Result {
        // SAFETY: the conditions are the same.
        unsafe {
            let source = self.input(src, src.dtype, Form::Dense, &[])?;
            let src = Coordinates::of(&source.view);
            let job = Imaging { dst: Coordinates::of(dst), src, images: images.data.cast(), periods };
            self.for_positions(src.count, &job, "images", cpu::write_images)
        }
    }
}
