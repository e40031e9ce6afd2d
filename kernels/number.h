// The rules of casting for one value. They are those of minifloat.rs and rules.rs in src/engine/number, which
// explain them.
#pragma once

#include "bits.h"
#include "loops.h"

constexpr u32 kSingleInfinity = 0x7f800000, kSingleNan = 0x7fc00000, kSingleSign = 0x80000000;

INLINE u32 roundOff(u32 bits, u32 count) { return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count; }

INLINE u32 droppedBits(const Minifloat& format) { return 23U - format.mantissaBits; }
INLINE u32 rebias(const Minifloat& format) { return (127U - format.bias) << 23; }
INLINE u32 anchor(const Minifloat& format) { return rebias(format) + ((1 + droppedBits(format)) << 23); }

INLINE float widenFp8(const Minifloat& format, u32 code)
{
    const u32 magnitude = code & (format.sign - 1U);
    const float subnormal = bitCast<float>(anchor(format) + magnitude) - bitCast<float>(anchor(format));
    const u32 normal = (magnitude << droppedBits(format)) + rebias(format);
    u32 bits = magnitude >> format.mantissaBits == 0 ? bitCast<u32>(subnormal) : normal;
    if (magnitude > format.largest || code == format.nan) bits = kSingleNan;
    if (magnitude == format.overflow && format.overflow != format.nan) bits = kSingleInfinity;
    return bitCast<float>((code & format.sign) != 0 ? bits | kSingleSign : bits);
}

INLINE u32 roundToFp8(const Minifloat& format, float value)
{
    const u32 magnitude = bitCast<u32>(value) & ~kSingleSign;
    const u32 subnormal = bitCast<u32>(bitCast<float>(magnitude) + bitCast<float>(anchor(format))) - anchor(format);
    const u32 normal = roundOff(magnitude - rebias(format), droppedBits(format));
    u32 code = magnitude < rebias(format) + (1U << 23) ? subnormal : normal;
    if (code > format.largest) code = format.overflow;
    if (magnitude > kSingleInfinity) code = format.nan;
    const bool negative = bitCast<u32>(value) != magnitude && (code != 0 || format.nan != format.sign);
    return negative ? code | format.sign : code;
}

INLINE float widenBf16(u32 code) { return bitCast<float>(code << 16); }

INLINE u32 roundToBf16(float value)
{
    const u32 bits = bitCast<u32>(value);
    return (bits & ~kSingleSign) > kSingleInfinity ? bits >> 16 | 0x40 : roundOff(bits, 16);
}

constexpr u32 kE8m0Nan = 0xff, kHalfOfNormal = 1U << 22;

INLINE float widenE8m0(u32 code)
{
    if (code == kE8m0Nan) return bitCast<float>(kSingleNan);
    return bitCast<float>(code == 0 ? kHalfOfNormal : code << 23);
}

INLINE u32 roundToE8m0(float value)
{
    const u32 bits = bitCast<u32>(value);
    const u32 halfStep = bits < 2 * kHalfOfNormal ? kHalfOfNormal / 2 : kHalfOfNormal;
    return value > 0 ? (bits + halfStep) >> 23 : kE8m0Nan;
}

INLINE u64 foldLowBits(u64 bits, u32 count)
{
    const u64 low = (u64{1} << count) - 1;
    return (bits | ((bits & low) + low)) & ~low;
}

// A float that rounds to a narrower one as `value` would have directly.
INLINE float sticky(float value) { return value; }
INLINE float sticky(double value)
{
    const float single = static_cast<float>(bitCast<double>(foldLowBits(bitCast<u64>(value), 40)));
    return single == 0 && value != 0 ? bitCast<float>(bitCast<u32>(single) | 1) : single;
}

// An integer that is exact as a double, and rounds to anything narrower as `value` would have directly.
INLINE u64 sticky(u64 value) { return value >> 53 == 0 ? value : foldLowBits(value, 11); }
INLINE i64 sticky(i64 value)
{
    const bool exact = value >> 53 == 0 || value >> 53 == -1;
    return exact ? value : static_cast<i64>(foldLowBits(static_cast<u64>(value), 11));
}

template <class Bits> INLINE auto signExtend(Bits bits, u32 size)
{
    const u32 unused = 8 * (sizeof(Bits) - size);
    return static_cast<std::make_signed_t<Bits>>(bits << unused) >> unused;
}

// Rounds to a whole number, to nearest or down.
template <class Real> INLINE Real toWhole(Real value, Rounding rounding)
{
    constexpr Real kLeastWhole = sizeof(Real) == 8 ? 0x1p52 : 0x1p23;
    const Real shift = value < 0 ? -kLeastWhole : kLeastWhole;
    const Real nearest = value > -kLeastWhole && value < kLeastWhole ? value + shift - shift : value;
    return rounding == Rounding::Down && nearest > value ? nearest - 1 : nearest;
}

// Truncates to an integer of the type, or gives the nearest end of its range; NaN gives 0.
template <class Bits, class Real> INLINE Bits saturate(Real value, const Type& type)
{
    const bool isSigned = type.kind == NumberKind::Signed;
    const Bits highest = ~Bits{0} >> (8 * (sizeof(Bits) - type.size) + (isSigned ? 1 : 0));
    const Real beyond = static_cast<Real>((highest >> 1) + 1) * 2;
    if (value >= beyond) return highest;
    if (value > 0) return static_cast<Bits>(value);
    if (!isSigned || !(value < 0)) return 0;
    return value <= -beyond ? ~highest : Bits{0} - static_cast<Bits>(-value);
}
