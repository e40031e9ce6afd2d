// The SIMD width that the flags of the including file allow.
#pragma once

#include "aether/detail/Traits.h"

namespace aether::simd {

enum class ISA : unsigned { Scalar = 0, SSE2 = 1, AVX2 = 2, AVX512 = 3 };

#if defined(__AVX512F__)
inline constexpr ISA DetectedISA = ISA::AVX512;
#elif defined(__AVX2__)
inline constexpr ISA DetectedISA = ISA::AVX2;
#elif defined(__SSE2__)
inline constexpr ISA DetectedISA = ISA::SSE2;
#else
inline constexpr ISA DetectedISA = ISA::Scalar;
#endif

inline constexpr size_t RegisterBytes =
    DetectedISA == ISA::Scalar ? 0 : size_t{8} << static_cast<unsigned>(DetectedISA);

template <class T>
inline constexpr size_t PreferredWidth = detail::Real<T> && RegisterBytes > 0 ? RegisterBytes / sizeof(T) : 1;

template <class T> struct PacketTraits {
    static constexpr size_t Width = PreferredWidth<T>;
    static constexpr ISA Level = DetectedISA;
    static constexpr bool HasSIMD = Width > 1;
};

} // namespace aether::simd
