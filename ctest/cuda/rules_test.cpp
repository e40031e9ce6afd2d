// Rules of the driver that are easy to miss, and GPUs that lack something.
#include "support/numbers.h"
#include "support/traffic.h"

#include <algorithm>
#include <cstring>

using namespace test;

namespace {

Chunk onStream(aether_device device, aether_stream stream)
{
    return Chunk(aether_chunk_allocate, device, 8 * kCount, 256, stream, AETHER_ASYNC);
}

aether_view numbersIn(const Chunk& chunk) { return view(chunk, AETHER_F64, {kCount}); }

// Ends a capture, and runs its graph in all the ways that one with memory nodes cannot be run.
void replayClonedAndTwice(aether_stream stream)
{
    void* graph = nullptr;
    void* clone = nullptr;
    void* executables[2] = {};
    ASSERT_EQ(driver("cuStreamEndCapture", stream, &graph), 0);
    ASSERT_EQ(driver("cuGraphClone", &clone, graph), 0);
    for (void*& executable : executables) ASSERT_EQ(driver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL), 0);
    driver("cuGraphDestroy", graph);
    driver("cuGraphDestroy", clone);
    aether_memory_trim();
    for (const int which : {0, 1, 0}) EXPECT_EQ(driver("cuGraphLaunch", executables[which], stream), 0);
    EXPECT_OK(aether_stream_synchronize(stream));
    for (void* const executable : executables) driver("cuGraphExecDestroy", executable);
}

// For what a process can do only once. Its exit status says whether an expectation failed.
template <class Body> void expectInANewProcess(Body body)
{
    const auto run = [&] {
        body();
        std::exit(testing::Test::HasFailure() ? 1 : 0);
    };
    EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

bool hasContext(int device)
{
    unsigned flags = 0;
    int active = 0;
    EXPECT_EQ(driver("cuDevicePrimaryCtxGetState", device, &flags, &active), 0);
    return active != 0;
}

// Plays a GPU that lacks something, if the driver is the simulated one.
class Lacking {
public:
    explicit Lacking(const char* setter) : setter_(setter) { set(false); }
    Lacking(const Lacking&) = delete;
    Lacking& operator=(const Lacking&) = delete;
    ~Lacking() { set(true); }

private:
    void set(bool present) const
    {
        if (simulated()) sim(setter_, present);
    }

    const char* setter_;
};

} // namespace

TEST(Pools, AreSharedOnlyForACapturedCopyAndThenGetNoPeerCopies)
{
    SKIP_IF_EMULATED("cannot run this program again");
    expectInANewProcess([] {
        const Capture capture(gpu(0));
        const Chunk pooled = onStream(gpu(0), capture.stream);
        const aether_view near = numbersIn(pooled);
        const Numbers plain(gpu(0));
        const Numbers far(gpu(1));
        const auto expectThereAndBack = [&](double first) {
            count(far.all, first);
            EXPECT_OK(aether_view_copy(&near, &far.all, capture.stream, AETHER_BLOCKING));
            far.fill(0, capture.stream);
            EXPECT_OK(aether_view_copy(&far.all, &near, capture.stream, AETHER_BLOCKING));
            EXPECT_EQ(values(far.all), counting(kCount, first));
        };
        const auto replayCopyFrom = [&](const aether_view& from) {
            capture.begin();
            EXPECT_OK(aether_view_copy(&far.all, &from, capture.stream, AETHER_ASYNC));
            capture.replay(1);
        };
        expectThereAndBack(1);
        replayCopyFrom(plain.all);
        EXPECT_TRUE(!simulated() || sim("simCalls", "cuMemPoolSetAccess") == 0);
        replayCopyFrom(near);
        EXPECT_EQ(values(far.all), counting(kCount, 1));
        expectThereAndBack(2);
    });
}

TEST(Pools, WhereThereAreNoneAStreamOrderedChunkIsPlainMemory)
{
    SKIP_UNLESS_SIMULATED();
    const Lacking pools("simSetPools");
    const Stream stream(aether_stream_create, 0);
    const Numbers source(gpu(0));
    const Numbers target(gpu(0));
    count(source.all);
    aether_memory_drain_deferred();
    for (int round = 0; round < 100; ++round) {
        const Chunk chunk = onStream(gpu(0), stream);
        EXPECT_TRUE(info(chunk).stream_ordered);
        ASSERT_OK(aether_chunk_copy(chunk, source.chunk, stream, AETHER_ASYNC));
        ASSERT_OK(aether_chunk_copy(target.chunk, chunk, stream, AETHER_ASYNC));
    }
    EXPECT_LE(aether_memory_deferred_count(), 64U);
    EXPECT_EQ(values(target.all, stream), counting(kCount));
}

TEST(Graphs, WithScratchMemoryCanBeClonedAndInstantiatedTwice)
{
    const Capture capture(gpu(0));
    const Numbers numbers(gpu(0));
    const auto backwards = get<aether_view>(aether_view_slice, &numbers.all, 0, kCount - 1, kCount, -1);
    count(backwards);
    capture.begin();
    EXPECT_OK(aether_view_copy(&numbers.all, &backwards, capture.stream, AETHER_ASYNC));
    replayClonedAndTwice(capture.stream);
    EXPECT_EQ(values(numbers.all), counting(kCount));
}

TEST(Graphs, KeepAStreamOrderedChunkThatWasMadeAndDroppedInTheirCapture)
{
    const Capture capture(gpu(0));
    const Numbers total(gpu(0));
    for (const aether_device device : {gpu(0), AETHER_PINNED}) {
        total.fill(0, nullptr, AETHER_BLOCKING);
        capture.begin();
        {
            const Chunk chunk = onStream(device, capture.stream);
            const aether_view step = numbersIn(chunk);
            const double value = 1.5;
            EXPECT_OK(aether_view_fill(&step, &value, sizeof value, capture.stream, AETHER_ASYNC));
            EXPECT_OK(aether_view_eval(&total.all, AETHER_OP_ADD, &total.all, &step, {}, capture.stream, AETHER_ASYNC));
        }
        replayClonedAndTwice(capture.stream);
        EXPECT_EQ(values(total.all), Values(kCount, 4.5));
    }
}

TEST(Graphs, OfThePerThreadStreamOfOneGpuTakeInTheWorkOnAnother)
{
    void* const perThread = reinterpret_cast<void*>(2);
    const Numbers low(gpu(0));
    const Numbers high(gpu(1));
    for (const int index : {0, 1}) EXPECT_OK(aether_cuda_warm_up(gpu(index).id));
    for (const aether_device capturing : {gpu(1), gpu(0)}) {
        const Current current(capturing);
        high.fill(1, nullptr, AETHER_BLOCKING);
        ASSERT_EQ(driver("cuStreamBeginCapture_v2", perThread, 0), 0);
        EXPECT_OK(aether_view_copy(&low.all, &high.all, perThread, AETHER_ASYNC));
        EXPECT_OK(aether_view_eval(&low.all, AETHER_OP_ADD, &low.all, &low.all, {}, perThread, AETHER_ASYNC));
        EXPECT_OK(aether_chunk_copy(onStream(gpu(0), perThread), low.chunk, perThread, AETHER_ASYNC));
        EXPECT_OK(aether_view_copy(&high.all, &low.all, perThread, AETHER_ASYNC));
        replayClonedAndTwice(perThread);
        EXPECT_EQ(values(high.all), Values(kCount, 8));
    }
}

TEST(RegisteredMemory, IsUsedByKernelsAtTheAddressThatItHasForThem)
{
    const Lacking hostAddresses("simSetHostAddresses");
    const Current current(gpu(0));
    const Stream stream(aether_stream_create, 0);
    alignas(4096) static double memory[1024];
    constexpr unsigned kPortableAndMapped = 3;
    ASSERT_EQ(driver("cuMemHostRegister_v2", memory, sizeof memory, kPortableAndMapped), 0);
    const aether_view registered = view(memory + 1, AETHER_F64, {kCount}, {}, AETHER_PINNED);
    const aether_view total = view(memory, AETHER_F64, {1}, {}, AETHER_PINNED);
    const Numbers onGpu(gpu(0));
    count(onGpu.all);
    const double one = 1;
    EXPECT_OK(aether_view_fill(&registered, &one, sizeof one, stream, AETHER_ASYNC));
    EXPECT_OK(aether_view_eval(&registered, AETHER_OP_ADD, &registered, &onGpu.all, {}, stream, AETHER_ASYNC));
    EXPECT_OK(aether_view_reduce(&total, AETHER_REDUCE_MAX, &registered, stream, AETHER_ASYNC));
    EXPECT_EQ(values(registered, stream), counting(kCount, 1));
    EXPECT_EQ(memory[0], kCount);
    EXPECT_EQ(driver("cuMemHostUnregister", memory), 0);
}

TEST(Contexts, AreMadeOnlyOnTheGpusThatAProgramUses)
{
    SKIP_IF_EMULATED("cannot run this program again");
    if (gpus() < 2) GTEST_SKIP() << "it needs two GPUs";
    const auto expectOnlyTheSecond = [](auto use) {
        expectInANewProcess([&] {
            use();
            EXPECT_TRUE(hasContext(1) && !hasContext(0));
        });
    };
    const std::vector devices{AETHER_PINNED, gpu(1)};
    expectOnlyTheSecond([] { partition({gpu(1)}, 8, AETHER_PINNED); });
    expectOnlyTheSecond([&] { partition(devices, 8); });
    expectOnlyTheSecond([&] { Replicas(aether_replicas_create, devices.data(), devices.size(), 8, 8); });
    expectOnlyTheSecond([] {
        void* memory = nullptr;
        {
            const Current current(gpu(1));
            ASSERT_EQ(driver("cuMemAllocManaged", &memory, size_t{8 * kCount}, 1U), 0);
        }
        Lender lender({kCount});
        lender.tensor.data = memory;
        lender.tensor.device = {kDLCUDAManaged, 0};
        const Buffer buffer = lender.import();
        const aether_view managed = info(buffer).view;
        const aether_handoff handoff{nullptr, reinterpret_cast<void*>(2)};
        count(managed);
        EXPECT_OK(aether_view_eval(&managed, AETHER_OP_SCALE, &managed, nullptr, {2, 0}, nullptr, AETHER_ASYNC));
        EXPECT_OK(aether_buffer_hand_off(buffer, &handoff));
        EXPECT_EQ(values(managed)[1], 2);
    });
}

// A loop of comparing and swapping would take many turns here, since a warp's terms all go to one place.
TEST(AddingPuts, UseTheGpusOwnAdditionWhereItIsExact)
{
    constexpr int64_t kTerms = 1024;
    const Chunk memory = allocate(gpu(0), 32 * kTerms);
    char* const start = static_cast<char*>(info(memory).data);
    const aether_view indices = view(start, AETHER_I32, {kTerms}, {}, gpu(0));
    const auto setAll = [](const aether_view& to, double value) {
        const aether_view from = view(&value, AETHER_F64, shapeOf(to), {0});
        ASSERT_OK(aether_view_copy(&to, &from, nullptr, 0));
    };
    setAll(indices, 0);
    for (const aether_dtype dtype : {AETHER_F64, AETHER_F32}) {
        const aether_view terms = view(start + 8 * kTerms, dtype, {kTerms}, {}, gpu(0));
        const aether_view total = view(start + 16 * kTerms, dtype, {1}, {}, gpu(0));
        for (const double term : {0.5, 0x1p-149}) {
            setAll(terms, term);
            setAll(total, term);
            const auto add = [&] { return aether_view_put_add(&total, &terms, 0, &indices, nullptr, 0); };
            if (simulated()) {
                const bool isOld = get<aether_cuda_properties>(aether_cuda_get_properties, 0).major < 6;
                EXPECT_EQ(TRAFFIC(add()).atomics == kTerms, !isOld);
            } else {
                EXPECT_OK(add());
            }
            EXPECT_EQ(values(total)[0], (kTerms + 1) * term);
        }
    }
}
