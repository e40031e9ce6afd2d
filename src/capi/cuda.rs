//! GPUs, streams, events and textures.

use std::ffi::c_char;
use std::mem::ManuallyDrop;

use super::chunk::{self, aether_chunk};
use super::ffi::{boxed, free, guard, input, print, produce, release};
use super::types::{aether_event, aether_status, aether_stream};
use crate::error::ensure;
use crate::{DType, Device, Event, OwnedStream, Result, Stream, Texture, cuda};

/// A linear texture object over GPU memory.
pub struct aether_texture(Texture);

/// Facts about one GPU.
#[repr(C)]
pub struct aether_cuda_properties {
    /// The product name.
    pub name: [c_char; 256],
    /// The size of its memory, in bytes.
    pub total_memory: usize,
    /// The compute capability's major number.
    pub major: i32,
    /// The compute capability's minor number.
    pub minor: i32,
    /// The number of streaming multiprocessors.
    pub multiprocessors: i32,
    /// Whether it has stream-ordered allocation.
    pub memory_pools: bool,
}

/// The number of GPUs. With no driver or no GPU it fails with `AETHER_ERROR_NO_CUDA`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_cuda_device_count(out: *mut i32) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_cuda_device_count", out, || cuda::device_count().map(|count| count as i32)) }
}

/// Describes a GPU, without making a context on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_cuda_get_properties(id: i32, out: *mut aether_cuda_properties) -> aether_status {
    // SAFETY: the conventions; the name is printed into its own array.
    unsafe {
        produce("aether_cuda_get_properties", out, || {
            let (found, mut name) = (cuda::properties(id)?, [0; 256]);
            print(&found.name, name.as_mut_ptr(), name.len());
            let cuda::Properties {
                total_memory,
                compute_capability: (major, minor),
                multiprocessors,
                memory_pools,
                ..
            } = found;
            Ok(aether_cuda_properties { name, total_memory, major, minor, multiprocessors, memory_pools })
        })
    }
}

/// Loads the kernels on a GPU now instead of at first use. That may synchronise the GPU, so do it before a graph
/// capture or a timing.
#[unsafe(no_mangle)]
pub extern "C" fn aether_cuda_warm_up(id: i32) -> aether_status {
    guard("aether_cuda_warm_up", || cuda::warm_up(id).map_err(|error| error.on("cuda::warm_up", Device::cuda(id))))
}

/// Makes a stream on a GPU. It does not synchronise with the default stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_stream_create(id: i32, out: *mut aether_stream) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_stream_create", out, || {
            let stream = OwnedStream::new(id).map_err(|error| error.on("Stream::new", Device::cuda(id)))?;
            Ok(ManuallyDrop::new(stream).stream().as_raw())
        })
    }
}

/// Frees a stream from `aether_stream_create`. Its queued work goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_stream_free(stream: aether_stream) {
    // A free that a capture put off may still name the stream.
    release(crate::memory::drain_stream_ordered);
    // SAFETY: the conventions; the handle is given up.
    release(|| drop((!stream.is_null()).then(|| unsafe { OwnedStream::from_raw(stream) })));
}

/// Waits for the stream's work. On a thread with no current context, a default stream means that of every GPU in use.
/// It is refused during a capture.
///
/// Fails, once, if a call that was queued on it met an index or a key that is out of range, and names such a value. So
/// do a blocking call on the stream, which then does nothing else, and a wait for an event of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_stream_synchronize(stream: aether_stream) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_stream_synchronize", || unsafe { Stream::from_raw(stream) }.synchronize())
}

/// The same as `aether_stream_synchronize`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_stream_check(stream: aether_stream) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_stream_check", || unsafe { Stream::from_raw(stream) }.synchronize())
}

/// Whether the stream is being captured into a graph, or cannot be used because another is. False with no driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_stream_is_capturing(stream: aether_stream) -> bool {
    let mut capturing = true;
    // SAFETY: the conventions.
    release(|| capturing = unsafe { Stream::from_raw(stream) }.is_capturing());
    capturing
}

/// A new event that completes with the stream's work so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_stream_record(stream: aether_stream, out: *mut aether_event) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_stream_record", out, || Ok(ManuallyDrop::new(Stream::from_raw(stream).record()?).as_raw()))
    }
}

/// # Safety
/// `event` is null or live for as long as the result is used.
unsafe fn borrow_event(event: aether_event) -> Result<ManuallyDrop<Event>> {
    ensure!(!event.is_null(), InvalidArgument, "`event` is null");
    // SAFETY: the caller vouches that the event is live, and it is not dropped.
    Ok(ManuallyDrop::new(unsafe { Event::from_raw(event) }))
}

/// Makes the stream's later work wait for an event, of any GPU. The host does not wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_stream_wait(stream: aether_stream, event: aether_event) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_stream_wait", || unsafe { Stream::from_raw(stream).wait(&*borrow_event(event)?) })
}

/// Blocks until the event completes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_event_synchronize(event: aether_event) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_event_synchronize", || unsafe { borrow_event(event) }?.synchronize())
}

/// Whether the event has completed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_event_is_complete(event: aether_event, out: *mut bool) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_event_is_complete", out, || borrow_event(event)?.is_complete()) }
}

/// Frees an event from `aether_stream_record`. Waits already queued on it still hold.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_event_free(event: aether_event) {
    // SAFETY: the conventions; the handle is given up.
    release(|| drop(unsafe { borrow_event(event) }.map(ManuallyDrop::into_inner)));
}

/// Binds the first `count` 32- or 64-bit numbers of a CUDA chunk to a linear texture; 64-bit ones become `int2` texels.
/// The texture does not keep the chunk alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_texture_create(
    chunk: *const aether_chunk,
    dtype: DType,
    count: usize,
    out: *mut *mut aether_texture,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_texture_create", out, || {
            chunk::from_handle(chunk, "chunk")?.texture(dtype, count).map(aether_texture).map(boxed)
        })
    }
}

/// The texture's `cudaTextureObject_t`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_texture_get_handle(texture: *const aether_texture, out: *mut u64) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_texture_get_handle", out, || Ok(input(texture, "texture")?.0.handle())) }
}

/// Frees the texture object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_texture_free(texture: *mut aether_texture) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(texture) }
}
