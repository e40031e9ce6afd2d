// Sine, cosine and tangent.
//
// |x| is reduced to a number of quarter turns and a rest of at most pi/4, on which Taylor series converge. Nearly
// always, three pieces of pi/2 give the rest to full precision. A lane that is huge, or so close to a multiple of pi/2
// that too much cancels, is reduced again by itself, in integers.
//
// `bc -l` gives the digits of pi as 4 * a(1).
#pragma once

#include "aether/backend/cpu/simd/math/PacketExpLogTables.h"
#include "aether/layout/detail/Carray.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

inline constexpr Pair<double> kHalfPi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};

// pi/2 in three pieces. The first two have 27 bits, so their products with up to 2^26 quarter turns are exact.
inline constexpr double kHalfPiPieces[] = {0x1.921fb54p+0, 0x1.10b462p-30, -0x1.cb3b399d747f2p-55};

// 2/pi in binary: its integer part, and then 1216 bits.
inline constexpr uint64_t kTwoOverPi[] = {
    0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561,
    0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484, 0xE99C7026B45F7E41,
    0x3991D639835339F4, 0x9C845F8BBDF9283B, 0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7,
    0x4F463F669E5FEA2D, 0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB};

// The sine from r^3 or r^5 to r^17, and the cosine from r^4 to r^16. The next terms are below 2^-58.
inline constexpr auto kSinFromCube = inverseFactorials<8>(3, 2, -1);
inline constexpr auto kSinFromFifth = inverseFactorials<7>(5, 2, -1);
inline constexpr auto kCosFromFourth = inverseFactorials<7>(4, 2, -1);

template <class V> struct ReducedAngle {
    // Only the two lowest bits count.
    typename V::Bits quarterTurns;
    Pair<V> rest;
};

// The reduction of Payne and Hanek, for x of at least 1/2. With x = m * 2^e, the bits of 2/pi above 2^(1 - e) add whole
// turns, so m is multiplied by the 192 bits from there on. The product's top two bits count the quarter turns.
inline ReducedAngle<Wide<double, 1>> reduceExactly(Wide<double, 1> x)
{
    using V = Wide<double, 1>;
    __extension__ using Unsigned128 = unsigned __int128;
    __extension__ using Signed128 = __int128;
    if (!(x.reg < kInfinity)) return {0, {kNan, kNan}};

    const uint64_t m = (x.bits() & V::kFractionMask) | (V::kFractionMask + 1);
    const int e = static_cast<int>(x.bits() >> 52) - 1075;
    const int firstBit = 62 + e;
    const auto timesWord = [&](int word) {
        const uint64_t* const source = kTwoOverPi + firstBit / 64 + word;
        const Unsigned128 twoWords = Unsigned128{source[0]} << 64 | source[1];
        return Unsigned128{m} * static_cast<uint64_t>(twoWords >> (64 - firstBit % 64));
    };
    const Unsigned128 product = (timesWord(0) << 64) + timesWord(1) + (timesWord(2) >> 64);

    const Unsigned128 quarterTurns = (product + (Unsigned128{1} << 125)) >> 126;
    const auto fraction = static_cast<Signed128>(product - (quarterTurns << 126));
    const auto head = static_cast<double>(fraction);
    const auto tail = static_cast<double>(fraction - static_cast<Signed128>(head));
    const Pair<V> rest = Pair<V>{head * 0x1p-126, tail * 0x1p-126} * pairOf<V>(kHalfPi);
    return {static_cast<uint64_t>(quarterTurns), orderedSum(rest.hi, rest.lo)};
}

// It works on arrays, so that the usual path can keep its vectors in registers.
[[gnu::noinline, gnu::cold]] inline void reduceLanesExactly(uint64_t lanes, const double* x, uint64_t* quarterTurns,
                                                            double* hi, double* lo)
{
    for (size_t k = 0; lanes >> k != 0; ++k) {
        if ((lanes >> k & 1) == 0) continue;
        const auto exact = reduceExactly(x[k]);
        quarterTurns[k] = exact.quarterTurns;
        hi[k] = exact.rest.hi.reg;
        lo[k] = exact.rest.lo.reg;
    }
}

// `x` is not negative.
template <class V> ReducedAngle<V> reduceAngle(V x)
{
    const V shifted = mulAdd(x, 1 / kHalfPi.hi, kRounder);
    const V turns = shifted - kRounder;
    const V exact = mulAdd(turns, -kHalfPiPieces[1], mulAdd(turns, -kHalfPiPieces[0], x));
    const Pair<V> rest = orderedSum(exact, turns * -kHalfPiPieces[2]);

    // The rest is off by at most x * 2^-106.
    const auto precise = cmpGe((abs(rest.hi) * 0x1p46).packet(), x.packet());
    const auto good = precise & cmpLt(x.packet(), V(0x1p26).packet());

    // With a second return statement, GCC would pass the result through memory on the usual path too.
    typename V::Bits quarterTurns = shifted.bits();
    typename V::Register hi = rest.hi.reg;
    typename V::Register lo = rest.lo.reg;
    if (!good.isAllTrue()) [[unlikely]] {
        using Doubles = Carray<double, V::width>;
        const auto angles = __builtin_bit_cast(Doubles, x);
        auto exactTurns = __builtin_bit_cast(Carray<uint64_t, V::width>, quarterTurns);
        auto exactHi = __builtin_bit_cast(Doubles, hi);
        auto exactLo = __builtin_bit_cast(Doubles, lo);
        reduceLanesExactly((~good).mask_, angles.data(), exactTurns.data(), exactHi.data(), exactLo.data());
        quarterTurns = __builtin_bit_cast(typename V::Bits, exactTurns);
        hi = __builtin_bit_cast(typename V::Register, exactHi);
        lo = __builtin_bit_cast(typename V::Register, exactLo);
    }
    return {quarterTurns, {hi, lo}};
}

template <class V> V sineOfRest(Pair<V> r)
{
    const V z = r.hi * r.hi;
    const V fromLow = mulAdd(z * -0.5, r.lo, r.lo);
    return r.hi + mulAdd(-(z * r.hi), polynomial<kSinFromCube>(z), fromLow);
}

// Before its last rounding. `square` is that of the rest.
template <class V> Pair<V> cosineFromSquare(Pair<V> square)
{
    const Pair<V> leading = orderedSum(V(1.0), square.hi * -0.5);
    const V small = mulAdd(square.lo, -0.5, leading.lo);
    return {leading.hi, mulAdd(square.hi * square.hi, polynomial<kCosFromFourth>(square.hi), small)};
}

template <class V> typename V::Bits isOdd(const ReducedAngle<V>& angle) { return 0 - (angle.quarterTurns & 1); }

template <class V> struct SineAndCosine {
    V sine;
    V cosine;
};

// Each quarter turn takes (sine, cosine) to (cosine, -sine).
template <class V> SineAndCosine<V> sincos(V x)
{
    const ReducedAngle<V> angle = reduceAngle(abs(x));
    const V sine = sineOfRest(angle.rest);
    const V cosine = rounded(cosineFromSquare(angle.rest * angle.rest));
    return {flipSign(select(isOdd(angle), cosine, sine), (angle.quarterTurns << 62) ^ x.bits()),
            flipSign(select(isOdd(angle), sine, cosine), (angle.quarterTurns + 1) << 62)};
}

template <class V> V sin(V x) { return sincos(x).sine; }
template <class V> V cos(V x) { return sincos(x).cosine; }

// The errors of the sine and the cosine add up here, so the sine's cubic term is a pair too.
template <class V> V tan(V x)
{
    const ReducedAngle<V> angle = reduceAngle(abs(x));
    const Pair<V> r = angle.rest;
    const Pair<V> square = r * r;
    const Pair<V> minusSixth{kThird.hi / -2, kThird.lo / -2};
    const Pair<V> sine = r + r * square * (minusSixth + Pair<V>{square.hi * polynomial<kSinFromFifth>(square.hi)});
    const Pair<V> terms = cosineFromSquare(square);
    const Pair<V> cosine = orderedSum(terms.hi, terms.lo);

    const auto odd = isOdd(angle);
    return flipSign(rounded(select(odd, cosine, sine) / select(odd, sine, cosine)), odd ^ x.bits());
}

} // namespace AETHER_ISA_
} // namespace aether::detail::wide
