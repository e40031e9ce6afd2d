//! The communicator of a group of one process, which needs no MPI.

use std::sync::Mutex;

use super::{Communicator, Group, Ticket};
use crate::error::{Result, ensure, error};
use crate::fork::lock;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Send,
    Receive,
}

struct Request {
    ticket: Ticket,
    kind: Kind,
    tag: u16,
    address: usize,
    /// Those of a send; for a receive its room, and then what it got.
    bytes: usize,
    is_matched: bool,
}

/// A request waits for the first of the other kind with its tag, and the later of the two copies the bytes.
#[derive(Default)]
struct Alone(Mutex<Vec<Request>>);

/// A barrier has nobody to wait for.
const BARRIER: Ticket = 0;

impl Group {
    /// This process by itself. A serial program uses it where a parallel one has its communicator.
    pub fn alone() -> Result<Self> {
        Self::new(Alone::default())
    }
}

impl Alone {
    /// # Safety
    /// As for a send or a receive.
    unsafe fn start(&self, kind: Kind, tag: u16, data: *const u8, bytes: usize) -> Result<Ticket> {
        let mut requests = lock(&self.0);
        let ticket = requests.last().map_or(BARRIER, |last| last.ticket) + 1;
        let mut own = Request { ticket, kind, tag, address: data.expose_provenance(), bytes, is_matched: false };
        if let Some(other) =
            requests.iter_mut().find(|other| !other.is_matched && other.kind != kind && other.tag == tag)
        {
            let (send, receive) = if kind == Kind::Send { (&mut own, other) } else { (other, &mut own) };
            ensure!(send.bytes <= receive.bytes, Transport, "a message is longer than its receive");
            let to = std::ptr::with_exposed_provenance_mut::<u8>(receive.address);
            // SAFETY: neither request has completed, so their owners keep the bytes, and they fit.
            unsafe { to.copy_from(std::ptr::with_exposed_provenance(send.address), send.bytes) };
            receive.bytes = send.bytes;
            receive.is_matched = true;
            send.is_matched = true;
        }
        requests.push(own);
        Ok(ticket)
    }
}

// SAFETY: memory is touched only when two open requests meet, and within the receive's room.
unsafe impl Communicator for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    unsafe fn send(&self, _: usize, tag: u16, data: *const u8, bytes: usize, _: bool) -> Result<Ticket> {
        // SAFETY: the conditions are the same.
        unsafe { self.start(Kind::Send, tag, data, bytes) }
    }

    unsafe fn receive(&self, _: usize, tag: u16, data: *mut u8, bytes: usize) -> Result<Ticket> {
        // SAFETY: the conditions are the same.
        unsafe { self.start(Kind::Receive, tag, data, bytes) }
    }

    fn probe(&self, tag: u16) -> Result<Option<usize>> {
        let is_waiting = |request: &Request| request.kind == Kind::Send && request.tag == tag && !request.is_matched;
        Ok(lock(&self.0).iter().any(is_waiting).then_some(0))
    }

    fn barrier(&self) -> Result<Ticket> {
        Ok(BARRIER)
    }

    unsafe fn complete(&self, ticket: Ticket, wait: bool) -> Result<Option<usize>> {
        let mut requests = lock(&self.0);
        let Some(place) = requests.iter().position(|request| request.ticket == ticket) else { return Ok(Some(0)) };
        if !requests[place].is_matched && !wait {
            return Ok(None);
        }
        let ended = requests.remove(place);
        ended.is_matched.then_some(Some(ended.bytes)).ok_or_else(|| error!(Transport, "a message has no other end"))
    }

    fn maximum(&self, _: &mut [i64]) -> Result {
        Ok(())
    }

    fn running_sum(&self, value: i64) -> Result<i64> {
        Ok(value)
    }

    unsafe fn broadcast(&self, _: usize, _: *mut u8, _: usize) -> Result {
        Ok(())
    }
}
