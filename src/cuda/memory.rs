//! The driver's allocators. All of them run in relaxed capture mode.

use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};

use super::driver::{Handle, call, try_once};
use super::gpu::{Gpu, GpuSet, MAX_GPUS};
use super::queue::{Queue, address};
use super::sys::*;
use crate::error::Result;

/// A pool of our own on each GPU, so that our settings never change the program's default pool.
static POOLS: [OnceLock<Handle<CUmemPoolHandle_st>>; MAX_GPUS] = [const { OnceLock::new() }; MAX_GPUS];

/// Those that another GPU has been given access to.
static IS_SHARED: [AtomicBool; MAX_GPUS] = [const { AtomicBool::new(false) }; MAX_GPUS];

/// The pool that an address belongs to, whoever made it, or null.
fn pool_of(pointer: *const u8) -> Result<CUmemoryPool> {
    let mut attribute = CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE;
    let mut pool: CUmemoryPool = null_mut();
    // SAFETY: one attribute, whose value is a handle; all three are live locals.
    unsafe { call!(cuPointerGetAttributes(1, &mut attribute, &mut (&raw mut pool).cast(), address(pointer))) }?;
    Ok(pool)
}

/// Allocates pinned memory that every context sees as pinned.
pub(crate) fn allocate_pinned(bytes: usize) -> Result<*mut u8> {
    let mut pointer = null_mut();
    // SAFETY: the output is a live local.
    Gpu::any()?.enter_relaxed(|| unsafe { call!(cuMemHostAlloc(&mut pointer, bytes, CU_MEMHOSTALLOC_PORTABLE)) })?;
    Ok(pointer.cast())
}

/// # Safety
/// `pointer` came from [`allocate_pinned`], and no queued work uses it.
pub(crate) unsafe fn free_pinned(pointer: *mut u8) -> Result {
    // SAFETY: the caller vouches for the pointer.
    Gpu::any()?.enter_relaxed(|| unsafe { call!(cuMemFreeHost(pointer.cast())) })
}

impl Gpu {
    pub(crate) fn allocate(self, bytes: usize) -> Result<*mut u8> {
        let mut pointer = 0;
        // SAFETY: the output is a live local.
        self.enter_relaxed(|| unsafe { call!(cuMemAlloc_v2(&mut pointer, bytes)) })?;
        Ok(with_exposed_provenance_mut(pointer as usize))
    }

    /// # Safety
    /// `pointer` came from [`Self::allocate`], and no queued work uses it.
    pub(crate) unsafe fn free(self, pointer: *mut u8) -> Result {
        // SAFETY: the caller vouches for the pointer.
        self.enter_relaxed(|| unsafe { call!(cuMemFree_v2(address(pointer))) })
    }

    pub(crate) fn has_pools(self) -> Result<bool> {
        Ok(self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0)
    }

    fn location(self) -> Result<CUmemLocation> {
        Ok(CUmemLocation { type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: self.handle()? })
    }

    fn pool(self) -> Result<CUmemoryPool> {
        static CREATING: Mutex<()> = Mutex::new(());
        let pool = try_once(&POOLS[self.index()], &CREATING, || {
            let properties = CUmemPoolProps {
                allocType: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
                handleTypes: CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
                location: self.location()?,
                win32SecurityAttributes: null_mut(),
                reserved: [0; 64],
            };
            let mut pool = null_mut();
            // SAFETY: both arguments are live locals.
            self.enter_relaxed(|| unsafe { call!(cuMemPoolCreate(&mut pool, &properties)) }).map(|()| Handle(pool))
        })?;
        Ok(pool.0)
    }

    /// Gives the pool's idle memory back to the driver.
    pub(crate) fn trim_pool(self) -> Result {
        let Some(pool) = POOLS[self.index()].get() else { return Ok(()) };
        // SAFETY: pools are never destroyed.
        self.enter_relaxed(|| unsafe { call!(cuMemPoolTrimTo(pool.0, 0)) })
    }

    /// Whether an address on this GPU is stream-ordered memory.
    pub(crate) fn has_pooled(self, pointer: *const u8) -> Result<bool> {
        Ok(self.has_pools()? && !self.enter(|| pool_of(pointer))?.is_null())
    }

    fn is_in_our_pool(self, pointer: *const u8) -> Result<bool> {
        let Some(ours) = POOLS[self.index()].get() else { return Ok(false) };
        Ok(self.enter(|| pool_of(pointer))? == ours.0)
    }

    /// Lets `peer` name this address in a captured copy. If it is in our pool, peer access between contexts does not
    /// cover it, and the whole pool is shared for good.
    pub(crate) fn share_with(self, peer: Gpu, pointer: *const u8) -> Result {
        if !self.is_in_our_pool(pointer)? {
            return Ok(());
        }
        IS_SHARED[self.index()].store(true, SeqCst);
        let flags = CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        let (pool, access) = (self.pool()?, CUmemAccessDesc { location: peer.location()?, flags });
        // SAFETY: one descriptor, which is a live local.
        self.enter_relaxed(|| unsafe { call!(cuMemPoolSetAccess(pool, &access, 1)) })
    }

    /// With such memory, some drivers' `cuMemcpyPeerAsync` succeeds and writes nothing.
    pub(crate) fn is_in_shared_pool(self, pointer: *const u8) -> Result<bool> {
        Ok(IS_SHARED[self.index()].load(SeqCst) && self.is_in_our_pool(pointer)?)
    }

    /// Whether a kernel sees all pinned memory where the host does. If not, what a program has registered is elsewhere.
    pub(crate) fn uses_host_addresses(self) -> Result<bool> {
        Ok(self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)? != 0)
    }

    /// Where a kernel on this GPU sees an address of pinned memory.
    pub(crate) fn address_of_pinned(self, pointer: *mut u8) -> Result<*mut u8> {
        if self.uses_host_addresses()? {
            return Ok(pointer);
        }
        let mut mapped = 0;
        // SAFETY: the output is a live local, and the driver only looks the address up.
        self.enter(|| unsafe { call!(cuMemHostGetDevicePointer_v2(&mut mapped, pointer.cast(), 0)) })?;
        Ok(with_exposed_provenance_mut(mapped as usize))
    }
}

impl GpuSet {
    /// The GPUs on which we have made a pool.
    pub(crate) fn with_pools() -> Self {
        let ids = (0..MAX_GPUS).filter(|&index| POOLS[index].get().is_some());
        ids.filter_map(|index| Gpu::new(index as i32).ok()).fold(Self::default(), Self::with)
    }
}

impl Queue<'_> {
    /// Allocates in stream order, from a pool that keeps up to `keep` idle bytes.
    pub(crate) fn allocate(self, bytes: usize, keep: usize) -> Result<*mut u8> {
        let (pool, mut keep, mut pointer) = (self.gpu.pool()?, keep as u64, 0);
        let threshold = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        // SAFETY: the threshold is a 64-bit value, the stream is live, and the output is a live local.
        self.gpu.enter_relaxed(|| unsafe {
            call!(cuMemPoolSetAttribute(pool, threshold, (&raw mut keep).cast()))?;
            call!(cuMemAllocFromPoolAsync(&mut pointer, bytes, pool, self.stream.handle()))
        })?;
        Ok(with_exposed_provenance_mut(pointer as usize))
    }

    /// # Safety
    /// `pointer` came from [`Self::allocate`], and all its uses are ordered before this point of the stream.
    pub(crate) unsafe fn free(self, pointer: *mut u8) -> Result {
        // SAFETY: the caller vouches for the pointer.
        self.gpu.enter_relaxed(|| unsafe { call!(cuMemFreeAsync(address(pointer), self.stream.handle())) })
    }
}
