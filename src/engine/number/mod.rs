//! Casts and arithmetic on one element, and their kernels over adjacent ones.
//!
//! A `formula` says what is to be done, and `rules` how. A `program` of `step`s does it on the host.

pub(super) mod conveyor;
mod exact;
pub(super) mod formula;
mod kernels;
pub(super) mod minifloat;
pub(super) mod op;
pub(super) mod program;
pub(super) mod rules;
pub(super) mod step;
