// What the Taylor series of the banded functions share. Their coefficients are computed on the way, from whole numbers.
#pragma once

#include "aether/banded/BandRound.h"

namespace aether::banded::detail {

// 1 / n, by long division, in which every remainder is exact.
AETHER_HD_ inline Band inverseOf(int n)
{
    const auto divisor = static_cast<float>(n);
    float limbs[3];
    float rest = 1;
    for (float& limb : limbs) {
        limb = roundedQuotient(rest, divisor);
        const Exact product = exactProduct(limb, divisor);
        rest = roundedSum(roundedSum(rest, -product.value), -product.error);
    }
    return {limbs[0], limbs[1], limbs[2]};
}

// 1 + z/3 + z^2/5 + ..., which is atanh(t) / t for z = t^2, and atan(t) / t for z = -t^2.
AETHER_HD_ inline Band oddSeries(Band z, int terms)
{
    Band sum{};
    AETHER_ROLLED_
    for (int k = terms - 1; k >= 0; --k) sum = inverseOf(2 * k + 1) + z * sum;
    return sum;
}

} // namespace aether::banded::detail
