// AETHER_HOST_VECTOR_MATH: the packet functions as scalar functions that GCC can vectorise a loop over.
//
// Each is declared with the `simd` attribute and no body. In a vectorised loop GCC then calls a vector form, whose name
// the x86-64 vector ABI fixes: _ZGV, a letter for the instruction set, N or M for unmasked or masked, the lanes, a v
// for each argument, and the scalar's name. All forms are defined here from one packet function, so they give the same
// bits. They are inline, and emitted only into a file that calls the scalar. Their prefix, aether_hvm_, is that of
// aether 0.7.1, which clients look for in their binaries.
//
// Other compilers and CPUs get the same values, without the vectorisation. A CUDA compiler ignores the macro, and so
// does -ffast-math, under which the C library's functions stay in place.
#pragma once

#include "aether/backend/cpu/simd/math/PacketMath.h"

#if defined(__x86_64__) && !defined(__clang__) && !defined(__CUDACC__)
#define AETHER_HAS_VECTOR_ABI_ 1
#else
#define AETHER_HAS_VECTOR_ABI_ 0
#endif

// Whether masked forms are offered, for calls under a condition. GCC 13.1 to 13.3, 14.1 and 14.2 miscompile those.
#ifndef AETHER_HVM_MASKED
#if !AETHER_HAS_VECTOR_ABI_ || (__GNUC__ == 13 && __GNUC_MINOR__ <= 3) || (__GNUC__ == 14 && __GNUC_MINOR__ <= 2)
#define AETHER_HVM_MASKED 0
#else
#define AETHER_HVM_MASKED 1
#endif
#endif

namespace aether::detail::vector_math {

template <size_t W> using Doubles = wide::Vector<double, W>;

// Instantiating this makes the compiler emit the functions, which nothing calls until a loop is vectorised.
template <class T, auto... Functions> [[gnu::used]] inline void emit()
{
    static void (*const addresses[])() = {reinterpret_cast<void (*)()>(Functions)...};
    __asm__("" : : "r"(addresses));
}

// The parameters, the arguments and the ABI's letters for a function of one operand, and of two.
#define AETHER_PARAMETERS_1_(Type) Type x
#define AETHER_PARAMETERS_2_(Type) Type x, Type y
#define AETHER_ARGUMENTS_1_(Type) Type(x)
#define AETHER_ARGUMENTS_2_(Type) Type(x), Type(y)
#define AETHER_LETTERS_1_ "v"
#define AETHER_LETTERS_2_ "vv"

#if AETHER_HAS_VECTOR_ABI_

// One form of a function, under the name that the ABI gives it.
#define AETHER_FORM_(form, prefix, W, name, Name, arity)                                                               \
    [[gnu::visibility("hidden")]] inline Doubles<W> name##form(AETHER_PARAMETERS_##arity##_(Doubles<W>)) __asm__(      \
        prefix "aether_hvm_" #name);                                                                                   \
    inline Doubles<W> name##form(AETHER_PARAMETERS_##arity##_(Doubles<W>))                                             \
    {                                                                                                                  \
        using Pack = simd::Packet<double, W>;                                                                          \
        return simd::packet##Name(AETHER_ARGUMENTS_##arity##_(Pack)).value();                                          \
    }

// The mask is a last argument. It can be ignored, since every function is harmless on any input.
#define AETHER_FORMS_(isa, W, name, Name, arity)                                                                       \
    AETHER_FORM_(_##isa, "_ZGV" #isa "N" #W AETHER_LETTERS_##arity##_ "_", W, name, Name, arity)                       \
    AETHER_FORM_(_##isa##Masked, "_ZGV" #isa "M" #W AETHER_LETTERS_##arity##_ "_", W, name, Name, arity)

#ifdef __AVX__
#define AETHER_IF_AVX_(...) __VA_ARGS__
#else
#define AETHER_IF_AVX_(...)
#endif
#ifdef __AVX2__
#define AETHER_IF_AVX2_(...) __VA_ARGS__
#else
#define AETHER_IF_AVX2_(...)
#endif
#ifdef __AVX512F__
#define AETHER_IF_AVX512_(...) __VA_ARGS__
#else
#define AETHER_IF_AVX512_(...)
#endif
#if AETHER_HVM_MASKED
#define AETHER_SIMD_ gnu::simd
#define AETHER_NAMES_(form) form, form##Masked
#else
#define AETHER_SIMD_ gnu::simd("notinbranch")
#define AETHER_NAMES_(form) form
#endif

// clang-format off
#define AETHER_VECTOR_FUNCTION_(name, Name, arity) \
    [[AETHER_SIMD_, gnu::const, gnu::visibility("hidden")]] \
    double name##Call(AETHER_PARAMETERS_##arity##_(double)) noexcept __asm__("aether_hvm_" #name); \
    AETHER_FORM_(_scalar, "", 1, name, Name, arity) \
    AETHER_FORMS_(b, 2, name, Name, arity) \
    AETHER_IF_AVX_(AETHER_FORMS_(c, 4, name, Name, arity)) \
    AETHER_IF_AVX2_(AETHER_FORMS_(d, 4, name, Name, arity)) \
    AETHER_IF_AVX512_(AETHER_FORMS_(e, 8, name, Name, arity)) \
    template <class T> AETHER_INLINE_ T name(AETHER_PARAMETERS_##arity##_(T)) \
    { \
        static_cast<void>(&emit<T, name##_scalar, AETHER_NAMES_(name##_b) \
                                AETHER_IF_AVX_(, AETHER_NAMES_(name##_c)) \
                                AETHER_IF_AVX2_(, AETHER_NAMES_(name##_d)) \
                                AETHER_IF_AVX512_(, AETHER_NAMES_(name##_e))>); \
        return name##Call(AETHER_ARGUMENTS_##arity##_(T)); \
    }
// clang-format on

#else

#define AETHER_VECTOR_FUNCTION_(name, Name, arity)                                                                     \
    template <class T> T name(AETHER_PARAMETERS_##arity##_(T))                                                         \
    {                                                                                                                  \
        using Pack = simd::Packet<T, 1>;                                                                               \
        return simd::packet##Name(AETHER_ARGUMENTS_##arity##_(Pack)).value();                                          \
    }

#endif

AETHER_VECTOR_FUNCTION_(floor, Floor, 1)
AETHER_VECTOR_FUNCTION_(ceil, Ceil, 1)
AETHER_VECTOR_FUNCTION_(round, Round, 1)
AETHER_VECTOR_FUNCTION_(rint, Rint, 1)
AETHER_VECTOR_FUNCTION_(trunc, Trunc, 1)
AETHER_VECTOR_FUNCTION_(sqrt, Sqrt, 1)
AETHER_VECTOR_FUNCTION_(rsqrt, Rsqrt, 1)
AETHER_VECTOR_FUNCTION_(cbrt, Cbrt, 1)
AETHER_VECTOR_FUNCTION_(exp, Exp, 1)
AETHER_VECTOR_FUNCTION_(exp2, Exp2, 1)
AETHER_VECTOR_FUNCTION_(exp10, Exp10, 1)
AETHER_VECTOR_FUNCTION_(expm1, Expm1, 1)
AETHER_VECTOR_FUNCTION_(log, Log, 1)
AETHER_VECTOR_FUNCTION_(log2, Log2, 1)
AETHER_VECTOR_FUNCTION_(log10, Log10, 1)
AETHER_VECTOR_FUNCTION_(log1p, Log1p, 1)
AETHER_VECTOR_FUNCTION_(sin, Sin, 1)
AETHER_VECTOR_FUNCTION_(cos, Cos, 1)
AETHER_VECTOR_FUNCTION_(tan, Tan, 1)
AETHER_VECTOR_FUNCTION_(asin, Asin, 1)
AETHER_VECTOR_FUNCTION_(acos, Acos, 1)
AETHER_VECTOR_FUNCTION_(atan, Atan, 1)
AETHER_VECTOR_FUNCTION_(sinh, Sinh, 1)
AETHER_VECTOR_FUNCTION_(cosh, Cosh, 1)
AETHER_VECTOR_FUNCTION_(tanh, Tanh, 1)
AETHER_VECTOR_FUNCTION_(asinh, Asinh, 1)
AETHER_VECTOR_FUNCTION_(acosh, Acosh, 1)
AETHER_VECTOR_FUNCTION_(atanh, Atanh, 1)
AETHER_VECTOR_FUNCTION_(fmax, Fmax, 2)
AETHER_VECTOR_FUNCTION_(fmin, Fmin, 2)
AETHER_VECTOR_FUNCTION_(fdim, Fdim, 2)
AETHER_VECTOR_FUNCTION_(pow, Pow, 2)
AETHER_VECTOR_FUNCTION_(hypot, Hypot, 2)
AETHER_VECTOR_FUNCTION_(atan2, Atan2, 2)

#undef AETHER_VECTOR_FUNCTION_
#undef AETHER_NAMES_
#undef AETHER_SIMD_
#undef AETHER_IF_AVX512_
#undef AETHER_IF_AVX2_
#undef AETHER_IF_AVX_
#undef AETHER_FORMS_
#undef AETHER_FORM_
#undef AETHER_LETTERS_2_
#undef AETHER_LETTERS_1_
#undef AETHER_ARGUMENTS_2_
#undef AETHER_ARGUMENTS_1_
#undef AETHER_PARAMETERS_2_
#undef AETHER_PARAMETERS_1_

} // namespace aether::detail::vector_math
