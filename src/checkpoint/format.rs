//! How items, attributes and names are stored. Files of every released version must go on opening.

use std::ffi::{CStr, CString};

use super::hdf5::{Entry, File};
use super::table::{
    AETHER_HDF5_BFLOAT, AETHER_HDF5_BOOL, AETHER_HDF5_BYTES, AETHER_HDF5_COMPLEX, AETHER_HDF5_FLOAT, AETHER_HDF5_INT,
    AETHER_HDF5_TEXT, AETHER_HDF5_UINT, Object, ObjectKind,
};
use crate::cuda::Order;
use crate::device::Device;
use crate::dtype::{DType, Element, bytes_of};
use crate::engine::Reduce;
use crate::error::{Result, ensure, error};
use crate::record::check_names;
use crate::storage::Item;
use crate::view::{RawView, ViewMut};

pub(super) const VERSION: u32 = 1;

/// Our own attributes start with it.
pub(super) const RESERVED_PREFIX: &str = "aether_";
/// Of the root: the version.
pub(super) const VERSION_NAME: &str = "aether_format";
/// Of a dataset: the CRC-32 of its elements.
pub(super) const CHECKSUM_NAME: &str = "aether_crc32";
/// Of a dataset of opaque bytes: DLPack's code, bits and lanes.
pub(super) const DTYPE_NAME: &str = "aether_dtype";

/// The dtypes that HDF5 has a type for. Any other is stored as opaque bytes.
const KINDS: [(DType, ObjectKind); 15] = [
    (DType::BOOL, AETHER_HDF5_BOOL),
    (DType::I8, AETHER_HDF5_INT),
    (DType::I16, AETHER_HDF5_INT),
    (DType::I32, AETHER_HDF5_INT),
    (DType::I64, AETHER_HDF5_INT),
    (DType::U8, AETHER_HDF5_UINT),
    (DType::U16, AETHER_HDF5_UINT),
    (DType::U32, AETHER_HDF5_UINT),
    (DType::U64, AETHER_HDF5_UINT),
    (DType::F16, AETHER_HDF5_FLOAT),
    (DType::F32, AETHER_HDF5_FLOAT),
    (DType::F64, AETHER_HDF5_FLOAT),
    (DType::BF16, AETHER_HDF5_BFLOAT),
    (DType::COMPLEX64, AETHER_HDF5_COMPLEX),
    (DType::COMPLEX128, AETHER_HDF5_COMPLEX),
];

/// Elements of an item's type, in this shape.
pub(super) fn object_of(item: &Item, extents: &[usize]) -> Object {
    let known = KINDS.iter().find(|&&(dtype, _)| item.opaque_size == 0 && dtype == item.dtype);
    Object {
        kind: known.map_or(AETHER_HDF5_BYTES, |&(_, kind)| kind),
        rank: extents.len() as i32,
        element_size: item.element_size(),
        shape: std::array::from_fn(|mode| extents.get(mode).map_or(0, |&extent| extent as u64)),
        chunk_rows: 0,
    }
}

/// The reverse: an item of an object's type, in this shape. `dtype` is what a [`DTYPE_NAME`] says of opaque bytes.
pub(super) fn item_of(object: &Object, extents: &[u64], dtype: Option<DType>) -> Result<Item> {
    let extents: Vec<_> = extents.iter().map(|&extent| extent as usize).collect();
    let has_size = |dtype: DType| dtype.size() == object.element_size;
    let known = KINDS.iter().find(|&&(dtype, kind)| kind == object.kind && has_size(dtype));
    match (known, dtype) {
        (Some(&(dtype, _)), _) => Item::new(dtype, &extents),
        _ if object.kind != AETHER_HDF5_BYTES => Err(error!(Unsupported, "it holds no numbers of a known dtype")),
        (None, None) => Item::opaque(object.element_size, &extents),
        (None, Some(dtype)) => {
            ensure!(has_size(dtype), File, "its {DTYPE_NAME} does not fit its elements");
            Item::new(dtype, &extents)
        }
    }
}

/// The absolute path of a group, whichever slashes the caller has written.
pub(super) fn group_path(location: &str) -> String {
    let steps: Vec<_> = location.split('/').filter(|step| !step.is_empty() && *step != ".").collect();
    format!("/{}", steps.join("/"))
}

pub(super) fn member_path(group: &str, name: &str) -> String {
    format!("{}/{name}", group.trim_end_matches('/'))
}

/// HDF5 would take these for paths.
pub(super) fn check_column_name(name: &str) -> Result {
    let is_plain = !name.contains('/') && name != ".";
    ensure!(is_plain, InvalidArgument, "column {name:?}: HDF5 has no name that holds a slash or is one dot");
    Ok(())
}

/// A named value that belongs to a group or a dataset.
pub(crate) struct Attribute {
    pub name: CString,
    pub value: Value,
}

pub(crate) enum Value {
    Text(CString),
    /// The row-major components of one item, in words so that they are aligned.
    Numbers(Item, Vec<u64>),
}

impl Value {
    /// The bytes are those of the item.
    pub(crate) fn numbers(item: Item, bytes: &[u8]) -> Self {
        let word = |part: &[u8]| u64::from_le_bytes(std::array::from_fn(|k| part.get(k).copied().unwrap_or(0)));
        Self::Numbers(item, bytes.chunks(size_of::<u64>()).map(word).collect())
    }

    pub(super) fn of<T: Element>(values: &[T], shape: &[usize]) -> Result<Self> {
        Ok(Self::numbers(Item::new(T::DTYPE, shape)?, bytes_of(values)))
    }

    /// None if it is of a type that we do not have.
    fn stored_as(entry: &Entry) -> Option<Self> {
        if entry.object.kind == AETHER_HDF5_TEXT {
            return Some(Self::Text(CStr::from_bytes_until_nul(&entry.bytes).ok()?.into()));
        }
        let item = item_of(&entry.object, entry.object.extents(), None).ok()?;
        (item.size() == entry.bytes.len()).then(|| Self::numbers(item, &entry.bytes))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes_with_nul(),
            Self::Numbers(item, words) => &bytes_of(words)[..item.size()],
        }
    }

    pub(super) fn store(&self, file: &File, path: &str, name: &str) -> Result {
        let object = match self {
            Self::Text(_) => Object { kind: AETHER_HDF5_TEXT, element_size: self.bytes().len(), ..Object::default() },
            Self::Numbers(item, _) => object_of(item, item.extents()),
        };
        file.set_attribute(path, name, &object, self.bytes()).map_err(|error| error.about("attribute", name))
    }

    /// Casts the numbers into a list of as many.
    pub(crate) fn cast_into(&self, list: ViewMut<'_>) -> Result {
        let Self::Numbers(item, words) = self else { return Err(error!(InvalidArgument, "it is text, not numbers")) };
        let count = item.components();
        let wanted = list.raw().shape()[0] as usize;
        ensure!(count == wanted, InvalidArgument, "it has {count} numbers, not {wanted}");
        let data = words.as_ptr().cast_mut().cast();
        let stored = RawView::unchecked(data, item.view_dtype()?, Device::CPU, &[count as i64], None)?;
        // SAFETY: both are borrowed, and the words are only read.
        unsafe { cast(list.raw(), &stored, Order::HOST_ONLY) }
    }
}

/// Copies from host memory with the usual casts, except that an integer which does not fit is refused: it is an id or a
/// count, and would be another one if it wrapped.
///
/// # Safety
/// Both views are valid memory that nothing else uses. The order blocks.
pub(super) unsafe fn cast(dst: &RawView, src: &RawView, order: Order<'_>) -> Result {
    let range_of = |dtype: DType| {
        let is_signed = dtype.numeric().filter(|numeric| numeric.is_integer())?.is_signed_integer();
        let lowest = if is_signed { -(1i128 << (dtype.bits - 1)) } else { 0 };
        Some(lowest..lowest + (1 << dtype.bits))
    };
    if let Some((room, possible)) = range_of(dst.dtype).zip(range_of(src.dtype))
        && (possible.start < room.start || possible.end > room.end)
        && !src.is_empty()
    {
        let is_signed = possible.start < 0;
        for extreme in [Reduce::Min, Reduce::Max] {
            let mut bits = 0u64;
            let wide = if is_signed { DType::I64 } else { DType::U64 };
            let found = RawView::unchecked((&raw mut bits).cast(), wide, Device::CPU, &vec![1; src.rank()], None)?;
            // SAFETY: the caller vouches for `src`, and the result is a live local.
            unsafe { found.reduce(extreme, src, Order::HOST_ONLY) }?;
            let value = if is_signed { i128::from(bits as i64) } else { i128::from(bits) };
            ensure!(room.contains(&value), Overflow, "its value {value} does not fit {}", dst.dtype);
        }
    }
    // SAFETY: the caller vouches for both.
    unsafe { dst.copy_from(src, order) }
}

impl Attribute {
    pub(crate) fn name(&self) -> &str {
        self.name.to_str().unwrap_or_default()
    }

    /// All of an object's that are text or numbers.
    pub(super) fn all_of(file: &File, path: &str) -> Result<Vec<Self>> {
        let convert =
            |entry: Entry| Some(Self { value: Value::stored_as(&entry)?, name: CString::new(entry.name).ok()? });
        Ok(file.attributes(path)?.into_iter().filter_map(convert).collect())
    }

    /// The numbers of one of our own, if it is among them.
    pub(super) fn find<const N: usize>(attributes: &[Self], name: &str) -> Result<Option<[u32; N]>> {
        let Some(attribute) = attributes.iter().find(|attribute| attribute.name() == name) else { return Ok(None) };
        let mut numbers = [0; N];
        let outcome = attribute.value.cast_into(ViewMut::new(&mut numbers, &[N])?);
        outcome.map(|()| Some(numbers)).map_err(|error| error.about("attribute", name))
    }

    /// For those that a caller wants to save.
    pub(super) fn check_all(attributes: &[Self]) -> Result {
        check_names(attributes.iter().map(Self::name))?;
        for attribute in attributes {
            let name = attribute.name();
            let is_ours = name.starts_with(RESERVED_PREFIX);
            ensure!(
                !is_ours,
                InvalidArgument,
                "attribute {name:?}: names that start with {RESERVED_PREFIX} are reserved"
            );
            if let Value::Numbers(item, _) = &attribute.value {
                let has_type = object_of(item, &[]).kind != AETHER_HDF5_BYTES;
                ensure!(has_type, Unsupported, "attribute {name:?}: HDF5 has no type for {item}");
            }
        }
        Ok(())
    }
}
