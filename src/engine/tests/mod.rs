//! The engine against a naive reference, on every tier, with and without threads and stores that bypass the cache.

mod batches;
mod case;
mod flows;
mod plans;
mod reference;
mod segments;
mod siblings;
mod usual;

use super::simd::Tier;
use crate::{DType, Op};
use batches::{
    a_bad_index_anywhere_changes_nothing, a_bad_key_anywhere_changes_nothing, binning_is_a_stable_sort,
    keeping_leaves_the_chosen_samples, keys_of_any_spread_are_ordered_stably, reordering_takes_any_samples,
};
use case::{Case, Layout, Sharing, Task};
use flows::{
    a_turn_of_several_swaths_is_right, any_matrices_equal_the_reference, every_few_planes_flow_both_ways,
    every_fused_scaling_flows, every_width_turns,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use reference::{ARITHMETIC, Value, castable, is_complex};
use segments::{running_sums_have_the_same_bits_for_any_threads, segments_have_the_same_bits_for_any_threads};
use siblings::{
    a_batch_is_right_with_stores_that_bypass_the_cache, a_mask_fills_its_list_and_no_more,
    a_sum_has_the_same_bits_for_any_threads, an_extreme_sees_every_zero_and_nan,
};

/// Which tiers to test is decided at build time, and a build folder may outlive its machine.
fn present(tier: Tier) -> Tier {
    let is_present = Tier::available().any(|available| available == tier);
    assert!(is_present, "these tests were built on a CPU with {tier:?}: run `cargo clean`");
    tier
}

/// Makes a test of each function for each tier. One that the CPU lacks shows as ignored.
macro_rules! on_each_tier {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use super::Tier;

            #[test]
            fn baseline() {
                super::$test(Tier::Baseline);
            }

            #[test]
            #[cfg_attr(not(cpu_has_avx2), ignore = "this CPU lacks AVX2")]
            fn avx2() {
                super::$test(super::present(Tier::Avx2));
            }

            #[test]
            #[cfg_attr(not(cpu_has_avx512), ignore = "this CPU lacks AVX-512")]
            fn avx512() {
                super::$test(super::present(Tier::Avx512));
            }
        }
    )+};
}

on_each_tier!(
    any_job_equals_the_reference,
    every_item_shape_interleaves_and_back,
    transposes_of_many_tiles_are_right,
    rows_of_whole_cache_lines_leave_their_gaps,
    every_cast_is_right_at_the_edges,
    pitched_frames_are_normalised,
    an_output_that_may_overlap_itself_is_written_whole,
    a_sum_has_the_same_bits_for_any_threads,
    an_extreme_sees_every_zero_and_nan,
    a_mask_fills_its_list_and_no_more,
    a_batch_is_right_with_stores_that_bypass_the_cache,
    every_few_planes_flow_both_ways,
    every_width_turns,
    a_turn_of_several_swaths_is_right,
    every_fused_scaling_flows,
    any_matrices_equal_the_reference,
    keeping_leaves_the_chosen_samples,
    binning_is_a_stable_sort,
    a_bad_key_anywhere_changes_nothing,
    reordering_takes_any_samples,
    a_bad_index_anywhere_changes_nothing,
    keys_of_any_spread_are_ordered_stably,
    segments_have_the_same_bits_for_any_threads,
    running_sums_have_the_same_bits_for_any_threads,
);

/// A complex input needs a complex output.
fn output_for(inputs: [Option<DType>; 3], wanted: DType) -> DType {
    let complex = inputs.into_iter().flatten().find(|&dtype| is_complex(dtype));
    complex.filter(|_| !is_complex(wanted)).unwrap_or(wanted)
}

fn tasks() -> impl Strategy<Value = Task> {
    let numeric = || prop_oneof![select(castable()), select(&[DType::U8, DType::F16, DType::F32][..])];
    let optional = || prop::option::weighted(0.8, numeric());
    let carried = || {
        let lanes = prop_oneof![4 => select(&[1u16, 2, 4, 8, 16][..]), 2 => 1u16..80, 1 => 500u16..600];
        lanes.prop_map(|lanes| DType { lanes, ..DType::U8 })
    };
    let ops = select(&[Op::Add, Op::Sub, Op::Scale, Op::AddScaled, Op::SubScaled][..]);
    prop_oneof![
        4 => carried().prop_map(|dtype| Task::Copy { from: dtype, to: dtype }),
        2 => (numeric(), numeric()).prop_map(|(from, to)| Task::Copy { from, to: output_for([Some(from); 3], to) }),
        1 => carried().prop_map(Task::Fill),
        2 => (ops, select(&ARITHMETIC[..]), -9.0..9.0f64).prop_map(|(op, dtype, scale)| {
            Task::Math { op, dtype, scale: if dtype.code <= 1 { scale.round() } else { scale } }
        }),
        2 => (numeric(), numeric(), optional(), optional()).prop_map(|(from, to, scale, bias)| {
            Task::Scaled { from, to: output_for([Some(from), scale, bias], to), scale, bias }
        }),
    ]
}

/// `repeats` is the weight of a step of 0, against 27 for the others.
fn layouts(repeats: u32) -> impl Strategy<Value = Layout> {
    let step = prop_oneof![24 => Just(1i64), 2 => Just(-1), 1 => -3..=4i64, repeats => Just(0)];
    let mode = (0u8..4, step, prop_oneof![6 => Just(0i64), 1 => 0..9i64]);
    let offset = prop_oneof![Just(0), (0..8usize).prop_map(|words| 8 * words), 0..64usize];
    (prop::collection::vec(mode, 8), offset).prop_map(|(modes, offset)| Layout { modes, offset })
}

fn cases() -> impl Strategy<Value = Case> {
    let extent =
        prop_oneof![1 => 0..2i64, 30 => 1..6i64, 20 => 2..20i64, 10 => 20..300i64, 3 => Just(64), 2 => 300..3000i64];
    let shapes = prop_oneof![prop::collection::vec(extent.clone(), 2), prop::collection::vec(extent, 0..=8)];
    let shifted = (0..8usize, [-2..=2i64, -2..=2, -2..=2]).prop_map(|(mode, steps)| Sharing::Shifted { mode, steps });
    let sharing = prop_oneof![6 => Just(Sharing::Separate), 1 => Just(Sharing::InPlace), 1 => Just(Sharing::Overlapping), 1 => shifted];
    let layouts = [layouts(1), layouts(1), layouts(8), layouts(20)];
    (tasks(), shapes, layouts, sharing).prop_map(|(task, mut shape, layouts, sharing)| {
        let size = if let Task::Copy { to: dtype, .. } | Task::Fill(dtype) = task { dtype.size() as i64 } else { 16 };
        while shape.iter().fold(size.max(4), |bytes, &extent| bytes.saturating_mul(extent.max(1))) > 400_000 {
            *shape.iter_mut().max().unwrap() /= 2;
        }
        Case { task, shape, layouts, sharing }
    })
}

/// A test whose cases cost so many times the usual gets that many times fewer. Proptest's own variable would undo that.
fn config(cost: u32) -> Config {
    let cases = std::env::var("AETHER_TEST_CASES").map_or(2000, |cases| cases.parse().unwrap());
    Config { cases: cases / cost, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}

fn any_job_equals_the_reference(tier: Tier) {
    proptest!(config(1), |(case in cases())| case.check(tier));
}

fn relayout(dtype: DType, shape: &[i64], dst: &[u8], src: &[u8], offset: usize) -> Case {
    let layouts = [Layout::nested(dst, offset), Layout::nested(src, 0), Layout::repeated(), Layout::repeated()];
    Case { task: Task::Copy { from: dtype, to: dtype }, shape: shape.into(), layouts, sharing: Sharing::Separate }
}

fn every_item_shape_interleaves_and_back(tier: Tier) {
    for lanes in [1, 2, 4, 8, 16] {
        for components in 1..=17 {
            for (items, offset) in [(33, 0), (129, 16), (2501, 3)] {
                let dtype = DType { lanes, ..DType::U8 };
                relayout(dtype, &[components, items], &[0, 1], &[1, 0], offset).check(tier);
                relayout(dtype, &[components, items], &[1, 0], &[0, 1], offset).check(tier);
            }
        }
    }
}

fn transposes_of_many_tiles_are_right(tier: Tier) {
    for dtype in [DType::U8, DType::U16, DType::U32, DType::U64, DType::COMPLEX128] {
        for (shape, offset) in [([512, 384], 0), ([333, 701], 4)] {
            relayout(dtype, &shape, &[1, 0], &[0, 1], offset).check(tier);
        }
        relayout(dtype, &[5, 7, 3, 11, 6, 13], &[5, 4, 3, 2, 1, 0], &[0, 1, 2, 3, 4, 5], 8).check(tier);
        relayout(dtype, &[4000, 3, 3], &[2, 1, 0], &[2, 0, 1], 0).check(tier);
    }
}

fn rows_of_whole_cache_lines_leave_their_gaps(tier: Tier) {
    for task in [
        Task::Copy { from: DType::F32, to: DType::F32 },
        Task::Copy { from: DType::U16, to: DType::F32 },
        Task::Fill(DType::F32),
    ] {
        let mut case = Case { task, ..relayout(DType::F32, &[50, 64], &[1, 0], &[1, 0], 0) };
        case.layouts[0].modes[1].2 = 16;
        case.check(tier);
    }
}

/// The ends of each integer's range, and both sides of ties in each narrow float, nearer than an `f32` can tell.
fn hard_values() -> Vec<Value> {
    let powers = (0..=64).flat_map(|power| [-1.5, -1.0, -0.5, 0.0, 0.5, 1.0].map(|nudge| 2f64.powi(power) + nudge));
    let mut floats: Vec<_> = powers.chain([f64::NAN, f64::INFINITY, 1e-40, 1e-300, 1e300]).collect();
    let mut ints = Vec::new();
    for midpoints in reference::MIDPOINTS.values() {
        let sampled = midpoints.iter().step_by(1 + midpoints.len() / 300);
        for &tie in sampled.chain(midpoints.last()) {
            floats.extend([tie.next_down(), tie, tie.next_up()]);
            ints.extend([-1, 0, 1].map(|nudge| tie.min(1e20) as i128 + nudge).into_iter().filter(|_| tie > 2.0));
        }
    }
    let floats = floats.into_iter().flat_map(|float| [float, -float]).map(Value::Float);
    floats.chain(ints.into_iter().flat_map(|int| [int, -int]).map(Value::Int)).collect()
}

fn every_cast_is_right_at_the_edges(tier: Tier) {
    let values = hard_values();
    for from in castable() {
        // Every pattern, where there are few enough.
        let source: Vec<_> = match from.bits {
            8 => (0..=u8::MAX).collect(),
            16 => (0..=u16::MAX).flat_map(u16::to_le_bytes).collect(),
            _ => values.iter().flat_map(|&value| reference::encode(reference::part_type(from), value)).collect(),
        };
        for to in castable().into_iter().filter(|&to| is_complex(to) || !is_complex(from)) {
            let shape = [(source.len() / from.size()) as i64];
            let case = Case { task: Task::Copy { from, to }, ..relayout(from, &shape, &[0], &[0], 0) };
            let mut scene = case.scene();
            scene.memory[1].copy_from_slice(&source);
            case.check_scene(tier, &scene);
        }
    }
}

fn pitched_frames_are_normalised(tier: Tier) {
    let task = Task::Scaled { from: DType::U8, to: DType::F16, scale: Some(DType::F32), bias: Some(DType::F32) };
    let mut case = Case { task, ..relayout(DType::U8, &[2, 3, 40, 300], &[3, 2, 1, 0], &[3, 0, 2, 1], 0) };
    case.layouts[1].modes[3].2 = 12;
    case.layouts[2].modes[1].1 = 1;
    case.layouts[3].modes[1].1 = 1;
    case.check(tier);
}

fn an_output_that_may_overlap_itself_is_written_whole(tier: Tier) {
    // Steps of 2 and 3 interleave without meeting, which the cheap tests cannot tell.
    let case = relayout(DType::U32, &[3, 2], &[1, 0], &[1, 0], 64);
    let mut scene = case.scene();
    scene.views[0].data = std::ptr::without_provenance_mut(4);
    scene.views[0].strides[..2].copy_from_slice(&[2, 3]);
    let out = scene.views[0];
    assert_eq!(out.self_overlap(out.validate().unwrap()), crate::view::SelfOverlap::Undecided);
    case.check_scene(tier, &scene);
}
