// The element type of banded arrays: 56 bits in 8 bytes. Arithmetic gives a Band, so a formula is rounded only once,
// when it is stored.
#pragma once

#include "aether/banded/BandCell8.h"
#include "aether/dtype/WorkingType.h"

namespace aether {
namespace banded {

struct alignas(8) BandedReal {
    BandCell8 c;

    BandedReal() = default;
    AETHER_HD_ BandedReal(Band x) : c(detail::cell8FromBand(x)) {}

    // Exact. The host throws for a magnitude outside [2^-94, 2^126); a GPU stores what it would for such a Band.
#ifdef __CUDA_ARCH__
    AETHER_HD_ explicit BandedReal(double x) : BandedReal(detail::cell8FromIEEE(detail::bitCast<uint64_t>(x)).band()) {}
#else
    AETHER_HD_ explicit BandedReal(double x) : c(detail::cell8FromDouble(x)) {}
#endif

    AETHER_HD_ static BandedReal fromBand(Band x) { return x; }
    static BandedReal fromDouble(double x) { return BandedReal(x); }
    AETHER_HD_ static constexpr BandedReal fromBits(uint64_t bits) { return fromCell({bits}); }
    AETHER_HD_ static constexpr BandedReal fromCell(BandCell8 cell)
    {
        BandedReal real{};
        real.c = cell;
        return real;
    }

    AETHER_HD_ Band band() const { return c.band(); }
    AETHER_HD_ operator Band() const { return band(); }
    double toDouble() const { return detail::bandToDouble(band()); }
    AETHER_HD_ constexpr uint64_t toBits() const { return c.w; }
    AETHER_HD_ constexpr BandCell8 cell() const { return c; }

    AETHER_HD_ constexpr bool isNan() const { return detail::unsignedWord(c) > detail::kWordInfinity; }
    AETHER_HD_ constexpr bool isInf() const { return detail::unsignedWord(c) == detail::kWordInfinity; }
    AETHER_HD_ constexpr bool isZero() const { return detail::unsignedWord(c) == 0; }
};

} // namespace banded

template <> struct WorkingType<banded::BandedReal> {
    using type = banded::Band;

    AETHER_HD_ static type toWorking(const banded::BandedReal& value) { return value; }
    AETHER_HD_ static banded::BandedReal fromWorking(const type& value) { return value; }
};

} // namespace aether
