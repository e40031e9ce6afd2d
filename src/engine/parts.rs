//! Lists on the host: their entries, and how they are cut for the threads.

use std::ops::Range;

use super::simd::Tier;
use super::tuning::Settings;
use crate::threads::{Crew, DefaultFloatMode, split};

/// A 32- or 64-bit entry of a list, as unsigned.
pub(super) trait Position: Copy + Into<u64> + Send + Sync + 'static {
    fn new(value: usize) -> Self;

    #[inline(always)]
    fn get(self) -> usize {
        self.into() as usize
    }
}

macro_rules! positions {
    ($($type:ty),+) => {$(
        impl Position for $type {
            #[inline(always)]
            fn new(value: usize) -> Self {
                value as Self
            }
        }
    )+};
}

positions!(u32, u64);

/// # Safety
/// There are `count` aligned values at `data`, which nothing writes for `'a`. It may be null if there are none.
pub(super) unsafe fn values<'a, T>(data: *const u8, count: usize) -> &'a [T] {
    // SAFETY: there are values, so the pointer is not null; the caller vouches for them.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), count) } }
}

/// A list, cut for the threads.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    length: usize,
    pub count: usize,
    pub tier: Tier,
    crew: Crew,
}

impl Parts {
    /// Each entry costs as much as `traffic` bytes of a copy, and each part as much as `overhead` entries.
    pub(super) fn new(length: usize, traffic: usize, overhead: usize) -> Self {
        let settings = Settings::for_traffic(length.saturating_mul(traffic), false);
        let count = settings.crew(length / overhead.max(1)).threads;
        Self { length, count, tier: settings.tier, crew: settings.crew(count) }
    }

    /// Calls `work` with the number and the entries of each part.
    pub(super) fn for_each(self, work: impl Fn(usize, Range<usize>) + Sync) {
        let step = self.length.div_ceil(self.count);
        let bound = |part: usize| self.length.min(part * step);
        let _mode = DefaultFloatMode::enter();
        split(self.count, self.crew, &|_, parts| parts.for_each(|part| work(part, bound(part)..bound(part + 1))));
    }
}
