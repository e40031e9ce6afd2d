// The rules for norms, and for what is divided by one.
//
// A sum of squares can leave the range of normal numbers although the norm is well inside it: in float, from 2e19 up
// and from 1e-19 down. It is then taken again, of the elements times a power of two. That is exact, so a result has the
// bits that the plain formula would give with an unbounded exponent.
#pragma once

#include "aether/detail/Rules.h"

namespace aether::detail {

// Whether a number, its reciprocal, and any term that adds to its digits are all normal.
template <Real T> AETHER_INLINE_ constexpr bool isWellInRange(T magnitude)
{
    constexpr auto smallest = static_cast<T>(sizeof(T) == 8 ? 0x1p-968 : 0x1p-101);
    constexpr auto largest = static_cast<T>(sizeof(T) == 8 ? 0x1p1022 : 0x1p126);
    return magnitude >= smallest && magnitude <= largest;
}

// The factor for elements whose sum of squares is not well in range. It brings any such sum there.
template <Real T> AETHER_INLINE_ constexpr T rescalingFor(T squares)
{
    constexpr auto up = static_cast<T>(sizeof(T) == 8 ? 0x1p600 : 0x1p90);
    return squares < 1 ? up : 1 / up;
}

template <class V> AETHER_INLINE_ constexpr auto reciprocal(const V& value) { return wholeNumber<V>(1) / value; }
template <class V> AETHER_INLINE_ constexpr V cubeOfRoot(const V& square) { return square * math::sqrt(square); }

// The norm of x or its reciprocal, from its sum of squares. Loop::rescaled(x, f) gives that sum for the elements times
// f.
template <bool Reciprocal, class Loop, class V, class X>
AETHER_INLINE_ constexpr V normFrom(const V& squares, [[maybe_unused]] const X& x)
{
    if constexpr (Real<V>) {
        if (!detail::isWellInRange(squares)) [[unlikely]] {
            const V factor = detail::rescalingFor(squares);
            const V root = math::sqrt(Loop::rescaled(x, factor));
            return Reciprocal ? 1 / root * factor : root / factor;
        }
    }
    if constexpr (Reciprocal)
        return detail::reciprocal(math::sqrt(squares));
    else
        return math::sqrt(squares);
}

template <class At, class E> AETHER_INLINE_ constexpr auto squaredNormOf(const At& at, const E& e)
{
    const auto values = detail::snapshot(e, at);
    return Product<kSizeOf<E>, 1>::template element<0>(at, values, values);
}

template <class E, class V> AETHER_INLINE_ constexpr Snapshot<E, V> times(Snapshot<E, V> all, const V& factor)
{
    for (V& value : all.values) value = value * factor;
    return all;
}

template <bool Reciprocal> struct RootOfSquares : PerSample {
    template <size_t K, class At, class E> AETHER_INLINE_ static constexpr auto element(const At& at, const E& e)
    {
        const auto all = detail::snapshot(e, at);
        return detail::normFrom<Reciprocal, RootOfSquares>(detail::squaredNormOf(at, all), all);
    }

    template <class E, class V> AETHER_INLINE_ static constexpr V rescaled(const Snapshot<E, V>& all, V factor)
    {
        return detail::squaredNormOf(SampleIndex{}, detail::times(all, factor));
    }
};
using Norm = RootOfSquares<false>;
using RNorm = RootOfSquares<true>;

// These leave the range when their sum of squares does.
#define AETHER_OF_SQUARES_(Name, Kind, formula)                                                                        \
    struct Name : Kind {                                                                                               \
        template <size_t K, class At, class E> AETHER_INLINE_ static constexpr auto element(const At& at, const E& e)  \
        {                                                                                                              \
            const auto squares = detail::squaredNormOf(at, e);                                                         \
            return formula;                                                                                            \
        }                                                                                                              \
    }
AETHER_OF_SQUARES_(SquaredNorm, Vectorised, squares);
AETHER_OF_SQUARES_(CubedNorm, PerSample, detail::cubeOfRoot(squares));
AETHER_OF_SQUARES_(RSquaredNorm, PerSample, detail::reciprocal(squares));
AETHER_OF_SQUARES_(RCubedNorm, PerSample, detail::reciprocal(detail::cubeOfRoot(squares)));
#undef AETHER_OF_SQUARES_

// One step of a maximum norm. A NaN is never replaced, since nothing compares above it.
template <class V> AETHER_INLINE_ constexpr V largerMagnitude(const V& largest, const V& value)
{
    const V magnitude = value > V{} ? value : static_cast<V>(V{} - value);
    return magnitude > largest || magnitude != magnitude ? magnitude : largest;
}

struct MaxNorm : PerSample {
    template <size_t K, class At, class E> AETHER_INLINE_ static constexpr auto element(const At& at, const E& e)
    {
        const auto all = detail::snapshot(e, at);
        typename decltype(all)::Value largest{};
        for (const auto value : all.values) largest = detail::largerMagnitude(largest, value);
        return largest;
    }
};

struct Unit : Whole<Unit, PerSample> {
    template <class At, class E, class V> AETHER_INLINE_ static constexpr auto all(const At& at, Snapshot<E, V> vector)
    {
        V squares = detail::squaredNormOf(at, vector);
        if constexpr (Real<V>) {
            if (!detail::isWellInRange(squares)) [[unlikely]] {
                vector = detail::times(vector, detail::rescalingFor(squares));
                squares = detail::squaredNormOf(at, vector);
            }
        }
        return detail::times<E, V>(vector, detail::reciprocal(math::sqrt(squares)));
    }
};

struct QuatReciprocal : Whole<QuatReciprocal, PerSample> {
    template <class At, class E, class V> AETHER_INLINE_ static constexpr auto all(const At& at, Snapshot<E, V> q)
    {
        const V squares = detail::squaredNormOf(at, q);
        for (size_t k = 1; k < 4; ++k) q.values[k] = -q.values[k];
        if constexpr (Real<V>) {
            if (!detail::isWellInRange(squares)) [[unlikely]] {
                const V factor = detail::rescalingFor(squares);
                const auto scaled = detail::times(q, factor);
                return detail::times(detail::times(scaled, 1 / detail::squaredNormOf(at, scaled)), factor);
            }
        }
        return detail::times<E, V>(q, detail::reciprocal(squares));
    }
};

} // namespace aether::detail
