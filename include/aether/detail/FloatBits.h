// Floats and doubles by their bits, and arithmetic that no compiler flag can fuse or reorder.
#pragma once

#include "aether/detail/Traits.h"

namespace aether::detail {

template <class To, class From> AETHER_INLINE_ To bitCast(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    AETHER_BITCOPY(&to, &from, sizeof to);
    return to;
}

template <class T> using WordFor = If<sizeof(T) == 8, uint64_t, uint32_t>;
template <class T> inline constexpr WordFor<T> kSignBit = WordFor<T>{1} << (8 * sizeof(T) - 1);
template <class T> inline constexpr WordFor<T> kInfinityBits = sizeof(T) == 8 ? uint64_t{0x7FF} << 52 : 0xFFU << 23;

template <class T> inline constexpr T kEpsilon = static_cast<T>(sizeof(T) == 8 ? 0x1p-52 : 0x1p-23);

// These order as the magnitudes do, with NaN above infinity.
template <class T> AETHER_INLINE_ WordFor<T> magnitudeBits(T x) { return bitCast<WordFor<T>>(x) & ~kSignBit<T>; }

// Unlike isfinite, it holds under -ffast-math.
template <class T> AETHER_INLINE_ bool hasFiniteBits(T x) { return magnitudeBits(x) < kInfinityBits<T>; }

// The largest number below `x`. The step is a little over half a unit in the last place, so the difference rounds to
// it. Below infinity it is NaN.
template <class T> AETHER_INLINE_ constexpr T justBelow(T x)
{
    constexpr auto kLeast = static_cast<T>(sizeof(T) == 8 ? 0x1p-1074 : 0x1p-149);
    const T step = (x < 0 ? -x : x) * (kEpsilon<T> / 2 * (1 + kEpsilon<T>));
    const T below = x - (step > kLeast ? step : kLeast);
    // A subnormal step can have been rounded to just half a unit.
    return below < x ? below : x - 2 * step;
}

// a + b, rounded by itself. ptxas fuses whatever does not name its rounding.
template <class T> AETHER_INLINE_ T roundedSum(T a, T b)
{
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) == 8)
        return __dadd_rn(a, b);
    else
        return __fadd_rn(a, b);
#else
    AETHER_FP_BARRIER(a);
    AETHER_FP_BARRIER(b);
    T sum = a + b;
    AETHER_FP_BARRIER(sum);
    return sum;
#endif
}

} // namespace aether::detail
