// Reductions by segment and running sums, against naive loops.
#include "support.h"

using namespace test;

RUN_ANYWHERE(Segments);
RUN_ANYWHERE(RunningSums);

namespace {

// Lets `rule` turn each row along a mode into one of `extent` entries. Values are in row-major order.
template <class Rule>
Values alongMode(const Shape& shape, size_t mode, const Values& values, int64_t extent, const Rule& rule)
{
    const auto split = shape.begin() + static_cast<int64_t>(mode);
    const int64_t outers = volume({shape.begin(), split});
    const int64_t inners = volume({split + 1, shape.end()});
    Values results(outers * extent * inners);
    for (int64_t outer = 0; outer < outers; ++outer) {
        for (int64_t inner = 0; inner < inners; ++inner) {
            Values row(shape[mode]);
            for (int64_t k = 0; k < shape[mode]; ++k) row[k] = values[(outer * shape[mode] + k) * inners + inner];
            const Values entries = rule(row);
            for (int64_t k = 0; k < extent; ++k) results[(outer * extent + k) * inners + inner] = entries[k];
        }
    }
    return results;
}

Values reduceEachSegment(aether_reduce op, const Values& row, const Values& offsets)
{
    Values totals;
    for (size_t segment = 0; segment + 1 < offsets.size(); ++segment) {
        double total = op == AETHER_REDUCE_MIN ? HUGE_VAL : op == AETHER_REDUCE_MAX ? -HUGE_VAL : 0;
        for (auto k = static_cast<size_t>(offsets[segment]); k < static_cast<size_t>(offsets[segment + 1]); ++k) {
            if (op == AETHER_REDUCE_SUM) total += row[k];
            if (op == AETHER_REDUCE_SUM_SQUARES) total += row[k] * row[k];
            if (op == AETHER_REDUCE_MIN) total = std::min(total, row[k]);
            if (op == AETHER_REDUCE_MAX) total = std::max(total, row[k]);
        }
        totals.push_back(total);
    }
    return totals;
}

Values runThrough(Values row, bool startsWithZero)
{
    if (startsWithZero) row.insert(row.begin(), 0);
    std::partial_sum(row.begin(), row.end(), row.begin());
    return row;
}

Shape withExtent(Shape shape, size_t mode, int64_t extent)
{
    shape[mode] = extent;
    return shape;
}

Values lowered(Values values, double by)
{
    for (double& value : values) value -= by;
    return values;
}

} // namespace

TEST_P(Segments, EachOperationEqualsTheLoopAlongAnyMode)
{
    for (int round = 0; round < (isFast ? 600 : 100) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        Shape from = anyShape(3000);
        auto mode = static_cast<size_t>(below(std::ssize(from)));
        if (round % 10 == 0) {
            mode = below(2);
            from = withExtent({2, 2}, mode, below(isFast ? 200'000 : 12'000));
        }
        if (round % 30 == 1) from[below(std::ssize(from))] = 0;
        const int64_t rows = volume(withExtent(from, mode, 1));
        const int64_t mostSegments = std::min(oneOf<int64_t>({4, 30, 1000}), 2 + 3000 / (rows + 1));
        Values offsets = numbersBelow(from[mode] + 1, 1 + below(mostSegments));
        std::ranges::sort(offsets);
        if (below(2) == 0) offsets.back() = static_cast<double>(from[mode]);
        const int64_t segments = std::ssize(offsets) - 1;

        const auto op = static_cast<aether_reduce>(1 + below(4));
        const aether_dtype dtype = below(15) == 0 ? AETHER_BOOL : anyRealType();
        const Operand src = anyLayout(device, dtype, from, lowered(numbersBelow(200, volume(from)), 90));
        const Shape to = withExtent(from, mode, segments);
        const Operand dst = anyLayout(anyDevice(), oneOf({AETHER_F64, AETHER_F32, AETHER_I64}), to);
        const Operand list = anyList(from[mode] < 30'000 && below(5) == 0 ? AETHER_I16 : anyIndexType(), offsets);
        const aether_flags flags = oneOf({AETHER_BLOCKING, AETHER_ASYNC});
        ASSERT_OK(aether_view_reduce_segments(dst, op, src, static_cast<int32_t>(mode), list, nullptr, flags));
        const auto rule = [&](const Values& row) { return reduceEachSegment(op, row, offsets); };
        EXPECT_TRUE(dst.holds(alongMode(from, mode, values(src.view), segments, rule)));
    }
}

TEST_P(Segments, AnEmptyOneGivesWhatAnyValueWouldReplace)
{
    const Operand terms(device, AETHER_I64, {5}), offsets(device, AETHER_I32, {0, 0, 1});
    const auto reduced = [&](aether_reduce op, aether_dtype dtype) {
        const Operand results(device, dtype, {7, 7});
        EXPECT_OK(aether_view_reduce_segments(results, op, terms, 0, offsets, nullptr, 0));
        return values(results.view);
    };
    EXPECT_EQ(reduced(AETHER_REDUCE_SUM, AETHER_I32), (Values{0, 5}));
    EXPECT_EQ(reduced(AETHER_REDUCE_MIN, AETHER_I8), (Values{127, 5}));
    EXPECT_EQ(reduced(AETHER_REDUCE_MAX, AETHER_I8), (Values{-128, 5}));
    EXPECT_EQ(reduced(AETHER_REDUCE_MIN, AETHER_F16), (Values{HUGE_VAL, 5}));
    EXPECT_EQ(reduced(AETHER_REDUCE_MAX, AETHER_F64), (Values{-HUGE_VAL, 5}));
    EXPECT_EQ(reduced(AETHER_REDUCE_MIN, AETHER_BOOL), (Values{1, 1}));
    EXPECT_EQ(reduced(AETHER_REDUCE_MAX, AETHER_BOOL), (Values{0, 1}));
}

TEST_P(Segments, NanStaysInItsOwn)
{
    const Operand offsets(device, AETHER_I32, {0, 3, 5, 40});
    Values terms(40, 1);
    terms[3] = std::nan("");
    for (const aether_dtype dtype : {AETHER_F32, AETHER_F64}) {
        for (const aether_reduce op : {AETHER_REDUCE_SUM, AETHER_REDUCE_MIN, AETHER_REDUCE_MAX}) {
            const Operand results(device, dtype, Values(3));
            ASSERT_OK(aether_view_reduce_segments(results, op, Operand(device, dtype, terms), 0, offsets, nullptr, 0));
            const Values found = values(results.view);
            EXPECT_EQ(found[0], op == AETHER_REDUCE_SUM ? 3 : 1);
            EXPECT_TRUE(std::isnan(found[1]));
            EXPECT_EQ(found[2], op == AETHER_REDUCE_SUM ? 35 : 1);
        }
    }
}

TEST_P(Segments, TheOutputMayLieInTheTermsOrTheOffsets)
{
    const Operand terms(device, AETHER_I32, {1, 2, 4, 8}), offsets(device, AETHER_I32, {0, 3, 4});
    const auto lateOffsets = get<aether_view>(aether_view_slice, &offsets.view, 0, 1, 2, 1);
    const auto lateTerms = get<aether_view>(aether_view_slice, &terms.view, 0, 3, 2, -1);
    ASSERT_OK(aether_view_reduce_segments(&lateTerms, AETHER_REDUCE_SUM, terms, 0, offsets, nullptr, 0));
    EXPECT_TRUE(terms.holds({1, 2, 8, 7}));
    ASSERT_OK(aether_view_reduce_segments(&lateOffsets, AETHER_REDUCE_SUM, terms, 0, offsets, nullptr, 0));
    EXPECT_TRUE(offsets.holds({0, 11, 7}));
}

TEST_P(Segments, BadOffsetsAreNamedAndChangeNothing)
{
    const Operand terms(device, AETHER_F64, {1, 2, 3}), sums(device, AETHER_F64, {7, 7});
    const auto sumBy = [&](aether_dtype dtype, const Values& offsets, int32_t mode = 0) {
        const Operand list(device, dtype, offsets);
        return aether_view_reduce_segments(sums, AETHER_REDUCE_SUM, terms, mode, list, nullptr, 0);
    };
    for (const aether_dtype dtype : {AETHER_I8, AETHER_I32, AETHER_I64}) {
        EXPECT_REFUSED(sumBy(dtype, {0, 2, 4}), INVALID_ARGUMENT, "offset 4 is out of range for extent 3");
        EXPECT_REFUSED(sumBy(dtype, {-1, 2, 3}), INVALID_ARGUMENT, "offset -1 is out of range for extent 3");
        EXPECT_REFUSED(sumBy(dtype, {0, 3, 2}), INVALID_ARGUMENT, "offset 2 is less than the one before it");
    }
    EXPECT_REFUSED(sumBy(AETHER_I32, {}), INVALID_ARGUMENT, "`offsets` is empty");
    EXPECT_REFUSED(sumBy(AETHER_I32, {0, 3}), INVALID_ARGUMENT, "2 offsets along mode 0 of (3,) give (1,), not (2,)");
    EXPECT_REFUSED(sumBy(AETHER_F32, {0, 1, 3}), UNSUPPORTED, "must be integers");
    EXPECT_REFUSED(sumBy(AETHER_I32, {0, 1, 3}, 1), INVALID_ARGUMENT, "mode 1 is out of range");
    EXPECT_TRUE(sums.holds({7, 7}));
}

TEST(QueuedSegments, ABadOffsetIsReportedByTheNextWait)
{
    const Stream stream(aether_stream_create, 0);
    const Operand terms(gpu(0), AETHER_F64, counting(5000)), offsets(gpu(0), AETHER_I32, {0, 900'000, 5000});
    for (const aether_device place : {gpu(0), gpu(2)}) {
        const Operand sums(place, AETHER_F64, {7, 7});
        ASSERT_OK(aether_view_reduce_segments(sums, AETHER_REDUCE_SUM, terms, 0, offsets, stream, AETHER_ASYNC));
        EXPECT_REFUSED(aether_stream_check(stream), INVALID_ARGUMENT, "offset 900000 is out of range for extent 5000");
        EXPECT_TRUE(sums.holds({7, 7}));
    }
}

TEST(QueuedSegments, AreCapturedWithTheRunningSumThatMakesTheirOffsets)
{
    const Operand counts(gpu(0), AETHER_I32, {1, 0, 2}), offsets(gpu(0), AETHER_I32, Values(4));
    const Operand terms(gpu(0), AETHER_F64, Values(3000, 2)), sums(gpu(0), AETHER_F64, Values(3));
    const Capture capture(gpu(0));
    capture.begin();
    ASSERT_OK(aether_view_running_sum(offsets, counts, 0, capture.stream, AETHER_ASYNC));
    ASSERT_OK(aether_view_running_sum(terms, terms, 0, capture.stream, AETHER_ASYNC));
    ASSERT_OK(aether_view_reduce_segments(sums, AETHER_REDUCE_SUM, terms, 0, offsets, capture.stream, AETHER_ASYNC));
    capture.replay(2);
    EXPECT_TRUE(sums.holds({2, 0, 6 + 12}));
}

TEST_P(RunningSums, EqualTheLoopAlongAnyMode)
{
    for (int round = 0; round < (isFast ? 500 : 70) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        Shape from = anyShape(isFast ? 3000 : 500);
        auto mode = static_cast<size_t>(below(std::ssize(from)));
        // A GPU gives each row a warp, and is slow to simulate.
        if (round % 10 == 0) {
            mode = below(2);
            const int64_t rows = 1 + below(3);
            from = withExtent({rows, rows}, mode, 512 * below(isFast ? 200 : 12) + below(2) * below(512));
        }
        if (round % 30 == 1) from[below(std::ssize(from))] = 0;
        const bool startsWithZero = below(3) == 0;
        const int64_t extent = from[mode] + (startsWithZero ? 1 : 0);

        const aether_dtype dtype = below(15) == 0 ? AETHER_BOOL : anyRealType();
        const Operand src = anyLayout(device, dtype, from, lowered(numbersBelow(200, volume(from)), 90));
        const Shape to = withExtent(from, mode, extent);
        // The model saturates where a sum of integers wraps, so only small terms go to 32 bits.
        const aether_dtype integers = dtype.bits == 8 ? AETHER_I32 : AETHER_I64;
        const Operand dst = anyLayout(anyDevice(), oneOf({AETHER_F64, AETHER_F32, integers}), to);
        const aether_flags flags = oneOf({AETHER_BLOCKING, AETHER_ASYNC});
        ASSERT_OK(aether_view_running_sum(dst, src, static_cast<int32_t>(mode), nullptr, flags));
        const auto rule = [&](const Values& row) { return runThrough(row, startsWithZero); };
        EXPECT_TRUE(dst.holds(alongMode(from, mode, values(src.view), extent, rule)));
    }
}

TEST_P(RunningSums, ReadTheirInputFirst)
{
    const int64_t count = isFast ? 100'001 : 3001;
    const Values terms = numbersBelow(100, count);
    for (const aether_dtype dtype : {AETHER_I32, AETHER_F64}) {
        const Operand inPlace = anyLayout(device, dtype, {count}, terms);
        ASSERT_OK(aether_view_running_sum(inPlace, inPlace, 0, nullptr, 0));
        EXPECT_TRUE(inPlace.holds(runThrough(terms, false)));
        // Counts become offsets, from either end of their list.
        for (const int64_t first : {0, 1}) {
            const Operand offsets(device, dtype, terms);
            const auto counts = get<aether_view>(aether_view_slice, &offsets.view, 0, first, count - 1, 1);
            const Values wanted = runThrough(values(counts), true);
            ASSERT_OK(aether_view_running_sum(offsets, &counts, 0, nullptr, 0));
            EXPECT_TRUE(offsets.holds(wanted));
        }
    }
}

TEST_P(RunningSums, AreExactInIntegersAndWideInFloats)
{
    std::vector<uint64_t> wide{uint64_t{1} << 60, 1, ~uint64_t{0}};
    const aether_view onHost = view(wide.data(), AETHER_U64, {3});
    const Operand integers(device, AETHER_U64, Values(3));
    ASSERT_OK(aether_view_copy(integers, &onHost, nullptr, 0));
    ASSERT_OK(aether_view_running_sum(&onHost, integers, 0, nullptr, 0));
    EXPECT_EQ(wide, (std::vector{uint64_t{1} << 60, (uint64_t{1} << 60) + 1, uint64_t{1} << 60}));

    const Operand singles(device, AETHER_F32, {0x1p24, 1, 1});
    ASSERT_OK(aether_view_running_sum(singles, singles, 0, nullptr, 0));
    EXPECT_TRUE(singles.holds({0x1p24, 0x1p24, 0x1p24 + 2}));
}

TEST_P(RunningSums, RefuseOtherShapesAndComplexNumbers)
{
    const Operand terms(device, AETHER_F64, {1, 2, 3}), two(device, AETHER_F64, {7, 7});
    const Operand complex(device, AETHER_COMPLEX64, {1, 2});
    EXPECT_REFUSED(aether_view_running_sum(two, terms, 0, nullptr, 0), INVALID_ARGUMENT, "or one entry more");
    EXPECT_REFUSED(aether_view_running_sum(two, two, 1, nullptr, 0), INVALID_ARGUMENT, "mode 1 is out of range");
    EXPECT_REFUSED(aether_view_running_sum(two, complex, 0, nullptr, 0), UNSUPPORTED, "no reduction of or to");
    EXPECT_TRUE(two.holds({7, 7}));
}

TEST(GpuRunningSums, CarryThroughTilesOfTiles)
{
    // More tiles than one tile of totals holds.
    constexpr int64_t kCount = 1025 * 1024 + 3;
    const Operand one(gpu(0), AETHER_I32, Values{1});
    const int64_t shape[] = {kCount};
    const auto ones = get<aether_view>(aether_view_broadcast, &one.view, 1, shape);
    const Chunk memory = allocate(gpu(0), kCount * sizeof(int32_t));
    const aether_view sums = view(memory, AETHER_I32, {kCount});
    ASSERT_OK(aether_view_running_sum(&sums, &ones, 0, nullptr, 0));
    EXPECT_TRUE(values(sums) == counting(kCount, 1));
}
