//! Work on one stream of one GPU.

use std::ptr::null_mut;

use super::driver::{call, driver};
use super::event::Event;
use super::gpu::{Gpu, relaxed};
use super::stream::Stream;
use super::sys::{CUDA_MEMCPY2D, CUdevice_attribute, CUdeviceptr, CUmemorytype, CUresult};
use crate::error::{Result, error};

/// A stream with the GPU whose context it is used in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Queue<'a> {
    pub gpu: Gpu,
    pub stream: Stream<'a>,
    /// It is a default stream of the caller's current context, which is not the primary one. Nothing of ours can run on
    /// it, so it only records events and waits.
    foreign: bool,
}

/// Equally spaced rows of bytes, on both sides of a copy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows {
    pub dst: *mut u8,
    pub src: *const u8,
    pub width: usize,
    pub count: usize,
    pub dst_pitch: usize,
    pub src_pitch: usize,
}

impl Rows {
    fn each(self) -> impl Iterator<Item = (CUdeviceptr, CUdeviceptr)> {
        let (dst, src) = (address(self.dst), address(self.src));
        (0..self.count).map(move |row| (dst + (row * self.dst_pitch) as u64, src + (row * self.src_pitch) as u64))
    }
}

pub(super) fn address(pointer: *const u8) -> CUdeviceptr {
    pointer.expose_provenance() as CUdeviceptr
}

impl<'a> Queue<'a> {
    pub(crate) fn new(gpu: Gpu, stream: Stream<'a>) -> Self {
        Self { gpu, stream, foreign: false }
    }

    fn enter<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.foreign { work() } else { self.gpu.enter(work) }
    }

    pub(crate) fn synchronize(self) -> Result {
        // SAFETY: the stream is live.
        self.enter(|| relaxed(|| unsafe { call!(cuStreamSynchronize(self.stream.handle())) }))
    }

    /// Also true of the legacy stream while a blocking stream is captured, since it cannot be used then.
    pub(crate) fn is_capturing(self) -> Result<bool> {
        const IMPLICIT: u32 = CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT as u32;
        let (driver, mut status) = (driver()?, 0u32);
        // SAFETY: the stream is live. The enum is a `u32` in the ABI, and is only read as one.
        let ask = || Ok(unsafe { (driver.cuStreamIsCapturing)(self.stream.handle(), (&raw mut status).cast()) });
        match self.enter(ask)? {
            IMPLICIT => Ok(true),
            code => driver.check(code, "cuStreamIsCapturing").map(|()| status != 0),
        }
    }

    /// The queue whose capture would take in work on this one: itself, or the same default stream of the current GPU.
    pub(crate) fn capturing_twin(self) -> Result<Option<Self>> {
        let current = if self.stream.is_default() { Gpu::current()?.filter(|&gpu| gpu != self.gpu) } else { None };
        for queue in [self].into_iter().chain(current.map(|gpu| Self::new(gpu, self.stream))) {
            if queue.is_capturing()? {
                return Ok(Some(queue));
            }
        }
        Ok(None)
    }

    /// Records `event`, which must have been made on this GPU.
    pub(crate) fn record(self, event: &Event) -> Result {
        // SAFETY: the event and the stream are live.
        self.enter(|| unsafe { call!(cuEventRecord(event.0.0, self.stream.handle())) })
    }

    /// Records a new event.
    pub(crate) fn mark(self) -> Result<Event> {
        let event = self.enter(Event::in_current_context)?;
        self.record(&event).map(|()| event)
    }

    pub(crate) fn wait(self, event: &Event) -> Result {
        // SAFETY: the event and the stream are live.
        self.enter(|| unsafe { call!(cuStreamWaitEvent(self.stream.handle(), event.0.0, 0)) })
    }

    /// Copies between the host and this GPU, or one row within it.
    ///
    /// # Safety
    /// The rows are valid until the stream has run the copy, and do not overlap.
    pub(crate) unsafe fn copy(self, rows: Rows) -> Result {
        let stream = self.stream.handle();
        let pitch = rows.dst_pitch.max(rows.src_pitch);
        let pitched =
            rows.count > 1 && pitch <= self.gpu.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_PITCH)? as usize;
        if !pitched {
            // SAFETY: they are the same rows, for which the caller vouches.
            return unsafe { self.copy_by_address(rows) };
        }
        let plane = CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            srcHost: null_mut(),
            srcDevice: address(rows.src),
            srcArray: null_mut(),
            srcPitch: rows.src_pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            dstHost: null_mut(),
            dstDevice: address(rows.dst),
            dstArray: null_mut(),
            dstPitch: rows.dst_pitch,
            WidthInBytes: rows.width,
            Height: rows.count,
        };
        // SAFETY: the caller vouches for the memory.
        self.gpu.enter(|| unsafe { call!(cuMemcpy2DAsync_v2(&plane, stream)) })
    }

    /// Copies from another GPU to this one. Without peer access the driver stages it through the host.
    ///
    /// # Safety
    /// As for [`Self::copy`].
    pub(crate) unsafe fn copy_from_peer(self, peer: Gpu, rows: Rows) -> Result {
        let (to, from, stream) = (self.gpu.context()?, peer.context()?, self.stream.handle());
        // SAFETY: the caller vouches for the memory.
        let copy = |(dst, src)| unsafe { call!(cuMemcpyPeerAsync(dst, to, src, from, rows.width, stream)) };
        self.gpu.enter(|| rows.each().try_for_each(copy))
    }

    /// Like [`Self::copy_from_peer`], in the one form that a graph can capture. It needs peer access for pool memory.
    ///
    /// # Safety
    /// As for [`Self::copy`].
    pub(crate) unsafe fn copy_by_address(self, rows: Rows) -> Result {
        // SAFETY: the caller vouches for the memory.
        let copy = |(dst, src)| unsafe { call!(cuMemcpyAsync(dst, src, rows.width, self.stream.handle())) };
        self.gpu.enter(|| rows.each().try_for_each(copy))
    }

    /// # Safety
    /// The bytes are on this GPU, and valid until the stream has set them.
    pub(crate) unsafe fn set_bytes(self, dst: *mut u8, value: u8, count: usize) -> Result {
        // SAFETY: the caller vouches for the memory.
        self.gpu.enter(|| unsafe { call!(cuMemsetD8Async(address(dst), value, count, self.stream.handle())) })
    }
}

impl<'a> Stream<'a> {
    /// Waits for the stream's work. On a thread with no current context, a default stream means that of every GPU
    /// in use. It is refused during a capture, which a wait would ruin.
    ///
    /// Fails, once, if a call that was queued on it met an index or a key that is out of range, and names such a value.
    pub fn synchronize(self) -> Result {
        if self.try_is_capturing()? {
            return Err(error!(Unsupported, "a wait for the stream cannot be captured into a graph"));
        }
        self.await_idle()?;
        self.report_fault()
    }

    /// Only waits.
    pub(crate) fn await_idle(self) -> Result {
        self.queues()?.try_for_each(Queue::synchronize)
    }

    /// Whether the stream is being captured into a graph, or cannot be used because another is.
    pub fn is_capturing(self) -> bool {
        driver().is_ok() && self.try_is_capturing().unwrap_or(true)
    }

    pub(super) fn try_is_capturing(self) -> Result<bool> {
        self.queues()?.try_fold(false, |any, queue| Ok(any || queue.is_capturing()?))
    }

    /// Makes the stream's later work wait for `event`, without blocking the host.
    pub fn wait(self, event: &Event) -> Result {
        self.queues()?.try_for_each(|queue| queue.wait(event))
    }

    /// A new event that completes with the work queued so far.
    pub fn record(self) -> Result<Event> {
        let queue = self.queue()?;
        for other in self.queues()?.filter(|other| other.gpu != queue.gpu || other.foreign) {
            queue.wait(&other.mark()?)?;
        }
        let event = queue.mark()?;
        self.share_faults_with(&event).map(|()| event)
    }

    /// Everything that this handle stands for, when no operand says which GPU is meant.
    fn queues(self) -> Result<impl Iterator<Item = Queue<'a>>> {
        Ok(self.gpus()?.map(move |gpu| Queue::new(gpu, self)).chain(self.foreign_queue()?))
    }

    /// What a default stream means to a caller whose current context is not a primary one.
    pub(crate) fn foreign_queue(self) -> Result<Option<Queue<'a>>> {
        let gpu = if self.is_default() { Gpu::of_foreign_context()? } else { None };
        Ok(gpu.map(|gpu| Queue { gpu, stream: self, foreign: true }))
    }

    /// The stream on its own GPU, or on any if it is a default one.
    pub(crate) fn queue(self) -> Result<Queue<'a>> {
        Ok(Queue::new(self.gpu()?.map_or_else(Gpu::any, Ok)?, self))
    }
}
