// Arrays, partitions, replicas and transports on GPUs.
#include "support/numbers.h"

#include <set>

using namespace test;

namespace {

std::vector<aether_device> fourGpus() { return {gpu(0), gpu(1), gpu(2), gpu(3)}; }

Partition scattered(size_t samples)
{
    Partition made = partition(fourGpus(), samples, AETHER_PINNED);
    count(view(made, AETHER_HOST_COPY));
    EXPECT_OK(aether_partition_scatter(made, nullptr, nullptr, 0));
    return made;
}

} // namespace

TEST(MirroredArray, RangesMoveAndGrowthKeepsBothCopies)
{
    const aether_item item = vectors(2);
    const Array array(aether_array_create, &item, 3, gpu(1));
    const Stream stream(aether_stream_create, gpu(1).id);
    EXPECT_TRUE(info(array).device[0].kind == AETHER_KIND_PINNED && info(array).device[1].id == gpu(1).id);
    count(view(array, AETHER_SIDE_HOST));
    ASSERT_OK(aether_array_upload(array, 0, 32, nullptr, 0));
    count(view(array, AETHER_SIDE_HOST), 10);
    ASSERT_OK(aether_array_upload(array, 1, 1, stream, AETHER_ASYNC));
    ASSERT_OK(aether_array_reserve(array, 1000, stream));
    EXPECT_EQ(values(view(array, AETHER_SIDE_DEVICE)), (Values{0, 11, 2, 3, 14, 5}));
    ASSERT_OK(aether_array_download(array, 2, 1, nullptr, 0));
    EXPECT_EQ(values(view(array, AETHER_SIDE_HOST)), (Values{10, 11, 2, 13, 14, 5}));
}

TEST(PartitionOnGpus, EveryDeviceHasItsWorkBeforeAnyIsWaitedFor)
{
    SKIP_UNLESS_SIMULATED();
    const Partition array = scattered(1000);
    // Failing the last call shows how far the work had got when the first wait began.
    const Calls copies("cuMemcpy2DAsync_v2"), waits("cuStreamSynchronize");
    for (long nth = 1;; ++nth) {
        const long copiesBefore = copies();
        sim("simFailCall", nth);
        const aether_status status = aether_partition_gather(array, nullptr, nullptr, 0);
        sim("simFailCall", 0L);
        ASSERT_NE(status, AETHER_OK);
        if (std::string(aether_last_error()).find("cuStreamSynchronize") == std::string::npos) continue;
        EXPECT_EQ(copies() - copiesBefore, 4);
        break;
    }
}

TEST(PartitionOnGpus, ScattersAndGathersOnAStreamForEachPart)
{
    const Partition array = partition(fourGpus(), 1001, AETHER_PINNED);
    std::vector<Stream> owned;
    for (const aether_device device : fourGpus()) owned.emplace_back(aether_stream_create, device.id);
    const std::vector<aether_stream> streams(owned.begin(), owned.end());
    count(view(array, AETHER_HOST_COPY));
    ASSERT_OK(aether_partition_scatter_streams(array, nullptr, streams.data(), 4, AETHER_ASYNC));
    for (size_t part = 0; part < 4; ++part) {
        const aether_view block = view(array, part);
        ASSERT_OK(aether_view_eval(&block, AETHER_OP_SCALE, &block, nullptr, {-1, 0}, streams[part], AETHER_ASYNC));
    }
    ASSERT_OK(aether_partition_gather_streams(array, nullptr, streams.data(), 4, AETHER_BLOCKING));
    for (int i = 0; i < 2002; ++i) ASSERT_EQ(static_cast<double*>(view(array, AETHER_HOST_COPY).data)[i], -i);

    const Partition mixed = partition({gpu(0), AETHER_CPU}, 8, AETHER_PINNED);
    EXPECT_REFUSED(aether_partition_scatter_streams(mixed, nullptr, streams.data(), 2, AETHER_ASYNC), UNSUPPORTED,
                   "no async path");
}

TEST(PartitionOnGpus, TakesViewsFromAnywhere)
{
    const Partition array = partition({gpu(0), AETHER_CPU, gpu(2), AETHER_PINNED}, 501);
    for (const aether_device place : {AETHER_CPU, AETHER_PINNED, gpu(1)}) {
        const Chunk in = allocate(place, 4 * 1002), out = allocate(place, 2 * 1002);
        const aether_view src = view(in, AETHER_F32, {2, 501}, {1, 2}), dst = view(out, AETHER_I16, {2, 501});
        count(src, place.kind);
        ASSERT_OK(aether_partition_scatter(array, &src, nullptr, AETHER_ASYNC));
        ASSERT_OK(aether_partition_gather(array, &dst, nullptr, AETHER_BLOCKING));
        EXPECT_EQ(values(dst), counting(1002, place.kind));
    }
}

TEST(PartitionOnGpus, MovesAndExchangesByEveryRoute)
{
    const Stream stream(aether_stream_create, gpu(0).id);
    for (const bool forceStaging : {false, true}) {
        for (const aether_flags flags : {AETHER_BLOCKING, AETHER_ASYNC}) {
            const Partition array = scattered(16);
            const Transport transport(aether_transport_create, forceStaging);
            ASSERT_OK(aether_partition_move(array, 3, gpu(0), transport, stream, flags));
            for (const size_t other : {1, 2, 3})
                ASSERT_OK(aether_partition_exchange(array, 0, other, transport, stream, flags));
            EXPECT_EQ(view(array, 3).device.id, gpu(0).id);
            ASSERT_OK(aether_partition_gather(array, nullptr, stream, 0));
            const Values host = values(view(array, AETHER_HOST_COPY));
            EXPECT_EQ((Values{host[0], host[4], host[8], host[31]}), (Values{12, 0, 4, 27}));
        }
    }
}

TEST(PartitionOnGpus, AQueuedMoveKeepsItsSourceWithoutWaiting)
{
    SKIP_UNLESS_SIMULATED();
    const Stream stream(aether_stream_create, 0);
    const Partition array = scattered(16);
    const size_t before = stats(gpu(0)).current;
    aether_memory_drain_deferred();
    const long pending = sim("simPending");
    ASSERT_OK(aether_partition_move(array, 0, gpu(1), nullptr, stream, AETHER_ASYNC));
    EXPECT_TRUE(sim("simPending") == pending + 1 && stats(gpu(0)).current == before);
    ASSERT_OK(aether_stream_synchronize(stream));
    ASSERT_OK(aether_partition_move(array, 2, gpu(3), nullptr, stream, AETHER_BLOCKING));
    EXPECT_LT(stats(gpu(0)).current, before);
}

TEST(Routes, FollowPeerAccess)
{
    const auto route = [](aether_device a, aether_device b, bool force) {
        return get<aether_route>(aether_transport_route, a, b, force);
    };
    EXPECT_EQ(route(gpu(0), AETHER_PINNED, true), AETHER_ROUTE_HOST);
    EXPECT_EQ(route(gpu(0), gpu(0), true), AETHER_ROUTE_STAGED);
    EXPECT_EQ(route(gpu(0), gpu(0), false), AETHER_ROUTE_SAME);
    SKIP_UNLESS_SIMULATED();
    EXPECT_EQ(route(gpu(1), gpu(0), false), AETHER_ROUTE_PEER);
    EXPECT_EQ(route(gpu(0), gpu(2), false), AETHER_ROUTE_STAGED);
    EXPECT_EQ(route(gpu(2), gpu(3), false), AETHER_ROUTE_STAGED) << "access one way is not enough";

    const Chunk a = allocate(gpu(0), 64), b = allocate(gpu(1), 64);
    const Calls direct("cuMemcpyPeerAsync");
    ASSERT_OK(aether_transport_copy(Transport(aether_transport_create, true), b, a, nullptr, 0));
    EXPECT_EQ(direct(), 0);
    ASSERT_OK(aether_transport_copy(nullptr, b, a, nullptr, 0));
    EXPECT_EQ(direct(), 1);
}

TEST(Transport, KeepsABoundedNumberOfEvents)
{
    const Stream stream(aether_stream_create, gpu(0).id);
    const Transport transport(aether_transport_create, false);
    const Chunk device = allocate(gpu(0), 8), host = allocate(AETHER_PINNED, 8);
    const auto last = [&] {
        return get<aether_event>(aether_transport_last_event, static_cast<aether_transport*>(transport));
    };
    EXPECT_EQ(last(), nullptr);
    std::set<aether_event> events;
    for (int round = 0; round < 200; ++round) {
        const double value = round;
        ASSERT_OK(aether_chunk_fill(device, &value, 8, stream, AETHER_ASYNC));
        ASSERT_OK(aether_transport_copy(transport, host, device, stream, AETHER_ASYNC));
        events.insert(last());
    }
    EXPECT_EQ(events.size(), 64U);
    ASSERT_OK(aether_transport_fence(transport));
    EXPECT_EQ(*static_cast<double*>(info(host).data), 199);
}

TEST(ReplicasOnGpus, BroadcastFromPinnedOrDeviceMemory)
{
    const Stream stream(aether_stream_create, gpu(2).id);
    for (const aether_device place : {AETHER_PINNED, gpu(1)}) {
        const Replicas set(aether_replicas_create, fourGpus().data(), 4, 800, 256);
        const Chunk src = allocate(place, 800);
        count(view(src, AETHER_F64, {100}), place.kind);
        ASSERT_OK(aether_replicas_broadcast(set, src, nullptr, stream, AETHER_ASYNC));
        ASSERT_OK(aether_stream_synchronize(stream));
        for (size_t i = 0; i < 4; ++i)
            EXPECT_EQ(
                values(view(Chunk(aether_replicas_chunk, static_cast<aether_replicas*>(set), i), AETHER_F64, {100})),
                counting(100, place.kind));
    }
}
