//! Linear texture objects.

use super::driver::call;
use super::gpu::Gpu;
use super::queue::address;
use super::sys::*;
use crate::dtype::DType;
use crate::error::{Result, ensure, error};

/// A linear texture over GPU memory, made by [`Chunk::texture`](crate::Chunk::texture). It owns the texture object,
/// not the memory.
#[derive(Debug)]
pub struct Texture {
    gpu: Gpu,
    handle: CUtexObject,
}

impl Texture {
    /// Binds `count` elements. 64-bit elements become `int2` texels, low word first.
    pub(crate) fn bind(gpu: Gpu, data: *const u8, dtype: DType, count: usize) -> Result<Self> {
        use CUarray_format::*;
        let (format, channels) = match dtype {
            DType::F32 => (CU_AD_FORMAT_FLOAT, 1),
            DType::I32 => (CU_AD_FORMAT_SIGNED_INT32, 1),
            DType::U32 => (CU_AD_FORMAT_UNSIGNED_INT32, 1),
            DType::F64 | DType::I64 | DType::U64 => (CU_AD_FORMAT_SIGNED_INT32, 2),
            _ => return Err(error!(Unsupported, "a texture holds 32- or 64-bit numbers, not {dtype}")),
        };
        let alignment = gpu.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)? as usize;
        ensure!(data.addr().is_multiple_of(alignment), InvalidArgument, "a texture must be {alignment}-byte aligned");
        let (device, mut limit, mut handle) = (gpu.handle()?, 0, 0);
        // SAFETY: the output is a live local.
        unsafe { call!(cuDeviceGetTexture1DLinearMaxWidth(&mut limit, format, channels, device)) }?;
        ensure!(count <= limit, InvalidArgument, "{count} texels exceed the GPU's limit of {limit}");

        let resource = CUDA_RESOURCE_DESC {
            resType: CUresourcetype::CU_RESOURCE_TYPE_LINEAR,
            devPtr: address(data),
            format,
            numChannels: channels,
            sizeInBytes: count * dtype.size(),
            padding: [0; _],
        };
        let texture =
            CUDA_TEXTURE_DESC { addressMode: [0; 3], filterMode: 0, flags: CU_TRSF_READ_AS_INTEGER, padding: [0; _] };
        // SAFETY: the arguments are live locals. The driver only records the address.
        gpu.enter(|| unsafe { call!(cuTexObjectCreate(&mut handle, &resource, &texture, std::ptr::null())) })?;
        Ok(Self { gpu, handle })
    }

    /// The `cudaTextureObject_t`.
    pub fn handle(&self) -> u64 {
        self.handle
    }
}

impl Drop for Texture {
    fn drop(&mut self) {
        // SAFETY: we own the object, and this runs once at most.
        let destroy = || self.gpu.enter(|| Ok(unsafe { call!(cuTexObjectDestroy(self.handle)) }));
        // No failure can be reported from here, so one to enter the context gets a second try.
        _ = destroy().or_else(|_| destroy());
    }
}
