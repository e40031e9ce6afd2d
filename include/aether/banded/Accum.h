// Running sums in a working type, which are rounded to storage only at the end.
#pragma once

#include "aether/banded/Ff1.h"
#include "aether/view/Item.h"

namespace aether::banded {
namespace detail {

template <class T> struct Sum {
    T s{};

    AETHER_HD_ void addTerm(T term) { s += term; }
    AETHER_HD_ void subTerm(T term) { s -= term; }
    AETHER_HD_ T normalized() const { return s; }

    AETHER_HD_ BandedReal toBandedReal() const { return band(); }
    double toDouble() const { return bandToDouble(band()); }

    AETHER_HD_ friend bool operator==(const Sum& a, const Sum& b)
        requires IsBandedWorking<T>
    {
        const auto same = [](float x, float y) { return bitCast<uint32_t>(x) == bitCast<uint32_t>(y); };
        return same(a.s.hi, b.s.hi) && same(a.s.lo, b.s.lo) && same(a.s.tail, b.s.tail);
    }

private:
    AETHER_HD_ Band band() const
    {
        if constexpr (IsBandedWorking<T>)
            return s;
        else if constexpr (aether::detail::kSame<T, Ff2>)
            return s.toBand();
        else
            return single(s.v);
    }
};

// A term is an expression of N elements, with one sample.
template <class T, int N> struct Sums {
    Sum<T> lanes[N];

    AETHER_HD_ Sum<T>& lane(int k) { return lanes[k]; }
    AETHER_HD_ const Sum<T>& lane(int k) const { return lanes[k]; }

    template <aether::detail::OfShape<N> E> AETHER_HD_ void addTerm(const E& term)
    {
        aether::detail::requireOneSample(aether::detail::unwrap(term));
        const auto terms = aether::detail::snapshot(aether::detail::unwrap(term), SampleIndex{});
        for (int k = 0; k < N; ++k) lanes[k].addTerm(terms.values[k]);
    }

    template <aether::detail::OfShape<N> E> AETHER_HD_ void subTerm(const E& term) { addTerm(-term); }
};

} // namespace detail

using BandAccum = detail::Sum<Band>;
using Ff2Accum = detail::Sum<Ff2>;
using Ff1Accum = detail::Sum<Ff1>;
template <int N> using BandAccumVec = detail::Sums<Band, N>;
template <int N> using Ff2AccumVec = detail::Sums<Ff2, N>;
template <int N> using Ff1AccumVec = detail::Sums<Ff1, N>;

} // namespace aether::banded
