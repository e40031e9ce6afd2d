//! Sends and receives that are under way together, of any size and in any memory that the communicator reaches.

use super::{Group, Ticket};
use crate::cuda::Gpu;
use crate::device::{Device, DeviceKind};
use crate::error::{Result, ensure};

/// Bytes that the communicator reaches.
#[derive(Clone, Copy)]
pub(super) struct Payload {
    pub data: *mut u8,
    pub bytes: usize,
    pub device: Device,
}

struct Awaited {
    request: Ticket,
    from: usize,
    /// What it should get.
    bytes: usize,
}

/// Dropping it waits for them.
pub(super) struct Messages {
    group: Group,
    tag: u16,
    sends: Vec<Ticket>,
    receives: Vec<Awaited>,
    /// The first failure among those that have ended since the last wait.
    verdict: Result,
    /// Whose context the communicator needs.
    gpu: Option<Gpu>,
}

fn gpu_of(device: Device) -> Option<Gpu> {
    match device.kind {
        DeviceKind::CUDA => Gpu::new(device.id).ok(),
        DeviceKind::CUDA_MANAGED => Gpu::any().ok(),
        _ => None,
    }
}

/// Makes the call even if the context cannot be entered, since other processes are waiting for it.
fn in_context(gpu: Option<Gpu>, mut call: impl FnMut() -> Result) -> Result {
    let mut outcome = None;
    if let Some(gpu) = gpu {
        _ = gpu.enter(|| {
            outcome = Some(call());
            Ok(())
        });
    }
    outcome.unwrap_or_else(call)
}

impl Group {
    /// The parts of a region that each fit a message.
    fn pieces(&self, region: Payload) -> impl ExactSizeIterator<Item = Payload> + use<> {
        let largest = self.0.largest_message;
        (0..region.bytes).step_by(largest).map(move |start| Payload {
            data: region.data.wrapping_add(start),
            bytes: largest.min(region.bytes - start),
            ..region
        })
    }

    /// # Safety
    /// The region is valid, and nothing else uses it during the call.
    pub(super) unsafe fn broadcast_region(&self, root: usize, region: Payload) -> Result {
        // SAFETY: the piece lies within the caller's bytes.
        let broadcast = |piece: Payload| unsafe { self.communicator().broadcast(root, piece.data, piece.bytes) };
        in_context(gpu_of(region.device), || self.pieces(region).try_for_each(broadcast))
    }
}

impl Messages {
    pub(super) fn new(group: &Group, tag: u16) -> Self {
        Self { group: group.clone(), tag, sends: Vec::new(), receives: Vec::new(), verdict: Ok(()), gpu: None }
    }

    /// Afterwards, sending and receiving all of these regions allocates nothing.
    pub(super) fn reserve_for(&mut self, regions: impl Iterator<Item = Payload>) {
        let pieces = regions.map(|region| self.group.pieces(region).len()).sum();
        self.sends.reserve(pieces);
        self.receives.reserve(pieces);
    }

    /// Sends the first `used` bytes of a region, to a receive into a region of the same size. The number of messages
    /// does not depend on `used`, so the two sides match even if they differ on it.
    ///
    /// # Safety
    /// The region stays valid and unchanged until the messages have been waited for.
    pub(super) unsafe fn send(&mut self, to: usize, region: Payload, used: usize) -> Result {
        self.gpu = gpu_of(region.device).or(self.gpu);
        let mut left = used;
        in_context(self.gpu, || {
            for piece in self.group.pieces(region) {
                let bytes = piece.bytes.min(left);
                left -= bytes;
                // SAFETY: the piece lies within the bytes that the caller keeps unchanged.
                self.sends.push(unsafe { self.group.communicator().send(to, self.tag, piece.data, bytes, false) }?);
            }
            Ok(())
        })
    }

    /// Receives into a region, of which `expected` bytes should be filled.
    ///
    /// # Safety
    /// The region stays valid and unused until the messages have been waited for.
    pub(super) unsafe fn receive(&mut self, from: usize, region: Payload, expected: usize) -> Result {
        self.gpu = gpu_of(region.device).or(self.gpu);
        let mut left = expected;
        in_context(self.gpu, || {
            for piece in self.group.pieces(region) {
                let bytes = piece.bytes.min(left);
                left -= bytes;
                // SAFETY: the piece lies within the bytes that the caller leaves unused.
                let request = unsafe { self.group.communicator().receive(from, self.tag, piece.data, piece.bytes) }?;
                self.receives.push(Awaited { request, from, bytes });
            }
            Ok(())
        })
    }

    /// Waits for all of them, even after one has failed.
    pub(super) fn wait(&mut self) -> Result {
        self.advance(true);
        std::mem::replace(&mut self.verdict, Ok(()))
    }

    /// Ends those that have completed, or with `wait` all. Returns whether none is left.
    pub(super) fn advance(&mut self, wait: bool) -> bool {
        if !self.is_idle() {
            _ = in_context(self.gpu, || {
                self.end_completed(wait);
                Ok(())
            });
        }
        self.is_idle()
    }

    fn is_idle(&self) -> bool {
        self.sends.is_empty() && self.receives.is_empty()
    }

    fn end_completed(&mut self, wait: bool) {
        // SAFETY: each request was started here, and leaves its list when it has completed or failed.
        let complete = |request| unsafe { self.group.communicator().complete(request, wait) };
        let check = |&Awaited { request, from, bytes }: &Awaited| {
            let Some(got) = complete(request)?.or(wait.then_some(0)) else { return Ok(false) };
            ensure!(got == bytes, Transport, "rank {from} sent {got} bytes instead of {bytes}: its call failed");
            Ok(true)
        };
        let mut goes_on = |has_ended: Result<bool>| match has_ended {
            Ok(has_ended) => !has_ended,
            Err(error) => {
                self.verdict = std::mem::replace(&mut self.verdict, Ok(())).and(Err(error));
                false
            }
        };
        self.receives.retain(|awaited| goes_on(check(awaited)));
        self.sends.retain(|&request| goes_on(complete(request).map(|bytes| wait || bytes.is_some())));
    }
}

impl Drop for Messages {
    fn drop(&mut self) {
        _ = self.wait();
    }
}
