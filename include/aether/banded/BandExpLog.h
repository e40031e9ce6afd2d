// Exponentials and logarithms of banded numbers. Powers of two are split off, and what remains goes to a Taylor series.
#pragma once

#include "aether/banded/detail/Series.h"

namespace aether {
namespace banded::detail {

// Each limb is the float nearest to what the earlier ones leave of `bc -l`'s l(2).
AETHER_HD_ constexpr Band ln2() { return {0x1.62e43p-1F, -0x1.05c61p-29F, -0x1.950d88p-54F}; }

} // namespace banded::detail

namespace math {

// 2^k * exp(r), with exp(r) = 1 + r (1 + r/2 (1 + r/3 ...)).
AETHER_HD_ inline banded::Band exp(banded::Band x)
{
    using namespace banded::detail;
    if (isnan(x)) return x;
    if (abs(x.hi) > 110) return single(x.hi > 0 ? infinity() : 0);
    const float k = rint(roundedQuotient(x.hi, ln2().hi));
    const banded::Band r = x - single(k) * ln2();
    banded::Band sum = single(1);
    AETHER_ROLLED_
    for (int n = 16; n > 0; --n) sum = single(1) + r * inverseOf(n) * sum;
    return scaled(sum, static_cast<int>(k));
}

// For x = 2^k * m, it is k ln 2 + 2 atanh((m - 1) / (m + 1)).
AETHER_HD_ inline banded::Band log(banded::Band x)
{
    using namespace banded::detail;
    if (x.hi == 0) return single(-infinity());
    if (x.hi < 0) return single(notANumber());
    if (!isfinite(x)) return x;
    // This leaves m between sqrt(1/2) and sqrt(2).
    const int k = ::ilogbf(roundedProduct(x.hi, 0.70710678F)) + 1;
    const banded::Band m = scaled(x, -k);
    const banded::Band s = (m - single(1)) / (m + single(1));
    return single(static_cast<float>(k)) * ln2() + (s + s) * oddSeries(s * s, 13);
}

// Apart from the powers 0 and 1, a base that is not positive and finite gives NaN.
AETHER_HD_ inline banded::Band pow(banded::Band x, banded::Band y)
{
    using namespace banded::detail;
    if (y.hi == 0) return single(1);
    if (y == single(1)) return x;
    return isfinite(x) && x.hi > 0 ? exp(y * log(x)) : single(notANumber());
}

AETHER_HD_ inline banded::Band cbrt(banded::Band x)
{
    return copysign(exp(log(abs(x)) * banded::detail::inverseOf(3)), x);
}

} // namespace math
} // namespace aether
