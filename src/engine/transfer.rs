//! Copies that involve a GPU.
//!
//! What a GPU can address is copied by its DMA engine or by a kernel. Everything else is cut into pieces that pass
//! through two pinned buffers in turn, so that packing one piece overlaps the transfer of the other. A piece is
//! packed in the order and dtype of the GPU's side, which makes its transfer a plain or pitched copy where it can be.

use super::job::{Action, Job};
use super::plan::Plan;
use super::{cpu, gpu};
use crate::cuda::{self, Gpu, Lanes, Queue, Route, Rows};
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::memory::Staging;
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

/// The plan as rows that a DMA engine moves well.
fn as_rows(plan: &Plan<'_>) -> Option<Rows> {
    let (width, rows) = (plan.run, plan.dims.or_unit(0));
    let [dst_pitch, src_pitch, _] = rows.strides.map(|pitch| pitch.max(0) as usize);
    let pitched = rows.extent == 1 || dst_pitch.min(src_pitch) >= width;
    let worthwhile = rows.extent <= FEW_ROWS || width >= WIDE_ROW_BYTES;
    (plan.action == Action::Copy && plan.dims.len() <= 1 && pitched && worthwhile).then_some(Rows {
        dst: plan.bases[0],
        src: plan.bases[1],
        width,
        count: rows.extent,
        dst_pitch,
        src_pitch,
    })
}

/// `gpu` does the work if neither side names one.
///
/// # Safety
/// The job's memory is valid until its work is done, and its input and output do not overlap.
pub(super) unsafe fn run(job: &Job<'_>, gpu: Gpu, lanes: &Lanes<'_>, peering: Peering) -> Result {
    let [dst, src, _] = job.views;
    let queue = |view: &RawView| lanes.queue(if view.device.is_cuda() { Gpu::new(view.device.id)? } else { gpu });
    let (to, from, rows) = (queue(dst)?, queue(src)?, as_rows(&Plan::new(job)));
    let reachable = |view: &RawView| gpu::can_reach(view.device.kind);
    // SAFETY: passed on from the caller.
    unsafe {
        if dst.device.is_cuda() && src.device.is_cuda() && (to.gpu != from.gpu || peering == Peering::Staged) {
            if let Some(rows) = rows.filter(|rows| rows.count <= FEW_ROWS)
                && (peering == Peering::Driver
                    || lanes.capturing
                    || cuda::route(dst.device, src.device, peering == Peering::Staged)? == Route::Peer)
            {
                to.copy_from_peer(from.gpu, rows)?;
                // Freeing the source waits only for its own GPU.
                return if lanes.order.blocking { Ok(()) } else { from.wait(&to.mark()?) };
            }
            return pipeline(job, lanes, Some(to), Some(from));
        }
        if reachable(dst) && reachable(src) {
            return direct(dst, src, to);
        }
        match rows {
            Some(rows) if lanes.order.blocking && rows.width * rows.count <= SMALL_PAGEABLE_BYTES => to.copy(rows),
            _ => pipeline(job, lanes, reachable(dst).then_some(to), reachable(src).then_some(from)),
        }
    }
}

/// Copies between two views that the queue's GPU can address.
unsafe fn direct(dst: &RawView, src: &RawView, queue: Queue<'_>) -> Result {
    let plan = Plan::new(&Job::copy(dst, src)?);
    // The driver may refuse a pitched copy within one GPU.
    let crosses_the_bus = dst.device.kind.is_host() || src.device.kind.is_host();
    // SAFETY: passed on from the caller.
    unsafe {
        match as_rows(&plan) {
            Some(rows) if rows.count == 1 || crosses_the_bus => queue.copy(rows),
            _ => gpu::run(&plan, queue),
        }
    }
}

/// Copies between a staging buffer and one side: on that side's queue, or by the host if it has none.
unsafe fn leg(buffer: &mut Staging, dst: &RawView, src: &RawView, queue: Option<Queue<'_>>) -> Result {
    // SAFETY: passed on from the caller; the buffer orders its own uses.
    unsafe {
        match queue {
            Some(queue) => buffer.use_on(queue, || direct(dst, src, queue)),
            None => buffer.wait().and_then(|()| cpu::run(&Plan::new(&Job::copy(dst, src)?))),
        }
    }
}

unsafe fn pipeline(job: &Job<'_>, lanes: &Lanes<'_>, to: Option<Queue<'_>>, from: Option<Queue<'_>>) -> Result {
    ensure!(
        !lanes.capturing,
        Unsupported,
        "a copy that is staged through pinned memory cannot be captured into a graph"
    );
    let [dst, src, _] = job.views;
    let size = if to.is_some() { dst } else { src }.dtype.size();
    let bytes = (job.count() * size).min(PIECE_BYTES);
    let mut buffers =
        [Some(Staging::new(bytes)?), (job.count() * size > bytes).then(|| Staging::new(bytes)).transpose()?];

    // Each piece is unpacked only after the next has been packed or queued, so that the two overlap.
    let mut unpack: Option<(RawView, RawView)> = None;
    let mut finish = |buffer: &mut Option<Staging>, next| match (buffer, std::mem::replace(&mut unpack, next)) {
        // SAFETY: passed on from the caller; the piece is in this buffer.
        (Some(buffer), Some((dst, packed))) => unsafe { leg(buffer, &dst, &packed, to) },
        _ => Ok(()),
    };
    for_each_piece(*dst, *src, bytes / size, &mut |dst, src| {
        let [Some(buffer), previous] = &mut buffers else { return Ok(()) };
        let like = if to.is_some() { dst } else { src };
        let packed = RawView { data: buffer.data().cast(), device: Device::PINNED, ..like.packed() };
        // SAFETY: passed on from the caller; the piece fits the buffer.
        unsafe { leg(buffer, &packed, &src, from) }?;
        finish(previous, Some((dst, packed)))?;
        buffers.swap(0, 1);
        Ok(())
    })?;
    finish(&mut buffers[1], None)
}

/// Halves both views until a piece has at most `limit` elements. The mode that is cut is the one that spans most on
/// the side where it spans less, which keeps the runs of both sides long.
fn for_each_piece(
    dst: RawView,
    src: RawView,
    limit: usize,
    visit: &mut impl FnMut(RawView, RawView) -> Result,
) -> Result {
    let span = |&mode: &usize| {
        let stride = dst.strides[mode].unsigned_abs().min(src.strides[mode].unsigned_abs());
        stride.max(1).saturating_mul(dst.shape[mode] as u64)
    };
    let widest = (0..dst.rank()).filter(|&mode| dst.shape[mode] > 1).max_by_key(span);
    let Some(mode) = widest.filter(|_| dst.shape().iter().product::<i64>() as usize > limit) else {
        return visit(dst, src);
    };
    let extent = dst.shape[mode] as usize;
    let cut = extent.next_power_of_two() / 2;
    [0..cut, cut..extent]
        .into_iter()
        .try_for_each(|part| for_each_piece(dst.narrow(mode, part.clone())?, src.narrow(mode, part)?, limit, visit))
}
