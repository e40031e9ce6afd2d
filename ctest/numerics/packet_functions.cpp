// CMake builds this for each instruction set, with contraction on.
#define AETHER_HOST_VECTOR_MATH
#include "packet_functions.h"

#include <aether/backend/cpu/simd/math/PacketMath.h>
#include <aether/math/math.h>

using namespace aether;

namespace {

template <size_t W, class Function> void packetLoop(const double* x, const double* y, double* out, size_t count)
{
    using Pack = simd::Packet<double, W>;
    for (size_t k = 0; k < count; k += W) Pack::store(out + k, Function{}(Pack::load(x + k), Pack::load(y + k)));
}

// The first part is vectorised, and the last three elements are left to the remainder.
template <class Function> void scalarLoop(const double* x, const double* y, double* __restrict out, size_t count)
{
    for (size_t k = 0; k < count - 3; ++k) out[k] = Function{}(x[k], y[k]);
    for (size_t k = count - 3; k < count; ++k) out[k] = Function{}(x[k], y[k]);
}

template <class OfPackets> PacketFunction entry(const char* name, OfPackets /*function*/, Loop scalars = nullptr)
{
    constexpr size_t preferred = simd::PreferredWidth<double>;
    return {name, {packetLoop<preferred, OfPackets>, packetLoop<1, OfPackets>, packetLoop<16, OfPackets>}, scalars};
}

template <class OfScalars> Loop loopOver(OfScalars /*function*/) { return scalarLoop<OfScalars>; }

template <bool Sine>
constexpr auto halfOfSinCos = [](auto x, auto other) {
    simd::packetSinCos(x, Sine ? &x : &other, Sine ? &other : &x);
    return x;
};

} // namespace

#define UNARY(name, Name)                                                                                              \
    entry(                                                                                                             \
        #name, [](auto x, auto) { return simd::packet##Name(x); },                                                     \
        loopOver([](double x, double) { return math::name(x); }))
#define BINARY(name, Name)                                                                                             \
    entry(                                                                                                             \
        #name, [](auto x, auto y) { return simd::packet##Name(x, y); },                                                \
        loopOver([](double x, double y) { return math::name(x, y); }))

const std::vector<PacketFunction>& packetFunctions()
{
    static const std::vector<PacketFunction> functions{
        UNARY(exp, Exp),
        UNARY(exp2, Exp2),
        UNARY(exp10, Exp10),
        UNARY(expm1, Expm1),
        UNARY(log, Log),
        UNARY(log2, Log2),
        UNARY(log10, Log10),
        UNARY(log1p, Log1p),
        UNARY(sin, Sin),
        UNARY(cos, Cos),
        UNARY(tan, Tan),
        UNARY(asin, Asin),
        UNARY(acos, Acos),
        UNARY(atan, Atan),
        UNARY(sinh, Sinh),
        UNARY(cosh, Cosh),
        UNARY(tanh, Tanh),
        UNARY(asinh, Asinh),
        UNARY(acosh, Acosh),
        UNARY(atanh, Atanh),
        UNARY(cbrt, Cbrt),
        UNARY(rsqrt, Rsqrt),
        BINARY(pow, Pow),
        BINARY(atan2, Atan2),
        BINARY(hypot, Hypot),
        UNARY(sqrt, Sqrt),
        UNARY(abs, Abs),
        UNARY(floor, Floor),
        UNARY(ceil, Ceil),
        UNARY(trunc, Trunc),
        UNARY(round, Round),
        UNARY(rint, Rint),
        BINARY(copysign, Copysign),
        BINARY(fmax, Fmax),
        BINARY(fmin, Fmin),
        BINARY(fdim, Fdim),
        entry("sincos_sine", halfOfSinCos<true>),
        entry("sincos_cosine", halfOfSinCos<false>),
        entry("fma", [](auto x, auto y) { return simd::packetFma(x, y, -x); })};
    return functions;
}

bool targetHasFma()
{
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    return true;
#else
    return false;
#endif
}
