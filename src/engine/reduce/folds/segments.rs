//! The kernel that folds many short segments of a row.

use super::rows::{end_step, joined, lifted};
use super::rules::{Blend, Fold};
use crate::engine::simd::{Aligned, Tier};

/// The most terms of a segment that the kernel takes, and the lanes that it deals them to.
pub(crate) const SHORT_SEGMENT: usize = 1024;
const SEGMENT_LANES: usize = 8;
const SEGMENT_BYTES: usize = SEGMENT_LANES * size_of::<u64>();

/// Segments of a row of `length` adjacent inputs, and where their totals go.
pub(crate) struct FoldSegments<'a> {
    pub totals: *mut u8,
    pub src: *const u8,
    pub length: usize,
    /// Where each starts, and then where the last ends.
    pub bounds: &'a [usize],
}

/// Copies the end of a row to the start of a vector, and zeroes the rest.
#[cold]
unsafe fn pad(vector: &mut Aligned<SEGMENT_BYTES>, src: *const u8, bytes: usize) -> *const u8 {
    let padded = vector.data();
    // SAFETY: the caller has so many bytes, which fit the vector.
    unsafe {
        padded.write_bytes(0, SEGMENT_BYTES);
        padded.copy_from_nonoverlapping(src, bytes);
    }
    padded
}

/// The total of `count` inputs. The row has `readable` from there on, so the last vector may read beyond the segment.
#[inline(always)]
unsafe fn fold_segment<F: Fold>(src: *const F::In, count: usize, readable: usize) -> F::Total {
    const N: usize = SEGMENT_LANES;
    /// A mask for the first lanes starts so many of them before the middle.
    static MASKS: [[u8; SEGMENT_BYTES]; 2] = [[u8::MAX; _], [0; _]];
    let whole = count.saturating_sub(1) / N * N;
    let rest = count - whole;
    let mut padded = Aligned::NEW;
    let mut lanes = [F::EMPTY; N];
    // SAFETY: each vector lies within the row, or is the padded copy of its end. The rest is at most `N`.
    unsafe {
        let mut last = src.wrapping_add(whole).cast();
        if readable - whole < N {
            last = pad(&mut padded, last, rest * size_of::<F::In>());
        }
        for vector in 0..whole / N {
            lanes = joined::<F, N>(lanes, lifted::<F, N>(src.add(vector * N).cast()));
            end_step();
        }
        let mask = MASKS.as_ptr().add(1).cast::<F::Total>().sub(rest).cast::<[F::Total; N]>().read_unaligned();
        let terms = lifted::<F, N>(last);
        for lane in 0..N {
            lanes[lane] = F::join(lanes[lane], terms[lane].blend(F::EMPTY, mask[lane]));
        }
    }
    // Without this store of four, the compiler would use vectors of two throughout.
    let pair = |lane: usize| F::join(lanes[lane], lanes[lane + N / 2]);
    let [a, b, c, d] = std::hint::black_box([pair(0), pair(1), pair(2), pair(3)]);
    F::join(F::join(a, c), F::join(b, d))
}

/// Writes the total of each short segment, and an empty one for the others. Returns the length of the longest.
pub(super) unsafe fn fold_segments<F: Fold>(
    &FoldSegments { totals, src, length, bounds }: &FoldSegments<'_>,
    tier: Tier,
) -> usize {
    tier.run(
        #[inline(always)]
        move || {
            let mut longest = 0;
            for (number, pair) in bounds.windows(2).enumerate() {
                let count = pair[1] - pair[0];
                longest = longest.max(count);
                let folded = if count <= SHORT_SEGMENT { count } else { 0 };
                // SAFETY: the segment lies within the row, and has an aligned total.
                unsafe {
                    let total = fold_segment::<F>(src.cast::<F::In>().wrapping_add(pair[0]), folded, length - pair[0]);
                    totals.cast::<F::Total>().add(number).write(total);
                }
            }
            longest
        },
    )
}
