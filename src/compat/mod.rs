//! The rules and the wording that only the original's C++ names have.

mod limits;
mod wording;

use std::ptr::NonNull;

pub(crate) use limits::RuntimeView;
pub(crate) use wording::reword;

use crate::cuda::Order;
use crate::device::{DeviceKind, Path};
use crate::dtype::DType;
use crate::engine::{self, Op, Peering, Scalar};
use crate::error::{Result, Tuple, ensure, error, out_of_line};
use crate::interop::{self, Access, Callback, Exporter, Limits, Managed};
use crate::memory::Chunk;
use crate::view::RawView;

/// `runtimeEval`, where op 0 is `Assign`.
///
/// # Safety
/// The views describe valid memory that nothing else uses in a conflicting way.
#[inline(always)]
pub(crate) unsafe fn eval(
    op: i32,
    a: &RawView,
    b: &RawView,
    out: &RawView,
    scale: f64,
    most: u64,
    order: Order<'_>,
) -> Result {
    // SAFETY: the caller vouches for the views' memory.
    unsafe { eval_in_our_words(op, [a, b, out], scale, most, order) }
        .map_err(|error| first_refusal(op, a, b, out, most).err().unwrap_or(error).sized(EVAL_NAME, out.device, 0))
}

/// As [`eval`], with the same safety condition, but it reports the first fault that we find.
#[inline(always)]
unsafe fn eval_in_our_words(op: i32, [a, b, out]: [&RawView; 3], scale: f64, most: u64, order: Order<'_>) -> Result {
    RuntimeView::up_to(most).check_rank(out.rank.into())?;
    let count = out.shape().iter().fold(1u64, |count, &extent| count.saturating_mul(extent as u64));
    if count > most {
        return Err(out_of_line(move || {
            error!(Overflow, "the flat element count exceeds {most}").sized(EVAL_NAME, out.device, count as usize)
        }));
    }
    if op == ASSIGN {
        check_assignment(a, out)?;
        // SAFETY: the engine checks the views, and the caller vouches for their memory.
        return unsafe { engine::copy(out, a, order, Peering::Routed) };
    }
    let is_float = [DType::F64.code, DType::BF16.code].contains(&out.dtype.code);
    let scale = if is_float { Scalar::Float(scale) } else { Scalar::Int(scale as i64) };
    // SAFETY: the engine checks the views, and the caller vouches for their memory.
    unsafe { engine::eval(out, Op::from_code(op)?, a, b, scale, order) }
}

const EVAL_NAME: &str = "aether::eval::runtimeEval";
const ASSIGN: i32 = 0;

/// The original casts neither complex nor fp8 numbers, and copies only the dtypes that it knows.
#[inline]
fn check_assignment(a: &RawView, out: &RawView) -> Result {
    let castable =
        |dtype: DType| dtype.numeric().is_some_and(|kind| !kind.is_complex()) && dtype.code <= DType::BOOL.code;
    for (dtype, side) in [(a.dtype, "input"), (out.dtype, "output")] {
        let (from, to) = (a.dtype, out.dtype);
        ensure!(from == to || castable(dtype), Unsupported, "unsupported {side} dtype: no cast from {from} to {to}");
    }
    let known = DType { lanes: a.dtype.lanes.min(1), ..a.dtype }.numeric().is_some();
    ensure!(known, Unsupported, "unsupported input dtype {}", a.dtype);
    Ok(())
}

/// Of several faults in a failed `runtimeEval`, the one that the original reports, in its words. Those that it has no
/// check for come last.
#[cold]
fn first_refusal(op: i32, a: &RawView, b: &RawView, out: &RawView, most: u64) -> Result {
    RuntimeView::up_to(most).check_rank(out.rank.into())?;
    let op = (op != ASSIGN).then(|| Op::from_code(op)).transpose()?;
    let b = if op.is_none_or(|op| op == Op::Scale) { out } else { b };
    for (input, name) in [(a, "a"), (b, "b")] {
        let (ours, theirs) = (Tuple(input.shape()), Tuple(out.shape()));
        ensure!(input.same_shape(out), InvalidArgument, "shape mismatch: {name} vs out, {ours} vs {theirs}");
    }
    match op {
        Some(op) => engine::check_dtypes(op, out.dtype, a.dtype, b.dtype),
        None => check_assignment(a, out),
    }
}

/// `copyAsync` between typed views: equal extents and strides, and the device pairs of a chunk copy.
///
/// # Safety
/// As for [`eval`], until the copy is done.
pub(crate) unsafe fn copy_views(dst: &RawView, src: &RawView, order: Order<'_>) -> Result {
    let copy = || {
        for (name, ours, theirs) in [("extents", dst.shape(), src.shape()), ("strides", dst.strides(), src.strides())] {
            for (mode, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
                let unused = name == "strides" && (dst.shape[mode] == 1 || dst.is_empty());
                ensure!(
                    ours == theirs || unused,
                    InvalidArgument,
                    "{name} mismatch at mode {mode}: {ours} vs {theirs}"
                );
            }
        }
        engine::check_pair(dst.device, src.device, order)?;
        // SAFETY: the caller keeps both views valid until the copy is done.
        unsafe { engine::copy(dst, src, order, Peering::Driver) }
    };
    let bytes = dst.shape().iter().fold(dst.dtype.size(), |bytes, &extent| bytes.saturating_mul(extent as usize));
    copy().map_err(|error| error.sized("copyAsync(View)", Path(src.device, dst.device), bytes))
}

/// What a typed C++ view demands of a descriptor.
pub(crate) struct Target<'a> {
    pub dtype: DType,
    /// Negative for a dynamic mode.
    pub extents: &'a [i64],
    pub offset_max: u64,
    pub dense: bool,
    pub writable: bool,
    pub cuda: bool,
}

/// The checks of `as<>()`. The result has no negative stride.
pub(crate) fn promote(mut view: RawView, target: &Target<'_>) -> Result<RawView> {
    let (dtype, rank) = (target.dtype, target.extents.len());
    ensure!(view.dtype == dtype, InvalidArgument, "dtype mismatch: wanted {dtype}, got {}", view.dtype);
    ensure!(view.rank as usize == rank, InvalidArgument, "rank mismatch: wanted {rank}, got {}", view.rank);
    for (mode, (&wanted, &got)) in target.extents.iter().zip(view.shape()).enumerate() {
        ensure!(
            wanted < 0 || wanted == got,
            InvalidArgument,
            "extent mismatch at mode {mode}: wanted {wanted}, got {got}"
        );
    }
    let usable = view.device.kind == DeviceKind::CPU || (target.cuda && view.device.kind.is_reached_by_gpus());
    ensure!(usable, Unsupported, "unsupported/unknown device kind for this build mode");
    if let Some(mode) = view.first_gap().filter(|_| target.dense) {
        return Err(error!(InvalidArgument, "stride pattern mismatch at mode {mode}: {view}"));
    }
    limits::narrow(&mut view, target.offset_max)?;
    if view.validate()?.count > 0 {
        let alignment = dtype.alignment();
        ensure!(
            view.data.addr().is_multiple_of(alignment),
            InvalidArgument,
            "the data is not {alignment}-byte aligned"
        );
        ensure!(!target.writable || !view.is_read_only(), ReadOnly, "the tensor is not writable; use const elements");
    }
    Ok(view)
}

/// The original's exports: strides as they are, version 1.0, and bool as uint8 in the legacy struct.
#[inline(always)]
pub(crate) fn export<M: Managed>(view: &RawView, access: Access, keep_alive: Callback) -> Result<NonNull<M>> {
    let limits = RuntimeView::up_to(u64::MAX);
    limits.check_rank(view.rank.into())?;
    ensure!(limits.check_dtype(view.dtype).is_ok(), Unsupported, "unsupported dtype {}", view.dtype);
    let kind = view.device.kind;
    ensure!(kind.validate().is_ok(), Unsupported, "unsupported device {kind}: unknown/unsupported device kind");
    view.validate()?;
    let as_bytes;
    let view = if view.dtype == DType::BOOL && !M::VERSIONED {
        as_bytes = RawView { dtype: DType::U8, ..*view };
        &as_bytes
    } else {
        view
    };
    interop::export(view, access, !view.is_read_only(), Exporter::Bare(keep_alive))
}

impl Chunk {
    /// The original's `copyOrdered`: after the stream's work, between any two kinds that can be allocated. It waits
    /// only where the host needs the result.
    ///
    /// # Safety
    /// Nothing else uses this chunk, or writes `src`, until the copy is done.
    pub(crate) unsafe fn copy_ordered(&self, src: &Self, order: Order<'_>) -> Result {
        let kinds = [self.device().kind, src.device().kind];
        let copy = || {
            self.check_size(src)?;
            let blocking = Order { blocking: true, ..order };
            if !kinds.contains(&DeviceKind::CUDA) || !kinds.contains(&DeviceKind::CPU) {
                engine::check_pair(self.device(), src.device(), blocking)?;
            }
            let order = if kinds.contains(&DeviceKind::CUDA) {
                order
            } else {
                order.await_stream().map(|()| Order::HOST_ONLY)?
            };
            // SAFETY: the caller keeps both chunks to itself until the copy is done.
            unsafe { engine::copy(&self.bytes(), &src.bytes(), order, Peering::Driver) }
        };
        copy().map_err(|error| error.sized("copyOrdered", Path(src.device(), self.device()), src.size()))
    }
}
