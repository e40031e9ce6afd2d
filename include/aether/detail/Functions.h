// Applying a function of numbers to each element of expressions, and the functions that can be.
#pragma once

#include "aether/detail/Number.h"

namespace aether::detail {

// The rule that calls F::apply with the plain values of its operands. An operand of scalars serves all elements.
template <class F> struct Call : Added<PerSample> {
    template <size_t K, class At, class... E> AETHER_INLINE_ static constexpr auto element(const At& at, const E&... e)
    {
        using Result = decltype(F::apply(declared<ElementOf<E>>()...));
        return WorkingType<Result>::toWorking(
            F::apply(WorkingType<ElementOf<E>>::fromWorking(detail::read<K % kSizeOf<E>>(e, at))...));
    }
};

// An argument as an expression. A number keeps its type.
template <class A> AETHER_INLINE_ constexpr decltype(auto) asExpression(const A& argument)
{
    if constexpr (Operand<A>)
        return detail::unwrap(argument);
    else
        return detail::scalarsOf<Plain<A>>(argument);
}
template <class A> using AsExpression = Bare<decltype(detail::asExpression(declared<A>()))>;

// The first of some expressions that is not one of scalars, or else the last.
template <class E, class... Rest> struct Widest : Type<E> {};
template <OfRank<0> E, class Next, class... Rest> struct Widest<E, Next, Rest...> : Widest<Next, Rest...> {};
template <class... A> using WidestOf = typename Widest<AsExpression<A>...>::type;

template <class A, class Lead>
concept Spans = OfRank<AsExpression<A>, 0> || kSame<ExtentsOf<AsExpression<A>>, ExtentsOf<Lead>>;

// F of each element, lazily and from copies of the arguments. It is a Number if they are all numbers.
template <class F, class... A> AETHER_INLINE_ constexpr auto mapped(const A&... arguments)
{
    using Lead = WidestOf<A...>;
    static_assert((Spans<A, Lead> && ...), "match the shapes of the items, or give a number or a view of scalars");
    using T = decltype(F::apply(declared<ElementOf<AsExpression<A>>>()...));
    using Result = Node<T, ExtentsOf<Lead>, Call<F>, Held<AsExpression<A>>...>;
    if constexpr (((IsNumber<AsExpression<A>> || !Operand<A>)&&...))
        return Number(Result(detail::asExpression(arguments)...));
    else
        return Result(detail::asExpression(arguments)...);
}

// The same, but at once if nothing varies from sample to sample: as an Item, or as the plain number of plain numbers.
template <class F, class... A> AETHER_INLINE_ constexpr auto applied(const A&... arguments)
{
    if constexpr ((!Operand<A> && ...))
        return F::apply(static_cast<Plain<A>>(arguments)...);
    else if constexpr ((kVaries<AsExpression<A>> || ...))
        return detail::mapped<F>(arguments...);
    else
        return ItemOf<decltype(detail::mapped<F>(arguments...))>(detail::mapped<F>(arguments...));
}

// The type in which a function works on an argument: that of the elements, where a plain number meets expressions.
// Among numbers, it is their common one, with double in place of integers.
template <class... T> struct Promoted;
template <class T> struct Promoted<T> : Type<If<Integer<T> || kSame<T, bool>, double, T>> {};
template <class A, class B, class... Rest>
struct Promoted<A, B, Rest...> : Promoted<typename CommonOf<A, B>::type, Rest...> {};

template <class... A> struct WorkingOf : Promoted<Plain<A>...> {};
template <class... A> struct ElementsAmong;
template <class A, class... Rest> struct ElementsAmong<A, Rest...> : ElementsAmong<Rest...> {};
template <NoNumber A, class... Rest> struct ElementsAmong<A, Rest...> : Type<ElementOf<Expr<A>>> {};
template <class... A>
    requires(NoNumber<A> || ...)
struct WorkingOf<A...> : ElementsAmong<A...> {};

// F, with every argument converted to T.
template <class F, class T> struct In {
    template <class... A> AETHER_INLINE_ static constexpr auto apply(const A&... a)
    {
        return F::apply(static_cast<T>(a)...);
    }
};

template <class A, class T>
concept CanWorkIn = !NoNumber<A> || kSame<ElementOf<Expr<A>>, T>;

template <class F>
concept TakesIntegers = F::takesIntegers;

// A function of <cmath> or aether::math.
template <class F, class... A> AETHER_INLINE_ constexpr auto function(const A&... arguments)
{
    using T = typename WorkingOf<A...>::type;
    constexpr bool allIntegers = (Integer<ElementOf<AsExpression<A>>> && ...);
    if constexpr (TakesIntegers<F> && allIntegers && !Integer<T>) {
        return detail::applied<In<F, decltype((Plain<A>{} + ...))>>(arguments...);
    } else {
        constexpr bool fits = (CanWorkIn<A, T> && ...) && (!Integer<T> || (TakesIntegers<F> && allIntegers));
        static_assert(fits, "convert the operands to one floating-point type with .cast<T>()");
        return detail::applied<In<F, If<fits, T, double>>>(arguments...);
    }
}

namespace functions {

#ifdef __CUDA_ARCH__
#define AETHER_LIBM_(name) ::name
#else
#define AETHER_LIBM_(name) std::name
#endif

#define AETHER_CALLING_(name, callee, integers)                                                                        \
    struct name {                                                                                                      \
        static constexpr bool takesIntegers = integers;                                                                \
        template <class... A> AETHER_INLINE_ static constexpr auto apply(A... a) { return callee(a...); }              \
    };
#define AETHER_OF_MATH_(name) AETHER_CALLING_(name, math::name, false)
#define AETHER_OF_LIBM_(name) AETHER_CALLING_(name, AETHER_LIBM_(name), false)

// The names that <cmath> and aether::math share, by their number of arguments; then those that only one has.
// clang-format off
#define AETHER_SHARED_UNARY_(X) \
    X(floor) X(ceil) X(round) X(rint) X(trunc) X(sqrt) X(cbrt) X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) \
    X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) \
    X(erfc) X(isfinite) X(isnan) X(isinf)
#define AETHER_SHARED_BINARY_(X) X(copysign) X(hypot) X(atan2) X(pow) X(fdim) X(fmod)
#define AETHER_LIBM_UNARY_(X) X(fabs) X(nearbyint) X(tgamma) X(lgamma) X(logb) X(signbit)
#define AETHER_MATH_ONLY_(X) X(sign) X(rsqrt) X(rsqrtCube) X(exp10) X(clip)

AETHER_SHARED_UNARY_(AETHER_OF_MATH_) AETHER_SHARED_BINARY_(AETHER_OF_MATH_) AETHER_MATH_ONLY_(AETHER_OF_MATH_)
AETHER_LIBM_UNARY_(AETHER_OF_LIBM_) AETHER_OF_LIBM_(nextafter) AETHER_OF_LIBM_(remainder) AETHER_OF_MATH_(fma)
AETHER_CALLING_(flooredRemainder, math::remainder, false)
AETHER_CALLING_(fmin, math::fmin, true) AETHER_CALLING_(fmax, math::fmax, true)

#undef AETHER_OF_LIBM_
#undef AETHER_OF_MATH_
#undef AETHER_CALLING_
#undef AETHER_LIBM_

struct abs {
    // clang-format on
    static constexpr bool takesIntegers = true;
    template <class T> AETHER_INLINE_ static constexpr T apply(T a)
    {
        if constexpr (Integer<T>)
            return a > 0 ? a : static_cast<T>(T{} - a);
        else
            return math::abs(a);
    }
};

} // namespace functions

// Comparisons follow C++'s rules for mixing types, except that a negative integer stays below an unsigned one.
template <Integer T> AETHER_INLINE_ constexpr bool isNegative([[maybe_unused]] T value)
{
    if constexpr (T(-1) < T(1))
        return value < 0;
    else
        return false;
}

#define AETHER_COMPARISON_(Name, op)                                                                                   \
    struct Name {                                                                                                      \
        template <class A, class B> AETHER_INLINE_ static constexpr bool apply(const A& a, const B& b)                 \
        {                                                                                                              \
            if constexpr (Integer<A> && Integer<B>)                                                                    \
                if (isNegative(a) != isNegative(b)) return isNegative(b) op isNegative(a);                             \
            using T = typename CommonOf<A, B>::type;                                                                   \
            return static_cast<T>(a) op static_cast<T>(b);                                                             \
        }                                                                                                              \
    };
// clang-format off
AETHER_COMPARISON_(Less, <) AETHER_COMPARISON_(AtMost, <=) AETHER_COMPARISON_(Equal, ==)
AETHER_COMPARISON_(Greater, >) AETHER_COMPARISON_(AtLeast, >=) AETHER_COMPARISON_(Unequal, !=)
#undef AETHER_COMPARISON_

struct Not {
    // clang-format on
    AETHER_INLINE_ static constexpr bool apply(bool a) { return !a; }
};

// As with plain values, the second operand is evaluated only if the first does not decide.
template <bool Deciding> struct Logic : PerSample {
    template <size_t K, class At, class A, class B>
    AETHER_INLINE_ static constexpr bool element(const At& at, const A& a, const B& b)
    {
        if (detail::read<K % kSizeOf<A>>(a, at) == Deciding) return Deciding;
        return detail::read<K % kSizeOf<B>>(b, at);
    }
};
using And = Logic<false>;
using Or = Logic<true>;

} // namespace aether::detail
