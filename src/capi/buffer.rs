//! Buffers, DLPack and the array interface.

use std::ffi::{c_char, c_void};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::Arc;

use super::array::{aether_array, aether_side, side_of};
use super::chunk::{self, aether_chunk};
use super::ffi::{guard, input, list, order, produce, release, text};
use super::partition::{aether_partition, part_of};
use super::types::{aether_deleter, aether_flags, aether_status, aether_stream};
use crate::error::{ensure, error};
use crate::interop::Callback;
use crate::view::checked_rank;
use crate::{
    Access, ArrayInterface, Buffer, DLManagedTensor, DLManagedTensorVersioned, DType, Device, DeviceKind, Handoff,
    Managed, Order, RawView, Requirements, Result, Stream,
};

/// A view that shares ownership of its memory, with its access rights and its origin. It never changes.
pub struct aether_buffer(());

/// What a buffer's producer allows.
pub type aether_access = i32;
/// It may be written.
pub const AETHER_ACCESS_READ_WRITE: aether_access = 0;
/// It must not be written.
pub const AETHER_ACCESS_READ_ONLY: aether_access = 1;
/// The producer could not say, as with legacy DLPack.
pub const AETHER_ACCESS_UNKNOWN: aether_access = 2;

/// What `aether_buffer_get_info` reports. The texts live as long as the handle.
#[repr(C)]
pub struct aether_buffer_info {
    /// The elements; flagged read-only unless the buffer is writable.
    pub view: RawView,
    /// "aether", "external" for an import, or the name that was given.
    pub owner: *const c_char,
    /// The name that was given at import; empty otherwise.
    pub producer: *const c_char,
    /// What the producer allows.
    pub access: aether_access,
    /// Whether it is read-write, or of unknown access and assumed to be writable.
    pub writable: bool,
}

/// Two streams at an exchange: the consumer's is made to wait for what is queued on the producer's. Neither the host
/// nor the producer waits.
#[repr(C)]
pub struct aether_handoff {
    /// The stream that writes the tensor.
    pub producer: aether_stream,
    /// The stream that will use it.
    pub consumer: aether_stream,
}

/// What a binding reads from `__array_interface__` or `__cuda_array_interface__`.
#[repr(C)]
pub struct aether_array_interface {
    /// The first element.
    pub data: *mut c_void,
    /// The element type, such as "<f8".
    pub typestr: *const c_char,
    /// The extent of each mode.
    pub shape: *const i64,
    /// The entries of `shape`.
    pub shape_count: usize,
    /// The step of each mode, in bytes.
    pub strides: *const i64,
    /// The entries of `strides`; 0 means row-major with no gaps.
    pub strides_count: usize,
    /// Where the elements live.
    pub device: Device,
    /// Not 0 if the elements must not be written.
    pub read_only: i32,
}

/// Check `aether_requirements.dtype`.
pub const AETHER_REQUIRE_DTYPE: u32 = 1;
/// Check `aether_requirements.count`.
pub const AETHER_REQUIRE_COUNT: u32 = 2;
/// Check `aether_requirements.rank` and `shape`.
pub const AETHER_REQUIRE_SHAPE: u32 = 4;
/// Require row-major elements with no gaps.
pub const AETHER_REQUIRE_CONTIGUOUS: u32 = 8;
/// Check `aether_requirements.alignment`.
pub const AETHER_REQUIRE_ALIGNMENT: u32 = 16;
/// Check `aether_requirements.device.kind`.
pub const AETHER_REQUIRE_DEVICE_KIND: u32 = 32;
/// Check `aether_requirements.device.id`.
pub const AETHER_REQUIRE_DEVICE_ID: u32 = 64;
/// Require a writable buffer.
pub const AETHER_REQUIRE_WRITABLE: u32 = 128;

/// What a consumer needs of a buffer.
#[repr(C)]
pub struct aether_requirements {
    /// The `AETHER_REQUIRE_` values, or-ed together. Members that they do not name are not used.
    pub checks: u32,
    /// The element type.
    pub dtype: DType,
    /// Where the elements live.
    pub device: Device,
    /// The number of elements.
    pub count: i64,
    /// A number of bytes that the address is a multiple of.
    pub alignment: usize,
    /// The entries of `shape`.
    pub rank: usize,
    /// The extents.
    pub shape: *const i64,
}

impl aether_requirements {
    /// # Safety
    /// The conventions.
    pub(super) unsafe fn convert(&self) -> Result<Requirements<'_>> {
        ensure!(self.checks < 2 * AETHER_REQUIRE_WRITABLE, InvalidArgument, "unknown checks {:#x}", self.checks);
        let has = |check: u32| self.checks & check != 0;
        Ok(Requirements {
            dtype: has(AETHER_REQUIRE_DTYPE).then_some(self.dtype),
            count: has(AETHER_REQUIRE_COUNT).then_some(self.count),
            // SAFETY: by the conventions, `shape` has `rank` entries.
            shape: has(AETHER_REQUIRE_SHAPE).then(|| unsafe { list(self.shape, self.rank, "shape") }).transpose()?,
            contiguous: has(AETHER_REQUIRE_CONTIGUOUS),
            alignment: if has(AETHER_REQUIRE_ALIGNMENT) { self.alignment } else { 0 },
            device_kind: has(AETHER_REQUIRE_DEVICE_KIND).then_some::<DeviceKind>(self.device.kind),
            device_id: has(AETHER_REQUIRE_DEVICE_ID).then_some(self.device.id),
            writable: has(AETHER_REQUIRE_WRITABLE),
        })
    }
}

impl aether_array_interface {
    /// # Safety
    /// The conventions.
    pub(super) unsafe fn convert(&self) -> Result<ArrayInterface<'_>> {
        // SAFETY: by the conventions, each list and text is null or as long as it says.
        unsafe {
            Ok(ArrayInterface {
                data: self.data,
                read_only: self.read_only != 0,
                shape: list(self.shape, self.shape_count, "shape")?,
                strides: list(self.strides, self.strides_count, "strides")?,
                typestr: text(self.typestr, "")?,
                device: self.device,
            })
        }
    }
}

pub(super) fn access_of(access: aether_access) -> Result<Access> {
    let known =
        [Access::ReadWrite, Access::ReadOnly, Access::Unknown].into_iter().find(|&known| known as i32 == access);
    known.ok_or_else(|| error!(InvalidArgument, "unknown access {access}"))
}

/// # Safety
/// The conventions.
unsafe fn handoff_of<'a>(handoff: *const aether_handoff) -> Option<Handoff<'a>> {
    // SAFETY: by the conventions, the handoff is null or live, and so is its stream.
    unsafe {
        handoff
            .as_ref()
            .map(|h| Handoff { producer: Stream::from_raw(h.producer), consumer: Stream::from_raw(h.consumer) })
    }
}

/// # Safety
/// `handle` is null or live for as long as the result is used.
unsafe fn from_handle(handle: *const aether_buffer) -> Result<ManuallyDrop<Buffer>> {
    ensure!(!handle.is_null(), InvalidArgument, "`buffer` is null");
    // SAFETY: the handle came from `produce_buffer`, and its count is left as it is.
    Ok(ManuallyDrop::new(Buffer(unsafe { Arc::from_raw(handle.cast()) })))
}

/// # Safety
/// As for [`produce`].
pub(super) unsafe fn produce_buffer(
    name: &str,
    out: *mut *mut aether_buffer,
    make: impl FnOnce() -> Result<Buffer>,
) -> aether_status {
    // SAFETY: the caller vouches that `out` is null or writable.
    unsafe { produce(name, out, || make().map(|buffer| Arc::into_raw(buffer.0).cast_mut().cast())) }
}

/// Allocates uninitialised row-major elements on a CPU, pinned or CUDA device. `flags` may be `AETHER_HOST_ONLY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_allocate(
    dtype: DType,
    device: Device,
    rank: i32,
    shape: *const i64,
    flags: aether_flags,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce_buffer("aether_buffer_allocate", out, || {
            let order = Order { blocking: true, ..order(std::ptr::null_mut(), flags)? };
            Buffer::allocate(dtype, device, list(shape, checked_rank(rank)?, "shape")?, order)
        })
    }
}

/// Wraps the caller's memory under the name `owner`, of at most 63 bytes; null means "external". `deleter(context)`
/// runs when the buffer and its exports are gone, or before a failure returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_from_view(
    view: *const RawView,
    access: aether_access,
    owner: *const c_char,
    deleter: aether_deleter,
    context: *mut c_void,
    out: *mut *mut aether_buffer,
) -> aether_status {
    let release = Callback { context, function: deleter };
    // SAFETY: the conventions.
    unsafe {
        produce_buffer("aether_buffer_from_view", out, || {
            Buffer::with_callback(*input(view, "view")?, access_of(access)?, text(owner, "external")?, release)
        })
    }
}

/// A buffer over `view`, which lies within the chunk. It keeps the chunk's memory alive, unless that is borrowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_from_chunk(
    chunk: *const aether_chunk,
    view: *const RawView,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce_buffer("aether_buffer_from_chunk", out, || {
            Buffer::sharing(&*chunk::from_handle(chunk, "chunk")?, *input(view, "view")?)
        })
    }
}

/// A buffer over the current samples of one copy. It stays valid when the array is freed or grows away from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_from_array(
    array: *const aether_array,
    side: aether_side,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce_buffer("aether_buffer_from_array", out, || input(array, "array")?.0.share(side_of(side)?)) }
}

/// A buffer over a part, or over the host copy for `AETHER_HOST_COPY`. It keeps its block when the part is moved or
/// exchanged, or the partition freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_from_partition(
    partition: *const aether_partition,
    part: usize,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce_buffer("aether_buffer_from_partition", out, || input(partition, "partition")?.0.share(part_of(part)))
    }
}

/// # Safety
/// The conventions.
unsafe fn import<M: Managed>(
    name: &str,
    tensor: *mut M,
    producer: *const c_char,
    handoff: *const aether_handoff,
    out: *mut *mut aether_buffer,
) -> aether_status {
    let ownership = Callback::owning(tensor);
    // SAFETY: the caller vouches for the memory; the tensor has one owner at every point.
    unsafe {
        produce_buffer(name, out, || {
            let producer = text(producer, "dlpack")?;
            std::mem::forget(ownership);
            Buffer::from_dlpack(tensor, producer, handoff_of(handoff))
        })
    }
}

/// Takes a DLPack tensor over, with no copy. Its deleter runs exactly once: when the buffer and its exports are gone,
/// or before a failure returns. `producer` is a name of at most 63 bytes; it and `handoff` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_from_dlpack(
    tensor: *mut DLManagedTensorVersioned,
    producer: *const c_char,
    handoff: *const aether_handoff,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { import("aether_buffer_from_dlpack", tensor, producer, handoff, out) }
}

/// Like `aether_buffer_from_dlpack`, for the legacy struct. The buffer's access is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_from_dlpack_legacy(
    tensor: *mut DLManagedTensor,
    producer: *const c_char,
    handoff: *const aether_handoff,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { import("aether_buffer_from_dlpack_legacy", tensor, producer, handoff, out) }
}

/// Imports from the array interface, with no copy. `deleter(context)` runs when the buffer and its exports are gone,
/// or before a failure returns. `producer` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_from_array_interface(
    fields: *const aether_array_interface,
    producer: *const c_char,
    deleter: aether_deleter,
    context: *mut c_void,
    out: *mut *mut aether_buffer,
) -> aether_status {
    let release = Callback { context, function: deleter };
    // SAFETY: the conventions.
    unsafe {
        produce_buffer("aether_buffer_from_array_interface", out, || {
            input(fields, "fields")?.convert()?.import_with_callback(text(producer, "")?, release)
        })
    }
}

/// Exports with no copy, flagged read-only unless the buffer is writable. The tensor keeps the memory alive until its
/// deleter is called, once, on any thread. `handoff` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_to_dlpack(
    buffer: *const aether_buffer,
    handoff: *const aether_handoff,
    out: *mut *mut DLManagedTensorVersioned,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_buffer_to_dlpack", out, || {
            from_handle(buffer)?.to_dlpack(handoff_of(handoff)).map(NonNull::as_ptr)
        })
    }
}

/// Like `aether_buffer_to_dlpack`, for the legacy struct. That has no flags, so a read-only buffer is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_to_dlpack_legacy(
    buffer: *const aether_buffer,
    handoff: *const aether_handoff,
    out: *mut *mut DLManagedTensor,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_buffer_to_dlpack_legacy", out, || {
            from_handle(buffer)?.to_dlpack(handoff_of(handoff)).map(NonNull::as_ptr)
        })
    }
}

/// Gives another handle to the same buffer, to be freed by itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_retain(
    buffer: *const aether_buffer,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce_buffer("aether_buffer_retain", out, || Ok(Buffer::clone(&*from_handle(buffer)?))) }
}

/// A buffer over `view`, which lies within this one: a slice of it, say. A read-only view gives a read-only buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_with_view(
    buffer: *const aether_buffer,
    view: *const RawView,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce_buffer("aether_buffer_with_view", out, || from_handle(buffer)?.with_raw(*input(view, "view")?)) }
}

/// A buffer over the same memory that may be written if its access is unknown. A read-only one stays so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_assume_writable(
    buffer: *const aether_buffer,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce_buffer("aether_buffer_assume_writable", out, || {
            Ok(Buffer::clone(&*from_handle(buffer)?).assume_writable())
        })
    }
}

/// A buffer over the same pinned memory, described as CPU memory, for consumers that refuse `kDLCUDAHost`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_as_cpu(
    buffer: *const aether_buffer,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce_buffer("aether_buffer_as_cpu", out, || from_handle(buffer)?.as_cpu()) }
}

/// A writable row-major copy in new memory on the same device, which every consumer accepts. That of managed memory is
/// on its GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_to_contiguous(
    buffer: *const aether_buffer,
    stream: aether_stream,
    flags: aether_flags,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce_buffer("aether_buffer_to_contiguous", out, || from_handle(buffer)?.to_contiguous(order(stream, flags)?))
    }
}

/// Makes the consumer's stream wait for the producer's, as an import or an export can. It serves the `stream` of the
/// CUDA array interface, whose values are stream handles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_hand_off(
    buffer: *const aether_buffer,
    handoff: *const aether_handoff,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_buffer_hand_off", || unsafe {
        from_handle(buffer)?.hand_off(handoff_of(handoff).ok_or_else(|| error!(InvalidArgument, "`handoff` is null"))?)
    })
}

/// Frees the handle, and the memory unless an export or another buffer has it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_free(buffer: *mut aether_buffer) {
    // SAFETY: the conventions; the handle is given up.
    release(|| drop(unsafe { from_handle(buffer) }.map(ManuallyDrop::into_inner)));
}

/// Describes the buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_get_info(
    buffer: *const aether_buffer,
    out: *mut aether_buffer_info,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_buffer_get_info", out, || {
            let buffer = from_handle(buffer)?;
            Ok(aether_buffer_info {
                view: *buffer.raw(),
                owner: buffer.owner().as_ptr(),
                producer: buffer.producer().as_ptr(),
                access: buffer.access() as aether_access,
                writable: buffer.is_writable(),
            })
        })
    }
}

/// Fails unless the buffer meets every requirement. `aether_last_error_cause` then lists the refusals, joined by "; ".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_require(
    buffer: *const aether_buffer,
    requirements: *const aether_requirements,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_buffer_require", || unsafe {
        from_handle(buffer)?.require(&input(requirements, "requirements")?.convert()?)
    })
}
