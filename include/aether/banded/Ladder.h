// Choosing a working type by the bits that a formula needs.
#pragma once

#include "aether/banded/Ff1.h"

namespace aether::banded {
namespace detail {

template <int Bits, class T> struct Demand : aether::detail::Type<T> {};
template <int Bits> struct Demand<Bits, BandedReal> {
    static_assert(Bits == 24 || Bits == 45 || Bits == 53, "a banded working type has 24, 45 or 53 bits");
    using type = aether::detail::If<Bits == 24, Ff1, aether::detail::If<Bits == 45, Ff2, Band>>;
};

} // namespace detail

// Ff1, Ff2 or Band for BandedReal, and any other T itself.
template <int Bits, class T> using BandedDemandT = typename detail::Demand<Bits, T>::type;

} // namespace aether::banded
