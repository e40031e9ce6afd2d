// Square roots of banded numbers.
#pragma once

#include "aether/banded/BandRound.h"

namespace aether::math {

// The float root of the number scaled to about 1, and then two Newton steps, which add 23 bits each.
AETHER_HD_ inline banded::Band sqrt(banded::Band x)
{
    using namespace banded::detail;
    if (!isfinite(x) || x.hi <= 0) return single(sqrt(x.hi));
    const int half = exponentOf(x.hi) / 2;
    const banded::Band square = scaled(x, -2 * half);
    banded::Band root = single(sqrt(square.hi));
    for (int step = 0; step < 2; ++step) root += single(roundedQuotient((square - root * root).hi, 2 * root.hi));
    return scaled(root, half);
}

AETHER_HD_ inline banded::Band rsqrt(banded::Band x) { return banded::detail::single(1) / sqrt(x); }

AETHER_HD_ inline banded::Band rsqrtCube(banded::Band x)
{
    const banded::Band root = rsqrt(x);
    return root * root * root;
}

AETHER_HD_ inline banded::Band hypot(banded::Band x, banded::Band y)
{
    using namespace banded::detail;
    if (isinf(x) || isinf(y)) return single(infinity());
    const int exponent = fmax(exponentOf(x.hi), exponentOf(y.hi));
    const banded::Band a = scaled(x, -exponent);
    const banded::Band b = scaled(y, -exponent);
    return scaled(sqrt(a * a + b * b), exponent);
}

} // namespace aether::math
