// A view whose type and shape are known only at run time. aether::Tensor holds what this cannot.
#pragma once

#include "aether/dtype/DType.h"
#include "aether/view/View.h"

namespace aether {

inline constexpr size_t RuntimeRankCap = 6;

namespace detail {

// Why the library may not write through a RuntimeView: it was made from a const view, or its producer says so.
enum class Protection : uint32_t { None, Const, ReadOnly };

// A RuntimeView's device, and its protection in what would be padding, since the view must keep its six fields and its
// size. Programs copy single fields, as in out.device = in.device, so the mark holds for one data pointer alone.
// It stands in for a Device. Deriving from that would cost the view its standard layout.
struct MarkedDevice {
    union {
        Device device_;
        DLDevice raw;
    };
    uint32_t mark_ = 0;

    AETHER_HD_ constexpr MarkedDevice(const Device& device = {}) : device_(device) {}
    AETHER_HD_ constexpr MarkedDevice(DLDeviceType type, int32_t id = 0) : device_(type, id) {}
    AETHER_HD_ constexpr operator Device&() { return device_; }
    AETHER_HD_ constexpr operator const Device&() const { return device_; }

    AETHER_HD_ constexpr DLDeviceType type() const { return device_.type(); }
    AETHER_HD_ constexpr int32_t id() const { return device_.id(); }
    AETHER_HD_ constexpr bool is_cpu() const { return device_.is_cpu(); }
    AETHER_HD_ constexpr bool is_cuda() const { return device_.is_cuda(); }
    AETHER_HD_ constexpr bool is_cuda_host() const { return device_.is_cuda_host(); }

    AETHER_HD_ void protect(const void* data, Protection protection)
    {
        mark_ = protection == Protection::None ? 0 : hashOf(data) | static_cast<uint32_t>(protection);
    }

    AETHER_HD_ Protection protectionOf(const void* data) const
    {
        const bool holds = mark_ != 0 && (mark_ & ~kProtectionBits) == hashOf(data);
        return static_cast<Protection>(holds ? mark_ & kProtectionBits : 0);
    }

private:
    static constexpr uint32_t kProtectionBits = 3;

    AETHER_HD_ static uint32_t hashOf(const void* data)
    {
        return static_cast<uint32_t>(reinterpret_cast<uint64_t>(data) * 0x9E3779B97F4A7C15 >> 32) & ~kProtectionBits;
    }
};

// So that the comparisons of devices are found for it.
using aether::operator==;
using aether::operator!=;

} // namespace detail

// One that fromView or an import has made of read-only data remembers that, as do its copies, until `data` or `device`
// is assigned. The library does not write there, nor export it as writable.
struct RuntimeView {
    void* data = nullptr;
    DType dtype{};
    detail::MarkedDevice device{};
    size_t rank = 0;
    // In elements. Only the first `rank` count.
    detail::Carray<offset_t, RuntimeRankCap> extents{}, strides{};

    AETHER_HD_ constexpr offset_t size() const
    {
        offset_t count = 1;
        for (size_t mode = 0; mode < rank; ++mode) count *= extents[mode];
        return count;
    }

    // nvcc's device pass parses host code too, so only NVRTC must not see this.
#ifndef __CUDACC_RTC__
    // The same memory as a typed view, after checks; a writable one if that is asked for. MakeRuntimeView.h has it.
    template <class StaticViewT, bool CudaMode = backend_enabled<kDLCUDA>> StaticViewT as() const;
#endif
};

} // namespace aether
