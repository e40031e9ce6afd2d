//! Arrays.

use std::ffi::c_void;
use std::ops::Range;

use super::ffi::{boxed, free, guard, input, input_mut, list, order, produce};
use super::types::{aether_flags, aether_status, aether_stream};
use crate::error::error;
use crate::memory::Init;
use crate::{Array, Device, Item, RawView, Result, Side};

/// A growable batch of items, stored one component after another: component `c` of sample `i` is element
/// `c * capacity + i`.
pub struct aether_array(pub(super) Array);

/// One of an array's two copies. An array without a GPU has one copy, which both name.
pub type aether_side = i32;
/// The copy in host memory.
pub const AETHER_SIDE_HOST: aether_side = 0;
/// The copy in GPU memory.
pub const AETHER_SIDE_DEVICE: aether_side = 1;

/// What `aether_array_get_info` reports. The pointers and the capacity change only when the array grows or is shrunk.
#[repr(C)]
pub struct aether_array_info {
    /// The start of each copy, by `aether_side`.
    pub data: [*mut c_void; 2],
    /// Where each copy lives, by `aether_side`.
    pub device: [Device; 2],
    /// The number of samples.
    pub samples: usize,
    /// The samples that fit without growing, a multiple of 32. It is also the pitch between components.
    pub capacity: usize,
}

pub(super) fn side_of(side: aether_side) -> Result<Side> {
    match side {
        AETHER_SIDE_HOST => Ok(Side::Host),
        AETHER_SIDE_DEVICE => Ok(Side::Device),
        _ => Err(error!(InvalidArgument, "unknown side {side}")),
    }
}

fn range(first: usize, count: usize) -> Range<usize> {
    first..first.saturating_add(count)
}

/// Makes an array of uninitialised samples. On a CUDA `device` it has a pinned host copy and a copy on that GPU; on
/// a CPU or pinned device it has one copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_create(
    item: *const Item,
    samples: usize,
    device: Device,
    out: *mut *mut aether_array,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_array_create", out, || {
            Array::with_init(*input(item, "item")?, samples, device, Init::Untouched).map(aether_array).map(boxed)
        })
    }
}

/// Frees the array, and its memory unless a buffer has it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_free(array: *mut aether_array) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(array) }
}

/// Describes the array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_get_info(
    array: *const aether_array,
    out: *mut aether_array_info,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_array_get_info", out, || {
            let (array, sides) = (&input(array, "array")?.0, [Side::Host, Side::Device]);
            Ok(aether_array_info {
                data: sides.map(|side| array.store(side).chunk.data().cast()),
                device: sides.map(|side| array.device(side)),
                samples: array.len(),
                capacity: array.capacity(),
            })
        })
    }
}

/// Makes room for `samples` samples, with no doubling. Growing moves the samples of both copies, each by itself, loses
/// the spare contents and invalidates views. It blocks, after the work on `stream`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_reserve(
    array: *mut aether_array,
    samples: usize,
    stream: aether_stream,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_array_reserve", || unsafe { input_mut(array, "array")?.0.reserve(samples, order(stream, 0)?) })
}

/// Lowers the capacity to what the samples need, and gives the rest back to the system. It moves them as
/// `aether_array_reserve` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_shrink(array: *mut aether_array, stream: aether_stream) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_array_shrink", || unsafe { input_mut(array, "array")?.0.shrink(order(stream, 0)?) })
}

/// Sets the number of samples, reserving if it must. It writes nothing, so within the capacity old values return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_resize(
    array: *mut aether_array,
    samples: usize,
    stream: aether_stream,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_array_resize", || unsafe { input_mut(array, "array")?.0.resize(samples, order(stream, 0)?) })
}

/// Drops every sample and keeps the capacity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_clear(array: *mut aether_array) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_array_clear", || unsafe { input_mut(array, "array") }.map(|array| array.0.clear()))
}

/// Appends a sample to the host copy, from the `size` bytes of its components in row-major order, which lie outside
/// the array. A full array doubles, as in `aether_array_reserve`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_push(
    array: *mut aether_array,
    sample: *const c_void,
    size: usize,
    stream: aether_stream,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_array_push", || unsafe {
        input_mut(array, "array")?.0.push_bytes(list(sample.cast(), size, "sample")?, order(stream, 0)?)
    })
}

/// Appends samples to the host copy. `samples` has the item's modes first and the samples last, may be a view of this
/// array, and is copied as by `aether_view_copy`. If the array must grow, its capacity at least doubles. It always
/// blocks, and on an error the samples and the capacity are unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_append(
    array: *mut aether_array,
    samples: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_array_append", || unsafe {
        input_mut(array, "array")?.0.append_raw(input(samples, "samples")?, order(stream, flags)?)
    })
}

/// Takes the first `count` spare samples in. It moves no data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_commit(array: *mut aether_array, count: usize) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_array_commit", || unsafe { input_mut(array, "array") }?.0.commit(count))
}

/// The samples of one copy, with the item's modes first and the samples last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_view(
    array: *const aether_array,
    side: aether_side,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_array_view", out, || input(array, "array")?.0.raw_view(side_of(side)?)) }
}

/// The capacity beyond the samples, to be written and then committed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_spare(
    array: *const aether_array,
    side: aether_side,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_array_spare", out, || input(array, "array")?.0.raw_spare(side_of(side)?)) }
}

/// Copies `count` samples from `first` on, from the host to the GPU. They may reach into the spare capacity; 0 and
/// the capacity move everything in one piece. An array with one copy does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_upload(
    array: *mut aether_array,
    first: usize,
    count: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_array_upload", || unsafe {
        input_mut(array, "array")?.0.upload(range(first, count), order(stream, flags)?)
    })
}

/// Like `aether_array_upload`, from the GPU to the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_array_download(
    array: *mut aether_array,
    first: usize,
    count: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_array_download", || unsafe {
        input_mut(array, "array")?.0.download(range(first, count), order(stream, flags)?)
    })
}
