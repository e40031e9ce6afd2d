//! Memory that we allocated: which allocator serves a request, and how the memory goes back.

use std::alloc::Layout;

use super::cache::{self, Region};
use super::deferred::{Release, drain_deferred_frees};
use super::host::{self, HUGE_PAGE};
use super::space::Space;
use crate::cuda::{Queue, Stream};
use crate::error::{Result, ensure};

/// What fresh memory holds. Safe Rust always gets zeroes; C and C++ get what was there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Init {
    Zeroed,
    Untouched,
}

/// What `malloc` and the CUDA allocators guarantee.
const HEAP_ALIGNMENT: usize = 16;
const CUDA_ALIGNMENT: usize = 256;

#[derive(Debug)]
enum Source {
    Heap(Layout),
    Region(usize, Option<Queue<'static>>),
}

#[derive(Debug)]
pub(super) struct Allocation {
    space: Space,
    base: *mut u8,
    /// The size asked for.
    bytes: usize,
    source: Source,
}

impl Allocation {
    /// Allocates at least one byte, in the order of `stream` if there is one. When memory runs out it trims the
    /// cache and tries once more.
    pub(super) fn new(
        space: Space,
        bytes: usize,
        alignment: usize,
        stream: Option<Stream<'static>>,
        init: Init,
    ) -> Result<Self> {
        ensure!(alignment.is_power_of_two(), InvalidArgument, "alignment {alignment} is not a power of two");
        ensure!(bytes.saturating_add(alignment) < 1 << 62, OutOfMemory, "{}", host::out_of_memory());
        cache::retry_after_trim(|| {
            if space == Space::Host && bytes < HUGE_PAGE {
                Self::from_heap(bytes, alignment, init).ok_or_else(host::out_of_memory)
            } else {
                Self::from_region(space, bytes, alignment, stream, init)
            }
        })
    }

    fn counted(space: Space, base: *mut u8, bytes: usize, source: Source) -> Self {
        space.count_allocation(bytes);
        Self { space, base, bytes, source }
    }

    /// The first address with the alignment that was asked for.
    pub(super) fn data(&self, alignment: usize) -> *mut u8 {
        self.base.wrapping_add(self.base.addr().wrapping_neg() & (alignment - 1))
    }

    /// Padding a `malloc` is several times faster than `posix_memalign`, but hides overruns from memory checkers.
    #[inline(always)]
    fn from_heap(bytes: usize, alignment: usize, init: Init) -> Option<Self> {
        let layout = if cache::enabled() {
            Layout::from_size_align(
                bytes.max(HEAP_ALIGNMENT) + alignment.saturating_sub(HEAP_ALIGNMENT),
                HEAP_ALIGNMENT,
            )
        } else {
            Layout::from_size_align(bytes, alignment)
        };
        let layout = layout.ok()?;
        // SAFETY: the size is not zero.
        let base =
            unsafe { if init == Init::Zeroed { std::alloc::alloc_zeroed(layout) } else { std::alloc::alloc(layout) } };
        (!base.is_null()).then(|| Self::counted(Space::Host, base, bytes, Source::Heap(layout)))
    }

    fn from_region(
        space: Space,
        bytes: usize,
        alignment: usize,
        stream: Option<Stream<'static>>,
        init: Init,
    ) -> Result<Self> {
        let padded = bytes + alignment.saturating_sub(if space == Space::Host { HUGE_PAGE } else { CUDA_ALIGNMENT });
        let queue = match (space, stream) {
            (Space::Host, _) | (_, None) => None,
            (Space::Pinned, Some(stream)) => Some(stream.queue()?),
            (Space::Gpu(gpu), Some(stream)) => {
                let own = stream.gpu()?.unwrap_or(gpu);
                ensure!(own == gpu, InvalidArgument, "the stream belongs to {}", own.device());
                Some(Queue::new(gpu, stream))
            }
        };
        if space != Space::Host {
            drain_deferred_frees();
        }
        let (region, zeroed) = if let (Space::Gpu(_), Some(queue)) = (space, queue) {
            (Region::new(space, queue.allocate(padded, cache::usage(space).1)?, padded), false)
        } else {
            let class = if space == Space::Host || cache::enabled() { cache::size_class(padded) } else { padded };
            match cache::take(space, class)? {
                Some(region) => (region, false),
                None => (Region::allocate(space, class)?, space == Space::Host),
            }
        };
        let allocation = Self::counted(space, region.base, bytes, Source::Region(region.bytes, queue));
        if init == Init::Zeroed && !zeroed {
            allocation.zero(padded)?;
        }
        Ok(allocation)
    }

    fn zero(&self, bytes: usize) -> Result {
        // SAFETY: the allocation has this many bytes and is not shared yet.
        unsafe {
            let Space::Gpu(gpu) = self.space else {
                self.base.write_bytes(0, bytes);
                return Ok(());
            };
            let queue = Queue::new(gpu, Stream::DEFAULT);
            queue.set_bytes(self.base, 0, bytes).and_then(|()| queue.synchronize())
        }
    }
}

impl Drop for Allocation {
    #[inline]
    fn drop(&mut self) {
        let Self { space, base, .. } = *self;
        space.count_release(self.bytes);
        match self.source {
            // SAFETY: allocated with this layout, and owned by `self`.
            Source::Heap(layout) => unsafe { std::alloc::dealloc(base, layout) },
            Source::Region(bytes, queue) => give_back(space, base, bytes, queue),
        }
    }
}

#[inline(never)]
fn give_back(space: Space, base: *mut u8, bytes: usize, queue: Option<Queue<'static>>) {
    let region = Region::new(space, base, bytes);
    if space == Space::Host {
        return cache::give(region);
    }
    drain_deferred_frees();
    Release { region, queue }.submit();
}
