// Sine and cosine of banded numbers. Quarter turns are split off, and what remains goes to a Taylor series.
#pragma once

#include "aether/banded/detail/Series.h"

namespace aether {
namespace banded::detail {

// Each limb is the float nearest to what the earlier ones leave of `bc -l`'s 2 * a(1).
AETHER_HD_ constexpr Band halfPi() { return {0x1.921fb6p+0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F}; }
inline constexpr float kHalfPiFourthLimb = 0x1.98a2ep-77F;

// sin(x + quarterTurns * pi/2).
AETHER_HD_ inline Band sineAfter(int quarterTurns, Band x)
{
    if (!math::isfinite(x) || math::abs(x) > single(0x1p24F)) return single(notANumber());

    // A limb at a time, so that each product is exact.
    const Band turns = math::round(x / halfPi());
    const float limbs[] = {halfPi().hi, halfPi().lo, halfPi().tail, kHalfPiFourthLimb};
    Band r = x;
    for (const float limb : limbs) r -= turns * single(limb);
    const int quadrant = (static_cast<int>(turns.hi) + quarterTurns) & 3;

    // The cosine is 1 - r^2/(1*2) (1 - r^2/(3*4) ...), and the sine r (1 - r^2/(2*3) (1 - r^2/(4*5) ...)).
    const bool cosine = quadrant % 2 == 1;
    const Band square = r * r;
    Band sum = single(1);
    AETHER_ROLLED_
    for (int n = cosine ? 19 : 20; n > 0; n -= 2) sum = single(1) - square * inverseOf(n * (n + 1)) * sum;
    const Band value = cosine ? sum : r * sum;
    return quadrant >= 2 ? -value : value;
}

} // namespace banded::detail

namespace math {

// Accurate below 2^16, and NaN above 2^24.
AETHER_HD_ inline banded::Band sin(banded::Band x) { return x.hi == 0 ? x : banded::detail::sineAfter(0, x); }
AETHER_HD_ inline banded::Band cos(banded::Band x) { return banded::detail::sineAfter(1, x); }

template <banded::IsBandedFamily T> AETHER_HD_ void sincos(T x, T* sinOut, T* cosOut)
{
    *sinOut = math::sin(x);
    *cosOut = math::cos(x);
}

} // namespace math
} // namespace aether
