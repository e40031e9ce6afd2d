//! Transports and replica sets.

use std::ffi::c_void;

use super::chunk::{self, aether_chunk};
use super::ffi::{boxed, free, guard, input, input_mut, list, order, produce};
use super::types::{
    AETHER_ASYNC, AETHER_HOST_ONLY, AETHER_OK, aether_deleter, aether_event, aether_flags, aether_status, aether_stream,
};
use crate::error::{ensure, error};
use crate::interop::Callback;
use crate::memory::Init;
use crate::residency::check_part_count;
use crate::{Chunk, Device, Event, Order, ReplicaSet, Result, StreamTransport, Transport};

/// A way of moving whole chunks: the built-in one, or the caller's.
pub struct aether_transport(TransportChoice);

/// One chunk of the same size on each of a list of devices.
pub struct aether_replicas(ReplicaSet);

/// Copies all of `src` to `dst`, and returns `AETHER_OK` or any other value for a failure. With `AETHER_ASYNC` in
/// `flags` it may only queue the copy on `stream`. The handles are lent for the call. It may call the library, but not
/// on the object that it serves.
pub type aether_copy_function = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        dst: *mut aether_chunk,
        src: *const aether_chunk,
        stream: aether_stream,
        flags: aether_flags,
    ) -> aether_status,
>;

/// The way that data takes between two devices.
pub type aether_route = i32;
/// Both ends are on one GPU.
pub const AETHER_ROUTE_SAME: aether_route = 0;
/// Each GPU can address the other's memory.
pub const AETHER_ROUTE_PEER: aether_route = 1;
/// Through pinned host memory.
pub const AETHER_ROUTE_STAGED: aether_route = 2;
/// At least one end is not a GPU.
pub const AETHER_ROUTE_HOST: aether_route = 3;

enum TransportChoice {
    BuiltIn(StreamTransport),
    Custom(CustomTransport),
}

struct CustomTransport {
    copy: aether_copy_function,
    owner: Callback,
}

impl Transport for CustomTransport {
    fn copy(&mut self, dst: &mut Chunk, src: &Chunk, order: Order<'_>) -> Result {
        let flags = if order.blocking { 0 } else { AETHER_ASYNC } | if order.host_only { AETHER_HOST_ONLY } else { 0 };
        let copy = self.copy.ok_or_else(|| error!(InvalidArgument, "`copy` is null"))?;
        // SAFETY: the function and its context were given for this, and the chunks outlive the call.
        let status = unsafe {
            copy(self.owner.context, chunk::as_handle(dst), chunk::as_handle(src), order.stream.as_raw(), flags)
        };
        ensure!(
            status == AETHER_OK,
            Transport,
            "the transport returned {status} for {} -> {}",
            src.device(),
            dst.device()
        );
        Ok(())
    }
}

/// Calls `work` with the transport of a handle, or with a built-in one for null.
///
/// # Safety
/// The conventions.
pub(super) unsafe fn with_transport(
    handle: *mut aether_transport,
    work: impl FnOnce(&mut dyn Transport) -> Result,
) -> Result {
    // SAFETY: the caller vouches that the handle is null or live, and has no other use.
    match unsafe { handle.as_mut() } {
        None => work(&mut StreamTransport::default()),
        Some(aether_transport(TransportChoice::BuiltIn(transport))) => work(transport),
        Some(aether_transport(TransportChoice::Custom(transport))) => work(transport),
    }
}

/// The route between two devices. The first `AETHER_ROUTE_PEER` answer for a pair enables peer access both ways.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_transport_route(
    a: Device,
    b: Device,
    force_staging: bool,
    out: *mut aether_route,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_transport_route", out, || {
            crate::cuda::route(a, b, force_staging).map(|route| route as aether_route)
        })
    }
}

/// The built-in transport: like `aether_chunk_copy`, but by the route between the devices. With `force_staging`, every
/// copy between GPUs goes through pinned memory, even within one GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_transport_create(
    force_staging: bool,
    out: *mut *mut aether_transport,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_transport_create", out, || {
            Ok(boxed(aether_transport(TransportChoice::BuiltIn(StreamTransport::new(force_staging)))))
        })
    }
}

/// A transport that calls `copy(context, ...)`. `deleter(context)` runs when it is freed, or before a failure returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_transport_create_custom(
    copy: aether_copy_function,
    deleter: aether_deleter,
    context: *mut c_void,
    out: *mut *mut aether_transport,
) -> aether_status {
    let owner = Callback { context, function: deleter };
    // SAFETY: the conventions.
    unsafe {
        produce("aether_transport_create_custom", out, || {
            ensure!(copy.is_some(), InvalidArgument, "`copy` is null");
            Ok(boxed(aether_transport(TransportChoice::Custom(CustomTransport { copy, owner }))))
        })
    }
}

/// Frees the transport and its events. Queued copies go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_transport_free(transport: *mut aether_transport) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(transport) }
}

/// Copies all of `src` to `dst`. A null `transport` is the built-in one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_transport_copy(
    transport: *mut aether_transport,
    dst: *mut aether_chunk,
    src: *const aether_chunk,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_transport_copy", || unsafe {
        let (mut dst, src, order) =
            (chunk::from_handle(dst, "dst")?, chunk::from_handle(src, "src")?, order(stream, flags)?);
        with_transport(transport, |transport| transport.copy(&mut dst, &src, order))
    })
}

/// The event after the built-in transport's latest queued copy, or null. It stays the transport's. Each GPU has at
/// most 64, and the oldest is recorded again once its copy is done.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_transport_last_event(
    transport: *const aether_transport,
    out: *mut aether_event,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_transport_last_event", out, || match &input(transport, "transport")?.0 {
            TransportChoice::BuiltIn(transport) => {
                Ok(transport.last_event().map_or(std::ptr::null_mut(), Event::as_raw))
            }
            TransportChoice::Custom(_) => Err(error!(Unsupported, "only the built-in transport records events")),
        })
    }
}

/// Waits for every copy that the built-in transport has queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_transport_fence(transport: *mut aether_transport) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_transport_fence", || match &mut unsafe { input_mut(transport, "transport") }?.0 {
        TransportChoice::BuiltIn(transport) => transport.fence(),
        TransportChoice::Custom(_) => Err(error!(Unsupported, "only the built-in transport records events")),
    })
}

/// Allocates an uninitialised chunk on each of `count` devices, which may repeat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_replicas_create(
    devices: *const Device,
    count: usize,
    bytes: usize,
    alignment: usize,
    out: *mut *mut aether_replicas,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_replicas_create", out, || {
            check_part_count(count)?;
            ReplicaSet::with_init(list(devices, count, "devices")?, bytes, alignment, Init::Untouched)
                .map(aether_replicas)
                .map(boxed)
        })
    }
}

/// Frees the set, and each chunk that nothing else has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_replicas_free(replicas: *mut aether_replicas) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(replicas) }
}

/// A new handle to one replica, to be freed with `aether_chunk_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_replicas_chunk(
    replicas: *const aether_replicas,
    index: usize,
    out: *mut *mut aether_chunk,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_replicas_chunk", out, || {
            let chunks = input(replicas, "replicas")?.0.chunks();
            ensure!(index < chunks.len(), InvalidArgument, "replica {index} >= size()={}", chunks.len());
            Ok(chunk::into_handle(chunks[index].share()))
        })
    }
}

/// With a null `transport`, this is `aether_chunk_broadcast`. Otherwise the transport is called once for each replica,
/// in order, until it fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_replicas_broadcast(
    replicas: *mut aether_replicas,
    src: *const aether_chunk,
    transport: *mut aether_transport,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_replicas_broadcast", || unsafe {
        let (set, src, order) =
            (&mut input_mut(replicas, "replicas")?.0, chunk::from_handle(src, "src")?, order(stream, flags)?);
        if transport.is_null() {
            return set.broadcast(&src, order);
        }
        with_transport(transport, |transport| set.broadcast_by(&src, transport, order))
    })
}
