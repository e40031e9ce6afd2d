//! Flows of every course and filler, with rows that start and end anywhere in a cache line.

use proptest::prelude::*;
use proptest::sample::select;

use super::case::{Case, Layout, Sharing, Task};
use super::config;
use crate::DType;
use crate::engine::layout::Course;
use crate::engine::simd::Tier;

/// `batch` matrices of items and planes. The padding follows a row of items, in the output and in the input.
#[derive(Clone, Copy, Debug)]
struct Matrices {
    batch: i64,
    items: i64,
    planes: i64,
    paddings: [i64; 2],
    offset: usize,
    /// The output's matrices continue each other's rows, as the lines of an image do in its planes.
    stacked: bool,
}

impl Matrices {
    fn case(self, task: Task, course: Course) -> Case {
        const ITEMS: usize = 1;
        const PLANES: usize = 2;
        let interleaved = [2, 1, 0];
        let planar = if self.stacked { [1, 0, 2] } else { [2, 0, 1] };
        let (dst, src) = if course == Course::Join { (interleaved, planar) } else { (planar, interleaved) };
        let mut layouts =
            [Layout::nested(&dst, self.offset), Layout::nested(&src, 0), Layout::repeated(), Layout::repeated()];
        for (layout, padding) in layouts.iter_mut().zip(self.paddings) {
            layout.modes[ITEMS].2 = padding;
        }
        // Terms change with the plane, unless that would be within a row of the output.
        for terms in &mut layouts[2..] {
            terms.modes[if course == Course::Join { 0 } else { PLANES }].1 = 1;
        }
        Case { task, shape: vec![self.batch, self.items, self.planes], layouts, sharing: Sharing::Separate }
    }

    /// Fails unless it runs as such a flow.
    fn check(self, task: Task, course: Course, tier: Tier) {
        let case = self.case(task, course);
        assert_eq!(case.course(tier), Some(course), "{case:?}");
        case.check(tier);
    }
}

fn copy_of(lanes: u16) -> Task {
    let dtype = DType { lanes, ..DType::U8 };
    Task::Copy { from: dtype, to: dtype }
}

pub(super) fn every_few_planes_flow_both_ways(tier: Tier) {
    for lanes in [1, 2, 4, 8, 16] {
        let line = 64 / i64::from(lanes);
        for planes in 2..=16 {
            for course in [Course::Join, Course::Split] {
                let one =
                    Matrices { batch: 1, items: 65 * line + 3, planes, paddings: [0; 2], offset: 5, stacked: false };
                one.check(copy_of(lanes), course, tier);
                let lines =
                    Matrices { batch: 5, items: 2 * line + 1, paddings: [0, 7], offset: 0, stacked: true, ..one };
                lines.check(copy_of(lanes), course, tier);
            }
        }
    }
}

pub(super) fn every_width_turns(tier: Tier) {
    for lanes in [1, 2, 4, 8, 16] {
        let line = 64 / i64::from(lanes);
        let aligned = Matrices {
            batch: 1,
            items: 32 * line,
            planes: 17.max(9 * line),
            paddings: [0; 2],
            offset: 0,
            stacked: false,
        };
        aligned.check(copy_of(lanes), Course::Turn, tier);
        let ragged = Matrices { batch: 2, items: 67 * line + 1, planes: 17.max(2 * line + 1), offset: 3, ..aligned };
        ragged.check(copy_of(lanes), Course::Turn, tier);
    }
}

pub(super) fn a_turn_of_several_swaths_is_right(tier: Tier) {
    let wide = Matrices { batch: 1, items: 257, planes: 8195, paddings: [0; 2], offset: 16, stacked: false };
    wide.check(copy_of(16), Course::Turn, tier);
}

pub(super) fn every_fused_scaling_flows(tier: Tier) {
    let inputs = [DType::U8, DType::U16, DType::I16, DType::F16, DType::F32];
    let outputs = [DType::U8, DType::F16, DType::BF16, DType::F32];
    let singles = inputs.into_iter().flat_map(|from| outputs.map(|to| (from, to, DType::F32)));
    for (from, to, terms) in singles.chain([(DType::F64, DType::F64, DType::F64)]) {
        for (planes, scale, bias) in [(2, None, Some(terms)), (3, Some(terms), Some(terms)), (4, Some(terms), None)] {
            let frames = Matrices { batch: 3, items: 141, planes, paddings: [0, 5], offset: 8, stacked: true };
            // In an f16 output, every other row of `mixed` starts on a cache line, and every row of `aligned`.
            let mixed = Matrices { batch: 4, items: 528, offset: 0, ..frames };
            let aligned = Matrices { items: 576, paddings: [0; 2], ..mixed };
            for matrices in [frames, mixed, aligned] {
                matrices.check(Task::Scaled { from, to, scale, bias }, Course::Split, tier);
            }
        }
    }
}

pub(super) fn any_matrices_equal_the_reference(tier: Tier) {
    let numeric = || select(&[DType::U8, DType::I16, DType::F16, DType::BF16, DType::F32, DType::F64][..]);
    let single = Some(DType::F32);
    let tasks = prop_oneof![
        3 => select(&[1u16, 2, 4, 8, 16][..]).prop_map(copy_of),
        2 => (numeric(), numeric()).prop_map(|(from, to)| Task::Copy { from, to }),
        1 => (numeric(), numeric()).prop_map(move |(from, to)| Task::Scaled { from, to, scale: single, bias: single }),
    ];
    let padding = || prop_oneof![3 => Just(0i64), 1 => 1..70i64];
    let items = prop_oneof![128..400i64, 1000..4500i64, Just(2048)];
    let planes = prop_oneof![4 => 2..=16i64, 1 => 17..80i64];
    let matrices = (1..4i64, items, planes, [padding(), padding()], prop_oneof![Just(0), 0..64usize], any::<bool>())
        .prop_map(|(batch, items, planes, paddings, offset, stacked)| Matrices {
            batch,
            items,
            planes,
            paddings,
            offset,
            stacked,
        });
    let courses = select(&[Course::Join, Course::Split][..]);
    proptest!(config(20), |(matrices in matrices, task in tasks, course in courses)| matrices.case(task, course).check(tier));
}
