//! Loops, and the boxes that they are cut into. This is geometry only, and every kind of job shares it.

pub(super) mod list;
pub(super) mod nest;
pub(super) mod region;
pub(super) mod tiling;
