//! Adds columns to a batch, and drops them. The others stay where they are.

use super::holdings::in_order_of_names;
use super::{Batch, Column};
use crate::cuda::Order;
use crate::engine::Site;
use crate::error::{Result, ensure};
use crate::record::check_names;
use crate::storage::Item;

impl Batch {
    /// Adds a column after the others, with zeroes for every sample. Their views stay valid, and a halo must be planned
    /// again. It always blocks.
    pub fn add_column(&mut self, name: &str, item: Item, order: Order<'_>) -> Result {
        let blame = self.blame("Batch::add_column");
        let order = Order { blocking: true, ..order };
        let mut add = || {
            check_names([name].into_iter())?;
            ensure!(self.index_of(name).is_err(), InvalidArgument, "there is a column {name:?} already");
            let column = Column::new(name, item)?;
            let mut room = self.store.room_for_column(item, order)?;
            room.fit_pages(self.len);
            let samples = room.view(0, 0..self.len)?;
            // SAFETY: the room is new.
            Site::run(&[self.device()], order, |site| unsafe { site.zero(&samples) })?;
            self.store.columns.add_column(room);
            self.columns.push(column);
            self.commit_columns();
            Ok(())
        };
        add().map_err(blame)
    }

    /// Drops a column, unless it is the only one. The views of the others stay valid, and a halo must be planned again.
    ///
    /// Its memory may stay with the batch until that grows or [shrinks](Self::shrink).
    pub fn drop_column(&mut self, name: &str) -> Result {
        let find = || {
            let index = self.index_of(name)?;
            ensure!(self.columns.len() > 1, InvalidArgument, "a batch needs a column, and {name:?} is its only one");
            Ok(index)
        };
        let index = find().map_err(self.blame("Batch::drop_column"))?;
        self.store.columns.drop_column(index);
        self.columns.remove(index);
        self.commit_columns();
        Ok(())
    }

    /// A halo's buffers fit the columns that it was planned for, so this changes the stamp too.
    fn commit_columns(&mut self) {
        self.by_name = in_order_of_names(&self.columns);
        self.commit(None, self.len, self.ghosts);
    }
}
