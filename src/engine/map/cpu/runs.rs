//! Nests whose runs are long: each run is one kernel call, or several if threads share it.

use crate::engine::layout::{Cursor, Nest, Pointers, shifted};
use crate::engine::number::Program;
use crate::engine::simd::{Bytes, CACHE_LINE, Writer, prefetch};
use crate::engine::tuning::Settings;
use crate::threads::{Shared, split};

/// How much of the next run is asked for ahead; the hardware takes over from there.
const PREFETCH_BYTES: usize = 1024;
/// A broadcast reads this much, which stays in the cache while it is written to each replica.
const BROADCAST_BLOCK_BYTES: usize = 16 << 10;

/// What the threads of one call share.
pub(super) struct Runs<'a> {
    pub nest: &'a Nest,
    /// None for a copy.
    pub program: Option<&'a Program>,
    pub settings: Settings,
    /// Where the nest's loops start.
    pub origins: Pointers,
}

// SAFETY: each thread writes its own elements of the output.
unsafe impl Sync for Runs<'_> {}

impl Runs<'_> {
    /// # Safety
    /// The nest's memory is host-accessible and valid, and each input is the output or apart from it.
    pub(super) unsafe fn run(&self) {
        let Self { nest, settings, .. } = *self;
        let elements = nest.run * nest.loops.iterations();
        split(elements, settings.crew(elements), &|_, range| {
            let writer = Writer::new(settings.tier, settings.bypass);
            let mut cursor = Cursor::at(&nest.loops, range.start / nest.run);
            let mut first = range.start % nest.run;
            let mut left = range.len();
            while left > 0 {
                let skipped = nest.sizes.map(|size| (first * size) as isize);
                let pointers = shifted(shifted(self.origins, cursor.offsets), skipped);
                let count = left.min(nest.run - first);
                first = 0;
                left -= count;
                cursor.advance(&nest.loops);
                if settings.large && left > 0 {
                    self.prefetch_run(shifted(self.origins, cursor.offsets));
                }
                // SAFETY: the elements are part of one run, and no other task has them.
                unsafe {
                    match self.program {
                        None => writer.write(Bytes { dst: pointers[0], src: pointers[1], count }),
                        Some(program) => program.run(pointers, count),
                    }
                }
            }
        });
    }

    fn prefetch_run(&self, run: Pointers) {
        for (input, start) in run.iter().enumerate().take(self.nest.operands).skip(1) {
            let lines = (0..self.nest.cell(input).min(PREFETCH_BYTES)).step_by(CACHE_LINE);
            lines.for_each(|offset| prefetch(start.wrapping_add(offset)));
        }
    }
}

/// Copies `bytes` from `src` to each target, reading them from memory once. `other_traffic` goes through the cache
/// between two uses of a target, and so helps to decide whether the stores bypass it.
///
/// # Safety
/// All the spans are valid host memory, and no two overlap.
pub(crate) unsafe fn copy_on_host(targets: &[*mut u8], src: *const u8, bytes: usize, other_traffic: usize) {
    let targets = Shared(targets);
    let src = Shared(src);
    let traffic = bytes.saturating_mul(targets.get().len() + 1);
    let settings = Settings::for_traffic(traffic, false);
    let bypass = Settings::for_traffic(traffic.saturating_add(other_traffic), false).bypass;
    let blocks = bytes.div_ceil(BROADCAST_BLOCK_BYTES);
    split(blocks, settings.crew(blocks), &|_, range| {
        let writer = Writer::new(settings.tier, bypass);
        for start in range.map(|block| block * BROADCAST_BLOCK_BYTES) {
            let count = BROADCAST_BLOCK_BYTES.min(bytes - start);
            for target in targets.get() {
                // SAFETY: the block lies within both spans, and no other task has it.
                unsafe { writer.write(Bytes { dst: target.add(start), src: src.get().add(start), count }) }
            }
        }
    });
}
