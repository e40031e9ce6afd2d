//! The table of HDF5's calls, as C sees it.
// cbindgen writes only public items to the header, and some exist for the header alone.
#![allow(unreachable_pub, dead_code)]

use std::ffi::{c_char, c_void};

/// What an object in a file is, or what each element of it is.
pub type ObjectKind = i32;
/// Anything that is not listed here.
pub const AETHER_HDF5_OTHER: ObjectKind = 0;
/// A group.
pub const AETHER_HDF5_GROUP: ObjectKind = 1;
/// A string.
pub const AETHER_HDF5_TEXT: ObjectKind = 2;
/// A signed integer.
pub const AETHER_HDF5_INT: ObjectKind = 3;
/// An unsigned integer.
pub const AETHER_HDF5_UINT: ObjectKind = 4;
/// An IEEE float.
pub const AETHER_HDF5_FLOAT: ObjectKind = 5;
/// The upper half of an f32.
pub const AETHER_HDF5_BFLOAT: ObjectKind = 6;
/// Two floats, named `r` and `i`.
pub const AETHER_HDF5_COMPLEX: ObjectKind = 7;
/// An enumeration of `FALSE` and `TRUE`.
pub const AETHER_HDF5_BOOL: ObjectKind = 8;
/// Opaque bytes.
pub const AETHER_HDF5_BYTES: ObjectKind = 9;

/// A member of an HDF5 group, or an attribute. In memory its elements are little-endian and row-major.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Object {
    /// One of the `AETHER_HDF5_` values.
    pub kind: ObjectKind,
    /// The number of modes.
    pub rank: i32,
    /// The bytes of an element; for a string, with its NUL.
    pub element_size: usize,
    /// The extent of each mode, as far as they fit.
    pub shape: [u64; 8],
    /// A chunk's extent along the first mode, or 0.
    pub chunk_rows: u64,
}

/// Is told of a member, or of an attribute and its values. The pointers last for the call.
pub type Visit =
    Option<unsafe extern "C" fn(visitor: *mut c_void, name: *const c_char, object: *const Object, data: *const c_void)>;

/// What the library needs of HDF5. `aether/hdf5.h` fills it in.
///
/// Each function returns null, or the cause of its failure, and prints nothing. A `file` is an `hid_t`, and a `path`
/// leads from its root to an object. The functions run on the thread that calls the library.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Hdf5Calls {
    /// Whether `open` takes a communicator.
    pub is_parallel: bool,
    /// Makes an empty file, in place of the one that is there.
    pub create: Option<unsafe extern "C" fn(name: *const c_char, file: *mut i64) -> *const c_char>,
    /// Opens a file: collectively, unless the pointer to the context of an `aether_communicator` is null.
    pub open: Option<
        unsafe extern "C" fn(
            name: *const c_char,
            writes: bool,
            communicator: *const *mut c_void,
            file: *mut i64,
        ) -> *const c_char,
    >,
    /// Closes it, as collectively as it was opened.
    pub close: Option<unsafe extern "C" fn(file: i64) -> *const c_char>,
    /// Adds a group, or a contiguous dataset whose room is set aside and not filled.
    pub add: Option<unsafe extern "C" fn(file: i64, path: *const c_char, object: *const Object) -> *const c_char>,
    /// Adds an attribute, or overwrites one of the same type and shape.
    pub set_attribute: Option<
        unsafe extern "C" fn(
            file: i64,
            path: *const c_char,
            name: *const c_char,
            object: *const Object,
            data: *const c_void,
        ) -> *const c_char,
    >,
    /// Reads or writes `count` rows of a dataset, without the other processes.
    pub move_rows: Option<
        unsafe extern "C" fn(
            file: i64,
            path: *const c_char,
            object: *const Object,
            first: u64,
            count: u64,
            writes: bool,
            data: *mut c_void,
        ) -> *const c_char,
    >,
    /// Visits the members of a group, in the order of their making where that is known, and else of their names.
    pub visit_members: Option<
        unsafe extern "C" fn(file: i64, path: *const c_char, visit: Visit, visitor: *mut c_void) -> *const c_char,
    >,
    /// Visits the attributes of an object that are numbers or one string.
    pub visit_attributes: Option<
        unsafe extern "C" fn(file: i64, path: *const c_char, visit: Visit, visitor: *mut c_void) -> *const c_char,
    >,
}

impl Object {
    /// Empty if it has more modes than fit.
    pub(super) fn extents(&self) -> &[u64] {
        self.shape.get(..self.rank as usize).unwrap_or_default()
    }

    /// The bytes of so many rows, where a scalar is one row.
    pub(super) fn bytes_of_rows(&self, rows: u64) -> Option<usize> {
        let factors = self.shape.get(..self.rank as usize)?.iter().skip(1).chain([&rows]);
        factors.copied().try_fold(self.element_size, |bytes, factor| bytes.checked_mul(factor as usize))
    }

    pub(super) fn bytes(&self) -> Option<usize> {
        self.bytes_of_rows(self.extents().first().copied().unwrap_or(1))
    }
}
