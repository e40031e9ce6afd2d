//! The place where a job other than a copy runs: the host, or a queue on one GPU.
//!
//! Moving by an index, ordering, reducing and converting records each work on operands in one place and of a few forms.
//! A site brings any other operand there, through scratch memory and the ordinary copy.
//!
//! Every unsafe function of a site has one condition: the views describe memory that is valid, and that nothing else
//! uses in a conflicting way, until the work is done.

use super::map::overlap::may_overlap;
use super::map::transfer::Peering;
use super::map::views::copy;
use super::place::place;
use crate::cuda::{Order, Queue};
use crate::device::{Device, DeviceKind};
use crate::dtype::{DType, Element};
use crate::error::{Result, checked_size, ensure};
use crate::memory::Scratch;
use crate::trace::{self, Span};
use crate::view::{RawView, SelfOverlap};

pub(crate) struct Site<'a> {
    /// None for the host.
    pub(super) queue: Option<Queue<'a>>,
    /// The order of the whole call.
    pub(super) caller: Order<'a>,
    /// Some GPU does the work, or stages an operand.
    has_gpu: bool,
}

/// A view, with its memory if that is scratch.
pub(crate) struct Held<'a> {
    pub view: RawView,
    _memory: Option<Scratch<'a>>,
}

/// What a kernel needs of an operand, besides reaching it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Strided,
    /// Row-major and aligned, with no gaps.
    Dense,
}

impl<'a> Site<'a> {
    /// Calls `work` at the [`place`] of operands on these devices.
    pub(crate) fn run<T>(devices: &[Device], order: Order<'_>, work: impl FnOnce(&Site<'_>) -> Result<T>) -> Result<T> {
        let place = place(devices, order)?;
        place.enter(order, |queues| {
            let queue = place.gpu.filter(|_| !place.on_host).map(|gpu| queues.on(gpu)).transpose()?;
            let caller = Order { blocking: order.blocking || place.on_host, ..order };
            work(&Site { queue, caller, has_gpu: place.gpu.is_some() })
        })
    }

    /// Whether the host does all, so that the call cannot fail once its work has succeeded. A wait for a GPU can.
    pub(crate) fn is_host_alone(&self) -> bool {
        !self.has_gpu
    }

    /// Whether the call returns before its work has run, so that it cannot know what the data holds.
    pub(crate) fn is_queued(&self) -> bool {
        !self.caller.blocking
    }

    /// For one step of the call.
    pub(super) fn step_order(&self) -> Order<'a> {
        self.queue.map_or(self.caller, |queue| Order { stream: queue.stream, blocking: false, host_only: false })
    }

    pub(crate) unsafe fn copy(&self, dst: &RawView, src: &RawView) -> Result {
        // SAFETY: the caller vouches for the memory; the site ends as the caller's order says.
        unsafe { copy(dst, src, self.step_order(), Peering::Routed) }
    }

    pub(crate) unsafe fn zero(&self, dst: &RawView) -> Result {
        // SAFETY: as in `copy`.
        unsafe { self.fill(dst, &vec![0; dst.dtype.size()]) }
    }

    pub(crate) unsafe fn fill(&self, dst: &RawView, element: &[u8]) -> Result {
        // SAFETY: as in `copy`.
        unsafe { dst.repeat(element, self.step_order()) }
    }

    /// Waits for the work so far, and copies the values at `address` on the site's GPU to the host.
    pub(super) unsafe fn download<T: Element>(&self, values: &mut [T], address: *mut u8) -> Result {
        let shape = [values.len() as i64];
        let dst = RawView::new(values.as_mut_ptr().cast(), T::DTYPE, Device::CPU, &shape, None)?;
        let src = RawView { data: address.cast(), device: self.device(), ..dst };
        // SAFETY: the caller vouches for the address, and the values outlive the blocking copy.
        unsafe { copy(&dst, &src, Order { blocking: true, ..self.step_order() }, Peering::Routed) }
    }

    /// Where scratch memory is.
    fn device(&self) -> Device {
        self.queue.map_or(Device::CPU, |queue| queue.gpu.device())
    }

    pub(super) fn scratch(&self, bytes: usize) -> Result<Scratch<'a>> {
        match self.queue {
            Some(queue) => Scratch::on_gpu(queue, bytes),
            None => Scratch::on_host(bytes),
        }
    }

    /// A list of `count` uninitialised elements.
    pub(crate) fn list(&self, dtype: DType, count: usize) -> Result<Held<'a>> {
        checked_size(&[count])?;
        let model = RawView::unchecked(std::ptr::null_mut(), dtype, self.device(), &[count as i64], None)?;
        self.like(&model, dtype, Form::Dense)
    }

    /// Uninitialised elements in the shape of `model`.
    pub(crate) fn like(&self, model: &RawView, dtype: DType, form: Form) -> Result<Held<'a>> {
        let bytes =
            model.shape().iter().try_fold(dtype.size(), |bytes, &extent| checked_size(&[bytes, extent as usize]))?;
        let memory = self.scratch(bytes)?;
        let view = match form {
            Form::Strided => RawView { dtype, ..*model }.packed(memory.data(), self.device()),
            Form::Dense => RawView::unchecked(memory.data().cast(), dtype, self.device(), model.shape(), None)?,
        };
        Ok(Held { view, _memory: Some(memory) })
    }

    pub(super) fn reaches(&self, device: Device) -> bool {
        match self.queue {
            Some(queue) if device.is_cuda() => device == queue.gpu.device(),
            _ if device.kind == DeviceKind::CUDA_MANAGED => self.queue.is_some() || !self.has_gpu,
            // Only the copy finds pinned memory that has another address on the GPU.
            Some(queue) => device.kind == DeviceKind::CUDA_HOST && queue.gpu.uses_host_addresses().unwrap_or(false),
            None => device.kind.is_host(),
        }
    }

    pub(super) fn can_use(&self, view: &RawView, dtype: DType, form: Form) -> bool {
        let aligned = view.data.addr().is_multiple_of(dtype.alignment());
        let laid_out = match form {
            Form::Strided => aligned || self.queue.is_none(),
            Form::Dense => aligned && view.first_gap().is_none(),
        };
        view.dtype == dtype && laid_out && self.reaches(view.device)
    }

    /// A copy of the view in scratch memory.
    pub(crate) unsafe fn saved(&self, view: &RawView, dtype: DType, form: Form) -> Result<Held<'a>> {
        let held = self.like(view, dtype, form)?;
        // SAFETY: the caller vouches for the memory; the scratch memory is new.
        unsafe { self.copy(&held.view, view) }.map(|()| held)
    }

    /// The view as a kernel can read it while `outputs` are written.
    pub(super) unsafe fn input(
        &self,
        view: &RawView,
        dtype: DType,
        form: Form,
        outputs: &[&RawView],
    ) -> Result<Held<'a>> {
        if self.can_use(view, dtype, form) && !may_overlap(view, outputs)? {
            return Ok(Held { view: *view, _memory: None });
        }
        // SAFETY: the caller vouches for the view.
        unsafe { self.saved(view, dtype, form) }
    }

    /// Lets `produce` write all of `dst`, or of a stand-in, while it reads `inputs`.
    pub(super) unsafe fn output(
        &self,
        dst: &RawView,
        dtype: DType,
        form: Form,
        inputs: &[&RawView],
        produce: impl FnOnce(&RawView) -> Result,
    ) -> Result {
        let is_plain = dst.self_overlap(dst.validate()?) == SelfOverlap::Never;
        if is_plain && self.can_use(dst, dtype, form) && !may_overlap(dst, inputs)? {
            return produce(dst);
        }
        let stand_in = self.like(dst, dtype, form)?;
        produce(&stand_in.view)?;
        // SAFETY: the caller vouches for `dst`, and the stand-in has been written.
        unsafe { self.copy(dst, &stand_in.view) }
    }

    /// Lets `change` write any part of `dst`, or of a stand-in that has its values.
    pub(super) unsafe fn update(&self, dst: &RawView, change: impl FnOnce(&RawView) -> Result) -> Result {
        // SAFETY: the caller vouches for `dst`, and a stand-in is new.
        unsafe {
            self.output(dst, dst.dtype, Form::Strided, &[], |output| {
                if output.data != dst.data {
                    self.copy(output, dst)?;
                }
                change(output)
            })
        }
    }
}

impl RawView {
    /// Tells a tracer of a job that writes all of this view.
    pub(super) fn span(&self, operation: &'static std::ffi::CStr, src: &Self) -> Option<trace::Open> {
        trace::begin(|| Span { operation, dst: self.device, src: src.device, bytes: self.packed_bytes() })
    }

    /// Checks a view that is to be written. Returns the number of its elements.
    pub(crate) fn validate_output(&self) -> Result<usize> {
        let footprint = self.validate()?;
        ensure!(footprint.count == 0 || !self.is_read_only(), ReadOnly, "the output is read-only");
        ensure!(
            self.self_overlap(footprint) != SelfOverlap::Proven,
            InvalidArgument,
            "the output overlaps itself: {self}"
        );
        Ok(footprint.count)
    }
}
