//! Does a reduction on the host, pairwise.
//!
//! The vectors run along one loop: the innermost, unless that is short. If it is reduced, a *leaf* is a piece of it,
//! and gives one total. If it is kept, a leaf is a piece of it in each of eight rows, and gives a total for each
//! column. The results that share their leaves are a *tile*.
//!
//! A tile's leaves are joined as the carries of a binary counter fall, which makes a balanced tree. Threads take whole
//! tiles, or chunks of a power of two of leaves. Those are subtrees of the same tree, so the threads change no bit.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::folds::{FoldRows, Folds, LEAF_BYTES, ROWS};
use super::job::{DST, Reduction, SRC};
use crate::engine::layout::{Cursor, Loop, Loops};
use crate::engine::number::{Conveyor, Formula, Spacing};
use crate::engine::simd::CACHE_LINE;
use crate::engine::tuning::{FOLD_FETCH_BYTES, LONG_LOOP, Settings, TILE_COLUMNS};
use crate::error::Result;
use crate::memory::Scratch;
use crate::threads::{DefaultFloatMode, Shared, split};

/// A loop, taken `piece` steps at a time.
#[derive(Clone, Copy)]
struct CutLoop {
    along: Loop,
    piece: usize,
}

impl CutLoop {
    fn pieces(self) -> usize {
        self.along.extent.div_ceil(self.piece)
    }

    fn length(self, number: usize) -> usize {
        self.piece.min(self.along.extent - number * self.piece)
    }

    fn offset(self, number: usize, operand: usize) -> isize {
        (number * self.piece) as isize * self.along.strides[operand]
    }
}

struct ReducePlan<'a> {
    job: &'a Reduction,
    folds: Folds,
    /// Whether the vectors run along `columns`, and not along `terms`.
    across: bool,
    /// The kept loop within a tile, and the others.
    columns: CutLoop,
    tiles: Loops,
    /// The reduced loop within a leaf, and the others.
    terms: CutLoop,
    leaves: Loops,
    load: Conveyor,
    store: Conveyor,
    /// Of one tile's totals.
    totals_bytes: usize,
    from_memory: bool,
    may_have_overflowed: AtomicBool,
}

fn input_bytes(job: &Reduction) -> usize {
    (job.kept.iterations() * job.reduced.iterations()).saturating_mul(job.input.size())
}

/// Removes the first loop if that is long, and else the longest.
fn take_best(loops: &mut Loops) -> Loop {
    let longest = (0..loops.len()).rev().max_by_key(|&level| loops[level].extent.min(LONG_LOOP));
    longest.map_or(Loop::ONCE, |level| loops.remove(level))
}

impl<'a> ReducePlan<'a> {
    fn new(job: &'a Reduction, may_be_narrow: bool, settings: Settings) -> Result<Self> {
        let folds = Folds::new(job, may_be_narrow, settings.tier);
        let (mut tiles, mut leaves) = (job.kept, job.reduced);
        let (kept, reduced) = (take_best(&mut tiles), take_best(&mut leaves));
        let both_long = kept.extent.min(reduced.extent) >= LONG_LOOP;
        let across = if both_long { job.keeps_the_innermost_loop() } else { kept.extent > reduced.extent };
        let total = folds.result.size();
        let (columns, terms) = if across {
            (CutLoop { along: kept, piece: TILE_COLUMNS.min(kept.extent) }, CutLoop { along: reduced, piece: ROWS })
        } else {
            (CutLoop { along: kept, piece: 1 }, CutLoop { along: reduced, piece: LEAF_BYTES / total })
        };
        let input_step = if across { kept.strides[SRC] } else { reduced.strides[SRC] };
        let input = Spacing { step: input_step, ..Spacing::dense(job.input.size()) };
        let output = Spacing { step: kept.strides[DST], ..Spacing::dense(job.output.size()) };
        let cast = |to, from| Formula::copy(to, from).map(Formula::computation);
        let load = Conveyor::new(Spacing::dense(folds.feed.size()), input, cast(folds.feed, job.input)?, settings.tier);
        let store = Conveyor::new(output, Spacing::dense(total), cast(job.output, folds.result)?, settings.tier);
        Ok(Self {
            job,
            folds,
            across,
            columns,
            tiles,
            terms,
            leaves,
            load,
            store,
            totals_bytes: columns.piece * total,
            from_memory: input_bytes(job) >= FOLD_FETCH_BYTES,
            may_have_overflowed: AtomicBool::new(false),
        })
    }

    fn tile_count(&self) -> usize {
        self.columns.pieces() * self.tiles.iterations()
    }

    fn leaf_count(&self) -> usize {
        self.terms.pieces() * self.leaves.iterations()
    }

    /// The bytes for inputs that must be gathered or cast first.
    fn stage_bytes(&self) -> usize {
        let elements = self.columns.piece * self.terms.piece.min(self.terms.along.extent);
        if self.load.changes_nothing() { 0 } else { (elements * self.folds.feed.size()).next_multiple_of(CACHE_LINE) }
    }

    fn tile(&self, number: usize) -> Tile {
        let piece = number % self.columns.pieces();
        let offsets = Cursor::at(&self.tiles, number / self.columns.pieces()).offsets;
        Tile {
            dst: self.job.dst.wrapping_offset(offsets[DST] + self.columns.offset(piece, DST)),
            src: self.job.src.wrapping_offset(offsets[SRC] + self.columns.offset(piece, SRC)),
            columns: self.columns.length(piece),
        }
    }

    unsafe fn fold_leaf(&self, totals: *mut u8, src: *mut u8, columns: usize, terms: usize, stage: *mut u8) {
        let (kernel, rows, count) =
            if self.across { (self.folds.across, terms, columns) } else { (self.folds.along, 1, terms) };
        let step = self.terms.along.strides[SRC];
        let may_have_overflowed = &raw const self.may_have_overflowed;
        let leaf = FoldRows { totals, src, step, rows, count, from_memory: self.from_memory, may_have_overflowed };
        // SAFETY: the caller vouches for the memory; the stage has room for a leaf.
        unsafe {
            if self.load.changes_nothing() {
                return kernel(&leaf);
            }
            let pitch = count * self.folds.feed.size();
            (0..rows).for_each(|row| self.load.run(stage.add(row * pitch), src.offset(row as isize * step), count));
            kernel(&FoldRows { src: stage, step: pitch as isize, from_memory: false, ..leaf });
        }
    }

    /// Lets `produce` write `count` sets of totals, one after the other, and joins them into the first set of `stack`.
    unsafe fn join_pairwise(&self, stack: *mut u8, columns: usize, count: usize, mut produce: impl FnMut(*mut u8)) {
        let set = |depth: usize| stack.wrapping_add(depth * self.totals_bytes);
        let mut depth = 0;
        for number in 0..count {
            produce(set(depth));
            let carries = if number + 1 < count { number.trailing_ones() as usize } else { depth };
            for _ in 0..carries {
                // SAFETY: the stack has a set for each bit of the count, and one more.
                unsafe { (self.folds.join)(set(depth - 1), set(depth), columns) };
                depth -= 1;
            }
            depth += 1;
        }
    }

    unsafe fn fold_leaves(&self, tile: &Tile, leaves: Range<usize>, stack: *mut u8, stage: *mut u8) {
        let pieces = self.terms.pieces();
        let mut piece = leaves.start % pieces;
        let mut cursor = Cursor::at(&self.leaves, leaves.start / pieces);
        let produce = |totals| {
            let src = tile.src.wrapping_offset(cursor.offsets[SRC] + self.terms.offset(piece, SRC));
            // SAFETY: the leaf lies within the input.
            unsafe { self.fold_leaf(totals, src, tile.columns, self.terms.length(piece), stage) };
            piece += 1;
            if piece == pieces {
                piece = 0;
                cursor.advance(&self.leaves);
            }
        };
        // SAFETY: the caller's stack has room for the tree of these leaves.
        unsafe { self.join_pairwise(stack, tile.columns, leaves.len(), produce) }
    }

    unsafe fn write(&self, tile: &Tile, totals: *mut u8) {
        // SAFETY: there is a total for each column of the tile, which is this thread's.
        unsafe {
            (self.folds.finish)(totals, tile.columns);
            self.store.run(tile.dst, totals, tile.columns);
        }
    }
}

struct Tile {
    dst: *mut u8,
    src: *mut u8,
    columns: usize,
}

/// # Safety
/// The job's memory is valid and on the host, and its output is apart from its input and from itself.
pub(crate) unsafe fn reduce(job: &Reduction) -> Result {
    let settings = Settings::for_traffic(input_bytes(job), false);
    // Fewer terms make no eight, so a narrow sum would gain nothing and still pay for its check.
    let may_be_narrow = job.reduced.iterations() >= ROWS;
    let plan = ReducePlan::new(job, may_be_narrow, settings)?;
    // SAFETY: the caller vouches for the job. Its input is as it was after the first run.
    unsafe {
        run(&plan, settings)?;
        if plan.may_have_overflowed.load(Relaxed) {
            run(&ReducePlan::new(job, false, settings)?, settings)
        } else {
            Ok(())
        }
    }
}

unsafe fn run(plan: &ReducePlan<'_>, settings: Settings) -> Result {
    let (tiles, leaves) = (plan.tile_count(), plan.leaf_count());
    let chunk = leaves.div_ceil(settings.tasks.div_ceil(tiles)).next_power_of_two();
    let chunks = leaves.div_ceil(chunk);
    let crew = settings.crew(tiles * chunks);

    let stack_bytes = ((leaves.ilog2() as usize + 2) * plan.totals_bytes).next_multiple_of(CACHE_LINE);
    let thread_bytes = stack_bytes + plan.stage_bytes();
    let partial_bytes = if chunks > 1 { tiles * chunks * plan.totals_bytes } else { 0 };
    let memory = Scratch::on_host(crew.threads * thread_bytes + partial_bytes)?;
    let stack_of = |thread: usize| memory.data().wrapping_add(thread * thread_bytes);
    let totals_bytes = plan.totals_bytes;
    let partial = |unit: usize| stack_of(crew.threads).wrapping_add(unit * totals_bytes);

    let _mode = DefaultFloatMode::enter();
    let shared = Shared(plan);
    // The tiles of one chunk follow each other, since interleaved components share their cache lines.
    split(tiles * chunks, crew, &|thread, units| {
        let (plan, stack) = (shared.get(), stack_of(thread));
        for unit in units {
            let tile = plan.tile(unit % tiles);
            let first = unit / tiles * chunk;
            // SAFETY: each thread has its own stack and stage, and each unit its own results.
            unsafe {
                plan.fold_leaves(&tile, first..leaves.min(first + chunk), stack, stack.add(stack_bytes));
                match chunks {
                    1 => plan.write(&tile, stack),
                    _ => partial(unit).copy_from_nonoverlapping(stack, totals_bytes),
                }
            }
        }
    });
    for number in (0..tiles).take_while(|_| chunks > 1) {
        let tile = plan.tile(number);
        let mut unit = number;
        // SAFETY: the threads have finished.
        unsafe {
            plan.join_pairwise(stack_of(0), tile.columns, chunks, |totals| {
                totals.copy_from_nonoverlapping(partial(unit), totals_bytes);
                unit += tiles;
            });
            plan.write(&tile, stack_of(0));
        }
    }
    Ok(())
}
