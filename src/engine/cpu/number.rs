//! The rules of casting and arithmetic, for one value. All are free of branches, so that loops over them vectorise.
//! `kernels/number.h` gives the GPU the same rules.

/// A computed type. A cast widens its source without loss, then calls one of the `from_` functions.
pub(super) trait Number: Copy {
    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
    fn cast<To: Number>(self) -> To;
}

/// A type that arithmetic is done in.
pub(super) trait Arithmetic: Number {
    /// From the bits that `Scalar` gives.
    fn from_scale(bits: u64) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
}

/// `value as $int`, which the compiler would not vectorise.
macro_rules! saturate {
    ($value:ident: $float:ty as $int:ty) => {{
        let (low, beyond) = (<$int>::MIN as $float, (<$int>::MAX / 2 + 1) as $float * 2.0);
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

macro_rules! arithmetic {
    ($type:ty, |$bits:ident| $scale:expr, $add:path, $sub:path, $mul:path) => {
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
    };
}

macro_rules! integers {
    ($($signed:ty, $unsigned:ty);+) => {$(
        number!($signed, |x| x as Self, saturate!(x: f32 as $signed), saturate!(x: f64 as $signed), from_i64(x as i64));
        number!($unsigned, |x| x as Self, saturate!(x: f32 as $unsigned), saturate!(x: f64 as $unsigned), from_u64(x as u64));
        // Wrapping arithmetic does not depend on the sign.
        arithmetic!($unsigned, |bits| bits as Self, Self::wrapping_add, Self::wrapping_sub, Self::wrapping_mul);
    )+};
}

integers!(i8, u8; i16, u16; i32, u32; i64, u64);
number!(f32, |x| x as Self, x, x as Self, from_f32(x));
number!(f64, |x| x as Self, x as Self, x, from_f64(x));
arithmetic!(f32, |bits| Self::from_bits(bits as u32), std::ops::Add::add, std::ops::Sub::sub, std::ops::Mul::mul);
arithmetic!(f64, |bits| Self::from_bits(bits), std::ops::Add::add, std::ops::Sub::sub, std::ops::Mul::mul);

/// A byte that is true unless it is zero.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Bool(u8);

number!(Bool, |x| Self((x != 0).into()), Self((x != 0.0).into()), Self((x != 0.0).into()), from_u64((x.0 != 0).into()));

/// IEEE binary16. The `half` crate's conversions branch, and check for CPU features on every call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct F16(u16);

number!(F16, |x| Self::round(x as f32), Self::round(x), Self::round(x as f32), from_f32(x.widen()));

impl F16 {
    /// The difference between the two exponent biases, in the place of an `f32` exponent.
    const REBIAS: u32 = (127 - 15) << 23;
    const SMALLEST_NORMAL: f32 = 1.0 / 16384.0;

    #[inline(always)]
    fn widen(self) -> f32 {
        let (sign, magnitude) = (u32::from(self.0 & 0x8000) << 16, u32::from(self.0 & 0x7fff));
        let subnormal = (magnitude as i32 as f32 * (Self::SMALLEST_NORMAL / 1024.0)).to_bits();
        let normal = (magnitude << 13) + if magnitude >= 0x7c00 { 2 * Self::REBIAS } else { Self::REBIAS };
        f32::from_bits(sign | if magnitude < 0x400 { subnormal } else { normal })
    }

    #[inline(always)]
    fn round(value: f32) -> Self {
        let (sign, magnitude) = (value.to_bits() >> 16 & 0x8000, value.abs());
        // An f32 near 0.5 has the spacing of the subnormals, so the addition does the rounding.
        let subnormal = (magnitude + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
        let normal = round_off(magnitude.to_bits().wrapping_sub(Self::REBIAS), 13).min(0x7c00);
        let finite = if magnitude < Self::SMALLEST_NORMAL { subnormal } else { normal };
        Self((sign | if value.is_nan() { 0x7e00 } else { finite }) as u16)
    }
}

/// The upper half of an `f32`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Bf16(u16);

number!(
    Bf16,
    |x| Self::round(x as f32),
    Self::round(x),
    Self::round(x as f32),
    from_f32(f32::from_bits(u32::from(x.0) << 16))
);

impl Bf16 {
    #[inline(always)]
    fn round(value: f32) -> Self {
        Self(if value.is_nan() { value.to_bits() >> 16 | 0x40 } else { round_off(value.to_bits(), 16) } as u16)
    }
}

/// Drops the low `count` bits, rounding to nearest even.
#[inline(always)]
fn round_off(bits: u32, count: u32) -> u32 {
    bits.wrapping_add((1 << (count - 1)) - 1 + (bits >> count & 1)) >> count
}
