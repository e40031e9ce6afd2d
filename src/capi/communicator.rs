//! A communicator that is a table of C functions.

use std::ffi::{CStr, c_char, c_void};

use super::types::aether_deleter;
use crate::error::{ensure, error};
use crate::interop::Callback;
use crate::{Communicator, Group, Result, Ticket};

// As `cbindgen.toml` defines them.
const AETHER_MPI_CUDA_AWARE: u32 = 1;
const AETHER_MPI_IS_COMM_: u32 = 1 << 30;

/// Messages between the processes of a group, which alone uses them. `aether/mpi.h` fills it in with MPI's functions.
///
/// Each function returns null, or the cause of its failure. A request is 8 bytes of the table's own. Tags are below
/// 32768. The functions run on the thread that calls the library, and on no other.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct aether_communicator {
    /// Is passed to every function.
    pub context: *mut c_void,
    /// This process's number, from 0.
    pub rank: i32,
    /// The number of processes.
    pub size: i32,
    /// 0 or `AETHER_MPI_CUDA_AWARE`.
    pub flags: u32,
    /// The most bytes in one message: at least 512, and the same on all processes. Longer ones go in pieces.
    pub largest_message: usize,
    /// Starts a send, as `MPI_Isend` does, or as `MPI_Issend` if it is `confirmed`.
    pub send: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            to: i32,
            tag: i32,
            data: *const c_void,
            bytes: usize,
            confirmed: bool,
            request: *mut c_void,
        ) -> *const c_char,
    >,
    /// Starts to receive at most `bytes`, as `MPI_Irecv` does.
    pub receive: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            from: i32,
            tag: i32,
            data: *mut c_void,
            bytes: usize,
            request: *mut c_void,
        ) -> *const c_char,
    >,
    /// Sets `from` to the sender of a waiting message with this tag, if there is one, as `MPI_Iprobe` does.
    pub probe: Option<unsafe extern "C" fn(context: *mut c_void, tag: i32, from: *mut i32) -> *const c_char>,
    /// Starts a barrier, as `MPI_Ibarrier` does.
    pub barrier: Option<unsafe extern "C" fn(context: *mut c_void, request: *mut c_void) -> *const c_char>,
    /// As `MPI_Wait`, or `MPI_Test`. If the request has completed it sets `bytes`: to what a receive got, or else to 0
    /// or more.
    pub complete: Option<
        unsafe extern "C" fn(context: *mut c_void, request: *mut c_void, wait: bool, bytes: *mut i64) -> *const c_char,
    >,
    /// Replaces each value by its maximum over all processes, as `MPI_Allreduce` does.
    pub maximum: Option<unsafe extern "C" fn(context: *mut c_void, values: *mut i64, count: usize) -> *const c_char>,
    /// Adds the values of all lower ranks, as `MPI_Scan` does.
    pub running_sum: Option<unsafe extern "C" fn(context: *mut c_void, value: *mut i64) -> *const c_char>,
    /// As `MPI_Bcast`: it only reads the root's bytes, and writes all those of the others.
    pub broadcast:
        Option<unsafe extern "C" fn(context: *mut c_void, root: i32, data: *mut c_void, bytes: usize) -> *const c_char>,
    /// Is called when the group and all that was made from it have been freed.
    pub deleter: aether_deleter,
}

impl aether_communicator {
    /// The context, if `aether/mpi.h` has made it of an `MPI_Comm`.
    pub(super) fn mpi_context(&self) -> Option<*mut c_void> {
        (self.flags & AETHER_MPI_IS_COMM_ != 0).then_some(self.context)
    }
}

struct Table {
    entries: aether_communicator,
    _deleter: Callback,
}

// SAFETY: only C code holds a group over a table. It chooses the threads, within what its own functions allow.
unsafe impl Send for Table {}
// SAFETY: the same; the table itself never changes.
unsafe impl Sync for Table {}

/// Makes a group, which takes over the deleter.
///
/// # Safety
/// The functions do what the table says of them.
pub(super) unsafe fn group_over(entries: aether_communicator, verdict: Result) -> Result<Group> {
    let table = Table { entries, _deleter: Callback { context: entries.context, function: entries.deleter } };
    let sends =
        entries.send.is_some() && entries.receive.is_some() && entries.probe.is_some() && entries.complete.is_some();
    let collects = entries.barrier.is_some() && entries.maximum.is_some() && entries.running_sum.is_some();
    ensure!(
        sends && collects && entries.broadcast.is_some(),
        InvalidArgument,
        "a function of the communicator is null"
    );
    let check = || {
        let flags = entries.flags & !AETHER_MPI_IS_COMM_;
        ensure!(flags & !AETHER_MPI_CUDA_AWARE == 0, InvalidArgument, "unknown flags {flags:#x}");
        verdict
    };
    Group::with_verdict(Box::new(table), check())
}

/// Calls a function of the table, and turns its answer into a result.
macro_rules! call {
    ($table:ident.$function:ident($($argument:expr),+)) => {{
        let function = $table.entries.$function.expect("the table has been checked");
        let cause = function($table.entries.context, $($argument),+);
        if cause.is_null() { Ok(()) } else { Err(error!(Transport, "{}", CStr::from_ptr(cause).to_string_lossy())) }
    }};
}

// SAFETY: whoever made the table vouches for its functions.
unsafe impl Communicator for Table {
    fn rank(&self) -> usize {
        self.entries.rank as usize
    }

    fn size(&self) -> usize {
        self.entries.size as usize
    }

    fn is_cuda_aware(&self) -> bool {
        self.entries.flags & AETHER_MPI_CUDA_AWARE != 0
    }

    fn largest_message(&self) -> usize {
        self.entries.largest_message
    }

    unsafe fn send(&self, to: usize, tag: u16, data: *const u8, bytes: usize, confirmed: bool) -> Result<Ticket> {
        let mut request = 0;
        // SAFETY: the caller vouches for the memory; the request is a live local.
        unsafe { call!(self.send(to as i32, tag.into(), data.cast(), bytes, confirmed, (&raw mut request).cast())) }?;
        Ok(request)
    }

    unsafe fn receive(&self, from: usize, tag: u16, data: *mut u8, bytes: usize) -> Result<Ticket> {
        let mut request = 0;
        // SAFETY: as in `send`.
        unsafe { call!(self.receive(from as i32, tag.into(), data.cast(), bytes, (&raw mut request).cast())) }?;
        Ok(request)
    }

    fn probe(&self, tag: u16) -> Result<Option<usize>> {
        let mut from = -1;
        // SAFETY: the output is a live local.
        unsafe { call!(self.probe(tag.into(), &raw mut from)) }?;
        Ok(usize::try_from(from).ok())
    }

    fn barrier(&self) -> Result<Ticket> {
        let mut request = 0;
        // SAFETY: the request is a live local.
        unsafe { call!(self.barrier((&raw mut request).cast())) }?;
        Ok(request)
    }

    unsafe fn complete(&self, mut request: Ticket, wait: bool) -> Result<Option<usize>> {
        let mut bytes = -1;
        // SAFETY: the caller vouches for the memory; the output is a live local.
        unsafe { call!(self.complete((&raw mut request).cast(), wait, &raw mut bytes)) }?;
        Ok(usize::try_from(bytes).ok())
    }

    fn maximum(&self, values: &mut [i64]) -> Result {
        // SAFETY: the values are borrowed.
        unsafe { call!(self.maximum(values.as_mut_ptr(), values.len())) }
    }

    fn running_sum(&self, mut value: i64) -> Result<i64> {
        // SAFETY: the value is a live local.
        unsafe { call!(self.running_sum(&raw mut value)) }?;
        Ok(value)
    }

    unsafe fn broadcast(&self, root: usize, data: *mut u8, bytes: usize) -> Result {
        // SAFETY: the table's function takes these bytes, for which the caller vouches.
        unsafe { call!(self.broadcast(root as i32, data.cast(), bytes)) }
    }
}
