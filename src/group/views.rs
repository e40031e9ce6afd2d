//! Scatters, gathers and broadcasts views.
//!
//! Every unsafe function here has one condition: the views describe valid memory, which nothing else uses during the
//! call.

use std::ops::Range;

use super::relay::{Relay, samples_of};
use super::stage::Stage;
use super::{Group, settle};
use crate::cuda::Order;
use crate::device::{Device, DeviceKind};
use crate::engine;
use crate::error::{Result, Tuple, checked_size, ensure, error};
use crate::memory::Chunk;
use crate::view::{RawView, View, ViewMut};

/// Which way the parts go.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Flow {
    Scatter { root: usize },
    Gather { root: usize },
    AllGather,
}

impl Flow {
    /// With no root, all processes gather.
    pub(crate) fn gather(root: Option<usize>) -> Self {
        root.map_or(Self::AllGather, |root| Self::Gather { root })
    }

    pub(super) fn is_scatter(self) -> bool {
        matches!(self, Self::Scatter { .. })
    }

    /// Whether this process has all the samples, before or after. Fails if there is no such root.
    pub(crate) fn has_whole(self, group: &Group) -> Result<bool> {
        match self {
            Self::Scatter { root } | Self::Gather { root } => {
                group.check_rank(root, "the root").map(|()| root == group.rank())
            }
            Self::AllGather => Ok(true),
        }
    }
}

/// One array's scatter or gather, checked and with all that it needs.
pub(super) struct Distribution<'a> {
    relay: Relay<'a>,
    group: &'a Group,
    flow: Flow,
    /// This process's samples.
    part: RawView,
    whole: Option<RawView>,
    /// The part lies in the whole.
    overlaps: bool,
    /// A copy of a part that the gather would overwrite.
    _saved: Option<Chunk>,
}

impl<'a> Distribution<'a> {
    pub(super) unsafe fn new(
        group: &'a Group,
        flow: Flow,
        mut part: RawView,
        whole: Option<RawView>,
        stage: Stage,
        order: Order<'a>,
    ) -> Result<Self> {
        let footprint = part.validate()?;
        ensure!(part.rank > 0, InvalidArgument, "rank mismatch: a view needs a last mode for the samples");
        if flow.is_scatter() {
            part.validate_output()?;
        }
        let mut overlaps = false;
        if let Some(whole) = &whole {
            overlaps = !whole.validate()?.is_apart_from(footprint);
            check_whole(flow, &part, whole)?;
        }
        let views: Vec<_> = std::iter::once(part).chain(whole).collect();
        let order = settle(&views.iter().map(|view| view.device).collect::<Vec<_>>(), order)?;
        let relay = Relay::new(group, part.dtype, &views, stage, order)?;

        let mut saved = None;
        if overlaps && !flow.is_scatter() && footprint.count > 0 {
            let device = if part.device.kind == DeviceKind::CUDA_MANAGED { Device::PINNED } else { part.device };
            let chunk = Chunk::for_call(device, checked_size(&[footprint.count, part.dtype.size()])?, order)?;
            let copy = RawView::unchecked(chunk.data().cast(), part.dtype, chunk.device(), part.shape(), None)?;
            // SAFETY: the caller vouches for the memory; the chunk is new.
            unsafe { copy.copy_from(&part, order) }?;
            part = copy;
            saved = Some(chunk);
        }
        Ok(Self { relay, group, flow, part, whole, overlaps, _saved: saved })
    }

    /// Fails unless the whole has as many samples as all the parts.
    pub(super) fn check_total(&self, total: usize) -> Result {
        let samples = self.whole.as_ref().map_or(total, samples_of);
        ensure!(
            samples == total,
            InvalidArgument,
            "shape mismatch: the whole has {samples} samples, and the parts {total}"
        );
        Ok(())
    }

    /// Moves the data. `range_of` says where each rank's part lies in the whole.
    pub(super) unsafe fn run(mut self, range_of: impl Fn(usize) -> Range<usize>) -> Result {
        let own_rank = self.group.rank();
        let other_ranks = (0..self.group.size()).filter(|&rank| rank != own_rank);
        let whole = self.whole.unwrap_or(self.part);
        let share_of = |rank| whole.narrow(whole.rank() - 1, range_of(rank));
        let relay = &mut self.relay;
        // SAFETY: the caller vouches for the memory; the relay was made for both views.
        unsafe {
            match self.flow {
                Flow::Scatter { root } if root != own_rank => relay.receive(root, &self.part),
                Flow::Gather { root } if root != own_rank => relay.send(root, &self.part),
                Flow::Scatter { .. } => {
                    for rank in other_ranks {
                        relay.send(rank, &share_of(rank)?);
                    }
                    if self.overlaps {
                        relay.wait();
                    }
                    relay.copy(&self.part, &share_of(own_rank)?);
                }
                Flow::Gather { .. } => {
                    relay.copy(&share_of(own_rank)?, &self.part);
                    for rank in other_ranks {
                        relay.receive(rank, &share_of(rank)?);
                    }
                }
                Flow::AllGather => {
                    relay.copy(&share_of(own_rank)?, &self.part);
                    // A cast may have rounded this process's share of the whole.
                    let is_cast = whole.dtype != self.part.dtype;
                    let own = if is_cast { self.part.read_only() } else { share_of(own_rank)? };
                    for rank in 0..self.group.size() {
                        relay.broadcast(rank, &if rank == own_rank { own } else { share_of(rank)? });
                    }
                }
            }
        }
        self.relay.finish()
    }
}

fn item_shape(view: &RawView) -> &[i64] {
    view.shape().split_last().map_or(&[], |(_, modes)| modes)
}

fn check_whole(flow: Flow, part: &RawView, whole: &RawView) -> Result {
    ensure!(
        whole.rank == part.rank && item_shape(whole) == item_shape(part),
        InvalidArgument,
        "shape mismatch: {} is not the item's {} and then all the samples",
        Tuple(whole.shape()),
        Tuple(item_shape(part))
    );
    if flow.is_scatter() {
        return engine::check_cast(part.dtype, whole.dtype);
    }
    whole.validate_output()?;
    engine::check_cast(whole.dtype, part.dtype)
}

/// Where each of the parts lies when they follow each other.
pub(super) fn ranges_of(counts: &[usize]) -> Result<Vec<Range<usize>>> {
    let mut end = 0usize;
    let next = |&count| {
        let start = end;
        end = end.checked_add(count).ok_or_else(|| error!(Overflow, "the sum of the counts overflows"))?;
        Ok(start..end)
    };
    counts.iter().map(next).collect()
}

pub(super) fn total_of(ranges: &[Range<usize>]) -> usize {
    ranges.last().map_or(0, |last| last.end)
}

impl Group {
    /// Copies consecutive parts of the root's `src` to each process's `dst`, which says by its shape how many it takes.
    ///
    /// The last mode of a view is its samples. Every `dst` has the same dtype and other modes; `src` is cast.
    pub fn scatter(&self, dst: ViewMut<'_>, src: Option<View<'_>>, root: usize, order: Order<'_>) -> Result {
        // SAFETY: the views borrow their elements.
        unsafe { self.distribute(Flow::Scatter { root }, dst.raw(), src.as_ref().map(View::raw), order) }
    }

    /// The reverse of [`Self::scatter`]. With no root, it gathers into every process's `dst`.
    pub fn gather(&self, dst: Option<ViewMut<'_>>, src: View<'_>, root: Option<usize>, order: Order<'_>) -> Result {
        // SAFETY: the views borrow their elements.
        unsafe { self.distribute(Flow::gather(root), src.raw(), dst.as_ref().map(ViewMut::raw), order) }
    }

    /// Like [`Distribution::new`], with a whole that only matters where the flow needs it.
    pub(super) unsafe fn prepare<'a>(
        &'a self,
        flow: Flow,
        part: &RawView,
        whole: Option<&RawView>,
        order: Order<'a>,
    ) -> Result<Distribution<'a>> {
        // SAFETY: the caller vouches for both views.
        unsafe { Distribution::new(self, flow, *part, self.needed(flow, whole)?.copied(), Stage::default(), order) }
    }

    /// The whole, if this process has one in this flow.
    pub(super) fn needed<T>(&self, flow: Flow, whole: Option<T>) -> Result<Option<T>> {
        if !flow.has_whole(self)? {
            return Ok(None);
        }
        let name = if flow.is_scatter() { "src" } else { "dst" };
        ensure!(whole.is_some(), InvalidArgument, "`{name}` is null");
        Ok(whole)
    }

    pub(crate) unsafe fn distribute(
        &self,
        flow: Flow,
        part: &RawView,
        whole: Option<&RawView>,
        order: Order<'_>,
    ) -> Result {
        let operation = if flow.is_scatter() { "Group::scatter" } else { "Group::gather" };
        // SAFETY: the caller vouches for both views.
        let prepared = unsafe { self.prepare(flow, part, whole, order) };
        let distribution = self.agree_on(operation, (flow, part.dtype, item_shape(part)), prepared)?;

        let ranges = self.gather_counts(samples_of(part)).and_then(|counts| ranges_of(&counts))?;
        self.agree(operation, distribution.check_total(total_of(&ranges)))?;
        // SAFETY: both views are still as they were prepared.
        self.agree(operation, unsafe { distribution.run(|rank| ranges[rank].clone()) })
    }

    /// Copies the root's chunk to every other process's, which has the same size and may be on any device.
    pub fn broadcast(&self, replica: &mut Chunk, root: usize, order: Order<'_>) -> Result {
        let operation = "Group::broadcast";
        let bytes = replica.bytes();
        let prepare = || {
            self.check_rank(root, "the root")?;
            Relay::new(self, bytes.dtype, &[bytes], Stage::default(), settle(&[bytes.device], order)?)
        };
        let mut relay = self.agree_on(operation, (root, replica.size()), prepare())?;
        // SAFETY: the chunk is borrowed.
        unsafe { relay.broadcast(root, &bytes) };
        self.agree(operation, relay.finish())
    }
}
