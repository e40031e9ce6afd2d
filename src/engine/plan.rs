//! A job reduced to the fewest loops. Planning allocates nothing and touches no data.
//!
//! Modes of extent 1 are dropped. The rest are turned so that the output ascends, sorted by the output's stride, and
//! merged where every operand allows it. What is contiguous in every operand becomes the `run`.

use super::job::{Action, Job};
use crate::view::{Aliasing, MAX_RANK};

/// One loop. Strides are in bytes, by operand, with the output first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dim {
    pub extent: usize,
    pub strides: [isize; 3],
}

impl Dim {
    pub(super) const UNIT: Self = Self { extent: 1, strides: [0; 3] };

    /// Whether `outer` carries on, for this operand, where this loop ends.
    pub(super) fn leads_to(self, outer: Self, operand: usize) -> bool {
        self.strides[operand].wrapping_mul(self.extent as isize) == outer.strides[operand]
    }
}

/// A list of loops, innermost first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dims {
    items: [Dim; MAX_RANK + 2],
    len: usize,
}

impl Dims {
    pub(super) const EMPTY: Self = Self { items: [Dim::UNIT; MAX_RANK + 2], len: 0 };

    pub(super) fn push(&mut self, dim: Dim) {
        self.items[self.len] = dim;
        self.len += 1;
    }

    pub(super) fn remove(&mut self, index: usize) -> Dim {
        let dim = self[index];
        self.items.copy_within(index + 1..self.len, index);
        self.len -= 1;
        dim
    }

    /// The loop at `index`, or one that runs once.
    pub(super) fn or_unit(&self, index: usize) -> Dim {
        self.get(index).copied().unwrap_or(Dim::UNIT)
    }

    pub(super) fn iterations(&self) -> usize {
        self.iter().map(|dim| dim.extent).product()
    }
}

impl std::ops::Deref for Dims {
    type Target = [Dim];

    fn deref(&self) -> &[Dim] {
        &self.items[..self.len]
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan<'a> {
    pub action: Action<'a>,
    pub operands: usize,
    pub bases: [*mut u8; 3],
    /// Bytes in an element of each operand; 0 for an unused one. A copy counts in bytes.
    pub sizes: [usize; 3],
    /// Elements that are adjacent in every operand, inside the innermost loop.
    pub run: usize,
    pub dims: Dims,
    pub serial: bool,
    /// An input is the output.
    pub in_place: bool,
}

// SAFETY: threads that share a plan write disjoint parts of its output.
unsafe impl Sync for Plan<'_> {}

impl<'a> Plan<'a> {
    /// Plans a job that is not empty.
    pub(super) fn new(job: &Job<'a>) -> Self {
        let used = |operand: usize| usize::from(operand < job.operands);
        let mut sizes: [usize; 3] = std::array::from_fn(|operand| used(operand) * job.views[operand].dtype.size());
        let mut bases = job.views.map(|view| view.data.cast::<u8>());
        let mut dims = Dims::EMPTY;
        for (mode, &extent) in job.views[0].shape().iter().enumerate().rev().filter(|mode| *mode.1 > 1) {
            let mut strides = std::array::from_fn(|k| job.views[k].strides[mode] as isize * sizes[k] as isize);
            if strides[0] < 0 {
                for (base, stride) in bases.iter_mut().zip(&mut strides) {
                    *base = base.wrapping_offset(*stride * (extent as isize - 1));
                    *stride = -*stride;
                }
            }
            dims.push(Dim { extent: extent as usize, strides });
        }
        dims.items[..dims.len].sort_unstable_by_key(|dim| dim.strides[0]);
        for outer in (1..dims.len).rev() {
            if (0..3).all(|operand| dims[outer - 1].leads_to(dims[outer], operand)) {
                dims.items[outer - 1].extent *= dims.remove(outer).extent;
            }
        }
        let adjacent = dims.first().is_some_and(|inner| inner.strides == sizes.map(|size| size as isize));
        let mut run = if adjacent { dims.remove(0).extent } else { 1 };
        if job.action == Action::Copy {
            run *= sizes[0];
            sizes = [1, 1, 0];
        }
        let in_place = (1..job.operands).any(|input| job.aliasing(input) == Aliasing::InPlace);
        Self { action: job.action, operands: job.operands, bases, sizes, run, dims, serial: job.serial, in_place }
    }

    /// Bytes in one run of an operand.
    pub(super) fn cell(&self, operand: usize) -> usize {
        self.run * self.sizes[operand]
    }

    /// Bytes read plus bytes written.
    pub(super) fn traffic(&self) -> usize {
        (self.run * self.dims.iterations()).saturating_mul(self.sizes.iter().sum())
    }

    /// The loop along which an input is closest to contiguous, if that is not the innermost one.
    pub(super) fn crossing(&self, input: usize) -> Option<usize> {
        let moving = self.dims.iter().enumerate().filter(|(_, dim)| dim.strides[input] != 0);
        moving.min_by_key(|(_, dim)| dim.strides[input].abs()).map(|(index, _)| index).filter(|&index| index > 0)
    }
}

/// Steps through the iterations of a loop nest without dividing.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    dims: &'a [Dim],
    pub indices: [usize; MAX_RANK + 2],
    pub offsets: [isize; 3],
}

impl<'a> Cursor<'a> {
    pub(super) fn at(dims: &'a [Dim], mut iteration: usize) -> Self {
        let mut cursor = Self { dims, indices: [0; MAX_RANK + 2], offsets: [0; 3] };
        for (level, dim) in dims.iter().enumerate() {
            if iteration == 0 {
                break;
            }
            cursor.shift(level, (iteration % dim.extent) as isize);
            iteration /= dim.extent;
        }
        cursor
    }

    #[inline]
    fn shift(&mut self, level: usize, steps: isize) {
        self.indices[level] = self.indices[level].wrapping_add_signed(steps);
        for (offset, stride) in self.offsets.iter_mut().zip(self.dims[level].strides) {
            *offset += stride * steps;
        }
    }

    /// After the last iteration comes the first.
    #[inline]
    pub(super) fn advance(&mut self) {
        for level in 0..self.dims.len() {
            if self.indices[level] + 1 < self.dims[level].extent {
                return self.shift(level, 1);
            }
            self.shift(level, -(self.indices[level] as isize));
        }
    }

    #[inline]
    pub(super) fn pointers(&self, bases: [*mut u8; 3]) -> [*mut u8; 3] {
        std::array::from_fn(|operand| bases[operand].wrapping_offset(self.offsets[operand]))
    }
}
