// The rounding error of a sum of floats or doubles. It survives contraction and -ffast-math, and NVRTC can parse it.
#pragma once

#include "aether/detail/FloatBits.h"

namespace aether::accum {

// The same bits, as the signed integer of that width.
template <aether::detail::Real T> AETHER_INLINE_ auto floatBits(T x)
{
    return aether::detail::bitCast<aether::detail::If<sizeof(T) == 8, int64_t, int32_t>>(x);
}

template <aether::detail::Real T> AETHER_INLINE_ bool isFiniteBits(T x) { return aether::detail::hasFiniteBits(x); }

// The exact (a + b) - s, where `s` is the rounded sum. It is NaN if `s` is not finite, and never -0.
template <aether::detail::Real T> AETHER_INLINE_ T twoSumErr(T a, T b, T s)
{
    using aether::detail::magnitudeBits;
    using aether::detail::roundedSum;
    if (!isFiniteBits(s)) return aether::detail::bitCast<T>(~aether::detail::kSignBit<T>);
    // Taking the sum from the larger term is exact. It gives +0 where they are equal, which a -0 then leaves alone.
    const bool aIsLarger = magnitudeBits(a) >= magnitudeBits(b);
    return roundedSum(roundedSum(aIsLarger ? a : b, -s), aIsLarger ? b : a);
}

} // namespace aether::accum
