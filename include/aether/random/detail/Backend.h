// The uniform and the normal number of one block. NVRTC can parse this, and the kernel generator hawk includes it by
// this name, so the path and the signatures from uniformDoubleFromWord on stay.
#pragma once

#include "aether/index/Offset.h"
#include "aether/math/math.h"
#include "aether/random/detail/Philox.h"

#ifndef __CUDACC_RTC__
#include "aether/random/detail/HostVariates.h"
#endif

namespace aether::random::detail {

AETHER_HD_ inline Block<uint32_t> blockAt(uint64_t key, offset_t sample, uint64_t counter)
{
    return detail::blockOf<uint32_t>(key, static_cast<uint64_t>(sample), counter);
}

// Exact, and never 0 or 1. A double has only 32 random bits.
AETHER_INLINE_ double uniformDoubleFromWord(uint32_t word) { return (static_cast<double>(word) + 0.5) * 0x1p-32; }
AETHER_INLINE_ float uniformFloatFromWord(uint32_t word) { return (static_cast<float>(word >> 9) + 0.5F) * 0x1p-23F; }

template <aether::detail::Real R> AETHER_INLINE_ R uniform01(uint64_t key, offset_t sample, uint64_t counter)
{
    const uint32_t word = detail::blockAt(key, sample, counter).w0;
    if constexpr (sizeof(R) == 8)
        return uniformDoubleFromWord(word);
    else
        return uniformFloatFromWord(word);
}

// Box and Muller's sqrt(-2 log p) * sin(angle).
template <aether::detail::Real R> AETHER_HD_ inline R normalOf(uint64_t key, uint64_t sample, uint64_t counter)
{
#ifdef __CUDA_ARCH__
    // sinpi takes half turns, and needs no stack for a reduction.
    const Block<uint32_t> block = detail::blockOf<uint32_t>(key, sample, counter);
    if constexpr (sizeof(R) == 8) {
        const R p = static_cast<R>(block.w0 ^ (uint64_t{block.w1} << 21)) * 0x1p-53 + 0x1p-54;
        const R halfTurns = static_cast<R>(block.w2 ^ (uint64_t{block.w3} << 21)) * 0x1p-52 + 0x1p-53;
        return math::sqrt(-2 * math::log(p)) * ::sinpi(halfTurns);
    } else {
        const R halfTurns = static_cast<R>(block.w1) * 0x1p-31F + 0x1p-32F;
        return math::sqrt(-2 * math::log(uniformFloatFromWord(block.w0))) * ::sinpif(halfTurns);
    }
#else
    return aether::detail::wide::normalsFrom<R, 1, uint64_t>(key, sample, counter);
#endif
}

template <aether::detail::Real R> AETHER_HD_ inline R standardNormal(uint64_t key, offset_t sample, uint64_t counter)
{
    return detail::normalOf<R>(key, static_cast<uint64_t>(sample), counter);
}

} // namespace aether::random::detail
