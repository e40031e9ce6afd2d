// The storage of the original's banded number, which the library eagle names. Its arithmetic is not provided.
#pragma once

#include "aether/detail/Traits.h"

namespace aether::banded {

class Band {
public:
    AETHER_HD_ static constexpr Band fromBits(uint32_t hi, uint32_t lo, uint32_t tail)
    {
        Band band;
        band.hi_ = hi, band.lo_ = lo, band.tail_ = tail;
        return band;
    }

    AETHER_HD_ constexpr void toBits(uint32_t& hi, uint32_t& lo, uint32_t& tail) const
    {
        hi = hi_, lo = lo_, tail = tail_;
    }

private:
    uint32_t hi_ = 0, lo_ = 0, tail_ = 0;
};

} // namespace aether::banded
