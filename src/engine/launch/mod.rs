//! What the launches of every kind of job share.

pub(super) mod arguments;
#[cfg(test)]
mod header;
pub(super) mod layout;

use crate::cuda::{Launch, Module};
use arguments::THREADS;

const MOST_BLOCKS: usize = 1 << 20;

/// For a kernel whose blocks stride over the work, so that fewer than `blocks` also do.
pub(super) fn launch_of(module: Module, kernel: &'static str, blocks: usize, shared_bytes: usize) -> Launch {
    Launch { module, kernel, blocks: blocks.min(MOST_BLOCKS), threads: THREADS, shared_bytes }
}
