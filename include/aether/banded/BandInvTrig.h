// The inverse trigonometric functions of banded numbers, each as the angle of a point.
#pragma once

#include "aether/banded/BandRoot.h"
#include "aether/banded/BandTrig.h"

namespace aether {
namespace banded::detail {

// For a slope from 0 to 1. One above tan(pi/8) is turned back by pi/4, so that the Taylor series converges.
AETHER_HD_ inline Band atanOfSlope(Band slope)
{
    const bool turned = slope.hi > 0.41421356F;
    const Band t = turned ? (slope - single(1)) / (slope + single(1)) : slope;
    const Band angle = t * oddSeries(-(t * t), 24);
    return turned ? halfPi() * single(0.5F) + angle : angle;
}

// sqrt(1 - x^2).
AETHER_HD_ inline Band otherLeg(Band x) { return math::sqrt((single(1) - x) * (single(1) + x)); }

} // namespace banded::detail

namespace math {

AETHER_HD_ inline banded::Band atan2(banded::Band y, banded::Band x)
{
    using namespace banded::detail;
    const bool steep = abs(y) > abs(x);
    const banded::Band rise = abs(steep ? x : y);
    const banded::Band run = abs(steep ? y : x);
    banded::Band slope = rise / run;
    if (rise == run) slope = single(run.hi == 0 ? 0 : 1);

    banded::Band angle = atanOfSlope(slope);
    if (steep) angle = halfPi() - angle;
    if (isNegative(x)) angle = halfPi() * single(2) - angle;
    return copysign(angle, y);
}

AETHER_HD_ inline banded::Band atan(banded::Band x) { return atan2(x, banded::detail::single(1)); }
AETHER_HD_ inline banded::Band asin(banded::Band x) { return atan2(x, banded::detail::otherLeg(x)); }
AETHER_HD_ inline banded::Band acos(banded::Band x) { return atan2(abs(banded::detail::otherLeg(x)), x); }

} // namespace math
} // namespace aether
