// The constants of the exponentials and logarithms. Each pair is the nearest double and the nearest to what remains;
// `bc -l` gives the digits as l(2), l(10) and their reciprocals.
#pragma once

#include "aether/backend/cpu/simd/math/PacketMathCore.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

inline constexpr Pair<double> kLn2{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
inline constexpr Pair<double> kLn10{0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53};
inline constexpr Pair<double> kLog2OfE{0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56};
inline constexpr Pair<double> kLog10OfE{0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};

// ln 2 again, with a head of only 42 bits, whose product with an exponent is exact.
inline constexpr double kLn2Head = 0x1.62e42fefa38p-1;
inline constexpr double kLn2Tail = 0x1.ef35793c7673p-45;

// The doubles nearest to 1/3 and 1/5 are off by a factor of 1 - 2^-54 and 1 + 2^-54.
inline constexpr Pair<double> kThird{1.0 / 3, 0x1p-54 / 3};
inline constexpr Pair<double> kFifth{1.0 / 5, -0x1p-54 / 5};

// exp(r) from r^2 to r^13, and from r^3 to r^14, for |r| up to ln(2) / 2. The next terms are below 2^-57 and 2^-63.
inline constexpr auto kExpFromSquare = inverseFactorials<12>(2, 1, 1);
inline constexpr auto kExpFromCube = inverseFactorials<12>(3, 1, 1);

// atanh(s) / s from s^2 to s^20, and from s^6 to s^24, for |s| up to 0.172. The next terms are below 2^-60 and 2^-70.
inline constexpr auto kAtanhFromThird = inverseOdds<10>(3);
inline constexpr auto kAtanhFromSeventh = inverseOdds<10>(7);

} // namespace AETHER_ISA_
} // namespace aether::detail::wide
