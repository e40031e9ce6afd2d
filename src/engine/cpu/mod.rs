//! Does a job on the host.
//!
//! `plan` prepares it. Long runs then go through `runs`, and everything else through `tiles`, as `tiling` has cut it.
//! Both are written once over small kernels that `tier` compiles for each instruction set: `cells` and `shuffle` change
//! a layout, a `program` of `map` kernels computes, and `bypass` writes past the cache.
//!
//! The other kinds of job share the threads and the tiers: `indexed`, `counting`, `mask`, `sort`, `reduce` and
//! `records`.

mod cells;
mod counting;
mod folds;
mod indexed;
mod leaders;
mod lookahead;
mod mask;
mod matrices;
mod plan;
mod records;
mod reduce;
mod runs;
mod shuffle;
mod sort;
mod spans;
mod tiles;

pub(super) use counting::bin;
pub(super) use indexed::{check_indices, move_by_index};
pub(super) use leaders::elect_leaders;
pub(super) use mask::Census;
#[cfg(test)]
pub(super) use plan::{Nested, Trivial};
pub(super) use plan::{Plan, run};
pub(super) use records::convert_records;
pub(super) use reduce::reduce;
pub(super) use runs::broadcast;
pub(super) use sort::argsort;
