// What the rest of the library must know of banded numbers before <aether/banded/banded.h> defines them.
#pragma once

#include "aether/detail/Traits.h"

namespace aether::banded {

struct Band;
struct BandCell8;
struct BandedReal;

template <class T>
concept IsBandedStorage = aether::detail::kSame<aether::detail::Bare<T>, BandedReal>;
template <class T>
concept IsBandedWorking = aether::detail::kSame<aether::detail::Bare<T>, Band>;
template <class T>
concept IsBandedFamily = IsBandedStorage<T> || IsBandedWorking<T>;

} // namespace aether::banded

// The functions that expressions call. A qualified call in a template sees only what was declared before it.
namespace aether::math {

AETHER_HD_ inline bool isfinite(banded::Band x);
AETHER_HD_ inline banded::Band abs(banded::Band x);
AETHER_HD_ inline banded::Band fmin(banded::Band a, banded::Band b);
AETHER_HD_ inline banded::Band fmax(banded::Band a, banded::Band b);
AETHER_HD_ inline banded::Band sqrt(banded::Band x);
AETHER_HD_ inline banded::Band rsqrt(banded::Band x);
AETHER_HD_ inline banded::Band exp(banded::Band x);
AETHER_HD_ inline banded::Band log(banded::Band x);
AETHER_HD_ inline banded::Band pow(banded::Band x, banded::Band y);
AETHER_HD_ inline banded::Band sin(banded::Band x);
AETHER_HD_ inline banded::Band cos(banded::Band x);
AETHER_HD_ inline banded::Band asin(banded::Band x);
AETHER_HD_ inline banded::Band acos(banded::Band x);
AETHER_HD_ inline banded::Band atan(banded::Band x);

} // namespace aether::math
