// One sample by value: a small vector, matrix or tensor, stored row-major.
#pragma once

#include "aether/expr/Elementwise.h"

namespace aether {

// In an expression over views, an Item has the same value for every sample.
template <class T, size_t... Es>
class Item : public Expression<Item<T, Es...>, T>, public detail::ItemFunctions<Item<T, Es...>> {
    static_assert(((Es != dyn) && ...), "an item has no dyn extent");
    using Shape = detail::Shape<extents<Es...>>;
    using Functions = detail::ItemFunctions<Item>;

public:
    using element_type = T;
    using element_extents = extents<Es...>;
    static constexpr bool isLeaf = true;
    static constexpr size_t Rank = sizeof...(Es), Size = Shape::size;

    constexpr Item() = default;

    template <class... Vs>
        requires(sizeof...(Vs) == Size && Size >= 2 && (detail::CastsTo<Vs, T> && ...))
    AETHER_INLINE_ constexpr Item(Vs... values) : Expression<Item, T>(), Functions(), values_{static_cast<T>(values)...}
    {
    }

    AETHER_INLINE_ constexpr explicit Item(const T& value)
        requires(Size == 1)
        : Expression<Item, T>(), Functions(), values_{value}
    {
    }

    // Takes sample 0. If the expression has a reduction, a function or a sample such as x[i], it must have no other.
    template <detail::Alike<Item> E> AETHER_INLINE_ constexpr Item(const E& expr) : Expression<Item, T>(), Functions()
    {
        *this = expr;
    }

    template <detail::Alike<Item> E> AETHER_INLINE_ constexpr Item& operator=(const E& expr)
    {
        if constexpr (detail::Varying<E> && detail::kNeedsSample<detail::Expr<E>>)
            detail::requireOneSample(detail::unwrap(expr));
        detail::assign(*this, detail::unwrap(expr), SampleIndex{0, 0});
        return *this;
    }

    AETHER_HD_ static constexpr Item filled(const T& value)
    {
        Item item;
        for (T& element : item.values_) element = value;
        return item;
    }
    AETHER_HD_ static constexpr Item Zeros() { return filled(detail::wholeNumber<T>(0)); }
    AETHER_HD_ static constexpr Item Ones() { return filled(detail::wholeNumber<T>(1)); }

    AETHER_HD_ static constexpr Item Identity()
        requires(Rank == 2 && detail::nth<Es...>(0) == detail::nth<Es...>(1))
    {
        Item item = Zeros();
        for (size_t k = 0; k < Size; k += detail::nth<Es...>(0) + 1) item.values_[k] = detail::wholeNumber<T>(1);
        return item;
    }

#define AETHER_ACCESSORS_(qualifier)                                                                                   \
    template <class... Is>                                                                                             \
        requires(sizeof...(Is) == Rank)                                                                                \
    AETHER_INLINE_ constexpr qualifier T& operator()(Is... indices) qualifier                                          \
    {                                                                                                                  \
        return values_[Shape::flatten(indices...)];                                                                    \
    }                                                                                                                  \
    template <size_t... Is>                                                                                            \
        requires detail::kInside<element_extents, Is...>                                                               \
    AETHER_INLINE_ constexpr qualifier T& get() qualifier                                                              \
    {                                                                                                                  \
        return values_[Shape::flatten(Is...)];                                                                         \
    }                                                                                                                  \
    template <size_t... Is>                                                                                            \
        requires detail::kInside<element_extents, Is...>                                                               \
    AETHER_INLINE_ constexpr qualifier T& eval(const SampleIndex&) qualifier                                           \
    {                                                                                                                  \
        return values_[Shape::flatten(Is...)];                                                                         \
    }                                                                                                                  \
    AETHER_INLINE_ constexpr qualifier T* data() qualifier { return values_; }

    AETHER_ACCESSORS_()
    AETHER_ACCESSORS_(const)
#undef AETHER_ACCESSORS_

    AETHER_HD_ static constexpr size_t size() { return Size; }

private:
    friend detail::Access;
    template <size_t K, detail::IsGroup At> AETHER_INLINE_ constexpr auto readElement_(const At& /*at*/) const
    {
        return detail::spread<At>(values_[K]);
    }

    T values_[Size]{};
};

namespace detail {
template <class T, size_t... Es> inline constexpr bool kVaries<Item<T, Es...>> = false;
}

// These take the base class, so that the operators that users wrote for the original's items are better matches.
#define AETHER_COMPOUND_(op)                                                                                           \
    template <class T, size_t... Es, class Right = T>                                                                  \
        requires requires(Item<T, Es...>& item, const Right& right) { item = item op right; }                          \
    AETHER_INLINE_ constexpr Item<T, Es...>& operator op##=(Expression<Item<T, Es...>, T>& base, const Right& right)   \
    {                                                                                                                  \
        if constexpr (detail::Varying<Right>) detail::requireOneSample(detail::unwrap(right));                         \
        auto& item = static_cast<Item<T, Es...>&>(base);                                                               \
        return item = item op right;                                                                                   \
    }
AETHER_COMPOUND_(+)
AETHER_COMPOUND_(-)
AETHER_COMPOUND_(*)
AETHER_COMPOUND_(/)
#undef AETHER_COMPOUND_

} // namespace aether
