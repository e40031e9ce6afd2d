// The compensated-sum steps that the library eagle builds on. The original's atomic accumulators are not provided.
#pragma once

#include "aether/math/math.h"

namespace aether::accum::atomic::detail {

// a + b, rounded by itself. ptxas fuses whatever does not name its rounding.
template <class T> AETHER_INLINE_ T add_(T a, T b)
{
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) == 8)
        return __dadd_rn(a, b);
    else
        return __fadd_rn(a, b);
#else
    AETHER_FP_BARRIER(a);
    AETHER_FP_BARRIER(b);
    T sum = a + b;
    AETHER_FP_BARRIER(sum);
    return sum;
#endif
}

template <class T> AETHER_INLINE_ bool isFinite_(T x) { return math::isfinite(x); }

// The exact rounding error of `s`, the rounded sum of `a` and `b`.
template <class T> AETHER_INLINE_ T twoSumErrT_(T a, T b, T s)
{
    return math::abs(a) >= math::abs(b) ? add_(add_(a, -s), b) : add_(add_(b, -s), a);
}

// Adds two sums, each a high part and a compensation.
template <class T> AETHER_INLINE_ void pairCombine_(T ah, T ac, T bh, T bc, T& oh, T& oc)
{
    oh = add_(ah, bh);
    oc = isFinite_(oh) ? add_(add_(ac, bc), twoSumErrT_(ah, bh, oh)) : T(0);
}

template <class T> AETHER_INLINE_ void neumaierAdd_(T& hi, T& comp, T term)
{
    const T sum = add_(hi, term);
    comp = isFinite_(sum) ? add_(comp, twoSumErrT_(hi, term, sum)) : T(0);
    hi = sum;
}

} // namespace aether::accum::atomic::detail
