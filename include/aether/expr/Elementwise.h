// Element by element: comparisons, && || and !, a number beside an expression in + - and /, and the functions of
// <cmath>. An argument is an expression, an expression of scalars or a number. Where a view is among them, the result
// is lazy and keeps copies of them. Otherwise it is an Item, and == and != give one bool.
//
// A program may have written any of these for itself, and its own must win. So they are found only through their
// arguments, unqualified, and every parameter needs a conversion.
#pragma once

#include "aether/detail/Functions.h"
#include "aether/expr/Operations.h"

// clang-format off
#define AETHER_UNARY_(X) AETHER_SHARED_UNARY_(X) AETHER_LIBM_UNARY_(X) X(abs)
#define AETHER_BINARY_(X) AETHER_SHARED_BINARY_(X) X(fmin) X(fmax) X(nextafter) X(remainder)
#define AETHER_ORDERINGS_(X) X(<, Less) X(<=, AtMost) X(>, Greater) X(>=, AtLeast)
// clang-format on

namespace aether::detail {

// A parameter that takes a plain number for elements of type T.
template <class T> struct Given {
    template <NumberFor<T> S>
        requires(!IsNumber<S>)
    AETHER_INLINE_ constexpr Given(const S& number) : value(static_cast<T>(number))
    {
    }

    T value;
};

// A parameter that takes whatever has the same value for every sample, as the Item I.
template <class I> struct GivenItem {
    template <Alike<I> E>
        requires(!kVaries<Expr<E>>)
    AETHER_INLINE_ constexpr GivenItem(const E& expr) : value(expr)
    {
    }

    template <NumberFor<ElementOf<I>> S>
        requires(!Operand<S>)
    AETHER_INLINE_ constexpr GivenItem(const S& number) : value(I::filled(static_cast<ElementOf<I>>(number)))
    {
    }

    I value;
};

template <class A>
concept Varying = Operand<A> && kVaries<Expr<A>>;
template <class A>
concept Argument = Operand<A> || PlainNumber<A>;

// Arguments among which is a view.
template <class... A>
concept OverViews = (Argument<A> && ...) && (Varying<A> || ...);

struct NoMask {
    template <NoNumber A>
        requires(!Mask<A>)
    AETHER_HD_ constexpr NoMask(const A& /*expression*/)
    {
    }
};

template <class Rule, class A, class B> AETHER_INLINE_ constexpr auto joined(const A& a, const B& b)
{
    using Lead = WidestOf<A, B>;
    static_assert(Spans<A, Lead> && Spans<B, Lead>, "match the shapes of the items, or reduce one with all() or any()");
    const Node<bool, ExtentsOf<Lead>, Rule, Held<A>, Held<B>> both(detail::unwrap(a), detail::unwrap(b));
    if constexpr (IsNumber<A> && IsNumber<B>)
        return Number(both);
    else
        return both;
}

// Every expression has a base class in this namespace, which holds nothing else that a call could find.
namespace elementwise {

// For items and what is computed from them. Their parameters are not deduced, so that a program's function of an Item
// is a better match for a lazy expression too.
#define AETHER_FRIEND_ template <class = void> friend AETHER_INLINE_ constexpr auto

template <class T, size_t... Es> struct ItemFunctions<Item<T, Es...>> {
private:
    using I = Item<T, Es...>;
    using Any = const GivenItem<I>&;

#define AETHER_OF_ONE_(name)                                                                                           \
    AETHER_FRIEND_ name(Any a) { return detail::function<functions::name>(a.value); }
#define AETHER_OF_TWO_(name)                                                                                           \
    AETHER_FRIEND_ name(Any a, Any b) { return detail::function<functions::name>(a.value, b.value); }
#define AETHER_ORDERING_(op, Name)                                                                                     \
    AETHER_FRIEND_ operator op(Any a, Any b) { return detail::applied<Name>(a.value, b.value); }
    AETHER_UNARY_(AETHER_OF_ONE_)
    AETHER_BINARY_(AETHER_OF_TWO_)
    AETHER_ORDERINGS_(AETHER_ORDERING_)
#undef AETHER_ORDERING_
#undef AETHER_OF_TWO_
#undef AETHER_OF_ONE_

    AETHER_FRIEND_ fma(Any a, Any b, Any c) { return detail::function<functions::fma>(a.value, b.value, c.value); }
    AETHER_FRIEND_ operator+(Any a, Any b) { return I(a.value + b.value); }
    AETHER_FRIEND_ operator-(Any a, Any b) { return I(a.value - b.value); }
    AETHER_FRIEND_ operator/(Given<T> a, Any b) { return I(aether::cwiseDiv(I::filled(a.value), b.value)); }

    template <class = void> friend AETHER_INLINE_ constexpr bool operator==(Any a, Any b)
    {
        bool same = true;
        for (size_t k = 0; k < I::Size; ++k) same = same && a.value.data()[k] == b.value.data()[k];
        return same;
    }
};

#undef AETHER_FRIEND_

// A base of the samples of scalars. Without it, abs(m[i]) could be that of an int.
template <class Sample> struct OneNumber {};

// For expressions over views. A pack for the element type makes a program's own template the more specialised.
#define AETHER_OF_ONE_(name)                                                                                           \
    template <Varying A, class... T> AETHER_INLINE_ constexpr auto name(const Expression<A, T...>& a)                  \
    {                                                                                                                  \
        return detail::function<functions::name>(detail::unwrap(a));                                                   \
    }                                                                                                                  \
    template <class Sample> AETHER_INLINE_ constexpr auto name(const OneNumber<Sample>& a)                             \
    {                                                                                                                  \
        return detail::function<functions::name>(static_cast<const Sample&>(a));                                       \
    }
#define AETHER_OF_TWO_(name)                                                                                           \
    template <class A, class B>                                                                                        \
        requires NumberPair<A, B>                                                                                      \
    AETHER_INLINE_ constexpr auto name(const A& a, const B& b)                                                         \
    {                                                                                                                  \
        return detail::function<functions::name>(a, b);                                                                \
    }                                                                                                                  \
    template <class A, class... T, class B, class... U>                                                                \
        requires OverViews<A, B>                                                                                       \
    AETHER_INLINE_ constexpr auto name(const Expression<A, T...>& a, const Expression<B, U...>& b)                     \
    {                                                                                                                  \
        return detail::function<functions::name>(detail::unwrap(a), detail::unwrap(b));                                \
    }                                                                                                                  \
    template <Varying A, class... T>                                                                                   \
    AETHER_INLINE_ constexpr auto name(const Expression<A, T...>& a, Given<ScalarFor<A>> number)                       \
    {                                                                                                                  \
        return detail::function<functions::name>(detail::unwrap(a), number.value);                                     \
    }                                                                                                                  \
    template <Varying A, class... T>                                                                                   \
    AETHER_INLINE_ constexpr auto name(Given<ScalarFor<A>> number, const Expression<A, T...>& a)                       \
    {                                                                                                                  \
        return detail::function<functions::name>(number.value, detail::unwrap(a));                                     \
    }
#define AETHER_COMPARISON_(op, Name)                                                                                   \
    template <class A, class... T, class B, class... U>                                                                \
        requires OverViews<A, B>                                                                                       \
    AETHER_INLINE_ constexpr auto operator op(const Expression<A, T...>& a, const Expression<B, U...>& b)              \
    {                                                                                                                  \
        return detail::mapped<Name>(detail::unwrap(a), detail::unwrap(b));                                             \
    }                                                                                                                  \
    template <Varying A, class... T, PlainNumber S>                                                                    \
    AETHER_INLINE_ constexpr auto operator op(const Expression<A, T...>& a, const S& number)                           \
    {                                                                                                                  \
        return detail::mapped<Name>(detail::unwrap(a), number);                                                        \
    }                                                                                                                  \
    template <PlainNumber S, Varying A, class... T>                                                                    \
    AETHER_INLINE_ constexpr auto operator op(const S& number, const Expression<A, T...>& a)                           \
    {                                                                                                                  \
        return detail::mapped<Name>(number, detail::unwrap(a));                                                        \
    }
#define AETHER_NUMBER_FIRST_(op, Rule)                                                                                 \
    template <Varying A, class... T>                                                                                   \
        requires NoNumber<A>                                                                                           \
    AETHER_INLINE_ constexpr auto operator op(Given<ScalarFor<A>> number, const Expression<A, T...>& a)                \
    {                                                                                                                  \
        return detail::zip<Added<Rule>>(detail::like<A>(number.value), static_cast<const A&&>(a));                     \
    }
#define AETHER_NUMBER_LAST_(op, Rule)                                                                                  \
    template <Varying A, class... T>                                                                                   \
        requires NoNumber<A>                                                                                           \
    AETHER_INLINE_ constexpr auto operator op(const Expression<A, T...>& a, Given<ScalarFor<A>> number)                \
    {                                                                                                                  \
        return detail::zip<Added<Rule>>(static_cast<const A&&>(a), detail::like<A>(number.value));                     \
    }
#define AETHER_LOGIC_(op, Rule)                                                                                        \
    template <Mask A, class... T, Mask B, class... U>                                                                  \
    AETHER_INLINE_ constexpr auto operator op(const Expression<A, T...>& a, const Expression<B, U...>& b)              \
    {                                                                                                                  \
        return detail::joined<Rule>(detail::unwrap(a), detail::unwrap(b));                                             \
    }

// clang-format off
AETHER_UNARY_(AETHER_OF_ONE_) AETHER_BINARY_(AETHER_OF_TWO_)
AETHER_ORDERINGS_(AETHER_COMPARISON_) AETHER_COMPARISON_(==, Equal) AETHER_COMPARISON_(!=, Unequal)
AETHER_NUMBER_FIRST_(+, Add) AETHER_NUMBER_FIRST_(-, Subtract) AETHER_NUMBER_FIRST_(/, Divide)
AETHER_NUMBER_LAST_(+, Add) AETHER_NUMBER_LAST_(-, Subtract)
AETHER_LOGIC_(&&, And) AETHER_LOGIC_(||, Or)

#undef AETHER_LOGIC_
#undef AETHER_NUMBER_LAST_
#undef AETHER_NUMBER_FIRST_
#undef AETHER_COMPARISON_
#undef AETHER_OF_TWO_
#undef AETHER_OF_ONE_

template <Mask A, class... T> AETHER_INLINE_ constexpr auto operator!(const Expression<A, T...>& a)
// clang-format on
{
    return detail::applied<Not>(detail::unwrap(a));
}

// With a number among them, it is math::fma.
template <class A, class... T, class B, class... U, class C, class... V>
    requires OverViews<A, B, C>
AETHER_INLINE_ constexpr auto fma(const Expression<A, T...>& a, const Expression<B, U...>& b,
                                  const Expression<C, V...>& c)
{
    return detail::function<functions::fma>(detail::unwrap(a), detail::unwrap(b), detail::unwrap(c));
}

template <class = void> void operator&&(NoMask, Mismatched) = delete; // compare first, as in (m > 0) && (n != 0)
template <class = void> void operator||(NoMask, Mismatched) = delete; // compare first, as in (m > 0) || (n != 0)

} // namespace elementwise
} // namespace aether::detail

// The functions of aether::math take expressions and samples too.
namespace aether::math {

#define AETHER_AS_(name, Function)                                                                                     \
    template <class... A>                                                                                              \
        requires((detail::Operand<A> || !detail::kSame<detail::Plain<A>, A>) || ...)                                   \
    AETHER_INLINE_ constexpr auto name(const A&... arguments)                                                          \
    {                                                                                                                  \
        return detail::function<detail::functions::Function>(arguments...);                                            \
    }
#define AETHER_NAMED_(name) AETHER_AS_(name, name)

// clang-format off
AETHER_SHARED_UNARY_(AETHER_NAMED_) AETHER_SHARED_BINARY_(AETHER_NAMED_) AETHER_MATH_ONLY_(AETHER_NAMED_)
AETHER_NAMED_(abs) AETHER_NAMED_(fma) AETHER_NAMED_(fmin) AETHER_NAMED_(fmax)
AETHER_AS_(min, fmin) AETHER_AS_(remainder, flooredRemainder)
// clang-format on

#undef AETHER_NAMED_
#undef AETHER_AS_

} // namespace aether::math

#undef AETHER_ORDERINGS_
#undef AETHER_BINARY_
#undef AETHER_UNARY_
#undef AETHER_MATH_ONLY_
#undef AETHER_LIBM_UNARY_
#undef AETHER_SHARED_BINARY_
#undef AETHER_SHARED_UNARY_
