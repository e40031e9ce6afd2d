//! Copies, fills, casts and elementwise operations.
//!
//! `views` and `chunks` are the calls, and `job` checks them. `run` takes a job to its place, in the order that `overlap`
//! finds safe, unless it is `small`. `cpu` and `gpu` plan and run it there, and `transfer` takes data between them.

pub(super) mod chunks;
pub(super) mod cpu;
pub(super) mod gpu;
pub(super) mod job;
pub(super) mod overlap;
mod run;
mod small;
pub(super) mod transfer;
pub(super) mod views;
