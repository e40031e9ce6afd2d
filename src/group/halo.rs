//! Copies of samples on other processes, and the plan that keeps them up to date.
//!
//! The plan has two parcels for each neighbour: one for the ghosts that it holds of our samples, and one for those that
//! we hold of its. An update packs the first kind and unpacks the second; the reverse uses them the other way round.
//! Both have room for the larger share, and both travel even if empty. So the messages match, and fit, whatever each
//! neighbour has chosen, and a disagreement is found afterwards.

use std::ffi::CStr;
use std::fmt;
use std::hash::Hash;

use super::Group;
use super::intents::{Intent, Intents};
use super::messages::Messages;
use super::pairs::{PairLists, Pairs};
use super::parcels::{Manifest, OwnParcel, Parcels, Picks};
use super::routes::{DeviceList, HostList, Share, among, placed, total, widest};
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

/// What ghosts are made with.
pub(crate) struct Cargo {
    manifest: Manifest,
    shifted: Option<Shifted>,
}

impl Cargo {
    fn of_all(batch: &Batch) -> Self {
        Self { manifest: Manifest::of_all(&batch.columns), shifted: None }
    }

    /// The positions, which are shifted, and these columns or else all. The pairs' labels must be images, in order for
    /// each destination.
    pub(crate) fn of_images(batch: &Batch, positions: &str, periods: Periods, names: Option<&[&str]>) -> Result<Self> {
        let mut manifest = Manifest::of_all(&batch.columns);
        if let Some(names) = names {
            manifest.choose(batch, names.iter().copied().chain([positions]).map(Ok))?;
        }
        Ok(Self { manifest, shifted: Some(Shifted { column: batch.index_of(positions)?, periods }) })
    }

    /// What the processes must agree on.
    pub(crate) fn facts(&self) -> impl Hash {
        (&self.manifest, self.shifted.map(|shifted| shifted.column))
    }
}

/// Which way the values go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    ToGhosts,
    AddToOwners,
}

impl Group {
    /// Gives process `destinations[k]` a ghost of sample `samples[k]`, for each `k`, and returns the plan.
    ///
    /// The ghosts are appended to that process's batch with all their columns: by their owner's rank, and then in the
    /// order of its pairs. Each gets the label of its pair, which without `labels` is `k`.
    pub fn halo(
        &self,
        batch: &mut Batch,
        samples: View<'_>,
        destinations: View<'_>,
        labels: Option<View<'_>>,
        order: Order<'_>,
    ) -> Result<Halo> {
        let labels = labels.as_ref().map(View::raw);
        // SAFETY: the views borrow their elements.
        unsafe {
            self.halo_raw(batch, PairLists { samples: samples.raw(), destinations: destinations.raw(), labels }, order)
        }
    }

    /// # Safety
    /// The lists are valid memory, which may be columns of the batch.
    pub(crate) unsafe fn halo_raw(&self, batch: &mut Batch, lists: PairLists<'_>, order: Order<'_>) -> Result<Halo> {
        let operation = "Group::halo";
        let order = Order { blocking: true, ..order };
        // SAFETY: the caller vouches for the lists.
        let pairs = self.agree_on(operation, &batch.columns, unsafe { Pairs::sort(self, batch, lists, order) })?;
        self.make_ghosts(operation, batch, pairs, Cargo::of_all(batch), order)
    }

    /// The processes have just agreed on the cargo, and the order blocks. The columns that do not travel are zeroed.
    pub(crate) fn make_ghosts(
        &self,
        operation: &str,
        batch: &mut Batch,
        mut pairs: Pairs,
        cargo: Cargo,
        order: Order<'_>,
    ) -> Result<Halo> {
        let lease = self.lease_tag().map_err(|error| error.during(operation))?;
        let senders = self.discover(&pairs.shares).map_err(|error| error.during(operation))?;
        let mut labels = self.agree(operation, HostList::zeroed(total(&senders)))?;
        let planned = pairs.trade_labels(self, &senders, &mut labels).and_then(|()| {
            let grown = batch.room_for_ghosts(labels.len(), order)?;
            let arrivals = Arrivals { senders, labels };
            let halo = Halo::new(self, lease, batch, pairs, arrivals, cargo, order)?;
            halo.pack(batch, Way::ToGhosts, order)?;
            halo.zero_the_rest(batch, grown.as_ref().unwrap_or(&batch.store), order)?;
            Ok((halo, grown))
        });
        let (mut halo, grown) = self.agree(operation, planned)?;

        let store = grown.as_ref().unwrap_or(&batch.store);
        let started = halo.trade(Way::ToGhosts, halo.manifest.sample_bytes(&batch.columns));
        let filled = started.and(halo.messages.wait()).and_then(|()| halo.write_ghosts(batch, store, order));
        self.agree(operation, filled)?;
        batch.commit_ghosts(grown, halo.ghosts());
        Ok(halo)
    }
}

/// The ghosts that a process is to get.
struct Arrivals {
    senders: Vec<Share>,
    labels: HostList<i64>,
}

impl Halo {
    fn new(
        group: &Group,
        lease: Lease,
        batch: &Batch,
        pairs: Pairs,
        Arrivals { senders, labels }: Arrivals,
        cargo: Cargo,
        order: Order<'_>,
    ) -> Result<Self> {
        let mut ranks = HostList::<i32>::zeroed(labels.len())?;
        for (peer, ghosts) in placed(&senders) {
            ranks[ghosts].fill(peer as i32);
        }
        let rooms = widest(&pairs.shares, &senders);
        let own = OwnParcel::new(group, batch, &rooms, order)?;
        let exports = Parcels::with_rooms(group, batch, among(&rooms, &pairs.shares), &rooms, own.as_ref(), order)?;
        let imports = Parcels::with_rooms(group, batch, among(&rooms, &senders), &rooms, own.as_ref(), order)?;
        let others = rooms.iter().map(|room| room.peer).filter(|&peer| peer != group.rank());
        let mut intents = Intents::new(others.collect());
        let mut messages = Messages::new(group, lease.tag);
        messages.reserve_for(exports.regions().chain(intents.regions()));
        Ok(Self {
            messages,
            _lease: lease,
            started: None,
            manifest: cargo.manifest,
            intents,
            exports,
            totals: Totals::new(batch, &pairs.samples, order)?,
            exported: pairs.samples.place_for(batch.device(), order)?,
            imports,
            ranks: ranks.place_for(batch.device(), order)?,
            labels: labels.place_for(batch.device(), order)?,
            shifted: cargo.shifted,
            owned: batch.len(),
            stamp: batch.stamp,
        })
    }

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

    /// Those of the ghosts' columns that are not in the manifest. The store is the batch's, or about to be.
    fn zero_the_rest(&self, batch: &Batch, store: &Holdings, order: Order<'_>) -> Result {
        for column in (0..batch.columns.len()).filter(|&column| !self.manifest.has(column)) {
            let room = store.columns.view(column, self.owned..self.owned + self.ghosts())?;
            // SAFETY: the room holds no sample yet.
            Site::run(&[batch.device()], order, |site| unsafe { site.zero(&room) })?;
        }
        Ok(())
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
