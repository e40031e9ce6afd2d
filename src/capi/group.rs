//! Groups of processes, and what they do together.

use std::ffi::{c_char, c_void};

use super::batch::aether_batch;
use super::chunk::{aether_chunk, from_handle};
use super::communicator::{aether_communicator, group_over};
use super::ffi::{boxed, free, guard, input, input_mut, list, order, produce, text, writable};
use super::indexed::aether_reduce;
use super::types::{aether_flags, aether_status, aether_stream};
use crate::group::Flow;
use crate::{Group, Offset, RawView, Reduce, Result};

/// As `cbindgen.toml` defines it.
const AETHER_MPI_ALL: i32 = -1;

/// Processes that move data together. `aether/mpi.h` makes one from an MPI communicator.
///
/// Its calls are collective, and always block. If an argument is bad, an allocation fails or the processes disagree,
/// all get the error and nothing has changed. The exception is a null group, which cannot tell the others. The batches
/// of a call have the same columns in the same order, on any devices. Only their owned samples take part, and a
/// batch that is written has no ghosts afterwards.
pub struct aether_group(
    pub(super) Group,
    /// The communicator's context, if that is an `MPI_Comm`.
    pub(super) Option<*mut c_void>,
);

/// What `aether_group_get_info` reports.
#[repr(C)]
pub struct aether_group_info {
    /// This process's number, from 0.
    pub rank: i32,
    /// The number of processes.
    pub size: i32,
}

/// A negative number becomes one that no process has.
pub(super) fn rank_of(rank: i32) -> usize {
    usize::try_from(rank).unwrap_or(usize::MAX)
}

pub(super) fn root_of(root: i32) -> Option<usize> {
    (root != AETHER_MPI_ALL).then(|| rank_of(root))
}

/// Runs the body of a collective function with what `arguments` returns. If that fails, the other processes get its
/// error.
///
/// # Safety
/// The conventions.
pub(super) unsafe fn collective<T>(
    name: &str,
    group: *const aether_group,
    arguments: impl FnOnce() -> Result<T>,
    body: impl FnOnce(&Group, T) -> Result,
) -> aether_status {
    guard(name, || {
        // SAFETY: by the conventions, the group is null or live.
        let group = &unsafe { input(group, "group") }?.0;
        body(group, group.admit(name, arguments())?)
    })
}

/// Makes a group over a table of functions, which it copies. It is collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_create(
    communicator: *const aether_communicator,
    out: *mut *mut aether_group,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_group_create", || unsafe {
        let table = *input(communicator, "communicator")?;
        let group = group_over(table, writable(out))?;
        out.write(boxed(aether_group(group, table.mpi_context())));
        Ok(())
    })
}

/// Makes a group of this process by itself, which needs no MPI.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_create_alone(out: *mut *mut aether_group) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_group_create_alone", out, || Ok(boxed(aether_group(Group::alone()?, None)))) }
}

/// Tells this process's rank, and the number of processes. It is not collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_get_info(
    group: *const aether_group,
    out: *mut aether_group_info,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_group_get_info", out, || {
            let group = &input(group, "group")?.0;
            Ok(aether_group_info { rank: group.rank() as i32, size: group.size() as i32 })
        })
    }
}

/// Frees the group. Its communicator lives on while a domain, a halo or a partition has it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_free(group: *mut aether_group) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(group) }
}

/// Copies the root's chunk to every other process's, which has the same size and may be on any device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_broadcast(
    group: *const aether_group,
    replica: *mut aether_chunk,
    root: i32,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        let arguments = || Ok((from_handle(replica, "replica")?, order(stream, flags)?));
        collective("aether_group_broadcast", group, arguments, |group, (mut replica, order)| {
            group.broadcast(&mut replica, rank_of(root), order)
        })
    }
}

/// Copies consecutive parts of the root's `src` to each process's `dst`, which says by its shape how many samples it
/// takes.
///
/// The last mode of a view is its samples. Every `dst` has the same dtype and other modes. `src` is cast, and only the
/// root's is used. Layouts and places are free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_scatter(
    group: *const aether_group,
    dst: *const RawView,
    src: *const RawView,
    root: i32,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        let arguments = || Ok((input(dst, "dst")?, order(stream, flags)?));
        collective("aether_group_scatter", group, arguments, |group, (dst, order)| {
            group.distribute(Flow::Scatter { root: rank_of(root) }, dst, src.as_ref(), order)
        })
    }
}

/// The reverse of the scatter. With `AETHER_MPI_ALL` as the root, it gathers into every process's `dst`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_gather(
    group: *const aether_group,
    dst: *const RawView,
    src: *const RawView,
    root: i32,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        let arguments = || Ok((input(src, "src")?, order(stream, flags)?));
        collective("aether_group_gather", group, arguments, |group, (src, order)| {
            group.distribute(Flow::gather(root_of(root)), src, dst.as_ref(), order)
        })
    }
}

/// Replaces the samples of each process's `dst` by the next `counts[rank]` of the root's `src`, which may be its `dst`.
///
/// Only the root's `src` and `counts` are used. There is a count for each of the `processes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_scatter_batch(
    group: *const aether_group,
    dst: *mut aether_batch,
    src: *const aether_batch,
    counts: *const usize,
    processes: usize,
    root: i32,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions; `dst` is written only when `src` is done with.
    unsafe {
        let listed = if counts.is_null() { 0 } else { processes };
        let arguments = || Ok((input(dst, "dst")?, list(counts, listed, "counts")?, order(stream, flags)?));
        collective("aether_group_scatter_batch", group, arguments, |group, (model, counts, order)| {
            let contents = group.scattered(&model.0, src.as_ref().map(|src| &src.0), counts, rank_of(root), order)?;
            contents.replace(&mut (*dst).0, order);
            Ok(())
        })
    }
}

/// Replaces the samples of the root's `dst`, which may be its `src`, by those of every `src`, by rank. With
/// `AETHER_MPI_ALL` as the root, that of every process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_gather_batch(
    group: *const aether_group,
    dst: *mut aether_batch,
    src: *const aether_batch,
    root: i32,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions; `dst` is written only when `src` is done with.
    unsafe {
        let arguments = || Ok((input(src, "src")?, order(stream, flags)?));
        collective("aether_group_gather_batch", group, arguments, |group, (src, order)| {
            if let Some(contents) = group.gathered(dst.as_ref().map(|dst| &dst.0), &src.0, root_of(root), order)? {
                contents.replace(&mut (*dst).0, order);
            }
            Ok(())
        })
    }
}

/// Moves samples so that the counts differ by at most one, with the larger ones on the first ranks. Read by rank, the
/// samples are in the same order as before.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_rebalance(
    group: *const aether_group,
    batch: *mut aether_batch,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        let arguments = || Ok((input_mut(batch, "batch")?, order(stream, flags)?));
        collective("aether_group_rebalance", group, arguments, |group, (batch, order)| {
            group.rebalance(&mut batch.0, order)
        })
    }
}

/// Sends each sample to the process that its entry of `destinations` names, or drops it if that is -1.
///
/// The list is of integers on any device, and may be a column. It may leave out the entries of ghosts, which are
/// dropped. Afterwards the batch has the samples that stayed, and then those that arrived, by their sender's rank. Each
/// of these groups keeps its order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_migrate(
    group: *const aether_group,
    batch: *mut aether_batch,
    destinations: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        let arguments =
            || Ok((input_mut(batch, "batch")?, input(destinations, "destinations")?, order(stream, flags)?));
        collective("aether_group_migrate", group, arguments, |group, (batch, destinations, order)| {
            group.migrate_raw(&mut batch.0, destinations, order)
        })
    }
}

/// Finds where this process's `count` samples lie among those of all. Numbering them from there gives distinct ids.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_offset(
    group: *const aether_group,
    count: usize,
    out: *mut Offset,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        collective(
            "aether_group_offset",
            group,
            || writable(out),
            |group, ()| group.offset(count).map(|offset| out.write(offset)),
        )
    }
}

/// Like `aether_view_reduce`, over the `src` of all processes. Each gets the same bits in its `dst`, which has the same
/// shape and dtype on all. Some may have no values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_reduce(
    group: *const aether_group,
    dst: *const RawView,
    op: aether_reduce,
    src: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        let arguments = || Ok((input(dst, "dst")?, Reduce::from_code(op)?, input(src, "src")?, order(stream, flags)?));
        collective("aether_group_reduce", group, arguments, |group, (dst, op, src, order)| {
            group.reduce_raw(dst, op, src, order)
        })
    }
}

/// The same for the owned samples of a column, whose view would have the ghosts too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_group_reduce_column(
    group: *const aether_group,
    dst: *const RawView,
    op: aether_reduce,
    batch: *const aether_batch,
    name: *const c_char,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        let arguments = || {
            let column = (input(batch, "batch")?, text(name, "")?);
            Ok((input(dst, "dst")?, Reduce::from_code(op)?, column, order(stream, flags)?))
        };
        collective("aether_group_reduce_column", group, arguments, |group, (dst, op, (batch, name), order)| {
            group.reduce_column_raw(dst, op, &batch.0, name, order)
        })
    }
}
