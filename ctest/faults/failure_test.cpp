// Every operation, with each of its allocations and each of its driver calls failing in turn. Afterwards the objects
// keep their data, the operation can be done again, a deleter has run once, and nothing is left behind.
#include "heap.h"
#include "support/allocator.h"
#include "support/particles.h"

#include <functional>
#include <list>

using namespace test;

namespace {

constexpr int64_t kSamples = 40;

// Everything that an operation may use, filled with known values.
struct World {
    aether_item item = vectors(2);
    std::vector<aether_device> devices{AETHER_CUDA(0), AETHER_CUDA(1), AETHER_CUDA(2), AETHER_PINNED};
    Stream stream{aether_stream_create, 0}, other{aether_stream_create, 3};
    Array array{aether_array_create, &item, 32, AETHER_CUDA(1)};
    Partition parts = partition(devices, kSamples, AETHER_PINNED, 2);
    Replicas replicas{aether_replicas_create, devices.data(), 4, 16 * kSamples, 256};
    Transport staged{aether_transport_create, true};
    Chunk source = allocate(AETHER_CUDA(0), 16 * kSamples), target = allocate(AETHER_CUDA(2), 16 * kSamples);
    std::vector<double> pageable = counting(2 * kSamples), scratch = counting(2 * kSamples);
    aether_view onGpu = view(source, AETHER_F64, {2, kSamples}),
                onPeer = view(target, AETHER_F64, {2, kSamples}, {1, 2});
    aether_view onHost = view(pageable.data(), AETHER_F64, {2, kSamples}),
                hostTarget = view(scratch.data(), AETHER_F64, {2, kSamples}, {1, 2});
    aether_handoff handoff{stream, other};
    Batch hostBatch = particles(AETHER_CPU, idsFrom(0, kSamples));
    Batch gpuBatch{aether_batch_copy, static_cast<aether_batch*>(hostBatch), AETHER_CUDA(0), nullptr, 0};
    Ids keys = Ids(kSamples, 1), order = Ids(kSamples), bins = Ids(6);
    aether_view keyList = listOf(keys), orderList = listOf(order), offsets = listOf(bins);
    aether_view gpuRow = view(source, AETHER_F64, {kSamples}), total = view(scratch.data(), AETHER_F64, {1, 1});
    aether_view cellTotals = view(scratch.data(), AETHER_F64, {2, 5});
    Layout layout = particleLayout();
    std::vector<Particle> rows = std::vector<Particle>(kSamples);
    aether_records records{layout, rows.data(), kSamples, AETHER_CPU};

    World()
    {
        for (const aether_view& each : kept()) count(each);
        count(onPeer);
    }

    // What no operation below changes, even when it succeeds; a part's samples stay its own.
    std::vector<aether_view> kept() const
    {
        std::vector all{onGpu, view(parts, AETHER_HOST_COPY)};
        for (const aether_side side : {AETHER_SIDE_HOST, AETHER_SIDE_DEVICE}) {
            const aether_view samples = view(array, side);
            all.push_back(get<aether_view>(aether_view_slice, &samples, 1, 0, 32, 1));
        }
        return all;
    }
};

// Makes a handle and frees it.
template <class T, class Function, class... Args>
aether_status briefly(void (*release)(T*), Function function, Args... args)
{
    T* handle = nullptr;
    const aether_status status = function(args..., &handle);
    release(handle);
    return status;
}

using Operation = std::pair<const char*, std::function<aether_status(World&)>>;
#define OPERATION(...) Operation(#__VA_ARGS__, []([[maybe_unused]] World& w) -> aether_status { return __VA_ARGS__; })

aether_status importOnce(World& w)
{
    Lender lender({2});
    lender.tensor.device = {kDLCUDA, 0};
    const aether_status status =
        briefly(aether_buffer_free, aether_buffer_from_dlpack, &lender.managed, nullptr, &w.handoff);
    EXPECT_EQ(lender.deleted, 1);
    return status;
}

aether_status exportOnce(World& w)
{
    const Buffer buffer(aether_buffer_from_chunk, static_cast<aether_chunk*>(w.source), &w.onGpu);
    DLManagedTensorVersioned* tensor = nullptr;
    const aether_status status = aether_buffer_to_dlpack(buffer, &w.handoff, &tensor);
    if (tensor != nullptr) tensor->deleter(tensor);
    return status;
}

aether_status reverseInPlace(const aether_view& of)
{
    const auto reversed = get<aether_view>(aether_view_slice, &of, 1, kSamples - 1, kSamples, -1);
    return aether_view_copy(&of, &reversed, nullptr, 0);
}

// Large enough for the engine to take scratch memory, on any machine.
aether_status largeTranspose()
{
    static std::vector<float> from(3000 * 3000), to(3000 * 3000);
    const aether_view src = view(from.data(), AETHER_F32, {3000, 3000}, {1, 3000}),
                      dst = view(to.data(), AETHER_F32, {3000, 3000});
    return aether_view_copy(&dst, &src, nullptr, 0);
}

// A failed move or exchange must leave both parts as they were.
aether_status keepingParts(World& w, const std::function<aether_status()>& change)
{
    const auto addresses = [&] { return std::pair(view(w.parts, 0).data, view(w.parts, 2).data); };
    const auto before = addresses();
    const aether_status status = change();
    EXPECT_TRUE(status == AETHER_OK || addresses() == before);
    return status;
}

// A failed call must leave the batch as it was.
aether_status keepingSamples(const Batch& batch, const std::function<aether_status(aether_batch*)>& change)
{
    const size_t samples = info(batch).samples;
    const aether_status status = change(batch);
    // The failure has been spent by then, so the reading works.
    EXPECT_TRUE(status == AETHER_OK || idsOf(batch) == idsFrom(0, samples));
    return status;
}

#define CHANGING(batch, ...) OPERATION(keepingSamples(w.batch, [&](aether_batch* b) { return __VA_ARGS__; }))

// A failed move must leave both batches as they were.
aether_status movingSamples(const Batch& to, const Batch& from, aether_choice how, const aether_view& list)
{
    return keepingSamples(to, [&](aether_batch* target) {
        return keepingSamples(from, [&](aether_batch* source) {
            return aether_batch_move_chosen(target, source, how, &list, nullptr, 0);
        });
    });
}

const aether_field kForce{"force", vectors(3), 0, false};
const aether_sort_key kSortKeys[] = {{"kind", true}, {"weight", false}};

const std::vector<Operation> kOperations{
    OPERATION(briefly(aether_chunk_free, aether_chunk_allocate, AETHER_CPU, 100, 256, nullptr, 0)),
    OPERATION(briefly(aether_chunk_free, aether_chunk_allocate, AETHER_CPU, 4 << 20, 256, nullptr, 0)),
    OPERATION(briefly(aether_chunk_free, aether_chunk_allocate, AETHER_PINNED, 100, 256, nullptr, 0)),
    OPERATION(briefly(aether_chunk_free, aether_chunk_allocate, AETHER_CUDA(3), 100, 256, nullptr, 0)),
    OPERATION(
        briefly(aether_chunk_free, aether_chunk_allocate, AETHER_CUDA(0), 100, 256, w.handoff.producer, AETHER_ASYNC)),
    OPERATION(
        briefly(aether_chunk_free, aether_chunk_allocate, AETHER_PINNED, 100, 256, w.handoff.producer, AETHER_ASYNC)),
    OPERATION(briefly(aether_buffer_free, aether_buffer_allocate, AETHER_F32, AETHER_CUDA(1), 2, w.onGpu.shape, 0)),
    OPERATION(briefly(aether_array_free, aether_array_create, &w.item, 5, AETHER_CUDA(0))),
    OPERATION(briefly(aether_array_free, aether_array_create, &w.item, 5, AETHER_CPU)),
    OPERATION(briefly(aether_partition_free, aether_partition_create, &w.item, 5, w.devices.data(), 2, 4,
                      &w.onHost.device, 0)),
    OPERATION(briefly(aether_replicas_free, aether_replicas_create, w.devices.data(), 4, 8, 256)),
    OPERATION(briefly(aether_texture_free, aether_texture_create, static_cast<aether_chunk*>(w.source), AETHER_F64, 4)),
    OPERATION(briefly(aether_stream_free, aether_stream_create, 2)),
    OPERATION(briefly(aether_event_free, aether_stream_record, w.handoff.producer)),
    OPERATION(aether_chunk_copy(w.target, w.source, nullptr, AETHER_BLOCKING)),
    OPERATION(aether_chunk_fill(w.target, "abcdefghij", 10, w.other, AETHER_ASYNC)),
    OPERATION(aether_view_copy(&w.onPeer, &w.onGpu, w.other, AETHER_ASYNC)),
    OPERATION(aether_view_copy(&w.onPeer, &w.onHost, w.stream, AETHER_ASYNC)),
    OPERATION(aether_view_copy(&w.hostTarget, &w.onGpu, nullptr, AETHER_BLOCKING)),
    OPERATION(aether_view_eval(&w.onPeer, AETHER_OP_ADD, &w.onPeer, &w.onPeer, {}, nullptr, AETHER_BLOCKING)),
    OPERATION(reverseInPlace(w.onPeer)),
    OPERATION(reverseInPlace(w.hostTarget)),
    OPERATION(largeTranspose()),
    OPERATION(aether_array_reserve(w.array, 100, w.stream)),
    OPERATION(aether_array_push(w.array, w.pageable.data(), 16, nullptr)),
    OPERATION(aether_array_append(w.array, &w.onGpu, w.stream, AETHER_BLOCKING)),
    OPERATION(aether_array_upload(w.array, 0, 20, w.stream, AETHER_ASYNC)),
    OPERATION(aether_array_download(w.array, 0, 32, nullptr, AETHER_BLOCKING)),
    OPERATION(aether_partition_scatter(w.parts, nullptr, nullptr, AETHER_BLOCKING)),
    OPERATION(aether_partition_scatter(w.parts, &w.onHost, w.stream, AETHER_ASYNC)),
    OPERATION(aether_partition_gather_streams(w.parts, &w.hostTarget, std::vector(4, w.handoff.producer).data(), 4,
                                              AETHER_BLOCKING)),
    OPERATION(keepingParts(
        w, [&] { return aether_partition_move(w.parts, 0, AETHER_CUDA(3), w.staged, w.stream, AETHER_ASYNC); })),
    OPERATION(
        keepingParts(w, [&] { return aether_partition_exchange(w.parts, 0, 2, nullptr, nullptr, AETHER_BLOCKING); })),
    OPERATION(aether_replicas_broadcast(w.replicas, w.source, nullptr, w.stream, AETHER_ASYNC)),
    OPERATION(aether_transport_copy(w.staged, w.target, w.source, w.stream, AETHER_ASYNC)),
    OPERATION(aether_view_take(&w.onPeer, &w.onPeer, 1, &w.keyList, w.stream, AETHER_ASYNC)),
    OPERATION(aether_view_take(&w.hostTarget, &w.hostTarget, 1, &w.keyList, nullptr, 0)),
    OPERATION(aether_view_put_add(&w.onPeer, &w.onHost, 1, &w.keyList, nullptr, 0)),
    OPERATION(aether_view_bin(&w.orderList, &w.offsets, &w.keyList, nullptr, 0)),
    OPERATION(aether_view_reduce(&w.total, AETHER_REDUCE_MAX, &w.onGpu, w.stream, AETHER_ASYNC)),
    OPERATION(aether_view_reduce(&w.total, AETHER_REDUCE_SUM, &w.onHost, nullptr, 0)),
    OPERATION(briefly(aether_batch_free, aether_batch_copy, static_cast<aether_batch*>(w.gpuBatch), AETHER_CUDA(2),
                      nullptr, 0)),
    OPERATION(aether_batch_to_records(w.gpuBatch, &w.records, nullptr, 0)),
    CHANGING(gpuBatch, aether_batch_append_records(b, &w.records, nullptr, 0)),
    CHANGING(gpuBatch, aether_batch_reorder(b, &w.keyList, nullptr, AETHER_ASYNC)),
    CHANGING(gpuBatch, aether_batch_keep(b, &w.gpuRow, nullptr, 0)),
    CHANGING(gpuBatch, aether_batch_bin_by(b, "kind", &w.offsets, nullptr, 0)),
    CHANGING(hostBatch, aether_batch_append(b, w.gpuBatch, nullptr, 0)),
    CHANGING(hostBatch, aether_batch_sort_by(b, "weight", nullptr, 0)),
    CHANGING(hostBatch, aether_batch_reorder(b, &w.keyList, nullptr, 0)),
    CHANGING(hostBatch, aether_batch_keep(b, &w.gpuRow, nullptr, 0)),
    CHANGING(hostBatch, aether_batch_bin_by(b, "kind", &w.offsets, nullptr, 0)),
    CHANGING(hostBatch, aether_batch_resize(b, 1000, nullptr, 0)),
    CHANGING(hostBatch, aether_batch_add_column(b, &kForce, nullptr, 0)),
    CHANGING(gpuBatch, aether_batch_add_column(b, &kForce, nullptr, 0)),
    CHANGING(hostBatch, aether_batch_sort_by_keys(b, kSortKeys, 2, nullptr, 0)),
    CHANGING(hostBatch, aether_batch_append_chosen(b, b, AETHER_BY_INDICES, &w.keyList, nullptr, 0)),
    OPERATION(movingSamples(w.hostBatch, w.gpuBatch, AETHER_BY_MASK, w.gpuRow)),
    OPERATION(movingSamples(w.gpuBatch, w.hostBatch, AETHER_BY_MASK, w.gpuRow)),
    // On the default stream, since the library keeps a record for each handle that has had a queued check.
    OPERATION(
        aether_view_reduce_segments(&w.cellTotals, AETHER_REDUCE_MIN, &w.onGpu, 1, &w.offsets, nullptr, AETHER_ASYNC)),
    OPERATION(aether_view_running_sum(&w.hostTarget, &w.onGpu, 1, nullptr, 0)),
    OPERATION(importOnce(w)),
    OPERATION(exportOnce(w)),
};

std::vector<long> held()
{
    aether_memory_trim();
    for (const int id : {0, 1, 2, 3}) {
        const Current current(AETHER_CUDA(id));
        driver("cuCtxSynchronize");
    }
    std::vector counts{sim("simAllocations"), sim("simLiveObjects"), static_cast<long>(aether_memory_deferred_count())};
    for (const aether_device device :
         {AETHER_CPU, AETHER_PINNED, AETHER_CUDA(0), AETHER_CUDA(1), AETHER_CUDA(2), AETHER_CUDA(3)})
        counts.push_back(static_cast<long>(stats(device).current));
    return counts;
}

// `arm(n)` makes the nth event fail, and says whether an earlier request was never reached. Returns the failures seen.
long failEachInTurn(const std::function<bool(long)>& arm, aether_status expected)
{
    aether_memory_set_cache_enabled(false);
    long failures = 0;
    for (const auto& [name, operation] : kOperations) {
        SCOPED_TRACE(name);
        World warm; // for what the library makes once and keeps: modules and side streams
        EXPECT_OK(operation(warm));
        for (const aether_view& each : warm.kept()) values(each, warm.stream);
        const auto before = held();
        for (long nth = 1, reached = 1; reached != 0 && !testing::Test::HasFailure(); ++nth) {
            SCOPED_TRACE(nth);
            {
                World world;
                arm(nth);
                const aether_status status = operation(world);
                reached = arm(0) ? 0 : 1;
                void* context = nullptr;
                driver("cuCtxGetCurrent", &context);
                EXPECT_EQ(context, nullptr);
                if (status != AETHER_OK) {
                    ++failures;
                    EXPECT_EQ(status, expected) << aether_last_error();
                    EXPECT_OK(operation(world));
                }
                for (const aether_view& each : world.kept()) {
                    const auto found = values(each, world.stream);
                    EXPECT_EQ(found, counting(found.size()));
                }
            }
            EXPECT_EQ(held(), before);
        }
    }
    return failures;
}

} // namespace

TEST(Failure, OfEachDriverCall)
{
    SKIP_UNLESS_SIMULATED();
    EXPECT_GT(failEachInTurn([](long nth) { return sim("simFailCall", nth) > 0; }, AETHER_ERROR_CUDA), 500);
}

TEST(Failure, OfEachHostAllocation)
{
    SKIP_UNLESS_SIMULATED();
    EXPECT_GE(failEachInTurn(heap::failAllocation, AETHER_ERROR_OUT_OF_MEMORY), 6);
}

TEST(Failure, OfEachCallOfTheCallersAllocator)
{
    SKIP_UNLESS_SIMULATED();
    long untilFailure = 0;
    bool failRetry = false;
    std::list<Pool> pools;
    for (const aether_device device :
         {AETHER_CPU, AETHER_PINNED, AETHER_CUDA(0), AETHER_CUDA(1), AETHER_CUDA(2), AETHER_CUDA(3)}) {
        pools.emplace_back(device).admit = [&] {
            if (std::exchange(failRetry, false)) return false;
            failRetry = untilFailure == 1;
            untilFailure = std::max(untilFailure - 1, 0L);
            return !failRetry;
        };
    }
    const auto arm = [&](long nth) {
        failRetry = false;
        return std::exchange(untilFailure, nth) > 0;
    };
    EXPECT_GT(failEachInTurn(arm, AETHER_ERROR_OUT_OF_MEMORY), 30);
}

TEST(Failure, OfEachStepOfLoadingTheKernels)
{
    SKIP_IF_EMULATED("cannot run this program again");
    SKIP_UNLESS_SIMULATED();
    const auto loadDespiteFailures = [] {
        // A module that was loaded whole stays, so after each the count starts again.
        constexpr long kModules = 12;
        long failures = 0;
        for (long loaded = 0; loaded < kModules; loaded = sim("simLiveObjects")) {
            for (long nth = 1; sim("simLiveObjects") == loaded; ++nth) {
                sim("simFailCall", nth);
                failures += aether_cuda_warm_up(0) != AETHER_OK ? 1 : 0;
            }
        }
        sim("simFailCall", 0L);
        const bool complete = aether_cuda_warm_up(0) == AETHER_OK && sim("simLiveObjects") == kModules;
        std::exit(failures > 30 && complete && sim("simCalls", "cuModuleUnload") > 0 ? 0 : 1);
    };
    EXPECT_EXIT(loadDespiteFailures(), testing::ExitedWithCode(0), "");
}
