// The type that expressions over an element type compute in.
#pragma once

#include "aether/banded/detail/Declarations.h"

namespace aether {

// Specialise it to compute in another type: leaves are converted on reading, and a result is converted back once.
template <class T> struct WorkingType {
    using type = T;

    AETHER_INLINE_ static constexpr type toWorking(const T& value) { return value; }
    AETHER_INLINE_ static constexpr T fromWorking(const type& value) { return value; }
};

template <class T> using working_type_t = typename WorkingType<detail::Bare<T>>::type;

namespace detail {

// A type that has the functions of aether::math.
template <class T>
concept Continuous = Real<T> || kSame<T, banded::Band>;

// A small constant of any number type. The banded ones do not convert from built-in numbers on a GPU.
template <class T> AETHER_INLINE_ constexpr T wholeNumber(int value)
{
    if constexpr (banded::IsBandedFamily<T>)
        return working_type_t<T>(static_cast<float>(value), 0.0F, 0.0F);
    else
        return T(value);
}

} // namespace detail
} // namespace aether
