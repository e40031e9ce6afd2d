//! Gives a job whose output overlaps an input the result of reading first, with as little scratch memory as that
//! allows.
//!
//! The job is halved along a mode, if one half can be written without harming what the other reads; that half goes
//! first. So a shift runs in the safe direction. If each half harms the other only near the cut, as in a stencil, the
//! inputs of a thin slab there are saved, and the slab is done last. A piece that is small, or has no safe cut, is done
//! from a copy of its endangered inputs, in which a repeated element is saved once.
//!
//! The worst case is a job with no safe cut, such as a transpose in place: one copy of each overlapping input.

use super::job::Job;
use crate::device::Device;
use crate::engine::layout::{IndexBox, MAX_OPERANDS};
use crate::engine::number::Formula;
use crate::error::Result;
use crate::view::{Aliasing, RawView};

/// Each saved input starts at a multiple of this, as a GPU needs.
const WIDEST_ACCESS: usize = 16;

/// A part of the job.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub region: IndexBox,
    /// By operand: which inputs are read from scratch memory.
    pub saved: [bool; MAX_OPERANDS],
    /// Where they start there.
    pub offset: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum PieceStep {
    Save(Piece),
    Run(Piece),
}

/// The whole order of work, so that scratch memory can be allocated before anything is written.
pub(crate) struct SafeOrder {
    pub steps: Vec<PieceStep>,
    pub scratch_bytes: usize,
}

/// Two parts of a region in a safe order, and the slab between them, if there must be one.
struct Cut {
    first: IndexBox,
    second: IndexBox,
    slab: Option<IndexBox>,
}

impl SafeOrder {
    /// A piece that saves at most `small` bytes is not cut further. On the host, a contiguous copy saves nothing.
    #[inline(never)]
    pub(crate) fn new(job: &Job<'_>, small: usize, on_host: bool) -> Result<Self> {
        enum Task {
            Divide { region: IndexBox, offset: usize },
            Finish(Piece),
        }
        let whole = IndexBox::whole(job.views[0].shape().iter().map(|&extent| extent as usize));
        let mut schedule = Self { steps: Vec::new(), scratch_bytes: 0 };
        let mut tasks = vec![Task::Divide { region: whole, offset: 0 }];
        while let Some(task) = tasks.pop() {
            let (region, mut offset) = match task {
                Task::Divide { region, offset } => (region, offset),
                Task::Finish(slab) => {
                    schedule.steps.push(PieceStep::Run(slab));
                    continue;
                }
            };
            let views = job.views.map(|view| part_of(view, &region));
            let part = job.with_views(&views)?;
            let moves_safely = on_host && part.formula == Formula::Copy && part.contiguous;
            let piece = Piece { region, saved: part.endangered.map(|endangered| endangered && !moves_safely), offset };
            let divisible = !job.serial && piece.scratch_bytes(job) > small;
            let Some(cut) = divisible.then(|| find_cut(job, &region, small)).flatten() else {
                schedule.save(job, piece);
                schedule.steps.push(PieceStep::Run(piece));
                continue;
            };
            if let Some(region) = cut.slab {
                let slab = Piece { region, saved: job.endangered, offset };
                offset = schedule.save(job, slab);
                tasks.push(Task::Finish(slab));
            }
            tasks.push(Task::Divide { region: cut.second, offset });
            tasks.push(Task::Divide { region: cut.first, offset });
        }
        Ok(schedule)
    }

    /// Returns where the piece's scratch memory ends.
    fn save(&mut self, job: &Job<'_>, piece: Piece) -> usize {
        let end = piece.offset + piece.scratch_bytes(job);
        if end > piece.offset {
            self.steps.push(PieceStep::Save(piece));
            self.scratch_bytes = self.scratch_bytes.max(end);
        }
        end
    }
}

impl Piece {
    fn bytes_of(&self, job: &Job<'_>, input: usize) -> usize {
        let bytes = part_of(job.views[input], &self.region).distinct().packed_bytes();
        if self.saved[input] { bytes.next_multiple_of(WIDEST_ACCESS) } else { 0 }
    }

    fn scratch_bytes(&self, job: &Job<'_>) -> usize {
        (1..MAX_OPERANDS).map(|input| self.bytes_of(job, input)).sum()
    }

    /// An operand's part of the piece, where the job has it.
    pub(super) fn original(&self, job: &Job<'_>, operand: usize) -> RawView {
        part_of(job.views[operand], &self.region)
    }

    /// The distinct elements of a saved input, in scratch memory that starts at `scratch`.
    pub(super) fn copy(&self, job: &Job<'_>, input: usize, scratch: *mut u8, device: Device) -> RawView {
        let offset = self.offset + (1..input).map(|earlier| self.bytes_of(job, earlier)).sum::<usize>();
        self.original(job, input).distinct().packed(scratch.wrapping_add(offset), device)
    }
}

fn part_of(view: &RawView, region: &IndexBox) -> RawView {
    let mut part = *view;
    for mode in 0..view.rank() {
        let skipped = region.start[mode] as isize * view.strides[mode] as isize;
        part.data = part.data.wrapping_byte_offset(skipped * view.dtype.size() as isize);
        part.shape[mode] = region.extents[mode] as i64;
    }
    part
}

/// Whether writing one region of the output may overwrite what another region reads.
fn harms(job: &Job<'_>, written: &IndexBox, read: &IndexBox) -> bool {
    let out = part_of(job.views[0], written);
    let mut endangered = (1..MAX_OPERANDS).filter(|&input| job.endangered[input]);
    endangered.any(|input| may_overlap(&out, &[&part_of(job.views[input], read)]).unwrap_or(true))
}

/// Prefers a thin slab to a thick one, and then the output's outermost mode.
fn find_cut(job: &Job<'_>, region: &IndexBox, small: usize) -> Option<Cut> {
    let out = job.views[0];
    let mut modes: Vec<_> = (0..out.rank()).filter(|&mode| region.extents[mode] > 1).collect();
    modes.sort_unstable_by_key(|&mode| std::cmp::Reverse(out.strides[mode].unsigned_abs()));
    let widths = std::iter::once(0).chain((0..small.ilog2()).map(|power| 1 << power));
    widths.flat_map(|width| modes.iter().map(move |&mode| (mode, width))).find_map(|(mode, width)| {
        // Slabs pile up as the cuts nest, so they must be thin to save anything.
        let extent = region.extents[mode];
        if width > extent / 16 {
            return None;
        }
        let middle = (extent - width) / 2;
        let low = region.narrowed(mode, 0, middle);
        let high = region.narrowed(mode, middle + width, extent - middle - width);
        let slab = (width > 0).then(|| region.narrowed(mode, middle, width));
        let mut orders = [Cut { first: low, second: high, slab }, Cut { first: high, second: low, slab }].into_iter();
        orders.find(|cut| !harms(job, &cut.first, &cut.second))
    })
}

pub(crate) fn may_overlap(view: &RawView, others: &[&RawView]) -> Result<bool> {
    let footprint = view.validate()?;
    for other in others {
        if !other.validate()?.is_apart_from(footprint) && view.aliasing(other) != Aliasing::Apart {
            return Ok(true);
        }
    }
    Ok(false)
}
