//! A communicator whose processes are threads. A send leaves a copy in the receiver's mailbox.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};
use std::time::{Duration, Instant};

use aether::{Communicator, Group, Result, Ticket};

use crate::meter::{charge, free_of_charge};

/// A thread that has nothing to do makes way for the others.
const NAP: Duration = Duration::from_millis(2);
/// If one thread fails, the others would wait for ever.
const PATIENCE: Duration = Duration::from_secs(120);

struct Letter {
    from: usize,
    tag: u16,
    bytes: Vec<u8>,
    taken: Arc<AtomicBool>,
}

struct World {
    mailboxes: Vec<Mutex<Vec<Letter>>>,
    /// What each process brings to a collective.
    offers: Mutex<Vec<Vec<i64>>>,
    meeting: Barrier,
    barriers_started: AtomicUsize,
    start: Instant,
}

enum Pending {
    Send { taken: Arc<AtomicBool>, confirmed: bool },
    Receive { from: usize, tag: u16, address: usize, room: usize },
    Barrier { arrivals: usize },
}

struct Process {
    world: Arc<World>,
    rank: usize,
    pending: Mutex<HashMap<Ticket, Pending>>,
    tickets: AtomicUsize,
    barriers: AtomicUsize,
}

/// Runs `body` on each process of a new group.
pub(crate) fn run<T: Send>(size: usize, body: fn(&Group) -> Result<T>) -> Result<Vec<T>> {
    let world = Arc::new(World {
        mailboxes: (0..size).map(|_| Mutex::default()).collect(),
        offers: Mutex::new(vec![Vec::new(); size]),
        meeting: Barrier::new(size),
        barriers_started: 0.into(),
        start: Instant::now(),
    });
    std::thread::scope(|scope| {
        let spawn = |rank| {
            let process = Process {
                world: world.clone(),
                rank,
                pending: Mutex::default(),
                tickets: 0.into(),
                barriers: 0.into(),
            };
            scope.spawn(move || body(&Group::new(process)?))
        };
        let threads: Vec<_> = (0..size).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

impl Process {
    fn start(&self, request: Pending) -> Result<Ticket> {
        let ticket = self.tickets.fetch_add(1, SeqCst) as Ticket;
        free_of_charge(|| self.pending.lock().unwrap().insert(ticket, request));
        Ok(ticket)
    }

    fn progress(&self, request: &Pending) -> Option<usize> {
        match *request {
            Pending::Send { ref taken, confirmed } => (!confirmed || taken.load(SeqCst)).then_some(0),
            Pending::Barrier { arrivals } => (self.world.barriers_started.load(SeqCst) >= arrivals).then_some(0),
            Pending::Receive { from, tag, address, room } => {
                let mut mailbox = self.world.mailboxes[self.rank].lock().unwrap();
                let position = mailbox.iter().position(|letter| letter.from == from && letter.tag == tag)?;
                let letter = mailbox.remove(position);
                assert!(letter.bytes.len() <= room);
                // SAFETY: the receive has this room.
                unsafe { (address as *mut u8).copy_from(letter.bytes.as_ptr(), letter.bytes.len()) };
                letter.taken.store(true, SeqCst);
                Some(letter.bytes.len())
            }
        }
    }

    /// Shows `read` what all processes have offered.
    fn meet<T>(&self, offer: &[i64], read: impl FnOnce(&[Vec<i64>]) -> T) -> T {
        charge(|cost| {
            cost.collectives += 1;
            cost.collective_bytes += size_of_val(offer);
        });
        free_of_charge(|| {
            self.world.offers.lock().unwrap()[self.rank] = offer.to_vec();
            self.world.meeting.wait();
            let value = read(&self.world.offers.lock().unwrap());
            self.world.meeting.wait();
            value
        })
    }
}

// SAFETY: a receive is checked against its room, and no memory is touched after a request has completed.
unsafe impl Communicator for Process {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.world.mailboxes.len()
    }

    unsafe fn send(&self, to: usize, tag: u16, data: *const u8, bytes: usize, confirmed: bool) -> Result<Ticket> {
        charge(|cost| {
            cost.messages += 1;
            cost.bytes_sent += bytes;
        });
        free_of_charge(|| {
            // SAFETY: passed on from the caller.
            let bytes = unsafe { std::slice::from_raw_parts(data, bytes) }.to_vec();
            let taken = Arc::<AtomicBool>::default();
            self.world.mailboxes[to].lock().unwrap().push(Letter { from: self.rank, tag, bytes, taken: taken.clone() });
            self.start(Pending::Send { taken, confirmed })
        })
    }

    unsafe fn receive(&self, from: usize, tag: u16, data: *mut u8, room: usize) -> Result<Ticket> {
        self.start(Pending::Receive { from, tag, address: data as usize, room })
    }

    fn probe(&self, tag: u16) -> Result<Option<usize>> {
        let mailbox = self.world.mailboxes[self.rank].lock().unwrap();
        Ok(mailbox.iter().find(|letter| letter.tag == tag).map(|letter| letter.from))
    }

    fn barrier(&self) -> Result<Ticket> {
        charge(|cost| cost.collectives += 1);
        self.world.barriers_started.fetch_add(1, SeqCst);
        self.start(Pending::Barrier { arrivals: (self.barriers.fetch_add(1, SeqCst) + 1) * self.size() })
    }

    unsafe fn complete(&self, ticket: Ticket, wait: bool) -> Result<Option<usize>> {
        let mut pending = self.pending.lock().unwrap();
        loop {
            if let Some(bytes) = self.progress(&pending[&ticket]) {
                pending.remove(&ticket);
                return Ok(Some(bytes));
            }
            assert!(self.world.start.elapsed() < PATIENCE, "rank {} waits in vain", self.rank);
            std::thread::sleep(NAP);
            if !wait {
                return Ok(None);
            }
        }
    }

    fn maximum(&self, values: &mut [i64]) -> Result {
        let maxima: Vec<i64> = self.meet(values, |offers| {
            let maximum_at = |k: usize| offers.iter().map(|offer| offer[k]).fold(i64::MIN, i64::max);
            (0..offers[0].len()).map(maximum_at).collect()
        });
        values.copy_from_slice(&maxima);
        Ok(())
    }

    fn running_sum(&self, value: i64) -> Result<i64> {
        Ok(self.meet(&[value], |offers| offers[..=self.rank].iter().map(|offer| offer[0]).sum()))
    }

    unsafe fn broadcast(&self, root: usize, data: *mut u8, bytes: usize) -> Result {
        self.meet(&[data as i64], |offers| {
            // SAFETY: passed on from the callers; the root's bytes stay as they are until all have met again.
            unsafe { data.copy_from(offers[root][0] as *const u8, bytes) }
        });
        Ok(())
    }
}
