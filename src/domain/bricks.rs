//! The box, and where it is cut.
//!
//! The first axis cuts the box into *regions*, the second cuts each of those, and the third each of theirs, which gives the
//! bricks. Every region has cuts of its own, so the bricks can hold equal shares of any distribution. They start even, as
//! a plain grid.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::wrap::Precision;
use crate::engine::{Interval, MAX_AXES};
use crate::error::{Result, ensure, error};
use crate::threads::DefaultFloatMode;

/// One dimension of a domain's box.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Axis {
    /// The lower face.
    pub lower: f64,
    /// The upper face. Along a periodic axis it is the lower one again, and no position is on it.
    pub upper: f64,
    /// Whether what leaves through one face comes back through the other.
    pub periodic: bool,
    /// The number of bricks along it; 0 lets the domain choose.
    pub bricks: usize,
}

impl Axis {
    /// With the number of bricks left to the domain.
    pub fn periodic(lower: f64, upper: f64) -> Self {
        Self { lower, upper, periodic: true, bricks: 0 }
    }

    /// The same for one that is not periodic.
    pub fn open(lower: f64, upper: f64) -> Self {
        Self { periodic: false, ..Self::periodic(lower, upper) }
    }

    pub(super) fn length(&self) -> f64 {
        self.upper - self.lower
    }

    /// The positions that are in the box. An open face counts as inside, also as it is rounded to their type.
    pub(super) fn inside(&self, precision: Precision) -> Interval {
        if self.periodic {
            return Interval { lower: self.lower, limit: self.upper };
        }
        let lower = precision.round(self.lower).min(self.lower).max(f64::MIN);
        Interval { lower, limit: precision.round(self.upper).max(self.upper).next_up() }
    }
}

#[derive(Clone)]
pub(super) struct Bricks {
    pub axes: Vec<Axis>,
    /// For each axis, the ascending cuts of one region after another, with both faces.
    cuts: Vec<Vec<f64>>,
    /// A hash of all that.
    pub fingerprint: u64,
}

/// The numbers of bricks along the axes that multiply to `bricks` and keep those that are given, with their cost.
///
/// A brick's surface is its volume, which is fixed, times the sum of the reciprocals of its sides. That sum is the cost.
/// Of equal grids, the one that cuts the last axis most is taken.
fn least_surface(axes: &[Axis], bricks: usize) -> Option<(Vec<usize>, f64)> {
    let Some((axis, later_axes)) = axes.split_first() else { return (bricks == 1).then(|| (Vec::new(), 0.0)) };
    let is_possible = |count: &usize| bricks.is_multiple_of(*count) && [0, *count].contains(&axis.bricks);
    let grids = (1..=bricks).filter(is_possible).filter_map(|count| {
        let (later_counts, later_cost) = least_surface(later_axes, bricks / count)?;
        Some(([vec![count], later_counts].concat(), later_cost + count as f64 / axis.length()))
    });
    grids.reduce(|best, other| if other.1 < best.1 * (1.0 - 1e-12) { other } else { best })
}

impl Bricks {
    pub(super) fn even(axes: &[Axis], processes: usize) -> Result<Self> {
        let _mode = DefaultFloatMode::enter();
        ensure!((1..=MAX_AXES).contains(&axes.len()), InvalidArgument, "a box has 1 to 3 axes, not {}", axes.len());
        for (number, Axis { lower, upper, .. }) in axes.iter().enumerate() {
            ensure!(
                lower < upper && (upper - lower).is_normal(),
                InvalidArgument,
                "axis {number} goes from {lower:?} to {upper:?}: its faces must ascend, and its length be finite"
            );
        }
        let (counts, _) = least_surface(axes, processes).ok_or_else(|| {
            let given: Vec<_> = axes.iter().map(|axis| axis.bricks).collect();
            error!(
                InvalidArgument,
                "no grid of {given:?} bricks, where 0 is any number, has one for each of {processes} processes"
            )
        })?;
        let axes: Vec<_> = axes.iter().zip(counts).map(|(&axis, bricks)| Axis { bricks, ..axis }).collect();

        let mut cuts = Vec::new();
        let mut regions = 1;
        for axis in &axes {
            let cut = |number: usize| (axis.lower + axis.length() / axis.bricks as f64 * number as f64).min(axis.upper);
            let of_one_region: Vec<_> = (0..axis.bricks).map(cut).chain([axis.upper]).collect();
            cuts.push(of_one_region.repeat(regions));
            regions *= axis.bricks;
        }
        Ok(Self::with_cuts(axes, cuts))
    }

    pub(super) fn with_cuts(axes: Vec<Axis>, cuts: Vec<Vec<f64>>) -> Self {
        let mut hasher = DefaultHasher::new();
        axes.iter().for_each(|axis| (axis.periodic, axis.bricks).hash(&mut hasher));
        cuts.iter().flatten().for_each(|cut| (cut + 0.0).to_bits().hash(&mut hasher));
        Self { axes, cuts, fingerprint: hasher.finish() }
    }

    pub(super) fn all_cuts(&self, axis: usize) -> &[f64] {
        &self.cuts[axis]
    }

    /// Those of one region.
    pub(super) fn cuts(&self, axis: usize, region: usize) -> &[f64] {
        let count = self.axes[axis].bricks + 1;
        &self.cuts[axis][region * count..][..count]
    }

    /// The rank for a position in the box.
    pub(super) fn owner(&self, position: &[f64]) -> usize {
        let mut region = 0;
        for (number, (axis, &x)) in self.axes.iter().zip(position).enumerate() {
            region = region * axis.bricks + slab_of(self.cuts(number, region), x);
        }
        region
    }

    /// For each axis, the region that a brick is cut from, and its own number in that.
    fn path(&self, rank: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..self.axes.len()).map(move |axis| {
            let in_each_slab: usize = self.axes[axis + 1..].iter().map(|later| later.bricks).product();
            let slab = rank / in_each_slab;
            (slab / self.axes[axis].bricks, slab % self.axes[axis].bricks)
        })
    }

    pub(super) fn brick(&self, rank: usize) -> impl Iterator<Item = Range<f64>> {
        self.path(rank).enumerate().map(|(axis, (region, slab))| {
            let cuts = self.cuts(axis, region);
            cuts[slab]..cuts[slab + 1]
        })
    }

    /// Exactly the positions that a process owns.
    pub(super) fn home(&self, rank: usize, precision: Precision) -> [Interval; MAX_AXES] {
        let mut home = [Interval::default(); MAX_AXES];
        for (number, (region, slab)) in self.path(rank).enumerate() {
            let cuts = self.cuts(number, region);
            let inside = self.axes[number].inside(precision);
            home[number].lower = if slab == 0 { inside.lower } else { cuts[slab] };
            home[number].limit = if slab + 2 == cuts.len() { inside.limit } else { cuts[slab + 1] };
        }
        home
    }
}

/// Which slab of a region has `x`. A position on a cut belongs to the slab above it.
#[inline]
pub(super) fn slab_of(cuts: &[f64], x: f64) -> usize {
    cuts[1..cuts.len() - 1].partition_point(|&cut| cut <= x)
}
