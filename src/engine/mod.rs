//! The one engine behind every copy, fill, cast and elementwise operation.
//!
//! `job` checks a request, `dispatch` resolves overlap and decides where it runs, `plan` reduces it to a loop nest,
//! and `cpu`, `gpu` or `transfer` run that.

mod chunks;
mod cpu;
mod dispatch;
mod gpu;
mod job;
mod plan;
#[cfg(test)]
mod tests;
mod transfer;
mod views;

pub use chunks::broadcast;
pub(crate) use chunks::{broadcast_shared, check_pair, copy_chunk, copy_if_small, fill_chunk};
pub(crate) use cpu::vector_tier_c_str;
pub use cpu::{thread_count, vector_tier};
pub(crate) use dispatch::{copy, copy_all, copy_by, eval, eval_if};
pub(crate) use gpu::can_reach as gpu_can_reach;
pub use job::{Op, Scalar};
pub(crate) use transfer::Peering;
