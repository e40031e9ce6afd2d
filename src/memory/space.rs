//! The places that we allocate in, and their statistics.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::cuda::{Gpu, MAX_GPUS};
use crate::device::{Device, DeviceKind};
use crate::error::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Host,
    Pinned,
    Gpu(Gpu),
}

pub(super) const SPACES: usize = 2 + MAX_GPUS;

#[repr(align(64))]
struct Usage {
    current: AtomicUsize,
    peak: AtomicUsize,
    /// The highest peak that has been reset.
    earlier_peak: AtomicUsize,
}

static USAGE: [Usage; SPACES] =
    [const { Usage { current: AtomicUsize::new(0), peak: AtomicUsize::new(0), earlier_peak: AtomicUsize::new(0) } };
        SPACES];

impl Space {
    #[inline(always)]
    pub(super) fn of(device: Device) -> Result<Self> {
        match device.kind {
            DeviceKind::CPU => Ok(Self::Host),
            DeviceKind::CUDA_HOST => Ok(Self::Pinned),
            DeviceKind::CUDA => Gpu::new(device.id).map(Self::Gpu),
            kind => Err(error!(Unsupported, "unsupported device kind: {kind} cannot be allocated")),
        }
    }

    pub(super) fn device(self) -> Device {
        match self {
            Self::Host => Device::CPU,
            Self::Pinned => Device::PINNED,
            Self::Gpu(gpu) => gpu.device(),
        }
    }

    pub(super) fn index(self) -> usize {
        match self {
            Self::Host => 0,
            Self::Pinned => 1,
            Self::Gpu(gpu) => 2 + gpu.index(),
        }
    }

    #[inline]
    pub(super) fn count_allocation(self, bytes: usize) {
        let usage = &USAGE[self.index()];
        let current = usage.current.fetch_add(bytes, Relaxed) + bytes;
        if current > usage.peak.load(Relaxed) {
            usage.peak.fetch_max(current, Relaxed);
        }
    }

    pub(super) fn current(self) -> usize {
        USAGE[self.index()].current.load(Relaxed)
    }

    pub(super) fn peak(self) -> usize {
        USAGE[self.index()].peak.load(Relaxed)
    }

    /// The peak since the start, whatever has been reset.
    pub(super) fn highest_peak(self) -> usize {
        USAGE[self.index()].earlier_peak.load(Relaxed).max(self.peak())
    }

    pub(super) fn reset_peak(self) {
        USAGE[self.index()].earlier_peak.fetch_max(self.peak(), Relaxed);
        USAGE[self.index()].peak.store(self.current(), Relaxed);
    }

    /// Counts bytes that are about to be released, and so never raise the peak.
    pub(super) fn count_unparked(self, bytes: usize) {
        USAGE[self.index()].current.fetch_add(bytes, Relaxed);
    }

    #[inline]
    pub(super) fn count_release(self, bytes: usize) {
        USAGE[self.index()].current.fetch_sub(bytes, Relaxed);
    }
}
