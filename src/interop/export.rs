//! Handing DLPack tensors out.

use std::ptr::{NonNull, null_mut};

use dlpack_rs::ffi::{DLDataType, DLDevice, DLTensor};

use super::buffer::{Access, Buffer, Callback, Handoff};
use super::managed::Managed;
use crate::device::DeviceKind;
use crate::error::{Result, ensure};
use crate::view::{MAX_RANK, RawView};

/// The newest DLPack whose dtype and device codes we use.
const MINOR_VERSION: u32 = 4;

/// Who is exporting, which settles what the tensor holds on to.
pub(crate) enum Exporter {
    Buffer(Buffer),
    /// A caller that keeps the memory alive by itself, and promises version 1.0.
    Bare(#[expect(dead_code, reason = "held for its drop")] Callback),
}

/// One allocation for the struct and everything that it points to.
#[repr(C)]
struct Export<M> {
    managed: M,
    shape: [i64; MAX_RANK],
    strides: [i64; MAX_RANK],
    exporter: Exporter,
}

unsafe extern "C" fn delete<M>(managed: *mut M) {
    if !managed.is_null() {
        // SAFETY: the struct is the first field of a boxed `Export`, and a deleter is called once.
        drop(unsafe { Box::from_raw(managed.cast::<Export<M>>()) });
    }
}

/// The buffer that one of our own exports came from.
///
/// # Safety
/// `managed` is a live DLPack tensor.
pub(super) unsafe fn source_of<'a, M: Managed>(managed: *mut M) -> Option<&'a Buffer> {
    // SAFETY: only an `Export` has our deleter. If the comparison misses, the tensor is treated as foreign.
    unsafe {
        let ours = std::ptr::fn_addr_eq(M::deleter(NonNull::new(managed)?)?, delete::<M> as unsafe extern "C" fn(_));
        match ours.then(|| &(*managed.cast::<Export<M>>()).exporter)? {
            Exporter::Buffer(buffer) => Some(buffer),
            Exporter::Bare(_) => None,
        }
    }
}

/// Describes `view` as it is. `writable` sets the flag that only the versioned struct has.
#[inline(always)]
pub(crate) fn export<M: Managed>(
    view: &RawView,
    access: Access,
    writable: bool,
    exporter: Exporter,
) -> Result<NonNull<M>> {
    ensure!(
        M::VERSIONED || access != Access::ReadOnly,
        ReadOnly,
        "access: the buffer is read-only, which the legacy struct cannot say"
    );
    let minor = if matches!(exporter, Exporter::Buffer(_)) { MINOR_VERSION } else { 0 };
    let export = Box::into_raw(Box::<Export<M>>::new_uninit()).cast::<Export<M>>();
    // SAFETY: the allocation is ours, and is written whole before it is used.
    unsafe {
        let tensor = DLTensor {
            data: view.data,
            device: DLDevice { device_type: view.device.kind.0 as u32, device_id: view.device.id },
            ndim: view.rank,
            dtype: DLDataType { code: view.dtype.code, bits: view.dtype.bits, lanes: view.dtype.lanes },
            shape: (&raw mut (*export).shape).cast(),
            strides: (&raw mut (*export).strides).cast(),
            byte_offset: 0,
        };
        let managed = M::assemble(tensor, minor, !writable, delete::<M>);
        export.write(Export { managed, shape: view.shape, strides: view.strides, exporter });
        Ok(NonNull::new_unchecked(export.cast()))
    }
}

/// The form that most consumers accept: row-major values for strides that are never used, no data when empty, and
/// the device id 0 that DLPack asks of host and managed memory.
fn portable(view: &RawView) -> RawView {
    let (mut portable, empty, mut dense) = (*view, view.is_empty(), 1i64);
    for mode in (0..view.rank()).rev() {
        if empty || view.shape[mode] == 1 {
            portable.strides[mode] = dense;
        }
        dense = dense.saturating_mul(view.shape[mode].max(1));
    }
    if view.device.kind.is_host() || view.device.kind == DeviceKind::CUDA_MANAGED {
        portable.device.id = 0;
    }
    RawView { data: if empty { null_mut() } else { view.data }, ..portable }
}

impl Buffer {
    /// Exports with no copy. The tensor keeps the memory alive until its deleter is called, once, on any thread.
    ///
    /// The versioned struct is flagged read-only unless the buffer is writable. The legacy struct has no flags, so it
    /// refuses a read-only buffer.
    pub fn to_dlpack<M: Managed>(&self, handoff: Option<Handoff<'_>>) -> Result<NonNull<M>> {
        let device = self.raw().device;
        handoff
            .map_or(Ok(()), |handoff| handoff.apply(device))
            .and_then(|()| {
                export(&portable(self.raw()), self.access(), self.is_writable(), Exporter::Buffer(self.clone()))
            })
            .map_err(|error| error.on("Buffer::to_dlpack", device))
    }
}
