//! An array that is split over the processes of a group into equal, padded blocks.

use std::hash::Hash;
use std::ops::Range;

use super::relay::Relay;
use super::stage::Stage;
use super::views::Flow;
use super::{Group, settle};
use crate::cuda::Order;
use crate::device::Device;
use crate::error::Result;
use crate::interop::Buffer;
use crate::memory::{Init, Timing};
use crate::residency::Partition;
use crate::storage::{Item, Store};
use crate::view::RawView;

/// Each process holds only its own block.
pub(crate) struct DistributedArray {
    pub group: Group,
    pub partition: Partition,
    block: Store,
}

impl DistributedArray {
    /// The samples are uninitialised, and the padding is zeroed.
    pub(crate) fn new(group: &Group, item: Item, samples: usize, pad_to: usize, device: Device) -> Result<Self> {
        let allocate = || {
            item.validate()?;
            item.view_dtype()?;
            let partition = Partition::new(samples, group.size(), pad_to)?;
            let block = Store::new([item], partition.pitch(), device, Timing::Plain, Init::Untouched)?;
            let array = Self { group: group.clone(), partition, block };
            array.zero_padding(Order::BLOCKING).map(|()| array)
        };
        let facts = (item.view_dtype().ok(), item.shape, samples, pad_to);
        group.agree_on("aether_mpi_partition_create", facts, allocate())
    }

    /// What tells it from another partition of the same group, as far as the messages go.
    fn facts(&self) -> impl Hash {
        (self.block.item(0).view_dtype().ok(), self.block.item(0).shape, self.partition.samples(), self.block.capacity)
    }

    /// Where this process's samples lie among all.
    pub(crate) fn range(&self) -> Range<usize> {
        self.partition.range(self.group.rank())
    }

    pub(crate) fn view(&self) -> Result<RawView> {
        self.block.view(0, 0..self.range().len())
    }

    pub(crate) fn share(&self) -> Result<Buffer> {
        Buffer::sharing(&self.block.chunk, self.view()?)
    }

    fn zero_padding(&self, order: Order<'_>) -> Result {
        // SAFETY: the padding is this array's own, and no export has it.
        unsafe { self.block.bytes(0, self.range().len()..self.block.capacity).fill(&[0], order) }
    }

    /// # Safety
    /// The view describes valid memory, which nothing else uses during the call.
    pub(crate) unsafe fn distribute(&mut self, flow: Flow, whole: Option<&RawView>, order: Order<'_>) -> Result {
        let operation = if flow.is_scatter() { "aether_mpi_partition_scatter" } else { "aether_mpi_partition_gather" };
        let prepare = || {
            // SAFETY: the block is ours, and the caller vouches for the whole.
            let distribution = unsafe { self.group.prepare(flow, &self.view()?, whole, order) }?;
            distribution.check_total(self.partition.samples()).map(|()| distribution)
        };
        let distribution = self.group.agree_on(operation, (flow, self.facts()), prepare())?;
        // SAFETY: both views are still as they were prepared.
        let mut outcome = unsafe { distribution.run(|rank| self.partition.range(rank)) };
        if flow.is_scatter() {
            outcome = outcome.and_then(|()| self.zero_padding(order));
        }
        self.group.agree(operation, outcome)
    }

    /// Swaps the padded blocks of two ranks. Each receives into a new block, so a failure or an export keeps the old
    /// one.
    pub(crate) fn exchange(&mut self, a: usize, b: usize, order: Order<'_>) -> Result {
        let operation = "aether_mpi_partition_exchange";
        let group = &self.group;
        let partner =
            [(a, b), (b, a)].into_iter().find_map(|(own, other)| (own == group.rank() && a != b).then_some(other));
        let old = self.block.chunk.bytes();
        let prepare = || {
            group.check_rank(a.max(b), "a block")?;
            let order = settle(&[old.device], order)?;
            let Some(partner) = partner else { return Ok(None) };
            let block =
                Store::new([*self.block.item(0)], self.block.capacity, old.device, Timing::Plain, Init::Untouched)?;
            Ok(Some(BlockTrade {
                relay: Relay::new(group, old.dtype, &[old], Stage::default(), order)?,
                block,
                partner,
            }))
        };
        let swap = group.agree_on(operation, (a, b, self.facts()), prepare())?;
        let received = swap.map(|swap| swap.run(group.rank(), &old)).transpose();
        if let Some(block) = group.agree(operation, received)? {
            self.block = block;
        }
        Ok(())
    }
}

/// One process's part in an exchange.
struct BlockTrade<'a> {
    relay: Relay<'a>,
    block: Store,
    partner: usize,
}

impl BlockTrade<'_> {
    /// A staged send waits for its receive, so the lower rank sends first and the higher one receives first.
    fn run(mut self, rank: usize, old: &RawView) -> Result<Store> {
        let new = self.block.chunk.bytes();
        // SAFETY: both blocks are the array's own, and alike.
        unsafe {
            if rank < self.partner {
                self.relay.send(self.partner, old);
                self.relay.receive(self.partner, &new);
            } else {
                self.relay.receive(self.partner, &new);
                self.relay.send(self.partner, old);
            }
        }
        self.relay.finish().map(|()| self.block)
    }
}
