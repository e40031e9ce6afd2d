// A group's rank and size, its offsets and its reductions.
#include "world.h"

#include <aether/aether.h>

using namespace test;

namespace {

template <class T> bool isTheSameEverywhere(const T& own)
{
    T first = own;
    MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
    return std::bit_cast<std::array<char, sizeof(T)>>(first) == std::bit_cast<std::array<char, sizeof(T)>>(own);
}

} // namespace

TEST(Group, KnowsItsRankItsSizeAndItsOffsets)
{
    const aether::mpi::Group group(MPI_COMM_WORLD);
    EXPECT_EQ(group.rank(), rank);
    EXPECT_EQ(group.size(), processes);
    const aether_offset offset = group.offset(size_t{5000000000} * rank);
    EXPECT_EQ(offset.first, uint64_t{2500000000} * rank * (rank - 1));
    EXPECT_EQ(offset.total, uint64_t{2500000000} * processes * (processes - 1));
    EXPECT_THROW(group.offset(isLast() ? SIZE_MAX : 1), aether::Error);
}

TEST(Group, ReducesToTheSameBitsEverywhereWithSomeProcessesEmpty)
{
    using aether::Reduce;
    const aether::mpi::Group group(MPI_COMM_WORLD);
    const auto termsOf = [](int process) {
        std::vector<double> terms(process % 2 == 0 ? 5 + process : 0);
        for (size_t k = 0; k < terms.size(); ++k) terms[k] = 2 + std::sin(100.0 * process + static_cast<double>(k));
        return terms;
    };
    std::vector<double> all;
    for (int process = 0; process < processes; ++process) std::ranges::copy(termsOf(process), back_inserter(all));

    const std::vector<double> own = termsOf(rank);
    for (const Reduce op : {Reduce::Sum, Reduce::SumSquares, Reduce::Min, Reduce::Max}) {
        const auto result = group.reduce<double>(op, own);
        EXPECT_NEAR(result, aether::reduce<double>(op, all), op == Reduce::Min || op == Reduce::Max ? 0 : 1e-12);
        EXPECT_TRUE(isTheSameEverywhere(result));
    }

    const std::vector<int64_t> extremes(rank == 0 ? 1 : 0, INT64_MAX - 1);
    EXPECT_EQ(group.reduce<int64_t>(Reduce::Min, extremes), INT64_MAX - 1);
    EXPECT_EQ(group.reduce<int8_t>(Reduce::Max, std::vector<int8_t>(isLast() ? 1 : 0, -128)), -128);
    EXPECT_TRUE(std::isnan(group.reduce(Reduce::Max, isLast() ? NAN : 1.0F)));
    const aether::Vec3d highest = group.reduce(Reduce::Max, aether::Vec3d(rank, -rank, 1));
    EXPECT_EQ((highest - aether::Vec3d(processes - 1, 0, 1)).norm(), 0);
    EXPECT_EQ(group.reduce<double>(Reduce::Sum, std::vector<double>()), 0);
    EXPECT_THROW(group.reduce<double>(Reduce::Min, std::vector<double>()), aether::Error);
}

TEST(Group, ReducesAColumnWithoutItsGhostsOnAnyDevice)
{
    const Group group = world();
    for (const aether_device device : {AETHER_CPU, gpu(0)}) {
        const Batch batch = particles(device, idsFrom(1, isLast() ? 3 : 0));
        makeHalo(group, batch, idsFrom(0, isLast() ? 3 : 0), Ids(isLast() ? 3 : 0, 0));
        const Chunk memory = allocate(device, 3 * sizeof(float));
        const aether_view sums = view(memory, AETHER_F32, {3, 1});
        const auto reduce = [&](const char* name) {
            return aether_group_reduce_column(group, &sums, AETHER_REDUCE_SUM, batch, name, nullptr, 0);
        };
        for (int mixed = 0; mixed < 2; ++mixed) {
            ASSERT_OK(reduce("position"));
            EXPECT_EQ(values(sums), (std::vector<double>{6, 12, 18}));
            ASSERT_OK(aether_batch_sort_by(batch, "id", nullptr, 0));
        }
        EXPECT_REFUSED(reduce(isLast() ? "id" : "position"), INVALID_ARGUMENT, "shape mismatch");
        EXPECT_REFUSED(reduce(isLast() ? "mass" : "position"), INVALID_ARGUMENT, lastPlace());
    }
}
