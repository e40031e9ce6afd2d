//! The streams that the library makes.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;

use super::driver::{Handle, call, driver};
use super::gpu::Gpu;
use super::queue::Queue;
use super::stream::Stream;
use super::sys::{CUstream_flags, CUstream_st};
use crate::error::Result;
use crate::fork::lock;

/// The streams that we made and that still exist.
static OWNED: Mutex<Vec<Queue<'static>>> = Mutex::new(Vec::new());

impl Gpu {
    /// Whether a capture that we can see is open, so that the context must not be synchronised. The driver tells of
    /// blocking streams, and we know our own; there is no way to ask about the program's other non-blocking ones.
    pub(crate) fn has_capture(self) -> Result<bool> {
        let legacy = Queue::new(self, Stream::DEFAULT).is_capturing()?;
        let owned = lock(&OWNED);
        owned.iter().filter(|queue| queue.gpu == self).try_fold(legacy, |any, queue| Ok(any || queue.is_capturing()?))
    }
}

/// A stream that is destroyed on drop. It does not synchronise with the default stream.
#[derive(Debug)]
pub struct OwnedStream(Handle<CUstream_st>);

impl OwnedStream {
    /// Makes a stream on the GPU with this ordinal.
    pub fn new(id: i32) -> Result<Self> {
        let (gpu, mut stream) = (Gpu::new(id)?, null_mut());
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the output is a live local.
        gpu.enter_relaxed(|| unsafe { call!(cuStreamCreate(&mut stream, flags)) })?;
        lock(&OWNED).push(Queue::new(gpu, Stream::of(stream)));
        Ok(Self(Handle(stream)))
    }

    /// Borrows the stream.
    pub fn stream(&self) -> Stream<'_> {
        Stream::of(self.0.0)
    }

    /// # Safety
    /// `raw` is a stream that nothing else destroys.
    pub(crate) unsafe fn from_raw(raw: *mut c_void) -> Self {
        Self(Handle(raw.cast()))
    }
}

impl Drop for OwnedStream {
    fn drop(&mut self) {
        // In the child of a fork, the lock may be held for ever.
        if driver().is_ok() {
            lock(&OWNED).retain(|queue| queue.stream != self.stream());
        }
        // SAFETY: we own the stream. The driver lets queued work finish.
        _ = unsafe { call!(cuStreamDestroy_v2(self.0.0)) };
    }
}
