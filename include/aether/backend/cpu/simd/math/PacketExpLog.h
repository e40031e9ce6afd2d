// Exponentials, logarithms and powers.
//
// exp(x) is 2^k * exp(r), where k is the multiple of ln 2 nearest to x and r is what remains. log(x), for x = 2^k * m,
// is k * ln 2 + 2 * atanh(s) with s = (m - 1) / (m + 1). Both r and s are small enough for a Taylor series.
#pragma once

#include "aether/backend/cpu/simd/math/PacketExpLogTables.h"
#include "aether/backend/cpu/simd/math/PacketRounding.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

// Beyond this, exp is zero or infinite, and so are the functions built on it.
inline constexpr double kExpLimit = 750;

// An argument as exponent * ln 2 + head + tail.
template <class V> struct ReducedExponent {
    V exponent;
    V head;
    V tail;
};

template <class V> V clamped(V x, double limit) { return atLeast(atMost(x, limit), -limit); }

template <class V> ReducedExponent<V> reduceByLn2(Pair<V> x)
{
    const V exponent = mulAdd(x.hi, kLog2OfE.hi, kRounder) - kRounder;
    return {exponent, mulAdd(exponent, -kLn2Head, x.hi), mulAdd(exponent, -kLn2Tail, x.lo)};
}

// The exponential of head + tail, to about 0.75 ULP.
template <class V> V expOfRest(const ReducedExponent<V>& reduced)
{
    const V r = reduced.head + reduced.tail;
    const Pair<V> leading = orderedSum(V(1.0), reduced.head);
    return leading.hi + mulAdd(r * r, polynomial<kExpFromSquare>(r), leading.lo + reduced.tail);
}

template <class V> V expOfPair(Pair<V> x)
{
    const ReducedExponent<V> reduced = reduceByLn2(x);
    return scaled(expOfRest(reduced), reduced.exponent);
}

// An exponential as 2^exponent * (1 + excess), to about 58 bits of the excess.
template <class V> struct Exponential {
    V exponent;
    Pair<V> excess;

    Pair<V> mantissa() const { return Pair<V>{1.0} + excess; }
};

template <class V> Exponential<V> preciseExp(Pair<V> x)
{
    const ReducedExponent<V> reduced = reduceByLn2(x);
    const Pair<V> r = exactSum(reduced.head, reduced.tail);
    const Pair<V> square = r * r;
    const Pair<V> leading = orderedSum(r.hi, square.hi * 0.5);
    const V small = mulAdd(square.lo, 0.5, leading.lo + r.lo);
    const V rest = mulAdd(square.hi * r.hi, polynomial<kExpFromCube>(r.hi), small);
    return {reduced.exponent, orderedSum(leading.hi, rest)};
}

template <class V> V rounded(Exponential<V> e) { return scaled(e.mantissa().hi, e.exponent); }

// Nearly always every result is a normal number, and the power of two can be added to its exponent bits.
template <class V> V exp(V x)
{
    constexpr double kNormalResults = 707;
    if (!cmpLt(abs(x).packet(), V(kNormalResults).packet()).isAllTrue()) [[unlikely]]
        return expOfPair(Pair<V>{clamped(x, kExpLimit)});
    const ReducedExponent<V> reduced = reduceByLn2(Pair<V>{x});
    return V::fromBits(expOfRest(reduced).bits() + ((reduced.exponent + kRounder).bits() << 52));
}

template <class V> V exp2(V x) { return expOfPair(Pair<V>{clamped(x, kExpLimit / kLn2.hi)} * pairOf<V>(kLn2)); }
template <class V> V exp10(V x) { return expOfPair(Pair<V>{clamped(x, kExpLimit / kLn10.hi)} * pairOf<V>(kLn10)); }

// 2^k * (1 + excess) - 1 is 2^k * (excess + (1 - 2^-k)), in which nothing cancels for a small x.
template <class V> V expm1(V x)
{
    const Exponential<V> e = preciseExp(Pair<V>{atLeast(atMost(x, kExpLimit), -50.0)});
    const Pair<V> offset = exactSum(V(1.0), -powerOfTwo(-atMost(e.exponent, 200.0)));
    return copysign(scaled((e.excess + offset).hi, e.exponent), x);
}

// The logarithm of 2^exponent * (1 + excess), to about 57 bits or, if Precise, 68.
template <bool Precise, class V> Pair<V> logOfParts(V exponent, Pair<V> excess)
{
    const Pair<V> s = excess / (Pair<V>{2.0} + excess);
    Pair<V> atanh = s;
    if constexpr (Precise) {
        const Pair<V> z = s * s;
        const Pair<V> fromFifth = pairOf<V>(kFifth) + Pair<V>{z.hi * polynomial<kAtanhFromSeventh>(z.hi)};
        atanh = s + s * z * (pairOf<V>(kThird) + z * fromFifth);
    } else {
        const V z = s.hi * s.hi;
        atanh = orderedSum(s.hi, mulAdd(s.hi * z, polynomial<kAtanhFromThird>(z), mulAdd(s.lo, z, s.lo)));
    }
    return Pair<V>{exponent * kLn2Head, exponent * kLn2Tail} + Pair<V>{atanh.hi + atanh.hi, atanh.lo + atanh.lo};
}

template <bool Precise = false, class V> Pair<V> logOfPositive(V x)
{
    const auto subnormal = x < 0x1p-1022;
    const Decomposed<V> parts = decompose(select(subnormal, x * 0x1p54, x));
    return logOfParts<Precise>(parts.exponent - select(subnormal, 54.0, V(0.0)), Pair<V>{parts.mantissa - 1.0});
}

// The logarithm of x * 2^shift, for a positive normal x.
template <class V> V logOfPair(Pair<V> x, V shift)
{
    const Decomposed<V> parts = decompose(x.hi);
    const Pair<V> excess = exactSum(parts.mantissa - 1.0, scaled(x.lo, -parts.exponent));
    return logOfParts<false>(parts.exponent + shift, excess).hi;
}

// A logarithm of x, given its value for a positive finite x.
template <class V> V withLogEdges(V x, V usual)
{
    const V edge = select(equal(x, 0.0), -kInfinity, select(x < 0.0, kNan, x));
    return select((x > 0.0) & (x < kInfinity), usual, edge);
}

template <class V> V log(V x) { return withLogEdges(x, logOfPositive(x).hi); }
template <class V> V log2(V x) { return withLogEdges(x, rounded(logOfPositive(x) * pairOf<V>(kLog2OfE))); }
template <class V> V log10(V x) { return withLogEdges(x, rounded(logOfPositive(x) * pairOf<V>(kLog10OfE))); }

template <class V> V log1p(V x)
{
    const Pair<V> sum = exactSum(V(1.0), x);
    return select(abs(x) < 0x1p-54, x, withLogEdges(sum.hi, logOfPair(sum, V(0.0))));
}

// exp(y * log(base)). The product reaches 750, so its last bit needs ten more of the logarithm.
template <class V> V powerOfPositive(V base, V y)
{
    // The logarithm is 0 or at least 2^-53, so a larger y changes nothing.
    const Pair<V> product = logOfPositive<true>(base) * Pair<V>{clamped(y, 0x1p64)};
    const V tail = select(abs(product.hi) < kExpLimit, product.lo, 0.0);
    return rounded(preciseExp(Pair<V>{clamped(product.hi, kExpLimit), tail}));
}

template <class V> V pow(V x, V y)
{
    const V base = abs(x);
    const auto zero = equal(base, 0.0);
    const auto extreme = zero | equal(base, kInfinity);
    const V magnitude = select(extreme, select(zero ^ (y < 0.0), 0.0, V(kInfinity)), powerOfPositive(base, y));

    const auto whole = equal(rint(y), y);
    const auto odd = whole & ~equal(rint(y * 0.5), y * 0.5);
    const auto undefined = isNan(x) | isNan(y) | ((x < 0.0) & ~whole & ~extreme);
    const V power = select(undefined, kNan, flipSign(magnitude, odd & x.bits()));
    return select(equal(x, 1.0) | equal(y, 0.0), 1.0, power);
}

} // namespace AETHER_ISA_
} // namespace aether::detail::wide
