// Reductions and products as loops, which on long operands need fewer registers than the unrolled members of
// Expression. They give the same values: sums ascend from the first term, in the working type.
//
// An operand is a sample v[i], an Item, a Transposed, or a lazy expression. The last is evaluated at the sample of the
// call's first v[i]; without one, it throws if it has several samples. `out` must not overlap an operand, since entries
// are stored as they are computed; x[i] = m * x has no such limit.
#pragma once

#include "aether/detail/Indexed.h"

namespace aether {
namespace rt {

// It refers to a named Item, and with Copies keeps its operand by value.
template <class X, bool Copies = detail::KnowsSample<X>> class Transposed {
public:
    using element_type = typename X::element_type;
    using element_extents = extents<detail::ExtentsOf<X>::static_extent(1), detail::ExtentsOf<X>::static_extent(0)>;

    AETHER_INLINE_ constexpr explicit Transposed(const X& x) : x_(x) {}

    AETHER_INLINE_ constexpr detail::ElementOf<X> at(size_t r, size_t c) const { return detail::entryOf(x_, c, r); }

    // For detail::sampleAmong.
    AETHER_INLINE_ constexpr SampleIndex sampleIndex_() const
        requires detail::KnowsSample<X>
    {
        return x_.sampleIndex_();
    }

private:
    detail::If<Copies, X, const X&> x_;
};

template <detail::ShapedOfRank<2> X> AETHER_INLINE_ constexpr auto transposed(X&& x)
{
    constexpr bool temporary = !detail::kSame<X, X&>;
    if constexpr (detail::Lazy<X>)
        return static_cast<X&&>(x).transpose();
    else
        return Transposed < detail::Bare<X>, temporary || detail::KnowsSample < X >> (x);
}

} // namespace rt

namespace detail::rolled {

template <class X, size_t Mode> inline constexpr size_t kLength = ExtentsOf<X>::static_extent(Mode);
template <class X> inline constexpr size_t kColumns = ExtentsOf<X>::Rank == 2 ? kLength<X, 1> : 1;
template <class X> using Working = working_type_t<ElementOf<X>>;

template <class A, class B>
concept Matching = Shaped<A> && Shaped<B> && kSame<ElementOf<A>, ElementOf<B>> && kSame<ExtentsOf<A>, ExtentsOf<B>>;

// Entry (r, c), where a vector is one column.
template <class X> AETHER_INLINE_ constexpr decltype(auto) place(X& x, size_t r, [[maybe_unused]] size_t c)
{
    if constexpr (ExtentsOf<X>::Rank == 2)
        return detail::entryOf(x, r, c);
    else
        return detail::entryOf(x, r);
}

template <class X>
concept Target = (ShapedOfRank<X, 1> || ShapedOfRank<X, 2>)&&!Lazy<X> &&
                 requires(X& x) { requires kMutable<decltype(rolled::place(x, 0, 0))>; };

// out = left * right, where `out` and `right` have the given rank.
template <class Out, class Left, class Right, size_t Rank>
concept ProductOf =
    Target<Out> && ShapedOfRank<Out, Rank> && ShapedOfRank<Left, 2> && ShapedOfRank<Right, Rank> &&
    kSame<ElementOf<Out>, ElementOf<Left>> && kSame<ElementOf<Out>, ElementOf<Right>> &&
    kLength<Out, 0> == kLength<Left, 0> && kLength<Left, 1> == kLength<Right, 0> && kColumns<Out> == kColumns<Right>;

template <class X> AETHER_INLINE_ constexpr Working<X> load(const X& x, size_t r, size_t c = 0)
{
    const ElementOf<X> stored = rolled::place(x, r, c);
    return WorkingType<ElementOf<X>>::toWorking(stored);
}

template <class X, class V> AETHER_INLINE_ constexpr ElementOf<X> finish(const V& value)
{
    return WorkingType<ElementOf<X>>::fromWorking(static_cast<Working<X>>(value));
}

// The sum of the products of matching entries, in row-major order.
template <class A, class B> AETHER_INLINE_ constexpr auto inner(const A& a, const B& b)
{
    const SampleIndex i = detail::sampleAmong(a, b);
    const auto& x = detail::indexable(a, i);
    const auto& y = detail::indexable(b, i);
    auto total = rolled::load(x, 0) * rolled::load(y, 0);
    AETHER_ROLLED_
    for (size_t r = 0; r < kLength<A, 0>; ++r) {
        AETHER_ROLLED_
        for (size_t c = r == 0 ? 1 : 0; c < kColumns<A>; ++c)
            total = total + rolled::load(x, r, c) * rolled::load(y, r, c);
    }
    return total;
}

struct Norm {
    template <bool Reciprocal, class A> AETHER_INLINE_ static constexpr ElementOf<A> of(const A& a)
    {
        return rolled::finish<A>(detail::normFrom<Reciprocal, Norm>(rolled::inner(a, a), a));
    }

    template <class A, class V> AETHER_INLINE_ static constexpr V rescaled(const A& a, V factor)
    {
        const auto& x = detail::indexable(a, detail::sampleAmong(a));
        V total = 0;
        AETHER_ROLLED_
        for (size_t k = 0; k < kSizeOf<A>; ++k) {
            const V entry = rolled::load(x, k) * factor;
            total = total + entry * entry;
        }
        return total;
    }
};

enum class Update { Assign, Add, Subtract };

template <Update How, class Out, class Left, class Right>
AETHER_INLINE_ constexpr void multiply(Out& out, const Left& left, const Right& right)
{
    const SampleIndex i = detail::sampleAmong(out, left, right);
    const auto& a = detail::indexable(left, i);
    const auto& b = detail::indexable(right, i);
    AETHER_ROLLED_
    for (size_t r = 0; r < kLength<Out, 0>; ++r) {
        AETHER_ROLLED_
        for (size_t c = 0; c < kColumns<Out>; ++c) {
            auto total = rolled::load(a, r, 0) * rolled::load(b, 0, c);
            AETHER_ROLLED_
            for (size_t k = 1; k < kLength<Left, 1>; ++k) total = total + rolled::load(a, r, k) * rolled::load(b, k, c);
            if constexpr (How == Update::Add) total = rolled::load(out, r, c) + total;
            if constexpr (How == Update::Subtract) total = rolled::load(out, r, c) - total;
            rolled::place(out, r, c) = rolled::finish<Out>(total);
        }
    }
}

} // namespace detail::rolled

namespace rt {

template <detail::ShapedOfRank<1> A> AETHER_INLINE_ constexpr detail::ElementOf<A> sum(const A& a)
{
    const auto& x = detail::indexable(a, detail::sampleAmong(a));
    auto total = detail::rolled::load(x, 0);
    AETHER_ROLLED_
    for (size_t k = 1; k < detail::kSizeOf<A>; ++k) total = total + detail::rolled::load(x, k);
    return detail::rolled::finish<A>(total);
}

// NaN if any entry is.
template <detail::ShapedOfRank<1> A> AETHER_INLINE_ constexpr detail::ElementOf<A> maxNorm(const A& a)
{
    const auto& x = detail::indexable(a, detail::sampleAmong(a));
    detail::rolled::Working<A> largest{};
    AETHER_ROLLED_
    for (size_t k = 0; k < detail::kSizeOf<A>; ++k)
        largest = detail::largerMagnitude(largest, detail::rolled::load(x, k));
    return detail::rolled::finish<A>(largest);
}

template <detail::ShapedOfRank<1> A> AETHER_INLINE_ constexpr bool isFinite(const A& a)
{
    const auto& x = detail::indexable(a, detail::sampleAmong(a));
    bool finite = true;
    AETHER_ROLLED_
    for (size_t k = 0; k < detail::kSizeOf<A>; ++k) finite = finite && math::isfinite(detail::rolled::load(x, k));
    return finite;
}

template <detail::ShapedOfRank<1> A, detail::rolled::Matching<A> B>
AETHER_INLINE_ constexpr detail::ElementOf<A> dot(const A& a, const B& b)
{
    return detail::rolled::finish<A>(detail::rolled::inner(a, b));
}

template <detail::ShapedOfRank<2> A, detail::rolled::Matching<A> B>
AETHER_INLINE_ constexpr detail::ElementOf<A> matDot(const A& a, const B& b)
{
    return detail::rolled::finish<A>(detail::rolled::inner(a, b));
}

template <detail::ShapedOfRank<1> A> AETHER_INLINE_ constexpr detail::ElementOf<A> squaredNorm(const A& a)
{
    return detail::rolled::finish<A>(detail::rolled::inner(a, a));
}

template <detail::ShapedOfRank<1> A> AETHER_INLINE_ constexpr detail::ElementOf<A> norm(const A& a)
{
    return detail::rolled::Norm::of<false>(a);
}

template <detail::ShapedOfRank<1> A> AETHER_INLINE_ constexpr detail::ElementOf<A> cubedNorm(const A& a)
{
    return detail::rolled::finish<A>(detail::cubeOfRoot(detail::rolled::inner(a, a)));
}

template <detail::ShapedOfRank<1> A> AETHER_INLINE_ constexpr detail::ElementOf<A> rNorm(const A& a)
{
    return detail::rolled::Norm::of<true>(a);
}

template <detail::ShapedOfRank<1> A> AETHER_INLINE_ constexpr detail::ElementOf<A> rSquaredNorm(const A& a)
{
    return detail::rolled::finish<A>(detail::reciprocal(detail::rolled::inner(a, a)));
}

template <detail::ShapedOfRank<1> A> AETHER_INLINE_ constexpr detail::ElementOf<A> rCubedNorm(const A& a)
{
    return detail::rolled::finish<A>(detail::reciprocal(detail::cubeOfRoot(detail::rolled::inner(a, a))));
}

template <detail::rolled::Target Out, detail::rolled::Matching<Out> X>
AETHER_INLINE_ constexpr void store(Out&& out, const X& x)
{
    const auto& from = detail::indexable(x, detail::sampleAmong(out, x));
    AETHER_ROLLED_
    for (size_t r = 0; r < detail::rolled::kLength<Out, 0>; ++r) {
        AETHER_ROLLED_
        for (size_t c = 0; c < detail::rolled::kColumns<Out>; ++c) {
            const detail::ElementOf<X> value = detail::rolled::place(from, r, c);
            detail::rolled::place(out, r, c) = value;
        }
    }
}

// An entry of a product is summed in full before it is added or subtracted.
template <class Out, class Left, class Right>
    requires detail::rolled::ProductOf<Out, Left, Right, 1>
AETHER_INLINE_ constexpr void matVec(Out&& out, const Left& left, const Right& right)
{
    detail::rolled::multiply<detail::rolled::Update::Assign>(out, left, right);
}

template <class Out, class Left, class Right>
    requires detail::rolled::ProductOf<Out, Left, Right, 1>
AETHER_INLINE_ constexpr void matVecItems(Out&& out, const Left& left, const Right& right)
{
    detail::rolled::multiply<detail::rolled::Update::Assign>(out, left, right);
}

template <class Out, class Left, class Right>
    requires detail::rolled::ProductOf<Out, Left, Right, 1>
AETHER_INLINE_ constexpr void matVecAdd(Out&& out, const Left& left, const Right& right)
{
    detail::rolled::multiply<detail::rolled::Update::Add>(out, left, right);
}

template <class Out, class Left, class Right>
    requires detail::rolled::ProductOf<Out, Left, Right, 1>
AETHER_INLINE_ constexpr void matVecSub(Out&& out, const Left& left, const Right& right)
{
    detail::rolled::multiply<detail::rolled::Update::Subtract>(out, left, right);
}

template <class Out, class Left, class Right>
    requires detail::rolled::ProductOf<Out, Left, Right, 2>
AETHER_INLINE_ constexpr void matMat(Out&& out, const Left& left, const Right& right)
{
    detail::rolled::multiply<detail::rolled::Update::Assign>(out, left, right);
}

template <class Out, class Left, class Right>
    requires detail::rolled::ProductOf<Out, Left, Right, 2>
AETHER_INLINE_ constexpr void matMatAdd(Out&& out, const Left& left, const Right& right)
{
    detail::rolled::multiply<detail::rolled::Update::Add>(out, left, right);
}

template <class Out, class Left, class Right>
    requires detail::rolled::ProductOf<Out, Left, Right, 2>
AETHER_INLINE_ constexpr void matMatSub(Out&& out, const Left& left, const Right& right)
{
    detail::rolled::multiply<detail::rolled::Update::Subtract>(out, left, right);
}

} // namespace rt
} // namespace aether
