//! A move by an index and its list, as the kernels take them.

use crate::bound::Bound;
use crate::dtype::DType;
use crate::engine::layout::{Loop, Nest, shifted};
use crate::engine::site::Held;
use crate::error::Result;
use crate::memory::Scratch;
use crate::view::RawView;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Movement {
    Take,
    Put,
    PutAdd,
}

/// One movement, as loops. Operand 0 is the *plain* side, which is gone through in order, and operand 1 the *indexed*
/// one.
pub(crate) struct Indexed<'a> {
    pub movement: Movement,
    /// That of the indexed side, and that of the plain one. They differ only where `f32` terms are added to `f64`.
    pub dtype: DType,
    pub plain_dtype: DType,
    pub plain: *mut u8,
    pub indexed: *mut u8,
    /// Over the indices. The indexed side's stride is for one unit of an index.
    pub axis: Loop,
    /// The other modes: in elements for adding, and else in bytes.
    pub nest: Nest,
    pub indices: &'a Indices<'a>,
}

impl<'a> Indexed<'a> {
    /// None if there is nothing to move.
    pub(super) fn new(
        movement: Movement,
        dst: &RawView,
        src: &RawView,
        mode: usize,
        indices: &'a Indices<'a>,
    ) -> Result<Option<Self>> {
        let (plain, indexed) = if movement == Movement::Take { (dst, src) } else { (src, dst) };
        if plain.is_empty() || indexed.is_empty() {
            return Ok(None);
        }
        let nest = Nest::of(&[&plain.select(mode, 0)?, &indexed.select(mode, 0)?], movement != Movement::PutAdd);
        let [plain_origin, indexed_origin, ..] =
            shifted([plain, indexed, plain, plain].map(|view| view.data.cast()), nest.starts);
        Ok(Some(Self {
            movement,
            dtype: indexed.dtype,
            plain_dtype: plain.dtype,
            plain: plain_origin,
            indexed: indexed_origin,
            axis: Loop { extent: indices.len(), strides: [plain.step_along(mode), indexed.step_along(mode), 0, 0] },
            nest,
            indices,
        }))
    }
}

/// A dense list of 32- or 64-bit values that the site can read.
pub(crate) struct Indices<'a> {
    pub list: Held<'a>,
    pub bound: Bound,
    pub(super) trust: Trust<'a>,
}

pub(super) enum Trust<'a> {
    Unchecked,
    Checked,
    /// A queued check notes a bad value here too, and later kernels then write nothing.
    Gated(Scratch<'a>),
}

impl Indices<'_> {
    pub(crate) fn data(&self) -> *mut u8 {
        self.list.view.data.cast()
    }

    pub(crate) fn len(&self) -> usize {
        self.list.view.shape[0] as usize
    }

    /// Null, or the record of a queued check. A kernel does nothing if that holds a fault.
    pub(crate) fn gate(&self) -> *mut u8 {
        if let Trust::Gated(gate) = &self.trust { gate.data() } else { std::ptr::null_mut() }
    }

    /// For a list that the library has made, or has checked before.
    pub(crate) fn trusted(self) -> Self {
        Self { trust: Trust::Checked, ..self }
    }

    /// Makes work with this list depend on the check of another.
    pub(crate) fn depending_on<'b>(self, other: Indices<'b>) -> Indices<'b>
    where
        Self: 'b,
    {
        Indices { list: self.list, bound: self.bound, trust: other.trust }
    }
}

/// The search for leaders. An index starts at the slot that is the top bits of its product with an odd constant, and goes
/// on to the next until it finds one that is empty or has an entry with its value. `kernels/indexed.cu` does the same.
pub(super) struct Election<'a> {
    pub indices: &'a Indices<'a>,
    /// It has `1 << slot_bits` zeroed slots of 32 bits, at least twice the indices. Each comes to hold an entry plus 1.
    pub table: *mut u8,
    pub slot_bits: u32,
    /// 32 bits for each entry.
    pub leaders: *mut u8,
}
