// Take, put and the adding put, against naive loops.
#include "support.h"

#include <functional>
#include <thread>

using namespace test;

RUN_ANYWHERE(Indexed);

namespace {

// Calls `visit` with the row-major positions of each element on the plain side, and on the indexed one.
template <class Visit> void forEachPair(const Shape& indexed, int mode, const Values& indices, Visit visit)
{
    const int64_t inner = volume({indexed.begin() + mode + 1, indexed.end()});
    const int64_t outer = volume({indexed.begin(), indexed.begin() + mode});
    size_t plain = 0;
    for (int64_t slow = 0; slow < outer; ++slow)
        for (const double index : indices)
            for (int64_t fast = 0; fast < inner; ++fast)
                visit(plain++, (slow * indexed[mode] + static_cast<int64_t>(index)) * inner + fast);
}

} // namespace

TEST_P(Indexed, EachMovementEqualsTheLoopInAnyLayout)
{
    for (int round = 0; round < (isFast ? 600 : 150) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Shape whole = anyShape(isFast && round % 20 == 0 ? 400'000 : 3000);
        const int mode = static_cast<int>(below(std::ssize(whole)));
        Shape part = whole;
        part[mode] = below(2 * whole[mode] + 2);
        const Values indices = numbersBelow(whole[mode], part[mode]);
        const Values all = numbersBelow(3, volume(whole)), some = numbersBelow(3, volume(part));
        const aether_dtype dtype = anyRealType(), otherType = below(4) > 0 ? dtype : anyRealType();
        const Operand list = anyList(anyIndexType(), indices);
        const Operand indexed = anyLayout(device, dtype, whole, all);

        Values taken(some.size());
        forEachPair(whole, mode, indices, [&](size_t at, size_t from) { taken[at] = all[from]; });
        const Operand plain = anyLayout(anyDevice(), otherType, part);
        ASSERT_OK(aether_view_take(plain, indexed, mode, list, nullptr, 0));
        EXPECT_TRUE(plain.holds(taken));

        Values changed = all;
        forEachPair(whole, mode, indices, [&](size_t from, size_t at) { changed[at] += some[from]; });
        assign(plain.view, some);
        ASSERT_OK(aether_view_put_add(indexed, plain, mode, list, nullptr, 0));
        EXPECT_TRUE(indexed.holds(changed));

        // On a GPU any duplicate may win, so there they bring the same value.
        const Values& brought = onGpu ? taken : some;
        forEachPair(whole, mode, indices, [&](size_t from, size_t at) { changed[at] = brought[from]; });
        assign(plain.view, brought);
        ASSERT_OK(aether_view_put(indexed, plain, mode, list, nullptr, 0));
        EXPECT_TRUE(indexed.holds(changed));
    }
}

// Each has a loop of its own, and the lists are too long for the small way.
TEST_P(Indexed, RowsOfTwelveAndSixteenBytesMoveWhole)
{
    for (const int64_t components : {3, 4}) {
        const Shape shape{20'000, components};
        Values indices = counting(shape[0], 0);
        std::ranges::shuffle(indices, random);
        const Values all = counting(volume(shape), 0);
        Values taken(all.size());
        forEachPair(shape, 0, indices, [&](size_t at, size_t from) { taken[at] = all[from]; });

        const Operand list(device, AETHER_I32, indices);
        const Operand source(device, AETHER_F32, shape, all);
        const Operand shuffled(device, AETHER_F32, shape, {});
        const Operand restored(device, AETHER_F32, shape, {});
        ASSERT_OK(aether_view_take(shuffled, source, 0, list, nullptr, 0));
        EXPECT_TRUE(shuffled.holds(taken));
        ASSERT_OK(aether_view_put(restored, shuffled, 0, list, nullptr, 0));
        EXPECT_TRUE(restored.holds(all));
    }
}

TEST_P(Indexed, TakingInPlaceReadsFirstEvenIfTheIndicesAreTheData)
{
    for (const aether_flags flags : {AETHER_BLOCKING, AETHER_ASYNC}) {
        const Operand all(device, AETHER_I32, {2, 0, 3, 1});
        ASSERT_OK(aether_view_take(all, all, 0, all, nullptr, flags));
        EXPECT_TRUE(all.holds({3, 2, 1, 0}));
        ASSERT_OK(aether_view_put(all, all, 0, all, nullptr, flags));
        EXPECT_TRUE(all.holds({0, 1, 2, 3}));
    }
}

TEST_P(Indexed, ABadIndexIsNamedAndChangesNothing)
{
    const Values before{10, 11, 12};
    const Operand data(device, AETHER_F32, before), other(device, AETHER_F32, {1, 2, 3});
    for (const aether_dtype dtype : {AETHER_I32, AETHER_I64}) {
        for (const int bad : {-1, 3, INT32_MIN}) {
            const Operand list(device, dtype, {2, static_cast<double>(bad), 0});
            const std::string named = "index " + std::to_string(bad) + " is out of range for extent 3";
            EXPECT_REFUSED(aether_view_take(other, data, 0, list, nullptr, 0), INVALID_ARGUMENT, named);
            EXPECT_REFUSED(aether_view_take(data, data, 0, list, nullptr, 0), INVALID_ARGUMENT, named);
            EXPECT_REFUSED(aether_view_put(data, other, 0, list, nullptr, 0), INVALID_ARGUMENT, named);
            EXPECT_REFUSED(aether_view_put_add(data, other, 0, list, nullptr, 0), INVALID_ARGUMENT, named);
            EXPECT_TRUE(data.holds(before));
        }
    }
    const Operand none(device, AETHER_F32, Values{}), zero(device, AETHER_I32, {0}), one(device, AETHER_F32, {0});
    EXPECT_REFUSED(aether_view_take(one, none, 0, zero, nullptr, 0), INVALID_ARGUMENT, "index 0 is out of range");
    EXPECT_REFUSED(aether_view_take(data, data, 0, zero, nullptr, 0), INVALID_ARGUMENT, "shape mismatch");
    EXPECT_REFUSED(aether_view_take(one, data, 1, zero, nullptr, 0), INVALID_ARGUMENT, "mode 1 is out of range");
    EXPECT_REFUSED(aether_view_take(one, data, 0, one, nullptr, 0), UNSUPPORTED, "must be integers");
}

TEST(QueuedIndices, AreReportedByTheCheckOfTheirOwnStream)
{
    const Stream stream(aether_stream_create, 0), unrelated(aether_stream_create, 0);
    const Operand data(gpu(0), AETHER_F64, {10, 11, 12}), other(gpu(0), AETHER_F64, {1, 2, 3});
    const Operand list(gpu(0), AETHER_I64, {2, -7, 0});
    for (const auto move : {aether_view_take, aether_view_put, aether_view_put_add}) {
        ASSERT_OK(move(data, data, 0, list, stream, AETHER_ASYNC));
        EXPECT_OK(aether_stream_check(unrelated));
        EXPECT_REFUSED(aether_stream_check(stream), INVALID_ARGUMENT, "index -7 is out of range for extent 3");
        EXPECT_OK(aether_stream_check(stream));
        EXPECT_TRUE(data.holds({10, 11, 12}));
    }
    ASSERT_OK(aether_view_take(other, data, 0, list, stream, AETHER_ASYNC));
    EXPECT_REFUSED(aether_stream_check(stream), INVALID_ARGUMENT, "index -7");
    EXPECT_TRUE(other.holds({12, 2, 10}));
}

// It queues a take with the bad index -7.
class BadTake : public testing::Test {
protected:
    void queueOn(aether_stream on) const { ASSERT_OK(aether_view_take(taken, data, 0, list, on, AETHER_ASYNC)); }

    const Stream stream{aether_stream_create, 0};
    const Operand data{gpu(0), AETHER_F64, {10, 11, 12}};
    const Operand taken{gpu(0), AETHER_F64, {1, 2, 3}};
    const Operand list{gpu(0), AETHER_I64, {2, -7, 0}};
};

TEST_F(BadTake, IsReportedOnceByEveryKindOfWait)
{
    const Operand pinned(AETHER_PINNED, AETHER_F64, {0, 0, 0});
    const double zero = 0;
    const std::function<aether_status()> waits[] = {
        [&] { return aether_stream_synchronize(stream); },
        [&] { return aether_event_synchronize(Event(aether_stream_record, static_cast<void*>(stream))); },
        [&] { return aether_view_copy(pinned, taken, stream, AETHER_BLOCKING); },
        [&] { return aether_view_fill(pinned, &zero, sizeof zero, stream, AETHER_BLOCKING); },
    };
    for (const auto& wait : waits) {
        queueOn(stream);
        EXPECT_REFUSED(wait(), INVALID_ARGUMENT, "a queued call failed (index -7");
        EXPECT_OK(wait());
    }
}

TEST_F(BadTake, IsNotInheritedByALaterStream)
{
    const Current current(gpu(0));
    for (int round = 0; round < 20; ++round) {
        void* own = nullptr;
        ASSERT_EQ(driver("cuStreamCreate", &own, 1U), 0);
        EXPECT_OK(aether_stream_synchronize(own));
        queueOn(own);
        driver("cuStreamSynchronize", own);
        driver("cuStreamDestroy_v2", own);
        std::thread([&] {
            void* const perThread = reinterpret_cast<void*>(2);
            const Current inThread(gpu(0));
            EXPECT_OK(aether_stream_synchronize(perThread));
            queueOn(perThread);
            driver("cuStreamSynchronize", perThread);
        }).join();
    }
}

TEST_F(BadTake, InAGraphIsReportedWhereThatIsLaunched)
{
    const Capture capture(gpu(0));
    capture.begin();
    queueOn(capture.stream);
    void* const graph = capture.end();
    EXPECT_EQ(driver("cuGraphLaunch", graph, static_cast<void*>(stream)), 0);
    EXPECT_REFUSED(aether_stream_synchronize(stream), INVALID_ARGUMENT, "index -7");
    driver("cuGraphExecDestroy", graph);
}

TEST_F(BadTake, WithACastOrAnOutputElsewhereDestroysNothing)
{
    for (const aether_device place : {gpu(0), AETHER_CPU, gpu(2)}) {
        for (const aether_dtype dtype : {AETHER_F64, AETHER_I16}) {
            const Operand apart(place, dtype, {1, 2, 3});
            ASSERT_OK(aether_view_take(apart, data, 0, list, stream, AETHER_ASYNC));
            EXPECT_REFUSED(aether_stream_synchronize(stream), INVALID_ARGUMENT, "index -7");
            EXPECT_TRUE(apart.holds({12, 2, 10}));
        }
    }
    aether_view asIntegers = data.view;
    asIntegers.dtype = AETHER_I64;
    ASSERT_OK(aether_view_take(&asIntegers, data, 0, list, stream, AETHER_ASYNC));
    EXPECT_REFUSED(aether_stream_synchronize(stream), INVALID_ARGUMENT, "index -7");
    EXPECT_TRUE(data.holds({10, 11, 12}));
}

RUN_ANYWHERE(Deposits);

TEST_P(Deposits, IntoNarrowFloatsAreRoundedOnceWhateverTheOutputsLength)
{
    const std::pair<aether_dtype, double> stalls[] = {{AETHER_F32, 0x1p24}, {AETHER_F16, 2048}, {AETHER_BF16, 256}};
    for (const auto& [dtype, stall] : stalls) {
        for (const int64_t cells : {9, 5000}) {
            // Three cells get 32 terms each, which are too small to count one by one.
            Values indices;
            for (int round = 0; round < 32; ++round)
                indices.insert(indices.end(), {8, 0, std::floor(static_cast<double>(cells) / 2)});
            Values wanted(2 * cells, stall);
            const Operand totals = anyLayout(device, dtype, {2, cells}, wanted);
            const Operand terms = anyLayout(device, oneOf({dtype, AETHER_F64}), {2, 96}, Values(192, 0.25));
            ASSERT_OK(aether_view_put_add(totals, terms, 1, anyList(anyIndexType(), indices), nullptr, 0));
            for (const int64_t cell : {int64_t{8}, int64_t{0}, cells / 2})
                wanted[cell] = wanted[cells + cell] = stall + 8;
            EXPECT_TRUE(totals.holds(wanted));
        }
    }
}

TEST_P(Deposits, TakeMemoryByTheListAndKeepSubnormals)
{
    const Operand totals(device, AETHER_F32, Values(100'000)), terms(device, AETHER_F32, {0x1p-140, 0x1p-140});
    const Operand indices(device, AETHER_I32, {99'999, 99'999});
    ASSERT_OK(aether_memory_reset_peak(device));
    ASSERT_OK(aether_view_put_add(totals, terms, 0, indices, nullptr, 0));
    EXPECT_LT(stats(device).peak - stats(device).current, 1000U);
    EXPECT_EQ(values(totals.view).back(), 0x1p-139);
}

TEST_P(Deposits, MayComeFromABroadcastOfTheirOwnOutput)
{
    const Operand data(device, AETHER_F64, {5, 1, 2, 3}), indices(device, AETHER_I32, {0, 3, 1});
    const aether_view first = view(data.view.data, AETHER_F64, {3}, {0}, device);
    ASSERT_OK(aether_view_put(data, &first, 0, indices, nullptr, 0));
    ASSERT_OK(aether_view_put_add(data, &first, 0, indices, nullptr, 0));
    EXPECT_TRUE(data.holds({10, 10, 2, 10}));
}

RUN_ANYWHERE(NarrowLists);

TEST_P(NarrowLists, ServeAsIndicesKeysAndResults)
{
    for (const aether_dtype dtype : {AETHER_I8, AETHER_U8, AETHER_I16, AETHER_U16}) {
        const Operand keys(device, dtype, {2, 0, 2}), data(device, AETHER_F64, {10, 11, 12});
        const Operand order(device, dtype, Values(3)), offsets(device, dtype, Values(4));
        ASSERT_OK(aether_view_take(data, data, 0, keys, nullptr, 0));
        EXPECT_TRUE(data.holds({12, 10, 12}));
        ASSERT_OK(aether_view_bin(order, offsets, keys, nullptr, 0));
        EXPECT_TRUE(order.holds({1, 0, 2}) && offsets.holds({0, 1, 1, 3}));
        size_t found = 0;
        ASSERT_OK(aether_view_nonzero(order, keys, nullptr, 0, &found));
        EXPECT_TRUE(found == 2 && order.holds({0, 2, 2}));
    }
    const Operand many(device, AETHER_F32, counting(256)), negative(device, AETHER_I8, Values(256, -1));
    EXPECT_OK(aether_view_argsort(Operand(device, AETHER_U8, Values(256)), many, nullptr, 0));
    EXPECT_REFUSED(aether_view_argsort(negative, many, nullptr, 0), OVERFLOW, "cannot count to 255");
    EXPECT_REFUSED(aether_view_take(many, many, 0, negative, nullptr, 0), INVALID_ARGUMENT, "index -1");
}
