// What indexing a view gives: one sample, or one bundle of samples, to read or to assign to.
//
// The right side of an assignment names whole views, and the index on the left picks the sample for all of them:
// out[i] = a + 2.0 * b. It is computed whole before anything is stored, so it may mention the target.
//
// A sample is an operand too, as in x[i] - x[j]. It then stands for a copy of its item, or for its plain number.
#pragma once

#include "aether/backend/cuda/DeviceBundle.h"
#include "aether/view/Item.h"

namespace aether {
namespace detail {

// Whether `dest = expr` is allowed.
template <class L, class R>
concept Assignable = (Alike<L, R> || (Operand<L> && IsNumber<R>)) && !kIsConst<typename L::element_type> &&
                     !requires { requires L::isReadOnly; };

// The right side of an assignment to L. A reduction fills every element, as a plain number does.
template <class L, class R> AETHER_INLINE_ constexpr decltype(auto) sourceFor(const R& expr)
{
    if constexpr (IsNumber<R>)
        return like<L>(expr);
    else
        return unwrap(expr);
}

template <size_t W> AETHER_INLINE_ constexpr Group<Lanes, W> groupOf(const BundleIndex<W>& bundle)
{
    return {static_cast<size_t>(bundle.base()), 0};
}

template <class L, class R> AETHER_INLINE_ constexpr void assignAt(L& dest, const R& expr, const SampleIndex& i)
{
    assign(dest, sourceFor<L>(expr), i);
}

template <class L, class R, size_t W>
AETHER_INLINE_ constexpr void assignAt(L& dest, const R& expr, const BundleIndex<W>& bundle)
{
    assignGroup(dest, sourceFor<L>(expr), groupOf(bundle), W);
}

template <class V, class Index> class Reader;

// What a reference is to the operations: a bundle is nothing, a scalar is a number, and any other sample an expression.
template <class V, class Index, bool Scalar = V::element_extents::Rank == 0> struct AsOperand {};

template <class V> struct AsOperand<V, SampleIndex, true> : elementwise::OneNumber<Reader<V, SampleIndex>> {
    AETHER_INLINE_ constexpr operator ElementOf<V>() const
    {
        return static_cast<const Reader<V, SampleIndex>&>(*this).at();
    }
};

template <class V>
struct AsOperand<V, SampleIndex, false> : Expression<Reader<V, SampleIndex>, typename V::element_type>,
                                          ItemFunctions<ItemOf<V>> {
    static constexpr bool isLeaf = true;
};

template <class V> inline constexpr bool kVaries<Reader<V, SampleIndex>> = false;

template <class I> struct CopiedSample : I {
    template <class V> AETHER_INLINE_ constexpr CopiedSample(const Reader<V, SampleIndex>& sample) : I(sample) {}
};
template <class I> inline constexpr bool kVaries<CopiedSample<I>> = false;
template <class I> inline constexpr bool kNeedsSample<CopiedSample<I>> = true;
template <class V> struct CopyOf<Reader<V, SampleIndex>> : Type<CopiedSample<ItemOf<V>>> {};

template <class V> AETHER_HD_ ElementOf<V> numberIn(const AsOperand<V, SampleIndex, true>*);
template <class S>
    requires requires(const S* sample) { detail::numberIn(sample); }
struct PlainOf<S> : Type<decltype(detail::numberIn(static_cast<const S*>(nullptr)))> {};

// The reading half of a reference to the sample or the bundle at an Index. It keeps a copy of the handle.
template <class V, class Index> class Reader : public AsOperand<V, Index> {
public:
    using element_type = typename V::element_type;
    using element_extents = typename V::element_extents;

    AETHER_INLINE_ constexpr Reader(V& view, const Index& index) : AsOperand<V, Index>(), view_(view), index_(index) {}

    // A copy, as an Item or a DeviceBundle.
    AETHER_INLINE_ constexpr auto get() const
    {
        auto copy = holderFor(index_);
        assignAt(copy, view_, index_);
        return copy;
    }

    // One component, by run-time indices.
    template <class... Ks>
        requires kSame<Index, SampleIndex>
    AETHER_INLINE_ constexpr typename V::reference at(Ks... indices) const
    {
        return view_(indices..., index_.global());
    }

    template <class... Ks>
        requires kSame<Index, SampleIndex>
    AETHER_INLINE_ constexpr typename V::reference operator()(Ks... indices) const
    {
        return at(indices...);
    }

    // For detail::sampleAmong.
    AETHER_INLINE_ constexpr Index sampleIndex_() const { return index_; }

protected:
    V view_;
    Index index_;

private:
    friend Access;
    template <size_t K, class At>
        requires(!IsGroup<At>)
    AETHER_INLINE_ constexpr auto readElement_(const At& /*at*/) const
    {
        return detail::read<K>(view_, index_);
    }

    using Sample = Shape<element_extents>;
    AETHER_INLINE_ static constexpr auto holderFor(const SampleIndex& /*i*/) { return ItemOf<V>{}; }
    template <size_t W> AETHER_INLINE_ static constexpr auto holderFor(const BundleIndex<W>& /*bundle*/)
    {
        return typename Sample::template AsWide<DeviceBundle, ElementOf<V>, W>{};
    }
};

// A right side is an expression, a reduction, another reference of its kind, or a number. One that fills an item of
// floats has exactly their type.
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is used within the assignment.
template <class V, Alike<V> E> AETHER_INLINE_ constexpr const E& rightSide(const E& expr) { return expr; }

template <class V, IsNumber N>
    requires(!Alike<N, V>)
AETHER_INLINE_ constexpr auto rightSide(const N& number)
{
    return like<V>(number);
}

template <class V, class S>
    requires kSame<S, ElementOf<V>> ||
             (PlainNumber<S> && NumberFor<S, ElementOf<V>> && !Alike<S, V> && (OfRank<V, 0> || Integer<ElementOf<V>>))
AETHER_INLINE_ constexpr auto rightSide(const S& scalar)
{
    return like<V>(static_cast<ElementOf<V>>(scalar));
}

template <class V, Alike<V> Other, class Index>
AETHER_INLINE_ constexpr auto rightSide(const Reader<Other, Index>& other)
{
    return other.get();
}

template <class V, class R>
concept Accepts = Assignable<V, V> && requires(const R& right) { rightSide<V>(right); };

// The ways in which a right side does not fit. Each has deleted overloads, whose comment a compiler quotes as the cure.
template <class R, class V>
concept ToConstants = !Assignable<V, V>;
template <class R, class V>
concept OfOtherType = Assignable<V, V> && OtherElements<R, V>;
template <class R, class V>
concept OfOtherShape = Assignable<V, V> && SameElements<R, V> && !Accepts<V, R>;
template <class R, class V>
concept OtherScalar = Assignable<V, V> && PlainNumber<R> && !Accepts<V, R>;

// clang-format off
#define AETHER_REFUSALS_(op) \
    template <detail::ToConstants<V> R> void operator op(const R&) = delete; /* take a view of non-const elements */ \
    template <detail::OfOtherType<V> R> void operator op(const R&) = delete; /* convert the right with .cast<T>() */ \
    template <detail::OfOtherShape<V> R> void operator op(const R&) = delete; /* match the shapes of the items */ \
    template <detail::OtherScalar<V> R> void operator op(const R&) = delete; /* give the element type, as in T(2) */
// clang-format on

// The writing half. Self is the class that users see.
template <class Self, class V, class Index> class Writer : public Reader<V, Index> {
public:
    AETHER_INLINE_ constexpr Writer(V& view, const Index& index) : Reader<V, Index>(view, index) {}

    template <class R>
        requires Accepts<V, R>
    AETHER_INLINE_ constexpr Self& operator+=(const R& right)
    {
        return store(this->view_ + rightSide<V>(right));
    }

    template <class R>
        requires Accepts<V, R>
    AETHER_INLINE_ constexpr Self& operator-=(const R& right)
    {
        return store(this->view_ - rightSide<V>(right));
    }

    AETHER_INLINE_ constexpr Self& operator*=(const Factor<ElementOf<V>>& scale)
        requires Assignable<V, V>
    {
        return store(this->view_ * ElementOf<V>(scale));
    }

    AETHER_INLINE_ constexpr Self& operator/=(const Factor<ElementOf<V>>& scale)
        requires Assignable<V, V>
    {
        return store(this->view_ / ElementOf<V>(scale));
    }

    template <class Scalars>
        requires Assignable<V, V> && (ScalableBy<V, Scalars> || IsNumber<Scalars>)
    AETHER_INLINE_ constexpr Self& operator*=(const Scalars& scales)
    {
        return store(this->view_ * scales);
    }

    template <class Scalars>
        requires Assignable<V, V> && (ScalableBy<V, Scalars> || IsNumber<Scalars>)
    AETHER_INLINE_ constexpr Self& operator/=(const Scalars& scales)
    {
        return store(this->view_ / scales);
    }

    AETHER_REFUSALS_(+=)
    AETHER_REFUSALS_(-=)
    template <class = void> void operator*=(Mismatched) = delete; // scale by a number, or use cwiseMul
    template <class = void> void operator/=(Mismatched) = delete; // divide by a number, or use cwiseDiv

protected:
    template <class R> AETHER_INLINE_ constexpr Self& store(const R& right)
    {
        assignAt(this->view_, rightSide<V>(right), this->index_);
        return static_cast<Self&>(*this);
    }
};

} // namespace detail

// Assigning one reference to another copies the elements.
#define AETHER_ASSIGNMENTS_(Ref, Index)                                                                                \
    AETHER_INLINE_ constexpr Ref(V& view, const Index& index) : detail::Writer<Ref, V, Index>(view, index) {}          \
    Ref(const Ref&) = default;                                                                                         \
    template <class R>                                                                                                 \
        requires detail::Accepts<V, R>                                                                                 \
    AETHER_INLINE_ constexpr Ref& operator=(const R& right)                                                            \
    {                                                                                                                  \
        return this->store(right);                                                                                     \
    }                                                                                                                  \
    AETHER_INLINE_ constexpr Ref& operator=(const Ref& right)                                                          \
        requires detail::Assignable<V, V>                                                                              \
    {                                                                                                                  \
        return this->store(right);                                                                                     \
    }                                                                                                                  \
    AETHER_REFUSALS_(=)

// NOLINTBEGIN(bugprone-macro-parentheses,misc-unconventional-assign-operator)
template <class V> class SampleRef : public detail::Writer<SampleRef<V>, V, SampleIndex> {
public:
    AETHER_ASSIGNMENTS_(SampleRef, SampleIndex)
};

template <class V, size_t W> class BundleRef : public detail::Writer<BundleRef<V, W>, V, BundleIndex<W>> {
public:
    AETHER_ASSIGNMENTS_(BundleRef, BundleIndex<W>)
};

// Those of a const view object, such as one that a lambda has captured. They write too, unless the elements are const.
template <class V> class ConstSampleRef : public detail::Writer<ConstSampleRef<V>, V, SampleIndex> {
public:
    AETHER_ASSIGNMENTS_(ConstSampleRef, SampleIndex)

    template <size_t... Is> AETHER_INLINE_ constexpr decltype(auto) eval() const
    {
        return this->view_.template eval<Is...>(this->index_);
    }
};

template <class V, size_t W> class ConstBundleRef : public detail::Writer<ConstBundleRef<V, W>, V, BundleIndex<W>> {
public:
    AETHER_ASSIGNMENTS_(ConstBundleRef, BundleIndex<W>)
};
// NOLINTEND(bugprone-macro-parentheses,misc-unconventional-assign-operator)
#undef AETHER_ASSIGNMENTS_
#undef AETHER_REFUSALS_

// The target is a view or a DeviceBundle. Without a mask, all W samples are touched unchecked.
template <class L, class R, size_t W>
    requires detail::Assignable<L, R>
AETHER_INLINE_ constexpr void bundleAssign(L& dest, const R& expr, const BundleIndex<W>& bundle)
{
    detail::assignAt(dest, expr, bundle);
}

template <class L, class R, size_t W>
    requires detail::Assignable<L, R>
AETHER_INLINE_ constexpr void bundleAssign(L& dest, const R& expr, const BundleIndex<W>& bundle,
                                           const typename BundleIndex<W>::Mask& mask)
{
    detail::assignGroup(dest, detail::sourceFor<L>(expr), detail::groupOf(bundle), mask.active_);
}

template <class L, class R, size_t W>
    requires detail::Assignable<L, R>
AETHER_INLINE_ constexpr void bundleAssignAdd(L& dest, const R& expr, const BundleIndex<W>& bundle)
{
    detail::assignAt(dest, dest + detail::sourceFor<L>(expr), bundle);
}

template <class L, class R, size_t W>
    requires detail::Assignable<L, R>
AETHER_INLINE_ constexpr void bundleAssignSub(L& dest, const R& expr, const BundleIndex<W>& bundle)
{
    detail::assignAt(dest, dest - detail::sourceFor<L>(expr), bundle);
}

} // namespace aether
