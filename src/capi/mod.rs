//! The C API: argument conversion only. cbindgen writes `include/aether/c_api.h` from it.
//!
//! Every function has one safety condition, the conventions at the top of that header (kept in `cbindgen.toml`):
//! a pointer is null or valid for what the function says, and a handle is live and not used in a conflicting way.
//! "The conventions" in a safety comment means that.
// Some constants exist only for the header.
#![allow(dead_code)]
#![allow(non_camel_case_types, unreachable_pub, clippy::missing_safety_doc, clippy::too_many_arguments)]

mod array;
mod batch;
mod buffer;
mod checkpoint;
mod chunk;
mod communicator;
mod compat;
mod cuda;
mod domain;
mod ffi;
mod group;
mod halo;
mod indexed;
mod library;
mod loops;
mod memory;
mod mpi_partition;
mod partition;
mod record;
mod trace;
mod transport;
mod types;
mod view;
