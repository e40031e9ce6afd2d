//! Checkpoints.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null;

use super::batch::aether_batch;
use super::ffi::{boxed, chosen_columns, free, guard, input, input_mut, list, order, produce, text, writable};
use super::group::aether_group;
use super::record::aether_field;
use super::types::{aether_flags, aether_status, aether_stream};
use crate::checkpoint::{Attribute, Checkpoint, Contents, Hdf5, Hdf5Calls, Section, Value, save};
use crate::error::{ensure, error};
use crate::{DType, Device, Group, Item, RawView, Result, ViewMut};

/// Text or numbers that describe a section, such as its step, time or box. One that is filled in by hand must start
/// zeroed.
#[repr(C)]
pub struct aether_attribute {
    /// UTF-8, and not empty. Names that start with `aether_` are reserved.
    pub name: *const c_char,
    /// UTF-8, or null for numbers.
    pub text: *const c_char,
    /// The type and shape of the numbers: bools, integers, complex numbers, or floats of 16 bits or more.
    pub item: Item,
    /// The numbers, row-major in host memory.
    pub data: *const c_void,
}

/// What one HDF5 group of a checkpoint is to hold.
#[repr(C)]
pub struct aether_section {
    /// The group's path in the file, such as `atoms` or `/run/PartType1`.
    pub location: *const c_char,
    /// Each column becomes a dataset of the owned samples. No name holds a slash or is one dot. It may be null.
    pub batch: *const aether_batch,
    /// Those of the first process are saved.
    pub attributes: *const aether_attribute,
    /// Their number.
    pub attribute_count: usize,
}

/// What `aether_checkpoint_list` reports of an HDF5 group. The lists last as long as the checkpoint.
#[repr(C)]
pub struct aether_section_info {
    /// Its datasets of numbers that have 1 to 8 modes, as `aether_batch_create` takes them.
    pub columns: *const aether_field,
    /// The length of each.
    pub samples: *const usize,
    /// Their number.
    pub column_count: usize,
    /// Its attributes that are numbers or one string.
    pub attributes: *const aether_attribute,
    /// Their number.
    pub attribute_count: usize,
    /// The names of the groups in it.
    pub groups: *const *const c_char,
    /// Their number.
    pub group_count: usize,
}

/// The lists of an `aether_section_info`.
struct Listing {
    columns: Vec<aether_field>,
    samples: Vec<usize>,
    attributes: Vec<aether_attribute>,
    groups: Vec<*const c_char>,
}

/// An HDF5 file that is open for reading. `aether/hdf5.h` opens one. Every error names the file and the cause.
pub struct aether_checkpoint {
    file: Checkpoint,
    /// By the location that was asked for.
    listings: BTreeMap<String, Listing>,
}

impl Listing {
    fn of(contents: &Contents) -> Result<Self> {
        let no_numbers = Item::new(DType::U8, &[0])?;
        let describe = |attribute: &Attribute| {
            let name = attribute.name.as_ptr();
            match &attribute.value {
                Value::Text(text) => aether_attribute { name, text: text.as_ptr(), item: no_numbers, data: null() },
                Value::Numbers(item, words) => {
                    aether_attribute { name, text: null(), item: *item, data: words.as_ptr().cast() }
                }
            }
        };
        let columns = contents.columns.iter();
        Ok(Self {
            samples: columns.clone().map(|column| column.samples).collect(),
            columns: columns
                .map(|column| aether_field {
                    name: column.name.as_ptr(),
                    item: column.item,
                    offset: 0,
                    big_endian: false,
                })
                .collect(),
            attributes: contents.attributes.iter().map(describe).collect(),
            groups: contents.groups.iter().map(|name| name.as_ptr()).collect(),
        })
    }
}

/// # Safety
/// The conventions.
unsafe fn required_text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the conventions.
    unsafe { input(pointer, name).and_then(|_| text(pointer, "")) }
}

/// # Safety
/// The conventions.
unsafe fn path_of<'a>(path: *const c_char) -> Result<&'a Path> {
    ensure!(!path.is_null(), InvalidArgument, "`path` is null");
    // SAFETY: by the conventions, it is a C string.
    Ok(Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes())))
}

/// # Safety
/// The conventions.
unsafe fn attribute_of(given: &aether_attribute) -> Result<Attribute> {
    // SAFETY: the conventions.
    unsafe {
        let name = text(given.name, "")?;
        let value = || {
            if !given.text.is_null() {
                return Ok(Value::Text(CString::new(text(given.text, "")?).unwrap_or_default()));
            }
            given.item.validate_field()?;
            Ok(Value::numbers(given.item, list(given.data.cast(), given.item.size(), "data")?))
        };
        let value = value().map_err(|error: crate::Error| error.about("attribute", name))?;
        Ok(Attribute { name: CString::new(name).unwrap_or_default(), value })
    }
}

/// # Safety
/// The conventions.
unsafe fn section_of(given: &aether_section) -> Result<Section<'_>> {
    // SAFETY: the conventions.
    unsafe {
        let attributes = list(given.attributes, given.attribute_count, "attributes")?;
        Ok(Section {
            location: required_text(given.location, "location")?,
            batch: given.batch.as_ref().map(|batch| &batch.0),
            attributes: attributes.iter().map(|attribute| attribute_of(attribute)).collect::<Result<_>>()?,
        })
    }
}

fn group_or_alone(group: Option<&aether_group>) -> Result<Group> {
    group.map_or_else(Group::alone, |group| Ok(group.0.clone()))
}

/// `aether_hdf5_save`, over a table of your own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_checkpoint_save(
    hdf5: *const Hdf5Calls,
    group: *const aether_group,
    path: *const c_char,
    sections: *const aether_section,
    count: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    let name = "aether_checkpoint_save";
    // SAFETY: the conventions, by which the table's functions do what it says.
    guard(name, || unsafe {
        let mpi = group.as_ref().and_then(|group| group.1);
        let group = group_or_alone(group.as_ref())?;
        let path = group.admit(name, path_of(path))?;
        let arguments = || {
            let sections = list(sections, count, "sections")?.iter().map(|section| section_of(section));
            Ok((Hdf5::new(*input(hdf5, "hdf5")?), sections.collect::<Result<Vec<_>>>()?, order(stream, flags)?))
        };
        let saved = group.admit(name, arguments());
        let saved = saved.and_then(|(hdf5, sections, order)| save(hdf5, &group, mpi, path, &sections, order));
        saved.map_err(|error| error.about_file(path))
    })
}

/// `aether_hdf5_open`, over a table of your own, which it copies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_checkpoint_open(
    hdf5: *const Hdf5Calls,
    group: *const aether_group,
    path: *const c_char,
    out: *mut *mut aether_checkpoint,
) -> aether_status {
    let name = "aether_checkpoint_open";
    // SAFETY: the conventions, by which the table's functions do what it says.
    guard(name, || unsafe {
        let group = group_or_alone(group.as_ref())?;
        let arguments = || writable(out).and_then(|()| Ok((Hdf5::new(*input(hdf5, "hdf5")?), path_of(path)?)));
        let (hdf5, path) = group.admit(name, arguments())?;
        let file = Checkpoint::open(hdf5, &group, path)?;
        out.write(boxed(aether_checkpoint { file, listings: BTreeMap::new() }));
        Ok(())
    })
}

/// Closes the file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_checkpoint_free(checkpoint: *mut aether_checkpoint) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(checkpoint) }
}

/// Lists the HDF5 group at `location`, which is `/` for the file's root. It is not collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_checkpoint_list(
    checkpoint: *mut aether_checkpoint,
    location: *const c_char,
    out: *mut aether_section_info,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_checkpoint_list", out, || {
            let aether_checkpoint { file, listings } = input_mut(checkpoint, "checkpoint")?;
            let location = required_text(location, "location")?;
            let listing = Listing::of(file.contents(location)?)?;
            let listing = listings.entry(location.into()).or_insert(listing);
            Ok(aether_section_info {
                columns: listing.columns.as_ptr(),
                samples: listing.samples.as_ptr(),
                column_count: listing.columns.len(),
                attributes: listing.attributes.as_ptr(),
                attribute_count: listing.attributes.len(),
                groups: listing.groups.as_ptr(),
                group_count: listing.groups.len(),
            })
        })
    }
}

/// Casts the `count` numbers of an attribute to `dtype`, in host memory. An integer that does not fit is an error. It is
/// not collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_checkpoint_read_numbers(
    checkpoint: *mut aether_checkpoint,
    location: *const c_char,
    name: *const c_char,
    dtype: DType,
    count: usize,
    out: *mut c_void,
) -> aether_status {
    // SAFETY: the conventions, by which `out` has room for the numbers.
    guard("aether_checkpoint_read_numbers", || unsafe {
        let file = &mut input_mut(checkpoint, "checkpoint")?.file;
        let numbers = ViewMut::trusted(RawView::new(out, dtype, Device::CPU, &[count as i64], None)?);
        let location = required_text(location, "location")?;
        file.with_attribute(location, required_text(name, "name")?, |value| value.cast_into(numbers))
    })
}

/// The text of an attribute, which lasts as long as the checkpoint. It is not collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_checkpoint_read_text(
    checkpoint: *mut aether_checkpoint,
    location: *const c_char,
    name: *const c_char,
    out: *mut *const c_char,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_checkpoint_read_text", out, || {
            let file = &mut input_mut(checkpoint, "checkpoint")?.file;
            let location = required_text(location, "location")?;
            file.with_attribute(location, required_text(name, "name")?, |value| match value {
                Value::Text(text) => Ok(text.as_ptr()),
                Value::Numbers(..) => Err(error!(InvalidArgument, "it is numbers, not text")),
            })
        })
    }
}

/// Replaces the samples of each process's batch by an even share of those at `location`, in their order. It is
/// collective, and always blocks. After an error all processes have it, and their batches are as they were.
///
/// It reads the datasets of these `columns`, or of all of the batch's if that is null, and zeroes the other columns. The
/// datasets have one length, and the shapes of the columns. They are cast, and an integer that does not fit is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_checkpoint_load(
    checkpoint: *mut aether_checkpoint,
    location: *const c_char,
    batch: *mut aether_batch,
    columns: *const *const c_char,
    count: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    let name = "aether_checkpoint_load";
    // SAFETY: the conventions.
    guard(name, || unsafe {
        let file = &mut input_mut(checkpoint, "checkpoint")?.file;
        let arguments = || {
            let names = chosen_columns(columns, count)?;
            Ok((required_text(location, "location")?, input_mut(batch, "batch")?, names, order(stream, flags)?))
        };
        let (location, batch, names, order) = file.group().admit(name, arguments())?;
        file.load(location, &mut batch.0, names.as_deref(), order)
    })
}

/// Like `aether_checkpoint_load`, into a new batch on `device`. It has these `columns`, or all if that is null, with the
/// file's dtypes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_checkpoint_load_new(
    checkpoint: *mut aether_checkpoint,
    location: *const c_char,
    columns: *const *const c_char,
    count: usize,
    device: Device,
    stream: aether_stream,
    flags: aether_flags,
    out: *mut *mut aether_batch,
) -> aether_status {
    let name = "aether_checkpoint_load_new";
    // SAFETY: the conventions.
    guard(name, || unsafe {
        let file = &mut input_mut(checkpoint, "checkpoint")?.file;
        let arguments = || {
            writable(out)?;
            Ok((required_text(location, "location")?, chosen_columns(columns, count)?, order(stream, flags)?))
        };
        let (location, names, order) = file.group().admit(name, arguments())?;
        out.write(boxed(aether_batch(file.load_new(location, names.as_deref(), device, order)?)));
        Ok(())
    })
}
