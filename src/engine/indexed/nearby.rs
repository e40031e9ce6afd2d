//! Takes the samples of rows in place, by indices that mostly name a sample near their own place.
//!
//! The samples are cut into blocks, and the blocks into a part for each thread. A block's *window* is itself and its two
//! neighbours, as far as they are in its part. A sweep gathers each block into a buffer, and writes it back once the
//! next has been gathered too, so every window is still whole when it is read. Memory sees one read and one write.
//!
//! An index outside its window is *far*, and its sample is saved before the sweep.

use std::ops::Range;

use crate::engine::parts::{Parts, Position, Row, ScratchList, gather, known_or, values, widest, with_width};
use crate::engine::tuning::Settings;
use crate::error::Result;
use crate::threads::{Crew, split};

/// The usual bytes of the widest row in a block, and the bounds on its samples. A place in a window has 16 bits.
const BLOCK_BYTES: usize = 32 << 10;
const BLOCK_SAMPLES: Range<usize> = 16..4096;
/// It gives up if more than one index in so many is far.
const FAR_RARITY: usize = 4;

/// The indices, as every row uses them.
struct Survey {
    samples: usize,
    block: usize,
    /// Of the blocks.
    parts: Parts,
    /// For each sample, its source's place in the window; 0 if that is far.
    places: ScratchList<u16>,
    /// The samples with a far source, and those sources. Each part has `far_room` entries of both.
    far_samples: ScratchList<u32>,
    far_sources: ScratchList<u32>,
    far_room: usize,
}

impl Survey {
    fn samples_of(&self, blocks: Range<usize>) -> Range<usize> {
        self.samples.min(blocks.start * self.block)..self.samples.min(blocks.end * self.block)
    }

    fn window(&self, block: usize, part: &Range<usize>) -> Range<usize> {
        self.samples_of(block.saturating_sub(1).max(part.start)..part.end.min(block + 2))
    }

    /// Fills a part's entries, and returns how many are far; none if too many are, or one is out of range.
    ///
    /// # Safety
    /// No other thread has this part.
    unsafe fn fill<I: Position>(&self, indices: &[I], part: usize) -> Option<usize> {
        let blocks = self.parts.range(part);
        let places = self.places.at(0);
        let far_samples = self.far_samples.at(part * self.far_room);
        let far_sources = self.far_sources.at(part * self.far_room);
        let mut count = 0;
        for (done, block) in blocks.clone().enumerate() {
            if count > (done / FAR_RARITY + 1) * self.block {
                return None;
            }
            let window = self.window(block, &blocks);
            let samples = self.samples_of(block..block + 1);
            let first_far = count;
            // SAFETY: the check above leaves room for a whole block of far entries.
            unsafe {
                for (sample, index) in samples.clone().zip(&indices[samples]) {
                    let place = index.get().wrapping_sub(window.start);
                    let is_far = place >= window.len();
                    places.add(sample).write(std::hint::select_unpredictable(is_far, 0, place as u16));
                    far_samples.add(count).write(sample as u32);
                    count += usize::from(is_far);
                }
                for entry in first_far..count {
                    let source = indices[far_samples.add(entry).read() as usize].get();
                    far_sources.add(entry).write((source < self.samples).then_some(source as u32)?);
                }
            }
        }
        Some(count)
    }
}

/// One part of one row.
struct Sweep<'a> {
    survey: &'a Survey,
    row: Row,
    blocks: Range<usize>,
    far_samples: &'a [u32],
    far_sources: &'a [u32],
    /// Room for the elements at those sources.
    saved: Row,
}

impl Sweep<'_> {
    /// # Safety
    /// No thread writes the row.
    unsafe fn save(&self) {
        // SAFETY: the sources are in range, and the saved elements are this sweep's own.
        unsafe { with_width!(self.row.width, WIDTH => gather::<WIDTH, _>(self.saved.data, self.row, self.far_sources)) }
    }

    /// # Safety
    /// All parts have been saved. No other thread uses this one, or the buffers, which each hold a block.
    unsafe fn run<const WIDTH: usize>(&self, buffers: [*mut u8; 2]) {
        let Self { survey, row, .. } = *self;
        let width = known_or::<WIDTH>(row.width);
        let mut far = self.far_samples.iter().map(|&sample| sample as usize).enumerate().peekable();
        // SAFETY: the places lie in their windows, which lie in this part.
        unsafe {
            let write_back = |block: usize| {
                let samples = survey.samples_of(block..block + 1);
                row.at(samples.start).copy_from_nonoverlapping(buffers[block % 2], samples.len() * width);
            };
            for block in self.blocks.clone() {
                let samples = survey.samples_of(block..block + 1);
                let buffer = buffers[block % 2];
                let window = Row { data: row.at(survey.window(block, &self.blocks).start), ..row };
                gather::<WIDTH, u16>(buffer, window, values(survey.places.at(samples.start).cast(), samples.len()));
                while let Some((entry, sample)) = far.next_if(|&(_, sample)| sample < samples.end) {
                    buffer.add((sample - samples.start) * width).copy_from_nonoverlapping(self.saved.at(entry), width);
                }
                if block > self.blocks.start {
                    write_back(block - 1);
                }
            }
            self.blocks.clone().next_back().into_iter().for_each(write_back);
        }
    }
}

/// False if too many indices are far or one is out of range, and then it has changed nothing.
///
/// # Safety
/// There are indices. Each row has a sample for each, lies apart from the others and from the indices, and has no other use.
pub(super) unsafe fn permute<I: Position>(rows: &[Row], indices: &[I], settings: Settings) -> Result<bool> {
    let samples = indices.len();
    if u32::try_from(samples).is_err() {
        return Ok(false);
    }
    let block = (BLOCK_BYTES / widest(rows)).clamp(BLOCK_SAMPLES.start, BLOCK_SAMPLES.end);
    let parts = Parts::within(settings, samples.div_ceil(block), FAR_RARITY);
    let longest_part = parts.range(0).len();
    let far_room = longest_part.min(longest_part / FAR_RARITY + 2) * block;
    let survey = Survey {
        samples,
        block,
        parts,
        places: ScratchList::new(samples)?,
        far_samples: ScratchList::new(parts.count * far_room)?,
        far_sources: ScratchList::new(parts.count * far_room)?,
        far_room,
    };
    // SAFETY: each part is filled once.
    let counts = parts.map(|part, _| unsafe { survey.fill(indices, part) });
    let Some(far_counts) = counts.into_iter().collect::<Option<Vec<_>>>() else { return Ok(false) };
    // SAFETY: the survey is whole, and the caller vouches for the rows.
    unsafe { sweep_all(&survey, &far_counts, rows, settings.crew(rows.len() * parts.count)) }.map(|()| true)
}

/// # Safety
/// As for [`permute`]. Each part of the survey has been filled, with so many far entries.
unsafe fn sweep_all(survey: &Survey, far_counts: &[usize], rows: &[Row], crew: Crew) -> Result {
    let sample_bytes: usize = rows.iter().map(|row| row.width).sum();
    let saved = ScratchList::<u8>::new(far_counts.iter().sum::<usize>() * sample_bytes)?;
    let buffer_bytes = survey.block * widest(rows);
    let buffers = ScratchList::<u8>::new(2 * crew.threads * buffer_bytes)?;

    let mut sweeps = Vec::with_capacity(rows.len() * far_counts.len());
    let mut saved_bytes = 0;
    for &row in rows {
        for (part, &count) in far_counts.iter().enumerate() {
            // SAFETY: the part has written these entries.
            let entries = |list: &ScratchList<u32>| unsafe { values(list.at(part * survey.far_room).cast(), count) };
            sweeps.push(Sweep {
                survey,
                row,
                blocks: survey.parts.range(part),
                far_samples: entries(&survey.far_samples),
                far_sources: entries(&survey.far_sources),
                saved: Row { data: saved.at(saved_bytes), ..row },
            });
            saved_bytes += count * row.width;
        }
    }
    let crew = crew.one_by_one(sweeps.len());
    if saved_bytes > 0 {
        // SAFETY: nothing is written before the next step.
        split(sweeps.len(), crew, &|_, numbers| sweeps[numbers].iter().for_each(|sweep| unsafe { sweep.save() }));
    }
    split(sweeps.len(), crew, &|thread, numbers| {
        let own = [0, 1].map(|buffer| buffers.at((2 * thread + buffer) * buffer_bytes));
        for sweep in &sweeps[numbers] {
            // SAFETY: each sweep is run once, with its thread's buffers.
            unsafe { with_width!(sweep.row.width, WIDTH => sweep.run::<WIDTH>(own)) }
        }
    });
    Ok(())
}
