//! Jobs that involve a GPU.
//!
//! What a GPU can address is moved by its DMA engine or by a kernel. Everything else is cut into pieces that pass
//! through two pinned buffers in turn, so that packing one piece overlaps the transfer of the other. The buffers hold
//! the narrower of the two dtypes, in the order of the host's side: so the fewest bytes cross the bus, and any change
//! of layout is left to the GPU.

use super::job::Job;
use super::{cpu, gpu};
use crate::cuda::{self, Gpu, Queue, Queues, Route, Rows};
use crate::device::{Device, DeviceKind};
use crate::engine::layout::{Loop, MAX_OPERANDS, shifted};
use crate::engine::number::Formula;
use crate::error::{Result, ensure};
use crate::memory::{Scratch, Staging};
use crate::view::RawView;

// These three are reasoned from PCIe rates and call costs, not measured on a GPU.
/// The size of a staging buffer: about 100 microseconds of transfer, against about 10 of calls.
const PIECE_BYTES: usize = 4 << 20;
/// A blocking copy of pageable memory up to this size is left to the driver.
const SMALL_PAGEABLE_BYTES: usize = 64 << 10;
/// DMA engines are slow on many narrow rows, and copies between GPUs take a call for each row.
const FEW_ROWS: usize = 64;
const WIDE_ROW_BYTES: usize = 128;

/// How a copy goes from one GPU to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Peering {
    /// As the driver sees fit, without enabling peer access.
    Driver,
    /// By [`cuda::route`].
    Routed,
    /// Through pinned memory, even within one GPU.
    Staged,
}

type Views = [RawView; MAX_OPERANDS];

/// The job as rows that a DMA engine moves well.
fn as_rows(job: &Job<'_>) -> Option<Rows> {
    let nest = (job.formula == Formula::Copy).then(|| job.nest())?;
    let Loop { extent: count, strides } = nest.loops.first().copied().unwrap_or(Loop::ONCE);
    let [dst_pitch, src_pitch, ..] = strides.map(|pitch| pitch.max(0) as usize);
    let [dst, src, ..] = shifted(job.pointers(), nest.starts);
    let pitched = count == 1 || dst_pitch.min(src_pitch) >= nest.run;
    let worthwhile = count <= FEW_ROWS || nest.run >= WIDE_ROW_BYTES;
    (nest.loops.len() <= 1 && pitched && worthwhile).then_some(Rows {
        dst,
        src,
        width: nest.run,
        count,
        dst_pitch,
        src_pitch,
    })
}

/// The way from the first input to the output. Each end is worked on by a queue, or without one by the host.
#[derive(Clone, Copy)]
struct Passage<'a> {
    from: Option<Queue<'a>>,
    to: Option<Queue<'a>>,
    /// The data passes through pinned buffers. If not, both ends are the same.
    staged: bool,
    /// The formula is applied at the source's end, and the other end only copies.
    computes_first: bool,
}

impl<'a> Passage<'a> {
    fn new(job: &Job<'_>, gpu: Gpu, queues: &Queues<'a>, peering: Peering) -> Result<Self> {
        let [dst, src, ..] = job.views;
        // A scale or a bias is cheap for the host to use only if it is pageable.
        let others = &job.views[2..job.formula.operands()];
        let host_may_compute = others.iter().all(|view| view.device.kind == DeviceKind::CPU);

        let end = |view: &RawView, opposite: &RawView| {
            let own = if view.device.is_cuda() { Gpu::new(view.device.id)? } else { gpu };
            // A queued call may not wait for its stream, so there the GPU must take pinned memory as it is.
            let better_on_the_host = view.device.kind == DeviceKind::CUDA_HOST
                && opposite.device.is_cuda()
                && view.dtype.size() > opposite.dtype.size()
                && queues.order.blocking
                && host_may_compute;
            (view.device.kind.is_reached_by_gpus() && !better_on_the_host).then(|| queues.on(own)).transpose()
        };
        let to = end(dst, src)?;
        let from = end(src, dst)?;
        let forced = peering == Peering::Staged && dst.device.is_cuda() && src.device.is_cuda();
        let staged = forced || to.map(|queue| queue.gpu) != from.map(|queue| queue.gpu);

        let (read, written) = (src.dtype.size(), dst.dtype.size());
        let computes_first = match (from, to) {
            (None, _) => host_may_compute && written < read,
            (_, None) => !(host_may_compute && read < written),
            _ => others.is_empty() && written <= read,
        };
        Ok(Self { from, to, staged, computes_first })
    }

    fn computing_end(self) -> Option<Queue<'a>> {
        if self.computes_first { self.from } else { self.to }
    }
}

/// `gpu` does the work where no operand names one.
///
/// # Safety
/// The job's memory is valid until its work is done, and each input is the output or apart from it.
#[inline(never)]
pub(super) unsafe fn run(job: &Job<'_>, gpu: Gpu, queues: &Queues<'_>, peering: Peering) -> Result {
    let way = Passage::new(job, gpu, queues, peering)?;
    if way.from.is_none() && job.views[1].device.kind == DeviceKind::CUDA_HOST {
        queues.on(gpu)?.synchronize()?;
    }
    // SAFETY: each end of the passage reaches its operand, which the caller vouches for.
    unsafe {
        if way.staged
            && let Some(rows) = as_rows(job)
        {
            match (way.from, way.to) {
                (Some(from), Some(to))
                    if rows.count <= FEW_ROWS && takes_peer_copy(to.gpu, from.gpu, &rows, queues, peering)? =>
                {
                    if queues.capturing { to.copy_by_address(rows) } else { to.copy_from_peer(from.gpu, rows) }?;
                    // Freeing the source waits only for its own GPU.
                    return if queues.order.blocking { Ok(()) } else { from.wait(&to.mark()?) };
                }
                (Some(queue), None) | (None, Some(queue))
                    if queues.order.blocking && rows.width * rows.count <= SMALL_PAGEABLE_BYTES =>
                {
                    return queue.copy(rows);
                }
                _ => {}
            }
        }
        let mut views = job.views.map(|view| *view);
        let mut held = [const { None }; MAX_OPERANDS];
        for input in 2..job.formula.operands() {
            held[input] = bring(&mut views[input], way.computing_end(), gpu, queues)?;
        }
        if way.staged { pipeline(job, views, way, queues) } else { run_at(&job.with_views(&views)?, way.to) }
    }
}

/// Also prepares the two GPUs for it. A capture has no other way.
fn takes_peer_copy(to: Gpu, from: Gpu, rows: &Rows, queues: &Queues<'_>, peering: Peering) -> Result<bool> {
    let is_direct =
        |force_staging| -> Result<bool> { Ok(cuda::route(to.device(), from.device(), force_staging)? == Route::Peer) };
    if queues.capturing {
        if is_direct(false)? {
            from.share_with(to, rows.src)?;
        }
        return Ok(true);
    }
    if to.is_in_shared_pool(rows.dst)? || from.is_in_shared_pool(rows.src)? {
        return Ok(false);
    }
    Ok(peering == Peering::Driver || is_direct(peering == Peering::Staged)?)
}

/// Makes a scale or a bias usable at one end, if need be as a copy of its distinct elements in scratch memory.
unsafe fn bring<'a>(
    view: &mut RawView,
    end: Option<Queue<'a>>,
    gpu: Gpu,
    queues: &Queues<'a>,
) -> Result<Option<Scratch<'a>>> {
    let device = view.device;
    let distinct = view.distinct();
    let scratch = match end {
        Some(queue) if device == queue.gpu.device() || (device.kind.is_reached_by_gpus() && !device.is_cuda()) => {
            return Ok(None);
        }
        None if device.kind == DeviceKind::CPU => return Ok(None),
        Some(queue) => Scratch::on_gpu(queue, distinct.packed_bytes())?,
        None => Scratch::on_host(distinct.packed_bytes())?,
    };
    let copy = distinct.packed(scratch.data(), scratch.device());
    let mover = if device.is_cuda() { Gpu::new(device.id)? } else { gpu };
    // SAFETY: the caller vouches for the memory; the copy fits the scratch memory.
    unsafe { run(&Job::copy(&copy, &distinct)?, mover, queues, Peering::Driver) }?;
    if end.is_none() {
        queues.on(mover)?.synchronize()?;
    }
    *view = copy.repeated_like(view);
    Ok(Some(scratch))
}

/// Runs a job on a queue whose GPU can address all its operands, or without one on the host.
unsafe fn run_at(job: &Job<'_>, end: Option<Queue<'_>>) -> Result {
    // The driver may refuse a pitched copy within one GPU, and it makes the host wait for one within the host.
    let ends_on_the_host = job.views[..2].iter().filter(|view| view.device.kind.is_host()).count();
    let suits_dma = |rows: &Rows| ends_on_the_host == 1 || (ends_on_the_host == 0 && rows.count == 1);
    // SAFETY: this end reaches all the operands.
    unsafe {
        let Some(queue) = end else { return cpu::run(job) };
        match as_rows(job).filter(suits_dma) {
            Some(rows) => queue.copy(rows),
            None => gpu::run(job, queue),
        }
    }
}

/// Runs a job that reads or writes a staging buffer.
unsafe fn leg(buffer: &mut Staging<'_>, formula: Formula, views: &Views, end: Option<Queue<'_>>) -> Result {
    let [out, a, b, c] = views;
    let job = Job::new(formula, out, &[a, b, c])?;
    // SAFETY: the caller vouches for the memory; the buffer orders its own uses.
    unsafe {
        match end {
            Some(queue) => buffer.use_on(queue, || run_at(&job, end)),
            None => buffer.wait().and_then(|()| run_at(&job, end)),
        }
    }
}

unsafe fn pipeline(job: &Job<'_>, views: Views, way: Passage<'_>, queues: &Queues<'_>) -> Result {
    ensure!(
        !queues.capturing,
        Unsupported,
        "a copy that is staged through pinned memory cannot be captured into a graph"
    );
    let (packing, unpacking) =
        if way.computes_first { (job.formula, Formula::Copy) } else { (Formula::Copy, job.formula) };
    let dtype = views[usize::from(!way.computes_first)].dtype;
    let total = job.count * dtype.size();
    let bytes = total.min(PIECE_BYTES);
    let last_user = way.to.or(way.from).expect("a staged copy has a GPU at one end");
    let buffer = || Staging::pinned(bytes, last_user);
    let mut buffers = [Some(buffer()?), (total > bytes).then(buffer).transpose()?];

    // Each piece is unpacked only after the next has been packed or queued, so that the two overlap.
    let mut waiting: Option<Views> = None;
    let mut unpack = |buffer: &mut Option<Staging<'_>>, next| match (buffer, std::mem::replace(&mut waiting, next)) {
        // SAFETY: the caller vouches for the memory; the piece is in this buffer.
        (Some(buffer), Some(piece)) => unsafe { leg(buffer, unpacking, &piece, way.to) },
        _ => Ok(()),
    };
    for_each_piece(views, bytes / dtype.size(), &mut |[dst, src, b, c]| {
        let [Some(buffer), previous] = &mut buffers else { return Ok(()) };
        let model = if way.from.is_none() { src } else { dst };
        let packed = RawView { dtype, ..model }.packed(buffer.data(), Device::PINNED);
        // SAFETY: the caller vouches for the memory; the piece fits the buffer.
        unsafe { leg(buffer, packing, &[packed, src, b, c], way.from) }?;
        unpack(previous, Some([dst, packed, b, c]))?;
        buffers.swap(0, 1);
        Ok(())
    })?;
    unpack(&mut buffers[1], None)
}

/// Halves the views until a piece has at most `limit` elements. The mode that is cut is the one that spans most on the
/// side where it spans less, which keeps the runs of both sides long.
fn for_each_piece(views: Views, limit: usize, visit: &mut impl FnMut(Views) -> Result) -> Result {
    let [dst, src, ..] = &views;
    let span = |&mode: &usize| {
        let stride = dst.strides[mode].unsigned_abs().min(src.strides[mode].unsigned_abs());
        stride.max(1).saturating_mul(dst.shape[mode] as u64)
    };
    let widest = (0..dst.rank()).filter(|&mode| dst.shape[mode] > 1).max_by_key(span);
    let Some(mode) = widest.filter(|_| dst.shape().iter().product::<i64>() as usize > limit) else {
        return visit(views);
    };
    let extent = dst.shape[mode] as usize;
    let cut = extent.next_power_of_two() / 2;
    for part in [0..cut, cut..extent] {
        let mut piece = views;
        for view in &mut piece {
            *view = view.narrow(mode, part.clone())?;
        }
        for_each_piece(piece, limit, visit)?;
    }
    Ok(())
}
