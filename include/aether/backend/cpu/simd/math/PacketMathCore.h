// Numbers of about 106 bits, each the sum of two doubles.
//
// The packet functions are faithful because they keep their leading terms in this form and round once, at the end. Only
// the small terms of a series are summed in plain doubles.
#pragma once

#include "aether/backend/cpu/simd/detail/Series.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

inline constexpr double kInfinity = __builtin_inf();
inline constexpr double kNan = __builtin_nan("");

// Adding this rounds a number below 2^51 to an integer, and leaves that in the low bits of the sum.
inline constexpr double kRounder = 0x1.8p52;

// `lo` is within a few ULP of `hi`.
template <class V> struct Pair {
    V hi;
    V lo = 0.0;
};

template <class V> Pair<V> pairOf(const Pair<double>& constant) { return {constant.hi, constant.lo}; }
template <class V> V rounded(Pair<V> x) { return x.hi + x.lo; }

template <class V> Pair<V> select(typename V::Bits mask, Pair<V> ifSet, Pair<V> ifClear)
{
    return {select(mask, ifSet.hi, ifClear.hi), select(mask, ifSet.lo, ifClear.lo)};
}

// Knuth's sum and its rounding error.
template <class V> Pair<V> exactSum(V a, V b)
{
    const V sum = a + b;
    const V fromB = sum - a;
    return {sum, (a - (sum - fromB)) + (b - fromB)};
}

// The same in half the steps, if `large` is not the smaller of the two.
template <class V> Pair<V> orderedSum(V large, V small)
{
    const V sum = large + small;
    return {sum, small - (sum - large)};
}

// Rounded to 26 bits, which leaves at most 26 more: products of such halves are exact.
template <class V> V upperHalf(V x) { return V::fromBits((x.bits() + (1U << 26)) & (~uint64_t{0} << 27)); }

// A product and its rounding error; without FMA, by Dekker's method.
template <class V> Pair<V> exactProduct(V a, V b)
{
    const V product = a * b;
    if constexpr (AETHER_HAS_FMA_) {
        return {product, mulAdd(a, b, -product)};
    } else {
        const V aHigh = upperHalf(a);
        const V bHigh = upperHalf(b);
        const V aLow = a - aHigh;
        const V bLow = b - bHigh;
        return {product, (((aHigh * bHigh - product) + aHigh * bLow) + aLow * bHigh) + aLow * bLow};
    }
}

template <class V> Pair<V> operator-(Pair<V> x) { return {-x.hi, -x.lo}; }

template <class V> Pair<V> operator+(Pair<V> a, Pair<V> b)
{
    const Pair<V> leading = exactSum(a.hi, b.hi);
    return orderedSum(leading.hi, leading.lo + (a.lo + b.lo));
}

template <class V> Pair<V> operator-(Pair<V> a, Pair<V> b) { return a + -b; }

template <class V> Pair<V> operator*(Pair<V> a, Pair<V> b)
{
    const Pair<V> leading = exactProduct(a.hi, b.hi);
    return {leading.hi, mulAdd(a.hi, b.lo, mulAdd(a.lo, b.hi, leading.lo))};
}

// What is left of `x` after taking away a * b, which is close to it.
template <class V> V residual(Pair<V> x, V a, V b)
{
    const Pair<V> product = exactProduct(a, b);
    return ((x.hi - product.hi) - product.lo) + x.lo;
}

// The divisor's reciprocal must be a normal number.
template <class V> Pair<V> operator/(Pair<V> a, Pair<V> b)
{
    const V inverse = 1.0 / b.hi;
    const V quotient = a.hi * inverse;
    return {quotient, mulAdd(-quotient, b.lo, residual(a, quotient, b.hi)) * inverse};
}

template <class V> Pair<V> sqrt(Pair<V> x)
{
    const V root = sqrt(x.hi);
    return {root, select(equal(root, 0.0), 0.0, residual(x, root, root) / (root + root))};
}

// 2^k, for a whole k from -1022 to 1023.
template <class V> V powerOfTwo(V k) { return V::fromBits((k + (kRounder + 1023)).bits() << 52); }

// x * 2^k, for a whole k from -2044 to 2046. It takes two factors, so the result may be subnormal or infinite.
template <class V> V scaled(V x, V k)
{
    const auto bothExponents = (k + (kRounder + 2046)).bits();
    const auto firstExponent = bothExponents >> 1;
    return x * V::fromBits(firstExponent << 52) * V::fromBits((bothExponents - firstExponent) << 52);
}

// A power of two that brings a magnitude to where its square, with all its bits, neither overflows nor underflows.
template <class V> V moderatingFactor(V magnitude)
{
    return select(magnitude > 0x1p400, 0x1p-600, select(magnitude < 0x1p-400, 0x1p600, V(1.0)));
}

} // namespace AETHER_ISA_
} // namespace aether::detail::wide
