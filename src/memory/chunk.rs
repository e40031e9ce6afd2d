//! Untyped bytes on one device.

use std::fmt;
use std::sync::Arc;

use super::allocation::{Allocation, Init, Timing, queue_for};
use super::allocator;
use super::space::Space;
use super::waiting::{Release, Users};
use crate::cuda::{Gpu, Order, Queue, Stream, Texture};
use crate::device::{Device, DeviceKind};
use crate::dtype::DType;
use crate::error::{Result, ensure};

/// The alignment of arrays and partitions, and the usual one for chunks.
pub const DEFAULT_ALIGNMENT: usize = 256;

/// Untyped bytes on one device: allocated, borrowed, or adopted with a deleter.
///
/// Dropped pinned or device memory is not used again before the GPU work that may use it has ended.
pub struct Chunk(pub(crate) Arc<Block>);

/// What a chunk and the buffers exported from it share.
pub(crate) struct Block {
    data: *mut u8,
    size: usize,
    alignment: usize,
    device: Device,
    stream: Option<Stream<'static>>,
    owner: Owner,
}

// SAFETY: a block's fields never change, its deleter is `Send`, and access to its bytes follows the borrows of
// the chunk.
unsafe impl Send for Block {}
// SAFETY: as for `Send`; the deleter is only touched on drop.
unsafe impl Sync for Block {}

enum Owner {
    Empty,
    Allocated(Allocation),
    Borrowed,
    Adopted(#[expect(dead_code, reason = "held for its drop")] Box<dyn Send>),
}

impl Chunk {
    /// Allocates zeroed bytes with [`DEFAULT_ALIGNMENT`]. Zero bytes are valid on any device.
    pub fn zeroed(device: Device, bytes: usize) -> Result<Self> {
        Self::zeroed_aligned(device, bytes, DEFAULT_ALIGNMENT)
    }

    /// Allocates zeroed bytes with any power-of-two alignment.
    pub fn zeroed_aligned(device: Device, bytes: usize, alignment: usize) -> Result<Self> {
        Self::new(device, bytes, alignment, Timing::Plain, Init::Zeroed)
    }

    /// Allocates without initialising. With a stream, device memory is allocated and freed in that stream's order.
    ///
    /// # Safety
    /// No byte is read before it is written. A stream outlives the chunk and a deferred free of it, and every use of
    /// the chunk by a GPU is ordered on it.
    pub unsafe fn allocate(device: Device, bytes: usize, alignment: usize, stream: Option<Stream<'_>>) -> Result<Self> {
        // SAFETY: the caller keeps the stream alive.
        let stream = stream.map(|stream| unsafe { Stream::from_raw(stream.as_raw()) });
        Self::new(device, bytes, alignment, stream.map_or(Timing::Plain, Timing::OnStream), Init::Untouched)
    }

    /// A plain, uninitialised chunk for a call that has this order.
    pub(crate) fn for_call(device: Device, bytes: usize, order: Order<'_>) -> Result<Self> {
        check_backend(device, bytes, order)?;
        let timing = Timing::for_call(device, order);
        Self::new(device, bytes, DEFAULT_ALIGNMENT, timing, Init::Untouched)
    }

    pub(crate) fn new(device: Device, size: usize, alignment: usize, timing: Timing, init: Init) -> Result<Self> {
        if let Timing::OnStream(stream) = timing
            && size > 0
            && device.kind.is_reached_by_gpus()
        {
            return Self::on_stream(device, size, alignment, stream)
                .map_err(|error| error.sized("Chunk::allocate", device, size));
        }
        Self::with_timing(device, size, alignment, timing, timing.stream(), init)
            .map_err(|error| error.sized("Chunk::allocate", device, size))
    }

    /// Pinned or device memory that is used in a stream's order. During a capture, or on a GPU that has no pools, it is a
    /// plain block.
    fn on_stream(device: Device, size: usize, alignment: usize, stream: Stream<'static>) -> Result<Self> {
        let space = Space::of(device)?;
        let queue = queue_for(space, stream)?;
        let allocate = |timing| Self::with_timing(device, size, alignment, timing, Some(stream), Init::Untouched);
        if let Some(captured) = queue.capturing_twin()? {
            return allocate(Timing::InCapture)?.shared_with_graph(captured);
        }
        let lacks_pools = device.is_cuda() && allocator::current(space).is_none() && !queue.gpu.has_pools()?;
        allocate(if lacks_pools { Timing::Plain } else { Timing::OnStream(stream) })
    }

    /// Lets the graph that `queue` is captured into keep a new block, since every launch of it uses the block again.
    /// Nodes that allocate would keep the graph from being cloned, being a child or being instantiated twice.
    pub(super) fn shared_with_graph(mut self, queue: Queue<'_>) -> Result<Self> {
        self.set_users(Users::Graph);
        queue.give_to_graph(self.share())?;
        Ok(self)
    }

    #[inline]
    fn with_timing(
        device: Device,
        size: usize,
        alignment: usize,
        timing: Timing,
        stream: Option<Stream<'static>>,
        init: Init,
    ) -> Result<Self> {
        let block = if size == 0 {
            let data = std::ptr::null_mut();
            device.kind.validate().map(|()| Block { data, size, alignment, device, stream: None, owner: Owner::Empty })
        } else {
            Space::of(device).and_then(|space| Allocation::new(space, size, alignment, timing, init)).map(|memory| {
                Block { data: memory.data(alignment), size, alignment, device, stream, owner: Owner::Allocated(memory) }
            })
        };
        block.map(|block| Self(Arc::new(block)))
    }

    /// Describes memory that stays the caller's. The alignment is recorded, not checked.
    ///
    /// # Safety
    /// `data` points to `bytes` initialised, writable bytes on `device`. They outlive the chunk and everything
    /// exported from it, and are not used in a way that conflicts with a borrow of the chunk.
    pub unsafe fn borrow(data: *mut u8, bytes: usize, device: Device, alignment: usize) -> Result<Self> {
        Self::wrap(
            "Chunk::borrow",
            Block { data, size: bytes, alignment, device, stream: None, owner: Owner::Borrowed },
        )
    }

    /// Takes memory over. `owner` is dropped when the chunk and its exports are gone, or at once on an error.
    ///
    /// # Safety
    /// As for [`Self::borrow`], for as long as `owner` lives.
    pub unsafe fn adopt(
        data: *mut u8,
        bytes: usize,
        device: Device,
        alignment: usize,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        let owner = Owner::Adopted(Box::new(owner));
        Self::wrap("Chunk::adopt", Block { data, size: bytes, alignment, device, stream: None, owner })
    }

    fn wrap(operation: &str, block: Block) -> Result<Self> {
        let check = || {
            ensure!(!block.data.is_null() || block.size == 0, InvalidArgument, "null pointer");
            let fits = isize::try_from(block.size).is_ok() && block.data.addr().checked_add(block.size).is_some();
            ensure!(fits, Overflow, "the size overflows the address space");
            block.device.kind.validate()
        };
        check().map_err(|error| error.sized(operation, block.device, block.size))?;
        Ok(Self(Arc::new(block)))
    }

    /// The first byte; null for an empty allocation.
    pub fn data(&self) -> *mut u8 {
        self.0.data
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The alignment that was asked for.
    pub fn alignment(&self) -> usize {
        self.0.alignment
    }

    /// Where the bytes live.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// False for borrowed memory.
    pub fn owns(&self) -> bool {
        !matches!(self.0.owner, Owner::Borrowed)
    }

    /// The stream of a stream-ordered allocation.
    pub fn stream(&self) -> Option<Stream<'_>> {
        self.0.stream
    }

    /// Another owner of the same bytes. Whoever calls this answers for the aliasing.
    pub(crate) fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    /// Lets the drop wait for nothing, unless the chunk is shared. No GPU work may use it from now on.
    pub(crate) fn mark_idle(&mut self) {
        self.set_users(Users::None);
    }

    /// Says what GPU work may use a plain block, unless the chunk is shared.
    fn set_users(&mut self, users: Users) {
        if let Some(release) = self.own_release().filter(|release| matches!(release.users, Users::Any)) {
            release.users = users;
        }
    }

    /// Drops the chunk. Unless it is shared, its block goes back to the system now, which may wait for the GPU.
    pub(crate) fn give_back(mut self) {
        let Some(Release { region, .. }) = self.own_release() else { return };
        region.is_wanted = false;
        let space = region.space;
        drop(self);
        super::deferred::drain_space(space);
    }

    /// Puts huge pages where the data is, in a block of rows that are filled from their starts. It has `used` bytes of
    /// data, or is about to.
    pub(crate) fn fit_pages(&mut self, used: usize, rows: usize, row_starts: impl Iterator<Item = usize>) {
        if let Some(Release { region, .. }) = self.own_release() {
            region.fit_pages(used, rows, row_starts);
        }
    }

    fn own_release(&mut self) -> Option<&mut Release> {
        if let Owner::Allocated(allocation) = &mut Arc::get_mut(&mut self.0)?.owner {
            allocation.release()
        } else {
            None
        }
    }

    /// A small pageable block of our own that is not stream-ordered.
    pub(super) fn is_plain_host(&self) -> bool {
        matches!(&self.0.owner, Owner::Allocated(memory) if memory.is_from_heap()) && self.0.stream.is_none()
    }

    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Unlike [`Self::is_shared`], this also orders later writes after the reads of owners that have let go.
    pub(crate) fn is_unique(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_some()
    }

    /// Binds the first `count` elements of GPU memory to a linear texture. 64-bit elements become `int2` texels.
    pub fn texture(&self, dtype: DType, count: usize) -> Result<Texture> {
        let bind = || {
            ensure!(self.device().kind == DeviceKind::CUDA, Unsupported, "a texture needs device memory");
            let fits = count > 0 && count.saturating_mul(dtype.size()) <= self.size();
            ensure!(fits, InvalidArgument, "a texture span of {count} {dtype} elements is empty or exceeds the chunk");
            Texture::bind(Gpu::new(self.device().id)?, self.data(), dtype, count)
        };
        bind().map_err(|error| error.sized("Chunk::texture", self.device(), self.size()))
    }
}

/// Refuses a host-only allocation of memory that needs the driver.
#[inline]
pub(crate) fn check_backend(device: Device, bytes: usize, order: Order<'_>) -> Result {
    let needs_driver = bytes > 0 && matches!(device.kind, DeviceKind::CUDA | DeviceKind::CUDA_HOST);
    if needs_driver {
        order.allow_cuda().map_err(|error| error.sized("Chunk::allocate", device, bytes))
    } else {
        Ok(())
    }
}

impl fmt::Debug for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Block { data, size, alignment, device, stream, .. } = &*self.0;
        let ownership = if self.owns() { "owning" } else { "borrowed" };
        let order = if stream.is_some() { ", stream-ordered" } else { "" };
        write!(f, "chunk of {size} bytes on {device} at {:p}, alignment {alignment}, {ownership}{order}", *data)
    }
}
