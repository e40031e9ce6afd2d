// A halo's updates and reverses between neighbours, and what becomes of them when one goes wrong.
#include "cuda_aware.h"
#include "support/allocator.h"

using namespace test;

TEST(Halo, AFailedStartFailsTheFinishOfThoseItSendsTo)
{
    const Group group = world();
    const Batch batch = particles(AETHER_CPU, idsFrom(0, 90));
    const Halo halo = makeHalo(group, batch, idsFrom(0, 90), Ids(90, (rank + 1) % processes));
    count(column(batch, "weight"), 1000 * rank);
    const aether_status status = runHalo(aether_halo_start_update, halo, batch, {"weight", isLast() ? "mass" : "id"});
    if (isLast()) {
        EXPECT_REFUSED(status, INVALID_ARGUMENT, "no column \"mass\"");
    } else if (rank == 0) {
        EXPECT_REFUSED(status, TRANSPORT, "rank " + std::to_string(processes - 1) + " sent 0 bytes");
    } else {
        EXPECT_OK(status);
    }
    EXPECT_EQ(values(column(batch, "weight")) == counting(180, 1000 * rank), status != AETHER_OK);

    EXPECT_OK(runHalo(aether_halo_start_update, halo, batch, {"weight"}));
    EXPECT_EQ(values(column(batch, "weight")).back(), 1000 * ((rank + processes - 1) % processes) + 89);
}

TEST(Halo, NeighboursStayInStepWhenOneMisusesThePlan)
{
    const Group group = world();
    const Batch batch = particles(AETHER_CPU, {1});
    const Halo halo = makeHalo(group, batch, {0}, {(rank + 1) % processes});
    const char* const name = "weight";
    const auto start = [&](int round) {
        count(column(batch, name), 10 * round);
        return aether_halo_start_update(halo, batch, &name, 1, nullptr, 0);
    };
    // The last process gives a bad flag to one finish, and leaves the next one out.
    EXPECT_OK(start(1));
    EXPECT_EQ(aether_halo_finish(halo, batch, nullptr, isLast() ? 99 : 0) == AETHER_OK, !isLast());
    EXPECT_OK(start(2));
    EXPECT_OK(isLast() ? AETHER_OK : aether_halo_finish(halo, batch, nullptr, 0));
    if (isLast())
        EXPECT_REFUSED(start(3), INVALID_ARGUMENT, "not been finished");
    else
        EXPECT_OK(start(3));
    EXPECT_EQ(aether_halo_finish(halo, batch, nullptr, 0) == AETHER_OK, !isLast() && rank != 0);
    EXPECT_OK(start(4));
    EXPECT_OK(aether_halo_finish(halo, batch, nullptr, 0));
    EXPECT_EQ(values(column(batch, name)), std::vector<double>(2, 40));
}

TEST(Halo, NeighboursThatDisagreeBothFailAndChangeNothing)
{
    if (processes == 1) GTEST_SKIP() << "it takes two processes";
    const Group group = world();
    // Rank 1 has ghosts of rank 0's samples. Rank 0 has none of rank 1's, or fewer.
    for (const size_t back : {0, 1}) {
        const Batch batch = particles(AETHER_CPU, idsFrom(0, 90));
        const size_t sent = rank == 0 ? 90 : rank == 1 ? back : 0;
        const Halo halo = makeHalo(group, batch, idsFrom(0, sent), Ids(sent, 1 - rank));
        const auto expectRefused = [&](auto start, const char* name, const char* cause) {
            count(column(batch, "weight"), 1000 * rank);
            const auto weights = values(column(batch, "weight"));
            const auto ids = values(column(batch, "id"));
            const aether_status status = runHalo(start, halo, batch, {name});
            EXPECT_TRUE(rank < 2 ? refused(status, AETHER_ERROR_TRANSPORT, cause) : refused(status, AETHER_OK, ""));
            EXPECT_EQ(values(column(batch, "weight")), weights);
            EXPECT_EQ(values(column(batch, "id")), ids);
        };
        for (const int odd : {0, 1}) {
            expectRefused(aether_halo_start_update, rank == odd ? "id" : "weight", "chose other columns");
            expectRefused(aether_halo_start_reverse, rank == odd ? "position" : "weight", "chose other columns");
            expectRefused(rank == odd ? aether_halo_start_reverse : aether_halo_start_update, "weight",
                          "other direction");
        }
        EXPECT_OK(runHalo(aether_halo_start_update, halo, batch, {"weight"}));
        EXPECT_TRUE(rank != 1 || values(column(batch, "weight")).back() == 89);
    }
}

TEST(Halo, TheReverseRoundsNarrowFloatsOnce)
{
    const std::vector<aether_field> columns{{"single", vectors(2, AETHER_F32), 0, false},
                                            {"brain", vectors(1, AETHER_BF16), 0, false}};
    for (const aether_device device : {AETHER_CPU, gpu(0)}) {
        const Batch batch(aether_batch_create, columns.data(), columns.size(), device);
        ASSERT_OK(aether_batch_resize(batch, 2, nullptr, 0));
        // Each process has four ghosts of every process's second sample. No term counts by itself.
        Ids destinations;
        for (int pair = 0; pair < 4 * processes; ++pair) destinations.push_back(pair % processes);
        const Halo halo = makeHalo(world(), batch, Ids(destinations.size(), 1), destinations);
        for (const auto& [name, stall] : {std::pair{"single", 0x1p24}, {"brain", 256.0}}) {
            const aether_view all = column(batch, name);
            std::vector<double> wanted(all.shape[0] * all.shape[1], 0.5);
            for (int64_t row = 0; row < all.shape[0]; ++row) wanted[row * all.shape[1] + 1] = stall;
            const aether_view given = view(wanted.data(), AETHER_F64, shapeOf(all));
            ASSERT_OK(aether_view_copy(&all, &given, nullptr, 0));
            EXPECT_OK(runHalo(aether_halo_start_reverse, halo, batch, {name}));
            for (int64_t row = 0; row < all.shape[0]; ++row) wanted[row * all.shape[1] + 1] += 2 * processes;
            EXPECT_EQ(values(all), wanted);
        }
    }
}

TEST(Halo, OnlyNumbersAreAdded)
{
    const std::vector<aether_field> columns{{"blob", {AETHER_U8, 0, {}, 1}, 0, false},
                                            {"flag", {AETHER_BOOL, 0, {}, 0}, 0, false}};
    const Batch batch(aether_batch_create, columns.data(), columns.size(), AETHER_CPU);
    const Halo halo = makeHalo(world(), batch, {}, {});
    EXPECT_REFUSED(runHalo(aether_halo_start_reverse, halo, batch, {"blob"}), UNSUPPORTED, "opaque");
    EXPECT_REFUSED(runHalo(aether_halo_start_reverse, halo, batch, {"flag"}), UNSUPPORTED, "flag");
}

TEST(Halo, APlanHoldsUntilTheSamplesChangeInNumberOrOrder)
{
    const Group group = world();
    const Batch batch = particles(AETHER_CPU, idsFrom(0, 4));
    const Halo halo = makeHalo(group, batch, {3}, {0});
    EXPECT_REFUSED(aether_halo_finish(halo, batch, nullptr, 0), INVALID_ARGUMENT, "no successful start");

    const char* const name = "id";
    ASSERT_OK(aether_halo_start_update(halo, batch, &name, 1, nullptr, 0));
    ASSERT_OK(aether_batch_reserve(batch, 5000, nullptr, 0));
    EXPECT_OK(aether_halo_finish(halo, batch, nullptr, 0));
    EXPECT_EQ(idsOf(batch).back(), 3);

    EXPECT_REFUSED(runHalo(aether_halo_start_update, halo, particles(AETHER_CPU, idsOf(batch)), {"id"}),
                   INVALID_ARGUMENT, "not this batch's");
    ASSERT_OK(aether_batch_sort_by(batch, "id", nullptr, 0));
    EXPECT_REFUSED(runHalo(aether_halo_start_update, halo, batch, {"id"}), INVALID_ARGUMENT, "have changed");
}

TEST(Halo, TwoMayBeUnderWayInAnyOrder)
{
    const Group group = world();
    const Ids next{(rank + 1) % processes};
    const std::array batches{particles(AETHER_CPU, {1}), particles(AETHER_CPU, {2})};
    const std::array halos{makeHalo(group, batches[0], {0}, next), makeHalo(group, batches[1], {0}, next)};
    const char* const name = "id";
    for (const int k : {rank % 2, 1 - rank % 2})
        ASSERT_OK(aether_halo_start_update(halos[k], batches[k], &name, 1, nullptr, 0));
    for (const int k : {0, 1}) {
        ASSERT_OK(aether_halo_finish(halos[k], batches[k], nullptr, 0));
        EXPECT_EQ(idsOf(batches[k]), Ids(2, k + 1));
    }
}

TEST(Halo, ABatchMayHaveTwo)
{
    const Group group = world();
    const Ids next{(rank + 1) % processes};
    const Batch batch = particles(AETHER_CPU, {1, 2});
    const Halo first = makeHalo(group, batch, {0}, next);
    const Halo second = makeHalo(group, batch, Ids(100, 1), Ids(100, next[0]));
    count(column(batch, "weight"), 10);
    const char* const name = "weight";
    for (const Halo* halo : {&first, &second}) ASSERT_OK(aether_halo_start_update(*halo, batch, &name, 1, nullptr, 0));
    for (const Halo* halo : {&second, &first}) ASSERT_OK(aether_halo_finish(*halo, batch, nullptr, 0));
    std::vector<double> weights(103, 11);
    weights[0] = weights[2] = 10;
    EXPECT_EQ(values(column(batch, "weight")), weights);

    ASSERT_OK(aether_batch_drop_ghosts(batch, nullptr, 0));
    EXPECT_REFUSED(runHalo(aether_halo_start_update, first, batch, {name}), INVALID_ARGUMENT, "have changed");
}

TEST(Halo, ProgressCompletesTheMessagesAndLeavesTheRestToTheFinish)
{
    const Group group = world();
    const Batch batch = particles(AETHER_CPU, idsFrom(0, 9000));
    const Halo halo = makeHalo(group, batch, idsFrom(0, 9000), Ids(9000, (rank + 1) % processes));
    const auto isDone = [&] { return get<bool>(aether_halo_progress, static_cast<aether_halo*>(halo)); };
    EXPECT_TRUE(isDone());
    for (const bool fails : {false, true}) {
        count(column(batch, "weight"));
        const char* const name = fails && isLast() ? "mass" : "weight";
        EXPECT_EQ(aether_halo_start_update(halo, batch, &name, 1, nullptr, 0) != AETHER_OK, fails && isLast());
        while (rank == 0 && !isDone()) sched_yield();
        EXPECT_EQ(values(column(batch, "weight")).back(), 17999);
        const aether_status status = aether_halo_finish(halo, batch, nullptr, 0);
        EXPECT_EQ(status != AETHER_OK, fails && (rank == 0 || isLast()));
        EXPECT_EQ(values(column(batch, "weight")).back(), status == AETHER_OK ? 8999 : 17999);
    }
}

TEST(Halo, OnAGpuItTakesNoMemoryOfAnyKind)
{
    for (const Group& group : {world(), cudaAwareWorld()}) {
        Pool device(gpu(0));
        Pool pinned(AETHER_PINNED);
        Pool host(AETHER_CPU);
        const Batch batch = particles(gpu(0), idsFrom(0, 90));
        const Halo halo = makeHalo(group, batch, idsFrom(0, 90), halfToNext(90));
        const long before = device.served + pinned.served + host.served;
        EXPECT_OK(runHalo(aether_halo_start_update, halo, batch, {"position", "kind"}));
        EXPECT_OK(runHalo(aether_halo_start_reverse, halo, batch, {"position", "weight"}));
        EXPECT_EQ(device.served + pinned.served + host.served, before);
    }
}

TEST(Halo, TheCppFaceMigratesAndLabelsGhosts)
{
    using aether::dyn;
    const aether::mpi::Group group(MPI_COMM_WORLD);
    aether::Batch batch({aether::column<int32_t>("to"), aether::column<double, 2>("force")});
    batch.resize(rank == 0 ? 2 * processes : 0);
    group.scatter(batch, batch, std::vector<size_t>(processes, 2));
    batch.view<int32_t>("to")(0) = aether::mpi::kNowhere;
    batch.view<int32_t>("to")(1) = (rank + 1) % processes;
    group.migrate(batch, batch.view<int32_t>("to"));
    group.rebalance(batch);
    ASSERT_EQ(batch.samples(), 1U);

    const auto list = [](const int32_t& value) { return aether::make_view<const int32_t, dyn>(&value, {}, 1); };
    aether::mpi::Halo halo(group, batch, list(0), list((rank + 1) % processes), list(-3));
    EXPECT_EQ(halo.owned() + halo.ghosts(), 2U);
    EXPECT_EQ(halo.ranks()(0), (rank + processes - 1) % processes);
    EXPECT_EQ(halo.labels()(0), -3);
    batch.view<double, 2>("force")(1, 1) = 1.5;
    halo.startReverse(batch, {"force"});
    halo.finish(batch);
    halo.startUpdate(batch, {"to"});
    halo.finish(batch);

    std::vector<double> forces(size_t{2} * processes);
    const auto ownForce = aether::Tensor(batch.share("force")).slice(1, 0, 1);
    group.gather(aether::make_view<double, 2, dyn>(forces.data(), {}, processes), ownForce, aether::mpi::kAll);
    EXPECT_EQ(forces.back(), 1.5);
    group.gather(batch, batch, aether::mpi::kAll);
    EXPECT_EQ(batch.samples(), size_t{1} * processes);
    EXPECT_EQ(batch.ownedSamples(), batch.samples());
    batch.resize(2);
    EXPECT_THROW(group.migrate(batch, list(0)), aether::Error);
}

TEST(Halo, TheCppFaceTakesColumnsThatAreChosenAtRunTime)
{
    const aether::mpi::Group group(MPI_COMM_WORLD);
    aether::Batch batch({aether::column<int32_t>("x"), aether::column<int32_t>("v"), aether::column<int32_t>("f")});
    batch.resize(1);
    const auto list = [](const int32_t& value) { return aether::make_view<const int32_t, aether::dyn>(&value, {}, 1); };
    aether::mpi::Halo halo(group, batch, list(0), list(rank));
    // Finishes a round, and says which columns it has changed in this sample.
    const auto changedIn = [&](size_t sample) {
        halo.finish(batch);
        std::string changed;
        for (const char* const name : {"x", "v", "f"}) {
            const auto column = batch.view<int32_t>(name);
            if (column(sample) != static_cast<int32_t>(sample)) changed += name;
            column(0) = 0;
            column(1) = 1;
        }
        return changed;
    };
    for (const char* const name : {"x", "v", "f"}) batch.view<int32_t>(name)(1) = 1;
    const std::string force = "f";
    halo.startUpdate(batch, {});
    EXPECT_EQ(changedIn(1), "");
    halo.startUpdate(batch, {"x", "v"});
    EXPECT_EQ(changedIn(1), "xv");
    halo.startUpdate(batch, {"x", force});
    EXPECT_EQ(changedIn(1), "xf");
    halo.startUpdate(batch, std::vector<std::string>{"v", force});
    EXPECT_EQ(changedIn(1), "vf");
    halo.startUpdate(batch, std::vector<const char*>{});
    EXPECT_EQ(changedIn(1), "");
    halo.startReverse(batch, force);
    EXPECT_EQ(changedIn(0), "f");
    halo.startReverse(batch, std::array<std::string_view, 2>{"x", "v"});
    EXPECT_EQ(changedIn(0), "xv");
}
