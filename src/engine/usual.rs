//! The usual small job, which goes straight to its kernel.
//!
//! One cheap test knows it: pageable memory, one or two modes, dense rows, no overlap, and nothing to wait for or to
//! trace. It refuses nothing. A job that fails it takes the general way, and every error comes from there.

use super::tuning::is_small;
use crate::cuda::Order;
use crate::device::DeviceKind;
use crate::dtype::DType;
use crate::memory::Chunk;
use crate::trace;
use crate::view::{READ_ONLY, RawView};

/// Extents and strides below this cannot overflow, so one comparison stands for the checked arithmetic.
const LIMIT: u64 = 1 << 20;

/// The bytes in an element, if all but the modes of a view is valid and of the usual kind: one number of whole bytes, in
/// pageable memory. No span below the limit reaches the end of the address space from its lower half.
#[inline(always)]
fn plain_size(view: &RawView) -> Option<usize> {
    let DType { code, bits, lanes } = view.dtype;
    let [a, b, c, d, e] = view.reserved;
    let other_kind = (view.device.kind.0 ^ DeviceKind::CPU.0).cast_unsigned();
    let strays = a | b | c | d | e | view.flags & !READ_ONLY | other_kind | u32::from(lanes ^ 1) | u32::from(bits % 8);
    (strays == 0 && code <= DType::BOOL.code && bits > 0 && view.data.addr().cast_signed() > 0)
        .then_some(usize::from(bits / 8))
}

#[inline(always)]
fn may_start(output: &RawView, order: Order<'_>) -> bool {
    !output.is_read_only() && has_no_wait_or_trace(order)
}

#[inline(always)]
fn has_no_wait_or_trace(order: Order<'_>) -> bool {
    order.needs_no_wait() && !trace::is_on()
}

/// A valid view that is not empty, as rows with no gaps inside them.
#[derive(Clone, Copy)]
pub(super) struct DenseRows {
    data: *mut u8,
    pub count: usize,
    /// The elements in a row, and the bytes in one of those.
    pub length: usize,
    pub size: usize,
    /// In bytes.
    pub pitch: usize,
}

impl DenseRows {
    #[inline(always)]
    fn checked(view: &RawView, [count, length, pitch]: [i64; 3]) -> Option<Self> {
        let size = plain_size(view)?;
        if (count.wrapping_sub(1) | length.wrapping_sub(1) | pitch).cast_unsigned() >= LIMIT || pitch < length {
            return None;
        }
        Some(Self {
            data: view.data.cast(),
            count: count as usize,
            length: length as usize,
            size,
            pitch: pitch as usize * size,
        })
    }

    #[inline(always)]
    fn of(view: &RawView) -> Option<Self> {
        match (view.rank, view.shape, view.strides) {
            (1, [length, ..], [1, ..]) => Self::checked(view, [1, length, length]),
            (2, [count, length, ..], [pitch, 1, ..]) => Self::checked(view, [count, length, pitch]),
            _ => None,
        }
    }

    /// The same for the columns of a matrix.
    #[inline(always)]
    fn of_columns(view: &RawView) -> Option<Self> {
        let ([rows, columns, ..], [step, pitch, ..]) = (view.shape, view.strides);
        if view.rank == 2 && step == 1 { Self::checked(view, [columns, rows, pitch]) } else { None }
    }

    /// The output and the input of a usual job in which one has dense rows, and the other dense columns. Its lines are
    /// the rows of each result.
    #[inline(always)]
    pub(super) fn crossed(output: &RawView, input: &RawView, order: Order<'_>) -> Option<[Self; 2]> {
        let [to, from] = match input.strides[1] {
            1 => [Self::of_columns(output)?, Self::of(input)?],
            _ => [Self::of(output)?, Self::of_columns(input)?],
        };
        let agree = output.rank == input.rank && to.count == from.length && to.length == from.count;
        (agree && may_start(output, order) && to.is_apart_from(from) && is_small(2 * to.bytes())).then_some([to, from])
    }

    /// The output of a usual job.
    #[inline(always)]
    pub(super) fn output(view: &RawView, order: Order<'_>) -> Option<Self> {
        if may_start(view, order) { Self::of(view) } else { None }
    }

    /// The input of a usual job whose output is known to be writable.
    #[inline(always)]
    pub(super) fn source(view: &RawView, order: Order<'_>) -> Option<Self> {
        if has_no_wait_or_trace(order) { Self::of(view) } else { None }
    }

    #[inline(always)]
    pub(super) fn is_outside(self, block: &Chunk) -> bool {
        block.data().addr() + block.size() <= self.data.addr() || self.end() <= block.data().addr()
    }

    /// An input of a usual job that has this output.
    #[inline(always)]
    pub(super) fn input(self, view: &RawView) -> Option<Self> {
        let input = Self::of(view)?;
        self.is_apart_from(input).then_some(input)
    }

    /// The same for an input of the output's shape, in a job that is small with so many such operands. Of an operation
    /// on each element by itself, it may also be the output.
    #[inline(always)]
    pub(super) fn alike(self, output: &RawView, view: &RawView, operands: usize) -> Option<Self> {
        let input = Self::of(view)?;
        let is_output = input.data == self.data && input.pitch == self.pitch && input.size == self.size;
        let has_shape = view.rank == output.rank && input.count == self.count && input.length == self.length;
        ((self.is_apart_from(input) || is_output) && has_shape && is_small(operands * self.bytes().max(input.bytes())))
            .then_some(input)
    }

    #[inline(always)]
    pub(super) fn row(self, number: usize) -> *mut u8 {
        self.data.wrapping_add(number * self.pitch)
    }

    #[inline(always)]
    pub(super) fn bytes(self) -> usize {
        self.count * self.length * self.size
    }

    /// One number, for a job that has this output.
    #[inline(always)]
    pub(super) fn number(self, output: &RawView, view: &RawView) -> Option<*mut u8> {
        let is_single = view.rank == 0
            || ((1..=output.rank).contains(&view.rank) && view.shape().iter().all(|&extent| extent == 1));
        let (start, size) = (view.data.addr(), plain_size(view)?);
        let is_apart = start + size <= self.data.addr() || self.end() <= start;
        (is_single && is_apart).then_some(view.data.cast())
    }

    #[inline(always)]
    fn is_apart_from(self, other: Self) -> bool {
        other.end() <= self.data.addr() || self.end() <= other.data.addr()
    }

    #[inline(always)]
    fn end(self) -> usize {
        self.row(self.count - 1).addr() + self.length * self.size
    }
}
