// Operands that are read by run-time indices, for the loops of expr/Rt.h and linalg/.
#pragma once

#include "aether/expr/Assign.h"

namespace aether::detail {

// v[i], or the transpose of one.
template <class X>
concept KnowsSample = requires(const X& x) { SampleIndex(x.sampleIndex_()); };

// A lazy expression, such as m.transpose(). It has no run-time indices until it is evaluated.
template <class X>
concept Lazy = Operand<X> && !KnowsSample<X> && !requires { Expr<X>::Size; } && !requires { Expr<X>::isVolatile; };

// An operand with a static shape. A whole view is none: it lacks its [i].
template <class X>
concept Shaped = requires { ExtentsOf<X>::Rank; } && !requires { Bare<X>::isVolatile; };

template <class X, size_t Rank>
concept ShapedOfRank = Shaped<X> && ExtentsOf<X>::Rank == Rank;

template <class First, class... Rest>
AETHER_INLINE_ constexpr SampleIndex firstSample(const First& first, const Rest&... rest)
{
    if constexpr (KnowsSample<First>)
        return first.sampleIndex_();
    else
        return detail::firstSample(rest...);
}

template <class X> AETHER_INLINE_ constexpr void requireOneSampleIfLazy([[maybe_unused]] const X& x)
{
    if constexpr (Lazy<X>) detail::requireOneSample(detail::unwrap(x));
}

// The sample that a call is about: that of its first operand of the form v[i]. Without one, there must be no choice.
template <class... X> AETHER_INLINE_ constexpr SampleIndex sampleAmong(const X&... operands)
{
    if constexpr ((KnowsSample<X> || ...)) {
        return detail::firstSample(operands...);
    } else {
        (detail::requireOneSampleIfLazy(operands), ...);
        return {0, 0};
    }
}

// The operand itself or, if it is lazy, its value at the sample.
template <class X> AETHER_INLINE_ constexpr decltype(auto) indexable(const X& x, [[maybe_unused]] const SampleIndex& i)
{
    if constexpr (Lazy<X>) {
        typename Shape<ExtentsOf<X>>::template As<Item, ElementOf<X>> value;
        detail::assign(value, detail::unwrap(x), i);
        return value;
    } else {
        return (x);
    }
}

template <class X, class... Ks>
concept HasAt = requires(X& x, Ks... indices) { x.at(indices...); };

template <class X, class... Ks> AETHER_INLINE_ constexpr decltype(auto) entryOf(X& x, Ks... indices)
{
    if constexpr (HasAt<X, Ks...>)
        return x.at(indices...);
    else
        return x(indices...);
}

// Whether the result of an access can be assigned to.
template <class Reference> inline constexpr bool kMutable = false;
template <class T> inline constexpr bool kMutable<T&> = !kIsConst<T>;

} // namespace aether::detail
