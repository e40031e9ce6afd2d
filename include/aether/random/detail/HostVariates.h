// From a block to a uniform or a normal number on the host, for one sample or a packet alike. A block's words are here
// as wide as the numbers.
//
// A normal number is Box and Muller's sqrt(-2 log p) * sin(angle). The logarithm and the sine are short Taylor series
// and not the C library's, because a packet must give the bits of a single draw. They are good to a few ULP.
#pragma once

#include "aether/backend/cpu/simd/detail/Series.h"
#include "aether/random/detail/Philox.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

template <class V> using BlockFor = random::detail::Block<typename V::Bits>;

template <class V> V uniformVariate(const BlockFor<V>& block)
{
    if constexpr (sizeof(typename V::Scalar) == 8)
        return (fromInteger<V>(block.w0) + 0.5) * 0x1p-32;
    else
        return (fromInteger<V>(block.w0 >> 9) + 0.5F) * 0x1p-23F;
}

// The next terms are below the last place of T.
template <class T> inline constexpr auto kVariateAtanh = inverseOdds < sizeof(T) == 8 ? 10 : 5 > (1);
template <class T> inline constexpr auto kVariateSine = inverseFactorials < sizeof(T) == 8 ? 11 : 6 > (1, 2, -1);

// sqrt(-2 log p). With p = 2^k * m, log p is k ln 2 + 2 atanh((m - 1) / (m + 1)).
template <class V> V radiusOf(V p)
{
    using T = typename V::Scalar;
    const Decomposed<V> parts = decompose(p);
    const V s = (parts.mantissa - T{1}) / (parts.mantissa + T{1});
    const V fromMantissa = (s * T{-4}) * polynomial<kVariateAtanh<T>>(s * s);
    return sqrt(mulAdd(parts.exponent, static_cast<T>(-2 * 0.69314718055994531), fromMantissa));
}

// The sine of an angle that is given as bits: the top one counts half turns, and those below it are a fraction of one.
template <class V> V sineOfTurn(typename V::Bits turn)
{
    using T = typename V::Scalar;
    constexpr T unit = T{1} / static_cast<T>(V::kFractionMask + 1);
    const V fraction = (fromInteger<V>(turn & V::kFractionMask) + T{0.5}) * unit;
    const V angle = atMost(fraction, (T{1} - fraction).pinned()) * static_cast<T>(3.14159265358979324);
    const V sine = angle * polynomial<kVariateSine<T>>(angle * angle);
    return flipSign(sine, turn << (8 * sizeof(T) - 1 - V::kFractionBits));
}

template <class V> V normalVariate(const BlockFor<V>& block)
{
    if constexpr (sizeof(typename V::Scalar) == 8) {
        // 53 bits are one more than fromInteger takes.
        const auto bits = block.w0 ^ (block.w1 << 21);
        const V p = mulAdd(fromInteger<V>(bits >> 1), 0x1p-52, (fromInteger<V>(bits & 1) + 0.5) * 0x1p-53);
        return radiusOf(p) * sineOfTurn<V>(block.w2 ^ (block.w3 << 21));
    } else {
        return radiusOf(uniformVariate<V>(block)) * sineOfTurn<V>(block.w1 >> 8);
    }
}

// The blocks of the samples from `first` on, one for each lane of V. Sample numbers wrap as a Sample does.
template <class V, class Sample> BlockFor<V> blocksFrom(uint64_t key, size_t first, uint64_t counter)
{
    using random::detail::blockOf;
    if constexpr (V::width == 1) {
        const auto block = blockOf<uint32_t>(key, static_cast<uint64_t>(static_cast<Sample>(first)), counter);
        return {block.w0, block.w1, block.w2, block.w3};
    } else {
        // Philox needs 64-bit lanes, so a packet of floats takes two runs: the even samples, and the odd ones.
        constexpr size_t runs = 8 / sizeof(typename V::Scalar);
        constexpr uint64_t lowHalf = 0xFFFFFFFF;
        using Words = Vector<uint64_t, V::width / runs>;
        Words steps{};
        for (size_t k = 0; k < V::width / runs; ++k) steps[k] = k * runs;
        const auto run = [&](size_t start) {
            return blockOf<Words>(key, (steps + start) & (~uint64_t{0} >> (64 - 8 * sizeof(Sample))), counter);
        };
        const auto even = run(first);
        if constexpr (runs == 1) {
            return {even.w0 & lowHalf, even.w1 & lowHalf, even.w2 & lowHalf, even.w3 & lowHalf};
        } else {
            const auto odd = run(first + 1);
            const auto join = [](Words a, Words b) {
                return __builtin_bit_cast(typename V::Bits, (a & lowHalf) | b << 32);
            };
            return {join(even.w0, odd.w0), join(even.w1, odd.w1), join(even.w2, odd.w2), join(even.w3, odd.w3)};
        }
    }
}

template <class T, size_t W, class Sample>
[[gnu::flatten]] inline Vector<T, W> uniformsFrom(uint64_t key, size_t first, uint64_t counter)
{
    return uniformVariate<Wide<T, W>>(blocksFrom<Wide<T, W>, Sample>(key, first, counter)).reg;
}

template <class T, size_t W, class Sample>
[[gnu::flatten]] inline Vector<T, W> normalsFrom(uint64_t key, size_t first, uint64_t counter)
{
    return normalVariate<Wide<T, W>>(blocksFrom<Wide<T, W>, Sample>(key, first, counter)).reg;
}

} // namespace AETHER_ISA_
} // namespace aether::detail::wide
