// Rounding to whole numbers. Each result has the sign of its argument, so -0.25 rounds to -0.
#pragma once

#include "aether/backend/cpu/simd/math/PacketMathCore.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

// Adding 2^52 leaves no room for a fraction. From there on, every number is whole.
template <class V> V rint(V x)
{
    const V anchor = copysign(V(0x1p52), x);
    return select(abs(x) < 0x1p52, copysign((x + anchor) - anchor, x), x);
}

template <class V> V floor(V x)
{
    const V near = rint(x);
    return copysign(select(near > x, near - 1.0, near), x);
}

template <class V> V ceil(V x) { return -floor(-x); }
template <class V> V trunc(V x) { return copysign(floor(abs(x)), x); }

// Halves go away from zero.
template <class V> V round(V x)
{
    const V below = floor(abs(x));
    return copysign(select(abs(x) - below >= 0.5, below + 1.0, below), x);
}

} // namespace AETHER_ISA_
} // namespace aether::detail::wide
