//! Moves the cuts so that the bricks hold equal numbers.
//!
//! The axes are cut one after another, and all cuts along one are found together by bisection. In each round every process
//! counts its samples in the slabs between the trial cuts, and the counts are summed over all. Each cut keeps its best
//! trial, starting with where it is. Samples that share a coordinate cannot be parted, which is the only limit.

use super::bricks::{Axis, Bricks, slab_of};
use super::redistribute::{Placement, Strays};
use super::{Domain, span};
use crate::batch::Batch;
use crate::cuda::Order;
use crate::engine::Reduce;
use crate::error::Result;
use crate::group::{HostList, NOWHERE};
use crate::threads::DefaultFloatMode;

/// So many rounds halve the length of a bracket, which settles the usual case soonest. The later ones halve the number of
/// doubles in it, which finds a droplet in a box of any size.
const LINEAR_ROUNDS: usize = 20;
const MOST_ROUNDS: usize = LINEAR_ROUNDS + 65;
/// A cut is good enough if it misses by this part of a slab's share, or by half a sample.
const TOLERANCE: f64 = 0.001;
/// The region of a sample that does not count.
const NO_REGION: u32 = u32::MAX;

/// The search for one cut.
#[derive(Clone, Copy)]
struct Bracket {
    lower: f64,
    upper: f64,
    best: f64,
    /// By how many samples that misses.
    miss: f64,
}

impl Bracket {
    fn middle(&self, round: usize) -> f64 {
        if round < LINEAR_ROUNDS {
            return self.lower.midpoint(self.upper);
        }
        let place_of = |x: f64| if x < 0.0 { -(x.abs().to_bits() as i64) } else { x.abs().to_bits() as i64 };
        let place = place_of(self.lower).midpoint(place_of(self.upper));
        f64::from_bits(place.unsigned_abs()).copysign(place as f64)
    }

    /// Takes in that a trial has `excess` samples too many below it.
    fn narrow(&mut self, trial: f64, excess: f64) {
        if excess.abs() < self.miss {
            self.best = trial;
            self.miss = excess.abs();
        }
        if excess < 0.0 {
            self.lower = self.lower.max(trial);
        } else {
            self.upper = self.upper.min(trial);
        }
    }
}

/// A process's samples along one axis, each with the region that the earlier axes have put it in.
struct Crowd<'a> {
    axis: Axis,
    coordinates: &'a [f64],
    regions: &'a mut [u32],
}

impl Crowd<'_> {
    /// The region that these cuts of all regions put a sample in.
    fn subregion(&self, cuts: &[f64], sample: usize) -> Option<usize> {
        let region = Some(self.regions[sample]).filter(|&region| region != NO_REGION)? as usize;
        let own_cuts = &cuts[region * (self.axis.bricks + 1)..][..self.axis.bricks + 1];
        Some(region * self.axis.bricks + slab_of(own_cuts, self.coordinates[sample]))
    }

    /// The cuts of every region, from the search for each. Those that are faces stay as they are.
    fn cuts_from(&self, brackets: &[Bracket], choose: impl Fn(&Bracket) -> f64) -> Vec<f64> {
        let mut cuts: Vec<_> = brackets.iter().map(choose).collect();
        for of_region in cuts.chunks_mut(self.axis.bricks + 1) {
            of_region[0] = self.axis.lower;
            of_region[self.axis.bricks] = self.axis.upper;
            of_region.sort_by(f64::total_cmp);
        }
        cuts
    }
}

impl Domain {
    /// Moves the cuts so that the bricks hold about equal numbers of this batch's samples, and then
    /// [redistributes](Self::redistribute) those. Other batches are the caller's to redistribute.
    ///
    /// Each slab is cut for itself, so the bricks need not line up afterwards. After a failure the cuts are as they were.
    pub fn balance(&mut self, batch: &mut Batch, placement: Placement<'_>, order: Order<'_>) -> Result<usize> {
        let operation = "Domain::balance";
        let _span = span(c"balance", batch);
        let order = Order { blocking: true, ..order };
        let bricks = self.balanced(operation, batch, placement, order)?;
        let dropped = self.send_home(operation, &bricks, batch, placement, order)?;
        self.bricks = bricks;
        Ok(dropped)
    }

    fn balanced(&self, operation: &str, batch: &Batch, placement: Placement<'_>, order: Order<'_>) -> Result<Bricks> {
        let _mode = DefaultFloatMode::enter();
        let prepare = || {
            // Within no bounds, every sample is a stray.
            let all = Strays::find(&self.bricks, self.group.rank(), batch, placement, |_| Default::default(), order)?;
            let mut regions = HostList::<u32>::zeroed(all.picked.len())?;
            for (region, &destination) in regions.iter_mut().zip(all.destinations.iter()) {
                *region = if i64::from(destination) == NOWHERE { NO_REGION } else { 0 };
            }
            Ok((all.picked, regions, HostList::zeroed(self.group.size())?))
        };
        let (picked, mut regions, mut counts) = self.group.agree_on(operation, self.bricks.fingerprint, prepare())?;

        let mut cuts = Vec::new();
        for (number, &axis) in self.axes().iter().enumerate() {
            let crowd = Crowd { axis, coordinates: picked.along(number), regions: &mut regions };
            let found = self.find_cuts(&crowd, self.bricks.all_cuts(number), &mut counts)?;
            for sample in 0..picked.len() {
                crowd.regions[sample] = crowd.subregion(&found, sample).map_or(NO_REGION, |region| region as u32);
            }
            cuts.push(found);
        }
        Ok(Bricks::with_cuts(self.axes().to_vec(), cuts))
    }

    /// `counts` has room for one for each process.
    fn find_cuts(&self, crowd: &Crowd<'_>, present: &[f64], counts: &mut HostList<u64>) -> Result<Vec<f64>> {
        let Axis { lower, upper, bricks: slabs, .. } = crowd.axis;
        let mut brackets: Vec<_> =
            present.iter().map(|&best| Bracket { lower, upper, best, miss: f64::INFINITY }).collect();
        let mut trials = present.to_vec();
        for round in 0..if slabs > 1 { MOST_ROUNDS } else { 0 } {
            counts.fill(0);
            (0..crowd.regions.len())
                .filter_map(|sample| crowd.subregion(&trials, sample))
                .for_each(|slab| counts[slab] += 1);
            let view = counts.view()?;
            // SAFETY: the counts are ours alone.
            unsafe { self.group.reduce_raw(&view, Reduce::Sum, &view, Order::HOST_ONLY) }?;

            let mut is_settled = true;
            for (region, counts) in counts.chunks(slabs).enumerate().take(present.len() / (slabs + 1)) {
                let share = counts.iter().sum::<u64>() as f64 / slabs as f64;
                let mut below = 0;
                for slab in 1..slabs {
                    below += counts[slab - 1];
                    let cut = region * (slabs + 1) + slab;
                    brackets[cut].narrow(trials[cut], below as f64 - share * slab as f64);
                    is_settled &= brackets[cut].miss <= (TOLERANCE * share).max(0.5);
                }
            }
            if is_settled {
                break;
            }
            trials = crowd.cuts_from(&brackets, |bracket| bracket.middle(round));
        }
        Ok(crowd.cuts_from(&brackets, |bracket| bracket.best))
    }
}
