// S = L transpose(L), for the symmetric part S of a matrix, which must be positive definite.
//
// L is made a column at a time, from the left: each entry loses the products of the finished columns one by one, the
// diagonal is then the square root of what is left, and the entries below are divided by it.
#pragma once

#include "aether/linalg/Triangular.h"

namespace aether {
namespace linalg {

template <class T, size_t N> struct Cholesky {
    static_assert(detail::dense::Supported<T, N>, "linalg takes float or double, and sizes from 1 to max_dim");

    // Zero above the diagonal.
    T l[N * N];
    // 0, or the first column whose diagonal is not positive and finite, counted from 1. Solves are then zero.
    int32_t info;
};

} // namespace linalg

namespace detail::dense {

template <class T> AETHER_INLINE_ bool isPositiveAndFinite(T x) { return hasFiniteBits(x) && x > 0; }

// Zeroes what is above the diagonal, and the columns from `columns` on.
template <size_t N, class T> AETHER_INLINE_ void keepLower(T (&l)[N * N], size_t columns)
{
    AETHER_ROLLED_
    for (size_t r = 0; r < N; ++r) {
        AETHER_ROLLED_
        for (size_t c = r < columns ? r + 1 : columns; c < N; ++c) l[r * N + c] = 0;
    }
}

// False if the column has no valid diagonal.
template <size_t N, class T> AETHER_INLINE_ bool finishColumn(T (&l)[N * N], size_t column)
{
    AETHER_ROLLED_
    for (size_t r = column; r < N; ++r) {
        T rest = l[r * N + column];
        AETHER_ROLLED_
        for (size_t k = 0; k < column; ++k) rest -= l[r * N + k] * l[column * N + k];
        if (r == column && !dense::isPositiveAndFinite(rest)) return false;
        l[r * N + column] = r == column ? math::sqrt(rest) : rest / l[column * N + column];
    }
    return true;
}

} // namespace detail::dense

namespace linalg {

// After a failure, the columns before the one that `info` names keep their values, and the rest are zero.
template <size_t N, class T, detail::dense::SquareOf<T, N> A> AETHER_HD_ void cholesky(Cholesky<T, N>& f, const A& a)
{
    detail::dense::loadSymmetric<N>(f.l, a);
    size_t finished = 0;
    AETHER_ROLLED_
    while (finished < N && detail::dense::finishColumn<N>(f.l, finished)) ++finished;
    detail::dense::keepLower<N>(f.l, finished);
    f.info = finished == N ? 0 : static_cast<int32_t>(finished + 1);
}

// N need not be given for a matrix whose type has a shape.
template <size_t N = dyn, detail::dense::Square<N> A> AETHER_HD_ auto cholesky(const A& a)
{
    Cholesky<detail::dense::Scalar<A>, detail::dense::kSize<N, A>> f;
    linalg::cholesky(f, a);
    return f;
}

// Adopts the lower triangle of `l` as the factor. Only its diagonal is checked; after a failure, all of `f.l` is zero.
template <size_t N, class T, detail::dense::Square<N> A> AETHER_HD_ void choleskyFrom(Cholesky<T, N>& f, const A& l)
{
    detail::dense::load<N>(f.l, l, detail::sampleAmong(l));
    size_t valid = 0;
    AETHER_ROLLED_
    while (valid < N && detail::dense::isPositiveAndFinite(f.l[valid * N + valid])) ++valid;
    detail::dense::keepLower<N>(f.l, valid == N ? N : 0);
    f.info = valid == N ? 0 : static_cast<int32_t>(valid + 1);
}

// Writes L, or zeros after a failure.
template <class T, size_t N, detail::dense::Output<N, N> X>
AETHER_HD_ void choleskyFactor(const Cholesky<T, N>& f, X&& out)
{
    detail::dense::store<N>(out, f.l, f.info);
}

// S x = b, for K right-hand sides.
template <size_t K = 1, class T, size_t N, detail::dense::Input<N, K> B, detail::dense::Output<N, K> X>
AETHER_HD_ void choSolve(const Cholesky<T, N>& f, const B& b, X&& x)
{
    T values[N * K];
    detail::dense::load<K>(values, b, detail::sampleAmong(x, b));
    if (f.info == 0) {
        detail::dense::substitute<detail::dense::kLower, N, K>(f.l, values);
        detail::dense::substitute<detail::dense::kLowerTransposed, N, K>(f.l, values);
    }
    detail::dense::store<K>(x, values, f.info);
}

} // namespace linalg
} // namespace aether
