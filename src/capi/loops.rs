//! What a program's own loops need to know: which samples, and where.

use std::ffi::c_void;

use super::batch::aether_batch;
use super::ffi::{guard, input, list, order, produce};
use super::types::{aether_flags, aether_status, aether_stream};
use crate::Device;
use crate::engine::{launch_loop, place_loop};
use crate::error::error;

/// Launches the caller's kernel on a stream. It must not throw.
pub type aether_launcher = Option<unsafe extern "C" fn(context: *mut c_void, stream: aether_stream)>;

/// Which samples of a batch are owned, and which are ghosts.
#[repr(C)]
pub struct aether_ownership {
    /// Without marks, the samples before this one are owned, and the others are ghosts.
    pub first_ghost: usize,
    /// Null, unless samples may have moved among the ghosts. It is then a byte for each sample, on the batch's device:
    /// 1 for an owned one and 0 for a ghost. It is valid as long as a column's view is.
    pub marks: *const u8,
}

/// Says which samples are ghosts, without looking at any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_get_ownership(
    batch: *const aether_batch,
    out: *mut aether_ownership,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_batch_get_ownership", out, || {
            let batch = &input(batch, "batch")?.0;
            if let Some(first_ghost) = batch.first_ghost() {
                return Ok(aether_ownership { first_ghost, marks: std::ptr::null() });
            }
            let marks = batch.marks()?.map_or(std::ptr::null(), |marks| marks.data.cast_const().cast());
            Ok(aether_ownership { first_ghost: 0, marks })
        })
    }
}

/// Says where a loop of yours over memory on these devices runs. CPU and pinned memory gives the CPU, after a wait for
/// the stream's work on it. Any other gives its GPU, which for managed memory is the stream's; it fails if you have no
/// kernel, or if that GPU cannot reach all of the memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_loop_place(
    devices: *const Device,
    count: usize,
    has_kernel: bool,
    stream: aether_stream,
    flags: aether_flags,
    out: *mut Device,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_loop_place", out, || {
            place_loop(list(devices, count, "devices")?, has_kernel, order(stream, flags)?)
        })
    }
}

/// Calls `launch` with the context of GPU `id` current, and orders what it queues as the work of any other call:
/// `stream` may be another GPU's, and without `AETHER_ASYNC` the work has finished on return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_loop_launch(
    id: i32,
    launch: aether_launcher,
    context: *mut c_void,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    guard("aether_loop_launch", || {
        let launch = launch.ok_or_else(|| error!(InvalidArgument, "`launch` is null"))?;
        // SAFETY: the conventions.
        unsafe { launch_loop(id, order(stream, flags)?, |queue| launch(context, queue.as_raw())) }
    })
}
