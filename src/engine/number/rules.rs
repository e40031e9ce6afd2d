//! The rules of casting and arithmetic, for one value. All are free of branches, so that loops over them vectorise.
//! `kernels/number.h` gives the GPU the same rules.

use super::minifloat::round_off;

/// A type that the language can cast. A cast widens its source without loss, then calls one of the `from_` functions.
pub(crate) trait Number: Copy {
    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
    fn cast<To: Number>(self) -> To;
}

/// `value as $int`, which the compiler would not vectorise.
macro_rules! saturate {
    ($value:ident: $float:ty as $int:ty) => {{
        let low = <$int>::MIN as $float;
        let beyond = (<$int>::MAX / 2 + 1) as $float * 2.0;
        let inside = if $value < beyond { $value } else { 0.0 };
        let inside = if inside > low { inside } else { low };
        // SAFETY: `inside` is finite and in range.
        let truncated = unsafe { inside.to_int_unchecked::<$int>() };
        if $value >= beyond { <$int>::MAX } else { truncated }
    }};
}

macro_rules! number {
    ($type:ty, |$value:ident| $from_int:expr, $from_f32:expr, $from_f64:expr, $widen:ident($wide:expr)) => {
        #[allow(clippy::unnecessary_cast)]
        impl Number for $type {
            #[inline(always)]
            fn from_i64($value: i64) -> Self {
                $from_int
            }

            #[inline(always)]
            fn from_u64($value: u64) -> Self {
                $from_int
            }

            #[inline(always)]
            fn from_f32($value: f32) -> Self {
                $from_f32
            }

            #[inline(always)]
            fn from_f64($value: f64) -> Self {
                $from_f64
            }

            #[inline(always)]
            fn cast<To: Number>(self) -> To {
                let $value = self;
                To::$widen($wide)
            }
        }
    };
}

macro_rules! integers {
    ($widen:ident: $($type:ty),+) => {$(
        number!($type, |x| x as Self, saturate!(x: f32 as $type), saturate!(x: f64 as $type), $widen(x as _));
    )+};
}

integers!(from_i64: i8, i16, i32, i64);
integers!(from_u64: u8, u16, u32, u64);
number!(f32, |x| x as Self, x, x as Self, from_f32(x));
number!(f64, |x| x as Self, x as Self, x, from_f64(x));

/// A byte that is true unless it is zero.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Bool(u8);

number!(Bool, |x| Self((x != 0).into()), Self((x != 0.0).into()), Self((x != 0.0).into()), from_u64((x.0 != 0).into()));

/// An `f32` on the way to a narrower float, which rounds to the same value as the source would have directly.
///
/// Rounding to nearest twice can turn a near tie into a tie, and so go the wrong way. Instead this keeps 13 significant
/// bits, two more than `f16` has, and sets the last of them if anything was dropped ("round to odd").
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Sticky(f32);

/// Clears the low `count` bits, and sets the next one if any of them was set.
#[inline(always)]
fn fold_low_bits(bits: u64, count: u32) -> u64 {
    let low = (1 << count) - 1;
    (bits | ((bits & low) + low)) & !low
}

impl Number for Sticky {
    #[inline(always)]
    fn from_i64(value: i64) -> Self {
        let exact = value.unsigned_abs() < 1 << f64::MANTISSA_DIGITS;
        Self::from_f64(if exact { value } else { fold_low_bits(value as u64, 11) as i64 } as f64)
    }

    #[inline(always)]
    fn from_u64(value: u64) -> Self {
        let exact = value < 1 << f64::MANTISSA_DIGITS;
        Self::from_f64(if exact { value } else { fold_low_bits(value, 11) } as f64)
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        Self(value)
    }

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        let single = f64::from_bits(fold_low_bits(value.to_bits(), 40)) as f32;
        let vanished = (single == 0.0) & (value != 0.0);
        Self(f32::from_bits(single.to_bits() | u32::from(vanished)))
    }

    #[inline(always)]
    fn cast<To: Number>(self) -> To {
        To::from_f32(self.0)
    }
}

/// bfloat16 is the upper half of an `f32`.
#[inline(always)]
pub(super) fn widen_bf16(code: u16) -> f32 {
    f32::from_bits(u32::from(code) << 16)
}

#[inline(always)]
pub(super) fn round_to_bf16(value: f32) -> u16 {
    const QUIET: u32 = 0x40;
    (if value.is_nan() { value.to_bits() >> 16 | QUIET } else { round_off(value.to_bits(), 16) }) as u16
}

const E8M0_NAN: u8 = 0xff;
/// Half of the smallest normal `f32`, which is what e8m0's code 0 stands for.
const HALF_OF_NORMAL: u32 = 1 << 22;

/// e8m0 is the exponent of an `f32`, with no sign, zero or infinity.
#[inline(always)]
pub(super) fn widen_e8m0(code: u8) -> f32 {
    let power = f32::from_bits((u32::from(code) << 23).max(HALF_OF_NORMAL));
    if code == E8M0_NAN { f32::NAN } else { power }
}

/// To the nearest power of two, and upwards from half-way.
#[inline(always)]
pub(super) fn round_to_e8m0(value: f32) -> u8 {
    let half_step = if value < f32::MIN_POSITIVE { HALF_OF_NORMAL / 2 } else { HALF_OF_NORMAL };
    let code = value.to_bits().wrapping_add(half_step) >> 23;
    if value > 0.0 { code as u8 } else { E8M0_NAN }
}

/// Rounds a float to a whole one.
pub(super) trait Whole: Copy {
    fn nearest(self) -> Self;
    fn down(self) -> Self;
}

/// A float from 2^(mantissa bits) on is whole, so adding that and taking it away again rounds a smaller one. Unlike
/// `round_ties_even`, that is vector code on the baseline too.
macro_rules! whole {
    ($($type:ty),+) => {$(
        impl Whole for $type {
            #[inline(always)]
            fn nearest(self) -> Self {
                let least_whole = 1.0 / Self::EPSILON;
                let rounded = (self.abs() + least_whole - least_whole).copysign(self);
                if self.abs() < least_whole { rounded } else { self }
            }

            #[inline(always)]
            fn down(self) -> Self {
                let nearest = self.nearest();
                if nearest > self { nearest - 1.0 } else { nearest }
            }
        }
    )+};
}

whole!(f32, f64);

/// A type that arithmetic is done in.
pub(crate) trait Arithmetic: Copy {
    /// From the bits that `Scalar` gives.
    fn from_scale(bits: u64) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
}

macro_rules! arithmetic {
    ($($type:ty),+: |$bits:ident| $scale:expr, $add:path, $sub:path, $mul:path) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl Arithmetic for $type {
            #[inline(always)]
            fn from_scale($bits: u64) -> Self {
                $scale
            }

            #[inline(always)]
            fn add(self, other: Self) -> Self {
                $add(self, other)
            }

            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                $sub(self, other)
            }

            #[inline(always)]
            fn mul(self, other: Self) -> Self {
                $mul(self, other)
            }
        }
    )+};
}

arithmetic!(u8, u16, u32, u64: |bits| bits as Self, Self::wrapping_add, Self::wrapping_sub, Self::wrapping_mul);
arithmetic!(f32, f64: |bits| Self::from_bits(bits as _), std::ops::Add::add, std::ops::Sub::sub, std::ops::Mul::mul);

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Complex<T> {
    pub real: T,
    pub imaginary: T,
}

impl<T: Arithmetic> Arithmetic for Complex<T> {
    #[inline(always)]
    fn from_scale(bits: u64) -> Self {
        Self { real: T::from_scale(bits), imaginary: T::from_scale(0) }
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { real: self.real.add(other.real), imaginary: self.imaginary.add(other.imaginary) }
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { real: self.real.sub(other.real), imaginary: self.imaginary.sub(other.imaginary) }
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let real = self.real.mul(other.real).sub(self.imaginary.mul(other.imaginary));
        let imaginary = self.real.mul(other.imaginary).add(self.imaginary.mul(other.real));
        Self { real, imaginary }
    }
}
