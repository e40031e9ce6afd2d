// The rolled loops: the values of the unrolled members, and the operands that they take and refuse.
#include "cpp/support.h"

using namespace aether;

namespace {

template <class Out>
concept TakesProduct = requires(Out out) { rt::matVec(out[SampleIndex{}], Mat33d{}, Vec3d{}); };
template <class A, class B>
concept HasRolledDot = requires(const A& a, const B& b) { rt::dot(a, b); };

class Rolled : public testing::Test {
protected:
    Array<double, 3, 3> matrices{2};
    Array<double, 3> vectors{2}, results{2};
    Array<double, 3, 3>::ViewT m = matrices.hostView();
    Array<double, 3>::ViewT v = vectors.hostView(), out = results.hostView();
    const SampleIndex i = at(1);

    void SetUp() override
    {
        const auto draw = random::normal<double, 3>(0, 1);
        packetEval(v, draw);
        packetEval(m, outer(draw, random::uniform<double, 3>(0, 1)));
    }
};

} // namespace

TEST_F(Rolled, TheBitsAreThoseOfTheMembers)
{
    const Vec3d x = v[i].get();
    EXPECT_EQ((Vec4d{rt::sum(v[i]), rt::norm(v[i]), rt::rCubedNorm(v[i]), rt::maxNorm(v[i])}),
              (Vec4d{x.sum(), x.norm(), x.rCubedNorm(), x.maxNorm()}));
    EXPECT_EQ(rt::matDot(m[i], m[i]), m[i].get().matDot(m[i].get()));
    Mat33d square;
    rt::matMat(square, m[i], m[i]);
    EXPECT_EQ(square, Mat33d(m[i].get() * m[i].get()));
    EXPECT_TRUE(std::isnan(rt::maxNorm(Vec3d{1, 2, NAN})));
}

TEST_F(Rolled, ATransposeKeepsATemporary)
{
    const auto ofSample = rt::transposed(m[i]);
    const auto ofItem = rt::transposed(m[i].get());
    EXPECT_EQ(ofSample.at(0, 2), m(2, 0, 1));
    EXPECT_EQ(ofItem.at(0, 2), m(2, 0, 1));
}

TEST_F(Rolled, LazyOperandsAreReadAtTheSampleOfTheOthers)
{
    rt::matVec(out[i], m.transpose(), v + v);
    EXPECT_EQ(out[i].get(), Vec3d(m[i].get().transpose() * (2.0 * v[i].get())));
    EXPECT_EQ(rt::dot(-v, v[i]), -rt::squaredNorm(v[i]));
    EXPECT_EQ(rt::sum(2.0 * Vec3d(1, 2, 3)), 12);
}

TEST_F(Rolled, VolatileViewsAreReadAndReadOnlyOnesNotWritten)
{
    const auto shared = v.as_volatile();
    EXPECT_EQ(rt::norm(shared[i]), rt::norm(v[i]));
    static_assert(TakesProduct<decltype(v)> && TakesProduct<const decltype(v)> && TakesProduct<decltype(shared)>);
    static_assert(!TakesProduct<decltype(v.as_readonly())> && !TakesProduct<decltype(v.as_const())>);
    static_assert(HasRolledDot<Vec3d, Vec3d> && !HasRolledDot<Vec3d, Vec4d> && !HasRolledDot<Vec3d, Vec<float, 3>>);
}
