// Scalar functions of float and double, for host and device. Each gives the bits of its namesake in the C library, or
// in CUDA's on a device, unless it says otherwise. For AETHER_HOST_VECTOR_MATH, see detail/HostVectorMath.h.
#pragma once

#include "aether/banded/detail/Declarations.h"

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

#if defined(AETHER_HOST_VECTOR_MATH) && !defined(__CUDACC__) && AETHER_IEEE_MATH_
#include "aether/math/detail/HostVectorMath.h"
// The inline namespace keeps these functions apart from those of a file without the macro.
#define AETHER_MATH_ vector_math
#define AETHER_TRY_VECTOR_MATH_(name, ...)                                                                             \
    if constexpr (detail::kSame<T, double>)                                                                            \
        if (!std::is_constant_evaluated()) return detail::vector_math::name<T>(__VA_ARGS__)
#else
#define AETHER_MATH_ library_math
#define AETHER_TRY_VECTOR_MATH_(name, ...) static_cast<void>(0)
#endif

#ifdef __CUDA_ARCH__
#define AETHER_LIBM_(name) ::name
#else
#define AETHER_LIBM_(name) std::name
#endif

namespace aether::math {
inline namespace AETHER_MATH_ {

#define AETHER_UNARY_(name)                                                                                            \
    template <detail::Real T> AETHER_INLINE_ constexpr T name(T x)                                                     \
    {                                                                                                                  \
        AETHER_TRY_VECTOR_MATH_(name, x);                                                                              \
        return AETHER_LIBM_(name)(x);                                                                                  \
    }
#define AETHER_BINARY_(name)                                                                                           \
    template <detail::Real T> AETHER_INLINE_ constexpr T name(T x, T y)                                                \
    {                                                                                                                  \
        AETHER_TRY_VECTOR_MATH_(name, x, y);                                                                           \
        return AETHER_LIBM_(name)(x, y);                                                                               \
    }

// clang-format off
AETHER_UNARY_(floor) AETHER_UNARY_(ceil) AETHER_UNARY_(round) AETHER_UNARY_(rint) AETHER_UNARY_(trunc)
AETHER_UNARY_(sqrt) AETHER_UNARY_(cbrt) AETHER_UNARY_(exp) AETHER_UNARY_(exp2) AETHER_UNARY_(expm1)
AETHER_UNARY_(log) AETHER_UNARY_(log2) AETHER_UNARY_(log10) AETHER_UNARY_(log1p)
AETHER_UNARY_(sin) AETHER_UNARY_(cos) AETHER_UNARY_(tan) AETHER_UNARY_(asin) AETHER_UNARY_(acos) AETHER_UNARY_(atan)
AETHER_UNARY_(sinh) AETHER_UNARY_(cosh) AETHER_UNARY_(tanh)
AETHER_UNARY_(asinh) AETHER_UNARY_(acosh) AETHER_UNARY_(atanh)
AETHER_BINARY_(fmax) AETHER_BINARY_(fmin) AETHER_BINARY_(fdim)
AETHER_BINARY_(pow) AETHER_BINARY_(hypot) AETHER_BINARY_(atan2)

template <detail::Real T> AETHER_INLINE_ constexpr T abs(T x) { return AETHER_LIBM_(fabs)(x); }
// clang-format on
template <detail::Real T> AETHER_INLINE_ constexpr T copysign(T x, T y) { return AETHER_LIBM_(copysign)(x, y); }
template <detail::Real T> AETHER_INLINE_ constexpr T fma(T a, T b, T c) { return AETHER_LIBM_(fma)(a, b, c); }
template <detail::Real T> AETHER_INLINE_ constexpr T fmod(T x, T y) { return AETHER_LIBM_(fmod)(x, y); }
template <detail::Real T> AETHER_INLINE_ constexpr T erf(T x) { return AETHER_LIBM_(erf)(x); }
template <detail::Real T> AETHER_INLINE_ constexpr T erfc(T x) { return AETHER_LIBM_(erfc)(x); }
template <detail::Real T> AETHER_INLINE_ constexpr bool isfinite(T x) { return AETHER_LIBM_(isfinite)(x); }
template <detail::Real T> AETHER_INLINE_ constexpr bool isnan(T x) { return AETHER_LIBM_(isnan)(x); }
template <detail::Real T> AETHER_INLINE_ constexpr bool isinf(T x) { return AETHER_LIBM_(isinf)(x); }

template <detail::Integer T> AETHER_INLINE_ constexpr T fmax(T a, T b) { return a > b ? a : b; }
template <detail::Integer T> AETHER_INLINE_ constexpr T fmin(T a, T b) { return a < b ? a : b; }

template <class T>
    requires detail::Real<T> || detail::Integer<T>
AETHER_INLINE_ constexpr T min(T a, T b)
{
    return math::fmin(a, b);
}

// 1, -1, or +0 for a zero and for NaN.
template <detail::Real T> AETHER_INLINE_ constexpr T sign(T x) { return x > 0 ? T(1) : x < 0 ? T(-1) : T(0); }

// A NaN in any place gives NaN, and `hi` wins over `lo`.
template <detail::Real T> AETHER_INLINE_ constexpr T clip(T x, T lo, T hi)
{
    const T raised = x < lo || lo != lo ? lo : x;
    return raised > hi || hi != hi ? hi : raised;
}

// Floored modulo, not the IEEE remainder: the result has the sign of `b`.
template <detail::Real T> AETHER_INLINE_ constexpr T remainder(T a, T b)
{
    const T rest = math::fmod(a, b);
    return rest == 0 ? math::copysign(T(0), b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

template <detail::Real T> AETHER_INLINE_ constexpr T rsqrt(T x)
{
#ifdef __CUDA_ARCH__
    return ::rsqrt(x);
#else
    AETHER_TRY_VECTOR_MATH_(rsqrt, x);
    return 1 / math::sqrt(x);
#endif
}

template <detail::Real T> AETHER_INLINE_ constexpr T rsqrtCube(T x)
{
    const T root = math::rsqrt(x);
    return root * root * root;
}

template <detail::Real T> AETHER_INLINE_ constexpr T exp10(T x)
{
#ifdef __CUDA_ARCH__
    return ::exp10(x);
#else
    AETHER_TRY_VECTOR_MATH_(exp10, x);
    return math::pow(T(10), x);
#endif
}

template <detail::Real T> AETHER_INLINE_ constexpr void sincos(T x, T* sinOut, T* cosOut)
{
#ifdef __CUDA_ARCH__
    ::sincos(x, sinOut, cosOut);
#else
    *sinOut = math::sin(x);
    *cosOut = math::cos(x);
#endif
}

} // namespace AETHER_MATH_
} // namespace aether::math

#undef AETHER_BINARY_
#undef AETHER_UNARY_
#undef AETHER_LIBM_
#undef AETHER_TRY_VECTOR_MATH_
