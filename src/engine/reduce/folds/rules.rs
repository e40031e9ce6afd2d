//! How each reduction lifts a value to a total, and joins two totals.

use std::marker::PhantomData;

use crate::engine::number::{Arithmetic, Number};

/// The most rows that one call folds across.
pub(crate) const ROWS: usize = 8;

/// A choice that the compiler cannot turn into a branch.
pub(super) trait Blend: Copy {
    /// The bits of `self` where the mask has ones, and those of `other` elsewhere.
    fn blend(self, other: Self, mask: Self) -> Self;
}

macro_rules! integer_blends {
    ($($type:ty),+) => {$(
        impl Blend for $type {
            #[inline(always)]
            fn blend(self, other: Self, mask: Self) -> Self {
                (self & mask) | (other & !mask)
            }
        }
    )+};
}

integer_blends!(u8, i32, u32, i64, u64);

impl Blend for f64 {
    #[inline(always)]
    fn blend(self, other: Self, mask: Self) -> Self {
        Self::from_bits(self.to_bits().blend(other.to_bits(), mask.to_bits()))
    }
}

pub(super) trait Fold {
    type In: Copy;
    type Total: Blend;
    const EMPTY: Self::Total;

    fn lift(value: Self::In) -> Self::Total;
    fn join(a: Self::Total, b: Self::Total) -> Self::Total;

    /// As a tree.
    #[inline(always)]
    fn of_eight([a, b, c, d, e, f, g, h]: [Self::In; ROWS]) -> Self::Total {
        let pair = |first, second| Self::join(Self::lift(first), Self::lift(second));
        Self::join(Self::join(pair(a, b), pair(c, d)), Self::join(pair(e, f), pair(g, h)))
    }

    /// Whether a wider fold might give a better total. If it holds for one total, it holds for any join with that.
    #[inline(always)]
    fn may_have_overflowed(_: Self::Total) -> bool {
        false
    }

    /// To the bits of the result.
    #[inline(always)]
    fn finish(total: Self::Total) -> Self::Total {
        total
    }
}

pub(super) trait Zero: Number + Arithmetic + Blend {
    const ZERO: Self;
}

impl Zero for f64 {
    const ZERO: Self = 0.0;
}

impl Zero for u64 {
    const ZERO: Self = 0;
}

pub(super) struct Sum<In, Total, const SQUARES: bool>(PhantomData<(In, Total)>);

impl<In: Number, Total: Zero, const SQUARES: bool> Fold for Sum<In, Total, SQUARES> {
    type In = In;
    type Total = Total;
    const EMPTY: Total = Total::ZERO;

    #[inline(always)]
    fn lift(value: In) -> Total {
        let value: Total = value.cast();
        if SQUARES { value.mul(value) } else { value }
    }

    #[inline(always)]
    fn join(a: Total, b: Total) -> Total {
        a.add(b)
    }
}

/// A sum of `f32` values that ends up no wider. Widening is most of the cost, so it widens sums of eight.
pub(super) struct NarrowSum;

impl Fold for NarrowSum {
    type In = f32;
    type Total = f64;
    const EMPTY: f64 = 0.0;

    #[inline(always)]
    fn lift(value: f32) -> f64 {
        value.into()
    }

    #[inline(always)]
    fn join(a: f64, b: f64) -> f64 {
        a + b
    }

    #[inline(always)]
    fn of_eight([a, b, c, d, e, f, g, h]: [f32; ROWS]) -> f64 {
        (((a + b) + (c + d)) + ((e + f) + (g + h))).into()
    }

    #[inline(always)]
    fn may_have_overflowed(total: f64) -> bool {
        !total.is_finite()
    }
}

pub(super) struct Extreme<T, const GREATEST: bool>(PhantomData<T>);

macro_rules! integer_extremes {
    ($($type:ty),+) => {$(
        impl<const GREATEST: bool> Fold for Extreme<$type, GREATEST> {
            type In = $type;
            type Total = $type;
            const EMPTY: $type = if GREATEST { <$type>::MIN } else { <$type>::MAX };

            #[inline(always)]
            fn lift(value: $type) -> $type {
                value
            }

            #[inline(always)]
            fn join(a: $type, b: $type) -> $type {
                if GREATEST { a.max(b) } else { a.min(b) }
            }
        }
    )+};
}

integer_extremes!(u8, i32, u32, i64, u64);

/// A float's total is the integer that orders as it does, and a NaN's is the one that wins. That one is a NaN's bits too.
///
/// Making that integer costs more than a comparison, so eight values are first compared as floats. That loses a NaN and
/// the sign of a zero, and both are cheap to find apart: the least is negative if any is, and the greatest if all are.
macro_rules! float_extremes {
    ($($float:ty as $total:ty),+) => {$(
        impl<const GREATEST: bool> Fold for Extreme<$float, GREATEST> {
            type In = $float;
            type Total = $total;
            const EMPTY: $total = Extreme::<$total, GREATEST>::EMPTY;

            #[inline(always)]
            fn lift(value: $float) -> $total {
                if value.is_nan() { !Self::EMPTY } else { Self::finish(value.to_bits().cast_signed()) }
            }

            #[inline(always)]
            fn join(a: $total, b: $total) -> $total {
                Extreme::<$total, GREATEST>::join(a, b)
            }

            #[inline(always)]
            fn of_eight(values: [$float; ROWS]) -> $total {
                let mut best = values[0];
                let mut signs = best.to_bits();
                let mut has_nan = best.is_nan();
                for &value in &values[1..] {
                    let stays = if GREATEST { best > value } else { best < value };
                    best = if stays { best } else { value };
                    signs = if GREATEST { signs & value.to_bits() } else { signs | value.to_bits() };
                    has_nan |= value.is_nan();
                }
                let signed = best.copysign(<$float>::from_bits(signs));
                if has_nan { !Self::EMPTY } else { Self::finish(signed.to_bits().cast_signed()) }
            }

            /// Reverses the order of the negative values, so it also turns a float's bits into its total.
            #[inline(always)]
            fn finish(total: $total) -> $total {
                if total < 0 { total ^ <$total>::MAX } else { total }
            }
        }
    )+};
}

float_extremes!(f32 as i32, f64 as i64);
