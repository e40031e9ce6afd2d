//! Whether views share bytes. The exact question is a hard one, so these tests prove what is cheap to prove.

use super::raw::{Footprint, MAX_RANK, RawView};

/// Whether two indices of one view name the same element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SelfOverlap {
    Never,
    Proven,
    Undecided,
}

/// How an input lies relative to an output of the same shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aliasing {
    Apart,
    /// Each index names the same bytes in both.
    InPlace,
    Possible,
}

impl RawView {
    pub(crate) fn self_overlap(&self, footprint: Footprint) -> SelfOverlap {
        if footprint.contiguous {
            return SelfOverlap::Never;
        }
        let (mut modes, mut rank) = ([(0, 0); MAX_RANK], 0);
        for (extent, stride) in self.moving_modes() {
            modes[rank] = (stride.abs(), extent);
            rank += 1;
        }
        let modes = &mut modes[..rank];
        modes.sort_unstable();

        let mut reach = 0;
        let nested = modes.iter().all(|&(stride, extent)| {
            let clears_the_inner_modes = stride > reach;
            reach += stride * (extent - 1);
            clears_the_inner_modes
        });
        if nested {
            return SelfOverlap::Never;
        }
        let crowded = footprint.count * self.dtype.size() > footprint.end - footprint.start;
        let steps_meet = modes.iter().enumerate().any(|(index, &(inner, extent))| {
            inner == 0 || modes[index + 1..].iter().any(|&(outer, _)| outer % inner == 0 && outer / inner < extent)
        });
        if crowded || steps_meet { SelfOverlap::Proven } else { SelfOverlap::Undecided }
    }

    /// For two views whose footprints meet.
    pub(crate) fn aliasing(&self, input: &Self) -> Aliasing {
        if self.data == input.data
            && self.dtype.size() == input.dtype.size()
            && self.moving_modes().eq(input.moving_modes())
        {
            return Aliasing::InPlace;
        }
        // Two components of interleaved items, or two column blocks of a matrix, differ in their addresses modulo a
        // stride.
        let periods = self.moving_modes().map(|(_, stride)| i128::from(stride.abs()) * self.dtype.size() as i128);
        let apart = periods.filter(|&period| period > 0).any(|period| {
            let ((first, first_length), (second, second_length)) = (self.residues(period), input.residues(period));
            let distance = (second - first).rem_euclid(period);
            first_length <= distance && distance + second_length <= period
        });
        if apart { Aliasing::Apart } else { Aliasing::Possible }
    }

    /// The start and length of an interval that holds every byte's address, modulo `period`.
    fn residues(&self, period: i128) -> (i128, i128) {
        let size = self.dtype.size() as i128;
        let steps = self.moving_modes().map(|(extent, stride)| (i128::from(extent), i128::from(stride) * size));
        steps.filter(|(_, step)| step % period != 0).fold((self.data.addr() as i128, size), |(start, length), mode| {
            let reach = (mode.0 - 1) * mode.1;
            (start + reach.min(0), length + reach.abs())
        })
    }
}
