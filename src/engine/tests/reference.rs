//! One element at a time, from the language's own casts and, for the narrow floats, a search of all their values.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::LazyLock;

use half::{bf16, f16};

use crate::{DType, Op};

pub(super) const ARITHMETIC: [DType; 12] = [
    DType::I8,
    DType::I16,
    DType::I32,
    DType::I64,
    DType::U8,
    DType::U16,
    DType::U32,
    DType::U64,
    DType::F16,
    DType::BF16,
    DType::F32,
    DType::F64,
];

pub(super) const FP8: [DType; 8] = [
    DType::F8_E3M4,
    DType::F8_E4M3,
    DType::F8_E4M3B11FNUZ,
    DType::F8_E4M3FN,
    DType::F8_E4M3FNUZ,
    DType::F8_E5M2,
    DType::F8_E5M2FNUZ,
    DType::F8_E8M0FNU,
];

pub(super) fn castable() -> Vec<DType> {
    [DType::BOOL, DType::COMPLEX64, DType::COMPLEX128].into_iter().chain(ARITHMETIC).chain(FP8).collect()
}

pub(super) fn is_complex(dtype: DType) -> bool {
    dtype.code == DType::COMPLEX64.code
}

/// The type of a complex number's parts; a real type itself.
pub(super) fn part_type(dtype: DType) -> DType {
    if is_complex(dtype) { DType { bits: dtype.bits / 2, ..DType::F32 } } else { dtype }
}

#[derive(Clone, Copy)]
pub(super) enum Value {
    Int(i128),
    Float(f64),
}

impl Value {
    fn float(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }

    /// Compares the magnitude with a bound, exactly.
    fn compare(self, bound: f64) -> Ordering {
        match self {
            Self::Int(int) => int.abs().cmp(&(bound as i128)).then(0f64.total_cmp(&bound.fract())),
            Self::Float(float) => float.abs().total_cmp(&bound),
        }
    }
}

/// From the names: the exponent and mantissa bits, and "fn" for no infinity, "uz" for no negative zero.
fn decode_fp8(dtype: DType, code: u8) -> f64 {
    let (mantissa_bits, bias) = match dtype {
        DType::F8_E8M0FNU => return if code == 0xff { f64::NAN } else { 2f64.powi(i32::from(code) - 127) },
        DType::F8_E3M4 => (4, 3),
        DType::F8_E4M3 | DType::F8_E4M3FN => (3, 7),
        DType::F8_E4M3B11FNUZ => (3, 11),
        DType::F8_E4M3FNUZ => (3, 8),
        DType::F8_E5M2 => (2, 15),
        _ => (2, 16),
    };
    let exponent = i32::from(code & 0x7f) >> mantissa_bits;
    let fraction = f64::from(code % (1 << mantissa_bits)) / f64::from(1 << mantissa_bits);
    let top = exponent == 0x7f >> mantissa_bits;
    let magnitude = match dtype {
        DType::F8_E3M4 | DType::F8_E4M3 | DType::F8_E5M2 if top && fraction == 0.0 => f64::INFINITY,
        DType::F8_E3M4 | DType::F8_E4M3 | DType::F8_E5M2 if top => f64::NAN,
        DType::F8_E4M3FN if code & 0x7f == 0x7f => f64::NAN,
        DType::F8_E4M3B11FNUZ | DType::F8_E4M3FNUZ | DType::F8_E5M2FNUZ if code == 0x80 => f64::NAN,
        _ if exponent == 0 => fraction * 2f64.powi(1 - bias),
        _ => (1.0 + fraction) * 2f64.powi(exponent - bias),
    };
    if code >= 0x80 { -magnitude } else { magnitude }
}

/// For a real type.
fn decode(dtype: DType, bytes: &[u8]) -> Value {
    let raw = u64::from_le_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)));
    let unused = 64 - u32::from(dtype.bits);
    match dtype {
        DType::BOOL => Value::Int((raw != 0).into()),
        DType::F16 => Value::Float(f16::from_bits(raw as u16).to_f64()),
        DType::BF16 => Value::Float(bf16::from_bits(raw as u16).to_f64()),
        DType::F32 => Value::Float(f32::from_bits(raw as u32).into()),
        DType::F64 => Value::Float(f64::from_bits(raw)),
        DType { code: 0, .. } => Value::Int((((raw << unused) as i64) >> unused).into()),
        DType { code: 1, .. } => Value::Int(raw.into()),
        _ => Value::Float(decode_fp8(dtype, raw as u8)),
    }
}

/// For each narrow float, the points half-way from each finite positive code to the next.
pub(super) static MIDPOINTS: LazyLock<HashMap<DType, Vec<f64>>> = LazyLock::new(|| {
    let midpoints = |dtype: DType| {
        let values = (0..=u16::MAX).map(|code| decode(dtype, &code.to_le_bytes()[..dtype.size()]).float());
        let mut values: Vec<_> = values.take_while(|value| value.is_finite()).collect();
        let [.., before_last, last] = values[..] else { unreachable!() };
        values.push(if dtype == DType::F8_E8M0FNU { 2.0 * last } else { 2.0 * last - before_last });
        values.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0).collect()
    };
    FP8.into_iter().chain([DType::F16, DType::BF16]).map(|dtype| (dtype, midpoints(dtype))).collect()
});

/// In every format, the code after the largest finite one is what overflow gives.
fn encode_narrow(dtype: DType, value: Value) -> Vec<u8> {
    let midpoints = &MIDPOINTS[&dtype];
    let below = midpoints.partition_point(|&midpoint| value.compare(midpoint).is_gt());
    let tie = midpoints.get(below).is_some_and(|&midpoint| value.compare(midpoint).is_eq());
    if dtype == DType::F8_E8M0FNU {
        return vec![if value.float() > 0.0 { (below + usize::from(tie)) as u8 } else { 0xff }];
    }
    let sign = 1 << (dtype.bits - 1);
    let unsigned_zero = midpoints.len() == sign;
    let code = match below + usize::from(tie && below % 2 == 1) {
        _ if value.float().is_nan() && !unsigned_zero => sign - 1,
        0 if unsigned_zero => 0,
        code if value.float().is_sign_negative() => code | sign,
        code => code,
    };
    code.to_le_bytes()[..dtype.size()].into()
}

/// For a real type.
pub(super) fn encode(dtype: DType, value: Value) -> Vec<u8> {
    macro_rules! to {
        ($type:ty) => {
            match value {
                Value::Int(int) => int as $type,
                Value::Float(float) => float as $type,
            }
            .to_le_bytes()
            .into()
        };
    }
    match dtype {
        DType::BOOL => vec![(value.float() != 0.0).into()],
        DType::I8 => to!(i8),
        DType::I16 => to!(i16),
        DType::I32 => to!(i32),
        DType::I64 => to!(i64),
        DType::U8 => to!(u8),
        DType::U16 => to!(u16),
        DType::U32 => to!(u32),
        DType::U64 => to!(u64),
        DType::F32 => to!(f32),
        DType::F64 => to!(f64),
        _ => encode_narrow(dtype, value),
    }
}

/// The real and the imaginary part.
fn parts(dtype: DType, bytes: &[u8]) -> [Value; 2] {
    let mut parts = bytes.chunks(part_type(dtype).size()).map(|part| decode(part_type(dtype), part));
    [(); 2].map(|()| parts.next().unwrap_or(Value::Float(0.0)))
}

fn from_parts(dtype: DType, parts: [Value; 2]) -> Vec<u8> {
    parts[..1 + usize::from(is_complex(dtype))].iter().flat_map(|&part| encode(part_type(dtype), part)).collect()
}

pub(super) fn cast(from: DType, to: DType, bytes: &[u8]) -> Vec<u8> {
    if from == to { bytes.into() } else { from_parts(to, parts(from, bytes)) }
}

pub(super) type Operand<'a> = (DType, &'a [u8]);

/// A product that is too large for an `i128` keeps its sign whatever is added.
fn exactly_scaled(to: DType, src: Operand<'_>, scale: Option<Operand<'_>>, bias: Option<Operand<'_>>) -> Vec<u8> {
    let read = |(dtype, bytes): Operand<'_>| match decode(dtype, bytes) {
        Value::Int(int) => int,
        Value::Float(_) => unreachable!("the inputs are integers"),
    };
    let (a, b, c) = (read(src), scale.map_or(1, read), bias.map_or(0, read));
    let sign = a.signum() * b.signum();
    let product = a.unsigned_abs() * b.unsigned_abs();
    let (negative, magnitude) = match product < 1 << 100 {
        true => (sign * (product as i128) + c < 0, (sign * product as i128 + c).unsigned_abs()),
        false => (sign < 0, product.wrapping_add_signed(sign * c)),
    };
    if to.code > DType::U8.code {
        let float = (magnitude >> 64) as f64 * 2f64.powi(64) + magnitude as u64 as f64;
        return encode(to, Value::Float(if negative { -float } else { float }));
    }
    let lowest = if to.code == DType::I8.code { -1i128 << (to.bits - 1) } else { 0 };
    let bounded = magnitude.min(1 << 100) as i128;
    encode(to, Value::Int((if negative { -bounded } else { bounded }).clamp(lowest, lowest + (1 << to.bits) - 1)))
}

/// Sums and products of two floats are exact, or as good, in a double; so rounding each gives what floats would.
pub(super) fn scaled(to: DType, src: Operand<'_>, scale: Option<Operand<'_>>, bias: Option<Operand<'_>>) -> Vec<u8> {
    if scale.is_none() && bias.is_none() {
        return cast(src.0, to, src.1);
    }
    let inputs = || [Some(src), scale, bias].into_iter().flatten().map(|(dtype, _)| dtype);
    let is_integer = |dtype: DType| dtype.code <= DType::U8.code;
    let has_wide_integers = inputs().chain([to]).any(|dtype| is_integer(dtype) && dtype.bits == 64);
    let is_exact = inputs().all(|dtype| is_integer(dtype) || dtype == DType::BOOL);
    if is_exact && (is_integer(to) || (has_wide_integers && !is_complex(to))) {
        return exactly_scaled(to, src, scale, bias);
    }
    let wide = inputs().chain([to]).map(part_type).any(|dtype| dtype.bits >= 32 && dtype != DType::F32);
    let round = |value: f64| if wide { value } else { (value as f32).into() };
    let read = |(dtype, bytes): Operand<'_>| parts(dtype, bytes).map(Value::float);
    let [mut real, mut imaginary] = read(src);
    match scale.map(read) {
        Some([c, d]) if inputs().any(is_complex) => {
            (real, imaginary) =
                (round(round(real * c) - round(imaginary * d)), round(round(real * d) + round(imaginary * c)));
        }
        Some([factor, _]) => real = round(real * factor),
        None => {}
    }
    if let Some([c, d]) = bias.map(read) {
        (real, imaginary) = (round(real + c), round(imaginary + d));
    }
    from_parts(to, [real, imaginary].map(Value::Float))
}

pub(super) fn math(op: Op, dtype: DType, a: &[u8], b: &[u8], scale: f64) -> Vec<u8> {
    macro_rules! compute {
        ($a:expr, $b:expr, $scale:expr) => {
            match op {
                Op::Add => $a + $b,
                Op::Sub => $a - $b,
                Op::Scale => $scale * $a,
                Op::AddScaled => $a + $scale * $b,
                Op::SubScaled => $a - $scale * $b,
            }
        };
    }
    let result = match (decode(dtype, a), decode(dtype, b)) {
        (Value::Int(a), Value::Int(b)) => Value::Int(compute!(a, b, scale as i128)),
        (Value::Float(a), Value::Float(b)) if dtype == DType::F64 => Value::Float(compute!(a, b, scale)),
        (Value::Float(a), Value::Float(b)) => Value::Float(compute!(a as f32, b as f32, scale as f32).into()),
        _ => unreachable!("both have one dtype"),
    };
    encode(dtype, result)
}

/// Whether two computed elements are the same, NaN payloads aside.
pub(super) fn agree(dtype: DType, ours: &[u8], theirs: &[u8]) -> bool {
    let part = part_type(dtype);
    let is_nan = |bytes| decode(part, bytes).float().is_nan();
    ours.chunks(part.size()).zip(theirs.chunks(part.size())).all(|(a, b)| a == b || (is_nan(a) && is_nan(b)))
}
