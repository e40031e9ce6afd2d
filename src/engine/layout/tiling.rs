//! Cuts a nest with short runs into boxes, and settles the way of each operand through them. This is geometry only.
//!
//! Memory is fast only in long stretches, and when two operands lie across each other, a box that gives both long
//! stretches is too big for the first-level cache. So a job that is beyond the cache has boxes of three sizes:
//!
//! - A *strip* is turned at once, into scratch memory that stays in the first-level cache. It takes a cache line
//!   along the input and several along the output, which it then writes in *spans*.
//! - A *panel* is a few strips side by side, enough for long stretches of the input too. It is fetched into the
//!   second-level cache while the one before it is worked on.
//! - A *band* is a thread's task: a row of panels along the output, so that few of its cache lines are shared with
//!   another band.
//!
//! In a job that fits the cache, all three are the strip.

use std::array::from_fn;

use super::nest::{LoopOrder, MAX_LOOPS, MAX_OPERANDS, Nest, Offsets};
use super::region::{Extents, volume};
use crate::engine::simd::CACHE_LINE;
use crate::engine::tuning::{self, Settings};
use crate::threads::thread_count;
use crate::view::nesting_key;

/// How a strip reaches the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// A copy moves its cells straight there.
    Direct,
    /// Span by span.
    Spans,
    /// Span by span, with stores that bypass the cache.
    Bypass,
    /// The output has no long spans, so it is computed in scratch memory and moved there cell by cell.
    Scatter,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling {
    pub strip: Extents,
    pub panel: Extents,
    pub band: Extents,
    /// The order in which boxes are visited: that of the input that crosses the output, if one does.
    pub order: LoopOrder,
    pub exit: Exit,
    /// A span is a strip's part of this many of the innermost loops.
    pub span_loops: usize,
    /// By operand: a strip of it is gathered in scratch memory, in the output's order and with no gaps.
    pub staged: [bool; MAX_OPERANDS],
    /// Along each loop, the strides of each operand: in its stage if it has one.
    pub strides: [Offsets; MAX_LOOPS],
    /// The loops along which a strip has more than one span.
    pub across_spans: LoopOrder,
    /// For moving a strip of each operand: the loops of the columns, the rows and the batch, and then the others.
    pub axes: [LoopOrder; MAX_OPERANDS],
    pub prefetched: [bool; MAX_OPERANDS],
    /// How many rows of a band hold back a partial cache line, and the step from one's number to the next along each
    /// loop.
    pub carries: usize,
    pub carry_strides: [usize; MAX_LOOPS],
}

impl Tiling {
    /// `computes` is false for a copy.
    pub(crate) fn new(nest: &Nest, computes: bool, settings: Settings) -> Self {
        let crossing = (1..nest.operands).find(|&input| nest.loops.crosses(input));
        let output = Operand::of(nest, 0);
        let input = crossing.map_or(output, |input| Operand::of(nest, input));
        let mut tiling = Self {
            strip: [1; MAX_LOOPS],
            panel: [1; MAX_LOOPS],
            band: [1; MAX_LOOPS],
            order: input.order,
            exit: choose_exit(nest, computes, settings),
            span_loops: 0,
            staged: [false; MAX_OPERANDS],
            strides: [[0; MAX_OPERANDS]; MAX_LOOPS],
            across_spans: LoopOrder::default(),
            axes: [LoopOrder::default(); MAX_OPERANDS],
            prefetched: [false; MAX_OPERANDS],
            carries: 0,
            carry_strides: [0; MAX_LOOPS],
        };
        tiling.choose_stages(nest, computes);
        tiling.shape_strip(output, input, settings.large);
        tiling.arrange_strip(nest);
        if settings.large {
            tiling.shape_panel_and_band(output, input);
        }
        if tiling.exit == Exit::Bypass {
            tiling.number_carries(nest);
        }
        tiling
    }

    /// An input is used where it is if it has no gap for as far as a span need go.
    fn choose_stages(&mut self, nest: &Nest, computes: bool) {
        if self.exit == Exit::Direct {
            return;
        }
        let scattered = self.exit == Exit::Scatter;
        self.staged[0] = scattered || (computes && self.exit == Exit::Bypass);
        self.span_loops = if scattered { nest.loops.len() } else { nest.dense_loops(0) };
        for input in 1..nest.operands {
            let dense = nest.dense_loops(input);
            let long = !scattered && stretch(nest, dense) * nest.cell(0) >= tuning::SPAN_BYTES;
            // Only spans in a stage can be joined into whole lines.
            let joined = self.exit == Exit::Bypass && !computes && self.span_loops > 0;
            self.staged[input] = scattered || joined || !(long || dense >= self.span_loops);
            if !self.staged[input] {
                self.span_loops = self.span_loops.min(dense);
            }
        }
    }

    fn shape_strip(&mut self, output: Operand<'_>, input: Operand<'_>, large: bool) {
        let nest = output.nest;
        let staged = (0..nest.operands).filter(|&operand| self.staged[operand]);
        let staged_cell: usize = staged.map(|operand| nest.cell(operand)).sum();
        let room = if large { tuning::WIDEST_STRIP_BYTES } else { tuning::STACK_STRIP_BYTES };
        let most = room / staged_cell.max(nest.widest_cell());
        let wider_cell = output.cell.max(input.cell);
        if large {
            // A computed strip is in the cache before and after, and nothing is fetched while it is computed.
            let copies = if self.staged[0] { nest.operands } else { 1 };
            let usual = most.min(tuning::STRIP_BYTES / wider_cell / copies);
            input.grow(&mut self.strip, tuning::STRIP_INPUT_BYTES * input.cell / wider_cell, most, None);
            output.grow(&mut self.strip, tuning::STRIP_OUTPUT_BYTES, most, None);
            output.grow(&mut self.strip, usize::MAX, usual, None);
            input.grow(&mut self.strip, usize::MAX, usual, None);
        } else {
            // Counted in the wider cells, or a widening cast would have too few rows left for a shuffle.
            input.grow(&mut self.strip, tuning::CACHED_INPUT_BYTES * input.cell / wider_cell, most, None);
            output.grow(&mut self.strip, usize::MAX, most, None);
            input.grow(&mut self.strip, usize::MAX, most, None);
        }
        self.panel = self.strip;
        self.band = self.strip;
    }

    fn arrange_strip(&mut self, nest: &Nest) {
        // A span ends with the first loop that the strip does not cover.
        let covered = nest.loops.iter().zip(self.strip).take_while(|(each, taken)| each.extent == *taken);
        self.span_loops = self.span_loops.min(covered.count() + 1);
        let moving = (0..nest.loops.len()).filter(|&level| self.strip[level] > 1);
        self.across_spans = moving.clone().filter(|&level| level >= self.span_loops).collect();

        let mut cells = 1;
        for (level, each) in nest.loops.iter().enumerate() {
            let packed = |operand| (cells * nest.cell(operand)) as isize;
            self.strides[level] =
                from_fn(|operand| if self.staged[operand] { packed(operand) } else { each.strides[operand] });
            cells *= self.strip[level];
        }

        for operand in 0..nest.operands {
            let mut axes: LoopOrder = moving.clone().collect();
            let distance = |&axis: &usize| nesting_key(nest.loops[axes[axis]].strides[operand]);
            if let Some(closest) = (1..axes.len()).min_by_key(distance) {
                axes[1..=closest].rotate_right(1);
            }
            self.axes[operand] = axes;
        }
    }

    fn shape_panel_and_band(&mut self, output: Operand<'_>, input: Operand<'_>) {
        let nest = output.nest;
        let panel_cells = tuning::PANEL_BYTES / nest.widest_cell();
        input.grow(&mut self.panel, tuning::PANEL_STRETCH_BYTES, panel_cells, Some(&self.strip));
        output.grow(&mut self.panel, usize::MAX, panel_cells / 2, Some(&self.strip));
        self.band = self.panel;
        let bands = tuning::BANDS_PER_THREAD * thread_count();
        let band_cells = (tuning::BAND_BYTES / nest.widest_cell()).min(nest.loops.iterations() / bands);
        output.grow(&mut self.band, usize::MAX, band_cells, Some(&self.panel));
        input.grow(&mut self.band, usize::MAX, band_cells, Some(&self.panel));

        // Against a few streams, the hardware loses only to requests that are spread finely over the writes. That takes
        // the writer that bypasses the cache, and about as much to write as to read.
        for operand in 0..nest.operands {
            let scattered = Operand::of(nest, operand).stretches(&self.panel) > tuning::HARDWARE_STREAMS;
            let narrows = !self.staged[operand] && nest.cell(operand) > nest.cell(0);
            let wanted = if self.exit == Exit::Bypass { operand > 0 && !narrows } else { scattered };
            self.prefetched[operand] = wanted && nest.bytes(operand) > tuning::PANEL_BYTES;
        }
    }

    /// Spans continue one another along one loop, so a band needs a carry for each position along the outer ones.
    fn number_carries(&mut self, nest: &Nest) {
        let cut = (0..self.span_loops).find(|&level| self.strip[level] < nest.loops[level].extent);
        let continuing = cut.unwrap_or(self.span_loops);
        self.carries = 1;
        if continuing < nest.dense_loops(0) && self.band[continuing] > self.strip[continuing] {
            for level in continuing + 1..nest.loops.len() {
                self.carry_strides[level] = self.carries;
                self.carries *= self.band[level];
            }
        }
    }
}

/// The cells in the innermost `loops` loops.
fn stretch(nest: &Nest, loops: usize) -> usize {
    nest.loops[..loops].iter().map(|each| each.extent).product()
}

fn choose_exit(nest: &Nest, computes: bool, settings: Settings) -> Exit {
    let dense = nest.dense_loops(0);
    let span = stretch(nest, dense) * nest.cell(0);
    let mut steps = nest.loops[dense..].iter().map(|each| each.strides[0].unsigned_abs()).chain([span]);
    let whole_lines = settings.aligned && steps.all(|bytes| bytes.is_multiple_of(CACHE_LINE));
    // Filling scratch memory once beats repeating a cell of an odd size.
    let repeats = nest.bytes(1) == nest.cell(1) && !nest.cell(0).is_power_of_two();
    if settings.bypass && (span >= tuning::BYPASS_SPAN_BYTES || whole_lines) {
        Exit::Bypass
    } else if span >= tuning::SPAN_BYTES && (computes || repeats) {
        Exit::Spans
    } else if computes {
        Exit::Scatter
    } else {
        Exit::Direct
    }
}

/// An operand, as something to grow a box along.
#[derive(Clone, Copy)]
struct Operand<'a> {
    nest: &'a Nest,
    operand: usize,
    order: LoopOrder,
    cell: usize,
}

impl<'a> Operand<'a> {
    fn of(nest: &'a Nest, operand: usize) -> Self {
        Self { nest, operand, order: nest.loops.order_of(operand), cell: nest.cell(operand) }
    }

    /// How many separate stretches of this operand a box has.
    fn stretches(&self, extents: &Extents) -> usize {
        let moving = self.order.iter().filter(|&&level| self.nest.loops[level].strides[self.operand] != 0);
        let from_cut = moving.skip_while(|&&level| extents[level] == self.nest.loops[level].extent);
        from_cut.skip(1).map(|&level| extents[level]).product()
    }

    /// Grows a box until it has stretches of `wanted` bytes of this operand, or `most` cells.
    ///
    /// Loops are taken in the operand's order, and whole if that is little more than is wanted. The one that is cut
    /// gets a multiple of the `inner` box, or without one, of the cells in a vector.
    fn grow(&self, extents: &mut Extents, wanted: usize, most: usize, inner: Option<&Extents>) {
        let mut bytes = self.cell;
        for &level in self.order.iter() {
            if bytes >= wanted {
                return;
            }
            let whole = self.nest.loops[level].extent;
            let room = most / (volume(extents) / extents[level]);
            let needed = wanted.div_ceil(bytes);
            if extents[level] == whole || whole <= room.min(needed.saturating_mul(2)) {
                extents[level] = whole;
                bytes *= whole;
                continue;
            }
            let taken = needed.min(room).max(1);
            let unit = inner.map_or(1 << taken.min(CACHE_LINE).ilog2(), |inner| inner[level]);
            extents[level] = extents[level].max(taken / unit * unit);
            return;
        }
    }
}
