// The caller's allocator.
#include "heap.h"
#include "support/allocator.h"

using namespace test;

namespace {

// Interleaved floats become an array, which is reversed in place, split, exchanged, gathered and exported.
void doTheMainJob(aether_device device)
{
    constexpr int64_t kPoints = 300'000;
    std::vector<float> points(2 * kPoints, 1.5F);
    const aether_view interleaved = view(points.data(), AETHER_F32, {2, kPoints}, {1, 2});
    const aether_item item = vectors(2);
    const Array array(aether_array_create, &item, 0, device);
    ASSERT_OK(aether_array_append(array, &interleaved, nullptr, 0));
    const aether_view planes = view(array, AETHER_SIDE_DEVICE);
    ASSERT_OK(aether_view_copy(&planes, &interleaved, nullptr, 0));
    const auto reversed = get<aether_view>(aether_view_slice, &planes, 1, kPoints - 1, kPoints, -1);
    ASSERT_OK(aether_view_copy(&planes, &reversed, nullptr, 0));
    const Partition parts = partition({device, device}, kPoints);
    ASSERT_OK(aether_partition_scatter(parts, &planes, nullptr, 0));
    ASSERT_OK(aether_partition_exchange(parts, 0, 1, Transport(aether_transport_create, true), nullptr, 0));
    ASSERT_OK(aether_partition_gather(parts, &planes, nullptr, 0));
    const Buffer shared(aether_buffer_from_array, static_cast<aether_array*>(array), AETHER_SIDE_DEVICE);
    const Buffer copy(aether_buffer_to_contiguous, static_cast<aether_buffer*>(shared), nullptr, 0);
    EXPECT_EQ(values(info(copy).view), std::vector(2 * kPoints, 1.5));
}

} // namespace

TEST(Allocator, ServesAllTheMemoryOfTheMainJob)
{
    SKIP_UNLESS_SIMULATED();
    aether_memory_set_cache_enabled(false);
    const Pool host(AETHER_CPU), pinned(AETHER_PINNED), onGpu(AETHER_CUDA(0));
    const Calls pinnedBlocks("cuMemHostAlloc"), plainBlocks("cuMemAlloc_v2"), orderedBlocks("cuMemAllocAsync"),
        ownPoolBlocks("cuMemAllocFromPoolAsync");
    heap::failAllocation(1);
    doTheMainJob(AETHER_CPU);
    doTheMainJob(AETHER_CUDA(0));
    EXPECT_TRUE(heap::failAllocation(0)) << "the library took host memory by itself";
    EXPECT_GT(host.served, 5);
    EXPECT_GT(pinned.servedOnStreams, 0) << "staging";
    EXPECT_GT(onGpu.servedOnStreams, 0) << "scratch";
    EXPECT_EQ(pinnedBlocks(), pinned.served);
    EXPECT_EQ(plainBlocks() + orderedBlocks(), onGpu.served);
    EXPECT_EQ(ownPoolBlocks(), 0);
}

TEST(Allocator, GetsItsBlockBackAfterItWasReplacedAndTheCacheKeepsNothing)
{
    aether_memory_set_cache_enabled(true);
    allocate(AETHER_CPU, 4 << 20).reset();
    ASSERT_GT(stats(AETHER_CPU).cached, 0U);
    const Pool first(AETHER_CPU);
    Chunk small = allocate(AETHER_CPU, 64), large = allocate(AETHER_CPU, 4 << 20);
    const Pool second(AETHER_CPU);
    EXPECT_EQ(first.live.size(), 2U);
    EXPECT_EQ(first.released, 0);
    small.reset();
    large.reset();
    EXPECT_EQ(first.live.size(), 0U);
    EXPECT_EQ(first.released, 1);
    EXPECT_EQ(second.served, 0);
    EXPECT_EQ(stats(AETHER_CPU).cached, 0U);
}

TEST(Allocator, MayFailMisalignOrCallTheLibrary)
{
    Pool pool(AETHER_CPU);
    aether_chunk* out = nullptr;
    pool.admit = [] { return false; };
    EXPECT_REFUSED(aether_chunk_allocate(AETHER_CPU, 64, 64, nullptr, 0, &out), OUT_OF_MEMORY, "caller's allocator");
    pool.admit = [] { return info(allocate(AETHER_CPU, 8 << 20)).size > 0; };
    EXPECT_EQ(info(allocate(AETHER_CPU, 64)).size, 64U);
    EXPECT_EQ(pool.served, 1);
    pool.misalignment = 8;
    EXPECT_REFUSED(aether_chunk_allocate(AETHER_CPU, 64, 64, nullptr, 0, &out), INVALID_ARGUMENT, "not aligned to 64");
}

TEST(Allocator, GetsStreamOrderedBlocksAndScratchBackWithoutAWait)
{
    SKIP_UNLESS_SIMULATED();
    ASSERT_OK(aether_cuda_warm_up(0));
    const Stream stream(aether_stream_create, 0);
    const Pool pool(AETHER_CUDA(0));
    const Calls streamWaits("cuStreamSynchronize"), contextWaits("cuCtxSynchronize"), eventWaits("cuEventSynchronize");
    Chunk chunk(aether_chunk_allocate, AETHER_CUDA(0), 800, 256, static_cast<void*>(stream), AETHER_ASYNC);
    EXPECT_EQ(pool.live.at(info(chunk).data).stream, stream);
    const aether_view all = view(chunk, AETHER_F64, {100});
    const auto reversed = get<aether_view>(aether_view_slice, &all, 0, 99, 100, -1);
    ASSERT_OK(aether_view_copy(&all, &reversed, stream, AETHER_ASYNC));
    chunk.reset();
    EXPECT_EQ(pool.servedOnStreams, 2);
    EXPECT_EQ(pool.live.size(), 0U);
    EXPECT_EQ(streamWaits() + contextWaits() + eventWaits(), 0);
    EXPECT_OK(aether_stream_synchronize(stream));
}

TEST(Statistics, CountStagingBuffers)
{
    const Chunk onGpu = allocate(gpu(0), 8 << 20);
    ASSERT_OK(aether_memory_reset_peak(AETHER_PINNED));
    const size_t before = stats(AETHER_PINNED).current;
    count(view(onGpu, AETHER_F64, {1 << 20}));
    EXPECT_GT(stats(AETHER_PINNED).peak, before);
    EXPECT_EQ(stats(AETHER_PINNED).current, before);
}
