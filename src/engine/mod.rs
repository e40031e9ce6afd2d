//! The one engine behind every job on views.
//!
//! `map`, `indexed`, `sort`, `reduce`, `segments`, `records` and `positions` are the kinds of job, each with its checks,
//! its host kernels and its launches. `place` decides where any of them runs. The rest is what they share.

mod indexed;
mod launch;
mod layout;
mod loops;
mod map;
mod number;
mod parts;
mod place;
mod positions;
mod records;
mod reduce;
mod segments;
mod simd;
mod site;
mod sort;
#[cfg(test)]
mod tests;
mod tuning;
mod usual;

pub(crate) use indexed::compact::{Compaction, Survivors, shift_rows};
pub(crate) use indexed::deposit::{Tally, is_narrow_float};
pub(crate) use indexed::indices::{check_index_list, check_list, position_dtype};
pub(crate) use indexed::job::{Indices, Movement};
pub(crate) use launch::{CellAxis, Interval, MAX_AXES, OUTER_CELLS};
pub(crate) use loops::{launch_loop, place_loop};
pub use map::chunks::broadcast;
pub(crate) use map::chunks::{broadcast_shared, check_pair, copy_chunk, copy_if_small, fill_chunk};
pub(crate) use map::cpu::copy_on_host;
pub(crate) use map::transfer::Peering;
pub(crate) use map::views::{HostCopy, check_cast, check_dtypes, check_place, copy, copy_all, eval};
pub use number::{Op, Reduce, Rounding, Scalar};
pub(crate) use parts::Row;
pub(crate) use positions::{Image, Periods};
pub(crate) use records::job::Direction;
pub(crate) use records::small::SmallRecords;
pub(crate) use records::{Pairing, swapped_bytes};
pub use simd::vector_tier;
pub(crate) use simd::vector_tier_c_str;
pub(crate) use site::{Form, Held, Site};
pub(crate) use sort::check_bins;
