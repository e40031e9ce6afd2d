//! Scatters and gathers the owned samples of batches, a column at a time.

use std::ops::Range;

use super::Group;
use super::stage::Stage;
use super::views::{Distribution, Flow, ranges_of, total_of};
use crate::batch::{Batch, Ghosts, Holdings};
use crate::cuda::Order;
use crate::error::{Result, ensure};

/// What a batch is to hold after a collective call. The source may be the same batch, so it is taken in afterwards.
pub(crate) struct Contents {
    store: Holdings,
    len: usize,
}

impl Contents {
    pub(crate) fn replace(self, batch: &mut Batch, order: Order<'_>) {
        // Views of the batch stay valid unless its capacity changes.
        if self.store.columns.capacity == batch.capacity() {
            return batch.take_in(self.store, self.len, Ghosts::None, Order { blocking: true, ..order });
        }
        batch.commit(Some(self.store), self.len, Ghosts::None);
    }
}

fn check_columns(dst: &Batch, src: &Batch) -> Result {
    ensure!(dst.columns == src.columns, InvalidArgument, "the columns differ: `dst` is a {dst:?}, and `src` a {src:?}");
    Ok(())
}

impl Group {
    /// Replaces the samples of each process's `dst` by the next `counts[rank]` owned samples of the root's `src`.
    ///
    /// All batches have the same columns in the same order, and are on any devices. Only the root's `src` and `counts`
    /// are used.
    pub fn scatter_batch(
        &self,
        dst: &mut Batch,
        src: Option<&Batch>,
        counts: &[usize],
        root: usize,
        order: Order<'_>,
    ) -> Result {
        self.scattered(dst, src, counts, root, order).map(|contents| contents.replace(dst, order))
    }

    /// Replaces the samples of the root's `dst` by the owned ones of every `src`, by rank. With no root, that of every process.
    pub fn gather_batch(&self, dst: Option<&mut Batch>, src: &Batch, root: Option<usize>, order: Order<'_>) -> Result {
        if let Some((contents, dst)) = self.gathered(dst.as_deref(), src, root, order)?.zip(dst) {
            contents.replace(dst, order);
        }
        Ok(())
    }

    pub(crate) fn scattered(
        &self,
        dst: &Batch,
        src: Option<&Batch>,
        counts: &[usize],
        root: usize,
        order: Order<'_>,
    ) -> Result<Contents> {
        let operation = "Group::scatter_batch";
        let flow = Flow::Scatter { root };
        let mut copy = None;
        let mut check = || {
            let Some(src) = self.needed(flow, src)? else { return Ok(None) };
            check_columns(dst, src)?;
            copy = src.without_ghosts(order)?;
            let owned = copy.as_ref().unwrap_or(src).len();
            ensure!(
                counts.len() == self.size(),
                InvalidArgument,
                "there are {} counts for {} processes",
                counts.len(),
                self.size()
            );
            let total = total_of(&ranges_of(counts)?);
            ensure!(
                total == owned,
                InvalidArgument,
                "the counts add up to {total}, but `src` has {owned} samples of its own"
            );
            Ok(Some(src))
        };
        let src = self.agree_on(operation, (root, &dst.columns), check())?;
        let src = copy.as_ref().or(src);
        let counts = self.share_counts((0..self.size()).map(|rank| src.map_or(0, |_| counts[rank])))?;

        let len = counts[self.rank()];
        let prepare = || {
            let store = Holdings::new(&dst.columns, len, dst.device(), Order { blocking: true, ..order })?;
            let stage = Stage::default();
            let mut wholes = src.map(|src| src.store.columns.views(0..src.len()));
            let columns = store.columns.views(0..len).map(|part| {
                let whole = wholes.as_mut().and_then(Iterator::next).transpose()?;
                // SAFETY: the source is borrowed, and the store is new.
                unsafe { Distribution::new(self, flow, part?, whole, stage.clone(), order) }
            });
            Ok((columns.collect::<Result<_>>()?, store))
        };
        let (columns, store) = self.agree(operation, prepare())?;
        self.run_columns(operation, columns, &ranges_of(&counts)?)?;
        Ok(Contents { store, len })
    }

    pub(crate) fn gathered(
        &self,
        dst: Option<&Batch>,
        src: &Batch,
        root: Option<usize>,
        order: Order<'_>,
    ) -> Result<Option<Contents>> {
        let operation = "Group::gather_batch";
        let flow = Flow::gather(root);
        let check = || {
            let dst = self.needed(flow, dst)?;
            dst.map_or(Ok(()), |dst| check_columns(dst, src))?;
            Ok((dst, src.without_ghosts(order)?))
        };
        let (dst, copy) = self.agree_on(operation, (root, &src.columns), check())?;
        let src = copy.as_ref().unwrap_or(src);
        let ranges = ranges_of(&self.gather_counts(src.len())?)?;

        let len = total_of(&ranges);
        let prepare = || {
            let allocate =
                |dst: &Batch| Holdings::new(&src.columns, len, dst.device(), Order { blocking: true, ..order });
            let store = dst.map(allocate).transpose()?;
            let stage = Stage::default();
            let mut wholes = store.as_ref().map(|store| store.columns.views(0..len));
            let columns = src.store.columns.views(0..src.len()).map(|part| {
                let whole = wholes.as_mut().and_then(Iterator::next).transpose()?;
                // SAFETY: the source is borrowed, and the store is new.
                unsafe { Distribution::new(self, flow, part?, whole, stage.clone(), order) }
            });
            let columns = columns.collect::<Result<_>>()?;
            drop(wholes);
            Ok((columns, store))
        };
        let (columns, store) = self.agree(operation, prepare())?;
        self.run_columns(operation, columns, &ranges)?;
        Ok(store.map(|store| Contents { store, len }))
    }

    /// Runs them all, even after one has failed.
    fn run_columns(&self, operation: &str, columns: Vec<Distribution<'_>>, ranges: &[Range<usize>]) -> Result {
        // SAFETY: the callers keep the batches and the store until this returns.
        let outcomes = columns.into_iter().map(|column| unsafe { column.run(|rank| ranges[rank].clone()) });
        self.agree(operation, outcomes.fold(Ok(()), Result::and))
    }
}
