// Expressions and views, above all where the original gives wrong numbers or does not compile.
#include "support.h"

using namespace aether;

namespace {

// Stored as tenths, and computed in double.
struct Tenths {
    int count;
};

} // namespace

template <> struct aether::WorkingType<Tenths> {
    using type = double;
    static double toWorking(const Tenths& value) { return value.count / 10.0; }
    static Tenths fromWorking(const double& value) { return {static_cast<int>(std::lround(value * 10))}; }
};

namespace {

// A user's node, with an operand of the library's.
template <class E> struct Counted : Expression<Counted<E>, double> {
    using element_extents = typename E::element_extents;
    static constexpr bool isLeaf = false;
    E inner;
    int* reads;

    Counted(const E& operand, int* counter) : inner(operand), reads(counter) {}
    template <size_t... Is> double eval(const SampleIndex& i) const { return ++*reads, inner.template eval<Is...>(i); }
};

template <class E> double lengthThroughBase(const Expression<E, double>& base)
{
    return Vec3d(1, 0, 0).cross(base).norm();
}

class Samples : public testing::Test {
protected:
    Array<double, 3> storage{2}, other{2};
    Array<double, 3>::ViewT v = storage.hostView(), out = other.hostView();
    const Mat33d shift{0, 1, 0, 0, 0, 1, 1, 0, 0};

    void SetUp() override
    {
        v[at(0)] = Vec3d(3, 4, 0);
        v[at(1)] = Vec3d(0, 0, 10);
    }
};

} // namespace

TEST(Items, MayBeAssignedFromThemselves)
{
    Vec3d x(1, 2, 3);
    EXPECT_EQ(x = x.cross(Vec3d(4, 5, 6)), Vec3d(-3, 6, -3));
    x = {0, 3, 4};
    EXPECT_EQ(x = x.unitVector(), Vec3d(0, 3 * 0.2, 4 * 0.2));
    Vec4d q(1, 2, 3, 4);
    EXPECT_EQ(q = q.quatMul(Vec4d(5, 6, 7, 8)), Vec4d(-60, 12, 30, 24));
    using Mat22d = Mat<double, 2, 2>;
    Mat22d m(1, 2, 3, 4);
    Vec<double, 2> y(1, 1);
    EXPECT_EQ(y = m * y, (Vec<double, 2>(3, 7)));
    EXPECT_EQ(m = m.transpose(), Mat22d(1, 3, 2, 4));
    EXPECT_EQ(m = m.inverse(), Mat22d(-2, 1.5, 1, -0.5));
    EXPECT_EQ(m = m * m, Mat22d(5.5, -3.75, -2.5, 1.75));
}

TEST_F(Samples, AViewMayBeAssignedFromItself)
{
    v[at(0)] += shift * v;
    EXPECT_EQ(v[at(0)].get(), Vec3d(7, 4, 3));
    v[at(0)] = shift * v.as_readonly();
    EXPECT_EQ(v[at(0)].get(), Vec3d(4, 3, 7));
}

TEST_F(Samples, NormalisingUsesTheSampleBeingAssigned)
{
    out[at(1)] = v.unitVector();
    EXPECT_EQ(out[at(1)].get(), Vec3d(0, 0, 1));
    out[BundleIndex<2>::make(0)] = 2.0 * v.unitVector();
    EXPECT_EQ(out[at(1)].get(), Vec3d(0, 0, 2));
    out[at(1)] = v.asPureQuaternion().quatReciprocal().asBack3DVector();
    EXPECT_EQ(out[at(1)].get(), Vec3d(0, 0, -0.1));
}

TEST_F(Samples, ANodeKeepsATemporaryLeafAndRefersToANamedOne)
{
    Vec3d named(1, 1, 1);
    const auto head = v[at(0)].get().head<2>();
    const auto sum = named + v[at(1)].get();
    v[at(0)] = v[at(1)] = 0.0;
    named(0) = 5;
    EXPECT_EQ((Vec<double, 2>(head)), (Vec<double, 2>(3, 4)));
    EXPECT_EQ(Vec3d(sum), Vec3d(5, 1, 11));
}

TEST_F(Samples, ConstElementsWorkEverywhere)
{
    const Array<double, 3>::ConstViewT c = v;
    EXPECT_EQ(c[at(1)].get(), Vec3d(0, 0, 10));
    EXPECT_EQ(c[BundleIndex<2>::make(0)].get().at<2>(1), 10);
    packetEval(out, c);
    out[at(0)] = out + c;
    bool flags[] = {false, true};
    out[at(1)] = select(make_view<const bool, dyn>(flags, cpu, 2), -c, c);
    EXPECT_EQ(out[at(0)].get(), Vec3d(6, 8, 0));
    EXPECT_EQ(out[at(1)].get(), Vec3d(0, 0, -10));
}

TEST_F(Samples, AVolatileViewCanBeRead)
{
    auto shared = v.as_volatile();
    shared[at(0)] += shared + v;
    EXPECT_EQ(shared[at(0)].get(), Vec3d(9, 12, 0));
    EXPECT_EQ(static_cast<double>(shared.as_const()(2, 1)), 10);
    EXPECT_EQ(static_cast<double>(shared.component<1>()(0)), 12);
}

TEST_F(Samples, SamplesCopyScaleAndFill)
{
    out[at(0)] = v[at(1)];
    out[at(1)] = std::as_const(v)[at(0)];
    out[at(1)] *= 2;
    EXPECT_EQ(out[at(0)].get(), Vec3d(0, 0, 10));
    EXPECT_EQ(out[at(1)].get(), Vec3d(6, 8, 0));
    out[BundleIndex<2>::make(0)] = 7.0;
    EXPECT_EQ(out[at(1)].get(), Vec3d::filled(7));
}

TEST_F(Samples, UsersNodesTakePartAndSelectReadsOneSide)
{
    int reads = 0;
    const Counted counted(v + v, &reads);
    out[at(1)] = select(Vec<bool, 3>(false, false, true), counted, v);
    EXPECT_EQ(out[at(1)].get(), Vec3d(0, 0, 20));
    EXPECT_EQ(reads, 1);
    EXPECT_EQ(lengthThroughBase(Vec3d(9, 3, 4)), 5);
}

TEST_F(Samples, ReshapedAndTablesTakeAnArraysView)
{
    storage.resize(6);
    auto all = storage.hostView();
    all(1, 5) = 42;
    EXPECT_EQ((reshaped<dyn, 2>(all)(1, 2, 1)), 42);
    EXPECT_EQ(TableHandle<double>(all.component<1>())[5], 42);
}

TEST(Items, HaveCompoundAssignmentAndComparison)
{
    Vec3d x(1, 2, 3);
    x += x;
    x -= -Vec3d::Ones();
    x *= 2;
    EXPECT_TRUE(x == Vec3d(6, 10, 14) && x != Vec3d());
    EXPECT_TRUE((extents<3, dyn>(4) == extents<3, 4>()) && (extents<3, dyn>(4) != extents<3, dyn>(5)));
    EXPECT_EQ((Mat<int, 4, 4>::Identity().trace()), 4);
}

TEST(Items, IntegersDivideAndReduce)
{
    using Vec3i = Vec<int, 3>;
    const Vec3i x(10, -25, 30);
    EXPECT_EQ(Vec3i(x / 2), Vec3i(5, -12, 15));
    EXPECT_EQ(Vec3i(cwiseMax(x, 0) + cwiseMin(x, 2 * x)), Vec3i(20, -50, 60));
    EXPECT_EQ(x.maxNorm() + x.sum() + x.dot(x), 30 + 15 + 1625);
    EXPECT_EQ((Vec<uint8_t, 2>(200, 100).sum()), 44);
}

TEST(Items, MaxNormIsNanWhereverTheNanIs)
{
    for (size_t k = 0; k < 3; ++k) {
        Vec3d x(1, 2, 3);
        x(k) = NAN;
        EXPECT_TRUE(std::isnan(x.maxNorm()));
    }
    EXPECT_FALSE(std::signbit(Vec3d(-0.0, 0.0, -0.0).maxNorm()));
}

TEST(Items, ATreeIsComputedInItsWorkingType)
{
    const Item<Tenths, 2> x(Tenths{1}, Tenths{3}), half = x * Tenths{5} * Tenths{5} * Tenths{40};
    EXPECT_TRUE(half(0).count == 1 && half(1).count == 3) << "rounding each step would give 4";
    EXPECT_EQ(x.sum().count, 4);
}

TEST(Layouts, RowMajorHasStridesComponentsAndARankZeroSpan)
{
    auto memory = counting(6);
    auto v = make_view<double, 2, dyn>(memory.data(), cpu, 3);
    EXPECT_EQ(v.mapping().stride(0), 3U);
    EXPECT_EQ(v.component<1>()(2), 5);
    EXPECT_EQ(layout_right::mapping<extents<>>().required_span_size(), 1U);
    EXPECT_ERROR((make_view<double, dyn, dyn>(memory.data(), cpu, 1ULL << 32, 1ULL << 32)), "addressable maximum");
}

TEST(Math, FollowsTheCLibraryExceptWhereItSaysSo)
{
#define SAME(name, ...) EXPECT_EQ(math::name(__VA_ARGS__), std::name(__VA_ARGS__)) << #name;
#define SAME3(a, b, c, ...) SAME(a, __VA_ARGS__) SAME(b, __VA_ARGS__) SAME(c, __VA_ARGS__)
    const auto compare = [](auto x, auto y) {
        // clang-format off
        SAME3(abs, floor, ceil, -y) SAME3(round, rint, trunc, y) SAME3(sqrt, cbrt, erf, x) SAME3(exp, exp2, expm1, x)
        SAME3(log, log2, log10, x) SAME3(sin, cos, tan, x) SAME3(asin, acos, atan, x) SAME3(sinh, cosh, tanh, x)
        SAME3(asinh, atanh, erfc, x) SAME3(acosh, log1p, isfinite, y) SAME3(copysign, fmax, fmin, x, -y)
        SAME3(pow, hypot, atan2, x, y) SAME(fdim, y, x) SAME(fmod, y, x) SAME(fma, x, y, x) SAME(isinf, x / (y - y))
        // clang-format on
    };
    compare(0.3, 2.5);
    compare(0.3F, 2.5F);
    EXPECT_TRUE(std::signbit(math::remainder(6.0, -3.0)) && !std::signbit(math::sign(-0.0)));
    EXPECT_EQ(math::clip(0.0, 2.0, 1.0), 1);
    static_assert(math::min(2, 1) == 1);
}

TEST(CompensatedSums, KeepTheRoundingError)
{
    namespace steps = accum::atomic::detail;
    double hi = 1, compensation = 0;
    steps::neumaierAdd_(hi, compensation, 1e100);
    steps::neumaierAdd_(hi, compensation, -1e100);
    EXPECT_EQ(hi + compensation, 1);
    steps::pairCombine_(0x1p60, 2.0, 1.0, 4.0, hi, compensation);
    EXPECT_TRUE(hi == 0x1p60 && compensation == 7);
    steps::neumaierAdd_(hi, compensation, HUGE_VAL);
    EXPECT_EQ(compensation, 0);
}

namespace user {

// What programs wrote to fill the original's gaps.
using Pair = Item<short, 2>;
struct State : Vec3d {
    using Vec3d::Vec3d;
};
template <size_t N> bool operator==(const Item<short, N>& a, const Item<short, N>& b) { return a(0) == b(0); }
template <size_t N, class E> int operator+=(Item<short, N>&, const E&) { return 7; }

struct Counted : Expression<Counted, double> {
    using element_extents = extents<3>;
    static constexpr bool isLeaf = false;
    int* calls = nullptr;
    template <size_t I> double eval(const SampleIndex&) const { return ++*calls, I + 1.0; }
    template <size_t K, class At> double read(const At&) const { return -1; }
};

TEST(UsersCode, ItsOperatorsWinAndItsItemsMayBeDerived)
{
    Pair a(1, 2), b(1, 3);
    EXPECT_TRUE(a == b);
    EXPECT_EQ(a += b, 7);
    State state(1, 2, 3);
    state += state.cross(State(0, 0, 1)) * state.dot(state);
    EXPECT_EQ(state(0), 29);
}

TEST(UsersCode, AProductEvaluatesEachElementOfANodeOnce)
{
    int calls = 0;
    Counted node;
    node.calls = &calls;
    const Vec3d product = Mat33d::Ones() * (Mat33d::Identity() * node);
    EXPECT_EQ(product(2), 6);
    EXPECT_EQ(node.squaredNorm(), 14);
    EXPECT_EQ(calls, 6);
}

struct Half {
    uint16_t bits;
};

} // namespace user

template <> constexpr DType aether::dtype_of<user::Half>() { return {kDLFloat, 16}; }

TEST(UsersCode, ItsOwnTypeMayHaveADtype)
{
    Array<user::Half> halves(2);
    transfer(halves.hostView(), make_view<double, dyn>(counting(2).data(), cpu, 2));
    EXPECT_EQ(halves.hostView()(1).bits, 0x3c00);
}

TEST_F(Samples, PacketEvalRefusesAShorterOperandAnywhereInTheExpression)
{
    Array<double, 3> one(1);
    const auto shorter = one.hostView();
    out[at(0)] = out[at(1)] = 7.0;
    EXPECT_ERROR(packetEval(out, shorter), "an operand has 1 samples, and the target has 2");
    EXPECT_ERROR(packetEvalParallel(out, v + 2.0 * v.cross(-shorter)), "an operand has 1 samples");
    EXPECT_EQ(out[at(0)].get(), Vec3d::filled(7));
    packetEval(one.hostView(), v + Vec3d(1, 1, 1));
    EXPECT_EQ(shorter[at(0)].get(), Vec3d(4, 5, 1));
}
