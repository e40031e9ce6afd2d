// The functions of <cmath> for packets of doubles, at every width. They are for the host, and link nothing.
//
// A lane depends neither on its neighbours, nor on the width, nor on the compiler's contraction setting. Zeros,
// infinities and NaN follow Annex F of C; errno, the exception flags and the sign of a NaN are unspecified.
#pragma once

#include "aether/backend/cpu/simd/math/PacketArcTrig.h"
#include "aether/backend/cpu/simd/math/PacketHyperbolic.h"
#include "aether/backend/cpu/simd/math/PacketMisc.h"

namespace aether::detail::wide {
inline namespace AETHER_ISA_ {

// The kernel's number type for a packet, which may span several.
template <size_t W> struct KernelOf {
    static_assert(AETHER_IEEE_MATH_ || W == 0,
                  "packet math needs IEEE arithmetic: compile this file without -ffast-math and the flags it implies");
    using type = Wide<double, (W * sizeof(double) < kRegisterBytes ? W : kRegisterBytes / sizeof(double))>;
};

// The lanes of a packet from `first` on, as many as V has.
template <class V, size_t W> V partOf(const simd::Packet<double, W>& packet, size_t first)
{
    return simd::Packet<double, V::width>::load(reinterpret_cast<const double*>(&packet) + first).value();
}

template <class V, size_t W> void setPart(simd::Packet<double, W>& packet, size_t first, V part)
{
    simd::Packet<double, V::width>::store(reinterpret_cast<double*>(&packet) + first, part.packet());
}

template <size_t W, class Kernel, class... Packets>
[[gnu::flatten]] inline simd::Packet<double, W> apply(Kernel kernel, const Packets&... packets)
{
    using V = typename KernelOf<W>::type;
    simd::Packet<double, W> result{};
    for (size_t first = 0; first < W; first += V::width) setPart(result, first, kernel(partOf<V>(packets, first)...));
    return result;
}

} // namespace AETHER_ISA_
} // namespace aether::detail::wide

namespace aether::simd {
inline namespace AETHER_ISA_ {

// Argument-dependent lookup finds each kernel.
#define AETHER_UNARY_(name, kernel)                                                                                    \
    template <size_t W> inline Packet<double, W> name(Packet<double, W> x)                                             \
    {                                                                                                                  \
        return detail::wide::apply<W>([](auto a) { return kernel(a); }, x);                                            \
    }
#define AETHER_BINARY_(name, kernel)                                                                                   \
    template <size_t W> inline Packet<double, W> name(Packet<double, W> first, Packet<double, W> second)               \
    {                                                                                                                  \
        return detail::wide::apply<W>([](auto a, auto b) { return kernel(a, b); }, first, second);                     \
    }

// Faithful: the error is below 1 ULP for every input, so a representable result is exact.
AETHER_UNARY_(packetExp, exp)
AETHER_UNARY_(packetExp2, exp2)
AETHER_UNARY_(packetExp10, exp10)
AETHER_UNARY_(packetExpm1, expm1)
AETHER_UNARY_(packetLog, log)
AETHER_UNARY_(packetLog2, log2)
AETHER_UNARY_(packetLog10, log10)
AETHER_UNARY_(packetLog1p, log1p)
AETHER_UNARY_(packetSin, sin)
AETHER_UNARY_(packetCos, cos)
AETHER_UNARY_(packetTan, tan)
AETHER_UNARY_(packetAsin, asin)
AETHER_UNARY_(packetAcos, acos)
AETHER_UNARY_(packetAtan, atan)
AETHER_UNARY_(packetSinh, sinh)
AETHER_UNARY_(packetCosh, cosh)
AETHER_UNARY_(packetTanh, tanh)
AETHER_UNARY_(packetAsinh, asinh)
AETHER_UNARY_(packetAcosh, acosh)
AETHER_UNARY_(packetAtanh, atanh)
AETHER_UNARY_(packetCbrt, cbrt)
AETHER_UNARY_(packetRsqrt, rsqrt)
AETHER_BINARY_(packetPow, pow)
AETHER_BINARY_(packetAtan2, atan2)
AETHER_BINARY_(packetHypot, hypot)

// The bits of <cmath>.
AETHER_UNARY_(packetSqrt, sqrt)
AETHER_UNARY_(packetAbs, abs)
AETHER_UNARY_(packetFloor, floor)
AETHER_UNARY_(packetCeil, ceil)
AETHER_UNARY_(packetTrunc, trunc)
AETHER_UNARY_(packetRound, round)
AETHER_UNARY_(packetRint, rint)
AETHER_BINARY_(packetCopysign, copysign)
AETHER_BINARY_(packetFmax, fmax)
AETHER_BINARY_(packetFmin, fmin)
AETHER_BINARY_(packetFdim, fdim)

#undef AETHER_BINARY_
#undef AETHER_UNARY_

// The values of packetSin and packetCos, for the price of one.
template <size_t W>
[[gnu::flatten]] inline void packetSinCos(Packet<double, W> x, Packet<double, W>* sinOut, Packet<double, W>* cosOut)
{
    using V = typename detail::wide::KernelOf<W>::type;
    for (size_t first = 0; first < W; first += V::width) {
        const auto both = detail::wide::sincos(detail::wide::partOf<V>(x, first));
        detail::wide::setPart(*sinOut, first, both.sine);
        detail::wide::setPart(*cosOut, first, both.cosine);
    }
}

// One rounding if the target has FMA, and otherwise two.
template <size_t W> inline Packet<double, W> packetFma(Packet<double, W> a, Packet<double, W> b, Packet<double, W> c)
{
    return detail::wide::apply<W>([](auto x, auto y, auto z) { return mulAdd(x, y, z); }, a, b, c);
}

} // namespace AETHER_ISA_
} // namespace aether::simd
