//! The statuses, flags and plain types that every call shares.

use std::ffi::c_void;

use crate::ErrorKind;

/// `AETHER_OK`, or one of the `AETHER_ERROR_` values. A later release may add values.
pub type aether_status = i32;
/// Success.
pub const AETHER_OK: aether_status = 0;
/// An argument is null, malformed, out of range, or does not agree with another.
pub const AETHER_ERROR_INVALID_ARGUMENT: aether_status = 1;
/// A size or an offset does not fit its type.
pub const AETHER_ERROR_OVERFLOW: aether_status = 2;
/// Host or device memory ran out.
pub const AETHER_ERROR_OUT_OF_MEMORY: aether_status = 3;
/// A dtype, device or combination that the call does not handle.
pub const AETHER_ERROR_UNSUPPORTED: aether_status = 4;
/// A write to memory that is not known to be writable.
pub const AETHER_ERROR_READ_ONLY: aether_status = 5;
/// The call needs a CUDA driver and a GPU, and cannot have them.
pub const AETHER_ERROR_NO_CUDA: aether_status = 6;
/// The CUDA driver reported a failure.
pub const AETHER_ERROR_CUDA: aether_status = 7;
/// The caller's transport reported a failure.
pub const AETHER_ERROR_TRANSPORT: aether_status = 8;
/// A fault in this library.
pub const AETHER_ERROR_INTERNAL: aether_status = 9;
/// A file cannot be read or written, is damaged, or lacks what was asked for.
pub const AETHER_ERROR_FILE: aether_status = 10;

const _: () = {
    use ErrorKind::*;
    assert!(InvalidArgument as i32 == AETHER_ERROR_INVALID_ARGUMENT && Overflow as i32 == AETHER_ERROR_OVERFLOW);
    assert!(OutOfMemory as i32 == AETHER_ERROR_OUT_OF_MEMORY && Unsupported as i32 == AETHER_ERROR_UNSUPPORTED);
    assert!(ReadOnly as i32 == AETHER_ERROR_READ_ONLY && NoCuda as i32 == AETHER_ERROR_NO_CUDA);
    assert!(Cuda as i32 == AETHER_ERROR_CUDA && Transport as i32 == AETHER_ERROR_TRANSPORT);
    assert!(Internal as i32 == AETHER_ERROR_INTERNAL && File as i32 == AETHER_ERROR_FILE);
};

/// `AETHER_BLOCKING`, or the other flags or-ed together.
pub type aether_flags = u32;
/// The work has finished when the call returns.
pub const AETHER_BLOCKING: aether_flags = 0;
/// GPU work is only queued on the stream. Keep its device, pinned and managed memory unchanged until the stream has
/// run it. Pageable memory is done with when the call returns.
pub const AETHER_ASYNC: aether_flags = 1;
/// The call never opens the driver or waits for the stream. Work that needs a GPU fails with `AETHER_ERROR_NO_CUDA`.
pub const AETHER_HOST_ONLY: aether_flags = 2;
/// Only for `aether_view_copy` and `aether_view_convert`: a float becomes the nearest integer, with ties to even, and is
/// not truncated.
pub const AETHER_ROUND_NEAREST: aether_flags = 4;
/// The same for the integer at or below it.
pub const AETHER_ROUND_DOWN: aether_flags = 8;

/// A `cudaStream_t` or `CUstream`; null is the legacy default stream.
pub type aether_stream = *mut c_void;
/// A `cudaEvent_t` or `CUevent`.
pub type aether_event = *mut c_void;
/// Releases the caller's memory. It is called once, on any thread, with no lock of the library held. It may be null.
pub type aether_deleter = Option<unsafe extern "C" fn(context: *mut c_void)>;
