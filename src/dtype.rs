//! Element types.

use std::fmt;

use crate::error::{Error, Result, error};

const COMPLEX_BFLOAT_CODE: u8 = 18;

/// An element type, with the layout and the codes of DLPack's `DLDataType`.
///
/// Computed with: bool, 8- to 64-bit integers, f16, bf16, f32 and f64. Also cast: complex64, complex128 and the fp8
/// kinds. Carried and copied: any other of DLPack's types, and several lanes of any, if an element is a whole number of
/// bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct DType {
    /// 0 int, 1 uint, 2 float, 3 opaque, 4 bfloat, 5 complex, 6 bool, 7 to 14 fp8, 15 and 16 fp6, 17 fp4,
    /// 18 complex bfloat.
    pub code: u8,
    /// The width of one lane.
    pub bits: u8,
    /// The values in one element; usually 1.
    pub lanes: u16,
}

/// Declares the computed types: their [`DType`] constants, and the [`Numeric`] that kernels are chosen by.
macro_rules! computed_types {
    ($($name:ident $variant:ident $code:literal $bits:literal,)+) => {
        impl DType {
            $(#[doc = concat!("`", stringify!($name), "`, one lane.")]
            pub const $name: Self = Self { code: $code, bits: $bits, lanes: 1 };)+

            #[inline(always)]
            pub(crate) fn numeric(self) -> Option<Numeric> {
                match (self.code, self.bits, self.lanes) {
                    $(($code, $bits, 1) => Some(Numeric::$variant),)+
                    _ => None,
                }
            }
        }

        impl Numeric {
            /// The bytes in one element.
            #[inline]
            pub(crate) const fn size(self) -> usize {
                match self {
                    $(Self::$variant => $bits / 8,)+
                }
            }
        }

        /// A type that can be cast.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Numeric {
            $($variant,)+
        }
    };
}

computed_types! {
    BOOL Bool 6 8,
    I8 I8 0 8, I16 I16 0 16, I32 I32 0 32, I64 I64 0 64,
    U8 U8 1 8, U16 U16 1 16, U32 U32 1 32, U64 U64 1 64,
    F16 F16 2 16, BF16 Bf16 4 16, F32 F32 2 32, F64 F64 2 64,
    COMPLEX64 Complex64 5 64, COMPLEX128 Complex128 5 128,
    F8_E3M4 E3m4 7 8, F8_E4M3 E4m3 8 8, F8_E4M3B11FNUZ E4m3B11Fnuz 9 8, F8_E4M3FN E4m3Fn 10 8,
    F8_E4M3FNUZ E4m3Fnuz 11 8, F8_E5M2 E5m2 12 8, F8_E5M2FNUZ E5m2Fnuz 13 8, F8_E8M0FNU E8m0Fnu 14 8,
}

impl DType {
    /// The bytes in one element.
    #[inline]
    pub const fn size(self) -> usize {
        self.bits as usize * self.lanes as usize / 8
    }

    /// The alignment that typed access to an element needs.
    pub(crate) fn alignment(self) -> usize {
        let part = usize::from(self.bits)
            / if [Self::COMPLEX64.code, COMPLEX_BFLOAT_CODE].contains(&self.code) { 2 } else { 1 };
        if part >= 8 && part.is_power_of_two() { part / 8 } else { 1 }
    }

    /// `==` as one comparison, which the derived one is not.
    #[inline(always)]
    pub(crate) fn is(self, other: Self) -> bool {
        // SAFETY: the three fields fill four bytes.
        unsafe { std::mem::transmute::<Self, u32>(self) == std::mem::transmute::<Self, u32>(other) }
    }

    #[inline(always)]
    pub(crate) fn is_valid(self) -> bool {
        let known =
            matches!((self.code, self.bits), (0..=6 | COMPLEX_BFLOAT_CODE, 1..) | (7..=14, 8) | (15 | 16, 6) | (17, 4));
        known && self.lanes > 0 && (usize::from(self.bits) * usize::from(self.lanes)).is_multiple_of(8)
    }

    #[inline]
    pub(crate) fn validate(self) -> Result {
        if self.is_valid() { Ok(()) } else { Err(self.unsupported("")) }
    }

    #[cold]
    pub(crate) fn unsupported(self, hint: &str) -> Error {
        error!(Unsupported, "unsupported dtype (code={}, bits={}, lanes={}){hint}", self.code, self.bits, self.lanes)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code, self.bits, self.lanes) {
            (0, bits, 1) => write!(f, "int{bits}"),
            (1, bits, 1) => write!(f, "uint{bits}"),
            (2, bits, 1) => write!(f, "float{bits}"),
            (4, bits, 1) => write!(f, "bfloat{bits}"),
            (6, _, 1) => f.write_str("bool"),
            (code, bits, lanes) => write!(f, "dtype(code={code}, bits={bits}, lanes={lanes})"),
        }
    }
}

impl Numeric {
    #[inline]
    pub(crate) fn is_integer(self) -> bool {
        matches!(self.unsigned(), Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    pub(crate) fn is_signed_integer(self) -> bool {
        self != self.unsigned()
    }

    /// Whether it is an integer or a bool.
    pub(crate) fn is_whole(self) -> bool {
        self.is_integer() || self == Self::Bool
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128)
    }

    /// Whether it is a float that is narrower than `f32`.
    #[inline]
    pub(crate) fn is_minifloat(self) -> bool {
        self.size() < 4 && !self.is_whole()
    }

    /// Whether `f32` holds every value, or each part of it.
    pub(crate) fn fits_f32(self) -> bool {
        self.size() < 4 || matches!(self, Self::F32 | Self::Complex64)
    }

    /// The unsigned integer of the same width, for a signed one.
    #[inline]
    pub(crate) fn unsigned(self) -> Self {
        match self {
            Self::I8 => Self::U8,
            Self::I16 => Self::U16,
            Self::I32 => Self::U32,
            Self::I64 => Self::U64,
            other => other,
        }
    }
}

/// A Rust type that views can hold.
///
/// `bool` is not one, since a copy could give it an invalid value: view bytes as [`DType::BOOL`] with
/// [`Strided::reinterpret`](crate::Strided::reinterpret).
///
/// # Safety
/// The type is `DTYPE.size()` bytes without padding, and every bit pattern is a valid value.
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// How DLPack describes the type.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($type:ty: $dtype:ident),+) => {$(
        // SAFETY: a plain number of the stated width.
        unsafe impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }
    )+};
}

elements!(i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);
elements!(half::f16: F16, half::bf16: BF16, f32: F32, f64: F64);

pub(crate) fn bytes_of<T: Element>(values: &[T]) -> &[u8] {
    // SAFETY: an `Element` has no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}
