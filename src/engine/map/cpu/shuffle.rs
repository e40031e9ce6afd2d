//! Vector kernels that swap the two axes of a matrix of 1- to 16-byte elements.
//!
//! All rest on one fact. Take `M` vectors as one list of `T` elements and zip vector `i` with vector `i + M / 2`:
//! the element at `x` moves to `2x mod (T - 1)`. Transposing rows of `N` elements into `N` rows of `G` moves `x` to
//! `Gx mod (T - 1)`. So if `G` is a power of two, `log2(G)` rounds of zips de-interleave any number of components,
//! and as many rounds of unzips interleave them. A square block is the case `N = G`.
//!
//! A matrix that is not a whole number of blocks ends with a block that overlaps the one before it.

use std::marker::PhantomData;

use super::lookahead::Progress;
use super::matrices::{Matrices, Shape};
use crate::engine::simd::{Baseline, Instance, Kernel, LANE, Tier, Vector, unrolled};
use crate::engine::tuning::{CONFLICT_PITCH, PACE_BYTES};

/// Element `j` of source line `i` becomes element `i` of destination line `j`. Lines are contiguous.
#[derive(Clone, Copy)]
struct Swap {
    dst: *mut u8,
    dst_pitch: isize,
    src: *const u8,
    src_pitch: isize,
    lines: usize,
    length: usize,
    progress: Progress,
}

/// A kernel for matrices of this shape, if there is one.
///
/// No kernel reads between the cells, since another thread may be writing there.
#[inline(always)]
pub(super) fn select(shape: Shape, tier: Tier) -> Option<Instance<Matrices>> {
    let Shape { columns, rows, cell, .. } = shape;
    if columns.dst != cell as isize || rows.src != cell as isize {
        return None;
    }
    macro_rules! for_size {
        ($size:literal: $($components:literal)*) => {{
            let side = LANE / $size;
            $(
                let item = $components * $size;
                if rows.extent == $components && columns.src == item && columns.extent >= 2 * tier.lanes() * side {
                    return Some(tier.instance::<Each<Regroup<$size, $components, false>>>());
                }
                if columns.extent == $components && rows.dst == item && rows.extent >= 2 * tier.lanes() * side {
                    return Some(tier.instance::<Each<Regroup<$size, $components, true>>>());
                }
            )*
            (columns.extent >= side && rows.extent >= side).then(|| tier.instance::<Each<Transpose<$size>>>())
        }};
    }
    match cell {
        1 => for_size!(1: 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
        2 => for_size!(2: 2 3 4 5 6 7 8),
        4 => for_size!(4: 2 3 4),
        8 => for_size!(8: 2),
        16 => for_size!(16:),
        _ => None,
    }
}

/// Runs a kernel on each matrix of a batch.
struct Each<K>(PhantomData<K>);

impl<K: Kernel<Args = Swap>> Kernel for Each<K> {
    type Args = Matrices;

    #[inline(always)]
    unsafe fn run<V: Vector>(&Matrices { dst, src, shape, progress }: &Matrices) {
        let Shape { columns, rows, batch, .. } = shape;
        for index in 0..batch.extent as isize {
            let swap = Swap {
                dst: dst.wrapping_offset(index * batch.dst),
                dst_pitch: rows.dst,
                src: src.wrapping_offset(index * batch.src),
                src_pitch: columns.src,
                lines: columns.extent,
                length: rows.extent,
                progress,
            };
            // SAFETY: this matrix is one of the batch.
            unsafe { K::run::<V>(&swap) }
        }
    }
}

/// The starts of blocks of `block` that cover `0..extent`, where `extent >= block`.
#[inline(always)]
fn starts(extent: usize, block: usize) -> impl Iterator<Item = usize> {
    (0..extent.div_ceil(block)).map(move |index| (index * block).min(extent - block))
}

/// Room for the most vectors that a kernel holds. Unused entries cost nothing once the loops are unrolled.
type Registers<V> = [V; 30];

macro_rules! for_registers {
    ($index:ident < $count:expr, $body:block) => {
        unrolled!($index < $count, $body; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29)
    };
}

#[inline(always)]
unsafe fn registers<V: Vector>() -> Registers<V> {
    // SAFETY: zero is a valid vector.
    unsafe { std::mem::zeroed() }
}

/// Runs rounds of zips or of unzips over the first `$count` vectors.
macro_rules! shuffle {
    ($vectors:ident, $step:ident, $count:expr, $rounds:expr) => {
        unrolled!(_round < $rounds, {
            let mut next = registers::<V>();
            unrolled!(i < $count / 2, { shuffle!($step, $vectors, next, i, i + $count / 2) }; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14);
            $vectors = next;
        }; 0 1 2 3 4)
    };
    (zip, $from:ident, $to:ident, $low:expr, $high:expr) => {
        [$to[2 * $low], $to[2 * $low + 1]] = $from[$low].zip::<SIZE>($from[$high])
    };
    (unzip, $from:ident, $to:ident, $low:expr, $high:expr) => {
        [$to[$low], $to[$high]] = $from[2 * $low].unzip::<SIZE>($from[2 * $low + 1])
    };
}

/// For at least a lane's worth of elements in both directions.
struct Transpose<const SIZE: usize>;

impl<const SIZE: usize> Kernel for Transpose<SIZE> {
    type Args = Swap;

    #[inline(always)]
    unsafe fn run<V: Vector>(swap: &Swap) {
        // SAFETY: `select` has seen that the matrix holds a block of one lane.
        unsafe {
            if !Self::try_with::<V>(swap) && !Self::try_with::<V::Half>(swap) {
                Self::whole_loads::<Baseline>(swap);
            }
        }
    }
}

impl<const SIZE: usize> Transpose<SIZE> {
    const SIDE: usize = LANE / SIZE;

    /// Uses the best form whose block the matrix holds, if there is one. Stores are scarcer than loads, but whole
    /// stores alone return to each source line several times, which fails if those lines evict each other.
    #[inline(always)]
    unsafe fn try_with<V: Vector>(swap: &Swap) -> bool {
        let wide = V::BYTES / SIZE;
        let (many_lines, long_lines) = (swap.lines >= wide, swap.length >= wide);
        let covered = swap.lines.next_multiple_of(wide) * swap.length.next_multiple_of(wide);
        let conflicts = swap.src_pitch.unsigned_abs().is_multiple_of(CONFLICT_PITCH);
        // SAFETY: each form is used only where the matrix holds its block.
        unsafe {
            match (many_lines, long_lines) {
                _ if const { V::LANES == 1 } => return false,
                // The last block in each direction overlaps, which in a small matrix repeats most of the work.
                (true, true) if V::LANES > 2 && 2 * covered > 3 * swap.lines * swap.length => return false,
                (true, true) if const { V::BYTES / SIZE <= 16 } => Self::squares::<V>(swap),
                (true, true) if conflicts => Self::whole_loads::<V>(swap),
                (true, _) => Self::whole_stores::<V>(swap),
                (false, true) => Self::whole_loads::<V>(swap),
                (false, false) => return false,
            }
        }
        true
    }

    /// Where the block at source line `i` and element `j` starts, in the destination and in the source.
    #[inline(always)]
    fn corner(swap: &Swap, i: usize, j: usize) -> (*mut u8, *const u8) {
        let dst = swap.dst.wrapping_offset(j as isize * swap.dst_pitch).wrapping_add(i * SIZE);
        let src = swap.src.wrapping_offset(i as isize * swap.src_pitch).wrapping_add(j * SIZE);
        (dst, src)
    }

    /// Loads a lane's worth of lines, and transposes each lane.
    #[inline(always)]
    unsafe fn turned<V: Vector>(src: *const u8, pitch: isize) -> Registers<V> {
        // SAFETY: the caller has a vector's bytes in each of these lines.
        unsafe {
            let mut vectors = registers::<V>();
            unrolled!(k < Self::SIDE, { vectors[k] = V::load(src.offset(k as isize * pitch)) });
            shuffle!(vectors, zip, Self::SIDE, Self::SIDE.ilog2());
            vectors
        }
    }

    /// Whole loads and whole stores, for a square that fits the registers.
    #[inline(always)]
    unsafe fn squares<V: Vector>(swap: &Swap) {
        let Swap { dst_pitch, src_pitch, lines, length, .. } = *swap;
        for i in starts(lines, V::LANES * Self::SIDE) {
            // SAFETY: the lookahead outlives the kernel.
            unsafe { swap.progress.report(V::BYTES * length) };
            for j in starts(length, V::LANES * Self::SIDE) {
                let (dst, src) = Self::corner(swap, i, j);
                // SAFETY: the block lies within the matrix.
                unsafe {
                    let mut groups = [registers::<V>(); 4];
                    unrolled!(lane < V::LANES, {
                        groups[lane] = Self::turned::<V>(src.offset((lane * Self::SIDE) as isize * src_pitch), src_pitch)
                    }; 0 1 2 3);
                    unrolled!(k < Self::SIDE, {
                        let swapped = V::swap_lanes([groups[0][k], groups[1][k], groups[2][k], groups[3][k]]);
                        unrolled!(lane < V::LANES, {
                            swapped[lane].store(dst.offset((lane * Self::SIDE + k) as isize * dst_pitch))
                        }; 0 1 2 3);
                    }; 0 1 2 3 4 5 6 7);
                }
            }
        }
    }

    /// Each lane takes its own source lines, so that a vector ends as a piece of one destination line.
    #[inline(always)]
    unsafe fn whole_stores<V: Vector>(swap: &Swap) {
        let Swap { dst_pitch, src_pitch, lines, length, .. } = *swap;
        for i in starts(lines, V::LANES * Self::SIDE) {
            // SAFETY: the lookahead outlives the kernel.
            unsafe { swap.progress.report(V::BYTES * length) };
            for j in starts(length, Self::SIDE) {
                let (dst, src) = Self::corner(swap, i, j);
                // SAFETY: the block lies within the matrix.
                unsafe {
                    let mut vectors = registers::<V>();
                    unrolled!(k < Self::SIDE, {
                        vectors[k] = V::load_lanes(|lane| src.offset((lane * Self::SIDE + k) as isize * src_pitch))
                    });
                    shuffle!(vectors, zip, Self::SIDE, Self::SIDE.ilog2());
                    unrolled!(k < Self::SIDE, { vectors[k].store(dst.offset(k as isize * dst_pitch)) });
                }
            }
        }
    }

    /// A vector starts as a piece of one source line, and each lane goes to its own destination lines.
    #[inline(always)]
    unsafe fn whole_loads<V: Vector>(swap: &Swap) {
        let Swap { dst_pitch, src_pitch, lines, length, .. } = *swap;
        for i in starts(lines, Self::SIDE) {
            // SAFETY: the lookahead outlives the kernel.
            unsafe { swap.progress.report(LANE * length) };
            for j in starts(length, V::LANES * Self::SIDE) {
                let (dst, src) = Self::corner(swap, i, j);
                // SAFETY: the block lies within the matrix.
                unsafe {
                    let vectors = Self::turned::<V>(src, src_pitch);
                    unrolled!(k < Self::SIDE, {
                        vectors[k].store_lanes(|lane| dst.offset((lane * Self::SIDE + k) as isize * dst_pitch))
                    });
                }
            }
        }
    }
}

/// The geometry of a block of items with `N` components. A round needs an even number of vectors, so for an odd `N`
/// a block has two halves, and two vectors for each component.
struct Items<V, const SIZE: usize, const N: usize>(V);

impl<V: Vector, const SIZE: usize, const N: usize> Items<V, SIZE, N> {
    const HALVES: usize = 1 + N % 2;
    const VECTORS: usize = Self::HALVES * N;
    const COUNT: usize = Self::HALVES * V::BYTES / SIZE;
    const ROUNDS: u32 = (Self::HALVES * LANE / SIZE).ilog2();

    /// Where a lane of vector `index` lies among the interleaved bytes.
    #[inline(always)]
    fn interleaved(index: usize, lane: usize) -> usize {
        index / N * N * V::BYTES + (lane * N + index % N) * LANE
    }

    /// Where vector `index` lies among the components.
    #[inline(always)]
    fn planar(index: usize, pitch: isize) -> isize {
        (index / Self::HALVES) as isize * pitch + (index % Self::HALVES * V::BYTES) as isize
    }

    /// Small blocks are reported several at a time.
    #[inline(always)]
    unsafe fn report(swap: &Swap, block: usize) {
        let block_bytes = Self::VECTORS * V::BYTES;
        let together = (PACE_BYTES / block_bytes).next_power_of_two();
        if block.is_multiple_of(together) {
            // SAFETY: the lookahead outlives the kernel.
            unsafe { swap.progress.report(together * block_bytes) };
        }
    }

    #[inline(always)]
    unsafe fn deinterleave(swap: &Swap) {
        let Swap { dst, dst_pitch, src, lines, .. } = *swap;
        for (block, item) in starts(lines, Self::COUNT).enumerate() {
            // SAFETY: the block lies within the matrix.
            unsafe {
                Self::report(swap, block);
                let (dst, src, mut vectors) = (dst.add(item * SIZE), src.add(item * N * SIZE), registers::<V>());
                for_registers!(index < Self::VECTORS, {
                    vectors[index] = V::load_lanes(|lane| src.add(Self::interleaved(index, lane)))
                });
                shuffle!(vectors, zip, Self::VECTORS, Self::ROUNDS);
                for_registers!(index < Self::VECTORS, {
                    vectors[index].store(dst.offset(Self::planar(index, dst_pitch)))
                });
            }
        }
    }

    #[inline(always)]
    unsafe fn interleave(swap: &Swap) {
        let Swap { dst, src, src_pitch, length, .. } = *swap;
        for (block, item) in starts(length, Self::COUNT).enumerate() {
            // SAFETY: the block lies within the matrix.
            unsafe {
                Self::report(swap, block);
                let (dst, src, mut vectors) = (dst.add(item * N * SIZE), src.add(item * SIZE), registers::<V>());
                for_registers!(index < Self::VECTORS, {
                    vectors[index] = V::load(src.offset(Self::planar(index, src_pitch)))
                });
                if const { N.is_power_of_two() } {
                    shuffle!(vectors, zip, N, N.ilog2());
                } else {
                    shuffle!(vectors, unzip, Self::VECTORS, Self::ROUNDS);
                }
                for_registers!(index < Self::VECTORS, {
                    vectors[index].store_lanes(|lane| dst.add(Self::interleaved(index, lane)))
                });
            }
        }
    }
}

/// Struct of arrays to array of structs if it `JOINS`, and else back, for items of `N` components that fit a lane.
struct Regroup<const SIZE: usize, const N: usize, const JOINS: bool>;

impl<const SIZE: usize, const N: usize, const JOINS: bool> Kernel for Regroup<SIZE, N, JOINS> {
    type Args = Swap;

    #[inline(always)]
    unsafe fn run<V: Vector>(swap: &Swap) {
        // SAFETY: `select` has seen that there is a whole block.
        unsafe { if JOINS { Items::<V, SIZE, N>::interleave(swap) } else { Items::<V, SIZE, N>::deinterleave(swap) } }
    }
}

/// Regroups `count` items of `N` bytes, which is at least one vector of them, or two if `N` is odd.
///
/// # Safety
/// The CPU has `V`'s instructions. One side has the items, and the other `N` planes that are `pitch` apart.
#[inline(always)]
pub(super) unsafe fn regroup_bytes<V: Vector, const N: usize, const JOINS: bool>(
    dst: *mut u8,
    src: *const u8,
    pitch: isize,
    count: usize,
) {
    let swap = Swap {
        dst,
        dst_pitch: pitch,
        src,
        src_pitch: pitch,
        lines: count,
        length: count,
        progress: Progress::UNWATCHED,
    };
    // SAFETY: there is a whole block, and each direction uses only the pitch of its planes.
    unsafe { Regroup::<1, N, JOINS>::run::<V>(&swap) }
}
