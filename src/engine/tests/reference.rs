//! One element at a time, from the language's own casts and the `half` crate.

use half::{bf16, f16};

use crate::{DType, Op};

pub(super) const COMPUTED: [DType; 13] = [
    DType::BOOL,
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

#[derive(Clone, Copy)]
enum Value {
    Int(i128),
    Float(f64),
}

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
        _ => Value::Int(raw.into()),
    }
}

fn encode(dtype: DType, value: Value) -> Vec<u8> {
    macro_rules! to {
        ($type:ty) => {
            match value {
                Value::Int(int) => int as $type,
                Value::Float(float) => float as $type,
            }
        };
    }
    match dtype {
        DType::BOOL => vec![(to!(f64) != 0.0).into()],
        DType::I8 => to!(i8).to_le_bytes().into(),
        DType::I16 => to!(i16).to_le_bytes().into(),
        DType::I32 => to!(i32).to_le_bytes().into(),
        DType::I64 => to!(i64).to_le_bytes().into(),
        DType::U8 => to!(u8).to_le_bytes().into(),
        DType::U16 => to!(u16).to_le_bytes().into(),
        DType::U32 => to!(u32).to_le_bytes().into(),
        DType::U64 => to!(u64).to_le_bytes().into(),
        DType::F16 => f16::from_f32(to!(f32)).to_le_bytes().into(),
        DType::BF16 => bf16::from_f32(to!(f32)).to_le_bytes().into(),
        DType::F32 => to!(f32).to_le_bytes().into(),
        _ => to!(f64).to_le_bytes().into(),
    }
}

pub(super) fn cast(from: DType, to: DType, bytes: &[u8]) -> Vec<u8> {
    if from == to { bytes.into() } else { encode(to, decode(from, bytes)) }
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

pub(super) fn is_nan(dtype: DType, bytes: &[u8]) -> bool {
    COMPUTED.contains(&dtype) && matches!(decode(dtype, bytes), Value::Float(float) if float.is_nan())
}
