//! What a job does to each element: the dtypes that it accepts, and the type that it computes in.

use super::op::{Op, Rounding, Scalar};
use crate::dtype::{DType, Numeric};
use crate::engine::layout::MAX_OPERANDS;
use crate::error::{Error, Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Formula {
    Copy,
    /// A copy whose input is one element in the caller's pageable memory, broadcast. A GPU gets it by value.
    Fill,
    Compute(Computation),
}

/// Each input is converted to the working type, the operation is applied, and its result is converted to the output's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Computation {
    pub operation: Operation,
    pub work: Numeric,
    /// By operand.
    pub types: [Numeric; MAX_OPERANDS],
    /// The bits of `s`, in the working type.
    pub scale: u64,
    /// Of the result. It is toward zero unless a float becomes an integer.
    pub rounding: Rounding,
    /// It is an [`Op`], and no conversion.
    pub is_op: bool,
}

/// On inputs `a`, `b` and `c`, and a scale `s`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Operation {
    /// `a`
    #[default]
    Convert,
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `s * a`
    Scale,
    /// `a + s * b`
    AddScaled,
    /// `a - s * b`
    SubScaled,
    /// `a * b`
    Multiply,
    /// `a * b + c`
    MultiplyAdd,
}

impl Operation {
    /// By number.
    pub(super) const ALL: [Self; 8] = [
        Self::Convert,
        Self::Add,
        Self::Sub,
        Self::Scale,
        Self::AddScaled,
        Self::SubScaled,
        Self::Multiply,
        Self::MultiplyAdd,
    ];

    /// That of a scaled conversion.
    #[inline(always)]
    pub(crate) fn scaled(has_scale: bool, has_bias: bool) -> Self {
        match (has_scale, has_bias) {
            (false, false) => Self::Convert,
            (true, false) => Self::Multiply,
            (false, true) => Self::Add,
            (true, true) => Self::MultiplyAdd,
        }
    }

    #[inline]
    pub(crate) const fn inputs(self) -> usize {
        match self {
            Self::Convert | Self::Scale => 1,
            Self::MultiplyAdd => 3,
            _ => 2,
        }
    }
}

impl Computation {
    #[inline(always)]
    pub(crate) fn cast(output: Numeric, input: Numeric, work: Numeric) -> Self {
        let types = [output, input, input, input];
        Self { operation: Operation::Convert, work, types, scale: 0, rounding: Rounding::TowardZero, is_op: false }
    }

    /// Whether it is a scaled conversion of integers that is done in as many bits as it takes. No other operation has a
    /// signed working type.
    pub(crate) fn is_exact(&self) -> bool {
        self.work == Numeric::I64 && self.operation != Operation::Convert
    }

    /// Whether all the operands are stored alike, in the working type or in halves that work in `f32`.
    #[inline(always)]
    pub(super) fn has_one_type(&self) -> bool {
        self.types == [self.types[0]; MAX_OPERANDS] && (self.types[0] == self.work || self.types[0].is_minifloat())
    }
}

impl Formula {
    /// A copy, or a cast if the dtypes differ.
    #[inline(always)]
    pub(crate) fn copy(to: DType, from: DType) -> Result<Self> {
        if to.is(from) { Ok(Self::Copy) } else { Self::cast(to, from) }
    }

    fn cast(to: DType, from: DType) -> Result<Self> {
        let (output, input) = castable(to, from)?;
        Ok(Self::Compute(Computation::cast(output, input, input)))
    }

    /// `src * scale + bias`, with either or both left out.
    ///
    /// It works in `f32` unless an operand has values that `f32` cannot hold, and is complex if an input is. Where all
    /// inputs are integers it is exact. With types of up to 32 bits a float is exact too, until the result saturates.
    pub(crate) fn scaled(to: DType, src: DType, scale: Option<DType>, bias: Option<DType>) -> Result<Self> {
        let operation = Operation::scaled(scale.is_some(), bias.is_some());
        if operation == Operation::Convert {
            return Self::copy(to, src);
        }
        let (output, source) = castable(to, src)?;
        let type_of = |term: Option<DType>| term.map_or(Ok(source), |dtype| castable(to, dtype).map(|(_, kind)| kind));
        let types = [output, source, type_of(scale.or(bias))?, type_of(scale.and(bias))?];
        let single = types.iter().all(|kind| kind.fits_f32());
        let complex = types[1..].iter().any(|kind| kind.is_complex());
        let has_wide_integers = types.iter().any(|kind| kind.unsigned() == Numeric::U64);
        let exact = has_wide_integers && types[1..].iter().all(|kind| kind.is_whole()) && !output.is_complex();
        let work = match (complex, single) {
            _ if exact => Numeric::I64,
            (false, true) => Numeric::F32,
            (false, false) => Numeric::F64,
            (true, true) => Numeric::Complex64,
            (true, false) => Numeric::Complex128,
        };
        Ok(Self::Compute(Computation {
            operation,
            work,
            types,
            scale: 0,
            rounding: Rounding::TowardZero,
            is_op: false,
        }))
    }

    /// The same with this rounding, if it turns floats into integers.
    pub(crate) fn rounded(self, rounding: Rounding) -> Self {
        match self {
            Self::Compute(computation) if computation.types[0].is_integer() && !computation.work.is_whole() => {
                Self::Compute(Computation { rounding, ..computation })
            }
            _ => self,
        }
    }

    /// `op` on operands of one dtype. For [`Op::Scale`], `b` is that of the output.
    #[inline(always)]
    pub(crate) fn arithmetic(op: Op, out: DType, a: DType, b: DType, scale: Scalar) -> Result<Self> {
        let same = a.is(out) && b.is(out);
        let (stored, work) = arithmetic_types(out).filter(|_| same).ok_or_else(|| no_arithmetic(out, a, b))?;
        let operation = match op {
            Op::Add => Operation::Add,
            Op::Sub => Operation::Sub,
            Op::Scale => Operation::Scale,
            Op::AddScaled => Operation::AddScaled,
            Op::SubScaled => Operation::SubScaled,
        };
        let scale = if matches!(op, Op::Add | Op::Sub) { 0 } else { scale.bits(work)? };
        Ok(Self::Compute(Computation {
            operation,
            work,
            types: [stored; MAX_OPERANDS],
            scale,
            rounding: Rounding::TowardZero,
            is_op: true,
        }))
    }

    /// None unless it casts or computes.
    pub(crate) fn computation(self) -> Option<Computation> {
        if let Self::Compute(computation) = self { Some(computation) } else { None }
    }

    /// The output and the inputs.
    #[inline]
    pub(crate) fn operands(self) -> usize {
        match self {
            Self::Copy | Self::Fill => 2,
            Self::Compute(computation) => 1 + computation.operation.inputs(),
        }
    }
}

/// The types of the output and of an input, if one can be cast to the other.
fn castable(to: DType, from: DType) -> Result<(Numeric, Numeric)> {
    let refusal = move |side, why| error!(Unsupported, "unsupported {side} dtype: no cast from {from} to {to}{why}");
    let input = from.numeric().ok_or_else(|| refusal("input", ""))?;
    let output = to.numeric().ok_or_else(|| refusal("output", ""))?;
    if input.is_complex() && !output.is_complex() {
        return Err(refusal("input", ", which would drop the imaginary part"));
    }
    Ok((output, input))
}

/// The type that an [`Op`] takes the elements for, and the one that it works in. Wrapping does not depend on the sign.
#[inline(always)]
fn arithmetic_types(dtype: DType) -> Option<(Numeric, Numeric)> {
    match dtype.numeric()? {
        float @ (Numeric::F32 | Numeric::F64) => Some((float, float)),
        half @ (Numeric::F16 | Numeric::Bf16) => Some((half, Numeric::F32)),
        other => other.is_integer().then_some((other.unsigned(), other.unsigned())),
    }
}

#[cold]
fn no_arithmetic(out: DType, a: DType, b: DType) -> Error {
    match [(a, "input"), (out, "output")].into_iter().find(|&(dtype, _)| arithmetic_types(dtype).is_none()) {
        Some((dtype, side)) => error!(Unsupported, "unsupported {side} dtype: no arithmetic on {dtype}"),
        None if a != out => error!(InvalidArgument, "dtype mismatch: a vs out, {a} vs {out}"),
        None => error!(InvalidArgument, "dtype mismatch: b vs out, {b} vs {out}"),
    }
}
