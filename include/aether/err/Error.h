// The one exception type, and the format of its message.
#pragma once

#include "aether/device/Device.h"
#include "aether/err/detail/Class.h"

#ifdef AETHER_HAS_CUDA
#include <cuda_runtime.h>
#endif

namespace aether {

namespace detail {

inline aether_device toC(Device device) { return {static_cast<int32_t>(device.type()), device.id()}; }
inline Device fromC(aether_device device) { return {static_cast<DLDeviceType>(device.kind), device.id}; }

// The text of a C function that prints as snprintf does.
template <class Print, class... Args> std::string printed(Print print, Args... args)
{
    std::string text(print(args..., nullptr, 0), '\0');
    print(args..., text.data(), text.size() + 1);
    return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void raise(aether_status status)
{
    throw Error(aether_compat_last_error(), status);
}

inline void check(aether_status status)
{
    if (status != AETHER_OK) raise(status);
}

[[noreturn]] inline void fail(const std::string& operation, const std::string& where, size_t bytes,
                              const std::string& cause, aether_status status)
{
    aether_compat_fail(operation.c_str(), where.c_str(), bytes, cause.c_str());
    raise(status);
}

// Throws "<prefix>: <cause>".
inline void checkPlain(aether_status status, const char* prefix)
{
    if (status != AETHER_OK) throw Error(std::string(prefix) + ": " + aether_last_error_cause(), status);
}

} // namespace detail

namespace err {

// For example "CUDA[1]".
inline std::string device_label(const Device& device)
{
    return detail::printed(aether_compat_device_name, detail::toC(device), false);
}

inline std::string device_type_name(DLDeviceType type)
{
    const std::string label = device_label(type);
    return label.substr(0, label.rfind('['));
}

// Throws "<operation> failed on <where>, size=<bytes> bytes (<detail>)".
[[noreturn]] inline void fail(const std::string& operation, const std::string& where, size_t bytes,
                              const std::string& detail = "")
{
    aether::detail::fail(operation, where, bytes, detail, AETHER_ERROR_INVALID_ARGUMENT);
}

#ifdef AETHER_HAS_CUDA
inline void checkCuda(cudaError_t code, const std::string& operation, const std::string& where, size_t bytes)
{
    if (code != cudaSuccess) aether::detail::fail(operation, where, bytes, cudaGetErrorString(code), AETHER_ERROR_CUDA);
}
#endif

} // namespace err

namespace detail {

// Throws the library's cause under the name that the C++ function has.
inline void check(aether_status status, const char* operation, Device where)
{
    if (status == AETHER_OK) return;
    const std::string cause = aether_last_error_cause();
    fail(operation, err::device_label(where), 0, cause, status);
}

// The same for a failure that is about a batch's column.
[[noreturn]] inline void failOnColumn(aether_status status, const char* operation, Device where, const char* column)
{
    const std::string cause = std::string("column \"") + column + "\": " + aether_last_error_cause();
    fail(operation, err::device_label(where), 0, cause, status);
}

} // namespace detail
} // namespace aether
