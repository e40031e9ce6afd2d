//! What the library holds on each device.

use std::fmt;

use super::cache;
use super::space::Space;
use crate::device::Device;
use crate::error::Result;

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
    /// The most that `cached` may be. Unless the program has set that, it also stays within twice the highest peak.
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
    let (cached, cache_limit) = cache::usage(space);
    let current = space.current();
    Ok(Stats { current, peak: space.peak().max(current), cached, cache_limit })
}

/// Lowers the peak of `device` to its current use.
pub fn reset_peak(device: Device) -> Result {
    Space::of(device).map(Space::reset_peak).map_err(|error| error.on("memory::reset_peak", device))
}
