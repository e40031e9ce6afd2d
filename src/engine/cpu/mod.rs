//! Does a job on the host.
//!
//! `plan` prepares it. Long runs then go through `runs`, and everything else through `tiles`, as `tiling` has cut it.
//! Both are written once over small kernels that `tier` compiles for each instruction set: `cells` and `shuffle` change
//! a layout, a `program` of `map` kernels computes, and `bypass` writes past the cache.
//!
//! The other kinds of job share the threads and the tiers: `indexed`, `counting`, `mask`, `sort`, `reduce` and
//! `records`.

mod bypass;
mod cells;
mod conveyor;
mod counting;
mod exact;
mod folds;
mod indexed;
mod leaders;
mod lookahead;
mod map;
mod mask;
mod matrices;
mod number;
mod plan;
mod program;
mod records;
mod reduce;
mod runs;
mod shuffle;
mod sort;
mod spans;
mod step;
mod tier;
mod tiles;
mod tiling;
mod tuning;
mod vector;

pub(super) use counting::bin;
pub(super) use indexed::{check_indices, move_by_index};
pub(super) use leaders::elect_leaders;
pub(super) use mask::Census;
#[cfg(test)]
pub(super) use plan::{Nested, Trivial};
pub(super) use plan::{Plan, move_bytes, run};
pub(super) use records::convert_records;
pub(super) use reduce::reduce;
pub(super) use runs::broadcast;
pub(super) use sort::argsort;
#[cfg(test)]
pub(super) use tier::Tier;
pub use tier::vector_tier;
pub(crate) use tier::vector_tier_c_str;
#[cfg(test)]
pub(super) use tiling::Exit;
pub(super) use tuning::is_small;
#[cfg(test)]
pub(super) use tuning::{FORCED, Forced};
