// Roots, and the functions that compare.
#pragma once

#include "aether/backend/cpu/simd/math/PacketExpLog.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

// One Newton step on the plain quotient, whose error 1 - x * y^2 is computed exactly enough to be of use.
template <class V> V rsqrt(V x)
{
    const V plain = 1.0 / sqrt(x);
    // Halving the largest numbers keeps an exact product from overflowing.
    const V factor = select(x > 1.0, 0.5, V(1.0));
    const Pair<V> root = exactProduct(x * factor, plain / factor);
    const V error = mulAdd(-root.lo, plain, residual(Pair<V>{1.0}, root.hi, plain));
    return select((x > 0.0) & (x < kInfinity), mulAdd(plain * 0.5, error, plain), plain);
}

template <class V> V cbrt(V x)
{
    const V magnitude = abs(x);
    const V root = rounded(preciseExp(logOfPositive(magnitude) * pairOf<V>(kThird)));
    return select((magnitude > 0.0) & (magnitude < kInfinity), copysign(root, x), x);
}

template <class V> V hypot(V x, V y)
{
    const V factor = moderatingFactor(atLeast(abs(x), abs(y)));
    const V a = x * factor;
    const V b = y * factor;
    const V length = rounded(sqrt(exactProduct(a, a) + exactProduct(b, b))) / factor;
    return select(equal(abs(x), kInfinity) | equal(abs(y), kInfinity), kInfinity, length);
}

// A single NaN is ignored.
template <class V> V fmax(V x, V y) { return select(isNan(x), y, atLeast(x, y)); }
template <class V> V fmin(V x, V y) { return select(isNan(x), y, atMost(x, y)); }

template <class V> V fdim(V x, V y) { return select(x <= y, 0.0, x - y); }

} // namespace AETHER_ISA_
} // namespace aether::detail::wide
