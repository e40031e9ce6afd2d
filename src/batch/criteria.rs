//! What a call chooses a batch's samples by, or sorts them by.

use crate::engine::{check_index_list, check_list};
use crate::error::{Result, ensure};
use crate::view::{RawView, View};

/// A column to sort by, and the direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortKey<'a> {
    /// The least value first.
    Ascending(&'a str),
    /// The greatest value first. Equal ones still keep their order, and NaN still comes last.
    Descending(&'a str),
}

/// Some of a batch's samples.
#[derive(Clone, Copy, Debug)]
pub enum Chosen<'a> {
    /// Those that a list of integers names, in its order.
    Indices(View<'a>),
    /// Those whose entry of a mask is not zero, in their order.
    Mask(View<'a>),
    /// The same, with this column of the batch as the mask.
    Column(&'a str),
}

/// [`Chosen`] samples, with no borrow.
#[derive(Clone, Copy)]
pub(crate) enum Choice {
    Indices(RawView),
    Mask(RawView),
}

impl Choice {
    pub(super) fn list(&self) -> &RawView {
        let (Self::Indices(list) | Self::Mask(list)) = self;
        list
    }

    /// For a batch of so many samples.
    pub(super) fn check(&self, samples: usize) -> Result {
        match self {
            Self::Indices(list) => check_index_list(list, "indices").map(drop),
            Self::Mask(mask) => check_entries(check_list(mask, "mask")?, "mask", samples),
        }
    }
}

/// Fails unless a list has an entry for each sample.
pub(crate) fn check_entries(entries: usize, name: &str, samples: usize) -> Result {
    ensure!(
        entries == samples,
        InvalidArgument,
        "shape mismatch: `{name}` has {entries} entries for {samples} samples"
    );
    Ok(())
}
