// A 16-byte format that keeps all three limbs, with the exponent apart.
#pragma once

#include "aether/banded/Band.h"

namespace aether::banded {

// The limbs times 2^bias, with |hi| in [1, 2). Zero is all zero bytes; infinities and NaN have a bias of 128.
struct alignas(16) BandCell {
    float hi, lo, tail;
    int32_t bias;
};

namespace detail {

AETHER_HD_ inline BandCell cellFromBand(Band x)
{
    const int exponent = exponentOf(x.hi);
    if (exponent == -127) return {};
    const Band unit = scaled(x, -exponent);
    return {unit.hi, unit.lo, unit.tail, exponent};
}

AETHER_HD_ inline Band bandFromCell(const BandCell& cell) { return scaled({cell.hi, cell.lo, cell.tail}, cell.bias); }
AETHER_HD_ inline BandCell loadCell(const BandCell* from) { return *from; }
AETHER_HD_ inline void storeCell(BandCell* to, BandCell cell) { *to = cell; }

} // namespace detail
} // namespace aether::banded
