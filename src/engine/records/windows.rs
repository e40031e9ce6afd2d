//! Moves neighbouring numbers of a record together.
//!
//! Lanes of one width that follow each other make a *window* of up to 16 bytes. The windows of several records are
//! transposed in registers, so a 48-byte record costs four loads or stores and not eight. Large columns are written past
//! the cache straight from there, a whole line at a time.

use super::job::{Direction, Lane};
use crate::engine::simd::{CACHE_LINE, Instance, Kernel, LANE, Tier, Vector, load_columns, turn};

/// The most lanes in a window, of the narrowest that is taken.
const MOST_LANES: usize = LANE / 2;

#[derive(Clone, Copy)]
pub(super) struct RecordWindow {
    /// In the record.
    offset: usize,
    width: usize,
    lanes: usize,
    rows: [*mut u8; MOST_LANES],
}

/// A window in `count` records from sample `first` on. They fill whole cache lines of each row.
pub(super) struct WindowBlock {
    pub window: *const RecordWindow,
    pub records: *mut u8,
    pub size: usize,
    pub first: usize,
    pub count: usize,
}

impl RecordWindow {
    /// The window that starts with the first of these lanes, if it is worth one. Padding is never written, so on the way
    /// to records it must be full. On the other way it reads 16 bytes in any case.
    pub(super) fn of(lanes: &[Lane], direction: Direction) -> Option<Self> {
        let (offset, width) = (lanes[0].offset, lanes[0].stored_bytes);
        let joins = |&(number, lane): &(usize, &Lane)| {
            let is_plain = lane.cast.is_none() && !lane.swapped && lane.step == width as isize;
            is_plain && lane.stored_bytes == width && lane.offset == offset + number * width
        };
        let count = lanes.iter().take(LANE / width).enumerate().take_while(joins).count();
        let fewest_bytes = if direction == Direction::ToRecords { LANE } else { LANE / 2 };
        let rows = std::array::from_fn(|number| lanes[number.min(count.max(1) - 1)].row);
        (width > 1 && count * width >= fewest_bytes).then_some(Self { offset, width, lanes: count, rows })
    }

    pub(super) fn lanes(&self) -> usize {
        self.lanes
    }

    /// Stores bypass the cache only if that is asked for, and each row has a line that starts at sample `first`.
    pub(super) fn kernel(&self, direction: Direction, tier: Tier, bypass: bool, first: usize) -> Instance<WindowBlock> {
        let bypass = bypass && self.rows.iter().all(|row| (row.addr() + first * self.width).is_multiple_of(CACHE_LINE));
        macro_rules! of_width {
            ($width:literal) => {
                match direction {
                    Direction::ToRecords => tier.instance::<PackWindow<$width>>(),
                    Direction::ToColumns if bypass => tier.instance::<UnpackWindow<$width, true>>(),
                    Direction::ToColumns => tier.instance::<UnpackWindow<$width, false>>(),
                }
            };
        }
        match self.width {
            2 => of_width!(2),
            4 => of_width!(4),
            _ => of_width!(8),
        }
    }
}

struct UnpackWindow<const WIDTH: usize, const BYPASS: bool>;

impl<const WIDTH: usize, const BYPASS: bool> Kernel for UnpackWindow<WIDTH, BYPASS> {
    type Args = WindowBlock;

    #[inline(always)]
    unsafe fn run<V: Vector>(&WindowBlock { window, records, size, first, count }: &WindowBlock) {
        let (per_line, per_vector) = (CACHE_LINE / WIDTH, V::BYTES / WIDTH);
        // SAFETY: the window outlives the call, 16 bytes can be read at it in each record, and the rows have the samples.
        unsafe {
            let RecordWindow { offset, lanes, rows, .. } = *window;
            for record in (0..count / per_line).map(|line| line * per_line) {
                let mut parts = [[std::mem::zeroed::<V>(); LANE]; CACHE_LINE / LANE];
                for (part, columns) in parts.iter_mut().enumerate().take(CACHE_LINE / V::BYTES) {
                    *columns = load_columns::<V, WIDTH>(
                        records.add((record + part * per_vector) * size + offset),
                        size as isize,
                    );
                }
                for (lane, row) in rows.iter().enumerate().take(LANE / WIDTH) {
                    if lane >= lanes {
                        break;
                    }
                    for (part, columns) in parts.iter().enumerate().take(CACHE_LINE / V::BYTES) {
                        let to = row.add((first + record) * WIDTH + part * V::BYTES);
                        if BYPASS { columns[lane].store_past_cache(to) } else { columns[lane].store(to) }
                    }
                }
            }
        }
    }
}

struct PackWindow<const WIDTH: usize>;

impl<const WIDTH: usize> Kernel for PackWindow<WIDTH> {
    type Args = WindowBlock;

    #[inline(always)]
    unsafe fn run<V: Vector>(&WindowBlock { window, records, size, first, count }: &WindowBlock) {
        let (side, per_vector) = (LANE / WIDTH, V::BYTES / WIDTH);
        // SAFETY: the window outlives the call and is full, and the rows have the samples.
        unsafe {
            let RecordWindow { offset, rows, .. } = *window;
            for record in (0..count / per_vector).map(|vector| vector * per_vector) {
                let mut vectors = [std::mem::zeroed::<V>(); LANE];
                (0..side).for_each(|lane| vectors[lane] = V::load(rows[lane].add((first + record) * WIDTH)));
                let fields = records.add(record * size + offset);
                for (number, vector) in turn::<V, WIDTH>(vectors).into_iter().enumerate().take(side) {
                    vector.store_lanes(|lane| fields.add((lane * side + number) * size));
                }
            }
        }
    }
}
