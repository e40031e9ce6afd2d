//! Runs one job in every way that a tier can, and compares the memory with the reference's.

use std::alloc;

use super::reference;
use super::siblings::forced;
use crate::engine::layout::Course;
use crate::engine::map::cpu::{NestCut, Nested, Plan};
use crate::engine::map::job::Job;
use crate::engine::number::Formula;
use crate::engine::simd::Tier;
use crate::engine::tuning::{FORCED, Forced};
use crate::{DType, Device, Op, Order, RawView, Scalar};

#[derive(Clone, Copy, Debug)]
pub(super) enum Task {
    Copy { from: DType, to: DType },
    Fill(DType),
    Math { op: Op, dtype: DType, scale: f64 },
    Scaled { from: DType, to: DType, scale: Option<DType>, bias: Option<DType> },
}

impl Task {
    /// By operand; an unused one is bytes.
    fn dtypes(self) -> [DType; 4] {
        match self {
            Self::Copy { from, to } => [to, from, DType::U8, DType::U8],
            Self::Fill(dtype) => [dtype, DType::U8, DType::U8, DType::U8],
            Self::Math { dtype, .. } => [dtype, dtype, dtype, DType::U8],
            Self::Scaled { from, to, scale, bias } => [to, from, scale.unwrap_or(DType::U8), bias.unwrap_or(DType::U8)],
        }
    }

    fn element(self) -> Vec<u8> {
        noise(self.dtypes()[0].size() + 1).split_off(1)
    }

    fn expect(self, [a, b, c]: [&[u8]; 3]) -> Vec<u8> {
        match self {
            Self::Copy { from, to } => reference::cast(from, to, a),
            Self::Fill(_) => self.element(),
            Self::Math { op, dtype, scale } => reference::math(op, dtype, a, b, scale),
            Self::Scaled { from, to, scale, bias } => {
                reference::scaled(to, (from, a), scale.zip(Some(b)), bias.zip(Some(c)))
            }
        }
    }

    fn computes(self) -> bool {
        match self {
            Self::Copy { from, to } | Self::Scaled { from, to, scale: None, bias: None } => from != to,
            Self::Fill(_) => false,
            _ => true,
        }
    }

    unsafe fn run(self, [out, a, b, c]: &[RawView; 4]) -> crate::Result {
        // SAFETY: the views lie in the scene's memory, which the caller keeps.
        unsafe {
            match self {
                Self::Copy { .. } => out.copy_from(a, Order::BLOCKING),
                Self::Fill(_) => out.fill(&self.element(), Order::BLOCKING),
                Self::Math { op, scale, .. } => out.eval(op, a, Some(b), Scalar::Float(scale), Order::BLOCKING),
                Self::Scaled { scale, bias, .. } => {
                    out.convert_from(a, scale.and(Some(b)), bias.and(Some(c)), Default::default(), Order::BLOCKING)
                }
            }
        }
    }
}

/// How an operand lies in memory. Each mode has a key that ranks it in the nesting, a step, and padding after it.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub modes: Vec<(u8, i64, i64)>,
    pub offset: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Sharing {
    Separate,
    InPlace,
    /// Every operand starts in one allocation.
    Overlapping,
    /// Each input is the output, moved by so many steps along one of its modes.
    Shifted {
        mode: usize,
        steps: [i64; 3],
    },
}

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub task: Task,
    pub shape: Vec<i64>,
    pub layouts: [Layout; 4],
    pub sharing: Sharing,
}

impl Layout {
    pub(super) fn nested(keys: &[u8], offset: usize) -> Self {
        Self { modes: keys.iter().map(|&key| (key, 1, 0)).collect(), offset }
    }

    /// One element for all.
    pub(super) fn repeated() -> Self {
        Self { modes: vec![(0, 0, 0); 8], offset: 0 }
    }

    /// A view whose data pointer is an offset from `start`, and where it ends. An output gets no zero step.
    pub(super) fn place(&self, shape: &[i64], dtype: DType, start: usize, is_output: bool) -> (RawView, usize) {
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
        (view, (start + self.offset + span as usize * dtype.size()))
    }
}

/// The offset of each element of a placed view, in row-major order.
fn offsets(view: &RawView) -> Vec<usize> {
    let size = view.dtype.size() as i64;
    view.shape().iter().zip(view.strides()).fold(vec![view.data.addr()], |starts, (&extent, &stride)| {
        starts.iter().flat_map(|&start| (0..extent).map(move |i| (start as i64 + i * stride * size) as usize)).collect()
    })
}

pub(super) fn noise(bytes: usize) -> Vec<u8> {
    let mut state = bytes as u64 | 1;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        // Many bytes near 0x40 give floats of moderate size, which casts do not merely saturate.
        if state >> 62 == 0 { 0x3f + (state >> 40) as u8 % 5 } else { (state >> 40) as u8 }
    };
    (0..bytes).map(|_| next()).collect()
}

/// The default settings, which take the best tier, go with the baseline's.
fn every_setting(tier: Tier) -> impl Iterator<Item = Option<Forced>> {
    assert!(Tier::available().any(|available| available == tier), "the tests were built on another CPU");
    let forced = |tasks, large, piece_bytes| Some(Forced { tier, tasks, large, piece_bytes });
    let settings =
        [forced(1, false, 4096), forced(5, false, 1 << 20), forced(1, true, 16 << 10), forced(7, true, 2048)];
    settings.into_iter().chain((tier == Tier::Baseline).then_some(None))
}

/// An allocation of exactly the size asked for, so that AddressSanitizer sees an access beyond an operand.
struct Exact {
    data: *mut u8,
    layout: alloc::Layout,
}

impl Exact {
    fn copy_of(bytes: &[u8]) -> Self {
        let layout = alloc::Layout::from_size_align(bytes.len(), 64).unwrap();
        // SAFETY: no operand's memory is empty, and the copy fits.
        unsafe {
            let data = alloc::alloc(layout);
            data.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Self { data, layout }
        }
    }

    fn to_vec(&self) -> Vec<u8> {
        // SAFETY: the bytes are ours, and initialised.
        unsafe { std::slice::from_raw_parts(self.data, self.layout.size()) }.to_vec()
    }
}

impl Drop for Exact {
    fn drop(&mut self) {
        // SAFETY: allocated with this layout.
        unsafe { alloc::dealloc(self.data, self.layout) }
    }
}

/// Operands whose data pointers are offsets into allocations.
pub(super) struct Scene {
    pub views: [RawView; 4],
    /// The allocation of each operand. The output's is the first.
    pub homes: [usize; 4],
    pub memory: [Vec<u8>; 4],
}

impl Case {
    pub(super) fn scene(&self) -> Scene {
        let dtypes = self.task.dtypes();
        let margin = if matches!(self.sharing, Sharing::Shifted { .. }) { self.place(0, 0).1 * 4 } else { 0 };
        let (out, out_end) = self.place(0, margin);
        let mut views = [out; 4];
        let mut homes = [0; 4];
        let mut sizes = [out_end + margin, 1, 1, 1];
        for input in 1..4 {
            let like_output = RawView { dtype: dtypes[input], ..out };
            let fits_output = dtypes[input].size() == dtypes[0].size();
            views[input] = match self.sharing {
                Sharing::InPlace if input == 1 && fits_output => like_output,
                Sharing::Shifted { mode, steps } if fits_output => {
                    let stride = out.strides[mode % self.shape.len().max(1)];
                    like_output.offset(steps[input - 1] * stride * dtypes[0].size() as i64).unwrap()
                }
                sharing => {
                    let (view, end) = self.place(input, 0);
                    homes[input] = if matches!(sharing, Sharing::Overlapping) { 0 } else { input };
                    sizes[homes[input]] = sizes[homes[input]].max(end);
                    view
                }
            };
        }
        Scene { views, homes, memory: std::array::from_fn(|home| noise(sizes[home] + 2 * home).split_off(2 * home)) }
    }

    fn place(&self, operand: usize, start: usize) -> (RawView, usize) {
        self.layouts[operand].place(&self.shape, self.task.dtypes()[operand], start, operand == 0)
    }

    /// The course that a copy or a scaling takes as a large job, if it flows.
    pub(super) fn course(&self, tier: Tier) -> Option<Course> {
        let formula = match self.task {
            Task::Copy { from, to } => Formula::copy(to, from),
            Task::Scaled { from, to, scale, bias } => Formula::scaled(to, from, scale, bias),
            Task::Fill(_) | Task::Math { .. } => return None,
        };
        let [out, input, scale, bias] = std::array::from_fn(|operand| self.place(operand, (operand + 1) << 40).0);
        let has_bias_alone = matches!(self.task, Task::Scaled { scale: None, .. });
        let inputs = [&input, if has_bias_alone { &bias } else { &scale }, &bias];
        match forced(tier, 2, || Ok(Plan::new(&Job::new(formula?, &out, &inputs)?))) {
            Plan::Nested(Nested { cutting: NestCut::Flow(flowing), .. }) => Some(flowing.flow.course),
            _ => None,
        }
    }

    pub(super) fn check(&self, tier: Tier) {
        self.check_scene(tier, &self.scene());
    }

    pub(super) fn check_scene(&self, tier: Tier, Scene { views, homes, memory }: &Scene) {
        let dtype = views[0].dtype;
        let offsets = views.each_ref().map(offsets);
        let mut expected = memory.clone();
        for (index, &at) in offsets[0].iter().enumerate() {
            let inputs =
                [1, 2, 3].map(|input| &memory[homes[input]][offsets[input][index]..][..views[input].dtype.size()]);
            expected[0][at..][..dtype.size()].copy_from_slice(&self.task.expect(inputs));
        }
        for settings in every_setting(tier) {
            let allocations = memory.each_ref().map(|bytes| Exact::copy_of(bytes));
            let placed = std::array::from_fn(|operand| {
                let data = allocations[homes[operand]].data.wrapping_add(views[operand].data.addr());
                RawView { data: data.cast(), ..views[operand] }
            });
            FORCED.set(settings);
            // SAFETY: each view lies within its allocation.
            let result = unsafe { self.task.run(&placed) };
            FORCED.set(None);
            result.unwrap();

            let mut found = allocations.each_ref().map(Exact::to_vec);
            if found[0] != expected[0] && self.task.computes() {
                for element in offsets[0].iter().map(|&at| at..at + dtype.size()) {
                    let (ours, theirs) = (&mut found[0][element.clone()], &expected[0][element]);
                    if ours != theirs && reference::agree(dtype, ours, theirs) {
                        ours.copy_from_slice(theirs);
                    }
                }
            }
            for (found, expected) in found.iter().zip(&expected).filter(|(found, expected)| found != expected) {
                let wrong = found.iter().zip(expected).position(|(ours, theirs)| ours != theirs);
                assert_eq!(wrong, None, "first wrong byte with {settings:?} in {self:?}");
            }
        }
    }
}
