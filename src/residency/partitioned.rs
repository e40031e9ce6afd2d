//! A struct-of-arrays batch split over devices.

use std::fmt;

use super::partition::Partition;
use super::retired::Retired;
use super::transport::Transport;
use crate::cuda::{Order, Stream};
use crate::device::{Device, DeviceKind};
use crate::engine::{self, HostCopy, Peering};
use crate::error::{Error, Result, Tuple, ensure, error};
use crate::interop::Buffer;
use crate::memory::{Init, Timing};
use crate::storage::{Item, Store};
use crate::trace::{self, Span};
use crate::view::{RawView, SelfOverlap, View, ViewMut};

/// The most parts or replicas. Each takes a few hundred bytes of bookkeeping.
const MAX_PARTS: usize = 1 << 16;

pub(crate) fn check_part_count(parts: usize) -> Result {
    ensure!(parts <= MAX_PARTS, InvalidArgument, "{parts} parts or replicas exceed the limit of {MAX_PARTS}");
    Ok(())
}

/// The streams of a scatter or a gather. An [`Order`] converts to one.
#[derive(Clone, Copy, Debug)]
pub struct Schedule<'a> {
    order: Order<'a>,
    streams: Option<&'a [Stream<'a>]>,
}

impl<'a> Schedule<'a> {
    /// Like `order`, with `streams[r]` in place of its stream for part `r`. A queued order then refuses a part or a
    /// host copy in pageable memory.
    pub fn per_part(order: Order<'a>, streams: &'a [Stream<'a>]) -> Self {
        Self { order, streams: Some(streams) }
    }
}

impl<'a> From<Order<'a>> for Schedule<'a> {
    fn from(order: Order<'a>) -> Self {
        Self { order, streams: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spreading {
    Scatter,
    Gather,
}

/// A batch of items split over devices by a [`Partition`]. Each part is a block of its own, with the partition's pitch
/// between components and zeroed padding. There may also be a compact host copy of the whole.
pub struct PartitionedArray {
    partition: Partition,
    host: Option<Store>,
    blocks: Vec<Store>,
    retired: Retired,
    /// An exchange has put samples in some block's padding.
    padding_is_stale: bool,
    /// By direction: the copies of a full part and of the last one with samples, made at first need.
    prepared: [Option<Box<[HostCopy; 2]>>; 2],
    init: Init,
}

impl PartitionedArray {
    /// Allocates a zeroed block on each of `devices`, which may repeat, and a host copy on `host` if one is given.
    pub fn new(item: Item, samples: usize, devices: &[Device], pad_to: usize, host: Option<Device>) -> Result<Self> {
        Self::with_init(item, samples, devices, pad_to, host, Init::Zeroed)
    }

    pub(crate) fn with_init(
        item: Item,
        samples: usize,
        devices: &[Device],
        pad_to: usize,
        host: Option<Device>,
        init: Init,
    ) -> Result<Self> {
        let allocate = || {
            let partition = Partition::new(samples, devices.len(), pad_to)?;
            check_part_count(devices.len())?;
            item.validate()?;
            ensure!(
                host.is_none_or(|host| host.kind.is_host()),
                InvalidArgument,
                "the host copy must be in host memory"
            );
            if samples > 0 {
                crate::cuda::start_first_gpu(devices)?;
            }
            let host = host.map(|device| Store::new([item], samples, device, Timing::Plain, init)).transpose()?;
            let blocks =
                devices.iter().map(|&device| Store::new([item], partition.pitch(), device, Timing::Plain, init));
            let blocks = blocks.collect::<Result<_>>()?;
            let array = Self {
                partition,
                host,
                blocks,
                retired: Retired::default(),
                padding_is_stale: false,
                prepared: [None, None],
                init,
            };
            (0..devices.len()).try_for_each(|part| array.zero_padding(part, Order::BLOCKING)).map(|()| array)
        };
        allocate().map_err(|error: Error| error.during("PartitionedArray::allocate"))
    }

    fn zero_padding(&self, part: usize, order: Order<'_>) -> Result {
        let padding = self.blocks[part].bytes(0, self.partition.range(part).len()..self.partition.pitch());
        // SAFETY: the padding is in a block that the caller has borrowed exclusively.
        unsafe { padding.fill(&[0], order) }
    }

    /// How the samples are split.
    pub fn partition(&self) -> &Partition {
        &self.partition
    }

    pub(crate) fn block(&self, part: usize) -> Result<&Store> {
        self.partition.check(part).map(|()| &self.blocks[part]).map_err(|error| error.during("PartitionedArray"))
    }

    pub(crate) fn host(&self) -> Result<&Store> {
        self.host.as_ref().ok_or_else(|| error!(InvalidArgument, "the array was made without a host copy"))
    }

    /// The planes of a part, or of the host copy for `None`, with the number of samples in them.
    pub(crate) fn locate(&self, part: Option<usize>) -> Result<(&Store, usize)> {
        match part {
            Some(part) => Ok((self.block(part)?, self.partition.range(part).len())),
            None => Ok((self.host()?, self.partition.samples())),
        }
    }

    pub(crate) fn raw_view(&self, part: Option<usize>) -> Result<RawView> {
        self.locate(part).and_then(|(planes, samples)| planes.view(0, 0..samples))
    }

    /// The samples of a part, on its device, or the host copy for `None`.
    pub fn view(&self, part: impl Into<Option<usize>>) -> Result<View<'_>> {
        self.raw_view(part.into()).map(View::trusted)
    }

    /// Like [`Self::view`], for writing.
    pub fn view_mut(&mut self, part: impl Into<Option<usize>>) -> Result<ViewMut<'_>> {
        self.raw_view(part.into()).map(ViewMut::trusted)
    }

    /// Like [`Self::view`], as a buffer. It keeps its block when the part is moved or exchanged, or the array dropped.
    ///
    /// # Safety
    /// While the buffer or an export of it lives, its uses do not conflict with those of the array.
    pub unsafe fn share(&self, part: impl Into<Option<usize>>) -> Result<Buffer> {
        let part = part.into();
        Buffer::sharing(&self.locate(part)?.0.chunk, self.raw_view(part)?)
    }

    /// Copies the host copy to the parts, on all their devices at once.
    pub fn scatter<'a>(&mut self, schedule: impl Into<Schedule<'a>>) -> Result {
        // SAFETY: the array is borrowed; a queued order extends that by its own contract.
        unsafe { self.distribute(Spreading::Scatter, None, schedule.into()) }
    }

    /// Copies the parts to the host copy.
    pub fn gather<'a>(&mut self, schedule: impl Into<Schedule<'a>>) -> Result {
        // SAFETY: as in `scatter`.
        unsafe { self.distribute(Spreading::Gather, None, schedule.into()) }
    }

    /// Scatters straight from a view with the item's modes and then the samples, in any layout, dtype and place.
    pub fn scatter_from<'a>(&mut self, src: View<'_>, schedule: impl Into<Schedule<'a>>) -> Result {
        // SAFETY: as in `scatter`; the view is borrowed too.
        unsafe { self.distribute(Spreading::Scatter, Some(src.raw()), schedule.into()) }
    }

    /// Gathers straight into a view.
    pub fn gather_into<'a>(&mut self, dst: ViewMut<'_>, schedule: impl Into<Schedule<'a>>) -> Result {
        // SAFETY: as in `scatter`; the view is borrowed too.
        unsafe { self.distribute(Spreading::Gather, Some(dst.raw()), schedule.into()) }
    }

    /// # Safety
    /// The array and `whole` are not used in a conflicting way until the work is done.
    pub(crate) unsafe fn distribute(
        &mut self,
        direction: Spreading,
        whole: Option<&RawView>,
        schedule: Schedule<'_>,
    ) -> Result {
        let parts = self.blocks.len();
        let mut run = || {
            if whole.is_none()
                && schedule.streams.is_none()
                && schedule.order.needs_no_wait()
                && self.is_pageable()
                && !self.padding_is_stale
                && !trace::is_on()
            {
                // SAFETY: all blocks are pageable and ours, so nothing is waited for.
                return unsafe { self.distribute_on_host(direction) };
            }
            let pairs = self.pairs(direction, whole)?;
            let _span = trace::begin(|| Span {
                operation: if direction == Spreading::Scatter { c"scatter" } else { c"gather" },
                dst: pairs[0].0.device,
                src: pairs[0].1.device,
                bytes: pairs.iter().map(|(dst, _)| dst.packed_bytes()).sum(),
            });
            if let Some(streams) = schedule.streams {
                ensure!(streams.len() >= parts, InvalidArgument, "{} streams for {parts} parts", streams.len());
                for (dst, src) in
                    pairs.iter().filter(|(dst, _)| !schedule.order.blocking && whole.is_none() && !dst.is_empty())
                {
                    engine::check_pair(dst.device, src.device, schedule.order)?;
                }
            }
            // SAFETY: the pairs lie in the blocks and the caller's view, and apart from each other.
            unsafe { run_pairs(&pairs, schedule) }?;
            if direction == Spreading::Scatter && self.padding_is_stale {
                for part in 0..parts {
                    let stream = schedule.streams.map_or(schedule.order.stream, |streams| streams[part]);
                    self.zero_padding(part, Order { stream, ..schedule.order })?;
                }
                self.padding_is_stale = false;
            }
            Ok(())
        };
        let name =
            if direction == Spreading::Scatter { "PartitionedArray::scatter" } else { "PartitionedArray::gather" };
        run().map_err(|error: Error| error.on(name, format_args!("{parts} parts")))
    }

    fn is_pageable(&self) -> bool {
        self.host.iter().chain(&self.blocks).all(|planes| planes.chunk.device().kind == DeviceKind::CPU)
    }

    /// Between the host copy and the parts, with plans that are kept: for small parts, making them is most of the work.
    unsafe fn distribute_on_host(&mut self, direction: Spreading) -> Result {
        let used = self.partition.samples().div_ceil(self.partition.pitch().max(1));
        if self.prepared[direction as usize].is_none() {
            let pairs = self.pairs(direction, None)?;
            let prepare = |part: usize| HostCopy::new(&pairs[part].0, &pairs[part].1);
            self.prepared[direction as usize] = Some(Box::new([prepare(0)?, prepare(used.saturating_sub(1))?]));
        }
        let host = self.host()?;
        for copies in self.prepared[direction as usize].iter() {
            for (part, block) in self.blocks[..used].iter().enumerate() {
                let copy = &copies[usize::from(part + 1 == used)];
                let (piece, block) = (host.start(0, part * self.partition.pitch()), block.start(0, 0));
                // SAFETY: all blocks are laid out alike, and only the last is not full.
                unsafe {
                    if direction == Spreading::Scatter { copy.run(block, piece) } else { copy.run(piece, block) }
                }?;
            }
        }
        Ok(())
    }

    /// The destination and the source of each part's copy.
    fn pairs(&self, direction: Spreading, whole: Option<&RawView>) -> Result<Vec<(RawView, RawView)>> {
        if let Some(whole) = whole {
            self.check_whole(whole, direction)?;
        }
        let pair = |(part, block): (usize, &Store)| {
            let range = self.partition.range(part);
            let (piece, block) = match whole {
                Some(whole) => (whole.narrow(whole.rank() - 1, range.clone())?, block.view(0, 0..range.len())?),
                None => (self.host()?.bytes(0, range.clone()), block.bytes(0, 0..range.len())),
            };
            Ok(if direction == Spreading::Scatter { (block, piece) } else { (piece, block) })
        };
        self.blocks.iter().enumerate().map(pair).collect()
    }

    fn check_whole(&self, whole: &RawView, direction: Spreading) -> Result {
        let (footprint, samples) = (whole.validate()?, self.partition.samples());
        let wanted = self.blocks[0].item(0).view(std::ptr::null_mut(), whole.device, samples, 0)?;
        let (ours, theirs) = (Tuple(wanted.shape()), Tuple(whole.shape()));
        ensure!(whole.same_shape(&wanted), InvalidArgument, "shape mismatch: the view is {theirs}, the array {ours}");
        let distinct = direction == Spreading::Scatter || whole.self_overlap(footprint) != SelfOverlap::Proven;
        ensure!(distinct, InvalidArgument, "the output overlaps itself: {whole}");
        for block in &self.blocks {
            let apart = footprint.is_apart_from(block.chunk.bytes().validate()?);
            ensure!(apart, InvalidArgument, "the view overlaps a part of the array; copy it first");
        }
        Ok(())
    }

    /// Moves a part to a new block on `device`, with one call of the transport on the whole padded block. On an error
    /// the array is unchanged.
    pub fn move_part(
        &mut self,
        part: usize,
        device: Device,
        transport: &mut dyn Transport,
        order: Order<'_>,
    ) -> Result {
        self.partition
            .check(part)
            .and_then(|()| self.replace([(part, part, device)], transport, order))
            .map_err(|error| error.sized("PartitionedArray::moveTo", "n/a", 0))
    }

    /// Exchanges the contents of two whole padded blocks; devices and sample counts stay with their parts. On an
    /// error the array is unchanged.
    pub fn exchange(&mut self, a: usize, b: usize, transport: &mut dyn Transport, order: Order<'_>) -> Result {
        let mut exchange = || {
            self.partition.check(a).and(self.partition.check(b))?;
            let (first, second) = (&self.blocks[a].chunk, &self.blocks[b].chunk);
            let devices = [first.device(), second.device()];
            if a == b || (transport.may_swap() && devices[0] == devices[1] && !first.is_shared() && !second.is_shared())
            {
                if order.blocking {
                    order.await_devices(&devices)?;
                }
                self.blocks.swap(a, b);
            } else {
                self.replace([(a, b, devices[1]), (b, a, devices[0])], transport, order)?;
            }
            self.padding_is_stale |= self.partition.range(a).len() != self.partition.range(b).len();
            Ok(())
        };
        exchange().map_err(|error: Error| error.sized("PartitionedArray::exchange", "n/a", 0))
    }

    /// For each `(from, to, device)`, gives part `to` a new block on `device` with the contents of part `from`.
    #[inline(never)]
    fn replace<const N: usize>(
        &mut self,
        moves: [(usize, usize, Device); N],
        transport: &mut dyn Transport,
        order: Order<'_>,
    ) -> Result {
        let (item, pitch) = (*self.blocks[0].item(0), self.partition.pitch());
        let allocate = |device| Store::new([item], pitch, device, Timing::for_call(device, order), self.init);
        let fresh = moves.iter().map(|&(.., device)| allocate(device));
        let mut fresh = fresh.collect::<Result<Vec<_>>>()?;
        for (&(from, _, device), block) in moves.iter().zip(&mut fresh) {
            let source = &self.blocks[from].chunk;
            transport.copy(&mut block.chunk, source, order)?;
            let intact = block.chunk.size() == source.size() && block.chunk.device() == device;
            ensure!(intact, Transport, "the transport replaced its destination with another size or device");
        }
        let old =
            moves.into_iter().zip(fresh).map(|((_, to, _), block)| std::mem::replace(&mut self.blocks[to], block));
        self.retired.add(old.map(|block| block.chunk).collect(), order);
        Ok(())
    }
}

impl fmt::Debug for PartitionedArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (samples, pitch, item) = (self.partition.samples(), self.partition.pitch(), *self.blocks[0].item(0));
        let devices: Vec<_> = self.blocks.iter().map(|block| block.chunk.device()).collect();
        write!(f, "{samples} samples of {item} split over {}, pitch {pitch}", Tuple(&devices))
    }
}

/// # Safety
/// As for [`engine::copy_all`].
unsafe fn run_pairs(pairs: &[(RawView, RawView)], Schedule { order, streams }: Schedule<'_>) -> Result {
    // SAFETY: the caller vouches for the pairs.
    let run = |pairs, order| unsafe { engine::copy_all(pairs, order, Peering::Routed) };
    let Some(streams) = streams else { return run(pairs, order) };
    for ((dst, src), &stream) in pairs.iter().zip(streams) {
        let order = Order { stream, ..order };
        let pageable = dst.device.kind == DeviceKind::CPU && src.device.kind == DeviceKind::CPU;
        if order.blocking && !(pageable && order.needs_no_wait()) {
            order.refuse_capture()?;
        }
    }
    // Everything is queued before anything is waited for, so that the devices work at once.
    let parts = pairs.chunks(1).zip(streams.iter().map(|&stream| Order { stream, blocking: false, ..order }));
    let queued = parts.clone().try_for_each(|(pair, order)| run(pair, order));
    if order.blocking || (queued.is_err() && !order.host_only && !streams.iter().any(|stream| stream.is_capturing())) {
        let waits = parts.map(|(pair, order)| order.await_devices(&[pair[0].0.device, pair[0].1.device]));
        return waits.fold(queued, Result::and);
    }
    queued
}
