//! Runs a nest strip by strip: gathers the inputs that lie another way, computes, and writes the result.

use std::array::from_fn;
use std::ops::Range;

use super::cells::Move;
use super::lookahead::{Lookahead, Progress};
use super::matrices::{Axis, Shape};
use super::spans::{Carry, Spans, WriteSpans};
use crate::engine::layout::{Exit, IndexBox, MAX_OPERANDS, Nest, Pointers, Tiling, shifted, volume};
use crate::engine::number::Program;
use crate::engine::simd::{Aligned, CACHE_LINE, publish};
use crate::engine::tuning::{STACK_STRIP_BYTES, Settings};
use crate::error::Result;
use crate::memory::Scratch;
use crate::threads::split;

/// What the threads of one call share.
pub(super) struct Tiles<'a> {
    pub nest: &'a Nest,
    pub tiling: &'a Tiling,
    /// None for a copy.
    pub program: Option<&'a Program>,
    pub settings: Settings,
    /// Where the nest's loops start.
    pub origins: Pointers,
}

// SAFETY: each thread writes its own bands of the output.
unsafe impl Sync for Tiles<'_> {}

impl Tiles<'_> {
    /// # Safety
    /// The nest's memory is host-accessible and valid, and each input is the output or apart from it.
    pub(super) unsafe fn run(&self) -> Result {
        let whole = IndexBox::whole(self.nest.loops.iter().map(|each| each.extent));
        let bands = whole.piece_count(&self.tiling.band);
        let crew = self.settings.crew(bands);
        let scratch_bytes = self.scratch_bytes();
        let heap = self.settings.large.then(|| Scratch::on_host(crew.threads * scratch_bytes)).transpose()?;
        let heap = heap.as_ref();
        split(bands, crew, &|thread, range| {
            // SAFETY: the caller vouches for the memory; no other thread has this scratch memory or these bands.
            unsafe {
                match heap {
                    Some(heap) => self.run_bands(&whole, range, heap.data().wrapping_add(thread * scratch_bytes)),
                    None => self.run_strips(&whole, range),
                }
            }
        });
        Ok(())
    }

    /// For a job that fits the cache. Neither this nor the next is inlined, so that their frames do not add up.
    #[inline(never)]
    unsafe fn run_strips(&self, whole: &IndexBox, range: Range<usize>) {
        let mut scratch = Aligned::<{ STACK_STRIP_BYTES + MAX_OPERANDS * CACHE_LINE }>::NEW;
        let mut worker = Worker::new(self, scratch.data(), None);
        let mut strips = whole.pieces(&self.tiling.strip, &self.tiling.order, range.start);
        for _ in range {
            // SAFETY: the caller vouches for the memory; the tiling has made the strips fit.
            unsafe { worker.strip(&strips.current, whole) };
            strips.advance();
        }
    }

    #[inline(never)]
    unsafe fn run_bands(&self, whole: &IndexBox, range: Range<usize>, scratch: *mut u8) {
        // SAFETY: the scratch memory is this thread's. A carry may read any of it, and a line before the first stage.
        unsafe { scratch.write_bytes(0, self.stages_bytes() + 2 * CACHE_LINE) };
        let mut ahead = Lookahead::new(self.tiling.prefetched);
        let mut worker = Worker::new(self, scratch.wrapping_add(CACHE_LINE), Some(&mut ahead));
        let mut bands = whole.pieces(&self.tiling.band, &self.tiling.order, range.start);
        for _ in range {
            // SAFETY: the band lies within the nest, and no other thread has it.
            unsafe { worker.band(&bands.current) };
            bands.advance();
        }
        publish();
    }

    fn stage_bytes(&self, operand: usize) -> usize {
        let cells = if self.tiling.staged[operand] { volume(&self.tiling.strip) } else { 0 };
        (cells * self.nest.cell(operand)).next_multiple_of(CACHE_LINE)
    }

    fn stages_bytes(&self) -> usize {
        (0..MAX_OPERANDS).map(|operand| self.stage_bytes(operand)).sum()
    }

    /// For a large job: the stages between two spare lines, and then the carries.
    fn scratch_bytes(&self) -> usize {
        self.stages_bytes() + 2 * CACHE_LINE + (self.tiling.carries * size_of::<Carry>()).next_multiple_of(CACHE_LINE)
    }

    #[inline(always)]
    fn pointers_at(&self, region: &IndexBox) -> Pointers {
        let mut pointers = self.origins;
        for (each, &index) in self.nest.loops.iter().zip(&region.start) {
            pointers = shifted(pointers, each.strides.map(|stride| stride * index as isize));
        }
        pointers
    }
}

/// One thread's state. Its unsafe functions have the conditions of [`Tiles::run`], and take boxes within the nest.
struct Worker<'a> {
    tiles: &'a Tiles<'a>,
    stages: Pointers,
    /// Where the whole strip in each stage came from, so that a broadcast input is gathered only once.
    held: Pointers,
    carries: *mut Carry,
    /// Only in a large job.
    ahead: Option<&'a mut Lookahead>,
}

impl<'a> Worker<'a> {
    /// `scratch` is where this worker's stages start.
    fn new(tiles: &'a Tiles<'a>, mut scratch: *mut u8, ahead: Option<&'a mut Lookahead>) -> Self {
        let stages = from_fn(|operand| {
            let stage = scratch;
            scratch = scratch.wrapping_add(tiles.stage_bytes(operand));
            stage
        });
        Self {
            tiles,
            stages,
            held: [std::ptr::null_mut(); MAX_OPERANDS],
            carries: scratch.wrapping_add(CACHE_LINE).cast(),
            ahead,
        }
    }

    unsafe fn band(&mut self, band: &IndexBox) {
        let Tiles { nest, tiling, .. } = self.tiles;
        let mut panels = band.pieces(&tiling.panel, &tiling.order, 0);
        let turned = (1..nest.operands).filter(|&input| tiling.staged[input] && tiling.prefetched[input]);
        let work_per_cell = nest.cell(0) + turned.map(|input| nest.cell(input)).sum::<usize>();
        let mut next_panels = band.pieces(&tiling.panel, &tiling.order, 0);
        // SAFETY: the carries are in the scratch memory, and are written first.
        unsafe {
            (0..tiling.carries).for_each(|index| self.carries.add(index).write(Carry::EMPTY));
            loop {
                if let (true, Some(ahead)) = (next_panels.advance(), &mut self.ahead) {
                    let next = &next_panels.current;
                    let work = volume(&panels.current.extents) * work_per_cell;
                    ahead.aim(nest, self.tiles.pointers_at(next), &next.extents, work);
                }
                let mut strips = panels.current.pieces(&tiling.strip, &tiling.order, 0);
                self.strip(&strips.current, band);
                while strips.advance() {
                    self.strip(&strips.current, band);
                }
                if !panels.advance() {
                    break;
                }
            }
            (0..tiling.carries).for_each(|index| (*self.carries.add(index)).flush());
        }
    }

    #[inline(never)]
    unsafe fn strip(&mut self, strip: &IndexBox, band: &IndexBox) {
        let Tiles { nest, tiling, program, .. } = *self.tiles;
        let operands = self.tiles.pointers_at(strip);
        let pointers = from_fn(|operand| if tiling.staged[operand] { self.stages[operand] } else { operands[operand] });
        // SAFETY: the caller vouches for the memory; the strip fits each stage.
        unsafe {
            for input in (1..nest.operands).filter(|&input| tiling.staged[input]) {
                self.gather(strip, input, operands[input]);
            }
            if tiling.exit != Exit::Bypass
                && let Some(ahead) = &mut self.ahead
            {
                ahead.keep_up(volume(&strip.extents) * nest.cell(0));
            }
            if program.is_some() || tiling.exit == Exit::Spans {
                self.compute(strip, pointers);
            }
            let result = usize::from(program.is_none());
            match tiling.exit {
                Exit::Spans => {}
                Exit::Bypass => self.write_past_cache(strip, band, operands[0], pointers[result], result),
                Exit::Direct | Exit::Scatter => {
                    let strides = |level: usize| [nest.loops[level].strides[0], tiling.strides[level][result]];
                    self.move_cells(strip, result, operands[0], pointers[result], strides, Progress::UNWATCHED);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn gather(&mut self, strip: &IndexBox, input: usize, src: *mut u8) {
        let Tiles { nest, tiling, .. } = self.tiles;
        if self.held[input] == src {
            return;
        }
        let strides = |level: usize| [tiling.strides[level][input], nest.loops[level].strides[input]];
        let ahead = self.ahead.as_deref_mut().filter(|_| tiling.prefetched[input]);
        let progress = ahead.map_or(Progress::UNWATCHED, |ahead| Progress(ahead));
        // SAFETY: the strip lies within the nest, and fits its stage.
        unsafe { self.move_cells(strip, input, self.stages[input], src, strides, progress) };
        let whole = tiling.axes[input].iter().all(|&level| strip.extents[level] == tiling.strip[level]);
        self.held[input] = if whole { src } else { std::ptr::null_mut() };
    }

    /// Moves an operand's cells, with the strides of the destination and the source along each loop.
    #[inline(always)]
    unsafe fn move_cells(
        &self,
        strip: &IndexBox,
        operand: usize,
        dst: *mut u8,
        src: *const u8,
        strides: impl Fn(usize) -> [isize; 2],
        progress: Progress,
    ) {
        let Tiles { nest, tiling, settings, .. } = self.tiles;
        let (axes, others) = tiling.axes[operand].split_at(tiling.axes[operand].len().min(3));
        let axis = |index: usize| {
            axes.get(index).map_or(Axis::ONCE, |&level| Axis {
                extent: strip.extents[level],
                dst: strides(level)[0],
                src: strides(level)[1],
            })
        };
        let cells = Move::new(
            Shape { columns: axis(0), rows: axis(1), batch: axis(2), cell: nest.cell(operand) },
            settings.tier,
        );
        let widened = |level| [strides(level)[0], strides(level)[1], 0, 0];
        // SAFETY: the caller vouches for the memory; the matrices lie within the strip.
        strip.for_each_position(others, widened, |[to, from, ..]| unsafe {
            cells.run(dst.offset(to), src.offset(from), progress)
        });
    }

    #[inline(always)]
    fn span_elements(&self, strip: &IndexBox) -> usize {
        strip.extents[..self.tiles.tiling.span_loops].iter().fold(self.tiles.nest.run, |count, extent| count * extent)
    }

    /// Applies the program, or without one copies, span by span. `pointers` has each operand's stage, if it has one.
    #[inline(always)]
    unsafe fn compute(&self, strip: &IndexBox, pointers: Pointers) {
        let Tiles { nest, tiling, program, .. } = self.tiles;
        let mut count = self.span_elements(strip);
        let mut levels = &tiling.across_spans[..];
        // Spans that follow one another in every operand are done in one call.
        while let [level, outer @ ..] = levels
            && (0..nest.operands)
                .all(|operand| tiling.strides[*level][operand] == (count * nest.sizes[operand]) as isize)
        {
            count *= strip.extents[*level];
            levels = outer;
        }
        strip.for_each_position(
            levels,
            |level| tiling.strides[level],
            |offsets| {
                let span = shifted(pointers, offsets);
                // SAFETY: the caller vouches for the memory; the span lies within the strip.
                unsafe {
                    match program {
                        Some(program) => program.run(span, count),
                        None => std::ptr::copy_nonoverlapping(span[1], span[0], count),
                    }
                }
            },
        );
    }

    /// `src` is where operand `result` has the finished strip.
    #[inline(always)]
    unsafe fn write_past_cache(
        &mut self,
        strip: &IndexBox,
        band: &IndexBox,
        dst: *mut u8,
        src: *const u8,
        result: usize,
    ) {
        let Tiles { nest, tiling, settings, .. } = self.tiles;
        let strides = |level: usize| {
            [nest.loops[level].strides[0], tiling.strides[level][result], tiling.carry_strides[level] as isize, 0]
        };
        let (axis, carry_stride, others) = match tiling.across_spans[..] {
            [] => (Axis::ONCE, 0, &[][..]),
            [level, ref others @ ..] => {
                let [dst, src, ..] = strides(level);
                (Axis { extent: strip.extents[level], dst, src }, tiling.carry_strides[level], others)
            }
        };
        let rows_before = |level: usize| (strip.start[level] - band.start[level]) * tiling.carry_strides[level];
        let carries = self.carries.wrapping_add((0..nest.loops.len()).map(rows_before).sum());
        let bytes = self.span_elements(strip) * nest.sizes[0];
        let ahead = std::ptr::from_mut(self.ahead.as_deref_mut().expect("only a large job bypasses the cache"));
        let kernel = settings.tier.instance::<WriteSpans>();
        strip.for_each_position(others, strides, |[to, from, carry, _]| {
            // SAFETY: the spans lie within the strip, and their carries within the band's.
            unsafe {
                kernel(&Spans {
                    dst: dst.offset(to),
                    src: src.offset(from),
                    bytes,
                    axis,
                    padded: tiling.staged[result],
                    carry: carries.offset(carry),
                    carry_stride,
                    ahead,
                })
            }
        });
    }
}
