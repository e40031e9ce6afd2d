// The operations that are spelt as operators or free functions. Operands agree in element type, which e.cast<T>()
// converts, and in shape, except that an expression of scalars can scale or divide any other.
#pragma once

#include "aether/expr/Expression.h"

namespace aether {
namespace detail {

template <class A> using ScalarFor = ElementOf<Expr<A>>;
// A scalar parameter is not deduced, so that `2 * v` works for double.
template <class A> using FactorFor = Factor<ScalarFor<A>>;

template <class A> AETHER_INLINE_ constexpr auto like(const ScalarFor<A>& value)
{
    return constant<ExtentsOf<Expr<A>>>(value);
}

template <class A>
concept RealOperand = Operand<A> && Continuous<working_type_t<ScalarFor<A>>>;

// Integers divide. Anything else is multiplied by the reciprocal, taken once, so 49 / 49 is just below 1; cwiseDiv
// is a true division.
template <class A> AETHER_INLINE_ constexpr auto quotient(A&& a, const ScalarFor<A>& s)
{
    using T = ScalarFor<A>;
    if constexpr (Integer<working_type_t<T>>) {
        return detail::zip<Divide>(static_cast<A&&>(a), like<A>(s));
    } else {
        using Reciprocal = Constant<T, ExtentsOf<Expr<A>>>;
        return detail::zip<Multiply>(Reciprocal(reciprocal(WorkingType<T>::toWorking(s))), static_cast<A&&>(a));
    }
}

// A reduction scales an expression as a plain number does.
template <NoNumber A, IsNumber N> AETHER_INLINE_ constexpr auto operator*(A&& a, const N& number)
{
    return detail::zip<Rereading<Multiply>>(static_cast<A&&>(a), scalarsOf<ScalarFor<A>>(number));
}

template <IsNumber N, NoNumber A> AETHER_INLINE_ constexpr auto operator*(const N& number, A&& a)
{
    using Extents = ExtentsOf<Expr<A>>;
    return detail::node<Rereading<Multiply>, Extents>(scalarsOf<ScalarFor<A>>(number), static_cast<A&&>(a));
}

template <NoNumber A, IsNumber N> AETHER_INLINE_ constexpr auto operator/(A&& a, const N& number)
{
    using T = ScalarFor<A>;
    if constexpr (Integer<working_type_t<T>>) {
        return detail::zip<Rereading<Divide>>(static_cast<A&&>(a), scalarsOf<T>(number));
    } else {
        using One = Constant<T, extents<>>;
        const auto factor = detail::zip<Divide>(One(wholeNumber<working_type_t<T>>(1)), scalarsOf<T>(number));
        return detail::node<Rereading<Multiply>, ExtentsOf<Expr<A>>>(factor, static_cast<A&&>(a));
    }
}

// A matrix, and a vector or a matrix that it can multiply.
template <class A, class B>
concept Conformable =
    OfRank<A, 2> && SameElements<A, B> && (OfRank<B, 1> || OfRank<B, 2>)&&(kExtent<A, 1> == kExtent<B, 0>);

// B has one scalar for each sample of A.
template <class A, class B>
concept ScalableBy = SameElements<A, B> && OfRank<B, 0>;

template <class A, class B>
concept Multipliable = Conformable<A, B> || ScalableBy<A, B> || ScalableBy<B, A>;

template <class A, class B> AETHER_INLINE_ constexpr auto product(A&& a, B&& b)
{
    if constexpr (Conformable<A, B>) {
        constexpr size_t rows = kExtent<A, 0>;
        constexpr size_t columns = OfRank<B, 1> ? 1 : kExtent<B, 1>;
        using Extents = If<OfRank<B, 1>, extents<rows>, extents<rows, columns>>;
        return detail::node<Product<kExtent<A, 1>, columns>, Extents>(static_cast<A&&>(a), static_cast<B&&>(b));
    } else {
        using Scaled = If<OfRank<B, 0>, A, B>;
        return detail::node<Multiply, ExtentsOf<Expr<Scaled>>>(static_cast<A&&>(a), static_cast<B&&>(b));
    }
}

} // namespace detail

#define AETHER_OF_PAIR_(name, Rule, Concept)                                                                           \
    template <detail::Concept A, detail::Alike<A> B> AETHER_INLINE_ constexpr auto name(A&& a, B&& b)                  \
    {                                                                                                                  \
        return detail::zip<detail::Rule>(static_cast<A&&>(a), static_cast<B&&>(b));                                    \
    }
#define AETHER_WITH_SCALAR_(name, Rule, Concept)                                                                       \
    template <detail::Concept A> AETHER_INLINE_ constexpr auto name(A&& a, const detail::FactorFor<A>& s)              \
    {                                                                                                                  \
        return detail::zip<detail::Rule>(static_cast<A&&>(a), detail::like<A>(s));                                     \
    }                                                                                                                  \
    template <detail::Concept A, detail::IsNumber N>                                                                   \
        requires(!detail::Alike<N, A>)                                                                                 \
    AETHER_INLINE_ constexpr auto name(A&& a, const N& number)                                                         \
    {                                                                                                                  \
        return detail::zip<detail::Rule>(static_cast<A&&>(a), detail::like<A>(number));                                \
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
AETHER_OF_PAIR_(cwiseDiv, Divide, Operand)
AETHER_OF_PAIR_(cwiseMin, Min, Operand) AETHER_WITH_SCALAR_(cwiseMin, Min, Operand)
AETHER_OF_PAIR_(cwiseMax, Max, Operand) AETHER_WITH_SCALAR_(cwiseMax, Max, Operand)
AETHER_OF_PAIR_(cwisePow, Pow, RealOperand) AETHER_WITH_SCALAR_(cwisePow, Pow, RealOperand)

AETHER_OF_EACH_(Abs, abs) AETHER_OF_EACH_(Sign, sign) AETHER_OF_EACH_(Sqrt, sqrt) AETHER_OF_EACH_(Rsqrt, rsqrt)
AETHER_OF_EACH_(Exp, exp) AETHER_OF_EACH_(Log, log) AETHER_OF_EACH_(Tanh, tanh)
AETHER_OF_EACH_(Sin, sin) AETHER_OF_EACH_(Cos, cos) AETHER_OF_EACH_(Tan, tan)
AETHER_OF_EACH_(Asin, asin) AETHER_OF_EACH_(Acos, acos) AETHER_OF_EACH_(Atan, atan)

#undef AETHER_OF_EACH_
#undef AETHER_WITH_SCALAR_
#undef AETHER_OF_PAIR_

// The operators take the base class, named or temporary, so that a user's own operator on some Item is a better match.
#define AETHER_ONE_OPERAND_(Ref) \
    template <detail::Operand A, class T> AETHER_INLINE_ constexpr auto operator-(Expression<A, T> Ref a) \
    { \
        return detail::zip<detail::Negate>(static_cast<A Ref>(a)); \
    } \
    template <detail::Operand A, class T> \
    AETHER_INLINE_ constexpr auto operator*(Expression<A, T> Ref a, const detail::FactorFor<A>& s) \
    { \
        return detail::zip<detail::Multiply>(static_cast<A Ref>(a), detail::like<A>(s)); \
    } \
    template <detail::Operand A, class T> \
    AETHER_INLINE_ constexpr auto operator*(const detail::FactorFor<A>& s, Expression<A, T> Ref a) \
    { \
        return detail::zip<detail::Multiply>(detail::like<A>(s), static_cast<A Ref>(a)); \
    } \
    template <detail::Operand A, class T> \
    AETHER_INLINE_ constexpr auto operator/(Expression<A, T> Ref a, const detail::FactorFor<A>& s) \
    { \
        return detail::quotient(static_cast<A Ref>(a), s); \
    }
#define AETHER_BETWEEN_(RefA, RefB, op, Concept, make) \
    template <class A, class T, class B, class U> \
        requires detail::Concept<A, B> \
    AETHER_INLINE_ constexpr auto operator op(Expression<A, T> RefA a, Expression<B, U> RefB b) \
    { \
        return detail::make(static_cast<A RefA>(a), static_cast<B RefB>(b)); \
    }
#define AETHER_TWO_OPERANDS_(RefA, RefB) \
    AETHER_BETWEEN_(RefA, RefB, +, Alike, zip<detail::Add>) \
    AETHER_BETWEEN_(RefA, RefB, -, Alike, zip<detail::Subtract>) \
    AETHER_BETWEEN_(RefA, RefB, *, Multipliable, product) \
    AETHER_BETWEEN_(RefA, RefB, /, ScalableBy, zip<detail::Divide>)

AETHER_ONE_OPERAND_(const&) AETHER_ONE_OPERAND_(const&&)
AETHER_TWO_OPERANDS_(const&, const&) AETHER_TWO_OPERANDS_(const&, const&&)
AETHER_TWO_OPERANDS_(const&&, const&) AETHER_TWO_OPERANDS_(const&&, const&&)

#undef AETHER_TWO_OPERANDS_
#undef AETHER_BETWEEN_
#undef AETHER_ONE_OPERAND_

// Being templates, these lose to a program's own operators.
template <class = void>
void operator+(detail::Mismatched, detail::Mismatched) = delete; // match the shapes, and the types with .cast<T>()
template <class = void>
void operator-(detail::Mismatched, detail::Mismatched) = delete; // match the shapes, and the types with .cast<T>()
template <class = void>
void operator*(detail::Mismatched, detail::Mismatched) = delete; // match the shapes, and the types with .cast<T>()
template <class = void>
void operator/(detail::Mismatched, detail::Mismatched) = delete; // divide by scalars; match types with .cast<T>()
template <class = void> void operator+(detail::Mismatched, detail::Fraction) = delete; // first .cast<double>()
template <class = void> void operator+(detail::Fraction, detail::Mismatched) = delete; // first .cast<double>()
template <class = void> void operator-(detail::Mismatched, detail::Fraction) = delete; // first .cast<double>()
template <class = void> void operator-(detail::Fraction, detail::Mismatched) = delete; // first .cast<double>()
template <class = void> void operator/(detail::Fraction, detail::Mismatched) = delete; // first .cast<double>()

template <detail::OfRank<1> A, detail::OfRank<1> B>
    requires detail::SameElements<A, B>
AETHER_INLINE_ constexpr auto outer(A&& u, B&& v)
// clang-format on
{
    constexpr size_t rows = detail::kExtent<A, 0>, columns = detail::kExtent<B, 0>;
    return detail::node<detail::Product<1, columns>, extents<rows, columns>>(static_cast<A&&>(u), static_cast<B&&>(v));
}

// NaN becomes `lo`.
template <detail::Operand A>
AETHER_INLINE_ constexpr auto clamp(A&& a, const detail::FactorFor<A>& lo, const detail::FactorFor<A>& hi)
{
    return aether::cwiseMin(aether::cwiseMax(static_cast<A&&>(a), lo), hi);
}

template <detail::Operand A, class Low, class High>
    requires detail::IsNumber<Low> || detail::IsNumber<High>
AETHER_INLINE_ constexpr auto clamp(A&& a, const Low& lo, const High& hi)
{
    return aether::cwiseMin(aether::cwiseMax(static_cast<A&&>(a), lo), hi);
}

namespace detail {

template <class C, class A>
concept Chooses = Mask<C> && (OfRank<C, 0> || kSame<ExtentsOf<Expr<C>>, ExtentsOf<Expr<A>>>);

} // namespace detail

// The condition has one bool for each sample, or one for each element. Either side, or both, may be a number.
template <detail::Operand C, detail::Operand A, detail::Alike<A> B>
    requires detail::Chooses<C, A>
AETHER_INLINE_ constexpr auto select(C&& condition, A&& a, B&& b)
{
    using Extents = detail::ExtentsOf<detail::Expr<A>>;
    return detail::typedNode<detail::ScalarFor<A>, detail::Select, Extents>(static_cast<C&&>(condition),
                                                                            static_cast<A&&>(a), static_cast<B&&>(b));
}

template <detail::Operand C, detail::Operand A, detail::NumberFor<detail::ScalarFor<A>> S>
    requires detail::Chooses<C, A> && (!detail::Operand<S>)
AETHER_INLINE_ constexpr auto select(C&& condition, A&& a, const S& b)
{
    const auto other = static_cast<detail::ScalarFor<A>>(b);
    return aether::select(static_cast<C&&>(condition), static_cast<A&&>(a), detail::like<A>(other));
}

template <detail::Operand C, detail::Operand B, detail::NumberFor<detail::ScalarFor<B>> S>
    requires detail::Chooses<C, B> && (!detail::Operand<S>)
AETHER_INLINE_ constexpr auto select(C&& condition, const S& a, B&& b)
{
    const auto chosen = static_cast<detail::ScalarFor<B>>(a);
    return aether::select(static_cast<C&&>(condition), detail::like<B>(chosen), static_cast<B&&>(b));
}

template <detail::Operand C, detail::PlainNumber A, detail::PlainNumber B>
    requires detail::Chooses<C, C>
AETHER_INLINE_ constexpr auto select(C&& condition, const A& a, const B& b)
{
    using T = decltype(true ? detail::Plain<A>{} : detail::Plain<B>{});
    const auto chosen = static_cast<T>(a);
    return aether::select(static_cast<C&&>(condition), constant<detail::ExtentsOf<detail::Expr<C>>>(chosen), b);
}

// The condition may be a plain bool, such as m[i] > 2.
template <detail::OneOf<bool> C, class A, class B>
    requires detail::Operand<A> || detail::Operand<B>
AETHER_INLINE_ constexpr auto select(C condition, A&& a, B&& b)
{
    return aether::select(constant<extents<>>(condition), static_cast<A&&>(a), static_cast<B&&>(b));
}

template <class = void>
void select(detail::Anything, detail::Mismatched, detail::Mismatched) = delete; // give a comparison, and like sides

} // namespace aether
