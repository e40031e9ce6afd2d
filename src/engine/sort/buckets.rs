//! Bins rows whose keys are in any order, stably and in place.
//!
//! A gather by the sorting order would miss the cache once for each component of each sample. Here the first pass packs
//! each sample into a record, and *deals* it to a bucket by its key's high bits. The second sorts one bucket at a time
//! within the second-level cache, and *collects* it into the rows. Both passes stream, and go through short stretches
//! row by row, so any set of columns needs only a loop for each width. Crowded keys make a bucket large, which costs
//! time, and at most four more bytes for each sample.

use std::ops::Range;

use super::binning::Binning;
use crate::engine::parts::{Parts, Row, ScratchList, known_or, values, with_width};
use crate::engine::simd::{CACHE_LINE, Kernel, Vector, prefetch, prefetch_near, publish, write_line};
use crate::error::{Result, checked_size};
use crate::threads::{Shared, split};

/// A bucket's usual size. More buckets than the most would evict each other's open lines.
const BUCKET_BYTES: usize = 128 << 10;
const FEWEST_BUCKETS: usize = 16;
const MOST_BUCKETS: usize = 1024;
/// The samples in a stretch: a cache line of the narrowest row.
const STRETCH: usize = CACHE_LINE;

/// A record has the rows' elements one after another, and then the key if that is none of them.
struct Packing<'a> {
    job: &'a Binning<'a>,
    record_bytes: usize,
    key_offset: usize,
    /// From a key to its bucket.
    shift: u32,
    records: ScratchList<u8>,
}

/// False if a key is out of range or a bucket is too large, and then it has changed nothing.
///
/// # Safety
/// The job's memory is valid.
pub(super) unsafe fn bin(job: &Binning<'_>) -> Result<bool> {
    let key_offset: usize = job.rows.iter().take_while(|row| row.data != job.keys.data).map(|row| row.width).sum();
    let record_bytes = job.sample_bytes().max(key_offset + size_of::<u32>());
    let bytes = checked_size(&[job.samples, record_bytes])?;
    let wanted = (bytes / BUCKET_BYTES).clamp(FEWEST_BUCKETS, MOST_BUCKETS);
    let shift = job.cells.div_ceil(wanted).next_power_of_two().ilog2();
    let buckets = job.cells.div_ceil(1 << shift);

    let parts = Parts::within(job.settings, job.samples, STRETCH);
    // SAFETY: no row changes before all have been dealt.
    let keys = unsafe { job.keys() };
    let counts = parts.map(|_, samples| count(&keys[samples], job.cells, shift));
    let Some(mut cursors) = counts.into_iter().collect::<Option<Vec<_>>>() else { return Ok(false) };
    let mut bounds = vec![0; buckets + 1];
    for bucket in 0..buckets {
        let mut end = bounds[bucket];
        cursors.iter_mut().for_each(|own| end += std::mem::replace(&mut own[bucket], end));
        bounds[bucket + 1] = end;
    }
    let fullest = bounds.windows(2).map(|pair| (pair[1] - pair[0]) as usize).max().unwrap_or(0);
    if u32::try_from(fullest * record_bytes).is_err() {
        return Ok(false);
    }

    // Each thread takes buckets that follow each other, so that it can fetch the next one.
    let crew = job.settings.crew(buckets);
    // A bucket's places lie in its thread's list, which stays in the cache. Crowded keys would make each such list long, so
    // then they lie with the bucket's samples in one list.
    let longest = fullest.next_multiple_of(CACHE_LINE);
    let is_crowded = crew.threads * longest > job.samples;
    let place_lists = ScratchList::<u32>::new(if is_crowded { job.samples } else { crew.threads * longest })?;
    let table_entries = (1usize << shift).next_multiple_of(CACHE_LINE);
    let tables = ScratchList::<u32>::new(crew.threads * table_entries)?;
    let packing = Packing { job, record_bytes, key_offset, shift, records: ScratchList::new(bytes)? };
    let erased = (&raw const packing).cast::<Packing<'static>>();
    let packing = Shared(erased);

    let (deal, collect) = (job.settings.tier.instance::<Deal>(), job.settings.tier.instance::<Collect>());
    parts.for_each(|part, samples| {
        let mut cursors = cursors[part].clone();
        // SAFETY: the part's cursors give it records of its own.
        unsafe { deal(&Hand { packing: packing.get(), samples, cursors: cursors.as_mut_ptr() }) };
    });
    split(buckets, crew, &|thread, numbers| {
        let table = tables.at(thread * table_entries);
        for number in numbers {
            let samples = bounds[number] as usize..bounds[number + 1] as usize;
            let cells = number << shift..job.cells.min((number + 1) << shift);
            let places = place_lists.at(if is_crowded { samples.start } else { thread * longest });
            // SAFETY: all rows have been read. A bucket has its own samples and cells, and a thread its own lists.
            unsafe { collect(&Bucket { packing: packing.get(), samples, cells, places, table }) };
        }
        publish();
    });
    // SAFETY: the offsets have one entry more than there are cells.
    unsafe { job.offsets.set_position(job.cells, job.samples) };
    Ok(true)
}

/// The keys in each bucket; none if one is out of range.
fn count(keys: &[u32], cells: usize, shift: u32) -> Option<Vec<u32>> {
    let mut counts = [0; MOST_BUCKETS];
    for &key in keys {
        if key as usize >= cells {
            return None;
        }
        counts[(key >> shift) as usize % MOST_BUCKETS] += 1;
    }
    Some(counts.into())
}

/// One thread's samples, and the number of its next record in each bucket.
struct Hand {
    packing: *const Packing<'static>,
    samples: Range<usize>,
    cursors: *mut u32,
}

struct Deal;

impl Kernel for Deal {
    type Args = Hand;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Hand { packing, ref samples, cursors }: &Hand) {
        // SAFETY: the packing outlives the call. Every key has been counted, so each cursor stays within its records.
        unsafe {
            let Packing { job, record_bytes, key_offset, shift, ref records } = *packing;
            let (keys, records) = (job.keys(), records.at(0));
            let extra_key = (key_offset == job.sample_bytes()).then_some(&job.keys);
            let mut places = [0; STRETCH];
            for first in samples.clone().step_by(STRETCH) {
                let places = &mut places[..STRETCH.min(samples.end - first)];
                for (place, &key) in places.iter_mut().zip(&keys[first..]) {
                    let cursor = cursors.add((key >> shift) as usize);
                    *place = *cursor as usize * record_bytes;
                    *cursor += 1;
                    // The hardware follows too few streams.
                    prefetch_near(records.wrapping_add(*place + 2 * record_bytes));
                }
                let mut field = records;
                for &row in job.rows.iter().chain(extra_key) {
                    with_width!(row.width, WIDTH => pack::<WIDTH>(field, places, row, first));
                    field = field.add(row.width);
                }
            }
        }
    }
}

/// # Safety
/// The row has an element for each place from `first` on, and each place is that of a record's `field`.
#[inline(always)]
unsafe fn pack<const WIDTH: usize>(field: *mut u8, places: &[usize], row: Row, first: usize) {
    let width = known_or::<WIDTH>(row.width);
    let from = row.data.wrapping_add(first * width);
    (0..width).for_each(|line| prefetch_near(from.wrapping_add(2 * STRETCH * width + line * CACHE_LINE)));
    for (index, &place) in places.iter().enumerate() {
        // SAFETY: the caller vouches for both elements.
        unsafe { field.add(place).copy_from_nonoverlapping(from.add(index * width), width) };
    }
}

struct Bucket {
    packing: *const Packing<'static>,
    samples: Range<usize>,
    cells: Range<usize>,
    /// Room for an entry for each sample, and for each cell.
    places: *mut u32,
    table: *mut u32,
}

impl Bucket {
    /// A counting sort, which gives the offsets, and the places of the records in order.
    #[inline(always)]
    unsafe fn sort(&self, records: *const u8) {
        let Self { places, table, .. } = *self;
        let (first_sample, first_cell) = (self.samples.start, self.cells.start);
        // SAFETY: the key of each of these records is one of these cells.
        unsafe {
            let Packing { job, record_bytes, key_offset, .. } = *self.packing;
            let (offsets, keys) = (job.offsets, records.add(key_offset));
            let all = (0..self.samples.len()).map(|number| number * record_bytes);
            let entry_of =
                |place: usize| table.add(keys.add(place).cast::<u32>().read_unaligned() as usize - first_cell);
            table.write_bytes(0, self.cells.len());
            all.clone().for_each(|place| *entry_of(place) += 1);
            let mut total = 0;
            for cell in 0..self.cells.len() {
                offsets.set_position(first_cell + cell, first_sample + total as usize);
                total += table.add(cell).replace(total);
            }
            for place in all {
                let cursor = entry_of(place);
                places.add(cursor.replace(*cursor + 1) as usize).write(place as u32);
            }
        }
    }
}

struct Collect;

impl Kernel for Collect {
    type Args = Bucket;

    /// All stretches but the first start at a multiple of their length, and so on a cache line. Meanwhile the next
    /// bucket is fetched.
    #[inline(always)]
    unsafe fn run<V: Vector>(bucket: &Bucket) {
        let Range { start, end } = bucket.samples;
        // SAFETY: the packing outlives the call, and the sort has given a place for each sample.
        unsafe {
            let Packing { job, record_bytes, ref records, .. } = *bucket.packing;
            let records = records.at(start * record_bytes);
            bucket.sort(records);
            let mut upcoming = records.add((end - start) * record_bytes);
            let mut first = start;
            while first < end {
                let places = values::<u32>(
                    bucket.places.add(first - start).cast(),
                    (end - first).min(STRETCH - first % STRETCH),
                );
                let mut field = records;
                for &row in job.rows {
                    (0..row.width).for_each(|line| prefetch(upcoming.wrapping_add(line * CACHE_LINE)));
                    with_width!(row.width, WIDTH => unpack::<V, WIDTH>(row, first, field, places, job.settings.bypass));
                    upcoming = upcoming.wrapping_add(places.len() * row.width);
                    field = field.add(row.width);
                }
                first += places.len();
            }
        }
    }
}

/// # Safety
/// As for [`pack`], on a CPU with `V`'s instructions.
#[inline(always)]
unsafe fn unpack<V: Vector, const WIDTH: usize>(
    row: Row,
    first: usize,
    field: *const u8,
    places: &[u32],
    bypass: bool,
) {
    let width = known_or::<WIDTH>(row.width);
    let to = row.data.wrapping_add(first * width);
    // SAFETY: the caller vouches for the elements. Those that bypass the cache fill whole lines.
    unsafe {
        if WIDTH >= 4 && bypass && places.len() == STRETCH && to.addr().is_multiple_of(CACHE_LINE) {
            for line in 0..WIDTH {
                let own = places.as_ptr().add(line * CACHE_LINE / width);
                gather_line::<V, WIDTH>(to.add(line * CACHE_LINE), |index| field.add(own.add(index).read() as usize));
            }
            return;
        }
        for (index, &place) in places.iter().enumerate() {
            to.add(index * width).copy_from_nonoverlapping(field.add(place as usize), width);
        }
    }
}

/// Writes a line past the cache. It is put together in registers, as words of the elements' size.
#[inline(always)]
unsafe fn gather_line<V: Vector, const WIDTH: usize>(to: *mut u8, element: impl Fn(usize) -> *const u8) {
    // SAFETY: the caller vouches for the elements, of 4, 8 or 16 bytes, and for the line.
    unsafe {
        if WIDTH == 4 {
            let mut line = [0; CACHE_LINE / 4];
            (0..line.len()).for_each(|index| line[index] = element(index).cast::<u32>().read_unaligned());
            return write_line::<V>(to, line.as_ptr().cast());
        }
        let words = WIDTH.div_ceil(8).max(1);
        let mut line = [0; CACHE_LINE / 8];
        (0..line.len())
            .for_each(|index| line[index] = element(index / words).cast::<u64>().add(index % words).read_unaligned());
        write_line::<V>(to, line.as_ptr().cast());
    }
}
