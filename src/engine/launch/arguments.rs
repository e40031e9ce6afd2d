//! The arguments of the kernels, from which `make header` writes `kernels/argument.h`.

use std::array::from_fn;

use crate::dtype::Numeric;
use crate::engine::layout::{MAX_LOOPS, MAX_OPERANDS, Pointers, nest};
use crate::engine::number::{Computation, Minifloat, Operation, Reduce, Rounding};
use crate::view::MAX_RANK;

/// The threads in a block.
pub(crate) const THREADS: usize = 256;
pub(crate) const WARP: usize = 32;
/// What a thread of the dense and the turning kernel holds of its widest elements.
pub(crate) const THREAD_BYTES: usize = 64;
/// Narrower elements go through shared memory in words of this size.
pub(crate) const WORD_BYTES: usize = 4;
/// The most elements along a tile's narrow loop. A thread then reads at most one of a scale or a bias.
pub(crate) const WIDEST_NARROW: usize = THREADS / 2;
/// The most bytes of a fill's element that one launch takes.
pub(crate) const PATTERN_BYTES: usize = 256;
pub(crate) const PATTERN_WORDS: usize = PATTERN_BYTES / 4;
/// The most bytes of a record, and the most lanes, that one launch takes.
pub(crate) const WINDOW_BYTES: usize = 128;
pub(crate) const WINDOW_MASKS: usize = WINDOW_BYTES / 32;
pub(crate) const MAX_LANES: usize = 24;
/// The terms of a row that one warp reduces, or runs a sum through.
pub(crate) const TILE_TERMS: usize = 1024;
/// The most coordinates of a position.
pub(crate) const MAX_AXES: usize = 3;
/// The cells beyond each end of an axis. The nearer has all that is outside, and the other is empty, so that every sample's
/// cell has neighbours on all sides.
pub(crate) const OUTER_CELLS: usize = 2;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
struct Addresses {
    of: [*mut u8; MAX_OPERANDS],
}

/// Division of numbers below 2^31, as `(high half of n * multiplier + n) >> shift` (Granlund and Montgomery, 1994).
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Divisor {
    pub value: u32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    pub(crate) fn new(value: usize) -> Self {
        let power = value.next_power_of_two();
        let multiplier = ((power - value) << 32) / value + 1;
        Self { value: value as u32, multiplier: multiplier as u32, shift: power.ilog2() }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(u32)]
pub(crate) enum NumberKind {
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
    pub(crate) fn of(numeric: Numeric) -> Self {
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
pub(crate) struct Type {
    kind: NumberKind,
    pub size: u32,
    /// Only for [`NumberKind::Fp8`].
    format: Minifloat,
}

impl Type {
    pub(crate) fn raw(bytes: usize) -> Self {
        Self { size: bytes as u32, ..Self::default() }
    }

    pub(crate) fn of(numeric: Numeric) -> Self {
        Self {
            kind: NumberKind::of(numeric),
            size: numeric.size() as u32,
            format: Minifloat::of_fp8(numeric).unwrap_or_default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct KernelFormula {
    scale: u64,
    operation: Operation,
    work: NumberKind,
    operands: u32,
    rounding: Rounding,
    types: [Type; MAX_OPERANDS],
}

impl KernelFormula {
    pub(crate) fn moving(word: usize) -> Self {
        Self { operands: 2, types: [Type::raw(word); MAX_OPERANDS], ..Self::default() }
    }

    /// Those of all the operands.
    pub(crate) fn bytes_of_one_element(&self) -> usize {
        self.types[..self.operands as usize].iter().map(|each| each.size as usize).sum()
    }

    pub(crate) fn computing(computation: &Computation) -> Self {
        let Computation { operation, work, types, scale, rounding, .. } = *computation;
        let operands = 1 + operation.inputs() as u32;
        Self { scale, operation, work: NumberKind::of(work), operands, rounding, types: types.map(Type::of) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct KernelLoop {
    extent: Divisor,
    strides: [isize; MAX_OPERANDS],
}

/// Loops whose iterations are numbered, the innermost fastest.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct KernelNest {
    origins: Addresses,
    loops: [KernelLoop; MAX_LOOPS],
    rank: u32,
    pub count: u32,
}

impl KernelNest {
    pub(crate) fn new(origins: Pointers, loops: &nest::Loops) -> Self {
        let describe = |each: &nest::Loop| KernelLoop { extent: Divisor::new(each.extent), strides: each.strides };
        Self {
            origins: Addresses { of: origins },
            loops: from_fn(|level| loops.get(level).map(describe).unwrap_or_default()),
            rank: loops.len() as u32,
            count: loops.iterations() as u32,
        }
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Dense {
    /// Over threads, with the strides of accesses. The innermost loop is padded, so that a warp starts on a sector
    /// wherever a row does.
    pub nest: KernelNest,
    pub formula: KernelFormula,
    /// From one access of a thread to its next.
    pub steps: [isize; MAX_OPERANDS],
    /// The loop along which that is, and its extent in accesses.
    pub stepped_level: u32,
    pub stepped_extent: u32,
    /// `1 << group_shift` threads take that loop's iterations in turns.
    pub group_shift: u32,
    /// The accesses of the innermost loop, without its padding.
    pub width: u32,
    /// Whether an access is a pack of elements, or one.
    pub packed: u32,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Fill {
    /// The input's addresses are offsets into the pattern.
    pub dense: Dense,
    pub pattern: [u32; PATTERN_WORDS],
}

/// One operand's part of a tile, as rows of adjacent bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct TurnSide {
    /// From one row to the next, in global memory.
    pub pitch: isize,
    /// Where the rows are in shared memory, and their pitch there.
    pub stage: u32,
    pub stage_pitch: u32,
    /// From one element to the next there, along each loop of the tile.
    pub steps: [u32; 2],
    /// The loop that a row follows.
    pub row_level: u32,
    /// Whether the rows have no gaps between them, and are copied as one.
    pub is_one_row: u32,
    /// Whether some row starts or ends within a word.
    pub ragged: u32,
    /// The bytes in one access.
    pub word: u32,
    /// `1 << grid_shift` threads copy neighbouring words of a row.
    pub grid_shift: u32,
    /// From one word of a thread to its next, in global and in shared memory.
    pub word_step: isize,
    pub staged_word_step: u32,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Turn {
    /// The first two loops are those of a tile: the narrow one, and the long one.
    pub tiles: KernelNest,
    pub formula: KernelFormula,
    /// Of the output, and of the first input.
    pub sides: [TurnSide; 2],
    /// Where the table of a scale and a bias is in shared memory.
    pub factors: u32,
    /// From one element to the next along the narrow loop.
    pub narrow_strides: [isize; MAX_OPERANDS],
    /// In elements: of the two loops, and of a tile.
    pub whole_extents: [u32; 2],
    pub extents: [u32; 2],
    /// The threads along each, as they convert elements, and where the bits of a thread's number start that place it.
    pub threads: [u32; 2],
    pub thread_shifts: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct RowLoop {
    pub extent: Divisor,
    pub stride: isize,
}

/// One operand's part of a box, as rows of adjacent bytes.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct BoxSide {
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
pub(crate) struct BoxLoop {
    pub extent: Divisor,
    /// For each input, the step from one element's number in the stage to the next.
    pub slots: [i32; MAX_OPERANDS],
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Tiled {
    pub boxes: KernelNest,
    pub formula: KernelFormula,
    pub sides: [BoxSide; MAX_OPERANDS],
    /// Within a box, in the output's order.
    pub loops: [BoxLoop; MAX_LOOPS],
    pub rank: u32,
    /// How many of them make up a row of the output.
    pub row_rank: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct IndexRange {
    pub limit: u64,
    pub tag: u64,
    pub bytes: u32,
}

#[repr(C)]
pub(crate) struct IndexedArgument {
    /// Over words. The operands are the plain side, the indexed side at index 0, the indices, and a record for a fault.
    pub nest: KernelNest,
    /// Null, or a record. If that holds a fault, the kernel does nothing.
    pub gate: *mut u8,
    /// The indexed side's bytes for one unit of an index.
    pub step: isize,
    pub range: IndexRange,
    /// What the plain side is read or written as.
    pub word: Type,
    /// What terms are added to.
    pub total: Type,
}

#[repr(C)]
pub(crate) struct ElectionArgument {
    pub indices: *mut u8,
    pub table: *mut u8,
    pub leaders: *mut u8,
    pub count: u32,
    pub index_bytes: u32,
    pub slot_bits: u32,
}

#[repr(C)]
pub(crate) struct IndexCheck {
    pub indices: *mut u8,
    /// Two records for a fault. The second may be null.
    pub gate: *mut u8,
    pub record: *mut u8,
    pub count: usize,
    pub range: IndexRange,
}

#[derive(Clone, Copy, Default)]
#[repr(u32)]
pub(crate) enum Conversion {
    #[default]
    None,
    Integers,
    Reals,
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct LaneArgument {
    pub row: *mut u8,
    pub step: isize,
    pub formula: KernelFormula,
    /// In the window.
    pub offset: u32,
    pub stored_bytes: u32,
    pub held_bytes: u32,
    pub swapped: u32,
    pub conversion: Conversion,
}

#[repr(C)]
pub(crate) struct Window {
    /// That of the first record.
    pub start: *mut u8,
    pub count: usize,
    pub record_bytes: usize,
    /// In one window.
    pub words: Divisor,
    pub word_bytes: u32,
    /// Between windows in shared memory: an odd number of banks, so that a lane's bytes are in different ones.
    pub pitch: u32,
    pub lane_count: u32,
    /// A bit for each byte that belongs to a lane.
    pub used: [u32; WINDOW_MASKS],
    pub lanes: [LaneArgument; MAX_LANES],
}

/// Loops over one operand.
#[repr(C)]
pub(crate) struct Walk {
    pub extents: [usize; MAX_RANK],
    pub strides: [isize; MAX_RANK],
    pub count: usize,
    pub rank: u32,
}

#[repr(C)]
pub(crate) struct ReduceStage {
    pub totals: *mut u8,
    pub input: *mut u8,
    /// Both over the results: in the totals, and in the input.
    pub outputs: Walk,
    pub results: Walk,
    pub terms: Walk,
    /// A cast of the input to the working type.
    pub formula: KernelFormula,
    /// Of the totals.
    pub output: Type,
    /// Each split has totals of its own, this far after the last one's.
    pub splits: u32,
    pub split_bytes: usize,
    /// Of `width` results.
    pub groups: Divisor,
    /// The most that a thread makes.
    pub rounds: u32,
    pub width: u32,
    pub lanes: u32,
    pub lanes_first: u32,
    /// Whichever of the two comes first.
    pub inner_threads: Divisor,
    pub op: Reduce,
}

#[repr(C)]
pub(crate) struct RowStage {
    pub results: *mut u8,
    pub input: *mut u8,
    pub output_rows: Walk,
    pub input_rows: Walk,
    /// Within a row.
    pub output_step: isize,
    pub input_step: isize,
    /// The terms of one.
    pub length: usize,
    /// A cast of the input to the working type.
    pub formula: KernelFormula,
    pub output: Type,
    pub op: Reduce,
    /// For each row, one for each of its whole tiles.
    pub tile_totals: *mut u8,
    pub tiles: usize,
    /// Null for a running sum, which needs nothing from here on.
    pub offsets: *mut u8,
    /// Null, or a record. If that holds a fault, the kernel does nothing.
    pub gate: *mut u8,
    pub segments: usize,
    /// The bits that an empty segment gives.
    pub empty_entry: u64,
    pub offset_bytes: u32,
    /// `1 << lane_shift` threads share a segment.
    pub lane_shift: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Listing {
    /// Or a mask.
    pub keys: *mut u8,
    /// Null before the first pass, when it would be 0, 1, 2 and so on.
    pub order: *mut u8,
    /// Null if they are not needed.
    pub sorted_keys: *mut u8,
    /// Or the offsets, or the indices of the true entries.
    pub sorted_order: *mut u8,
    pub counts: *mut u8,
    pub count: u32,
    pub segments: u32,
    pub segment_keys: u32,
    /// Of a pass's digit, or of a search's first step.
    pub shift: u32,
    pub bins: u32,
    /// Of the index of a true entry.
    pub output_bytes: u32,
    pub kind: NumberKind,
    /// The bits of each key that are changed before it is ranked.
    pub toggled: u64,
}

/// A row of adjacent floats or doubles for each axis.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Coordinates {
    pub data: *mut u8,
    /// The bytes from one row to the next.
    pub pitch: usize,
    pub count: usize,
    pub axes: u32,
    pub is_double: u32,
}

/// From `lower` up to, but without, `limit`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Interval {
    pub lower: f64,
    pub limit: f64,
}

#[repr(C)]
pub(crate) struct Straying {
    pub positions: Coordinates,
    pub bounds: [Interval; MAX_AXES],
    /// A byte for each position, which says whether it is out of bounds.
    pub mask: *mut u8,
}

/// An interval that is cut into cells.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct CellAxis {
    /// Unless it is 0, a coordinate is first folded to and fro into an interval of this length around 0. It is a power of
    /// two, which makes that exact.
    pub fold: f64,
    pub inner: Interval,
    pub cells_per_length: f64,
    /// The number of the last of those, from 0.
    pub last: f64,
    /// What a step along it adds to a key.
    pub stride: u64,
}

#[repr(C)]
pub(crate) struct Keying {
    pub positions: Coordinates,
    pub axes: [CellAxis; MAX_AXES],
    /// 64 bits for each position.
    pub keys: *mut u8,
    /// 32 bits for each: its key without the lowest `shift`.
    pub buckets: *mut u8,
    pub shift: u32,
}

#[repr(C)]
pub(crate) struct Imaging {
    pub dst: Coordinates,
    pub src: Coordinates,
    /// 64 bits for each position, of which each axis has 16 that count periods, with a sign.
    pub images: *mut u8,
    pub periods: [f64; MAX_AXES],
}
