//! Gives samples to other processes for good: by a destination for each, or so that all have as many.
//!
//! Each process packs what leaves, learns what will arrive, allocates, and receives it. Only when all have succeeded does
//! a sample change. A batch on the host then closes its gaps in place. One on a GPU, or one that must move, has filled a
//! new store by then, and takes that in.

use std::ops::Range;

use super::messages::Messages;
use super::parcels::{Manifest, Parcels, Picks};
use super::routes::{HostList, Integers, Share, Sorter, check_countable, total};
use super::tags::DATA_TAG;
use super::{Group, settle};
use crate::batch::{Batch, Ghosts, check_entries};
use crate::cuda::Order;
use crate::engine::{Compaction, Site, Survivors, shift_rows};
use crate::error::{Result, ensure};
use crate::view::{RawView, View};

/// The destination of a sample that is dropped.
pub(crate) const NOWHERE: i64 = -1;

/// What one process has decided, with the samples that leave packed.
struct Departure {
    parcels: Parcels,
    staying: Staying,
    /// Arrivals from the ranks below this one go before the samples that stay, and the others after them.
    first_rank_behind: usize,
}

impl Departure {
    /// Where the arrivals would start, for those from a peer.
    fn first_for(&self, peer: usize) -> usize {
        if peer < self.first_rank_behind { 0 } else { self.staying.len() }
    }
}

enum Staying {
    Range(Range<usize>),
    Chosen(Survivors),
}

impl Staying {
    fn len(&self) -> usize {
        match self {
            Self::Range(range) => range.len(),
            Self::Chosen(survivors) => survivors.kept,
        }
    }
}

/// Where the samples go once the parcels have arrived.
struct Arrival {
    parcels: Parcels,
    /// How many go before the samples that stay.
    in_front: usize,
    len: usize,
}

/// The `count` samples that stay, or those that do not.
fn list_of(survivors: &Survivors, staying: bool, count: usize) -> Result<HostList<u32>> {
    let mut list = HostList::<u32>::zeroed(count)?;
    let mut entries = list.iter_mut();
    survivors.for_each(staying, |sample| entries.next().into_iter().for_each(|entry| *entry = sample as u32));
    Ok(list)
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

    /// Like [`Self::migrate`], with one of the batch's columns as the destinations.
    pub fn migrate_by(&self, batch: &mut Batch, name: &str, order: Order<'_>) -> Result {
        let destinations = self.admit("Group::migrate", batch.scalars(name))?;
        // SAFETY: the destinations are a column of the batch.
        unsafe { self.migrate_raw(batch, &destinations, order) }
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
        check_entries(destinations.len(), "destinations", batch.len())?;

        let (rank, sample_bytes) = (self.rank() as i32, batch.sample_bytes());
        let survivors = match &destinations {
            Integers::Narrow(values) => Survivors::new(values, sample_bytes, |to| u8::from(to == rank)),
            Integers::Widened(values) => Survivors::new(values, sample_bytes, |to| u8::from(to == i64::from(rank))),
        }?;
        let samples = list_of(&survivors, false, batch.len() - survivors.kept)?;
        let with_destination = |&sample: &u32| (sample, destinations.get(sample as usize));
        let leaving = samples.iter().map(with_destination).filter(|&(_, to)| to != NOWHERE);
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
        let staying = if samples.is_empty() { Staying::Range(0..batch.len()) } else { Staying::Chosen(survivors) };
        Ok(Departure { parcels, staying, first_rank_behind: 0 })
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
        Ok(Departure { parcels, staying: Staying::Range(kept), first_rank_behind: self.rank() })
    }

    /// Exchanges the parcels, and gives the batch its new samples.
    fn deliver(&self, operation: &str, batch: &mut Batch, departure: &Departure, order: Order<'_>) -> Result {
        let senders = self.discover(&departure.parcels.shares).map_err(|error| error.during(operation))?;
        let len = departure.staying.len() + total(&senders);
        let in_front = total(&senders[..senders.partition_point(|share| share.peer < departure.first_rank_behind)]);
        let arrival = Parcels::new(self, batch, senders, order).map(|parcels| Arrival { parcels, in_front, len });
        if batch.device().kind.is_host() && batch.can_stay_for(len) {
            self.deliver_in_place(operation, batch, departure, arrival)
        } else {
            self.deliver_by_store(operation, batch, departure, arrival, order)
        }
    }

    /// Sends the departure's parcels, and waits for the arrival's.
    fn trade(&self, batch: &Batch, departure: &Departure, arrival: &Arrival) -> Result {
        let mut messages = Messages::new(self, DATA_TAG);
        // SAFETY: the parcels outlive the messages, which are waited for even after a failure.
        unsafe { departure.parcels.trade_for(&arrival.parcels, batch.sample_bytes(), &mut messages) }?;
        messages.wait()
    }

    fn deliver_in_place(
        &self,
        operation: &str,
        batch: &mut Batch,
        departure: &Departure,
        arrival: Result<Arrival>,
    ) -> Result {
        let rows = batch.store.rows(false);
        let compaction = match &departure.staying {
            Staying::Chosen(survivors) => Compaction::new(survivors, &rows).map(Some),
            Staying::Range(_) => Ok(None),
        };
        let (arrival, compaction) = self.agree(operation, arrival.and_then(|arrival| Ok((arrival, compaction?))))?;
        self.agree(operation, self.trade(batch, departure, &arrival))?;

        batch.store.columns.fit_pages(arrival.len);
        // SAFETY: the batch is borrowed exclusively, and has room for the samples.
        unsafe {
            match (&departure.staying, compaction) {
                (_, Some(compaction)) => compaction.run(),
                (Staying::Range(kept), _) if kept.start != arrival.in_front => {
                    shift_rows(&rows, kept.clone(), arrival.in_front)
                }
                _ => {}
            }
            let manifest = Manifest::of_all(&batch.columns);
            arrival.parcels.unpack(None, &batch.store, &batch.columns, &manifest, |peer| departure.first_for(peer))?;
        }
        batch.commit(None, arrival.len, Ghosts::None);
        Ok(())
    }

    fn deliver_by_store(
        &self,
        operation: &str,
        batch: &mut Batch,
        departure: &Departure,
        arrival: Result<Arrival>,
        order: Order<'_>,
    ) -> Result {
        let kept = departure.staying.len();
        let allocate = |arrival: Arrival| {
            let only_appends = kept == batch.len() && arrival.in_front == 0 && batch.can_stay_for(arrival.len);
            let store = (!only_appends).then(|| batch.store_for(arrival.len, order)).transpose()?;
            let list = match &departure.staying {
                Staying::Chosen(survivors) => Some(list_of(survivors, true, kept)?.place_for(batch.device(), order)?),
                Staying::Range(_) => None,
            };
            Ok((arrival, store, list))
        };
        let (arrival, store, list) = self.agree(operation, arrival.and_then(allocate))?;

        let picks = match (&departure.staying, &list) {
            (_, Some(list)) => Picks::Listed { list, extent: batch.len() },
            (Staying::Range(range), _) => Picks::From(range.start),
            _ => unreachable!("chosen samples have been listed"),
        };
        // SAFETY: the batch is borrowed, and only a new store, or room that holds no sample yet, is written.
        let fill = |site: &Site<'_>| unsafe {
            let rooms = store.iter().flat_map(|store| store.columns.views(arrival.in_front..arrival.in_front + kept));
            for (room, column) in rooms.zip(batch.store.columns.views(0..batch.len())) {
                picks.take(site, &room?, &column?, 0..kept)?;
            }
            let (target, manifest) = (store.as_ref().unwrap_or(&batch.store), Manifest::of_all(&batch.columns));
            arrival.parcels.unpack(Some(site), target, &batch.columns, &manifest, |peer| departure.first_for(peer))
        };
        let traded = self.trade(batch, departure, &arrival);
        self.agree(
            operation,
            traded.and_then(|()| Site::run(&[batch.device(), arrival.parcels.device()], order, fill)),
        )?;
        match store {
            Some(store) => batch.take_in(store, arrival.len, Ghosts::None, order),
            None => batch.commit(None, arrival.len, Ghosts::None),
        }
        Ok(())
    }
}
