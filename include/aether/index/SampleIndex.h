// Which sample, or which run of samples, a statement is about.
#pragma once

#include "aether/index/Offset.h"

namespace aether {

struct SampleIndex {
    offset_t globalIdx_, workIdx_;

    AETHER_INLINE_ static constexpr SampleIndex make(size_t index)
    {
        return {static_cast<offset_t>(index), static_cast<offset_t>(index)};
    }
    AETHER_INLINE_ static constexpr SampleIndex make(offset_t thread, offset_t block, offset_t blockSize)
    {
        return {static_cast<offset_t>(block * blockSize + thread), thread};
    }

    // The sample among all, and within its thread block.
    AETHER_INLINE_ constexpr offset_t global() const { return globalIdx_; }
    AETHER_INLINE_ constexpr offset_t work() const { return workIdx_; }
};

// The samples in one SIMD packet: `active_` of them, from `base_` on.
template <size_t Width> struct PacketIndex {
    static constexpr size_t width = Width;
    size_t base_, active_;

    AETHER_INLINE_ static constexpr PacketIndex make(size_t base) { return {base, Width}; }
    AETHER_INLINE_ static constexpr PacketIndex makeTail(size_t base, size_t remaining) { return {base, remaining}; }
    AETHER_INLINE_ constexpr bool full() const { return active_ == Width; }
    AETHER_INLINE_ constexpr SampleIndex scalar(size_t k) const { return SampleIndex::make(base_ + k); }
};

} // namespace aether
