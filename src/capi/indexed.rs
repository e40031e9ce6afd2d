//! Moving by an index, ordering and reducing, on views.

use super::ffi::{guard, input, order, produce};
use super::types::{aether_flags, aether_status, aether_stream};
use super::view::mode_index;
use crate::engine::Movement;
use crate::{RawView, Reduce};

/// How many values become one.
pub type aether_reduce = i32;
/// The sum, which is 0 of no values.
pub const AETHER_REDUCE_SUM: aether_reduce = 1;
/// The least value, or NaN if there is one. Of no values it is an error.
pub const AETHER_REDUCE_MIN: aether_reduce = 2;
/// The same for the greatest.
pub const AETHER_REDUCE_MAX: aether_reduce = 3;
/// The sum of the squares.
pub const AETHER_REDUCE_SUM_SQUARES: aether_reduce = 4;

/// `dst[.., k, ..] = src[.., indices[k], ..]` along one mode, between any layouts and devices, with a cast if the
/// dtypes differ. `dst` may overlap `src`, or be it; a bad index then changes nothing.
///
/// `indices` is a list of integers. One that is negative or too large is an error that names it. A call
/// that is queued on a GPU skips it, and the next wait for its stream reports it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_take(
    dst: *const RawView,
    src: *const RawView,
    mode: i32,
    indices: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_take", || unsafe {
        let (dst, src, indices) = (input(dst, "dst")?, input(src, "src")?, input(indices, "indices")?);
        dst.move_by_index(Movement::Take, src, mode_index(mode)?, indices, order(stream, flags)?)
    })
}

/// `dst[.., indices[k], ..] = src[.., k, ..]`, the reverse of `aether_view_take`. Of duplicates the last wins on the
/// host, and on a GPU any one, for each element. A bad index changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_put(
    dst: *const RawView,
    src: *const RawView,
    mode: i32,
    indices: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_put", || unsafe {
        let (dst, src, indices) = (input(dst, "dst")?, input(src, "src")?, input(indices, "indices")?);
        dst.move_by_index(Movement::Put, src, mode_index(mode)?, indices, order(stream, flags)?)
    })
}

/// `dst[.., indices[k], ..] += src[.., k, ..]`, in the order of `k` on the host and in any on a GPU. Floats are added
/// in f64, and each total is rounded once. Integers are added in the dtype of `dst`, and wrap. A bad index changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_put_add(
    dst: *const RawView,
    src: *const RawView,
    mode: i32,
    indices: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_put_add", || unsafe {
        let (dst, src, indices) = (input(dst, "dst")?, input(src, "src")?, input(indices, "indices")?);
        dst.move_by_index(Movement::PutAdd, src, mode_index(mode)?, indices, order(stream, flags)?)
    })
}

/// A stable counting sort: the samples with key `b` are `order[offsets[b]]` up to `order[offsets[b + 1] - 1]`. So
/// `offsets` has one entry more than there are bins. All three are lists of integers. A key that is out
/// of range is reported as an index is by `aether_view_take`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_bin(
    order: *const RawView,
    offsets: *const RawView,
    keys: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_bin", || unsafe {
        input(order, "order")?.bin(input(offsets, "offsets")?, input(keys, "keys")?, self::order(stream, flags)?)
    })
}

/// Stores the stable ascending order of a list of integers or floats. NaN comes last, and the two zeros are equal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_argsort(
    order: *const RawView,
    keys: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_argsort", || unsafe {
        input(order, "order")?.argsort(input(keys, "keys")?, self::order(stream, flags)?)
    })
}

/// Stores the ascending indices of the mask's entries that are not zero at the start of `indices`, which must have
/// room, and gives their number. It always blocks, and refuses a capture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_nonzero(
    indices: *const RawView,
    mask: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
    out: *mut usize,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_view_nonzero", out, || {
            input(indices, "indices")?.nonzero(input(mask, "mask")?, order(stream, flags)?)
        })
    }
}

/// Reduces `src` over the modes where `dst` has extent 1, and casts the results to the dtype of `dst`, which may be on
/// any device.
///
/// A sum is pairwise, in f64 if either dtype is a float and else in 64-bit integers; from f32 to f32, the host adds in
/// eights first. Its bits do not depend on the threads or the vector tier; a GPU's repeat from run to run, but need not
/// be the host's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_reduce(
    dst: *const RawView,
    op: aether_reduce,
    src: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_reduce", || unsafe {
        input(dst, "dst")?.reduce(Reduce::from_code(op)?, input(src, "src")?, order(stream, flags)?)
    })
}

/// Along one mode, entry `k` of `dst` becomes the reduction of `src[.., offsets[k] up to offsets[k + 1], ..]`, as for the
/// bins of `aether_batch_bin_by`. The working types and the promise on bits are those of `aether_view_reduce`.
///
/// An empty segment's sum is 0. Its minimum is infinity and its maximum minus infinity, cast to the dtype of `dst`.
/// The offsets are integers that never fall, up to the extent of `src`. A bad one changes nothing, and is reported as an
/// index is by `aether_view_take`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_reduce_segments(
    dst: *const RawView,
    op: aether_reduce,
    src: *const RawView,
    mode: i32,
    offsets: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_reduce_segments", || unsafe {
        let (dst, src, offsets) = (input(dst, "dst")?, input(src, "src")?, input(offsets, "offsets")?);
        dst.reduce_segments(Reduce::from_code(op)?, src, mode_index(mode)?, offsets, order(stream, flags)?)
    })
}

/// Along one mode, entry `k` of `dst` becomes the sum of the terms of `src` up to and including `k`. `dst` may be `src`.
/// If it has one entry more, it starts with 0, which turns counts into offsets. The working types and the promise on bits
/// are those of `aether_view_reduce`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_view_running_sum(
    dst: *const RawView,
    src: *const RawView,
    mode: i32,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_view_running_sum", || unsafe {
        input(dst, "dst")?.running_sum(input(src, "src")?, mode_index(mode)?, order(stream, flags)?)
    })
}
