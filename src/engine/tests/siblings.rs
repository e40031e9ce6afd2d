//! The sibling jobs as large ones would run. `ctest/batch` compares them with naive loops in every layout.

use super::super::cpu::{FORCED, Forced, Tier};
use crate::{Batch, DType, Device, Field, Item, Order, RecordLayout, Reduce, Result, View, ViewMut};

const NOW: Order<'_> = Order::BLOCKING;

fn forced<T>(tier: Tier, tasks: usize, work: impl FnOnce() -> Result<T>) -> T {
    FORCED.set(Some(Forced { tier, tasks, large: tasks > 1, piece_bytes: usize::MAX }));
    let result = work();
    FORCED.set(None);
    result.unwrap()
}

fn scrambled(index: usize) -> usize {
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
