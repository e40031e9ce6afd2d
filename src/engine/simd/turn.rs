//! Transposes in registers. Each 16-byte lane of the vectors is a square of its own.

use super::vector::{LANE, Vector};

/// `for $index in 0..$count`, written out so that an array of vectors stays in registers however long the loop is.
macro_rules! unrolled {
    ($index:ident < $count:expr, $body:block) => {
        unrolled!($index < $count, $body; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($index:ident < $count:expr, $body:block; $($value:literal)+) => {{$(
        if const { $value < $count } {
            let $index: usize = $value;
            $body
        }
    )+}};
}

pub(crate) use unrolled;

/// Transposes the first `16 / SIZE` vectors, of elements of `SIZE` bytes. The others cost nothing.
///
/// # Safety
/// The CPU has `V`'s instructions.
#[inline(always)]
pub(crate) unsafe fn turn<V: Vector, const SIZE: usize>(mut vectors: [V; LANE]) -> [V; LANE] {
    unrolled!(_round < (LANE / SIZE).ilog2(), {
        let before = vectors;
        unrolled!(index < LANE / SIZE / 2, {
            // SAFETY: the CPU has the instructions.
            [vectors[2 * index], vectors[2 * index + 1]] = unsafe { before[index].zip::<SIZE>(before[index + LANE / SIZE / 2]) };
        }; 0 1 2 3 4 5 6 7);
    }; 0 1 2 3);
    vectors
}

/// Reads 16 bytes of each of as many lines as a vector has elements. Vector `k` is then their column `k`.
///
/// # Safety
/// The CPU has `V`'s instructions, and those bytes can be read.
#[inline(always)]
pub(crate) unsafe fn load_columns<V: Vector, const SIZE: usize>(first_line: *const u8, pitch: isize) -> [V; LANE] {
    // SAFETY: zero is a valid vector, and the caller vouches for the lines.
    unsafe {
        let mut vectors = [std::mem::zeroed::<V>(); LANE];
        unrolled!(index < LANE / SIZE, {
            vectors[index] = V::load_lanes(|lane| first_line.offset((lane * LANE / SIZE + index) as isize * pitch));
        });
        turn::<V, SIZE>(vectors)
    }
}
