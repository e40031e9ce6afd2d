// Reductions, against naive loops.
#include "support.h"

using namespace test;

RUN_ANYWHERE(Reducing);

namespace {

Values reduceNaively(aether_reduce op, const Shape& from, const Shape& to, const Values& terms)
{
    const bool isSum = op == AETHER_REDUCE_SUM || op == AETHER_REDUCE_SUM_SQUARES;
    Values results(volume(to), isSum ? 0 : op == AETHER_REDUCE_MIN ? HUGE_VAL : -HUGE_VAL);
    for (int64_t position = 0; position < std::ssize(terms); ++position) {
        int64_t rest = position, target = 0, step = 1;
        for (size_t mode = from.size(); mode-- > 0; rest /= from[mode]) {
            target += rest % from[mode] % to[mode] * step;
            step *= to[mode];
        }
        double& result = results[target];
        const double term = terms[position];
        if (isSum) result += op == AETHER_REDUCE_SUM ? term : term * term;
        if (!isSum) result = op == AETHER_REDUCE_MIN ? std::min(result, term) : std::max(result, term);
    }
    return results;
}

double reduceList(aether_reduce op, const Operand& list, aether_dtype dtype = AETHER_F64)
{
    const Operand result(AETHER_CPU, dtype, {7});
    EXPECT_OK(aether_view_reduce(result, op, list, nullptr, 0));
    return values(result.view)[0];
}

} // namespace

TEST_P(Reducing, EachOperationEqualsTheLoopOverAnyModes)
{
    for (int round = 0; round < (isFast ? 1500 : 150) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Shape from = anyShape(round % 20 == 0 ? (isFast ? 600'000 : 40'000) : 3000);
        Shape to = from;
        for (int64_t& extent : to) extent = below(2) == 0 ? 1 : extent;
        const auto op = static_cast<aether_reduce>(1 + below(4));
        Values terms = numbersBelow(200, volume(from));
        for (double& term : terms) term -= 90;
        const Operand src = anyLayout(device, below(15) == 0 ? AETHER_BOOL : anyRealType(), from, terms);
        const Operand dst = anyLayout(anyDevice(), oneOf({AETHER_F64, AETHER_F32, AETHER_I64}), to);
        ASSERT_OK(aether_view_reduce(dst, op, src, nullptr, 0));
        EXPECT_TRUE(dst.holds(reduceNaively(op, from, to, values(src.view))));
    }
}

TEST_P(Reducing, ALongSumIsAsAccurateAsAPairwiseOne)
{
    // A running sum of these is off by thousands of units in the last place.
    constexpr int64_t kTerms = 1 << 18;
    const Operand columns(device, AETHER_F64, {kTerms / 64, 64}, Values(kTerms, 0.1));
    const Operand totals(device, AETHER_F64, {1, 64}, {});
    ASSERT_OK(aether_view_reduce(totals, AETHER_REDUCE_SUM, columns, nullptr, 0));
    EXPECT_DOUBLE_EQ(values(totals.view)[63], 0.1 * kTerms / 64);
    EXPECT_DOUBLE_EQ(reduceList(AETHER_REDUCE_SUM, {device, AETHER_F64, Values(kTerms, 0.1)}), 0.1 * kTerms);
    EXPECT_EQ(reduceList(AETHER_REDUCE_SUM, {device, AETHER_F32, Values(kTerms, 0.1)}, AETHER_F32), 0.1F * kTerms);
}

TEST_P(Reducing, NanSpreadsAndNothingSumsToZero)
{
    for (const aether_dtype dtype : {AETHER_F16, AETHER_F32, AETHER_F64}) {
        for (const double nan : {std::nan(""), -std::nan("")}) {
            Values terms(999, HUGE_VAL);
            terms[below(999)] = nan;
            EXPECT_TRUE(std::isnan(reduceList(AETHER_REDUCE_MIN, {device, dtype, terms})));
            EXPECT_TRUE(std::isnan(reduceList(AETHER_REDUCE_MAX, {device, dtype, terms})));
        }
        EXPECT_TRUE(std::signbit(reduceList(AETHER_REDUCE_MIN, {device, dtype, {0.0, -0.0, 0.0}})));
        EXPECT_FALSE(std::signbit(reduceList(AETHER_REDUCE_MAX, {device, dtype, {-0.0, 0.0, -0.0}})));
    }
    const Operand none(device, AETHER_F32, Values{}), one(device, AETHER_F32, {1}), two(device, AETHER_F32, {3, 4});
    EXPECT_EQ(reduceList(AETHER_REDUCE_SUM, none), 0);
    EXPECT_REFUSED(aether_view_reduce(one, AETHER_REDUCE_MAX, none, nullptr, 0), INVALID_ARGUMENT, "of no values");
    EXPECT_REFUSED(aether_view_reduce(two, AETHER_REDUCE_SUM, one, nullptr, 0), INVALID_ARGUMENT, "shape mismatch");
    EXPECT_REFUSED(aether_view_reduce(one, 9, one, nullptr, 0), INVALID_ARGUMENT, "unknown reduction 9");
    const auto second = get<aether_view>(aether_view_slice, &two.view, 0, 1, 1, 1);
    ASSERT_OK(aether_view_reduce(&second, AETHER_REDUCE_SUM_SQUARES, two, nullptr, 0));
    EXPECT_TRUE(two.holds({3, 25}));
}

RUN_ANYWHERE(SingleSums);

TEST_P(SingleSums, DoNotOverflowOnTheWayToAFiniteTotal)
{
    Values huge(size_t{1024} * 16, 0x1p127);
    std::fill(huge.begin() + std::ssize(huge) / 2, huge.end(), -0x1p127);
    const Operand all(device, AETHER_F32, {1024, 16}, huge);
    for (const int64_t kept : {1, 16}) {
        const Operand totals(device, AETHER_F32, {1, kept}, Values(kept, 7));
        ASSERT_OK(aether_view_reduce(totals, AETHER_REDUCE_SUM, all, nullptr, 0));
        EXPECT_TRUE(totals.holds(Values(kept, 0)));
    }
    const Operand total(device, AETHER_F32, Values{0});
    ASSERT_OK(aether_view_reduce(total, AETHER_REDUCE_SUM, Operand(device, AETHER_F32, {1, HUGE_VAL}), nullptr, 0));
    EXPECT_TRUE(total.holds({HUGE_VAL}));
}

TEST_P(SingleSums, DoNotOverflowInAnyOneColumn)
{
    // Two whole vectors of columns, and a rest.
    constexpr int64_t kRows = 8;
    constexpr int64_t kColumns = 35;
    for (int64_t column = 0; column < kColumns; ++column) {
        SCOPED_TRACE(column);
        Values terms(kRows * kColumns, 1);
        for (int64_t row = 0; row < kRows; ++row) terms[row * kColumns + column] = row < 4 ? 0x1p127 : -0x1p127;
        const Operand planes(device, AETHER_F32, {kRows, kColumns}, terms);
        const Operand totals(device, AETHER_F32, {1, kColumns}, Values(kColumns, 7));
        ASSERT_OK(aether_view_reduce(totals, AETHER_REDUCE_SUM, planes, nullptr, 0));
        Values wanted(kColumns, kRows);
        wanted[column] = 0;
        EXPECT_TRUE(totals.holds(wanted));
    }
}
