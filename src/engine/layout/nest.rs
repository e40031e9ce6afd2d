//! A job's layouts as the fewest loops. A nest is plain data: making one allocates nothing, and it holds no pointer.
//!
//! Modes of extent 1 are dropped. The rest are turned so that the output ascends, sorted by the output's stride, and
//! merged where every operand allows it. What is adjacent in every operand becomes the `run`.

use std::array::from_fn;

use super::list::List;
use crate::view::{MAX_RANK, RawView, nesting_key};

/// The output, which is operand 0, and up to three inputs.
pub(crate) const MAX_OPERANDS: usize = 4;

/// Where element `(0, 0, ...)` of each operand is.
pub(crate) type Pointers = [*mut u8; MAX_OPERANDS];

/// Byte offsets or strides, by operand.
pub(super) type Offsets = [isize; MAX_OPERANDS];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Loop {
    pub extent: usize,
    pub strides: Offsets,
}

/// One more than a view has modes, for the run.
pub(crate) const MAX_LOOPS: usize = MAX_RANK + 1;

/// Innermost first.
pub(crate) type Loops = List<Loop, MAX_LOOPS>;

/// Indices of loops.
pub(super) type LoopOrder = List<usize, MAX_LOOPS>;

impl Loop {
    pub(crate) const ONCE: Self = Self { extent: 1, strides: [0; MAX_OPERANDS] };

    #[inline(always)]
    pub(crate) fn steps(&self, count: usize) -> Offsets {
        from_fn(|operand| self.strides[operand] * count as isize)
    }
}

impl Loops {
    /// Adds an outer loop, as part of the last one if it continues that in every operand.
    #[inline]
    pub(crate) fn push_merged(&mut self, outer: Loop) {
        let end_of = |inner: &Loop| inner.strides.map(|stride| stride.wrapping_mul(inner.extent as isize));
        match self.last_mut() {
            _ if outer.extent == 1 => {}
            Some(last) if end_of(last) == outer.strides => last.extent *= outer.extent,
            _ => self.push(outer),
        }
    }

    pub(crate) fn iterations(&self) -> usize {
        self.iter().map(|each| each.extent).product()
    }

    /// The loops in the order of an operand's memory. Those along which it repeats come last.
    pub(crate) fn order_of(&self, operand: usize) -> LoopOrder {
        let mut order: LoopOrder = (0..self.len()).collect();
        order.sort_unstable_by_key(|&level| (nesting_key(self[level].strides[operand]), level));
        order
    }

    /// Whether an operand lies across the output: it moves along the innermost loop, but less far along another.
    pub(crate) fn crosses(&self, operand: usize) -> bool {
        let step = |each: &Loop| each.strides[operand].unsigned_abs();
        self.split_first().is_some_and(|(inner, outer)| outer.iter().any(|each| (1..step(inner)).contains(&step(each))))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Nest {
    pub operands: usize,
    /// From each operand's data pointer to where the loops start.
    pub starts: Offsets,
    /// Bytes in an element of each operand; 0 for an unused one. A copy counts in bytes.
    pub sizes: [usize; MAX_OPERANDS],
    /// Elements that are adjacent in every operand, inside the innermost loop.
    pub run: usize,
    pub loops: Loops,
}

impl Nest {
    /// For valid views of one shape that are not empty. Two of one dtype can be counted `in_bytes`.
    pub(crate) fn of(views: &[&RawView], in_bytes: bool) -> Self {
        let operands = views.len();
        let view = |operand: usize| views[operand.min(operands - 1)];
        let mut sizes = from_fn(|operand| if operand < operands { view(operand).dtype.size() } else { 0 });
        let mut starts = [0; MAX_OPERANDS];
        let mut modes = Loops::default();
        for (mode, &extent) in view(0).shape().iter().enumerate().rev().filter(|(_, extent)| **extent > 1) {
            let mut strides = from_fn(|operand| view(operand).strides[mode] as isize * sizes[operand] as isize);
            if strides[0] < 0 {
                for (start, stride) in starts.iter_mut().zip(&mut strides) {
                    *start += *stride * (extent as isize - 1);
                    *stride = -*stride;
                }
            }
            modes.push(Loop { extent: extent as usize, strides });
        }
        modes.sort_unstable_by_key(|mode| mode.strides[0]);
        let mut loops = Loops::default();
        modes.iter().for_each(|&mode| loops.push_merged(mode));

        let adjacent = loops.first().is_some_and(|inner| inner.strides == sizes.map(|size| size as isize));
        let mut run = if adjacent { loops.remove(0).extent } else { 1 };
        if in_bytes {
            run *= sizes[0];
            sizes = [1, 1, 0, 0];
        }
        Self { operands, starts, sizes, run, loops }
    }

    /// Takes `word` elements as one, which divides the run, and makes what is left of the run the innermost loop.
    pub(crate) fn with_run_as_loop(&self, word: usize) -> Self {
        let sizes = self.sizes.map(|size| size * word);
        let run = Loop { extent: self.run / word, strides: sizes.map(|size| size as isize) };
        let keeps_run = run.extent > 1 || self.loops.is_empty();
        let loops = keeps_run.then_some(run).into_iter().chain(self.loops.iter().copied()).collect();
        Self { sizes, run: 1, loops, ..*self }
    }

    /// Bytes in one run of an operand.
    #[inline]
    pub(crate) fn cell(&self, operand: usize) -> usize {
        self.run * self.sizes[operand]
    }

    pub(crate) fn widest_cell(&self) -> usize {
        (0..self.operands).map(|operand| self.cell(operand)).max().unwrap_or(0)
    }

    /// The bytes of an operand, without those that it repeats.
    pub(crate) fn bytes(&self, operand: usize) -> usize {
        let moving = self.loops.iter().filter(|each| each.strides[operand] != 0);
        moving.fold(self.cell(operand), |bytes, each| bytes * each.extent)
    }

    /// Bytes read plus bytes written.
    pub(crate) fn traffic(&self) -> usize {
        (0..self.operands).map(|operand| self.bytes(operand)).fold(0, usize::saturating_add)
    }

    /// How many of the innermost loops step through an operand with no gap and in order.
    pub(crate) fn dense_loops(&self, operand: usize) -> usize {
        let mut bytes = self.cell(operand);
        let continues = |each: &&Loop| {
            let dense = each.strides[operand] == bytes as isize;
            bytes *= each.extent;
            dense
        };
        self.loops.iter().take_while(continues).count()
    }
}

#[inline(always)]
pub(crate) fn shifted(pointers: Pointers, offsets: Offsets) -> Pointers {
    from_fn(|operand| pointers[operand].wrapping_offset(offsets[operand]))
}

/// Steps through the iterations of some loops without dividing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    indices: [usize; MAX_LOOPS],
    pub offsets: Offsets,
}

impl Cursor {
    pub(crate) fn at(loops: &[Loop], mut iteration: usize) -> Self {
        let mut cursor = Self::default();
        for (level, each) in loops.iter().enumerate() {
            if iteration == 0 {
                break;
            }
            cursor.shift(level, each, (iteration % each.extent) as isize);
            iteration /= each.extent;
        }
        cursor
    }

    #[inline(always)]
    fn shift(&mut self, level: usize, each: &Loop, steps: isize) {
        self.indices[level] = self.indices[level].wrapping_add_signed(steps);
        for (offset, stride) in self.offsets.iter_mut().zip(each.strides) {
            *offset += stride * steps;
        }
    }

    /// The iterations of the innermost loop from this one on.
    pub(crate) fn left_in_row(&self, loops: &[Loop]) -> usize {
        loops.first().map_or(1, |innermost| innermost.extent - self.indices[0])
    }

    /// False after the last iteration, when it is back at the first.
    #[inline(always)]
    pub(crate) fn advance(&mut self, loops: &[Loop]) -> bool {
        for (level, each) in loops.iter().enumerate() {
            if self.indices[level] + 1 < each.extent {
                self.shift(level, each, 1);
                return true;
            }
            self.shift(level, each, -(self.indices[level] as isize));
        }
        false
    }
}
