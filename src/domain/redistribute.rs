//! Sends each sample to the process that owns its position.
//!
//! The *strays* are the samples outside their process's brick. They are wrapped and given destinations on the host, in a
//! copy. Only when all processes have found theirs in order are they written back, and migrated.

use super::bricks::Bricks;
use super::positions::{Picked, Positions, by_axis, gather, shaped_like};
use super::wrap::{Precision, wrap};
use super::{Domain, span};
use crate::batch::Batch;
use crate::cuda::Order;
use crate::device::Device;
use crate::engine::{Form, Interval, MAX_AXES, Movement, Site};
use crate::error::{Result, ensure, error};
use crate::group::{HostList, NOWHERE};
use crate::threads::DefaultFloatMode;
use crate::view::RawView;

/// The columns and the rule by which a domain places samples.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Placement<'a> {
    /// The column of positions.
    pub positions: &'a str,
    /// A column of signed integers, one for each axis. It counts the trips round the box, so that a position plus its
    /// trips times the box's length stays the same.
    pub trips: Option<&'a str>,
    /// Whether a sample that has left through an open face is dropped. If not, it is an error.
    pub drop_leavers: bool,
}

impl<'a> Placement<'a> {
    /// It counts no trips, and drops nothing.
    pub fn new(positions: &'a str) -> Self {
        Self { positions, trips: None, drop_leavers: false }
    }
}

/// A column of trips, and its values for the strays.
struct Trips {
    column: RawView,
    counts: HostList<i64>,
}

impl Trips {
    /// # Safety
    /// The order blocks.
    unsafe fn of(batch: &Batch, name: &str, picked: &Picked, order: Order<'_>) -> Result<Self> {
        let column = by_axis(batch, name, picked.axes, batch.len())?;
        ensure!(
            column.dtype.numeric().is_some_and(|kind| kind.is_signed_integer()),
            Unsupported,
            "unsupported dtype: the trips in column {name:?} must be signed integers, not {}",
            column.dtype
        );
        // SAFETY: the batch is borrowed.
        Ok(Self { column, counts: unsafe { gather(&column, &picked.samples, order) }? })
    }

    /// False if the column cannot hold the sum.
    fn add(&mut self, entry: usize, trips: f64) -> bool {
        let sum = i128::from(self.counts[entry]).saturating_add(trips as i128);
        self.counts[entry] = sum as i64;
        let limit = 1 << (self.column.dtype.bits - 1);
        (-limit..limit).contains(&sum)
    }
}

pub(super) struct Strays {
    positions: Positions,
    /// Their positions have been wrapped.
    pub picked: Picked,
    trips: Option<Trips>,
    /// For each sample of the positions.
    pub destinations: HostList<i32>,
    leavers: usize,
}

impl Strays {
    /// Finds the owned samples that are outside the bounds which `bounds_for` gives for the positions' type. Any other
    /// stays with `rank`. The order blocks.
    pub(super) fn find(
        bricks: &Bricks,
        rank: usize,
        batch: &Batch,
        placement: Placement<'_>,
        bounds_for: impl FnOnce(Precision) -> [Interval; MAX_AXES],
        order: Order<'_>,
    ) -> Result<Self> {
        let _mode = DefaultFloatMode::enter();
        let samples = batch.first_ghost().unwrap_or(batch.len());
        let positions = Positions::of(batch, placement.positions, bricks.axes.len(), samples, order)?;
        let mixed_marks = batch.mixed_marks()?;
        // SAFETY: the batch is borrowed.
        let (picked, trips, are_owned) = unsafe {
            let picked = Picked::outside(&positions, bounds_for(positions.precision), order)?;
            let trips = placement.trips.map(|name| Trips::of(batch, name, &picked, order)).transpose()?;
            let are_owned = mixed_marks.map(|marks| gather::<u8>(&marks, &picked.samples, order)).transpose()?;
            (picked, trips, are_owned)
        };
        let mut strays = Self { positions, picked, trips, destinations: HostList::zeroed(samples)?, leavers: 0 };
        strays.destinations.fill(rank as i32);
        for pick in 0..strays.picked.len() {
            let is_ghost = are_owned.as_ref().is_some_and(|are_owned| are_owned[pick] == 0);
            let owner = if is_ghost { None } else { strays.place(bricks, pick, placement.drop_leavers)? };
            strays.destinations[strays.picked.samples[pick] as usize] =
                owner.map_or(NOWHERE as i32, |rank| rank as i32);
        }
        Ok(strays)
    }

    /// Wraps one, and returns its owner unless it is dropped.
    fn place(&mut self, bricks: &Bricks, pick: usize, drop_leavers: bool) -> Result<Option<usize>> {
        let precision = self.positions.precision;
        let mut position = self.picked.position(pick);
        let sample = || self.picked.describe(pick);
        ensure!(position.iter().all(|x| x.is_finite()), InvalidArgument, "the position of {} is not finite", sample());
        let is_outside = |number: usize, x: f64| !bricks.axes[number].inside(precision).has(x);

        let has_left = |&number: &usize| !bricks.axes[number].periodic && is_outside(number, position[number]);
        if let Some(number) = (0..bricks.axes.len()).find(has_left) {
            let axis = bricks.axes[number];
            ensure!(
                drop_leavers,
                InvalidArgument,
                "{} has left the box through an open face: axis {number} goes from {:?} to {:?}",
                sample(),
                axis.lower,
                axis.upper
            );
            self.leavers += 1;
            return Ok(None);
        }

        for (number, axis) in bricks.axes.iter().enumerate() {
            if is_outside(number, position[number]) {
                let wrapped = wrap(position[number], axis, precision)
                    .ok_or_else(|| error!(InvalidArgument, "no f32 lies between the faces of axis {number}"))?;
                let entry = number * self.picked.len() + pick;
                let fits = self.trips.as_mut().is_none_or(|trips| trips.add(entry, wrapped.trips));
                ensure!(fits, Overflow, "the trips of {} round the box overflow their column", sample());
                position[number] = wrapped.coordinate;
            }
        }
        for (row, x) in self.picked.coordinates.chunks_mut(self.picked.samples.len()).zip(position) {
            row[pick] = x;
        }
        Ok(Some(bricks.owner(&position)))
    }

    /// Writes the wrapped positions and their trips. All that could fail for lack of memory comes first.
    ///
    /// # Safety
    /// The batch has not changed since they were found, and is borrowed exclusively.
    unsafe fn write_back(&self, order: Order<'_>) -> Result {
        let count = self.picked.len();
        if count == 0 {
            return Ok(());
        }
        let mut changes =
            vec![(self.positions.view, shaped_like(&self.picked.coordinates, &self.positions.view, count)?)];
        if let Some(Trips { column, counts }) = &self.trips {
            changes.push((*column, shaped_like(counts, column, count)?));
        }
        // SAFETY: the caller vouches for the columns, and the samples are among theirs.
        Site::run(&[self.positions.view.device, Device::CPU], order, |site| unsafe {
            let samples = site.indices(&self.picked.samples.view()?, self.positions.len(), &[])?.trusted();
            let cast = changes.iter().map(|(column, values)| site.saved(values, column.dtype, Form::Dense));
            let cast = cast.collect::<Result<Vec<_>>>()?;
            let mut puts = changes.iter().zip(&cast);
            puts.try_for_each(|((column, _), values)| {
                site.move_by_index(Movement::Put, column, &values.view, 1, &samples)
            })
        })
    }
}

impl Domain {
    /// Wraps the positions into the box, and [migrates](crate::Group::migrate) each sample to its owner. Ghosts are
    /// dropped. Returns how many samples all processes have dropped because they left the box.
    ///
    /// A position that is not finite is an error, as is a leaver unless those are dropped. Nothing has then changed. If
    /// memory runs out, no sample is lost, but the positions may have been wrapped and the ghosts dropped.
    pub fn redistribute(&self, batch: &mut Batch, placement: Placement<'_>, order: Order<'_>) -> Result<usize> {
        let _span = span(c"redistribute", batch);
        self.send_home("Domain::redistribute", &self.bricks, batch, placement, Order { blocking: true, ..order })
    }

    pub(super) fn send_home(
        &self,
        operation: &str,
        bricks: &Bricks,
        batch: &mut Batch,
        placement: Placement<'_>,
        order: Order<'_>,
    ) -> Result<usize> {
        let rank = self.group.rank();
        let strays = Strays::find(bricks, rank, batch, placement, |precision| bricks.home(rank, precision), order);
        let strays = self.group.agree_on(operation, (bricks.fingerprint, placement, &batch.columns), strays)?;
        let dropped = if placement.drop_leavers { self.group.offset(strays.leavers)?.total } else { 0 };

        let mut prepare = || {
            // SAFETY: the batch is as it was, and ours alone.
            unsafe { strays.write_back(order) }?;
            // The migration drops those that are mixed among the owned samples.
            if batch.first_ghost().is_some() {
                batch.drop_ghosts(order)?;
            }
            strays.destinations.view()
        };
        let destinations = self.group.admit(operation, prepare())?;
        // SAFETY: the list is ours.
        unsafe { self.group.migrate_raw(batch, &destinations, order) }?;
        Ok(dropped as usize)
    }
}
