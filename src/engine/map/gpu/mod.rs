//! Does a job on a GPU, with the three kernels of `kernels/`: `dense` where its accesses coalesce, `turn` for records,
//! planes and matrices, and the general `tiled` for the rest.

mod dense;
mod tiled;
mod turn;

use super::job::Job;
use crate::cuda::{Launch, Module, Queue};
use crate::device::DeviceKind;
use crate::dtype::Numeric;
use crate::engine::launch::{
    Dense, Fill, KernelFormula, Layout, PACK_BYTES, PATTERN_BYTES, PATTERN_WORDS, THREAD_BYTES, THREADS, Tiled, Turn,
    WARP, alignment, for_each_part, word_of,
};
use crate::engine::layout::{Nest, Pointers, shifted};
use crate::engine::number::{Computation, Formula, Operation};
use crate::error::{Result, ensure};

/// Enough blocks of the tiled kernel to fill a multiprocessor. Each then has many boxes to spread its tables' cost
/// over.
const TILED_BLOCKS_PER_MULTIPROCESSOR: usize = 8;

/// Of the turning kernel, which overlaps each with the next. More would leave too few blocks to share out evenly.
const TILES_PER_BLOCK: usize = 2;

/// The dense kernel's threads share nothing, and small blocks spread evenly over the multiprocessors. But each must move
/// enough for the GPU to start them in time.
const DENSE_BLOCK_BYTES: usize = 8 << 10;

/// The kernels for one working type.
#[derive(Clone, Copy)]
struct Family {
    module: Module,
    dense: &'static str,
    /// Rare types do without, which saves compiling it.
    turn: Option<&'static str>,
    tiled: &'static str,
    /// The widest element that they take.
    raw_bytes: usize,
}

macro_rules! family {
    ($module:ident, $name:literal, $raw_bytes:literal, turns: $turns:literal) => {
        Family {
            module: Module::$module,
            dense: concat!($name, "_dense"),
            turn: if $turns { Some(concat!($name, "_turn")) } else { None },
            tiled: concat!($name, "_tiled"),
            raw_bytes: $raw_bytes,
        }
    };
}

impl Family {
    const MOVE4: Self = family!(Move, "move4", 4, turns: true);
    const MOVE16: Self = family!(Move, "move16", 16, turns: true);
    const INTEGER4: Self = family!(Integer, "integer4", 4, turns: true);
    const INTEGER8: Self = family!(Integer, "integer8", 8, turns: true);
    const EXACT: Self = family!(Integer, "exact", 8, turns: false);
    const SINGLE: Self = family!(Single, "single", 4, turns: true);
    const DOUBLE: Self = family!(Double, "double", 8, turns: true);
    const COMPLEX: Self = family!(Complex, "complex", 16, turns: false);

    fn moving(word: usize) -> Self {
        if word <= 4 { Self::MOVE4 } else { Self::MOVE16 }
    }

    /// Doubles are slow on many GPUs, so they are used only where a result needs them.
    fn computing(computation: &Computation) -> Self {
        let Computation { operation, work, types, .. } = *computation;
        let narrow = types.iter().all(|kind| kind.size() <= 4);
        let rounds_once_as_f32 = work.fits_f32() || (operation == Operation::Convert && types[0] == Numeric::F32);
        match types[0] {
            _ if computation.is_exact() => Self::EXACT,
            output if output.is_complex() => Self::COMPLEX,
            output if output.is_whole() && work.is_whole() && narrow => Self::INTEGER4,
            output if output.is_whole() && work.is_whole() => Self::INTEGER8,
            _ if narrow && rounds_once_as_f32 => Self::SINGLE,
            _ => Self::DOUBLE,
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "it lives for one launch")]
enum Argument {
    Dense(Dense),
    Fill(Fill),
    Turn(Turn),
    Tiled(Tiled),
}

/// Takes the launches of a job.
type Launcher<'a> = dyn FnMut(Launch, &Argument) -> Result + 'a;

/// # Safety
/// The queue's GPU can reach the job's memory until the work is done, and each input is the output or apart from it.
#[inline(never)]
pub(super) unsafe fn run(job: &Job<'_>, queue: Queue<'_>) -> Result {
    let nest = job.nest();
    let mut origins = shifted(job.pointers(), nest.starts);
    // The element of a fill is read by the host.
    let in_memory = if job.formula == Formula::Fill { 1 } else { nest.operands };
    for operand in (0..in_memory).filter(|&operand| job.views[operand].device.kind == DeviceKind::CUDA_HOST) {
        origins[operand] = queue.gpu.address_of_pinned(origins[operand])?;
    }
    let mut launch = |mut launch: Launch, argument: &Argument| {
        // SAFETY: the caller vouches for the memory; each launch covers a part of the job.
        unsafe {
            match argument {
                Argument::Dense(dense) => queue.launch(launch, dense),
                Argument::Turn(turn) => {
                    let multiprocessors = queue.gpu.multiprocessors()?;
                    let even = launch.blocks.div_ceil(TILES_PER_BLOCK).next_multiple_of(multiprocessors);
                    launch.blocks = launch.blocks.min(even);
                    queue.launch(launch, turn)
                }
                Argument::Fill(fill) => queue.launch(launch, fill),
                Argument::Tiled(tiled) => {
                    launch.blocks = launch.blocks.min(queue.gpu.multiprocessors()? * TILED_BLOCKS_PER_MULTIPROCESSOR);
                    queue.launch(launch, tiled)
                }
            }
        }
    };
    if job.formula != Formula::Fill {
        return for_each_launch(job, &nest, origins, &mut launch);
    }
    // SAFETY: the input of a fill is one element in host memory.
    let element = unsafe { std::slice::from_raw_parts(origins[1], nest.run) };
    if nest.dense_loops(0) == nest.loops.len() && element.iter().all(|&byte| byte == element[0]) {
        // SAFETY: the caller vouches for the memory; the output has no gaps.
        return unsafe { queue.set_bytes(origins[0], element[0], nest.bytes(0)) };
    }
    for (index, part) in element.chunks(PATTERN_BYTES).enumerate() {
        let nest = Nest { run: part.len(), ..nest };
        fill(&nest, origins[0].wrapping_add(index * PATTERN_BYTES), part, job.serial, &mut launch)?;
    }
    Ok(())
}

fn fill(nest: &Nest, dst: *mut u8, element: &[u8], serial: bool, launch: &mut Launcher<'_>) -> Result {
    let mut origins = [std::ptr::null_mut(); _];
    origins[0] = dst;
    let word = word_of(nest, origins);
    let family = Family::moving(word);
    let kernel = if family.raw_bytes == 4 { "fill4" } else { "fill16" };
    let mut pattern = [0; PATTERN_WORDS];
    wide::bytemuck::cast_slice_mut(&mut pattern)[..element.len()].copy_from_slice(element);
    for_each_part(&Layout::new(nest, origins, word), &mut |part| {
        dense::for_each_launch(part, KernelFormula::moving(word), family.raw_bytes, &mut |dense| {
            launch(dense_launch(family, kernel, &dense, serial), &Argument::Fill(Fill { dense, pattern }))
        })
    })
}

fn dense_launch(family: Family, kernel: &'static str, argument: &Dense, serial: bool) -> Launch {
    let thread_bytes = argument.formula.bytes_of_one_element() * THREAD_BYTES / family.raw_bytes;
    let threads = DENSE_BLOCK_BYTES.div_ceil(thread_bytes).next_power_of_two().clamp(2 * WARP, THREADS);
    let blocks = (argument.nest.count as usize).div_ceil(threads);
    let (blocks, threads) = if serial { (1, 1) } else { (blocks, threads) };
    Launch { module: family.module, kernel, blocks, threads, shared_bytes: 0 }
}

fn for_each_launch(job: &Job<'_>, nest: &Nest, origins: Pointers, launch: &mut Launcher<'_>) -> Result {
    let (family, formula, word) = match &job.formula {
        Formula::Compute(computation) => {
            let aligned =
                (0..nest.operands).all(|operand| alignment(origins, &nest.loops, operand) >= nest.sizes[operand]);
            ensure!(
                aligned,
                Unsupported,
                "a GPU cannot cast or compute with elements that are not aligned to their size"
            );
            (Family::computing(computation), KernelFormula::computing(computation), 1)
        }
        Formula::Copy | Formula::Fill => {
            let word = word_of(nest, origins);
            (Family::moving(word), KernelFormula::moving(word), word)
        }
    };
    let Family { module, raw_bytes, .. } = family;
    for_each_part(&Layout::new(nest, origins, word), &mut |part| {
        let follow = job.serial || dense::inputs_follow(part);
        let suits_dense = job.serial || (follow && dense::writes_are_wide(part, PACK_BYTES / raw_bytes));
        if !suits_dense
            && let Some(kernel) = family.turn
            && let Some((argument, shared_bytes)) = turn::plan(part, formula, raw_bytes)
        {
            let blocks = argument.tiles.count as usize;
            return launch(
                Launch { module, kernel, blocks, threads: THREADS, shared_bytes },
                &Argument::Turn(argument),
            );
        }
        // Narrow writes cost less than the general kernel's instructions.
        if follow {
            return dense::for_each_launch(part, formula, raw_bytes, &mut |argument| {
                launch(dense_launch(family, family.dense, &argument, job.serial), &Argument::Dense(argument))
            });
        }
        tiled::for_each_launch(part, formula, &mut |argument, shared_bytes| {
            let blocks = argument.boxes.count as usize;
            launch(
                Launch { module, kernel: family.tiled, blocks, threads: THREADS, shared_bytes },
                &Argument::Tiled(argument),
            )
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::launch::layout::MOST_ELEMENTS;
    use crate::{DType, Device, RawView};

    fn launches(dtypes: [DType; 2], shape: &[i64], dst: &[i64], src: &[i64]) -> Vec<Launch> {
        let view = |address, dtype, strides| {
            let data = std::ptr::without_provenance_mut(address);
            RawView::new(data, dtype, Device::cuda(0), shape, Some(strides)).unwrap()
        };
        let (dst, src) = (view(1 << 44, dtypes[0], dst), view(1 << 45, dtypes[1], src));
        let job = Job::copy(&dst, &src).unwrap();
        let mut launches = Vec::new();
        let mut note = |launch, _: &Argument| {
            launches.push(launch);
            Ok(())
        };
        for_each_launch(&job, &job.nest(), job.pointers(), &mut note).unwrap();
        launches
    }

    fn kernels(dtypes: [DType; 2], shape: &[i64], dst: &[i64], src: &[i64]) -> Vec<&'static str> {
        launches(dtypes, shape, dst, src).iter().map(|launch| launch.kernel).collect()
    }

    #[test]
    fn only_operands_that_lie_across_each_other_go_through_shared_memory() {
        let singles = [DType::F32; 2];
        assert_eq!(kernels(singles, &[3, 4096], &[4096, 1], &[1, 3]), ["move4_turn"]);
        assert_eq!(kernels([DType::F64; 2], &[128, 128], &[128, 1], &[1, 128]), ["move16_turn"]);
        assert_eq!(kernels([DType::F16, DType::U8], &[3, 8192], &[8192, 1], &[1, 3]), ["single_turn"]);
        assert_eq!(kernels(singles, &[1024, 3, 3], &[9, 3, 1], &[9, 1, 3]), ["move4_tiled"]);
        assert_eq!(kernels([DType::U8; 2], &[9, 999], &[999, 1], &[1001, 1]), ["move4_turn"], "for its ragged rows");
        assert_eq!(kernels(singles, &[9, 64], &[128, 1], &[64, 1]), ["move16_dense"]);
        assert_eq!(kernels(singles, &[9, 63], &[128, 1], &[63, 1]), ["move4_dense"]);
        assert_eq!(kernels([DType::F32, DType::F64], &[2001], &[1], &[1]), ["double_dense"; 2], "packs, then the rest");
    }

    /// The share of the sectors that a transposing cast reads and uses, as `ctest/cuda/traffic_test.py` counts it.
    #[cfg(feature = "simulator")]
    fn share_of_sectors_read(run: impl FnOnce(&Job<'_>, Queue<'_>) -> Result) -> Result<f64> {
        let simulator = crate::tests::cuda::Simulator::load();
        let chunks = [crate::Chunk::zeroed(Device::cuda(0), 1 << 18)?, crate::Chunk::zeroed(Device::cuda(0), 1 << 18)?];
        let dst = *chunks[0].view(DType::F16, &[16, 4096])?.raw();
        let src = *chunks[1].view(DType::F32, &[4096, 16])?.permute(&[1, 0])?.raw();
        let queue = Queue::new(crate::cuda::Gpu::new(0)?, crate::Stream::DEFAULT);
        let dst = RawView { flags: 0, ..dst };
        simulator.share_of_sectors_read(|| run(&Job::copy(&dst, &src)?, queue).and_then(|()| queue.synchronize()))
    }

    #[cfg(feature = "simulator")]
    #[test]
    fn the_traffic_check_fails_a_kernel_that_coalesces_only_its_writes() -> Result {
        let always_dense = |job: &Job<'_>, queue: Queue<'_>| {
            let Formula::Compute(computation) = job.formula else { unreachable!() };
            let family = Family::computing(&computation);
            let layout = Layout::new(&job.nest(), job.pointers(), 1);
            dense::for_each_launch(&layout, KernelFormula::computing(&computation), family.raw_bytes, &mut |job| {
                // SAFETY: the job's chunks outlive the wait for it.
                unsafe { queue.launch(dense_launch(family, family.dense, &job, false), &job) }
            })
        };
        assert!(share_of_sectors_read(always_dense)? < 0.5);
        // SAFETY: as above.
        assert!(share_of_sectors_read(|job, queue| unsafe { run(job, queue) })? >= 0.85);
        Ok(())
    }

    #[test]
    fn a_job_beyond_32_bits_is_cut_into_launches() {
        let parts = launches([DType::F32, DType::U8], &[1 << 33], &[1], &[1]);
        assert_eq!(
            parts.iter().map(|launch| launch.blocks * launch.threads * 16).collect::<Vec<_>>(),
            [MOST_ELEMENTS; 16]
        );
    }
}
