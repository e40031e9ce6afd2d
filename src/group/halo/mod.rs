//! Copies of samples on other processes, and the plan that keeps them up to date.
//!
//! The plan has two parcels for each neighbour: one for the ghosts that it holds of our samples, and one for those that
//! we hold of its. An update packs the first kind and unpacks the second; the reverse uses them the other way round.
//! Both have room for the larger share, and both travel even if empty. So the messages match, and fit, whatever each
//! neighbour has chosen, and a disagreement is found afterwards.

mod plan;

use std::ffi::CStr;
use std::fmt;

pub(crate) use plan::Cargo;

use super::intents::{Intent, Intents};
use super::messages::Messages;
use super::parcels::{Manifest, Parcels, Picks};
use super::routes::{DeviceList, total};
use super::tags::Lease;
use super::totals::Totals;
use crate::batch::{Batch, Holdings};
use crate::cuda::Order;
use crate::engine::{Movement, Op, Periods, Site, check_dtypes, is_narrow_float};
use crate::error::{Result, ensure, error};
use crate::trace::{self, Span};
use crate::view::View;

/// A plan for a batch's ghosts: copies of samples of other processes, or of its own.
///
/// It holds until the batch's columns, or the number or the order of its samples, change other than by a further halo.
/// Running it allocates nothing, and involves only the neighbours. They start the same direction with the same columns,
/// and then finish it; the batch may be used in between.
pub struct Halo {
    // This comes first, so that it is waited for before the parcels are freed.
    messages: Messages,
    _lease: Lease,
    /// What a finish would complete. After a start that failed, only empty messages are under way.
    started: Option<Way>,
    /// The columns that are under way.
    manifest: Manifest,
    intents: Intents,
    /// For the ghosts that others hold of our samples.
    exports: Parcels,
    /// Those samples, by rank and then by pair.
    exported: DeviceList,
    totals: Option<Totals>,
    /// For the ghosts that we hold.
    imports: Parcels,
    ranks: DeviceList,
    labels: DeviceList,
    shifted: Option<Shifted>,
    owned: usize,
    stamp: u64,
}

/// A column of positions that are moved to the periodic image which each ghost's label names.
#[derive(Clone, Copy)]
struct Shifted {
    column: usize,
    periods: Periods,
}

/// Which way the values go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    ToGhosts,
    AddToOwners,
}

impl Halo {
    /// The number of samples that the batch had before, which the ghosts follow. All are owned, unless it had ghosts.
    pub fn owned(&self) -> usize {
        self.owned
    }

    /// The number of ghosts.
    pub fn ghosts(&self) -> usize {
        total(&self.imports.shares)
    }

    /// For each ghost, its owner's rank as an `i32`, on the batch's device.
    pub fn ranks(&self) -> Result<View<'_>> {
        self.ranks.view(0..self.ghosts()).map(View::trusted)
    }

    /// For each ghost, its pair's label as an `i64`, on the batch's device.
    pub fn labels(&self) -> Result<View<'_>> {
        self.labels.view(0..self.ghosts()).map(View::trusted)
    }

    /// Starts to copy these columns from the owners to their ghosts. It has read them when it returns.
    ///
    /// If it fails, so does the [`Self::finish`] of every process that it should have sent to.
    pub fn start_update(&mut self, batch: &Batch, columns: &[&str], order: Order<'_>) -> Result {
        self.start(Way::ToGhosts, Ok(batch), columns.iter().copied().map(Ok), Ok(order))
    }

    /// Like [`Self::start_update`], to add these columns of the ghosts to their owners.
    pub fn start_reverse(&mut self, batch: &Batch, columns: &[&str], order: Order<'_>) -> Result {
        self.start(Way::AddToOwners, Ok(batch), columns.iter().copied().map(Ok), Ok(order))
    }

    /// The arguments may be errors, which the neighbours must hear of too.
    pub(crate) fn start<'a>(
        &mut self,
        way: Way,
        batch: Result<&Batch>,
        columns: impl Iterator<Item = Result<&'a str>>,
        order: Result<Order<'_>>,
    ) -> Result {
        let _span = self.span(c"halo_start");
        // Each start is one round of messages, whatever became of the last, so the neighbours stay in step.
        _ = self.messages.wait();
        let prepare = || {
            ensure!(self.started.is_none(), InvalidArgument, "the last start had not been finished, and is dropped");
            let batch = batch?;
            self.check_batch(batch)?;
            self.manifest.choose(batch, columns)?;
            if way == Way::AddToOwners {
                self.check_addable(batch)?;
            }
            self.pack(batch, way, Order { blocking: true, ..order? })?;
            Ok(self.manifest.sample_bytes(&batch.columns))
        };
        let packed = prepare();
        let intent = if packed.is_ok() { Intent::new(way, &self.manifest) } else { Intent::default() };
        // SAFETY: the messages have been waited for, and are again before the notes are read or freed.
        let announced = unsafe { self.intents.trade(intent, &mut self.messages) };
        let started = self.trade(way, *packed.as_ref().unwrap_or(&0));
        let outcome = packed.and(announced).and(started);
        self.started = outcome.is_ok().then_some(way);
        outcome.map_err(|error| error.during("Halo::start"))
    }

    /// Lets the messages of a start move on, and returns whether all have arrived and left. It does not wait.
    ///
    /// MPI moves a large message only while both ends are in one of its calls. So call this now and then during long
    /// work before the finish, or the neighbours wait for that work. A failure is the finish's to report.
    pub fn progress(&mut self) -> bool {
        self.messages.advance(false)
    }

    /// Waits for the neighbours, and writes or adds what they sent. If one of them failed, or chose another direction
    /// or other columns, it fails and changes nothing.
    pub fn finish(&mut self, batch: &mut Batch, order: Order<'_>) -> Result {
        self.end_round(Ok(batch), Ok(order))
    }

    /// The arguments may be errors, which end the round all the same.
    pub(crate) fn end_round(&mut self, batch: Result<&mut Batch>, order: Result<Order<'_>>) -> Result {
        let _span = self.span(c"halo_finish");
        let started = self.started.take();
        let arrived = self.messages.wait();
        let unpack = || {
            let way = started.ok_or_else(|| error!(InvalidArgument, "there has been no successful start"))?;
            let batch = batch?;
            let order = Order { blocking: true, ..order? };
            self.intents.check()?;
            arrived?;
            self.check_batch(batch)?;
            match way {
                Way::ToGhosts => self.write_ghosts(batch, &batch.store, order),
                Way::AddToOwners => self.add_to_owners(batch, order),
            }
        };
        unpack().map_err(|error| error.during("Halo::finish"))
    }

    fn span(&self, operation: &'static CStr) -> Option<trace::Open> {
        let device = self.exports.device();
        trace::begin(|| Span { operation, dst: device, src: device, bytes: 0 })
    }

    fn check_batch(&self, batch: &Batch) -> Result {
        ensure!(
            batch.stamp == self.stamp,
            InvalidArgument,
            "the halo is not this batch's, or its samples have changed in number or order since, or its columns have"
        );
        Ok(())
    }

    fn check_addable(&self, batch: &Batch) -> Result {
        self.manifest.columns(&batch.columns).try_for_each(|column| {
            let dtype = column.item.dtype;
            ensure!(
                column.item.opaque_size == 0,
                Unsupported,
                "column {:?} is opaque, and cannot be added",
                column.name()
            );
            check_dtypes(Op::Add, dtype, dtype, dtype).map_err(|error| error.about("column", column.name()))
        })
    }

    fn pack(&self, batch: &Batch, way: Way, order: Order<'_>) -> Result {
        let (parcels, picks) = match way {
            Way::ToGhosts => (&self.exports, Picks::Listed { list: &self.exported, extent: self.owned }),
            Way::AddToOwners => (&self.imports, Picks::From(self.owned)),
        };
        // SAFETY: the batch is borrowed, and no message is under way.
        unsafe { parcels.pack(batch, &self.manifest, |_| picks, order) }
    }

    fn trade(&mut self, way: Way, sample_bytes: usize) -> Result {
        let (outgoing, incoming) = match way {
            Way::ToGhosts => (&self.exports, &self.imports),
            Way::AddToOwners => (&self.imports, &self.exports),
        };
        // SAFETY: the messages are waited for before the parcels are used again, or freed.
        unsafe { outgoing.trade_for(incoming, sample_bytes, &mut self.messages) }
    }

    /// The store is the batch's, or about to be.
    fn write_ghosts(&self, batch: &Batch, store: &Holdings, order: Order<'_>) -> Result {
        let sample_bytes = self.manifest.sample_bytes(&batch.columns);
        Site::run(&[batch.device(), self.imports.device()], order, |site| {
            // SAFETY: the callers have the batch to themselves, and the store has room for the ghosts.
            self.imports.each_slot(&batch.columns, &self.manifest, |slot| unsafe {
                match self.shifted.filter(|shifted| shifted.column == slot.column) {
                    Some(Shifted { periods, .. }) => {
                        let images = self.labels.view(slot.samples.clone())?;
                        site.copy_to_images(&slot.room(store, self.owned)?, &slot.view, &images, periods)
                    }
                    None => slot.unpack((!site.is_host_alone()).then_some(site), store, self.owned, sample_bytes),
                }
            })
        })
    }

    fn add_to_owners(&self, batch: &mut Batch, order: Order<'_>) -> Result {
        Site::run(&[batch.device(), self.exports.device()], order, |site| {
            self.exports.each_slot(&batch.columns, &self.manifest, |slot| {
                let owners = batch.store.columns.view(slot.column, 0..self.owned)?;
                let item = batch.columns[slot.column].item;
                // SAFETY: the batch is borrowed, and the list has been checked.
                unsafe {
                    let listed = |entries| Ok(site.indices(&self.exported.view(entries)?, self.owned, &[])?.trusted());
                    match self.totals.as_ref().filter(|_| is_narrow_float(item.dtype)) {
                        Some(totals) => {
                            totals.add(site, &owners, item, &listed(0..total(&self.exports.shares))?, &slot)
                        }
                        None => site.move_by_index(
                            Movement::PutAdd,
                            &owners,
                            &slot.view,
                            owners.rank() - 1,
                            &listed(slot.samples)?,
                        ),
                    }
                }
            })
        })
    }
}

impl fmt::Debug for Halo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "halo of {} ghosts after {} samples", self.ghosts(), self.owned)
    }
}
