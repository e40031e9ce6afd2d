//! Devices and their primary contexts.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use super::driver::{Handle, call, try_once};
use super::sys::{CUcontext, CUctx_st, CUdevice, CUdevice_attribute, CUstreamCaptureMode};
use crate::device::Device;
use crate::error::{Result, ensure};

/// GPUs with a higher ordinal are not used, so that a set of them is one word.
pub(crate) const MAX_GPUS: usize = 64;

/// A GPU that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Gpu(u8);

/// The number of GPUs. It is an error, with "no CUDA backend" in it, if there is no driver or no GPU.
pub fn device_count() -> Result<usize> {
    let mut count = 0;
    // SAFETY: the output is a live local.
    unsafe { call!(cuDeviceGetCount(&mut count)) }?;
    ensure!(count > 0, NoCuda, "no CUDA backend: the driver finds no device");
    Ok(MAX_GPUS.min(count as usize))
}

/// Facts about one GPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Properties {
    /// The product name.
    pub name: String,
    /// The size of its memory, in bytes.
    pub total_memory: usize,
    /// The compute capability, as major and minor.
    pub compute_capability: (i32, i32),
    /// The number of streaming multiprocessors.
    pub multiprocessors: i32,
    /// Whether it has stream-ordered allocation.
    pub memory_pools: bool,
}

/// Describes the GPU with this ordinal, without making a context on it.
pub fn properties(id: i32) -> Result<Properties> {
    use CUdevice_attribute::*;
    let gpu = Gpu::new(id)?;
    let device = gpu.handle()?;
    let mut name = [0u8; 256];
    // SAFETY: the output is a live local, whose last byte stays NUL.
    unsafe { call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, device)) }?;
    Ok(Properties {
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        total_memory: gpu.total_memory()?,
        compute_capability: (
            gpu.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            gpu.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ),
        multiprocessors: gpu.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        memory_pools: gpu.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
    })
}

impl Gpu {
    pub(crate) fn new(id: i32) -> Result<Self> {
        let count = device_count()?;
        ensure!(
            (0..count as i32).contains(&id),
            InvalidArgument,
            "invalid device ordinal {id}: there are {count} GPUs"
        );
        Ok(Self(id as u8))
    }

    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    pub(crate) fn device(self) -> Device {
        Device::cuda(self.0.into())
    }

    pub(super) fn handle(self) -> Result<CUdevice> {
        let mut device = 0;
        // SAFETY: the output is a live local.
        unsafe { call!(cuDeviceGet(&mut device, self.0.into())) }.map(|()| device)
    }

    pub(super) fn attribute(self, attribute: CUdevice_attribute) -> Result<i32> {
        let (device, mut value) = (self.handle()?, 0);
        // SAFETY: the output is a live local.
        unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value)
    }

    /// As in sm_90.
    pub(super) fn capability(self) -> Result<i32> {
        let major = self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(10 * major + self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
    }

    pub(crate) fn multiprocessors(self) -> Result<usize> {
        Ok(self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize)
    }

    pub(crate) fn total_memory(self) -> Result<usize> {
        let device = self.handle()?;
        let mut bytes = 0;
        // SAFETY: the output is a live local.
        unsafe { call!(cuDeviceTotalMem_v2(&mut bytes, device)) }.map(|()| bytes)
    }

    /// The primary context, retained once and never released: the last release would reset it.
    pub(super) fn context(self) -> Result<CUcontext> {
        static CONTEXTS: [OnceLock<Handle<CUctx_st>>; MAX_GPUS] = [const { OnceLock::new() }; MAX_GPUS];
        static RETAINING: Mutex<()> = Mutex::new(());
        let context = try_once(&CONTEXTS[self.index()], &RETAINING, || {
            let (device, mut context) = (self.handle()?, null_mut());
            // SAFETY: the output is a live local.
            unsafe { call!(cuDevicePrimaryCtxRetain(&mut context, device)) }.map(|()| Handle(context))
        })?;
        Ok(context.0)
    }

    /// Runs `work` with this GPU's primary context current.
    pub(crate) fn enter<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        with_context(self.context()?, work)
    }

    /// Like [`Self::enter`], for calls such as allocation that would otherwise break a graph capture elsewhere.
    pub(crate) fn enter_relaxed<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.enter(|| relaxed(work))
    }

    /// The GPU of the calling thread's current context, if it has one.
    pub(crate) fn current() -> Result<Option<Self>> {
        let (mut context, mut device) = (null_mut(), 0);
        // SAFETY: the outputs are live locals.
        unsafe {
            call!(cuCtxGetCurrent(&mut context))?;
            if context.is_null() {
                return Ok(None);
            }
            call!(cuCtxGetDevice(&mut device))?;
        }
        Self::new(device).map(Some)
    }

    /// The GPU of the calling thread's current context, if it has one that is not a primary context.
    pub(super) fn of_foreign_context() -> Result<Option<Self>> {
        let Some(gpu) = Self::current()? else { return Ok(None) };
        let mut current = null_mut();
        // SAFETY: the output is a live local.
        unsafe { call!(cuCtxGetCurrent(&mut current)) }?;
        Ok((current != gpu.context()?).then_some(gpu))
    }

    /// A GPU for work that any can do: the current one, else one in use, so that no context is made needlessly.
    pub(crate) fn any() -> Result<Self> {
        match Self::current()? {
            Some(gpu) => Ok(gpu),
            None => Ok(GpuSet::active()?.next().unwrap_or(Self(0))),
        }
    }

    /// Waits for all work in the context, the caller's own kernels included.
    pub(crate) fn synchronize(self) -> Result {
        // SAFETY: no arguments.
        self.enter_relaxed(|| unsafe { call!(cuCtxSynchronize()) })
    }
}

/// Makes the context of the first GPU among `devices`. Pinned memory needs some context, and would otherwise make one on
/// GPU 0, which costs that hundreds of megabytes.
pub(crate) fn start_first_gpu(devices: &[Device]) -> Result {
    devices.iter().find(|device| device.is_cuda()).map_or(Ok(()), |first| Gpu::new(first.id)?.context().map(drop))
}

/// Whether the host may touch managed memory while a kernel runs. Under WSL and on some Jetsons that is a crash.
pub(crate) fn host_shares_managed_memory() -> Result<bool> {
    for gpu in (0..device_count()? as u8).map(Gpu) {
        if gpu.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? == 0 {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn with_context<T>(context: CUcontext, work: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: the driver gave us the context.
    unsafe { call!(cuCtxPushCurrent_v2(context)) }?;
    let result = work();
    // SAFETY: the output is a live temporary. Popping what was just pushed fails only when the driver is shutting
    // down, and reporting that would lose what `work` made.
    _ = unsafe { call!(cuCtxPopCurrent_v2(&mut null_mut())) };
    result
}

/// Runs `work` with this thread exempt from the restrictions of graph captures on other streams.
pub(super) fn relaxed<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as u32;
    // SAFETY: the enum is a `u32` in the ABI, and is only ever read as one here.
    let mut exchange = || unsafe { call!(cuThreadExchangeStreamCaptureMode((&raw mut mode).cast())) };
    exchange()?;
    let result = work();
    _ = exchange();
    result
}

/// A set of GPUs, which iterates in ascending order.
#[derive(Clone, Copy, Default, Debug)]
pub(crate) struct GpuSet(u64);

impl GpuSet {
    /// The GPUs among `devices`.
    pub(crate) fn of(devices: impl IntoIterator<Item = Device>) -> Result<Self> {
        let mut gpus = devices.into_iter().filter(|device| device.is_cuda());
        gpus.try_fold(Self::default(), |set, device| Ok(set.with(Gpu::new(device.id)?)))
    }

    /// The GPUs whose primary context exists, whoever made it.
    pub(crate) fn active() -> Result<Self> {
        (0..device_count()? as u8).map(Gpu).try_fold(Self::default(), |set, gpu| {
            let (device, mut flags, mut active) = (gpu.handle()?, 0, 0);
            // SAFETY: the outputs are live locals.
            unsafe { call!(cuDevicePrimaryCtxGetState(device, &mut flags, &mut active)) }?;
            Ok(if active != 0 { set.with(gpu) } else { set })
        })
    }

    pub(crate) fn with(self, gpu: Gpu) -> Self {
        Self(self.0 | 1 << gpu.0)
    }

    pub(crate) fn has(self, gpu: Gpu) -> bool {
        self.0 >> gpu.0 & 1 != 0
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl Iterator for GpuSet {
    type Item = Gpu;

    fn next(&mut self) -> Option<Gpu> {
        let lowest = (self.0 != 0).then(|| Gpu(self.0.trailing_zeros() as u8))?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}
