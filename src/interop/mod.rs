//! Exchanging memory with other libraries: DLPack, the array interface, and requirements on what comes in.

mod array_interface;
mod buffer;
mod export;
mod import;
mod limits;
mod managed;
#[cfg(feature = "ndarray")]
mod ndarray;
mod requirements;

pub use array_interface::ArrayInterface;
pub(crate) use buffer::Callback;
pub use buffer::{Access, Buffer, Handoff};
pub use dlpack_rs::ffi::{DLManagedTensor, DLManagedTensorVersioned};
pub(crate) use export::{Exporter, export};
pub(crate) use import::describe;
pub(crate) use limits::Limits;
pub use managed::Managed;
pub use requirements::Requirements;
