//! A request to the engine that has passed its checks.

use crate::device::Device;
use crate::engine::layout::{MAX_OPERANDS, Nest, Pointers};
use crate::engine::number::Formula;
use crate::error::{Result, Tuple, ensure, ensure_hot};
use crate::trace::Span;
use crate::view::{Aliasing, Footprint, RawView, SelfOverlap};

#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub formula: Formula,
    /// Operand 0 is the output, and those that the formula does not use repeat it.
    pub views: [&'a RawView; MAX_OPERANDS],
    /// The number of elements in each operand.
    pub count: usize,
    /// Every operand is row-major with no gaps.
    pub contiguous: bool,
    /// Every operand is in pageable memory.
    pub pageable: bool,
    /// The output may overlap itself, so one thread must write it.
    pub serial: bool,
    /// Some input is the output.
    pub in_place: bool,
    /// By operand: writing the output may overwrite an element of this input before it is read.
    pub endangered: [bool; MAX_OPERANDS],
}

impl<'a> Job<'a> {
    /// A copy or a cast.
    #[inline(always)]
    pub(crate) fn copy(dst: &'a RawView, src: &'a RawView) -> Result<Self> {
        Self::new(Formula::copy(dst.dtype, src.dtype)?, dst, &[src])
    }

    /// `inputs` are those that the formula was made for; any more are ignored.
    #[inline(always)]
    pub(crate) fn new(formula: Formula, out: &'a RawView, inputs: &[&'a RawView]) -> Result<Self> {
        let written = out.validate()?;
        let overlap = if written.contiguous { SelfOverlap::Never } else { out.self_overlap(written) };
        let mut job = Self {
            formula,
            views: [out; MAX_OPERANDS],
            count: written.count,
            contiguous: written.contiguous,
            pageable: out.device.kind == Device::CPU.kind,
            serial: overlap != SelfOverlap::Never,
            in_place: false,
            endangered: [false; MAX_OPERANDS],
        };
        for (operand, &input) in (1..).zip(inputs) {
            if operand < formula.operands() {
                job.add_input(operand, input, written)?;
            }
        }
        ensure!(written.count == 0 || !out.is_read_only(), ReadOnly, "the output is read-only");
        ensure_hot!(overlap != SelfOverlap::Proven, InvalidArgument, "the output overlaps itself: {out}");
        Ok(job)
    }

    #[inline(always)]
    fn add_input(&mut self, operand: usize, input: &'a RawView, written: Footprint) -> Result {
        let out = self.views[0];
        let read = match input.footprint_if_alike(out, written) {
            Some(read) => read,
            None => {
                let read = check_input(input, out, operand, self.formula.operands())?;
                self.contiguous &= read.contiguous;
                self.pageable &= input.device.kind == Device::CPU.kind;
                read
            }
        };
        self.views[operand] = input;
        if !read.is_apart_from(written) {
            let aliasing = if self.serial { Aliasing::Possible } else { out.aliasing(input) };
            self.in_place |= aliasing == Aliasing::InPlace;
            self.endangered[operand] = aliasing == Aliasing::Possible;
        }
        Ok(())
    }

    /// The same formula on other operands.
    pub(super) fn with_views<'b>(&self, views: &'b [RawView; MAX_OPERANDS]) -> Result<Job<'b>> {
        let [out, a, b, c] = views;
        Job::new(self.formula, out, &[a, b, c])
    }

    #[inline(always)]
    pub(super) fn pointers(&self) -> Pointers {
        let [out, a, b, c] = self.views;
        [out.data.cast(), a.data.cast(), b.data.cast(), c.data.cast()]
    }

    /// For a job that is not empty.
    pub(crate) fn nest(&self) -> Nest {
        Nest::of(&self.views[..self.formula.operands()], matches!(self.formula, Formula::Copy | Formula::Fill))
    }

    /// Where the operands are. The element of a fill does not count.
    pub(super) fn devices(&self) -> [Device; MAX_OPERANDS] {
        let views = if self.formula == Formula::Fill { [self.views[0]; MAX_OPERANDS] } else { self.views };
        views.map(|view| view.device)
    }

    pub(super) fn span(&self) -> Span {
        let operation = match self.formula {
            Formula::Copy => c"copy",
            Formula::Fill => c"fill",
            Formula::Compute(computation) if computation.is_op => c"eval",
            Formula::Compute(_) => c"convert",
        };
        let [dst, src, ..] = self.devices();
        Span { operation, dst, src, bytes: self.count * self.views[0].dtype.size() }
    }

    #[inline(always)]
    pub(super) fn endangers_an_input(&self) -> bool {
        self.endangered != [false; MAX_OPERANDS]
    }
}

#[inline(never)]
fn check_input(input: &RawView, out: &RawView, operand: usize, operands: usize) -> Result<Footprint> {
    let names = match operand {
        _ if operands == 2 => "source vs destination",
        1 => "a vs out",
        _ => "b vs out",
    };
    let (ours, theirs) = (Tuple(input.shape()), Tuple(out.shape()));
    ensure!(input.same_shape(out), InvalidArgument, "shape mismatch: {names}, {ours} vs {theirs}");
    input.validate()
}
