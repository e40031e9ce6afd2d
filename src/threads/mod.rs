//! The threads of large host jobs: the pool, its size, and the CPUs that it may use.

mod float_mode;
mod openmp;
mod pool;
mod workers;

pub(crate) use float_mode::DefaultFloatMode;
pub(crate) use pool::{Crew, Shared, split, watch};
pub use workers::{set_thread_count, thread_count};
