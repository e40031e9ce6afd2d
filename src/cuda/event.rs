//! Events.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::driver::{Handle, NOT_READY, call, driver};
use super::gpu::{Gpu, relaxed};
use super::sys::{CUevent_flags, CUevent_st};
use crate::error::Result;

/// A point in a stream's work, made by [`Stream::record`](crate::Stream::record).
#[derive(Debug)]
pub struct Event(pub(super) Handle<CUevent_st>);

impl Event {
    pub(super) fn in_current_context() -> Result<Self> {
        let mut event = null_mut();
        // SAFETY: the output is a live local.
        unsafe { call!(cuEventCreate(&mut event, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32)) }?;
        Ok(Self(Handle(event)))
    }

    /// An event that `cudaEventElapsedTime` accepts.
    pub(crate) fn timed(gpu: Gpu) -> Result<Self> {
        let mut event = null_mut();
        // SAFETY: the output is a live local.
        gpu.enter(|| unsafe { call!(cuEventCreate(&mut event, 0)) }).map(|()| Self(Handle(event)))
    }

    /// # Safety
    /// `raw` is an event that outlives the result, and that nothing else destroys if the result is dropped.
    pub(crate) unsafe fn from_raw(raw: *mut c_void) -> Self {
        Self(Handle(raw.cast()))
    }

    /// The `cudaEvent_t`.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.0.cast()
    }

    /// Blocks until the event completes, and reports a bad index as [`Stream::synchronize`](crate::Stream::synchronize)
    /// does.
    pub fn synchronize(&self) -> Result {
        self.await_completion()?;
        self.report_fault()
    }

    /// Only blocks.
    pub(crate) fn await_completion(&self) -> Result {
        // SAFETY: the event is live.
        relaxed(|| unsafe { call!(cuEventSynchronize(self.0.0)) })
    }

    /// Whether the event has completed.
    pub fn is_complete(&self) -> Result<bool> {
        let driver = driver()?;
        // SAFETY: the event is live.
        relaxed(|| match unsafe { (driver.cuEventQuery)(self.0.0) } {
            NOT_READY => Ok(false),
            code => driver.check(code, "cuEventQuery").map(|()| true),
        })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.forget_faults();
        // SAFETY: we own the event. Waits already queued on it still hold.
        _ = unsafe { call!(cuEventDestroy_v2(self.0.0)) };
    }
}
