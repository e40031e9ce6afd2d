//! Partitions.

use std::ffi::c_void;

use super::ffi::{boxed, free, guard, input, input_mut, list, order, produce};
use super::transport::{aether_transport, with_transport};
use super::types::{aether_flags, aether_status, aether_stream};
use crate::memory::Init;
use crate::memory::check_backend;
use crate::residency::{Spreading, check_part_count};
use crate::{Device, Item, Partition, PartitionedArray, RawView, Schedule, Stream};

/// A batch of items split over devices. Each part is a block of its own, with the pitch between its components and
/// zeroed padding. There may also be a compact host copy of the whole.
pub struct aether_partition(pub(super) PartitionedArray);

/// In place of a part's index: the host copy.
pub const AETHER_HOST_COPY: usize = 0xffff_ffff_ffff_ffff;

/// Where a part lies among the samples.
#[repr(C)]
pub struct aether_part_range {
    /// Its first sample.
    pub first: usize,
    /// Its number of samples, which may be 0.
    pub samples: usize,
    /// The samples that it has room for, and the distance between its components.
    pub pitch: usize,
}

/// What `aether_partition_get_info` reports. A move or an exchange changes `data`, and a move `device`.
#[repr(C)]
pub struct aether_part_info {
    /// The start of the block.
    pub data: *mut c_void,
    /// Where it lives.
    pub device: Device,
    /// Its samples.
    pub range: aether_part_range,
    /// The number of parts in the partition.
    pub parts: usize,
}

pub(super) fn part_of(part: usize) -> Option<usize> {
    (part != AETHER_HOST_COPY).then_some(part)
}

/// The partition formula. The pitch is `ceil(samples / parts)` rounded up to a multiple of `pad_to`, and part `r`
/// starts at sample `r * pitch`, so the last parts may be short or empty. The usual `pad_to` is 32.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_locate(
    samples: usize,
    parts: usize,
    pad_to: usize,
    part: usize,
    out: *mut aether_part_range,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_partition_locate", out, || {
            let partition = Partition::new(samples, parts, pad_to)?;
            let range = partition.check(part).map(|()| partition.range(part))?;
            Ok(aether_part_range { first: range.start, samples: range.len(), pitch: partition.pitch() })
        })
    }
}

/// Allocates an uninitialised block on each of `parts` devices, which may repeat. `host` is the CPU or pinned device
/// of the host copy; with null there is none, and scatter and gather need a view. `flags` may be `AETHER_HOST_ONLY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_create(
    item: *const Item,
    samples: usize,
    devices: *const Device,
    parts: usize,
    pad_to: usize,
    host: *const Device,
    flags: aether_flags,
    out: *mut *mut aether_partition,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_partition_create", out, || {
            check_part_count(parts)?;
            let (item, devices, order) =
                (*input(item, "item")?, list(devices, parts, "devices")?, order(std::ptr::null_mut(), flags)?);
            item.validate()?;
            let bytes = Partition::new(samples, parts, pad_to)?.pitch().saturating_mul(item.size());
            devices.iter().chain(host.as_ref()).try_for_each(|&device| check_backend(device, bytes, order))?;
            let array =
                PartitionedArray::with_init(item, samples, devices, pad_to, host.as_ref().copied(), Init::Untouched)?;
            Ok(boxed(aether_partition(array)))
        })
    }
}

/// Frees the partition, and each block that no buffer has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_free(partition: *mut aether_partition) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(partition) }
}

/// Describes a part, or the host copy for `AETHER_HOST_COPY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_get_info(
    partition: *const aether_partition,
    part: usize,
    out: *mut aether_part_info,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_partition_get_info", out, || {
            let (array, part) = (&input(partition, "partition")?.0, part_of(part));
            let ((planes, samples), first) =
                (array.locate(part)?, part.map_or(0, |part| array.partition().range(part).start));
            let range = aether_part_range { first, samples, pitch: planes.capacity };
            Ok(aether_part_info {
                data: planes.chunk.data().cast(),
                device: planes.chunk.device(),
                range,
                parts: array.partition().parts(),
            })
        })
    }
}

/// The samples of a part, or the host copy for `AETHER_HOST_COPY`, with the item's modes first and the samples last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_view(
    partition: *const aether_partition,
    part: usize,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_partition_view", out, || input(partition, "partition")?.0.raw_view(part_of(part))) }
}

/// Copies `src` to the parts, on all their devices at once. `src` has the item's modes and then the samples, in any
/// layout, dtype and place; null means the host copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_scatter(
    partition: *mut aether_partition,
    src: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_partition_scatter", || unsafe {
        input_mut(partition, "partition")?.0.distribute(Spreading::Scatter, src.as_ref(), order(stream, flags)?.into())
    })
}

/// The reverse of `aether_partition_scatter`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_gather(
    partition: *mut aether_partition,
    dst: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_partition_gather", || unsafe {
        input_mut(partition, "partition")?.0.distribute(Spreading::Gather, dst.as_ref(), order(stream, flags)?.into())
    })
}

/// # Safety
/// The conventions.
unsafe fn per_part<'a>(
    streams: *const aether_stream,
    count: usize,
    flags: aether_flags,
) -> crate::Result<Schedule<'a>> {
    // SAFETY: the caller vouches for the streams, and a `Stream` is a transparent handle.
    unsafe {
        Ok(Schedule::per_part(
            order(std::ptr::null_mut(), flags)?,
            list(streams.cast::<Stream<'a>>(), count, "streams")?,
        ))
    }
}

/// Like `aether_partition_scatter`, with `streams[r]` for part `r`. From the host copy, `AETHER_ASYNC` then takes only
/// the device pairs that `aether_chunk_copy` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_scatter_streams(
    partition: *mut aether_partition,
    src: *const RawView,
    streams: *const aether_stream,
    count: usize,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_partition_scatter_streams", || unsafe {
        input_mut(partition, "partition")?.0.distribute(
            Spreading::Scatter,
            src.as_ref(),
            per_part(streams, count, flags)?,
        )
    })
}

/// The reverse of `aether_partition_scatter_streams`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_gather_streams(
    partition: *mut aether_partition,
    dst: *const RawView,
    streams: *const aether_stream,
    count: usize,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_partition_gather_streams", || unsafe {
        input_mut(partition, "partition")?.0.distribute(
            Spreading::Gather,
            dst.as_ref(),
            per_part(streams, count, flags)?,
        )
    })
}

/// Moves a part to a new block on `device`, with one call of the transport on the whole padded block. A null
/// `transport` is the built-in one. The old block is kept until a queued copy has read it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_move(
    partition: *mut aether_partition,
    part: usize,
    device: Device,
    transport: *mut aether_transport,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_partition_move", || unsafe {
        let (array, order) = (&mut input_mut(partition, "partition")?.0, order(stream, flags)?);
        array.block(part).map_or(Ok(()), |block| check_backend(device, block.chunk.size(), order))?;
        with_transport(transport, |transport| array.move_part(part, device, transport, order))
    })
}

/// Exchanges the contents of two whole padded blocks; devices and sample counts stay with their parts. The built-in
/// transport swaps blocks on one device without copying, unless staging is forced or a buffer has one of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_partition_exchange(
    partition: *mut aether_partition,
    a: usize,
    b: usize,
    transport: *mut aether_transport,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_partition_exchange", || unsafe {
        let (array, order) = (&mut input_mut(partition, "partition")?.0, order(stream, flags)?);
        with_transport(transport, |transport| array.exchange(a, b, transport, order))
    })
}
