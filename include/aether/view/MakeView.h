// Checked ways of making a typed view.
#pragma once

#include "aether/chunk/Chunk.h"
#include "aether/view/TableView.h"

namespace aether {
namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void failSpan(const char* operation, size_t span, Device device)
{
    detail::fail(operation, err::device_label(device), 0,
                 "required span " + std::to_string(span) + " exceeds the addressable maximum " +
                     std::to_string(offset_max) + "; use aether::Tensor, or define a wider AETHER_INDEX_T",
                 AETHER_ERROR_OVERFLOW);
}

inline void checkSpan(size_t span, Device device, const char* operation = "make_view")
{
    // A span that overflowed is the largest value, which even a 64-bit offset must not accept.
    if (!offset_fits(span) || span == dyn) failSpan(operation, span, device);
}

// The extents of a reshaped view: the leading ones, then the new modes.
template <size_t... Ms, size_t... Es> extents<Es..., Ms...> extended(extents<Es...>);

} // namespace detail

// `Es` spells out each `dyn`, and `values` gives their extents.
template <class T, size_t... Es, class... D> View<T, extents<Es...>> make_view(T* data, Device device, D... values)
{
    const layout_right::mapping<extents<Es...>> map{extents<Es...>(values...)};
    const size_t span = map.required_span_size();
    detail::checkSpan(span, device);
    if (data == nullptr && span > 0)
        err::fail("make_view", err::device_label(device), 0, "null pointer with a non-zero span");
    return {data, map, device};
}

template <class T, size_t... Es, class... D> View<T, extents<Es...>> make_view(const Chunk& chunk, D... values)
{
    const layout_right::mapping<extents<Es...>> map{extents<Es...>(values...)};
    const size_t span = map.required_span_size();
    detail::checkSpan(span, chunk.device());
    if (span > chunk.size() / sizeof(T))
        err::fail("make_view", err::device_label(chunk.device()), chunk.size(),
                  "chunk too small for " + std::to_string(span) + " elements");
    return {reinterpret_cast<T*>(chunk.data()), map, chunk.device()};
}

template <size_t... Es, class T, class... D>
TableView<T, extents<Es...>> makeTableView(T* data, Device device, offset_t offset, D... values)
{
    return aether::make_view<const T, Es...>(data != nullptr ? data + offset : data, device, values...);
}

// Splits the sample mode into `Ms`, exactly one of which is `dyn`. The layout and the memory stay as they are.
template <size_t... Ms, class T, detail::Batch Extents, detail::OneOf<layout_right, layout_stride> Layout>
    requires(extents<Ms...>::RankDynamic == 1)
auto reshaped(const View<T, Extents, Layout>& view)
{
    using Result = decltype(detail::extended<Ms...>(detail::ItemExtents<Extents>{}));
    constexpr size_t last = Extents::Rank - 1, fixed = ((Ms == dyn ? 1 : Ms) * ...);
    static_assert(fixed > 0, "the static modes must not be empty");
    const size_t samples = view.mapping().extents().extentWide(last);
    if (samples % fixed != 0)
        err::fail("reshaped", "view", samples,
                  std::to_string(fixed) + " does not divide samples()=" + std::to_string(samples));
    const layout_right::mapping<Result> dense{Result(samples / fixed)};
    if constexpr (detail::kSame<Layout, layout_right>) {
        return View<T, Result>(view.data(), dense, view.device());
    } else {
        detail::Carray<size_t, Result::Rank> strides{};
        for (size_t mode = 0; mode < Result::Rank; ++mode)
            strides[mode] =
                mode >= last ? dense.stride(mode) * view.mapping().stride(last) : view.mapping().stride(mode);
        return View<T, Result, layout_stride>(view.data(), {dense.extents(), strides}, view.device());
    }
}

} // namespace aether
