//! Strided views: the descriptor, its transforms, overlap, and the borrowing types of the Rust API.

mod overlap;
mod raw;
mod split;
mod strided;
mod transform;
mod typed;

pub(crate) use overlap::{Aliasing, SelfOverlap};
pub(crate) use raw::{Footprint, READ_ONLY, checked_rank};
pub use raw::{MAX_RANK, RawView};
pub use strided::{Strided, View, ViewMut};
pub(crate) use transform::nesting_key;
pub use typed::{Typed, TypedView, TypedViewMut};
