//! The adding put into narrow floats. Their sums would stall, `f32` at 2^24 times a term, so they are made in `f64`.
//!
//! An output that is not much longer than the list is widened as a whole. Of a longer one only the cells that the list
//! names are. A hash table gives each entry a *leader*, which is the same entry for all that have its index; the terms
//! are added to their leader's total, and each entry then puts that total back.

use super::job::{Election, Indices, Movement};
use super::{gpu, leaders};
use crate::dtype::{DType, Numeric};
use crate::engine::site::{Form, Held, Site};
use crate::error::Result;
use crate::view::RawView;

/// Up to here the whole output in `f64` takes no more memory than the table and the lists do, and less time.
const MOST_CELLS_PER_INDEX: usize = 4;
/// The table counts in 32 bits.
const MOST_HASHED: usize = 1 << 30;

pub(crate) fn is_narrow_float(dtype: DType) -> bool {
    [DType::F16, DType::BF16, DType::F32].contains(&dtype)
}

/// What the kernels read terms of this dtype as, without loss where that can be had.
pub(super) fn term_dtype(dtype: DType) -> DType {
    if dtype.numeric().is_some_and(Numeric::fits_f32) { DType::F32 } else { DType::F64 }
}

/// The totals of the cells that a list names along one mode. Both views have an entry for each index.
pub(crate) struct Tally<'a> {
    pub mode: usize,
    pub indices: &'a Indices<'a>,
    /// In the output's dtype.
    pub cells: RawView,
    /// In `f64`. Terms are added to those of the leaders.
    pub totals: RawView,
}

impl Tally<'_> {
    /// Starts each total at its cell's value.
    ///
    /// # Safety
    /// As for the functions of a [`Site`], which can use all the views. They lie apart.
    pub(crate) unsafe fn begin(&self, site: &Site<'_>, dst: &RawView) -> Result {
        // SAFETY: the caller vouches for the views.
        unsafe {
            site.move_by_index(Movement::Take, &self.cells, dst, self.mode, self.indices)?;
            site.copy(&self.totals, &self.cells)
        }
    }

    /// Rounds the totals into `spare`, which is like the cells, and puts them back.
    ///
    /// # Safety
    /// As for [`Self::begin`].
    pub(crate) unsafe fn end(&self, site: &Site<'_>, dst: &RawView, leaders: &Indices<'_>, spare: &RawView) -> Result {
        // SAFETY: the caller vouches for the views.
        unsafe {
            site.copy(spare, &self.totals)?;
            site.move_by_index(Movement::Take, &self.cells, spare, self.mode, leaders)?;
            site.move_by_index(Movement::Put, dst, &self.cells, self.mode, self.indices)
        }
    }
}

impl<'a> Site<'a> {
    /// As [`Self::move_by_index`] adds. The terms have their [`term_dtype`], and the indices have been checked.
    pub(super) unsafe fn add_widely(
        &self,
        dst: &RawView,
        terms: &RawView,
        mode: usize,
        indices: &Indices<'_>,
    ) -> Result {
        let count = indices.len();
        if terms.is_empty() {
            return Ok(());
        }
        // SAFETY: all else is scratch memory, and every leader is below the count.
        unsafe {
            if dst.shape[mode] as usize / MOST_CELLS_PER_INDEX <= count || count > MOST_HASHED {
                let totals = self.saved(dst, DType::F64, Form::Strided)?;
                self.move_by_index(Movement::PutAdd, &totals.view, terms, mode, indices)?;
                return self.copy(dst, &totals.view);
            }
            let list = self.leaders(indices)?;
            let leaders = self.indices(&list.view, count, &[])?.trusted();
            let cells = self.like(terms, dst.dtype, Form::Strided)?;
            let totals = self.like(terms, DType::F64, Form::Strided)?;
            let spare = self.like(terms, dst.dtype, Form::Strided)?;
            let tally = Tally { mode, indices, cells: cells.view, totals: totals.view };
            tally.begin(self, dst)?;
            self.move_by_index(Movement::PutAdd, &tally.totals, terms, mode, &leaders)?;
            tally.end(self, dst, &leaders, &spare.view)
        }
    }

    /// For each entry, its leader as a `u32`. There are fewer than 2^32 - 1.
    pub(crate) unsafe fn leaders(&self, indices: &Indices<'_>) -> Result<Held<'a>> {
        let slots = (2 * indices.len()).next_power_of_two();
        let table = self.list(DType::U32, slots)?;
        let leaders = self.list(DType::U32, indices.len())?;
        let election = Election {
            indices,
            table: table.view.data.cast(),
            slot_bits: slots.ilog2(),
            leaders: leaders.view.data.cast(),
        };
        // SAFETY: both lists are new, and have the sizes that an election asks for.
        unsafe {
            self.zero(&table.view)?;
            match self.queue {
                Some(queue) => gpu::elect_leaders(queue, &election)?,
                None => leaders::elect_leaders(&election),
            }
        }
        Ok(leaders)
    }
}
