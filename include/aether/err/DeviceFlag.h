// A flag that kernels or host threads can raise.
#pragma once

#include "aether/chunk/Copy.h"

namespace aether {

// One pointer, passed to kernels by value.
class DeviceFlagView {
public:
    constexpr DeviceFlagView() = default;
    AETHER_HD_ constexpr explicit DeviceFlagView(uint32_t* word) : word_(word) {}

    AETHER_HD_ void set() const
    {
#ifdef __CUDA_ARCH__
        atomicOr(word_, 1U);
#else
        __atomic_fetch_or(word_, 1U, __ATOMIC_RELAXED);
#endif
    }

private:
    uint32_t* word_ = nullptr;
};

namespace detail {
inline namespace AETHER_MODE_ {

// 32 bits on a device, which start at zero. Reading and clearing them blocks.
class DeviceWord {
public:
    explicit DeviceWord(Device device) : word_(Chunk::allocate(device, sizeof(uint32_t))) { clear(); }

    uint32_t* data() const { return reinterpret_cast<uint32_t*>(word_.data()); }

    uint32_t read() const
    {
        uint32_t value = 0;
        const aether_view to = viewOf(&value, kDLCPU), from = viewOf(data(), word_.device());
        check(aether_view_copy(&to, &from, defaultStream(), kBlocking));
        return value;
    }

    void clear() { check(aether_chunk_fill(word_.handle(), "", 1, defaultStream(), kBlocking)); }

private:
    static aether_view viewOf(uint32_t* word, Device device)
    {
        return {word, AETHER_U32, detail::toC(device), 0, 0, {}, {}, {}};
    }

    Chunk word_;
};

} // namespace AETHER_MODE_
} // namespace detail

inline namespace AETHER_MODE_ {

// It starts clear. Its views stay valid when it is moved.
class DeviceFlag {
public:
    DeviceFlag() : word_(detail::kDefaultDevice) {}
    explicit DeviceFlag(Device device) : word_(device) {}

    DeviceFlagView deviceView() const { return DeviceFlagView(word_.data()); }
    bool isSet() const { return word_.read() != 0; }
    void clear() { word_.clear(); }

    // If the flag is set, clears it and throws.
    void checkAndClear(const std::string& context)
    {
        if (!isSet()) return;
        clear();
        err::fail(context, "DeviceFlag", sizeof(uint32_t), "device flag was set");
    }

private:
    detail::DeviceWord word_;
};

} // namespace AETHER_MODE_
} // namespace aether
