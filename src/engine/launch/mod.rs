//! What the launches of every kind of job share.

mod arguments;
pub(super) mod layout;

use crate::cuda::{Launch, Module};
pub(crate) use arguments::{
    BoxLoop, BoxSide, CellAxis, Conversion, Coordinates, Dense, Divisor, ElectionArgument, Fill, Imaging, IndexCheck,
    IndexRange, IndexedArgument, Interval, KernelFormula, KernelNest, Keying, LaneArgument, Listing, MAX_AXES,
    MAX_LANES, NumberKind, OUTER_CELLS, PATTERN_BYTES, PATTERN_WORDS, ReduceStage, RowLoop, RowStage, Straying,
    THREAD_BYTES, THREADS, TILE_TERMS, Tiled, Turn, TurnSide, Type, WARP, WIDEST_NARROW, WINDOW_BYTES, WORD_BYTES,
    Walk, Window,
};
pub(crate) use layout::{Layout, PACK_BYTES, alignment, for_each_part, padded, word_of};

const MOST_BLOCKS: usize = 1 << 20;

/// For a kernel whose blocks stride over the work, so that fewer than `blocks` also do.
pub(super) fn launch_of(module: Module, kernel: &'static str, blocks: usize, shared_bytes: usize) -> Launch {
    Launch { module, kernel, blocks: blocks.min(MOST_BLOCKS), threads: THREADS, shared_bytes }
}
