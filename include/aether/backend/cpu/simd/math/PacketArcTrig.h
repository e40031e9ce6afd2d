// The inverse trigonometric functions, each as the angle of a point.
//
// The point is mirrored to below the diagonal and, if it is still above pi/8, turned back by pi/4. Its slope is then at
// most tan(pi/8), where the Taylor series of atan converges.
#pragma once

#include "aether/backend/cpu/simd/math/PacketSinCos.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

// atan(t) / t from t^2 to t^42. The next term is below 2^-61.
inline constexpr auto kAtanFromThird = inverseOdds<21>(3);

template <class V> Pair<V> atanOfSmall(Pair<V> t)
{
    const V z = -(t.hi * t.hi);
    return orderedSum(t.hi, mulAdd(t.hi * z, polynomial<kAtanFromThird>(z), mulAdd(t.lo, z, t.lo)));
}

// For a point of moderate size in the first quadrant, other than the origin.
template <class V> Pair<V> angleOf(Pair<V> y, Pair<V> x)
{
    const auto steep = y.hi > x.hi;
    const Pair<V> rise = select(steep, x, y);
    const Pair<V> run = select(steep, y, x);

    const auto turned = rise.hi > run.hi * 0.41421356237309505;
    const Pair<V> slope = select(turned, rise - run, rise) / select(turned, rise + run, run);
    const Pair<V> turn = select(turned, Pair<V>{kHalfPi.hi / 2, kHalfPi.lo / 2}, Pair<V>{0.0});
    const Pair<V> angle = turn + atanOfSmall(orderedSum(slope.hi, slope.lo));
    return select(steep, pairOf<V>(kHalfPi) - angle, angle);
}

// Mirrors an angle of the first quadrant into the second where `x` has its sign bit.
template <class V> V onSideOf(V x, Pair<V> angle)
{
    const Pair<V> pi{kHalfPi.hi * 2, kHalfPi.lo * 2};
    return select(copysign(V(1.0), x) < 0.0, (pi - angle).hi, angle.hi);
}

// sqrt(1 - x^2), and NaN beyond 1.
template <class V> Pair<V> otherLeg(V x) { return sqrt(Pair<V>{1.0} - exactProduct(x, x)); }

template <class V> V asin(V x) { return copysign(angleOf(Pair<V>{abs(x)}, otherLeg(x)).hi, x); }
template <class V> V acos(V x) { return onSideOf(x, angleOf(otherLeg(x), Pair<V>{abs(x)})); }
template <class V> V atan(V x) { return copysign(angleOf(Pair<V>{atMost(abs(x), 0x1p100)}, Pair<V>{1.0}).hi, x); }

template <class V> V atan2(V y, V x)
{
    const V larger = atLeast(abs(x), abs(y));
    const V factor = moderatingFactor(larger);
    // Beside an infinity, which counts as 1, a finite coordinate is 0.
    const auto moderated = [&](V coordinate) {
        const V besideInfinity = select(equal(abs(coordinate), kInfinity), 1.0, V(0.0));
        return select(equal(larger, kInfinity), besideInfinity, abs(coordinate) * factor);
    };
    const V rise = moderated(y);
    const V run = select(equal(larger, 0.0), 1.0, moderated(x));

    // A tiny slope is its own angle. It is taken before scaling, which could make it underflow.
    const auto flat = (rise < run * 0x1p-60) & (larger > 0.0);
    const Pair<V> angle = select(flat, Pair<V>{abs(y / x)}, angleOf(Pair<V>{rise}, Pair<V>{run}));
    return select(isNan(x) | isNan(y), kNan, copysign(onSideOf(x, angle), y));
}

} // namespace AETHER_ISA_
} // namespace aether::detail::wide
