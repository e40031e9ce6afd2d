//! Memory that we allocated: which allocator serves a request, and how the memory goes back.

use std::alloc::Layout;
use std::sync::Arc;

use super::allocator::{self, Allocator, Loan};
use super::cache;
use super::deferred::{drain_stream_ordered, reclaim, retry_after_trim};
use super::host::{self, LARGE_BLOCK};
use super::region::Region;
use super::space::Space;
use super::waiting::{Release, Users};
use crate::cuda::{Order, Queue, Stream};
use crate::device::Device;
use crate::error::{Result, ensure};

/// What fresh memory holds. Safe Rust always gets zeroes; C and C++ get what was there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Init {
    Zeroed,
    Untouched,
}

/// How an allocation relates to the GPU's work.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Timing {
    /// It may wait for the GPU, to reclaim blocks whose free was put off.
    Plain,
    /// A plain block, for a call that is being captured. A wait would ruin the capture.
    InCapture,
    /// Allocated and freed in this stream's order.
    OnStream(Stream<'static>),
}

impl Timing {
    /// That of a plain block, for a call that has this order.
    #[inline]
    pub(crate) fn for_call(device: Device, order: Order<'_>) -> Self {
        if order.is_captured_on(device) { Self::InCapture } else { Self::Plain }
    }

    pub(super) fn stream(self) -> Option<Stream<'static>> {
        if let Self::OnStream(stream) = self { Some(stream) } else { None }
    }
}

/// What `malloc` and the CUDA allocators guarantee.
const HEAP_ALIGNMENT: usize = 16;
const CUDA_ALIGNMENT: usize = 256;

#[derive(Debug)]
enum Source {
    Heap(Layout),
    /// Taken on drop.
    Region(Option<Box<Release>>),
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
    /// Allocates at least one byte. When memory runs out it trims the cache and tries once more.
    pub(super) fn new(space: Space, bytes: usize, alignment: usize, timing: Timing, init: Init) -> Result<Self> {
        ensure!(alignment.is_power_of_two(), InvalidArgument, "alignment {alignment} is not a power of two");
        ensure!(bytes.saturating_add(alignment) < 1 << 62, OutOfMemory, "{}", host::out_of_memory());
        retry_after_trim(|| {
            let lender = allocator::current(space);
            if space == Space::Host && bytes < LARGE_BLOCK && lender.is_none() {
                Self::from_heap(bytes, alignment, init).ok_or_else(host::out_of_memory)
            } else {
                Self::from_region(lender, space, bytes, alignment, timing, init)
            }
        })
    }

    pub(super) fn is_from_heap(&self) -> bool {
        matches!(self.source, Source::Heap(_))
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
        lender: Option<Arc<dyn Allocator>>,
        space: Space,
        bytes: usize,
        alignment: usize,
        timing: Timing,
        init: Init,
    ) -> Result<Self> {
        let guaranteed = match space {
            _ if lender.is_some() => alignment,
            Space::Host => LARGE_BLOCK,
            _ => CUDA_ALIGNMENT,
        };
        let padded = bytes + alignment.saturating_sub(guaranteed);
        let queue =
            timing.stream().filter(|_| space != Space::Host).map(|stream| queue_for(space, stream)).transpose()?;
        if space != Space::Host {
            drain_stream_ordered();
        }
        let reclaim = |needed| {
            if space != Space::Host && matches!(timing, Timing::Plain) {
                reclaim(space, needed);
            }
        };
        let (region, zeroed) = if let Some(lender) = lender {
            reclaim(bytes);
            (Region::lent(space, Loan::take(lender, space, bytes, alignment, queue.map(|queue| queue.stream))?), false)
        } else if let (Space::Gpu(_), Some(queue)) = (space, queue) {
            (Region::new(space, queue.allocate(padded, cache::limit(space))?, padded), false)
        } else {
            let class = if space == Space::Host || cache::enabled() { cache::size_class(padded) } else { padded };
            let needed = if space == Space::Host || cache::has(space, class) { 0 } else { class };
            reclaim(needed);
            match cache::take(space, class)? {
                Some(mut region) => {
                    let zeroed = region.reset_pages(init == Init::Zeroed);
                    (region, zeroed)
                }
                None => (Region::allocate(space, class)?, space == Space::Host),
            }
        };
        let base = region.base;
        let unordered = if space == Space::Host { Users::None } else { Users::Any };
        let release = Release { region, users: queue.map_or(unordered, Users::Stream) };
        let allocation = Self::counted(space, base, bytes, Source::Region(Some(Box::new(release))));
        if init == Init::Zeroed && !zeroed {
            allocation.zero(padded)?;
        }
        Ok(allocation)
    }

    /// What the drop will do, unless the block is from the heap.
    pub(super) fn release(&mut self) -> Option<&mut Release> {
        if let Source::Region(release) = &mut self.source { release.as_deref_mut() } else { None }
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

pub(super) fn queue_for(space: Space, stream: Stream<'static>) -> Result<Queue<'static>> {
    ensure!(stream.foreign_queue()?.is_none(), Unsupported, "the stream does not belong to a primary context");
    let Space::Gpu(gpu) = space else { return stream.queue() };
    let own = stream.gpu()?.unwrap_or(gpu);
    ensure!(own == gpu, InvalidArgument, "the stream belongs to {}", own.device());
    Ok(Queue::new(gpu, stream))
}

impl Drop for Allocation {
    #[inline]
    fn drop(&mut self) {
        self.space.count_release(self.bytes);
        match &mut self.source {
            // SAFETY: allocated with this layout, and owned by `self`.
            Source::Heap(layout) => unsafe { std::alloc::dealloc(self.base, *layout) },
            Source::Region(release) => release.take().into_iter().for_each(|release| release.start()),
        }
    }
}
