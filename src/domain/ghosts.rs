//! Finds who needs a ghost of each sample, and of which periodic image.
//!
//! A process needs every image that lies in its brick, widened by the distance on all sides. Only the *rim* of our own
//! brick can give one. The search follows the cuts: for each image and slab along the first axis it keeps the samples of
//! the rim that reach it, and goes on with those along the next. So it visits no brick that is out of reach, however many
//! there are, and thin bricks and boxes need no case of their own.

use std::ops::Range;

use super::bricks::Bricks;
use super::positions::{Picked, Positions};
use super::wrap::Precision;
use super::{Domain, span};
use crate::batch::Batch;
use crate::cuda::Order;
use crate::engine::{Image, Interval, MAX_AXES, Periods};
use crate::error::{Result, ensure, error};
use crate::group::{Cargo, Halo, HostList, Pairs, Share, check_countable};
use crate::threads::DefaultFloatMode;

/// The most lengths of the box that a distance may span. An image counts them in 16 bits.
const MOST_PERIODS: f64 = 30_000.0;

/// The samples that one process gets one image of, as a range of [`Search::found`].
struct Consignment {
    rank: usize,
    image: Image,
    entries: Range<usize>,
}

struct Search<'a> {
    bricks: &'a Bricks,
    rank: usize,
    home: [Interval; MAX_AXES],
    distance: f64,
    precision: Precision,
    rim: &'a Picked,
    /// It has room to spare.
    found: HostList<u32>,
    consignments: Vec<Consignment>,
}

impl Search<'_> {
    /// Goes through the images and slabs of a region along one axis. The candidates are places in the rim, and there is a
    /// list as long as that for this axis and each later one.
    fn descend(
        &mut self,
        axis: usize,
        region: usize,
        image: Image,
        candidates: &[u32],
        lists: &mut [HostList<u32>],
    ) -> Result {
        let Some((list, later_lists)) = lists.split_first_mut() else { return self.consign(region, image, candidates) };
        let Self { bricks, distance, precision, rim, .. } = *self;
        let along = bricks.axes[axis];
        let cuts = bricks.cuts(axis, region);
        let most_periods = if along.periodic { (distance / along.length()) as i16 + 2 } else { 0 };
        for periods in -most_periods..=most_periods {
            let shift = f64::from(periods) * along.length();
            let shifted = |x: f64| precision.round(x + shift);
            let image = image.shifted(axis, periods);
            let first_slab = cuts[1..].partition_point(|&cut| cut + distance <= shifted(self.home[axis].lower));
            let end_slab =
                cuts[..along.bricks].partition_point(|&cut| cut - distance <= shifted(self.home[axis].limit));
            for slab in first_slab..end_slab {
                let subregion = region * along.bricks + slab;
                let is_original = later_lists.is_empty() && subregion == self.rank && image == Image::default();
                if is_original {
                    continue;
                }
                let reach = Interval { lower: cuts[slab] - distance, limit: cuts[slab + 1] + distance };
                let coordinates = rim.along(axis);
                let kept = keep_where(list, candidates, |pick| reach.has(shifted(coordinates[pick])));
                if !kept.is_empty() {
                    self.descend(axis + 1, subregion, image, kept, later_lists)?;
                }
            }
        }
        Ok(())
    }

    fn consign(&mut self, rank: usize, image: Image, picks: &[u32]) -> Result {
        let first = self.consignments.last().map_or(0, |last| last.entries.end);
        let entries = first..first + picks.len();
        check_countable(entries.end, "ghosts")?;
        if entries.end > self.found.len() {
            let mut longer = HostList::zeroed(entries.end.max(2 * self.found.len()))?;
            longer[..first].copy_from_slice(&self.found[..first]);
            self.found = longer;
        }
        let samples = &*self.rim.samples;
        self.found[entries.clone()].iter_mut().zip(picks).for_each(|(entry, &pick)| *entry = samples[pick as usize]);
        ensure!(self.consignments.try_reserve(1).is_ok(), OutOfMemory, "out of memory for {} ghosts", entries.end);
        self.consignments.push(Consignment { rank, image, entries });
        Ok(())
    }

    /// By rank, then by image, then by sample.
    fn into_pairs(mut self) -> Result<Pairs> {
        let count = self.consignments.last().map_or(0, |last| last.entries.end);
        self.consignments.sort_unstable_by_key(|consignment| (consignment.rank, consignment.image));
        let mut pairs =
            Pairs { shares: Vec::new(), samples: HostList::zeroed(count)?, labels: HostList::zeroed(count)? };
        let mut first = 0;
        for for_one_rank in self.consignments.chunk_by(|one, other| one.rank == other.rank) {
            let first_of_rank = first;
            for Consignment { image, entries, .. } in for_one_rank {
                let room = first..first + entries.len();
                pairs.samples[room.clone()].copy_from_slice(&self.found[entries.clone()]);
                pairs.labels[room.clone()].fill(image.0);
                first = room.end;
            }
            pairs.shares.push(Share { peer: for_one_rank[0].rank, samples: first - first_of_rank });
        }
        Ok(pairs)
    }
}

/// Lists the candidates that pass, with no branch on the outcome.
fn keep_where<'a>(list: &'a mut [u32], candidates: &[u32], passes: impl Fn(usize) -> bool) -> &'a [u32] {
    let mut kept = 0;
    for &candidate in candidates {
        list[kept] = candidate;
        kept += usize::from(passes(candidate as usize));
    }
    &list[..kept]
}

impl Domain {
    /// Appends a ghost of every periodic image of every sample, of any process, that lies within `distance` of this
    /// process's brick along each axis. Their positions are shifted to that image, now and at each update.
    ///
    /// The ghosts get their positions and these columns, or else all; the others are zeroed. The batch has no ghosts yet,
    /// and its samples are in their brick, as after [`Self::redistribute`]. A ghost's label is its image: for each axis,
    /// lowest first, 16 bits with a sign that count lengths of the box.
    pub fn ghosts(
        &self,
        batch: &mut Batch,
        positions: &str,
        distance: f64,
        columns: Option<&[&str]>,
        order: Order<'_>,
    ) -> Result<Halo> {
        let operation = "Domain::ghosts";
        let _span = span(c"ghosts", batch);
        let order = Order { blocking: true, ..order };
        let cargo = self.group.admit(operation, Cargo::of_images(batch, positions, self.periods(), columns))?;
        let facts = (self.bricks.fingerprint, (distance + 0.0).to_bits(), cargo.facts(), &batch.columns);
        let pairs = self.group.agree_on(operation, facts, self.pairs(batch, positions, distance, order))?;
        self.group.make_ghosts(operation, batch, pairs, cargo, order)
    }

    fn periods(&self) -> Periods {
        let _mode = DefaultFloatMode::enter();
        std::array::from_fn(|axis| self.axes().get(axis).map_or(0.0, |axis| axis.length()))
    }

    /// Refuses at once what could never fit.
    fn check_distance(&self, distance: f64, samples: usize) -> Result {
        ensure!(
            distance >= 0.0 && distance.is_finite(),
            InvalidArgument,
            "a distance of {distance:?} is negative or not finite"
        );
        let mut fewest_images = samples as f64;
        for (number, axis) in self.axes().iter().enumerate().filter(|(_, axis)| axis.periodic) {
            let periods = distance / axis.length();
            let is_countable = periods <= MOST_PERIODS;
            ensure!(
                is_countable,
                Overflow,
                "a distance of {distance:?} is over {MOST_PERIODS} times the length of axis {number}"
            );
            fewest_images *= (1.0 + 2.0 * periods).floor();
        }
        check_countable(fewest_images as usize, "ghosts")
    }

    /// The order blocks.
    fn pairs(&self, batch: &Batch, name: &str, distance: f64, order: Order<'_>) -> Result<Pairs> {
        let _mode = DefaultFloatMode::enter();
        self.check_distance(distance, batch.len())?;
        let positions = Positions::of(batch, name, self.axes().len(), batch.len(), order)?;
        ensure!(
            batch.owned(order)? == batch.len(),
            InvalidArgument,
            "the batch has ghosts already, which would then count twice: redistribute it or drop them first"
        );
        let precision = positions.precision;
        let rank = self.group.rank();
        let home = self.bricks.home(rank, precision);
        let mut core = home;
        for (core, axis) in core.iter_mut().zip(self.axes()) {
            // Rounding moves an image by less than this.
            let largest_image = if axis.periodic { axis.lower.abs() + axis.upper.abs() + distance } else { 0.0 };
            let slack = 8.0 * precision.epsilon() * largest_image;
            core.lower += distance + slack;
            core.limit -= distance + slack;
        }
        // SAFETY: the batch is borrowed.
        let rim = unsafe { Picked::outside(&positions, core, order) }?;
        for (axis, home) in home.iter().enumerate().take(rim.axes) {
            if let Some(pick) = rim.along(axis).iter().position(|&x| !home.has(x)) {
                let cause = "is outside its process's brick: redistribute first";
                return Err(error!(InvalidArgument, "{} {cause}", rim.describe(pick)));
            }
        }

        let mut whole_rim = HostList::<u32>::zeroed(rim.len())?;
        whole_rim.iter_mut().zip(0..).for_each(|(entry, pick)| *entry = pick);
        let mut lists = (0..rim.axes).map(|_| HostList::zeroed(rim.len())).collect::<Result<Vec<_>>>()?;
        let found = HostList::zeroed(2 * rim.len())?;
        let mut search = Search {
            bricks: &self.bricks,
            rank,
            home,
            distance,
            precision,
            rim: &rim,
            found,
            consignments: Vec::new(),
        };
        search.descend(0, 0, Image::default(), &whole_rim, &mut lists)?;
        search.into_pairs()
    }
}
