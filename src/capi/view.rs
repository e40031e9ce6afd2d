//! Views, and the engine's operations on them.

use std::ffi::{c_char, c_void};
use std::ptr::null;

use super::ffi::{guard, input, list, order, print, produce};
use super::types::{AETHER_ROUND_DOWN, AETHER_ROUND_NEAREST, aether_flags, aether_status, aether_stream};
use crate::error::{ensure, error};
use crate::view::checked_rank;
use crate::{DType, Device, MAX_RANK, Op, RawView, Result, Rounding, Scalar};

/// The most modes that a view can have.
pub const AETHER_MAX_RANK: i32 = 8;
/// The bit of `aether_view.flags` that forbids writes.
pub const AETHER_VIEW_READ_ONLY: u32 = 1;

const _: () = assert!(AETHER_MAX_RANK as usize == MAX_RANK && AETHER_VIEW_READ_ONLY == crate::view::READ_ONLY);

/// An elementwise operation on inputs `a` and `b` and a scale `s`.
pub type aether_op = i32;
/// `a + b`
pub const AETHER_OP_ADD: aether_op = 1;
/// `a - b`
pub const AETHER_OP_SUB: aether_op = 2;
/// `s * a`
pub const AETHER_OP_SCALE: aether_op = 3;
/// `a + s * b`
pub const AETHER_OP_ADD_SCALED: aether_op = 4;
/// `a - s * b`
pub const AETHER_OP_SUB_SCALED: aether_op = 5;

/// The scale of an operation. Set one member and leave the other 0, as in `{.real = 0.5}` or `{.integer = -3}`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct aether_scalar {
    /// For an integer dtype it must be a whole number.
    pub real: f64,
    /// Exact over all 64 bits; it wraps to the width of an integer dtype.
    pub integer: i64,
}

/// What `aether_view_get_info` reports.
#[repr(C)]
pub struct aether_view_info {
    /// The number of elements.
    pub count: usize,
    /// The bytes in one element.
    pub element_size: usize,
    /// Whether the elements are row-major with no gaps.
    pub contiguous: bool,
}

/// Describes and checks strided elements. Strides count elements, not bytes; null means row-major with no gaps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_make(
    data: *mut c_void,
    dtype: DType,
    device: Device,
    rank: i32,
    shape: *const i64,
    strides: *const i64,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_view_make", out, || {
            let rank = checked_rank(rank)?;
            let strides = (!strides.is_null()).then(|| list(strides, rank, "strides")).transpose()?;
            RawView::new(data, dtype, device, list(shape, rank, "shape")?, strides)
                .map_err(|error| error.on("View::new", device))
        })
    }
}

/// Checks a view and describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_get_info(view: *const RawView, out: *mut aether_view_info) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_view_get_info", out, || {
            let view = input(view, "view")?;
            let footprint = view.validate()?;
            Ok(aether_view_info {
                count: footprint.count,
                element_size: view.dtype.size(),
                contiguous: footprint.contiguous,
            })
        })
    }
}

/// `out` may be `view`.
///
/// # Safety
/// The conventions.
unsafe fn transform(
    name: &str,
    view: *const RawView,
    out: *mut RawView,
    change: impl FnOnce(RawView) -> Result<RawView>,
) -> aether_status {
    // SAFETY: the caller vouches for the memory; the view is copied before the output is written.
    unsafe {
        produce(name, out, || {
            let view = *input(view, "view")?;
            view.validate().and_then(|_| change(view)).map_err(|error| error.on(name, view.device))
        })
    }
}

pub(super) fn mode_index(mode: i32) -> Result<usize> {
    mode.try_into().map_err(|_| error!(InvalidArgument, "mode {mode} is out of range"))
}

/// Keeps `count` indices of a mode: `first`, `first + step`, and so on. The step may be negative.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_slice(
    view: *const RawView,
    mode: i32,
    first: i64,
    count: i64,
    step: i64,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { transform("aether_view_slice", view, out, |view| view.slice(mode_index(mode)?, first, count, step)) }
}

/// Fixes a mode at one index and drops it. Mode 0 of a struct of arrays picks a component.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_select(
    view: *const RawView,
    mode: i32,
    index: i64,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { transform("aether_view_select", view, out, |view| view.select(mode_index(mode)?, index)) }
}

/// Reorders the modes: mode `k` of the result is mode `modes[k]` of the view. `rank` is the view's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_permute(
    view: *const RawView,
    rank: i32,
    modes: *const i32,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        transform("aether_view_permute", view, out, |view| {
            let (modes, mut order) = (list(modes, checked_rank(rank)?, "modes")?, [0; MAX_RANK]);
            for (to, &mode) in order.iter_mut().zip(modes) {
                *to = mode_index(mode)?;
            }
            view.permute(&order[..modes.len()])
        })
    }
}

/// The same elements, in row-major order, under another shape. It fails if that would take a copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_reshape(
    view: *const RawView,
    rank: i32,
    shape: *const i64,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        transform("aether_view_reshape", view, out, |view| view.reshape(list(shape, checked_rank(rank)?, "shape")?))
    }
}

/// Repeats the elements to fill `shape`: modes align at the end, and an extent of 1 stretches.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_broadcast(
    view: *const RawView,
    rank: i32,
    shape: *const i64,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        transform("aether_view_broadcast", view, out, |view| view.broadcast(list(shape, checked_rank(rank)?, "shape")?))
    }
}

/// One part of the last mode, split as `aether_partition_locate` says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_part(
    view: *const RawView,
    parts: usize,
    pad_to: usize,
    part: usize,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { transform("aether_view_part", view, out, |view| view.part(parts, pad_to, part)) }
}

/// Copies between any two views of one shape, on any devices. Gaps in `dst` are never written, and views that overlap
/// give the result of reading first.
///
/// Differing dtypes are cast: integers wrap, floats round once to nearest even, a float saturates as an integer with
/// NaN as 0, and anything but zero is true. A complex number casts only to another. A float is truncated,
/// unless a flag asks for rounding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_copy(
    dst: *const RawView,
    src: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_copy", || unsafe {
        if flags & ROUNDING_FLAGS != 0 {
            return convert(dst, src, null(), null(), stream, flags);
        }
        input(dst, "dst")?.copy_from(input(src, "src")?, order(stream, flags)?)
    })
}

const ROUNDING_FLAGS: aether_flags = AETHER_ROUND_NEAREST | AETHER_ROUND_DOWN;

/// # Safety
/// The conventions.
#[inline(never)]
unsafe fn convert(
    dst: *const RawView,
    src: *const RawView,
    scale: *const RawView,
    bias: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> crate::Result {
    let rounding = match flags & ROUNDING_FLAGS {
        0 => Rounding::TowardZero,
        AETHER_ROUND_NEAREST => Rounding::Nearest,
        AETHER_ROUND_DOWN => Rounding::Down,
        _ => return Err(error!(InvalidArgument, "the flags ask for two ways of rounding")),
    };
    // SAFETY: the caller keeps to the conventions.
    unsafe {
        let order = order(stream, flags & !ROUNDING_FLAGS)?;
        input(dst, "dst")?.convert_from(input(src, "src")?, scale.as_ref(), bias.as_ref(), rounding, order)
    }
}

/// Stores `src * scale + bias`, cast to the dtype of `dst`, in one pass between any layouts and devices.
///
/// `scale` and `bias` broadcast to the shape, and either may be null. The work is done in f32, or in f64 if any of the
/// four dtypes is f64, complex128 or an integer of 32 bits or more. It is complex if an input is. From integers to an
/// integer it is exact, and saturates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_convert(
    dst: *const RawView,
    src: *const RawView,
    scale: *const RawView,
    bias: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_convert", || unsafe { convert(dst, src, scale, bias, stream, flags) })
}

/// Sets every element to the `size` bytes at `element`; `size` is that of the view's dtype. They need not outlive
/// the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_fill(
    dst: *const RawView,
    element: *const c_void,
    size: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_fill", || unsafe {
        input(dst, "dst")?.fill(list(element.cast(), size, "element")?, order(stream, flags)?)
    })
}

/// Stores `op` of `a` and `b` in `dst`. All have one shape and one integer or float dtype, and are all host-accessible
/// or all on one GPU. `b` is not used by `AETHER_OP_SCALE`, and may then be null.
///
/// Integers wrap. f16 and bf16 compute in f32 and round to nearest even. A multiply is never fused with an add.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_eval(
    dst: *const RawView,
    op: aether_op,
    a: *const RawView,
    b: *const RawView,
    scale: aether_scalar,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_eval", || unsafe {
        ensure!(scale.integer == 0 || scale.real == 0.0, InvalidArgument, "the scale has both of its members set");
        let scale = if scale.integer == 0 { Scalar::Float(scale.real) } else { Scalar::Int(scale.integer) };
        input(dst, "dst")?.eval(Op::from_code(op)?, input(a, "a")?, b.as_ref(), scale, order(stream, flags)?)
    })
}

/// Describes the view for debugging, as `snprintf` would, and returns the whole length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_format(view: *const RawView, text: *mut c_char, capacity: usize) -> usize {
    // SAFETY: the conventions.
    unsafe { print(view.as_ref().map_or("null".into(), RawView::to_string), text, capacity) }
}
