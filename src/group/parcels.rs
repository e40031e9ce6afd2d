//! The buffers in which samples travel: one *parcel* for each neighbour, with all its columns.
//!
//! A parcel is a struct of arrays with no gaps. Its columns go from the most aligned element to the least, so each is
//! aligned. A process's parcel for itself is not sent: it stays on the batch's device, and both ends share it.
//!
//! Every unsafe function here has one condition: nothing else uses the batch's memory or the parcels until the work is
//! done.

use std::cmp::Reverse;
use std::ops::Range;

use super::Group;
use super::messages::{Messages, Payload};
use super::routes::{DeviceList, Share, placed, total};
use crate::batch::{Batch, Column, Holdings};
use crate::cuda::Order;
use crate::device::Device;
use crate::engine::{Movement, Site, copy_on_host};
use crate::error::{Result, checked_size, error};
use crate::memory::{Chunk, DEFAULT_ALIGNMENT};
use crate::trace::{self, Span};
use crate::view::RawView;

/// Some of a batch's columns, as their indices in the order of a parcel.
#[derive(Hash)]
pub(super) struct Manifest(Vec<usize>);

impl Manifest {
    pub(super) fn of_all(columns: &[Column]) -> Self {
        let mut manifest = Self((0..columns.len()).collect());
        manifest.sort(columns);
        manifest
    }

    /// Replaces the columns by those of these names. It allocates nothing. After a failure there are none.
    pub(super) fn choose<'a>(&mut self, batch: &Batch, names: impl Iterator<Item = Result<&'a str>>) -> Result {
        self.0.clear();
        for name in names {
            let index = name.and_then(|name| batch.index_of(name)).inspect_err(|_| self.0.clear())?;
            self.0.push(index);
        }
        self.sort(&batch.columns);
        self.0.dedup();
        Ok(())
    }

    fn sort(&mut self, columns: &[Column]) {
        self.0.sort_unstable_by_key(|&index| (Reverse(columns[index].item.element_size().trailing_zeros()), index));
    }

    pub(super) fn columns<'a>(&self, all: &'a [Column]) -> impl Iterator<Item = &'a Column> {
        self.0.iter().map(|&index| &all[index])
    }

    pub(super) fn has(&self, column: usize) -> bool {
        self.0.contains(&column)
    }

    pub(super) fn sample_bytes(&self, all: &[Column]) -> usize {
        self.columns(all).map(|column| column.item.size()).sum()
    }
}

/// Which samples of a batch the parcels stand for, one share after another.
#[derive(Clone, Copy)]
pub(super) enum Picks<'a> {
    /// Consecutive ones, from this one on.
    From(usize),
    /// Those that a list names. They are among the first `extent` samples.
    Listed { list: &'a DeviceList, extent: usize },
}

impl Picks<'_> {
    /// Copies the picks with these numbers from a column to `dst`.
    pub(super) unsafe fn take(self, site: &Site<'_>, dst: &RawView, column: &RawView, picks: Range<usize>) -> Result {
        let mode = column.rank() - 1;
        // SAFETY: the caller vouches for the memory; the list has been checked.
        unsafe {
            match self {
                Self::From(first) => site.copy(dst, &column.narrow(mode, first + picks.start..first + picks.end)?),
                Self::Listed { list, extent } => {
                    let indices = site.indices(&list.view(picks)?, extent, &[])?;
                    site.move_by_index(Movement::Take, dst, column, mode, &indices.trusted())
                }
            }
        }
    }
}

/// A parcel for each share, with room for all columns.
pub(super) struct Parcels {
    pub shares: Vec<Share>,
    /// The bytes that each has.
    rooms: Vec<usize>,
    chunk: Chunk,
    own: Option<OwnParcel>,
}

pub(super) struct OwnParcel {
    rank: usize,
    chunk: Chunk,
}

impl OwnParcel {
    /// None if the process has no room among these.
    pub(super) fn new(group: &Group, batch: &Batch, rooms: &[Share], order: Order<'_>) -> Result<Option<Self>> {
        let Some(room) = rooms.iter().find(|room| room.peer == group.rank()) else { return Ok(None) };
        let device = if batch.device().is_cuda() { batch.device() } else { Device::CPU };
        let chunk = Chunk::for_call(device, checked_size(&[room.samples, batch.sample_bytes()])?, order)?;
        Ok(Some(Self { rank: room.peer, chunk }))
    }
}

/// One column of one parcel.
pub(super) struct Slot {
    pub peer: usize,
    /// Where its samples lie among those of all the parcels.
    pub samples: Range<usize>,
    /// The index of the column in the batch.
    pub column: usize,
    pub view: RawView,
}

impl Slot {
    /// Its place in a store, where the first parcel starts at sample `first`.
    pub(super) fn room(&self, store: &Holdings, first: usize) -> Result<RawView> {
        store.columns.view(self.column, first + self.samples.start..first + self.samples.end)
    }

    /// Copies it there. With no site, all is in host memory, and it allocates nothing and cannot fail.
    pub(super) unsafe fn unpack(
        &self,
        site: Option<&Site<'_>>,
        store: &Holdings,
        first: usize,
        sample_bytes: usize,
    ) -> Result {
        let room = self.room(store, first)?;
        if let Some(site) = site {
            // SAFETY: the room lies within the store, which the caller has.
            return unsafe { site.copy(&room, &self.view) };
        }
        // A program goes through the samples before these too.
        let other_traffic = (first + self.samples.start) * sample_bytes;
        for (to, from) in room.rows().zip(self.view.rows()) {
            // SAFETY: as above, and the row lies within its parcel.
            unsafe { copy_on_host(&[to], from, self.samples.len() * room.dtype.size(), other_traffic) };
        }
        Ok(())
    }
}

impl Parcels {
    /// They lie where both the batch's device and the communicator reach them.
    pub(super) fn new(group: &Group, batch: &Batch, shares: Vec<Share>, order: Order<'_>) -> Result<Self> {
        Self::with_rooms(group, batch, shares.clone(), &shares, None, order)
    }

    /// Each share gets room for the samples of its entry in `rooms`, which are at least as many.
    pub(super) fn with_rooms(
        group: &Group,
        batch: &Batch,
        shares: Vec<Share>,
        rooms: &[Share],
        own: Option<&OwnParcel>,
        order: Order<'_>,
    ) -> Result<Self> {
        let device = match batch.device() {
            device if !device.is_cuda() => Device::CPU,
            gpu if group.reaches(gpu) => gpu,
            _ => Device::PINNED,
        };
        let sample_bytes = batch.sample_bytes();
        let own = own.map(|own| OwnParcel { rank: own.rank, chunk: own.chunk.share() });
        let bytes_for = |room: &Share| match &own {
            Some(own) if own.rank == room.peer => Ok(0),
            _ => checked_size(&[room.samples, sample_bytes]),
        };
        let rooms = rooms.iter().map(bytes_for).collect::<Result<Vec<_>>>()?;
        let add = |bytes: usize, room: &usize| {
            let parcel = room.next_multiple_of(DEFAULT_ALIGNMENT);
            bytes.checked_add(parcel).ok_or_else(|| error!(Overflow, "the messages overflow the address space"))
        };
        let bytes = rooms.iter().try_fold(0, add)?;
        let mut chunk = Chunk::for_call(device, bytes, order)?;
        // The caller's allocator may give any kind of GPU memory.
        if !group.reaches_block(device, chunk.data()) {
            chunk = Chunk::for_call(Device::PINNED, bytes, order)?;
        }
        Ok(Self { shares, rooms, chunk, own })
    }

    pub(super) fn device(&self) -> Device {
        self.chunk.device()
    }

    fn own_for(&self, peer: usize) -> Option<&Chunk> {
        self.own.as_ref().filter(|own| own.rank == peer).map(|own| &own.chunk)
    }

    /// The room of each parcel.
    pub(super) fn regions(&self) -> impl Iterator<Item = Payload> {
        let mut next = self.chunk.data();
        self.shares.iter().zip(&self.rooms).map(move |(share, &bytes)| {
            if let Some(own) = self.own_for(share.peer) {
                return Payload { data: own.data(), bytes: own.size(), device: own.device() };
            }
            let region = Payload { data: next, bytes, device: self.device() };
            next = next.wrapping_add(region.bytes.next_multiple_of(DEFAULT_ALIGNMENT));
            region
        })
    }

    fn travelling(&self) -> impl Iterator<Item = (&Share, Payload)> {
        self.shares.iter().zip(self.regions()).filter(|(share, _)| self.own_for(share.peer).is_none())
    }

    /// Calls `visit` for each parcel's share of each of the manifest's columns, one column after another.
    pub(super) fn each_slot(
        &self,
        columns: &[Column],
        manifest: &Manifest,
        mut visit: impl FnMut(Slot) -> Result,
    ) -> Result {
        let mut sample_offset = 0;
        for &column in &manifest.0 {
            let item = columns[column].item;
            let parcels = placed(&self.shares).zip(self.regions());
            for ((peer, samples), region) in parcels.filter(|((_, samples), _)| !samples.is_empty()) {
                let data = region.data.wrapping_add(sample_offset * samples.len());
                let view = item.view(data, region.device, samples.len(), samples.len())?;
                visit(Slot { peer, samples, column, view })?;
            }
            sample_offset += item.size();
        }
        Ok(())
    }

    /// Fills the parcels from a batch. `picks_for` gives the picks of a peer's share.
    pub(super) unsafe fn pack<'a>(
        &self,
        batch: &Batch,
        manifest: &Manifest,
        picks_for: impl Fn(usize) -> Picks<'a>,
        order: Order<'_>,
    ) -> Result {
        let bytes = || total(&self.shares) * manifest.sample_bytes(&batch.columns);
        let _span =
            trace::begin(|| Span { operation: c"take", dst: self.device(), src: batch.device(), bytes: bytes() });
        Site::run(&[batch.device(), self.device()], order, |site| {
            self.each_slot(&batch.columns, manifest, |slot| {
                let column = batch.store.columns.view(slot.column, 0..batch.len())?;
                // SAFETY: the slot is this parcel's, and the caller has the batch.
                unsafe { picks_for(slot.peer).take(site, &slot.view, &column, slot.samples) }
            })
        })
    }

    /// Copies the parcels to a store, one after another. `first_for` gives where the first would go, for a peer's
    /// share. It is [`Slot::unpack`] for each.
    pub(super) unsafe fn unpack(
        &self,
        site: Option<&Site<'_>>,
        store: &Holdings,
        columns: &[Column],
        manifest: &Manifest,
        first_for: impl Fn(usize) -> usize,
    ) -> Result {
        let sample_bytes = manifest.sample_bytes(columns);
        // SAFETY: the conditions are the same.
        self.each_slot(columns, manifest, |slot| unsafe {
            slot.unpack(site, store, first_for(slot.peer), sample_bytes)
        })
    }

    /// Starts to send these parcels and to receive the others, with `sample_bytes` of each sample in them.
    pub(super) unsafe fn trade_for(&self, incoming: &Self, sample_bytes: usize, messages: &mut Messages) -> Result {
        // SAFETY: the caller leaves both sets of parcels alone until the messages are done.
        unsafe {
            for (share, region) in incoming.travelling() {
                messages.receive(share.peer, region, share.samples * sample_bytes)?;
            }
            for (share, region) in self.travelling() {
                messages.send(share.peer, region, share.samples * sample_bytes)?;
            }
        }
        Ok(())
    }
}
