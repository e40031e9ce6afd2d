// Calling a body for each sample, on the host or in a kernel.
#pragma once

#include "aether/loop/SampleRange.h"
#include "aether/loop/detail/Place.h"
#include "aether/loop/detail/Threads.h"

namespace aether::detail {
inline namespace AETHER_LOOPS_ {

// A body takes a SampleIndex, or else a plain index.
template <class Body>
concept TakesSample = std::is_invocable_v<const Body&, SampleIndex>;
template <class Body>
concept LoopBody = TakesSample<Body> || std::is_invocable_v<const Body&, offset_t>;

AETHER_EITHER_SIDE_
template <class Body> AETHER_INLINE_ decltype(auto) callAt(const Body& body, const SampleIndex& i)
{
    if constexpr (TakesSample<Body>)
        return body(i);
    else
        return body(i.global());
}

// A thread works on its own copy, where that is free. Nothing can then be taken to change what the body has captured.
template <class Body> using Local = If<std::is_trivially_copy_constructible_v<Body>, const Body, const Body&>;

// The body, for the samples that the marks pick.
template <class Body> struct Picked {
    static constexpr bool isForKernels = detail::hasKernel<Body>();
    If<isForKernels, Body, Local<Body>> body;
    Marks marks;

    AETHER_INLINE_ void operator()(const SampleIndex& i) const
    {
        if (marks.picks(i.global())) detail::callAt(body, i);
    }
};

template <class Body> struct EachOnHost {
    const Body& shared;

    AETHER_HOST_LOOP_ void run(offset_t first, offset_t end) const
    {
        Local<Body> body = shared;
        AETHER_INDEPENDENT_
        for (offset_t k = first; k < end; ++k) detail::callAt(body, {k, k});
    }
};

#ifdef AETHER_KERNELS_
inline constexpr unsigned kBlockThreads = 256;

template <class Body> __global__ void eachKernel(Body body, offset_t first, offset_t count)
{
    const offset_t k = static_cast<offset_t>(blockIdx.x) * kBlockThreads + threadIdx.x;
    if (k < count) detail::callAt(body, {first + k, static_cast<offset_t>(threadIdx.x)});
}
#endif

// `place` comes from Devices::place.
template <class Body>
void eachOn([[maybe_unused]] Device place, offset_t first, offset_t end, const Body& body, [[maybe_unused]] When when)
{
    if (first == end) return;
#ifdef AETHER_KERNELS_
    if constexpr (detail::hasKernel<Body>()) {
        const size_t blocks = (static_cast<size_t>(end - first) - 1) / kBlockThreads + 1;
        if (!place.is_cpu())
            return detail::launchKernel(place, when, eachKernel<Body>, blocks, kBlockThreads, body, first, end - first);
    }
#endif
    // A thread's part is whole vectors and cache lines.
    constexpr size_t kStep = 64;
    detail::runOnHost(EachOnHost<Body>{body}, first, end, kStep);
}

} // namespace AETHER_LOOPS_
} // namespace aether::detail
