// Reductions of views: each is the number of the sample being assigned.
#include "support.h"

#include <aether/banded/banded.h>

using namespace aether;

namespace {

class Reductions : public testing::Test {
protected:
    static constexpr size_t kCount = 11;
    Array<double, 3> vectors{kCount}, results{kCount};
    Array<double, 3, 3> matrices{kCount};
    Array<double> masses{kCount}, numbers{kCount};
    Array<double, 3>::ViewT v = vectors.hostView(), out = results.hostView();
    Array<double, 3, 3>::ViewT m = matrices.hostView();
    Array<double>::ViewT mass = masses.hostView(), number = numbers.hostView();

    void SetUp() override
    {
        for (size_t k = 0; k < kCount; ++k) {
            const auto x = static_cast<double>(k + 1);
            v[at(k)] = Vec3d(x, 49 - x * x, 0.5);
            m[at(k)] = Mat33d(x, 1, 2, 3, -x, 4, 5, 6, x * x);
            mass(k) = 2 * x;
        }
    }

    // Assigns formula(v, m) in a loop, in packets and in bundles, and compares with the formula of each sample's items.
    template <class Target, class Formula> void expectPerSample(Target target, const Formula& formula)
    {
        const auto compareAndClear = [&](const char* way) {
            for (size_t k = 0; k < kCount; ++k) {
                const auto got = target[at(k)].get();
                target[at(k)] = formula(v[at(k)].get(), m[at(k)].get());
                EXPECT_EQ(got, target[at(k)].get()) << way << ", sample " << k;
                target[at(k)] = -1.0;
            }
        };
        for (size_t k = 0; k < kCount; ++k) target[at(k)] = formula(v, m);
        compareAndClear("loop");
        packetEval(target, formula(v, m));
        compareAndClear("packets");
        for (size_t k = 0; k < kCount; k += 2) {
            const auto bundle = BundleIndex<2>::make(k / 2);
            bundleAssign(target, formula(v, m), bundle, bundle.mask(kCount));
        }
        compareAndClear("bundles");
    }
};

#define EXPECT_PER_SAMPLE(target, formula)                                                                             \
    expectPerSample(target, []([[maybe_unused]] const auto& x, [[maybe_unused]] const auto& a) { return formula; })

} // namespace

TEST_F(Reductions, EachIsThatOfTheSampleBeingAssigned)
{
    EXPECT_PER_SAMPLE(number, x.sum() + x.squaredNorm() * x.maxNorm());
    EXPECT_PER_SAMPLE(number, x.norm() + x.cubedNorm());
    EXPECT_PER_SAMPLE(number, x.rNorm() - x.rSquaredNorm() / x.rCubedNorm());
    EXPECT_PER_SAMPLE(number, x.dot(a * x) + Vec3d(1, 2, 3).dot(x));
    EXPECT_PER_SAMPLE(number, a.det() * a.trace() - a.matDot(a.transpose()));
}

TEST_F(Reductions, StandWhereverAPlainNumberCan)
{
    EXPECT_PER_SAMPLE(out, x / x.norm());
    EXPECT_PER_SAMPLE(out, -a.trace() * x + x * (2 * x.sum() + 1));
    EXPECT_PER_SAMPLE(out, x.sum() / 3);
    EXPECT_PER_SAMPLE(out, clamp(x, 1, a.trace()) + constant<extents<3>>(x.sum()));
    EXPECT_PER_SAMPLE(number, math::pow(math::sqrt(x.squaredNorm()), 3.0));
}

TEST_F(Reductions, MeetViewsOfScalarsAndCompoundAssignment)
{
    packetEval(number, 0.5 * mass * v.squaredNorm() + v.sum());
    EXPECT_EQ(number(1), 2 * (4 + 45 * 45 + 0.25) + 47.5);
    v[at(6)] /= v.maxNorm() * 4 / 7;
    v[at(6)] += v.sum();
    EXPECT_EQ(v[at(6)].get(), Vec3d(3.625, 1.875, 2));
    v(0, 3) = INFINITY;
    packetEval(out, select(isFinite(v), v, Vec3d(7, 7, 7)));
    EXPECT_EQ(out(0, 2), 3);
    EXPECT_EQ(out(0, 3), 7);
}

TEST_F(Reductions, MixTypesAsPlainNumbersDo)
{
    int whole[] = {1, 4, 2, 5};
    const auto pairs = make_view<int, 2, dyn>(whole, cpu, 2);
    Array<float> halves(2);
    packetEval(halves.hostView(), pairs.sum() * 0.5 + pairs.sum() / 2);
    EXPECT_EQ(halves.hostView()(0), 2.5F);
    EXPECT_EQ(halves.hostView()(1), 8.5F);
}

TEST_F(Reductions, OfItemsArePlainNumbers)
{
    static_assert(std::is_same_v<decltype((2.0 * Vec3d()).norm()), double>);
    static_assert(std::is_same_v<decltype(v[at(0)].get().dot(Vec3d())), double>);
    static_assert(std::is_same_v<decltype(isFinite(Vec3d())), bool>);
    EXPECT_EQ(v[at(6)].get().sum(), 7.5);
}

TEST_F(Reductions, OfOneSampleConvertAndServeEverySample)
{
    double values[] = {3, 4, 0};
    const auto single = make_view<double, 3, dyn>(values, cpu, 1);
    const double length = single.norm();
    EXPECT_EQ(length, 5);
    EXPECT_EQ(std::sqrt(single.squaredNorm()), 5);
    EXPECT_EQ(Vec3d(single * single.sum()), Vec3d(21, 28, 0));
    EXPECT_TRUE(2 * single.norm() > 9 && isFinite(single));
    packetEval(number, mass * single.norm());
    out[at(9)] = v * single.norm();
    EXPECT_EQ(number(8), 90);
    EXPECT_EQ(number(10), 110);
    EXPECT_EQ(out(0, 9), 50);
}

TEST_F(Reductions, OfSeveralSamplesHaveNoSingleValue)
{
    Vec3d item;
    EXPECT_ERROR(static_cast<void>(static_cast<double>(v.norm())), "a view of 11 samples has no single value");
    EXPECT_ERROR(static_cast<void>(bool{1 + m.det() > 0}), "v[i].norm()");
    EXPECT_ERROR(static_cast<void>(bool{!isFinite(v)}), "11 samples");
    EXPECT_ERROR(item *= v.norm(), "11 samples");
    EXPECT_ERROR(rt::norm(v + v), "11 samples");
    EXPECT_ERROR(linalg::det(m.transpose()), "11 samples");
    EXPECT_ERROR(item(0) = (v[BundleIndex<2>::make(0)].get().sum()), "2 samples");
    EXPECT_ERROR(item(0) = (Array<double, 3>(0).hostView().sum()), "0 samples");
    EXPECT_ERROR(packetEval(number, Array<double, 3>(2).hostView().norm()), "an operand has 2 samples");
}

TEST_F(Reductions, OfDrawsCapturesAndBandedNumbersAreEachSamples)
{
    const auto draw = random::seed(1).normal<double, 3>(0, 1);
    packetEval(out, draw / draw.norm());
    for (size_t k = 0; k < kCount; ++k) EXPECT_NEAR(out[at(k)].get().norm(), 1, 1e-15);

    packetFor<double>(0, kCount, [&](const auto& i) { packetAssign(number, packetCapture<double>(v, i).sum(), i); });
    EXPECT_EQ(number(1), 47.5);
    EXPECT_EQ(number(10), -60.5);

    using banded::BandedReal;
    Array<BandedReal, 2> storage(2);
    auto b = storage.hostView();
    b[at(1)] = Item<BandedReal, 2>(BandedReal(3.0), BandedReal(4.0));
    b[at(1)] = b * (b.norm() + BandedReal(1.0));
    EXPECT_EQ(b(1, 1).toDouble(), 24);
}
