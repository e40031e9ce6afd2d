//! Batches.

use std::ffi::c_char;

use super::buffer::{aether_buffer, produce_buffer};
use super::ffi::{boxed, free, guard, input, input_mut, list, order, produce, text};
use super::record::{aether_field, aether_records, rows};
use super::types::{aether_flags, aether_status, aether_stream};
use crate::batch::Choice;
use crate::error::{ensure, error};
use crate::{Batch, Device, RawView, Result, SortKey};

/// Named columns that share a length and a capacity, on one device. A call that fails leaves them all as they were.
///
/// A column's view stays valid until the capacity changes. But while a column is exported, a call that would move
/// samples takes the batch to new memory instead. A call that must grow or move the batch blocks.
pub struct aether_batch(pub(super) Batch);

/// What `aether_batch_get_info` reports.
#[repr(C)]
pub struct aether_batch_info {
    /// The number of samples, ghosts included.
    pub samples: usize,
    /// The samples that fit without growing, a multiple of 32. It is also the pitch between components.
    pub capacity: usize,
    /// The number of columns.
    pub columns: usize,
    /// Where they live.
    pub device: Device,
}

/// A column to sort by, and the direction.
#[repr(C)]
pub struct aether_sort_key {
    /// It has one integer or float for each sample.
    pub name: *const c_char,
    /// Whether the greatest value comes first. Equal ones still keep their order, and NaN still comes last.
    pub descending: bool,
}

/// How a list chooses samples.
pub type aether_choice = i32;
/// It names them by their indices, in its own order.
pub const AETHER_BY_INDICES: aether_choice = 1;
/// It has an entry for each sample, which is not zero for the chosen ones.
pub const AETHER_BY_MASK: aether_choice = 2;

fn choice(how: aether_choice, list: &RawView) -> Result<Choice> {
    match how {
        AETHER_BY_INDICES => Ok(Choice::Indices(*list)),
        AETHER_BY_MASK => Ok(Choice::Mask(*list)),
        _ => Err(error!(InvalidArgument, "unknown choice {how}")),
    }
}

/// Makes an empty batch in CPU, pinned or CUDA memory. The columns have distinct names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_create(
    columns: *const aether_field,
    count: usize,
    device: Device,
    out: *mut *mut aether_batch,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_batch_create", out, || {
            let describe = |column: &aether_field| Ok((text(column.name, "")?, column.item));
            let columns = list(columns, count, "columns")?.iter().map(describe).collect::<Result<Vec<_>>>()?;
            Batch::new(&columns, device).map(aether_batch).map(boxed)
        })
    }
}

/// Makes a batch with the same columns and samples on any device. Ghosts stay ghosts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_copy(
    batch: *const aether_batch,
    device: Device,
    stream: aether_stream,
    flags: aether_flags,
    out: *mut *mut aether_batch,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_batch_copy", out, || {
            input(batch, "batch")?.0.copy_to(device, order(stream, flags)?).map(aether_batch).map(boxed)
        })
    }
}

/// Frees the batch, and its memory unless a buffer has it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_free(batch: *mut aether_batch) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(batch) }
}

/// Describes the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_get_info(
    batch: *const aether_batch,
    out: *mut aether_batch_info,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_batch_get_info", out, || {
            let batch = &input(batch, "batch")?.0;
            Ok(aether_batch_info {
                samples: batch.len(),
                capacity: batch.capacity(),
                columns: batch.columns.len(),
                device: batch.device(),
            })
        })
    }
}

/// The number of samples that are not ghosts. Once samples have moved among the ghosts it counts them, and blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_count_owned(
    batch: *const aether_batch,
    stream: aether_stream,
    flags: aether_flags,
    out: *mut usize,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_batch_count_owned", out, || input(batch, "batch")?.0.owned(order(stream, flags)?)) }
}

/// Drops the ghosts, wherever they are. The owned samples keep their order. It always blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_drop_ghosts(
    batch: *mut aether_batch,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_drop_ghosts", || unsafe { input_mut(batch, "batch")?.0.drop_ghosts(order(stream, flags)?) })
}

/// Describes a column by its number. The name stays the batch's, for as long as the column does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_get_column(
    batch: *const aether_batch,
    index: usize,
    out: *mut aether_field,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_batch_get_column", out, || {
            let columns = &input(batch, "batch")?.0.columns;
            let missing = || error!(InvalidArgument, "column {index} is out of range for {}", columns.len());
            let column = columns.get(index).ok_or_else(missing)?;
            Ok(aether_field { name: column.name.as_ptr(), item: column.item, offset: 0, big_endian: false })
        })
    }
}

/// Adds a column after the others, with zeroes for every sample. Their views stay valid, and a halo must be planned
/// again. It always blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_add_column(
    batch: *mut aether_batch,
    column: *const aether_field,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_add_column", || unsafe {
        let column = input(column, "column")?;
        input_mut(batch, "batch")?.0.add_column(text(column.name, "")?, column.item, order(stream, flags)?)
    })
}

/// Drops a column, unless it is the only one. The views of the others stay valid, as its own buffers do, and a halo must
/// be planned again. Its memory may stay with the batch until that grows or shrinks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_drop_column(batch: *mut aether_batch, name: *const c_char) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_drop_column", || unsafe {
        // The name may be the column's own, which goes with it.
        let name = text(name, "")?.to_owned();
        input_mut(batch, "batch")?.0.drop_column(&name)
    })
}

/// A column, with its item's modes first and the samples last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_view(
    batch: *const aether_batch,
    name: *const c_char,
    out: *mut RawView,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce("aether_batch_view", out, || input(batch, "batch")?.0.raw_view(text(name, "")?)) }
}

/// A buffer over a column's current samples, to export through DLPack. It stays valid when the batch moves on or is
/// freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_buffer_from_batch(
    batch: *const aether_batch,
    name: *const c_char,
    out: *mut *mut aether_buffer,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe { produce_buffer("aether_buffer_from_batch", out, || input(batch, "batch")?.0.share(text(name, "")?)) }
}

/// Makes room for `samples` samples, with no doubling. It always blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_reserve(
    batch: *mut aether_batch,
    samples: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_reserve", || unsafe { input_mut(batch, "batch")?.0.reserve(samples, order(stream, flags)?) })
}

/// Lowers the capacity to what the samples need, and gives the rest back to the system, with the room of dropped
/// columns. It always blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_shrink(
    batch: *mut aether_batch,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_shrink", || unsafe { input_mut(batch, "batch")?.0.shrink(order(stream, flags)?) })
}

/// Drops the samples beyond `samples`, or appends zeroed ones. It refuses to drop an owned sample and keep a ghost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_resize(
    batch: *mut aether_batch,
    samples: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_resize", || unsafe { input_mut(batch, "batch")?.0.resize(samples, order(stream, flags)?) })
}

/// Appends the samples of a batch on any device, which may be this one. It has columns of the same names and shapes,
/// which are cast, and its ghosts stay ghosts. If the batch must grow, its capacity at least doubles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_append(
    batch: *mut aether_batch,
    other: *const aether_batch,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_append", || unsafe {
        let other = &input(other, "other")?.0;
        let samples = input(batch, "batch")?.0.matching(other, "Batch::append")?;
        input_mut(batch, "batch")?.0.append_samples(&samples, order(stream, flags)?)
    })
}

/// Appends copies of chosen samples of `other`, as `aether_batch_append` does of all. An index may come more than once,
/// and the list may be a column of either batch. It always blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_append_chosen(
    batch: *mut aether_batch,
    other: *const aether_batch,
    how: aether_choice,
    list: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_append_chosen", || unsafe {
        let samples = input(batch, "batch")?.0.matching(&input(other, "other")?.0, "Batch::append_chosen")?;
        let choice = choice(how, input(list, "list")?)?;
        input_mut(batch, "batch")?.0.append_choice(&samples, &choice, order(stream, flags)?)
    })
}

/// Like `aether_batch_append_chosen`, and drops those samples from `other` as `aether_batch_keep` would. The batches are
/// distinct, and no index may come twice. A failure changes neither batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_move_chosen(
    batch: *mut aether_batch,
    other: *mut aether_batch,
    how: aether_choice,
    list: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions; the batches are found to be distinct before either is borrowed.
    guard("aether_batch_move_chosen", || unsafe {
        ensure!(
            batch.is_null() || batch != other,
            InvalidArgument,
            "samples cannot move to the batch that they are in"
        );
        let choice = choice(how, input(list, "list")?)?;
        input_mut(batch, "batch")?.0.move_choice(&mut input_mut(other, "other")?.0, &choice, order(stream, flags)?)
    })
}

/// Appends a sample for each record, as `aether_records_unpack` converts them. Each field names a column; columns with
/// no field get zeroes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_append_records(
    batch: *mut aether_batch,
    records: *const aether_records,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_append_records", || unsafe {
        let (layout, rows) = rows(records)?;
        input_mut(batch, "batch")?.0.append_rows(layout, &rows, order(stream, flags)?)
    })
}

/// Writes a record for each sample, as `aether_records_pack` does. Each field names a column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_to_records(
    batch: *const aether_batch,
    records: *const aether_records,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_to_records", || unsafe {
        let (layout, rows) = rows(records)?;
        input(batch, "batch")?.0.to_rows(layout, &rows, order(stream, flags)?)
    })
}

/// Sample `k` becomes what sample `indices[k]` was. There is an index for each sample, and all are checked before
/// anything is written, in a queued call too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_reorder(
    batch: *mut aether_batch,
    indices: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_reorder", || unsafe {
        input_mut(batch, "batch")?.0.reorder_raw(input(indices, "indices")?, order(stream, flags)?)
    })
}

/// Keeps the samples whose entry of the mask is not zero, in their order. The mask may be a column. It always blocks,
/// and refuses a capture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_keep(
    batch: *mut aether_batch,
    mask: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_keep", || unsafe {
        input_mut(batch, "batch")?.0.keep_raw(input(mask, "mask")?, order(stream, flags)?)
    })
}

/// Sorts the samples by a column, as `aether_view_argsort` orders it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_sort_by(
    batch: *mut aether_batch,
    name: *const c_char,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_sort_by", || unsafe {
        input_mut(batch, "batch")?.0.sort_by(text(name, "")?, order(stream, flags)?)
    })
}

/// Sorts the samples stably by the first key, those that are equal in it by the second, and so on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_sort_by_keys(
    batch: *mut aether_batch,
    keys: *const aether_sort_key,
    count: usize,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_sort_by_keys", || unsafe {
        let describe = |key: &aether_sort_key| {
            text(key.name, "").map(if key.descending { SortKey::Descending } else { SortKey::Ascending })
        };
        let keys = list(keys, count, "keys")?.iter().map(describe).collect::<Result<Vec<_>>>()?;
        input_mut(batch, "batch")?.0.sort_by_keys(&keys, order(stream, flags)?)
    })
}

/// Sorts the samples stably by a column of integers, so that those with key `b` go from `offsets[b]` up to
/// `offsets[b + 1]`. That list has one entry more than there are bins. A key that is out of range changes no column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_batch_bin_by(
    batch: *mut aether_batch,
    name: *const c_char,
    offsets: *const RawView,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_batch_bin_by", || unsafe {
        input_mut(batch, "batch")?.0.bin_by_raw(text(name, "")?, input(offsets, "offsets")?, order(stream, flags)?)
    })
}
