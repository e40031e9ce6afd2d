//! Batches in HDF5 files. `docs/format.md` describes what is stored.
//!
//! HDF5's ABI, and its tie to one MPI, differ between installs. So it is reached through a [table](table::Hdf5Calls) that
//! `aether/hdf5.h` fills in with the program's own.

mod checksum;
mod contents;
mod draft;
mod format;
mod hdf5;
mod load;
mod outline;
mod save;
mod table;
mod window;

pub(crate) use contents::{Checkpoint, Contents};
pub(crate) use format::{Attribute, Value};
pub(crate) use hdf5::Hdf5;
pub(crate) use outline::Section;
pub(crate) use save::save;
pub(crate) use table::Hdf5Calls;
