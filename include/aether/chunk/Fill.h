// Repeating a value over a chunk.
#pragma once

#include "aether/chunk/Chunk.h"

#include <span>

namespace aether {
inline namespace AETHER_MODE_ {

// Host memory is written at once, whatever the stream. A fill of CUDA memory is queued, and `value` need not outlive
// the call.
inline void fill(Chunk& dst, std::span<const std::byte> value, Stream stream)
{
    const aether_flags flags = dst.device().is_cuda() ? detail::kAsync : AETHER_HOST_ONLY;
    detail::check(aether_chunk_fill(dst.handle(), value.data(), value.size(), detail::toC(stream), flags));
}

} // namespace AETHER_MODE_
} // namespace aether
