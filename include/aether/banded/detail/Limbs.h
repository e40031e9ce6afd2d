// Arithmetic on single floats, rounded as written whatever the compiler's flags. A GPU uses no 64-bit float for it.
#pragma once

#include "aether/detail/FloatBits.h"
#include "aether/math/math.h"

namespace aether::banded::detail {

using aether::detail::bitCast;
using aether::detail::hasFiniteBits;
using aether::detail::magnitudeBits;
using aether::detail::roundedSum;

inline constexpr uint32_t kInfinityBits = 0x7F800000;

AETHER_INLINE_ float infinity() { return bitCast<float>(kInfinityBits); }
AETHER_INLINE_ float notANumber() { return bitCast<float>(kInfinityBits | 0x400000); }
AETHER_INLINE_ bool isNan(float x) { return magnitudeBits(x) > kInfinityBits; }

// -127 for zero and subnormals, and 128 for infinities and NaN.
AETHER_INLINE_ int exponentOf(float x) { return static_cast<int>(magnitudeBits(x) >> 23) - 127; }

AETHER_INLINE_ float roundedProduct(float a, float b)
{
#ifdef __CUDA_ARCH__
    return __fmul_rn(a, b);
#else
    AETHER_FP_BARRIER(a);
    AETHER_FP_BARRIER(b);
    float product = a * b;
    AETHER_FP_BARRIER(product);
    return product;
#endif
}

AETHER_INLINE_ float roundedQuotient(float a, float b)
{
#ifdef __CUDA_ARCH__
    return __fdiv_rn(a, b);
#else
    AETHER_FP_BARRIER(a);
    AETHER_FP_BARRIER(b);
    return a / b;
#endif
}

// A rounded result, and what the rounding lost.
struct Exact {
    float value;
    float error;
};

// Knuth's.
AETHER_INLINE_ Exact exactSum(float a, float b)
{
    const float sum = roundedSum(a, b);
    const float fromB = roundedSum(sum, -a);
    const float fromA = roundedSum(sum, -fromB);
    return {sum, roundedSum(roundedSum(a, -fromA), roundedSum(b, -fromB))};
}

AETHER_INLINE_ Exact exactProduct(float a, float b)
{
    const float product = roundedProduct(a, b);
#ifdef __CUDA_ARCH__
    return {product, __fmaf_rn(a, b, -product)};
#else
    return {product, static_cast<float>(roundedSum(static_cast<double>(a) * b, -static_cast<double>(product)))};
#endif
}

} // namespace aether::banded::detail
