// Printing a DType.
#pragma once

#include "aether/dtype/DType.h"

#include <ostream>
#include <string>

namespace aether {

enum class Codec : uint8_t { None = 0, BandCell8 = 1 };

template <class T> constexpr Codec codec_of() { return detail::BandedWord<T> ? Codec::BandCell8 : Codec::None; }

namespace detail {

inline std::string codeName(unsigned code)
{
    constexpr const char* names[] = {"int", "uint", "float", "opaque", "bfloat", "complex", "bool"};
    return code <= kBoolCode ? names[code] : "unknown";
}

} // namespace detail

inline std::string to_string(DLDataTypeCode code) { return detail::codeName(code); }

inline std::string to_string(const DType& type)
{
    const std::string lanes = type.lanes() > 1 ? "x" + std::to_string(type.lanes()) : "";
    return detail::codeName(type.code()) + std::to_string(type.bits()) + lanes;
}

inline std::string to_string(Codec codec)
{
    return codec == Codec::None ? "none" : codec == Codec::BandCell8 ? "bandcell8" : "unknown";
}

inline std::string to_string(const DType& type, Codec codec)
{
    return codec == Codec::None ? to_string(type) : to_string(type) + "[" + to_string(codec) + "]";
}

inline std::ostream& operator<<(std::ostream& out, const DType& type) { return out << to_string(type); }

} // namespace aether
