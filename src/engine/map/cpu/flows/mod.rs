//! Runs a [`Flow`]. A thread follows one of the `courses` through its pieces, has one of the `fillers` put each together,
//! and writes it from the `stages`. All three are compiled as one loop, since a call would cost as much as a step.

mod courses;
mod fillers;
mod stages;

use crate::dtype::DType;
use crate::engine::layout::{Course, Flow, Pointers};
use crate::engine::number::{Bf16, F16, Operation, Program, Scaling};
use crate::engine::parts::ScratchList;
use crate::engine::simd::{Instance, LANE, Tier, publish};
use crate::engine::tuning::Settings;
use crate::error::Result;
use crate::threads::{Shared, split, thread_count};
use courses::{Following, Turning, Units, scratch_bytes};
use fillers::{Calls, JoinSquares, Picks, Pixels, SplitSquares, Zips};
use stages::FlowJob;

/// A kernel that has a filler of its own for this flow, if there is one. `converted` has the dtypes of the output and
/// the input, unless it is a copy.
pub(super) fn special_kernel(flow: &Flow, converted: Option<[DType; 2]>, tier: Tier) -> Option<Instance<Units>> {
    let (cell, planes) = (flow.cells[1], flow.planes.extent);
    let has_dense_items = flow.items.strides[1] == (planes * cell) as isize;
    macro_rules! of_size {
        ($course:ident, $filler:ident: $($size:literal)+) => {
            match cell {
                $($size => Some(tier.instance::<$course<$filler<$size>>>()),)+
                _ => None,
            }
        };
    }
    macro_rules! picks {
        ($joins:literal: $($count:literal)+) => {
            match planes {
                $($count => tier.wide_instance::<Following<Picks<$count, $joins>>>(),)+
                _ => None,
            }
        };
    }
    match (flow.course, converted) {
        (Course::Split, Some([output, DType::U8])) if has_dense_items => match output {
            DType::F16 => pixels::<F16>(planes, tier),
            DType::BF16 => pixels::<Bf16>(planes, tier),
            DType::F32 => pixels::<f32>(planes, tier),
            _ => None,
        },
        (_, Some(_)) => None,
        (Course::Join, _) if cell == 1 && planes == 8 => Some(tier.instance::<Following<Zips<8, true>>>()),
        (Course::Join, _) if planes * cell < LANE && planes <= 7 => picks!(true: 2 3 4 5 6 7),
        (Course::Join, _) if cell == 8 && planes <= 3 && tier > Tier::Baseline => picks!(true: 2 3),
        (Course::Join, _) => of_size!(Following, JoinSquares: 1 2 4 8),
        (Course::Split, _) if planes * cell < LANE && !has_dense_items => None,
        (Course::Split, _) if planes * cell < LANE && planes <= 7 => picks!(false: 2 3 4 5 6 7),
        (Course::Split, _) if cell == 1 && planes == 8 => Some(tier.instance::<Following<Zips<8, false>>>()),
        (Course::Split, _) if cell == 1 && planes == 10 => Some(tier.instance::<Following<Zips<10, false>>>()),
        (Course::Split, _) => of_size!(Following, SplitSquares: 1 2 4 8),
        // A step's rows of bytes would evict each other.
        _ if cell == 1 => None,
        _ => of_size!(Turning, SplitSquares: 2 4 8),
    }
}

fn pixels<Out: Scaling>(planes: usize, tier: Tier) -> Option<Instance<Units>> {
    match planes {
        2 => tier.wide_instance::<Following<Pixels<Out, 2>>>(),
        3 => tier.wide_instance::<Following<Pixels<Out, 3>>>(),
        4 => tier.wide_instance::<Following<Pixels<Out, 4>>>(),
        _ => None,
    }
}

pub(super) fn general_kernel(flow: &Flow, tier: Tier) -> Instance<Units> {
    if flow.course == Course::Turn { tier.instance::<Turning<Calls>>() } else { tier.instance::<Following<Calls>>() }
}

/// A flow, and the kernel that was chosen for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flowing {
    pub flow: Flow,
    pub(super) operation: Operation,
    pub(super) kernel: Instance<Units>,
}

impl Flowing {
    /// # Safety
    /// The nest's memory is host-accessible and valid from these origins, and the inputs are apart from the output.
    pub(super) unsafe fn run(&self, program: Option<&Program>, settings: Settings, origins: Pointers) -> Result {
        let Self { ref flow, operation, kernel } = *self;
        let units = flow.runs() * flow.swaths() * flow.outer.iterations();
        // The rows of a turn start and end with each task, and a part of a line there must be read first.
        let has_partial_lines = flow.course == Course::Turn && !flow.has_whole_lines(settings);
        let most_tasks = if has_partial_lines { thread_count() } else { units };
        let crew = settings.crew(units.min(most_tasks));
        let thread_bytes = scratch_bytes(flow);
        let scratch = ScratchList::<u8>::new(crew.threads * thread_bytes)?;
        let job = FlowJob { flow, program, operation, tier: settings.tier, origins };
        let job = Shared((&raw const job).cast());
        split(units, crew, &|thread, range| {
            // SAFETY: the caller vouches for the memory. No other thread has these units, or this scratch memory.
            unsafe { kernel(&Units { job: job.get(), range, scratch: scratch.at(thread * thread_bytes) }) };
            publish();
        });
        Ok(())
    }
}
