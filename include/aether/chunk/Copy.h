// Copying whole chunks of equal size. aether::transfer takes the device pairs that these refuse.
#pragma once

#include "aether/chunk/Chunk.h"

namespace aether {
inline namespace AETHER_MODE_ {

// CPU memory pairs with CPU and pinned memory, and pinned and CUDA memory with each other. It has finished on return.
inline void copy(Chunk& dst, const Chunk& src)
{
    detail::check(aether_chunk_copy(dst.handle(), src.handle(), detail::defaultStream(),
                                    detail::blockingFor(dst.device(), src.device())));
}

#ifdef AETHER_HAS_CUDA
// For pinned and CUDA memory only.
inline void copyAsync(Chunk& dst, const Chunk& src, Stream stream)
{
    detail::check(aether_chunk_copy(dst.handle(), src.handle(), detail::toC(stream), AETHER_ASYNC));
}
#endif

} // namespace AETHER_MODE_
} // namespace aether
