// The base of every expression, with the operations that are spelt as members.
//
// An expression has `element_type`, `element_extents`, `isLeaf` and `template <size_t... Is> eval(SampleIndex) const`;
// users may write their own. Operations are lazy. They refer to a named leaf, and keep anything else by value.
#pragma once

#include "aether/detail/Rules.h"

namespace aether {

template <class Derived, class T> class Expression;

template <class E>
concept aether_expression = requires(const detail::Bare<E>* e) {
    typename detail::Bare<E>::element_extents;
    detail::Bare<E>::isLeaf;
    static_cast<const Expression<detail::Bare<E>, typename detail::Bare<E>::element_type>*>(e);
};

namespace detail {

template <class T, class Extents, class Rule, class... Held> class Node;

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
template <class A, class B>
concept Alike = SameElements<A, B> && kSame<ExtentsOf<Expr<A>>, ExtentsOf<Expr<B>>>;
template <class A, size_t Rank>
concept OfRank = Operand<A> && ExtentsOf<Expr<A>>::Rank == Rank;
template <class A, size_t... Es>
concept OfShape = Operand<A> && kSame<ExtentsOf<Expr<A>>, extents<Es...>>;
template <class A>
concept SmallSquare = OfShape<A, 2, 2> || OfShape<A, 3, 3>;

template <class A, size_t Mode> inline constexpr size_t kExtent = ExtentsOf<Expr<A>>::static_extent(Mode);

template <class A> AETHER_INLINE_ constexpr const Expr<A>& unwrap(const A& argument)
{
    return static_cast<const Expr<A>&>(argument);
}

// How a node holds an argument of deduced type A. A temporary leaf is copied, so that it cannot dangle.
template <class A>
using Held =
    If<Expr<A>::isLeaf && (kSame<A, A&> || !__is_constructible(Expr<A>, const Expr<A>&)), const Expr<A>&, Expr<A>>;

// The node has the element type of the last operand.
template <class Rule, class Extents, class... A> AETHER_INLINE_ constexpr auto node(A&&... operands)
{
    using T = typename decltype((Type<ElementOf<Expr<A>>>{}, ...))::type;
    return Node<T, Extents, Rule, Held<A>...>(detail::unwrap(operands)...);
}

} // namespace detail

// Defines a lazy member, for a named object and for a temporary. `D` delays the checks until Derived is complete.
#define AETHER_MEMBER_FOR_(qualifier, head, name, parameters, condition, Rule, Extents, ...)                           \
    template <AETHER_LIST_ head class D = Derived>                                                                     \
        requires condition                                                                                             \
    AETHER_INLINE_ constexpr auto name parameters qualifier                                                            \
    {                                                                                                                  \
        return detail::node<detail::AETHER_LIST_ Rule, AETHER_LIST_ Extents>(static_cast<D qualifier>(*this)           \
                                                                                 __VA_ARGS__);                         \
    }
#define AETHER_LIST_(...) __VA_ARGS__
#define AETHER_MEMBER_(...) AETHER_MEMBER_FOR_(const&, __VA_ARGS__) AETHER_MEMBER_FOR_(const&&, __VA_ARGS__)
#define AETHER_UNARY_(head, name, condition, Rule, Extents) AETHER_MEMBER_(head, name, (), condition, Rule, Extents, )
#define AETHER_BINARY_(name, condition, Rule, Extents)                                                                 \
    AETHER_MEMBER_((class B, ), name, (B && b), condition, (Rule), Extents, , static_cast<B&&>(b))

// Defines an eager member, which evaluates sample 0 of `e`.
#define AETHER_EAGER_(name, condition, ...)                                                                            \
    template <class D = Derived>                                                                                       \
        requires condition                                                                                             \
    AETHER_INLINE_ constexpr detail::Bare<T> name() const                                                              \
    {                                                                                                                  \
        const D& e = static_cast<const D&>(*this);                                                                     \
        constexpr SampleIndex at{0, 0};                                                                                \
        return finish(__VA_ARGS__);                                                                                    \
    }

// Our constructors name this empty base, or nvcc 12.0 would take it for uninitialised in a constant expression.
template <class Derived, class T> class Expression {
public:
    using element_type = T;
    using working_type = working_type_t<T>;

    // clang-format off
    // Parts of a vector or a matrix, for reading.
    AETHER_UNARY_((size_t First, size_t N,), segment, (detail::OfRank<D, 1> && First + N <= detail::kExtent<D, 0>),
                  (Pick<First, 1, 1, 0>), (extents<N>))
    AETHER_UNARY_((size_t N,), head, (detail::OfRank<D, 1> && N <= detail::kExtent<D, 0>),
                  (Pick<0, 1, 1, 0>), (extents<N>))
    AETHER_UNARY_((size_t N,), tail, (detail::OfRank<D, 1> && N <= detail::kExtent<D, 0>),
                  (Pick<detail::kExtent<D, 0> - N, 1, 1, 0>), (extents<N>))
    AETHER_UNARY_((), transpose, (detail::OfRank<D, 2>),
                  (Pick<0, detail::kExtent<D, 0>, 1, detail::kExtent<D, 1>>),
                  (extents<detail::kExtent<D, 1>, detail::kExtent<D, 0>>))
    AETHER_UNARY_((size_t R,), row, (detail::OfRank<D, 2> && R < detail::kExtent<D, 0>),
                  (Pick<R * detail::kExtent<D, 1>, 1, 1, 0>), (extents<detail::kExtent<D, 1>>))
    AETHER_UNARY_((size_t C,), col, (detail::OfRank<D, 2> && C < detail::kExtent<D, 1>),
                  (Pick<C, 1, detail::kExtent<D, 1>, 0>), (extents<detail::kExtent<D, 0>>))
    AETHER_UNARY_((size_t R0, size_t C0, size_t Rows, size_t Cols,), block,
                  (detail::OfRank<D, 2> && R0 + Rows <= detail::kExtent<D, 0> && C0 + Cols <= detail::kExtent<D, 1>),
                  (Pick<R0 * detail::kExtent<D, 1> + C0, Cols, detail::kExtent<D, 1>, 1>), (extents<Rows, Cols>))

    // Geometry. A zero vector or a singular matrix gives infinities or NaN.
    AETHER_BINARY_(cwiseMul, (detail::Alike<D, B>), Multiply, (detail::ExtentsOf<D>))
    AETHER_BINARY_(cross, (detail::Alike<D, B> && detail::OfShape<D, 3>), Cross, (extents<3>))
    AETHER_UNARY_((), unitVector, (detail::OfRank<D, 1>), (Unit), (detail::ExtentsOf<D>))
    AETHER_UNARY_((), inverse, (detail::SmallSquare<D>), (Inverse<detail::kExtent<D, 0>>), (detail::ExtentsOf<D>))

    // Quaternions, as (w, x, y, z). quatRotate is an active rotation, and does not normalise.
    AETHER_BINARY_(quatMul, (detail::Alike<D, B> && detail::OfShape<D, 4>), QuatProduct, (extents<4>))
    AETHER_BINARY_(quatRotate, (detail::SameElements<D, B> && detail::OfShape<D, 4> && detail::OfShape<B, 3>),
                   QuatRotate, (extents<3>))
    AETHER_UNARY_((), quatConj, (detail::OfShape<D, 4>), (QuatConjugate), (extents<4>))
    AETHER_UNARY_((), quatReciprocal, (detail::OfShape<D, 4>), (QuatReciprocal), (extents<4>))
    AETHER_UNARY_((), asPureQuaternion, (detail::OfShape<D, 3>), (PureQuat), (extents<4>))
    AETHER_UNARY_((), asBack3DVector, (detail::OfShape<D, 4>), (Pick<1, 1, 1, 0>), (extents<3>))

    // Reductions are eager and answer for sample 0. On a batch, write v[i].get().norm().
    AETHER_EAGER_(sum, (detail::OfRank<D, 1>), detail::sumOf<1>(at, e, detail::Below<detail::kSizeOf<D>>{}))
    AETHER_EAGER_(squaredNorm, (detail::OfRank<D, 1>), detail::squaredNormOf(at, e))
    AETHER_EAGER_(norm, (detail::OfRank<D, 1>), math::sqrt(detail::squaredNormOf(at, e)))
    AETHER_EAGER_(cubedNorm, (detail::OfRank<D, 1>), cubeOfRoot(detail::squaredNormOf(at, e)))
    AETHER_EAGER_(rNorm, (detail::OfRank<D, 1>), working_type(1) / math::sqrt(detail::squaredNormOf(at, e)))
    AETHER_EAGER_(rSquaredNorm, (detail::OfRank<D, 1>), working_type(1) / detail::squaredNormOf(at, e))
    AETHER_EAGER_(rCubedNorm, (detail::OfRank<D, 1>), working_type(1) / cubeOfRoot(detail::squaredNormOf(at, e)))
    AETHER_EAGER_(maxNorm, (detail::OfRank<D, 1>), detail::maxNormOf(at, e, detail::Below<detail::kSizeOf<D>>{}))
    AETHER_EAGER_(det, (detail::SmallSquare<D>), detail::determinant<detail::kExtent<D, 0>>(at, e))
    AETHER_EAGER_(trace, (detail::OfRank<D, 2> && detail::kExtent<D, 0> == detail::kExtent<D, 1>),
                  detail::sumOf<detail::kExtent<D, 0> + 1>(at, e, detail::Below<detail::kExtent<D, 0>>{}))
    // clang-format on

    template <class B, class D = Derived>
        requires detail::Alike<D, B> && detail::OfRank<D, 1>
    AETHER_INLINE_ constexpr detail::Bare<T> dot(const B& b) const
    {
        return inner(detail::unwrap(b));
    }

    template <class B, class D = Derived>
        requires detail::Alike<D, B> && detail::OfRank<D, 2>
    AETHER_INLINE_ constexpr detail::Bare<T> matDot(const B& b) const
    {
        return inner(detail::unwrap(b));
    }

private:
    template <class V> AETHER_INLINE_ static constexpr detail::Bare<T> finish(const V& value)
    {
        return WorkingType<detail::Bare<T>>::fromWorking(static_cast<working_type>(value));
    }

    template <class V> AETHER_INLINE_ static constexpr V cubeOfRoot(const V& square)
    {
        return square * math::sqrt(square);
    }

    template <class B> AETHER_INLINE_ constexpr detail::Bare<T> inner(const B& b) const
    {
        using Rule = detail::Product<detail::kSizeOf<B>, 1>;
        return finish(Rule::template element<0>(SampleIndex{0, 0}, static_cast<const Derived&>(*this), b));
    }
};

#undef AETHER_EAGER_
#undef AETHER_BINARY_
#undef AETHER_UNARY_
#undef AETHER_MEMBER_
#undef AETHER_LIST_
#undef AETHER_MEMBER_FOR_

namespace detail {

template <size_t Position, class Held> struct Slot {
    Held operand;
};

template <class Positions, class... Held> struct Operands;
template <size_t... Positions, class... Held>
struct Operands<Indices<Positions...>, Held...> : Slot<Positions, Held>... {
    AETHER_INLINE_ constexpr explicit Operands(const Bare<Held>&... operands) : Slot<Positions, Held>{operands}... {}

    template <class Rule, size_t K, class At> AETHER_INLINE_ constexpr auto apply(const At& at) const
    {
        return Rule::template element<K>(at, static_cast<const Slot<Positions, Held>&>(*this).operand...);
    }

    // Every element, from operands that are each computed once.
    template <class Rule, class Result, class At, size_t... Ks>
    AETHER_INLINE_ constexpr Result applyToAll(const At& at, Indices<Ks...> all) const
    {
        return fromSnapshots<Rule, Result>(
            at, all, detail::snapshot(static_cast<const Slot<Positions, Held>&>(*this).operand, at)...);
    }

private:
    template <class Rule, class Result, class At, size_t... Ks, class... Snapshots>
    AETHER_INLINE_ static constexpr Result fromSnapshots(const At& at, Indices<Ks...> /*all*/,
                                                         const Snapshots&... operands)
    {
        return {{static_cast<typename Result::Value>(Rule::template element<Ks>(at, operands...))...}};
    }
};

// Every lazy operation is one of these: a rule and its operands.
template <class T, class Extents, class Rule, class... Held>
class Node : public Expression<Node<T, Extents, Rule, Held...>, T> {
public:
    using element_extents = Extents;
    static constexpr bool isLeaf = false;

    AETHER_INLINE_ constexpr explicit Node(const Bare<Held>&... operands)
        : Expression<Node, T>(), operands_(operands...)
    {
    }
    Node(const Node&) = default;
    Node& operator=(const Node&) = delete;
    ~Node() = default;

    template <size_t... Is>
        requires kInside<Extents, Is...>
    AETHER_INLINE_ constexpr working_type_t<T> eval(const SampleIndex& i) const
    {
        return readElement_<Shape<Extents>::flatten(Is...)>(i);
    }

private:
    friend Access;

    template <size_t K, class At>
        requires(!IsGroup<At>)
    AETHER_INLINE_ constexpr working_type_t<T> readElement_(const At& at) const
    {
        return static_cast<working_type_t<T>>(operands_.template apply<Rule, K>(at));
    }

    template <size_t K, IsGroup At>
        requires Rule::vectorised
    AETHER_INLINE_ constexpr typename At::template Values<T> readElement_(const At& at) const
    {
        return operands_.template apply<Rule, K>(at);
    }

    template <class Result, class At>
        requires(Rule::rereads && (Rule::vectorised || !IsGroup<At>))
    AETHER_INLINE_ constexpr Result readAll_(const At& at) const
    {
        return operands_.template applyToAll<Rule, Result>(at, Below<Shape<Extents>::size>{});
    }

    Operands<Below<sizeof...(Held)>, Held...> operands_;
};

// One value, in the working type, for every element of every sample.
template <class T, class Extents> class Constant : public Expression<Constant<T, Extents>, T> {
public:
    using element_extents = Extents;
    static constexpr bool isLeaf = true;

    AETHER_INLINE_ constexpr explicit Constant(const working_type_t<T>& value)
        : Expression<Constant, T>(), value_(value)
    {
    }

    template <size_t... Is> AETHER_INLINE_ constexpr T eval(const SampleIndex& /*i*/) const
    {
        return WorkingType<T>::fromWorking(value_);
    }

private:
    friend Access;
    template <size_t K, class At> AETHER_INLINE_ constexpr auto readElement_(const At& /*at*/) const
    {
        return spread<At>(value_);
    }

    working_type_t<T> value_;
};

} // namespace detail

template <class Extents, class T> AETHER_INLINE_ constexpr auto constant(const T& value)
{
    return detail::Constant<T, Extents>(WorkingType<T>::toWorking(value));
}

} // namespace aether
