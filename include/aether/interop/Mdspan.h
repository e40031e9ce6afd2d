// To and from std::mdspan, with no copy. It is empty unless the compiler has that.
#pragma once

#include "aether/macros.h"

#if defined(AETHER_HAS_CXX23) && __has_include(<mdspan>)
#define AETHER_HAS_STD_MDSPAN 1

#include "aether/detail/Describe.h"

#include <array>
#include <mdspan>

namespace aether::interop {

static_assert(dyn == std::dynamic_extent);

template <class T, size_t... Es> auto toMdspan(const View<T, extents<Es...>, layout_right>& view)
{
    std::array<size_t, sizeof...(Es)> shape{};
    for (size_t mode = 0; mode != shape.size(); ++mode) shape[mode] = view.mapping().extents().extentWide(mode);
    return std::mdspan<T, std::extents<size_t, Es...>, std::layout_right>(view.data(),
                                                                          std::extents<size_t, Es...>(shape));
}

template <class T, class Index, size_t... Es>
View<T, extents<Es...>> fromMdspan(const std::mdspan<T, std::extents<Index, Es...>, std::layout_right>& span,
                                   Device device)
{
    using Extents = extents<Es...>;
    std::array<size_t, sizeof...(Es)> shape{};
    for (size_t mode = 0; mode != shape.size(); ++mode) shape[mode] = static_cast<size_t>(span.extent(mode));
    const auto dynamic = detail::dynamicOf<Extents>(shape.data(), detail::Below<Extents::RankDynamic>{});
    return {span.data_handle(), layout_right::mapping<Extents>(dynamic), device};
}

} // namespace aether::interop
#endif
