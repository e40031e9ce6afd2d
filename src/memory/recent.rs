//! Each thread keeps the last few small chunks that C code freed on it, handle and all. Making one takes two `malloc`s
//! and its drop two atomic operations, which together cost twice what a plain `operator new` does.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::chunk::Chunk;
use super::space::Space;
use super::{allocator, cache};
use crate::device::Device;
use crate::loader::at_thread_exit;

const MAX_BYTES: usize = 4096;
const MAX_CHUNKS: usize = 4;

/// A chunk that the statistics count as freed.
#[derive(Default)]
struct Parked(Option<Chunk>);

impl Drop for Parked {
    fn drop(&mut self) {
        // The chunk's own drop counts its release.
        self.0.iter().for_each(|chunk| Space::Host.count_unparked(chunk.size()));
    }
}

#[derive(Default)]
struct Recent {
    chunks: [Parked; MAX_CHUNKS],
    ends_with_the_thread: bool,
}

thread_local! {
    /// It has no destructor, so `try_with` never fails. The hot paths use that because it inlines, and `with` may not.
    static RECENT: ManuallyDrop<RefCell<Recent>> = const {
        ManuallyDrop::new(RefCell::new(Recent { chunks: [const { Parked(None) }; _], ends_with_the_thread: false }))
    };
}

#[cold]
#[inline(never)]
fn end_with_the_thread() {
    at_thread_exit!(|| drop(RECENT.with(|recent| recent.take())));
}

#[inline(always)]
fn recycles() -> bool {
    cache::enabled() && !allocator::is_set(Space::Host)
}

impl Chunk {
    /// Drops the chunk, or keeps it for [`Self::reuse`].
    #[inline(always)]
    pub(crate) fn recycle(mut self) {
        if self.size().max(self.alignment()) > MAX_BYTES || !self.is_plain_host() || !recycles() || !self.is_unique() {
            return;
        }
        _ = RECENT.try_with(|recent| {
            let Recent { chunks, ends_with_the_thread } = &mut *recent.borrow_mut();
            if !*ends_with_the_thread {
                *ends_with_the_thread = true;
                end_with_the_thread();
            }
            // With none free, the size picks the chunk to give up.
            let slot = chunks.iter().position(|parked| parked.0.is_none()).unwrap_or(self.size() / 8 % MAX_CHUNKS);
            Space::Host.count_release(self.size());
            chunks[slot] = Parked(Some(self));
        });
    }

    /// A chunk of exactly this kind that the thread has recycled.
    #[inline(always)]
    pub(crate) fn reuse(device: Device, size: usize, alignment: usize) -> Option<Self> {
        let fits = |chunk: &mut Self| (chunk.size(), chunk.alignment(), chunk.device()) == (size, alignment, device);
        let found =
            RECENT.try_with(|recent| recent.borrow_mut().chunks.iter_mut().find_map(|parked| parked.0.take_if(fits)));
        found.ok().flatten().filter(|_| {
            Space::Host.count_allocation(size);
            recycles()
        })
    }
}
