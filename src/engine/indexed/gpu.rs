//! Plans the launches of `kernels/indexed.cu` and `kernels/deposit.h`.

use std::ptr::null_mut;

use super::job::{Election, Indexed, Indices, Movement};
use crate::bound::Role;
use crate::cuda::{Module, Queue};
use crate::dtype::DType;
use crate::engine::launch::{
    ElectionArgument, IndexCheck, IndexRange, IndexedArgument, KernelNest, Layout, THREADS, Type, for_each_part,
    launch_of, word_of,
};
use crate::engine::layout::{Loop, Loops};
use crate::error::Result;
use crate::view::nesting_key;

/// As in the kernels.
const WORDS_PER_BLOCK: usize = 4 * THREADS;

impl IndexRange {
    fn of(indices: &Indices<'_>) -> Self {
        Self { limit: indices.bound.limit(), tag: indices.bound.tag(), bytes: indices.list.view.dtype.size() as u32 }
    }
}

/// # Safety
/// The queue's GPU can reach the memory until the work is done. There is at least one index.
pub(crate) unsafe fn check_indices(queue: Queue<'_>, indices: &Indices<'_>, gate: *mut u8, record: *mut u8) -> Result {
    let range = IndexRange::of(indices);
    let argument = IndexCheck { indices: indices.data(), gate, record, count: indices.len(), range };
    let kernel = if indices.bound.role == Role::Offset { "offsets_check" } else { "indices_check" };
    // SAFETY: the kernel reads only the list, and writes only the two records.
    unsafe { queue.launch(launch_of(Module::Indexed, kernel, indices.len().div_ceil(WORDS_PER_BLOCK), 0), &argument) }
}

/// # Safety
/// The queue's GPU can reach the memory until the work is done, and the output is apart from the inputs.
pub(crate) unsafe fn move_by_index(queue: Queue<'_>, job: &Indexed<'_>, record: *mut u8) -> Result {
    let [plain_step, step, ..] = job.axis.strides;
    // SAFETY: these are the job's own steps.
    unsafe { launch_moves(queue, job, [plain_step, 0], step, record) }
}

/// Does a take from entry `k` in place of entry `indices[k]`, and so copies the entries that a take would have written.
///
/// # Safety
/// As for [`move_by_index`]. Both sides have an entry for each index.
pub(crate) unsafe fn copy_where_in_range(queue: Queue<'_>, job: &Indexed<'_>) -> Result {
    let [plain_step, step, ..] = job.axis.strides;
    // SAFETY: entry `k` is on both sides, and no index moves an address.
    unsafe { launch_moves(queue, job, [plain_step, step], 0, null_mut()) }
}

/// # Safety
/// The queue's GPU can reach the election's lists until the work is done.
pub(crate) unsafe fn elect_leaders(queue: Queue<'_>, election: &Election<'_>) -> Result {
    let &Election { indices, table, slot_bits, leaders } = election;
    let argument = ElectionArgument {
        indices: indices.data(),
        table,
        leaders,
        count: indices.len() as u32,
        index_bytes: IndexRange::of(indices).bytes,
        slot_bits,
    };
    // SAFETY: the kernel stays within the election's three lists.
    unsafe { queue.launch(launch_of(Module::Indexed, "elect_leaders", indices.len().div_ceil(THREADS), 0), &argument) }
}

/// Each side moves by its `entry_steps` from one entry of the list to the next, and the indexed one by `step` for each
/// unit of an index.
unsafe fn launch_moves(
    queue: Queue<'_>,
    job: &Indexed<'_>,
    entry_steps: [isize; 2],
    step: isize,
    record: *mut u8,
) -> Result {
    let origins = [job.plain, job.indexed, job.indices.data(), record];
    let range = IndexRange::of(job.indices);
    let [plain_step, indexed_step] = entry_steps;
    let (module, kernel) = match job.movement {
        Movement::Take => (Module::Indexed, "take_indexed"),
        Movement::Put => (Module::Indexed, "put_indexed"),
        Movement::PutAdd => (Module::Deposit, "add_indexed"),
    };
    let along_the_axis = 1 << (plain_step | indexed_step | step | 16).trailing_zeros();
    let typed = |dtype: DType| dtype.numeric().filter(|_| job.movement == Movement::PutAdd).map(Type::of);
    let word = typed(job.plain_dtype).unwrap_or_else(|| Type::raw(word_of(&job.nest, origins).min(along_the_axis)));
    let total = typed(job.dtype).unwrap_or(word);

    // The axis goes among the other loops where the plain side's memory has it.
    let axis = Loop { extent: job.axis.extent, strides: [plain_step, indexed_step, range.bytes as isize, 0] };
    let mut layout = Layout::new(&job.nest, origins, word.size as usize / job.nest.sizes[0]);
    let mut loops: Loops = layout.loops.iter().copied().filter(|each| each.extent > 1).chain([axis]).collect();
    loops.sort_unstable_by_key(|each| nesting_key(each.strides[0]));
    layout.loops = loops;

    let gate = job.indices.gate();
    for_each_part(&layout, &mut |part| {
        let argument =
            IndexedArgument { nest: KernelNest::new(part.origins, &part.loops), gate, step, range, word, total };
        let blocks = part.loops.iterations().div_ceil(WORDS_PER_BLOCK);
        // SAFETY: the caller vouches for the memory; each launch covers a part of the job.
        unsafe { queue.launch(launch_of(module, kernel, blocks, 0), &argument) }
    })
}
