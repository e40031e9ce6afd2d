//! Batched numeric data on hosts and GPUs: holding it, and moving it between layouts, devices and libraries.
//!
//! | Type | What it is |
//! |---|---|
//! | [`Chunk`] | Untyped bytes on one [`Device`]. |
//! | [`View`], [`ViewMut`] | Borrowed, strided elements. Copies, casts and arithmetic work on these. |
//! | [`TypedView`], [`TypedViewMut`] | The same on the host with a known type and rank, for indexing and iterating. |
//! | [`Array`] | A growable struct of arrays, optionally mirrored on a GPU. |
//! | [`Batch`], [`RecordLayout`] | Named columns of mixed types that are sorted and filtered together; the structs that they come from. |
//! | [`Buffer`] | A view with shared ownership, to and from DLPack. |
//! | [`PartitionedArray`], [`ReplicaSet`] | Data split over devices, or repeated on them. |
//! | [`Group`], [`Halo`] | Processes that scatter, gather and migrate samples over a [`Communicator`]; ghosts of their samples. |
//! | [`Domain`], [`Cells`] | A box that turns positions into owners, ghosts and cells. |
//!
//! Every call that may touch a GPU takes an [`Order`]. Without streams, that is [`Order::BLOCKING`].
//!
//! ```
//! use aether::{Array, DType, Device, Item, Op, Order, Side, View};
//!
//! // Two interleaved f32 points become a struct of f64 arrays, and are doubled.
//! let points = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
//! let mut array = Array::new(Item::new(DType::F64, &[3])?, 2, Device::CPU)?;
//! let mut planes = array.view_mut(Side::Host)?;
//! planes.copy_from(View::new(&points, &[2, 3])?.permute(&[1, 0])?, Order::BLOCKING)?;
//! planes.update(Op::Scale, None, 2.0, Order::BLOCKING)?;
//! assert_eq!(array.view(Side::Host)?.select(0, 1)?.to_vec::<f64>()?, [4.0, 10.0]);
//! # Ok::<(), aether::Error>(())
//! ```
//!
//! Safe code cannot alias a view that writes:
//!
//! ```compile_fail,E0502
//! # use aether::{Chunk, DType, Device, Order};
//! let mut chunk = Chunk::zeroed(Device::CPU, 64)?;
//! let reader = chunk.view(DType::F64, &[8])?;
//! chunk.view_mut(DType::F64, &[8])?.copy_from(reader, Order::BLOCKING)?;
//! # Ok::<(), aether::Error>(())
//! ```
//!
//! Nor can it queue work that would outlive a borrow:
//!
//! ```compile_fail,E0133
//! let order = aether::Order::queued(aether::Stream::DEFAULT);
//! ```

#[cfg(not(all(target_os = "linux", target_pointer_width = "64", target_endian = "little")))]
compile_error!("aether needs 64-bit little-endian Linux");

// Each module uses only those before it; the blank lines keep rustfmt from sorting them.
mod error;
mod fork;
mod hook;
mod loader;

mod bound;
mod device;
mod dtype;

pub mod trace;

pub mod cuda;

pub mod memory;

mod view;

mod threads;

mod engine;

mod storage;

mod array;

mod record;

mod interop;

mod batch;

mod residency;

mod group;

mod domain;

mod checkpoint;

mod compat;

mod capi;

#[cfg(test)]
mod tests;

pub use array::{Array, Side};
pub use batch::{Batch, Chosen, SortKey};
pub use cuda::{Event, Order, OwnedStream, Route, Stream, Texture};
pub use device::{Device, DeviceKind};
pub use domain::{Axis, Cells, Domain, Placement};
pub use dtype::{DType, Element};
pub use engine::{Op, Reduce, Rounding, Scalar, broadcast, vector_tier};
pub use error::{Error, ErrorKind, Result};
pub use group::{Communicator, Group, Halo, Offset, Ticket};
pub use half::{bf16, f16};
pub use interop::{
    Access, ArrayInterface, Buffer, DLManagedTensor, DLManagedTensorVersioned, Handoff, Managed, Requirements,
};
pub use memory::{Chunk, DEFAULT_ALIGNMENT};
pub use record::{Field, RecordLayout};
pub use residency::{Partition, PartitionedArray, ReplicaSet, Schedule, StreamTransport, Transport};
pub use storage::{CAPACITY_QUANTUM, Item};
pub use threads::{set_thread_count, thread_count};
pub use view::{MAX_RANK, RawView, Strided, Typed, TypedView, TypedViewMut, View, ViewMut};
