//! Plans the launches of `kernels/direct.h`.

use crate::engine::launch::{Direct, KernelFormula, KernelNest, Layout, PACK_BYTES, THREADS, alignment, padded};
use crate::error::Result;

/// As in the kernel.
const PACKS_PER_THREAD: usize = 2;
/// A row of this many elements is worth a second launch for those after its last whole pack.
const LONG_ROW: usize = 1024;
/// An input that follows the output for this many bytes at a time wastes little of any sector.
const FOLLOWING_BYTES: usize = 256;
/// With narrower accesses, a warp that is out of line wastes half of the sectors that it writes.
const NARROWEST_WRITE: usize = 4;

/// Whether the kernel's accesses would coalesce. `lanes` elements make a pack.
pub(super) fn coalesces(layout: &Layout, lanes: usize) -> bool {
    let wide_enough = layout.sizes[0] >= NARROWEST_WRITE || packs_in_a_row(layout, lanes) > 0;
    wide_enough && (1..layout.operands).all(|input| follows_the_output(layout, input))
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

/// Gives `launch` each argument with the number of blocks that it needs. `raw_bytes` is the kernel's widest element.
pub(super) fn for_each_launch(
    layout: &Layout,
    formula: KernelFormula,
    raw_bytes: usize,
    launch: &mut dyn FnMut(Direct, usize) -> Result,
) -> Result {
    let lanes = PACK_BYTES / raw_bytes;
    let mut launch_part = |mut part: Layout, step: usize| {
        let width = part.loops[0].extent / step;
        let narrowest = part.sizes[..part.operands].iter().min().map_or(1, |size| size * step);
        part.loops[0].extent = padded(width, narrowest);
        part.loops[0].strides = part.loops[0].strides.map(|stride| stride * step as isize);
        let nest = KernelNest::new(part.origins, &part.loops);
        let per_block = THREADS * PACKS_PER_THREAD * lanes / step;
        let argument = Direct { nest, formula, width: width as u32, packed: (step > 1).into() };
        launch(argument, part.loops.iterations().div_ceil(per_block))
    };
    let packed = packs_in_a_row(layout, lanes) * lanes;
    if packed > 0 {
        launch_part(layout.narrowed(0, 0, packed), lanes)?;
    }
    match layout.loops[0].extent - packed {
        0 => Ok(()),
        rest => launch_part(layout.narrowed(0, packed, rest), 1),
    }
}
