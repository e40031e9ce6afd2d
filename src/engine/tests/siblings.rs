//! The sibling jobs as large ones would run. `ctest/batch` compares them with naive loops in every layout.

use crate::engine::simd::Tier;
use crate::engine::tuning::{FORCED, Forced};
use crate::{Batch, DType, Device, Element, Field, Item, Order, RecordLayout, Reduce, Result, View, ViewMut};

pub(super) const NOW: Order<'_> = Order::BLOCKING;

pub(super) fn forced<T>(tier: Tier, tasks: usize, work: impl FnOnce() -> Result<T>) -> T {
    FORCED.set(Some(Forced { tier, tasks, large: tasks > 1, piece_bytes: usize::MAX }));
    let result = work();
    FORCED.set(None);
    result.unwrap()
}

pub(super) fn scrambled(index: usize) -> usize {
    index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20
}

pub(super) fn a_sum_has_the_same_bits_for_any_threads(tier: Tier) {
    let terms: Vec<_> =
        (0..300_000).map(|index| 1.0 / (scrambled(index) % 9999) as f64 - 0.01).map(|term| term.min(5.0)).collect();
    for (from, to) in [([1, 299_999], [1, 1]), ([3, 99_999], [3, 1]), ([99_999, 3], [1, 3]), ([250, 1199], [1, 1199])] {
        let sums = || {
            let mut sums = vec![0f64; to[0] * to[1]];
            ViewMut::new(&mut sums, &to)?.reduce_from(Reduce::Sum, View::new(&terms, &from)?, NOW)?;
            Ok(sums)
        };
        let alone = forced(Tier::Baseline, 1, sums);
        for tasks in [1, 2, 7, 64] {
            assert_eq!(forced(tier, tasks, sums), alone, "{from:?} to {to:?} in {tasks} tasks");
        }
    }
}

/// Among values of one kind, one of another takes each place of the vectors in turn.
pub(super) fn an_extreme_sees_every_zero_and_nan(tier: Tier) {
    fn extreme_of<T: Element + Default>(tier: Tier, op: Reduce, values: &[T]) -> T {
        let mut result = [T::default()];
        forced(tier, 1, || ViewMut::new(&mut result, &[1])?.reduce_from(op, View::new(values, &[values.len()])?, NOW));
        result[0]
    }
    const LENGTH: usize = 300;
    let kinds = [f32::NEG_INFINITY, -2.0, -1e-45, -0.0, 0.0, 1e-45, 3.0, f32::INFINITY, f32::NAN, -f32::NAN];
    let pairs = kinds.into_iter().flat_map(|common| kinds.map(|rare| (common, rare)));
    for (common, rare) in pairs {
        let least = std::cmp::min_by(common, rare, f32::total_cmp);
        let greatest = std::cmp::max_by(common, rare, f32::total_cmp);
        for place in 0..LENGTH {
            let mut singles = [common; LENGTH];
            singles[place] = rare;
            for (op, wanted) in [(Reduce::Min, least), (Reduce::Max, greatest)] {
                let is_right = |found: f64| match common.is_nan() || rare.is_nan() {
                    true => found.is_nan(),
                    false => found.to_bits() == f64::from(wanted).to_bits(),
                };
                let found = [extreme_of(tier, op, &singles).into(), extreme_of(tier, op, &singles.map(f64::from))];
                assert!(found.into_iter().all(is_right), "{op:?} of {common} and {rare} at {place} gave {found:?}");
            }
        }
    }
}

pub(super) fn a_mask_fills_its_list_and_no_more(tier: Tier) {
    const UNTOUCHED: u32 = u32::MAX;
    for percent_true in [0, 1, 50, 90, 100] {
        for length in (0..40).chain([5003]) {
            let entry = |index: usize| u8::from(scrambled(index) % 100 < percent_true) << (index % 8);
            let mask: Vec<u8> = (0..length).map(entry).collect();
            let mut wanted: Vec<u32> = (0..length as u32).filter(|&index| mask[index as usize] != 0).collect();
            let trues = wanted.len();
            wanted.extend([UNTOUCHED; 16]);
            for tasks in [1, 3] {
                let mut list = vec![UNTOUCHED; wanted.len()];
                let count = forced(tier, tasks, || {
                    ViewMut::new(&mut list, &[wanted.len()])?.nonzero_from(View::new(&mask, &[length])?, NOW)
                });
                assert_eq!(count, trues);
                assert_eq!(list, wanted, "{percent_true}% of {length} in {tasks} tasks");
            }
        }
    }
}

pub(super) fn a_batch_is_right_with_stores_that_bypass_the_cache(tier: Tier) {
    let mut rows: Vec<[u32; 3]> =
        (0..50_001).map(|index| [index, scrambled(index as usize) as u32, index * 3]).collect();
    let scalar = |dtype| Item::new(dtype, &[]).unwrap();
    let fields = ["id", "key", "thrice"]
        .into_iter()
        .zip([0, 4, 8])
        .map(|(name, offset)| Field::new(name, offset, scalar(DType::U32)));
    let layout = RecordLayout::new(12, fields.collect()).unwrap();
    let mut result = rows.clone();
    forced(tier, 5, || {
        let columns = [("id", scalar(DType::U32)), ("key", scalar(DType::U32)), ("thrice", scalar(DType::F64))];
        let mut batch = Batch::new(&columns, Device::CPU)?;
        batch.append_records(&layout, View::new(rows.as_flattened(), &[3 * rows.len()])?, NOW)?;
        batch.sort_by("key", NOW)?;
        batch.to_records(&layout, ViewMut::new(result.as_flattened_mut(), &[3 * rows.len()])?, NOW)
    });
    rows.sort_by_key(|row| row[1]);
    assert_eq!(result, rows);
}
