// The source of all random bits: Philox4x32-10 (Salmon et al., 2011), a keyed permutation of four 32-bit words. Keys
// come from SplitMix64. None of it may ever change, since programs rely on their streams.
#pragma once

#include "aether/detail/Traits.h"

#ifndef __CUDACC_RTC__
#include "aether/backend/cpu/simd/detail/Wide.h"
#endif

namespace aether::random::detail {

// One output of SplitMix64.
AETHER_INLINE_ constexpr uint64_t mix(uint64_t x)
{
    x += 0x9E3779B97F4A7C15;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
}

// A Word is a uint32_t, or a vector of 64-bit lanes of which only the low halves count.
template <class Word> struct Block {
    Word w0, w1, w2, w3;
};

template <class Word> AETHER_INLINE_ auto fullProduct(Word word, uint32_t factor)
{
#ifndef __CUDACC__
    if constexpr (sizeof(Word) > sizeof(uint32_t))
        return aether::detail::wide::multiplyLow(word, factor);
    else
#endif
        return uint64_t{word} * factor;
}

template <size_t Rounds = 10, class Word>
AETHER_INLINE_ Block<Word> philox(const Block<Word>& block, uint32_t lowKey, uint32_t highKey)
{
    const auto p = detail::fullProduct(block.w0, 0xD2511F53);
    const auto q = detail::fullProduct(block.w2, 0xCD9E8D57);
    const Block<Word> next{static_cast<Word>(q >> 32) ^ (block.w1 ^ lowKey), static_cast<Word>(q),
                           static_cast<Word>(p >> 32) ^ (block.w3 ^ highKey), static_cast<Word>(p)};
    if constexpr (Rounds > 1)
        return detail::philox<Rounds - 1>(next, lowKey + 0x9E3779B9, highKey + 0xBB67AE85);
    else
        return next;
}

// The block of one sample, or one for each lane of a vector of samples.
template <class Word, class Samples> AETHER_INLINE_ Block<Word> blockOf(uint64_t key, Samples sample, uint64_t counter)
{
    const Block<Word> input{Word{} + static_cast<uint32_t>(counter), Word{} + static_cast<uint32_t>(counter >> 32),
                            static_cast<Word>(sample), static_cast<Word>(sample >> 32)};
    return detail::philox(input, static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32));
}

} // namespace aether::random::detail
