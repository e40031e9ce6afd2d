// A fixed array for code that has no <array>. The kernel generator hawk includes it by this path.
#pragma once

#include "aether/detail/Traits.h"

namespace aether::detail {

// An array that is an aggregate, and empty if N is 0.
template <class T, size_t N> struct Carray {
    T values[N];

    AETHER_INLINE_ constexpr T& operator[](size_t index) { return values[index]; }
    AETHER_INLINE_ constexpr const T& operator[](size_t index) const { return values[index]; }
    AETHER_INLINE_ constexpr T* data() { return values; }
    AETHER_INLINE_ constexpr const T* data() const { return values; }
    AETHER_INLINE_ static constexpr size_t size() { return N; }
};

template <class T> struct Carray<T, 0> {
    AETHER_INLINE_ constexpr T operator[](size_t /*index*/) const { return T{}; }
    AETHER_INLINE_ static constexpr size_t size() { return 0; }
};

} // namespace aether::detail
