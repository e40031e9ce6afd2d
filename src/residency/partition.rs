//! The partition formula.

use std::ops::Range;

use crate::error::{Result, ensure, error};
use crate::view::{RawView, Strided};

/// How a number of samples is split into parts.
///
/// The pitch is `ceil(samples / parts)` rounded up to a multiple of `pad_to`. Part `r` starts at sample `r * pitch`,
/// so the last parts may be short or empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition {
    samples: usize,
    parts: usize,
    pitch: usize,
}

impl Partition {
    /// The usual `pad_to` is 32, a warp.
    pub fn new(samples: usize, parts: usize, pad_to: usize) -> Result<Self> {
        let pitch = || {
            ensure!(parts > 0, InvalidArgument, "parts must be > 0");
            ensure!(pad_to > 0, InvalidArgument, "pad_to must be > 0");
            let pitch = samples.div_ceil(parts).checked_next_multiple_of(pad_to);
            let pitch = pitch.filter(|pitch| pitch.checked_mul(parts).is_some());
            pitch.ok_or_else(|| error!(Overflow, "{samples} samples padded to {parts} multiples of {pad_to} overflow"))
        };
        let pitch = pitch().map_err(|error| error.sized("padded_block_samples", "n/a", samples))?;
        Ok(Self { samples, parts, pitch })
    }

    /// The number of samples in all.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The number of parts.
    pub fn parts(&self) -> usize {
        self.parts
    }

    /// The samples that each part has room for.
    pub fn pitch(&self) -> usize {
        self.pitch
    }

    /// The samples of a part; none, at the end, for one that lies beyond them.
    pub fn range(&self, part: usize) -> Range<usize> {
        let bound = |part: usize| part.saturating_mul(self.pitch).min(self.samples);
        bound(part)..bound(part.saturating_add(1))
    }

    pub(crate) fn check(&self, part: usize) -> Result {
        ensure!(part < self.parts, InvalidArgument, "block index {part} >= parts()={}", self.parts);
        Ok(())
    }
}

impl RawView {
    /// One part of the last mode. The view is valid.
    pub(crate) fn part(self, parts: usize, pad_to: usize, part: usize) -> Result<Self> {
        let narrow = || {
            ensure!(part < parts, InvalidArgument, "block index {part} >= parts={parts}");
            let last = self.rank().checked_sub(1).ok_or_else(|| error!(InvalidArgument, "rank 0 has no samples"))?;
            self.narrow(last, Partition::new(self.shape[last] as usize, parts, pad_to)?.range(part))
        };
        narrow().map_err(|error| error.sized("partition_view", self.device, 0))
    }
}

impl<const MUT: bool> Strided<'_, MUT> {
    /// One part of the last mode, as [`Partition`] splits it.
    pub fn part(self, parts: usize, pad_to: usize, part: usize) -> Result<Self> {
        self.raw().part(parts, pad_to, part).map(Self::trusted)
    }
}
