//! The floats that are narrower than `f32`, as parameters of one rule. The GPU's kernels are given the same parameters.

use crate::dtype::Numeric;

/// A sign, an exponent and a mantissa, with subnormals. Codes are without the sign, except where a format's only NaN
/// has the place of negative zero.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Minifloat {
    pub mantissa_bits: u16,
    pub bias: u16,
    /// The code of the largest finite value.
    pub largest: u16,
    /// What a larger value becomes: infinity if the format has it, else NaN.
    pub overflow: u16,
    pub nan: u16,
    pub sign: u16,
}

impl Minifloat {
    pub(super) const F16: Self =
        Self { mantissa_bits: 10, bias: 15, largest: 0x7bff, overflow: 0x7c00, nan: 0x7e00, sign: 0x8000 };

    /// The format of an fp8 kind, other than e8m0, which is an exponent alone.
    pub(crate) fn of_fp8(kind: Numeric) -> Option<Self> {
        let format =
            |mantissa_bits, bias| Self { mantissa_bits, bias, largest: 0x7f, overflow: 0x80, nan: 0x80, sign: 0x80 };
        Some(match kind {
            Numeric::E3m4 => Self { largest: 0x6f, overflow: 0x70, nan: 0x78, ..format(4, 3) },
            Numeric::E4m3 => Self { largest: 0x77, overflow: 0x78, nan: 0x7c, ..format(3, 7) },
            Numeric::E4m3Fn => Self { largest: 0x7e, overflow: 0x7f, nan: 0x7f, ..format(3, 7) },
            Numeric::E5m2 => Self { largest: 0x7b, overflow: 0x7c, nan: 0x7e, ..format(2, 15) },
            Numeric::E4m3B11Fnuz => format(3, 11),
            Numeric::E4m3Fnuz => format(3, 8),
            Numeric::E5m2Fnuz => format(2, 16),
            _ => return None,
        })
    }

    /// The bits of an `f32` mantissa that this format lacks.
    #[inline(always)]
    fn dropped_bits(self) -> u32 {
        23 - u32::from(self.mantissa_bits)
    }

    /// The difference between the two exponent biases, in the place of an `f32` exponent.
    #[inline(always)]
    fn rebias(self) -> u32 {
        (127 - u32::from(self.bias)) << 23
    }

    /// The `f32` at which its own values are as far apart as this format's subnormals. Adding to it rounds to that
    /// spacing, and leaves the count of steps in the low bits.
    #[inline(always)]
    fn anchor(self) -> f32 {
        f32::from_bits(self.rebias() + ((1 + self.dropped_bits()) << 23))
    }

    #[inline(always)]
    pub(super) fn widen(self, code: u32) -> f32 {
        let sign = u32::from(self.sign);
        let magnitude = code & (sign - 1);
        let subnormal = f32::from_bits(self.anchor().to_bits() + magnitude) - self.anchor();
        let normal = f32::from_bits((magnitude << self.dropped_bits()) + self.rebias());
        let finite = if magnitude >> self.mantissa_bits == 0 { subnormal } else { normal };
        let infinite = (magnitude == u32::from(self.overflow)) & (self.overflow != self.nan);
        let special = if infinite { f32::INFINITY } else { f32::NAN };
        let is_special = (magnitude > self.largest.into()) | (code == u32::from(self.nan));
        let value = if is_special { special } else { finite };
        if code & sign != 0 { -value } else { value }
    }

    /// Rounds to nearest even.
    #[inline(always)]
    pub(super) fn round(self, value: f32) -> u32 {
        let magnitude = value.abs();
        let subnormal = (magnitude + self.anchor()).to_bits().wrapping_sub(self.anchor().to_bits());
        let normal = round_off(magnitude.to_bits().wrapping_sub(self.rebias()), self.dropped_bits());
        let smallest_normal = f32::from_bits(self.rebias() + (1 << 23));
        let rounded = if magnitude < smallest_normal { subnormal } else { normal };
        let bounded = if rounded > self.largest.into() { self.overflow.into() } else { rounded };
        let code = if value.is_nan() { self.nan.into() } else { bounded };
        let signed = value.is_sign_negative() & ((code != 0) | (self.nan != self.sign));
        if signed { code | u32::from(self.sign) } else { code }
    }
}

/// Drops the low `count` bits, rounding to nearest even.
#[inline(always)]
pub(super) fn round_off(bits: u32, count: u32) -> u32 {
    bits.wrapping_add((1 << (count - 1)) - 1 + (bits >> count & 1)) >> count
}
