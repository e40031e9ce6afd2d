//! Chunks, and the allocators, cache and statistics behind them.

mod allocation;
mod cache;
mod chunk;
mod deferred;
mod host;
mod recent;
mod space;
mod staging;

pub(crate) use allocation::Init;
pub use cache::{set_cache_enabled, set_cache_limit, trim};
pub(crate) use chunk::Block;
pub use chunk::{Chunk, DEFAULT_ALIGNMENT};
pub use deferred::{deferred_free_count, drain_deferred_frees};
pub use space::{Stats, reset_peak, stats};
pub(crate) use staging::Staging;
