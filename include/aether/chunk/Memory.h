// Statistics, and the cache of freed blocks.
#pragma once

#include "aether/detail/Handle.h"

namespace aether {

// `current`, `peak`, `cached` and `cache_limit`, in bytes.
struct MemoryStats : aether_memory_stats {
    std::string format() const { return detail::printed(aether_memory_stats_format, this); }
};

inline MemoryStats memoryStats(Device device)
{
    return {detail::get<aether_memory_stats>(aether_memory_get_stats, detail::toC(device))};
}
inline void resetMemoryPeak(Device device) { detail::check(aether_memory_reset_peak(detail::toC(device))); }

// Gives every cached block back to the system.
inline void trimMemoryCache() { aether_memory_trim(); }
inline void setMemoryCacheLimit(Device device, size_t bytes)
{
    detail::check(aether_memory_set_cache_limit(detail::toC(device), bytes));
}
// Turn it off for a memory checker; AETHER_CACHE=0 does so from the start.
inline void setMemoryCacheEnabled(bool enabled) { aether_memory_set_cache_enabled(enabled); }
// Whether new host blocks of 2 MiB and more get huge pages where their data is.
inline void setHugePages(bool enabled) { aether_memory_set_huge_pages(enabled); }
// Whether the frees of stream-ordered chunks are put off too, as those of plain pinned and device chunks always are.
inline void setFreesDeferred(bool deferred) { aether_memory_set_frees_deferred(deferred); }

} // namespace aether
