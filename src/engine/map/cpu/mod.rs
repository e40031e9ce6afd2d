//! Does a job on the host.
//!
//! `plan` prepares it. Long runs then go through `runs`, a flow through `flows`, and everything else through `tiles`.
//! They share small kernels: `cells` and `shuffle` change a layout, and a program computes.

mod cells;
mod flows;
mod lookahead;
mod matrices;
mod plan;
mod runs;
mod shuffle;
mod spans;
mod tiles;

pub(super) use cells::Move;
pub(super) use lookahead::Progress;
pub(super) use matrices::{Axis, Shape};
#[cfg(test)]
pub(crate) use plan::{NestCut, Nested, Trivial};
pub(crate) use plan::{Plan, run};
pub(crate) use runs::copy_on_host;
