//! Runs a plan on a GPU: picks the kernels of `kernels/` and the shape of their grids.

mod grid;

use grid::{Grid, Word};

use super::job::Action;
use super::plan::{Dim, Dims, Plan};
use crate::cuda::Queue;
use crate::device::DeviceKind;
use crate::dtype::Numeric;
use crate::error::{Result, ensure};

/// The widest access, in bytes.
const PACK_BYTES: usize = 16;
// These repeat constants of `kernels/elementwise.h`.
const COPY_DEPTH: usize = 4;
const MATH_DEPTH: usize = 2;
const CAST_DEPTH: usize = 1;
const CAST_LANES: usize = 4;
/// Items with up to this many components are regrouped whole; a square tile would be mostly empty.
const FEW_COMPONENTS: usize = 31;
/// A transpose needs this many words both ways to gain from its tiles.
const TRANSPOSE_SIDE: usize = 8;

/// Whether a kernel can address such memory.
pub(crate) fn can_reach(kind: DeviceKind) -> bool {
    matches!(kind, DeviceKind::CUDA | DeviceKind::CUDA_HOST | DeviceKind::CUDA_MANAGED)
}

/// # Safety
/// The queue's GPU can reach the plan's memory until the work is done, and each input is the output or apart from it.
pub(super) unsafe fn run(plan: &Plan<'_>, queue: Queue<'_>) -> Result {
    if let Action::Fill([byte, rest @ ..]) = plan.action
        && plan.dims.is_empty()
        && rest.iter().all(|other| other == byte)
    {
        // SAFETY: passed on from the caller; the output is one run.
        return unsafe { queue.set_bytes(plan.bases[0], *byte, plan.cell(0)) };
    }
    // SAFETY: passed on from the caller; each grid covers part of the plan.
    for_each_grid(plan, &mut |grid| unsafe { queue.launch(grid.launch, &grid.argument) })
}

type Launcher<'a> = dyn FnMut(Grid) -> Result + 'a;

fn for_each_grid(plan: &Plan<'_>, launch: &mut Launcher<'_>) -> Result {
    match plan.action {
        Action::Copy => launch(copy(plan)),
        Action::Fill(element) => fill(plan, element, launch),
        Action::Cast { from, to } => {
            let kernel = match from {
                Numeric::I8 | Numeric::I16 | Numeric::I32 | Numeric::I64 => "cast_signed",
                Numeric::Bool | Numeric::U8 | Numeric::U16 | Numeric::U32 | Numeric::U64 => "cast_unsigned",
                Numeric::F16 | Numeric::Bf16 | Numeric::F32 => "cast_f32",
                Numeric::F64 => "cast_f64",
            };
            by_packs(plan, CAST_LANES, &mut |part, loops, packed| {
                let mut grid = Grid::walk(kernel, CAST_DEPTH, part, loops);
                (grid.argument.packed, grid.argument.from, grid.argument.to) = (packed.into(), from as u32, to as u32);
                launch(grid)
            })
        }
        Action::Math { op, kind, scale } => {
            let kernel = match kind {
                Numeric::F16 => "math_f16",
                Numeric::Bf16 => "math_bf16",
                Numeric::F32 => "math_f32",
                Numeric::F64 => "math_f64",
                _ => Word::of(plan.sizes[0]).pick(["math_u8", "math_u16", "math_u32", "math_u64", ""]),
            };
            by_packs(plan, PACK_BYTES / plan.sizes[0], &mut |part, loops, packed| {
                let mut grid = Grid::walk(kernel, MATH_DEPTH, part, loops);
                (grid.argument.packed, grid.argument.op, grid.argument.value[0]) = (packed.into(), op as u32, scale);
                launch(grid)
            })
        }
    }
}

/// The widest access that every cell of an operand is aligned for.
fn alignment(plan: &Plan<'_>, operand: usize) -> usize {
    let bits = plan.dims.iter().fold(plan.bases[operand].addr(), |bits, dim| bits | dim.strides[operand] as usize);
    1 << (bits | PACK_BYTES).trailing_zeros()
}

/// The plan's loops, with `count` steps of `step` elements along the run as the innermost.
fn loops(plan: &Plan<'_>, count: usize, step: usize) -> Dims {
    let mut loops = Dims::EMPTY;
    if count > 1 {
        loops.push(Dim { extent: count, strides: plan.sizes.map(|size| (size * step) as isize) });
    }
    plan.dims.iter().for_each(|&dim| loops.push(dim));
    loops
}

/// Visits the whole packs of `lanes` elements in each run, where they are aligned, then what is left one by one.
fn by_packs(plan: &Plan<'_>, lanes: usize, visit: &mut dyn FnMut(&Plan<'_>, Dims, bool) -> Result) -> Result {
    let aligned_for = |lanes: usize| {
        (0..plan.operands).all(|operand| alignment(plan, operand) >= PACK_BYTES.min(lanes * plan.sizes[operand]))
    };
    ensure!(
        aligned_for(1),
        Unsupported,
        "a GPU cannot cast or compute with elements that are not aligned to their size"
    );
    let packs = if aligned_for(lanes) { plan.run / lanes } else { 0 };
    if packs > 0 {
        visit(plan, loops(plan, packs, lanes), true)?;
    }
    let done = packs * lanes;
    let rest = Plan { bases: std::array::from_fn(|k| plan.bases[k].wrapping_add(done * plan.sizes[k])), ..*plan };
    if done < plan.run { visit(&rest, loops(plan, plan.run - done, 1), false) } else { Ok(()) }
}

fn fill(plan: &Plan<'_>, element: &[u8], launch: &mut Launcher<'_>) -> Result {
    let mut fill_words = |part: &Plan<'_>, loops, bytes: &[u8], word: usize| {
        let kernel = Word::of(word).pick(["fill_1", "fill_2", "fill_4", "fill_8", "fill_16"]);
        let mut grid = Grid::walk(kernel, COPY_DEPTH, part, loops);
        let repeated = u128::from_le_bytes(std::array::from_fn(|index| bytes[index % bytes.len()]));
        grid.argument.value = [repeated as u64, (repeated >> 64) as u64];
        launch(grid)
    };
    let word = alignment(plan, 0).min(1 << element.len().trailing_zeros());
    if word == element.len() {
        return by_packs(plan, PACK_BYTES / word, &mut |part, loops, packed| {
            fill_words(part, loops, element, if packed { PACK_BYTES } else { word })
        });
    }
    // An element of several words is filled one word at a time.
    element.chunks(word).enumerate().try_for_each(|(index, bytes)| {
        let part = Plan { bases: plan.bases.map(|base| base.wrapping_add(index * word)), ..*plan };
        fill_words(&part, loops(plan, plan.run, 1), bytes, word)
    })
}

fn copy(plan: &Plan<'_>) -> Grid {
    let bytes = alignment(plan, 0).min(alignment(plan, 1)).min(1 << plan.run.trailing_zeros());
    let (word, step) = (Word::of(bytes), bytes as isize);
    if let Some(crossing) = plan.crossing(1).filter(|_| plan.run == bytes && !plan.serial) {
        let mut rest = plan.dims;
        let (along_input, along_output) = (rest.remove(crossing), rest.remove(0));
        let arranged = |first, second| {
            let mut loops = Dims::EMPTY;
            [first, second].into_iter().chain(rest.iter().copied()).for_each(|dim| loops.push(dim));
            loops
        };
        if along_output.strides[0] == step && along_input.strides[1] == step {
            let is_item = |components: Dim, items: Dim, operand| {
                components.extent <= FEW_COMPONENTS
                    && items.extent > FEW_COMPONENTS
                    && components.leads_to(items, operand)
            };
            if is_item(along_output, along_input, 0) {
                let kernels = ["interleave_1", "interleave_2", "interleave_4", "interleave_8", "interleave_16"];
                return Grid::regroup(word.pick(kernels), bytes, plan, arranged(along_input, along_output));
            }
            if is_item(along_input, along_output, 1) {
                let kernels =
                    ["deinterleave_1", "deinterleave_2", "deinterleave_4", "deinterleave_8", "deinterleave_16"];
                return Grid::regroup(word.pick(kernels), bytes, plan, arranged(along_output, along_input));
            }
        }
        if along_output.extent.min(along_input.extent) >= TRANSPOSE_SIDE {
            let kernels = ["transpose_1", "transpose_2", "transpose_4", "transpose_8", "transpose_16"];
            return Grid::transpose(word.pick(kernels), bytes, plan, arranged(along_output, along_input));
        }
    }
    let kernel = word.pick(["copy_1", "copy_2", "copy_4", "copy_8", "copy_16"]);
    Grid::walk(kernel, COPY_DEPTH, plan, loops(plan, plan.run / bytes, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::job::Job;
    use crate::{DType, Device, RawView};

    fn kernels(dtypes: [DType; 2], shape: &[i64], dst: &[i64], src: &[i64]) -> Vec<&'static str> {
        let view = |address, dtype, strides| {
            RawView::new(std::ptr::without_provenance_mut(address), dtype, Device::cuda(0), shape, Some(strides))
                .unwrap()
        };
        let (dst, src, mut names) = (view(1 << 44, dtypes[0], dst), view(1 << 45, dtypes[1], src), Vec::new());
        let plan = Plan::new(&Job::copy(&dst, &src).unwrap());
        let mut note = |grid: Grid| {
            names.push(grid.launch.kernel);
            Ok(())
        };
        for_each_grid(&plan, &mut note).unwrap();
        names
    }

    #[test]
    fn each_layout_gets_its_own_kernel() {
        let singles = [DType::F32; 2];
        assert_eq!(kernels(singles, &[3, 1000], &[1000, 1], &[1, 3]), ["deinterleave_4"]);
        assert_eq!(kernels(singles, &[3, 1000], &[1, 3], &[1024, 1]), ["interleave_4"]);
        assert_eq!(kernels([DType::F64; 2], &[100, 100], &[100, 1], &[1, 100]), ["transpose_8"]);
        assert_eq!(kernels(singles, &[9, 64], &[128, 1], &[64, 1]), ["copy_16"]);
        assert_eq!(kernels(singles, &[9, 63], &[128, 1], &[63, 1]), ["copy_4"]);
        assert_eq!(kernels([DType::F16, DType::F64], &[1001], &[1], &[1]), ["cast_f64"; 2], "packs, then the tail");
    }
}
