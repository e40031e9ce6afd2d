//! Streams and events.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Mutex;

use cudarc::driver::sys::{CUevent_flags, CUevent_st, CUstream, CUstream_flags, CUstream_st};

use super::driver::{NOT_READY, Shared, call, driver};
use super::gpu::{Gpu, GpuSet, relaxed, with_context};
use super::queue::Queue;
use crate::error::{Result, ensure};
use crate::fork::lock;

/// A borrowed CUDA stream.
///
/// A default stream stands for the default stream of each GPU that a call touches, and of the current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Stream<'a>(usize, PhantomData<&'a OwnedStream>);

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
    fn gpus(self) -> Result<GpuSet> {
        let named = match self.gpu()? {
            None => Gpu::current()?,
            gpu => gpu,
        };
        named.map_or_else(GpuSet::active, |gpu| Ok(GpuSet::default().with(gpu)))
    }

    /// Waits for the stream's work. On a thread with no current context, a default stream means that of every GPU
    /// in use.
    pub fn synchronize(self) -> Result {
        self.gpus()?.try_for_each(|gpu| Queue::new(gpu, self).synchronize())
    }

    /// Whether the stream is being captured into a graph, or cannot be used because another is.
    pub fn is_capturing(self) -> bool {
        driver().is_ok()
            && self.gpus().map_or(true, |mut gpus| gpus.any(|gpu| Queue::new(gpu, self).is_capturing().unwrap_or(true)))
    }

    /// Makes the stream's later work wait for `event`, without blocking the host.
    pub fn wait(self, event: &Event) -> Result {
        self.gpus()?.try_for_each(|gpu| Queue::new(gpu, self).wait(event))
    }

    /// A new event that completes with the work queued so far.
    pub fn record(self) -> Result<Event> {
        let queue = self.queue()?;
        for other in self.gpus()?.filter(|&gpu| gpu != queue.gpu) {
            queue.wait(&Queue::new(other, self).mark()?)?;
        }
        queue.mark()
    }
}

impl<'a> Stream<'a> {
    /// The stream on its own GPU, or on any if it is a default one.
    pub(crate) fn queue(self) -> Result<Queue<'a>> {
        Ok(Queue::new(self.gpu()?.map_or_else(Gpu::any, Ok)?, self))
    }
}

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
pub struct OwnedStream(Shared<CUstream_st>);

impl OwnedStream {
    /// Makes a stream on the GPU with this ordinal.
    pub fn new(id: i32) -> Result<Self> {
        let (gpu, mut stream) = (Gpu::new(id)?, null_mut());
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the output is a live local.
        gpu.enter_relaxed(|| unsafe { call!(cuStreamCreate(&mut stream, flags)) })?;
        lock(&OWNED).push(Queue::new(gpu, Stream(stream.expose_provenance(), PhantomData)));
        Ok(Self(Shared(stream)))
    }

    /// Borrows the stream.
    pub fn stream(&self) -> Stream<'_> {
        Stream(self.0.0.expose_provenance(), PhantomData)
    }

    /// # Safety
    /// `raw` is a stream that nothing else destroys.
    pub(crate) unsafe fn from_raw(raw: *mut c_void) -> Self {
        Self(Shared(raw.cast()))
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

/// A point in a stream's work, made by [`Stream::record`].
#[derive(Debug)]
pub struct Event(pub(super) Shared<CUevent_st>);

impl Event {
    pub(crate) fn new(gpu: Gpu) -> Result<Self> {
        let mut event = null_mut();
        // SAFETY: the output is a live local.
        gpu.enter(|| unsafe { call!(cuEventCreate(&mut event, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32)) })?;
        Ok(Self(Shared(event)))
    }

    /// Like [`Self::new`], but `cudaEventElapsedTime` accepts it.
    pub(crate) fn timed(gpu: Gpu) -> Result<Self> {
        let mut event = null_mut();
        // SAFETY: the output is a live local.
        gpu.enter(|| unsafe { call!(cuEventCreate(&mut event, 0)) }).map(|()| Self(Shared(event)))
    }

    /// # Safety
    /// `raw` is an event that outlives the result, and that nothing else destroys if the result is dropped.
    pub(crate) unsafe fn from_raw(raw: *mut c_void) -> Self {
        Self(Shared(raw.cast()))
    }

    /// The `cudaEvent_t`.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.0.cast()
    }

    /// Blocks until the event completes.
    pub fn synchronize(&self) -> Result {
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
        // SAFETY: we own the event. Waits already queued on it still hold.
        _ = unsafe { call!(cuEventDestroy_v2(self.0.0)) };
    }
}
