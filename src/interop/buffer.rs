//! A view together with what keeps its memory alive.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::sync::Arc;

use crate::array::{Array, Side};
use crate::cuda::{Gpu, Order, Queue, Stream};
use crate::device::{Device, DeviceKind};
use crate::dtype::{DType, Element};
use crate::error::{Result, ensure};
use crate::memory::Chunk;
use crate::view::{READ_ONLY, RawView, View, ViewMut};

/// What a buffer's producer allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It may be written.
    ReadWrite = 0,
    /// It must not be written.
    ReadOnly = 1,
    /// The producer could not say, as with legacy DLPack.
    Unknown = 2,
}

impl Access {
    pub(crate) fn allows_writes(self, assumed_writable: bool) -> bool {
        self == Self::ReadWrite || (self == Self::Unknown && assumed_writable)
    }
}

/// Two streams at an exchange: the consumer's is made to wait for what is queued on the producer's.
#[derive(Clone, Copy, Debug)]
pub struct Handoff<'a> {
    /// The stream that writes the tensor.
    pub producer: Stream<'a>,
    /// The stream that will use it.
    pub consumer: Stream<'a>,
}

impl Handoff<'_> {
    /// A default stream is that of the memory's GPU. Memory that no GPU can reach needs no ordering.
    pub(super) fn apply(self, device: Device) -> Result {
        match device.kind {
            _ if self.producer == self.consumer => Ok(()),
            DeviceKind::CUDA => {
                if let Some(foreign) = self.consumer.foreign_queue()? {
                    foreign.wait(&self.producer.record()?)?;
                }
                if let Some(foreign) = self.producer.foreign_queue()? {
                    self.consumer.wait(&foreign.mark()?)?;
                }
                let own = Gpu::new(device.id)?;
                let queue = |stream| Ok::<_, crate::Error>(Queue::new(Stream::gpu(stream)?.unwrap_or(own), stream));
                queue(self.consumer)?.wait(&queue(self.producer)?.mark()?)
            }
            DeviceKind::CUDA_HOST | DeviceKind::CUDA_MANAGED => self.consumer.wait(&self.producer.record()?),
            _ => Ok(()),
        }
    }
}

/// A C function that is called with its context, once, on drop.
pub(crate) struct Callback {
    pub context: *mut c_void,
    pub function: Option<unsafe extern "C" fn(*mut c_void)>,
}

// SAFETY: whoever gives us a deleter accepts that any thread may call it.
unsafe impl Send for Callback {}

impl Drop for Callback {
    fn drop(&mut self) {
        if let Some(function) = self.function {
            // SAFETY: the pair was handed over for exactly this call.
            unsafe { function(self.context) }
        }
    }
}

/// A short text held inline, so that an import takes one allocation.
#[derive(Clone, Copy)]
pub(super) struct Name([u8; 64]);

impl Name {
    pub(super) const EXTERNAL: &str = "external";

    pub(super) fn new(text: &str) -> Result<Self> {
        let mut bytes = [0; 64];
        ensure!(text.len() < bytes.len(), InvalidArgument, "the name {text:?} is longer than 63 bytes");
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Ok(Self(bytes))
    }

    fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.0).unwrap_or_default()
    }
}

pub(super) enum Keeper {
    Chunk(Chunk),
    Callback(#[expect(dead_code, reason = "held for its drop")] Callback),
    Boxed(#[expect(dead_code, reason = "held for its drop")] Box<dyn Send>),
    /// Never a buffer that has a parent itself, so that no chain grows deep.
    Parent(Buffer),
}

pub(crate) struct BufferState {
    view: RawView,
    access: Access,
    assumed_writable: bool,
    owner: Name,
    producer: Name,
    keeper: Keeper,
}

// SAFETY: a record never changes, and its keeper is `Send` and is only touched on drop.
unsafe impl Send for BufferState {}
// SAFETY: as for `Send`.
unsafe impl Sync for BufferState {}

/// A view that shares ownership of its memory, with its access rights and its origin. It is what DLPack imports
/// give and exports take. Clones and exports keep the memory alive, and any thread may drop the last one.
#[derive(Clone)]
pub struct Buffer(pub(crate) Arc<BufferState>);

impl Buffer {
    /// `view` is valid.
    pub(super) fn assemble(view: RawView, access: Access, owner: &str, producer: &str, keeper: Keeper) -> Result<Self> {
        let (owner, producer) = (Name::new(owner)?, Name::new(producer)?);
        Ok(Self::seal(BufferState { view, access, assumed_writable: false, owner, producer, keeper }))
    }

    fn seal(mut record: BufferState) -> Self {
        record.view.flags = if record.access.allows_writes(record.assumed_writable) { 0 } else { READ_ONLY };
        Self(Arc::new(record))
    }

    /// Wraps the caller's memory under the name `owner`. `keep_alive` is dropped with the last clone or export, or at
    /// once on an error.
    ///
    /// # Safety
    /// While `keep_alive` lives, the memory that the view spans, gaps included, is initialised and allocated, and
    /// nothing uses it in a way that conflicts with a view of the buffer.
    pub unsafe fn new(view: RawView, access: Access, owner: &str, keep_alive: impl Send + 'static) -> Result<Self> {
        Self::wrap(view, access, owner, Keeper::Boxed(Box::new(keep_alive)))
    }

    pub(crate) fn with_callback(view: RawView, access: Access, owner: &str, release: Callback) -> Result<Self> {
        Self::wrap(view, access, owner, Keeper::Callback(release))
    }

    fn wrap(view: RawView, access: Access, owner: &str, keeper: Keeper) -> Result<Self> {
        let access = if view.is_read_only() { Access::ReadOnly } else { access };
        view.validate()
            .and_then(|_| Self::assemble(view, access, owner, "", keeper))
            .map_err(|error| error.on("Buffer::new", view.device))
    }

    /// Shares a view of a chunk. Whoever calls this answers for the aliasing.
    pub(crate) fn sharing(chunk: &Chunk, view: RawView) -> Result<Self> {
        let check = || {
            ensure!(view.device == chunk.device(), InvalidArgument, "the view is on {}", view.device);
            view.inside(chunk.data(), chunk.size())
        };
        let view = check().map_err(|error| error.sized("Buffer::new", chunk.device(), chunk.size()))?;
        Self::wrap(view, Access::ReadWrite, "aether", Keeper::Chunk(chunk.share()))
    }

    /// Uninitialised row-major elements.
    pub(crate) fn allocate(dtype: DType, device: Device, shape: &[i64], order: Order<'_>) -> Result<Self> {
        // Any address serves to measure the view.
        let view = RawView::new(std::ptr::dangling_mut(), dtype, device, shape, None)?;
        let chunk = Chunk::for_call(device, view.validate()?.count * dtype.size(), order)?;
        Self::sharing(&chunk, RawView { data: chunk.data().cast(), ..view })
    }

    /// Takes a vector over, as a row-major array at its start.
    pub fn from_vec<T: Element>(mut values: Vec<T>, shape: &[usize]) -> Result<Self> {
        let view = *View::new(&values, shape)?.raw();
        let view = RawView { data: values.as_mut_ptr().cast(), flags: 0, ..view };
        Self::wrap(view, Access::ReadWrite, "aether", Keeper::Boxed(Box::new(values)))
    }

    /// A writable row-major copy in new memory on the same device, which every consumer accepts. That of managed memory
    /// is on its GPU.
    pub fn to_contiguous(&self, order: Order<'_>) -> Result<Self> {
        let source = self.raw();
        let device = match source.device.kind {
            DeviceKind::CUDA_MANAGED => Device::cuda(source.device.id),
            _ => source.device,
        };
        let copy = Self::allocate(source.dtype, device, source.shape(), order)?;
        // SAFETY: both buffers are alive, and nobody else has the new one; a queued order extends that by its own
        // contract.
        unsafe { copy.raw().copy_from(source, order) }.map(|()| copy)
    }

    /// Makes the consumer's stream wait for the producer's, as an import or an export can. It serves the `stream` of
    /// the CUDA array interface.
    pub fn hand_off(&self, handoff: Handoff<'_>) -> Result {
        let device = self.raw().device;
        handoff.apply(device).map_err(|error| error.on("Buffer::hand_off", device))
    }

    pub(super) fn keeper(&self) -> Keeper {
        match &self.0.keeper {
            Keeper::Parent(root) => Keeper::Parent(root.clone()),
            _ => Keeper::Parent(self.clone()),
        }
    }

    fn derive(&self, view: RawView, access: Access, assumed_writable: bool) -> Self {
        let BufferState { owner, producer, .. } = *self.0;
        Self::seal(BufferState { view, access, assumed_writable, owner, producer, keeper: self.keeper() })
    }

    /// Another view of the same memory. A read-only view of a writable buffer gives a read-only buffer.
    pub(crate) fn with_raw(&self, view: RawView) -> Result<Self> {
        let inside = || {
            let inside = view.device == self.raw().device && self.raw().validate()?.contains(view.validate()?);
            ensure!(inside, InvalidArgument, "the {view} does not lie within the {}", self.raw());
            Ok(())
        };
        inside().map_err(|error: crate::Error| error.on("Buffer::map", self.raw().device))?;
        let access = if view.is_read_only() && self.is_writable() { Access::ReadOnly } else { self.access() };
        Ok(self.derive(view, access, self.0.assumed_writable))
    }

    /// The same memory under a sliced, permuted or reshaped view.
    pub fn map(self, transform: impl FnOnce(View<'_>) -> Result<View<'_>>) -> Result<Self> {
        let view = *transform(self.view())?.raw();
        self.with_raw(RawView { flags: self.raw().flags, ..view })
    }

    /// Lets a buffer of [`Access::Unknown`] be written. It changes nothing for the other kinds of access.
    ///
    /// # Safety
    /// The producer allows writes.
    pub unsafe fn assume_writable(self) -> Self {
        self.derive(*self.raw(), self.access(), true)
    }

    /// The same pinned memory described as CPU memory, for consumers that refuse `kDLCUDAHost`.
    pub fn as_cpu(&self) -> Result<Self> {
        let device = self.raw().device;
        ensure!(device.kind.is_host(), Unsupported, "memory on {device} cannot be described as CPU memory");
        Ok(self.derive(RawView { device: Device::CPU, ..*self.raw() }, self.access(), self.0.assumed_writable))
    }

    /// The descriptor. It is flagged read-only unless the buffer is writable.
    pub fn raw(&self) -> &RawView {
        &self.0.view
    }

    /// The elements, for reading.
    pub fn view(&self) -> View<'_> {
        View::trusted(self.0.view)
    }

    /// The elements, for writing. It fails unless the buffer is writable and has no clone or export.
    pub fn view_mut(&mut self) -> Result<ViewMut<'_>> {
        ensure!(self.is_writable(), ReadOnly, "the buffer is not known to be writable");
        ensure!(self.is_unique(), ReadOnly, "the buffer is shared with a clone or an export");
        Ok(ViewMut::trusted(self.0.view))
    }

    fn is_unique(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_some_and(|record| match &mut record.keeper {
            Keeper::Chunk(chunk) => chunk.is_unique(),
            Keeper::Parent(root) => root.is_unique(),
            Keeper::Callback(_) | Keeper::Boxed(_) => true,
        })
    }

    /// What the producer allows.
    pub fn access(&self) -> Access {
        self.0.access
    }

    /// Whether it is read-write, or of unknown access and assumed to be writable.
    pub fn is_writable(&self) -> bool {
        !self.0.view.is_read_only()
    }

    /// Who owns the memory: `"aether"`, `"external"` for an import, or the name that was given.
    pub fn owner(&self) -> &CStr {
        self.0.owner.as_c_str()
    }

    /// The name that was given at import; empty otherwise.
    pub fn producer(&self) -> &CStr {
        self.0.producer.as_c_str()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {:?}, owner {:?}, producer {:?}", self.raw(), self.access(), self.owner(), self.producer())
    }
}

impl Chunk {
    /// Turns the chunk into a buffer over its start, as a row-major array.
    pub fn into_buffer(mut self, dtype: DType, shape: &[usize]) -> Result<Buffer> {
        let view = *self.view_mut(dtype, shape)?.raw();
        Buffer::sharing(&self, view)
    }
}

impl Array {
    /// Turns one copy of the array into a buffer.
    pub fn into_buffer(self, side: Side) -> Result<Buffer> {
        // SAFETY: the array is gone before the buffer can be used.
        unsafe { self.share(side) }
    }

    /// A buffer over the current samples of one copy. It stays valid when the array grows away from it or is dropped.
    ///
    /// # Safety
    /// While the buffer or an export of it lives, its uses do not conflict with those of the array.
    pub unsafe fn share(&self, side: Side) -> Result<Buffer> {
        Buffer::sharing(&self.store(side).chunk, self.raw_view(side)?)
    }
}
