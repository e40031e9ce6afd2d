// Banded numbers against their error bounds, and the corners of their formats. The stored words' known answers are in
// compat/programs/banded.cpp.
#include "cpp/support.h"

#include <aether/banded/banded.h>

#include <random>

using namespace aether;
using banded::Band;
using banded::BandedReal;

namespace {

// Exact for a stored number. For a computed one it keeps 64 bits.
long double valueOf(Band x) { return x.hi + (static_cast<long double>(x.lo) + x.tail); }

Band bandOf(double x) { return BandedReal(x); }

class Banded : public testing::Test {
protected:
    std::mt19937_64 bits{1};

    // All 56 bits are random, as are the sign and the exponent.
    Band any(int lowest, int highest)
    {
        const uint64_t field = 127 + lowest + bits() % (highest - lowest + 1);
        return BandedReal::fromBits((bits() & ~(uint64_t{0xFF} << 55)) | field << 55);
    }

    // In ULP of a double, over the results that are in range.
    double worstError(Band (*function)(Band, Band), long double (*reference)(long double, long double), int lowest,
                      int highest)
    {
        double worst = 0;
        int counted = 0;
        for (int k = 0; k < 3000; ++k) {
            const Band x = any(lowest, highest);
            // Every other pair nearly cancels.
            const Band y = k % 2 == 0 ? any(lowest, highest) : Band(BandedReal(x * any(-60, -1) - x));
            const long double wanted = reference(valueOf(x), valueOf(y));
            const Band got = function(x, y);
            if (std::isnan(wanted) || std::ilogb(wanted) < -88 || std::ilogb(wanted) > 107) continue;
            ++counted;
            EXPECT_LE(std::abs(got.lo), std::ldexp(1.0F, std::ilogb(got.hi) - 23));
            const auto error =
                static_cast<double>(std::ldexp(std::abs(valueOf(got) - wanted), 52 - std::ilogb(wanted)));
            if (!(error <= worst)) worst = std::isnan(error) ? INFINITY : error;
        }
        EXPECT_GT(counted, 500);
        return worst;
    }
};

} // namespace

#define WORST(ours, exact, lowest, highest)                                                                            \
    worstError([](Band x, [[maybe_unused]] Band y) { return ours; },                                                   \
               [](long double x, [[maybe_unused]] long double y) { return exact; }, lowest, highest)

TEST_F(Banded, ArithmeticAndFunctionsAreWithinHalfAnUlp)
{
    const double errors[] = {
        WORST(x + y, x + y, -88, 106),
        WORST(x * y, (x * y), -60, 60),
        WORST(x / y, x / y, -88, 88),
        WORST(math::fdim(x, y), std::fdim(x, y), -20, 20),
        WORST(math::sqrt(x), std::sqrt(x), -88, 95),
        WORST(math::rsqrt(x), 1 / std::sqrt(x), -88, 95),
        WORST(math::rsqrtCube(x), 1 / (x * std::sqrt(x)), -71, 32),
        WORST(math::cbrt(x), std::cbrt(x), -88, 107),
        WORST(math::hypot(x, y), std::hypot(x, y), -88, 106),
        WORST(math::exp(x), std::exp(x), -8, 6),
        WORST(math::log(x), std::log(x), -88, 107),
        WORST(math::log(x), std::log(x), -1, 0),
        WORST(math::pow(math::abs(x), y), std::pow(std::abs(x), y), -3, 6),
        WORST(math::sin(x), std::sin(x), -20, 15),
        WORST(math::cos(x), std::cos(x), -20, 15),
        WORST(math::asin(x), std::asin(x), -5, -1),
        WORST(math::acos(x), std::acos(x), -5, -1),
        WORST(math::atan(x), std::atan(x), -88, 87),
        WORST(math::atan2(x, y), std::atan2(x, y), -4, 4),
    };
    for (size_t k = 0; k < std::size(errors); ++k) EXPECT_LE(errors[k], 0.5) << "row " << k;
}

TEST_F(Banded, RoundingAndRemaindersAreExact)
{
    EXPECT_EQ(WORST(math::floor(x), std::floor(x), -2, 60), 0);
    EXPECT_EQ(WORST(math::ceil(x), std::ceil(x), -2, 60), 0);
    EXPECT_EQ(WORST(math::trunc(x), std::trunc(x), -2, 60), 0);
    EXPECT_EQ(WORST(math::round(x), std::round(x), -2, 60), 0);
    EXPECT_EQ(WORST(math::fmod(x, y), std::fmod(x, y), -60, 100), 0);
    EXPECT_EQ(valueOf(math::floor(Band{5, 0, -0x1p-70F})), 4);
    EXPECT_EQ(valueOf(math::round(Band{2.5F, -0x1p-60F, 0})), 2);
}

TEST_F(Banded, TheNarrowerTypeKeeps45Bits)
{
    using banded::Ff2;
    for (int k = 0; k < 20000; ++k) {
        const Ff2 x = any(-2, 2), y = any(-2, 2);
        const long double a = valueOf(x.toBand()), b = valueOf(y.toBand());
        const auto expectClose = [](Ff2 got, long double wanted) {
            ASSERT_LE(std::abs(valueOf(got.toBand()) - wanted), std::abs(wanted) * 0x1p-45L);
        };
        expectClose(x + y, a + b);
        expectClose(x * y, a * b);
        expectClose(x / y, a / b);
        expectClose(rsqrt(a < 0 ? -x : x), 1 / std::sqrt(std::abs(a)));
    }
}

TEST_F(Banded, SpecialValuesFollowC)
{
    const double values[] = {0, 1, -1, 2, INFINITY, -INFINITY, NAN};
    const auto expectSame = [](Band got, double wanted) {
        if (std::isnan(wanted))
            EXPECT_TRUE(BandedReal(got).isNan());
        else
            EXPECT_DOUBLE_EQ(BandedReal(got).toDouble(), wanted);
    };
    for (const double x : values) {
        const Band a = bandOf(x);
        SCOPED_TRACE(x);
        expectSame(math::sqrt(a), std::sqrt(x));
        expectSame(math::rsqrt(a), 1 / std::sqrt(x));
        expectSame(math::cbrt(a), std::cbrt(x));
        expectSame(math::exp(a), std::exp(x));
        expectSame(math::log(a), std::log(x));
        expectSame(math::cos(a), std::cos(x));
        expectSame(math::asin(a), std::asin(x));
        expectSame(math::round(a), std::round(x));
        for (const double y : values) {
            const Band b = bandOf(y);
            SCOPED_TRACE(y);
            expectSame(a + b, x + y);
            expectSame(a * b, x * y);
            expectSame(a / b, x / y);
            expectSame(math::atan2(a, b), std::atan2(x, y));
            expectSame(math::hypot(a, b), std::hypot(x, y));
            expectSame(math::fmod(a, b), std::fmod(x, y));
            expectSame(math::fmax(a, b), std::fmax(x, y));
            expectSame(math::fdim(a, b), std::fdim(x, y));
            EXPECT_EQ((std::vector{a == b, a != b, a < b, a >= b}), (std::vector{x == y, x != y, x < y, x >= y}));
        }
    }
    expectSame(bandOf(1e30) * bandOf(-1e30), -INFINITY);
}

TEST_F(Banded, AWordSurvivesReadingAndStoring)
{
    for (int k = 0; k < 20000; ++k) {
        const Band x = any(-94, 125);
        ASSERT_EQ(valueOf(BandedReal(x)), valueOf(x));
        const Band product = any(-20, 20) * any(-20, 20);
        ASSERT_LE(std::abs(valueOf(BandedReal(product) - product)), std::ldexp(1.01L, std::ilogb(product.hi) - 56));
    }
}

TEST_F(Banded, ATinyResultIsStoredAsZeroAndAFullLimbCarries)
{
    EXPECT_EQ(BandedReal(bandOf(1.1e-15) * bandOf(1.1e-15)).toBits(), 0U);
    EXPECT_EQ(BandedReal(-math::exp(bandOf(-70))).toBits(), uint64_t{1} << 63);
    EXPECT_EQ(BandedReal(Band{1, 0x1p-23F, 0}).toDouble(), 1 + 0x1p-23);
    EXPECT_EQ(BandedReal(Band{2 - 0x1p-23F, 0x1p-23F, 0}).toDouble(), 2);
}

TEST_F(Banded, ZeroSurvivesABias)
{
    using namespace banded::detail;
    for (const int bias : {-2, 5, 32}) {
        EXPECT_EQ(cell8FromBandRebias(Band{}, bias).w, static_cast<uint64_t>(-bias) << 55);
        for (const banded::BandCell8 zero : {cell8FromDouble(0, bias), cell8FromBandRebias(Band{}, bias)}) {
            EXPECT_EQ(doubleFromCell8(zero, bias), 0);
            EXPECT_EQ(valueOf(bandFromCell8Rebias(zero, bias)), 0);
        }
    }
}

// The words are what the original wrote.
TEST_F(Banded, EscapesAndTablesHaveTheOriginalsBits)
{
    using namespace banded::detail;
    EXPECT_EQ(cell8FromDouble(-1e-300, 3, true).w, 0x8038756e1fc2f8f3U);
    EXPECT_EQ(doubleFromCell8({0x8038756e1fc2f8f3U}, 3, true), -0x1.56e1fc2f8f3p-997);
    EXPECT_EQ(cell8FromDouble(0x1.fffffffffffffp-95, 3, true).w, 0x0f00000000000000U);
    EXPECT_EQ(cell8FromDouble(0x1p126, 3, true).w, 0x7f80000000000000U);
    EXPECT_ERROR(cell8FromDouble(1e300), "BandCell8 ingest failed on host");

    const double table[] = {0.1, 0, 1e-40, 5, 1e300};
    banded::BandPair pairs[5];
    const auto stats = banded::bandPairTableFromDoubles(table, pairs, 4);
    EXPECT_EQ((std::vector{stats.minExp, stats.maxExp, stats.minCertifiedBits}), (std::vector{-133, 2, 17}));
    EXPECT_EQ(stats.zeros, 1U);
    EXPECT_EQ(stats.maxRelError, 0x1.69b5946b07ff1p-18);
    EXPECT_ERROR(banded::bandPairTableFromDoubles(table, pairs, 5), "entry 4");
    EXPECT_EQ(valueOf(bandFromCell(cellFromBand(bandOf(-0.1)))), -0.1);
}

TEST_F(Banded, ExpressionsComputeInBands)
{
    using Vector = Item<BandedReal, 3>;
    const Vector u{1.0, 2.0, 2.0};
    const Item<BandedReal, 4> halfTurn{0.0, 0.0, 0.0, 1.0};
    Array<BandedReal, 3> array(5);
    auto x = array.hostView();
    packetEval(x, halfTurn.quatRotate(cwiseSqrt(u.cwiseMul(u))) / BandedReal(2.0) + bandOf(2) * Vector::Ones());
    EXPECT_EQ(x[at(4)].get(), (Vector{1.5, 1.0, 3.0}));
    EXPECT_EQ(rt::norm(x[at(4)]).toDouble(), 3.5);
    EXPECT_TRUE(isFinite(u));
    EXPECT_EQ((Item<BandedReal, 2, 2>(Item<BandedReal, 2, 2>{2.0, 0.0, 0.0, 4.0}.inverse())(1, 1).toDouble()), 0.25);

    banded::BandAccumVec<3> sums;
    sums.addTerm(Item<Band, 3>{bandOf(1), bandOf(1e-18), bandOf(3)});
    sums.subTerm(u);
    BandedReal half = sums.lane(2).toBandedReal();
    half /= bandOf(2);
    EXPECT_EQ(half.toDouble(), 0.5);
    EXPECT_GT(sums.lane(1).normalized(), bandOf(-2));
}
