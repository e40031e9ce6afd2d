// The type that expressions over an element type compute in.
#pragma once

#include "aether/detail/Traits.h"

namespace aether {

// Specialise it to compute in another type: leaves are converted on reading, and a result is converted back once.
template <class T> struct WorkingType {
    using type = T;

    AETHER_INLINE_ static constexpr type toWorking(const T& value) { return value; }
    AETHER_INLINE_ static constexpr T fromWorking(const type& value) { return value; }
};

template <class T> using working_type_t = typename WorkingType<detail::Bare<T>>::type;

} // namespace aether
