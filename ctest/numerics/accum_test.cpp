// Accumulation under threads, and with terms that are not finite.
#include "cpp/support.h"

#include <cfloat>

using namespace aether;

TEST(Accum, APlaneLosesNoTermToAnotherThread)
{
    AccumPlane<double, 1> plane(1);
    plane.zeroDeviceAsync();
    const auto p = plane.hostView();
    p[at(0)] += Item<double, 1>(0x1p60);
#pragma omp parallel for num_threads(4)
    for (int k = 0; k < 2'000'000; ++k) p[at(0)] += Item<double, 1>(k % 2 == 0 ? 1 : 1024);
    p[at(0)] -= Item<double, 1>(0x1p60);
    EXPECT_EQ(p.delivered(at(0))(0), 1025'000'000);
}

TEST(Accum, APlaneTakesASampleOfAnyView)
{
    AccumPlane<double> plane(2);
    plane.zeroHost();
    Array<float, 3> terms(2);
    auto v = terms.hostView();
    v[at(0)] = Vec<float, 3>{1, 2, 3};
    v[at(1)] = 10.0F;
    const auto p = plane.hostView();
    p[at(1)] += v[at(0)];
    p[at(1)] += v;
    p[at(0)] -= v[at(1)];
    EXPECT_EQ(p.delivered(at(1)), Vec3d(11, 12, 13));
    EXPECT_EQ(p.delivered(at(0)), Vec3d::filled(-10));
}

TEST(Accum, InfinitiesGiveWhatThePlainSumWould)
{
    AccumPlane<double> plane(1);
    plane.zeroHost();
    const auto p = plane.hostView();
    for (const Vec3d& term : {Vec3d{1, DBL_MAX, INFINITY}, Vec3d{-INFINITY, DBL_MAX, -INFINITY}, Vec3d::Ones()})
        p[at(0)] += term;
    EXPECT_EQ(p.delivered(at(0))(0), -INFINITY);
    EXPECT_EQ(p.delivered(at(0))(1), INFINITY);
    EXPECT_TRUE(std::isnan(p.delivered(at(0))(2)));

    double sums[2] = {}, companions[2] = {};
    const auto target = make_view<double, dyn>(sums, cpu, 2), comp = make_view<double, dyn>(companions, cpu, 2);
    auto open = accum::run::open(target);
    for (const double term : {1.0, DBL_MAX, DBL_MAX, 1.0})
        accum::run::addSortedCompensated(target, comp, at(0), term, open);
    for (const double term : {1.0, -HUGE_VAL, 1.0}) accum::run::addSorted(target, at(1), term, open);
    accum::run::close(open);
    EXPECT_EQ(sums[0] + companions[0], INFINITY);
    EXPECT_EQ(sums[1], -INFINITY);
}

TEST(Accum, TheSmallestMagnitudeIgnoresNan)
{
    Array<double> slots(1);
    slots.hostView()(0) = -1;
    for (const double x : {std::nan(""), 100.0}) EXPECT_EQ(accum::atomic::minAbsReal(slots.hostView(), at(0), x), -1);
    EXPECT_EQ(slots.hostView()(0), -1);
}

TEST(Accum, TheErrorOfASumIsExactAndNeverMinusZero)
{
    EXPECT_EQ(accum::twoSumErr(1.0, 0x1p-60, 1.0), 0x1p-60);
    EXPECT_EQ(accum::twoSumErr(-0x1p-30F, 1.0F, 1.0F), -0x1p-30F);
    EXPECT_EQ(accum::twoSumErr(-1.0, DBL_MAX, DBL_MAX), -1);
    for (const double a : {-0.0, 0.0, -1.0, 1.0})
        for (const double b : {-0.0, 0.0, -1.0, 1.0}) EXPECT_EQ(accum::floatBits(accum::twoSumErr(a, b, a + b)), 0);
    EXPECT_TRUE(std::isnan(accum::twoSumErr(DBL_MAX, DBL_MAX, HUGE_VAL)));
    EXPECT_EQ(accum::floatBits(-0.0F), INT32_MIN);
    EXPECT_TRUE(accum::isFiniteBits(FLT_MAX));
    EXPECT_FALSE(accum::isFiniteBits(-HUGE_VAL));
}

TEST(Accum, ABlocksTermsAreCompensated)
{
    double sum = 0;
    double error = 0;
    const auto target = make_view<double, dyn>(&sum, cpu, 1);
    const auto comp = make_view<double, dyn>(&error, cpu, 1);
    auto open = accum::run::open(target);
    EXPECT_FALSE(accum::run::blockFull(0, 1024));
    for (const double term : {0x1p60, 1.0, -0x1p60})
        accum::run::addCompensatedBlock(target, comp, at(0), term, at(0), false, open);
    accum::run::close(open);
    EXPECT_EQ(sum + error, 1);
}
