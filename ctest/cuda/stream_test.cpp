// Living inside someone else's CUDA program: contexts, streams, capture, freeing, fork and exit.
#include "support/numbers.h"

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

using namespace test;

namespace {

void* currentContext()
{
    void* context = nullptr;
    driver("cuCtxGetCurrent", &context);
    return context;
}

} // namespace

TEST(Devices, AreCountedAndDescribed)
{
    const auto properties = get<aether_cuda_properties>(aether_cuda_get_properties, gpus() - 1);
    EXPECT_TRUE(properties.total_memory > 0 && properties.major >= 5 && properties.multiprocessors > 0);
    aether_chunk* out = nullptr;
    for (const int id : {-1, gpus()})
        EXPECT_REFUSED(aether_chunk_allocate(AETHER_CUDA(id), 8, 8, nullptr, 0, &out), INVALID_ARGUMENT,
                       "invalid device ordinal");
}

TEST(Devices, PinnedAndDeviceChunksHonourTheirAlignment)
{
    for (const aether_device device : {AETHER_PINNED, gpu(1)}) {
        const Chunk chunk(aether_chunk_allocate, device, 100, 1 << 16, nullptr, 0);
        EXPECT_EQ(reinterpret_cast<uintptr_t>(info(chunk).data) % (1 << 16), 0U);
        EXPECT_EQ(stats(device).current, 100U);
        EXPECT_OK(aether_chunk_fill(chunk, "ab", 2, nullptr, 0));
    }
}

TEST(Contexts, TheCallersIsLeftAsItWas)
{
    const auto work = [] {
        const Numbers a(gpu(0)), b(gpu(2));
        count(a.all);
        EXPECT_OK(aether_chunk_copy(b.chunk, a.chunk, nullptr, 0));
        EXPECT_EQ(values(b.all), counting(kCount));
        aether_chunk* out = nullptr;
        EXPECT_REFUSED(aether_chunk_allocate(gpu(0), size_t{1} << 50, 8, nullptr, 0, &out), OUT_OF_MEMORY, "CUDA[0]");
    };
    work();
    EXPECT_EQ(currentContext(), nullptr);
    const Current mine(gpu(1));
    work();
    EXPECT_EQ(currentContext(), mine.context);
}

TEST(Streams, ABlockingCallHasFinishedOnReturn)
{
    const Stream stream(aether_stream_create, gpu(0).id), unrelated(aether_stream_create, gpu(0).id);
    const Numbers a(gpu(0)), b(gpu(0)), host(AETHER_PINNED);
    a.fill(1.5, stream);
    ASSERT_OK(aether_chunk_copy(b.chunk, a.chunk, stream, AETHER_BLOCKING));
    ASSERT_OK(aether_chunk_copy(host.chunk, b.chunk, unrelated, AETHER_BLOCKING));
    EXPECT_EQ(host.last(), 1.5);
}

TEST(Streams, AQueuedCallDoesNotWait)
{
    SKIP_UNLESS_SIMULATED();
    const Stream stream(aether_stream_create, 0);
    const Numbers a(gpu(0)), host(AETHER_PINNED);
    a.fill(2.5, stream);
    ASSERT_OK(aether_chunk_copy(host.chunk, a.chunk, stream, AETHER_ASYNC));
    const Event done(aether_stream_record, static_cast<void*>(stream));
    EXPECT_FALSE(get<bool>(aether_event_is_complete, static_cast<void*>(done)));
    EXPECT_NE(host.last(), 2.5);
    ASSERT_OK(aether_event_synchronize(done));
    EXPECT_TRUE(get<bool>(aether_event_is_complete, static_cast<void*>(done)));
    EXPECT_EQ(host.last(), 2.5);
}

TEST(Streams, OneStreamOrdersWorkOnEveryGpu)
{
    const Stream own(aether_stream_create, gpu(3).id);
    void* const perThread = reinterpret_cast<void*>(2);
    for (void* const stream : {static_cast<void*>(own), static_cast<void*>(nullptr), perThread}) {
        const Numbers a(gpu(0)), b(gpu(1)), c(gpu(2)), host(AETHER_PINNED);
        host.fill(0, nullptr, AETHER_BLOCKING);
        a.fill(3.5, stream);
        for (const auto& [dst, src] : {std::pair{&b, &a}, {&c, &b}, {&host, &c}})
            ASSERT_OK(aether_view_copy(&dst->all, &src->all, stream, AETHER_ASYNC));
        ASSERT_OK(aether_stream_synchronize(stream));
        EXPECT_EQ(host.last(), 3.5);
    }
}

TEST(Streams, HostWorkOnPinnedMemoryWaitsForTheStream)
{
    const Numbers a(gpu(0)), host(AETHER_PINNED);
    a.fill(4.5, nullptr);
    ASSERT_OK(aether_chunk_copy(host.chunk, a.chunk, nullptr, AETHER_ASYNC));
    EXPECT_EQ(values(host.all), Values(kCount, 4.5));
}

TEST(Streams, AnEventOrdersAnotherGpusStream)
{
    const Stream producer(aether_stream_create, gpu(0).id), consumer(aether_stream_create, gpu(1).id);
    const Numbers a(gpu(0));
    a.fill(5.5, producer);
    ASSERT_OK(aether_stream_wait(consumer, Event(aether_stream_record, static_cast<void*>(producer))));
    EXPECT_EQ(values(a.all, consumer), Values(kCount, 5.5));
}

TEST(DLPack, AHandoffOrdersTheConsumerAfterTheProducer)
{
    const Stream first(aether_stream_create, gpu(1).id), second(aether_stream_create, gpu(1).id),
        third(aether_stream_create, gpu(1).id);
    const Numbers a(gpu(1));
    a.fill(6.5, first);
    const aether_handoff out{first, second}, in{second, third};
    const Buffer ours(aether_buffer_from_chunk, static_cast<aether_chunk*>(a.chunk), &a.all);
    auto* const tensor =
        get<DLManagedTensorVersioned*>(aether_buffer_to_dlpack, static_cast<aether_buffer*>(ours), &out);
    EXPECT_EQ(values(info(Buffer(aether_buffer_from_dlpack, tensor, nullptr, &in)).view, third), Values(kCount, 6.5));
}

TEST(DLPack, PinnedMemoryCanBeExportedAsCpuMemory)
{
    for (const aether_device device : {AETHER_PINNED, gpu(0)}) {
        const Numbers a(device);
        const Buffer ours(aether_buffer_from_chunk, static_cast<aether_chunk*>(a.chunk), &a.all);
        aether_buffer* out = nullptr;
        if (device.kind == AETHER_KIND_CUDA)
            EXPECT_REFUSED(aether_buffer_as_cpu(ours, &out), UNSUPPORTED, "CUDA[0]");
        else
            EXPECT_EQ(info(Buffer(aether_buffer_as_cpu, static_cast<aether_buffer*>(ours))).view.device.kind,
                      AETHER_KIND_CPU);
    }
}

TEST(DLPack, ManagedMemoryIsImportedAndUsed)
{
    const Current mine(gpu(0));
    Lender lender({kCount});
    ASSERT_EQ(driver("cuMemAllocManaged", &lender.tensor.data, size_t{8 * kCount}, 1U), 0);
    lender.tensor.device = {kDLCUDAManaged, 0};
    const aether_view managed = info(lender.import()).view;
    const Numbers onGpu(gpu(0));
    count(managed);
    ASSERT_OK(aether_view_copy(&onGpu.all, &managed, nullptr, 0));
    ASSERT_OK(aether_view_eval(&managed, AETHER_OP_ADD, &managed, &onGpu.all, {}, nullptr, AETHER_ASYNC));
    ASSERT_OK(aether_view_eval(&managed, AETHER_OP_SCALE, &managed, nullptr, {0.5, 0}, nullptr, AETHER_ASYNC));
    EXPECT_EQ(values(managed), counting(kCount));
    EXPECT_EQ(driver("cuMemFree_v2", lender.tensor.data), 0);
}

TEST(Freeing, WaitsForQueuedWorkOnAnyThread)
{
    const Stream stream(aether_stream_create, gpu(1).id);
    for (const aether_device device : {AETHER_PINNED, gpu(1)}) {
        Numbers source(device);
        const Numbers target(gpu(1));
        count(source.all);
        ASSERT_OK(aether_chunk_copy(target.chunk, source.chunk, stream, AETHER_ASYNC));
        std::thread([&] { source.chunk.reset(); }).join();
        aether_memory_drain_deferred();
        Numbers(device).fill(-1, nullptr, AETHER_BLOCKING); // it gets the same block, if the cache is on
        EXPECT_EQ(values(target.all, stream), counting(kCount));
    }
}

TEST(Freeing, WaitsForACopyOnAnotherGpuOrAnotherThreadsStream)
{
    const Stream stream(aether_stream_create, gpu(1).id);
    void* const perThread = reinterpret_cast<void*>(2);
    const Numbers target(gpu(1));
    const auto copyThenFree = [&](aether_device device, void* on, aether_flags allocation) {
        Chunk source(aether_chunk_allocate, device, 8 * kCount, 256, on, allocation);
        const aether_view all = view(source, AETHER_F64, {kCount});
        count(all, device.kind);
        ASSERT_OK(aether_chunk_copy(target.chunk, source, on, AETHER_ASYNC));
        std::thread([&] { source.reset(); }).join();
        aether_memory_drain_deferred();
        const Chunk next(aether_chunk_allocate, device, 8 * kCount, 256, nullptr, allocation);
        ASSERT_OK(aether_chunk_fill(next, "x", 1, nullptr, AETHER_BLOCKING));
        EXPECT_EQ(values(target.all, on), counting(kCount, device.kind));
    };
    copyThenFree(gpu(0), stream, AETHER_BLOCKING);
    copyThenFree(AETHER_PINNED, nullptr, AETHER_ASYNC);
    copyThenFree(gpu(1), perThread, AETHER_ASYNC);
}

TEST(Freeing, AStreamOrderedChunkGoesBackOnItsStream)
{
    const Stream stream(aether_stream_create, gpu(1).id);
    const Numbers host(AETHER_PINNED);
    aether_memory_drain_deferred();
    const long pending = simulated() ? sim("simPending") : 0;
    {
        const Chunk chunk(aether_chunk_allocate, gpu(1), 8 * kCount, 256, static_cast<void*>(stream), AETHER_ASYNC);
        EXPECT_TRUE(info(chunk).stream_ordered && info(chunk).stream == stream);
        const double value = 7.5;
        ASSERT_OK(aether_chunk_fill(chunk, &value, 8, stream, AETHER_ASYNC));
        ASSERT_OK(aether_chunk_copy(host.chunk, chunk, stream, AETHER_ASYNC));
    }
    EXPECT_TRUE(!simulated() || sim("simPending") == pending + 3) << "nothing has been waited for";
    EXPECT_EQ(values(host.all, stream), Values(kCount, 7.5));
    aether_chunk* out = nullptr;
    if (gpus() > 1) {
        EXPECT_REFUSED(aether_chunk_allocate(gpu(0), 8, 8, stream, AETHER_ASYNC, &out), INVALID_ARGUMENT,
                       "belongs to CUDA[1]");
    }
}

TEST(Freeing, AFullDeviceTrimsTheCacheAndTriesAgain)
{
    SKIP_UNLESS_SIMULATED();
    aether_memory_trim();
    const long capacity = sim("simSetCapacity", 10L << 20);
    for (const aether_device device : {AETHER_PINNED, gpu(0)}) {
        allocate(device, 6 << 20);
        EXPECT_EQ(info(allocate(device, 8 << 20)).size, 8U << 20);
    }
    sim("simSetCapacity", capacity);
}

TEST(Capture, WorkIsRecordedAndFreesArePutOff)
{
    const Capture capture(gpu(0));
    const Numbers sum(gpu(0)), step(gpu(0)), host(AETHER_PINNED);
    Chunk plain = allocate(gpu(0), 8), pinned = allocate(AETHER_PINNED, 8),
          ordered(aether_chunk_allocate, gpu(0), 8, 8, capture.stream, AETHER_ASYNC);
    sum.fill(0, nullptr, AETHER_BLOCKING);
    aether_memory_drain_deferred();
    capture.begin();
    EXPECT_TRUE(aether_stream_is_capturing(capture.stream) && aether_stream_is_capturing(nullptr));
    step.fill(1.25, capture.stream);
    EXPECT_OK(aether_view_eval(&sum.all, AETHER_OP_ADD, &sum.all, &step.all, {}, capture.stream, AETHER_ASYNC));
    EXPECT_OK(aether_chunk_copy(host.chunk, sum.chunk, capture.stream, AETHER_ASYNC));
    plain.reset(), pinned.reset(), ordered.reset();
    allocate(AETHER_PINNED, 12345);
    aether_memory_drain_deferred();
    EXPECT_EQ(aether_memory_deferred_count(), 4U);

    auto pageable = counting(kCount);
    const aether_view unpinned = view(pageable.data(), AETHER_F64, {kCount});
    EXPECT_REFUSED(aether_view_copy(&step.all, &unpinned, capture.stream, AETHER_ASYNC), UNSUPPORTED,
                   "cannot be captured");
    capture.replay(2);
    EXPECT_EQ(host.last(), 2.5);
    aether_memory_drain_deferred();
    EXPECT_EQ(aether_memory_deferred_count(), 0U);
}

TEST(Capture, OnAStreamOfOursAlsoPutsFreesOffAndRefusesBlockingCalls)
{
    const Stream stream(aether_stream_create, gpu(0).id);
    Numbers doomed(gpu(0));
    void* graph = nullptr;
    aether_memory_drain_deferred();
    ASSERT_EQ(driver("cuStreamBeginCapture_v2", static_cast<void*>(stream), 0), 0);
    EXPECT_REFUSED(aether_chunk_fill(doomed.chunk, "x", 1, stream, AETHER_BLOCKING), UNSUPPORTED,
                   "blocking call cannot be captured");
    EXPECT_REFUSED(aether_stream_synchronize(stream), UNSUPPORTED, "cannot be captured");
    doomed.chunk.reset();
    aether_memory_drain_deferred();
    EXPECT_EQ(aether_memory_deferred_count(), 1U);
    ASSERT_EQ(driver("cuStreamEndCapture", static_cast<void*>(stream), &graph), 0);
    driver("cuGraphDestroy", graph);
}

TEST(Capture, WorkOnAnotherGpuRejoinsIt)
{
    const Capture capture(gpu(0));
    const Numbers a(gpu(0)), b(gpu(2)), host(AETHER_PINNED);
    capture.begin();
    a.fill(8.5, capture.stream);
    EXPECT_OK(aether_view_copy(&b.all, &a.all, capture.stream, AETHER_ASYNC));
    EXPECT_OK(aether_view_copy(&host.all, &b.all, capture.stream, AETHER_ASYNC));
    capture.replay(1);
    EXPECT_EQ(host.last(), 8.5);
}

TEST(Textures, CoverTheirElements)
{
    const Numbers a(gpu(1));
    const Owned<aether_texture, aether_texture_free> texture(aether_texture_create, static_cast<aether_chunk*>(a.chunk),
                                                             AETHER_F64, 10);
    struct {
        unsigned type;
        void* data;
        unsigned format, channels;
        size_t bytes;
        char rest[112];
    } resource{};
    const Current mine(gpu(1));
    ASSERT_EQ(driver("cuTexObjectGetResourceDesc", &resource,
                     get<uint64_t>(aether_texture_get_handle, static_cast<aether_texture*>(texture))),
              0);
    EXPECT_TRUE(resource.data == a.all.data && resource.channels == 2 && resource.bytes == 80);

    aether_texture* out = nullptr;
    const Chunk crooked(aether_chunk_borrow, static_cast<char*>(a.all.data) + 8, 8, gpu(1), 8);
    EXPECT_REFUSED(aether_texture_create(a.chunk, AETHER_F64, kCount + 1, &out), INVALID_ARGUMENT, "texture span");
    EXPECT_REFUSED(aether_texture_create(crooked, AETHER_F64, 1, &out), INVALID_ARGUMENT, "aligned");
    EXPECT_REFUSED(aether_texture_create(allocate(AETHER_CPU, 8), AETHER_F64, 1, &out), UNSUPPORTED,
                   "needs device memory");
}

TEST(Process, AChildOfAForkFailsCleanlyAndKeepsItsHostFeatures)
{
    Numbers inherited(gpu(0));
    allocate(AETHER_PINNED, 100);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        const bool fails =
            refused(aether_chunk_fill(inherited.chunk, "x", 1, nullptr, 0), AETHER_ERROR_NO_CUDA, "fork");
        inherited.chunk.reset();
        aether_memory_trim();
        const Numbers host(AETHER_CPU);
        count(host.all);
        _exit(fails && host.last() == kCount - 1 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
}

TEST(Process, ChunksInStaticsGoQuietlyAfterTheDriver)
{
    SKIP_IF_EMULATED("cannot run this program again");
    const auto leave = [] {
        static const Chunk device = allocate(gpu(0), 8), pinned = allocate(AETHER_PINNED, 8);
        static const Chunk ordered(aether_chunk_allocate, gpu(0), 8, 8, nullptr, AETHER_ASYNC);
        if (simulated()) sim("simShutDown");
        std::exit(0);
    };
    EXPECT_EXIT(leave(), testing::ExitedWithCode(0), "^$");
}

TEST(Simulator, DeviceMemoryFaultsOnTheHost)
{
    SKIP_UNLESS_SIMULATED();
    EXPECT_DEATH(std::printf("%g", Numbers(gpu(0)).last()), "");
}
