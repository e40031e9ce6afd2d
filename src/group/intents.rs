//! Lets the neighbours of a halo find out whether they mean the same by a round.
//!
//! Each sends every neighbour a note of its direction and its columns, ahead of the data. Nobody waits for the notes
//! before the finish, so they cost no round trip.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::halo::Way;
use super::messages::{Messages, Payload};
use super::parcels::Manifest;
use crate::device::Device;
use crate::error::{Result, ensure};

/// All zeroes after a start that failed, which the empty data then tells.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Intent {
    way: u64,
    columns: u64,
}

impl Intent {
    pub(super) fn new(way: Way, manifest: &Manifest) -> Self {
        let mut hasher = DefaultHasher::new();
        manifest.hash(&mut hasher);
        Self { way: 1 + way as u64, columns: hasher.finish() }
    }
}

pub(super) struct Intents {
    peers: Vec<usize>,
    /// Our own, and then that of each peer. They stay where they are when the halo moves.
    notes: Vec<Intent>,
}

impl Intents {
    pub(super) fn new(peers: Vec<usize>) -> Self {
        Self { notes: vec![Intent::default(); 1 + peers.len()], peers }
    }

    /// One for each peer.
    pub(super) fn regions(&mut self) -> impl Iterator<Item = Payload> + use<> {
        let first = self.notes.as_mut_ptr();
        (1..self.notes.len()).map(move |index| region_of(first.wrapping_add(index)))
    }

    /// # Safety
    /// No earlier note is under way, and the messages are waited for before `self` is used again or dropped.
    pub(super) unsafe fn trade(&mut self, own: Intent, messages: &mut Messages) -> Result {
        self.notes.fill(own);
        let own = region_of(self.notes.as_mut_ptr());
        for (theirs, &peer) in self.regions().zip(&self.peers) {
            // SAFETY: the caller keeps the notes as they are.
            unsafe {
                messages.receive(peer, theirs, theirs.bytes)?;
                messages.send(peer, own, own.bytes)?;
            }
        }
        Ok(())
    }

    /// Once the notes have arrived.
    pub(super) fn check(&self) -> Result {
        let own = self.notes[0];
        let started = self.peers.iter().zip(&self.notes[1..]).filter(|(_, theirs)| **theirs != Intent::default());
        for (peer, theirs) in started {
            ensure!(theirs.way == own.way, Transport, "rank {peer} started the other direction");
            ensure!(theirs.columns == own.columns, Transport, "rank {peer} chose other columns");
        }
        Ok(())
    }
}

fn region_of(note: *mut Intent) -> Payload {
    Payload { data: note.cast(), bytes: size_of::<Intent>(), device: Device::CPU }
}
