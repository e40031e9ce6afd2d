// Ghosts stay ghosts through every call, on the host and on a GPU.
#include "world.h"

using namespace test;

namespace {

// Each process owns four samples, and has ghosts of two of the process before it. A sort has mixed them.
class Ghosts : public testing::TestWithParam<bool> {
protected:
    void SetUp() override
    {
        const int next = (rank + 1) % processes;
        makeHalo(group, batch, {1, 3}, {next, next});
        ASSERT_EQ(owned(batch), 4U);
        ASSERT_OK(reorder({4, 0, 1, 2, 3, 5}, AETHER_ASYNC));
    }

    static size_t owned(const Batch& of)
    {
        return get<size_t>(aether_batch_count_owned, static_cast<aether_batch*>(of), nullptr, 0);
    }

    static Ids ownedIds(const Batch& of)
    {
        EXPECT_OK(aether_batch_drop_ghosts(of, nullptr, 0));
        return idsOf(of);
    }

    aether_status reorder(const Ids& indices, aether_flags flags = 0) const
    {
        const aether_view list = listOf(indices);
        return aether_batch_reorder(batch, &list, nullptr, flags);
    }

    const aether_device device = GetParam() ? gpu(0) : AETHER_CPU;
    const Group group = world();
    const Ids own = idsFrom(4 * rank, 4);
    const Batch batch = particles(device, own);
};

INSTANTIATE_TEST_SUITE_P(On, Ghosts, testing::Bool());

} // namespace

TEST_P(Ghosts, AResizeNeverKeepsOneInPlaceOfAnOwnedSample)
{
    EXPECT_REFUSED(aether_batch_resize(batch, 4, nullptr, 0), INVALID_ARGUMENT,
                   "drop 1 owned samples and keep 1 ghosts");
    EXPECT_EQ(info(batch).samples, 6U);
    ASSERT_OK(aether_batch_resize(batch, 5, nullptr, 0));
    EXPECT_EQ(ownedIds(batch), own);
}

TEST_P(Ghosts, AreKnownAfterSortsGrowthAndCopies)
{
    ASSERT_OK(aether_batch_sort_by(batch, "weight", nullptr, 0));
    ASSERT_OK(aether_batch_reserve(batch, 1000, nullptr, 0));
    ASSERT_OK(aether_batch_sort_by(batch, "id", nullptr, 0));
    ASSERT_OK(aether_batch_shrink(batch, nullptr, 0));
    EXPECT_EQ(ownedIds(Batch(aether_batch_copy, static_cast<aether_batch*>(batch), AETHER_CPU, nullptr, 0)), own);

    const Batch other = particles(AETHER_CPU, {99});
    ASSERT_OK(aether_batch_append(other, batch, nullptr, 0));
    EXPECT_EQ(ownedIds(other), (Ids{99, own[0], own[1], own[2], own[3]}));
    ASSERT_OK(appendParticles(batch, idsFrom(100, 40)));
    ASSERT_OK(aether_batch_append(batch, batch, nullptr, 0));
    EXPECT_EQ(info(batch).samples, 92U);
    EXPECT_EQ(owned(batch), 88U);
}

TEST_P(Ghosts, AreKnownAfterAKeepAReorderThatRepeatsAndASecondHalo)
{
    ASSERT_OK(reorder({0, 0, 0, 1, 2, 3}));
    EXPECT_EQ(owned(batch), 3U);
    const Ids mask{1, 0, 1, 1, 0, 1};
    const aether_view list = listOf(mask);
    ASSERT_OK(aether_batch_keep(batch, &list, nullptr, 0));
    makeHalo(group, batch, {0, 2}, {rank, rank});
    EXPECT_EQ(ownedIds(batch), (Ids{own[0], own[2]}));
}

TEST_P(Ghosts, DoNotMigrate)
{
    const int next = (rank + 1) % processes;
    const int previous = (rank + processes - 1) % processes;
    EXPECT_REFUSED(migrate(group, batch, Ids(5, next)), INVALID_ARGUMENT, "5 entries for 6 samples, of which 4");
    ASSERT_OK(migrate(group, batch, {12345, next, next, next, next, next}));
    EXPECT_EQ(idsOf(batch), idsFrom(4 * previous, 4));
    makeHalo(group, batch, {0}, {rank});
    ASSERT_OK(migrate(group, batch, Ids(4, previous)));
    EXPECT_EQ(idsOf(batch), own);
    EXPECT_EQ(owned(batch), 4U);
}

TEST_P(Ghosts, AreNeitherGatheredNorScatteredNorRebalanced)
{
    const Batch other = particles(device);
    ASSERT_OK(aether_group_gather_batch(group, other, batch, AETHER_MPI_ALL, nullptr, 0));
    EXPECT_EQ(idsOf(other), idsFrom(0, 4 * processes));

    std::vector<size_t> counts(processes);
    counts.back() = 4;
    ASSERT_OK(aether_group_scatter_batch(group, other, batch, counts.data(), counts.size(), 0, nullptr, 0));
    EXPECT_EQ(idsOf(other), idsFrom(0, counts[rank]));

    ASSERT_OK(aether_group_rebalance(group, batch, nullptr, 0));
    EXPECT_EQ(idsOf(batch), own);
    EXPECT_EQ(owned(batch), 4U);
}

TEST(GhostsInAGraph, AreKnownAfterTheReplayOfASort)
{
    const Group group = world();
    const Capture capture(gpu(0));
    const Batch batch = particles(gpu(0), idsFrom(1, 6));
    capture.begin();
    ASSERT_OK(aether_batch_sort_by(batch, "id", capture.stream, AETHER_ASYNC));
    void* const graph = capture.end();
    ASSERT_OK(aether_batch_resize(batch, 4, nullptr, 0));
    makeHalo(group, batch, {0, 1}, {rank, rank});
    EXPECT_EQ(driver("cuGraphLaunch", graph, capture.stream), 0);
    EXPECT_REFUSED(aether_batch_resize(batch, 4, capture.stream, 0), INVALID_ARGUMENT, "keep 2 ghosts");
    EXPECT_OK(aether_batch_drop_ghosts(batch, capture.stream, 0));
    EXPECT_EQ(idsOf(batch), idsFrom(1, 4));
    driver("cuGraphExecDestroy", graph);
}

TEST_P(Ghosts, StayGhostsWhenTheyAreCopiedOrMoved)
{
    const Batch other = particles(AETHER_CPU);
    const Ids ownedOnly{2}, mixed{0, 4};
    const aether_view first = listOf(ownedOnly), second = listOf(mixed);
    ASSERT_OK(aether_batch_append_chosen(other, batch, AETHER_BY_INDICES, &first, nullptr, 0));
    ASSERT_OK(aether_batch_move_chosen(other, batch, AETHER_BY_INDICES, &second, nullptr, 0));
    EXPECT_EQ(info(other).samples, 3U);
    ASSERT_OK(aether_batch_append_chosen(batch, other, AETHER_BY_INDICES, &first, nullptr, 0));
    EXPECT_EQ(info(batch).samples, 5U);
    EXPECT_EQ(ownedIds(other), (Ids{own[1], own[3]}));
    EXPECT_EQ(ownedIds(batch), own);
}

TEST_P(Ghosts, OutlastAChangeOfColumnsWhichAHaloDoesNot)
{
    const aether_field force{"force", vectors(3), 0, false};
    const Halo beforeAdding = makeHalo(group, batch, {1}, {rank});
    ASSERT_OK(aether_batch_add_column(batch, &force, nullptr, 0));
    EXPECT_REFUSED(runHalo(aether_halo_start_update, beforeAdding, batch, {"id"}), INVALID_ARGUMENT, "its columns");

    const Halo beforeDropping = makeHalo(group, batch, {1}, {rank});
    count(column(batch, "force"));
    ASSERT_OK(runHalo(aether_halo_start_update, beforeDropping, batch, {"force"}));
    EXPECT_EQ(values(column(batch, "force"))[7], 1);
    ASSERT_OK(aether_halo_start_update(beforeDropping, batch, &force.name, 1, nullptr, 0));
    ASSERT_OK(aether_batch_drop_column(batch, "force"));
    EXPECT_REFUSED(aether_halo_finish(beforeDropping, batch, nullptr, 0), INVALID_ARGUMENT, "its columns");
    EXPECT_EQ(ownedIds(batch), own);
}

TEST(GhostsInALoop, AreApartFromTheOwnedSamplesAlsoAfterASort)
{
    const aether::mpi::Group group(MPI_COMM_WORLD);
    aether::Batch batch({aether::column<int32_t>("id")});
    batch.resize(4);
    aether::assign(batch.view<int32_t>("id"), Ids{1, 3, 5, 7});
    const aether::mpi::Halo halo(group, batch, Ids{0, 2}, Ids{rank, rank});
    const auto id = batch.view<int32_t>("id");
    const auto sumOf = [&](const aether::SampleRange& range) {
        return aether::sumOver(range, [=](aether::SampleIndex i) { return id[i]; });
    };
    aether::forEach(batch.ghosts(), [=](aether::SampleIndex i) { id[i] += 1; });
    EXPECT_EQ(sumOf(batch.owned()), 16);
    EXPECT_EQ(sumOf(batch.ghosts()), 8);

    batch.sortBy("id");
    aether::forEach(batch.owned(), [=](aether::SampleIndex i) { id[i] *= 10; });
    EXPECT_EQ(sumOf(batch.owned()), 160);
    EXPECT_EQ(aether::maxOver(batch.ghosts(), [=](aether::SampleIndex i) { return id[i]; }), 6);
    std::vector<size_t> ghosts;
    for (const aether::SampleIndex i : batch.ghosts()) ghosts.push_back(i.global());
    EXPECT_EQ(ghosts, (std::vector<size_t>{1, 4}));

    Ids all(6 * static_cast<size_t>(processes));
    group.gather(all, id, aether::mpi::kAll);
    EXPECT_EQ(Ids(all.end() - 6, all.end()), (Ids{10, 2, 30, 50, 6, 70}));
}
