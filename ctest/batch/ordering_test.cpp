// Bins, sorting orders and the true entries of masks, against the standard library.
#include "support.h"

using namespace test;

RUN_ANYWHERE(Ordering);

TEST_P(Ordering, BinningIsAStableCountingSort)
{
    for (int round = 0; round < (isFast ? 200 : 25) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const int64_t bins = 1 + below(oneOf<int64_t>({1, 10, 300, 70'000}));
        const Values keys = numbersBelow(bins, below(oneOf<int64_t>({1, 50, 5000, isFast ? 300'000 : 9000})));
        Values starts(bins + 1);
        for (const double key : keys) ++starts[static_cast<size_t>(key) + 1];
        std::partial_sum(starts.begin(), starts.end(), starts.begin());

        const Operand order = anyList(anyIndexType(), Values(keys.size()));
        const Operand offsets = anyList(anyIndexType(), Values(bins + 1, 9));
        ASSERT_OK(aether_view_bin(order, offsets, anyList(anyIndexType(), keys), nullptr, 0));
        EXPECT_TRUE(order.holds(sortingOrder(keys)));
        EXPECT_TRUE(offsets.holds(starts));
    }
}

TEST_P(Ordering, ABadKeyIsNamed)
{
    const Operand order(device, AETHER_I32, Values(3)), offsets(device, AETHER_I32, Values(5));
    const Operand negative(device, AETHER_I32, {0, -2, 1}), large(device, AETHER_U64, {0, 4, 1});
    EXPECT_REFUSED(aether_view_bin(order, offsets, negative, nullptr, 0), INVALID_ARGUMENT, "key -2 is out of range");
    EXPECT_REFUSED(aether_view_bin(order, offsets, large, nullptr, 0), INVALID_ARGUMENT,
                   "key 4 is out of range for 4 bins");
    EXPECT_REFUSED(aether_view_bin(offsets, order, large, nullptr, 0), INVALID_ARGUMENT, "5 entries for 3 keys");
    EXPECT_REFUSED(aether_view_bin(order, order, large, nullptr, 0), INVALID_ARGUMENT, "overlap");
    const aether_view many = view(large.view.data, AETHER_U64, {int64_t{1} << 31}, {0}, device);
    EXPECT_REFUSED(aether_view_bin(order, offsets, &many, nullptr, 0), OVERFLOW, "cannot count to 2147483648");
}

TEST_P(Ordering, TheSortingOrderIsStableWithNanLastAndOneZero)
{
    const double nan = std::nan(""), infinity = HUGE_VAL;
    for (int round = 0; round < (isFast ? 300 : 24) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        Values keys(below(oneOf<int64_t>({2, 40, 3000, isFast ? 200'000 : 5000})));
        const int64_t spread = oneOf<int64_t>({1, 3, 1000, int64_t{1} << 40}), scales = oneOf<int64_t>({1, 1, 60});
        const bool hasOddOnes = below(2) == 0;
        for (double& key : keys) {
            const int64_t whole = below(spread) - spread / 2;
            key = std::ldexp(static_cast<double>(whole), -static_cast<int>(below(scales)));
            if (hasOddOnes && below(8) == 0) key = oneOf({nan, -nan, infinity, -infinity, 0.0, -0.0, 5e-324});
        }
        const Operand list = anyList(anyRealType(), keys);
        const Operand order = anyList(anyIndexType(), Values(keys.size()));
        ASSERT_OK(aether_view_argsort(order, list, nullptr, 0));
        EXPECT_TRUE(order.holds(sortingOrder(values(list.view))));
    }
}

TEST_P(Ordering, NonzeroFindsTheTrueEntries)
{
    for (int round = 0; round < (isFast ? 200 : 30) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Values mask =
            numbersBelow(oneOf<int64_t>({1, 2, 10}), below(oneOf<int64_t>({1, 70, 5000, isFast ? 400'000 : 9000})));
        Values wanted;
        for (size_t index = 0; index < mask.size(); ++index)
            if (mask[index] != 0) wanted.push_back(static_cast<double>(index));
        const size_t count = wanted.size();
        wanted.resize(count + below(3), 7);
        const Operand found = anyList(anyIndexType(), Values(wanted.size(), 7));
        const Operand list = anyList(oneOf({AETHER_BOOL, AETHER_U8, AETHER_F32}), mask);
        EXPECT_EQ(get<size_t>(aether_view_nonzero, &found.view, &list.view, nullptr, AETHER_ASYNC), count);
        EXPECT_TRUE(found.holds(wanted));
    }
    size_t count = 0;
    EXPECT_REFUSED(aether_view_nonzero(Operand(device, AETHER_I32, {0}), Operand(device, AETHER_BOOL, {1, 0, 1}),
                                       nullptr, 0, &count),
                   INVALID_ARGUMENT, "2 true entries, and `indices` room for 1");
}

TEST(GpuOrdering, SegmentsOfSeveralTilesCarryTheirOffsetsOn)
{
    constexpr int64_t kKeys = 1'100'000, kBins = 7;
    Values keys(kKeys);
    for (int64_t index = 0; index < kKeys; ++index) keys[index] = static_cast<double>(index * index % kBins);
    const Operand list(gpu(0), AETHER_U32, keys), order(gpu(0), AETHER_U32, keys);
    ASSERT_OK(aether_view_bin(order, Operand(gpu(0), AETHER_U32, Values(kBins + 1)), list, nullptr, 0));
    Values wanted = sortingOrder(keys);
    EXPECT_TRUE(order.holds(wanted));
    const size_t found = get<size_t>(aether_view_nonzero, &order.view, &list.view, nullptr, 0);
    EXPECT_EQ(found, kKeys - std::ranges::count(keys, 0));
    EXPECT_EQ(values(order.view)[found - 1], kKeys - 1);
}
