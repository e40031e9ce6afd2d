// Graph capture, and the frees that wait for it to end.
#pragma once

#include "aether/detail/Handle.h"

// Programs written for the original get these from the chunk headers.
#include <cstring>
#include <vector>

namespace aether {
inline namespace AETHER_MODE_ {

// Whether the stream is being captured, or cannot be used because another is.
inline bool streamCapturing(Stream stream) noexcept
{
    return backend_enabled<kDLCUDA> && aether_stream_is_capturing(detail::toC(stream));
}

inline void drainDeferredFrees() noexcept { aether_memory_drain_deferred(); }
inline size_t deferredFreeCount() { return aether_memory_deferred_count(); }

} // namespace AETHER_MODE_
} // namespace aether
