// Random draws. The stream's known answers are in compat/programs/random.cpp, and packets in packet_test.cpp.
#include "cpp/support.h"

#include <cfloat>
#include <numbers>

using namespace aether;

namespace {

constexpr random::Generator generator(42);

// The formula that defines a normal number, with the C library's functions.
template <class R> double definedNormal(const random::detail::Block<uint32_t>& block)
{
    if constexpr (std::is_same_v<R, double>) {
        const double p = static_cast<double>(block.w0 ^ (uint64_t{block.w1} << 21)) * 0x1p-53 + 0x1p-54;
        const double halfTurns = static_cast<double>(block.w2 ^ (uint64_t{block.w3} << 21)) * 0x1p-52 + 0x1p-53;
        return std::sqrt(-2 * std::log(p)) * std::sin(halfTurns * std::numbers::pi);
    } else {
        const float h = 6.2831855F * 0x1p-32F;
        const float u = (static_cast<float>(block.w0 >> 9) + 0.5F) * 0x1p-23F;
        return std::sqrt(-2 * std::log(u)) * std::sin(static_cast<float>(block.w1) * h + h / 2);
    }
}

template <class R> void expectDefinedNormals(double tolerance)
{
    const auto expectNear = [&](R got, const random::detail::Block<uint32_t>& block) {
        const double wanted = definedNormal<R>(block);
        ASSERT_NEAR(got, wanted, tolerance * (1 + std::abs(wanted)));
    };
    for (offset_t s = 0; s < 50000; ++s)
        expectNear(random::detail::standardNormal<R>(7, s, 3), random::detail::blockAt(7, s, 3));
    for (const uint32_t radius : {0U, 1U, 0x80000000U, 0xFFFFFFFFU})
        for (const uint32_t angle : {0U, 0x40000000U, 0x7FFFFFFFU, 0x80000000U, 0xFFFFFFFFU}) {
            const random::detail::Block<uint32_t> block{radius, sizeof(R) == 8 ? radius : angle, angle, angle};
            const R got =
                detail::wide::normalVariate<detail::wide::Wide<R, 1>>({block.w0, block.w1, block.w2, block.w3}).reg;
            expectNear(got, block);
        }
}

TEST(DrawsById, DependOnAllOfTheIdAndNotOnThePlace)
{
    std::vector<int64_t> ids{3, 3 + (int64_t{1} << 32), -1, 0, 3};
    const auto id = make_view<int64_t, dyn>(ids.data(), cpu, ids.size());
    const auto expectById = [&](const auto& draw) {
        Array<typename std::remove_cvref_t<decltype(draw)>::element_type, 2> values(ids.size());
        const auto v = values.hostView();
        v = draw.byId(id);
        for (size_t k = 0; k < ids.size(); ++k) EXPECT_TRUE(v[k] == draw.byId(id[k])) << k;
        EXPECT_TRUE(v[0] == v[4] && v[0] != v[1] && v[2] == draw.byId(-1));
        EXPECT_NE(v(0, 0), v(1, 0));
        EXPECT_NE(v(0, 0), draw.template get<0>(3));
    };
    expectById(generator.uniform<double, 2>(0, 1));
    expectById(generator.normal<float, 2>(0, 1));
    expectById(generator.lognormal<double, 2>(0, 1));
    expectById(generator.exponential<double, 2>(1));
    expectById(generator.uniformInt<int64_t, 2>(0, INT64_MAX));
    EXPECT_ERROR(id.slice(0, 2) += (generator.uniformInt<int64_t, 1>(0, 9).byId(id)), "operands of 2 and 5 samples");
}

// Programs repeat their runs by these.
TEST(DrawsById, KeepTheirBits)
{
    const uint64_t id = 0x123456789ABCDEF;
    const uint64_t key = generator.key() ^ 0x243F6A8885A308D3 ^ 0x9216D5D98979FB1B;
    const auto block = random::detail::blockOf<uint32_t>(key, id, 1);
    const uint64_t top53 = uint64_t{block.w1} << 21 | block.w0 >> 11;
    EXPECT_EQ((generator.uniform<double, 2>(0, 1).byId(id)(1)), std::ldexp(top53, -53));

    const uint64_t normalKey = generator.key() ^ 0x13198A2E03707344 ^ 0x9216D5D98979FB1B;
    const double normal = definedNormal<double>(random::detail::blockOf<uint32_t>(normalKey, id, 0));
    EXPECT_NEAR((generator.normal<double, 1>(0, 1).byId(id)), normal, 1e-14);
}

TEST(DrawsById, HaveFiftyThreeFairBits)
{
    constexpr int kDraws = 10000;
    int ones[53] = {};
    for (uint64_t k = 0; k < kDraws; ++k) {
        const auto steps = static_cast<uint64_t>(std::ldexp(generator.uniform<double>(0, 1).byId(k << 40), 53));
        for (int bit = 0; bit < 53; ++bit) ones[bit] += static_cast<int>(steps >> bit & 1);
    }
    // Five standard deviations.
    for (const int count : ones) EXPECT_NEAR(count, kDraws / 2.0, 250);
}

} // namespace

TEST(Random, PhiloxGivesItsPublishedAnswer)
{
    const auto block = random::detail::blockAt(0, 0, 0);
    EXPECT_EQ((std::vector{block.w0, block.w1, block.w2, block.w3}),
              (std::vector{0x6627e8d5U, 0xe169c58dU, 0xbc57ac4cU, 0x9b00dbd8U}));
}

TEST(Random, ANormalNumberFollowsItsFormula)
{
    expectDefinedNormals<double>(1e-14);
    expectDefinedNormals<float>(4e-6);
}

TEST(Random, IntegersTakeTheWholeRangeAndReversedBounds)
{
    const auto whole = generator.uniformInt<uint64_t, 1>(0, UINT64_MAX);
    const auto wholeSigned = generator.uniformInt<int64_t, 1>(INT64_MIN, INT64_MAX);
    EXPECT_EQ(static_cast<uint32_t>(whole.get<0>(0)), 3598542047U);
    EXPECT_EQ(static_cast<uint64_t>(wholeSigned.get<0>(5)), whole.get<0>(5) + (uint64_t{1} << 63));
    EXPECT_EQ((generator.uniformInt<int, 1>(6, 5).get<0>(3)), 6);
    EXPECT_EQ((generator.uniformInt<int, 1>(6, 1).get<0>(3)), 6);
}

TEST(Random, TheWidestRangeIsFinite)
{
    for (offset_t s = 0; s < 100; ++s) {
        const double u = generator.uniform<double, 1>(0, 1).get<0>(s);
        EXPECT_NEAR((generator.uniform<double, 1>(-DBL_MAX, DBL_MAX).get<0>(s) / DBL_MAX), 2 * u - 1, 1e-15);
        EXPECT_NEAR((generator.uniform<float, 1>(FLT_MAX, -FLT_MAX).get<0>(s) / FLT_MAX), 1 - 2 * u, 1e-6);
    }
}

TEST(Random, ASemiDefiniteCovarianceHasAFactor)
{
    const auto packed = [](const auto& factor) { return std::vector(std::begin(factor.data), std::end(factor.data)); };
    EXPECT_EQ(packed(random::cholesky(Mat<double, 2, 2>{0, 0, 0, 1})), (std::vector{0.0, 0.0, 1.0}));
    EXPECT_EQ(packed(random::cholesky(Mat33d{4, 2, 2, 2, 1, 1, 2, 1, 10})),
              (std::vector{2.0, 1.0, 0.0, 1.0, 0.0, 3.0}));
    for (offset_t s = 0; s < 200; ++s) {
        const Vec3d direction = generator.substream(s).normal<double, 3>(0, 1);
        const auto factor = random::cholesky(Mat33d(outer(direction, direction)));
        EXPECT_NEAR(factor.at(2, 2), 0, 1e-6) << s;
    }
    EXPECT_TRUE(std::isnan(random::cholesky(Mat<double, 2, 2>{1, 2, 2, 1}).at(1, 1)));
    EXPECT_TRUE(std::isnan(random::cholesky(Mat<double, 2, 2>{0, 1, 1, 1}).at(1, 1)));
}

TEST(Random, ADrawOfOneComponentFillsScalars)
{
    Array<double> first(9), second(9);
    auto a = first.hostView(), b = second.hostView();
    const auto draw = generator.normal<double, 1>(0, 1);
    packetEval(b, 2.0 * draw);
    for (offset_t s = 0; s < 9; ++s) {
        a[at(s)] = draw;
        a[at(s)] += draw;
        EXPECT_EQ(a(s), 2 * draw.get<0>(s));
        EXPECT_EQ(b(s), a(s));
    }
    static_assert(!std::is_assignable_v<decltype(a[at(0)]), Item<double, 1>>);
}

TEST(Random, ParametersMixItemsAndScalars)
{
    static_assert(random::Generator().key() == random::Generator(random::DEFAULT_SEED).key());
    const Vec3d mean{1, 2, 3};
    auto draw = random::normal<double, 3>(0, 1);
    const Vec3d z = draw;
    draw = random::normal(mean, 1.0);
    EXPECT_EQ(Vec3d(draw), Vec3d(mean + z));
    draw = random::normal<double, 3>(0, {2, 2, 2});
    EXPECT_EQ(Vec3d(draw), Vec3d(2.0 * z));
    EXPECT_EQ(Vec3d(random::uniform(0, mean + mean)), Vec3d(random::uniform<double, 3>(Vec3d::Zeros(), 2.0 * mean)));
}

TEST(Random, AUniformDrawStaysBelowItsUpperBound)
{
    // Each range holds so few numbers that many draws round to its end.
    const float step = 0x1p-23F;
    for (const auto& [lo, hi] : {std::pair{1.0F, 1 + 2 * step}, {-1 - 2 * step, -1.0F}, {-0x1p-148F, 0.0F}}) {
        const auto draw = generator.uniform<float, 1>(lo, hi);
        const auto share = generator.uniform<float, 1>(0, 1);
        int moved = 0;
        for (offset_t sample = 0; sample < 1000; ++sample) {
            const float rounded = lo + (hi - lo) * share.get<0>(sample);
            moved += rounded == hi ? 1 : 0;
            ASSERT_EQ(draw.get<0>(sample), rounded == hi ? std::nextafter(hi, lo) : rounded);
        }
        EXPECT_GT(moved, 100);
    }
    for (int exponent = -1074; exponent < 1024; ++exponent)
        for (const double digits : {1.0, 1 + 0x1p-52, 1.5, 2 - 0x1p-52, -1.0, -1.5, 0x1p-52 - 2}) {
            const double bound = std::ldexp(digits, exponent);
            ASSERT_EQ(detail::justBelow(bound), std::nextafter(bound, -HUGE_VAL)) << bound;
        }
    EXPECT_EQ((generator.uniform<double, 1>(2, 2).get<0>(offset_t{0})), 2);
}

TEST(Random, AnIntegerDrawHasNoBiasAndKeepsTheDrawsOfWholeRuns)
{
    constexpr uint64_t third = uint64_t{1} << 62;
    const auto draw = generator.uniformInt<uint64_t, 1>(0, 3 * third - 1);
    const auto bits = generator.uniformInt<uint64_t, 1>(0, UINT64_MAX);
    int inThird[3] = {};
    for (offset_t sample = 0; sample < 30'000; ++sample) {
        const uint64_t value = draw.get<0>(sample);
        ASSERT_LT(value, 3 * third);
        ASSERT_TRUE(bits.get<0>(sample) >= 3 * third || value == bits.get<0>(sample));
        ++inThird[value / third];
    }
    for (const int count : inThird) EXPECT_NEAR(count, 10'000, 400);
}
