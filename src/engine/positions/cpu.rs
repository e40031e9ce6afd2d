//! The jobs on positions, on the host. Each goes through a block one axis at a time, so that its loops become vectors.
//!
//! Every unsafe function here has one condition: the job's memory is valid, its outputs lie apart from the rest, and
//! nothing else uses it.

use std::ops::Range;

use super::Image;
use crate::engine::launch::{CellAxis, Coordinates, Imaging, Keying, OUTER_CELLS, Straying};
use crate::engine::parts::{Parts, values};
use crate::engine::simd::Tier;
use crate::threads::{DefaultFloatMode, Shared};

/// The results for so many positions stay in the first-level cache.
const BLOCK: usize = 1024;

trait Real: Copy + Into<f64> + 'static {
    fn rounded(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn rounded(value: f64) -> Self {
        value as Self
    }
}

impl Real for f64 {
    #[inline(always)]
    fn rounded(value: f64) -> Self {
        value
    }
}

impl Coordinates {
    #[inline(always)]
    fn start<T>(&self, axis: usize, sample: usize) -> *mut T {
        self.data.wrapping_add(axis * self.pitch).cast::<T>().wrapping_add(sample)
    }

    #[inline(always)]
    unsafe fn row<T>(&self, axis: usize, samples: &Range<usize>) -> &[T] {
        // SAFETY: the row has these samples.
        unsafe { values(self.start::<T>(axis, samples.start).cast(), samples.len()) }
    }
}

/// Shares the blocks among the threads.
fn for_each_block<Job>(job: &Job, positions: &Coordinates, work: impl Fn(&Job, Range<usize>, Tier) + Sync) {
    let parts = Parts::new(positions.count, positions.axes as usize * size_of::<f64>(), BLOCK);
    let job = Shared(job);
    parts.for_each(|_, samples| {
        for first in samples.clone().step_by(BLOCK) {
            work(job.get(), first..samples.end.min(first + BLOCK), parts.tier);
        }
    });
}

pub(super) unsafe fn mark_strays(job: &Straying) {
    unsafe fn in_block<T: Real>(job: &Straying, samples: Range<usize>, tier: Tier) {
        let mut strays = [0u8; BLOCK];
        for (axis, bounds) in job.bounds.iter().enumerate().take(job.positions.axes as usize) {
            // SAFETY: the block lies within the positions.
            let row = unsafe { job.positions.row::<T>(axis, &samples) };
            tier.run(
                #[inline(always)]
                || strays.iter_mut().zip(row).for_each(|(stray, &x)| *stray |= u8::from(!bounds.has(x.into()))),
            );
        }
        // SAFETY: the mask has the block, which is this thread's.
        unsafe { job.mask.add(samples.start).copy_from_nonoverlapping(strays.as_ptr(), samples.len()) };
    }
    let in_block = if job.positions.is_double != 0 { in_block::<f64> } else { in_block::<f32> };
    // SAFETY: the type is the positions' own.
    for_each_block(job, &job.positions, |job, samples, tier| unsafe { in_block(job, samples, tier) });
}

impl CellAxis {
    #[inline(always)]
    fn folded(&self, x: f64) -> f64 {
        let period = 2.0 * self.fold;
        let rest = x - period * (x / period).round_ties_even();
        if rest.abs() > self.fold / 2.0 { self.fold.copysign(rest) - rest } else { rest }
    }

    /// It never falls as `x` rises, and rounding cannot carry `x` out of the inner cells. NaN is below them.
    #[inline(always)]
    fn cell_of(&self, x: f64) -> u32 {
        let steps = (x - self.inner.lower) * self.cells_per_length;
        let within = if steps < self.last { steps } else { self.last };
        let beyond = if x >= self.inner.limit { self.last + 1.0 } else { -1.0 };
        let cell = if self.inner.has(x) { within } else { beyond };
        // SAFETY: it is from -1 up to the number of cells, which fits.
        (unsafe { cell.to_int_unchecked::<i32>() } + OUTER_CELLS as i32) as u32
    }
}

pub(super) unsafe fn write_keys(job: &Keying) {
    unsafe fn in_block<T: Real>(job: &Keying, samples: Range<usize>, tier: Tier) {
        let mut keys = [0u64; BLOCK];
        for (axis, cells) in job.axes.iter().enumerate().take(job.positions.axes as usize) {
            // SAFETY: the block lies within the positions.
            let row = unsafe { job.positions.row::<T>(axis, &samples) };
            tier.run(
                #[inline(always)]
                || {
                    let part_of_key = |x: f64| u64::from(cells.cell_of(x)) * cells.stride;
                    let pairs = keys.iter_mut().zip(row);
                    if cells.fold == 0.0 {
                        pairs.for_each(|(key, &x)| *key += part_of_key(x.into()));
                    } else {
                        pairs.for_each(|(key, &x)| *key += part_of_key(cells.folded(x.into())));
                    }
                },
            );
        }
        let buckets = keys.map(|key| (key >> job.shift) as u32);
        // SAFETY: both lists have the block, which is this thread's.
        unsafe {
            job.keys.cast::<u64>().add(samples.start).copy_from_nonoverlapping(keys.as_ptr(), samples.len());
            job.buckets.cast::<u32>().add(samples.start).copy_from_nonoverlapping(buckets.as_ptr(), samples.len());
        }
    }
    let in_block = if job.positions.is_double != 0 { in_block::<f64> } else { in_block::<f32> };
    // SAFETY: the type is the positions' own.
    for_each_block(job, &job.positions, |job, samples, tier| unsafe { in_block(job, samples, tier) });
}

pub(super) unsafe fn write_images(job: &Imaging) {
    #[inline(always)]
    unsafe fn in_run<T: Real>(job: &Imaging, samples: Range<usize>, image: Image) {
        for axis in 0..job.src.axes as usize {
            let shift = f64::from(image.periods(axis)) * job.periods[axis];
            let to = job.dst.start::<T>(axis, samples.start);
            // SAFETY: both sides have the samples.
            unsafe {
                for (step, &x) in job.src.row::<T>(axis, &samples).iter().enumerate() {
                    to.add(step).write(T::rounded(x.into() + shift));
                }
            }
        }
    }
    let _mode = DefaultFloatMode::enter();
    // SAFETY: there is an image for each position.
    let images = unsafe { values::<i64>(job.images, job.src.count) };
    let mut first = 0;
    while let Some(&image) = images.get(first) {
        let end = first + images[first..].partition_point(|&other| other == image);
        Tier::best().run(
            #[inline(always)]
            // SAFETY: the type is the positions' own, and the run lies within them.
            || unsafe {
                match job.src.is_double {
                    0 => in_run::<f32>(job, first..end, Image(image)),
                    _ => in_run::<f64>(job, first..end, Image(image)),
                }
            },
        );
        first = end;
    }
}
