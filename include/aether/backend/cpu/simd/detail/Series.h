// Taylor series. Every polynomial of the vector kernels is one, cut where the next term no longer counts, so the
// compiler computes all their coefficients.
#pragma once

#include "aether/backend/cpu/simd/detail/Wide.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

template <size_t N> struct Series {
    static constexpr size_t size = N;
    double terms[N];
};

// Term k is sign^k / (first + k * step)!. The factorials up to 22! are exact.
template <size_t N> constexpr Series<N> inverseFactorials(size_t first, size_t step, double sign)
{
    Series<N> series{};
    for (size_t k = 0; k < N; ++k) {
        double factorial = 1;
        for (size_t n = 2; n <= first + k * step; ++n) factorial *= static_cast<double>(n);
        series.terms[k] = (k % 2 == 0 ? 1 : sign) / factorial;
    }
    return series;
}

// Term k is 1 / (first + 2k): the series of atanh, or with a negated argument that of atan.
template <size_t N> constexpr Series<N> inverseOdds(size_t first)
{
    Series<N> series{};
    for (size_t k = 0; k < N; ++k) series.terms[k] = 1 / static_cast<double>(first + 2 * k);
    return series;
}

// Horner's rule over the terms First, First + 2, and so on.
template <const auto& Terms, size_t First, class V> V everyOtherTerm(V square)
{
    constexpr auto term = static_cast<typename V::Scalar>(Terms.terms[First]);
    if constexpr (First + 2 < Terms.size)
        return mulAdd(everyOtherTerm<Terms, First + 2>(square), square, term);
    else
        return term;
}

// The sum of term k times x^k. The odd and the even terms after the first run side by side, which halves the latency;
// the first is added last, so that only one rounding is at the size of the result.
template <const auto& Terms, class V> V polynomial(V x)
{
    const V square = x * x;
    const V rest = mulAdd(everyOtherTerm<Terms, 2>(square), x, everyOtherTerm<Terms, 1>(square));
    return mulAdd(rest, x, static_cast<typename V::Scalar>(Terms.terms[0]));
}

} // namespace AETHER_ISA_
} // namespace aether::detail::wide
