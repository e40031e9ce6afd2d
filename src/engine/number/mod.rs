//! Casts and arithmetic on one element, and their kernels over adjacent ones.
//!
//! A `formula` says what is to be done, and `rules` how. A `program` of `step`s does it on the host.

mod conveyor;
mod exact;
mod formula;
mod kernels;
mod minifloat;
mod op;
mod program;
mod rules;
mod step;

pub(crate) use conveyor::{Conveyor, Spacing, copy_row};
pub(crate) use formula::{Computation, Formula, Operation};
pub(crate) use kernels::{Bf16, F16, Scaling, read_terms};
pub(crate) use minifloat::Minifloat;
pub use op::{Op, Reduce, Rounding, Scalar};
pub(crate) use program::Program;
pub(crate) use rules::{Arithmetic, Number};
pub(crate) use step::Step;
