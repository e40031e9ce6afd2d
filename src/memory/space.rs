//! The places that we allocate in, and their statistics.

use std::fmt;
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
}

static USAGE: [Usage; SPACES] = [const { Usage { current: AtomicUsize::new(0), peak: AtomicUsize::new(0) } }; SPACES];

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

    /// Counts bytes that are about to be released, and so never raise the peak.
    pub(super) fn count_unparked(self, bytes: usize) {
        USAGE[self.index()].current.fetch_add(bytes, Relaxed);
    }

    #[inline]
    pub(super) fn count_release(self, bytes: usize) {
        USAGE[self.index()].current.fetch_sub(bytes, Relaxed);
    }
}

/// The memory that the library holds on one device. All ids of a host kind count as one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Stats {
    /// Bytes in live allocations, as they were asked for.
    pub current: usize,
    /// The highest `current` since the start or the last reset.
    pub peak: usize,
    /// Bytes of freed blocks kept for reuse.
    pub cached: usize,
    /// The most that `cached` may be.
    pub cache_limit: usize,
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { current, peak, cached, cache_limit } = self;
        write!(f, "{current} bytes in use (peak {peak}), {cached} cached (limit {cache_limit})")
    }
}

/// The statistics of `device`.
pub fn stats(device: Device) -> Result<Stats> {
    let space = Space::of(device).map_err(|error| error.on("memory::stats", device))?;
    let (usage, (cached, cache_limit)) = (&USAGE[space.index()], super::cache::usage(space));
    let current = usage.current.load(Relaxed);
    Ok(Stats { current, peak: usage.peak.load(Relaxed).max(current), cached, cache_limit })
}

/// Lowers the peak of `device` to its current use.
pub fn reset_peak(device: Device) -> Result {
    let usage = &USAGE[Space::of(device).map_err(|error| error.on("memory::reset_peak", device))?.index()];
    usage.peak.store(usage.current.load(Relaxed), Relaxed);
    Ok(())
}
