// Loops, statements over whole views and their reductions on the host, against plain loops.
#include "support.h"

#include <aether/batch.h>

#include <omp.h>

#include <bit>
#include <complex>
#include <random>
#include <set>

// LLVM's OpenMP loses a block when a team changes its size.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's name
extern "C" const char* __lsan_default_suppressions() { return "leak:libomp.so"; }

using namespace aether;

namespace {

// Runs with this many threads while it lives.
class Team {
public:
    explicit Team(int threads) { omp_set_num_threads(threads); }
    Team(const Team&) = delete;
    ~Team() { omp_set_num_threads(before_); }

private:
    int before_ = omp_get_max_threads();
};

// Around a vector, a row of lanes, a tile, and the length from which threads always share.
constexpr size_t kLengths[] = {0, 1, 2, 31, 32, 33, 1023, 1024, 1025, 5000, 40001};

std::vector<double> noise(size_t count, uint64_t seed)
{
    std::mt19937_64 engine(seed);
    std::vector<double> values(count);
    for (double& value : values)
        value = std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(engine), static_cast<int>(engine() % 20));
    return values;
}

TEST(Loops, VisitEachSampleOfTheRangeOnce)
{
    for (const int threads : {1, 3}) {
        const Team team(threads);
        for (const size_t length : kLengths) {
            std::vector<int> visits(length + 9);
            forEach({7, 7 + length}, [&](SampleIndex i) { visits[i.global()] += 1; });
            forEach(visits, [&](size_t k) { visits[k] += 10; });
            for (const SampleIndex i : SampleRange(7, 7 + length)) visits[i.global()] += 100;
            for (size_t k = 0; k < visits.size(); ++k) ASSERT_EQ(visits[k], k >= 7 && k < 7 + length ? 111 : 10) << k;
        }
    }
}

TEST(Loops, ARangeForOverAViewGivesItsSamples)
{
    Array<int, 2> pairs(3);
    const auto v = pairs.hostView();
    int next = 0;
    for (auto sample : v) sample = Vec<int, 2>(1, ++next);
    std::vector<int> seen;
    for (const int second : v.component<1>()) seen.push_back(second);
    EXPECT_EQ(seen, (std::vector{1, 2, 3}));
}

TEST(Loops, RefuseARangeThatCannotBe)
{
    EXPECT_ERROR(SampleRange(5, 3), "from 5 to 3");
    EXPECT_ERROR(SampleRange(-1, 3), "from -1 to 3");
    EXPECT_ERROR(SampleRange(0, size_t{1} << 32), "AETHER_INDEX_T");
    const auto last = maxOver({offset_max - 2000, offset_max}, [](SampleIndex i) { return i.global(); });
    EXPECT_EQ(last, offset_max - 1);
}

TEST(Loops, ShareALongRangeUnlessTheyAreInATeam)
{
    const Team team(3);
    std::vector<int> threads(40000);
    forEach(threads, [&](size_t k) { threads[k] = omp_get_thread_num(); });
    EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), 3U);

    uint64_t all = 0;
#pragma omp parallel reduction(+ : all)
    all += sumOver(threads, [](SampleIndex) { return true; });
    EXPECT_EQ(all, 3 * threads.size());
}

TEST(Loops, PassOnTheExceptionOfTheEarliestSample)
{
    const Team team(3);
    for (const size_t length : {size_t{100}, size_t{90000}}) {
        const auto body = [=](size_t k) {
            if (k >= length / 2) throw Error("sample " + std::to_string(k));
            return 1.0;
        };
        EXPECT_ERROR(forEach({0, length}, body), "sample " + std::to_string(length / 2));
        EXPECT_ERROR(sumOver({0, length}, body), "sample " + std::to_string(length / 2));
    }
}

TEST(Loops, RefuseGpuDataWithoutACudaCompiler)
{
    for (const DLDeviceType kind : {kDLCUDA, kDLCUDAManaged}) {
        const ScalarView<double> far(nullptr, ScalarView<double>::mapping_type(extents<dyn>(4)), Device(kind));
        EXPECT_ERROR(forEach(
                         far, AETHER_LAMBDA(SampleIndex i) { far[i] = 0.0; }),
                     "compile the file with nvcc");
        EXPECT_ERROR(sumOver(
                         far, AETHER_LAMBDA(SampleIndex i) { return far[i]; }),
                     "nvcc");
        EXPECT_ERROR(far += 1, "nvcc");
        EXPECT_ERROR(reduce<double>(Reduce::Sum, far * far), "nvcc");
        std::vector<double> near(4);
        EXPECT_ERROR(assign(near, far), "nvcc");
    }
    EXPECT_ERROR(SampleRange(0, 4, Device(kDLCUDA)).begin(), "use forEach");
}

TEST(Folds, AgreeWithAPlainLoopAndNotWithTheThreads)
{
    for (const size_t length : {size_t{1}, size_t{33}, size_t{1025}, size_t{40001}, size_t{1100000}}) {
        const std::vector<double> values = noise(length, length);
        const auto term = [&](size_t k) { return values[k] * 1.1; };
        long double sum = 0;
        long double magnitude = 0;
        for (size_t k = 0; k < length; ++k) {
            sum += term(k);
            magnitude += std::abs(term(k));
        }
        std::set<uint64_t> results;
        for (const int threads : {1, 2, 3, 7}) {
            const Team team(threads);
            const double total = sumOver(values, term);
            EXPECT_NEAR(total, static_cast<double>(sum), 1e-15 * static_cast<double>(magnitude));
            results.insert(std::bit_cast<uint64_t>(total));
            EXPECT_EQ(minOver(values, term), std::ranges::min(values) * 1.1);
            EXPECT_EQ(maxOver(values, term), std::ranges::max(values) * 1.1);
        }
        EXPECT_EQ(results.size(), 1U) << length;
    }
}

TEST(Folds, TakeNumbersItemsSamplesAndExpressions)
{
    Array<float, 2> pairs(3000);
    const auto v = pairs.hostView();
    forEach(
        v, AETHER_LAMBDA(size_t k) { v[k] = Vec<float, 2>(k, 1 << 24); });
    using Pair = Vec<float, 2>;
    EXPECT_EQ(sumOver(
                  v, AETHER_LAMBDA(SampleIndex i) { return v[i]; }),
              Pair(4498500, 3000.0 * (1 << 24)));
    EXPECT_EQ(minOver(
                  v, AETHER_LAMBDA(SampleIndex i) { return 1 - v[i]; }),
              Pair(-2998, 1 - (1 << 24)));
    EXPECT_EQ(maxOver(
                  v, AETHER_LAMBDA(SampleIndex) { return v.head<1>().sum(); }),
              2999);
    EXPECT_EQ(sumOver(
                  v, AETHER_LAMBDA(SampleIndex i) { return v(0, i.global()) < 10; }),
              10U);
    EXPECT_EQ(sumOver(v, [](SampleIndex) { return INT32_MIN; }), int64_t{INT32_MIN} * 3000);
    // In float, the ones would be lost.
    EXPECT_EQ(sumOver({0, 1025}, [](size_t k) { return k == 0 ? 0x1p24F : 1.0F; }), 0x1p24F + 1024);
}

TEST(Folds, SpreadNanAndHaveNeutralValues)
{
    for (const size_t place : {size_t{0}, size_t{40}, size_t{2999}}) {
        const auto body = [=](size_t k) { return k == place ? NAN : static_cast<double>(k); };
        EXPECT_TRUE(std::isnan(minOver({0, 3000}, body)) && std::isnan(maxOver({0, 3000}, body)));
    }
    const auto real = [](SampleIndex) { return 1.0; };
    EXPECT_EQ(sumOver({4, 4}, real), 0);
    EXPECT_EQ(minOver({4, 4}, real), INFINITY);
    EXPECT_EQ(maxOver({4, 4}, real), -INFINITY);
    EXPECT_EQ(maxOver({4, 4}, [](SampleIndex) { return int16_t{1}; }), INT16_MIN);
}

// Two vectors and a scalar for each sample, anywhere in one buffer, so that they often overlap.
TEST(Statements, GiveTheResultOfReadingFirst)
{
    using Vectors = View<double, extents<3, dyn>, layout_stride>;
    using Scalars = View<double, extents<dyn>, layout_stride>;
    std::mt19937_64 engine(5);
    for (int round = 0; round < 600; ++round) {
        const size_t length = round % 100 == 0 ? 40001 : engine() % 70;
        const size_t room = engine() % 2 == 0 ? 4 : 12 * length + 1;
        std::vector<double> memory(6 * length + room);
        for (double& value : memory) value = static_cast<double>(1 << engine() % 5);
        const std::vector<double> before = memory;

        const auto vectors = [&] {
            const size_t step = 1 + engine() % 2;
            const bool isInterleaved = engine() % 3 == 0;
            const detail::Carray<size_t, 2> strides{isInterleaved ? 1 : step * length, isInterleaved ? 3 * step : step};
            return Vectors(memory.data() + engine() % room, {extents<3, dyn>(length), strides}, cpu);
        };
        const Vectors v = vectors();
        const Vectors f = engine() % 4 == 0 ? v : vectors();
        const Scalars m(memory.data() + engine() % room, {extents<dyn>(length), {engine() % 3}}, cpu);

        std::vector<double> wanted = before;
        const auto expect = [&](const auto& formula) {
            const auto old = [&](const double& element) { return before[&element - memory.data()]; };
            for (size_t k = 0; k < length; ++k)
                for (size_t c = 0; c < 3; ++c)
                    wanted[&v(c, k) - memory.data()] = formula(old(v(c, k)), old(f(c, k)), old(m(k)));
        };
#define CASE(number, statement, formula)                                                                               \
    case number:                                                                                                       \
        statement;                                                                                                     \
        expect(                                                                                                        \
            []([[maybe_unused]] double v, [[maybe_unused]] double f, [[maybe_unused]] double m) { return formula; });  \
        break
        switch (round % 11) {
            CASE(0, v += 0.5 * f, v + 0.5 * f);
            CASE(1, v -= f / m, v - f / m);
            CASE(2, v *= m + 1, v * (m + 1));
            CASE(3, v /= m, v / m);
            CASE(4, v *= 3, v * 3);
            CASE(5, v /= 4, v / 4);
            CASE(6, v -= 1, v - 1);
            CASE(7, assign(v, f), f);
            CASE(8, v = select(m > 2, f, -v), m > 2 ? f : -v);
            CASE(9, v -= 4 * floor(f / 4), v - 4 * std::floor(f / 4));
        default: CASE(10, fill(v, 7), 7.0);
        }
#undef CASE
        ASSERT_EQ(memory, wanted) << "round " << round;
    }
}

TEST(Statements, AssignUnlessTheViewCanBeRebound)
{
    Array<int, 2> first(3), second(3);
    auto a = first.hostView();
    const auto b = second.hostView();
    a = Vec<int, 2>(1, 2);
    b = 5;
    b.slice(1, 3) = a.slice(0, 2).as_const();
    EXPECT_TRUE((b[0] == 5 && b[2] == Vec<int, 2>(1, 2)));

    a = b;
    EXPECT_EQ(a.data(), b.data());
    EXPECT_EQ(first.hostView()(0, 0), 1);
    static_assert(!std::is_assignable_v<decltype(a.slice(0, 1)), decltype(a)>);
}

TEST(Statements, RefuseOtherLengthsAndChangeNothing)
{
    Array<double, 3> vectors(8);
    const auto v = vectors.hostView();
    fill(v, 1);
    EXPECT_ERROR(v += v.slice(0, 7), "operands of 7 and 8 samples");
    EXPECT_ERROR(v.slice(0, 7) = 2 * v, "operands of 7 and 8 samples");
    EXPECT_ERROR(v /= v.slice(0, 1).norm(), "operands of 1 and 8 samples");
    EXPECT_ERROR(reduce<double>(Reduce::Sum, v.dot(v.slice(0, 0))), "operands of 0 and 8 samples");
    const decltype(v) onePlace(v.data(), {extents<3, dyn>(8), {1, 0}}, cpu);
    EXPECT_ERROR(onePlace += v, "all in one place");
    EXPECT_EQ(reduce<double>(Reduce::Sum, v), 24);
}

TEST(Statements, ReduceAndMask)
{
    Batch atoms({column<double, 2>("v"), column<int>("n")});
    atoms.resize(3000);
    const auto v = atoms.view<double, 2>("v");
    const auto n = atoms.view<int>("n");
    forEach(
        atoms, AETHER_LAMBDA(size_t k) { n[k] = k; });
    v = n.cast<double>() * Vec<double, 2>(1, -2);

    constexpr double kSum = 4498500;
    using Pair = Vec<double, 2>;
    EXPECT_EQ(reduce<double>(Reduce::Sum, 2 * v), -2 * kSum);
    EXPECT_EQ(reduce<Pair>(Reduce::Sum, v), Pair(kSum, -2 * kSum));
    EXPECT_EQ(reduce<Pair>(Reduce::Max, v + 1), Pair(3000, 1));
    EXPECT_EQ(reduce<double>(Reduce::Min, v + 1), -5997);
    EXPECT_EQ(reduce<int64_t>(Reduce::SumSquares, 100 * n), 10000 * (int64_t{2999} * 3000 * 5999 / 6));
    EXPECT_EQ(reduce<int>(Reduce::Sum, n < 7), 7);
    EXPECT_EQ(reduce<int>(Reduce::Max, 1e300 * v), INT32_MAX);
    EXPECT_EQ(reduce<double>(Reduce::Sum, 2 * v.slice(0, 0)), 0);
    EXPECT_ERROR(reduce<double>(Reduce::Max, 2 * v.slice(0, 0)), "empty");

    std::vector<Pair> total(1);
    reduce(total, Reduce::Sum, -v);
    EXPECT_EQ(total[0], Pair(-kSum, 2 * kSum));
    std::vector<int> found(3000);
    EXPECT_EQ(nonzero(found, n > 2997 || n == 1), 3U);
    EXPECT_EQ(found[1], 2998);

    atoms.keep(n >= 10 && (v > -25).all());
    EXPECT_EQ(atoms.samples(), 3U);
    EXPECT_EQ(n(0), 10);
}

TEST(Containers, StandWhereViewsAndListsDo)
{
    Batch atoms({column<double, 3>("x")});
    atoms.resize(3);
    const auto x = atoms.view<double, 3>("x");
    const std::vector<Vec3d> points{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
    transfer(x, points);
    atoms.reorder({2, 0, 1});

    Array<float, 3> picked(2);
    const short chosen[] = {0, 2};
    Array<double, 3> copy(3);
    transfer(copy, x);
    std::array<Vec3d, 2> taken;
    take(taken, std::as_const(copy), 1, chosen);
    transfer(picked, std::span(taken));
    EXPECT_EQ(picked.hostView()[1].get(), (Vec<float, 3>(4, 5, 6)));

    std::vector<double> sums(3);
    assign(sums, x.sum());
    fill(std::span(sums).first(1), -1);
    EXPECT_EQ(sums, (std::vector<double>{-1, 6, 15}));
    assign(copy, points);
    EXPECT_EQ(reduce<Vec3d>(Reduce::Sum, copy), Vec3d(12, 15, 18));
    std::vector<std::complex<float>> waves(2);
    fill(waves, 1.5);
    EXPECT_EQ(waves[1], 1.5F);
    std::vector<size_t> order(3);
    argsort(order, std::vector{3.0, 1.0, 2.0});
    EXPECT_EQ(order, (std::vector<size_t>{1, 2, 0}));

    atoms.keep(std::vector{false, true, false});
    EXPECT_EQ(x[0].get(), points[0]);
    static_assert(!std::is_convertible_v<const std::vector<int>&, detail::Output> &&
                  !std::is_convertible_v<std::vector<int>, detail::Output> &&
                  !std::is_convertible_v<std::string, detail::Described>);
}

} // namespace
