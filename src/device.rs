//! Where memory lives.

use std::fmt;

use crate::error::{Result, ensure};

/// A kind of memory, numbered as in DLPack. The known kinds are 1 to 4 and 7 to 21.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct DeviceKind(pub i32);

impl DeviceKind {
    /// Pageable host memory.
    pub const CPU: Self = Self(1);
    /// The memory of one GPU.
    pub const CUDA: Self = Self(2);
    /// Pinned host memory, which every GPU can reach.
    pub const CUDA_HOST: Self = Self(3);
    /// CUDA managed memory. It can be imported and used, but not allocated.
    pub const CUDA_MANAGED: Self = Self(13);
    const ROCM: Self = Self(10);
    const ROCM_HOST: Self = Self(11);
    const ONE_API: Self = Self(14);

    /// Whether the host can use such memory with no driver involved.
    pub fn is_host(self) -> bool {
        matches!(self, Self::CPU | Self::CUDA_HOST | Self::ROCM_HOST)
    }

    /// Whether a kernel can address such memory.
    pub(crate) fn is_reached_by_gpus(self) -> bool {
        matches!(self, Self::CUDA | Self::CUDA_HOST | Self::CUDA_MANAGED)
    }

    /// Whether a data pointer is an address. On other kinds it is a handle, which no offset may be added to.
    pub(crate) fn has_addresses(self) -> bool {
        self.is_host() || matches!(self, Self::CUDA | Self::CUDA_MANAGED | Self::ROCM | Self::ONE_API)
    }

    #[inline(always)]
    pub(crate) fn is_known(self) -> bool {
        matches!(self.0, 1..=4 | 7..=21)
    }

    #[inline]
    pub(crate) fn validate(self) -> Result {
        ensure!(self.is_known(), Unsupported, "unknown/unsupported device kind (type={})", self.0);
        Ok(())
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::CPU => f.write_str("cpu"),
            Self::CUDA => f.write_str("cuda"),
            Self::CUDA_HOST => f.write_str("cuda_host"),
            Self::CUDA_MANAGED => f.write_str("cuda_managed"),
            Self(code) => write!(f, "device_type {code}"),
        }
    }
}

/// A place for memory, with the layout of DLPack's `DLDevice`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Device {
    /// The kind of memory.
    pub kind: DeviceKind,
    /// The GPU's ordinal. For host kinds it is only a label.
    pub id: i32,
}

impl Device {
    /// Pageable host memory.
    pub const CPU: Self = Self { kind: DeviceKind::CPU, id: 0 };
    /// Pinned host memory.
    pub const PINNED: Self = Self { kind: DeviceKind::CUDA_HOST, id: 0 };

    /// The GPU with this ordinal.
    pub const fn cuda(id: i32) -> Self {
        Self { kind: DeviceKind::CUDA, id }
    }

    pub(crate) fn is_cuda(self) -> bool {
        self.kind == DeviceKind::CUDA
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            DeviceKind::CPU => f.write_str("CPU")?,
            DeviceKind::CUDA => f.write_str("CUDA")?,
            DeviceKind::CUDA_HOST => f.write_str("CUDAHost")?,
            DeviceKind(code) => write!(f, "Device(type={code})")?,
        }
        write!(f, "[{}]", self.id)
    }
}

/// The two ends of a copy, source first, as error messages print them.
pub(crate) struct Path(pub Device, pub Device);

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.0, self.1)
    }
}
