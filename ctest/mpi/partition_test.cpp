// Partitions into equal blocks, and broadcasts.
#include "cuda_aware.h"

using namespace test;
using Values = std::vector<double>;

namespace {

Distributed distributed(size_t samples, aether_device device = AETHER_CPU, uint32_t flags = 0,
                        aether_item item = vectors(2))
{
    return Distributed(aether_mpi_partition_create, MPI_COMM_WORLD, &item, samples, 4, device, flags);
}

aether_view local(const Distributed& array)
{
    return get<aether_view>(aether_mpi_partition_view, static_cast<aether_mpi_partition*>(array));
}

} // namespace

TEST(Mpi, ScattersAndGathersInEveryLayoutAndPlace)
{
    const int root = processes - 1;
    for (const int64_t samples : {0, 5, 1001}) { // 5 leaves trailing blocks empty
        for (const aether_device device : {AETHER_CPU, AETHER_PINNED, rank % 2 == 0 ? gpu(rank) : AETHER_CPU}) {
            const Distributed array = distributed(samples, device);
            const auto range =
                get<aether_part_range>(aether_mpi_partition_locate, static_cast<aether_mpi_partition*>(array));
            Values mine = counting(range.samples, static_cast<double>(range.first));
            for (size_t i = 0; i < range.samples; ++i) mine.push_back(mine[i] + static_cast<double>(samples));

            const Chunk host = allocate(AETHER_CPU, 16 * samples + 64), far = allocate(gpu(1), 16 * samples);
            const Shape shape{2, samples};
            for (const aether_view& whole : {view(host, AETHER_F64, shape, {samples + 3, 1}),
                                             view(host, AETHER_F32, shape, {1, 2}), view(far, AETHER_F64, shape)}) {
                count(whole, rank == root ? 0 : -7);
                count(local(array), -1);
                ASSERT_OK(aether_mpi_partition_scatter(array, rank == root ? &whole : nullptr, root, nullptr));
                EXPECT_EQ(values(local(array)), mine);
                for (const int to : {0, AETHER_MPI_ALL}) {
                    count(whole, -5);
                    ASSERT_OK(aether_mpi_partition_gather(array, &whole, to, nullptr));
                    EXPECT_EQ(values(whole), counting(2 * samples, to == rank || to == AETHER_MPI_ALL ? 0 : -5));
                }
            }
        }
    }
}

TEST(Mpi, ACudaAwareMpiGetsTheDevicePointer)
{
    // This MPI is not CUDA-aware, so managed memory stands in for memory that only such an MPI could take.
    const Current current(gpu(0));
    void* managed = nullptr;
    ASSERT_EQ(driver("cuMemAllocManaged", &managed, size_t{80}, 1U), 0);
    const Chunk replica(aether_chunk_borrow, managed, 80, aether_device{AETHER_KIND_MANAGED, 0}, 8);
    for (const uint32_t flags : {0U, AETHER_MPI_CUDA_AWARE}) {
        count(view(replica, AETHER_F64, {10}), rank + flags);
        ASSERT_OK(aether_memory_reset_peak(AETHER_PINNED));
        ASSERT_OK(
            aether_group_broadcast(Group(aether_mpi_group_create, MPI_COMM_WORLD, flags), replica, 0, nullptr, 0));
        EXPECT_EQ(stats(AETHER_PINNED).peak, flags == 0 ? 80U : 0U);
        EXPECT_EQ(values(view(replica, AETHER_F64, {10})), counting(10, flags));
    }
    driver("cuMemFree_v2", managed);
}

TEST(Mpi, TheRootNeedsNoSecondCopy)
{
    const Distributed array = distributed(100'000, gpu(rank));
    Values pairs(200'000);
    const aether_view whole = view(pairs.data(), AETHER_F64, {2, 100'000}, {1, 2});
    ASSERT_OK(aether_memory_reset_peak(AETHER_PINNED));
    ASSERT_OK(aether_mpi_partition_scatter(array, &whole, 0, nullptr));
    EXPECT_LE(stats(AETHER_PINNED).peak, 2200U);
}

TEST(Mpi, TheCppGroupBroadcasts)
{
    int value = 5 + rank;
    auto replica = aether::Chunk::borrow(reinterpret_cast<std::byte*>(&value), sizeof value, {});
    aether::mpi::Group(MPI_COMM_WORLD).broadcast(replica, processes - 1);
    EXPECT_EQ(value, 4 + processes);
}

TEST(Mpi, BroadcastsBetweenAnyDevices)
{
    for (const int root : {0, processes - 1}) {
        const Chunk replica = allocate(rank % 2 == 0 ? gpu(rank) : AETHER_CPU, 8008);
        count(view(replica, AETHER_F64, {1001}), rank);
        ASSERT_OK(aether_group_broadcast(world(), replica, root, nullptr, 0));
        EXPECT_EQ(values(view(replica, AETHER_F64, {1001})), counting(1001, root));
    }
}

TEST(Mpi, AnExchangeSwapsBlocksAndLeavesAnExportAlone)
{
    const int last = processes - 1;
    const Distributed array = distributed(size_t{200} * processes, rank == 0 ? gpu(0) : AETHER_CPU);
    count(local(array), 1000 * rank);
    const Buffer buffer(aether_mpi_partition_buffer, static_cast<aether_mpi_partition*>(array));
    auto* const tensor =
        get<DLManagedTensorVersioned*>(aether_buffer_to_dlpack, static_cast<aether_buffer*>(buffer), nullptr);
    ASSERT_OK(aether_mpi_partition_exchange(array, 0, last, nullptr));
    EXPECT_EQ(values(local(array)), counting(400, 1000 * (rank == 0 ? last : rank == last ? 0 : rank)));
    EXPECT_EQ(values(info(Buffer(aether_buffer_from_dlpack, tensor, nullptr, nullptr)).view),
              counting(400, 1000 * rank));
}

TEST(Mpi, OneProcessesErrorReachesAll)
{
    const bool odd = rank == processes - 1;
    const std::string place = "on rank " + std::to_string(processes - 1);
    const auto create = [](aether_item item, size_t samples, aether_device device) {
        aether_mpi_partition* out = nullptr;
        return aether_mpi_partition_create(MPI_COMM_WORLD, &item, samples, 4, device, 0, &out);
    };
    EXPECT_REFUSED(create(vectors(2), 8, odd ? AETHER_CUDA(99) : AETHER_CPU), INVALID_ARGUMENT, "ordinal 99");
    EXPECT_REFUSED(create(vectors(2), odd ? size_t{1} << 55 : 8, AETHER_CPU), OUT_OF_MEMORY, place);

    const int64_t samples = int64_t{4} * processes;
    const Distributed array = distributed(samples, gpu(0));
    count(local(array));
    const Values before = values(local(array));
    Values memory(3 * samples);
    const aether_view good = view(memory.data(), AETHER_F64, {2, samples});
    const aether_view wide = view(memory.data(), AETHER_F64, {3, samples});
    EXPECT_REFUSED(aether_mpi_partition_scatter(array, &wide, processes - 1, nullptr), INVALID_ARGUMENT,
                   "shape mismatch");
    EXPECT_REFUSED(aether_mpi_partition_gather(array, odd ? nullptr : &good, AETHER_MPI_ALL, nullptr), INVALID_ARGUMENT,
                   place);
    EXPECT_REFUSED(aether_mpi_partition_exchange(array, 0, odd ? processes : 0, nullptr), INVALID_ARGUMENT,
                   "not a rank");
    EXPECT_REFUSED(aether_group_broadcast(world(), odd ? Chunk() : allocate(AETHER_CPU, 8), 0, nullptr, 0),
                   INVALID_ARGUMENT, place);

    aether_memory_trim();
    const long capacity = sim("simSetCapacity", odd ? 1L : 1L << 30);
    EXPECT_REFUSED(aether_mpi_partition_scatter(array, &good, 0, nullptr), OUT_OF_MEMORY, place);
    sim("simSetCapacity", capacity);
    if (processes > 1) {
        const Group group = world();
        const aether_item item = vectors(2);
        const Distributed first(aether_group_partition, static_cast<aether_group*>(group), &item, 8, 4, AETHER_CPU);
        const Distributed second(aether_group_partition, static_cast<aether_group*>(group), &item, 80, 4, AETHER_CPU);
        EXPECT_REFUSED(aether_mpi_partition_exchange(odd ? first : second, 0, 1, nullptr), INVALID_ARGUMENT,
                       "disagree");
        EXPECT_REFUSED(create(vectors(odd ? 3 : 2), 8, AETHER_CPU), INVALID_ARGUMENT, "disagree");
        EXPECT_REFUSED(create(vectors(2, odd ? AETHER_I64 : AETHER_F64), 8, AETHER_CPU), INVALID_ARGUMENT, "disagree");
        EXPECT_REFUSED(aether_mpi_partition_scatter(array, &good, odd ? 1 : 0, nullptr), INVALID_ARGUMENT, "disagree");
        EXPECT_REFUSED(aether_group_broadcast(world(), allocate(AETHER_CPU, odd ? 4 : 8), 0, nullptr, 0),
                       INVALID_ARGUMENT, "disagree");
    }
    EXPECT_EQ(values(local(array)), before);
}

TEST(Mpi, ABadViewOnOneProcessIsFoundBeforeAnyIsWritten)
{
    const Distributed array = distributed(100, AETHER_CPU, 0, vectors(3));
    count(local(array));
    Values memory(300, -1);
    const aether_view good = view(memory.data(), AETHER_F64, {3, 100});
    const aether_view overlapping = view(memory.data(), AETHER_F64, {3, 100}, {64, 1});
    const aether_view uncastable = view(memory.data(), aether_dtype{2, 16, 3}, {3, 100});
    const Chunk far = allocate(gpu(0), 1204);
    const aether_view misaligned = view(static_cast<char*>(info(far).data) + 1, AETHER_F32, {3, 100}, {}, gpu(0));
    aether_view record = good;
    record.device = {10, 0};
    aether_view readOnly = good;
    readOnly.flags = AETHER_VIEW_READ_ONLY;

    const auto gather = [&](const aether_view& odd) {
        return aether_mpi_partition_gather(array, isLast() ? &odd : &good, AETHER_MPI_ALL, nullptr);
    };
    EXPECT_REFUSED(gather(overlapping), INVALID_ARGUMENT, "overlaps itself");
    EXPECT_REFUSED(gather(uncastable), UNSUPPORTED, lastPlace());
    EXPECT_REFUSED(gather(misaligned), UNSUPPORTED, "aligned");
    EXPECT_REFUSED(gather(record), UNSUPPORTED, "only a record");
    EXPECT_REFUSED(gather(readOnly), READ_ONLY, "read-only");
    EXPECT_EQ(memory, Values(300, -1));
}

TEST(Mpi, ADirectTransferWaitsForTheCallersStream)
{
    // The simulator runs queued work only when something waits for it.
    const Current current(gpu(0));
    const Stream stream(aether_stream_create, 0);
    const Chunk far = allocate(gpu(0), 800);
    count(view(far, AETHER_F64, {100}), 5);
    const Chunk pinned = allocate(AETHER_PINNED, 800);
    const aether_view asPageable = view(info(pinned).data, AETHER_F64, {1, 100});
    count(asPageable, -1);
    driver("cuMemcpyAsync", info(pinned).data, info(far).data, size_t{800}, static_cast<void*>(stream));

    const Distributed array = distributed(100, AETHER_CPU, 0, vectors(1));
    ASSERT_OK(aether_mpi_partition_scatter(array, &asPageable, 0, stream));
    const auto range = get<aether_part_range>(aether_mpi_partition_locate, static_cast<aether_mpi_partition*>(array));
    EXPECT_EQ(values(local(array)), counting(range.samples, 5 + static_cast<double>(range.first)));
}

TEST(Mpi, ACudaAwareMpiHasTheBlocksContextAndFindsItsWorkDone)
{
    const Group group = cudaAwareWorld();
    const aether_item item = vectors(1, AETHER_U8);
    const Distributed array(aether_group_partition, static_cast<aether_group*>(group), &item, 40 * processes, 4,
                            gpu(1));
    const aether_view block = local(array);
    {
        const Current blocksGpu(gpu(1));
        driver("cuMemsetD8Async", block.data, static_cast<unsigned char>(rank + 1), size_t{40}, nullptr);
    }
    const Current otherGpu(gpu(0));
    const long before = devicePointersPassed;
    std::vector<uint8_t> all(size_t{40} * processes);
    const aether_view whole = view(all.data(), AETHER_U8, {1, std::ssize(all)});
    ASSERT_OK(aether_mpi_partition_gather(array, &whole, 0, nullptr));
    for (size_t k = 0; rank == 0 && k < all.size(); ++k) EXPECT_EQ(all[k], k / 40 + 1);
    EXPECT_EQ(devicePointersPassed - before, rank == 0 ? 0 : 1);
}

TEST(Mpi, ACommunicatorThatIsNotOneGroupIsRefused)
{
    aether_group* group = nullptr;
    EXPECT_REFUSED(aether_mpi_group_create(MPI_COMM_NULL, 0, &group), INVALID_ARGUMENT, "is null");
    EXPECT_REFUSED(aether_mpi_group_create(MPI_COMM_WORLD, isLast() ? 2 : 0, &group), INVALID_ARGUMENT,
                   "unknown flags");
    if (processes == 1) GTEST_SKIP() << "an intercommunicator needs two processes";

    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm between = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);
    const aether_item item = vectors(1);
    aether_mpi_partition* array = nullptr;
    EXPECT_REFUSED(aether_mpi_partition_create(between, &item, 8, 4, AETHER_CPU, 0, &array), INVALID_ARGUMENT,
                   "intercommunicator");
    MPI_Comm_free(&between);
    MPI_Comm_free(&half);
}

TEST(Mpi, TheCppFaceThrowsEverywhere)
{
    using aether::dyn;
    aether::mpi::PartitionedArray<double, 2, 2, dyn> array(MPI_COMM_WORLD, 70);
    Values in = counting(280), out(280);
    array.scatter(aether::make_view<const double, 2, 2, dyn>(in.data(), {}, 70));
    EXPECT_TRUE(array.range().samples == 0 ||
                array.localView()(1, 0, 0) == static_cast<double>(140 + array.range().first));
    EXPECT_EQ(array.share().size(), 4 * array.range().samples);
    array.allGather(aether::make_view<double, 2, 2, dyn>(out.data(), {}, 70));
    EXPECT_EQ(out, in);
    EXPECT_THROW(array.gather(aether::RuntimeView{}), aether::Error);
}
