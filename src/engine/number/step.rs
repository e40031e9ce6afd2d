//! Chooses the kernel of `map` for one conversion or operation.

use super::formula::{Computation, Operation};
use super::kernels::{
    Affine, Bf16, Cast, CastComplex, Constants, Elements, ExactMath, F16, FromE8m0, FromFp8, Map, Math, Round, Rule,
    ToComplex, ToE8m0, ToFp8, ToWhole, Widen,
};
use super::minifloat::Minifloat;
use super::op::Rounding;
use super::rules::{Bool, Complex, Number, Sticky};
use crate::dtype::{DType, Numeric};
use crate::engine::layout::Pointers;
use crate::engine::simd::{Instance, Tier};

/// A kernel with its constants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    kernel: Instance<Elements>,
    constants: Constants,
}

impl Step {
    #[inline(always)]
    fn of<R: Rule>(tier: Tier) -> Self {
        Self { kernel: tier.instance::<Map<R>>(), constants: Constants::default() }
    }

    /// # Safety
    /// Each pointer that the kernel uses has `count` elements, and each input is the output or apart from it.
    #[inline(always)]
    pub(crate) unsafe fn run(&self, pointers: Pointers, count: usize) {
        // SAFETY: the kernel's tier is one that the CPU has, and the caller vouches for the elements.
        unsafe { (self.kernel)(&Elements { pointers, count, constants: &self.constants }) }
    }

    /// The one step that does a whole computation, if there is one.
    #[inline(always)]
    pub(crate) fn whole(computation: &Computation, tier: Tier) -> Option<Self> {
        let Computation { operation, types, scale, rounding, .. } = *computation;
        if operation == Operation::Convert {
            let (step, reached) = Self::towards(types[0], types[1], tier);
            return (reached == types[0] && rounding == Rounding::TowardZero).then_some(step);
        }
        if computation.has_one_type() { Self::operation(operation, types[0], scale, tier) } else { None }
    }

    /// An operation on operands that are all stored as `kind`, if there is a kernel for that.
    #[inline(always)]
    pub(super) fn operation(operation: Operation, kind: Numeric, scale: u64, tier: Tier) -> Option<Self> {
        macro_rules! for_type {
            ($type:ty: $($name:ident)+) => {
                match operation {
                    $(Operation::$name => Self::of::<Math<$type, { Operation::$name as usize }>>(tier),)+
                    _ => return None,
                }
            };
        }
        let step = match kind {
            Numeric::U8 => for_type!(u8: Add Sub Scale AddScaled SubScaled),
            Numeric::U16 => for_type!(u16: Add Sub Scale AddScaled SubScaled),
            Numeric::U32 => for_type!(u32: Add Sub Scale AddScaled SubScaled),
            Numeric::U64 => for_type!(u64: Add Sub Scale AddScaled SubScaled),
            Numeric::F16 => for_type!(F16: Add Sub Scale AddScaled SubScaled),
            Numeric::Bf16 => for_type!(Bf16: Add Sub Scale AddScaled SubScaled),
            Numeric::F32 => for_type!(f32: Add Sub Scale AddScaled SubScaled Multiply MultiplyAdd),
            Numeric::F64 => for_type!(f64: Add Sub Scale AddScaled SubScaled Multiply MultiplyAdd),
            Numeric::Complex64 => for_type!(Complex<f32>: Add Multiply MultiplyAdd),
            Numeric::Complex128 => for_type!(Complex<f64>: Add Multiply MultiplyAdd),
            _ => return None,
        };
        Some(Self { constants: Constants { scale, ..step.constants }, ..step })
    }

    /// The one step that does a scaled conversion whose scale and bias are one number each, if there is one. Those of
    /// `f32` go with the dtypes of images and of networks' inputs, and those of `f64` with `f64`; so the terms have the
    /// working type.
    #[inline(always)]
    pub(crate) fn affine(operation: Operation, [output, input, terms]: [DType; 3], tier: Tier) -> Option<Self> {
        #[inline(always)]
        fn from<Before: Rule<Out = f32>>(output: DType, tier: Tier) -> Option<Instance<Elements>> {
            Some(match output {
                _ if output.is(DType::F32) => tier.instance::<Affine<Before, Round<f32>>>(),
                DType::F16 => tier.instance::<Affine<Before, Round<F16>>>(),
                DType::BF16 => tier.instance::<Affine<Before, Round<Bf16>>>(),
                DType::U8 => tier.instance::<Affine<Before, Cast<f32, u8>>>(),
                _ => return None,
            })
        }
        let kernel = match input {
            _ if [output, input, terms] == [DType::F64; 3] => tier.instance::<Affine<Widen<f64>, Round<f64>>>(),
            _ if !terms.is(DType::F32) => return None,
            _ if input.is(DType::F32) => from::<Widen<f32>>(output, tier)?,
            DType::F16 => from::<Widen<F16>>(output, tier)?,
            DType::U8 => from::<Cast<u8, f32>>(output, tier)?,
            DType::U16 => from::<Cast<u16, f32>>(output, tier)?,
            DType::I16 => from::<Cast<i16, f32>>(output, tier)?,
            _ => return None,
        };
        Some(Self { kernel, constants: Constants { operation, ..Constants::default() } })
    }

    /// The operation of an exact computation, on inputs of 64 bits, and the type of its result.
    pub(super) fn exact(
        &Computation { operation, types: [output, inputs @ ..], .. }: &Computation,
        tier: Tier,
    ) -> (Self, Numeric) {
        let step = match operation {
            Operation::Add => Self::of::<ExactMath<{ Operation::Add as usize }>>(tier),
            Operation::Multiply => Self::of::<ExactMath<{ Operation::Multiply as usize }>>(tier),
            _ => Self::of::<ExactMath<{ Operation::MultiplyAdd as usize }>>(tier),
        };
        let signed = inputs.map(Numeric::is_signed_integer);
        let integer = output.is_whole().then_some(output);
        let result = if output.is_whole() { Numeric::U64 } else { Numeric::F64 };
        (Self { constants: Constants { signed, integer, ..step.constants }, ..step }, result)
    }

    /// Rounds an `f32` or an `f64` to a whole one, to nearest or down.
    pub(super) fn to_whole(kind: Numeric, rounding: Rounding, tier: Tier) -> Self {
        match (kind, rounding) {
            (Numeric::F32, Rounding::Down) => Self::of::<ToWhole<f32, true>>(tier),
            (Numeric::F32, _) => Self::of::<ToWhole<f32, false>>(tier),
            (_, Rounding::Down) => Self::of::<ToWhole<f64, true>>(tier),
            _ => Self::of::<ToWhole<f64, false>>(tier),
        }
    }

    /// The next step of a cast between two types, and the type that it reaches.
    ///
    /// The narrow floats go by way of `f32`, and a real becomes complex last. Only one step of the way rounds.
    pub(super) fn towards(to: Numeric, from: Numeric, tier: Tier) -> (Self, Numeric) {
        use Numeric::{Complex64, Complex128, F32, F64};
        match (from, to) {
            (Complex64, _) => (Self::of::<CastComplex<f32, f64>>(tier), Complex128),
            (Complex128, _) => (Self::of::<CastComplex<f64, f32>>(tier), Complex64),
            _ if from.is_minifloat() => (Self::widen(from, tier), F32),
            (F32, Complex64) => (Self::of::<ToComplex<f32>>(tier), to),
            (F64, Complex128) => (Self::of::<ToComplex<f64>>(tier), to),
            (_, Complex64) => Self::towards(F32, from, tier),
            (_, Complex128) => Self::towards(F64, from, tier),
            (F32, _) if to.is_minifloat() => (Self::round(to, tier), to),
            _ if to.is_minifloat() => (Self::before_rounding(from, tier), F32),
            _ => (Self::cast(to, from, tier), to),
        }
    }

    fn with_format(self, kind: Numeric) -> Self {
        let format = Minifloat::of_fp8(kind).unwrap_or_default();
        Self { constants: Constants { format, ..self.constants }, ..self }
    }

    fn widen(from: Numeric, tier: Tier) -> Self {
        match from {
            Numeric::F16 => Self::of::<Widen<F16>>(tier),
            Numeric::Bf16 => Self::of::<Widen<Bf16>>(tier),
            Numeric::E8m0Fnu => Self::of::<FromE8m0>(tier),
            _ => Self::of::<FromFp8>(tier).with_format(from),
        }
    }

    fn round(to: Numeric, tier: Tier) -> Self {
        match to {
            Numeric::F16 => Self::of::<Round<F16>>(tier),
            Numeric::Bf16 => Self::of::<Round<Bf16>>(tier),
            Numeric::E8m0Fnu => Self::of::<ToE8m0>(tier),
            _ => Self::of::<ToFp8>(tier).with_format(to),
        }
    }

    fn before_rounding(from: Numeric, tier: Tier) -> Self {
        match from {
            Numeric::I32 => Self::of::<Cast<i32, Sticky>>(tier),
            Numeric::U32 => Self::of::<Cast<u32, Sticky>>(tier),
            Numeric::I64 => Self::of::<Cast<i64, Sticky>>(tier),
            Numeric::U64 => Self::of::<Cast<u64, Sticky>>(tier),
            Numeric::F64 => Self::of::<Cast<f64, Sticky>>(tier),
            _ => Self::cast(Numeric::F32, from, tier),
        }
    }

    /// Between types that the language has.
    fn cast(to: Numeric, from: Numeric, tier: Tier) -> Self {
        match from {
            Numeric::Bool => Self::cast_wrapping::<Bool>(to, tier),
            Numeric::I8 => Self::cast_wrapping::<i8>(to, tier),
            Numeric::I16 => Self::cast_wrapping::<i16>(to, tier),
            Numeric::I32 => Self::cast_wrapping::<i32>(to, tier),
            Numeric::I64 => Self::cast_wrapping::<i64>(to, tier),
            Numeric::U8 => Self::cast_wrapping::<u8>(to, tier),
            Numeric::U16 => Self::cast_wrapping::<u16>(to, tier),
            Numeric::U32 => Self::cast_wrapping::<u32>(to, tier),
            Numeric::U64 => Self::cast_wrapping::<u64>(to, tier),
            Numeric::F32 => Self::cast_saturating::<f32>(to, tier),
            _ => Self::cast_saturating::<f64>(to, tier),
        }
    }

    /// An integer wraps to the same bits whether the result is signed or not.
    fn cast_wrapping<From: Number>(to: Numeric, tier: Tier) -> Self {
        match to.unsigned() {
            Numeric::Bool => Self::of::<Cast<From, Bool>>(tier),
            Numeric::U8 => Self::of::<Cast<From, u8>>(tier),
            Numeric::U16 => Self::of::<Cast<From, u16>>(tier),
            Numeric::U32 => Self::of::<Cast<From, u32>>(tier),
            Numeric::U64 => Self::of::<Cast<From, u64>>(tier),
            Numeric::F32 => Self::of::<Cast<From, f32>>(tier),
            _ => Self::of::<Cast<From, f64>>(tier),
        }
    }

    fn cast_saturating<From: Number>(to: Numeric, tier: Tier) -> Self {
        match to {
            Numeric::I8 => Self::of::<Cast<From, i8>>(tier),
            Numeric::I16 => Self::of::<Cast<From, i16>>(tier),
            Numeric::I32 => Self::of::<Cast<From, i32>>(tier),
            Numeric::I64 => Self::of::<Cast<From, i64>>(tier),
            _ => Self::cast_wrapping::<From>(to, tier),
        }
    }
}
