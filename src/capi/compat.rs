//! What the C++ headers call to keep the original's rules and wording. C programs have no need of it.

use std::ffi::{CStr, c_char, c_void};

use super::buffer::{access_of, aether_access, aether_array_interface, aether_requirements};
use super::chunk::{self, aether_chunk};
use super::ffi::{guard, input, last_message, list, order, print, produce, report};
use super::types::{aether_deleter, aether_flags, aether_status, aether_stream};
use crate::compat::{self, RuntimeView, Target};
use crate::error::{Error, ErrorKind, ensure};
use crate::interop::{Callback, Limits, describe};
use crate::{Access, DLManagedTensor, DLManagedTensorVersioned, DType, Device, RawView};

/// For the C++ headers: the tensor is the legacy struct.
pub const AETHER_COMPAT_LEGACY: u32 = 1;
/// For the C++ headers: a `byte_offset` is added, not refused.
pub const AETHER_COMPAT_OFFSET: u32 = 2;
/// For the C++ headers: the typed view is row-major with no gaps.
pub const AETHER_COMPAT_DENSE: u32 = 4;
/// For the C++ headers: the typed view can write.
pub const AETHER_COMPAT_WRITABLE: u32 = 8;
/// For the C++ headers: the program is built in CUDA mode.
pub const AETHER_COMPAT_CUDA: u32 = 16;

/// For the C++ headers: an imported view and its access.
#[repr(C)]
pub struct aether_compat_import {
    /// It fits a `RuntimeView`.
    pub view: RawView,
    /// What the producer allows.
    pub access: aether_access,
}

fn imported((view, access): (RawView, Access)) -> aether_compat_import {
    aether_compat_import { view, access: access as aether_access }
}

/// For the C++ headers: makes these the parts of `aether_last_error`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_fail(
    operation: *const c_char,
    place: *const c_char,
    bytes: usize,
    cause: *const c_char,
) {
    let text = |text: *const c_char| {
        // SAFETY: the conventions.

        if text.is_null() { "".into() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy() }
    };
    let operation = text(operation);
    report(&operation, Error::new(ErrorKind::InvalidArgument, text(cause)).sized(&operation, text(place), bytes));
}

/// For the C++ headers: `aether_last_error` without the name of the C function that they called.
#[unsafe(no_mangle)]
pub extern "C" fn aether_compat_last_error() -> *const c_char {
    last_message(|last| &last.for_cpp)
}

/// For the C++ headers: prints a device as "CUDA[1]", or with `kind_only` as "cuda".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_device_name(
    device: Device,
    kind_only: bool,
    text: *mut c_char,
    capacity: usize,
) -> usize {
    // SAFETY: the conventions.
    unsafe { if kind_only { print(device.kind, text, capacity) } else { print(device, text, capacity) } }
}

/// For the C++ headers: prints a dtype as "float64".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_dtype_name(dtype: DType, text: *mut c_char, capacity: usize) -> usize {
    // SAFETY: the conventions.
    unsafe { print(dtype, text, capacity) }
}

/// For the C++ headers: fails unless the host can use memory on `device` with no driver involved.
#[unsafe(no_mangle)]
pub extern "C" fn aether_compat_require_host(device: Device) -> aether_status {
    guard("aether_compat_require_host", || {
        let kind = device.kind;
        ensure!(
            kind.is_host(),
            Unsupported,
            "device: host access needs host memory, got {kind} (a record only on the host)"
        );
        Ok(())
    })
}

/// For the C++ headers: `runtimeEval` on `a`, `b` and `out`, which are the three entries of `views`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_eval(
    op: i32,
    views: *const RawView,
    scale: f64,
    offset_max: u64,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_compat_eval", || unsafe {
        let [a, b, out] = input(views.cast::<[RawView; 3]>(), "views")?;
        compat::eval(op, a, b, out, scale, offset_max, order(stream, flags)?)
    })
}

/// For the C++ headers: `copyAsync` between typed views.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_copy_views(
    dst: *const RawView,
    src: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_compat_copy_views", || unsafe {
        compat::copy_views(input(dst, "dst")?, input(src, "src")?, order(stream, flags)?)
    })
}

/// For the C++ headers: `StreamTransport::copyOrdered`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_copy_ordered(
    dst: *mut aether_chunk,
    src: *const aether_chunk,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_compat_copy_ordered", || unsafe {
        chunk::from_handle(dst, "dst")?.copy_ordered(&*chunk::from_handle(src, "src")?, order(stream, flags)?)
    })
}

/// For the C++ headers: checks that `view` can become a typed view with these extents, negative where dynamic.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_promote(
    view: *const RawView,
    dtype: DType,
    rank: usize,
    extents: *const i64,
    offset_max: u64,
    options: u32,
    out: *mut RawView,
) -> aether_status {
    let [dense, writable, cuda] =
        [AETHER_COMPAT_DENSE, AETHER_COMPAT_WRITABLE, AETHER_COMPAT_CUDA].map(|bit| options & bit != 0);
    // SAFETY: the conventions.
    unsafe {
        produce("aether_compat_promote", out, || {
            let extents = list(extents, rank, "extents")?;
            compat::promote(*input(view, "view")?, &Target { dtype, extents, offset_max, dense, writable, cuda })
        })
    }
}

/// For the C++ headers: checks a DLPack tensor for a `RuntimeView`, without taking it over. `out` is also written
/// on a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_read_dlpack(
    tensor: *mut c_void,
    offset_max: u64,
    options: u32,
    out: *mut aether_compat_import,
) -> aether_status {
    let limits = RuntimeView { offset_max, adds_byte_offset: options & AETHER_COMPAT_OFFSET != 0 };
    // SAFETY: the conventions.
    unsafe {
        guard("aether_compat_read_dlpack", || {
            ensure!(!out.is_null(), InvalidArgument, "the output pointer is null");
            let place = &mut *(&raw mut (*out).view).cast();
            let described = if options & AETHER_COMPAT_LEGACY != 0 {
                describe(tensor.cast::<DLManagedTensor>(), limits, place)
            } else {
                describe(tensor.cast::<DLManagedTensorVersioned>(), limits, place)
            };
            (*out).access = described.map_err(|error| limits.name(error))?.1 as aether_access;
            Ok(())
        })
    }
}

/// For the C++ headers: checks array-interface fields for a `RuntimeView`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_read_array_interface(
    fields: *const aether_array_interface,
    offset_max: u64,
    out: *mut aether_compat_import,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_compat_read_array_interface", out, || {
            input(fields, "fields")?.convert()?.describe(RuntimeView::up_to(offset_max)).map(imported)
        })
    }
}

/// For the C++ headers: exports `view` as it is. `deleter(context)` runs with the tensor's deleter, or before a
/// failure returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_export(
    view: *const RawView,
    access: aether_access,
    options: u32,
    deleter: aether_deleter,
    context: *mut c_void,
    out: *mut *mut c_void,
) -> aether_status {
    let keep_alive = Callback { context, function: deleter };
    // SAFETY: the conventions.
    unsafe {
        produce("aether_compat_export", out, || {
            let (view, access) = (input(view, "view")?, access_of(access)?);
            Ok(if options & AETHER_COMPAT_LEGACY != 0 {
                compat::export::<DLManagedTensor>(view, access, keep_alive)?.as_ptr().cast()
            } else {
                compat::export::<DLManagedTensorVersioned>(view, access, keep_alive)?.as_ptr().cast()
            })
        })
    }
}

/// For the C++ headers: `aether_buffer_require` for a view that need not be valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_compat_require(
    view: *const RawView,
    access: aether_access,
    requirements: *const aether_requirements,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_compat_require", || unsafe {
        let view = input(view, "view")?;
        input(requirements, "requirements")?.convert()?.check(view, access_of(access)?, !view.is_read_only())
    })
}
