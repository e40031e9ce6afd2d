//! Halos.

use std::ffi::c_char;

use super::batch::aether_batch;
use super::ffi::{boxed, free, guard, input, input_mut, list, order, produce, text, writable, write_if_wanted};
use super::group::{aether_group, collective};
use super::types::{aether_flags, aether_status, aether_stream};
use crate::group::{PairLists, Way};
use crate::{Halo, RawView};

/// A plan for a batch's ghosts: copies of samples of other processes, or of its own.
///
/// It holds until the batch's columns, or the number or the order of its samples, change other than by a further halo.
/// Running it allocates nothing, and involves only the neighbours. They start the same direction with the same columns,
/// and then finish it; the batch may be used in between.
pub struct aether_halo(pub(super) Halo);

/// What `aether_halo_get_info` reports. The views are read-only, on the batch's device, and last as long as the halo.
#[repr(C)]
pub struct aether_halo_info {
    /// The number of samples that the batch had before. All are owned, unless it had ghosts.
    pub owned: usize,
    /// The number of ghosts, which follow them.
    pub ghosts: usize,
    /// For each ghost, its owner's rank as an int32.
    pub ranks: RawView,
    /// For each ghost, its pair's label as an int64.
    pub labels: RawView,
}

/// Gives process `destinations[k]` a ghost of sample `samples[k]`, for each `k`. It is collective.
///
/// The ghosts are appended to that process's batch with all their columns: by their owner's rank, and then in the order
/// of its pairs. Each gets the label of its pair, which is `k` if `labels` is null. The lists are of integers on any
/// device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_halo_create(
    group: *const aether_group,
    batch: *mut aether_batch,
    samples: *const RawView,
    destinations: *const RawView,
    labels: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
    out: *mut *mut aether_halo,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        let arguments = || {
            writable(out)?;
            let samples = input(samples, "samples")?;
            let lists =
                PairLists { samples, destinations: input(destinations, "destinations")?, labels: labels.as_ref() };
            Ok((input_mut(batch, "batch")?, lists, order(stream, flags)?))
        };
        collective("aether_halo_create", group, arguments, |group, (batch, lists, order)| {
            group.halo_raw(&mut batch.0, lists, order).map(|halo| out.write(boxed(aether_halo(halo))))
        })
    }
}

/// Frees the plan, after waiting for what has been started. The ghosts stay in the batch until they are dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_halo_free(halo: *mut aether_halo) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(halo) }
}

/// Describes the ghosts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_halo_get_info(halo: *const aether_halo, out: *mut aether_halo_info) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_halo_get_info", out, || {
            let halo = &input(halo, "halo")?.0;
            let ranks = *halo.ranks()?.raw();
            let labels = *halo.labels()?.raw();
            Ok(aether_halo_info { owned: halo.owned(), ghosts: halo.ghosts(), ranks, labels })
        })
    }
}

unsafe fn start(
    way: Way,
    halo: *mut aether_halo,
    batch: *const aether_batch,
    columns: *const *const c_char,
    count: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> crate::Result {
    // SAFETY: the conventions.
    unsafe {
        let halo = &mut input_mut(halo, "halo")?.0;
        let names = list(columns, count, "columns");
        let each_name = names.as_ref().copied().unwrap_or_default().iter().map(|&name| text(name, ""));
        halo.start(way, names.and(input(batch, "batch")).map(|batch| &batch.0), each_name, order(stream, flags))
    }
}

/// Starts to copy these columns from the owners to their ghosts. It has read them when it returns.
///
/// If it fails, so does the finish of every process that it should have sent to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_halo_start_update(
    halo: *mut aether_halo,
    batch: *const aether_batch,
    columns: *const *const c_char,
    count: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_halo_start_update", || unsafe { start(Way::ToGhosts, halo, batch, columns, count, stream, flags) })
}

/// Like the update, to add these columns of the ghosts to their owners. The ghosts keep their values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_halo_start_reverse(
    halo: *mut aether_halo,
    batch: *const aether_batch,
    columns: *const *const c_char,
    count: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_halo_start_reverse", || unsafe {
        start(Way::AddToOwners, halo, batch, columns, count, stream, flags)
    })
}

/// Lets the messages of a start move on, and tells whether all have arrived and left, unless `done` is null. It does not wait.
///
/// MPI moves a large message only while both ends are in one of its calls. So call this now and then during long work
/// before the finish, or the neighbours wait for that work. A failure of the round is the finish's to report.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_halo_progress(halo: *mut aether_halo, done: *mut bool) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_halo_progress", || unsafe {
        input_mut(halo, "halo").map(|halo| write_if_wanted(done, halo.0.progress()))
    })
}

/// Waits for the neighbours, and writes or adds what they sent. It always blocks. If one of them failed, or chose
/// another direction or other columns, it fails and changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_halo_finish(
    halo: *mut aether_halo,
    batch: *mut aether_batch,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_halo_finish", || unsafe {
        input_mut(halo, "halo")?.0.end_round(input_mut(batch, "batch").map(|batch| &mut batch.0), order(stream, flags))
    })
}
