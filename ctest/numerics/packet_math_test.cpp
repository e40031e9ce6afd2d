// Each packet function against long double, which has 11 more bits, at random inputs and at the hard ones.
// AETHER_TEST_SAMPLES sets the number of random inputs of each kind.
#include "packet_functions.h"

#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <map>
#include <numbers>
#include <random>

namespace {

using Exact = long double;
using Values = std::vector<double>;

struct Reference {
    Exact (*function)(Exact x, Exact y);
    // Where the function does most of its changing.
    double scale = 4;
    // The bits of <cmath>, and not just faithful.
    bool exact = false;
};

#define OF(value) [](Exact x, [[maybe_unused]] Exact y) -> Exact { return value; }
#define IN_DOUBLE(value)                                                                                               \
    {                                                                                                                  \
        [](Exact wideX, Exact wideY) -> Exact {                                                                        \
            const double x = wideX;                                                                                    \
            [[maybe_unused]] const double y = wideY;                                                                   \
            return value;                                                                                              \
        },                                                                                                             \
            4, true                                                                                                    \
    }

double productMinusFirst(double x, double y)
{
    const volatile double product = x * y;
    return targetHasFma() ? std::fma(x, y, -x) : product - x;
}

const std::map<std::string, Reference> kReferences{
    {"exp", {OF(std::exp(x)), 750}},
    {"exp2", {OF(std::exp2(x)), 1080}},
    {"exp10", {OF(std::pow(10.0L, x)), 330}},
    {"expm1", {OF(std::expm1(x)), 40}},
    {"log", {OF(std::log(x))}},
    {"log2", {OF(std::log2(x))}},
    {"log10", {OF(std::log10(x))}},
    {"log1p", {OF(std::log1p(x))}},
    {"sin", {OF(std::sin(x)), 1e8}},
    {"cos", {OF(std::cos(x)), 1e8}},
    {"tan", {OF(std::tan(x)), 1e8}},
    {"sincos_sine", {OF(std::sin(x)), 100}},
    {"sincos_cosine", {OF(std::cos(x)), 100}},
    {"asin", {OF(std::asin(x)), 1}},
    {"acos", {OF(std::acos(x)), 1}},
    {"atan", {OF(std::atan(x))}},
    {"sinh", {OF(std::sinh(x)), 715}},
    {"cosh", {OF(std::cosh(x)), 715}},
    {"tanh", {OF(std::tanh(x)), 20}},
    {"asinh", {OF(std::asinh(x))}},
    {"acosh", {OF(std::acosh(x))}},
    {"atanh", {OF(std::atanh(x)), 1}},
    {"cbrt", {OF(std::cbrt(x))}},
    {"rsqrt", {OF(1 / std::sqrt(x))}},
    {"pow", {OF(std::pow(x, y)), 150}},
    {"atan2", {OF(std::atan2(x, y))}},
    {"hypot", {OF(std::hypot(x, y))}},
    {"sqrt", IN_DOUBLE(std::sqrt(x))},
    {"abs", IN_DOUBLE(std::abs(x))},
    {"floor", IN_DOUBLE(std::floor(x))},
    {"ceil", IN_DOUBLE(std::ceil(x))},
    {"trunc", IN_DOUBLE(std::trunc(x))},
    {"round", IN_DOUBLE(std::round(x))},
    {"rint", IN_DOUBLE(std::rint(x))},
    {"copysign", IN_DOUBLE(std::copysign(x, y))},
    {"fmax", IN_DOUBLE(std::fmax(x, y))},
    {"fmin", IN_DOUBLE(std::fmin(x, y))},
    {"fdim", IN_DOUBLE(std::fdim(x, y))},
    {"fma", IN_DOUBLE(productMinusFirst(x, y))},
};

// Each value with both signs and, if asked, its neighbours.
Values bothSigns(const Values& values, bool neighbours)
{
    Values all;
    for (const double value : values) {
        all.insert(all.end(), {value, -value});
        if (!neighbours) continue;
        for (const double near : {std::nextafter(value, 0.0), std::nextafter(value, INFINITY)})
            all.insert(all.end(), {near, -near});
    }
    return all;
}

Values hardInputs()
{
    // Where results overflow or become subnormal, where a reduction changes sides, and the doubles closest to a
    // multiple of pi/2: of all, and of those below 2^26.
    Values values{709.782712893384,
                  708.3964185322641,
                  745.1332191019411,
                  710.4758600739439,
                  308.25471555991675,
                  323.3062153431158,
                  1074,
                  1075,
                  0.34657359027997264,
                  std::numbers::sqrt2,
                  std::numbers::sqrt2 / 2,
                  std::numbers::sqrt2 - 1,
                  0x1.6ac5b262ca1ffp+849,
                  0x1.6c6cbc45dc8dep+5,
                  0x1.b951f1572eba5p+23,
                  1e22,
                  1e300,
                  DBL_MAX};
    for (int exponent = -1074; exponent < 1024; ++exponent) values.push_back(std::ldexp(1, exponent));
    for (int k = 0; k < 200; ++k) {
        const double whole = k;
        values.insert(values.end(), {whole, whole + 0.5, whole * whole * whole, whole * std::numbers::pi / 4,
                                     whole * 333331 * std::numbers::pi / 2, std::pow(10, k % 23)});
    }
    return bothSigns(values, true);
}

struct Inputs {
    Values x, y;

    void add(double first, double second)
    {
        x.push_back(first);
        y.push_back(second);
    }
};

Inputs inputsFor(const Reference& reference)
{
    Inputs inputs;
    const Values special = bothSigns({0, DBL_TRUE_MIN, DBL_MIN, 1e-200, 0.5, 1 - 0x1p-53, 1, 1 + 0x1p-52, 1.5, 2, 3, 4,
                                      13, 0x1p53 - 1, 0x1p53, 1e200, DBL_MAX, INFINITY, NAN},
                                     false);
    for (const double x : special)
        for (const double y : special) inputs.add(x, y);

    std::mt19937_64 bits(1);
    std::uniform_real_distribution<double> unit(-1, 1);
    const auto anyDouble = [&] { return std::bit_cast<double>(bits()); };
    const auto small = [&] { return std::ldexp(unit(bits), -static_cast<int>(bits() % 60)); };
    for (const double x : hardInputs()) inputs.add(x, 4 * unit(bits));

    const char* const asked = std::getenv("AETHER_TEST_SAMPLES");
    for (long k = asked != nullptr ? std::stol(asked) : 4000; k > 0 || inputs.x.size() % 16 != 0; --k) {
        if (const double x = anyDouble(), y = anyDouble(); !std::isnan(x + y)) inputs.add(x, y);
        inputs.add(reference.scale * unit(bits), reference.scale * unit(bits));
        inputs.add(2 * unit(bits), 2 * unit(bits));
        inputs.add(small(), small());
        // For pow: the largest results from bases near 1.
        const double nearOne = 1 + (k % 2 == 0 ? small() : unit(bits) / 2);
        inputs.add(nearOne, 745 * unit(bits) / std::log(nearOne));
        const double far = anyDouble();
        if (!std::isnan(far)) inputs.add(far, far * unit(bits));
    }
    return inputs;
}

Values apply(Loop loop, const Inputs& inputs)
{
    Values out(inputs.x.size());
    loop(inputs.x.data(), inputs.y.data(), out.data(), out.size());
    return out;
}

bool sameBits(double a, double b)
{
    return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b) || (std::isnan(a) && std::isnan(b));
}

// Infinite for a special value, or the sign of a zero, that is wrong.
double errorInUlp(double got, Exact wanted)
{
    const auto nearest = static_cast<double>(wanted);
    if (!std::isfinite(nearest) || wanted == 0) return sameBits(got, nearest) ? 0 : INFINITY;
    if (std::isnan(got) || std::signbit(got) != std::signbit(wanted)) return INFINITY;
    return static_cast<double>(std::abs(got - wanted) / std::ldexp(1.0L, std::max(std::ilogb(wanted), -1022) - 52));
}

} // namespace

TEST(PacketMath, EveryFunctionIsFaithfulOrExact)
{
    ASSERT_EQ(packetFunctions().size(), kReferences.size());
    for (const PacketFunction& function : packetFunctions()) {
        const std::string name = function.name;
        const Reference& reference = kReferences.at(name);
        const Inputs inputs = inputsFor(reference);
        const Values got = apply(function.widths[0], inputs);
        double worst = 0;
        size_t where = 0;
        for (size_t k = 0; k < got.size(); ++k) {
            const bool tieOfZeros = (name == "fmax" || name == "fmin") && inputs.x[k] == 0 && inputs.y[k] == 0;
            const double error =
                tieOfZeros ? std::abs(got[k]) : errorInUlp(got[k], reference.function(inputs.x[k], inputs.y[k]));
            if (error <= worst) continue;
            worst = error;
            where = k;
        }
        RecordProperty(name, std::to_string(worst));
        // The margin covers the reference's own error.
        EXPECT_LE(worst, reference.exact ? 0 : 0.95)
            << name << std::hexfloat << " of " << inputs.x[where] << ", " << inputs.y[where] << " gave " << got[where];
    }
}

TEST(PacketMath, ALaneDependsNeitherOnTheWidthNorOnBeingInAScalarLoop)
{
    for (const PacketFunction& function : packetFunctions()) {
        const Inputs inputs = inputsFor(kReferences.at(function.name));
        const Values wanted = apply(function.widths[0], inputs);
        std::vector<Loop> others(function.widths.begin() + 1, function.widths.end());
        if (function.scalarLoop != nullptr) others.push_back(function.scalarLoop);
        for (const Loop loop : others)
            EXPECT_TRUE(std::ranges::equal(apply(loop, inputs), wanted, sameBits)) << function.name;
    }
}
