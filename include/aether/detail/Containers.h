// A std::vector, a span or an Array as a typed view.
#pragma once

#include "aether/view/View.h"

#include <type_traits>
#include <vector>

namespace aether::detail {

// Elements side by side in host memory: a std::vector, a std::array, a span, a C array and their like, but no text.
template <class C> using FirstOf = decltype(std::data(std::declval<C&>()));

template <class C>
concept List = std::is_pointer_v<FirstOf<C>> && !OneOf<FirstOf<C>, char*, const char*> &&
               requires(C& list) { std::end(list) - std::begin(list); };

template <class T> auto listView(T* first, size_t count)
{
    return View<T, extents<dyn>, layout_stride>(first, {extents<dyn>(count), {1}}, Device{});
}

// Each Item of a list is a sample.
template <class T, size_t... Es> auto itemsView(T* first, size_t count)
{
    using Extents = extents<Es..., dyn>;
    const layout_right::mapping<Extents> one{Extents(1)};
    Carray<size_t, Extents::Rank> strides{};
    for (size_t mode = 0; mode < Extents::Rank; ++mode) strides[mode] = one.stride(mode);
    strides[Extents::Rank - 1] = (Es * ... * 1);
    return View<T, Extents, layout_stride>(first, {Extents(count), strides}, Device{});
}

template <class T, size_t... Es> auto listView(Item<T, Es...>* first, size_t count)
{
    return detail::itemsView<T, Es...>(reinterpret_cast<T*>(first), count);
}

template <class T, size_t... Es> auto listView(const Item<T, Es...>* first, size_t count)
{
    return detail::itemsView<const T, Es...>(reinterpret_cast<const T*>(first), count);
}

template <List C> auto viewOf(C& list) { return detail::listView(std::data(list), std::size(list)); }

// An Array stands for its host copy, as in push_back and append.
template <class A>
    requires requires(A& array) { array.hostSpare(); }
auto viewOf(A& array)
{
    return array.hostView();
}

template <class C>
concept Container = requires(std::remove_reference_t<C>& container) { detail::viewOf(container); };

template <Container C> using ViewOf = decltype(detail::viewOf(std::declval<C&>()));

} // namespace aether::detail
