//! Record layouts: the one description of packed, padded and foreign-endian data.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::ops::Range;
use std::sync::Mutex;

use crate::cuda::Order;
use crate::device::Device;
use crate::dtype::DType;
use crate::engine::{Direction, Pairing, Site, swapped_bytes};
use crate::error::{Result, checked_size, ensure, error};
use crate::fork::{hold_across_fork, lock};
use crate::storage::Item;
use crate::trace::{self, Span};
use crate::view::{RawView, View, ViewMut};

/// One member of a record. Its components are row-major with no gaps, and need no alignment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// It names the column of a [`Batch`](crate::Batch).
    pub name: String,
    /// In bytes, from the start of the record.
    pub offset: usize,
    /// Its type and shape.
    pub item: Item,
    /// Whether each number has its most significant byte first.
    pub big_endian: bool,
}

impl Field {
    /// A field in the machine's byte order.
    pub fn new(name: &str, offset: usize, item: Item) -> Self {
        Self { name: name.into(), offset, item, big_endian: false }
    }

    /// The same field with its most significant bytes first.
    pub fn big_endian(self) -> Self {
        Self { big_endian: true, ..self }
    }

    fn bytes(&self) -> Range<usize> {
        self.offset..self.offset.saturating_add(self.item.size())
    }

    fn validate(&self, record_size: usize) -> Result {
        self.item.validate_field()?;
        let dtype = self.item.view_dtype()?;
        let Range { start, end } = self.bytes();
        ensure!(end <= record_size, InvalidArgument, "bytes {start} to {end} lie beyond a record of {record_size}");
        let has_an_order = self.item.opaque_size == 0 && swapped_bytes(dtype).is_some();
        ensure!(!self.big_endian || has_an_order, Unsupported, "unsupported dtype: {} has no byte order", self.item);
        Ok(())
    }
}

/// A C struct or a file's row: its size and its fields. Bytes that belong to no field are padding, which is never
/// written.
#[derive(Clone, Debug)]
pub struct RecordLayout {
    size: usize,
    fields: Vec<Field>,
    /// Two fields that share bytes, by their numbers.
    overlap: Option<[usize; 2]>,
}

/// Fails if a name is empty or comes twice.
pub(crate) fn check_names<'a>(names: impl Iterator<Item = &'a str>) -> Result {
    let mut seen = BTreeSet::new();
    for name in names {
        ensure!(!name.is_empty() && !name.contains('\0'), InvalidArgument, "the name {name:?} is empty or holds a NUL");
        ensure!(seen.insert(name), InvalidArgument, "the name {name:?} comes twice");
    }
    Ok(())
}

/// A copy of a name that lasts as long as the process. Equal names share one.
pub(crate) fn intern_name(name: &str) -> &'static CStr {
    static NAMES: Mutex<BTreeSet<&CStr>> = Mutex::new(BTreeSet::new());
    hold_across_fork!(NAMES: BTreeSet<&'static CStr>, |_| {});
    let name = CString::new(name).unwrap_or_default();
    let mut names = lock(&NAMES);
    let known = names.get(name.as_c_str()).copied();
    let lasting = known.unwrap_or_else(|| Box::leak(name.into_boxed_c_str()));
    names.insert(lasting);
    lasting
}

impl RecordLayout {
    /// The fields have distinct names, and lie within the record. If some overlap, as in a union, records can only be read.
    pub fn new(size: usize, fields: Vec<Field>) -> Result<Self> {
        let check = || {
            ensure!(size > 0 && isize::try_from(size).is_ok(), InvalidArgument, "a record cannot have {size} bytes");
            check_names(fields.iter().map(|field| field.name.as_str()))?;
            for field in &fields {
                field.validate(size).map_err(|error| error.about("field", &field.name))?;
            }
            Ok(())
        };
        check().map_err(|error: crate::Error| error.during("RecordLayout::new"))?;
        let mut ascending: Vec<_> = (0..fields.len()).filter(|&number| fields[number].item.size() > 0).collect();
        ascending.sort_by_key(|&number| fields[number].offset);
        let mut neighbours = ascending.windows(2).map(|pair| [pair[0], pair[1]]);
        let overlap = neighbours.find(|&[first, second]| fields[first].bytes().end > fields[second].offset);
        Ok(Self { size, fields, overlap })
    }

    /// The bytes from one record to the next.
    pub fn size(&self) -> usize {
        self.size
    }

    /// In the order in which they were given.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Whether no two fields overlap.
    pub(crate) fn is_writable(&self) -> bool {
        self.overlap.is_none()
    }

    /// Describes `count` records as a row of bytes for each.
    pub(crate) fn rows(&self, data: *mut u8, device: Device, count: usize) -> Result<RawView> {
        checked_size(&[count, self.size])?;
        RawView::new(data.cast(), DType::U8, device, &[count as i64, self.size as i64], None)
    }

    /// The same for the bytes of a contiguous view.
    pub(crate) fn rows_of(&self, bytes: &RawView) -> Result<RawView> {
        let (total, size) = (bytes.validate()?.count * bytes.dtype.size(), self.size);
        ensure!(bytes.first_gap().is_none(), InvalidArgument, "the records are not contiguous");
        ensure!(total.is_multiple_of(size), InvalidArgument, "{total} bytes are no whole number of records of {size}");
        Ok(RawView { flags: bytes.flags, ..self.rows(bytes.data.cast(), bytes.device, total / size)? })
    }

    /// Checks that there is a column for each field, with a sample for each of the rows.
    pub(crate) fn pair(&self, direction: Direction, rows: &RawView, columns: &[RawView]) -> Result<Vec<Pairing>> {
        let (given, wanted) = (columns.len(), self.fields.len());
        ensure!(given == wanted, InvalidArgument, "there are {given} columns for {wanted} fields");
        if direction == Direction::ToRecords {
            rows.validate_output()?;
            if let Some([first, second]) = self.overlap.map(|pair| pair.map(|number| &self.fields[number].name)) {
                return Err(error!(
                    InvalidArgument,
                    "fields {first:?} and {second:?} overlap, so they can only be read"
                ));
            }
        }
        let pair = |field: &Field, &column: &RawView| {
            match direction {
                Direction::ToColumns => column.validate_output().map(drop),
                Direction::ToRecords => column.validate().map(drop),
            }?;
            let (samples, count) = (field.item.samples_in(&column)?, rows.shape[0] as usize);
            ensure!(samples == count, InvalidArgument, "shape mismatch: {samples} samples for {count} records");
            let pairing =
                Pairing { offset: field.offset, dtype: field.item.view_dtype()?, big_endian: field.big_endian, column };
            pairing.check(direction).map(|()| pairing)
        };
        let pairings = self.fields.iter().zip(columns);
        pairings.map(|(field, column)| pair(field, column).map_err(|error| error.about("field", &field.name))).collect()
    }

    /// # Safety
    /// As for the functions of a [`Site`].
    pub(crate) unsafe fn convert(
        &self,
        direction: Direction,
        rows: &RawView,
        columns: &[RawView],
        order: Order<'_>,
    ) -> Result {
        let name = if direction == Direction::ToColumns { "RecordLayout::unpack" } else { "RecordLayout::pack" };
        let convert = || {
            let pairings = self.pair(direction, rows, columns)?;
            let devices: Vec<_> = columns.iter().chain([rows]).map(|view| view.device).collect();
            let _span = trace::begin(|| span(direction, rows, columns));
            // SAFETY: the pairings have just been checked, and the caller vouches for their memory.
            Site::run(&devices, order, |site| unsafe { site.convert_records(direction, rows, &pairings) })
        };
        convert().map_err(|error| error.on(name, rows.device))
    }

    /// Copies each field of the records to its column in one pass, with a cast if their dtypes differ.
    ///
    /// `records` is a contiguous view of their bytes, on any device. A column has its field's modes and then the
    /// samples, and all columns are in one place.
    pub fn unpack(&self, columns: &mut [ViewMut<'_>], records: View<'_>, order: Order<'_>) -> Result {
        let columns: Vec<_> = columns.iter().map(|column| *column.raw()).collect();
        // SAFETY: the views borrow their elements; a queued order extends that by its own contract.
        unsafe { self.convert(Direction::ToColumns, &self.rows_of(records.raw())?, &columns, order) }
    }

    /// The reverse of [`Self::unpack`].
    pub fn pack(&self, records: ViewMut<'_>, columns: &[View<'_>], order: Order<'_>) -> Result {
        let columns: Vec<_> = columns.iter().map(|column| *column.raw()).collect();
        // SAFETY: as in `unpack`.
        unsafe { self.convert(Direction::ToRecords, &self.rows_of(records.raw())?, &columns, order) }
    }
}

pub(crate) fn span(direction: Direction, rows: &RawView, columns: &[RawView]) -> Span {
    let of_columns = columns.first().map_or(rows.device, |column| column.device);
    let column_bytes = columns.iter().map(RawView::packed_bytes).sum();
    match direction {
        Direction::ToColumns => Span { operation: c"unpack", dst: of_columns, src: rows.device, bytes: column_bytes },
        Direction::ToRecords => {
            Span { operation: c"pack", dst: rows.device, src: of_columns, bytes: rows.packed_bytes() }
        }
    }
}
