// What counts as an expression, and the conditions that operations put on their operands.
#pragma once

#include "aether/detail/Evaluate.h"

namespace aether {

template <class Derived, class T> class Expression;

template <class E>
concept aether_expression = requires(const detail::Bare<E>* e) {
    typename detail::Bare<E>::element_extents;
    detail::Bare<E>::isLeaf;
    static_cast<const Expression<detail::Bare<E>, typename detail::Bare<E>::element_type>*>(e);
};

namespace detail {

// The expression that an argument is. It may have been passed as its base class, or be of a class derived from it.
template <class Derived, class T> AETHER_HD_ Type<Derived> derivedOf(const Expression<Derived, T>*);
template <class A> struct Unwrap : Type<A> {};
template <class A>
    requires requires(const A* argument) { detail::derivedOf(argument); }
struct Unwrap<A> : decltype(detail::derivedOf(static_cast<const A*>(nullptr))) {};
template <class A> using Expr = typename Unwrap<Bare<A>>::type;

template <class A>
concept Operand = aether_expression<Expr<A>>;
template <class A, class B>
concept SameElements = Operand<A> && Operand<B> && kSame<ElementOf<Expr<A>>, ElementOf<Expr<B>>>;

// A reduction of a view, or what is computed from it and from plain numbers. See Number.h.
template <class E> inline constexpr bool kIsNumber = false;
template <class A>
concept IsNumber = kIsNumber<Bare<A>>;
template <class A>
concept NoNumber = Operand<A> && !IsNumber<A>;

template <class A, class B>
concept OtherElements = Operand<A> && Operand<B> && !SameElements<A, B> && !IsNumber<A>;

// A random draw of one component, and what is computed from it, can stand for a scalar.
template <class E> inline constexpr bool kStandsForScalar = ExtentsOf<E>::Rank == 0;

template <class A, class B>
concept Alike = SameElements<A, B> && (kSame<ExtentsOf<Expr<A>>, ExtentsOf<Expr<B>>> ||
                                       (kStandsForScalar<Expr<A>> && kStandsForScalar<Expr<B>>));
template <class A, size_t Rank>
concept OfRank = Operand<A> && ExtentsOf<Expr<A>>::Rank == Rank;
template <class A, size_t... Es>
concept OfShape = Operand<A> && kSame<ExtentsOf<Expr<A>>, extents<Es...>>;

template <class A>
concept Mask = Operand<A> && kSame<ElementOf<Expr<A>>, bool>;

template <class A, size_t Mode> inline constexpr size_t kExtent = ExtentsOf<Expr<A>>::static_extent(Mode);

template <class A>
concept Square = OfRank<A, 2> && kExtent<A, 0> == kExtent<A, 1>;
template <class A>
concept SmallSquare = OfShape<A, 2, 2> || OfShape<A, 3, 3>;
template <class A, size_t First, size_t N>
concept HasSegment = OfRank<A, 1> && First + N <= kExtent<A, 0>;
template <class A, size_t Rows, size_t Columns>
concept HasAtLeast = OfRank<A, 2> && Rows <= kExtent<A, 0> && Columns <= kExtent<A, 1>;

// B has the element type of A, and the given shape.
template <class B, class A, size_t... Es>
concept Partner = SameElements<A, B> && OfShape<B, Es...>;

// A parameter that takes any expression, but only if no other overload does. The overloads that have one are deleted,
// so that a mismatch gets one short error. Compilers quote the deleted line, whose comment is the cure.
struct Mismatched {
    template <Operand A> AETHER_HD_ constexpr Mismatched(const A& /*expression*/) {}
};

// More of its kind.
struct Fraction {
    template <Real S> AETHER_HD_ constexpr Fraction(S /*number*/) {}
};
struct Anything {
    template <class A> AETHER_HD_ constexpr Anything(const A& /*argument*/) {}
};

template <class A> AETHER_INLINE_ constexpr const Expr<A>& unwrap(const A& argument)
{
    return static_cast<const Expr<A>&>(argument);
}

} // namespace detail
} // namespace aether
