//! The vector tiers, and what else is written with one processor's instructions.

pub(super) mod bytes;
pub(super) mod cache;
pub(super) mod tier;
pub(super) mod vector;
