//! The rules and the wording that only the original's C++ names have.

use std::ptr::NonNull;

use crate::cuda::Order;
use crate::device::{DeviceKind, Path};
use crate::dtype::{DType, Numeric};
use crate::engine::{self, Op, Peering, Scalar};
use crate::error::{Result, ensure, error};
use crate::interop::{self, Access, Callback, Exporter, Limits, Managed};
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
    const NAME: &str = "aether::eval::runtimeEval";
    let admit = || {
        ensure!(op != 0 || a.dtype.validate().is_ok(), Unsupported, "unsupported input dtype {}", a.dtype);
        let count = out.shape().iter().fold(1u64, |count, &extent| count.saturating_mul(extent as u64));
        if count > most {
            return Err(error!(Overflow, "the flat element count exceeds {most}").sized(
                NAME,
                out.device,
                count as usize,
            ));
        }
        Ok(())
    };
    let run = || {
        Limits::RuntimeView { offset_max: most }.check_rank(out.rank.into())?;
        let op = (op != 0).then(|| Op::from_code(op)).transpose()?;
        let is_float = out.dtype.numeric().is_some_and(Numeric::is_float);
        let scale = if is_float { Scalar::Float(scale) } else { Scalar::Int(scale as i64) };
        // SAFETY: passed on from the caller.
        unsafe { engine::eval_if(out, op, [a, b], scale, order, admit) }
    };
    run().map_err(|error| error.sized(NAME, out.device, 0))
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
        // SAFETY: passed on from the caller.
        unsafe { engine::copy_by(dst, src, order, Peering::Driver) }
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
    let usable = view.device.kind == DeviceKind::CPU || (target.cuda && engine::gpu_can_reach(view.device.kind));
    ensure!(usable, Unsupported, "unsupported/unknown device kind for this build mode");
    if let Some(mode) = view.first_gap().filter(|_| target.dense) {
        return Err(error!(InvalidArgument, "stride pattern mismatch at mode {mode}: {view}"));
    }
    interop::narrow(&mut view, target.offset_max)?;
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
    let limits = Limits::RuntimeView { offset_max: u64::MAX };
    limits.check_rank(view.rank.into())?;
    ensure!(limits.check_dtype(view.dtype).is_ok(), Unsupported, "unsupported dtype {}", view.dtype);
    let kind = view.device.kind;
    ensure!(kind.validate().is_ok(), Unsupported, "unsupported device {kind}: unknown/unsupported device kind");
    view.validate_inline()?;
    let as_bytes;
    let view = if view.dtype == DType::BOOL && !M::VERSIONED {
        as_bytes = RawView { dtype: DType::U8, ..*view };
        &as_bytes
    } else {
        view
    };
    interop::export(view, access, !view.is_read_only(), Exporter::Compat(keep_alive))
}
