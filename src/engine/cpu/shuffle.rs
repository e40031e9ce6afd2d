//! Vector kernels that swap the two axes of a matrix of 1- to 16-byte elements.
//!
//! All rest on one fact. Take `M` vectors as one list of `T` elements and zip vector `i` with vector `i + M / 2`:
//! the element at `x` moves to `2x mod (T - 1)`. Transposing rows of `N` elements into `N` rows of `G` moves `x` to
//! `Gx mod (T - 1)`. So if `G` is a power of two, `log2(G)` rounds of zips de-interleave any number of components,
//! and as many rounds of unzips interleave them. A square block is the case `N = G`.
//!
//! A matrix that is not a whole number of blocks ends with a block that overlaps the one before it.

use super::tier::{Instance, Kernel, Tier};
use super::tuning::CONFLICT_PITCH;
use super::vector::{Baseline, LANE, Vector};

/// Element `j` of source line `i` becomes element `i` of destination line `j`. Lines are contiguous.
#[derive(Clone, Copy)]
pub(super) struct Swap {
    pub dst: *mut u8,
    pub dst_pitch: isize,
    pub src: *const u8,
    pub src_pitch: isize,
    /// If not null, the offset of each source line, in place of the pitch.
    pub src_offsets: *const isize,
    pub lines: usize,
    pub length: usize,
}

/// The kernel for elements of `size` bytes, if the matrix has a shape that one of them takes.
pub(super) fn select(size: usize, swap: &Swap, tier: Tier) -> Option<Instance<Swap>> {
    macro_rules! for_size {
        ($size:literal: $($components:literal)*) => {{
            let (side, pitched) = (LANE / $size, swap.src_offsets.is_null());
            if swap.lines >= side && swap.length >= side {
                return Some(if pitched { tier.instance::<Transpose<$size, false>>() } else { tier.instance::<Transpose<$size, true>>() });
            }
            $(
                // The source items may have more components than are wanted, but then the last cannot be read whole.
                if pitched && swap.src_pitch == $components * $size && swap.length <= $components && swap.lines > 2 * side {
                    return Some(tier.instance::<Deinterleave<$size, $components>>());
                }
                if pitched && swap.dst_pitch == $components * $size && swap.lines == $components && swap.length >= 2 * side {
                    return Some(tier.instance::<Interleave<$size, $components>>());
                }
            )*
            None
        }};
    }
    match size {
        1 => for_size!(1: 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
        2 => for_size!(2: 2 3 4 5 6 7 8),
        4 => for_size!(4: 2 3 4),
        8 => for_size!(8: 2),
        16 => for_size!(16:),
        _ => None,
    }
}

/// The starts of blocks of `block` that cover `0..extent`, where `extent >= block`.
#[inline(always)]
fn starts(extent: usize, block: usize) -> impl Iterator<Item = usize> {
    (0..extent.div_ceil(block)).map(move |index| (index * block).min(extent - block))
}

/// `for $index in 0..$count`, written out so that an array of vectors stays in registers however long the loop is.
macro_rules! unrolled {
    ($index:ident < $count:expr, $body:block) => {
        unrolled!($index < $count, $body; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29)
    };
    ($index:ident < $count:expr, $body:block; $($value:literal)+) => {{$(
        if const { $value < $count } {
            let $index: usize = $value;
            $body
        }
    )+}};
}

/// Room for the most vectors that a kernel holds. Unused entries cost nothing once the loops are unrolled.
type Registers<V> = [V; 30];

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
struct Transpose<const SIZE: usize, const TABLE: bool>;

impl<const SIZE: usize, const TABLE: bool> Kernel for Transpose<SIZE, TABLE> {
    type Args = Swap;

    #[inline(always)]
    unsafe fn run<V: Vector>(swap: &Swap) {
        // Whole loads touch fewer source lines at once, and win unless their many destination lines conflict.
        let wide = V::BYTES / SIZE;
        // SAFETY: passed on from the caller; each form gets a matrix that holds one of its blocks.
        unsafe {
            if swap.lines >= wide
                && (swap.length < wide || swap.dst_pitch.unsigned_abs().is_multiple_of(CONFLICT_PITCH))
            {
                Self::whole_stores::<V>(swap);
            } else if swap.length >= wide {
                Self::whole_loads::<V>(swap);
            } else {
                Self::whole_loads::<Baseline>(swap);
            }
        }
    }
}

impl<const SIZE: usize, const TABLE: bool> Transpose<SIZE, TABLE> {
    const SIDE: usize = LANE / SIZE;

    #[inline(always)]
    unsafe fn line(swap: &Swap, index: usize) -> *const u8 {
        // SAFETY: the table has an entry for each line.
        let offset = if TABLE { unsafe { *swap.src_offsets.add(index) } } else { index as isize * swap.src_pitch };
        swap.src.wrapping_offset(offset)
    }

    /// Each lane takes its own source lines, so that a vector ends as a piece of one destination line.
    #[inline(always)]
    unsafe fn whole_stores<V: Vector>(swap: &Swap) {
        let (side, Swap { dst, dst_pitch, lines, length, .. }) = (Self::SIDE, *swap);
        for i in starts(lines, V::LANES * side) {
            for j in starts(length, side) {
                // SAFETY: the block lies within the matrix.
                unsafe {
                    let mut vectors = registers::<V>();
                    unrolled!(k < Self::SIDE, {
                        vectors[k] = V::load_lanes(|lane| Self::line(swap, i + lane * side + k).add(j * SIZE))
                    });
                    shuffle!(vectors, zip, Self::SIDE, Self::SIDE.ilog2());
                    unrolled!(k < Self::SIDE, {
                        vectors[k].store(dst.offset((j + k) as isize * dst_pitch).add(i * SIZE))
                    });
                }
            }
        }
    }

    /// A vector starts as a piece of one source line, and each lane goes to its own destination lines.
    #[inline(always)]
    unsafe fn whole_loads<V: Vector>(swap: &Swap) {
        let (side, Swap { dst, dst_pitch, lines, length, .. }) = (Self::SIDE, *swap);
        for i in starts(lines, side) {
            for j in starts(length, V::LANES * side) {
                // SAFETY: the block lies within the matrix.
                unsafe {
                    let mut vectors = registers::<V>();
                    unrolled!(k < Self::SIDE, { vectors[k] = V::load(Self::line(swap, i + k).add(j * SIZE)) });
                    shuffle!(vectors, zip, Self::SIDE, Self::SIDE.ilog2());
                    unrolled!(k < Self::SIDE, {
                        vectors[k]
                            .store_lanes(|lane| dst.offset((j + lane * side + k) as isize * dst_pitch).add(i * SIZE))
                    });
                }
            }
        }
    }
}

/// The geometry of a block of items with `N` components. A round needs an even number of vectors, so for an odd `N`
/// a block has two halves, and two vectors for each component.
struct Block<V, const SIZE: usize, const N: usize>(V);

impl<V: Vector, const SIZE: usize, const N: usize> Block<V, SIZE, N> {
    const HALVES: usize = 1 + N % 2;
    const VECTORS: usize = Self::HALVES * N;
    const ITEMS: usize = Self::HALVES * V::BYTES / SIZE;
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

    #[inline(always)]
    unsafe fn deinterleave(swap: &Swap, items: usize) {
        let Swap { dst, dst_pitch, src, length: wanted, .. } = *swap;
        for item in starts(items, Self::ITEMS) {
            // SAFETY: the block lies within the first `items` items.
            unsafe {
                let (dst, src, mut vectors) = (dst.add(item * SIZE), src.add(item * N * SIZE), registers::<V>());
                unrolled!(index < Self::VECTORS, {
                    vectors[index] = V::load_lanes(|lane| src.add(Self::interleaved(index, lane)))
                });
                shuffle!(vectors, zip, Self::VECTORS, Self::ROUNDS);
                unrolled!(index < Self::VECTORS, {
                    if index / Self::HALVES < wanted {
                        vectors[index].store(dst.offset(Self::planar(index, dst_pitch)));
                    }
                });
            }
        }
    }

    #[inline(always)]
    unsafe fn interleave(swap: &Swap) {
        let Swap { dst, src, src_pitch, length, .. } = *swap;
        for item in starts(length, Self::ITEMS) {
            // SAFETY: the block lies within the matrix.
            unsafe {
                let (dst, src, mut vectors) = (dst.add(item * N * SIZE), src.add(item * SIZE), registers::<V>());
                unrolled!(index < Self::VECTORS, {
                    vectors[index] = V::load(src.offset(Self::planar(index, src_pitch)))
                });
                if const { N.is_power_of_two() } {
                    shuffle!(vectors, zip, N, N.ilog2());
                } else {
                    shuffle!(vectors, unzip, Self::VECTORS, Self::ROUNDS);
                }
                unrolled!(index < Self::VECTORS, {
                    vectors[index].store_lanes(|lane| dst.add(Self::interleaved(index, lane)))
                });
            }
        }
    }
}

/// Array of structs to struct of arrays, for items of `N` components that do not fill a lane.
struct Deinterleave<const SIZE: usize, const N: usize>;

impl<const SIZE: usize, const N: usize> Kernel for Deinterleave<SIZE, N> {
    type Args = Swap;

    #[inline(always)]
    unsafe fn run<V: Vector>(swap: &Swap) {
        let whole = swap.lines - usize::from(swap.length < N);
        // SAFETY: passed on from the caller. Unwanted components lie between wanted ones, and are discarded.
        unsafe {
            if whole >= Block::<V, SIZE, N>::ITEMS {
                Block::<V, SIZE, N>::deinterleave(swap, whole);
                one_by_one::<SIZE>(swap, whole);
            } else {
                one_by_one::<SIZE>(swap, 0);
            }
        }
    }
}

/// Struct of arrays to array of structs, for items of `N` components that do not fill a lane.
struct Interleave<const SIZE: usize, const N: usize>;

impl<const SIZE: usize, const N: usize> Kernel for Interleave<SIZE, N> {
    type Args = Swap;

    #[inline(always)]
    unsafe fn run<V: Vector>(swap: &Swap) {
        // SAFETY: passed on from the caller.
        unsafe {
            if swap.length >= Block::<V, SIZE, N>::ITEMS {
                Block::<V, SIZE, N>::interleave(swap);
            } else {
                one_by_one::<SIZE>(swap, 0);
            }
        }
    }
}

/// Moves the source lines from `first` on.
#[inline(never)]
unsafe fn one_by_one<const SIZE: usize>(swap: &Swap, first: usize) {
    for i in first..swap.lines {
        for j in 0..swap.length {
            // SAFETY: the element lies within the matrix.
            unsafe {
                let from = swap.src.offset(i as isize * swap.src_pitch).add(j * SIZE);
                std::ptr::copy_nonoverlapping(from, swap.dst.offset(j as isize * swap.dst_pitch).add(i * SIZE), SIZE);
            }
        }
    }
}
