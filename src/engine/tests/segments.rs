//! Reductions by segment and running sums, on one thread and on several. `ctest/batch` has every layout and dtype.

use proptest::prelude::*;
use proptest::sample::select;

use super::config;
use super::siblings::{NOW, forced, scrambled};
use crate::engine::simd::Tier;
use crate::{Reduce, Result, View, ViewMut};

/// Not negative, and with sums that depend on their order.
fn inexact_terms(count: usize) -> Vec<f64> {
    (0..count).map(|index| 1.0 / (1 + scrambled(index) % 9999).pow(4) as f64).collect()
}

/// What the baseline gives on one thread, which this tier must give too on any number.
fn for_any_threads(tier: Tier, work: impl Fn() -> Result<Vec<f64>>) -> Vec<f64> {
    crate::set_thread_count(5).unwrap();
    let alone = forced(Tier::Baseline, 1, &work);
    for tasks in [1, 2, 9] {
        assert!(forced(tier, tasks, &work) == alone, "in {tasks} tasks");
    }
    alone
}

fn is_close(found: f64, wanted: f64) -> bool {
    found == wanted || (found - wanted).abs() <= 1e-11 * wanted
}

pub(super) fn segments_have_the_same_bits_for_any_threads(tier: Tier) {
    // On both sides of each change of method.
    let edges = select(&[8usize, 9, 1024, 1025, 2048, 2049, 1 << 16, (1 << 16) + 1][..]);
    let lengths = prop::collection::vec(prop_oneof![300 => 0..40usize, 5 => 0..3000usize, 2 => edges], 0..600);
    let ops = select(&[Reduce::Sum, Reduce::SumSquares, Reduce::Min, Reduce::Max][..]);
    proptest!(config(40), |(lengths in lengths, rows in 1..4usize, margin in 0..20usize, op in ops)| {
        let mut offsets = vec![margin as u32];
        lengths.iter().for_each(|&length| offsets.push(offsets[offsets.len() - 1] + length as u32));
        let extent = offsets[lengths.len()] as usize + margin;
        let terms = inexact_terms(rows * extent);
        let found = for_any_threads(tier, || {
            let mut totals = vec![-1.0; rows * lengths.len()];
            let (src, list) = (View::new(&terms, &[rows, extent])?, View::new(&offsets, &[offsets.len()])?);
            ViewMut::new(&mut totals, &[rows, lengths.len()])?.reduce_segments_from(op, src, 1, list, NOW)?;
            Ok(totals)
        });
        for (entry, found) in found.into_iter().enumerate() {
            let (row, segment) = (entry / lengths.len(), entry % lengths.len());
            let own = terms[row * extent + offsets[segment] as usize..][..lengths[segment]].iter().copied();
            let wanted = match op {
                Reduce::Sum => own.sum(),
                Reduce::SumSquares => own.map(|term| term * term).sum(),
                Reduce::Min => own.fold(f64::INFINITY, f64::min),
                Reduce::Max => own.fold(f64::NEG_INFINITY, f64::max),
            };
            assert!(is_close(found, wanted), "segment {segment} of row {row}: {found} is not {wanted}");
        }
    });
}

pub(super) fn running_sums_have_the_same_bits_for_any_threads(tier: Tier) {
    proptest!(config(40), |(rows in 1..12usize, length in 1..6000usize, is_interleaved in any::<bool>())| {
        let terms = inexact_terms(rows * length);
        let (shape, mode) = if is_interleaved { ([length, rows], 0) } else { ([rows, length], 1) };
        let sums = for_any_threads(tier, || {
            let mut sums = terms.clone();
            ViewMut::new(&mut sums, &shape)?.running_sum_in_place(mode, NOW)?;
            Ok(sums)
        });
        for row in 0..rows {
            let mut wanted = 0.0;
            let mut before = 0.0;
            for index in 0..length {
                let place = if is_interleaved { index * rows + row } else { row * length + index };
                wanted += terms[place];
                assert!(is_close(sums[place], wanted) && sums[place] >= before, "entry {index} of row {row}");
                before = sums[place];
            }
        }
    });
}
