// Where a loop runs, and what it needs there. src/engine/loops.rs has the rule.
#pragma once

#include "aether/chunk/Chunk.h"
#include "aether/detail/When.h"

namespace aether::detail {
inline namespace AETHER_LOOPS_ {

#ifdef AETHER_KERNELS_
inline constexpr bool kHasKernels = true;
#else
inline constexpr bool kHasKernels = false;
#endif

// Whether a kernel can call a body. Ours say so themselves.
template <class Body> constexpr bool hasKernel()
{
#if defined(AETHER_KERNELS_) && defined(__CUDACC_EXTENDED_LAMBDA__)
    static_assert(!__nv_is_extended_device_lambda_closure_type(Body),
                  "write the body as AETHER_LAMBDA, for both sides");
    constexpr bool isAetherLambda = __nv_is_extended_host_device_lambda_closure_type(Body);
#else
    constexpr bool isAetherLambda = false;
#endif
    return kHasKernels && (isAetherLambda || requires { requires Body::isForKernels; });
}

// Whether an AETHER_LAMBDA has captured an expression that a kernel cannot read. To the host's compiler, nvcc shows
// it as a template of two or three flags, two types, and then the types of what it captures.
template <class Body> inline constexpr bool kCapturesReference = false;
#ifdef AETHER_KERNELS_
template <template <bool, bool, class, class, class...> class Closure, bool A, bool B, class Tag, class F, class... C>
inline constexpr bool kCapturesReference<Closure<A, B, Tag, F, C...>> = (kRefers<Bare<C>> || ...);
template <template <bool, bool, bool, class, class, class...> class Closure, bool A, bool B, bool N, class Tag, class F,
          class... C>
inline constexpr bool kCapturesReference<Closure<A, B, N, Tag, F, C...>> = (kRefers<Bare<C>> || ...);
#endif

// The devices of a loop's operands, as far as they decide: pageable memory, pinned memory, and two others. A GPU cannot
// reach them all if there are more.
class Devices {
public:
    AETHER_INLINE_ void add(Device device)
    {
        if (device.is_cpu())
            hasPageable_ = true;
        else if (device.is_cuda_host())
            hasPinned_ = true;
        else if (!first_.is_cuda() || first_ == device)
            first_ = device;
        else if (!second_.is_cuda())
            second_ = device;
    }

    // The CPU, which is then free to start, or a GPU.
    Device place(bool kernel, When when) const
    {
        if (!hasPinned_ && first_.is_cpu() && when.stream == defaultStream()) return {};
        return ask(*this, kernel, when);
    }

private:
    [[gnu::noinline]] static Device ask(Devices devices, bool kernel, When when)
    {
        aether_device list[4] = {};
        size_t count = 0;
        for (const Device other : {devices.first_, devices.second_})
            if (!other.is_cpu()) list[count++] = toC(other);
        if (devices.hasPageable_) list[count++] = toC(Device{});
        if (devices.hasPinned_) list[count++] = toC(Device(kDLCUDAHost));
        aether_device chosen{};
        detail::checkPlain(aether_loop_place(list, count, kernel, when.stream, when.flags, &chosen), "a loop");
        return fromC(chosen);
    }

    bool hasPageable_ = false;
    bool hasPinned_ = false;
    // The CPU stands for none.
    Device first_;
    Device second_;
};

// Memory for the work of one call. If that is queued, it is in the order of its stream, which must be that GPU's.
inline Chunk scratchOn(Device place, size_t bytes, When when)
{
    if (place.is_cpu() || when.flags == kBlocking) return Chunk::allocate(place, bytes);
    return Chunk::allocate(place, bytes, static_cast<Stream>(when.stream));
}

#ifdef AETHER_KERNELS_
inline void download(void* to, const Chunk& from, When when)
{
    const auto bytes = static_cast<int64_t>(from.size());
    const aether_dtype byte{kDLUInt, 8, 1};
    const auto dst = detail::get<aether_view>(aether_view_make, to, byte, toC(Device{}), 1, &bytes, nullptr);
    const auto src =
        detail::get<aether_view>(aether_view_make, from.data(), byte, toC(from.device()), 1, &bytes, nullptr);
    detail::check(aether_view_copy(&dst, &src, when.stream, when.flags));
}

// Calls `start(stream)`, which launches a kernel on that GPU.
template <class Start> void launchOn(Device gpu, When when, const Start& start)
{
    struct Launch {
        const Start& start;
        cudaError_t error;
    } launch{start, cudaSuccess};
    const aether_launcher launcher = [](void* context, aether_stream stream) {
        Launch& own = *static_cast<Launch*>(context);
        own.error = own.start(static_cast<cudaStream_t>(stream));
    };
    detail::check(aether_loop_launch(gpu.id(), launcher, &launch, when.stream, when.flags));
    if (launch.error != cudaSuccess) err::checkCuda(launch.error, "a loop's kernel", err::device_label(gpu), 0);
}

// Unlike <<< >>>, this returns its own error, and not one that the program has yet to look at.
template <class... Parameters>
void launchKernel(Device gpu, When when, void (*kernel)(Parameters...), size_t blocks, unsigned threads,
                  std::type_identity_t<Parameters>... arguments)
{
    void* addresses[] = {&arguments...};
    detail::launchOn(gpu, when, [&](cudaStream_t stream) {
        return cudaLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(static_cast<unsigned>(blocks)),
                                dim3(threads), addresses, 0, stream);
    });
}
#endif

} // namespace AETHER_LOOPS_
} // namespace aether::detail
