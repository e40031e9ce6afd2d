#include "support/c_api.h"

using namespace test;
using Values = std::vector<double>;

namespace {

const std::vector<aether_device> kThreeCpus(3, AETHER_CPU);

// A transport that counts its calls, and fails one of them.
struct Meter {
    int calls = 0, failAt = 0;
    size_t bytes = 0;
    Transport handle{aether_transport_create_custom, &copy, nullptr, this};

    static aether_status copy(void* context, aether_chunk* dst, const aether_chunk* src, aether_stream stream,
                              aether_flags flags)
    {
        auto& self = *static_cast<Meter*>(context);
        self.bytes += get<aether_chunk_info>(aether_chunk_get_info, src).size;
        return ++self.calls == self.failAt ? 42 : aether_chunk_copy(dst, src, stream, flags);
    }
};

Partition scattered(size_t samples)
{
    Partition made = partition(kThreeCpus, samples);
    count(view(made, AETHER_HOST_COPY));
    EXPECT_OK(aether_partition_scatter(made, nullptr, nullptr, 0));
    return made;
}

} // namespace

TEST(Partition, TheFormulaPadsAndLeavesTrailingPartsEmpty)
{
    const auto locate = [](size_t samples, size_t parts, size_t padTo, size_t part) {
        const auto range = get<aether_part_range>(aether_partition_locate, samples, parts, padTo, part);
        return std::vector{range.first, range.samples, range.pitch};
    };
    EXPECT_EQ(locate(200, 3, 32, 2), (std::vector<size_t>{192, 8, 96}));
    EXPECT_EQ(locate(33, 4, 32, 3), (std::vector<size_t>{33, 0, 32}));
    EXPECT_EQ(locate(0, 2, 32, 0), (std::vector<size_t>{0, 0, 0}));
    aether_part_range out;
    EXPECT_REFUSED(aether_partition_locate(9, 0, 0, 0, &out), INVALID_ARGUMENT, "parts must be > 0");
    EXPECT_REFUSED(aether_partition_locate(9, 1, 0, 0, &out), INVALID_ARGUMENT, "pad_to must be > 0");
    EXPECT_REFUSED(aether_partition_locate(SIZE_MAX, 2, 32, 0, &out), OVERFLOW, "overflow");
}

TEST(Partition, ScatterAndGatherMoveRealSamples)
{
    const Partition array = scattered(10);
    EXPECT_EQ(values(view(array, 2)), (Values{8, 9, 18, 19}));
    count(view(array, 2), 100);
    ASSERT_OK(aether_partition_gather(array, nullptr, nullptr, 0));
    const Values host = values(view(array, AETHER_HOST_COPY));
    EXPECT_EQ(Values(host.begin() + 7, host.begin() + 11), (Values{7, 100, 101, 10}));
}

TEST(Partition, AnyViewScattersAndGathersWithNoHostCopy)
{
    const aether_item item = vectors(2);
    const Partition array(aether_partition_create, &item, 5, kThreeCpus.data(), 3, 4, nullptr, 0);
    std::vector<float> pairs{0, 10, 1, 11, 2, 12, 3, 13, 4, 14};
    std::vector<int16_t> padded(16, -1);
    const aether_view src = view(pairs.data(), AETHER_F32, {2, 5}, {1, 2}),
                      dst = view(padded.data(), AETHER_I16, {2, 5}, {8, 1});
    ASSERT_OK(aether_partition_scatter(array, &src, nullptr, 0));
    EXPECT_EQ(values(view(array, 1)), (Values{4, 14}));
    ASSERT_OK(aether_partition_gather(array, &dst, nullptr, 0));
    EXPECT_EQ(padded, (std::vector<int16_t>{0, 1, 2, 3, 4, -1, -1, -1, 10, 11, 12, 13, 14, -1, -1, -1}));

    const aether_view wrong = view(pairs.data(), AETHER_F32, {5, 2}),
                      repeated = view(pairs.data(), AETHER_F32, {2, 5}, {1, 0});
    EXPECT_REFUSED(aether_partition_scatter(array, &wrong, nullptr, 0), INVALID_ARGUMENT,
                   "the view is (5, 2), the array (2, 5)");
    EXPECT_REFUSED(aether_partition_gather(array, &repeated, nullptr, 0), INVALID_ARGUMENT, "overlaps itself");
    EXPECT_REFUSED(aether_partition_scatter(array, nullptr, nullptr, 0), INVALID_ARGUMENT, "without a host copy");
    EXPECT_REFUSED(aether_partition_scatter_streams(array, &src, nullptr, 0, 0), INVALID_ARGUMENT,
                   "0 streams for 3 parts");
}

TEST(Partition, AnExchangeShowsZeroedPaddingAndCanBeUndone)
{
    const Partition array = scattered(10);
    for (int round = 0; round < 2; ++round) {
        ASSERT_OK(aether_partition_exchange(array, 0, 2, nullptr, nullptr, 0));
        EXPECT_EQ(values(view(array, 0)), (Values{8, 9, 0, 0, 18, 19, 0, 0}));
        ASSERT_OK(aether_partition_scatter(array, nullptr, nullptr, 0));
    }
    for (int round = 0; round < 2; ++round) ASSERT_OK(aether_partition_exchange(array, 0, 2, nullptr, nullptr, 0));
    EXPECT_EQ(values(view(array, 0)), (Values{0, 1, 2, 3, 10, 11, 12, 13}));
}

TEST(Partition, BlocksTradePlacesUnlessOneIsExported)
{
    const Partition array = scattered(12);
    void* const first = view(array, 0).data;
    ASSERT_OK(aether_partition_exchange(array, 0, 1, nullptr, nullptr, 0));
    EXPECT_EQ(view(array, 1).data, first);
    const Buffer pinned(aether_buffer_from_partition, static_cast<aether_partition*>(array), 1);
    ASSERT_OK(aether_partition_exchange(array, 0, 1, nullptr, nullptr, 0));
    EXPECT_NE(view(array, 0).data, first);
    EXPECT_EQ(values(view(array, 0)), values(info(pinned).view));
}

TEST(Partition, ATransportSeesWholeBlocksAndItsFailureChangesNothing)
{
    const Partition array = scattered(12);
    Meter meter;
    ASSERT_OK(aether_partition_move(array, 1, {AETHER_KIND_CPU, 5}, meter.handle, nullptr, 0));
    EXPECT_TRUE(meter.calls == 1 && meter.bytes == 64 && view(array, 1).device.id == 5);

    const size_t before = stats(AETHER_CPU).current;
    for (const int call : {1, 2}) {
        meter.failAt = meter.calls + call;
        EXPECT_REFUSED(aether_partition_exchange(array, 0, 1, meter.handle, nullptr, 0), TRANSPORT, "returned 42");
    }
    meter.failAt = meter.calls + 1;
    EXPECT_REFUSED(aether_partition_move(array, 0, AETHER_CPU, meter.handle, nullptr, 0), TRANSPORT, "returned 42");
    EXPECT_REFUSED(aether_partition_move(array, 3, AETHER_CPU, nullptr, nullptr, 0), INVALID_ARGUMENT, ">= parts()");
    EXPECT_EQ(stats(AETHER_CPU).current, before);
    ASSERT_OK(aether_partition_gather(array, nullptr, nullptr, 0));
    EXPECT_EQ(values(view(array, AETHER_HOST_COPY)), counting(24));
}

TEST(Partition, AsyncExchangesOnTheHostKeepFewOldBlocks)
{
    constexpr size_t kSamples = 1 << 14;
    const Partition parts = partition({AETHER_CPU, AETHER_CPU}, kSamples);
    const aether_copy_function copy = [](void*, aether_chunk* dst, const aether_chunk* src, aether_stream stream,
                                         aether_flags) { return aether_chunk_copy(dst, src, stream, AETHER_BLOCKING); };
    const Transport transport(aether_transport_create_custom, copy, nullptr, nullptr);
    const size_t before = stats(AETHER_CPU).current;
    for (int round = 0; round < 500; ++round)
        ASSERT_OK(aether_partition_exchange(parts, 0, 1, transport, nullptr, AETHER_ASYNC));
    EXPECT_LE(stats(AETHER_CPU).current - before, 5 * kSamples * 16);
}

TEST(Replicas, BroadcastFillsEach)
{
    for (const int64_t count : {3, 3'000'001}) {
        auto table = counting(count);
        const Chunk src(aether_chunk_borrow, table.data(), 8 * count, AETHER_CPU, 8);
        const Replicas set(aether_replicas_create, kThreeCpus.data(), 3, 8 * count, 64);
        ASSERT_OK(aether_replicas_broadcast(set, src, nullptr, nullptr, 0));
        for (size_t i = 0; i < 3; ++i)
            EXPECT_TRUE(values(view(Chunk(aether_replicas_chunk, static_cast<aether_replicas*>(set), i), AETHER_F64,
                                    {count})) == table);
    }
}

TEST(Replicas, ABroadcastStopsAtABadReplica)
{
    double value = 1, first = 0, last = 0;
    const auto borrow = [](double& at) { return Chunk(aether_chunk_borrow, &at, 8, AETHER_CPU, 8); };
    const Chunk a = borrow(first), bad = allocate(AETHER_CPU, 4), c = borrow(last);
    aether_chunk* const list[] = {a, bad, c};
    EXPECT_REFUSED(aether_chunk_broadcast(list, 3, borrow(value), nullptr, 0), INVALID_ARGUMENT, "size mismatch");
    EXPECT_TRUE(first == 1 && last == 0);

    const Replicas set(aether_replicas_create, kThreeCpus.data(), 3, 8, 8);
    for (const int call : {1, 2, 3}) {
        Meter meter;
        meter.failAt = call;
        EXPECT_REFUSED(aether_replicas_broadcast(set, a, meter.handle, nullptr, 0), TRANSPORT, "returned 42");
        EXPECT_EQ(meter.calls, call);
    }
    aether_chunk* out = nullptr;
    EXPECT_REFUSED(aether_replicas_chunk(set, 3, &out), INVALID_ARGUMENT, "replica 3");
}

TEST(Residency, TooManyPartsAreRefusedAtOnce)
{
    const aether_item item = vectors(1);
    aether_partition* array = nullptr;
    aether_replicas* set = nullptr;
    EXPECT_REFUSED(aether_partition_create(&item, 1, kThreeCpus.data(), 65537, 1, nullptr, 0, &array), INVALID_ARGUMENT,
                   "limit of 65536");
    EXPECT_REFUSED(aether_replicas_create(kThreeCpus.data(), SIZE_MAX, 1, 1, &set), INVALID_ARGUMENT, "limit of 65536");
    EXPECT_REFUSED(aether_partition_create(&item, size_t{1} << 62, kThreeCpus.data(), 3, 1, nullptr, 0, &array),
                   OVERFLOW, "overflows");
}
