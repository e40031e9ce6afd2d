// Scatter and gather with a count for each process.
#include "cuda_aware.h"
#include "support/allocator.h"

#include <sys/mman.h>

using namespace test;

namespace {

// Every third process is empty.
size_t countOf(int process) { return process % 3 == 1 ? 0 : 150 + 37 * process; }

size_t firstOf(int process)
{
    size_t first = 0;
    for (int earlier = 0; earlier < process; ++earlier) first += countOf(earlier);
    return first;
}

} // namespace

TEST(Uneven, ViewsTakeAsManySamplesAsTheirShapesSay)
{
    const auto total = static_cast<int64_t>(firstOf(processes));
    const auto own = static_cast<int64_t>(countOf(rank));
    std::vector<double> mine = counting(own, static_cast<double>(firstOf(rank)));
    for (int64_t k = 0; k < own; ++k) mine.push_back(mine[k] + static_cast<double>(total));

    inEveryPlace([&](const Group& group, aether_device device) {
        const Chunk wholeMemory = allocate(device, 16 * total);
        const Chunk partMemory = allocate(device, 16 * own);
        for (const bool interleaved : {false, true}) {
            const aether_view part =
                view(partMemory, AETHER_F64, {2, own}, interleaved && rank % 2 == 0 ? Shape{1, 2} : Shape{});
            const aether_view whole = view(wholeMemory, interleaved ? AETHER_F32 : AETHER_F64, {2, total});
            count(whole, isLast() ? 0 : -7);
            count(part, -1);
            ASSERT_OK(aether_group_scatter(group, &part, isLast() ? &whole : nullptr, processes - 1, nullptr, 0));
            EXPECT_EQ(values(part), mine);
            for (const int root : {0, AETHER_MPI_ALL}) {
                count(whole, -5);
                ASSERT_OK(aether_group_gather(group, &whole, &part, root, nullptr, 0));
                EXPECT_EQ(values(whole), counting(2 * total, root == rank || root == AETHER_MPI_ALL ? 0 : -5));
            }
        }
    });
}

TEST(Uneven, WideItemsGoInFewMessages)
{
    constexpr int64_t kComponents = 40;
    const int64_t total = int64_t{3} * processes;
    const Group group = cudaAwareWorld();
    const Chunk wholeMemory = allocate(gpu(0), 8 * kComponents * total);
    const Chunk partMemory = allocate(gpu(0), 8 * kComponents * 3);
    const aether_view whole = view(wholeMemory, AETHER_F64, {kComponents, total});
    const aether_view part = view(partMemory, AETHER_F64, {kComponents, 3});
    count(whole, rank);
    const long before = messagesSent;
    ASSERT_OK(aether_group_scatter(group, &part, &whole, 0, nullptr, 0));
    EXPECT_EQ(messagesSent - before, rank == 0 ? processes - 1 : 0);
    count(whole, -1);
    ASSERT_OK(aether_group_gather(group, &whole, &part, AETHER_MPI_ALL, nullptr, 0));
    EXPECT_EQ(values(whole), counting(kComponents * total));
}

TEST(Uneven, StreamOrderedMemoryIsStagedEvenForACudaAwareMpi)
{
    const Group group = cudaAwareWorld();
    Pool pool(gpu(0));
    pool.isAllPooled = true;
    const long before = devicePointersPassed;
    const Chunk memory = allocate(gpu(0), 800);
    const aether_view numbers = view(memory, AETHER_F64, {100});
    count(numbers, rank);
    ASSERT_OK(aether_group_broadcast(group, memory, 0, nullptr, 0));
    EXPECT_EQ(values(numbers), counting(100));

    const Batch batch = particles(gpu(0), idsFrom(0, rank == 0 ? 10 * processes : 0));
    ASSERT_OK(aether_group_rebalance(group, batch, nullptr, 0));
    EXPECT_EQ(idsOf(batch), idsFrom(10 * rank, 10));
    const Ids next(10, (rank + 1) % processes);
    const aether_view destinations = listOf(next);
    ASSERT_OK(aether_group_migrate(group, batch, &destinations, nullptr, 0));
    EXPECT_EQ(idsOf(batch), idsFrom(10 * ((rank + processes - 1) % processes), 10));
    EXPECT_EQ(devicePointersPassed, before);
}

TEST(Uneven, AnAllGatherNeitherWritesNorRoundsItsSource)
{
    // The stand-in writes a broadcast's bytes back on the root too, as some of MPI's algorithms do.
    const Group group = cudaAwareWorld();
    auto* const own =
        static_cast<double*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    *own = 0.1;
    mprotect(own, 4096, PROT_READ);
    std::vector<double> memory(processes);
    const aether_view part = view(own, AETHER_F64, {1});
    const aether_view whole = view(memory.data(), rank == 0 ? AETHER_F32 : AETHER_F64, {processes});
    ASSERT_OK(aether_group_gather(group, &whole, &part, AETHER_MPI_ALL, nullptr, 0));
    EXPECT_EQ(values(whole), std::vector<double>(processes, rank == 0 ? double{0.1F} : 0.1));
    munmap(own, 4096);
}

TEST(Uneven, TheColumnsOfABatchShareOneStage)
{
    const Group group = world();
    const Batch batch = particles(gpu(0), idsFrom(0, 2000));
    aether_memory_trim();
    ASSERT_OK(aether_memory_reset_peak(AETHER_PINNED));
    ASSERT_OK(aether_group_gather_batch(group, batch, batch, 0, nullptr, 0));
    EXPECT_LE(stats(AETHER_PINNED).peak, size_t{AETHER_MPI_LARGEST_MESSAGE_});
}

TEST(Uneven, APartMayLieAnywhereInTheWhole)
{
    const Group group = world();
    const int64_t total = int64_t{200} * processes;
    std::vector<double> memory = counting(total);
    const aether_view whole = view(memory.data(), AETHER_F64, {total});
    const aether_view tail = view(memory.data() + total - 200, AETHER_F64, {200});
    ASSERT_OK(aether_group_scatter(group, &tail, &whole, 0, nullptr, 0));
    EXPECT_EQ(values(tail), counting(200, 200 * rank));
    ASSERT_OK(aether_group_gather(group, &whole, &tail, AETHER_MPI_ALL, nullptr, 0));
    EXPECT_EQ(memory, counting(total));
}

TEST(Uneven, BatchesGoOutAndComeBack)
{
    std::vector<size_t> counts(processes);
    for (int process = 0; process < processes; ++process) counts[process] = countOf(process);
    const Ids all = idsFrom(0, firstOf(processes));
    inEveryPlace([&](const Group& group, aether_device device) {
        const Batch batch = particles(device, rank == 0 ? all : Ids{5});
        ASSERT_OK(aether_group_scatter_batch(group, batch, batch, counts.data(), counts.size(), 0, nullptr, 0));
        const Ids mine = idsFrom(static_cast<int32_t>(firstOf(rank)), countOf(rank));
        EXPECT_EQ(idsOf(batch), mine);

        const Batch onHost = particles(AETHER_CPU, {7});
        ASSERT_OK(aether_group_gather_batch(group, onHost, batch, processes - 1, nullptr, 0));
        EXPECT_EQ(idsOf(onHost), isLast() ? all : Ids{7});
        ASSERT_OK(aether_group_gather_batch(group, batch, batch, AETHER_MPI_ALL, nullptr, 0));
        EXPECT_EQ(idsOf(batch), all);
    });
}

TEST(Uneven, CountsAndColumnsMustMatch)
{
    const Group group = world();
    const Batch batch = particles(AETHER_CPU, idsFrom(0, 9));
    const std::vector<size_t> counts(processes, 10);
    const auto scatter = [&](const Batch& src, const size_t* list, size_t entries) {
        return aether_group_scatter_batch(group, batch, src, list, entries, 0, nullptr, 0);
    };
    EXPECT_REFUSED(scatter(batch, counts.data(), counts.size()), INVALID_ARGUMENT, "has 9 samples");
    EXPECT_REFUSED(scatter(batch, nullptr, 0), INVALID_ARGUMENT, "0 counts");
    EXPECT_REFUSED(scatter(Batch(), counts.data(), counts.size()), INVALID_ARGUMENT, "`src` is null");
    const Batch narrow(aether_batch_create, kParticleFields.data(), 2, AETHER_CPU);
    EXPECT_REFUSED(scatter(narrow, counts.data(), counts.size()), INVALID_ARGUMENT, "columns differ");
    EXPECT_REFUSED(aether_group_gather_batch(group, batch, batch, -2, nullptr, 0), INVALID_ARGUMENT, "not a rank");
    EXPECT_EQ(idsOf(batch), idsFrom(0, 9));

    std::vector<double> memory(size_t{4} * processes + 1, -1);
    const aether_view part = view(memory.data(), AETHER_F64, {4});
    const aether_view whole = view(memory.data(), AETHER_F64, {std::ssize(memory)});
    EXPECT_REFUSED(aether_group_gather(group, &whole, &part, 0, nullptr, 0), INVALID_ARGUMENT, "shape mismatch");
    EXPECT_REFUSED(aether_group_gather(group, &whole, isLast() ? nullptr : &part, 0, nullptr, 0), INVALID_ARGUMENT,
                   lastPlace());
    if (processes > 1) {
        EXPECT_REFUSED(aether_group_rebalance(group, isLast() ? narrow : batch, nullptr, 0), INVALID_ARGUMENT,
                       "disagree");
    }
}
