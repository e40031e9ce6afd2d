// Shapes, with each mode fixed at compile time or `dyn`.
#pragma once

#include "aether/index/Offset.h"
#include "aether/layout/detail/Carray.h"

namespace aether {

inline constexpr size_t dyn = ~size_t{0};

namespace detail {

// Entry `index` of a pack, in a form that folds to a constant when the index is one.
template <size_t... Values> AETHER_INLINE_ constexpr size_t nth([[maybe_unused]] size_t index)
{
    size_t found = 0;
    [[maybe_unused]] size_t position = 0;
    ((found = position++ == index ? Values : found), ...);
    return found;
}

} // namespace detail

template <size_t... Es> class extents {
public:
    static constexpr size_t Rank = sizeof...(Es);
    static constexpr size_t RankDynamic = (size_t{Es == dyn} + ... + 0);

    constexpr extents() = default;

    // One value for each dynamic mode, in order.
    template <detail::CastsTo<size_t>... V>
        requires(sizeof...(V) == RankDynamic && RankDynamic >= 1)
    AETHER_INLINE_ constexpr explicit extents(V... values) : dynamic_{{static_cast<size_t>(values)...}}
    {
    }

    AETHER_INLINE_ static constexpr size_t rank() { return Rank; }
    AETHER_INLINE_ static constexpr size_t rank_dynamic() { return RankDynamic; }
    AETHER_INLINE_ static constexpr size_t static_extent(size_t mode) { return detail::nth<Es...>(mode); }

    AETHER_INLINE_ constexpr size_t extentWide(size_t mode) const
    {
        if (static_extent(mode) != dyn) return static_extent(mode);
        size_t earlier = 0;
        [[maybe_unused]] size_t position = 0;
        ((earlier += position++ < mode && Es == dyn ? 1 : 0), ...);
        return dynamic_[earlier];
    }
    AETHER_INLINE_ constexpr offset_t extent(size_t mode) const { return static_cast<offset_t>(extentWide(mode)); }

    template <size_t... Others> AETHER_HD_ constexpr bool operator==(const extents<Others...>& other) const
    {
        bool same = Rank == sizeof...(Others);
        for (size_t mode = Rank; same && mode-- > 0;) same = extentWide(mode) == other.extentWide(mode);
        return same;
    }

private:
    detail::Carray<size_t, RankDynamic> dynamic_{};
};

namespace detail {

// Facts about the static shape of one sample.
template <class Extents> struct Shape;
template <size_t... Es> struct Shape<extents<Es...>> {
    static constexpr size_t size = (Es * ... * 1);
    using Batched = extents<Es..., dyn>;
    template <template <class, size_t...> class Holder, class T> using As = Holder<T, Es...>;
    template <template <class, size_t, size_t...> class Holder, class T, size_t W> using AsWide = Holder<T, W, Es...>;

    // Index `mode` of the element at a row-major position.
    AETHER_HD_ static constexpr size_t index(size_t flat, size_t mode)
    {
        for (size_t later = sizeof...(Es); --later > mode;) flat /= nth<Es...>(later);
        return flat % nth<Es...>(mode);
    }

    template <class... Is> AETHER_INLINE_ static constexpr size_t flatten(Is... indices)
    {
        size_t flat = 0;
        ((flat = flat * Es + checked(static_cast<size_t>(indices), Es)), ...);
        return flat;
    }
};

template <class Extents, size_t... Is> inline constexpr bool kInside = false;
template <size_t... Es, size_t... Is>
    requires(sizeof...(Es) == sizeof...(Is))
inline constexpr bool kInside<extents<Es...>, Is...> = ((Is < Es) && ...);

template <class Extents, class Modes> struct Leading;
template <class Extents, size_t... Modes>
struct Leading<Extents, Indices<Modes...>> : Type<extents<Extents::static_extent(Modes)...>> {};
// A view's extents without the sample mode.
template <class Extents>
using ItemExtents = typename Leading<Extents, Below<Extents::Rank == 0 ? 0 : Extents::Rank - 1>>::type;

// Whether the last mode, and no other, is dynamic.
template <class Extents>
concept Batch = Extents::RankDynamic == 1 && Extents::static_extent(Extents::Rank - 1) == dyn;

} // namespace detail
} // namespace aether
