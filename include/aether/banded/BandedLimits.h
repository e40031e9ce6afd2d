// The limits of BandedReal. They keep eight exponents inside what a word holds, as the original's do.
#pragma once

#include "aether/banded/BandedReal.h"

#include <limits>

template <> class std::numeric_limits<aether::banded::BandedReal> {
    using Real = aether::banded::BandedReal;
    static constexpr uint64_t kSign = aether::banded::detail::kWordSign;

    AETHER_HD_ static constexpr uint64_t powerOfTwo(int exponent)
    {
        return static_cast<uint64_t>(exponent + 127) << 55;
    }

public:
    static constexpr bool is_specialized = true;
    static constexpr bool is_signed = true;
    static constexpr bool is_integer = false;
    static constexpr bool is_exact = false;
    static constexpr bool is_bounded = true;
    static constexpr bool is_modulo = false;
    static constexpr bool is_iec559 = false;
    static constexpr bool has_infinity = true;
    static constexpr bool has_quiet_NaN = true;
    static constexpr bool has_signaling_NaN = false;
    static constexpr float_denorm_style has_denorm = denorm_absent;
    static constexpr bool has_denorm_loss = false;
    static constexpr bool traps = false;
    static constexpr bool tinyness_before = false;
    static constexpr float_round_style round_style = round_to_nearest;
    static constexpr int radix = 2;
    static constexpr int digits = 56;
    static constexpr int digits10 = 16;
    static constexpr int max_digits10 = 18;
    static constexpr int min_exponent = -85;
    static constexpr int max_exponent = 118;
    static constexpr int min_exponent10 = -25;
    static constexpr int max_exponent10 = 35;

    AETHER_HD_ static constexpr Real min() noexcept { return Real::fromBits(powerOfTwo(min_exponent - 1)); }
    AETHER_HD_ static constexpr Real denorm_min() noexcept { return min(); }
    AETHER_HD_ static constexpr Real max() noexcept { return Real::fromBits(powerOfTwo(max_exponent) - 1); }
    AETHER_HD_ static constexpr Real lowest() noexcept { return Real::fromBits(kSign | max().toBits()); }
    AETHER_HD_ static constexpr Real epsilon() noexcept { return Real::fromBits(powerOfTwo(1 - digits)); }
    AETHER_HD_ static constexpr Real round_error() noexcept { return Real::fromBits(powerOfTwo(-1)); }
    AETHER_HD_ static constexpr Real infinity() noexcept
    {
        return Real::fromBits(aether::banded::detail::kWordInfinity);
    }
    AETHER_HD_ static constexpr Real neg_infinity() noexcept { return Real::fromBits(kSign | infinity().toBits()); }
    AETHER_HD_ static constexpr Real quiet_NaN() noexcept { return Real::fromBits(aether::banded::detail::kWordNan); }
    AETHER_HD_ static constexpr Real signaling_NaN() noexcept { return quiet_NaN(); }
};
