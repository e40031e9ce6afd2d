// The functions of banded numbers that are exact, and the simplest others. Each also takes a BandedReal.
#pragma once

#include "aether/banded/BandedReal.h"

namespace aether {
namespace banded::detail {

AETHER_HD_ inline bool isNegative(Band x) { return bitCast<int32_t>(x.hi) < 0; }
AETHER_HD_ inline Band withSign(Band x, bool negative) { return isNegative(x) == negative ? x : -x; }

} // namespace banded::detail

namespace math {

AETHER_HD_ inline bool isfinite(banded::Band x) { return banded::detail::hasFiniteBits(x.hi); }
AETHER_HD_ inline bool isnan(banded::Band x) { return banded::detail::isNan(x.hi); }
AETHER_HD_ inline bool isinf(banded::Band x) { return !isfinite(x) && !isnan(x); }

AETHER_HD_ inline banded::Band abs(banded::Band x) { return banded::detail::withSign(x, false); }
AETHER_HD_ inline banded::Band copysign(banded::Band x, banded::Band sign)
{
    return banded::detail::withSign(x, banded::detail::isNegative(sign));
}

AETHER_HD_ inline banded::Band fmax(banded::Band a, banded::Band b) { return a < b || isnan(a) ? b : a; }
AETHER_HD_ inline banded::Band fmin(banded::Band a, banded::Band b) { return b < a || isnan(a) ? b : a; }
AETHER_HD_ inline banded::Band min(banded::Band a, banded::Band b) { return fmin(a, b); }
AETHER_HD_ inline banded::Band fdim(banded::Band a, banded::Band b) { return a <= b ? banded::Band{} : a - b; }

// Not fused: the product is rounded to a Band, so the error is relative to the larger term.
AETHER_HD_ inline banded::Band fma(banded::Band a, banded::Band b, banded::Band c) { return a * b + c; }

// The first limb with a fraction decides, since those after it are too small to reach the next whole number.
AETHER_HD_ inline banded::Band floor(banded::Band x)
{
    using banded::detail::settled;
    if (!isfinite(x) || x.hi == 0) return x;
    const banded::Band y = settled(settled(x));
    if (floor(y.hi) != y.hi) return {floor(y.hi), 0, 0};
    if (floor(y.lo) != y.lo) return settled({y.hi, floor(y.lo), 0});
    return settled({y.hi, y.lo, floor(y.tail)});
}

AETHER_HD_ inline banded::Band ceil(banded::Band x) { return -floor(-x); }
AETHER_HD_ inline banded::Band trunc(banded::Band x) { return copysign(floor(abs(x)), x); }

// Halves go away from zero.
AETHER_HD_ inline banded::Band round(banded::Band x)
{
    using banded::detail::single;
    const banded::Band below = floor(abs(x));
    return copysign(abs(x) - below >= single(0.5F) ? below + single(1) : below, x);
}

// Binary long division. Each subtraction is of numbers within a factor of two, and so exact.
AETHER_HD_ inline banded::Band fmod(banded::Band x, banded::Band y)
{
    using namespace banded::detail;
    if (!isfinite(x) || isnan(y) || y.hi == 0) return single(notANumber());
    banded::Band rest = abs(x);
    for (int shift = exponentOf(x.hi) - exponentOf(y.hi) + 1; shift >= 0; --shift) {
        const banded::Band step = scaled(abs(y), shift);
        if (rest >= step) rest -= step;
    }
    return copysign(rest, x);
}

} // namespace math
} // namespace aether
