//! Named columns that share a length and a capacity.
//!
//! The columns stay where they are until the capacity changes. A call checks and allocates before it writes
//! a sample, which is how a failure leaves them as they were.

mod chosen;
mod columns;
mod criteria;
mod ghosts;
mod grow;
mod holdings;
mod records;
mod reorder;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::cuda::{Gpu, Order};
use crate::device::{Device, DeviceKind};
use crate::error::{Error, Result, ensure, error};
use crate::interop::Buffer;
use crate::record::check_names;
use crate::storage::Item;
use crate::view::{RawView, View, ViewMut};
pub(crate) use criteria::{Choice, check_entries};
pub use criteria::{Chosen, SortKey};
use holdings::in_order_of_names;
pub(crate) use holdings::{Column, Ghosts, Holdings};

/// Samples with members of different types, as a column for each, on one device.
///
/// A column's view has its item's modes first and the samples last. A call that fails leaves all columns as they were.
///
/// ```
/// use aether::{Batch, DType, Device, Item, Order, View};
///
/// let columns = [("position", Item::new(DType::F64, &[3])?), ("id", Item::new(DType::I32, &[])?)];
/// let mut batch = Batch::new(&columns, Device::CPU)?;
/// batch.resize(3, Order::BLOCKING)?;
/// batch.view_mut("id")?.copy_from(View::new(&[30, 10, 20], &[3])?, Order::BLOCKING)?;
/// batch.sort_by("id", Order::BLOCKING)?;
/// batch.keep(View::new(&[1u8, 0, 1], &[3])?, Order::BLOCKING)?;
/// assert_eq!(batch.view("id")?.to_vec::<i32>()?, [10, 30]);
/// # Ok::<(), aether::Error>(())
/// ```
pub struct Batch {
    pub(crate) columns: Vec<Column>,
    /// The indices of the columns, in the order of their names.
    by_name: Vec<usize>,
    pub(crate) store: Holdings,
    len: usize,
    ghosts: Ghosts,
    /// No other batch has it. It changes whenever the columns, or the number or the order of the samples, may have, except
    /// that a halo appends ghosts.
    pub(crate) stamp: u64,
}

fn new_stamp() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

impl Batch {
    /// An empty batch in CPU, pinned or GPU memory. The columns have distinct names.
    pub fn new(columns: &[(&str, Item)], device: Device) -> Result<Self> {
        let describe = |&(name, item): &(&str, Item)| Column::new(name, item);
        let create = || {
            ensure!(!columns.is_empty(), InvalidArgument, "a batch needs a column");
            check_names(columns.iter().map(|column| column.0))?;
            Self::empty(columns.iter().map(describe).collect::<Result<_>>()?, device, Order::BLOCKING)
        };
        create().map_err(|error| error.on("Batch::new", device))
    }

    fn empty(columns: Vec<Column>, device: Device, order: Order<'_>) -> Result<Self> {
        match device.kind {
            DeviceKind::CPU | DeviceKind::CUDA_HOST => {}
            DeviceKind::CUDA => order.allow_cuda().and_then(|()| Gpu::new(device.id)).map(drop)?,
            kind => return Err(error!(Unsupported, "unsupported device kind: {kind} cannot be allocated")),
        }
        Ok(Self {
            store: Holdings::new(&columns, 0, device, order)?,
            by_name: in_order_of_names(&columns),
            columns,
            len: 0,
            ghosts: Ghosts::None,
            stamp: new_stamp(),
        })
    }

    /// The number of samples, ghosts included.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The samples that fit without growing, which is also the pitch between components.
    pub fn capacity(&self) -> usize {
        self.store.columns.capacity
    }

    /// Where the columns live.
    pub fn device(&self) -> Device {
        self.store.columns.device()
    }

    /// The name and the item of each column.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (&str, Item)> {
        self.columns.iter().map(|column| (column.name(), column.item))
    }

    pub(crate) fn sample_bytes(&self) -> usize {
        self.columns.iter().map(|column| column.item.size()).sum()
    }

    pub(crate) fn index_of(&self, name: &str) -> Result<usize> {
        let found = self.by_name.binary_search_by_key(&name.as_bytes(), |&index| self.columns[index].name.as_bytes());
        found.map(|place| self.by_name[place]).map_err(|_| {
            let names: Vec<_> = self.columns.iter().map(Column::name).collect();
            error!(InvalidArgument, "there is no column {name:?}, only {names:?}")
        })
    }

    pub(crate) fn raw_view(&self, name: &str) -> Result<RawView> {
        let index = self.index_of(name).map_err(self.blame("Batch::view"))?;
        self.store.columns.view(index, 0..self.len)
    }

    /// A column that serves as a list: of keys, say, or as a mask.
    pub(crate) fn scalars(&self, name: &str) -> Result<RawView> {
        let list = self.store.columns.view(self.index_of(name)?, 0..self.len)?;
        ensure!(list.rank == 1, InvalidArgument, "rank mismatch: column {name:?} must have one value for each sample");
        Ok(list)
    }

    /// Names the operation in an error.
    pub(crate) fn blame(&self, operation: &'static str) -> impl Fn(Error) -> Error + use<> {
        let device = self.device();
        move |error| error.on(operation, device)
    }

    /// Takes in samples that have been written, in another store if there is one.
    pub(crate) fn commit(&mut self, store: Option<Holdings>, len: usize, ghosts: Ghosts) {
        if let Some(store) = store {
            self.store = store;
        }
        self.len = len;
        self.ghosts = ghosts;
        self.stamp = new_stamp();
    }

    /// One column.
    pub fn view(&self, name: &str) -> Result<View<'_>> {
        self.raw_view(name).map(View::trusted)
    }

    /// Like [`Self::view`], for writing.
    pub fn view_mut(&mut self, name: &str) -> Result<ViewMut<'_>> {
        self.raw_view(name).map(ViewMut::trusted)
    }

    /// Several distinct columns, to be written at once.
    pub fn views_mut<const N: usize>(&mut self, names: [&str; N]) -> Result<[ViewMut<'_>; N]> {
        check_names(names.into_iter()).map_err(self.blame("Batch::views_mut"))?;
        let views = names.iter().map(|name| self.raw_view(name)).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|index| ViewMut::trusted(views[index])))
    }

    /// A buffer over the current samples of a column, for DLPack. It stays valid when the batch moves on or is dropped.
    ///
    /// # Safety
    /// While the buffer or an export of it lives, its uses do not conflict with those of the batch.
    pub unsafe fn share(&self, name: &str) -> Result<Buffer> {
        let view = self.raw_view(name)?;
        Buffer::sharing(self.store.columns.block_of(self.index_of(name)?), view)
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: Vec<_> = self.columns().map(|(name, item)| format!("{name}: {item}")).collect();
        write!(
            f,
            "batch of {} samples of {{{}}} on {}, capacity {}",
            self.len,
            columns.join(", "),
            self.device(),
            self.capacity()
        )
    }
}
