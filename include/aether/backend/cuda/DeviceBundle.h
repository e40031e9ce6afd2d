// W samples by value, for one GPU thread. It also works on the host.
#pragma once

#include "aether/expr/Operations.h"

namespace aether {

template <class T, size_t W, size_t... Es> class DeviceBundle : public Expression<DeviceBundle<T, W, Es...>, T> {
    using Shape = detail::Shape<extents<Es...>>;

public:
    using element_type = T;
    using element_extents = extents<Es...>;
    static constexpr bool isLeaf = true;
    static constexpr size_t Rank = sizeof...(Es), Size = Shape::size, width = W;

    // In eval, the lane is the index's work(). In data(), lane k of row-major element e is at e * W + k.
#define AETHER_ACCESSORS_(qualifier)                                                                                   \
    template <size_t... Is>                                                                                            \
        requires detail::kInside<element_extents, Is...>                                                               \
    AETHER_INLINE_ constexpr qualifier T& at(size_t lane) qualifier                                                    \
    {                                                                                                                  \
        return values_[Shape::flatten(Is...) * W + detail::checked(lane, W)];                                          \
    }                                                                                                                  \
    template <size_t... Is> AETHER_INLINE_ constexpr qualifier T& eval(const SampleIndex& i) qualifier                 \
    {                                                                                                                  \
        return at<Is...>(i.work());                                                                                    \
    }                                                                                                                  \
    AETHER_INLINE_ constexpr qualifier T* data() qualifier { return values_; }

    AETHER_ACCESSORS_()
    AETHER_ACCESSORS_(const)
#undef AETHER_ACCESSORS_

    AETHER_HD_ static constexpr size_t size() { return Size * W; }

private:
    friend detail::Access;
    AETHER_HD_ constexpr detail::SampleCounts sampleCounts_() const { return {W, W}; }

    T values_[Size * W]{};
};

} // namespace aether
