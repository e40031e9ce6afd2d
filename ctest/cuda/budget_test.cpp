// What the main jobs may cost on the simulator's counters. docs/testing.md has the method and the reasons.
#include "support/traffic.h"

using namespace test;

namespace {

struct Elements {
    aether_dtype dtype;
    Shape strides;
};

struct Budget {
    const char* job;
    Shape shape;
    Elements to;
    Elements from;
    double mostInstructionsPerByte;
    double leastBytesInFlight;
};

void expectWithin(const Budget& budget, const Traffic& traffic)
{
    const double instructions = traffic.instructions / (traffic.bytesRead + traffic.bytesWritten);
    std::printf("%-32s %4.1f instructions a byte, %4.1f bytes in flight\n", budget.job, instructions,
                traffic.bytesInFlight);
    EXPECT_LE(instructions, budget.mostInstructionsPerByte) << budget.job;
    EXPECT_GE(traffic.bytesInFlight, budget.leastBytesInFlight) << budget.job;
}

class Budgets : public testing::Test {
protected:
    void SetUp() override { SKIP_UNLESS_SIMULATED(); }

    aether_view operand(const Shape& shape, const Elements& layout)
    {
        memory_.push_back(allocate(gpu(0), 4 << 20));
        return view(info(memory_.back()).data, layout.dtype, shape, layout.strides, gpu(0));
    }

    static constexpr int64_t kSide = 512;
    static constexpr int64_t kItems = 1 << 16;
    const Shape list{kSide * kSide};
    const Shape square{kSide, kSide};
    const Shape vectors{3, kItems};
    const Shape rows{kSide, 1};
    const Shape columns{1, kSide};
    const Shape planes{kItems, 1};
    const Shape records{1, 3};

private:
    std::vector<Chunk> memory_;
};

} // namespace

TEST_F(Budgets, OfCopiesAndCasts)
{
    const Budget budgets[] = {
        {"pitched copy, f32", square, {AETHER_F32, rows}, {AETHER_F32, {kSide + 64, 1}}, 1.5, 60},
        {"pitched copy, f32, odd rows", square, {AETHER_F32, rows}, {AETHER_F32, {kSide + 1, 1}}, 2.8, 60},
        {"cast f64 to f32", list, {AETHER_F32, {}}, {AETHER_F64, {}}, 2.8, 60},
        {"cast f32 to f16", list, {AETHER_F16, {}}, {AETHER_F32, {}}, 3.5, 60},
        {"cast u8 to f32", list, {AETHER_F32, {}}, {AETHER_U8, {}}, 3.4, 15},
        {"cast u8 to f16", list, {AETHER_F16, {}}, {AETHER_U8, {}}, 6.8, 15},
        {"de-interleave f32", vectors, {AETHER_F32, planes}, {AETHER_F32, records}, 5, 45},
        {"interleave f32", vectors, {AETHER_F32, records}, {AETHER_F32, planes}, 5, 60},
        {"de-interleave f64", vectors, {AETHER_F64, planes}, {AETHER_F64, records}, 5, 45},
        {"de-interleave f64 to f32", vectors, {AETHER_F32, planes}, {AETHER_F64, records}, 7, 45},
        {"de-interleave u8 to f16", vectors, {AETHER_F16, planes}, {AETHER_U8, records}, 9.5, 24},
        {"transpose f32", square, {AETHER_F32, rows}, {AETHER_F32, columns}, 5.2, 60},
        {"transpose f64", square, {AETHER_F64, rows}, {AETHER_F64, columns}, 4.5, 60},
        {"transpose u8", square, {AETHER_U8, rows}, {AETHER_U8, columns}, 7.5, 60},
        {"transpose u8, odd rows", square, {AETHER_U8, {kSide + 1, 1}}, {AETHER_U8, {1, kSide + 1}}, 10, 56},
    };
    for (const Budget& budget : budgets) {
        const aether_view to = operand(budget.shape, budget.to);
        const aether_view from = operand(budget.shape, budget.from);
        expectWithin(budget, TRAFFIC(aether_view_copy(&to, &from, nullptr, 0)));
    }
}

TEST_F(Budgets, OfArithmetic)
{
    const Budget frames{"u8 frames to normalised f16", vectors, {AETHER_F16, planes}, {AETHER_U8, records}, 11, 24};
    const aether_view normalised = operand(vectors, frames.to);
    const aether_view pixels = operand(vectors, frames.from);
    const aether_view factors = operand({3, 1}, {AETHER_F32, {}});
    expectWithin(frames, TRAFFIC(aether_view_convert(&normalised, &pixels, &factors, &factors, nullptr, 0)));

    const Budget sum{"a + s * b, f32", list, {AETHER_F32, {}}, {AETHER_F32, {}}, 2.3, 60};
    const aether_view out = operand(list, sum.to);
    const aether_view a = operand(list, sum.from);
    const aether_view b = operand(list, sum.from);
    expectWithin(sum, TRAFFIC(aether_view_eval(&out, AETHER_OP_ADD_SCALED, &a, &b, {3, 0}, nullptr, 0)));

    const Budget crooked{"a + b, u8, out of line", list, {AETHER_U8, {}}, {AETHER_U8, {}}, 12.5, 15};
    aether_view bytes = operand(list, crooked.to);
    const aether_view terms = operand(list, crooked.from);
    bytes.data = static_cast<char*>(bytes.data) + 1;
    expectWithin(crooked, TRAFFIC(aether_view_eval(&bytes, AETHER_OP_ADD, &bytes, &terms, {}, nullptr, 0)));
}

TEST_F(Budgets, OfReductions)
{
    const std::pair<aether_reduce, Budget> budgets[] = {
        {AETHER_REDUCE_SUM, {"sum f32", list, {AETHER_F32, {}}, {AETHER_F32, {}}, 4.7, 30}},
        {AETHER_REDUCE_SUM, {"sum f64", list, {AETHER_F64, {}}, {AETHER_F64, {}}, 2.1, 60}},
        {AETHER_REDUCE_MIN, {"minimum f32", list, {AETHER_F32, {}}, {AETHER_F32, {}}, 6.5, 30}},
        {AETHER_REDUCE_SUM, {"sum across planes, f32", vectors, {AETHER_F32, {}}, {AETHER_F32, planes}, 7, 30}},
    };
    for (const auto& each : budgets) {
        const Budget& budget = each.second;
        Shape kept = budget.shape;
        kept[0] = 1;
        const aether_view to = operand(kept, budget.to);
        const aether_view from = operand(budget.shape, budget.from);
        expectWithin(budget, TRAFFIC(aether_view_reduce(&to, each.first, &from, nullptr, 0)));
    }
}

TEST_F(Budgets, OfSegmentsAndRunningSums)
{
    const Elements doubles{AETHER_F64, {}};
    const aether_view terms = operand({kItems}, doubles);
    const aether_view sums = operand({kItems}, doubles);
    const Budget running{"running sum f64", {}, doubles, doubles, 7.5, 60};
    expectWithin(running, TRAFFIC(aether_view_running_sum(&sums, &terms, 0, nullptr, 0)));

    const std::pair<int64_t, Budget> budgets[] = {
        {16, {"sums of segments of 16, f64", {}, doubles, doubles, 8.2, 60}},
        {kItems / 2, {"sums of two segments, f64", {}, doubles, doubles, 3.5, 60}},
    };
    for (const auto& each : budgets) {
        const int64_t segments = kItems / each.first;
        const aether_view totals = operand({segments}, doubles);
        const aether_view offsets = operand({segments + 1}, {AETHER_I32, {}});
        count(offsets);
        ASSERT_OK(aether_view_eval(&offsets, AETHER_OP_SCALE, &offsets, nullptr, {0, each.first}, nullptr, 0));
        expectWithin(each.second,
                     TRAFFIC(aether_view_reduce_segments(&totals, AETHER_REDUCE_SUM, &terms, 0, &offsets, nullptr, 0)));
    }
}
