//! Gives samples to other processes for good: by a destination for each, or so that all have as many.
//!
//! Each process packs what leaves, and learns what will arrive. It then fills a new store with what it keeps and what
//! it receives, and takes that in once all have succeeded. Until then every sample is still where it was.

use std::ops::Range;

use super::messages::Messages;
use super::parcels::{Manifest, Parcels, Picks};
use super::routes::{DeviceList, HostList, Integers, Share, Sorter, check_countable, total};
use super::tags::DATA_TAG;
use super::{Group, settle};
use crate::batch::{Batch, Ghosts};
use crate::cuda::Order;
use crate::engine::Site;
use crate::error::{Result, ensure};
use crate::view::{RawView, View};

/// The destination of a sample that is dropped.
const NOWHERE: i64 = -1;

/// What one process has decided, with the samples that leave packed.
struct Departure {
    parcels: Parcels,
    /// The number of samples that stay.
    kept: usize,
    /// Which they are: from this one on, unless there is a list.
    first_kept: usize,
    kept_list: Option<DeviceList>,
    /// Arrivals from the ranks below this one go before the samples that stay, and the others after them.
    first_rank_behind: usize,
}

/// Lists the samples that stay from the front of `list`, in order, and the others from its end. Returns how many stay.
///
/// Each sample is written at both ends and only one of them advances, since no branch could predict which.
fn separate<T: Copy + Into<i64>>(destinations: &[T], rank: usize, list: &mut [u32]) -> usize {
    let mut kept = 0;
    let last = list.len().saturating_sub(1);
    for (sample, &destination) in destinations.iter().enumerate() {
        list[kept] = sample as u32;
        list[last - (sample - kept)] = sample as u32;
        kept += usize::from(destination.into() == rank as i64);
    }
    kept
}

/// A destination for each sample, with the ghosts going nowhere, from one for each sample or for each owned one.
fn dropping_ghosts(given: &Integers<'_>, marks: &Integers<'_>) -> Result<Integers<'static>> {
    let (entries, samples) = (given.len(), marks.len());
    let owned = (0..samples).filter(|&sample| marks.get(sample) != 0);
    let count = owned.clone().count();
    ensure!(
        entries == samples || entries == count,
        InvalidArgument,
        "shape mismatch: `destinations` has {entries} entries for {samples} samples, of which {count} are owned"
    );
    let mut destinations = HostList::<i64>::zeroed(samples)?;
    destinations.fill(NOWHERE);
    for (number, sample) in owned.enumerate() {
        destinations[sample] = given.get(if entries == samples { sample } else { number });
    }
    Ok(Integers::Widened(destinations))
}

/// The samples of a rank when `total` are dealt evenly to `ranks`. The first ranks take one more.
fn even_part(total: usize, ranks: usize, rank: usize) -> Range<usize> {
    let start = |rank: usize| rank * (total / ranks) + rank.min(total % ranks);
    start(rank)..start(rank + 1)
}

/// The rank whose [`even_part`] has a sample.
fn even_owner(total: usize, ranks: usize, sample: usize) -> usize {
    let short = total / ranks;
    let long_parts = total % ranks;
    match sample.checked_sub(long_parts * (short + 1)) {
        Some(beyond) => long_parts + beyond / short,
        None => sample / (short + 1),
    }
}

impl Group {
    /// Sends each sample to the process that its entry of `destinations` names, or drops it if that is -1.
    ///
    /// Afterwards the batch has the samples that stayed, and then those that arrived, by their sender's rank. Each of
    /// these groups keeps its order. All batches have the same columns in the same order.
    ///
    /// Ghosts are dropped. The list may leave their entries out.
    pub fn migrate(&self, batch: &mut Batch, destinations: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: the view borrows its elements.
        unsafe { self.migrate_raw(batch, destinations.raw(), order) }
    }

    /// # Safety
    /// The view is valid memory, which may be a column of the batch.
    pub(crate) unsafe fn migrate_raw(&self, batch: &mut Batch, destinations: &RawView, order: Order<'_>) -> Result {
        let operation = "Group::migrate";
        let order = Order { blocking: true, ..order };
        // SAFETY: the caller vouches for the destinations.
        let departure = self.agree_on(operation, &batch.columns, unsafe { self.depart(batch, destinations, order) })?;
        self.deliver(operation, batch, &departure, order)
    }

    unsafe fn depart(&self, batch: &Batch, destinations: &RawView, order: Order<'_>) -> Result<Departure> {
        check_countable(batch.len(), "samples")?;
        destinations.validate()?;
        settle(&[batch.device(), destinations.device], order)?;
        // SAFETY: the caller vouches for the destinations, which have been waited for.
        let destinations = unsafe { Integers::read(destinations, "destinations", order) }?;
        let destinations = match batch.marks()? {
            // SAFETY: the batch is borrowed.
            Some(marks) => dropping_ghosts(&destinations, &unsafe { Integers::read(&marks, "marks", order) }?)?,
            None => destinations,
        };
        batch.check_entries(destinations.len(), "destinations")?;

        let mut samples = HostList::<u32>::zeroed(batch.len())?;
        let kept = match &destinations {
            Integers::Narrow(values) => separate(values, self.rank(), &mut samples),
            Integers::Widened(values) => separate(values, self.rank(), &mut samples),
        };
        let with_destination = |&sample: &u32| (sample, destinations.get(sample as usize));
        let leaving = samples[kept..].iter().rev().map(with_destination).filter(|&(_, to)| to != NOWHERE);
        let sorter = Sorter::new(leaving.clone().map(|(sample, to)| self.destination(to, "sample", sample as usize)))?;
        let mut by_rank = HostList::<u32>::zeroed(sorter.total())?;
        let mut position_for = sorter.positions();
        for (sample, to) in leaving {
            by_rank[position_for(to as usize)] = sample;
        }
        drop(position_for);

        let list = by_rank.place_for(batch.device(), order)?;
        let parcels = Parcels::new(self, batch, sorter.into_shares(), order)?;
        let picks = Picks::Listed { list: &list, extent: batch.len() };
        // SAFETY: the batch is borrowed, and the parcels are new.
        unsafe { parcels.pack(batch, &Manifest::of_all(&batch.columns), |_| picks, order) }?;
        let kept_list = (kept < batch.len()).then(|| samples.place_for(batch.device(), order)).transpose()?;
        Ok(Departure { parcels, kept, first_kept: 0, kept_list, first_rank_behind: 0 })
    }

    /// Checks the destination of the sample or the pair with this number.
    pub(super) fn destination(&self, rank: i64, what: &str, number: usize) -> Result<usize> {
        ensure!(
            (0..self.size() as i64).contains(&rank),
            InvalidArgument,
            "destination {rank} of {what} {number} is not a rank of the communicator, which has {}",
            self.size()
        );
        Ok(rank as usize)
    }

    /// Moves samples so that the counts differ by at most one, with the larger ones on the first ranks. Read by rank,
    /// the samples are in the same order as before. Ghosts are dropped.
    pub fn rebalance(&self, batch: &mut Batch, order: Order<'_>) -> Result {
        let operation = "Group::rebalance";
        let order = Order { blocking: true, ..order };
        let copy = settle(&[batch.device()], order).and_then(|_| batch.without_ghosts(order));
        let Some(mut copy) = self.agree_on(operation, &batch.columns, copy)? else {
            return self.rebalance_owned(operation, batch, order);
        };
        self.rebalance_owned(operation, &mut copy, order)?;
        let len = copy.len();
        batch.take_in(copy.store, len, Ghosts::None, order);
        Ok(())
    }

    fn rebalance_owned(&self, operation: &str, batch: &mut Batch, order: Order<'_>) -> Result {
        let end = self.communicator().running_sum(batch.len() as i64)?;
        let mut all = [end];
        self.communicator().maximum(&mut all)?;

        let own = end as usize - batch.len()..end as usize;
        let departure = self.agree(operation, self.level(batch, own, all[0] as usize, order))?;
        self.deliver(operation, batch, &departure, order)
    }

    /// Packs the samples that belong elsewhere. The batch is the range `own` of `all` samples.
    fn level(&self, batch: &Batch, own: Range<usize>, all: usize, order: Order<'_>) -> Result<Departure> {
        let mut shares = Vec::new();
        let mut kept = 0..0;
        let mut next = own.start;
        while next < own.end {
            let peer = even_owner(all, self.size(), next);
            let end = even_part(all, self.size(), peer).end.min(own.end);
            if peer == self.rank() {
                kept = next - own.start..end - own.start;
            } else {
                shares.push(Share { peer, samples: end - next });
            }
            next = end;
        }
        let parcels = Parcels::new(self, batch, shares, order)?;
        let picks_for = |peer| Picks::From(if peer < self.rank() { 0 } else { kept.len() });
        // SAFETY: the batch is borrowed, and the parcels are new.
        unsafe { parcels.pack(batch, &Manifest::of_all(&batch.columns), picks_for, order) }?;
        Ok(Departure {
            parcels,
            kept: kept.len(),
            first_kept: kept.start,
            kept_list: None,
            first_rank_behind: self.rank(),
        })
    }

    /// Exchanges the parcels, and gives the batch its new samples.
    fn deliver(&self, operation: &str, batch: &mut Batch, departure: &Departure, order: Order<'_>) -> Result {
        let senders = self.discover(&departure.parcels.shares).map_err(|error| error.during(operation))?;
        let len = departure.kept + total(&senders);
        let in_front = total(&senders[..senders.partition_point(|share| share.peer < departure.first_rank_behind)]);
        let only_appends = departure.kept == batch.len() && in_front == 0 && len <= batch.capacity();
        let allocate = || {
            let store = if only_appends { batch.grown(len, order) } else { batch.store_for(len, order).map(Some) };
            Ok((store?, Parcels::new(self, batch, senders, order)?))
        };
        let (store, arrivals) = self.agree(operation, allocate())?;

        let manifest = Manifest::of_all(&batch.columns);
        let target = store.as_ref().unwrap_or(&batch.store);
        let picks = match &departure.kept_list {
            Some(list) => Picks::Listed { list, extent: batch.len() },
            None => Picks::From(departure.first_kept),
        };
        let keep = |site: &Site<'_>| {
            let room = target.columns.views(in_front..in_front + departure.kept);
            // SAFETY: the batch is borrowed, and the store is new.
            room.zip(batch.store.columns.views(0..batch.len()))
                .try_for_each(|(to, from)| unsafe { picks.take(site, &to?, &from?, 0..departure.kept) })
        };
        let first_for = |peer| if peer < departure.first_rank_behind { 0 } else { departure.kept };
        // SAFETY: the parcels outlive the messages; only room that holds no sample yet is written.
        let exchange = || unsafe {
            let mut messages = Messages::new(self, DATA_TAG);
            departure.parcels.trade_for(&arrivals, manifest.sample_bytes(&batch.columns), &mut messages)?;
            messages.wait()?;
            Site::run(&[batch.device(), arrivals.device()], order, |site| {
                if !only_appends {
                    keep(site)?;
                }
                arrivals.unpack(site, target, &batch.columns, &manifest, first_for)
            })
        };
        self.agree(operation, exchange())?;
        match store {
            Some(store) => batch.take_in(store, len, Ghosts::None, order),
            None => batch.commit(None, len, Ghosts::None),
        }
        Ok(())
    }
}
