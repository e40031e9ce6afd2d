//! GPUs, streams and events, over the CUDA driver. It is opened at first need, and no other module names it.
//!
//! We run inside other people's CUDA programs, so every call uses a device's primary context and leaves the
//! thread's current context as it was.

mod code;
mod driver;
mod event;
mod faults;
mod gpu;
mod graph;
mod memory;
mod module;
mod order;
mod owned_stream;
mod peer;
mod queue;
mod queues;
mod stream;
mod sys;
mod texture;

pub use event::Event;
pub(crate) use gpu::{Gpu, GpuSet, MAX_GPUS, host_shares_managed_memory, start_first_gpu};
pub use gpu::{Properties, device_count, properties};
pub(crate) use memory::{allocate_pinned, free_pinned};
pub use module::warm_up;
pub(crate) use module::{Launch, Module};
pub use order::Order;
pub use owned_stream::OwnedStream;
pub use peer::{Route, route};
pub(crate) use queue::{Queue, Rows};
pub(crate) use queues::Queues;
pub use stream::Stream;
pub use texture::Texture;
