//! Taking DLPack tensors in.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use super::buffer::{Access, Buffer, Callback, Handoff, Keeper, Name};
use super::limits::{AnyView, Limits};
use super::managed::Managed;
use crate::device::{Device, DeviceKind};
use crate::dtype::DType;
use crate::error::{Result, ensure, error};
use crate::view::RawView;

/// Validates a tensor without taking it over.
///
/// # Safety
/// `tensor` is null or a live struct whose shape and strides are null or have `ndim` entries.
#[inline(always)]
pub(crate) unsafe fn describe<M: Managed>(
    tensor: *mut M,
    limits: impl Limits,
    place: &mut MaybeUninit<RawView>,
) -> Result<(&RawView, Access)> {
    let tensor = NonNull::new(tensor).ok_or_else(|| error!(InvalidArgument, "null DLManagedTensor"))?;
    // SAFETY: the tensor is not null, and the caller vouches that it is live.
    let (tensor, access) = unsafe { M::open(tensor) }?;
    let (rank, offset) = (limits.check_rank(tensor.ndim.into())?, tensor.byte_offset);
    limits.check_byte_offset(offset)?;
    let list = |entries: *const i64, name| {
        ensure!(entries.is_aligned() || rank == 0, InvalidArgument, "the {name} pointer is misaligned");
        // SAFETY: the caller vouches for the entries, and the rank is within bounds.
        Ok((rank > 0 && !entries.is_null()).then(|| unsafe { std::slice::from_raw_parts(entries, rank) }))
    };
    let (shape, strides) = (list(tensor.shape, "shape")?.unwrap_or_default(), list(tensor.strides, "strides")?);
    ensure!(shape.len() == rank, InvalidArgument, "null shape with ndim={rank}");
    let dtype = DType { code: tensor.dtype.code, bits: tensor.dtype.bits, lanes: tensor.dtype.lanes };
    let device = Device { kind: DeviceKind(tensor.device.device_type as i32), id: tensor.device.device_id };
    let view = place.write(RawView::blank(tensor.data, dtype, device));
    limits.admit(view, shape, strides)?;
    if offset > 0 && !view.is_empty() {
        let fits = i64::try_from(offset).is_ok() && view.data.addr().checked_add(offset as usize).is_some();
        ensure!(fits, Overflow, "byte_offset={offset} overflows the address space");
        *view = view.offset(offset as i64)?;
        view.validate()?;
    }
    Ok((view, access))
}

unsafe extern "C" fn call_deleter<M: Managed>(tensor: *mut c_void) {
    let Some(tensor) = NonNull::new(tensor.cast::<M>()) else { return };
    // SAFETY: an import owns the tensor, and lets go of it here.
    unsafe {
        if let Some(deleter) = M::deleter(tensor) {
            deleter(tensor.as_ptr());
        }
    }
}

impl Callback {
    /// Owns a tensor: its deleter runs on drop.
    pub(crate) fn owning<M: Managed>(tensor: *mut M) -> Self {
        Self { context: tensor.cast(), function: Some(call_deleter::<M>) }
    }
}

impl Buffer {
    /// Takes a DLPack tensor over, with no copy. Its deleter runs exactly once: with the last clone or export of the
    /// result, or before an error is returned.
    ///
    /// # Safety
    /// `tensor` is null or a DLPack tensor that truthfully describes initialised memory, and that nothing else
    /// deletes. Nothing uses that memory, gaps included, in a way that conflicts with a view of the buffer.
    pub unsafe fn from_dlpack<M: Managed>(
        tensor: *mut M,
        producer: &str,
        handoff: Option<Handoff<'_>>,
    ) -> Result<Self> {
        let ownership = Callback::owning(tensor);
        let import = || {
            let mut place = MaybeUninit::uninit();
            // SAFETY: the caller vouches for the struct and its lists.
            let (&view, access) = unsafe { describe(tensor, AnyView, &mut place) }?;
            handoff.map_or(Ok(()), |handoff| handoff.apply(view.device))?;
            // Holding on to our own export's source instead keeps any chain of round trips one link long.
            // SAFETY: `describe` has accepted the struct.
            let source = unsafe { super::export::source_of(tensor) }.map(Self::keeper);
            let keeper = source.unwrap_or(Keeper::Callback(ownership));
            Self::assemble(view, access, Name::EXTERNAL, producer, keeper)
        };
        import().map_err(|error| error.on("Buffer::from_dlpack", "DLPack"))
    }
}
