// The texel type of a texture over float or double.
#pragma once

#include "aether/macros.h"

#if defined(AETHER_HAS_CUDA) && !defined(__CUDACC_RTC__)
#include <vector_types.h>
#endif

namespace aether {

using texture_handle_t = unsigned long long;

#ifdef AETHER_HAS_CUDA
namespace dtype {

template <class T> struct Fetch;

template <> struct Fetch<float> {
    using type = float;
    static constexpr bool needsConversion = false;
};

// `x` holds the low word and `y` the high.
template <> struct Fetch<double> {
    using type = int2;
    static constexpr bool needsConversion = true;
};

} // namespace dtype
#endif

} // namespace aether
