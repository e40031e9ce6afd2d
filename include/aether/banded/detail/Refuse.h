// Refusing a value that a banded format cannot hold.
#pragma once

#include "aether/err/Error.h"

#include <cstdio>

namespace aether::banded::detail {

// In the format of err::fail, which is not called because code that only computes must link nothing.
[[noreturn, gnu::cold]] inline void refuse(const char* operation, size_t bytes, const std::string& cause)
{
    throw Error(std::string(operation) + " failed on host, size=" + std::to_string(bytes) + " bytes (" + cause + ")");
}

[[noreturn, gnu::cold]] inline void refuse(const char* operation, size_t bytes, const std::string& cause, double value)
{
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.17g", value);
    refuse(operation, bytes, cause + ": " + digits);
}

} // namespace aether::banded::detail
