// What programs written for the original rely on in views, expressions and packet loops: exact types, compile-time
// evaluation, the order of every sum, and the way that loops cut a range.
#include "support.h"

#include <omp.h>

#include <bit>
#include <random>

using namespace aether;

namespace {

#define HAS_TYPE(expression, ...) static_assert(std::is_same_v<decltype(expression), __VA_ARGS__>)

template <class T> T& lvalue();

using Vectors = extents<3, dyn>;
using Strided = View<double, Vectors, layout_stride>;
using Mat22d = Mat<double, 2, 2>;
using Pieces = std::vector<std::pair<size_t, size_t>>;

HAS_TYPE(Vectors().extent(0), offset_t);
HAS_TYPE(Vectors().extentWide(0), size_t);
HAS_TYPE(Strided().mapping()(0, 0), offset_t);
HAS_TYPE(Strided().mapping().extents(), const Vectors&);
HAS_TYPE(Strided().size(), offset_t);
HAS_TYPE(lvalue<const Strided>().eval<0>(at(0)), double&);
HAS_TYPE(Strided().as_const()(0, 0), const double&);
HAS_TYPE(Strided().as_readonly()(0, 0), double);
HAS_TYPE(Strided().as_volatile().data(), volatile double*);
HAS_TYPE(lvalue<Strided>().component<0>(), View<double, extents<dyn>, layout_stride>);
HAS_TYPE(lvalue<const Strided>().component<0>(), View<const double, extents<dyn>, layout_stride>);
HAS_TYPE(lvalue<Strided>()[at(0)] += 1.0, SampleRef<Strided>&);
HAS_TYPE(lvalue<const Strided>()[at(0)], ConstSampleRef<const Strided>);
HAS_TYPE(lvalue<const Strided>()[at(0)].at(0), double&);
HAS_TYPE(lvalue<const Strided>()[BundleIndex<2>{}].get(), DeviceBundle<double, 2, 3>);
HAS_TYPE(lvalue<Mat33dView>()[at(0)].get(), Mat33d);
HAS_TYPE(lvalue<const Vec3d>().get<0>(), const double&);
HAS_TYPE((Vec<float, 2>().rCubedNorm()), float);
HAS_TYPE((make_work_view<float, 2>(nullptr, 0)), VecView<float, 2>);
HAS_TYPE((reshaped<dyn, 2>(Vec3dView())), View<double, extents<3, dyn, 2>>);
HAS_TYPE(TableHandle<double>().data(), double*);
HAS_TYPE((packetCapture<double>(Strided(), PacketIndex<2>{})), PacketItem<double, 2, 3>);
static_assert(std::is_aggregate_v<PacketIndex<2>> && std::is_aggregate_v<BundleIndex<2>::Mask>);
static_assert(!std::is_convertible_v<size_t, Vectors> && !std::is_convertible_v<Vectors, Vec3dView::mapping_type>);
static_assert(std::is_same_v<working_type_t<const volatile float&>, float> && accum::npos == offset_max);

constexpr uint64_t bitsOf(double value) { return std::bit_cast<uint64_t>(value); }

// A product that the compiler cannot fuse with the next sum.
double times(double a, double b)
{
    const volatile double product = a * b;
    return product;
}

// Values of mixed size, so that sums in another order round differently.
class Rounding : public testing::Test {
protected:
    static constexpr int kRounds = 200;
    std::mt19937_64 engine{1};

    template <class I> I draw()
    {
        I item;
        for (size_t k = 0; k < I::Size; ++k) {
            const double fraction = std::uniform_real_distribution(-1.0, 1.0)(engine);
            item.data()[k] = std::ldexp(fraction, static_cast<int>(engine() % 8));
        }
        return item;
    }

    void SetUp() override
    {
#ifdef __FP_FAST_FMA
        GTEST_SKIP() << "the compiler may fuse products and sums on this target";
#endif
    }
};

Vec3d crossOf(const Vec3d& a, const Vec3d& b)
{
    return {times(a(1), b(2)) - times(a(2), b(1)), times(a(2), b(0)) - times(a(0), b(2)),
            times(a(0), b(1)) - times(a(1), b(0))};
}

template <class I> void expectSameBits(const I& got, const I& wanted)
{
    for (size_t k = 0; k < I::Size; ++k)
        EXPECT_EQ(bitsOf(got.data()[k]), bitsOf(wanted.data()[k]))
            << "element " << k << " is " << got.data()[k] << ", not " << wanted.data()[k];
}

// The first sample and the live lanes of each packet of [begin, end).
Pieces packetsOf(size_t begin, size_t end)
{
    constexpr size_t width = simd::PreferredWidth<double>;
    Pieces pieces;
    for (size_t base = begin; base < end; base += width) pieces.emplace_back(base, std::min(width, end - base));
    return pieces;
}

auto recordInto(Pieces& pieces)
{
    return [&pieces](const auto& index) { pieces.emplace_back(index.base_, index.active_); };
}

// A user's leaf that shows which index it was given.
struct Where : Expression<Where, double> {
    using element_extents = extents<2>;
    static constexpr bool isLeaf = true;
    template <size_t I> double eval(const SampleIndex& i) const { return I == 0 ? i.global() : i.work(); }
};

namespace program {

// A program's own operators, with results that tell them from the library's.
[[maybe_unused]] Vec3d operator-(const Vec3d& /*a*/) { return Vec3d::Ones(); }
[[maybe_unused]] Vec3d operator+(const Vec3d& /*a*/, const Vec3d& /*b*/) { return Vec3d::Ones(); }

Vec3d negated(Vec3d a) { return -a; }
Vec3d doubled(Vec3d a) { return a + a; }

} // namespace program
} // namespace

TEST(ConstantExpressions, MayUseViewsItemsAndNodes)
{
    constexpr double result = [] {
        double memory[6] = {1, 2, 3, 4, 5, 6};
        Strided v(memory, {Vectors(2), {2, 1}}, cpu);
        const Mat33d m = Mat33d::Identity();
        v[at(1)] += m * Vec3d(2, 4, 6).cross(Vec3d(1, 0, 0)) / 2;
        return v[at(1)].get().dot(Vec3d::Ones()) + v.component<2>()(1) + m.det();
    }();
    EXPECT_EQ(result, 13 + 4 + 1);
}

TEST_F(Rounding, ReductionsAndProductsAddInAscendingOrder)
{
    for (int round = 0; round < kRounds && !HasFailure(); ++round) {
        const auto a = draw<Vec6d>(), b = draw<Vec6d>();
        const auto m = draw<Mat36d>();
        const auto dot = [](const double* x, const double* y, size_t count) {
            double sum = times(x[0], y[0]);
            for (size_t k = 1; k < count; ++k) sum += times(x[k], y[k]);
            return sum;
        };
        const double square = dot(a.data(), a.data(), 6), root = std::sqrt(square);
        expectSameBits<Vec3d>({a.sum(), a.dot(b), m.matDot(m)},
                              {std::accumulate(a.data() + 1, a.data() + 6, a(0)), dot(a.data(), b.data(), 6),
                               dot(m.data(), m.data(), 18)});
        expectSameBits<Vec4d>({a.cubedNorm(), a.rNorm(), a.rSquaredNorm(), a.rCubedNorm()},
                              {square * root, 1 / root, 1 / square, 1 / (square * root)});
        expectSameBits<Vec3d>(m * a, {dot(&m(0, 0), &a(0), 6), dot(&m(1, 0), &a(0), 6), dot(&m(2, 0), &a(0), 6)});
        expectSameBits<Vec6d>(a.unitVector(), a * (1 / root));
        expectSameBits<Vec6d>(a / b(0), (1 / b(0)) * a);
    }
}

TEST_F(Rounding, TheInverseDividesCofactorsByTheDeterminant)
{
    for (int round = 0; round < kRounds && !HasFailure(); ++round) {
        const auto m = draw<Mat33d>();
        const Vec3d x = m.row<0>(), y = m.row<1>(), z = m.row<2>();
        const Vec3d cofactors[] = {crossOf(y, z), crossOf(z, x), crossOf(x, y)};
        const double det = times(x(0), cofactors[0](0)) + times(x(1), cofactors[0](1)) + times(x(2), cofactors[0](2));
        EXPECT_EQ(m.det(), det);
        EXPECT_EQ(m.trace(), x(0) + y(1) + z(2));
        Mat33d wanted;
        for (size_t k = 0; k < 9; ++k) wanted.data()[k] = cofactors[k % 3](k / 3) / det;
        expectSameBits<Mat33d>(m.inverse(), wanted);
    }
}

TEST_F(Rounding, QuaternionsAddTheirTermsInTheDocumentedOrder)
{
    for (int round = 0; round < kRounds && !HasFailure(); ++round) {
        const auto p = draw<Vec4d>(), q = draw<Vec4d>();
        const auto term = [&](int i, int j) { return times(p(i), q(j)); };
        const double w = term(0, 0) - term(1, 1) - term(2, 2) - term(3, 3);
        const double x = term(0, 1) + term(1, 0) + term(2, 3) - term(3, 2);
        const double y = term(0, 2) - term(1, 3) + term(2, 0) + term(3, 1);
        const double z = term(0, 3) + term(1, 2) - term(2, 1) + term(3, 0);
        expectSameBits<Vec4d>(p.quatMul(q), {w, x, y, z});
        expectSameBits<Vec4d>(q.quatReciprocal(), q.quatConj() * q.rSquaredNorm());
        const Vec3d v = draw<Vec3d>(), u = q.tail<3>(), t = 2 * crossOf(u, v);
        expectSameBits<Vec3d>(q.quatRotate(v), (v + q(0) * t) + crossOf(u, t));
    }
}

TEST(SignedZeros, SurviveASumThatStartsAtItsFirstTerm)
{
    const Vec3d zeros = Vec3d::filled(-0.0);
    EXPECT_TRUE(std::signbit(zeros.sum()) && std::signbit(zeros.dot(Vec3d::Ones())));
    expectSameBits<Vec3d>(Mat33d::Ones() * zeros, zeros);
}

TEST(SignedZeros, OfAnInverseAreNegativeOnlyAtTwoByTwo)
{
    expectSameBits<Mat22d>(Mat22d::Identity().inverse(), {1, -0.0, -0.0, 1});
    expectSameBits<Mat33d>(Mat33d::Identity().inverse(), Mat33d::Identity());
}

TEST(Clip, GivesNanForANanBound)
{
    const double nan = std::nan("");
    EXPECT_TRUE(std::isnan(math::clip(1.0, nan, 2.0)));
    EXPECT_TRUE(std::isnan(math::clip(1.0, 0.0, nan)));
}

TEST(UsersOperators, OnItemsWinOverTheLibrarys)
{
    EXPECT_EQ(program::negated({2, 3, 4})(0), 1);
    EXPECT_EQ(program::doubled({2, 3, 4})(0), 1);
}

TEST(Views, NarrowEachIndexWhileMappingsAlsoNarrowTheOffset)
{
    auto memory = counting(6);
    const auto v = make_view<double, 3, dyn>(memory.data(), cpu, 2);
    EXPECT_EQ(v(size_t{1} << 32 | 2, 1), 5);
    const Strided::mapping_type far(Vectors(2), {size_t{1} << 31, 1});
    EXPECT_EQ(far(2, 1), 1U);
    EXPECT_EQ(far.required_span_size(), (size_t{1} << 32) + 2);
}

TEST(Views, AssignmentCopiesTheHandleAndANodeFollowsIt)
{
    auto memory = counting(6);
    auto v = make_view<double, 3, dyn>(memory.data(), cpu, 1);
    const auto doubled = 2 * v;
    v = make_view<double, 3, dyn>(memory.data() + 3, cpu, 1);
    EXPECT_EQ(memory, counting(6));
    expectSameBits<Vec3d>(doubled, {6, 8, 10});
}

TEST(Views, AComponentKeepsTheSampleStrideAndTheDevice)
{
    auto memory = counting(12);
    Strided interleaved(memory.data(), {Vectors(4), {1, 3}}, Device(kDLCUDA, 2));
    const auto z = interleaved.component<2>();
    EXPECT_EQ(z.data(), &memory[2]);
    EXPECT_TRUE(z.mapping().stride(0) == 3 && z.samples() == 4 && z.device() == interleaved.device());
}

TEST(Views, FactoriesNameThemselvesInErrors)
{
    double value = 0;
    EXPECT_ERROR((make_view<double, dyn>(nullptr, cpu, 1)), "make_view");
    EXPECT_ERROR((makeTableView<2, dyn>(&value, cpu, 0, offset_max)), "make_view");
    EXPECT_ERROR((reshaped<2, dyn>(make_view<double, dyn>(&value, cpu, 1))), "reshaped");
    EXPECT_EQ((make_view<double, dyn>(&value, cpu, offset_max).size()), offset_max);
}

TEST(UsersLeaves, SeeTheIndexOfTheSampleOrLaneBeingAssigned)
{
    std::vector<double> memory(12, -1);
    auto out = make_view<double, 2, dyn>(memory.data(), cpu, 6);
    const Where where;
    out[SampleIndex::make(0, 1, 1)] = where;
    out[BundleIndex<2>::make(1)] = where;
    const auto last = BundleIndex<2>::make(2);
    bundleAssign(out, where, last, last.mask(5));
    EXPECT_EQ(memory, (std::vector<double>{-1, 1, 2, 3, 4, -1, -1, 0, 0, 1, 0, -1}));
}

TEST(PacketRanges, StartAtBeginAndEachTileMayEndInATail)
{
    Pieces flat, tiled, wanted = packetsOf(3, 24);
    packetFor<double>(3, 40, recordInto(flat));
    EXPECT_EQ(flat, packetsOf(3, 40));
    packetBatchedFor<double>(3, 40, recordInto(tiled), 8, false, 21);
    for (const auto& piece : packetsOf(24, 40)) wanted.push_back(piece);
    EXPECT_EQ(tiled, wanted);
}

TEST(PacketRanges, AreSharedByATeamUnlessFlat)
{
    Pieces flat[2], shared[2];
#pragma omp parallel num_threads(2)
    {
        packetFlatFor<double>(1, 66, recordInto(flat[omp_get_thread_num()]));
        packetFor<double>(1, 66, recordInto(shared[omp_get_thread_num()]));
    }
    EXPECT_TRUE(flat[0] == packetsOf(1, 66) && flat[1] == flat[0]);
    EXPECT_FALSE(shared[0].empty() || shared[1].empty());
    shared[0].insert(shared[0].end(), shared[1].begin(), shared[1].end());
    EXPECT_EQ(shared[0], flat[0]);
}

TEST(PacketRanges, HaveNoBarrierInsideATeam)
{
    std::atomic<bool> returned = false;
    bool seen = false;
#pragma omp parallel num_threads(2)
    {
        packetFor<bool>(0, 2, [&](const PacketIndex<1>& index) {
            if (index.base_ == 0) return;
            for (const double deadline = omp_get_wtime() + 20; !seen && omp_get_wtime() < deadline;) seen = returned;
        });
        returned = true;
    }
    EXPECT_TRUE(seen) << "the first thread goes on while the second is still in the body";
}

TEST(TileSizes, AreWholeCacheLinesWithinTheLimits)
{
    EXPECT_EQ(optimalTileSize<double>(8, 1680), 104U);
    EXPECT_EQ(optimalTileSize<float>(8, 1680), 96U);
    EXPECT_EQ(optimalTileSize<bool>(1, 300), 128U);
    EXPECT_EQ(optimalTileSize<Vec3d>(24, 10000), 207U);
    EXPECT_EQ(optimalTileSize<double>(1, 1 << 20), MAX_TILE_SAMPLES);
    EXPECT_EQ(optimalTileSize<double>(1000, 1000), MIN_TILE_SAMPLES);
}

TEST(AppendCounters, GiveEachSlotToOneThreadAndKeepTheFlagOverAReset)
{
    accum::AppendCounter counter(100);
    const accum::AppendCounterView view = counter.deviceView();
    std::atomic<int> takers[100] = {};
#pragma omp parallel for num_threads(2)
    for (int attempt = 0; attempt < 150; ++attempt)
        if (const offset_t slot = view.tryAppend(); slot != accum::npos) ++takers[slot];
    EXPECT_EQ(std::count(std::begin(takers), std::end(takers), 1), 100);
    EXPECT_EQ(counter.rawCount(), 150U);
    counter.reset();
    EXPECT_TRUE(counter.rawCount() == 0 && counter.overflowed());
    EXPECT_ERROR(counter.checkOverflow(), "AppendCounter::checkOverflow");
    EXPECT_NO_THROW(counter.checkOverflow());
}
