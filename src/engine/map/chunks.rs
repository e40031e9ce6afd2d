//! The engine's face on whole chunks, with the table of legal device pairs.

use super::transfer::Peering;
use super::{cpu, views};
use crate::cuda::Order;
use crate::device::{Device, DeviceKind, Path};
use crate::dtype::DType;
use crate::engine::place::place;
use crate::engine::simd::move_bytes;
use crate::engine::tuning::is_small;
use crate::error::{Result, ensure};
use crate::memory::Chunk;
use crate::trace::{self, Span};
use crate::view::RawView;

/// Whether a chunk copy may go between these devices.
#[inline]
pub(crate) fn check_pair(dst: Device, src: Device, order: Order<'_>) -> Result {
    let both = |kinds: [DeviceKind; 2]| kinds.contains(&dst.kind) && kinds.contains(&src.kind);
    let dma = both([DeviceKind::CUDA_HOST, DeviceKind::CUDA]);
    let hint = "stage through pinned memory, or copy between views";
    ensure!(dma || order.blocking, Unsupported, "no async path: {hint}");
    ensure!(dma || both([DeviceKind::CPU, DeviceKind::CUDA_HOST]), Unsupported, "illegal device pair: {hint}");
    Ok(())
}

impl Chunk {
    /// Copies all of `src`, which has the same size.
    ///
    /// Pageable memory pairs with pageable and pinned memory, in a blocking order; pinned and GPU memory pair with
    /// each other in any order. [`ViewMut::copy_from`](crate::ViewMut::copy_from) takes every pair.
    pub fn copy_from(&mut self, src: &Self, order: Order<'_>) -> Result {
        // SAFETY: both chunks are borrowed; a queued order extends that by its own contract.
        unsafe { copy_chunk(self, src, order, Peering::Driver) }
    }

    /// Repeats `pattern`, whose length divides the size, over the chunk.
    pub fn fill(&mut self, pattern: &[u8], order: Order<'_>) -> Result {
        // SAFETY: as in `copy_from`.
        unsafe { fill_chunk(self, pattern, order) }
    }

    #[inline]
    pub(crate) fn check_size(&self, src: &Self) -> Result {
        ensure!(self.size() == src.size(), InvalidArgument, "size mismatch: the destination has {}", self.size());
        Ok(())
    }

    #[inline]
    fn check_copy(&self, src: &Self, order: Order<'_>) -> Result {
        self.check_size(src)?;
        check_pair(self.device(), src.device(), order)
    }
}

fn name_copy<'a>(dst: &'a Chunk, src: &'a Chunk, order: Order<'_>) -> impl FnOnce(crate::Error) -> crate::Error + 'a {
    let operation = if order.blocking { "Chunk::copy" } else { "Chunk::queue_copy" };
    move |error| error.sized(operation, Path(src.device(), dst.device()), src.size())
}

/// # Safety
/// Nothing else uses `dst`, or writes `src`, until the copy is done.
pub(crate) unsafe fn copy_chunk(dst: &Chunk, src: &Chunk, order: Order<'_>, peering: Peering) -> Result {
    // SAFETY: the views are the whole chunks, which the caller has until the copy is done.
    let copy = |()| unsafe { views::copy(&dst.bytes(), &src.bytes(), order, peering) };
    dst.check_copy(src, order).and_then(copy).map_err(name_copy(dst, src, order))
}

/// For small pageable chunks, whose plan is known to be one `memmove`. False if they are not such, and nothing was
/// copied.
///
/// # Safety
/// As for [`copy_chunk`].
#[inline(always)]
pub(crate) unsafe fn copy_if_small(dst: &Chunk, src: &Chunk) -> bool {
    let pageable = dst.device().kind == DeviceKind::CPU && src.device().kind == DeviceKind::CPU;
    // A chunk's size fits an `isize`, so twice it does not overflow.
    let small = pageable && dst.size() == src.size() && is_small(2 * src.size()) && !trace::is_on();
    if small {
        // SAFETY: both chunks are host memory of this size.
        unsafe { move_bytes(dst.data(), src.data(), src.size()) };
    }
    small
}

/// # Safety
/// Nothing else uses `dst` until the fill is done.
pub(crate) unsafe fn fill_chunk(dst: &Chunk, pattern: &[u8], order: Order<'_>) -> Result {
    let (size, width) = (dst.size(), pattern.len());
    let fill = || {
        ensure!(
            width > 0 && size.is_multiple_of(width),
            InvalidArgument,
            "a {width}-byte value does not divide the size"
        );
        let repeats = size / width;
        // SAFETY: the caller vouches for the memory; each view is the whole chunk.
        unsafe {
            if let Ok(lanes) = u16::try_from(width) {
                let dtype = DType { lanes, ..DType::U8 };
                let elements = RawView::new(dst.data().cast(), dtype, dst.device(), &[repeats as i64], None)?;
                return elements.repeat(pattern, order);
            }
            // Too wide to be one element.
            let rows = |data, device, pitch| RawView::byte_rows(data, device, repeats, width, pitch);
            let source = rows(pattern.as_ptr().cast_mut(), Device::CPU, 0);
            views::copy(&rows(dst.data(), dst.device(), width), &source, order, Peering::Driver)
        }
    };
    fill().map_err(|error| error.sized("fill", dst.device(), size))
}

/// Copies `src` to each of `replicas`, on all their devices at once.
///
/// If a replica has the wrong size or an illegal device, those before it are written and its error is returned.
pub fn broadcast(replicas: &mut [Chunk], src: &Chunk, order: Order<'_>) -> Result {
    // SAFETY: the chunks are borrowed; a queued order extends that by its own contract.
    unsafe { broadcast_shared(replicas, src, order) }
}

/// # Safety
/// Nothing else uses a replica, or writes `src`, until the copies are done.
pub(crate) unsafe fn broadcast_shared(replicas: &[Chunk], src: &Chunk, order: Order<'_>) -> Result {
    let good = replicas.iter().take_while(|replica| replica.check_copy(src, order).is_ok()).count();
    let (good, bad) = replicas.split_at(good);
    let mut starts: Vec<_> = good.iter().chain([src]).map(|chunk| chunk.data().addr()).collect();
    starts.sort_unstable();
    let apart = starts.windows(2).all(|pair| pair[1] - pair[0] >= src.size());
    let devices: Vec<_> = good.iter().chain([src]).map(Chunk::device).collect();
    // SAFETY: the caller vouches for the memory; copies run together only if no two chunks overlap.
    unsafe {
        match good.first() {
            Some(first) if apart && src.size() > 0 => {
                let bytes = good.len() * src.size();
                let _span =
                    trace::begin(|| Span { operation: c"broadcast", dst: first.device(), src: src.device(), bytes });
                let place = place(&devices, order).map_err(name_copy(first, src, order))?;
                if place.gpu.is_none() {
                    let targets: Vec<_> = good.iter().map(Chunk::data).collect();
                    place.enter(order, |_| Ok(())).map(|()| cpu::copy_on_host(&targets, src.data(), src.size(), 0))
                } else {
                    let pairs: Vec<_> = good.iter().map(|replica| (replica.bytes(), src.bytes())).collect();
                    views::copy_all(&pairs, order, Peering::Driver)
                }
                .map_err(name_copy(first, src, order))?
            }
            _ => good.iter().try_for_each(|replica| copy_chunk(replica, src, order, Peering::Driver))?,
        }
    }
    bad.first().map_or(Ok(()), |replica| replica.check_copy(src, order).map_err(name_copy(replica, src, order)))
}
