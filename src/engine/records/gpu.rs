//! Plans the launches of `kernels/records.cu`.

use std::array::from_fn;

use super::job::{Direction, Lane, Records};
use crate::cuda::{Module, Queue};
use crate::dtype::Numeric;
use crate::engine::launch::{
    Conversion, Divisor, KernelFormula, LaneArgument, MAX_LANES, THREADS, WINDOW_BYTES, Window, launch_of,
};
use crate::error::Result;

const WORD_BYTES: usize = 4;

impl LaneArgument {
    fn new(lane: &Lane, window_start: usize) -> Self {
        let conversion = match lane.cast {
            None => Conversion::None,
            Some(cast) if cast.types.into_iter().all(Numeric::is_whole) => Conversion::Integers,
            Some(_) => Conversion::Reals,
        };
        Self {
            row: lane.row,
            step: lane.step,
            formula: lane.cast.as_ref().map(KernelFormula::computing).unwrap_or_default(),
            offset: (lane.offset - window_start) as u32,
            stored_bytes: lane.stored_bytes as u32,
            held_bytes: lane.held_bytes as u32,
            swapped: lane.swapped.into(),
            conversion,
        }
    }
}

/// # Safety
/// The queue's GPU can reach the job's memory until the work is done. The outputs are apart from all else.
pub(crate) unsafe fn convert_records(queue: Queue<'_>, job: &Records<'_>) -> Result {
    let kernel = if job.direction == Direction::ToColumns { "unpack_window" } else { "pack_window" };
    let word = if (job.data.addr() | job.size).is_multiple_of(WORD_BYTES) { WORD_BYTES } else { 1 };
    let end_of = |lane: &Lane| (lane.offset + lane.stored_bytes).next_multiple_of(word);
    let mut rest = job.lanes;
    while let Some(first) = rest.first() {
        let start = first.offset / word * word;
        let lanes;
        (lanes, rest) =
            rest.split_at(rest.iter().take(MAX_LANES).take_while(|lane| end_of(lane) - start <= WINDOW_BYTES).count());
        let bytes = lanes.iter().map(end_of).fold(start, usize::max) - start;
        let mut used = [0; _];
        for byte in lanes.iter().flat_map(|lane| lane.offset - start..lane.offset - start + lane.stored_bytes) {
            used[byte / 32] |= 1 << (byte % 32);
        }
        let pitch = (bytes.div_ceil(WORD_BYTES) | 1) * WORD_BYTES;
        let window = Window {
            start: job.data.wrapping_add(start),
            count: job.count,
            record_bytes: job.size,
            words: Divisor::new(bytes / word),
            word_bytes: word as u32,
            pitch: pitch as u32,
            lane_count: lanes.len() as u32,
            used,
            lanes: from_fn(|index| lanes.get(index).map(|lane| LaneArgument::new(lane, start)).unwrap_or_default()),
        };
        // SAFETY: the window's lanes are the job's, and lie within each record.
        unsafe {
            queue.launch(launch_of(Module::Records, kernel, job.count.div_ceil(THREADS), THREADS * pitch), &window)
        }?;
    }
    Ok(())
}
