//! Samples as a struct of arrays, under arrays, batches and partitions alike.

mod item;
mod store;

pub use item::Item;
pub use store::CAPACITY_QUANTUM;
pub(crate) use store::Store;
