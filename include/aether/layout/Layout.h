// How indices become offsets.
#pragma once

#include "aether/layout/Extents.h"

namespace aether {
namespace detail {

template <class Offset, class Mapping, size_t... Modes, class... Is>
AETHER_INLINE_ constexpr Offset offsetIn(const Mapping& map, Indices<Modes...> /*modes*/, Is... indices)
{
    return ((static_cast<Offset>(checked(static_cast<offset_t>(indices), map.extents().extentWide(Modes))) *
             static_cast<Offset>(map.stride(Modes))) +
            ... + Offset{0});
}

// Sizes that do not fit stop at the largest value, which no limit accepts.
AETHER_HD_ constexpr size_t saturatingMultiplyAdd(size_t a, size_t b, size_t c)
{
    return b != 0 && a > (dyn - c) / b ? dyn : a * b + c;
}

} // namespace detail

// Row-major with no gaps. The sample mode comes last, so a batch is a struct of arrays.
struct layout_right {
    template <class Extents> class mapping {
    public:
        using extents_type = Extents;

        constexpr mapping() = default;
        AETHER_INLINE_ constexpr explicit mapping(const Extents& shape) : extents_(shape) {}

        AETHER_INLINE_ constexpr const Extents& extents() const { return extents_; }
        AETHER_INLINE_ constexpr size_t stride(size_t mode) const
        {
            return strideOf(mode, detail::Below<Extents::Rank>{});
        }

        template <class... Is>
            requires(sizeof...(Is) == Extents::Rank)
        AETHER_INLINE_ constexpr offset_t operator()(Is... indices) const
        {
            return detail::offsetIn<offset_t>(*this, detail::Below<Extents::Rank>{}, indices...);
        }

        AETHER_HD_ constexpr size_t required_span_size() const
        {
            size_t span = 1;
            for (size_t mode = Extents::Rank; mode-- > 0;)
                span = detail::saturatingMultiplyAdd(span, extents_.extentWide(mode), 0);
            return span;
        }

    private:
        template <size_t... Modes>
        AETHER_INLINE_ constexpr size_t strideOf([[maybe_unused]] size_t mode,
                                                 detail::Indices<Modes...> /*modes*/) const
        {
            // Adding one keeps nvcc from warning of a comparison with zero.
            return ((Modes + 1 > mode + 1 ? extents_.extentWide(Modes) : 1) * ... * size_t{1});
        }

        Extents extents_{};
    };
};

// A stride for each mode, in elements. Zero and overlapping strides are accepted.
struct layout_stride {
    template <class Extents> class mapping {
    public:
        using extents_type = Extents;
        static constexpr size_t Rank = Extents::Rank;

        constexpr mapping() = default;
        AETHER_INLINE_ constexpr mapping(const Extents& shape, const detail::Carray<size_t, Rank>& strides)
            : extents_(shape), strides_(strides)
        {
        }

        AETHER_INLINE_ constexpr const Extents& extents() const { return extents_; }
        AETHER_INLINE_ constexpr size_t stride(size_t mode) const { return strides_[mode]; }

        template <class... Is>
            requires(sizeof...(Is) == Rank)
        AETHER_INLINE_ constexpr offset_t operator()(Is... indices) const
        {
            return detail::offsetIn<offset_t>(*this, detail::Below<Rank>{}, indices...);
        }

        AETHER_HD_ constexpr size_t required_span_size() const
        {
            size_t span = 1;
            for (size_t mode = Rank; mode-- > 0;) {
                if (extents_.extentWide(mode) == 0) return 0;
                span = detail::saturatingMultiplyAdd(extents_.extentWide(mode) - 1, strides_[mode], span);
            }
            return span;
        }

    private:
        Extents extents_{};
        detail::Carray<size_t, Rank> strides_{};
    };
};

namespace detail {

// `samples` samples of a struct of arrays, with `pitch` elements between components.
template <Batch Extents> AETHER_INLINE_ constexpr auto pitched(size_t samples, size_t pitch)
{
    const layout_right::mapping<Extents> full{Extents(pitch)};
    Carray<size_t, Extents::Rank> strides{};
    for (size_t mode = 0; mode < Extents::Rank; ++mode) strides[mode] = full.stride(mode);
    return layout_stride::mapping<Extents>(Extents(samples), strides);
}

} // namespace detail
} // namespace aether
