//! The stable sorting order of keys, on the host. Each key becomes an unsigned *rank* that orders as it does, and the
//! spread of the ranks chooses the sort.

use super::{narrow, wide};
use crate::dtype::Numeric;
use crate::engine::parts::{Parts, Position, Row, values};
use crate::engine::tuning::Settings;
use crate::error::Result;
use crate::view::RawView;

/// Sorting an entry costs about as much as this many bytes of a copy.
const TRAFFIC_OF_ENTRY: usize = 64;

/// NaN is above everything, and the two zeros are one. `infinity` and `sign` are bit patterns of the float type.
#[inline(always)]
fn rank_of_float(bits: u64, infinity: u64, sign: u64) -> u64 {
    let magnitude = bits & !sign;
    let rank = if bits & sign == 0 { sign + magnitude } else { sign - magnitude };
    if magnitude > infinity { sign + infinity + 1 } else { rank }
}

/// # Safety
/// As for [`argsort`].
unsafe fn argsort_by<K: Position + Ord>(order: Row, keys: &[K], rank_of: impl Fn(K) -> K + Copy + Sync) -> Result {
    let length = keys.len();
    let settings = Settings::for_traffic(length.saturating_mul(TRAFFIC_OF_ENTRY), false);
    let parts = Parts::within(settings, length, 1);
    if keys.is_sorted_by_key(|&key| rank_of(key)) {
        // SAFETY: each part has its own entries.
        parts.for_each(|_, indices| indices.for_each(|index| unsafe { order.set_position(index, index) }));
        return Ok(());
    }
    let widen = |(least, greatest): (K, K), (low, high): (K, K)| (least.min(low), greatest.max(high));
    let first = (rank_of(keys[0]), rank_of(keys[0]));
    let spreads = parts.map(|_, indices| {
        let own = &keys[indices];
        settings.tier.run(
            #[inline(always)]
            move || {
                let mut spread = first;
                for &key in own {
                    spread = widen(spread, (rank_of(key), rank_of(key)));
                }
                spread
            },
        )
    });
    let (least, greatest) = spreads.into_iter().fold(first, widen);
    let (least, greatest) = (least.into(), greatest.into());
    // SAFETY: the caller vouches for the order, and both sorts ask only for the ranks of its entries.
    unsafe {
        let rank_at = move |index: usize| rank_of(*keys.get_unchecked(index)).into();
        match (u32::try_from(greatest - least), u32::try_from(length)) {
            (Ok(spread), Ok(_)) => {
                narrow::argsort(order, length, spread, settings, move |index| (rank_at(index) - least) as u32)
            }
            _ => wide::argsort(order, length, (least, greatest), settings, rank_at),
        }
    }
}

/// Each key is taken with the `toggled` bits changed.
///
/// # Safety
/// Both are dense lists of one length in host memory, of 32- or 64-bit elements, and lie apart.
pub(super) unsafe fn argsort(order: &RawView, keys: &RawView, toggled: u64) -> Result {
    let order = Row { data: order.data.cast(), width: order.dtype.size() };
    let (data, length) = (keys.data.cast(), keys.shape[0] as usize);
    let sign = 1u64 << (keys.dtype.bits - 1);
    let flipped = if keys.dtype.numeric().is_some_and(Numeric::is_signed_integer) { toggled ^ sign } else { toggled };
    let single =
        move |bits: u32| rank_of_float((bits ^ toggled as u32).into(), f32::INFINITY.to_bits().into(), 1 << 31) as u32;
    let double = move |bits: u64| rank_of_float(bits ^ toggled, f64::INFINITY.to_bits(), 1 << 63);
    // SAFETY: the keys are read as integers of their own width.
    unsafe {
        match keys.dtype.numeric() {
            Some(Numeric::F32) => argsort_by(order, values(data, length), single),
            Some(Numeric::F64) => argsort_by(order, values(data, length), double),
            _ if keys.dtype.size() == 8 => argsort_by(order, values(data, length), move |bits: u64| bits ^ flipped),
            _ => argsort_by(order, values(data, length), move |bits: u32| bits ^ flipped as u32),
        }
    }
}
