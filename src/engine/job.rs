//! A request to the engine, and its checks.

use crate::device::Device;
use crate::dtype::Numeric;
use crate::error::{Result, Tuple, ensure, error};
use crate::view::{Aliasing, Footprint, RawView, SelfOverlap};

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
    pub(crate) fn from_code(code: i32) -> Result<Self> {
        let known = [Self::Add, Self::Sub, Self::Scale, Self::AddScaled, Self::SubScaled];
        known.into_iter().find(|&op| op as i32 == code).ok_or_else(|| error!(InvalidArgument, "unknown op {code}"))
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
    /// The bits of the value as an `f64`, an `f32` or an integer, whichever `kind` computes in.
    #[inline]
    fn bits(self, kind: Numeric) -> Result<u64> {
        Ok(match (self, kind) {
            (Self::Float(value), Numeric::F64) => value.to_bits(),
            (Self::Int(value), Numeric::F64) => (value as f64).to_bits(),
            (Self::Float(value), _) if kind.is_float() => (value as f32).to_bits().into(),
            (Self::Int(value), _) if kind.is_float() => (value as f32).to_bits().into(),
            (Self::Int(value), _) => value as u64,
            (Self::Float(value), _) => {
                let whole = value.fract() == 0.0 && (i64::MIN as f64..u64::MAX as f64).contains(&value);
                ensure!(whole, InvalidArgument, "the scale of an integer operation is {value}, not a 64-bit integer");
                value as i128 as u64
            }
        })
    }
}

/// What is done to each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action<'a> {
    Copy,
    /// The bytes of one element.
    Fill(&'a [u8]),
    Cast {
        from: Numeric,
        to: Numeric,
    },
    Math {
        op: Op,
        kind: Numeric,
        scale: u64,
    },
}

/// A request that has passed its checks. Operand 0 is the output; unused operands repeat it.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub action: Action<'a>,
    pub views: [&'a RawView; 3],
    pub footprints: [Footprint; 3],
    pub operands: usize,
    /// The output may overlap itself, so one thread must write it.
    pub serial: bool,
}

#[inline(always)]
fn same_shape(names: &str, input: &RawView, out: &RawView) -> Result {
    let (ours, theirs) = (Tuple(input.shape()), Tuple(out.shape()));
    ensure!(input.same_shape(out), InvalidArgument, "shape mismatch: {names}, {ours} vs {theirs}");
    Ok(())
}

impl Action<'_> {
    /// A copy or a cast. `names` is how an error names the two views.
    #[inline(always)]
    pub(super) fn copy(dst: &RawView, src: &RawView, names: &str) -> Result<Self> {
        same_shape(names, src, dst)?;
        if src.dtype == dst.dtype {
            return Ok(Self::Copy);
        }
        match (src.dtype.numeric(), dst.dtype.numeric()) {
            (Some(from), Some(to)) => Ok(Self::Cast { from, to }),
            (from, _) => {
                let side = if from.is_none() { "input" } else { "output" };
                Err(error!(Unsupported, "unsupported {side} dtype: no cast from {} to {}", src.dtype, dst.dtype))
            }
        }
    }

    /// Checks in the order that callers of the original rely on. `b` is not looked at unless the operation uses it.
    #[inline(always)]
    pub(super) fn math(out: &RawView, op: Op, a: &RawView, b: &RawView, scale: Scalar) -> Result<Self> {
        let b = if op == Op::Scale { out } else { b };
        same_shape("a vs out", a, out)?;
        same_shape("b vs out", b, out)?;
        let arithmetic = |view: &RawView, side: &str| {
            let kind = view.dtype.numeric().filter(|&kind| kind != Numeric::Bool);
            kind.ok_or_else(|| error!(Unsupported, "unsupported {side} dtype: no arithmetic on {}", view.dtype))
        };
        let kind = arithmetic(a, "input")?;
        if a.dtype != out.dtype {
            arithmetic(out, "output")?;
            return Err(error!(InvalidArgument, "dtype mismatch: a vs out, {} vs {}", a.dtype, out.dtype));
        }
        ensure!(b.dtype == out.dtype, InvalidArgument, "dtype mismatch: b vs out, {} vs {}", b.dtype, out.dtype);
        Ok(Self::Math { op, kind, scale: if matches!(op, Op::Add | Op::Sub) { 0 } else { scale.bits(kind)? } })
    }

    #[inline]
    fn inputs(self) -> usize {
        match self {
            Self::Fill(_) => 0,
            Self::Copy | Self::Cast { .. } | Self::Math { op: Op::Scale, .. } => 1,
            Self::Math { .. } => 2,
        }
    }
}

impl<'a> Job<'a> {
    pub(super) fn copy(dst: &'a RawView, src: &'a RawView) -> Result<Self> {
        Self::new(Action::copy(dst, src, "source vs destination")?, dst, src, dst)
    }

    #[inline(always)]
    pub(super) fn new(action: Action<'a>, out: &'a RawView, a: &'a RawView, b: &'a RawView) -> Result<Self> {
        let (mut views, mut footprints, operands) = ([out; 3], [out.validate_inline()?; 3], 1 + action.inputs());
        if operands > 1 {
            (views[1], footprints[1]) = (a, a.validate_inline()?);
        }
        if operands > 2 {
            (views[2], footprints[2]) = (b, b.validate_inline()?);
        }
        ensure!(footprints[0].count == 0 || !out.is_read_only(), ReadOnly, "the output is read-only");
        let overlap = if footprints[0].contiguous { SelfOverlap::Never } else { out.self_overlap(footprints[0]) };
        ensure!(overlap != SelfOverlap::Proven, InvalidArgument, "the output overlaps itself: {out}");
        Ok(Self { action, views, footprints, operands, serial: overlap == SelfOverlap::Undecided })
    }

    pub(super) fn count(&self) -> usize {
        self.footprints[0].count
    }

    #[inline]
    pub(super) fn devices(&self) -> [Device; 3] {
        self.views.map(|view| view.device)
    }

    #[inline]
    pub(super) fn aliasing(&self, input: usize) -> Aliasing {
        if self.footprints[0].is_apart_from(self.footprints[input]) {
            Aliasing::Apart
        } else if self.serial {
            Aliasing::Possible
        } else {
            self.views[0].aliasing(self.views[input])
        }
    }
}
