// Where memory lives.
#pragma once

#include "aether/detail/Traits.h"
#include "aether/dtype/dlpack.h"

namespace aether {

struct Device {
    DLDevice raw{kDLCPU, 0};

    constexpr Device() = default;
    AETHER_HD_ constexpr Device(DLDeviceType type, int32_t id = 0) : raw{type, id} {}
    AETHER_HD_ constexpr explicit Device(DLDevice device) : raw(device) {}

    AETHER_HD_ constexpr DLDeviceType type() const { return raw.device_type; }
    AETHER_HD_ constexpr int32_t id() const { return raw.device_id; }
    AETHER_HD_ constexpr bool is_cpu() const { return type() == kDLCPU; }
    AETHER_HD_ constexpr bool is_cuda() const { return type() == kDLCUDA; }
    AETHER_HD_ constexpr bool is_cuda_host() const { return type() == kDLCUDAHost; }
};

AETHER_HD_ constexpr bool operator==(const Device& a, const Device& b)
{
    return a.type() == b.type() && a.id() == b.id();
}
AETHER_HD_ constexpr bool operator!=(const Device& a, const Device& b) { return !(a == b); }

inline namespace AETHER_MODE_ {

// Whether this build mode can allocate a kind of memory.
#ifdef AETHER_HAS_CUDA
template <DLDeviceType Kind>
inline constexpr bool backend_enabled = Kind == kDLCPU || Kind == kDLCUDA || Kind == kDLCUDAHost;
#else
template <DLDeviceType Kind> inline constexpr bool backend_enabled = Kind == kDLCPU;
#endif

} // namespace AETHER_MODE_
} // namespace aether
