//! Cutting one view into parts that share no element, so that each may be written on its own, or by its own thread.

use super::overlap::SelfOverlap;
use super::strided::Strided;
use crate::error::{Result, ensure};

impl<const MUT: bool> Strided<'_, MUT> {
    /// Two exclusive borrows are sound only if different indices name different elements.
    pub(crate) fn check_exclusive(&self) -> Result {
        let raw = self.raw();
        let distinct = !MUT || raw.self_overlap(raw.validate()?) == SelfOverlap::Never;
        ensure!(distinct, InvalidArgument, "the {raw} may overlap itself");
        Ok(())
    }

    /// The indices of a mode before `index`, and the rest.
    pub fn split_at(self, mode: usize, index: usize) -> Result<(Self, Self)> {
        let raw = self.raw();
        let split = || {
            self.check_exclusive()?;
            let first = raw.slice(mode, 0, index as i64, 1)?;
            let rest = raw.narrow(mode, index..raw.shape[mode] as usize)?;
            Ok((Self::trusted(first), Self::trusted(rest)))
        };
        split().map_err(|error: crate::Error| error.on("View::split_at", raw.device))
    }

    /// A view for each index of a mode of extent `N`, without that mode: `let [x, y, z] = points.unbind(0)?`.
    pub fn unbind<const N: usize>(self, mode: usize) -> Result<[Self; N]> {
        let raw = self.raw();
        let unbind = || {
            self.check_exclusive()?;
            let extent = raw.extent(mode)?;
            ensure!(extent as usize == N, InvalidArgument, "mode {mode} has extent {extent}, not {N}");
            let mut parts = [*raw; N];
            for (index, part) in (0..).zip(&mut parts) {
                *part = raw.select(mode, index)?;
            }
            Ok(parts.map(Self::trusted))
        };
        unbind().map_err(|error: crate::Error| error.on("View::unbind", raw.device))
    }
}
