//! The operations that callers name, and their scale.

use std::hint::black_box;

use crate::dtype::{DType, Numeric};
use crate::error::{Result, ensure, error, out_of_line};
use crate::threads::DefaultFloatMode;

/// An elementwise operation on inputs `a` and `b` and a scale `s`.
///
/// Integers wrap. `f16` and `bf16` compute in `f32` and round to nearest even. A multiply is never fused with an add,
/// so every CPU and GPU gives the same bits, NaN payloads aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Op {
    /// `a + b`
    Add = 1,
    /// `a - b`
    Sub = 2,
    /// `s * a`
    Scale = 3,
    /// `a + s * b`
    AddScaled = 4,
    /// `a - s * b`
    SubScaled = 5,
}

impl Op {
    #[inline]
    pub(crate) fn from_code(code: i32) -> Result<Self> {
        match code {
            1 => Ok(Self::Add),
            2 => Ok(Self::Sub),
            3 => Ok(Self::Scale),
            4 => Ok(Self::AddScaled),
            5 => Ok(Self::SubScaled),
            _ => Err(out_of_line(move || error!(InvalidArgument, "unknown op {code}"))),
        }
    }
}

/// The scale of an [`Op`]. It is converted to the type that the operation computes in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// Wraps to the width of an integer type.
    Int(i64),
    /// Must be a whole number that fits 64 bits for an integer type.
    Float(f64),
}

macro_rules! scalar_from {
    ($($type:ty => $variant:ident),+) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

scalar_from!(i32 => Int, i64 => Int, f32 => Float, f64 => Float);

impl Scalar {
    /// The bits of the value as a `work`, which is `f64`, `f32` or an integer.
    #[inline(always)]
    pub(super) fn bits(self, work: Numeric) -> Result<u64> {
        match (self, work) {
            (Self::Float(value), Numeric::F64) => Ok(value.to_bits()),
            _ => {
                let _mode = DefaultFloatMode::enter();
                black_box(black_box(self).converted(work))
            }
        }
    }

    fn converted(self, work: Numeric) -> Result<u64> {
        Ok(match (self, work) {
            (Self::Float(value), Numeric::F32) => (value as f32).to_bits().into(),
            (Self::Int(value), Numeric::F32) => (value as f32).to_bits().into(),
            (Self::Int(value), Numeric::F64) => (value as f64).to_bits(),
            (Self::Int(value), _) => value as u64,
            (Self::Float(value), _) => {
                let whole = value.fract() == 0.0 && (i64::MIN as f64..u64::MAX as f64).contains(&value);
                ensure!(whole, InvalidArgument, "the scale of an integer operation is {value}, not a 64-bit integer");
                value as i128 as u64
            }
        })
    }
}

/// How a float becomes an integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum Rounding {
    /// As a cast does.
    #[default]
    TowardZero,
    /// With ties to even.
    Nearest,
    /// Toward minus infinity, as for the cell of a position.
    Down,
}

/// How many values become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum Reduce {
    /// The sum, which is 0 of no values.
    Sum = 1,
    /// The least value, or NaN if there is one. -0 is less than 0.
    Min = 2,
    /// The greatest value, or NaN if there is one.
    Max = 3,
    /// The sum of the squares.
    SumSquares = 4,
}

impl Reduce {
    pub(crate) fn from_code(code: i32) -> Result<Self> {
        let known = [Self::Sum, Self::Min, Self::Max, Self::SumSquares].into_iter().find(|&op| op as i32 == code);
        known.ok_or_else(|| error!(InvalidArgument, "unknown reduction {code}"))
    }

    pub(crate) fn is_sum(self) -> bool {
        matches!(self, Self::Sum | Self::SumSquares)
    }

    /// The 64-bit type that it works in. A sum of integers wraps, unless it goes to a float.
    pub(crate) fn working_dtype(self, dst: DType, src: DType) -> Result<DType> {
        let real = |dtype: DType| {
            let kind = dtype.numeric().filter(|kind| !kind.is_complex());
            kind.ok_or_else(|| error!(Unsupported, "unsupported dtype: no reduction of or to {dtype}"))
        };
        let (input, output) = (real(src)?, real(dst)?);
        Ok(match input {
            _ if !input.is_whole() || (self.is_sum() && !output.is_whole()) => DType::F64,
            _ if input.is_signed_integer() => DType::I64,
            _ => DType::U64,
        })
    }
}
