//! The tags of messages. Each halo has its own, so that several can be under way in any order.

use std::collections::BTreeSet;

use super::Group;
use crate::error::{Result, error};
use crate::fork::lock;

/// For data in a collective call.
pub(super) const DATA_TAG: u16 = 0;
/// For the notes by which processes find their senders.
pub(super) const NOTE_TAG: u16 = 1;
const FIRST_HALO_TAG: u16 = 2;
/// MPI promises no more than 32,768 tags.
const HALO_TAGS: u16 = 32_000;

#[derive(Default)]
pub(super) struct Tags {
    /// Those of this process's halos.
    in_use: BTreeSet<u16>,
    /// Where the search goes on. It is the same on all processes.
    turn: u16,
}

/// A halo's tag, which is free again when this is dropped.
pub(super) struct Lease {
    group: Group,
    pub tag: u16,
}

impl Group {
    /// Finds the next tag that no process has in use. It is collective, since processes free their halos when they
    /// like.
    pub(super) fn lease_tag(&self) -> Result<Lease> {
        let mut tags = lock(&self.0.tags);
        for _ in 0..HALO_TAGS {
            let tag = FIRST_HALO_TAG + tags.turn;
            tags.turn = (tags.turn + 1) % HALO_TAGS;
            let mut anywhere = [tags.in_use.contains(&tag).into(), tags.in_use.len() as i64];
            self.communicator().maximum(&mut anywhere)?;
            let [is_in_use, most_halos] = anywhere;
            if most_halos == i64::from(HALO_TAGS) {
                break;
            }
            if is_in_use == 0 {
                tags.in_use.insert(tag);
                return Ok(Lease { group: self.clone(), tag });
            }
        }
        Err(error!(Overflow, "a group has at most {HALO_TAGS} halos at a time"))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.group.0.tags).in_use.remove(&self.tag);
    }
}
