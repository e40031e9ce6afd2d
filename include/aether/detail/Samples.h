// How many samples an expression has, and the errors for a number of them that cannot be right.
#pragma once

#include "aether/detail/Operand.h"

#ifndef __CUDACC_RTC__
#include "aether/err/detail/Class.h"

#include <cstdio>
#include <cstdlib>
#endif

namespace aether::detail {

// Whether an expression may differ from sample to sample. A user's own may.
template <class E> inline constexpr bool kVaries = true;

// Whether it must not stand for its sample 0, as the original's expressions do in an Item. It must not if it has a
// reduction of a view, or a part that the original lacks.
template <class E> inline constexpr bool kNeedsSample = false;

// Whether it refers to a named leaf, and whether to one that is not a view. It must not outlive those.
template <class E> inline constexpr bool kRefers = false;
template <class E> inline constexpr bool kRefers<const E&> = true;
template <class E> inline constexpr bool kRefersToItem = false;
template <class E> inline constexpr bool kRefersToItem<const E&> = !kVaries<E>;

// The lengths of the shortest and the longest view in an expression. The default is that of one with no view.
struct SampleCounts {
    size_t fewest = dyn;
    size_t most = 0;

    AETHER_HD_ constexpr SampleCounts operator|(const SampleCounts& other) const
    {
        return {fewest < other.fewest ? fewest : other.fewest, most > other.most ? most : other.most};
    }

    AETHER_HD_ constexpr bool areAllOne() const { return fewest == 1 && most == 1; }
};

// A user's own expression is counted if it has samples().
template <class E> AETHER_HD_ constexpr SampleCounts sampleCountsOf([[maybe_unused]] const E& e)
{
    if constexpr (requires { Access::sampleCounts(e); })
        return Access::sampleCounts(e);
    else if constexpr (requires { static_cast<size_t>(e.samples()); })
        return {static_cast<size_t>(e.samples()), static_cast<size_t>(e.samples())};
    else
        return {};
}

// Throws, or prints and stops a kernel. The format is that of printf.
template <class... Counts> AETHER_COLD_ void refuseCounts(const char* format, Counts... counts)
{
#ifdef __CUDA_ARCH__
    printf(format, counts...);
    __trap();
#else
    char message[256];
    std::snprintf(message, sizeof message, format, counts...);
#ifdef __cpp_exceptions
    throw Error(message);
#else
    std::fprintf(stderr, "aether: %s\n", message);
    std::abort();
#endif
#endif
}

// For whatever takes the value of an expression with no index to say which sample is meant.
template <class E> AETHER_HD_ constexpr void requireOneSample(const E& e)
{
    const SampleCounts counts = detail::sampleCountsOf(e);
    if (counts.fewest == 0 || counts.most > 1)
        detail::refuseCounts("a view of %lu samples has no single value: pick a sample, as in v[i].norm(), or "
                             "assign to one, as in out[i] = v.norm()",
                             counts.fewest == 0 ? counts.fewest : counts.most);
}

// For a loop that reads the first `samples` samples.
template <class E> AETHER_HD_ void requireSamples(const E& e, size_t samples)
{
    const size_t fewest = detail::sampleCountsOf(e).fewest;
    if (fewest < samples)
        detail::refuseCounts("packetEval: an operand has %lu samples, and the target has %lu", fewest, samples);
}

} // namespace aether::detail
