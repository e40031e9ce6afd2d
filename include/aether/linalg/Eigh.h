// The eigenvalues and eigenvectors of the symmetric part of a matrix, by Jacobi's method.
//
// A rotation in the plane (p, q) zeroes one pair of entries off the diagonal, and makes the others no larger in sum. A
// sweep rotates every pair in row order. Sweeps converge quadratically, and end when one finds nothing to rotate.
//
// No entry ever exceeds the largest eigenvalue, and nothing is squared unscaled, so whatever can be represented is
// found. The order of operations fixes the last bits, which are those of aether 0.7.1; generated code relies on that.
#pragma once

#include "aether/linalg/detail/Operands.h"

namespace aether {
namespace linalg {

template <class T, size_t N> struct Eigh {
    static_assert(detail::dense::Supported<T, N>, "linalg takes float or double, and sizes from 1 to max_dim");

    // Ascending.
    T w[N];
    // Column j is the unit eigenvector of w[j]. Its first component of the largest magnitude is positive.
    T v[N * N];
    // With tol = N * epsilon * the Frobenius norm: 1 is set if more than tol is left off the diagonal, and 2 if two
    // eigenvalues are at most tol apart. A NaN sets both. The results are delivered regardless.
    int32_t info;
};

// The most sweeps that a matrix of this size gets.
AETHER_HD_ constexpr size_t eighSweeps(size_t n)
{
    if (n <= 2) return 2;
    if (n <= 4) return 6;
    if (n <= 8) return 8;
    return n <= 16 ? 12 : 15;
}

} // namespace linalg

namespace detail::dense {

// From here on, adding 1 to the square changes nothing.
template <class T> inline constexpr T kHugeCotangent = static_cast<T>(sizeof(T) == 8 ? 0x1p27 : 0x1p13);

// The roots are taken one by one only where the product would overflow or lose digits.
template <class T> AETHER_INLINE_ T geometricMean(T x, T y)
{
    constexpr T smallestNormal = static_cast<T>(sizeof(T) == 8 ? 0x1p-1022 : 0x1p-126);
    const T product = x * y;
    const bool isSafe = product >= smallestNormal && product <= 1 / smallestNormal;
    return isSafe ? math::sqrt(product) : math::sqrt(x) * math::sqrt(y);
}

// Zeroes s(p, q), and turns the columns p and q of `v` along. False if the entry was too small to matter.
template <size_t N, class T> AETHER_INLINE_ bool rotate(T (&s)[N * N], T (&v)[N * N], size_t p, size_t q)
{
    const T off = s[p * N + q];
    const T first = s[p * N + p];
    const T second = s[q * N + q];
    if (math::abs(off) <= kEpsilon<T> * dense::geometricMean(math::abs(first), math::abs(second))) return false;

    // The smaller of the two angles that would do. A tiny one has a cosine of 1, and its cotangent must not be squared.
    const T halfGap = second / 2 - first / 2;
    const T doubleAngleCotangent = halfGap / off;
    T tangent = 0;
    T cosine = 1;
    if (math::abs(doubleAngleCotangent) >= kHugeCotangent<T>) {
        tangent = T{0.5} / doubleAngleCotangent;
    } else {
        const T root = math::sqrt(doubleAngleCotangent * doubleAngleCotangent + 1);
        // Adding zero turns -0 into +0. The sign is random, so a branch on it would often be mispredicted.
        const T sign = math::copysign(T{1}, doubleAngleCotangent + 0);
        tangent = sign / (math::abs(doubleAngleCotangent) + root);
        cosine = 1 / math::sqrt(tangent * tangent + 1);
    }
    const T sine = tangent * cosine;
    const auto turn = [=](T& x, T& y) {
        const T before = x;
        x = cosine * before - sine * y;
        y = sine * before + cosine * y;
    };

    AETHER_ROLLED_
    for (size_t k = 0; k < N; ++k) {
        turn(v[k * N + p], v[k * N + q]);
        if (k == p || k == q) continue;
        turn(s[k * N + p], s[k * N + q]);
        s[p * N + k] = s[k * N + p];
        s[q * N + k] = s[k * N + q];
    }
    s[p * N + p] = first - tangent * off;
    s[q * N + q] = second + tangent * off;
    s[p * N + q] = 0;
    s[q * N + p] = 0;
    return true;
}

template <size_t N, class T> AETHER_INLINE_ void diagonalise(T (&s)[N * N], T (&v)[N * N])
{
    dense::setIdentity<N>(v);
    bool rotated = true;
    AETHER_ROLLED_
    for (size_t sweep = 0; rotated && sweep < linalg::eighSweeps(N); ++sweep) {
        rotated = false;
        AETHER_ROLLED_
        for (size_t p = 0; p + 1 < N; ++p) {
            AETHER_ROLLED_
            for (size_t q = p + 1; q < N; ++q) rotated |= dense::rotate<N>(s, v, p, q);
        }
    }
}

template <class T, size_t Size> AETHER_INLINE_ T largestMagnitude(const T (&values)[Size])
{
    T largest = 0;
    AETHER_ROLLED_
    for (size_t k = 0; k < Size; ++k) largest = detail::largerMagnitude(largest, values[k]);
    return largest;
}

// The Frobenius norm, with or without the diagonal, in units of `unit`.
template <size_t N, class T> AETHER_INLINE_ T frobenius(const T (&s)[N * N], T unit, bool withDiagonal)
{
    const T inverse = 1 / unit;
    T sum = 0;
    AETHER_ROLLED_
    for (size_t k = 0; k < N * N; ++k) {
        const T entry = withDiagonal || k % (N + 1) != 0 ? s[k] * inverse : T{0};
        sum += entry * entry;
    }
    return math::sqrt(sum);
}

// A selection sort, which moves nothing that is already in order.
template <class T, size_t N> AETHER_INLINE_ void sortPairs(linalg::Eigh<T, N>& result)
{
    AETHER_ROLLED_
    for (size_t place = 0; place + 1 < N; ++place) {
        size_t least = place;
        AETHER_ROLLED_
        for (size_t j = place + 1; j < N; ++j) least = result.w[j] < result.w[least] ? j : least;
        dense::exchange(result.w[place], result.w[least]);
        AETHER_ROLLED_
        for (size_t r = 0; r < N; ++r) dense::exchange(result.v[r * N + place], result.v[r * N + least]);
    }
}

template <size_t N, class T> AETHER_INLINE_ void orientColumns(T (&v)[N * N])
{
    AETHER_ROLLED_
    for (size_t c = 0; c < N; ++c) {
        T leading = v[c];
        AETHER_ROLLED_
        for (size_t r = 1; r < N; ++r) leading = math::abs(v[r * N + c]) > math::abs(leading) ? v[r * N + c] : leading;
        const T sign = math::copysign(T{1}, leading);
        AETHER_ROLLED_
        for (size_t r = 0; r < N; ++r) v[r * N + c] *= sign;
    }
}

} // namespace detail::dense

namespace linalg {

template <size_t N, class T, detail::dense::SquareOf<T, N> A> AETHER_HD_ void eigh(Eigh<T, N>& result, const A& a)
{
    T s[N * N];
    detail::dense::loadSymmetric<N>(s, a);

    // A tiny matrix is lifted by a power of two, so that its rounding errors are not those of subnormal numbers.
    constexpr T lift = static_cast<T>(sizeof(T) == 8 ? 0x1p600 : 0x1p80);
    const T largest = detail::dense::largestMagnitude(s);
    const bool isTiny = largest < 1 / lift;
    const T scale = isTiny ? lift : T{1};
    const T inverseScale = isTiny ? 1 / lift : T{1};
    AETHER_ROLLED_
    for (size_t k = 0; k < N * N; ++k) s[k] *= scale;
    const T unit = largest == 0 ? T{1} : largest * scale;
    const T tolerance = N * detail::kEpsilon<T> * detail::dense::frobenius<N>(s, unit, true);

    detail::dense::diagonalise<N>(s, result.v);
    AETHER_ROLLED_
    for (size_t k = 0; k < N; ++k) result.w[k] = s[k * N + k] * inverseScale;
    detail::dense::sortPairs(result);
    detail::dense::orientColumns<N>(result.v);

    const bool converged = N == 1 || detail::dense::frobenius<N>(s, unit, false) <= tolerance;
    bool distinct = true;
    AETHER_ROLLED_
    for (size_t k = 1; k < N; ++k) distinct = distinct && (result.w[k] - result.w[k - 1]) * scale > tolerance * unit;
    result.info = (converged ? 0 : 1) | (distinct ? 0 : 2);
}

// N need not be given for a matrix whose type has a shape.
template <size_t N = dyn, detail::dense::Square<N> A> AETHER_HD_ auto eigh(const A& a)
{
    Eigh<detail::dense::Scalar<A>, detail::dense::kSize<N, A>> result;
    linalg::eigh(result, a);
    return result;
}

} // namespace linalg
} // namespace aether
