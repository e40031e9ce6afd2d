//! Finds out who will send to this process, when only the senders know.
//!
//! This is the NBX protocol of Hoefler, Siebert and Lumsdaine (2010). Each process sends a note to each of its
//! receivers, with a send that completes only when the note has been taken. It takes notes as they come, and starts a
//! barrier once its own have completed. When the barrier completes, every note has been taken. Its work grows with the
//! neighbours, not with the group.

use super::Group;
use super::routes::Share;
use super::tags::NOTE_TAG;
use crate::error::Result;

impl Group {
    /// Returns the shares of those who send to this process, by rank.
    ///
    /// The processes must agree on something between two calls, or a quick one's next notes would be taken for this
    /// call's.
    pub(super) fn discover(&self, outgoing: &[Share]) -> Result<Vec<Share>> {
        let communicator = self.communicator();
        // After a failure the sends may still be under way, so the notes are then leaked.
        let notes = std::mem::ManuallyDrop::new(outgoing.iter().map(|share| share.samples).collect::<Vec<_>>());
        let send = |(share, note): (&Share, &usize)| {
            // SAFETY: the notes outlive the requests.
            unsafe {
                communicator.send(share.peer, NOTE_TAG, std::ptr::from_ref(note).cast(), size_of::<usize>(), true)
            }
        };
        let mut untaken = outgoing.iter().zip(notes.iter()).map(send).collect::<Result<Vec<_>>>()?;
        // SAFETY: a request is forgotten once it has completed.
        let has_completed = |request| unsafe { communicator.complete(request, false) }.map(|bytes| bytes.is_some());

        let mut incoming = Vec::new();
        let mut barrier = None;
        loop {
            if let Some(peer) = communicator.probe(NOTE_TAG)? {
                incoming.push(Share { peer, samples: self.take_note(peer)? });
            } else if let Some(&request) = untaken.last() {
                if has_completed(request)? {
                    untaken.pop();
                }
            } else if let Some(request) = barrier {
                if has_completed(request)? {
                    break;
                }
            } else {
                barrier = Some(communicator.barrier()?);
            }
        }
        drop(std::mem::ManuallyDrop::into_inner(notes));
        incoming.sort_by_key(|share| share.peer);
        Ok(incoming)
    }

    fn take_note(&self, from: usize) -> Result<usize> {
        let mut note = 0usize;
        // SAFETY: the note is a live local until the request has completed.
        unsafe {
            let request = self.communicator().receive(from, NOTE_TAG, (&raw mut note).cast(), size_of::<usize>())?;
            self.communicator().complete(request, true)?;
        }
        Ok(note)
    }
}
