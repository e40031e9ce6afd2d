// The W consecutive samples of one GPU thread.
#pragma once

#include "aether/index/SampleIndex.h"

namespace aether {

template <size_t W> struct BundleIndex {
    static constexpr size_t width = W;
    offset_t base_;

    struct Mask {
        offset_t active_;

        AETHER_INLINE_ constexpr bool lane(size_t k) const { return k < static_cast<size_t>(active_); }
        AETHER_INLINE_ constexpr bool full() const { return active_ == W; }
    };

    // `n` counts bundles, not samples.
    AETHER_INLINE_ static constexpr BundleIndex make(size_t n) { return {static_cast<offset_t>(W * n)}; }
    AETHER_INLINE_ static constexpr BundleIndex make(offset_t thread, offset_t block, offset_t blockSize)
    {
        return make(SampleIndex::make(thread, block, blockSize).global());
    }

    AETHER_INLINE_ constexpr offset_t base() const { return base_; }
    AETHER_INLINE_ constexpr SampleIndex lane(size_t k) const
    {
        return {static_cast<offset_t>(base_ + k), static_cast<offset_t>(k)};
    }

    // The lanes that lie below `samples`.
    AETHER_INLINE_ constexpr Mask mask(offset_t samples) const
    {
        const size_t left = samples > base_ ? samples - base_ : 0;
        return {static_cast<offset_t>(left < W ? left : W)};
    }
};

} // namespace aether
