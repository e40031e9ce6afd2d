// The number type that the vector kernels are written in: W floats or doubles, or one, in a register.
//
// A kernel gives the same bits at every width and under every contraction setting, because `a * b` is always rounded
// by itself here, and only mulAdd fuses. A comparison gives a mask: all bits set in the lanes where it holds.
#pragma once

#include "aether/backend/cpu/simd/Packet.h"

#if defined(__FMA__) || defined(__AVX512F__) || defined(__FP_FAST_FMA) || defined(__ARM_FEATURE_FMA)
#define AETHER_HAS_FMA_ 1
#else
#define AETHER_HAS_FMA_ 0
#endif

// The kernels sit in an inline namespace of this name, so that files with different -m flags keep their own.
#if defined(__AVX512F__)
#define AETHER_ISA_ avx512
#elif defined(__AVX2__) && AETHER_HAS_FMA_
#define AETHER_ISA_ avx2_fma
#elif defined(__AVX2__)
#define AETHER_ISA_ avx2
#elif AETHER_HAS_FMA_
#define AETHER_ISA_ baseline_fma
#elif defined(__AVX__)
#define AETHER_ISA_ avx
#else
#define AETHER_ISA_ baseline
#endif

// GCC needs to be told the instruction where clang finds it in a loop over lanes.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__CUDACC__)
#define AETHER_X86_BUILTINS_ 1
#else
#define AETHER_X86_BUILTINS_ 0
#endif

// Clang has no macro that reveals -fassociative-math, but it can be told to ignore the flag.
#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(precise, on, push)
#endif

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

// The largest Wide.
inline constexpr size_t kRegisterBytes = simd::RegisterBytes > 16 ? simd::RegisterBytes : 16;

template <class T, size_t W> using Vector = typename PacketStorage<T, W>::Register;

template <class T, size_t W> struct Wide {
    using Scalar = T;
    using Word = If<sizeof(T) == 8, uint64_t, uint32_t>;
    using Register = Vector<T, W>;
    using Bits = Vector<Word, W>;
    static constexpr size_t width = W;
    static constexpr int kFractionBits = sizeof(T) == 8 ? 52 : 23;
    static constexpr Word kSignBit = Word{1} << (8 * sizeof(T) - 1);
    static constexpr Word kFractionMask = (Word{1} << kFractionBits) - 1;

    Register reg;

    Wide(Register lanes) : reg(lanes) {}
    Wide(T value)
        requires(W > 1)
        : reg(simd::Packet<T, W>::broadcast(value).value())
    {
    }

    static Wide fromBits(Bits bits) { return __builtin_bit_cast(Register, bits); }
    Bits bits() const { return __builtin_bit_cast(Bits, reg); }
    simd::Packet<T, W> packet() const { return simd::Packet<T, W>(reg); }

    // The same value, which the optimiser can neither fuse with nor reassociate into what uses it.
    Wide pinned() const
    {
        Register lanes = reg;
#if defined(__AVX512VL__)
        __asm__("" : "+v"(lanes));
#elif defined(__aarch64__)
        __asm__("" : "+w"(lanes));
#else
        AETHER_FP_BARRIER(lanes);
#endif
        return lanes;
    }

    friend Wide operator+(Wide a, Wide b) { return a.reg + b.reg; }
    friend Wide operator-(Wide a, Wide b) { return a.reg - b.reg; }
    friend Wide operator*(Wide a, Wide b) { return AETHER_HAS_FMA_ ? Wide(a.reg * b.reg).pinned() : a.reg * b.reg; }
    friend Wide operator/(Wide a, Wide b) { return a.reg / b.reg; }
    Wide operator-() const { return -reg; }

    // a * b + c, rounded once if the target can.
    friend Wide mulAdd(Wide a, Wide b, Wide c)
    {
        if constexpr (AETHER_HAS_FMA_)
            return fused(a.reg, b.reg, c.reg);
        else
            return a * b + c;
    }

    friend Bits operator<(Wide a, Wide b) { return maskOf(a.reg < b.reg); }
    friend Bits operator>(Wide a, Wide b) { return maskOf(a.reg > b.reg); }
    friend Bits operator<=(Wide a, Wide b) { return maskOf(a.reg <= b.reg); }
    friend Bits operator>=(Wide a, Wide b) { return maskOf(a.reg >= b.reg); }
    friend Bits equal(Wide a, Wide b) { return maskOf(a.reg == b.reg); }
    friend Bits isNan(Wide x) { return maskOf(x.reg != x.reg); }
    friend Wide select(Bits mask, Wide ifSet, Wide ifClear)
    {
        return fromBits((mask & ifSet.bits()) | (~mask & ifClear.bits()));
    }

    // A NaN in `x` stays.
    friend Wide atMost(Wide x, Wide limit) { return limit.reg < x.reg ? limit.reg : x.reg; }
    friend Wide atLeast(Wide x, Wide limit) { return limit.reg > x.reg ? limit.reg : x.reg; }

    friend Wide abs(Wide x) { return fromBits(x.bits() & ~kSignBit); }
    // Negates the lanes where `flips` has the sign bit.
    friend Wide flipSign(Wide x, Bits flips) { return fromBits(x.bits() ^ (flips & kSignBit)); }
    friend Wide copysign(Wide magnitude, Wide sign) { return flipSign(abs(magnitude), sign.bits()); }

    // On x86-64 this names the instruction, since the compiler would otherwise keep errno, lane by lane.
    friend Wide sqrt(Wide x)
    {
#if defined(__x86_64__) && !defined(__CUDACC__)
#ifdef __AVX__
#define AETHER_ROOT_(suffix) __asm__("vsqrt" suffix " %0, %0" : "+x"(x.reg))
#else
#define AETHER_ROOT_(suffix) __asm__("sqrt" suffix " %0, %0" : "+x"(x.reg))
#endif
        if constexpr (W > 1) {
            if constexpr (sizeof(T) == 8)
                AETHER_ROOT_("pd");
            else
                AETHER_ROOT_("ps");
            return x;
        }
#undef AETHER_ROOT_
#endif
        return lanewise([](T lane) { return static_cast<T>(__builtin_sqrt(lane)); }, x.reg);
    }

private:
    template <class Flags> static Bits maskOf(Flags flags)
    {
        if constexpr (W == 1)
            return Word{0} - flags;
        else
            return __builtin_bit_cast(Bits, flags);
    }

    template <class Function, class... Rest> static Register lanewise(Function function, Register first, Rest... rest)
    {
        if constexpr (W == 1) {
            return function(first, rest...);
        } else {
            for (size_t k = 0; k < W; ++k) first[k] = function(first[k], rest[k]...);
            return first;
        }
    }

    static T fusedLane(T a, T b, T c)
    {
        if constexpr (sizeof(T) == 8)
            return __builtin_fma(a, b, c);
        else
            return __builtin_fmaf(a, b, c);
    }

    static Register fused(Register a, Register b, Register c)
    {
        [[maybe_unused]] constexpr size_t doubles = sizeof(T) == 8 ? W : 0;
        [[maybe_unused]] constexpr size_t floats = sizeof(T) == 4 ? W : 0;
#if AETHER_X86_BUILTINS_ && defined(__FMA__)
        if constexpr (doubles == 2) return __builtin_ia32_vfmaddpd(a, b, c);
        if constexpr (doubles == 4) return __builtin_ia32_vfmaddpd256(a, b, c);
        if constexpr (floats == 4) return __builtin_ia32_vfmaddps(a, b, c);
        if constexpr (floats == 8) return __builtin_ia32_vfmaddps256(a, b, c);
#endif
#if AETHER_X86_BUILTINS_ && defined(__AVX512F__)
        [[maybe_unused]] constexpr int currentRounding = 4;
        if constexpr (doubles == 8) return __builtin_ia32_vfmaddpd512_mask(a, b, c, 0xff, currentRounding);
        if constexpr (floats == 16) return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, currentRounding);
#endif
        return lanewise([](T x, T y, T z) { return fusedLane(x, y, z); }, a, b, c);
    }
};

// An integer that fits in the fraction bits, as a number: it is placed under the exponent of 2^52, or of 2^23.
template <class V> V fromInteger(typename V::Bits integer)
{
    const V anchor = static_cast<typename V::Scalar>(V::kFractionMask + 1);
    return (V::fromBits(integer | anchor.bits()) - anchor).pinned();
}

// A positive normal number as mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
template <class V> struct Decomposed {
    V mantissa;
    V exponent;
};

template <class V> Decomposed<V> decompose(V x)
{
    using T = typename V::Scalar;
    const auto lowest = V(static_cast<T>(0.70710678118654752)).bits();
    const auto one = V(T{1}).bits();
    const auto shifted = x.bits() + (one - lowest);
    const V mantissa = V::fromBits((shifted & V::kFractionMask) + lowest);
    return {mantissa, fromInteger<V>(shifted >> V::kFractionBits) - fromInteger<V>(one >> V::kFractionBits)};
}

// The product of the low 32 bits of each 64-bit lane and a factor.
template <class Words> Words multiplyLow(Words words, uint32_t factor)
{
#if AETHER_X86_BUILTINS_
    if constexpr (sizeof(Words) > 8) {
        using Halves = Vector<int, sizeof(Words) / 4>;
        const auto a = __builtin_bit_cast(Halves, words);
        const auto b = __builtin_bit_cast(Halves, Words{} + factor);
        if constexpr (sizeof(Words) == 16) return __builtin_bit_cast(Words, __builtin_ia32_pmuludq128(a, b));
#ifdef __AVX2__
        if constexpr (sizeof(Words) == 32) return __builtin_bit_cast(Words, __builtin_ia32_pmuludq256(a, b));
#endif
#ifdef __AVX512F__
        if constexpr (sizeof(Words) == 64)
            return __builtin_bit_cast(Words, __builtin_ia32_pmuludq512_mask(a, b, Vector<long long, 8>{}, 0xff));
#endif
    }
#endif
    return (words & 0xFFFFFFFF) * factor;
}

} // namespace AETHER_ISA_
} // namespace aether::detail::wide

#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(pop)
#endif
