// Width values in one register. Every power-of-two width exists on every target; the compiler splits what is too wide.
#pragma once

#include "aether/backend/cpu/simd/PacketMask.h"

namespace aether {
namespace detail {

// The storage of a packet. `reg_` converts to and from the matching intrinsic type, such as __m256d.
template <class T, size_t Width> struct PacketStorage {
    // NOLINTBEGIN(modernize-use-using): an alias would drop the attributes.
    typedef T Register __attribute__((vector_size(Width * sizeof(T))));
    typedef T Unaligned __attribute__((vector_size(Width * sizeof(T)), aligned(sizeof(T))));
    // NOLINTEND(modernize-use-using)
    Register reg_;

    Register& value() { return reg_; }
    const Register& value() const { return reg_; }
};

template <class T> struct PacketStorage<T, 1> {
    using Register = T;
    using Unaligned = T;
    T val_;

    T& value() { return val_; }
    const T& value() const { return val_; }
};

} // namespace detail

namespace simd {

// No alignment is needed. A masked access never touches the memory of a clear lane.
template <class T, size_t Width> struct Packet : detail::PacketStorage<T, Width> {
private:
    using Storage = detail::PacketStorage<T, Width>;
    using Register = typename Storage::Register;
    static constexpr size_t kBytes = Width * sizeof(T);

public:
    using MaskT = PacketMask<T, Width>;
    static constexpr size_t width = Width;

    Packet() = default;
    explicit Packet(const Register& value) : Storage{value} {}

    static Packet zero() { return {}; }
    static Packet broadcast(T value) { return repeat(value, detail::Below<Width>{}); }
    static Packet load(const T* from)
    {
        // A copy, since a reference to a register would claim its alignment.
        const Register value = *reinterpret_cast<const typename Storage::Unaligned*>(from);
        return Packet(value);
    }
    static void store(T* to, const Packet& packet)
    {
        *reinterpret_cast<typename Storage::Unaligned*>(to) = packet.value();
    }

    // Clear lanes are zero.
    static Packet maskLoad(const T* from, MaskT mask)
    {
        if (mask.isAllTrue()) return load(from);
        T lanes[Width] = {};
        copyLanes(lanes, from, mask);
        return load(lanes);
    }

    static void maskStore(T* to, MaskT mask, const Packet& packet)
    {
        if (mask.isAllTrue()) return store(to, packet);
        T lanes[Width];
        store(lanes, packet);
        copyLanes(to, lanes, mask);
    }

    friend Packet operator+(const Packet& a, const Packet& b) { return Packet(Register(a.value() + b.value())); }
    friend Packet operator-(const Packet& a, const Packet& b) { return Packet(Register(a.value() - b.value())); }
    friend Packet operator*(const Packet& a, const Packet& b) { return Packet(Register(a.value() * b.value())); }
    friend Packet operator/(const Packet& a, const Packet& b) { return Packet(Register(a.value() / b.value())); }
    Packet operator-() const { return Packet(Register(-this->value())); }

    // Rounds once where the packet is a register of an instruction set with fused multiply-add.
    friend Packet fmadd(const Packet& a, const Packet& b, const Packet& c)
    {
        if constexpr (detail::Real<T> && kFuses)
            return fused(a, b, c, detail::Below<Width>{});
        else
            return a * b + c;
    }

    friend Packet select(MaskT mask, const Packet& ifSet, const Packet& ifClear)
    {
        if constexpr (Width == 1)
            return mask.mask_ ? ifSet : ifClear;
        else
            return blend(mask, ifSet, ifClear, detail::Below<Width>{});
    }

    // A comparison with NaN is false.
    friend MaskT cmpGe(const Packet& a, const Packet& b) { return maskOf(a.value() >= b.value()); }
    friend MaskT cmpGt(const Packet& a, const Packet& b) { return maskOf(a.value() > b.value()); }
    friend MaskT cmpLt(const Packet& a, const Packet& b) { return maskOf(a.value() < b.value()); }

private:
#if defined(__AVX512F__) && defined(__FMA__)
    static constexpr bool kFuses = kBytes == 64 || kBytes == 32;
#elif defined(__AVX512F__)
    static constexpr bool kFuses = kBytes == 64;
#elif defined(__FMA__)
    static constexpr bool kFuses = kBytes == 32;
#else
    static constexpr bool kFuses = false;
#endif

    template <size_t... Ks> static Packet repeat(T value, detail::Indices<Ks...> /*lanes*/)
    {
        return Packet(Register{(static_cast<void>(Ks), value)...});
    }

    // Out of line, which keeps a rare partial packet out of the hot loop, and its bounds from worrying the compiler.
    __attribute__((noinline)) static void copyLanes(T* to, const T* from, MaskT mask)
    {
        for (size_t k = 0; k < Width; ++k)
            if (mask.lane(k)) to[k] = from[k];
    }

    template <size_t... Ks>
    static Packet fused(const Packet& a, const Packet& b, const Packet& c, detail::Indices<Ks...> /*lanes*/)
    {
        if constexpr (sizeof(T) == 8)
            return Packet(Register{__builtin_fma(a.reg_[Ks], b.reg_[Ks], c.reg_[Ks])...});
        else
            return Packet(Register{__builtin_fmaf(a.reg_[Ks], b.reg_[Ks], c.reg_[Ks])...});
    }

    template <size_t... Ks>
    static Packet blend(MaskT mask, const Packet& ifSet, const Packet& ifClear, detail::Indices<Ks...> /*lanes*/)
    {
        using Flags = decltype(ifSet.reg_ < ifClear.reg_);
        using Flag = detail::Bare<decltype(Flags{}[0])>;
        if constexpr (Width < 8 * sizeof(Flag)) {
            const Flags chosen = Flags{static_cast<Flag>(Flag{1} << Ks)...} & static_cast<Flag>(mask.mask_);
            return Packet(Register(chosen != 0 ? ifSet.reg_ : ifClear.reg_));
        } else {
            return Packet(Register{(mask.lane(Ks) ? ifSet.reg_[Ks] : ifClear.reg_[Ks])...});
        }
    }

    // Compilers do not find the one instruction that gathers the lanes' signs.
    template <class Flags> static MaskT maskOf(const Flags& flags)
    {
        const auto mask = [](auto bits) { return MaskT(static_cast<typename MaskT::StorageT>(bits)); };
        if constexpr (Width == 1) {
            return mask(flags);
#if defined(__SSE2__) && !defined(__CUDACC__)
        } else if constexpr (detail::Real<T> && kBytes == 16) {
            if constexpr (sizeof(T) == 8)
                return mask(__builtin_ia32_movmskpd(reinterpret_cast<Register>(flags)));
            else
                return mask(__builtin_ia32_movmskps(reinterpret_cast<Register>(flags)));
#endif
#if defined(__AVX__) && !defined(__CUDACC__)
        } else if constexpr (detail::Real<T> && kBytes == 32) {
            if constexpr (sizeof(T) == 8)
                return mask(__builtin_ia32_movmskpd256(reinterpret_cast<Register>(flags)));
            else
                return mask(__builtin_ia32_movmskps256(reinterpret_cast<Register>(flags)));
#endif
#if defined(__AVX512F__) && !defined(__CUDACC__)
        } else if constexpr (detail::Real<T> && kBytes == 64) {
            // A set lane has every bit, which as a number is NaN.
            constexpr int unordered = 3, currentRounding = 4;
            const auto lanes = reinterpret_cast<Register>(flags);
            if constexpr (sizeof(T) == 8)
                return mask(__builtin_ia32_cmppd512_mask(lanes, lanes, unordered, 0xff, currentRounding));
            else
                return mask(__builtin_ia32_cmpps512_mask(lanes, lanes, unordered, 0xffff, currentRounding));
#endif
        } else {
            uint64_t bits = 0;
            for (size_t k = 0; k < Width; ++k) bits |= static_cast<uint64_t>(flags[k] & 1) << k;
            return mask(bits);
        }
    }
};

} // namespace simd
} // namespace aether
