// Statements about every sample of a view, which run where it is, on the loops of loops.h.
//
//   v += dt * f;    x = a + b;    fill(f, 0.0);    assign(old, x, stream);
//
// The views in a statement have one length and are in one place, or it throws. Where they overlap, the result is that
// of reading first. Assigning a view to another of its type makes it name that memory; `assign` copies the samples.
//
// An operator blocks. So do `assign` and `fill`, unless they are given a stream and run on a GPU.
#pragma once

#include "aether/loop/detail/Survey.h"

namespace aether {
namespace detail {

template <class V, class R> AETHER_INLINE_ decltype(auto) wholeRightSide(const R& right)
{
    if constexpr (Operand<R>)
        return detail::rightSide<V>(right);
    else
        return detail::like<V>(static_cast<ElementOf<V>>(right));
}

// Parameters of the deleted overloads, as Mismatched is.
template <bool IsWritable> struct AnyTarget {
    template <WholeView V>
        requires(Assignable<V, V> == IsWritable)
    AnyTarget(const V& /*view*/)
    {
    }
};
using Target = AnyTarget<true>;
using ConstTarget = AnyTarget<false>;

inline namespace AETHER_LOOPS_ {

// The body of a statement.
template <class V, class E> struct Assigning {
    static constexpr bool isForKernels = true;
    V target;
    E source;

    AETHER_INLINE_ void operator()(const SampleIndex& i) const { detail::assign(target, source, i); }
};

// The body of a compound one. It names its target once, so that the compiler sees one address and not two.
template <class Rule, class V, class E> struct Updating {
    static constexpr bool isForKernels = true;
    V target;
    E source;

    AETHER_INLINE_ void operator()(const SampleIndex& i) const
    {
        detail::assign(target, detail::zip<Rule>(target, source), i);
    }
};

// The values of an expression, in memory of their own. The expression has been surveyed.
template <class E> class Evaluated {
    using Extents = typename Shape<ExtentsOf<E>>::Batched;

public:
    Evaluated(const E& source, offset_t samples, Device place, When when)
        : memory_(detail::scratchOn(place, kSizeOf<E> * samples * sizeof(ElementOf<E>), when)),
          view_(reinterpret_cast<ElementOf<E>*>(memory_.data()), detail::pitched<Extents>(samples, samples), place)
    {
        detail::eachOn(place, 0, samples, Assigning<decltype(view_), E>{view_, source}, when);
    }

    const auto& view() const { return view_; }

private:
    Chunk memory_;
    View<ElementOf<E>, Extents, layout_stride> view_;
};

template <class E> auto evaluated(const E& expr, When when)
{
    const Surveyed surveyed(detail::unwrap(expr), when);
    return Evaluated<decltype(surveyed.source)>(surveyed.source, surveyed.samples, surveyed.place, when);
}

template <class Rule, class V, class E>
void store(const V& target, const E& source, offset_t samples, Device place, When when)
{
    if constexpr (kSame<Rule, void>)
        detail::eachOn(place, 0, samples, Assigning<V, E>{target, source}, when);
    else
        detail::eachOn(place, 0, samples, Updating<Rule, V, E>{target, source}, when);
}

template <class Rule, class V, class E>
[[gnu::noinline]] void storeThroughCopy(const V& target, const E& source, offset_t samples, Device place, When when)
{
    const Evaluated<E> copy(source, samples, place, when);
    detail::store<Rule>(target, copy.view(), samples, place, when);
}

// target = source, or with a Rule, target = Rule(target, source).
template <class Rule, class V, class E> void statement(const V& target, const E& expr, When when)
{
    Survey<V> survey{target};
    const auto& source = detail::mapLeaves(detail::unwrap(expr), survey);
    const bool overlaps = survey.overlaps;
    survey(target);
    const offset_t samples = survey.samples();
    if constexpr (Strided<V>) {
        if (samples > 1 && target.mapping().stride(V::rank() - 1) == 0)
            detail::refuseCounts("a target whose %lu samples are all in one place: assign to one",
                                 static_cast<size_t>(samples));
    }

    const Device place = survey.devices.place(kHasKernels, when);
    if constexpr (kVaries<Expr<E>>) {
        if (overlaps) return detail::storeThroughCopy<Rule>(target, source, samples, place, when);
    }
    detail::store<Rule>(target, source, samples, place, when);
}

// What View's own operator= calls.
template <class V, class R> void assignWhole(Loops /*kind*/, const V& target, const R& right)
{
    detail::statement<void>(target, detail::wholeRightSide<V>(right), {});
}

} // namespace AETHER_LOOPS_
} // namespace detail

// Each parameter needs a conversion, so that a program's own function of the same name is a better match.
inline namespace AETHER_LOOPS_ {

#define AETHER_STATEMENT_(op, Rule)                                                                                    \
    template <detail::WholeView V, class... T, detail::Varying E, class... U>                                          \
        requires detail::RightSideOf<E, V>                                                                             \
    void operator op(const Expression<V, T...>& target, const Expression<E, U...>& right)                              \
    {                                                                                                                  \
        detail::statement<detail::Rule>(detail::unwrap(target), detail::rightSide<V>(detail::unwrap(right)), {});      \
    }                                                                                                                  \
    template <detail::WholeView V, class... T>                                                                         \
        requires detail::Assignable<V, V>                                                                              \
    void operator op(const Expression<V, T...>& target, const detail::GivenItem<detail::ItemOf<V>>& right)             \
    {                                                                                                                  \
        detail::statement<detail::Rule>(detail::unwrap(target), right.value, {});                                      \
    }
AETHER_STATEMENT_(+=, Add)
AETHER_STATEMENT_(-=, Subtract)
#undef AETHER_STATEMENT_

// By a number, or by an expression of scalars. As in any expression, a number divides through its reciprocal.
#define AETHER_SCALING_(op)                                                                                            \
    template <detail::WholeView V, class... T, class E, class... U>                                                    \
        requires detail::Assignable<V, V> && (detail::ScalableBy<V, E> || detail::IsNumber<E>)                         \
    void operator op##=(const Expression<V, T...>& target, const Expression<E, U...>& scales)                          \
    {                                                                                                                  \
        const V& view = detail::unwrap(target);                                                                        \
        detail::statement<void>(view, view op detail::unwrap(scales), {});                                             \
    }                                                                                                                  \
    template <detail::WholeView V, class... T>                                                                         \
        requires detail::Assignable<V, V>                                                                              \
    void operator op##=(const Expression<V, T...>& target, detail::Given<detail::ElementOf<V>> number)                 \
    {                                                                                                                  \
        const V& view = detail::unwrap(target);                                                                        \
        detail::statement<void>(view, view op number.value, {});                                                       \
    }
AETHER_SCALING_(*)
AETHER_SCALING_(/)
#undef AETHER_SCALING_

template <detail::WholeView V, class... T, detail::Varying E, class... U>
    requires detail::RightSideOf<E, V>
void assign(const Expression<V, T...>& target, const Expression<E, U...>& source, detail::When when = {})
{
    detail::statement<void>(detail::unwrap(target), detail::rightSide<V>(detail::unwrap(source)), when);
}

// The value is a number for every element, or an item for every sample.
template <detail::WholeView V, class... T>
    requires detail::Assignable<V, V>
void fill(const Expression<V, T...>& target, const detail::GivenItem<detail::ItemOf<V>>& value, detail::When when = {})
{
    detail::statement<void>(detail::unwrap(target), value.value, when);
}

template <detail::WholeView V, class... T>
    requires detail::Assignable<V, V>
void assign(const Expression<V, T...>& target, const detail::GivenItem<detail::ItemOf<V>>& value,
            detail::When when = {})
{
    aether::fill(target, value, when);
}

// Mistakes. A compiler quotes the deleted line, whose comment is the cure.
// clang-format off
#define AETHER_REFUSED_(name) \
    template <class = void> void name(detail::ConstTarget, detail::Anything) = delete; /* take a non-const view */ \
    template <class = void> void name(detail::Target, detail::Fraction) = delete; /* give a number of its type */
AETHER_REFUSED_(operator+=) AETHER_REFUSED_(operator-=) AETHER_REFUSED_(operator*=) AETHER_REFUSED_(operator/=)
AETHER_REFUSED_(fill)
#undef AETHER_REFUSED_

template <class = void> void operator+=(detail::Target, detail::Mismatched) = delete; // match shapes; use .cast<T>()
template <class = void> void operator-=(detail::Target, detail::Mismatched) = delete; // match shapes; use .cast<T>()
template <class = void> void operator*=(detail::Target, detail::Mismatched) = delete; // give scalars; use .cast<T>()
template <class = void> void operator/=(detail::Target, detail::Mismatched) = delete; // give scalars; use .cast<T>()
template <class = void> void assign(detail::ConstTarget, detail::Anything) = delete; // take a non-const view
template <class = void> void assign(detail::Target, detail::Anything) = delete; // match shapes; use .cast<T>()
template <class = void> void fill(detail::Target, detail::Mismatched) = delete; // give one item, or use assign
// clang-format on

} // namespace AETHER_LOOPS_
} // namespace aether
