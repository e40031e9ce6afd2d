//! Chunks.

use std::ffi::{c_char, c_void};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::ffi::{guard, list, order, print, produce, release};
use super::types::{AETHER_HOST_ONLY, AETHER_OK, aether_deleter, aether_flags, aether_status, aether_stream};
use crate::engine::{self, Peering};
use crate::error::ensure;
use crate::interop::Callback;
use crate::memory::check_backend;
use crate::memory::{Block, Init, Timing};
use crate::residency::check_part_count;
use crate::view::checked_rank;
use crate::{Chunk, DType, Device, RawView, Result, Stream};

/// Untyped bytes on one device.
pub struct aether_chunk(());

/// The usual alignment of a chunk, and that of every array and partition.
pub const AETHER_DEFAULT_ALIGNMENT: usize = 256;

/// What `aether_chunk_get_info` reports. None of it ever changes.
#[repr(C)]
pub struct aether_chunk_info {
    /// The first byte; null for an empty allocation.
    pub data: *mut c_void,
    /// The size in bytes.
    pub size: usize,
    /// The alignment that was asked for.
    pub alignment: usize,
    /// Where the bytes live.
    pub device: Device,
    /// The stream of a stream-ordered chunk.
    pub stream: aether_stream,
    /// False for borrowed memory.
    pub owns: bool,
    /// Whether it was allocated with `AETHER_ASYNC`.
    pub stream_ordered: bool,
}

// A handle is the chunk's own counted pointer, so it costs no allocation.
pub(super) fn into_handle(chunk: Chunk) -> *mut aether_chunk {
    Arc::into_raw(chunk.0).cast_mut().cast()
}

pub(super) fn as_handle(chunk: &Chunk) -> *mut aether_chunk {
    Arc::as_ptr(&chunk.0).cast_mut().cast()
}

/// # Safety
/// `handle` is null or live for as long as the result is used.
#[inline(always)]
pub(super) unsafe fn from_handle(handle: *const aether_chunk, name: &str) -> Result<ManuallyDrop<Chunk>> {
    ensure!(!handle.is_null(), InvalidArgument, "`{name}` is null");
    // SAFETY: the handle is not null, and the caller vouches that it is live.
    Ok(unsafe { borrow(handle) })
}

/// # Safety
/// `handle` is live for as long as the result is used.
#[inline(always)]
unsafe fn borrow(handle: *const aether_chunk) -> ManuallyDrop<Chunk> {
    // SAFETY: the handle came from `into_handle`, and its count is left as it is.
    ManuallyDrop::new(Chunk(unsafe { Arc::from_raw(handle.cast::<Block>()) }))
}

/// Allocates uninitialised bytes on a CPU, pinned or CUDA device, with any power-of-two alignment. Zero bytes are valid
/// on any device. With `AETHER_ASYNC` the chunk is stream-ordered: `stream` must outlive it and a deferred free of it,
/// and every use of it by a GPU must be ordered on that stream. Otherwise `stream` is not used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_allocate(
    device: Device,
    bytes: usize,
    alignment: usize,
    stream: aether_stream,
    flags: aether_flags,
    out: *mut *mut aether_chunk,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_chunk_allocate", out, || {
            let order = order(stream, flags)?;
            if let Some(chunk) = order.blocking.then(|| Chunk::reuse(device, bytes, alignment)).flatten() {
                return Ok(into_handle(chunk));
            }
            check_backend(device, bytes, order)?;
            let timing = if order.blocking { Timing::Plain } else { Timing::OnStream(order.stream) };
            Chunk::new(device, bytes, alignment, timing, Init::Untouched).map(into_handle)
        })
    }
}

/// Describes memory that stays the caller's, and must outlive the chunk and its exports. The alignment is recorded,
/// not checked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_borrow(
    data: *mut c_void,
    bytes: usize,
    device: Device,
    alignment: usize,
    out: *mut *mut aether_chunk,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_chunk_borrow", out, || Chunk::borrow(data.cast(), bytes, device, alignment).map(into_handle))
    }
}

/// Takes memory over. `deleter(context)` runs when the chunk and its exports are gone, or before a failure returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_adopt(
    data: *mut c_void,
    bytes: usize,
    device: Device,
    alignment: usize,
    deleter: aether_deleter,
    context: *mut c_void,
    out: *mut *mut aether_chunk,
) -> aether_status {
    let owner = Callback { context, function: deleter };
    // SAFETY: the conventions.
    unsafe {
        produce("aether_chunk_adopt", out, || {
            Chunk::adopt(data.cast(), bytes, device, alignment, owner).map(into_handle)
        })
    }
}

/// Gives another handle to the same bytes, to be freed by itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_retain(chunk: *const aether_chunk, out: *mut *mut aether_chunk) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_chunk_retain", out, || Ok(into_handle(from_handle(chunk, "chunk")?.share()))) }
}

/// Frees the handle, and the memory unless a buffer or another handle has it. It harms no graph capture, and GPU work
/// that is queued may still use the memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_free(chunk: *mut aether_chunk) {
    // SAFETY: the conventions; the handle is given up.
    release(|| _ = unsafe { from_handle(chunk, "chunk") }.map(|chunk| ManuallyDrop::into_inner(chunk).recycle()));
}

/// Describes the chunk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_get_info(
    chunk: *const aether_chunk,
    out: *mut aether_chunk_info,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_chunk_get_info", out, || {
            let chunk = from_handle(chunk, "chunk")?;
            Ok(aether_chunk_info {
                data: chunk.data().cast(),
                size: chunk.size(),
                alignment: chunk.alignment(),
                device: chunk.device(),
                stream: chunk.stream().unwrap_or(Stream::DEFAULT).as_raw(),
                owns: chunk.owns(),
                stream_ordered: chunk.stream().is_some(),
            })
        })
    }
}

/// Views the start of the chunk as a row-major array, which must fit in it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_view(
    chunk: *const aether_chunk,
    dtype: DType,
    rank: i32,
    shape: *const i64,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_chunk_view", out, || {
            let (chunk, shape) = (from_handle(chunk, "chunk")?, list(shape, checked_rank(rank)?, "shape")?);
            RawView::unchecked(chunk.data().cast(), dtype, chunk.device(), shape, None)?
                .inside(chunk.data(), chunk.size())
        })
    }
}

/// Copies all of `src` to `dst`, which has the same size. CPU memory pairs with CPU and pinned memory, blocking only;
/// pinned and CUDA memory pair with each other either way. `aether_view_copy` takes every pair.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_copy(
    dst: *mut aether_chunk,
    src: *const aether_chunk,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    #[inline(never)]
    unsafe extern "C" fn in_general(
        dst: *mut aether_chunk,
        src: *const aether_chunk,
        stream: aether_stream,
        flags: aether_flags,
    ) -> aether_status {
        // SAFETY: the conventions.
        guard("aether_chunk_copy", || unsafe {
            engine::copy_chunk(
                &*from_handle(dst, "dst")?,
                &*from_handle(src, "src")?,
                order(stream, flags)?,
                Peering::Driver,
            )
        })
    }
    // Setting up the guard would double the time of a tiny copy.
    let plain = flags & !AETHER_HOST_ONLY == 0 && stream.is_null() && !dst.is_null() && !src.is_null();
    // SAFETY: the conventions.
    unsafe {
        if plain && engine::copy_if_small(&borrow(dst), &borrow(src)) {
            AETHER_OK
        } else {
            in_general(dst, src, stream, flags)
        }
    }
}

/// Repeats the `width` bytes at `pattern` over the chunk, whose size `width` must divide. The pattern need not
/// outlive the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_fill(
    dst: *mut aether_chunk,
    pattern: *const c_void,
    width: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_chunk_fill", || unsafe {
        engine::fill_chunk(&*from_handle(dst, "dst")?, list(pattern.cast(), width, "pattern")?, order(stream, flags)?)
    })
}

/// Copies `src` to each of `count` chunks, on all their devices at once. If one has the wrong size or an illegal
/// device, those before it are written and the call fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_broadcast(
    replicas: *const *mut aether_chunk,
    count: usize,
    src: *const aether_chunk,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_chunk_broadcast", || unsafe {
        check_part_count(count)?;
        let replicas =
            list(replicas, count, "replicas")?.iter().map(|&handle| Ok(from_handle(handle, "replica")?.share()));
        engine::broadcast_shared(
            &replicas.collect::<Result<Vec<_>>>()?,
            &*from_handle(src, "src")?,
            order(stream, flags)?,
        )
    })
}

/// Describes the chunk for debugging, as `snprintf` would, and returns the whole length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_chunk_format(chunk: *const aether_chunk, text: *mut c_char, capacity: usize) -> usize {
    // SAFETY: the conventions.
    unsafe { print(from_handle(chunk, "chunk").map_or("null".into(), |chunk| format!("{:?}", *chunk)), text, capacity) }
}
