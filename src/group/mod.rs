//! Moves data between processes.
//!
//! Every collective call has the same course. Each process checks its arguments and allocates what it will need, and
//! all *agree* on whether that went well. Then the data moves; a process whose copy fails meanwhile goes on sending and
//! receiving, since the others are waiting for it. They agree again, and only then does a batch take in what it
//! received.

mod agree;
mod alone;
mod batches;
mod bytes;
mod communicator;
mod discover;
mod halo;
mod intents;
mod messages;
mod migrate;
mod pairs;
mod parcels;
mod partitioned;
mod reduce;
mod relay;
mod routes;
mod stage;
mod tags;
mod totals;
mod views;

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

pub use communicator::{Communicator, Ticket};
pub use halo::Halo;
pub(crate) use halo::{Cargo, Way};
pub(crate) use migrate::NOWHERE;
pub(crate) use pairs::{PairLists, Pairs};
pub(crate) use partitioned::DistributedArray;
pub use reduce::Offset;
pub(crate) use routes::{DeviceList, HostList, Share, check_countable};
pub(crate) use views::Flow;

use crate::cuda::{Gpu, Order};
use crate::device::{Device, DeviceKind};
use crate::error::{Result, ensure};

/// Processes that move data together.
///
/// Its calls are collective: all processes make them in the same order, and they block. If an argument is bad or an
/// allocation fails on one process, all get the error and nothing has changed. A clone is the same group.
///
/// That order leaves no room for two threads at once, so a group can be sent to another but not shared:
///
/// ```compile_fail,E0277
/// fn share(_: &impl Sync) {}
/// fn with(group: aether::Group) { share(&group) }
/// ```
#[derive(Clone)]
pub struct Group(Arc<Members>, PhantomData<Cell<()>>);

struct Members {
    communicator: Box<dyn Communicator>,
    rank: usize,
    size: usize,
    largest_message: usize,
    tags: Mutex<tags::Tags>,
}

impl Group {
    /// It is collective.
    pub fn new(communicator: impl Communicator + 'static) -> Result<Self> {
        Self::with_verdict(Box::new(communicator), Ok(()))
    }

    /// Fails on all processes if `verdict` is an error on one.
    pub(crate) fn with_verdict(communicator: Box<dyn Communicator>, verdict: Result) -> Result<Self> {
        let rank = communicator.rank();
        let size = communicator.size();
        let largest_message = communicator.largest_message();
        ensure!(rank < size && i32::try_from(size).is_ok(), InvalidArgument, "there is no rank {rank} of {size}");
        let check = || {
            ensure!(largest_message >= agree::REPORT_BYTES, InvalidArgument, "the largest message is below 512 bytes");
            verdict
        };
        let group =
            Self(Arc::new(Members { communicator, rank, size, largest_message, tags: Mutex::default() }), PhantomData);
        group.agree_on("Group::new", largest_message, check()).map(|()| group)
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// The number of processes.
    pub fn size(&self) -> usize {
        self.0.size
    }

    fn communicator(&self) -> &dyn Communicator {
        &*self.0.communicator
    }

    fn check_rank(&self, rank: usize, what: &str) -> Result {
        ensure!(rank < self.size(), InvalidArgument, "{what} is not a rank of the communicator");
        Ok(())
    }

    /// Whether the communicator can be given a pointer to memory there.
    fn reaches(&self, device: Device) -> bool {
        match device.kind {
            DeviceKind::CPU | DeviceKind::CUDA_HOST => true,
            DeviceKind::CUDA | DeviceKind::CUDA_MANAGED => self.communicator().is_cuda_aware(),
            _ => false,
        }
    }

    /// The same for one block. MPI shares GPU memory through CUDA's IPC, which cannot export stream-ordered memory.
    fn reaches_block(&self, device: Device, data: *const u8) -> bool {
        let is_pooled = || Gpu::new(device.id).and_then(|gpu| gpu.has_pooled(data)).unwrap_or(true);
        self.reaches(device) && !(device.is_cuda() && !data.is_null() && is_pooled())
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of a group of {}", self.rank(), self.size())
    }
}

/// Waits for the caller's work on these devices, since a communicator knows nothing of streams. Returns the order of
/// the steps that follow.
pub(crate) fn settle<'a>(devices: &[Device], order: Order<'a>) -> Result<Order<'a>> {
    if devices.iter().any(|device| !device.kind.is_host()) {
        order.allow_cuda()?;
    }
    order.await_devices(devices)?;
    Ok(Order { blocking: true, ..order })
}
