// Element types at run time.
#pragma once

#include "aether/detail/Traits.h"
#include "aether/dtype/dlpack.h"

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
concept Builtin = Real<T> || Integer<T> || kSame<T, bool>;

} // namespace detail

// A program may specialise it for a type of its own.
template <class T> AETHER_HD_ constexpr DType dtype_of() = delete;

template <class T>
    requires detail::Builtin<T>
AETHER_HD_ constexpr DType dtype_of()
{
    if constexpr (detail::kSame<T, bool>)
        return {detail::kBoolCode, 8};
    else
        return {static_cast<uint8_t>(detail::Real<T> ? kDLFloat : T(-1) < T(1) ? kDLInt : kDLUInt), 8 * sizeof(T)};
}

namespace detail {

template <class T>
concept HasDType = requires { dtype_of<T>(); };

} // namespace detail
} // namespace aether
