//! Element types.

use std::fmt;

use crate::error::{Error, Result, error};

/// An element type, with the layout and the codes of DLPack's `DLDataType`.
///
/// Computed with: bool, 8- to 64-bit integers, f16, bf16, f32 and f64. Carried and copied: complex64, complex128,
/// the fp8 kinds (codes 7 to 14), and several lanes of any of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct DType {
    /// 0 int, 1 uint, 2 float, 4 bfloat, 5 complex, 6 bool, 7 to 14 fp8.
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

        /// A computed type. `kernels/job.h` numbers them in the same order.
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
}

impl DType {
    /// A pair of `f32`.
    pub const COMPLEX64: Self = Self { code: 5, bits: 64, lanes: 1 };
    /// A pair of `f64`.
    pub const COMPLEX128: Self = Self { code: 5, bits: 128, lanes: 1 };

    /// The bytes in one element.
    #[inline]
    pub const fn size(self) -> usize {
        self.bits as usize / 8 * self.lanes as usize
    }

    /// The alignment that typed access to an element needs.
    pub(crate) fn alignment(self) -> usize {
        usize::from(self.bits) / if self.code == Self::COMPLEX64.code { 16 } else { 8 }
    }

    #[inline]
    pub(crate) fn validate(self) -> Result {
        let known = matches!(
            (self.code, self.bits),
            (0 | 1, 8 | 16 | 32 | 64) | (2, 16 | 32 | 64) | (4, 16) | (5, 64 | 128) | (6..=14, 8)
        );
        if known && self.lanes > 0 { Ok(()) } else { Err(self.unsupported("")) }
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
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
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
