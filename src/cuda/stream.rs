//! Borrowed streams. What waits on one is in `queue`.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;

use super::driver::call;
use super::gpu::{Gpu, GpuSet, with_context};
use super::sys::CUstream;
use crate::error::{Result, ensure};

/// A borrowed CUDA stream.
///
/// A default stream stands for the default stream of each GPU that a call touches, and of the current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Stream<'a>(usize, PhantomData<&'a ()>);

impl Stream<'_> {
    /// The legacy default stream.
    pub const DEFAULT: Stream<'static> = Stream(0, PhantomData);
    /// The calling thread's default stream.
    pub const PER_THREAD: Stream<'static> = Stream(2, PhantomData);

    /// Borrows a `cudaStream_t` or `CUstream`.
    ///
    /// # Safety
    /// `raw` is null, one of CUDA's two default handles, or a stream that outlives the result.
    pub unsafe fn from_raw(raw: *mut c_void) -> Self {
        Self(raw.expose_provenance(), PhantomData)
    }

    /// The `cudaStream_t`.
    pub fn as_raw(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    pub(super) fn of(handle: CUstream) -> Self {
        Self(handle.expose_provenance(), PhantomData)
    }

    pub(super) fn handle(self) -> CUstream {
        self.as_raw().cast()
    }

    /// Null, `cudaStreamLegacy` or `cudaStreamPerThread`.
    pub(crate) fn is_default(self) -> bool {
        self.0 <= Self::PER_THREAD.0
    }

    /// The GPU that the stream was made on; none for a default stream.
    pub(crate) fn gpu(self) -> Result<Option<Gpu>> {
        if self.is_default() {
            return Ok(None);
        }
        let mut context = null_mut();
        // SAFETY: the stream is live, and the output is a live local.
        unsafe { call!(cuStreamGetCtx(self.handle(), &mut context)) }?;
        let gpu = with_context(context, Gpu::current)?;
        let primary = gpu.map(Gpu::context).transpose()?;
        ensure!(primary == Some(context), Unsupported, "the stream does not belong to a primary context");
        Ok(gpu)
    }

    /// The GPUs on which this handle may have work, when no operand says which is meant.
    pub(super) fn gpus(self) -> Result<GpuSet> {
        let named = match self.gpu()? {
            None => Gpu::current()?,
            gpu => gpu,
        };
        named.map_or_else(GpuSet::active, |gpu| Ok(GpuSet::default().with(gpu)))
    }
}
