//! Copies or moves chosen samples from one batch to another.
//!
//! The work runs where the source is, so that only the chosen samples cross a bus. They are taken into the room behind
//! the target's samples, which does not count them yet. A move then drops them from the source, and only when that has
//! succeeded does the target take them in. So a failure at any step changes neither batch.

use super::Batch;
use super::criteria::{Choice, Chosen};
use super::ghosts::Newcomers;
use super::grow::{Extension, Samples};
use crate::cuda::Order;
use crate::device::Device;
use crate::dtype::DType;
use crate::engine::{Held, Indices, Movement, Site, check_cast};
use crate::error::{Error, Result, error};
use crate::memory::Chunk;
use crate::trace::{self, Span};
use crate::view::{RawView, View};

/// The checked indices of a choice.
struct Picks<'a> {
    indices: Indices<'a>,
}

// Each function has the condition of a site's.
impl<'a> Picks<'a> {
    /// They stay as they are while `outputs` are written.
    unsafe fn new(site: &Site<'a>, choice: &Choice, samples: usize, outputs: &[&RawView]) -> Result<Self> {
        // SAFETY: the choice has been checked, and a mask's true entries are among the samples.
        unsafe {
            match choice {
                Choice::Indices(list) => {
                    let mut indices = site.indices(list, samples, outputs)?;
                    site.check(&mut indices)?;
                    Ok(Self { indices })
                }
                Choice::Mask(mask) => Ok(Self { indices: site.true_entries(mask)? }),
            }
        }
    }

    /// The marks of the picked samples, if one of those is a ghost.
    unsafe fn marks(&self, site: &Site<'a>, all: Option<&RawView>) -> Result<Option<Held<'a>>> {
        let Some(all) = all else { return Ok(None) };
        let marks = site.list(DType::U8, self.indices.len())?;
        // SAFETY: the list is new, and has a mark for each index.
        let owned = unsafe {
            site.take_checked(&marks.view, all, 0, &self.indices)?;
            site.sum_of(&marks.view)?
        };
        Ok((owned < self.indices.len()).then_some(marks))
    }

    /// Writes 0 for each picked sample and 1 for each other. Returns how many distinct ones are picked.
    unsafe fn strike_out(&self, site: &Site<'a>, stayers: &RawView) -> Result<usize> {
        let samples = stayers.shape[0] as usize;
        let mask = site.list(DType::U8, samples)?;
        let zero = site.list(DType::U8, 1)?;
        let zeroes = zero.view.broadcast(&[self.indices.len() as i64])?;
        // SAFETY: both lists are new, and the indices are among the samples.
        unsafe {
            site.fill(&mask.view, &[1])?;
            site.zero(&zero.view)?;
            site.move_by_index(Movement::Put, &mask.view, &zeroes, 0, &self.indices)?;
            site.copy(stayers, &mask.view)?;
            Ok(samples - site.sum_of(&mask.view)?)
        }
    }
}

/// The error for a list of valid indices of which one comes twice. The order blocks.
fn name_duplicate(list: View<'_>, order: Order<'_>) -> Result<Error> {
    let count = list.shape()[0] as usize;
    let mut memory = Chunk::zeroed(Device::CPU, count.saturating_mul(size_of::<u64>()))?;
    let mut copy = memory.view_mut(DType::U64, &[count])?;
    copy.copy_from(list, order)?;
    let indices = copy.into_slice::<u64>()?;
    indices.sort_unstable();
    let pair = indices.windows(2).find(|pair| pair[0] == pair[1]);
    let index = pair.ok_or_else(|| error!(InvalidArgument, "the indices changed during the call"))?[0];
    Ok(error!(InvalidArgument, "index {index} comes twice, and a sample can move only once"))
}

impl Batch {
    fn choice_of(&self, chosen: Chosen<'_>) -> Result<Choice> {
        match chosen {
            Chosen::Indices(list) => Ok(Choice::Indices(*list.raw())),
            Chosen::Mask(mask) => Ok(Choice::Mask(*mask.raw())),
            Chosen::Column(name) => self.scalars(name).map(Choice::Mask),
        }
    }

    /// Appends copies of chosen samples of a batch on any device, as [`Self::append`] does of all. An index may come
    /// more than once. It always blocks.
    pub fn append_chosen(&mut self, other: &Self, chosen: Chosen<'_>, order: Order<'_>) -> Result {
        let samples = self.matching(other, "Batch::append_chosen")?;
        let choice = other.choice_of(chosen).map_err(self.blame("Batch::append_chosen"))?;
        // SAFETY: the other batch and the list are borrowed.
        unsafe { self.append_choice(&samples, &choice, order) }
    }

    /// # Safety
    /// The batch that the samples are from, which may be this one, has not changed since. The list is valid memory, which
    /// may be a column of either.
    pub(crate) unsafe fn append_choice(&mut self, samples: &Samples, choice: &Choice, order: Order<'_>) -> Result {
        let order = Order { blocking: true, ..order };
        // SAFETY: the caller vouches for both.
        let fetched = unsafe { self.fetch(samples, choice, None, order) };
        let extension = fetched.map_err(self.blame("Batch::append_chosen"))?;
        self.commit_extension(extension);
        Ok(())
    }

    /// Like [`Self::append_chosen`], and drops those samples from the other batch as [`Self::keep`] would. No index may
    /// come twice. A failure changes neither batch.
    pub fn move_chosen(&mut self, other: &mut Self, chosen: Chosen<'_>, order: Order<'_>) -> Result {
        let choice = other.choice_of(chosen).map_err(self.blame("Batch::move_chosen"))?;
        // SAFETY: the list is borrowed, or is a column of the other batch.
        unsafe { self.move_choice(other, &choice, order) }
    }

    /// # Safety
    /// The list is valid memory, which may be a column of either batch.
    pub(crate) unsafe fn move_choice(&mut self, other: &mut Self, choice: &Choice, order: Order<'_>) -> Result {
        let blame = self.blame("Batch::move_chosen");
        let order = Order { blocking: true, ..order };
        let mut run = || {
            let samples = self.matching(other, "Batch::move_chosen")?;
            let device = if other.device().is_cuda() { other.device() } else { Device::CPU };
            let mut memory = Chunk::for_call(device, other.len, order)?;
            let stayers = *memory.view_mut(DType::U8, &[other.len])?.raw();
            // SAFETY: both batches are borrowed, the caller vouches for the list, and `fetch` writes all the stayers.
            let extension = unsafe {
                let extension = self.fetch(&samples, choice, Some(&stayers), order)?;
                other.keep_raw(&stayers, order)?;
                extension
            };
            self.commit_extension(extension);
            Ok(())
        };
        run().map_err(blame)
    }

    /// Writes the chosen samples behind this batch's. For a move, it also writes the mask of the `stayers`.
    ///
    /// # Safety
    /// As for [`Self::append_choice`]. The order blocks.
    unsafe fn fetch(
        &mut self,
        samples: &Samples,
        choice: &Choice,
        stayers: Option<&RawView>,
        order: Order<'_>,
    ) -> Result<Extension> {
        choice.check(samples.count)?;
        self.check_items(samples)?;
        let list = choice.list();
        let own_block = self.store.block_under(list)?;
        let (dst, src) = (self.device(), samples.columns[0].device);
        // SAFETY: the caller vouches for the samples and the list; the room lies behind all of this batch's samples.
        Site::run(&[src, dst, list.device], order, |site| unsafe {
            let picks = Picks::new(site, choice, samples.count, own_block.as_ref().as_slice())?;
            let count = picks.indices.len();
            if let Some(stayers) = stayers
                && picks.strike_out(site, stayers)? < count
            {
                return Err(name_duplicate(View::trusted(*list), order)?);
            }
            let marks = picks.marks(site, samples.marks.as_ref())?;
            let newcomers = marks.as_ref().map_or(Newcomers::Owned, |marks| Newcomers::Marked(&marks.view));
            let extension = self.make_room(count, newcomers, order)?;
            let _span = trace::begin(|| Span { operation: c"take", dst, src, bytes: count * self.sample_bytes() });
            let room = self.open_room(site, &extension, newcomers)?;
            for (to, from) in room.iter().zip(&samples.columns) {
                site.take_checked(to, from, from.rank() - 1, &picks.indices)?;
            }
            Ok(extension)
        })
    }

    /// Fails unless each column of the samples has the shape of this batch's, and can be cast to it.
    fn check_items(&self, samples: &Samples) -> Result {
        for (column, source) in self.columns.iter().zip(&samples.columns) {
            let fits = column.item.samples_in(source).and_then(|_| check_cast(column.item.view_dtype()?, source.dtype));
            fits.map_err(|error| error.about("column", column.name()))?;
        }
        Ok(())
    }
}
