// The 8-byte word that stores a banded number. Its bits are the original's, and must stay so.
//
// Bit 63 is the sign, bits 62 to 55 are a field E, and the rest is a fraction. So the top half is the value as a float.
//
//   plain     E from 33 to 252                     (1 + fraction / 2^55) * 2^(E - 127)
//   special   E = 255 and X = 2047                 infinity if G is 0, and otherwise NaN
//   escaped   E = 255                              (1 + G / 2^44) * 2^(126 + X)
//   escaped   E = 0, and not a zero                (1 + G / 2^44) * 2^(-94 - X)
//
// X is the fraction's top 11 bits, and G the other 44. Escapes and a bias are options of an array that its words do not
// record. A bias, from -2 to 32, is subtracted from E in plain words.
#pragma once

#include "aether/banded/Band.h"
#include "aether/banded/detail/Refuse.h"

namespace aether::banded {

struct alignas(8) BandCell8 {
    uint64_t w;

    AETHER_HD_ Band band() const;

#ifdef AETHER_HAS_CUDA
    AETHER_HD_ static BandCell8 fromTexel(int2 texel)
    {
        return {uint64_t{static_cast<uint32_t>(texel.y)} << 32 | static_cast<uint32_t>(texel.x)};
    }
#endif

    AETHER_HD_ friend constexpr bool operator==(BandCell8 a, BandCell8 b) { return a.w == b.w; }
};

namespace detail {

inline constexpr uint64_t kWordSign = uint64_t{1} << 63;
inline constexpr uint64_t kWordInfinity = 0x7FFFF00000000000;
inline constexpr uint64_t kWordNan = 0x7FFFF80000000000;
inline constexpr uint64_t kWordUnit = uint64_t{1} << 55;
inline constexpr uint64_t kEscapeUnit = uint64_t{1} << 44;
inline constexpr uint64_t kDoubleUnit = uint64_t{1} << 52;
inline constexpr int kLowestPlain = -94;
inline constexpr int kHighestPlain = 125;

AETHER_HD_ constexpr uint64_t unsignedWord(BandCell8 cell) { return cell.w & ~kWordSign; }
AETHER_HD_ constexpr int fieldOf(BandCell8 cell) { return static_cast<int>(unsignedWord(cell) >> 55); }
AETHER_HD_ constexpr bool isSpecial(BandCell8 cell) { return unsignedWord(cell) >= kWordInfinity; }
AETHER_HD_ constexpr uint64_t biasWord(int32_t bias) { return static_cast<uint64_t>(bias) << 55; }

// Exact: the top half is `hi`, the next 23 bits are `lo`, and the last 9 `tail`.
AETHER_HD_ inline Band bandFromCell8(BandCell8 cell)
{
    const auto top = static_cast<uint32_t>(cell.w >> 32);
    const float hi = bitCast<float>(top);
    if (unsignedWord(cell) == kWordInfinity) return single(math::copysign(infinity(), hi));
    if (!hasFiniteBits(hi)) return single(notANumber());

    const float power = bitCast<float>(top & kInfinityBits);
    const int sign = (cell.w & kWordSign) != 0 ? -1 : 1;
    const auto limb = [&](uint64_t bits, float weight) {
        return roundedProduct(static_cast<float>(sign * static_cast<int>(bits)) * weight, power);
    };
    return {hi, limb((cell.w >> 9) & 0x7FFFFF, 0x1p-46F), limb(cell.w & 0x1FF, 0x1p-55F)};
}

// Rounds to the nearest multiple of 2^-55 times the power of two of `hi`. Below the plain range it stores a zero.
AETHER_HD_ inline BandCell8 cell8FromBand(Band x)
{
    const uint64_t sign = uint64_t{bitCast<uint32_t>(x.hi)} << 32 & kWordSign;
    if (!hasFiniteBits(x.hi)) return {isNan(x.hi) ? kWordNan : sign | kWordInfinity};
    int exponent = exponentOf(x.hi);
    if (exponent < kLowestPlain - 1) return {sign};

    // The magnitude in those multiples. Two factors scale a limb, since one could be too large for a float.
    const float toUnit = math::copysign(bitCast<float>(static_cast<uint32_t>(128 - exponent) << 23), x.hi);
    const float lo = roundedProduct(x.lo, toUnit) * 0x1p54F;
    const float tail = roundedProduct(x.tail, toUnit) * 0x1p54F;
    const float fractions = roundedSum(roundedSum(lo, -math::rint(lo)), roundedSum(tail, -math::rint(tail)));
    const int64_t lower = ::llrintf(lo) + ::llrintf(tail) + ::llrintf(fractions);
    const uint64_t upper = kWordUnit | uint64_t{bitCast<uint32_t>(x.hi) & 0x7FFFFF} << 32;
    uint64_t multiples = upper + static_cast<uint64_t>(lower);

    // The lower limbs may have moved it across a power of two.
    if (multiples < kWordUnit) {
        multiples *= 2;
        --exponent;
    } else if (multiples >= 2 * kWordUnit) {
        multiples /= 2;
        ++exponent;
    }
    if (exponent < kLowestPlain) return {sign};
    if (exponent > 127) return {sign | kWordInfinity};
    return {sign | static_cast<uint64_t>(exponent + 127) << 55 | (multiples - kWordUnit)};
}

AETHER_HD_ inline BandCell8 cell8FromBandRebias(Band x, int32_t bias)
{
    const BandCell8 cell = cell8FromBand(x);
    if (isSpecial(cell)) return cell;
    if (fieldOf(cell) - bias > 254) return {(cell.w & kWordSign) | kWordInfinity};
    return {cell.w - biasWord(bias)};
}

// A zero has two words at a bias: one that was lowered with the rest, and one that was not.
AETHER_HD_ inline Band bandFromCell8Rebias(BandCell8 cell, int32_t bias)
{
    return bandFromCell8(isSpecial(cell) || unsignedWord(cell) == 0 ? cell : BandCell8{cell.w + biasWord(bias)});
}

AETHER_HD_ constexpr int exponentOfDouble(uint64_t bits) { return static_cast<int>((bits & ~kWordSign) >> 52) - 1023; }

// The word of a double's bits. Beyond the exponents of a float it is a zero or an infinity.
AETHER_HD_ constexpr BandCell8 cell8FromIEEE(uint64_t bits)
{
    const uint64_t sign = bits & kWordSign;
    const uint64_t fraction = bits % kDoubleUnit;
    const int exponent = exponentOfDouble(bits);
    if (exponent == 1024 && fraction != 0) return {kWordNan};
    if (exponent > 127) return {sign | kWordInfinity};
    if (exponent < -126) return {sign};
    return {sign | static_cast<uint64_t>(exponent + 127) << 55 | fraction << 3};
}

AETHER_HD_ inline Band bandFromIEEE(uint32_t low, uint32_t high)
{
    return bandFromCell8(cell8FromIEEE(uint64_t{high} << 32 | low));
}

inline void bandToIEEE(Band x, uint32_t& low, uint32_t& high)
{
    const auto bits = bitCast<uint64_t>(x.hi == 0 ? static_cast<double>(x.hi) : bandToDouble(x));
    low = static_cast<uint32_t>(bits);
    high = static_cast<uint32_t>(bits >> 32);
}

// Exact in the plain range. Zeros and subnormals give +0. Anything else is rounded to 45 bits if there are escapes, and
// otherwise refused.
inline BandCell8 cell8FromDouble(double x, int32_t bias = 0, bool escapes = false)
{
    const auto isPlain = [](int exponent) { return exponent >= kLowestPlain && exponent <= kHighestPlain; };
    const auto bits = bitCast<uint64_t>(x);
    if (exponentOfDouble(bits) == -1023) return {0};
    if (!hasFiniteBits(x)) return cell8FromIEEE(bits);
    if (isPlain(exponentOfDouble(bits))) return {cell8FromIEEE(bits).w - biasWord(bias)};
    if (!escapes) refuse("BandCell8 ingest", sizeof x, "the magnitude is outside [2^-94, 2^126)", x);

    // Ties go to even.
    const uint64_t rounded = (bits + 0x7F + (bits >> 8 & 1)) & ~uint64_t{0xFF};
    const int exponent = exponentOfDouble(rounded);
    if (isPlain(exponent)) return {cell8FromIEEE(rounded).w - biasWord(bias)};
    const uint64_t field = exponent > 0 ? 255 : 0;
    const auto distance =
        static_cast<uint64_t>(exponent > 0 ? exponent - (kHighestPlain + 1) : kLowestPlain - exponent);
    return {(bits & kWordSign) | field << 55 | distance << 44 | (rounded % kDoubleUnit) >> 8};
}

inline double doubleFromCell8(BandCell8 cell, int32_t bias = 0, bool escapes = false)
{
    const bool large = fieldOf(cell) == 255 && !isSpecial(cell);
    const bool small = fieldOf(cell) == 0 && unsignedWord(cell) != 0;
    if (!escapes || !(large || small)) return bandToDouble(bandFromCell8Rebias(cell, bias));

    const auto distance = static_cast<int>(cell.w % kWordUnit / kEscapeUnit);
    const double mantissa = 1 + static_cast<double>(cell.w % kEscapeUnit) * 0x1p-44;
    const double magnitude = std::ldexp(mantissa, large ? kHighestPlain + 1 + distance : kLowestPlain - distance);
    return (cell.w & kWordSign) != 0 ? -magnitude : magnitude;
}

} // namespace detail

AETHER_HD_ inline Band BandCell8::band() const { return detail::bandFromCell8(*this); }

} // namespace aether::banded
