//! The table of driver entry points.
//!
//! Results are read as `u32`: newer drivers return codes that no enum here has.

use std::ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_ulonglong, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::sys::*;
use crate::error::{Error, Result, ensure, error};

/// The entry points after `optional` may be missing, and then fail when they are called.
macro_rules! driver_table {
    ($($name:ident($($argument:ty),*);)+ @optional $($extra:ident($($extra_argument:ty),*);)+) => {
        #[allow(non_snake_case)]
        pub(super) struct Driver {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> u32,)+
            $(pub $extra: unsafe extern "C" fn($($extra_argument),*) -> u32,)+
            /// It has all the optional ones, as NVIDIA's does. An emulator or a forwarding layer may not.
            pub knows_streams_and_graphs: bool,
        }

        impl Driver {
            fn resolve(library: &libloading::Library) -> std::result::Result<Self, String> {
                let mut has_all = true;
                Ok(Self {
                    // SAFETY: the signature is checked against cudarc's below, and the library stays open.
                    $($name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| concat!("the driver lacks ", stringify!($name), "; CUDA 12 is needed"))?,)+
                    $($extra: {
                        unsafe extern "C" fn missing($(_: $extra_argument),*) -> u32 {
                            CUresult::CUDA_ERROR_NOT_SUPPORTED as u32
                        }
                        // SAFETY: as above.
                        let found = unsafe { library.get(stringify!($extra)) };
                        has_all &= found.is_ok();
                        found.map_or(missing as _, |function| *function)
                    },)+
                    knows_streams_and_graphs: has_all,
                })
            }
        }

        $(#[cfg(test)]
        const _: unsafe fn($(<$argument as Checked>::Reference),*) -> reference::CUresult = reference::$name;)+
        $(#[cfg(test)]
        const _: unsafe fn($(<$extra_argument as Checked>::Reference),*) -> reference::CUresult = reference::$extra;)+
    };
}

// Each name is the one that cuda.h 12.0 expands to; the bare name of a `_v2` entry is an older ABI.
driver_table! {
    cuInit(c_uint);
    cuGetErrorString(CUresult, *mut *const c_char);
    cuDriverGetVersion(*mut c_int);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDeviceTotalMem_v2(*mut usize, CUdevice);
    cuDeviceCanAccessPeer(*mut c_int, CUdevice, CUdevice);
    cuDeviceGetTexture1DLinearMaxWidth(*mut usize, CUarray_format, c_uint, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxGetState(CUdevice, *mut c_uint, *mut c_int);
    cuCtxPushCurrent_v2(CUcontext);
    cuCtxPopCurrent_v2(*mut CUcontext);
    cuCtxGetCurrent(*mut CUcontext);
    cuCtxGetDevice(*mut CUdevice);
    cuCtxSynchronize();
    cuCtxEnablePeerAccess(CUcontext, c_uint);
    cuThreadExchangeStreamCaptureMode(*mut CUstreamCaptureMode);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemHostGetDevicePointer_v2(*mut CUdeviceptr, *mut c_void, c_uint);
    cuPointerGetAttributes(c_uint, *mut CUpointer_attribute, *mut *mut c_void, CUdeviceptr);
    cuMemPoolCreate(*mut CUmemoryPool, *const CUmemPoolProps);
    cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, *mut c_void);
    cuMemPoolSetAccess(CUmemoryPool, *const CUmemAccessDesc, usize);
    cuMemPoolTrimTo(CUmemoryPool, usize);
    cuMemAllocFromPoolAsync(*mut CUdeviceptr, usize, CUmemoryPool, CUstream);
    cuMemFreeAsync(CUdeviceptr, CUstream);
    cuMemcpyAsync(CUdeviceptr, CUdeviceptr, usize, CUstream);
    cuMemcpy2DAsync_v2(*const CUDA_MEMCPY2D, CUstream);
    cuMemcpyPeerAsync(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, usize, CUstream);
    cuMemsetD8Async(CUdeviceptr, c_uchar, usize, CUstream);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamDestroy_v2(CUstream);
    cuStreamGetCtx(CUstream, *mut CUcontext);
    cuStreamSynchronize(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, c_uint);
    cuStreamIsCapturing(CUstream, *mut CUstreamCaptureStatus);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventDestroy_v2(CUevent);
    cuEventRecord(CUevent, CUstream);
    cuEventQuery(CUevent);
    cuEventSynchronize(CUevent);
    cuModuleLoadData(*mut CUmodule, *const c_void);
    cuModuleUnload(CUmodule);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, *mut *mut c_void, *mut *mut c_void
    );
    cuTexObjectCreate(
        *mut CUtexObject, *const CUDA_RESOURCE_DESC, *const CUDA_TEXTURE_DESC, *const CUDA_RESOURCE_VIEW_DESC_st
    );
    cuTexObjectDestroy(CUtexObject);
    @optional
    cuStreamGetId(CUstream, *mut c_ulonglong);
    cuStreamGetCaptureInfo_v2(
        CUstream, *mut CUstreamCaptureStatus, *mut u64, *mut CUgraph, *mut *const CUgraphNode, *mut usize
    );
    cuUserObjectCreate(*mut CUuserObject, *mut c_void, CUhostFn, c_uint, c_uint);
    cuUserObjectRelease(CUuserObject, c_uint);
    cuGraphRetainUserObject(CUgraph, CUuserObject, c_uint, c_uint);
}

/// An older driver has most of the entry points, and refuses our PTX.
const OLDEST_VERSION: c_int = 12000;

pub(super) const SUCCESS: u32 = 0;
pub(super) const NOT_READY: u32 = CUresult::CUDA_ERROR_NOT_READY as u32;
const OUT_OF_MEMORY: u32 = CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32;

/// Calls a driver function, inside the caller's `unsafe` block, and turns its result into a [`Result`].
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::driver::driver().and_then(|driver| driver.check((driver.$name)($($argument),*), stringify!($name)))
    };
}
pub(super) use call;

impl Driver {
    pub(super) fn check(&self, code: u32, function: &str) -> Result {
        if code == SUCCESS { Ok(()) } else { Err(self.failure(code, function)) }
    }

    #[cold]
    fn failure(&self, code: u32, function: &str) -> Error {
        type Describe = unsafe extern "C" fn(u32, *mut *const c_char) -> u32;
        let mut text = std::ptr::null();
        // SAFETY: the enum argument is a `u32` in the ABI. The driver gives null or a static string.
        let text = unsafe {
            std::mem::transmute::<*const (), Describe>(self.cuGetErrorString as *const ())(code, &mut text);
            if text.is_null() { "unknown error".into() } else { CStr::from_ptr(text).to_string_lossy() }
        };
        if code == OUT_OF_MEMORY {
            error!(OutOfMemory, "{function}: {text}")
        } else {
            error!(Cuda, "{function}: {text}, CUDA error {code}")
        }
    }
}

static DRIVER: OnceLock<std::result::Result<Driver, String>> = OnceLock::new();
/// Some thread has begun to open the driver.
static WANTED: AtomicBool = AtomicBool::new(false);
/// This is a child of such a process. Every CUDA call then fails before it touches a lock or a `OnceLock`.
static FORKED: AtomicBool = AtomicBool::new(false);

/// Opens the driver at first need.
pub(super) fn driver() -> Result<&'static Driver> {
    extern "C" fn mark_child() {
        FORKED.store(WANTED.load(Ordering::SeqCst) && !matches!(DRIVER.get(), Some(Err(_))), Ordering::Relaxed);
    }
    extern "C" fn register() {
        // SAFETY: the handler only uses atomics.
        unsafe { libc::pthread_atfork(None, None, Some(mark_child)) };
    }
    ensure!(!FORKED.load(Ordering::Relaxed), NoCuda, "no CUDA backend: CUDA does not survive a fork");
    if DRIVER.get().is_none() {
        crate::fork::at_load!(register);
        WANTED.store(true, Ordering::SeqCst);
    }
    DRIVER.get_or_init(open).as_ref().map_err(|why| error!(NoCuda, "no CUDA backend: {why}"))
}

fn open() -> std::result::Result<Driver, String> {
    // SAFETY: the driver's initialisers have no preconditions. The SONAME is used because a bare `libcuda.so` on
    // the search path is often the toolkit's stub.
    let library = unsafe { libloading::Library::new("libcuda.so.1") };
    let library = std::mem::ManuallyDrop::new(library.map_err(|_| "libcuda.so.1 could not be loaded")?);
    let driver = Driver::resolve(&library)?;
    let mut version = 0;
    // SAFETY: the output is a live local.
    let code = unsafe { (driver.cuDriverGetVersion)(&mut version) };
    driver.check(code, "cuDriverGetVersion").map_err(|error| error.to_string())?;
    if version < OLDEST_VERSION {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        return Err(format!("the driver is for CUDA {major}.{minor}; CUDA 12 is needed, which is driver 525 or newer"));
    }
    // SAFETY: `cuInit` takes no pointer.
    let code = unsafe { (driver.cuInit)(0) };
    driver.check(code, "cuInit").map_err(|error| error.to_string())?;
    Ok(driver)
}

/// A driver handle. The driver lets any thread use one.
#[derive(Debug)]
pub(super) struct Handle<T>(pub *mut T);

// SAFETY: the pointer is only ever passed back to the driver, which does its own locking.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

/// Fills `cell` on the first success; a failure is not remembered. `lock` keeps two threads from both making a value.
pub(super) fn try_once<'a, T>(
    cell: &'a OnceLock<T>,
    lock: &std::sync::Mutex<()>,
    make: impl FnOnce() -> Result<T>,
) -> Result<&'a T> {
    // In the child of a fork this fails before a lock is touched.
    driver()?;
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let _guard = crate::fork::lock(lock);
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
