// The hyperbolic functions and their inverses, each by its definition in exp or log. The pairs have enough bits for
// what cancels, down to where the first term of the Taylor series is the answer.
#pragma once

#include "aether/backend/cpu/simd/math/PacketExpLog.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

// Below this an odd function that starts with x is x; above its reciprocal, x^2 + 1 is x^2.
inline constexpr double kNegligible = 0x1p-28;

// exp(|x|) and exp(-|x|), both divided by 2^exponent.
template <class V> struct BothExponentials {
    V exponent;
    Pair<V> rising;
    Pair<V> falling;
};

template <class V> BothExponentials<V> bothExponentials(V x)
{
    const Exponential<V> e = preciseExp(Pair<V>{atMost(abs(x), kExpLimit)});
    const Pair<V> rising = e.mantissa();
    return {e.exponent, rising, Pair<V>{powerOfTwo(atMost(e.exponent, 100.0) * -2.0)} / rising};
}

// An odd function of x, given its value for |x|.
template <class V> V oddFunction(V x, V ofMagnitude)
{
    return select(abs(x) < kNegligible, x, copysign(ofMagnitude, x));
}

template <class V> V sinh(V x)
{
    const BothExponentials<V> e = bothExponentials(x);
    return oddFunction(x, scaled((e.rising - e.falling).hi, e.exponent - 1.0));
}

template <class V> V cosh(V x)
{
    const BothExponentials<V> e = bothExponentials(x);
    return scaled((e.rising + e.falling).hi, e.exponent - 1.0);
}

template <class V> V tanh(V x)
{
    const BothExponentials<V> e = bothExponentials(x);
    return oddFunction(x, rounded((e.rising - e.falling) / (e.rising + e.falling)));
}

// log(x + sqrt(x^2 + offset)), which is log(2x) for a large x.
template <class V> V logOfSumWithRoot(V x, double offset)
{
    const auto large = x > 1 / kNegligible;
    const Pair<V> sum = Pair<V>{x} + sqrt(exactProduct(x, x) + Pair<V>{offset});
    const V usual = logOfPair(select(large, Pair<V>{x}, sum), select(large, 1.0, V(0.0)));
    return select(x < kInfinity, usual, x);
}

template <class V> V asinh(V x) { return oddFunction(x, logOfSumWithRoot(abs(x), 1)); }
template <class V> V acosh(V x) { return select(x < 1.0, kNan, logOfSumWithRoot(x, -1)); }

template <class V> V atanh(V x)
{
    const V magnitude = abs(x);
    const Pair<V> ratio = exactSum(V(1.0), magnitude) / exactSum(V(1.0), -magnitude);
    const V edge = select(equal(magnitude, 1.0), kInfinity, V(kNan));
    return oddFunction(x, select(magnitude < 1.0, logOfPair(ratio, V(0.0)) * 0.5, edge));
}

} // namespace AETHER_ISA_
} // namespace aether::detail::wide
