//! Strided views: the descriptor, its transforms, overlap, and the borrowing types of the Rust API.

mod overlap;
mod raw;
mod strided;
mod transform;

pub(crate) use overlap::{Aliasing, SelfOverlap};
pub(crate) use raw::{Footprint, READ_ONLY, checked_rank};
pub use raw::{MAX_RANK, RawView};
pub use strided::{Strided, View, ViewMut};
