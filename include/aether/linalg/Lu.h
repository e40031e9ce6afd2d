// P A = L U, with row pivoting.
//
// The factors are made a column at a time (Doolittle's order): each entry loses the dot product of the finished factors
// to its left and above it, the largest entry from the diagonal down becomes the pivot, and those below are scaled by
// it. Only an exact zero counts as singular, so the order of the roundings decides what is caught, and must stay.
#pragma once

#include "aether/linalg/Triangular.h"

namespace aether {
namespace linalg {

template <class T, size_t N> struct Lu {
    static_assert(detail::dense::Supported<T, N>, "linalg takes float or double, and sizes from 1 to max_dim");

    // U on and above the diagonal. Below it is L, whose diagonal is 1.
    T a[N * N];
    // The row that was swapped with row k, at step k.
    int32_t piv[N];
    // 0, or the first column with a zero pivot, counted from 1. Solves, inverses and the determinant are then zero.
    int32_t info;
};

} // namespace linalg

namespace detail::dense {

template <size_t N, class T> AETHER_INLINE_ void subtractFinished(T (&a)[N * N], size_t column)
{
    AETHER_ROLLED_
    for (size_t r = 1; r < N; ++r) {
        T finished = 0;
        AETHER_ROLLED_
        for (size_t k = 0; k < (r < column ? r : column); ++k) finished += a[r * N + k] * a[k * N + column];
        a[r * N + column] -= finished;
    }
}

// The earliest row wins a tie.
template <size_t N, class T> AETHER_INLINE_ size_t pivotRow(const T (&a)[N * N], size_t column)
{
    size_t best = column;
    T largest = math::abs(a[column * N + column]);
    AETHER_ROLLED_
    for (size_t r = column + 1; r < N; ++r) {
        const T magnitude = math::abs(a[r * N + column]);
        best = magnitude > largest ? r : best;
        largest = magnitude > largest ? magnitude : largest;
    }
    return best;
}

// A multiplier is the entry times the pivot's reciprocal, unless that overflows.
template <size_t N, class T> AETHER_INLINE_ void scaleBelowPivot(T (&a)[N * N], size_t column)
{
    const T pivot = a[column * N + column];
    const T inverse = 1 / pivot;
    const bool divides = !hasFiniteBits(inverse);
    AETHER_ROLLED_
    for (size_t r = column + 1; r < N; ++r) {
        T& entry = a[r * N + column];
        entry = divides ? entry / pivot : entry * inverse;
    }
}

template <class T, size_t N, class A> AETHER_INLINE_ void factor(linalg::Lu<T, N>& f, const A& a, const SampleIndex& i)
{
    dense::load<N>(f.a, a, i);
    f.info = 0;
    AETHER_ROLLED_
    for (size_t column = 0; column < N; ++column) {
        dense::subtractFinished<N>(f.a, column);
        const size_t pivot = dense::pivotRow<N>(f.a, column);
        f.piv[column] = static_cast<int32_t>(pivot);
        if (f.a[pivot * N + column] != 0) {
            dense::exchangeRows<N>(f.a, column, pivot);
            dense::scaleBelowPivot<N>(f.a, column);
        } else if (f.info == 0) {
            f.info = static_cast<int32_t>(column + 1);
        }
    }
}

template <size_t K, class T, size_t N> AETHER_INLINE_ void solveInPlace(const linalg::Lu<T, N>& f, T (&x)[N * K])
{
    if (f.info != 0) return;
    AETHER_ROLLED_
    for (size_t k = 0; k < N; ++k) dense::exchangeRows<K>(x, k, static_cast<size_t>(f.piv[k]));
    dense::substitute<kUnitLower, N, K>(f.a, x);
    dense::substitute<kUpper, N, K>(f.a, x);
}

} // namespace detail::dense

namespace linalg {

template <size_t N, class T, detail::dense::SquareOf<T, N> A> AETHER_HD_ void lu(Lu<T, N>& f, const A& a)
{
    detail::dense::factor(f, a, detail::sampleAmong(a));
}

// Here and below, N need not be given for a matrix whose type has a shape.
template <size_t N = dyn, detail::dense::Square<N> A> AETHER_HD_ auto lu(const A& a)
{
    Lu<detail::dense::Scalar<A>, detail::dense::kSize<N, A>> f;
    linalg::lu(f, a);
    return f;
}

// A x = b, for K right-hand sides.
template <size_t K = 1, class T, size_t N, detail::dense::Input<N, K> B, detail::dense::Output<N, K> X>
AETHER_HD_ void luSolve(const Lu<T, N>& f, const B& b, X&& x)
{
    T values[N * K];
    detail::dense::load<K>(values, b, detail::sampleAmong(x, b));
    detail::dense::solveInPlace<K>(f, values);
    detail::dense::store<K>(x, values, f.info);
}

// transpose(A) x = b.
template <size_t K = 1, class T, size_t N, detail::dense::Input<N, K> B, detail::dense::Output<N, K> X>
AETHER_HD_ void luSolveT(const Lu<T, N>& f, const B& b, X&& x)
{
    T values[N * K];
    detail::dense::load<K>(values, b, detail::sampleAmong(x, b));
    if (f.info == 0) {
        detail::dense::substitute<detail::dense::kUpperTransposed, N, K>(f.a, values);
        detail::dense::substitute<detail::dense::kUnitLowerTransposed, N, K>(f.a, values);
        AETHER_ROLLED_
        for (size_t k = N; k-- > 0;) detail::dense::exchangeRows<K>(values, k, static_cast<size_t>(f.piv[k]));
    }
    detail::dense::store<K>(x, values, f.info);
}

// The running product of the diagonal. If that leaves the normal range on the way, it is taken with no bound.
template <class T, size_t N> AETHER_HD_ T luDet(const Lu<T, N>& f)
{
    if (f.info != 0) return 0;
    T product = 1;
    T sign = 1;
    bool inRange = true;
    AETHER_ROLLED_
    for (size_t k = 0; k < N; ++k) {
        product *= f.a[k * N + k];
        inRange &= detail::isWellInRange(math::abs(product));
        if (static_cast<size_t>(f.piv[k]) != k) sign = -sign;
    }
    if (inRange) return sign * product;
    detail::Unbounded<T> unbounded(sign);
    AETHER_ROLLED_
    for (size_t k = 0; k < N; ++k) unbounded = unbounded * detail::Unbounded<T>(f.a[k * N + k]);
    return unbounded.value();
}

template <class T, size_t N, detail::dense::Output<N, N> X> AETHER_HD_ void luInverse(const Lu<T, N>& f, X&& out)
{
    T values[N * N];
    detail::dense::setIdentity<N>(values);
    detail::dense::solveInPlace<N>(f, values);
    detail::dense::store<N>(out, values, f.info);
}

// A x = b. It returns the factorisation's `info`.
template <size_t N = dyn, size_t K = 1, detail::dense::Square<N> A, size_t Size = detail::dense::kSize<N, A>,
          detail::dense::Input<Size, K> B, detail::dense::Output<Size, K> X>
AETHER_HD_ int32_t solve(const A& a, const B& b, X&& x)
{
    const SampleIndex i = detail::sampleAmong(x, a, b);
    Lu<detail::dense::Scalar<A>, Size> f;
    detail::dense::factor(f, a, i);
    linalg::luSolve<K>(f, detail::indexable(b, i), x);
    return f.info;
}

// It returns the factorisation's `info`.
template <size_t N = dyn, detail::dense::Square<N> A, size_t Size = detail::dense::kSize<N, A>,
          detail::dense::Output<Size, Size> X>
AETHER_HD_ int32_t inv(const A& a, X&& out)
{
    Lu<detail::dense::Scalar<A>, Size> f;
    detail::dense::factor(f, a, detail::sampleAmong(out, a));
    linalg::luInverse(f, out);
    return f.info;
}

template <size_t N = dyn, detail::dense::Square<N> A> AETHER_HD_ detail::dense::Scalar<A> det(const A& a)
{
    return linalg::luDet(linalg::lu<N>(a));
}

} // namespace linalg
} // namespace aether
