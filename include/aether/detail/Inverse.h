// The rules for the determinant and the inverse of a 2 x 2 or 3 x 3 matrix, by cofactors.
//
// A determinant is a cube of the matrix's unit, so it leaves the range long before the inverse does: in float, from
// 1e13 up and from 1e-13 down. A cheap test finds the matrices where that may have happened, and their formulas are
// then run again in numbers with an unbounded exponent.
#pragma once

#include "aether/detail/Norms.h"
#include "aether/detail/Unbounded.h"

namespace aether::detail {

// The entries of a matrix. It can stand in for an expression, as a Snapshot can.
template <size_t N, class V> struct Entries {
    using element_type = V;
    using element_extents = extents<N, N>;

    V values[N * N];

    template <size_t K, class At> AETHER_INLINE_ constexpr V readElement_(const At& /*at*/) const { return values[K]; }
};

// The determinant of what is left of an N by N matrix without one row and one column.
template <size_t N, size_t Row, size_t Column, class At, class M>
AETHER_INLINE_ constexpr auto minorOf(const At& at, const M& m)
{
    constexpr size_t top = Row == 0 ? N : 0, left = Column == 0 ? 1 : 0;
    constexpr size_t bottom = Row == 2 ? N : 2 * N, right = Column == 2 ? 1 : 2;
    if constexpr (N == 2)
        return detail::read<top + left>(m, at);
    else
        return difference<top + left, bottom + right, top + right, bottom + left>(at, m, m);
}

template <size_t N, class At, class M> AETHER_INLINE_ constexpr auto determinant(const At& at, const M& m)
{
    const auto two =
        detail::read<0>(m, at) * minorOf<N, 0, 0>(at, m) - detail::read<1>(m, at) * minorOf<N, 0, 1>(at, m);
    if constexpr (N == 2)
        return two;
    else
        return two + detail::read<2>(m, at) * minorOf<N, 0, 2>(at, m);
}

// Element K of the adjugate.
template <size_t N, size_t K, class At, class M> AETHER_INLINE_ constexpr auto adjugate(const At& at, const M& m)
{
    if constexpr (N == 2) {
        const auto entry = minorOf<N, K % N, K / N>(at, m);
        return K == 0 || K == 3 ? entry : -entry;
    } else {
        // Taken cyclically, a cofactor needs no negation, which would turn its zeroes into -0.
        constexpr size_t top = (K + 1) % N * N, bottom = (K + 2) % N * N;
        constexpr size_t left = (K / N + 1) % N, right = (K / N + 2) % N;
        return difference<top + left, bottom + right, top + right, bottom + left>(at, m, m);
    }
}

template <size_t N, class V, class At, class M, class Det, size_t... Ks>
AETHER_INLINE_ constexpr Entries<N, V> adjugateOver(const At& at, const M& m, const Det& det, Indices<Ks...> /*all*/)
{
    return {{static_cast<V>(adjugate<N, Ks>(at, m) / det)...}};
}

// No product of three entries leaves the range if each is zero or within this factor of 1, even after cancellation.
template <Real T> inline constexpr T kOrdinary = static_cast<T>(sizeof(T) == 8 ? 0x1p300 : 0x1p33);

// The cheap test. With no entry above kOrdinary nothing has overflowed, and a determinant that is this large has lost
// nothing that matters to underflow.
template <Real T> AETHER_INLINE_ constexpr bool isSurelyInRange(T det, T sumOfSquares)
{
    constexpr auto smallest = static_cast<T>(sizeof(T) == 8 ? 0x1p-700 : 0x1p-90);
    return sumOfSquares <= kOrdinary<T> * kOrdinary<T> && (det >= smallest || det <= -smallest);
}

template <size_t N, Real T> AETHER_INLINE_ constexpr bool isOrdinary(const Entries<N, T>& m)
{
    bool ordinary = true;
    for (const T entry : m.values) {
        const T magnitude = entry < 0 ? -entry : entry;
        ordinary = ordinary && (entry == 0 || (magnitude >= 1 / kOrdinary<T> && magnitude <= kOrdinary<T>));
    }
    return ordinary;
}

template <size_t N, Real T> AETHER_INLINE_ Entries<N, Unbounded<T>> unbounded(const Entries<N, T>& m)
{
    Entries<N, Unbounded<T>> result;
    for (size_t k = 0; k < N * N; ++k) result.values[k] = Unbounded<T>(m.values[k]);
    return result;
}

// These two take what the plain formulas gave, which stands for a matrix that is merely singular.
template <size_t N, Real T> AETHER_COLD_ constexpr T carefulDeterminant(Entries<N, T> m, T plain)
{
    return detail::isOrdinary(m) ? plain : determinant<N>(SampleIndex{}, detail::unbounded(m)).value();
}

template <size_t N, Real T> AETHER_COLD_ constexpr Entries<N, T> carefulInverse(Entries<N, T> m, Entries<N, T> plain)
{
    if (detail::isOrdinary(m)) return plain;
    const SampleIndex any{};
    const auto wide = detail::unbounded(m);
    const auto inverse = adjugateOver<N, Unbounded<T>>(any, wide, determinant<N>(any, wide), Below<N * N>{});
    for (size_t k = 0; k < N * N; ++k) plain.values[k] = inverse.values[k].value();
    return plain;
}

template <size_t N, class E, class V> AETHER_INLINE_ constexpr Entries<N, V> entriesOf(const Snapshot<E, V>& m)
{
    Entries<N, V> entries{};
    for (size_t k = 0; k < N * N; ++k) entries.values[k] = m.values[k];
    return entries;
}

template <size_t N> struct Determinant : PerSample {
    template <size_t K, class At, class E> AETHER_INLINE_ static constexpr auto element(const At& at, const E& e)
    {
        const auto m = detail::snapshot(e, at);
        const auto det = determinant<N>(at, m);
        if constexpr (Real<Bare<decltype(det)>>) {
            if (!detail::isSurelyInRange(det, detail::squaredNormOf(at, m))) [[unlikely]]
                return detail::carefulDeterminant(entriesOf<N>(m), det);
        }
        return det;
    }
};

template <size_t N> struct Inverse : Whole<Inverse<N>, Vectorised> {
    template <class At, class E, class V>
    AETHER_INLINE_ static constexpr Entries<N, V> all(const At& at, const Snapshot<E, V>& m)
    {
        const auto det = determinant<N>(at, m);
        const Entries<N, V> plain = adjugateOver<N, V>(at, m, det, Below<N * N>{});
        if constexpr (Real<V>) {
            if (!detail::isSurelyInRange(det, detail::squaredNormOf(at, m))) [[unlikely]]
                return detail::carefulInverse(entriesOf<N>(m), plain);
        } else if constexpr (IsGroup<At> && Real<ElementOf<E>>) {
            if (!areSurelyInRange<ElementOf<E>, At::width>(det, detail::squaredNormOf(at, m))) [[unlikely]]
                return carefulLanes<ElementOf<E>, At::width>(entriesOf<N>(m), plain);
        }
        return plain;
    }

private:
    template <class T, size_t W, class V>
    AETHER_INLINE_ static constexpr bool areSurelyInRange(const V& det, const V& sumOfSquares)
    {
        T dets[W] = {};
        T sums[W] = {};
        toLanes(dets, det);
        toLanes(sums, sumOfSquares);
        bool all = true;
        for (size_t lane = 0; lane < W; ++lane) all &= detail::isSurelyInRange(dets[lane], sums[lane]);
        return all;
    }

    template <class T, size_t W, class V>
    AETHER_COLD_ static constexpr Entries<N, V> carefulLanes(Entries<N, V> m, Entries<N, V> plain)
    {
        T entries[N * N][W] = {};
        T results[N * N][W] = {};
        for (size_t k = 0; k < N * N; ++k) {
            toLanes(entries[k], m.values[k]);
            toLanes(results[k], plain.values[k]);
        }
        for (size_t lane = 0; lane < W; ++lane) {
            Entries<N, T> matrix{};
            Entries<N, T> inverse{};
            for (size_t k = 0; k < N * N; ++k) {
                matrix.values[k] = entries[k][lane];
                inverse.values[k] = results[k][lane];
            }
            inverse = detail::carefulInverse(matrix, inverse);
            for (size_t k = 0; k < N * N; ++k) results[k][lane] = inverse.values[k];
        }
        for (size_t k = 0; k < N * N; ++k) plain.values[k] = fromLanes<V>(results[k]);
        return plain;
    }
};

} // namespace aether::detail
