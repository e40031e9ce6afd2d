//! The old blocks of queued moves and exchanges, which a transfer may still be reading.

use std::collections::VecDeque;

use crate::cuda::{Event, GpuSet, Order, Queue, Stream};
use crate::error::{ErrorKind, Result};
use crate::memory::Chunk;

/// A call that would leave more than this many transfers unfinished waits for the oldest.
const MOST_IN_FLIGHT: usize = 4;

#[derive(Default)]
pub(super) struct Retired {
    /// Oldest first, each with the event that ends its transfers.
    in_flight: VecDeque<(Vec<Chunk>, Event)>,
    /// A graph may read these at any time, or the driver gave no event. They stay for the array's life.
    kept: Vec<Chunk>,
}

impl Retired {
    /// Takes the blocks that the transfers just made under `order` were reading.
    pub(super) fn add(&mut self, blocks: Vec<Chunk>, order: Order<'_>) {
        if order.host_only {
            return;
        }
        if order.blocking && self.in_flight.is_empty() {
            return;
        }
        if order.stream.is_capturing() {
            return self.kept.extend(blocks);
        }
        if !order.blocking {
            match end_of_transfers(&blocks, order.stream) {
                Ok(end) => self.in_flight.push_back((blocks, end)),
                // With no driver there is no stream, so a transport has nowhere to queue a copy.
                Err(error) if error.kind() == ErrorKind::NoCuda => {}
                Err(_) => self.kept.extend(blocks),
            }
        }
        while self.oldest_has_ended()
            && let Some((mut blocks, _)) = self.in_flight.pop_front()
        {
            blocks.iter_mut().for_each(Chunk::mark_idle);
        }
    }

    fn oldest_has_ended(&self) -> bool {
        match self.in_flight.front() {
            Some((_, end)) if self.in_flight.len() > MOST_IN_FLIGHT => end.await_completion().is_ok(),
            Some((_, end)) => end.is_complete().unwrap_or(false),
            None => false,
        }
    }
}

/// A default stream stands for that of each block's GPU too, where the caller's transport may have queued its copy.
fn end_of_transfers(blocks: &[Chunk], stream: Stream<'_>) -> Result<Event> {
    if stream.is_default() {
        for gpu in GpuSet::of(blocks.iter().map(Chunk::device))? {
            stream.wait(&Queue::new(gpu, stream).mark()?)?;
        }
    }
    stream.record()
}
