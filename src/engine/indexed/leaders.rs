//! Finds one entry of a list for each value in it, with a hash table. On the host that is the first.

use super::job::Election;
use crate::engine::parts::{Position, values};
use crate::engine::simd::prefetch;
use crate::engine::tuning::INDICES_AHEAD;

/// 2^64 over the golden ratio, which spreads evenly spaced values best.
const SCATTER: u64 = 0x9E37_79B9_7F4A_7C15;

/// # Safety
/// `leaders` has room for as many as there are indices.
unsafe fn elect<I: Position>(indices: &[I], table: &mut [u32], leaders: *mut u32) {
    let (shift, last) = (u64::BITS - table.len().ilog2(), table.len() - 1);
    let first_slot = |index: I| (index.into().wrapping_mul(SCATTER) >> shift) as usize;
    for (entry, &index) in indices.iter().enumerate() {
        if let Some(&upcoming) = indices.get(entry + INDICES_AHEAD) {
            prefetch(table.as_ptr().wrapping_add(first_slot(upcoming)).cast());
        }
        let mut slot = first_slot(index);
        while table[slot] != 0 && indices[table[slot] as usize - 1].get() != index.get() {
            slot = (slot + 1) & last;
        }
        if table[slot] == 0 {
            table[slot] = entry as u32 + 1;
        }
        // SAFETY: there is room for a leader for each entry.
        unsafe { leaders.add(entry).write(table[slot] - 1) };
    }
}

/// # Safety
/// The election's lists are valid, apart and on the host.
pub(crate) unsafe fn elect_leaders(&Election { indices, table, slot_bits, leaders }: &Election<'_>) {
    // SAFETY: the caller vouches for the lists.
    unsafe {
        let table = std::slice::from_raw_parts_mut(table.cast(), 1 << slot_bits);
        match indices.bound.wide {
            true => elect(values::<u64>(indices.data(), indices.len()), table, leaders.cast()),
            false => elect(values::<u32>(indices.data(), indices.len()), table, leaders.cast()),
        }
    }
}
