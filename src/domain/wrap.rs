//! Brings a coordinate back into a periodic box.

use super::bricks::Axis;

/// The type of a column of positions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Precision {
    Single,
    Double,
}

impl Precision {
    #[inline(always)]
    pub(super) fn round(self, x: f64) -> f64 {
        if self == Self::Single { f64::from(x as f32) } else { x }
    }

    pub(super) fn epsilon(self) -> f64 {
        if self == Self::Single { f32::EPSILON.into() } else { f64::EPSILON }
    }

    /// The least value of the type that is not below `x`.
    fn ceiling(self, x: f64) -> f64 {
        let nearest = self.round(x);
        if nearest < x { (nearest as f32).next_up().into() } else { nearest }
    }

    /// The greatest that is below `x`.
    fn below(self, x: f64) -> f64 {
        -self.ceiling(-x.next_down())
    }
}

pub(super) struct Wrapped {
    pub coordinate: f64,
    /// The lengths of the box that were taken off; infinite if they are too many to count.
    pub trips: f64,
}

/// Takes whole lengths of the box off a finite `x`, with one rounding. That may end on the upper face or just below the
/// lower one, so the result is then moved to the nearest value of its type that is inside. None if the type has none.
pub(super) fn wrap(x: f64, axis: &Axis, precision: Precision) -> Option<Wrapped> {
    const MOST_EXACT: f64 = (1u64 << 51) as f64;
    let length = axis.length();
    let trips_of = |x: f64| ((x - axis.lower) / length).floor();
    let is_countable = trips_of(x).abs() < MOST_EXACT;
    // A remainder is exact, however large the quotient.
    let near = if is_countable { x } else { x % length };
    let after = |trips: f64| (-trips).mul_add(length, near);

    let mut trips = trips_of(near);
    if after(trips) < axis.lower {
        trips -= 1.0;
    }
    if after(trips) >= axis.upper {
        trips += 1.0;
    }
    let first = precision.ceiling(axis.lower);
    let last = precision.below(axis.upper);
    (first <= last).then(|| Wrapped {
        coordinate: precision.round(after(trips)).clamp(first, last),
        trips: if is_countable { trips } else { f64::INFINITY.copysign(x) },
    })
}
