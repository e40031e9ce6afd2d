// Solving with a triangular matrix. There is no status: a zero on the diagonal gives infinities or NaN.
#pragma once

#include "aether/linalg/detail/Operands.h"

namespace aether {
namespace detail::dense {

// One triangle of a square matrix, as the matrix of a system.
struct Triangle {
    // The system's matrix is lower triangular, so the unknowns are found from the first on.
    bool lower;
    // Its entry (r, c) is the operand's (c, r).
    bool transposed;
    // Its diagonal is all ones, and is not read.
    bool unitDiagonal;
};

// Replaces the K right-hand sides in `x` by the solutions. Each unknown loses its known terms one by one, in ascending
// order, and is then divided by the diagonal.
template <Triangle Which, size_t N, size_t K, class Matrix, class T>
AETHER_INLINE_ void substitute(const Matrix& matrix, T (&x)[N * K])
{
    const auto entry = [&](size_t r, size_t c) -> T {
        return Which.transposed ? dense::place<N>(matrix, c, r) : dense::place<N>(matrix, r, c);
    };
    AETHER_ROLLED_
    for (size_t step = 0; step < N; ++step) {
        const size_t r = Which.lower ? step : N - 1 - step;
        const size_t firstKnown = Which.lower ? 0 : r + 1;
        AETHER_ROLLED_
        for (size_t side = 0; side < K; ++side) {
            T value = x[r * K + side];
            AETHER_ROLLED_
            for (size_t c = firstKnown; c < firstKnown + step; ++c) value -= entry(r, c) * x[c * K + side];
            x[r * K + side] = Which.unitDiagonal ? value : value / entry(r, r);
        }
    }
}

// Without designators, since nvcc 12.0 drops those after a skipped member from the code that it gives the host.
inline constexpr Triangle kLower{true, false, false};
inline constexpr Triangle kLowerTransposed{false, true, false};
inline constexpr Triangle kUnitLower{true, false, true};
inline constexpr Triangle kUnitLowerTransposed{false, true, true};
inline constexpr Triangle kUpper{false, false, false};
inline constexpr Triangle kUpperTransposed{true, true, false};

template <Triangle Which, size_t N, size_t K, class L, class B, class X>
AETHER_INLINE_ void solveTriangle(const L& l, const B& b, X& x)
{
    const SampleIndex i = detail::sampleAmong(x, l, b);
    Scalar<L> values[N * K];
    dense::load<K>(values, b, i);
    dense::substitute<Which, N, K>(detail::indexable(l, i), values);
    dense::store<K>(x, values);
}

} // namespace detail::dense

namespace linalg {

// L x = b. Nothing above the diagonal is read.
template <size_t N, size_t K = 1, detail::dense::Square<N> L, detail::dense::Input<N, K> B,
          detail::dense::Output<N, K> X>
AETHER_HD_ void triLower(const L& l, const B& b, X&& x)
{
    detail::dense::solveTriangle<detail::dense::kLower, N, K>(l, b, x);
}

// transpose(L) x = b. Nothing above the diagonal is read.
template <size_t N, size_t K = 1, detail::dense::Square<N> L, detail::dense::Input<N, K> B,
          detail::dense::Output<N, K> X>
AETHER_HD_ void triUpperT(const L& l, const B& b, X&& x)
{
    detail::dense::solveTriangle<detail::dense::kLowerTransposed, N, K>(l, b, x);
}

} // namespace linalg
} // namespace aether
