//! Record layouts.

use std::ffi::{c_char, c_void};

use super::ffi::{boxed, free, guard, input, list, order, produce, text};
use super::types::{aether_flags, aether_status, aether_stream};
use crate::engine::Direction;
use crate::record::intern_name;
use crate::{Device, Field, Item, RawView, RecordLayout, Result};

/// A member of a record, or a column of a batch. One that is filled in by hand must start zeroed.
#[repr(C)]
pub struct aether_field {
    /// UTF-8, and not empty.
    pub name: *const c_char,
    /// Its type and shape. In a record the components are row-major with no gaps, and need no alignment.
    pub item: Item,
    /// In bytes, from the start of a record. A batch ignores it.
    pub offset: usize,
    /// Whether each number in a record has its most significant byte first. A batch ignores it.
    pub big_endian: bool,
}

/// A C struct or a file's row: its size and its fields. Bytes that belong to no field are padding, which is never
/// written.
pub struct aether_record_layout(RecordLayout);

/// Records that follow each other in memory.
#[repr(C)]
pub struct aether_records {
    /// What each is.
    pub layout: *const aether_record_layout,
    /// The first one. It may be null if there is none.
    pub data: *mut c_void,
    /// How many there are.
    pub count: usize,
    /// Where they are.
    pub device: Device,
}

/// The layout of the records, and a row of bytes for each.
///
/// # Safety
/// The conventions.
pub(super) unsafe fn rows<'a>(records: *const aether_records) -> Result<(&'a RecordLayout, RawView)> {
    // SAFETY: by the conventions, the struct and its layout are null or live.
    unsafe {
        let &aether_records { layout, data, count, device } = input(records, "records")?;
        let layout = &input(layout, "records.layout")?.0;
        Ok((layout, layout.rows(data.cast(), device, count)?))
    }
}

/// Gives a copy of a name that lasts as long as the process, for a field that outlives its own. Equal names share one.
/// Batches and layouts copy their names, and do not need it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_name_intern(name: *const c_char, out: *mut *const c_char) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_name_intern", out, || Ok(intern_name(text(name, "")?).as_ptr())) }
}

/// Describes records of `size` bytes. The fields have distinct names, and lie within the record. If some
/// overlap, as in a union, the records can only be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_record_layout_create(
    size: usize,
    fields: *const aether_field,
    count: usize,
    out: *mut *mut aether_record_layout,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_record_layout_create", out, || {
            let convert = |field: &aether_field| {
                Ok(Field {
                    big_endian: field.big_endian,
                    ..Field::new(text(field.name, "")?, field.offset, field.item)
                })
            };
            let fields = list(fields, count, "fields")?.iter().map(convert).collect::<Result<_>>()?;
            RecordLayout::new(size, fields).map(aether_record_layout).map(boxed)
        })
    }
}

/// Frees the layout. Queued work does not need it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_record_layout_free(layout: *mut aether_record_layout) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(layout) }
}

/// Copies each field of the records to its column in one pass, with a cast if their dtypes differ; a real number does
/// not become a complex one. There is a column for each field, with its modes and then the samples. The columns are all
/// in one place, and the records in any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_records_unpack(
    columns: *const RawView,
    count: usize,
    records: *const aether_records,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_records_unpack", || unsafe {
        let (layout, rows) = rows(records)?;
        layout.convert(Direction::ToColumns, &rows, list(columns, count, "columns")?, order(stream, flags)?)
    })
}

/// The reverse of `aether_records_unpack`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_records_pack(
    records: *const aether_records,
    columns: *const RawView,
    count: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_records_pack", || unsafe {
        let (layout, rows) = rows(records)?;
        layout.convert(Direction::ToRecords, &rows, list(columns, count, "columns")?, order(stream, flags)?)
    })
}
