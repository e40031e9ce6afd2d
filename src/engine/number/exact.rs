//! `a * b + c` on 64-bit integers of either sign, with no rounding and no wrapping. `kernels/exact.h` does the same.
//!
//! A number is a sign and a magnitude. The greatest, `(2^64 - 1)^2 + 2^64 - 1`, still fits 128 bits.

use crate::dtype::Numeric;

#[derive(Clone, Copy)]
pub(super) struct Exact {
    negative: bool,
    magnitude: u128,
}

impl Exact {
    #[inline(always)]
    pub(super) fn new(bits: u64, signed: bool) -> Self {
        let negative = signed && bits.cast_signed() < 0;
        Self { negative, magnitude: (if negative { bits.wrapping_neg() } else { bits }).into() }
    }

    /// For two that fit 64 bits.
    #[inline(always)]
    pub(super) fn times(self, other: Self) -> Self {
        Self { negative: self.negative != other.negative, magnitude: self.magnitude * other.magnitude }
    }

    #[inline(always)]
    pub(super) fn plus(self, other: Self) -> Self {
        let (larger, smaller) = if self.magnitude >= other.magnitude { (self, other) } else { (other, self) };
        let magnitude = match self.negative == other.negative {
            true => larger.magnitude + smaller.magnitude,
            false => larger.magnitude - smaller.magnitude,
        };
        Self { magnitude, ..larger }
    }

    /// The bits of the nearest value of an integer type, in 64 bits. For bool, they are zero only if the number is.
    #[inline(always)]
    pub(super) fn saturated(self, kind: Numeric) -> u64 {
        let signed = kind.is_signed_integer() || kind == Numeric::Bool;
        let highest = u64::MAX >> (64 - 8 * kind.size() + usize::from(signed));
        let deepest = if signed { highest + 1 } else { 0 };
        match self.negative {
            true => (self.magnitude.min(deepest.into()) as u64).wrapping_neg(),
            false => self.magnitude.min(highest.into()) as u64,
        }
    }

    /// Rounded once below 2^64.
    #[inline(always)]
    pub(super) fn to_f64(self) -> f64 {
        let magnitude = (self.magnitude >> 64) as u64 as f64 * (1u128 << 64) as f64 + self.magnitude as u64 as f64;
        if self.negative { 0.0 - magnitude } else { magnitude }
    }
}
