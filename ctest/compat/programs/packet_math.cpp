// Math on packets of doubles: values, accuracy and special cases. The output is the same at any width.
#include <aether/aether.h>
#include <aether/backend/cpu/simd/math/PacketMath.h>

#include <cstdio>

using namespace aether;

constexpr std::size_t W = simd::PreferredWidth<double>;
using Pack = simd::Packet<double, W>;
using Values = std::vector<double>;
constexpr double inf = INFINITY, notANumber = NAN;

template <std::size_t Width = W, class F> static Values evaluate(F function, const Values& x, const Values& y)
{
    using P = simd::Packet<double, Width>;
    Values out(x.size());
    for (std::size_t k = 0; k < x.size(); k += Width) {
        const auto live = P::MaskT::firstN(std::min(Width, x.size() - k));
        P::maskStore(&out[k], live, function(P::maskLoad(&x[k], live), P::maskLoad(&y[k], live)));
    }
    return out;
}

static void show(const char* label, const Values& values, int digits = 11)
{
    std::printf("%s:", label);
    for (double value : values) std::isnan(value) ? std::printf(" nan") : std::printf(" %.*g", digits, value);
    std::printf("\n");
}

// Alternates between a linear sweep of [lo, hi] and the same sweep scaled towards zero or towards lo.
static Values sweep(double lo, double hi, std::uint64_t state)
{
    Values x(2001);
    for (std::size_t k = 0; k < x.size(); ++k) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        const double u = double(state >> 11) * 0x1p-53, scale = k % 2 ? 1 : std::ldexp(1.0, -int(k % 50));
        x[k] = lo < 0 ? (lo + (hi - lo) * u) * scale : lo + (hi - lo) * u * scale;
    }
    return x;
}

template <class F, class Exact> static void accuracy(const char* name, F function, Exact exact, double lo, double hi)
{
    const Values x = sweep(lo, hi, 1), y = sweep(-hi, hi, 2), wide = evaluate(function, x, y),
                 narrow = evaluate<1>(function, x, y);
    int outside = 0;
    for (std::size_t k = 0; k < x.size(); ++k) {
        const long double want = exact((long double)x[k], (long double)y[k]);
        const long double ulp = std::ldexp(1.0L, std::max(std::ilogb(want), -1022) - 52);
        outside += !(std::abs(wide[k] - want) < 1.01L * ulp) + !(std::abs(narrow[k] - want) < 1.01L * ulp);
    }
    std::printf("%s results beyond 1 ULP: %d\n", name, outside);
}

#define ONE(name) [](auto x, auto) { return simd::packet##name(x); }
#define TWO(name) [](auto x, auto y) { return simd::packet##name(x, y); }
#define EXACT(value) [](long double x, [[maybe_unused]] long double y) { return value; }
#define UNARY(name, value, lo, hi)                                                                                     \
    show(#name, evaluate(ONE(name), usual, usual)), accuracy(#name, ONE(name), EXACT(value), lo, hi)

static void transcendental()
{
    const Values usual{0.3, -0.7, 2.5, 0.0, -0.0, 1, -1, inf, -inf, notANumber};
    UNARY(Exp, std::exp(x), -740, 709);
    UNARY(Exp2, std::exp2(x), -1070, 1023);
    UNARY(Exp10, std::pow(10.0L, x), -320, 308);
    UNARY(Expm1, std::expm1(x), -40, 40);
    UNARY(Log, std::log(x), 0, 4);
    UNARY(Log2, std::log2(x), 0, 4);
    UNARY(Log10, std::log10(x), 0, 4);
    UNARY(Log1p, std::log1p(x), -1, 4);
    UNARY(Sin, std::sin(x), -1e9, 1e9);
    UNARY(Cos, std::cos(x), -1e9, 1e9);
    UNARY(Tan, std::tan(x), -1e9, 1e9);
    UNARY(Asin, std::asin(x), -1, 1);
    UNARY(Acos, std::acos(x), -1, 1);
    UNARY(Atan, std::atan(x), -50, 50);
    UNARY(Sinh, std::sinh(x), -710, 710);
    UNARY(Cosh, std::cosh(x), -710, 710);
    UNARY(Tanh, std::tanh(x), -25, 25);
    UNARY(Asinh, std::asinh(x), -1e6, 1e6);
    UNARY(Acosh, std::acosh(x), 1, 1e3);
    UNARY(Atanh, std::atanh(x), -1, 1);
    UNARY(Sqrt, std::sqrt(x), 0, 1e6);
    UNARY(Rsqrt, 1 / std::sqrt(x), 0, 1e6);
    UNARY(Cbrt, std::cbrt(x), -1e6, 1e6);
    accuracy("Pow", TWO(Pow), EXACT(std::pow(x, y)), 0.5, 60);
    accuracy("Atan2", TWO(Atan2), EXACT(std::atan2(x, y)), -9, 9);
    accuracy("Hypot", TWO(Hypot), EXACT(std::hypot(x, y)), -1e300, 1e300);

    const Values angles{0.3, -2.5, 3.141592653589793, 1e22, 1e300, -0.0, inf};
    show("SinCos, sine", evaluate(
                             [](Pack x, Pack c) {
                                 simd::packetSinCos(x, &x, &c);
                                 return x;
                             },
                             angles, angles));
    show("SinCos, cosine", evaluate(
                               [](Pack x, Pack s) {
                                   packetSinCos(x, &s, &x);
                                   return x;
                               },
                               angles, angles));
}

static void twoOperands()
{
    show("Pow", evaluate(TWO(Pow), {2.5, -2, -2, notANumber, 1, -1, -0.0, -0.0, 0.5, -inf, 10},
                         {1.5, 3, 0.5, 0, notANumber, inf, -3, 2, -inf, 3, 400}));
    show("Atan2", evaluate(TWO(Atan2), {1, 0.0, -0.0, -0.0, inf, -1, notANumber}, {-2, -0.0, -1, 0.0, -inf, inf, 1}));
    show("Hypot",
         evaluate(TWO(Hypot), {3, 3e300, 3e-300, notANumber, notANumber, -0.0}, {-4, 4e300, 4e-300, -inf, 1, 0}));
    const Values a{1, -2, notANumber, 3, notANumber, inf}, b{2, -5, 4, notANumber, notANumber, inf};
    show("Fmax", evaluate(TWO(Fmax), a, b));
    show("Fmin", evaluate(TWO(Fmin), a, b));
    show("Fdim", evaluate(TWO(Fdim), a, b));
    show("Copysign", evaluate(TWO(Copysign), {1, -2, 0, inf}, {-0.0, 3, -1, -1}));
    show("Fma", evaluate([](Pack x, Pack y) { return simd::packetFma(x, y, Pack::broadcast(0.5)); }, a, b));
}

static void exactResults()
{
    const Values x{0.5, 1.5, 2.5, -0.5, -2.5, -0.25, 0.49999999999999994, 4503599627370497.0, -0.0, -inf, notANumber};
    show("Floor", evaluate(ONE(Floor), x, x), 17);
    show("Ceil", evaluate(ONE(Ceil), x, x), 17);
    show("Trunc", evaluate(ONE(Trunc), x, x), 17);
    show("Round", evaluate(ONE(Round), x, x), 17);
    show("Rint", evaluate(ONE(Rint), x, x), 17);
    show("Abs", evaluate(ONE(Abs), x, x), 17);

    const auto exact = [](const char* label, auto function, const Values& in) {
        show(label, evaluate(function, in, in), 17);
    };
    exact("exact Exp2", ONE(Exp2), {10, -1074, 1024});
    exact("exact Exp10", ONE(Exp10), {3, 15, 22});
    exact("exact Log2", ONE(Log2), {8, 0x1p-1074});
    exact("exact Log10", ONE(Log10), {1000, 1e22});
    exact("exact Cbrt", ONE(Cbrt), {27, -0.125});
    exact("exact Rsqrt", ONE(Rsqrt), {16, 0x1p-1074});
    exact("exact x to the x", TWO(Pow), {3, 13, -2});
    exact("Exp out of range", ONE(Exp), {710, -800});
}

int main()
{
    transcendental();
    twoOperands();
    exactResults();
}
