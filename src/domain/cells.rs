//! Lists a process's samples by cell.
//!
//! The brick is cut into cells that are at least as wide as a distance, with two more beyond each face. A cell's *key*
//! counts them with the first axis fastest. The *members* are the samples in the order of their keys, so the three cells of
//! a row are one range of that list, and a sample's surroundings are nine rows at fixed offsets from its key.
//!
//! The *starts* say where each *bucket* of `1 << shift` keys begins. Usually a bucket is one cell. If the cells far outnumber
//! the samples, the buckets grow instead of that list, and a cell is found in its bucket by bisection.
//!
//! An axis with more cells than a key can count is *folded* like a carpenter's rule. That brings no two samples further
//! apart, so neighbours stay in adjacent cells, and the cells stay narrow. Distant samples may share one, which is harmless.

use std::fmt;
use std::ops::RangeInclusive;

use super::positions::Positions;
use super::{Domain, span};
use crate::batch::Batch;
use crate::cuda::Order;
use crate::device::Device;
use crate::dtype::DType;
use crate::engine::{CellAxis, Interval, MAX_AXES, OUTER_CELLS, Site};
use crate::error::{Result, ensure};
use crate::group::DeviceList;
use crate::threads::DefaultFloatMode;
use crate::view::{RawView, View};

/// A cell is wider than the distance by this factor, so that no rounding puts two samples within it two cells apart.
const MARGIN: f64 = 1.0 + 1.0 / 65_536.0;
/// With these, no length of cells overflows or vanishes.
const DISTANCES: RangeInclusive<f64> = 1e-200..=1e200;
const BUCKETS_PER_SAMPLE: u64 = 4;
/// So many buckets cost nothing, and so many are the most that can be binned.
const FREE_BUCKETS: u64 = 1 << 12;
const MOST_BUCKETS: u64 = 1 << 30;

#[derive(Clone, Copy)]
struct Grid {
    axes: [CellAxis; MAX_AXES],
    /// With the outer ones; 1 along an axis that the box lacks.
    counts: [usize; MAX_AXES],
    shift: u32,
    buckets: usize,
}

/// The key and the bucket of each sample.
struct Keyed {
    grid: Grid,
    keys: DeviceList,
    buckets: DeviceList,
}

/// A batch's samples, owned ones and ghosts, listed by cell on its device. It holds for the positions that they had.
pub struct Cells {
    grid: Grid,
    device: Device,
    keys: DeviceList,
    members: DeviceList,
    starts: DeviceList,
}

/// For a positive, normal number.
fn power_of_two_up_to(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & f64::INFINITY.to_bits())
}

impl Domain {
    fn grid(&self, positions: &Positions, distance: f64) -> Result<Grid> {
        let _mode = DefaultFloatMode::enter();
        ensure!(
            DISTANCES.contains(&distance),
            InvalidArgument,
            "cells need a positive distance within {DISTANCES:?}, not {distance:?}"
        );
        let dimensions = self.axes().len();
        // A key has 63 bits, and one axis's part 30.
        let most_cells = ((1usize << (63 / dimensions).min(30)) - 2 * OUTER_CELLS) as f64;
        let least_side = distance * MARGIN;

        let mut grid = Grid { axes: Default::default(), counts: [1; MAX_AXES], shift: 0, buckets: 0 };
        let mut keys = 1;
        let home = self.bricks.home(self.group.rank(), positions.precision);
        for (axis, mut inner) in home.into_iter().enumerate().take(dimensions) {
            let mut fold = 0.0;
            if inner.limit - inner.lower > most_cells * least_side {
                fold = power_of_two_up_to(most_cells * least_side);
                inner = Interval { lower: -fold / 2.0, limit: (fold / 2.0).next_up() };
            }
            // The outer cells on the two sides of a thin brick must not be within the distance of each other.
            if inner.limit - inner.lower < least_side {
                inner.limit = (inner.lower + least_side).next_up();
            }
            let length = inner.limit - inner.lower;
            let cells = (length / least_side).floor().clamp(1.0, most_cells);
            grid.axes[axis] =
                CellAxis { fold, inner, cells_per_length: cells / length, last: cells - 1.0, stride: keys };
            grid.counts[axis] = cells as usize + 2 * OUTER_CELLS;
            keys *= grid.counts[axis] as u64;
        }
        let most_buckets = (BUCKETS_PER_SAMPLE * positions.len() as u64).clamp(FREE_BUCKETS, MOST_BUCKETS);
        grid.shift = keys.div_ceil(most_buckets).next_power_of_two().ilog2();
        grid.buckets = keys.div_ceil(1 << grid.shift) as usize;
        Ok(grid)
    }

    /// The order blocks.
    fn keyed(&self, batch: &Batch, name: &str, distance: f64, order: Order<'_>) -> Result<Keyed> {
        let positions = Positions::of(batch, name, self.axes().len(), batch.len(), order)?;
        let grid = self.grid(&positions, distance)?;
        let keys = DeviceList::new(DType::U64, batch.len(), batch.device(), order)?;
        let buckets = DeviceList::new(DType::U32, batch.len(), batch.device(), order)?;
        // SAFETY: the batch is borrowed, and the lists are new.
        Site::run(&[batch.device()], order, |site| unsafe {
            site.write_cell_keys(&keys.whole()?, &buckets.whole()?, &positions.view, grid.axes, grid.shift)
        })?;
        Ok(Keyed { grid, keys, buckets })
    }

    /// Sorts the owned samples stably by the cells of [`Self::cells`], so that neighbours lie close in memory. Ghosts come
    /// after them, and their halo no longer holds: sort before you make them.
    pub fn sort_by_cell(&self, batch: &mut Batch, positions: &str, distance: f64, order: Order<'_>) -> Result {
        let order = Order { blocking: true, ..order };
        let blame = batch.blame("Domain::sort_by_cell");
        let mut sort = || {
            let Keyed { grid, keys, buckets } = self.keyed(batch, positions, distance, order)?;
            let (list, bins) = if grid.shift == 0 { (buckets, Some(grid.buckets)) } else { (keys, None) };
            // SAFETY: the list is ours, and has a key for each sample.
            unsafe { batch.sort_owned_first(&list.whole()?, bins, order) }
        };
        sort().map_err(blame)
    }

    /// Lists the owned samples and the ghosts by cell, and moves none. Any two that are within `distance` of each other
    /// are in the same cell or in adjacent ones, also if they are outside the brick.
    pub fn cells(&self, batch: &Batch, positions: &str, distance: f64, order: Order<'_>) -> Result<Cells> {
        let _span = span(c"cells", batch);
        let order = Order { blocking: true, ..order };
        let device = batch.device();
        let list = || {
            let Keyed { grid, keys, buckets } = self.keyed(batch, positions, distance, order)?;
            let members = DeviceList::new(DType::U32, batch.len(), device, order)?;
            let starts = DeviceList::new(DType::U32, grid.buckets + 1, device, order)?;
            // SAFETY: all four lists are ours.
            unsafe {
                members.whole()?.bin(&starts.whole()?, &buckets.whole()?, order)?;
                if grid.shift > 0 {
                    members.whole()?.argsort(&keys.whole()?, order)?;
                }
            }
            Ok(Cells { grid, device, keys, members, starts })
        };
        list().map_err(batch.blame("Domain::cells"))
    }
}

/// # Safety
/// The list is on the host, has been written, and has this type.
unsafe fn on_host<T>(list: &DeviceList) -> Result<&[T]> {
    let RawView { data, shape, .. } = list.whole()?;
    // SAFETY: the caller vouches for it, and only an empty list is null.
    Ok(if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), shape[0] as usize) } })
}

impl Cells {
    /// The number of cells along each of three axes. Two at each end are outside the brick, and an axis that the box
    /// lacks has 1.
    pub fn counts(&self) -> [usize; MAX_AXES] {
        self.grid.counts
    }

    /// For each sample, the number of its cell as a `u64`, with the first axis fastest.
    pub fn keys(&self) -> Result<View<'_>> {
        self.keys.whole().map(View::trusted)
    }

    /// The samples as `u32`, by key and then in their order.
    pub fn members(&self) -> Result<View<'_>> {
        self.members.whole().map(View::trusted)
    }

    /// As `u32`: the members with `key >> shift == b` go from `starts[b]` up to `starts[b + 1]`.
    pub fn starts(&self) -> Result<View<'_>> {
        self.starts.whole().map(View::trusted)
    }

    /// It is 0 unless the cells far outnumber the samples.
    pub fn shift(&self) -> u32 {
        self.grid.shift
    }

    /// The samples in a sample's cell and in those around it, itself included, as a list for each row of cells. The batch
    /// was on the host.
    pub fn around(&self, sample: usize) -> Result<impl Iterator<Item = &[u32]>> {
        ensure!(
            self.device.kind.is_host(),
            Unsupported,
            "the cells are on {}, where the host cannot read them",
            self.device
        );
        // SAFETY: the lists were written with these types.
        let (keys, members, starts) =
            unsafe { (on_host::<u64>(&self.keys)?, on_host::<u32>(&self.members)?, on_host::<u32>(&self.starts)?) };
        ensure!(sample < keys.len(), InvalidArgument, "sample {sample} is out of range for {} samples", keys.len());

        let Grid { counts, shift, .. } = self.grid;
        let first_from = move |key: u64| {
            let bucket = (key >> shift) as usize;
            let start = starts[bucket] as usize;
            if key.trailing_zeros() >= shift {
                return start;
            }
            start + members[start..starts[bucket + 1] as usize].partition_point(|&member| keys[member as usize] < key)
        };
        let steps = move |axis: usize| if counts[axis] > 1 { -1..=1 } else { 0..=0 };
        let rows = steps(2).flat_map(move |plane| steps(1).map(move |row| plane * counts[1] as i64 + row));
        Ok(rows.map(move |row| {
            let middle = keys[sample].wrapping_add_signed(row * counts[0] as i64);
            &members[first_from(middle - 1)..first_from(middle + 2)]
        }))
    }
}

impl fmt::Debug for Cells {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} cells on {}", self.counts(), self.device)
    }
}
