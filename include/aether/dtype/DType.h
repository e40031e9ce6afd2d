// Element types at run time.
#pragma once

#include "aether/banded/detail/Declarations.h"
#include "aether/dtype/dlpack.h"

// CUDA's number types, which only its own headers define.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
// NOLINTEND(bugprone-reserved-identifier)
#ifdef AETHER_HAS_CUDA
struct float2;
struct double2;
#endif

namespace aether {

struct DType {
    DLDataType raw{};

    constexpr DType() = default;
    AETHER_HD_ constexpr DType(uint8_t code, uint8_t bits, uint16_t lanes = 1) : raw{code, bits, lanes} {}
    AETHER_HD_ constexpr explicit DType(DLDataType type) : raw(type) {}

    AETHER_HD_ constexpr uint8_t code() const { return raw.code; }
    AETHER_HD_ constexpr uint8_t bits() const { return raw.bits; }
    AETHER_HD_ constexpr uint16_t lanes() const { return raw.lanes; }
    AETHER_HD_ constexpr size_t size_bytes() const { return size_t{bits()} * lanes() / 8; }
};

AETHER_HD_ constexpr bool operator==(const DType& a, const DType& b)
{
    return a.code() == b.code() && a.bits() == b.bits() && a.lanes() == b.lanes();
}
AETHER_HD_ constexpr bool operator!=(const DType& a, const DType& b) { return !(a == b); }

using int_t = int64_t;

namespace detail {

// kDLBool, which a dlpack.h before 0.8 lacks.
inline constexpr uint8_t kBoolCode = 6;

template <class T>
concept BandedWord = OneOf<T, banded::BandedReal, banded::BandCell8>;

// std::complex, cuda::std::complex and thrust::complex, known by their members: <complex> is slow to parse.
template <class T> inline constexpr bool kIsComplexClass = false;
template <template <class> class Complex, Real T>
inline constexpr bool kIsComplexClass<Complex<T>> = requires(Complex<T> z, T part) {
    requires kSame<typename Complex<T>::value_type, T> && sizeof z == 2 * sizeof part;
    z.real(z.imag());
    z.imag(z.real());
};

// The dtype of each type that the library knows. Any other has no lanes.
template <class T> AETHER_HD_ constexpr DType knownDType()
{
    if (kSame<T, bool>) return {kBoolCode, 8};
    if constexpr (Integer<T>) return {static_cast<uint8_t>(T(-1) < T(1) ? kDLInt : kDLUInt), 8 * sizeof(T)};
    if constexpr (Real<T>) return {kDLFloat, 8 * sizeof(T)};
    if constexpr (kIsComplexClass<T>) return {kDLComplex, 8 * sizeof(T)};
    if (BandedWord<T>) return {kDLUInt, 64};
    if (OneOf<T, ::__half, ::__half2>) return {kDLFloat, 16, kSame<T, ::__half2> ? 2 : 1};
    if (OneOf<T, ::__nv_bfloat16, ::__nv_bfloat162>) return {kDLBfloat, 16, kSame<T, ::__nv_bfloat162> ? 2 : 1};
#ifdef AETHER_HAS_CUDA
    // cuFloatComplex and cuDoubleComplex are these two.
    if (kSame<T, ::float2>) return {kDLComplex, 64};
    if (kSame<T, ::double2>) return {kDLComplex, 128};
#endif
#ifndef __CUDACC__
    __extension__ using CComplexFloat = __complex__ float;
    __extension__ using CComplexDouble = __complex__ double;
    if (kSame<T, CComplexFloat>) return {kDLComplex, 64};
    if (kSame<T, CComplexDouble>) return {kDLComplex, 128};
// On Arm, GCC 12 defines the macro but has the type only in C.
#if defined(__FLT16_MAX__) && (!defined(__aarch64__) || defined(__clang__) || __GNUC__ >= 13)
    __extension__ using Half = _Float16;
    if (kSame<T, Half>) return {kDLFloat, 16};
#endif
#ifdef __BFLT16_MAX__
    if (kSame<T, __bf16>) return {kDLBfloat, 16};
#endif
#endif
    return {0, 0, 0};
}

// DType, if the library's knowing T is as stated. GCC 12 cannot specialise overloads that differ only in constraints.
template <class T, bool Known> struct DTypeIf {};
template <class T, bool Known>
    requires((knownDType<T>().lanes() > 0) == Known)
struct DTypeIf<T, Known> : Type<DType> {};

} // namespace detail

// For bool, the integers, float and double; the complex and half types of C++ and CUDA; and stored banded numbers.
template <class T> AETHER_HD_ constexpr typename detail::DTypeIf<T, true>::type dtype_of()
{
    return detail::knownDType<T>();
}

// A program may specialise it, for a type of its own or for one of those.
template <class T> AETHER_HD_ constexpr typename detail::DTypeIf<T, false>::type dtype_of() = delete;

namespace detail {

template <class T>
concept HasDType = requires { dtype_of<T>(); };

} // namespace detail
} // namespace aether
