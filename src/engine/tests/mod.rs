//! The engine against a naive reference, on every tier, with and without threads and streaming stores.

mod reference;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use reference::COMPUTED;

use super::cpu::{FORCED, Settings, Tier};
use crate::{DType, Device, Op, Order, RawView, Scalar};

#[derive(Clone, Copy, Debug)]
enum Task {
    Copy { from: DType, to: DType },
    Fill(DType),
    Math { op: Op, dtype: DType, scale: f64 },
}

/// How an operand lies in memory. Each mode has a key that ranks it in the nesting, a step, and padding after it.
#[derive(Clone, Debug)]
struct Layout {
    modes: Vec<(u8, i64, i64)>,
    offset: usize,
}

#[derive(Clone, Copy, Debug)]
enum Sharing {
    Separate,
    InPlace,
    Overlapping,
}

#[derive(Clone, Debug)]
struct Case {
    task: Task,
    shape: Vec<i64>,
    layouts: [Layout; 3],
    sharing: Sharing,
}

impl Layout {
    fn nested(keys: &[u8], offset: usize) -> Self {
        Self { modes: keys.iter().map(|&key| (key, 1, 0)).collect(), offset }
    }

    /// A view whose data pointer is an offset from `start`, and where it ends. An output gets no zero step.
    fn place(&self, shape: &[i64], dtype: DType, start: usize, is_output: bool) -> (RawView, usize) {
        let mut order: Vec<_> = (0..shape.len()).rev().collect();
        order.sort_by_key(|&mode| self.modes[mode].0);
        let (mut strides, mut span, mut first) = (vec![0; shape.len()], 1, 0);
        for mode in order {
            let (_, step, padding) = self.modes[mode];
            let step = if step == 0 && is_output { 1 } else { step };
            strides[mode] = span * step;
            first += if step < 0 { -strides[mode] * (shape[mode] - 1).max(0) } else { 0 };
            span = span * (step.abs() * shape[mode]).max(1) + padding;
        }
        let data = std::ptr::without_provenance_mut(start + self.offset + first as usize * dtype.size());
        let view = RawView::unchecked(data, dtype, Device::CPU, shape, Some(&strides)).unwrap();
        (view, (start + self.offset + span as usize * dtype.size()).next_multiple_of(64))
    }
}

/// The offset of each element of a placed view, in row-major order.
fn offsets(view: &RawView) -> Vec<usize> {
    let size = view.dtype.size() as i64;
    view.shape().iter().zip(view.strides()).fold(vec![view.data.addr()], |starts, (&extent, &stride)| {
        starts.iter().flat_map(|&start| (0..extent).map(move |i| (start as i64 + i * stride * size) as usize)).collect()
    })
}

fn noise(bytes: usize) -> Vec<u8> {
    let mut state = bytes as u64 | 1;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        // Many bytes near 0x40 give floats of moderate size, which casts do not merely saturate.
        if state >> 62 == 0 { 0x3f + (state >> 40) as u8 % 5 } else { (state >> 40) as u8 }
    };
    (0..bytes).map(|_| next()).collect()
}

fn every_setting() -> impl Iterator<Item = Option<Settings>> {
    let modes = [(1, false), (5, false), (1, true), (7, true)];
    Tier::available()
        .flat_map(move |tier| modes.map(|(tasks, streaming)| Some(Settings { tier, tasks, streaming })))
        .chain([None])
}

impl Case {
    fn check(&self) {
        let (output, input) = match self.task {
            Task::Copy { from, to } => (to, from),
            Task::Fill(dtype) | Task::Math { dtype, .. } => (dtype, dtype),
        };
        let (out, out_end) = self.layouts[0].place(&self.shape, output, 0, true);
        let after = |end| if matches!(self.sharing, Sharing::Overlapping) { 0 } else { end };
        let (mut a, a_end) = self.layouts[1].place(&self.shape, input, after(out_end), false);
        let (b, b_end) = self.layouts[2].place(&self.shape, input, after(a_end), false);
        if matches!(self.sharing, Sharing::InPlace) && input.size() == output.size() {
            a = RawView { dtype: input, ..out };
        }
        self.check_views([out, a, b], &noise(out_end.max(a_end).max(b_end)));
    }

    fn check_views(&self, views: [RawView; 3], before: &[u8]) {
        let [out, a, b] = views;
        let (size, element) = (out.dtype.size(), noise(out.dtype.size() + 1).split_off(1));
        let (mut expected, mut nans) = (before.to_vec(), Vec::new());
        for ((at, from_a), from_b) in offsets(&out).into_iter().zip(offsets(&a)).zip(offsets(&b)) {
            let read = |from: usize| &before[from..from + a.dtype.size()];
            let value = match self.task {
                Task::Copy { from, to } => reference::cast(from, to, read(from_a)),
                Task::Fill(_) => element.clone(),
                Task::Math { op, dtype, scale } => reference::math(op, dtype, read(from_a), read(from_b), scale),
            };
            let computed = matches!(self.task, Task::Math { .. }) || a.dtype != out.dtype;
            nans.extend((computed && reference::is_nan(out.dtype, &value)).then_some(at));
            expected[at..at + size].copy_from_slice(&value);
        }
        for settings in every_setting() {
            let mut storage = vec![0; before.len() + 64];
            let lead = storage.as_ptr().align_offset(64);
            let memory = &mut storage[lead..][..before.len()];
            memory.copy_from_slice(before);
            let base = memory.as_mut_ptr();
            let [out, a, b] = views.map(|view| RawView { data: base.wrapping_add(view.data.addr()).cast(), ..view });
            FORCED.set(settings);
            // SAFETY: all three views lie within `memory`.
            let result = unsafe {
                match self.task {
                    Task::Copy { .. } => super::copy(&out, &a, Order::BLOCKING),
                    Task::Fill(_) => out.fill(&element, Order::BLOCKING),
                    Task::Math { op, scale, .. } => {
                        super::eval(&out, op, &a, Some(&b), Scalar::Float(scale), Order::BLOCKING)
                    }
                }
            };
            FORCED.set(None);
            result.unwrap();
            for &at in nans.iter() {
                assert!(reference::is_nan(out.dtype, &memory[at..at + size]), "byte {at}, {settings:?}, {self:?}");
                memory[at..at + size].copy_from_slice(&expected[at..at + size]);
            }
            let wrong =
                (*memory != *expected).then(|| memory.iter().zip(&expected).position(|(got, want)| got != want));
            assert_eq!(wrong, None, "first wrong byte with {settings:?} in {self:?}");
        }
    }
}

fn tasks() -> impl Strategy<Value = Task> {
    let computed = || prop::sample::select(&COMPUTED[..]);
    let carried = || {
        let lanes = prop_oneof![4 => prop::sample::select(&[1u16, 2, 4, 8, 16][..]), 2 => 1u16..80, 1 => 500u16..600];
        lanes.prop_map(|lanes| DType { lanes, ..DType::U8 })
    };
    let ops = prop::sample::select(&[Op::Add, Op::Sub, Op::Scale, Op::AddScaled, Op::SubScaled][..]);
    prop_oneof![
        4 => carried().prop_map(|dtype| Task::Copy { from: dtype, to: dtype }),
        2 => (computed(), computed()).prop_map(|(from, to)| Task::Copy { from, to }),
        1 => carried().prop_map(Task::Fill),
        2 => (ops, prop::sample::select(&COMPUTED[1..]), -9.0..9.0f64).prop_map(|(op, dtype, scale)| {
            Task::Math { op, dtype, scale: if dtype.code <= 1 { scale.round() } else { scale } }
        }),
    ]
}

fn layouts() -> impl Strategy<Value = Layout> {
    let step = prop_oneof![24 => Just(1i64), 2 => Just(-1), 1 => -3..=4i64];
    let mode = (0u8..4, step, prop_oneof![6 => Just(0i64), 1 => 0..9i64]);
    (prop::collection::vec(mode, 8), prop_oneof![Just(0), (0..8usize).prop_map(|words| 8 * words), 0..64usize])
        .prop_map(|(modes, offset)| Layout { modes, offset })
}

fn cases() -> impl Strategy<Value = Case> {
    let extent =
        prop_oneof![1 => 0..2i64, 30 => 1..6i64, 20 => 2..20i64, 10 => 20..300i64, 3 => Just(64), 2 => 300..3000i64];
    let shapes = prop_oneof![prop::collection::vec(extent.clone(), 2), prop::collection::vec(extent, 0..=8)];
    let sharing =
        prop_oneof![6 => Just(Sharing::Separate), 1 => Just(Sharing::InPlace), 2 => Just(Sharing::Overlapping)];
    (tasks(), shapes, [layouts(), layouts(), layouts()], sharing).prop_map(|(task, mut shape, layouts, sharing)| {
        let size = if let Task::Copy { to: dtype, .. } | Task::Fill(dtype) = task { dtype.size() as i64 } else { 8 };
        while shape.iter().fold(size.max(4), |bytes, &extent| bytes.saturating_mul(extent.max(1))) > 400_000 {
            *shape.iter_mut().max().unwrap() /= 2;
        }
        Case { task, shape, layouts, sharing }
    })
}

fn config() -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(2000, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_job_equals_the_reference(case in cases()) {
        case.check();
    }
}

fn relayout(dtype: DType, shape: &[i64], dst: &[u8], src: &[u8], offset: usize) -> Case {
    let layouts = [Layout::nested(dst, offset), Layout::nested(src, 0), Layout::nested(src, 0)];
    Case { task: Task::Copy { from: dtype, to: dtype }, shape: shape.into(), layouts, sharing: Sharing::Separate }
}

#[test]
fn every_item_shape_interleaves_and_back() {
    for lanes in [1, 2, 4, 8, 16] {
        for components in 1..=17 {
            for (items, offset) in [(33, 0), (129, 16), (2501, 3)] {
                let dtype = DType { lanes, ..DType::U8 };
                relayout(dtype, &[components, items], &[0, 1], &[1, 0], offset).check();
                relayout(dtype, &[components, items], &[1, 0], &[0, 1], offset).check();
            }
        }
    }
}

#[test]
fn transposes_of_many_tiles_are_right() {
    for dtype in [DType::U8, DType::U16, DType::U32, DType::U64, DType::COMPLEX128] {
        for (shape, offset) in [([512, 384], 0), ([333, 701], 4)] {
            relayout(dtype, &shape, &[1, 0], &[0, 1], offset).check();
        }
        relayout(dtype, &[5, 7, 3, 11, 6, 13], &[5, 4, 3, 2, 1, 0], &[0, 1, 2, 3, 4, 5], 8).check();
        relayout(dtype, &[4000, 3, 3], &[2, 1, 0], &[2, 0, 1], 0).check();
    }
}

#[test]
fn rows_of_whole_cache_lines_leave_their_gaps() {
    for task in [
        Task::Copy { from: DType::F32, to: DType::F32 },
        Task::Copy { from: DType::U16, to: DType::F32 },
        Task::Fill(DType::F32),
    ] {
        let mut case = Case { task, ..relayout(DType::F32, &[50, 64], &[1, 0], &[1, 0], 0) };
        case.layouts[0].modes[1].2 = 16;
        case.check();
    }
}

#[test]
fn every_cast_is_right_at_the_edges() {
    let powers = (0..=64).flat_map(|power| [-1.5, -1.0, -0.5, 0.0, 0.5, 1.0].map(|nudge| 2f64.powi(power) + nudge));
    let odd =
        [f64::NAN, f64::INFINITY, 65519.99, 65520.0, 2f64.powi(-24), 2f64.powi(-25), 3.0e-8, 6.1e-5, 1e-40, 1e300];
    let values: Vec<_> = powers.chain(odd).flat_map(|value| [value, -value]).collect();
    for from in COMPUTED {
        // Every 16-bit pattern, for the types that narrow.
        let patterns = (0..=u16::MAX).flat_map(u16::to_le_bytes).filter(|_| from.bits == 16);
        let edges = values.iter().flat_map(|value| reference::cast(DType::F64, from, &value.to_le_bytes()));
        let source: Vec<_> = edges.chain(patterns).collect();
        for to in COMPUTED {
            let shape = [(source.len() / from.size()) as i64];
            let case = Case { task: Task::Copy { from, to }, ..relayout(from, &shape, &[0], &[0], 0) };
            let (a, start) = case.layouts[1].place(&shape, from, 0, false);
            let (out, end) = case.layouts[0].place(&shape, to, start, true);
            let mut memory = source.clone();
            memory.resize(end, 0);
            case.check_views([out, a, a], &memory);
        }
    }
}

#[test]
fn an_output_that_may_overlap_itself_is_written_whole() {
    // Steps of 2 and 3 interleave without meeting, which the cheap tests cannot tell.
    let case = relayout(DType::U32, &[3, 2], &[1, 0], &[1, 0], 0);
    let (a, start) = case.layouts[1].place(&case.shape, DType::U32, 0, false);
    let mut out = RawView { data: std::ptr::without_provenance_mut(start), ..a };
    out.strides[..2].copy_from_slice(&[2, 3]);
    assert_eq!(out.self_overlap(out.validate().unwrap()), crate::view::SelfOverlap::Undecided);
    case.check_views([out, a, a], &noise(start + 64));
}
