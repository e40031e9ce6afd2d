//! Makes a halo: finds who sends to whom, takes all the memory that its rounds will need, and appends the ghosts.

use std::hash::Hash;

use super::{Halo, Shifted, Way};
use crate::batch::{Batch, Holdings};
use crate::cuda::Order;
use crate::engine::{Periods, Site};
use crate::error::Result;
use crate::group::Group;
use crate::group::intents::Intents;
use crate::group::messages::Messages;
use crate::group::pairs::{PairLists, Pairs};
use crate::group::parcels::{Manifest, OwnParcel, Parcels};
use crate::group::routes::{HostList, Share, among, placed, total, widest};
use crate::group::tags::Lease;
use crate::group::totals::Totals;
use crate::view::View;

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

    /// Those of the ghosts' columns that are not in the manifest. The store is the batch's, or about to be.
    fn zero_the_rest(&self, batch: &Batch, store: &Holdings, order: Order<'_>) -> Result {
        for column in (0..batch.columns.len()).filter(|&column| !self.manifest.has(column)) {
            let room = store.columns.view(column, self.owned..self.owned + self.ghosts())?;
            // SAFETY: the room holds no sample yet.
            Site::run(&[batch.device()], order, |site| unsafe { site.zero(&room) })?;
        }
        Ok(())
    }
}
