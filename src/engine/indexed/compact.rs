//! Drops samples from rows in place, and keeps the order of the others.
//!
//! The choice first becomes a bit for each sample, since it may come from one of the rows. Each row is then compacted
//! where it lies, by one thread. A store goes to a line that was read a little earlier, so memory sees one read and one
//! write, as in a copy.
//!
//! With fewer rows than threads, each row is cut into *pieces*. A piece's first survivors belong where the piece before
//! it is still being read, so they wait in scratch memory until all are done.

use std::ops::Range;

use wide::u8x16;

use crate::engine::parts::{Parts, Row, ScratchList, known_or, values, with_width};
use crate::engine::simd::{Kernel, Vector, WORD_BITS, close_gaps, low_bits};
use crate::engine::tuning::Settings;
use crate::error::{Result, checked_size};
use crate::threads::split;

/// A bit for each sample, which is set if it stays.
pub(crate) struct Survivors {
    words: ScratchList<u64>,
    samples: usize,
    pub kept: usize,
    settings: Settings,
}

/// A bit for each byte that is not zero.
#[inline(always)]
fn bits_of(bytes: &[u8; WORD_BITS]) -> u64 {
    let zeros = |&sixteen| u64::from(u8x16::from_array(sixteen).simd_eq(u8x16::splat(0)).to_bitmask());
    !bytes.as_chunks().0.iter().rfold(0, |word, sixteen| word << 16 | zeros(sixteen))
}

impl Survivors {
    /// `stays` turns an entry into a byte that is not zero if its sample stays. A sample has `sample_bytes`.
    pub(crate) fn new<T: Copy + Sync>(
        entries: &[T],
        sample_bytes: usize,
        stays: impl Fn(T) -> u8 + Sync,
    ) -> Result<Self> {
        let settings = Settings::for_traffic(entries.len().saturating_mul(2 * sample_bytes), false);
        let word_count = entries.len().div_ceil(WORD_BITS);
        let words = ScratchList::<u64>::new(word_count)?;
        let (blocks, rest) = entries.as_chunks::<WORD_BITS>();
        let mut last = [0; WORD_BITS];
        last.iter_mut().zip(rest).for_each(|(byte, &entry)| *byte = stays(entry));
        let counts = Parts::within(settings, word_count, 1).map(|_, numbers| {
            let note = |number: usize| {
                let word = blocks.get(number).map_or_else(|| bits_of(&last), |block| bits_of(&block.map(&stays)));
                // SAFETY: the list has this word, and no other part writes it.
                unsafe { words.at(number).write(word) };
                word.count_ones() as usize
            };
            numbers.map(note).sum::<usize>()
        });
        Ok(Self { words, samples: entries.len(), kept: counts.iter().sum(), settings })
    }

    fn words(&self) -> &[u64] {
        // SAFETY: `new` has written them all.
        unsafe { values(self.words.at(0).cast(), self.samples.div_ceil(WORD_BITS)) }
    }

    /// Calls `visit` with each sample that stays, or with each that does not, in ascending order.
    #[inline]
    pub(crate) fn for_each(&self, staying: bool, mut visit: impl FnMut(usize)) {
        for (first, &word) in (0..).step_by(WORD_BITS).zip(self.words()) {
            let mut rest = if staying { word } else { !word & low_bits(self.samples - first) };
            while rest != 0 {
                visit(first + rest.trailing_zeros() as usize);
                rest &= rest - 1;
            }
        }
    }
}

/// Words of one row, by their numbers.
struct RowPiece {
    /// Those whose survivors wait in scratch memory, and the others.
    waiting: Range<usize>,
    direct: Range<usize>,
    /// Where its survivors start, and how many wait.
    destination: usize,
    waiters: usize,
    /// Where those are among the waiters of all the row's pieces, each with a word's room for junk.
    slot: usize,
}

/// All that it takes to drop the samples, so that doing it cannot fail.
pub(crate) struct Compaction<'a> {
    survivors: &'a Survivors,
    rows: &'a [Row],
    pieces: Vec<RowPiece>,
    /// For each row, where its waiters start in `waiting`.
    offsets: Vec<usize>,
    waiting: ScratchList<u8>,
}

impl<'a> Compaction<'a> {
    pub(crate) fn new(survivors: &'a Survivors, rows: &'a [Row]) -> Result<Self> {
        let words = survivors.words();
        let count = survivors.settings.crew(words.len()).threads.div_ceil(rows.len().max(1));
        let mut pieces = Vec::new();
        let (mut destination, mut slots) = (0, 0);
        for number in 0..count {
            let Range { start, end } = words.len() * number / count..words.len() * (number + 1) / count;
            let (mut middle, mut waiters) = (start, 0);
            while middle < end && destination + waiters < start * WORD_BITS {
                waiters += words[middle].count_ones() as usize;
                middle += 1;
            }
            pieces.push(RowPiece { waiting: start..middle, direct: middle..end, destination, waiters, slot: slots });
            if middle > start {
                slots += waiters + WORD_BITS;
            }
            if number + 1 < count {
                destination += words[start..end].iter().map(|word| word.count_ones() as usize).sum::<usize>();
            }
        }
        let mut offsets = Vec::with_capacity(rows.len());
        let mut bytes = 0;
        for row in rows {
            offsets.push(bytes);
            bytes += checked_size(&[slots, row.width])?;
        }
        Ok(Self { survivors, rows, pieces, offsets, waiting: ScratchList::new(bytes)? })
    }

    /// Calls `work` for each piece of each row, with the room of its waiters.
    fn for_each_piece(&self, work: impl Fn(Row, &RowPiece, *mut u8) + Sync) {
        let tasks = self.rows.len() * self.pieces.len();
        split(tasks, self.survivors.settings.crew(tasks).one_by_one(tasks), &|_, tasks| {
            for task in tasks {
                let (number, piece) = (task / self.pieces.len(), &self.pieces[task % self.pieces.len()]);
                let row = self.rows[number];
                work(row, piece, self.waiting.at(self.offsets[number] + piece.slot * row.width));
            }
        });
    }

    /// # Safety
    /// Each row has the samples, lies apart from the others, and has no other use.
    pub(crate) unsafe fn run(&self) {
        let Survivors { samples, settings, .. } = *self.survivors;
        let words = self.survivors.words();
        self.for_each_piece(|row, piece, room| {
            let kernel = with_width!(row.width, WIDTH => settings.tier.instance::<CloseGaps<WIDTH>>());
            let direct = row.at(piece.destination + piece.waiters);
            for (numbers, to) in [(&piece.waiting, room), (&piece.direct, direct)] {
                let first = numbers.start * WORD_BITS;
                let from = Row { data: row.at(first), ..row };
                // SAFETY: the room has space for the waiters and for junk. The others go no lower than the piece's
                // start, and no higher than where they are.
                unsafe {
                    kernel(&Gaps { to, from, words: &words[numbers.clone()], count: samples.saturating_sub(first) })
                };
            }
        });
        if self.pieces.len() > 1 {
            // SAFETY: all pieces have been read, and each has its own destination.
            self.for_each_piece(|row, piece, room| unsafe {
                row.at(piece.destination).copy_from_nonoverlapping(room, piece.waiters * row.width);
            });
        }
    }
}

/// Words for the first of `count` elements.
struct Gaps {
    to: *mut u8,
    from: Row,
    words: *const [u64],
    count: usize,
}

struct CloseGaps<const WIDTH: usize>;

impl<const WIDTH: usize> Kernel for CloseGaps<WIDTH> {
    type Args = Gaps;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Gaps { mut to, from, words, count }: &Gaps) {
        let width = known_or::<WIDTH>(from.width);
        // SAFETY: the words outlive the call, and the caller has checked `to` as `close_gaps` asks.
        unsafe {
            for (number, &word) in (*words).iter().enumerate() {
                let first = number * WORD_BITS;
                let block = from.data.add(first * width);
                // Samples before the first gap are not written at all.
                to = match to == block && word == u64::MAX {
                    true => to.add(WORD_BITS * width),
                    false => close_gaps::<V, WIDTH>(to, block, word, count - first, width),
                };
            }
        }
    }
}

/// Moves a range of each row's samples so that it starts at `to`.
///
/// # Safety
/// Each row has room for both ranges, lies apart from the others, and has no other use.
pub(crate) unsafe fn shift_rows(rows: &[Row], samples: Range<usize>, to: usize) {
    let sample_bytes: usize = rows.iter().map(|row| row.width).sum();
    let settings = Settings::for_traffic(2 * sample_bytes * samples.len(), false);
    split(rows.len(), settings.crew(rows.len()).one_by_one(rows.len()), &|_, numbers| {
        for row in &rows[numbers] {
            // SAFETY: both ranges lie in the row, which this thread has to itself.
            unsafe { row.at(to).copy_from(row.at(samples.start), samples.len() * row.width) };
        }
    });
}
