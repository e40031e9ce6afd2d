// Element offsets, and the check of an index that AETHER_DEBUG_MODE turns on.
#pragma once

#include "aether/typedefs.h"

#if defined(AETHER_DEBUG_MODE) && !defined(__CUDACC_RTC__)
#include <cstdio>
#include <cstdlib>
#endif

namespace aether {

using offset_t = index_base_t;

// The largest offset_t, and so the most elements that a typed view can span.
inline constexpr size_t offset_max = ~size_t{0} >> (64 - 8 * sizeof(offset_t) + (offset_t(-1) < 1 ? 1 : 0));

AETHER_HD_ constexpr bool offset_fits(size_t span) { return span <= offset_max; }

namespace detail {

AETHER_INLINE_ constexpr size_t checked(size_t index, [[maybe_unused]] size_t extent)
{
#ifdef AETHER_DEBUG_MODE
    if (index >= extent) {
#ifdef __CUDA_ARCH__
        printf("aether: index %lu is out of range for extent %lu\n", index, extent);
        __trap();
#else
        std::fprintf(stderr, "aether: index %zu is out of range for extent %zu\n", index, extent);
        std::abort();
#endif
    }
#endif
    return index;
}

} // namespace detail
} // namespace aether
