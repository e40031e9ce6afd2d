//! When a call's work runs.

use super::stream::Stream;
use crate::device::{Device, DeviceKind};
use crate::error::{ErrorKind, Result, ensure, error};

/// The stream that a call is ordered after, and whether the call waits for its own work.
#[derive(Clone, Copy, Debug)]
pub struct Order<'a> {
    pub(crate) stream: Stream<'a>,
    pub(crate) blocking: bool,
    pub(crate) host_only: bool,
}

impl<'a> Order<'a> {
    /// After the default stream's work, and finished on return. Work on pageable memory alone never opens the driver.
    pub const BLOCKING: Order<'static> = Order::after(Stream::DEFAULT);

    /// Finished on return, and never opens the driver: work that needs a GPU fails with "no CUDA backend".
    pub const HOST_ONLY: Order<'static> = Order { host_only: true, ..Order::BLOCKING };

    /// After the work queued on `stream`, and finished on return.
    pub const fn after(stream: Stream<'a>) -> Self {
        Self { stream, blocking: true, host_only: false }
    }

    /// Queued on `stream`. The call may return before the GPU has finished; pageable memory is done with on return.
    ///
    /// # Safety
    /// Until the stream has run the work, the device, pinned and managed memory of each call that gets this order
    /// stays allocated, its inputs are not written, and its outputs are not used, except by later work on the stream.
    pub const unsafe fn queued(stream: Stream<'a>) -> Self {
        Self { stream, blocking: false, host_only: false }
    }

    /// The stream.
    pub fn stream(self) -> Stream<'a> {
        self.stream
    }

    /// Whether the work must have finished when the call returns.
    pub fn is_blocking(self) -> bool {
        self.blocking
    }

    pub(crate) fn allow_cuda(self) -> Result {
        ensure!(!self.host_only, NoCuda, "no CUDA backend: the call is host-only");
        Ok(())
    }

    /// Whether work on pageable memory can start at once.
    #[inline]
    pub(crate) fn needs_no_wait(self) -> bool {
        self.host_only || self.stream.is_default()
    }

    /// Whether work on the stream may use memory on `devices` that the host is about to touch.
    #[inline]
    pub(crate) fn host_must_wait(self, devices: &[Device]) -> bool {
        let shared = |device: &Device| matches!(device.kind, DeviceKind::CUDA_HOST | DeviceKind::CUDA_MANAGED);
        !self.host_only && (!self.stream.is_default() || devices.iter().any(shared))
    }

    /// Whether a call's work on `device` goes into a graph. Pageable memory is done with at once, so its work never does.
    #[inline]
    pub(crate) fn is_captured_on(self, device: Device) -> bool {
        let is_queued = !self.blocking && !self.host_only && device.kind != DeviceKind::CPU;
        is_queued && self.stream.is_capturing()
    }

    /// For work that would wait for the stream, which ruins a capture.
    pub(crate) fn refuse_capture(self) -> Result {
        match self.allow_cuda().and_then(|()| self.stream.try_is_capturing()) {
            Ok(true) => {
                Err(error!(Unsupported, "a blocking call cannot be captured into a graph, nor work on the host"))
            }
            Err(error) if error.kind() != ErrorKind::NoCuda => Err(error),
            _ => Ok(()),
        }
    }

    /// Waits for the stream, unless it is being captured. With no driver there is no work to wait for.
    pub(crate) fn await_stream(self) -> Result {
        self.refuse_capture()?;
        match self.allow_cuda().and_then(|()| self.stream.await_idle()).and_then(|()| self.stream.report_fault()) {
            Err(error) if error.kind() == ErrorKind::NoCuda => Ok(()),
            result => result,
        }
    }
}
