//! Loops, and the boxes that they are cut into. This is geometry only, and every kind of job shares it.

mod flow;
mod list;
pub(super) mod nest;
mod region;
mod tiling;

pub(crate) use flow::{Course, Flow};
pub(crate) use list::List;
pub(crate) use nest::{Cursor, Loop, Loops, MAX_LOOPS, MAX_OPERANDS, Nest, Pointers, shifted};
pub(crate) use region::{Extents, IndexBox, volume};
pub(crate) use tiling::{Exit, Tiling};
