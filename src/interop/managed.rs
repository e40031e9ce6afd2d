//! DLPack's two managed structs, behind one trait.

use std::ptr::NonNull;

use dlpack_rs::ffi::{DLManagedTensor, DLManagedTensorVersioned, DLPACK_FLAG_BITMASK_READ_ONLY, DLTensor};

use super::buffer::Access;
use crate::error::{Result, ensure};

/// DLPack's flag for a byte of its own for each lane of fp6 or fp4.
const SUBBYTE_TYPE_PADDED: u64 = 1 << 2;

/// One of DLPack's two managed structs: [`DLManagedTensorVersioned`], or the legacy [`DLManagedTensor`].
pub trait Managed: sealed::Struct {}

impl Managed for DLManagedTensorVersioned {}
impl Managed for DLManagedTensor {}

pub(super) mod sealed {
    use super::*;

    #[allow(unreachable_pub, reason = "seals `Managed`")]
    pub trait Struct: Sized {
        const VERSIONED: bool;

        /// Reads only what every major version has, unless the version is ours.
        unsafe fn open<'a>(this: NonNull<Self>) -> Result<(&'a DLTensor, Access)>;

        unsafe fn deleter(this: NonNull<Self>) -> Option<unsafe extern "C" fn(*mut Self)>;

        fn assemble(tensor: DLTensor, minor: u32, read_only: bool, deleter: unsafe extern "C" fn(*mut Self)) -> Self;
    }

    impl Struct for DLManagedTensorVersioned {
        const VERSIONED: bool = true;

        #[inline]
        unsafe fn open<'a>(this: NonNull<Self>) -> Result<(&'a DLTensor, Access)> {
            // SAFETY: the caller vouches for the struct; only fields are read, never the whole of it.
            unsafe {
                let (this, major) = (this.as_ptr(), (*this.as_ptr()).version.major);
                ensure!(major == 1, Unsupported, "DLPack major version {major} is not supported; only 1 is");
                let padded = (*this).flags & SUBBYTE_TYPE_PADDED != 0 && (*this).dl_tensor.dtype.bits < 8;
                ensure!(
                    !padded,
                    Unsupported,
                    "unsupported dtype: lanes of less than a byte must be packed, not padded"
                );
                let read_only = (*this).flags & DLPACK_FLAG_BITMASK_READ_ONLY != 0;
                Ok((&(*this).dl_tensor, if read_only { Access::ReadOnly } else { Access::ReadWrite }))
            }
        }

        unsafe fn deleter(this: NonNull<Self>) -> Option<unsafe extern "C" fn(*mut Self)> {
            // SAFETY: the caller vouches for the struct.
            unsafe { (*this.as_ptr()).deleter }
        }

        fn assemble(
            dl_tensor: DLTensor,
            minor: u32,
            read_only: bool,
            deleter: unsafe extern "C" fn(*mut Self),
        ) -> Self {
            let version = dlpack_rs::ffi::DLPackVersion { major: 1, minor };
            let flags = if read_only { DLPACK_FLAG_BITMASK_READ_ONLY } else { 0 };
            Self { version, manager_ctx: std::ptr::null_mut(), deleter: Some(deleter), flags, dl_tensor }
        }
    }

    impl Struct for DLManagedTensor {
        const VERSIONED: bool = false;

        #[inline]
        unsafe fn open<'a>(this: NonNull<Self>) -> Result<(&'a DLTensor, Access)> {
            // SAFETY: the caller vouches for the struct.
            Ok((unsafe { &(*this.as_ptr()).dl_tensor }, Access::Unknown))
        }

        unsafe fn deleter(this: NonNull<Self>) -> Option<unsafe extern "C" fn(*mut Self)> {
            // SAFETY: the caller vouches for the struct.
            unsafe { (*this.as_ptr()).deleter }
        }

        fn assemble(dl_tensor: DLTensor, _: u32, _: bool, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
            Self { dl_tensor, manager_ctx: std::ptr::null_mut(), deleter: Some(deleter) }
        }
    }
}
