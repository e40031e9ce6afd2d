//! The same bytes on several devices.

use super::transport::Transport;
use crate::cuda::Order;
use crate::device::Device;
use crate::engine;
use crate::error::Result;
use crate::memory::{Chunk, Init, Timing};

/// One chunk of the same size on each of a list of devices.
#[derive(Debug, Default)]
pub struct ReplicaSet(Vec<Chunk>);

impl ReplicaSet {
    /// Allocates zeroed chunks in the order of `devices`, which may repeat.
    pub fn new(devices: &[Device], bytes: usize, alignment: usize) -> Result<Self> {
        Self::with_init(devices, bytes, alignment, Init::Zeroed)
    }

    pub(crate) fn with_init(devices: &[Device], bytes: usize, alignment: usize, init: Init) -> Result<Self> {
        super::partitioned::check_part_count(devices.len())?;
        if bytes > 0 {
            crate::cuda::start_first_gpu(devices)?;
        }
        devices
            .iter()
            .map(|&device| Chunk::new(device, bytes, alignment, Timing::Plain, init))
            .collect::<Result<_>>()
            .map(Self)
    }

    /// The replicas.
    pub fn chunks(&self) -> &[Chunk] {
        &self.0
    }

    /// The replicas, for writing or replacing.
    pub fn chunks_mut(&mut self) -> &mut [Chunk] {
        &mut self.0
    }

    /// See [`broadcast`](crate::broadcast).
    pub fn broadcast(&mut self, src: &Chunk, order: Order<'_>) -> Result {
        engine::broadcast(&mut self.0, src, order)
    }

    /// Calls the transport once for each replica, in order, and stops at its first error.
    pub fn broadcast_by(&mut self, src: &Chunk, transport: &mut dyn Transport, order: Order<'_>) -> Result {
        self.0.iter_mut().try_for_each(|replica| transport.copy(replica, src, order))
    }
}
