//! Blocking messages of host bytes, as steps of a collective call.

use super::Group;
use super::messages::{Messages, Payload};
use super::tags::DATA_TAG;
use crate::device::Device;
use crate::error::Result;

fn payload(bytes: *const [u8]) -> Payload {
    Payload { data: bytes.cast_mut().cast(), bytes: bytes.len(), device: Device::CPU }
}

impl Group {
    pub(crate) fn send_bytes(&self, to: usize, bytes: &[u8]) -> Result {
        let mut messages = Messages::new(self, DATA_TAG);
        // SAFETY: the bytes are borrowed until the wait, and a send only reads.
        unsafe { messages.send(to, payload(bytes), bytes.len()) }?;
        messages.wait()
    }

    /// The sender has exactly as many.
    pub(crate) fn receive_bytes(&self, from: usize, bytes: &mut [u8]) -> Result {
        let mut messages = Messages::new(self, DATA_TAG);
        let room = payload(std::ptr::from_mut(bytes));
        // SAFETY: the bytes are borrowed for writing until the wait.
        unsafe { messages.receive(from, room, room.bytes) }?;
        messages.wait()
    }

    pub(crate) fn send_count(&self, to: usize, count: usize) -> Result {
        self.send_bytes(to, &count.to_le_bytes())
    }

    pub(crate) fn receive_count(&self, from: usize) -> Result<usize> {
        let mut bytes = [0; size_of::<usize>()];
        self.receive_bytes(from, &mut bytes).map(|()| usize::from_le_bytes(bytes))
    }

    /// The root's bytes, which are few. The others pass none.
    pub(crate) fn broadcast_bytes(&self, root: usize, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let length = self.share_counts([bytes.len()].into_iter())?[0];
        bytes.resize(length, 0);
        // SAFETY: the bytes are ours.
        unsafe { self.broadcast_region(root, payload(std::ptr::from_mut(bytes.as_mut_slice()))) }?;
        Ok(bytes)
    }
}
