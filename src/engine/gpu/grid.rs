//! The argument and the grid of one launch.

use super::PACK_BYTES;
use crate::cuda::Launch;
use crate::engine::plan::{Dims, Plan};

// These repeat constants of `kernels/`.
const MAX_LOOPS: usize = 10;
const THREADS: usize = 256;
const ITEM_TILE_BYTES: usize = 16384;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Loop {
    extent: usize,
    strides: [isize; 3],
}

/// `Job` in `kernels/job.h`.
#[derive(Default)]
#[repr(C)]
pub(super) struct Argument {
    bases: [usize; 3],
    loops: [Loop; MAX_LOOPS],
    tiles: usize,
    across: usize,
    down: usize,
    pub value: [u64; 2],
    rank: u32,
    pub packed: u32,
    shift: u32,
    pub op: u32,
    pub from: u32,
    pub to: u32,
}

/// An access of 1, 2, 4, 8 or 16 bytes.
#[derive(Clone, Copy)]
pub(super) struct Word(usize);

impl Word {
    pub(super) fn of(bytes: usize) -> Self {
        Self(bytes.ilog2() as usize)
    }

    pub(super) fn pick(self, kernels: [&'static str; 5]) -> &'static str {
        kernels[self.0]
    }
}

pub(super) struct Grid {
    pub launch: Launch,
    pub argument: Argument,
}

impl Grid {
    /// A block for each tile of `tile` columns and rows, as far as a grid can count; blocks stride over the rest.
    fn new(kernel: &'static str, plan: &Plan<'_>, loops: Dims, tile: [usize; 2], threads: [usize; 2]) -> Self {
        let (across, down) = (loops.or_unit(0).extent.div_ceil(tile[0]), loops.or_unit(1).extent.div_ceil(tile[1]));
        let tiles = across * down * loops.iter().skip(2).map(|dim| dim.extent).product::<usize>();
        let argument = Argument {
            bases: plan.bases.map(|base| base.expose_provenance()),
            loops: std::array::from_fn(|k| Loop { extent: loops.or_unit(k).extent, strides: loops.or_unit(k).strides }),
            rank: loops.len() as u32,
            tiles,
            across,
            down,
            ..Argument::default()
        };
        let blocks = if plan.serial { 1 } else { tiles.min(i32::MAX as usize) as u32 };
        Self { launch: Launch { kernel, blocks, threads: threads.map(|count| count as u32) }, argument }
    }

    /// For `walk` in `kernels/job.h`, with `depth` positions for each thread.
    pub(super) fn walk(kernel: &'static str, depth: usize, plan: &Plan<'_>, loops: Dims) -> Self {
        let (columns, threads) = (loops.or_unit(0).extent, if plan.serial { 1 } else { THREADS });
        let width = columns.min(threads).next_power_of_two();
        let height = threads / width;
        let tile = if columns > width { [width * depth, height] } else { [width, height * depth] };
        Self::new(kernel, plan, loops, tile, [width, height])
    }

    pub(super) fn transpose(kernel: &'static str, word: usize, plan: &Plan<'_>, loops: Dims) -> Self {
        Self::new(kernel, plan, loops, [if word <= 4 { 64 } else { 32 }; 2], [32, THREADS / 32])
    }

    /// Loop 0 is the items and loop 1 their components.
    pub(super) fn regroup(kernel: &'static str, word: usize, plan: &Plan<'_>, loops: Dims) -> Self {
        let components = loops[1];
        let shift = (ITEM_TILE_BYTES / (word * components.extent)).ilog2();
        let mut grid = Self::new(kernel, plan, loops, [1 << shift, components.extent], [THREADS, 1]);
        // Tiles start on a pack, so only the bases, the planes and the batches can be out of line.
        let planes = components.strides.into_iter().filter(|&stride| stride != word as isize);
        let strides = planes.chain(loops[2..].iter().flat_map(|dim| dim.strides)).map(isize::unsigned_abs);
        let mut offsets = strides.chain(plan.bases[..2].iter().map(|base| base.addr()));
        grid.argument.packed = offsets.all(|offset| offset.is_multiple_of(PACK_BYTES)).into();
        grid.argument.shift = shift;
        grid
    }
}

#[test]
fn the_argument_has_the_size_that_the_ptx_declares() {
    let ptx = include_str!("../../../kernels/kernels.ptx");
    let declared = format!("_param_0[{}]", size_of::<Argument>());
    assert_eq!(ptx.matches(&declared).count(), ptx.matches(".entry ").count());
}
