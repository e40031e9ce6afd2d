//! Plans the launches of `kernels/dense.h`.
//!
//! A thread steps along one loop. A group of neighbouring threads takes neighbouring iterations of that loop, and as few
//! make a group as keep a warp's accesses together. The loop is the innermost one that is long enough to keep most
//! threads busy.

use crate::engine::launch::{
    Dense, KernelFormula, KernelNest, Layout, PACK_BYTES, THREAD_BYTES, WARP, alignment, padded,
};
use crate::engine::layout::Loops;
use crate::error::Result;

/// The share of its accesses that a thread should have work for, on average.
const BUSY_ENOUGH: f64 = 0.75;
/// A row of this many elements is worth a second launch for those after its last whole pack.
const LONG_ROW: usize = 1024;
/// An input that follows the output for this many bytes at a time wastes little of any sector.
const FOLLOWING_BYTES: usize = 256;
/// With narrower accesses, a warp that is out of line wastes half of the sectors that it writes.
const NARROWEST_WRITE: usize = 4;

/// Whether the kernel's reads would coalesce.
pub(super) fn inputs_follow(layout: &Layout) -> bool {
    (1..layout.operands).all(|input| follows_the_output(layout, input))
}

/// Whether its writes would fill their sectors. `lanes` elements make a pack.
pub(super) fn writes_are_wide(layout: &Layout, lanes: usize) -> bool {
    layout.sizes[0] >= NARROWEST_WRITE || packs_in_a_row(layout, lanes) > 0
}

fn follows_the_output(layout: &Layout, input: usize) -> bool {
    let moving = (0..layout.loops.len()).filter(|&level| layout.loops[level].strides[input] != 0);
    let mut bytes = layout.sizes[input];
    for (ours, &theirs) in moving.zip(layout.loops.order_of(input).iter()) {
        if bytes >= FOLLOWING_BYTES {
            break;
        } else if ours != theirs {
            return false;
        }
        bytes *= layout.loops[ours].extent;
    }
    true
}

/// The whole packs in the innermost loop, or 0 if packs cannot be used or are not worth it.
fn packs_in_a_row(layout: &Layout, lanes: usize) -> usize {
    let row = layout.loops[0];
    let takes_packs = |operand: usize| {
        let size = layout.sizes[operand];
        let aligned = alignment(layout.origins, &layout.loops[1..], operand) >= lanes * size;
        (row.strides[operand] == size as isize && aligned) || (operand > 0 && row.strides[operand] == 0)
    };
    let worthwhile = lanes > 1 && (row.extent.is_multiple_of(lanes) || row.extent >= LONG_ROW);
    if worthwhile && (0..layout.operands).all(takes_packs) { row.extent / lanes } else { 0 }
}

/// Gives `launch` each argument. `raw_bytes` is the kernel's widest element.
pub(super) fn for_each_launch(
    layout: &Layout,
    formula: KernelFormula,
    raw_bytes: usize,
    launch: &mut dyn FnMut(Dense) -> Result,
) -> Result {
    let lanes = PACK_BYTES / raw_bytes;
    let packed = packs_in_a_row(layout, lanes) * lanes;
    if packed > 0 {
        launch(describe(layout.narrowed(0, 0, packed), formula, lanes, THREAD_BYTES / PACK_BYTES))?;
    }
    match layout.loops[0].extent - packed {
        0 => Ok(()),
        rest => launch(describe(layout.narrowed(0, packed, rest), formula, 1, THREAD_BYTES / raw_bytes)),
    }
}

/// For threads that make this many `accesses`, of `lanes` elements each.
fn describe(layout: Layout, formula: KernelFormula, lanes: usize, accesses: usize) -> Dense {
    let mut loops = layout.loops;
    let width = loops[0].extent / lanes;
    let narrowest = layout.sizes[..layout.operands].iter().min().map_or(1, |size| size * lanes);
    loops[0].extent = padded(width, narrowest);
    loops[0].strides = loops[0].strides.map(|stride| stride * lanes as isize);

    let (level, group) = choose_stepped_loop(&loops, accesses);
    let stepped_extent = if level == 0 { width } else { loops[level].extent };
    loops[level].extent = stepped_extent.div_ceil(group * accesses) * group;
    Dense {
        nest: KernelNest::new(layout.origins, &loops),
        formula,
        steps: loops[level].strides.map(|stride| stride.wrapping_mul(group as isize)),
        stepped_level: level as u32,
        stepped_extent: stepped_extent as u32,
        group_shift: group.ilog2(),
        width: width as u32,
        packed: (lanes > 1).into(),
    }
}

/// Its level, and the threads in a group.
fn choose_stepped_loop(loops: &Loops, accesses: usize) -> (usize, usize) {
    let mut best = (0, WARP);
    let mut best_busy = 0.0;
    let mut inner: usize = 1;
    for (level, each) in loops.iter().enumerate() {
        let group = if inner >= WARP { 1 } else { WARP >> inner.trailing_zeros() };
        let busy = each.extent as f64 / each.extent.next_multiple_of(group * accesses) as f64;
        if busy >= BUSY_ENOUGH {
            return (level, group);
        } else if busy > best_busy {
            best = (level, group);
            best_busy = busy;
        }
        inner *= each.extent;
    }
    best
}
