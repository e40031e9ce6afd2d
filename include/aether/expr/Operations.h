// The operations that are spelt as operators or free functions. Operands agree in element type; there is no promotion,
// and no broadcasting between shapes.
#pragma once

#include "aether/expr/Expression.h"

namespace aether {
namespace detail {

// A scalar parameter is not deduced, so that `2 * v` works for double.
template <class A> using ScalarFor = ElementOf<Expr<A>>;

template <class A> AETHER_INLINE_ constexpr auto like(const ScalarFor<A>& value)
{
    return constant<ExtentsOf<Expr<A>>>(value);
}

template <class Rule, class A, class... Rest> AETHER_INLINE_ constexpr auto zip(A&& first, Rest&&... rest)
{
    return node<Rule, ExtentsOf<Expr<A>>>(static_cast<A&&>(first), static_cast<Rest&&>(rest)...);
}

template <class A>
concept RealOperand = Operand<A> && Real<working_type_t<ScalarFor<A>>>;

} // namespace detail

#define AETHER_OF_PAIR_(name, Rule, Concept)                                                                           \
    template <detail::Concept A, detail::Alike<A> B> AETHER_INLINE_ constexpr auto name(A&& a, B&& b)                  \
    {                                                                                                                  \
        return detail::zip<detail::Rule>(static_cast<A&&>(a), static_cast<B&&>(b));                                    \
    }
#define AETHER_WITH_SCALAR_(name, Rule, Concept)                                                                       \
    template <detail::Concept A> AETHER_INLINE_ constexpr auto name(A&& a, const detail::ScalarFor<A>& s)              \
    {                                                                                                                  \
        return detail::zip<detail::Rule>(static_cast<A&&>(a), detail::like<A>(s));                                     \
    }
#define AETHER_OF_EACH_(Name, function)                                                                                \
    namespace detail {                                                                                                 \
    AETHER_FUNCTION_(Name, PerSample, (const V& a), math::function(a));                                                \
    }                                                                                                                  \
    template <detail::RealOperand A> AETHER_INLINE_ constexpr auto cwise##Name(A&& a)                                  \
    {                                                                                                                  \
        return detail::zip<detail::Name>(static_cast<A&&>(a));                                                         \
    }

// clang-format off
AETHER_OF_PAIR_(operator+, Add, Operand)
AETHER_OF_PAIR_(operator-, Subtract, Operand)
AETHER_OF_PAIR_(cwiseDiv, Divide, Operand)
AETHER_OF_PAIR_(cwiseMin, Min, Operand) AETHER_WITH_SCALAR_(cwiseMin, Min, Operand)
AETHER_OF_PAIR_(cwiseMax, Max, Operand) AETHER_WITH_SCALAR_(cwiseMax, Max, Operand)
AETHER_OF_PAIR_(cwisePow, Pow, RealOperand) AETHER_WITH_SCALAR_(cwisePow, Pow, RealOperand)
AETHER_WITH_SCALAR_(operator*, Multiply, Operand)

AETHER_OF_EACH_(Abs, abs) AETHER_OF_EACH_(Sign, sign) AETHER_OF_EACH_(Sqrt, sqrt) AETHER_OF_EACH_(Rsqrt, rsqrt)
AETHER_OF_EACH_(Exp, exp) AETHER_OF_EACH_(Log, log) AETHER_OF_EACH_(Tanh, tanh)
AETHER_OF_EACH_(Sin, sin) AETHER_OF_EACH_(Cos, cos) AETHER_OF_EACH_(Tan, tan)
AETHER_OF_EACH_(Asin, asin) AETHER_OF_EACH_(Acos, acos) AETHER_OF_EACH_(Atan, atan)

#undef AETHER_OF_EACH_
#undef AETHER_WITH_SCALAR_
#undef AETHER_OF_PAIR_

template <detail::Operand A> AETHER_INLINE_ constexpr auto operator-(A&& a)
// clang-format on
{
    return detail::zip<detail::Negate>(static_cast<A&&>(a));
}

template <detail::Operand A> AETHER_INLINE_ constexpr auto operator*(const detail::ScalarFor<A>& s, A&& a)
{
    return detail::zip<detail::Multiply>(detail::like<A>(s), static_cast<A&&>(a));
}

// Integers divide. Anything else is multiplied by the reciprocal, taken once, so 49 / 49 is just below 1; cwiseDiv
// is a true division.
template <detail::Operand A> AETHER_INLINE_ constexpr auto operator/(A&& a, const detail::ScalarFor<A>& s)
{
    using T = detail::ScalarFor<A>;
    if constexpr (detail::Integer<working_type_t<T>>) {
        return detail::zip<detail::Divide>(static_cast<A&&>(a), detail::like<A>(s));
    } else {
        using Factor = detail::Constant<T, detail::ExtentsOf<detail::Expr<A>>>;
        return detail::zip<detail::Multiply>(Factor(working_type_t<T>(1) / WorkingType<T>::toWorking(s)),
                                             static_cast<A&&>(a));
    }
}

// A matrix times a vector or a matrix.
template <detail::OfRank<2> A, detail::SameElements<A> B>
    requires(detail::OfRank<B, 1> || detail::OfRank<B, 2>) && (detail::kExtent<A, 1> == detail::kExtent<B, 0>)
AETHER_INLINE_ constexpr auto operator*(A&& a, B&& b)
{
    constexpr size_t rows = detail::kExtent<A, 0>, columns = detail::OfRank<B, 1> ? 1 : detail::kExtent<B, 1>;
    using Extents = detail::If<detail::OfRank<B, 1>, extents<rows>, extents<rows, columns>>;
    return detail::node<detail::Product<detail::kExtent<A, 1>, columns>, Extents>(static_cast<A&&>(a),
                                                                                  static_cast<B&&>(b));
}

template <detail::OfRank<1> A, detail::OfRank<1> B>
    requires detail::SameElements<A, B>
AETHER_INLINE_ constexpr auto outer(A&& u, B&& v)
{
    constexpr size_t rows = detail::kExtent<A, 0>, columns = detail::kExtent<B, 0>;
    return detail::node<detail::Product<1, columns>, extents<rows, columns>>(static_cast<A&&>(u), static_cast<B&&>(v));
}

// NaN becomes `lo`.
template <detail::Operand A>
AETHER_INLINE_ constexpr auto clamp(A&& a, const detail::ScalarFor<A>& lo, const detail::ScalarFor<A>& hi)
{
    return aether::cwiseMin(aether::cwiseMax(static_cast<A&&>(a), lo), hi);
}

// The condition has one bool for each sample, or one for each element.
template <detail::Operand C, detail::Operand A, detail::Alike<A> B>
    requires detail::kSame<detail::ScalarFor<C>, bool> &&
             (detail::OfRank<C, 0> ||
              detail::kSame<detail::ExtentsOf<detail::Expr<C>>, detail::ExtentsOf<detail::Expr<A>>>)
AETHER_INLINE_ constexpr auto select(C&& condition, A&& a, B&& b)
{
    using Extents = detail::ExtentsOf<detail::Expr<A>>;
    return detail::node<detail::Select, Extents>(static_cast<C&&>(condition), static_cast<A&&>(a), static_cast<B&&>(b));
}

} // namespace aether
