//! What the engine plans for the main layouts. No memory is touched, so the sizes are real ones.

use crate::engine::layout::{Course, Exit, Flow, Tiling};
use crate::engine::map::cpu::{NestCut, Nested, Plan, Trivial};
use crate::engine::map::job::Job;
use crate::engine::map::overlap::SafeOrder;
use crate::engine::number::Formula;
use crate::{DType, Device, Op, RawView, Scalar};

const OUTPUT: usize = 1 << 44;
const INPUT: usize = 1 << 45;

fn view(address: usize, dtype: DType, shape: &[i64], strides: &[i64]) -> RawView {
    RawView::new(std::ptr::without_provenance_mut(address), dtype, Device::CPU, shape, Some(strides)).unwrap()
}

fn copy(shape: &[i64], dst: &[i64], src: &[i64]) -> Plan {
    Plan::new(&Job::copy(&view(OUTPUT, DType::F32, shape, dst), &view(INPUT, DType::F32, shape, src)).unwrap())
}

fn nested(plan: Plan) -> Nested {
    let Plan::Nested(nested) = plan else { panic!("{plan:?}") };
    nested
}

fn tiled(plan: Plan) -> Tiling {
    let NestCut::Tiling(tiling) = nested(plan).cutting else { panic!("{plan:?}") };
    tiling
}

fn flow(plan: Plan) -> Flow {
    let NestCut::Flow(flowing) = nested(plan).cutting else { panic!("{plan:?}") };
    flowing.flow
}

fn add<'a>(out: &'a RawView, a: &'a RawView, b: &'a RawView) -> Job<'a> {
    let formula = Formula::arithmetic(Op::Add, out.dtype, a.dtype, b.dtype, Scalar::Int(0)).unwrap();
    Job::new(formula, out, &[a, b]).unwrap()
}

#[test]
fn a_small_job_is_one_kernel() {
    assert!(matches!(copy(&[3, 16], &[16, 1], &[16, 1]), Plan::Trivial(Trivial::Bytes(192))));
    assert!(matches!(copy(&[3, 100], &[100, 1], &[1, 3]), Plan::Trivial(Trivial::Matrix(_))));
    let [out, input] = [OUTPUT, INPUT].map(|address| view(address, DType::F16, &[3, 16], &[16, 1]));
    assert!(matches!(Plan::new(&add(&out, &out, &input)), Plan::Trivial(Trivial::Span(_, 48))));
}

#[test]
fn modes_merge_into_one_run_whatever_their_order_and_direction() {
    let plan = nested(copy(&[100, 1, 300, 5000], &[1, 77, -100, 30_000], &[1, 0, -100, 30_000]));
    assert_eq!((plan.nest.run, plan.nest.loops.len()), (600_000_000, 0));
    assert!(matches!(plan.cutting, NestCut::Runs) && plan.settings.bypass && plan.settings.tasks > 1);
}

#[test]
fn large_changes_of_layout_flow() {
    let course = |shape: &[i64], dst: &[i64], src: &[i64]| flow(copy(shape, dst, src)).course;
    assert_eq!(course(&[8191, 8197], &[8197, 1], &[1, 8191]), Course::Turn);
    assert_eq!(course(&[3, 1 << 24], &[1 << 24, 1], &[1, 3]), Course::Split);
    assert_eq!(course(&[3, 1 << 24], &[1, 3], &[1 << 24, 1]), Course::Join);
    assert_eq!(course(&[64, 3, 1 << 16], &[3 << 16, 1, 3], &[3 << 16, 1 << 16, 1]), Course::Join);
}

#[test]
fn a_large_transpose_in_strips_reads_whole_lines_and_writes_long_spans_past_the_cache() {
    let tiling = tiled(copy(&[8191, 8197], &[8197, 1], &[2, 2 * 8191]));
    assert_eq!(tiling.exit, Exit::Bypass);
    assert!(tiling.strip[0] >= 128 && tiling.strip[1] >= 16 && tiling.panel[1] >= 128, "{tiling:?}");
    assert_eq!(tiling.carries, tiling.band[1], "one for each row of the output");
    assert_eq!(tiling.prefetched, [false, true, false, false]);
}

#[test]
fn short_modes_are_taken_whole() {
    let items = tiled(copy(&[3, 1 << 24], &[1 << 24, 1], &[2, 6]));
    assert!(items.strip[1] == 3 && items.strip[0] >= 512, "{items:?}");
    let matrices = tiled(copy(&[1 << 20, 8, 8], &[64, 8, 1], &[64, 1, 8]));
    assert!(matrices.strip[..2] == [8, 8] && matrices.strip[2] >= 16 && matrices.span_loops == 3, "{matrices:?}");
}

#[test]
fn a_cached_transpose_needs_no_scratch_memory() {
    let tiling = tiled(copy(&[200, 200], &[200, 1], &[1, 200]));
    assert_eq!((tiling.exit, tiling.staged), (Exit::Direct, [false; 4]));
}

#[test]
fn only_the_operand_that_lies_another_way_is_staged() {
    let shape = [8192, 8192];
    let [out, dense] = [OUTPUT, INPUT].map(|address| view(address, DType::F32, &shape, &[8192, 1]));
    let transposed = view(2 * INPUT, DType::F32, &shape, &[1, 8192]);
    let tiling = tiled(Plan::new(&add(&out, &dense, &transposed)));
    assert_eq!(tiling.staged[1..], [false, true, false]);
    let in_place = tiled(Plan::new(&add(&out, &out, &transposed)));
    assert_eq!(in_place.exit, Exit::Spans);
}

#[test]
fn frames_are_converted_in_one_pass_of_one_step() {
    let shape = [32, 3, 1080, 1920];
    let out = view(OUTPUT, DType::F16, &shape, &[3 * 1080 * 1920, 1080 * 1920, 1920, 1]);
    let frames = view(INPUT, DType::U8, &shape, &[1080 * 6144, 1, 6144, 3]);
    let per_channel = view(2 * INPUT, DType::F32, &shape, &[0, 1, 0, 0]);
    let formula = Formula::scaled(DType::F16, DType::U8, Some(DType::F32), Some(DType::F32)).unwrap();
    let plan = nested(Plan::new(&Job::new(formula, &out, &[&frames, &per_channel, &per_channel]).unwrap()));
    assert_eq!(plan.program.unwrap().steps(), 1);
    assert_eq!(flow(Plan::Nested(plan)).course, Course::Split);
}

#[test]
fn overlap_saves_only_what_no_order_can_protect() {
    const PIECE: usize = 1 << 19;
    const COUNT: i64 = 1 << 24;
    let scratch = |job: Job<'_>| SafeOrder::new(&job, PIECE, true).unwrap().scratch_bytes;
    let planes = |first: usize| view(OUTPUT + 4 * first, DType::F32, &[4, COUNT - 2], &[COUNT, 1]);
    let (left, middle, right) = (planes(0), planes(1), planes(2));

    let first_element = view(OUTPUT, DType::F32, &[4, COUNT - 2], &[0, 0]);
    assert_eq!(scratch(add(&left, &left, &first_element)), 16, "one element");
    let first_plane = view(OUTPUT, DType::F32, &[4, COUNT - 2], &[0, 1]);
    assert_eq!(scratch(add(&left, &left, &first_plane)), 0, "the first plane is done last");
    assert_eq!(scratch(Job::copy(&left, &middle).unwrap()), 0, "a shift of each plane is a memmove");
    assert_eq!(scratch(Job::copy(&middle, &left).unwrap()), 0);
    assert!(scratch(add(&middle, &middle, &left)) <= PIECE);
    assert!(scratch(add(&middle, &left, &right)) <= PIECE + (16 << 10), "a stencil");

    let square = view(OUTPUT, DType::F32, &[4096, 4096], &[4096, 1]);
    let transposed = square.permute(&[1, 0]).unwrap();
    assert_eq!(scratch(Job::copy(&square, &transposed).unwrap()), 64 << 20, "the worst case");
}
