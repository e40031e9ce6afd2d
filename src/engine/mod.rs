//! The one engine behind every copy, fill, cast and elementwise operation.
//!
//! `formula` and `job` check a request, and `dispatch` decides where it runs, in the order that `overlap` finds safe.
//! `nest` reduces its layouts to loops. `cpu` and `gpu` plan and run those, and `transfer` takes data between them.
//!
//! `indexed`, `ordering`, `reduce` and `records` are sibling kinds of job. Each runs at one `site`.

mod chunks;
mod cpu;
mod deposit;
mod dispatch;
mod gpu;
mod indexed;
mod indices;
mod job;
mod launch;
mod layout;
mod number;
mod ordering;
mod overlap;
mod parts;
mod records;
mod reduce;
mod simd;
mod site;
#[cfg(test)]
mod tests;
mod transfer;
mod tuning;
mod views;

pub use chunks::broadcast;
pub(crate) use chunks::{broadcast_shared, check_pair, copy_chunk, copy_if_small, fill_chunk};
pub(crate) use deposit::{Tally, is_narrow_float};
pub(crate) use gpu::can_reach as gpu_can_reach;
pub(crate) use indexed::Movement;
pub(crate) use indices::{Indices, check_index_list, check_list, position_dtype};
pub use number::op::{Op, Reduce, Rounding, Scalar};
pub(crate) use ordering::check_bins;
pub(crate) use records::{Direction, Pairing, swapped_bytes};
pub use simd::tier::vector_tier;
pub(crate) use simd::tier::vector_tier_c_str;
pub(crate) use site::Site;
pub(crate) use transfer::Peering;
pub(crate) use views::{HostCopy, check_cast, check_dtypes, check_place, copy, copy_all, eval};
