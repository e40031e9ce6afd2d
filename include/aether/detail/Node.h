// The lazy operations. Each is a Node: one of the rules in Rules.h, Norms.h or Inverse.h, and its operands.
#pragma once

#include "aether/detail/Inverse.h"
#include "aether/detail/Norms.h"
#include "aether/detail/Samples.h"

namespace aether {
template <class T, size_t... Es> class Item;
}

namespace aether::detail {

// The Item that holds one sample of an expression.
template <class E> using ItemOf = typename Shape<ExtentsOf<E>>::template As<Item, ElementOf<E>>;

// A base of whatever is the same for every sample. See expr/Elementwise.h.
namespace elementwise {
template <class I> struct ItemFunctions;
}
using elementwise::ItemFunctions;
struct NoFunctions {};
template <class T, class Extents, class... Held>
using FunctionsOf =
    If<(kVaries<Bare<Held>> || ...), NoFunctions, ItemFunctions<typename Shape<Extents>::template As<Item, T>>>;

template <size_t Position, class Held> struct Slot {
    Held operand;
};

template <class T, class Extents, class Rule, class... Held> class Node;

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

    AETHER_HD_ constexpr SampleCounts sampleCounts() const
    {
        return (... | detail::sampleCountsOf(static_cast<const Slot<Positions, Held>&>(*this).operand));
    }

    template <class T, class Extents, class Rule, class F> AETHER_INLINE_ constexpr auto mapLeaves(F& f) const
    {
        using Mapped = Node<T, Extents, Rule, decltype(detail::mapLeaves(declared<Bare<Held>>(), f))...>;
        return Mapped(detail::mapLeaves(static_cast<const Slot<Positions, Held>&>(*this).operand, f)...);
    }

private:
    template <class Rule, class Result, class At, size_t... Ks, class... Snapshots>
    AETHER_INLINE_ static constexpr Result fromSnapshots(const At& at, Indices<Ks...> /*all*/,
                                                         const Snapshots&... operands)
    {
        using Value = typename Result::Value;
        if constexpr (MakesAll<Rule>) {
            const auto all = Rule::all(at, operands...);
            return {{static_cast<Value>(all.values[Ks])...}};
        } else {
            return {{static_cast<Value>(Rule::template element<Ks>(at, operands...))...}};
        }
    }
};

// Every lazy operation is one of these: a rule and its operands.
template <class T, class Extents, class Rule, class... Held>
class Node : public Expression<Node<T, Extents, Rule, Held...>, T>, public FunctionsOf<T, Extents, Held...> {
public:
    using element_extents = Extents;
    static constexpr bool isLeaf = false;

    AETHER_INLINE_ constexpr explicit Node(const Bare<Held>&... operands)
        : Expression<Node, T>(), FunctionsOf<T, Extents, Held...>(), operands_(operands...)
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

    AETHER_HD_ constexpr SampleCounts sampleCounts_() const { return operands_.sampleCounts(); }

    template <class F> AETHER_INLINE_ constexpr auto mapLeaves_(F& f) const
    {
        return operands_.template mapLeaves<T, Extents, Rule>(f);
    }

    Operands<Below<sizeof...(Held)>, Held...> operands_;
};

// A view of scalars as a factor, which the original lacks.
template <class Rule, class Extents, class Held>
concept ScalesItems = OneOf<Rule, Multiply, Divide> && Extents::Rank > 0 && OfRank<Held, 0>&& kVaries<Bare<Held>>;

template <class T, class Extents, class Rule, class... Held>
inline constexpr bool kVaries<Node<T, Extents, Rule, Held...>> = (kVaries<Bare<Held>> || ...);
template <class T, class Extents, class Rule, class... Held>
inline constexpr bool kNeedsSample<Node<T, Extents, Rule, Held...>> =
    IsAdded<Rule> || (kNeedsSample<Bare<Held>> || ...) || (ScalesItems<Rule, Extents, Held> || ...);

template <class T, class Extents, class Rule, class... Held>
inline constexpr bool kRefers<Node<T, Extents, Rule, Held...>> = (kRefers<Held> || ...);
template <class T, class Extents, class Rule, class... Held>
inline constexpr bool kRefersToItem<Node<T, Extents, Rule, Held...>> = (kRefersToItem<Held> || ...);

template <class T, class Rule, class... Held>
inline constexpr bool kStandsForScalar<Node<T, extents<1>, Rule, Held...>> =
    ((kStandsForScalar<Bare<Held>> && ExtentsOf<Held>::Rank == 1) || ...);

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

template <class T, class Extents> inline constexpr bool kVaries<Constant<T, Extents>> = false;

// What a copy of an expression is. That of a sample, such as x[i], is its item.
template <class E> struct CopyOf : Type<E> {};

template <class E>
concept CopiesAsItself = kSame<typename CopyOf<E>::type, E>;

template <class E> inline constexpr bool kCopyable = __is_constructible(E, const E&);

// How a node holds an argument of deduced type A. A temporary leaf is copied, so that it cannot dangle.
template <class A, class E = Expr<A>>
using Held = If<E::isLeaf && CopiesAsItself<E> && (kSame<A, A&> || !kCopyable<E>), const E&, typename CopyOf<E>::type>;

template <class T, class Rule, class Extents, class... A> AETHER_INLINE_ constexpr auto typedNode(A&&... operands)
{
    return Node<T, Extents, Rule, Held<A>...>(detail::unwrap(operands)...);
}

// A node with the element type of its first operand.
template <class Rule, class Extents, class A, class... Rest>
AETHER_INLINE_ constexpr auto node(A&& first, Rest&&... rest)
{
    return detail::typedNode<ElementOf<Expr<A>>, Rule, Extents>(static_cast<A&&>(first), static_cast<Rest&&>(rest)...);
}

// A node with the element type and the shape of its first operand.
template <class Rule, class A, class... Rest> AETHER_INLINE_ constexpr auto zip(A&& first, Rest&&... rest)
{
    return detail::node<Rule, ExtentsOf<Expr<A>>>(static_cast<A&&>(first), static_cast<Rest&&>(rest)...);
}

// N elements as a vector: every Step-th in row-major order, from First on.
template <size_t First, size_t N, size_t Step = 1, class A> AETHER_INLINE_ constexpr auto lineOf(A&& a)
{
    return detail::node<Pick<First, 1, Step, 0>, extents<N>>(static_cast<A&&>(a));
}

template <size_t Top, size_t Left, size_t Rows, size_t Columns, class A> AETHER_INLINE_ constexpr auto blockOf(A&& a)
{
    constexpr size_t pitch = kExtent<A, 1>;
    return detail::node<Pick<Top * pitch + Left, Columns, pitch, 1>, extents<Rows, Columns>>(static_cast<A&&>(a));
}

template <class A> AETHER_INLINE_ constexpr auto transposeOf(A&& a)
{
    constexpr size_t rows = kExtent<A, 0>;
    constexpr size_t columns = kExtent<A, 1>;
    return detail::node<Pick<0, rows, 1, columns>, extents<columns, rows>>(static_cast<A&&>(a));
}

template <class To, class A> AETHER_INLINE_ constexpr auto castOf(A&& a)
{
    return detail::typedNode<To, Cast<ElementOf<Expr<A>>, To>, ExtentsOf<Expr<A>>>(static_cast<A&&>(a));
}

} // namespace aether::detail
