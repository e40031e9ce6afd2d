// A batch of vectors that many threads add to: the forces on particles, say.
#pragma once

#include "aether/accum/atomic.h"
#include "aether/array/Array.h"

namespace aether {
namespace accum {

// Atomic additions, with their rounding errors kept in a second array. The result barely depends on their order.
struct CompensatedAtomic {};
// A plain +=. The program keeps writers apart.
struct Serialized {};

template <class Policy> struct PolicyTraits;
template <> struct PolicyTraits<CompensatedAtomic> {
    static constexpr bool concurrentSafe = true;
    static constexpr bool hasCompanionLane = true;
};
template <> struct PolicyTraits<Serialized> {
    static constexpr bool concurrentSafe = false;
    static constexpr bool hasCompanionLane = false;
};

template <class Real> struct DefaultPolicy;
template <> struct DefaultPolicy<double> {
    using T = CompensatedAtomic;
};
template <class Real> using DefaultPolicyT = typename DefaultPolicy<Real>::T;

template <class Real, size_t D, class Policy> class LaneView;

// Passed to kernels by value. A const one still accumulates.
template <class Real, size_t D, class Policy = DefaultPolicyT<Real>> class PlaneView {
    static_assert(detail::kSame<Real, double>, "a plane accumulates double");

public:
    using StoreT = double;
    using ArrayT = Array<StoreT, D>;
    using PolicyT = Policy;
    using TraitsT = PolicyTraits<Policy>;
    using StoreViewT = View<StoreT, extents<D, dyn>, layout_stride>;
    using LaneT = LaneView<Real, D, Policy>;
    using ItemT = Item<Real, D>;
    static constexpr size_t VecDims = D;
    static constexpr bool concurrentSafe = TraitsT::concurrentSafe;
    static constexpr bool hasCompanionLane = TraitsT::hasCompanionLane;

    constexpr PlaneView() = default;
    AETHER_HD_ constexpr PlaneView(const StoreViewT& value, const StoreViewT& comp) : value_(value), comp_(comp) {}

    AETHER_INLINE_ LaneT operator[](const SampleIndex& i) const { return {*this, i}; }

    // The number of samples.
    AETHER_INLINE_ offset_t size() const { return value_.samples(); }
    AETHER_INLINE_ const StoreViewT& valueView() const { return value_; }
    AETHER_INLINE_ const StoreViewT& compView() const { return comp_; }

    // The term, of any element type, is evaluated at the same sample.
    template <detail::OfShape<D> E> AETHER_INLINE_ void accumulate(const SampleIndex& i, const E& term) const
    {
        ItemT amounts;
        detail::assign(amounts, detail::castOf<Real>(term), i);
        for (size_t c = 0; c < D; ++c) {
            StoreT& value = value_(c, i.global());
            if constexpr (hasCompanionLane)
                atomic::detail::addCompensated(&value, &comp_(c, i.global()), amounts(c));
            else
                value += amounts(c);
        }
    }

    // Not atomic.
    AETHER_INLINE_ void zero(const SampleIndex& i) const
    {
        for (size_t c = 0; c < D; ++c) {
            value_(c, i.global()) = 0;
            if constexpr (hasCompanionLane) comp_(c, i.global()) = 0;
        }
    }

    // The sum so far.
    AETHER_INLINE_ ItemT delivered(const SampleIndex& i) const
    {
        ItemT sum = value_[i].get();
        if constexpr (hasCompanionLane)
            for (size_t c = 0; c < D; ++c) sum(c) = detail::roundedSum(sum(c), comp_(c, i.global()));
        return sum;
    }

    template <class Out> AETHER_INLINE_ void deliver(Out&& out, const SampleIndex& i) const { out[i] = delivered(i); }

private:
    StoreViewT value_;
    StoreViewT comp_;
};

// One sample of a plane. It refers to the PlaneView object.
template <class Real, size_t D, class Policy> class LaneView {
public:
    using PlaneViewT = PlaneView<Real, D, Policy>;

    AETHER_INLINE_ LaneView(const PlaneViewT& plane, const SampleIndex& i) : plane_(plane), index_(i) {}

    // A term is an expression, or a sample v[j] of any view.
    template <class Term> AETHER_INLINE_ LaneView& accumulate(const Term& term)
    {
        plane_.accumulate(index_, expressionOf(term));
        return *this;
    }
    template <class Term> AETHER_INLINE_ LaneView& operator+=(const Term& term) { return accumulate(term); }
    template <class Term> AETHER_INLINE_ LaneView& operator-=(const Term& term)
    {
        return accumulate(-detail::castOf<Real>(expressionOf(term)));
    }

    AETHER_INLINE_ Item<Real, D> delivered() const { return plane_.delivered(index_); }
    AETHER_INLINE_ void zero() { plane_.zero(index_); }

private:
    template <class Term> AETHER_INLINE_ static decltype(auto) expressionOf(const Term& term)
    {
        if constexpr (detail::Operand<Term>)
            return (term);
        else
            return term.get();
    }

    const PlaneViewT& plane_;
    SampleIndex index_;
};

inline namespace AETHER_MODE_ {

// It owns the values and their companions, as arrays do, and starts uninitialised.
template <class Real, size_t D = 3, class Policy = DefaultPolicyT<Real>> class Plane {
public:
    using ViewT = PlaneView<Real, D, Policy>;
    using StoreT = typename ViewT::StoreT;
    using ArrayT = typename ViewT::ArrayT;
    using PolicyT = Policy;
    using TraitsT = typename ViewT::TraitsT;
    static constexpr size_t VecDims = D;
    static constexpr bool concurrentSafe = ViewT::concurrentSafe;
    static constexpr bool hasCompanionLane = ViewT::hasCompanionLane;

    explicit Plane(size_t samples) : value_(samples), comp_(hasCompanionLane ? samples : 0) {}

    size_t samples() const { return value_.samples(); }
    static constexpr bool zeroIsAllZeroBytes() { return true; }

    ViewT hostView() { return {value_.hostView(), comp_.hostView()}; }
    ViewT deviceView() { return {value_.deviceView(), comp_.deviceView()}; }

    ArrayT& valueArray() { return value_; }
    ArrayT& compArray() { return comp_; }
    const ArrayT& valueArray() const { return value_; }
    const ArrayT& compArray() const { return comp_; }

    void zeroHost() { zero(hostView(), nullptr, AETHER_HOST_ONLY); }

    // Queued on `stream`. In CPP mode it is zeroHost().
    void zeroDeviceAsync(Stream stream = {}) { zero(deviceView(), detail::toC(stream), detail::kAsync); }

    void upload()
    {
        value_.upload();
        comp_.upload();
    }
    void download()
    {
        value_.download();
        comp_.download();
    }

private:
    static void zero(const ViewT& plane, aether_stream stream, aether_flags flags)
    {
        const StoreT nothing = 0;
        for (const aether_view& view : {detail::toC(plane.valueView()), detail::toC(plane.compView())})
            detail::check(aether_view_fill(&view, &nothing, sizeof nothing, stream, flags));
    }

    ArrayT value_;
    ArrayT comp_;
};

} // namespace AETHER_MODE_
} // namespace accum

template <class Real, size_t D = 3, class Policy = accum::DefaultPolicyT<Real>>
using AccumPlane = accum::Plane<Real, D, Policy>;
template <class Real, size_t D = 3, class Policy = accum::DefaultPolicyT<Real>>
using AccumPlaneView = accum::PlaneView<Real, D, Policy>;

} // namespace aether
