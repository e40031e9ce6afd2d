//! GPUs, streams and events, over the CUDA driver. It is opened at first need, and no other module names it.
//!
//! We run inside other people's CUDA programs, so every call uses a device's primary context and leaves the
//! thread's current context as it was.

mod driver;
mod gpu;
mod lanes;
mod memory;
mod module;
mod order;
mod peer;
mod queue;
mod stream;
mod texture;

pub(crate) use gpu::{Gpu, GpuSet, MAX_GPUS};
pub use gpu::{Properties, device_count, properties};
pub(crate) use lanes::Lanes;
pub(crate) use memory::{allocate_pinned, free_pinned};
pub(crate) use module::Launch;
pub use module::warm_up;
pub use order::Order;
pub use peer::{Route, route};
pub(crate) use queue::{Queue, Rows};
pub use stream::{Event, OwnedStream, Stream};
pub use texture::Texture;
