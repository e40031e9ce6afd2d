//! The usual small jobs give what the general way gives: the same bytes, or the same error.

use proptest::prelude::*;
use proptest::sample::select;

use super::case::noise;
use super::config;
use super::reference::{agree, castable};
use super::siblings::{NOW, forced};
use crate::engine::Movement;
use crate::engine::simd::Tier;
use crate::{DType, Device, RawView, Result, Rounding};

const BYTES: usize = 16 << 10;

/// Views in one block, by their offsets in it.
fn at(memory: *mut u8, offset: usize, dtype: DType, shape: &[i64], pitch: i64) -> RawView {
    let strides = &[pitch, 1][2 - shape.len()..];
    RawView::unchecked(memory.wrapping_add(offset).cast(), dtype, Device::CPU, shape, Some(strides)).unwrap()
}

/// The output is of `dtype`, and aligned in the block. Where both ways give a NaN, its payload may differ.
fn compare(before: &[u8], dtype: DType, call: impl Fn(*mut u8) -> Result) {
    let run = || {
        let mut memory = before.to_vec();
        call(memory.as_mut_ptr()).map(|()| memory).map_err(|error| error.to_string())
    };
    match (run(), forced(Tier::Baseline, 1, || Ok(run()))) {
        (Ok(usual), Ok(general)) => {
            let mut pairs = usual.chunks(dtype.size()).zip(general.chunks(dtype.size()));
            assert_eq!(pairs.position(|(ours, theirs)| ours != theirs && !agree(dtype, ours, theirs)), None);
        }
        (usual, general) => assert_eq!(usual.err(), general.err()),
    }
}

fn dtypes() -> impl Strategy<Value = DType> {
    prop_oneof![
        select(castable()),
        select(&[DType::U8, DType::I16, DType::F16, DType::F32, DType::F64][..]),
        Just(DType::F32)
    ]
}

/// An input is mostly apart from the output, which is at 0.
fn offsets() -> impl Strategy<Value = usize> {
    prop_oneof![6 => Just(BYTES / 2), 1 => Just(0), 1 => Just(16)]
}

proptest! {
    #![proptest_config(config(1))]

    #[test]
    fn a_small_conversion_is_as_any_other(
        [to, from] in [dtypes(), dtypes()],
        [scale, bias] in [prop::option::weighted(0.8, dtypes()), prop::option::weighted(0.8, dtypes())],
        [rows, length, padding] in [1..4i64, 1..80i64, 0..3i64],
        [source, terms] in [offsets(), offsets()],
        rounding in select(&[Rounding::TowardZero, Rounding::TowardZero, Rounding::Nearest][..]),
    ) {
        compare(&noise(BYTES), to, |memory| {
            let matrix = |offset, dtype| at(memory, offset, dtype, &[rows, length], length + padding);
            let scale = scale.map(|dtype| at(memory, terms, dtype, &[], 0));
            let bias = bias.map(|dtype| at(memory, terms + 16, dtype, &[1], 0));
            // SAFETY: all the views lie in the block.
            unsafe { matrix(0, to).convert_from(&matrix(source, from), scale.as_ref(), bias.as_ref(), rounding, NOW) }
        });
    }

    #[test]
    fn a_small_take_or_put_is_as_any_other(
        dtype in dtypes(),
        movement in select(&[Movement::Take, Movement::Put][..]),
        list in prop::collection::vec(prop_oneof![60 => 0..9i64, 1 => -1..11i64], 1..12),
        index_dtype in select(&[DType::I32, DType::U32, DType::I64][..]),
        [mode, others] in [0..2usize, 1..5usize],
        source in offsets(),
    ) {
        const LIST: usize = BYTES - 128;
        let mut before = noise(BYTES);
        for (entry, index) in before[LIST..].chunks_mut(index_dtype.size()).zip(&list) {
            entry.copy_from_slice(&index.to_le_bytes()[..entry.len()]);
        }
        compare(&before, dtype, |memory| {
            let matrix = |offset, along: usize| {
                let mut shape = [others as i64; 2];
                shape[mode] = along as i64;
                at(memory, offset, dtype, &shape, 13)
            };
            let [written, read] = if movement == Movement::Take { [list.len(), 9] } else { [9, list.len()] };
            let indices = at(memory, LIST, index_dtype, &[list.len() as i64], 0);
            // SAFETY: all the views lie in the block.
            unsafe { matrix(0, written).move_by_index(movement, &matrix(source, read), mode, &indices, NOW) }
        });
    }
}
