// One bit for each lane of a packet.
#pragma once

#include "aether/backend/cpu/simd/PacketTraits.h"

namespace aether::simd {

template <class T, size_t Width = PreferredWidth<T>> struct PacketMask {
    using StorageT = detail::If<Width == 1, bool, detail::If<Width <= 32, uint32_t, uint64_t>>;

    // Bit k is lane k.
    StorageT mask_{};

    constexpr PacketMask() = default;
    constexpr explicit PacketMask(StorageT bits) : mask_(bits) {}

    static constexpr PacketMask firstN(size_t n) { return of(n >= Width ? kAll : (uint64_t{1} << n) - 1); }
    static constexpr PacketMask allTrue() { return of(kAll); }
    static constexpr PacketMask allFalse() { return {}; }

    constexpr bool anyTrue() const { return bits() != 0; }
    constexpr bool isAllTrue() const { return bits() == kAll; }
    constexpr bool lane(size_t k) const { return (bits() >> k & 1) != 0; }

    friend constexpr PacketMask operator&(PacketMask a, PacketMask b) { return of(a.bits() & b.bits()); }
    friend constexpr PacketMask operator|(PacketMask a, PacketMask b) { return of(a.bits() | b.bits()); }
    constexpr PacketMask operator~() const { return of(bits() ^ kAll); }

private:
    static constexpr uint64_t kAll = ~uint64_t{0} >> (64 - Width);
    static constexpr PacketMask of(uint64_t bits) { return PacketMask(static_cast<StorageT>(bits)); }
    constexpr uint64_t bits() const { return static_cast<uint64_t>(mask_) & kAll; }
};

} // namespace aether::simd
