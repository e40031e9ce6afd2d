// The factor of a covariance, for Generator::multivariateNormal.
#pragma once

#include "aether/detail/FloatBits.h"
#include "aether/view/Item.h"

namespace aether::random {

// Row after row, each up to the diagonal.
template <class R, size_t D> struct LowerTriangular {
    static constexpr size_t rows = D;
    static constexpr size_t packedSize = D * (D + 1) / 2;

    R data[packedSize];

    AETHER_INLINE_ constexpr R& at(size_t r, size_t c) { return data[r * (r + 1) / 2 + c]; }
    AETHER_INLINE_ constexpr R at(size_t r, size_t c) const { return data[r * (r + 1) / 2 + c]; }
};

// Cholesky's factor, from the lower triangle alone, column by column. A component that is fixed, or that follows from
// the earlier ones to within rounding, gets a column of zeros. An indefinite matrix gives NaN.
template <class R, size_t D> LowerTriangular<R, D> cholesky(const Item<R, D, D>& covariance)
{
    LowerTriangular<R, D> factor{};
    for (size_t c = 0; c < D; ++c) {
        bool negligible = true;
        for (size_t r = c; r < D; ++r) {
            R rest = covariance(r, c);
            for (size_t k = 0; k < c; ++k) rest -= factor.at(r, k) * factor.at(c, k);
            factor.at(r, c) = rest;
            const R scale = math::sqrt(covariance(r, r)) * math::sqrt(covariance(c, c));
            negligible = negligible && math::abs(rest) <= 4 * D * aether::detail::kEpsilon<R> * scale;
        }
        if (factor.at(c, c) <= 0 && negligible) {
            for (size_t r = c; r < D; ++r) factor.at(r, c) = 0;
        } else {
            factor.at(c, c) = math::sqrt(factor.at(c, c));
            for (size_t r = c + 1; r < D; ++r) factor.at(r, c) /= factor.at(c, c);
        }
    }
    return factor;
}

template <class R, size_t D> LowerTriangular<R, D> cholesky(const R (&covariance)[D][D])
{
    Item<R, D, D> lower;
    for (size_t r = 0; r < D; ++r)
        for (size_t c = 0; c <= r; ++c) lower(r, c) = covariance[r][c];
    return random::cholesky(lower);
}

} // namespace aether::random
