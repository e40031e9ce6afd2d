//! One thread's pieces of a flow, on their way through two stages and past the cache.
//!
//! A piece is put together in one stage. Between the steps of that, the rows of the piece before it (for a join, its
//! lines) are written out of the other, whose stores have settled by then. All stores leave the processor in order, so the
//! steps must be short: a long burst that bypasses the cache would hold up those to the stage, and the other way round.
//!
//! Only whole lines bypass the cache. A row that ends within one *carries* it to the front of the row that continues it.

use std::ptr::{copy_nonoverlapping, null_mut};

use crate::engine::layout::{Flow, Loop, Pointers};
use crate::engine::number::{Operation, Program};
use crate::engine::simd::{CACHE_LINE, Tier, Vector, write_line};

/// What the threads of one call share.
#[derive(Clone, Copy)]
pub(crate) struct FlowJob<'a> {
    pub flow: &'a Flow,
    /// None for a copy.
    pub program: Option<&'a Program>,
    pub operation: Operation,
    pub tier: Tier,
    /// Where the nest's loops start.
    pub origins: Pointers,
}

/// Some items in some planes, at these addresses.
#[derive(Clone, Copy)]
pub(super) struct FlowPiece {
    pub pointers: Pointers,
    pub items: usize,
    pub planes: usize,
}

/// Rows that each have room for a carried line in front.
#[derive(Clone, Copy)]
pub(super) struct StageRows {
    pub first: *mut u8,
    pub pitch: usize,
}

impl StageRows {
    /// For the longest row of such cells, and a vector of junk after it. An odd number of lines spreads the rows over the
    /// cache's sets.
    pub(super) fn pitch_for(flow: &Flow, cell: usize) -> usize {
        let cells = 2 * flow.piece_items * flow.piece_planes / flow.rows(flow.piece_planes);
        ((2 + (cells * cell).div_ceil(CACHE_LINE)) | 1) * CACHE_LINE
    }

    pub(super) fn bytes(flow: &Flow, cell: usize) -> usize {
        flow.rows(flow.piece_planes) * Self::pitch_for(flow, cell)
    }

    pub(super) fn at(memory: *mut u8, flow: &Flow, cell: usize) -> Self {
        Self { first: memory.wrapping_add(CACHE_LINE), pitch: Self::pitch_for(flow, cell) }
    }

    #[inline(always)]
    pub(super) fn row(self, number: usize) -> *mut u8 {
        self.first.wrapping_add(number * self.pitch)
    }
}

/// A way to put pieces together.
pub(super) trait Filler {
    /// Whether it joins, if that is the same for all its flows. It then takes one line of each plane in a step.
    const JOINS: Option<bool>;
    /// Whether it has a [`Self::stream`].
    const STREAMS: bool = false;

    /// `spare` has room for a stage of the input's cells.
    fn new(job: FlowJob<'_>, spare: *mut u8) -> Self;

    /// Calls `fetch` with the first item and the length of each step before it, and pays `drain` for what it has made.
    ///
    /// # Safety
    /// The CPU has `V`'s instructions, the piece is one of the job's, and the drain may be paid.
    unsafe fn fill<V: Vector>(
        &self,
        piece: FlowPiece,
        stage: StageRows,
        drain: &mut Drain,
        fetch: impl FnMut(usize, usize),
    );

    /// Writes a piece of any length, and its repeats along a loop, past the cache with no stage. False if its steps do not
    /// make whole lines of the output, and then it has done nothing.
    ///
    /// # Safety
    /// The CPU has `V`'s instructions, and all the repeats lie within the job, and are this thread's.
    #[inline(always)]
    unsafe fn stream<V: Vector>(&self, _piece: FlowPiece, _repeats: Loop) -> bool {
        false
    }
}

/// The rows of a piece in a stage that are still to be written.
#[derive(Default)]
pub(super) struct Drain {
    /// Of the next row, and the steps to the one after.
    dst: *mut u8,
    src: *const u8,
    dst_pitch: isize,
    src_pitch: usize,
    rows: usize,
    bytes: usize,
    /// What has been made since a row was written.
    credit: usize,
    /// Whether a line has been carried to the front of each row.
    pub continues: bool,
    /// Where the next row carries its last line, and the step to the one after; null if nothing continues it.
    pub carry: *mut u8,
    pub carry_pitch: usize,
}

impl Drain {
    /// Whether a piece that starts there continues its rows, none of which has been written yet.
    #[inline(always)]
    pub(super) fn leads_to(&self, dst: *mut u8) -> bool {
        self.dst.wrapping_add(self.bytes) == dst
    }

    /// Writes what is left, and takes on a piece that has been put together.
    ///
    /// # Safety
    /// As for [`Self::pay`].
    #[inline(always)]
    pub(super) unsafe fn replace<V: Vector>(
        &mut self,
        dst: *mut u8,
        dst_pitch: isize,
        stage: StageRows,
        rows: usize,
        bytes: usize,
    ) {
        // SAFETY: the caller vouches for the rows.
        unsafe { self.empty::<V>() };
        let (src, src_pitch) = (stage.first, stage.pitch);
        *self = Self {
            dst,
            src,
            dst_pitch,
            src_pitch,
            rows,
            bytes,
            credit: 0,
            continues: false,
            carry: null_mut(),
            carry_pitch: 0,
        };
    }

    /// # Safety
    /// As for [`Self::pay`].
    #[inline(always)]
    pub(super) unsafe fn empty<V: Vector>(&mut self) {
        while self.rows > 0 {
            // SAFETY: the caller vouches for the rows.
            unsafe { self.write_row::<V>() };
        }
    }

    /// Writes as many bytes as have been made, in whole rows.
    ///
    /// # Safety
    /// The CPU has `V`'s instructions. The rows have at least a line, and they and their carries are this thread's.
    #[inline(always)]
    pub(super) unsafe fn pay<V: Vector>(&mut self, bytes: usize) {
        self.credit += bytes;
        while self.credit >= self.bytes && self.rows > 0 {
            self.credit -= self.bytes;
            // SAFETY: the caller vouches for the rows.
            unsafe { self.write_row::<V>() };
        }
    }

    /// Writes as many lines as have been made, where each piece is one row.
    ///
    /// # Safety
    /// As for [`Self::pay`].
    #[inline(always)]
    pub(super) unsafe fn pay_lines<V: Vector>(&mut self, lines: usize) {
        let bytes = lines * CACHE_LINE;
        // SAFETY: the row keeps a line, so all these lie within it, but for the bytes that were carried to its front.
        unsafe {
            if self.rows == 0 || !self.continues || self.bytes < bytes + CACHE_LINE {
                return self.empty::<V>();
            }
            let carried = self.dst.addr() % CACHE_LINE;
            for line in (0..lines).map(|line| line * CACHE_LINE) {
                write_line::<V>(self.dst.sub(carried).add(line), self.src.sub(carried).add(line));
            }
            self.dst = self.dst.add(bytes);
            self.src = self.src.add(bytes);
        }
        self.bytes -= bytes;
    }

    #[inline(always)]
    unsafe fn write_row<V: Vector>(&mut self) {
        let Self { dst, src, bytes, carry, .. } = *self;
        let mut line = -((dst.addr() % CACHE_LINE) as isize);
        let tail = (dst.addr() + bytes) % CACHE_LINE;
        // SAFETY: the lines lie within the row, but for the bytes that were carried to its front.
        unsafe {
            if !self.continues && line < 0 {
                line += CACHE_LINE as isize;
                copy_part_of_line(src, dst, line as usize);
            }
            while line < (bytes - tail) as isize {
                write_line::<V>(dst.offset(line), src.offset(line));
                line += CACHE_LINE as isize;
            }
            match (tail, carry.is_null()) {
                (0, _) => {}
                (_, true) => copy_part_of_line(src.add(bytes - tail), dst.add(bytes - tail), tail),
                (_, false) => copy_nonoverlapping(src.add(bytes - CACHE_LINE), carry, CACHE_LINE),
            }
        }
        self.rows -= 1;
        self.dst = dst.wrapping_offset(self.dst_pitch);
        self.src = src.wrapping_add(self.src_pitch);
        self.carry = carry.wrapping_add(self.carry_pitch);
    }
}

/// Out of the way of the loops around it, whose registers a call would cost.
#[cold]
#[inline(never)]
unsafe fn copy_part_of_line(src: *const u8, dst: *mut u8, bytes: usize) {
    // SAFETY: the caller vouches for the bytes, in a stage and in the output.
    unsafe { copy_nonoverlapping(src, dst, bytes) }
}
