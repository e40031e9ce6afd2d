// Two floats for each entry of a table of coefficients.
#pragma once

#include "aether/banded/Band.h"
#include "aether/banded/detail/Refuse.h"

namespace aether::banded {

inline constexpr int kBandPairBits = 48;
inline constexpr int kBandPairFullDepthFloorExp = -102;
inline constexpr int kBandPairHardCeilingExp = 128;
inline constexpr double kBandPairRelBound = 0x1p-48;

struct alignas(8) BandPair {
    float hi, lo;

    BandPair() = default;
    AETHER_HD_ constexpr BandPair(float high, float low) : hi(high), lo(low) {}
    AETHER_HD_ static constexpr BandPair fromLimbs(float high, float low) { return {high, low}; }

    AETHER_HD_ constexpr Band band() const { return {hi, lo, 0}; }
    AETHER_HD_ constexpr explicit operator Band() const { return band(); }

    AETHER_HD_ friend constexpr bool operator==(BandPair a, BandPair b) { return a.hi == b.hi && a.lo == b.lo; }
};

AETHER_HD_ inline Band operator+(BandPair a, Band b) { return a.band() + b; }
AETHER_HD_ inline Band operator-(BandPair a, Band b) { return a.band() - b; }
AETHER_HD_ inline Band operator*(BandPair a, Band b) { return a.band() * b; }
AETHER_HD_ inline Band operator+(Band a, BandPair b) { return a + b.band(); }
AETHER_HD_ inline Band operator-(Band a, BandPair b) { return a - b.band(); }
AETHER_HD_ inline Band operator*(Band a, BandPair b) { return a * b.band(); }

inline BandPair bandPairFromDouble(double x)
{
    if (x == 0) return {0, 0};
    auto hi = static_cast<float>(x);
    AETHER_FP_BARRIER(hi);
    return {hi, static_cast<float>(x - hi)};
}

inline double bandPairToDouble(BandPair pair) { return static_cast<double>(pair.hi) + pair.lo; }
inline bool bandPairAdmits(double x) { return detail::hasFiniteBits(static_cast<float>(x)); }

// Fewer than 48 where `lo` would be subnormal.
inline int bandPairCertifiedBits(double x)
{
    if (x == 0 || !detail::hasFiniteBits(x)) return kBandPairBits;
    return math::min(math::fmax(std::ilogb(x) + 150, 0), kBandPairBits);
}

// The exponents are those of the entries that are not zero, or 0 without any.
struct BandPairTableStats {
    size_t count = 0, zeros = 0;
    int minExp = 0, maxExp = 0, minCertifiedBits = kBandPairBits;
    double maxRelError = 0;
};

inline BandPairTableStats bandPairTableFromDoubles(const double* from, BandPair* to, size_t count,
                                                   const char* what = "coefficient table")
{
    const auto refuse = [&](const std::string& cause, auto... value) {
        detail::refuse("BandPair table ingest", count * sizeof(BandPair), cause, value...);
    };
    if (from == nullptr || to == nullptr) refuse(std::string("null buffer for ") + what);

    BandPairTableStats stats{};
    stats.count = count;
    for (size_t k = 0; k < count; ++k) {
        const double x = from[k];
        if (!bandPairAdmits(x)) refuse(what + (" entry " + std::to_string(k)) + " is not finite as a float", x);
        to[k] = bandPairFromDouble(x);
        if (x == 0) {
            ++stats.zeros;
            continue;
        }
        const bool first = stats.zeros == k;
        const int exponent = std::ilogb(x);
        stats.minExp = first ? exponent : math::min(stats.minExp, exponent);
        stats.maxExp = first ? exponent : math::fmax(stats.maxExp, exponent);
        stats.minCertifiedBits = math::min(stats.minCertifiedBits, bandPairCertifiedBits(x));
        stats.maxRelError = math::fmax(stats.maxRelError, math::abs((bandPairToDouble(to[k]) - x) / x));
    }
    return stats;
}

} // namespace aether::banded
