//! An array in equal blocks over the processes of a group.

use super::buffer::{aether_buffer, produce_buffer};
use super::ffi::{boxed, free, guard, input, input_mut, order, produce, writable};
use super::group::{aether_group, collective, rank_of, root_of};
use super::partition::aether_part_range;
use super::types::{AETHER_BLOCKING, aether_status, aether_stream};
use crate::group::{DistributedArray, Flow};
use crate::{Device, Item, RawView};

/// Samples split over the processes of a group by the formula of `aether_partition_locate`. Each holds only its own
/// block.
///
/// All calls but the accessors are collective, and fail together as those of `aether_group` do.
pub struct aether_mpi_partition(DistributedArray);

/// Allocates this process's block on `device`, uninitialised but for its zeroed padding. The item, the samples and
/// `pad_to` are the same everywhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_partition(
    group: *const aether_group,
    item: *const Item,
    samples: usize,
    pad_to: usize,
    device: Device,
    out: *mut *mut aether_mpi_partition,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        let arguments = || writable(out).and_then(|()| input(item, "item"));
        collective("aether_group_partition", group, arguments, |group, &item| {
            let array = DistributedArray::new(group, item, samples, pad_to, device)?;
            out.write(boxed(aether_mpi_partition(array)));
            Ok(())
        })
    }
}

/// Frees the partition. A block lives on while a buffer has it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_mpi_partition_free(partition: *mut aether_mpi_partition) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(partition) }
}

/// Where this process's block lies among the samples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_mpi_partition_locate(
    partition: *const aether_mpi_partition,
    out: *mut aether_part_range,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_mpi_partition_locate", out, || {
            let array = &input(partition, "partition")?.0;
            let range = array.range();
            Ok(aether_part_range { first: range.start, samples: range.len(), pitch: array.partition.pitch() })
        })
    }
}

/// This process's samples, with the item's modes first. An exchange invalidates the view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_mpi_partition_view(
    partition: *const aether_mpi_partition,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_mpi_partition_view", out, || input(partition, "partition")?.0.view()) }
}

/// A buffer over this process's samples, to export through DLPack. It keeps its block after an exchange or a free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_mpi_partition_buffer(
    partition: *const aether_mpi_partition,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce_buffer("aether_mpi_partition_buffer", out, || input(partition, "partition")?.0.share()) }
}

/// Copies `src` on the root to the blocks. It has the item's modes and then all the samples, in any layout, dtype and
/// place; the other processes' `src` is not used. The root makes no second copy of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_mpi_partition_scatter(
    partition: *mut aether_mpi_partition,
    src: *const RawView,
    root: i32,
    stream: aether_stream,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_mpi_partition_scatter", || unsafe {
        let flow = Flow::Scatter { root: rank_of(root) };
        input_mut(partition, "partition")?.0.distribute(flow, src.as_ref(), order(stream, AETHER_BLOCKING)?)
    })
}

/// The reverse of the scatter. With `AETHER_MPI_ALL` as the root, it gathers into every process's `dst`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_mpi_partition_gather(
    partition: *mut aether_mpi_partition,
    dst: *const RawView,
    root: i32,
    stream: aether_stream,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_mpi_partition_gather", || unsafe {
        let flow = Flow::gather(root_of(root));
        input_mut(partition, "partition")?.0.distribute(flow, dst.as_ref(), order(stream, AETHER_BLOCKING)?)
    })
}

/// Exchanges the whole padded blocks of two ranks; devices and sample counts stay with their ranks. Every process calls
/// it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_mpi_partition_exchange(
    partition: *mut aether_mpi_partition,
    a: i32,
    b: i32,
    stream: aether_stream,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_mpi_partition_exchange", || unsafe {
        input_mut(partition, "partition")?.0.exchange(rank_of(a), rank_of(b), order(stream, AETHER_BLOCKING)?)
    })
}
