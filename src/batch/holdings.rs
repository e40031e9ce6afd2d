//! What a batch holds: its columns, and what it knows of its ghosts.

use std::ffi::CString;
use std::ops::Range;

use crate::cuda::Order;
use crate::device::{Device, DeviceKind};
use crate::dtype::DType;
use crate::engine::Row;
use crate::error::{Result, error};
use crate::memory::{Chunk, Init, Timing};
use crate::storage::{Item, Store};
use crate::view::RawView;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Column {
    /// It is UTF-8.
    pub name: CString,
    pub item: Item,
}

impl Column {
    /// The name has been checked.
    pub(super) fn new(name: &str, item: Item) -> Result<Self> {
        item.validate_field().and_then(|()| item.view_dtype()).map_err(|error| error.about("column", name))?;
        Ok(Self { name: CString::new(name).unwrap_or_default(), item })
    }

    pub(crate) fn name(&self) -> &str {
        self.name.to_str().unwrap_or_default()
    }
}

/// The indices of the columns.
pub(super) fn in_order_of_names(columns: &[Column]) -> Vec<usize> {
    let mut indices: Vec<_> = (0..columns.len()).collect();
    indices.sort_unstable_by_key(|&index| columns[index].name.as_bytes());
    indices
}

/// What is known without reading the marks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ghosts {
    /// The marks mean nothing.
    None,
    /// They are the samples from this one on.
    From(usize),
    Anywhere,
}

impl Ghosts {
    /// After samples have moved, or been added.
    pub(super) fn mixed(self) -> Self {
        if self == Self::None { self } else { Self::Anywhere }
    }
}

/// Samples beyond a batch's length are uninitialised.
pub(crate) struct Holdings {
    pub columns: Store,
    /// A byte for each sample; see [`ghosts`](super::ghosts). Once there it stays, since a graph may have its address.
    pub(super) marks: Option<Store>,
    /// A reorder of it has been captured, so its samples may move at any time.
    pub(super) is_in_graph: bool,
}

fn store_for_call(
    items: impl Iterator<Item = Item>,
    capacity: usize,
    device: Device,
    order: Order<'_>,
) -> Result<Store> {
    if capacity > 0 && device.kind != DeviceKind::CPU {
        order.allow_cuda()?;
    }
    Store::new(items, capacity, device, Timing::for_call(device, order), Init::Untouched)
}

impl Holdings {
    pub(crate) fn new(columns: &[Column], samples: usize, device: Device, order: Order<'_>) -> Result<Self> {
        let items = columns.iter().map(|column| column.item);
        let columns = store_for_call(items, Store::least_capacity(samples)?, device, order)?;
        Ok(Self { columns, marks: None, is_in_graph: false })
    }

    pub(super) fn room_for_column(&self, item: Item, order: Order<'_>) -> Result<Store> {
        store_for_call([item].into_iter(), self.columns.capacity, self.columns.device(), order)
    }

    pub(super) fn add_marks(&mut self, order: Order<'_>) -> Result {
        if self.marks.is_none() {
            self.marks = Some(self.room_for_column(Item::new(DType::U8, &[])?, order)?);
        }
        Ok(())
    }

    /// The bytes of the block of columns that a view lies in, if there is one.
    pub(super) fn block_under(&self, view: &RawView) -> Result<Option<RawView>> {
        let footprint = view.validate()?;
        for bytes in self.columns.blocks().map(Chunk::bytes) {
            if !footprint.is_apart_from(bytes.validate()?) {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    pub(super) fn marks(&self, samples: Range<usize>) -> Result<RawView> {
        self.marks.as_ref().ok_or_else(|| error!(Internal, "the store has no marks"))?.view(0, samples)
    }

    /// All that moves with the samples: the columns, and the marks if they are asked for.
    pub(super) fn stores(&self, marked: bool) -> impl Iterator<Item = &Store> {
        [&self.columns].into_iter().chain(self.marks.iter().filter(move |_| marked))
    }

    /// Their rows on the host, the widest first so that threads which take one after another end together.
    pub(crate) fn rows(&self, marked: bool) -> Vec<Row> {
        if self.columns.capacity == 0 {
            return Vec::new();
        }
        let mut rows: Vec<_> = self.stores(marked).flat_map(Store::rows).collect();
        rows.sort_unstable_by_key(|row| (std::cmp::Reverse(row.width), row.data));
        rows
    }

    /// The first `len` samples of each of those.
    pub(super) fn contents(&self, len: usize, marked: bool) -> Result<Vec<RawView>> {
        self.stores(marked).flat_map(|store| store.views(0..len)).collect()
    }
}
