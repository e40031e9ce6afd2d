//! Lists on the host: their entries, their memory, and how they are cut for the threads.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::OnceLock;

use super::simd::Tier;
use super::tuning::Settings;
use crate::error::{Result, checked_size};
use crate::memory::Scratch;
use crate::threads::{Crew, DefaultFloatMode, split};

/// A 32- or 64-bit entry of a list, as unsigned.
pub(super) trait Position: Copy + Into<u64> + Send + Sync + 'static {
    fn new(value: usize) -> Self;

    #[inline(always)]
    fn get(self) -> usize {
        self.into() as usize
    }
}

macro_rules! positions {
    ($($type:ty),+) => {$(
        impl Position for $type {
            #[inline(always)]
            fn new(value: usize) -> Self {
                value as Self
            }
        }
    )+};
}

positions!(u32, u64);

/// # Safety
/// There are `count` aligned values at `data`, which nothing writes for `'a`. It may be null if there are none.
pub(super) unsafe fn values<'a, T>(data: *const u8, count: usize) -> &'a [T] {
    // SAFETY: there are values, so the pointer is not null; the caller vouches for them.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), count) } }
}

/// A list, cut for the threads.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    length: usize,
    pub count: usize,
    pub tier: Tier,
    crew: Crew,
}

impl Parts {
    /// Each entry costs as much as `traffic` bytes of a copy, and each part as much as `overhead` entries.
    pub(super) fn new(length: usize, traffic: usize, overhead: usize) -> Self {
        Self::within(Settings::for_traffic(length.saturating_mul(traffic), false), length, overhead)
    }

    /// For one step of a job that has these settings.
    pub(super) fn within(settings: Settings, length: usize, overhead: usize) -> Self {
        let count = settings.crew(length / overhead.max(1)).threads;
        Self { length, count, tier: settings.tier, crew: settings.crew(count) }
    }

    pub(super) fn range(self, part: usize) -> Range<usize> {
        let step = self.length.div_ceil(self.count);
        self.length.min(part * step)..self.length.min((part + 1) * step)
    }

    /// Calls `work` with the number and the entries of each part.
    pub(super) fn for_each(self, work: impl Fn(usize, Range<usize>) + Sync) {
        let _mode = DefaultFloatMode::enter();
        split(self.count, self.crew, &|_, parts| parts.for_each(|part| work(part, self.range(part))));
    }

    /// The same, with what each call returns.
    pub(super) fn map<T: Send + Sync>(self, work: impl Fn(usize, Range<usize>) -> T + Sync) -> Vec<T> {
        let results: Vec<_> = (0..self.count).map(|_| OnceLock::new()).collect();
        self.for_each(|part, entries| _ = results[part].set(work(part, entries)));
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}

/// Uninitialised values in scratch memory, which threads share by pointer.
pub(super) struct ScratchList<T>(Scratch<'static>, PhantomData<fn() -> T>);

impl<T> ScratchList<T> {
    pub(super) fn new(count: usize) -> Result<Self> {
        Ok(Self(Scratch::on_host(checked_size(&[count, size_of::<T>()])?)?, PhantomData))
    }

    #[inline(always)]
    pub(super) fn at(&self, index: usize) -> *mut T {
        self.0.data().cast::<T>().wrapping_add(index)
    }
}

/// One component of one column in host memory: adjacent elements of `width` bytes.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub data: *mut u8,
    pub width: usize,
}

// SAFETY: it is an address. Each job says which of its threads has which elements.
unsafe impl Sync for Row {}

impl Row {
    #[inline(always)]
    pub(crate) fn at(self, index: usize) -> *mut u8 {
        self.data.wrapping_add(index * self.width)
    }

    /// # Safety
    /// It is an aligned list of 4- or 8-byte integers with this entry, which no other thread uses.
    #[inline(always)]
    pub(super) unsafe fn set_position(self, index: usize, position: usize) {
        // SAFETY: the entry has this width.
        unsafe {
            match self.width {
                4 => self.data.cast::<u32>().add(index).write(position as u32),
                _ => self.data.cast::<u64>().add(index).write(position as u64),
            }
        }
    }
}

/// Evaluates `$body` with `$constant` as the width, or as 0 if that is no usual one.
macro_rules! with_width {
    ($width:expr, $constant:ident => $body:expr) => {
        with_width!($width, $constant => $body; 1 2 4 8 16)
    };
    ($width:expr, $constant:ident => $body:expr; $($usual:literal)+) => {
        match $width {
            $($usual => {
                const $constant: usize = $usual;
                $body
            })+
            _ => {
                const $constant: usize = 0;
                $body
            }
        }
    };
}

pub(super) use with_width;

/// The width that [`with_width`] has named, or else the one that it was given.
#[inline(always)]
pub(super) const fn known_or<const WIDTH: usize>(width: usize) -> usize {
    if WIDTH == 0 { width } else { WIDTH }
}

/// The width of the widest row; 1 if there is none.
pub(super) fn widest(rows: &[Row]) -> usize {
    rows.iter().map(|row| row.width).max().unwrap_or(1)
}

/// Copies the elements at these places of `from` to `to`, one after another.
///
/// # Safety
/// `from` has the places, and `to` has room that lies apart from it.
pub(super) unsafe fn gather<const WIDTH: usize, P: Copy + Into<u64>>(to: *mut u8, from: Row, places: &[P]) {
    let width = known_or::<WIDTH>(from.width);
    // SAFETY: each call below names a place of the list, and its own part of the room.
    let copy = |to: *mut u8, place: P| unsafe {
        to.copy_from_nonoverlapping(from.data.add(place.into() as usize * width), width);
    };
    let (eights, rest) = places.as_chunks::<8>();
    let mut next = to;
    for eight in eights {
        (0..8).for_each(|entry| copy(next.wrapping_add(entry * width), eight[entry]));
        next = next.wrapping_add(8 * width);
    }
    rest.iter().enumerate().for_each(|(entry, &place)| copy(next.wrapping_add(entry * width), place));
}

/// Calls `visit` for each number, four in a step, for work that costs little more than a loop does.
#[inline(always)]
pub(super) fn for_each_in_fours(numbers: Range<usize>, mut visit: impl FnMut(usize)) {
    let mut next = numbers.start;
    for _ in 0..numbers.len() / 4 {
        visit(next);
        visit(next + 1);
        visit(next + 2);
        visit(next + 3);
        next += 4;
    }
    (next..numbers.end).for_each(visit);
}
