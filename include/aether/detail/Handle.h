// Owning and calling the C API, in the build mode of the including file.
#pragma once

#include "aether/err/Error.h"

#include <memory>

namespace aether {

#ifdef AETHER_HAS_CUDA
using Stream = cudaStream_t;
#else
using Stream = void*;
#endif

namespace detail {

// A std::unique_ptr with a fixed deleter. Each of those would add a hundredth to the time that aether.h takes to
// compile.
template <class T, auto Free> class Handle {
public:
    Handle() = default;
    explicit Handle(T* owned) : owned_(owned) {}
    Handle(Handle&& other) noexcept : owned_(other.release()) {}
    Handle& operator=(Handle&& other) noexcept
    {
        reset(other.release());
        return *this;
    }
    ~Handle() { reset(); }

    T* get() const { return owned_; }
    explicit operator bool() const { return owned_ != nullptr; }
    T* release() { return std::exchange(owned_, nullptr); }

    void reset(T* owned = nullptr)
    {
        if (T* const before = std::exchange(owned_, owned)) Free(before);
    }

private:
    T* owned_ = nullptr;
};

// The output of a C function, which is its last argument.
template <class Out, class Function, class... Args> Out get(Function function, Args... args)
{
    Out out;
    detail::check(function(args..., &out));
    return out;
}

inline namespace AETHER_MODE_ {

#ifdef AETHER_HAS_CUDA
inline constexpr aether_flags kBlocking = AETHER_BLOCKING, kAsync = AETHER_ASYNC;
inline constexpr Device kHost{kDLCUDAHost}, kDefaultDevice{kDLCUDA};
#else
// CPP mode never opens the driver, even on a machine with a GPU.
inline constexpr aether_flags kBlocking = AETHER_HOST_ONLY, kAsync = AETHER_HOST_ONLY | AETHER_ASYNC;
inline constexpr Device kHost{kDLCPU}, kDefaultDevice{kDLCPU};
#endif

// A null stream follows the including file's own setting.
inline aether_stream toC([[maybe_unused]] Stream stream)
{
#if !defined(AETHER_HAS_CUDA)
    return nullptr;
#elif defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
    return stream == nullptr ? cudaStreamPerThread : stream;
#else
    return stream;
#endif
}

inline aether_stream defaultStream() { return toC(Stream{}); }

// The original's blocking calls between host kinds make no CUDA call, and so wait for no stream.
inline aether_flags blockingFor(Device a, Device b)
{
    return a.is_cuda() || b.is_cuda() ? kBlocking : AETHER_HOST_ONLY;
}

} // namespace AETHER_MODE_
} // namespace detail
} // namespace aether
