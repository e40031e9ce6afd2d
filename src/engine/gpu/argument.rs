//! The arguments of the kernels, field for field as in `kernels/argument.h`.

use std::array::from_fn;

use crate::dtype::Numeric;
use crate::engine::formula::{Computation, MAX_OPERANDS};
use crate::engine::job::Pointers;
use crate::engine::minifloat::Minifloat;
use crate::engine::nest::{self, MAX_LOOPS};

/// The threads in a block.
pub(super) const THREADS: usize = 256;
/// The most bytes of a fill's element that one launch takes.
pub(super) const PATTERN_BYTES: usize = 256;

/// Division of numbers below 2^31, as `(high half of n * multiplier + n) >> shift` (Granlund and Montgomery, 1994).
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Divisor {
    pub value: u32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    pub(super) fn new(value: usize) -> Self {
        let power = value.next_power_of_two();
        let multiplier = ((power - value) << 32) / value + 1;
        Self { value: value as u32, multiplier: multiplier as u32, shift: power.ilog2() }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(u32)]
pub(super) enum NumberKind {
    Bool,
    Signed,
    #[default]
    Unsigned,
    F16,
    Bf16,
    Fp8,
    E8m0,
    F32,
    F64,
    Complex64,
    Complex128,
}

impl NumberKind {
    pub(super) fn of(numeric: Numeric) -> Self {
        match numeric {
            Numeric::Bool => Self::Bool,
            Numeric::I8 | Numeric::I16 | Numeric::I32 | Numeric::I64 => Self::Signed,
            Numeric::U8 | Numeric::U16 | Numeric::U32 | Numeric::U64 => Self::Unsigned,
            Numeric::F16 => Self::F16,
            Numeric::Bf16 => Self::Bf16,
            Numeric::F32 => Self::F32,
            Numeric::F64 => Self::F64,
            Numeric::Complex64 => Self::Complex64,
            Numeric::Complex128 => Self::Complex128,
            Numeric::E8m0Fnu => Self::E8m0,
            _ => Self::Fp8,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Type {
    kind: NumberKind,
    pub size: u32,
    /// Only for [`NumberKind::Fp8`].
    format: Minifloat,
}

impl Type {
    pub(super) fn raw(bytes: usize) -> Self {
        Self { size: bytes as u32, ..Self::default() }
    }

    pub(super) fn of(numeric: Numeric) -> Self {
        Self {
            kind: NumberKind::of(numeric),
            size: numeric.size() as u32,
            format: Minifloat::of_fp8(numeric).unwrap_or_default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct KernelFormula {
    scale: u64,
    operation: u32,
    work: NumberKind,
    operands: u32,
    rounding: u32,
    types: [Type; MAX_OPERANDS],
}

impl KernelFormula {
    pub(super) fn moving(word: usize) -> Self {
        Self { operands: 2, types: [Type::raw(word); MAX_OPERANDS], ..Self::default() }
    }

    pub(super) fn computing(computation: &Computation) -> Self {
        let Computation { operation, work, types, scale, rounding } = *computation;
        let operands = 1 + operation.inputs() as u32;
        Self {
            scale,
            operation: operation as u32,
            work: NumberKind::of(work),
            operands,
            rounding: rounding as u32,
            types: types.map(Type::of),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct KernelLoop {
    extent: Divisor,
    strides: nest::Offsets,
}

/// Loops whose iterations are numbered, the innermost fastest.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct KernelNest {
    origins: [usize; MAX_OPERANDS],
    loops: [KernelLoop; MAX_LOOPS],
    rank: u32,
    pub count: u32,
}

impl KernelNest {
    pub(super) fn new(origins: Pointers, loops: &nest::Loops) -> Self {
        let describe = |each: &nest::Loop| KernelLoop { extent: Divisor::new(each.extent), strides: each.strides };
        Self {
            origins: origins.map(|origin| origin.expose_provenance()),
            loops: from_fn(|level| loops.get(level).map(describe).unwrap_or_default()),
            rank: loops.len() as u32,
            count: loops.iterations() as u32,
        }
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Direct {
    /// Over accesses. The innermost loop is padded.
    pub nest: KernelNest,
    pub formula: KernelFormula,
    /// The extent of that loop without its padding.
    pub width: u32,
    /// Whether an access is a pack of elements, or one.
    pub packed: u32,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Fill {
    /// The input's addresses are offsets into the pattern.
    pub direct: Direct,
    pub pattern: [u8; PATTERN_BYTES],
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct RowLoop {
    pub extent: Divisor,
    pub stride: isize,
}

/// One operand's part of a box, as rows of adjacent bytes.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct BoxSide {
    /// Over the rows, in ascending order of address.
    pub loops: [RowLoop; MAX_LOOPS],
    /// From the box's origin to the first row.
    pub start: isize,
    pub rank: u32,
    pub rows: u32,
    pub row_bytes: u32,
    /// The bytes in one access.
    pub word: u32,
    /// Padded.
    pub words_per_row: Divisor,
    /// Whether some row starts or ends within a word.
    pub ragged: u32,
    /// For an input: where its elements are in shared memory, and the gap after every `1 << skew_shift` bytes of them.
    pub stage: u32,
    pub skew: u32,
    pub skew_shift: u32,
    /// Where its table is there.
    pub table: u32,
    /// The number in the stage of the element at the box's origin.
    pub first_slot: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct BoxLoop {
    pub extent: Divisor,
    /// For each input, the step from one element's number in the stage to the next.
    pub slots: [i32; MAX_OPERANDS],
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Tiled {
    pub boxes: KernelNest,
    pub formula: KernelFormula,
    pub sides: [BoxSide; MAX_OPERANDS],
    /// Within a box, in the output's order.
    pub loops: [BoxLoop; MAX_LOOPS],
    pub rank: u32,
    /// How many of them make up a row of the output.
    pub row_rank: u32,
}

#[test]
fn every_kernel_takes_an_argument_of_our_size() {
    let kernels = crate::cuda::Module::ALL.into_iter().flat_map(|module| module.ptx().split(".entry ").skip(1));
    for kernel in kernels {
        let name = kernel.split('(').next().unwrap();
        let size = match name.rsplit('_').next() {
            Some("direct") => size_of::<Direct>(),
            Some("tiled") => size_of::<Tiled>(),
            Some("check") => size_of::<super::indexed::IndexCheck>(),
            Some("indexed") => size_of::<super::indexed::IndexedArgument>(),
            Some("leaders") => size_of::<super::indexed::ElectionArgument>(),
            Some("listing") => size_of::<super::sort::Listing>(),
            Some("stage") => size_of::<super::reduce::ReduceStage>(),
            Some("window") => size_of::<super::records::Window>(),
            _ => size_of::<Fill>(),
        };
        assert!(kernel.contains(&format!("{name}_param_0[{size}]")), "{name}");
    }
}
