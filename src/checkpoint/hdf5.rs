//! A file that is open through the table of HDF5's calls.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ops::Range;
use std::path::Path;
use std::ptr::null;

use super::table::{Hdf5Calls, Object};
use crate::error::{Error, Result, ensure, error};

/// What a visit has found.
pub(super) struct Entry {
    pub name: String,
    pub object: Object,
    /// The values of an attribute.
    pub bytes: Vec<u8>,
}

/// Appends to a `Vec<Entry>`. A name that is not UTF-8 could not be asked for, and is passed over.
unsafe extern "C" fn collect(entries: *mut c_void, name: *const c_char, object: *const Object, data: *const c_void) {
    // SAFETY: the table passes on the list that `File::visit` gave it, with a C string and the object's values.
    unsafe {
        let Ok(name) = CStr::from_ptr(name).to_str() else { return };
        let object = *object;
        let length = object.bytes().filter(|_| !data.is_null());
        let bytes = length.map_or(&[][..], |length| std::slice::from_raw_parts(data.cast(), length));
        (*entries.cast::<Vec<Entry>>()).push(Entry { name: name.into(), object, bytes: bytes.into() });
    }
}

/// HDF5 wraps a failure of the system in a paragraph of addresses and offsets.
fn failure(cause: &CStr) -> Error {
    let cause = cause.to_string_lossy();
    let errno = cause.rsplit_once("errno = ").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
    match errno {
        Some(libc::EAGAIN) => error!(File, "it is locked: another program has it open for writing"),
        Some(errno) => Error::of_io(std::io::Error::from_raw_os_error(errno)),
        None if cause.contains("file signature not found") => error!(File, "it is not an HDF5 file"),
        None => error!(File, "HDF5 reports: {cause}"),
    }
}

/// Calls a function of the table, and turns its answer into a result.
macro_rules! call {
    ($hdf5:expr, $function:ident($($argument:expr),+)) => {{
        let function = $hdf5.0.$function.ok_or_else(|| error!(InvalidArgument, "a function of HDF5's table is null"))?;
        let cause = function($($argument),+);
        if cause.is_null() { Ok(()) } else { Err(failure(CStr::from_ptr(cause))) }
    }};
}

fn c_string(text: impl AsRef<[u8]>) -> Result<CString> {
    CString::new(text.as_ref()).map_err(|_| error!(InvalidArgument, "a name holds a NUL"))
}

/// A table whose functions do what it says of them.
#[derive(Clone, Copy)]
pub(crate) struct Hdf5(Hdf5Calls);

impl Hdf5 {
    /// # Safety
    /// That is so.
    pub(crate) unsafe fn new(calls: Hdf5Calls) -> Self {
        Self(calls)
    }

    pub(super) fn is_parallel(&self) -> bool {
        self.0.is_parallel
    }

    pub(super) fn create(self, name: &Path) -> Result<File> {
        let name = c_string(name.as_os_str().as_encoded_bytes())?;
        let mut id = 0;
        // SAFETY: both are live locals.
        unsafe { call!(self, create(name.as_ptr(), &raw mut id)) }?;
        Ok(File { hdf5: self, id })
    }

    pub(super) fn open(self, name: &Path, access: Access) -> Result<File> {
        let name = c_string(name.as_os_str().as_encoded_bytes())?;
        let writes = !matches!(access, Access::Read);
        let communicator = if let Access::WriteTogether(context) = &access { context } else { null() };
        let mut id = 0;
        // SAFETY: all are live locals.
        unsafe { call!(self, open(name.as_ptr(), writes, communicator, &raw mut id)) }?;
        Ok(File { hdf5: self, id })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    Write,
    /// With the processes of the communicator that has this context.
    WriteTogether(*mut c_void),
}

pub(super) struct File {
    hdf5: Hdf5,
    id: i64,
}

impl File {
    /// Unlike dropping, it reports a failure.
    pub(super) fn close(self) -> Result {
        std::mem::ManuallyDrop::new(self).end()
    }

    fn end(&mut self) -> Result {
        // SAFETY: the file is open, and neither caller uses it again.
        unsafe { call!(self.hdf5, close(self.id)) }
    }

    pub(super) fn add(&self, path: &str, object: &Object) -> Result {
        let path = c_string(path)?;
        // SAFETY: the file is open, and the rest is borrowed.
        unsafe { call!(self.hdf5, add(self.id, path.as_ptr(), object)) }
    }

    pub(super) fn set_attribute(&self, path: &str, name: &str, object: &Object, bytes: &[u8]) -> Result {
        ensure!(object.bytes() == Some(bytes.len()), Internal, "an attribute's values do not fit its shape");
        let path = c_string(path)?;
        let name = c_string(name)?;
        // SAFETY: the file is open, and the bytes are the object's.
        unsafe { call!(self.hdf5, set_attribute(self.id, path.as_ptr(), name.as_ptr(), object, bytes.as_ptr().cast())) }
    }

    pub(super) fn read(&self, path: &str, object: &Object, rows: Range<usize>, bytes: &mut [u8]) -> Result {
        // SAFETY: the bytes are borrowed for writing.
        unsafe { self.move_rows(path, object, rows, false, bytes) }
    }

    pub(super) fn write(&self, path: &str, object: &Object, rows: Range<usize>, bytes: &[u8]) -> Result {
        // SAFETY: the bytes are borrowed, and a write only reads them.
        unsafe { self.move_rows(path, object, rows, true, std::ptr::from_ref(bytes).cast_mut()) }
    }

    /// # Safety
    /// The bytes can be read if the file is written, and else be written.
    unsafe fn move_rows(
        &self,
        path: &str,
        object: &Object,
        rows: Range<usize>,
        writes: bool,
        bytes: *mut [u8],
    ) -> Result {
        let first = rows.start as u64;
        let count = rows.len() as u64;
        ensure!(object.bytes_of_rows(count) == Some(bytes.len()), Internal, "a window does not fit its rows");
        let path = c_string(path)?;
        // SAFETY: the file is open, and the bytes are those of the rows.
        unsafe { call!(self.hdf5, move_rows(self.id, path.as_ptr(), object, first, count, writes, bytes.cast())) }
    }

    pub(super) fn members(&self, path: &str) -> Result<Vec<Entry>> {
        // SAFETY: the file is open, and the visitor is the one that `collect` expects.
        Self::visit(path, |path, entries| unsafe {
            call!(self.hdf5, visit_members(self.id, path, Some(collect), entries))
        })
    }

    pub(super) fn attributes(&self, path: &str) -> Result<Vec<Entry>> {
        // SAFETY: as in `members`.
        Self::visit(path, |path, entries| unsafe {
            call!(self.hdf5, visit_attributes(self.id, path, Some(collect), entries))
        })
    }

    fn visit(path: &str, call: impl FnOnce(*const c_char, *mut c_void) -> Result) -> Result<Vec<Entry>> {
        let path = c_string(path)?;
        let mut entries = Vec::<Entry>::new();
        call(path.as_ptr(), (&raw mut entries).cast())?;
        Ok(entries)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        _ = self.end();
    }
}
