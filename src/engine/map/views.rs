//! The engine's face on views.
//!
//! Every unsafe function here has one condition: the views describe memory that is valid, and that nothing else uses in
//! a conflicting way, until the work is done.

use super::job::Job;
use super::transfer::Peering;
use super::{cpu, run, small};
use crate::cuda::Order;
use crate::device::{Device, DeviceKind, Path};
use crate::dtype::{DType, Element, bytes_of};
use crate::engine::layout::MAX_OPERANDS;
use crate::engine::number::{Formula, Op, Rounding, Scalar};
use crate::error::{Result, ensure, error};
use crate::view::{MAX_RANK, RawView, View, ViewMut};

/// Copies between any two views of one shape, casting if their dtypes differ. An error names no operation.
///
/// # Safety
/// See the module.
#[inline(always)]
pub(crate) unsafe fn copy(dst: &RawView, src: &RawView, order: Order<'_>, peering: Peering) -> Result {
    #[inline(never)]
    unsafe fn copy_any(dst: &RawView, src: &RawView, order: Order<'_>, peering: Peering) -> Result {
        // SAFETY: the job is checked, and the caller vouches for its memory.
        unsafe { run::run(&Job::copy(dst, src)?, order, peering) }
    }
    // SAFETY: both ways check the views, and the caller vouches for their memory.
    unsafe {
        if small::copy(dst, src, order).is_some() {
            return Ok(());
        }
        copy_any(dst, src, order, peering)
    }
}

/// Runs copies, given as destination and source, on all their devices at once. It checks them all before it writes.
///
/// # Safety
/// See the module. No copy touches another's destination.
pub(crate) unsafe fn copy_all(pairs: &[(RawView, RawView)], order: Order<'_>, peering: Peering) -> Result {
    let jobs = pairs.iter().map(|(dst, src)| Job::copy(dst, src)).collect::<Result<Vec<_>>>()?;
    // SAFETY: the jobs have been checked, and the caller vouches that they lie apart.
    unsafe { run::run_all(&jobs, order, peering) }
}

/// `b` is not looked at unless the operation uses it. An error names no operation.
///
/// # Safety
/// See the module.
#[inline(always)]
pub(crate) unsafe fn eval(out: &RawView, op: Op, a: &RawView, b: &RawView, scale: Scalar, order: Order<'_>) -> Result {
    let second = if op == Op::Scale { out.dtype } else { b.dtype };
    let formula = Formula::arithmetic(op, out.dtype, a.dtype, second, scale)?;
    let views = [out, a, if op == Op::Scale { a } else { b }];
    // SAFETY: the caller vouches for the memory.
    if formula.computation().and_then(|computation| unsafe { small::eval(&computation, views, order) }).is_some() {
        return Ok(());
    }
    let job = Job::new(formula, out, &[a, b])?;
    if !job.pageable && job.count > 0 && !order.host_only {
        check_together(job.devices())?;
    }
    // SAFETY: the job has been checked, and the caller vouches for its memory.
    unsafe { run::run(&job, order, Peering::Routed) }
}

/// An operation is not staged: it would cross the bus three times, which its caller is unlikely to mean.
#[inline(never)]
fn check_together(devices: [Device; MAX_OPERANDS]) -> Result {
    let [out, a, b, _] = devices;
    let is_elsewhere =
        |gpu: &Device, other: &Device| other.kind == DeviceKind::CPU || (other.is_cuda() && other != gpu);
    let mut gpus = devices.iter().filter(|device| device.is_cuda());
    ensure!(
        !gpus.any(|gpu| devices.iter().any(|other| is_elsewhere(gpu, other))),
        Unsupported,
        "the operands must all be host-accessible or all on one GPU, not on {out}, {a} and {b}"
    );
    Ok(())
}

/// Whether [`eval`] takes operands of these dtypes.
pub(crate) fn check_dtypes(op: Op, out: DType, a: DType, b: DType) -> Result {
    Formula::arithmetic(op, out, a, b, Scalar::Int(0)).map(drop)
}

/// Whether [`copy`] casts between these dtypes.
pub(crate) fn check_cast(dst: DType, src: DType) -> Result {
    Formula::copy(dst, src).map(drop)
}

/// Whether the place of a view lets [`copy`] cast it to or from `other`, for a caller that must know before it starts.
pub(crate) fn check_place(view: &RawView, other: DType) -> Result {
    if view.is_empty() || view.device.kind.is_host() {
        return Ok(());
    }
    let device = view.device;
    ensure!(
        device.kind.is_reached_by_gpus(),
        Unsupported,
        "unsupported device kind: memory on {device} is only a record"
    );
    ensure!(
        view.dtype == other || view.data.addr().is_multiple_of(view.dtype.alignment()),
        Unsupported,
        "a GPU cannot cast elements that are not aligned to their size"
    );
    Ok(())
}

/// A copy within host memory that was prepared once, for an object that repeats it.
pub(crate) struct HostCopy(cpu::Plan);

impl HostCopy {
    /// For views that do not overlap.
    pub(crate) fn new(dst: &RawView, src: &RawView) -> Result<Self> {
        Ok(Self(cpu::Plan::new(&Job::copy(dst, src)?)))
    }

    /// # Safety
    /// See the module, for views like the first two with these data pointers. They are in host memory, and apart.
    #[inline]
    pub(crate) unsafe fn run(&self, dst: *mut u8, src: *mut u8) -> Result {
        // SAFETY: the caller vouches that these are laid out as the plan expects.
        unsafe { self.0.run([dst, src, dst, dst]) }
    }
}

impl RawView {
    /// # Safety
    /// See the module.
    #[inline(always)]
    pub(crate) unsafe fn copy_from(&self, src: &Self, order: Order<'_>) -> Result {
        // SAFETY: the caller vouches for both views.
        unsafe { copy(self, src, order, Peering::Routed) }
            .map_err(|error| error.on("View::copy", Path(src.device, self.device)))
    }

    /// # Safety
    /// See the module.
    #[inline]
    pub(crate) unsafe fn convert_from(
        &self,
        src: &Self,
        scale: Option<&Self>,
        bias: Option<&Self>,
        rounding: Rounding,
        order: Order<'_>,
    ) -> Result {
        // SAFETY: the caller vouches for the memory.
        if unsafe { small::convert(self, src, [scale, bias], rounding, order) }.is_some() {
            return Ok(());
        }
        let convert = || {
            self.validate()?;
            let stretch = |view: &Self, name| {
                let stretched = view.validate().and_then(|_| view.broadcast(self.shape()));
                stretched.map_err(|error| crate::Error::new(error.kind(), format_args!("the {name}: {error}")))
            };
            let scale = scale.map(|scale| stretch(scale, "scale")).transpose()?;
            let bias = bias.map(|bias| stretch(bias, "bias")).transpose()?;
            let formula =
                Formula::scaled(self.dtype, src.dtype, scale.map(|view| view.dtype), bias.map(|view| view.dtype))?;
            let second = scale.as_ref().or(bias.as_ref()).unwrap_or(src);
            let job = Job::new(formula.rounded(rounding), self, &[src, second, bias.as_ref().unwrap_or(src)])?;
            // SAFETY: the job has been checked, and the caller vouches for its memory.
            unsafe { run::run(&job, order, Peering::Routed) }
        };
        convert().map_err(|error| error.on("View::convert", Path(src.device, self.device)))
    }

    /// # Safety
    /// See the module.
    pub(crate) unsafe fn eval(&self, op: Op, a: &Self, b: Option<&Self>, scale: Scalar, order: Order<'_>) -> Result {
        let evaluate = || {
            let b = b
                .or((op == Op::Scale).then_some(a))
                .ok_or_else(|| error!(InvalidArgument, "{op:?} needs a second input"))?;
            // SAFETY: the caller vouches for the three views.
            unsafe { eval(self, op, a, b, scale, order) }
        };
        evaluate().map_err(|error| error.on("View::eval", self.device))
    }

    /// An error names no operation.
    ///
    /// # Safety
    /// See the module.
    pub(crate) unsafe fn repeat(&self, element: &[u8], order: Order<'_>) -> Result {
        let (given, dtype) = (element.len(), self.dtype);
        ensure!(given == dtype.size(), InvalidArgument, "the value has {given} bytes, not those of one {dtype}");
        let source =
            Self { data: element.as_ptr().cast_mut().cast(), device: Device::CPU, strides: [0; MAX_RANK], ..*self };
        // SAFETY: the caller vouches for the memory; the source is the one element.
        unsafe { run::run(&Job::new(Formula::Fill, self, &[&source])?, order, Peering::Routed) }
    }

    /// # Safety
    /// See the module.
    pub(crate) unsafe fn fill(&self, element: &[u8], order: Order<'_>) -> Result {
        // SAFETY: the caller vouches for the view.
        unsafe { self.repeat(element, order) }.map_err(|error| error.on("View::fill", self.device))
    }
}

impl ViewMut<'_> {
    /// Copies from a view of the same shape, on any device and in any layout. Gaps are never written.
    ///
    /// Differing dtypes are cast: integers wrap, floats round once to nearest even, a float saturates as an integer
    /// with NaN as 0, and anything but zero is true. A complex number casts only to another.
    pub fn copy_from(&mut self, src: View<'_>, order: Order<'_>) -> Result {
        // SAFETY: both views borrow their elements; a queued order extends that by its own contract.
        unsafe { self.raw().copy_from(src.raw(), order) }
    }

    /// Stores `src * scale + bias`, cast to this view's dtype, in one pass between any layouts and devices.
    ///
    /// `scale` and `bias` broadcast to the shape, and either may be absent. The work is done in `f32`, or in `f64` if
    /// any of the four dtypes is `f64`, `complex128` or an integer of 32 bits or more. It is complex if an input is.
    /// From integers to an integer it is exact, and saturates.
    pub fn convert_from(
        &mut self,
        src: View<'_>,
        scale: Option<View<'_>>,
        bias: Option<View<'_>>,
        order: Order<'_>,
    ) -> Result {
        self.round_from(src, scale, bias, Rounding::TowardZero, order)
    }

    /// Like [`Self::convert_from`], with this rounding where a float becomes an integer. With no scale and no bias, it
    /// is a copy.
    pub fn round_from(
        &mut self,
        src: View<'_>,
        scale: Option<View<'_>>,
        bias: Option<View<'_>>,
        rounding: Rounding,
        order: Order<'_>,
    ) -> Result {
        let (scale, bias) = (scale.as_ref().map(View::raw), bias.as_ref().map(View::raw));
        // SAFETY: as in `copy_from`.
        unsafe { self.raw().convert_from(src.raw(), scale, bias, rounding, order) }
    }

    /// Like [`Self::round_from`], with this view as the source too.
    pub fn convert_in_place(
        &mut self,
        scale: Option<View<'_>>,
        bias: Option<View<'_>>,
        rounding: Rounding,
        order: Order<'_>,
    ) -> Result {
        let (scale, bias) = (scale.as_ref().map(View::raw), bias.as_ref().map(View::raw));
        // SAFETY: as in `copy_from`.
        unsafe { self.raw().convert_from(self.raw(), scale, bias, rounding, order) }
    }

    /// Sets every element.
    pub fn fill<T: Element>(&mut self, value: T, order: Order<'_>) -> Result {
        let dtype = self.dtype();
        ensure!(T::DTYPE == dtype, InvalidArgument, "dtype mismatch: a {} value for a view of {dtype}", T::DTYPE);
        self.fill_bytes(bytes_of(&[value]), order)
    }

    /// Sets every element to these bytes.
    pub fn fill_bytes(&mut self, element: &[u8], order: Order<'_>) -> Result {
        // SAFETY: as in `copy_from`.
        unsafe { self.raw().fill(element, order) }
    }

    /// Stores `op` of `a` and `b`, which have this view's shape and dtype. Only [`Op::Scale`] takes no `b`.
    pub fn eval(
        &mut self,
        op: Op,
        a: View<'_>,
        b: Option<View<'_>>,
        scale: impl Into<Scalar>,
        order: Order<'_>,
    ) -> Result {
        // SAFETY: as in `copy_from`.
        unsafe { self.raw().eval(op, a.raw(), b.as_ref().map(View::raw), scale.into(), order) }
    }

    /// Like [`Self::eval`], with this view as `a`.
    pub fn update(&mut self, op: Op, b: Option<View<'_>>, scale: impl Into<Scalar>, order: Order<'_>) -> Result {
        // SAFETY: as in `copy_from`.
        unsafe { self.raw().eval(op, self.raw(), b.as_ref().map(View::raw), scale.into(), order) }
    }
}

impl View<'_> {
    /// The elements in row-major order, cast to `T`.
    pub fn to_vec<T: Element>(self) -> Result<Vec<T>> {
        let (count, mut values) = (self.raw().validate()?.count, Vec::<T>::new());
        ensure!(values.try_reserve_exact(count).is_ok(), OutOfMemory, "out of memory for {count} {}", T::DTYPE);
        let dst = RawView::new(values.as_mut_ptr().cast(), T::DTYPE, Device::CPU, self.shape(), None)?;
        // SAFETY: the vector has room for `dst`, and a blocking copy that succeeds has written all of it.
        unsafe {
            dst.copy_from(self.raw(), Order::BLOCKING)?;
            values.set_len(count);
        }
        Ok(values)
    }
}
