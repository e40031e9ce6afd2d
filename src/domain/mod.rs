//! A box that is cut into a brick for each process. It turns positions into owners, ghosts and cells.
//!
//! Only two things are done for every sample, by the engine and where the batch is: finding those that are out of some
//! bounds, and their cells. The few that are out of bounds come to the host, where all the geometry is.

mod balance;
mod bricks;
mod cells;
mod ghosts;
mod positions;
mod redistribute;
mod wrap;

use std::ffi::CStr;
use std::fmt;
use std::ops::Range;

pub use bricks::Axis;
use bricks::Bricks;
pub use cells::Cells;
pub use redistribute::Placement;

use crate::batch::Batch;
use crate::error::{Result, ensure};
use crate::group::Group;
use crate::trace::{self, Span};

/// A box of one to three dimensions, cut into a brick for each process of a group.
///
/// Positions are a column of `f32` or `f64` with one value for each axis. All calls block, and all but those on cells are
/// collective, with the errors of a [`Group`].
///
/// ```
/// use aether::{Axis, Batch, DType, Device, Domain, Group, Item, Order, Placement, View};
///
/// let ring = Domain::new(&Group::alone()?, &[Axis::periodic(0.0, 10.0)])?;
/// let mut beads = Batch::new(&[("x", Item::new(DType::F64, &[])?)], Device::CPU)?;
/// beads.resize(3, Order::BLOCKING)?;
/// beads.view_mut("x")?.copy_from(View::new(&[0.5, 5.0, -0.25], &[3])?, Order::BLOCKING)?;
///
/// ring.redistribute(&mut beads, Placement::new("x"), Order::BLOCKING)?;
/// let _halo = ring.ghosts(&mut beads, "x", 1.0, None, Order::BLOCKING)?;
/// assert_eq!(beads.view("x")?.to_vec::<f64>()?, [0.5, 5.0, 9.75, 10.5, -0.25]);
/// let cells = ring.cells(&beads, "x", 1.0, Order::BLOCKING)?;
/// assert_eq!(cells.around(0)?.flatten().collect::<Vec<_>>(), [&4, &0]);
/// # Ok::<(), aether::Error>(())
/// ```
pub struct Domain {
    group: Group,
    bricks: Bricks,
}

impl Domain {
    /// It is collective, and all processes give the same axes.
    pub fn new(group: &Group, axes: &[Axis]) -> Result<Self> {
        let bricks = Bricks::even(axes, group.size());
        let fingerprint = bricks.as_ref().ok().map(|bricks| bricks.fingerprint);
        Ok(Self { group: group.clone(), bricks: group.agree_on("Domain::new", fingerprint, bricks)? })
    }

    /// Those that it was made with, and the number of bricks along each.
    pub fn axes(&self) -> &[Axis] {
        &self.bricks.axes
    }

    /// Where a process's brick lies along each axis. The ranks count the bricks with the last axis fastest.
    pub fn brick(&self, rank: usize) -> Result<Vec<Range<f64>>> {
        let processes = self.group.size();
        ensure!(rank < processes, InvalidArgument, "there is no rank {rank} of {processes}");
        Ok(self.bricks.brick(rank).collect())
    }

    pub(crate) fn group(&self) -> &Group {
        &self.group
    }
}

impl fmt::Debug for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "domain of {:?} on {:?}", self.axes(), self.group)
    }
}

fn span(operation: &'static CStr, batch: &Batch) -> Option<trace::Open> {
    trace::begin(|| Span { operation, dst: batch.device(), src: batch.device(), bytes: 0 })
}
