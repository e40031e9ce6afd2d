// Packets and their loops. CMake builds this for several instruction sets.
#include "cpp/support.h"

#include <omp.h>

using namespace aether;

namespace {

template <class T, size_t W> void checkPacket()
{
    using Pack = simd::Packet<T, W>;
    using Mask = typename Pack::MaskT;
    const auto lanesOf = [](const Pack& packet) {
        std::vector<T> lanes(W);
        Pack::store(lanes.data(), packet);
        return lanes;
    };
    const auto in = counting<T>(W);
    const Pack x = Pack::load(in.data()), one = Pack::broadcast(1);
    const auto result = lanesOf(select(cmpGe(x, one) & ~cmpGt(x, one + one), fmadd(x, x, one), x / one - one));
    for (size_t k = 0; k < W; ++k) EXPECT_EQ(result[k], k == 1 || k == 2 ? in[k] * in[k] + 1 : in[k] - 1) << W;
    EXPECT_TRUE(Mask::firstN(W + 1).isAllTrue() && cmpLt(x, Pack::broadcast(W)).isAllTrue() &&
                !(~Mask::allTrue()).anyTrue());

    std::vector<T> single{5}; // a sanitizer would see a touch of any other lane
    Pack::maskStore(single.data(), Mask::firstN(1), Pack::maskLoad(single.data(), Mask::firstN(1)) + one);
    EXPECT_EQ(single[0], 6);
    if constexpr (std::is_floating_point_v<T>) {
        EXPECT_TRUE(std::signbit(lanesOf(-Pack{}).back()));
        EXPECT_FALSE((cmpGe(Pack::broadcast(NAN), x) | cmpLt(Pack::broadcast(NAN), x)).anyTrue());
    }
}

class Packets : public testing::Test {
protected:
    static constexpr size_t kSamples = 37;
    Array<double, 3> first{kSamples}, second{kSamples}, third{kSamples};
    Array<double, 3>::ViewT a = first.hostView(), byPacket = second.hostView(), byBundle = third.hostView();

    void SetUp() override
    {
        for (size_t s = 0; s < kSamples; ++s) a[at(s)] = Vec3d(s + 1, 2 * s, 7 - 0.5 * static_cast<double>(s));
    }

    template <class E> void expectSameAsScalars(const E& expr)
    {
        packetEvalParallel(byPacket, expr);
        for (size_t thread = 0; thread < 10; ++thread) {
            const auto bundle = BundleIndex<4>::make(thread);
            bundleAssign(byBundle, expr, bundle, bundle.mask(kSamples));
        }
        Array<double, 3> scalars(kSamples);
        auto wanted = scalars.hostView();
        for (size_t s = 0; s < kSamples; ++s) {
            wanted[at(s)] = expr;
            EXPECT_EQ(byPacket[at(s)].get(), wanted[at(s)].get()) << s;
            EXPECT_EQ(byBundle[at(s)].get(), wanted[at(s)].get()) << s;
        }
    }
};

} // namespace

TEST(Packet, EveryPowerOfTwoWidthExists)
{
    checkPacket<double, 1>(), checkPacket<double, 2>(), checkPacket<double, 4>(), checkPacket<double, 8>(),
        checkPacket<double, 16>();
    checkPacket<float, 2>(), checkPacket<float, 4>(), checkPacket<float, 8>(), checkPacket<float, 16>(),
        checkPacket<int, 4>();
}

TEST_F(Packets, EveryNodeGivesWhatScalarsGive)
{
    const Mat33d m{2, 1, 0, 0, 4, 2, 2, 1, 1};
    const Vec4d q{1, 2, 3, 4};
    expectSameAsScalars(a.cross(m * a) + a.cwiseMul(a.as_readonly()) - constant<extents<3>>(2.0));
    expectSameAsScalars((outer(a, a) + m).inverse().transpose().row<1>());
    expectSameAsScalars(q.quatRotate(a) / 3.0 + a.asPureQuaternion().quatMul(q).quatConj().tail<3>());
    expectSameAsScalars(
        select(Vec<bool, 3>(true, false, true), cwiseSqrt(cwiseAbs(a)), clamp(-a.unitVector(), -0.5, 0.1)));
}

TEST_F(Packets, DrawsGiveWhatScalarsGive)
{
    constexpr random::Generator generator(7);
    const double covariance[3][3] = {{4}, {2, 10}, {-2, 5, 6}};
    expectSameAsScalars(a + generator.normal<double, 3>(1, 2) + generator.uniform<double, 3>(-1e308, 1e308) * 1e-308);
    expectSameAsScalars(generator.lognormal<double, 3>(0, 1) + generator.exponential<double, 3>(2));
    expectSameAsScalars(generator.multivariateNormal(Vec3d(1, 2, 3), random::cholesky(covariance)));
    expectSameAsScalars((generator.normal<float, 3>(0, 1) + generator.bernoulli<float, 3>(0.5)).cast<double>());

    const auto floats = generator.normal<float, 1>(0, 1) + generator.uniform<float, 1>(2, 5);
    constexpr size_t width = simd::PreferredWidth<float>;
    const auto index = PacketIndex<width>::make(offset_max - width + 1);
    float lanes[width];
    simd::Packet<float, width>::store(lanes, detail::packetGet<0>(floats, index));
    for (size_t k = 0; k < width; ++k) EXPECT_EQ(lanes[k], floats.eval<0>(index.scalar(k))) << k;
}

TEST_F(Packets, TheSampleStrideIsHonoured)
{
    auto in = counting(2 * kSamples);
    std::vector<double> out(3 * kSamples, -1);
    using Strided = View<double, extents<dyn>, layout_stride>;
    const Strided evens(in.data(), {extents<dyn>(kSamples), {2}}, cpu);
    Strided thirds(out.data(), {extents<dyn>(kSamples), {3}}, cpu);
    packetEval(thirds, evens);
    for (size_t k = 0; k < out.size(); ++k) EXPECT_EQ(out[k], k % 3 == 0 ? in[k / 3 * 2] : -1);
}

TEST_F(Packets, ItemsTilesAndSingleComponentsWork)
{
    auto x = a.component<0>();
    packetFlatFor<double>(0, kSamples, [&]<size_t W>(const PacketIndex<W>& index) {
        PacketTile<double, 1, 3, W> tile;
        packetAssign(tile, a + a, index);
        const auto scalars = packetCapture<double>(x, index);
        detail::packetStore<2>(byPacket, index,
                               detail::packetGet<0>(slot<1, 1>(tile), index) + scalars.template packet<>());
    });
    for (size_t s = 0; s < kSamples; ++s) EXPECT_EQ(byPacket(2, s), 5 * s + 1);
    EXPECT_EQ(x[BundleIndex<2>::make(1)].get().at<>(1), 4);
}

TEST(PacketLoops, AReversedRangeIsEmpty)
{
    std::atomic<int> calls = 0;
    packetFor<double>(
        5, 3, [&](const auto&) { ++calls; }, true);
    packetBatchedFor<double>(
        5, 3, [&](const auto&) { ++calls; }, 8, true);
    EXPECT_EQ(calls, 0);
}

TEST(PacketLoops, ATeamSharesTilesInOrder)
{
    std::vector<int> owner(100, -1);
#pragma omp parallel num_threads(2)
    packetBatchedFor<bool>(
        0, 100, [&](const PacketIndex<1>& index) { owner[index.base_] = omp_get_thread_num(); }, 1);
    EXPECT_TRUE(std::ranges::is_sorted(owner));
    EXPECT_EQ(std::ranges::count(owner, 0), 50) << "the tile shrinks to give each thread two";
    EXPECT_EQ(std::ranges::count(owner, 1), 50);
}
