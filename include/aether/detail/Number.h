// What a reduction of a view gives: one number for each sample.
//
// It stands wherever a plain number can, with C++'s rules for mixing types, and is then that of the sample being
// assigned. Arithmetic on it, comparisons and functions give another of its kind. A view of one sample has one
// number, so only that converts to a plain one, and it serves every sample of a longer expression.
#pragma once

#include "aether/detail/Node.h"

namespace aether::detail {

// E is an expression of scalars. `Reduces` says that it is the reduction itself, and not something made from one.
template <class E, bool Reduces = false> class Number : public Expression<Number<E, Reduces>, ElementOf<E>> {
    using T = ElementOf<E>;

public:
    using element_extents = extents<>;
    static constexpr bool isLeaf = false;

    AETHER_INLINE_ constexpr explicit Number(const E& value) : Expression<Number, T>(), value_(value) {}

    // It throws if there are several samples, or none.
    AETHER_INLINE_ constexpr operator T() const
    {
        detail::requireOneSample(*this);
        return eval(SampleIndex{});
    }

    template <size_t... Is>
        requires(sizeof...(Is) == 0)
    AETHER_INLINE_ constexpr T eval(const SampleIndex& i) const
    {
        return WorkingType<T>::fromWorking(readElement_<0>(i));
    }

private:
    friend Access;

    AETHER_HD_ constexpr bool servesAll() const { return Reduces && detail::sampleCountsOf(value_).areAllOne(); }

    AETHER_HD_ constexpr SampleCounts sampleCounts_() const
    {
        return servesAll() ? SampleCounts{} : detail::sampleCountsOf(value_);
    }

    // For statements over whole views, whose lengths agree, so that no reduction need serve all.
    template <class F> AETHER_INLINE_ constexpr auto mapLeaves_(F& f) const
    {
        return Number<decltype(detail::mapLeaves(value_, f))>(detail::mapLeaves(value_, f));
    }

    // As a plain number would be, it is rounded to the element type.
    template <size_t K, class At>
        requires(!IsGroup<At>)
    AETHER_INLINE_ constexpr working_type_t<T> readElement_(At at) const
    {
        if (servesAll()) static_cast<SampleIndex&>(at) = {};
        return WorkingType<T>::toWorking(WorkingType<T>::fromWorking(detail::read<0>(value_, at)));
    }

    template <size_t K, IsGroup At> AETHER_INLINE_ constexpr auto readElement_(const At& at) const
    {
        return servesAll() ? spread<At>(onlyValue(at.lane(0))) : detail::read<0>(value_, at);
    }

    // Not forced inline, or every group would hold the reduction twice.
    AETHER_HD_ constexpr T onlyValue(const Lane& at) const { return readElement_<0>(at); }

    E value_;
};

template <class E, bool Reduces> inline constexpr bool kIsNumber<Number<E, Reduces>> = true;
template <class E, bool Reduces> inline constexpr bool kRefers<Number<E, Reduces>> = kRefers<E>;
template <class E, bool Reduces> inline constexpr bool kRefersToItem<Number<E, Reduces>> = kRefersToItem<E>;
template <class E, bool Reduces> inline constexpr bool kNeedsSample<Number<E, Reduces>> = true;

// A reduction by `Rule`: a plain number if it is the same for every sample. Otherwise it keeps copies of its operands.
template <class Rule, class A, class... Rest>
AETHER_INLINE_ constexpr auto reduction(const A& first, const Rest&... rest)
{
    using T = If<kSame<Rule, IsFinite>, bool, ElementOf<A>>;
    if constexpr ((kVaries<A> || ... || kVaries<Rest>)) {
        using Reduced = Node<T, extents<>, Rule, Held<A>, Held<Rest>...>;
        return Number<Reduced, true>(Reduced(first, rest...));
    } else {
        const auto value = Rule::template element<0>(SampleIndex{}, first, rest...);
        return WorkingType<T>::fromWorking(static_cast<working_type_t<T>>(value));
    }
}

template <class S>
concept BuiltIn = Real<S> || Integer<S> || OneOf<S, bool, long double>;

// The type of a plain number, or that to which a Number or a sample of scalars converts.
template <class S> struct PlainOf : Type<S> {};
template <IsNumber S> struct PlainOf<S> : Type<ElementOf<S>> {};
template <class S> using Plain = typename PlainOf<S>::type;

template <class S>
concept PlainNumber = !IsNumber<S> && BuiltIn<Plain<S>>;

template <class S>
concept WholeNumber = !IsNumber<S> && Integer<Plain<S>>;

template <class T>
concept Complex = requires(const T& value) { value.imag(); };

// A number that elements of type T can take without losing its fraction.
template <class S, class T>
concept NumberFor =
    kSame<Plain<S>, T> || (BuiltIn<Plain<S>> && (BuiltIn<T> || Complex<T>)&&(!Integer<T> || !Real<Plain<S>>));

// A parameter for an integer. The original takes 2.0 for one, so a fraction can be refused only at run time.
template <class T> struct Unbroken {
    template <CastsTo<T> S>
        requires(!Operand<S>)
    AETHER_INLINE_ constexpr Unbroken(const S& number) : value(static_cast<T>(number))
    {
        if constexpr (Real<Plain<S>>) {
            const Plain<S> given = number;
            if (static_cast<Plain<S>>(value) != given)
                detail::refuseCounts("%g beside integer elements: convert them with .cast<double>()", double{given});
        }
    }

    AETHER_INLINE_ constexpr operator T() const { return value; }

    T value;
};

// A parameter for a number that scales or bounds elements of type T.
template <class T> using Factor = If<Integer<T>, Unbroken<T>, T>;

// A number of either kind, as an expression of scalars of type T that refers to nothing.
template <class T, class S> AETHER_INLINE_ constexpr auto scalarsOf(const S& number)
{
    if constexpr (!IsNumber<S>)
        return Constant<T, extents<>>(WorkingType<T>::toWorking(static_cast<T>(number)));
    else if constexpr (kSame<Plain<S>, T>)
        return number;
    else
        return detail::castOf<T>(number);
}

// A Number in every element of an expression with the element type and the shape of A.
template <class A, IsNumber N> AETHER_INLINE_ constexpr auto like(const N& number)
{
    using Repeat = Rereading<Pick<0, 1, 0, 0>>;
    return detail::node<Repeat, ExtentsOf<Expr<A>>>(detail::scalarsOf<ElementOf<Expr<A>>>(number));
}

// Two numbers that are not both plain. Types that are not built in must be the same, or meet a built-in one.
template <class A, class B>
concept Meets = IsNumber<A> && (BuiltIn<Plain<B>> || kSame<Plain<A>, Plain<B>>);
template <class A, class B>
concept NumberPair = Meets<A, B> || Meets<B, A>;

template <class A, class B> struct CommonOf : Type<If<BuiltIn<A>, B, A>> {};
template <BuiltIn A, BuiltIn B> struct CommonOf<A, B> : Type<decltype(A{} + B{})> {};

template <class Rule, class A, class B> AETHER_INLINE_ constexpr auto combined(const A& a, const B& b)
{
    using T = typename CommonOf<Plain<A>, Plain<B>>::type;
    return Number(detail::zip<Rule>(detail::scalarsOf<T>(a), detail::scalarsOf<T>(b)));
}

#define AETHER_ON_NUMBERS_(op, Rule)                                                                                   \
    template <class A, class B>                                                                                        \
        requires NumberPair<A, B>                                                                                      \
    AETHER_INLINE_ constexpr auto operator op(const A& a, const B& b)                                                  \
    {                                                                                                                  \
        return detail::combined<Rule>(a, b);                                                                           \
    }
AETHER_ON_NUMBERS_(+, Add)
AETHER_ON_NUMBERS_(-, Subtract)
AETHER_ON_NUMBERS_(*, Multiply)
AETHER_ON_NUMBERS_(/, Divide)
#undef AETHER_ON_NUMBERS_

template <IsNumber N> AETHER_INLINE_ constexpr auto operator-(const N& number)
{
    using T = typename CommonOf<Plain<N>, Plain<N>>::type;
    return Number(detail::zip<Negate>(detail::scalarsOf<T>(number)));
}

} // namespace aether::detail
