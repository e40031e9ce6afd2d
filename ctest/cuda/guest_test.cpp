// Calls that must not disturb the program around them: its captures, its other streams and contexts, its managed
// memory.
#include "support/allocator.h"
#include "support/numbers.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

using namespace test;

namespace {

aether_view reversed(const aether_view& of)
{
    return get<aether_view>(aether_view_slice, &of, 0, kCount - 1, kCount, -1);
}

Values countingDown()
{
    Values all = counting(kCount);
    std::ranges::reverse(all);
    return all;
}

// Captures a non-blocking stream of the caller's own, as torch.cuda.graph does. The library cannot see it.
class HiddenCapture {
public:
    HiddenCapture()
    {
        EXPECT_OK(aether_cuda_warm_up(0));
        driver("cuStreamCreate", &stream_, 1U);
        EXPECT_EQ(driver("cuStreamBeginCapture_v2", stream_, 0), 0);
    }
    HiddenCapture(const HiddenCapture&) = delete;
    HiddenCapture& operator=(const HiddenCapture&) = delete;
    ~HiddenCapture() { driver("cuStreamDestroy_v2", stream_); }

    bool endsIntact() const
    {
        void* graph = nullptr;
        return driver("cuStreamEndCapture", stream_, &graph) == 0 && driver("cuGraphDestroy", graph) == 0;
    }

private:
    Current current_{AETHER_CUDA(0)};
    void* stream_ = nullptr;
};

// Makes a context of its own current, as a program on the driver API may.
class OwnContext {
public:
    OwnContext() { EXPECT_EQ(driver("cuCtxCreate_v2", &context_, 0U, 0), 0); }
    OwnContext(const OwnContext&) = delete;
    OwnContext& operator=(const OwnContext&) = delete;
    ~OwnContext() { driver("cuCtxDestroy_v2", context_); }

private:
    void* context_ = nullptr;
};

} // namespace

TEST(Capture, TakesACopyBetweenGpusFromPlainAndPoolMemory)
{
    const Capture capture(gpu(0));
    const Chunk pooled(aether_chunk_allocate, gpu(0), 8 * kCount, 256, capture.stream, AETHER_ASYNC);
    const Numbers plain(gpu(0)), first(gpu(1)), second(gpu(1));
    plain.fill(1.5, capture.stream);
    capture.begin();
    EXPECT_OK(aether_chunk_copy(pooled, plain.chunk, capture.stream, AETHER_ASYNC));
    EXPECT_OK(aether_chunk_copy(first.chunk, plain.chunk, capture.stream, AETHER_ASYNC));
    EXPECT_OK(aether_chunk_copy(second.chunk, pooled, capture.stream, AETHER_ASYNC));
    capture.replay(1);
    EXPECT_EQ(values(first.all), Values(kCount, 1.5));
    EXPECT_EQ(values(second.all), Values(kCount, 1.5));
}

TEST(Capture, TakesACopyWithOverlappingOperands)
{
    const Capture capture(gpu(0));
    const Numbers a(gpu(0));
    const aether_view backwards = reversed(a.all);
    count(a.all);
    capture.begin();
    EXPECT_OK(aether_view_copy(&a.all, &backwards, capture.stream, AETHER_ASYNC));
    capture.replay(3);
    EXPECT_EQ(values(a.all), countingDown());
}

TEST(Capture, AGraphKeepsItsScratchMemoryWhoeverAllocatedIt)
{
    const Capture capture(gpu(0));
    const Numbers a(gpu(0));
    const aether_view backwards = reversed(a.all);
    const auto expectKept = [&] {
        count(a.all);
        const size_t before = stats(gpu(0)).current;
        capture.begin();
        EXPECT_OK(aether_view_copy(&a.all, &backwards, capture.stream, AETHER_ASYNC));
        void* const graph = capture.end();
        aether_memory_trim();
        EXPECT_GT(stats(gpu(0)).current, before);
        for (int time = 0; time < 3; ++time) EXPECT_EQ(driver("cuGraphLaunch", graph, capture.stream), 0);
        driver("cuGraphExecDestroy", graph);
        EXPECT_EQ(values(a.all, capture.stream), countingDown());
        // A real driver lets go on a thread of its own.
        for (int wait = 0; wait < 500 && stats(gpu(0)).current > before; ++wait) usleep(10'000);
        EXPECT_EQ(stats(gpu(0)).current, before);
    };
    {
        const Pool pool(gpu(0));
        expectKept();
    }
    if (!simulated()) return;
    sim("simSetPools", false);
    expectKept();
    sim("simSetPools", true);
}

TEST(Capture, ABlockingScatterIsRefusedBeforeItQueuesAnything)
{
    const Capture capture(gpu(0));
    const Partition parts = partition({gpu(0), gpu(0)}, 8, AETHER_PINNED);
    const Stream other(aether_stream_create, 0);
    count(view(parts, AETHER_HOST_COPY), 100);
    count(view(parts, 0));
    count(view(parts, 1));
    const aether_stream streams[] = {other, capture.stream};
    capture.begin();
    EXPECT_REFUSED(aether_partition_scatter_streams(parts, nullptr, streams, 2, AETHER_BLOCKING), UNSUPPORTED,
                   "blocking call cannot be captured");
    capture.replay(1);
    EXPECT_EQ(values(view(parts, 0), other), counting(8));
    EXPECT_EQ(values(view(parts, 1)), counting(8));
}

TEST(QueuedCalls, WaitForNoContextSoAnotherCaptureSurvives)
{
    const Stream stream(aether_stream_create, 0);
    const Numbers a(gpu(0)), pinned(AETHER_PINNED);
    const Partition parts = partition({gpu(0), gpu(0)}, 8, AETHER_PINNED);
    const Transport staged(aether_transport_create, true);
    const aether_view backwards = reversed(a.all);
    Values pageable = counting(kCount);
    const aether_view unpinned = view(pageable.data(), AETHER_F64, {kCount});
    // A free that is waiting must not be taken up by any of them.
    allocate(gpu(0), 8);

    const HiddenCapture capture;
    for (int round = 0; round < 8; ++round) {
        EXPECT_OK(aether_view_copy(&a.all, &unpinned, stream, AETHER_ASYNC));
        EXPECT_OK(aether_view_copy(&a.all, &backwards, stream, AETHER_ASYNC));
        EXPECT_OK(aether_view_convert(&pinned.all, &a.all, nullptr, &unpinned, stream, AETHER_ASYNC));
        EXPECT_OK(aether_partition_exchange(parts, 0, 1, staged, stream, AETHER_ASYNC));
        EXPECT_OK(aether_partition_move(parts, 0, gpu(0), nullptr, stream, AETHER_ASYNC));
        Chunk(aether_chunk_allocate, gpu(0), 8, 8, static_cast<void*>(stream), AETHER_ASYNC).reset();
    }
    EXPECT_TRUE(capture.endsIntact());
    EXPECT_EQ(values(pinned.all, stream), Values(kCount, kCount - 1));
}

TEST(QueuedCalls, WaitForNoContextOnAGpuWithoutPools)
{
    SKIP_UNLESS_SIMULATED();
    const Numbers a(gpu(0));
    const aether_view backwards = reversed(a.all);
    count(a.all);
    sim("simSetPools", false);
    const Calls waits("cuCtxSynchronize"), pooled("cuMemAllocFromPoolAsync");
    for (int round = 0; round < 3; ++round) EXPECT_OK(aether_view_copy(&a.all, &backwards, nullptr, AETHER_ASYNC));
    EXPECT_EQ(waits() + pooled(), 0);
    sim("simSetPools", true);
    EXPECT_EQ(values(a.all), countingDown());
}

TEST(QueuedCalls, ACopyWithinPinnedMemoryDoesNotBlock)
{
    const Stream stream(aether_stream_create, 0);
    const Numbers a(AETHER_PINNED), b(AETHER_PINNED);
    a.fill(2.5, stream);
    ASSERT_OK(aether_chunk_copy(b.chunk, a.chunk, stream, AETHER_ASYNC));
    EXPECT_TRUE(!simulated() || b.last() != 2.5) << "the copy has run already";
    EXPECT_EQ(values(b.all, stream), Values(kCount, 2.5));
}

TEST(Contexts, ANullStreamIsOrderedWithThatOfTheCallersOwnContext)
{
    const Numbers a(AETHER_PINNED), b(gpu(0)), c(AETHER_PINNED);
    double ones = 0;
    std::memset(&ones, 1, sizeof ones);
    const OwnContext own;
    const auto setInOwnContext = [](const Numbers& numbers, unsigned char byte) {
        ASSERT_EQ(driver("cuMemsetD8Async", numbers.all.data, byte, size_t{8 * kCount}, nullptr), 0);
    };
    setInOwnContext(a, 1);
    ASSERT_OK(aether_chunk_copy(b.chunk, a.chunk, nullptr, AETHER_ASYNC));
    ASSERT_OK(aether_chunk_copy(c.chunk, b.chunk, nullptr, AETHER_ASYNC));
    ASSERT_EQ(driver("cuStreamSynchronize", nullptr), 0);
    EXPECT_EQ(c.last(), ones);

    setInOwnContext(a, 0);
    EXPECT_EQ(values(a.all), Values(kCount, 0));
    aether_chunk* out = nullptr;
    EXPECT_REFUSED(aether_chunk_allocate(gpu(0), 8, 8, nullptr, AETHER_ASYNC, &out), UNSUPPORTED, "primary context");
}

TEST(ManagedMemory, IsLeftToTheGpuWhereTheHostMayNotTouchItDuringAKernel)
{
    const Current mine(gpu(0));
    const Stream unrelated(aether_stream_create, 0);
    const Numbers busy(gpu(0));
    if (simulated()) sim("simSetConcurrentManagedAccess", false);
    void* memory = nullptr;
    ASSERT_EQ(driver("cuMemAllocManaged", &memory, size_t{8 * kCount}, 1U), 0);
    const aether_view managed = view(memory, AETHER_F64, {kCount}, {}, {AETHER_KIND_MANAGED, 0});
    Values down = countingDown();
    const aether_view pageable = view(down.data(), AETHER_F64, {kCount});

    busy.fill(1.5, unrelated);
    count(managed);
    EXPECT_EQ(values(reversed(managed)), countingDown());
    ASSERT_OK(aether_view_eval(&pageable, AETHER_OP_ADD, &pageable, &managed, {}, nullptr, AETHER_BLOCKING));
    EXPECT_EQ(down, Values(kCount, kCount - 1));

    EXPECT_EQ(driver("cuMemFree_v2", memory), 0);
    if (simulated()) sim("simSetConcurrentManagedAccess", true);
}

// Frees are immediate while the cache is off, as it is for a memory checker.
class DeferredFrees : public testing::Test {
protected:
    const bool wasEnabled = stats(AETHER_CPU).cache_limit > 0;

    void SetUp() override
    {
        aether_memory_trim();
        aether_memory_set_cache_enabled(true);
    }
    void TearDown() override { aether_memory_set_cache_enabled(wasEnabled); }
};

TEST_F(DeferredFrees, OfEveryOwnerLeaveACaptureThatWeCannotSeeIntact)
{
    const aether_item item = vectors(3);
    const aether_field column{"x", item, 0, false};
    Owned<aether_batch, aether_batch_free> batch(aether_batch_create, &column, 1, gpu(0));
    ASSERT_OK(aether_batch_resize(batch, 100, nullptr, 0));
    Array array(aether_array_create, &item, 100, gpu(0));
    Partition parts = partition({gpu(0), gpu(0)}, 8, AETHER_PINNED);
    Stream stream(aether_stream_create, 0);
    Chunk ordered(aether_chunk_allocate, gpu(0), 8, 8, static_cast<void*>(stream), AETHER_ASYNC);
    Chunk large = allocate(gpu(0), 64 << 20);

    const HiddenCapture capture;
    const auto driverCalls = [counted = simulated()] { return counted ? sim("simCalls", "cu") : 0; };
    const long before = driverCalls();
    batch.reset();
    array.reset();
    parts.reset();
    large.reset();
    EXPECT_EQ(driverCalls(), before);
    ordered.reset();
    stream.reset();
    allocate(gpu(0), 1000);
    EXPECT_TRUE(capture.endsIntact());
}

TEST_F(DeferredFrees, DoNotOutlastTheirAllocator)
{
    const Pool pool(gpu(0));
    Chunk late = allocate(gpu(0), 8);
    allocate(gpu(0), 8);
    ASSERT_OK(aether_memory_set_allocator(gpu(0), nullptr));
    EXPECT_EQ(pool.live.size(), 1U);
    late.reset();
    EXPECT_EQ(pool.released, 1);
}

TEST_F(DeferredFrees, AreBoundedInQueuedCallsToo)
{
    const Stream stream(aether_stream_create, 0);
    const aether_field column{"x", vectors(3), 0, false};
    const Owned<aether_batch, aether_batch_free> batch(aether_batch_create, &column, 1, gpu(0));
    ASSERT_OK(aether_batch_resize(batch, 1, nullptr, 0));
    for (int round = 0; round < 200; ++round) {
        allocate(AETHER_PINNED, 1 + round);
        aether_batch_free(get<aether_batch*>(aether_batch_copy, static_cast<aether_batch*>(batch), gpu(0),
                                             static_cast<void*>(stream), AETHER_ASYNC));
        ASSERT_LE(aether_memory_deferred_count(), 2U * 64);
    }
}

TEST_F(DeferredFrees, ComeBackBeforeTheyRaiseThePeak)
{
    const size_t aboveEveryPeak = 300 << 20;
    void* const first = info(allocate(gpu(1), aboveEveryPeak)).data;
    const Chunk second = allocate(gpu(1), aboveEveryPeak);
    EXPECT_EQ(info(second).data, first);
}

TEST_F(DeferredFrees, TakeStreamOrderedChunksOnRequestAndEndWithADrain)
{
    const Stream stream(aether_stream_create, 0);
    const Numbers target(gpu(0));
    Numbers source(gpu(0)), pinned(AETHER_PINNED);
    Chunk ordered(aether_chunk_allocate, gpu(0), 8, 8, static_cast<void*>(stream), AETHER_ASYNC);
    count(source.all);
    ASSERT_OK(aether_chunk_copy(target.chunk, source.chunk, stream, AETHER_ASYNC));

    aether_memory_set_frees_deferred(true);
    const HiddenCapture capture;
    const auto driverCalls = [counted = simulated()] { return counted ? sim("simCalls", "cu") : 0; };
    const long before = driverCalls();
    for (Chunk* each : {&source.chunk, &pinned.chunk, &ordered}) each->reset();
    EXPECT_EQ(driverCalls(), before);
    EXPECT_EQ(aether_memory_deferred_count(), 3U);
    EXPECT_TRUE(capture.endsIntact());

    aether_memory_drain_deferred();
    Numbers next(gpu(0));
    EXPECT_EQ(aether_memory_deferred_count(), 0U);
    next.fill(-1, nullptr, AETHER_BLOCKING);
    EXPECT_EQ(values(target.all, stream), counting(kCount));
    next.chunk.reset();
    aether_memory_trim();
    EXPECT_EQ(aether_memory_deferred_count() + stats(gpu(0)).cached, 0U);
    aether_memory_set_frees_deferred(false);
}

TEST(Freeing, TheCacheOfAGpuMayHoldAnEighthOfItsMemory)
{
    const size_t total = get<aether_cuda_properties>(aether_cuda_get_properties, 0).total_memory;
    EXPECT_EQ(stats(gpu(0)).cache_limit, std::getenv("AETHER_CACHE") != nullptr ? 0 : total / 8);
}

TEST(Guest, AHandOffOrdersAConsumerAfterTheArrayInterfacesStream)
{
    const Stream producer(aether_stream_create, 0), consumer(aether_stream_create, 0);
    const Chunk chunk = allocate(gpu(0), 80);
    const aether_view all = view(chunk, AETHER_F64, {10});
    const Buffer buffer(aether_buffer_from_chunk, static_cast<aether_chunk*>(chunk), &all);
    const double seven = 7;
    ASSERT_OK(aether_view_fill(&all, &seven, sizeof seven, producer, AETHER_ASYNC));
    const aether_handoff handoff{producer, consumer};
    ASSERT_OK(aether_buffer_hand_off(buffer, &handoff));
    EXPECT_EQ(values(all, consumer), std::vector(10, seven));
}

TEST(Guest, QueuedExchangesThroughItsTransportKeepFewOldBlocks)
{
    constexpr size_t kSamples = 1 << 14;
    const aether_copy_function copy = [](void*, aether_chunk* dst, const aether_chunk* src, aether_stream stream,
                                         aether_flags flags) {
        const bool isPageable = get<aether_chunk_info>(aether_chunk_get_info, src).device.kind == AETHER_CPU.kind;
        return aether_chunk_copy(dst, src, stream, isPageable ? AETHER_BLOCKING : flags);
    };
    const Transport transport(aether_transport_create_custom, copy, nullptr, nullptr);
    const Stream stream(aether_stream_create, 0);
    for (const aether_device device : {AETHER_CPU, AETHER_PINNED, gpu(0)}) {
        const Partition parts = partition({device, device}, kSamples);
        const size_t before = stats(device).current;
        for (int round = 0; round < 500; ++round)
            ASSERT_OK(aether_partition_exchange(parts, 0, 1, transport, stream, AETHER_ASYNC));
        EXPECT_LE(stats(device).current - before, 5 * kSamples * 16);
    }
}
