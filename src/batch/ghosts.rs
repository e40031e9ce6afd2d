//! Which samples are ghosts: copies that a halo has appended, and that must never become real.
//!
//! While a batch may have ghosts, its store has a *mark* for each sample, 1 for an owned one and 0 for a ghost. The marks
//! move as one more column does, so they are right after any reorder, also one that a graph replays.

use std::ops::Range;

use super::{Batch, Ghosts, Holdings};
use crate::cuda::Order;
use crate::device::Device;
use crate::engine::Site;
use crate::error::{Result, ensure};
use crate::view::RawView;

const OWNED: u8 = 1;
const GHOST: u8 = 0;

/// What the samples that are appended are.
#[derive(Clone, Copy)]
pub(crate) enum Newcomers<'a> {
    Owned,
    Ghosts,
    /// As these marks say.
    Marked(&'a RawView),
}

impl Batch {
    pub(super) fn may_have_ghosts(&self) -> bool {
        self.ghosts != Ghosts::None
    }

    /// Where the owned samples end and the ghosts begin, unless they may be mixed.
    pub(crate) fn first_ghost(&self) -> Option<usize> {
        match self.ghosts {
            Ghosts::None => Some(self.len),
            Ghosts::From(first) => Some(first),
            Ghosts::Anywhere => None,
        }
    }

    /// The marks of all samples, if there may be ghosts.
    pub(crate) fn marks(&self) -> Result<Option<RawView>> {
        self.may_have_ghosts().then(|| self.store.marks(0..self.len)).transpose()
    }

    /// The same if they may be mixed with the owned samples, so that only the marks tell them apart.
    pub(crate) fn mixed_marks(&self) -> Result<Option<RawView>> {
        Ok(self.marks()?.filter(|_| self.first_ghost().is_none()))
    }

    /// Marks the samples that are about to be appended, in the store that will have them.
    ///
    /// # Safety
    /// The store has marks and room, and is this batch's or a copy of it. The newcomers' marks are valid memory.
    pub(super) unsafe fn mark(
        &self,
        site: &Site<'_>,
        store: &Holdings,
        room: Range<usize>,
        newcomers: Newcomers<'_>,
    ) -> Result {
        let room = store.marks(room)?;
        // SAFETY: only marks that mean nothing yet are written.
        unsafe {
            if !self.may_have_ghosts() {
                site.fill(&store.marks(0..self.len)?, &[OWNED])?;
            }
            match newcomers {
                Newcomers::Owned => site.fill(&room, &[OWNED]),
                Newcomers::Ghosts => site.fill(&room, &[GHOST]),
                Newcomers::Marked(marks) => site.copy(&room, marks),
            }
        }
    }

    /// Like [`Self::grown`], for `count` ghosts that [`Self::commit_ghosts`] will take in. The order blocks.
    pub(crate) fn room_for_ghosts(&mut self, count: usize, order: Order<'_>) -> Result<Option<Holdings>> {
        let room = self.len..self.len + count;
        let mut grown = self.grown(room.end, order)?;
        if count > 0 {
            grown.as_mut().unwrap_or(&mut self.store).add_marks(order)?;
            let store = grown.as_ref().unwrap_or(&self.store);
            // SAFETY: the store has just been given both.
            Site::run(&[self.device()], order, |site| unsafe { self.mark(site, store, room, Newcomers::Ghosts) })?;
        }
        Ok(grown)
    }

    /// The earlier samples stay as they are, and so does the stamp: an earlier halo still holds.
    pub(crate) fn commit_ghosts(&mut self, grown: Option<Holdings>, count: usize) {
        let ghosts = if count > 0 && !self.may_have_ghosts() { Ghosts::From(self.len) } else { self.ghosts };
        let may_move = grown.is_none() && self.store.is_in_graph;
        let stamp = self.stamp;
        self.commit(grown, self.len + count, if may_move { ghosts.mixed() } else { ghosts });
        self.stamp = stamp;
    }

    /// The number of owned samples among the first `count`.
    fn owned_among(&self, count: usize, order: Order<'_>) -> Result<usize> {
        match self.ghosts {
            Ghosts::None => Ok(count),
            Ghosts::From(first) => Ok(first.min(count)),
            Ghosts::Anywhere => {
                let marks = self.store.marks(0..count)?;
                let order = Order { blocking: true, ..order };
                // SAFETY: the batch is borrowed, and the call blocks.
                Site::run(&[self.device(), Device::CPU], order, |site| unsafe { site.sum_of(&marks) })
            }
        }
    }

    /// The number of samples that are not ghosts. Once samples have moved among the ghosts it counts them, and blocks.
    pub fn owned(&self, order: Order<'_>) -> Result<usize> {
        self.owned_among(self.len, order).map_err(self.blame("Batch::owned"))
    }

    /// Drops the samples beyond `len`, unless that would lose an owned one in favour of a ghost.
    pub(super) fn truncate(&mut self, len: usize, order: Order<'_>) -> Result {
        let kept = self.owned_among(len, order)?;
        let ghosts = if kept == len {
            Ghosts::None
        } else {
            let lost = self.owned_among(self.len, order)? - kept;
            ensure!(
                lost == 0,
                InvalidArgument,
                "a resize to {len} would drop {lost} owned samples and keep {} ghosts; drop the ghosts first",
                len - kept
            );
            self.ghosts
        };
        self.commit(None, len, ghosts);
        Ok(())
    }

    /// Drops the ghosts, wherever they are. The owned samples keep their order. It always blocks.
    pub fn drop_ghosts(&mut self, order: Order<'_>) -> Result {
        match self.ghosts {
            Ghosts::None => {}
            Ghosts::From(first) => self.commit(None, first, Ghosts::None),
            // SAFETY: the marks are this batch's.
            Ghosts::Anywhere => unsafe { self.keep_raw(&self.store.marks(0..self.len)?, order) }?,
        }
        self.ghosts = Ghosts::None;
        Ok(())
    }

    /// A copy of the owned samples, if those may not be all. It blocks.
    pub(crate) fn without_ghosts(&self, order: Order<'_>) -> Result<Option<Self>> {
        if !self.may_have_ghosts() {
            return Ok(None);
        }
        let mut copy = self.copy_to(self.device(), Order { blocking: true, ..order })?;
        copy.drop_ghosts(order).map(|()| Some(copy))
    }
}
