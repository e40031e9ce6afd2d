//! Plans whose runs are long: each run is one kernel call, or several if threads share it.

use super::map::Map;
use super::pool;
use super::stream::{Aligned, Writer, prefetch, to_next_line};
use super::tuning::{STREAM_AHEAD_BYTES, STREAM_BLOCK_BYTES, Settings};
use super::vector::CACHE_LINE;
use crate::engine::job::Action;
use crate::engine::plan::{Cursor, Plan};

/// A fill copies from its element repeated to about this size.
const PATTERN_BYTES: usize = 4096;
/// How much of the next run is asked for ahead; the hardware takes over from there.
const PREFETCH_BYTES: usize = 1024;
/// A broadcast reads this much, which stays in the cache while it is written to each replica.
const BROADCAST_BLOCK_BYTES: usize = 16 << 10;

/// Repeats `element` in `block`, as often as fits and at most `copies` times. A wide element serves as it is.
pub(super) fn repeat<'a, const N: usize>(element: &'a [u8], copies: usize, block: &'a mut Aligned<N>) -> &'a [u8] {
    let copies = copies.min(N / element.len());
    if copies <= 1 {
        return element;
    }
    let (data, total, mut filled) = (block.data(), copies * element.len(), element.len());
    // SAFETY: `total` fits the block, and each copy doubles what is initialised.
    unsafe {
        std::ptr::copy_nonoverlapping(element.as_ptr(), data, filled);
        while filled < total {
            std::ptr::copy_nonoverlapping(data, data.add(filled), filled.min(total - filled));
            filled *= 2;
        }
        std::slice::from_raw_parts(data, total)
    }
}

/// # Safety
/// As for [`super::run`].
pub(super) unsafe fn run(plan: &Plan<'_>, settings: Settings) {
    let mut block = Aligned::<PATTERN_BYTES>::NEW;
    let pattern = match plan.action {
        // Whole cache lines, where the element is narrow enough.
        Action::Fill(element) => {
            let lines = PATTERN_BYTES / CACHE_LINE / element.len();
            repeat(element, plan.run.min(lines.max(1) * CACHE_LINE), &mut block)
        }
        _ => &[],
    };
    let map = Map::new(plan.action, settings.tier);
    pool::split(plan.run * plan.dims.iterations(), settings.tasks, &|_, elements| {
        let writer = Writer::new(settings.tier, settings.streaming);
        let mut cursor = Cursor::at(&plan.dims, elements.start / plan.run);
        let (mut first, mut left) = (elements.start % plan.run, elements.len());
        while left > 0 {
            let (pointers, count) = (skip(plan, cursor.pointers(plan.bases), first), left.min(plan.run - first));
            (first, left) = (0, left - count);
            cursor.advance();
            if settings.streaming && left > 0 {
                let next = cursor.pointers(plan.bases);
                for (input, start) in next.iter().enumerate().take(plan.operands).skip(1) {
                    let lines = (0..plan.cell(input).min(PREFETCH_BYTES)).step_by(CACHE_LINE);
                    lines.for_each(|offset| prefetch(start.wrapping_add(offset)));
                }
            }
            // SAFETY: the span is part of one run of the plan, and no other task has it.
            unsafe {
                match plan.action {
                    Action::Copy => writer.write(pointers[0], pointers[1], count),
                    Action::Fill(_) => fill(pointers[0], count * plan.sizes[0], pattern, &writer),
                    _ if settings.streaming => map_streaming(plan, map, pointers, count, &writer),
                    _ => map.apply(pointers, count),
                }
            }
        }
    });
}

fn skip(plan: &Plan<'_>, pointers: [*mut u8; 3], elements: usize) -> [*mut u8; 3] {
    std::array::from_fn(|operand| pointers[operand].wrapping_add(elements * plan.sizes[operand]))
}

unsafe fn fill(dst: *mut u8, bytes: usize, pattern: &[u8], writer: &Writer) {
    for start in (0..bytes).step_by(pattern.len()) {
        // SAFETY: the piece lies within the span.
        unsafe { writer.write(dst.add(start), pattern.as_ptr(), pattern.len().min(bytes - start)) }
    }
}

/// Computes a block at a time into the cache and streams it out, so that no kernel needs a streaming twin.
unsafe fn map_streaming(plan: &Plan<'_>, map: Map, pointers: [*mut u8; 3], count: usize, writer: &Writer) {
    let (mut block, size) = (Aligned::<STREAM_BLOCK_BYTES>::NEW, plan.sizes[0]);
    let (whole, mut step, mut done) = (STREAM_BLOCK_BYTES / size, to_next_line(pointers[0]) / size, 0);
    while done < count {
        let ([out, a, b], elements) = (skip(plan, pointers, done), step.min(count - done));
        for (input, size) in [(a, plan.sizes[1]), (b, plan.sizes[2])] {
            (0..elements * size)
                .step_by(CACHE_LINE)
                .for_each(|at| prefetch(input.wrapping_add(at + STREAM_AHEAD_BYTES)));
        }
        // SAFETY: the elements lie within the span, and fit the block.
        unsafe {
            map.apply([block.data(), a, b], elements);
            writer.write(out, block.data(), elements * size);
        }
        (done, step) = (done + elements, whole);
    }
}

/// Copies `bytes` from `src` to each target, reading them from memory once.
///
/// # Safety
/// All the spans are valid host memory, and no two overlap.
pub(in crate::engine) unsafe fn broadcast(targets: &[*mut u8], src: *const u8, bytes: usize) {
    struct Spans<'a>(&'a [*mut u8], *const u8);
    // SAFETY: each task writes its own blocks of the targets.
    unsafe impl Sync for Spans<'_> {}

    let (spans, settings) = (&Spans(targets, src), Settings::for_traffic(bytes.saturating_mul(targets.len() + 1)));
    pool::split(bytes.div_ceil(BROADCAST_BLOCK_BYTES), settings.tasks, &|_, blocks| {
        let (writer, &Spans(targets, src)) = (Writer::new(settings.tier, settings.streaming), spans);
        for start in blocks.map(|block| block * BROADCAST_BLOCK_BYTES) {
            for target in targets {
                // SAFETY: the block lies within both spans.
                unsafe { writer.write(target.add(start), src.add(start), BROADCAST_BLOCK_BYTES.min(bytes - start)) }
            }
        }
    });
}
