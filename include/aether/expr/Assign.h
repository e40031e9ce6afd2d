// What indexing a view gives: one sample, or one bundle of samples, to read or to assign to.
//
// The right side of an assignment names whole views, and the index on the left picks the sample for all of them:
// out[i] = a + 2.0 * b. It is computed whole before anything is stored, so it may mention the target.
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

// The reading half of a reference to the sample or the bundle at an Index. It refers to the view object.
template <class V, class Index> class Reader {
public:
    using element_type = typename V::element_type;
    using element_extents = typename V::element_extents;

    AETHER_INLINE_ constexpr Reader(V& view, const Index& index) : view_(view), index_(index) {}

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

    // For detail::sampleAmong.
    AETHER_INLINE_ constexpr Index sampleIndex_() const { return index_; }

protected:
    V& view_;
    Index index_;

private:
    using Sample = Shape<element_extents>;
    AETHER_INLINE_ static constexpr auto holderFor(const SampleIndex& /*i*/)
    {
        return typename Sample::template As<Item, ElementOf<V>>{};
    }
    template <size_t W> AETHER_INLINE_ static constexpr auto holderFor(const BundleIndex<W>& /*bundle*/)
    {
        return typename Sample::template AsWide<DeviceBundle, ElementOf<V>, W>{};
    }
};

// A right side is an expression, a reduction, a scalar of exactly the element type, or another reference of its kind.
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is used within the assignment.
template <class V, Alike<V> E> AETHER_INLINE_ constexpr const E& rightSide(const E& expr) { return expr; }

template <class V, IsNumber N>
    requires(!Alike<N, V>)
AETHER_INLINE_ constexpr auto rightSide(const N& number)
{
    return like<V>(number);
}

template <class V, OneOf<ElementOf<V>> S> AETHER_INLINE_ constexpr auto rightSide(const S& scalar)
{
    return like<V>(scalar);
}

template <class V, Alike<V> Other, class Index>
AETHER_INLINE_ constexpr auto rightSide(const Reader<Other, Index>& other)
{
    return other.get();
}

template <class V, class R>
concept Accepts = Assignable<V, V> && requires(const R& right) { rightSide<V>(right); };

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

    AETHER_INLINE_ constexpr Self& operator*=(const ElementOf<V>& scale)
        requires Assignable<V, V>
    {
        return store(this->view_ * scale);
    }

    AETHER_INLINE_ constexpr Self& operator/=(const ElementOf<V>& scale)
        requires Assignable<V, V>
    {
        return store(this->view_ / scale);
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

    template <OtherElements<V> R> void operator+=(const R&) = delete; // convert the right side with .cast<T>()
    template <OtherElements<V> R> void operator-=(const R&) = delete; // convert the right side with .cast<T>()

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
    }

// NOLINTBEGIN(bugprone-macro-parentheses,misc-unconventional-assign-operator)
template <class V> class SampleRef : public detail::Writer<SampleRef<V>, V, SampleIndex> {
public:
    AETHER_ASSIGNMENTS_(SampleRef, SampleIndex)
    template <detail::OtherElements<V> R> void operator=(const R&) = delete; // convert the right side with .cast<T>()
};

template <class V, size_t W> class BundleRef : public detail::Writer<BundleRef<V, W>, V, BundleIndex<W>> {
public:
    AETHER_ASSIGNMENTS_(BundleRef, BundleIndex<W>)
    template <detail::OtherElements<V> R> void operator=(const R&) = delete; // convert the right side with .cast<T>()
};
// NOLINTEND(bugprone-macro-parentheses,misc-unconventional-assign-operator)
#undef AETHER_ASSIGNMENTS_

template <class V> class ConstSampleRef : public detail::Reader<V, SampleIndex> {
public:
    AETHER_INLINE_ constexpr ConstSampleRef(V& view, const SampleIndex& i) : detail::Reader<V, SampleIndex>(view, i) {}

    template <size_t... Is> AETHER_INLINE_ constexpr decltype(auto) eval() const
    {
        return this->view_.template eval<Is...>(this->index_);
    }
};

template <class V, size_t W> class ConstBundleRef : public detail::Reader<V, BundleIndex<W>> {
public:
    AETHER_INLINE_ constexpr ConstBundleRef(V& view, const BundleIndex<W>& bundle)
        : detail::Reader<V, BundleIndex<W>>(view, bundle)
    {
    }
};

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
