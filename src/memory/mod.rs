//! Chunks, and the allocators, cache and statistics behind them.

mod allocation;
mod allocator;
mod cache;
mod cgroup;
mod chunk;
mod controls;
mod deferred;
mod host;
mod recent;
mod region;
mod scratch;
mod space;
mod staging;
mod stats;
mod waiting;

pub(crate) use allocation::{Init, Timing};
pub use allocator::{Allocator, Request};
pub use cache::set_cache_limit;
pub(crate) use cgroup::host_capacity;
pub(crate) use chunk::{Block, check_backend};
pub use chunk::{Chunk, DEFAULT_ALIGNMENT};
pub use controls::{set_allocator, set_cache_enabled, set_huge_pages};
pub(crate) use deferred::drain_stream_ordered;
pub use deferred::{drain_deferred_frees, trim};
pub(crate) use scratch::Scratch;
pub(crate) use staging::Staging;
pub use stats::{Stats, reset_peak, stats};
pub use waiting::{deferred_free_count, set_frees_deferred};
