//! The vector tiers, and what else is written with one processor's instructions.

mod bytes;
mod cache;
mod gaps;
mod tier;
mod turn;
mod vector;

pub(crate) use bytes::move_bytes;
pub(crate) use cache::{Aligned, Bytes, Writer, prefetch, prefetch_near, publish, write_line, write_line_by_lanes};
pub(crate) use gaps::{WORD_BITS, close_gaps, low_bits, open_gaps};
pub use tier::vector_tier;
pub(crate) use tier::{Instance, Kernel, Tier, vector_tier_c_str};
pub(crate) use turn::{load_columns, turn, unrolled};
pub(crate) use vector::{Baseline, CACHE_LINE, LANE, Vector};
