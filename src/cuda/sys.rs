//! The driver's types and constants, as far as we use them, under the names of cuda.h 12.0.
//!
//! cudarc has them too, but a program can have only one of its CUDA versions and one of its ways to link. So it is no
//! dependency of the library: the tests check each value, layout and signature here against it, as they are compiled.
#![allow(non_camel_case_types, non_snake_case, clippy::upper_case_acronyms, reason = "these are the driver's names")]

use std::ffi::{c_int, c_uint, c_void};

#[cfg(test)]
pub(super) use cudarc::driver::sys as reference;

/// A type of ours, with cudarc's for it.
#[cfg(test)]
pub(super) trait Checked {
    type Reference;
}

#[cfg(test)]
impl<T: Checked> Checked for *mut T {
    type Reference = *mut T::Reference;
}

#[cfg(test)]
impl<T: Checked> Checked for *const T {
    type Reference = *const T::Reference;
}

macro_rules! checked {
    ($($ours:ty => $reference:ty),+) => {$(
        #[cfg(test)]
        impl Checked for $ours {
            type Reference = $reference;
        }
    )+};
}

checked!(c_void => c_void, i8 => i8, u8 => u8, i32 => i32, u32 => u32, u64 => u64, usize => usize, CUhostFn => CUhostFn);

macro_rules! handles {
    ($($name:ident: $object:ident,)+) => {$(
        #[derive(Debug)]
        #[repr(C)]
        pub(super) struct $object([u8; 0]);
        #[allow(dead_code, reason = "one is only ever null")]
        pub(super) type $name = *mut $object;
        checked!($object => reference::$object);
    )+};
}

macro_rules! enums {
    ($($name:ident { $($variant:ident = $value:literal,)* })+) => {$(
        #[derive(Clone, Copy)]
        #[repr(u32)]
        #[allow(dead_code, reason = "the driver makes some of them")]
        pub(super) enum $name { $($variant = $value,)* }
        checked!($name => reference::$name);
        $(#[cfg(test)]
        // SAFETY: it is an enum or a wrapper of a `u32`.
        const _: () = assert!(unsafe { std::mem::transmute::<reference::$name, u32>(reference::$name::$variant) } == $value);)*
    )+};
}

/// A field that lies within a union of the reference says where.
macro_rules! structs {
    ($($name:ident { $($field:ident $(in $($union:ident).+)?: $type:ty,)+ $(..$padding:literal)? })+) => {$(
        #[repr(C)]
        pub(super) struct $name { $(pub $field: $type,)+ $(pub padding: [u8; $padding],)? }
        checked!($name => reference::$name);
        #[cfg(test)]
        const _: () = {
            use std::mem::offset_of;
            assert!(size_of::<$name>() == size_of::<reference::$name>());
            $(assert!(offset_of!($name, $field) == offset_of!(reference::$name, $($($union.)+)? $field));)+
        };
    )+};
}

pub(super) type CUdevice = c_int;
pub(super) type CUdeviceptr = u64;
pub(super) type CUtexObject = u64;
pub(super) type CUhostFn = Option<unsafe extern "C" fn(*mut c_void)>;

pub(super) const CU_MEMHOSTALLOC_PORTABLE: c_uint = 1;
pub(super) const CU_TRSF_READ_AS_INTEGER: c_uint = 1;
#[cfg(test)]
const _: () = {
    assert!(CU_MEMHOSTALLOC_PORTABLE == reference::CU_MEMHOSTALLOC_PORTABLE);
    assert!(CU_TRSF_READ_AS_INTEGER == reference::CU_TRSF_READ_AS_INTEGER);
};

handles! {
    CUcontext: CUctx_st,
    CUevent: CUevent_st,
    CUfunction: CUfunc_st,
    CUgraph: CUgraph_st,
    CUgraphNode: CUgraphNode_st,
    CUmemoryPool: CUmemPoolHandle_st,
    CUmodule: CUmod_st,
    CUresourceView: CUDA_RESOURCE_VIEW_DESC_st,
    CUstream: CUstream_st,
    CUuserObject: CUuserObject_st,
}

enums! {
    CUresult {
        CUDA_ERROR_OUT_OF_MEMORY = 2,
        CUDA_ERROR_PEER_ACCESS_UNSUPPORTED = 217,
        CUDA_ERROR_NOT_READY = 600,
        CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704,
        CUDA_ERROR_TOO_MANY_PEERS = 711,
        CUDA_ERROR_NOT_SUPPORTED = 801,
        CUDA_ERROR_STREAM_CAPTURE_IMPLICIT = 906,
    }
    CUdevice_attribute {
        CU_DEVICE_ATTRIBUTE_MAX_PITCH = 11,
        CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT = 14,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89,
        CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM = 91,
        CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
    }
    CUarray_format { CU_AD_FORMAT_UNSIGNED_INT32 = 3, CU_AD_FORMAT_SIGNED_INT32 = 10, CU_AD_FORMAT_FLOAT = 32, }
    CUevent_flags { CU_EVENT_DISABLE_TIMING = 2, }
    CUmemAccess_flags { CU_MEM_ACCESS_FLAGS_PROT_READWRITE = 3, }
    CUmemAllocationHandleType { CU_MEM_HANDLE_TYPE_NONE = 0, }
    CUmemAllocationType { CU_MEM_ALLOCATION_TYPE_PINNED = 1, }
    CUmemLocationType { CU_MEM_LOCATION_TYPE_DEVICE = 1, }
    CUmemPool_attribute { CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4, }
    CUmemorytype { CU_MEMORYTYPE_UNIFIED = 4, }
    CUpointer_attribute { CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE = 17, }
    CUresourcetype { CU_RESOURCE_TYPE_LINEAR = 2, }
    CUstreamCaptureMode { CU_STREAM_CAPTURE_MODE_RELAXED = 2, }
    CUstreamCaptureStatus { CU_STREAM_CAPTURE_STATUS_NONE = 0, }
    CUstream_flags { CU_STREAM_NON_BLOCKING = 1, }
    CUuserObjectRetain_flags { CU_GRAPH_USER_OBJECT_MOVE = 1, }
    CUuserObject_flags { CU_USER_OBJECT_NO_DESTRUCTOR_SYNC = 1, }
}

structs! {
    CUDA_MEMCPY2D {
        srcXInBytes: usize,
        srcY: usize,
        srcMemoryType: CUmemorytype,
        srcHost: *const c_void,
        srcDevice: CUdeviceptr,
        srcArray: *mut c_void,
        srcPitch: usize,
        dstXInBytes: usize,
        dstY: usize,
        dstMemoryType: CUmemorytype,
        dstHost: *mut c_void,
        dstDevice: CUdeviceptr,
        dstArray: *mut c_void,
        dstPitch: usize,
        WidthInBytes: usize,
        Height: usize,
    }
    CUDA_RESOURCE_DESC {
        resType: CUresourcetype,
        devPtr in res.linear: CUdeviceptr,
        format in res.linear: CUarray_format,
        numChannels in res.linear: c_uint,
        sizeInBytes in res.linear: usize,
        ..112
    }
    CUDA_TEXTURE_DESC { addressMode: [u32; 3], filterMode: u32, flags: c_uint, ..84 }
    CUmemAccessDesc { location: CUmemLocation, flags: CUmemAccess_flags, }
    CUmemLocation { type_: CUmemLocationType, id: c_int, }
    CUmemPoolProps {
        allocType: CUmemAllocationType,
        handleTypes: CUmemAllocationHandleType,
        location: CUmemLocation,
        win32SecurityAttributes: *mut c_void,
        reserved: [u8; 64],
    }
}
