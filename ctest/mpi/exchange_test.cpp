// Migration, rebalancing and halos. Every process keeps a model of all the batches, which it changes by the documented
// rules.
#include "cuda_aware.h"
#include "support/allocator.h"

#include <random>

using namespace test;

namespace {

// The ids of each process's samples.
using Model = std::vector<Ids>;

Model startingModel(std::mt19937& random)
{
    Model model;
    for (int process = 0; process < processes; ++process)
        model.push_back(idsFrom(1000 * process, random() % 4 == 0 ? 0 : random() % 300));
    return model;
}

Model migrated(const Model& model, const Model& destinations)
{
    Model next(processes);
    for (const bool staying : {true, false})
        for (int from = 0; from < processes; ++from)
            for (size_t k = 0; k < model[from].size(); ++k) {
                const int to = destinations[from][k];
                if (to >= 0 && (to == from) == staying) next[to].push_back(model[from][k]);
            }
    return next;
}

Model rebalanced(const Model& model)
{
    Ids all;
    for (const Ids& part : model) all.insert(all.end(), part.begin(), part.end());
    Model next;
    auto start = all.begin();
    for (int process = 0; process < processes; ++process) {
        const int64_t share = (all.end() - start + processes - process - 1) / (processes - process);
        next.emplace_back(start, start + share);
        start += share;
    }
    return next;
}

// Each process has its own habit: all stay, all go to one process, or some go anywhere and a few are dropped.
Model randomDestinations(const Model& model, std::mt19937& random)
{
    Model destinations(processes);
    for (int from = 0; from < processes; ++from) {
        const auto habit = random() % 4;
        const auto favourite = static_cast<int>(random() % processes);
        for (size_t k = 0; k < model[from].size(); ++k) {
            const int anywhere = random() % 50 == 0 ? -1 : static_cast<int>(random() % processes);
            const int mixed = random() % 3 == 0 ? anywhere : from;
            destinations[from].push_back(habit == 0 ? from : habit == 1 ? favourite : mixed);
        }
    }
    return destinations;
}

struct Pairs {
    Ids samples;
    Ids destinations;
};

std::vector<Pairs> randomPairs(const Model& model, std::mt19937& random)
{
    std::vector<Pairs> all(processes);
    for (int from = 0; from < processes; ++from)
        for (size_t left = model[from].empty() ? 0 : random() % 200; left > 0; --left) {
            all[from].samples.push_back(static_cast<int>(random() % model[from].size()));
            all[from].destinations.push_back(static_cast<int>(random() % processes));
        }
    return all;
}

aether_status run(decltype(aether_halo_start_update) start, const Halo& halo, const Batch& batch,
                  const std::vector<const char*>& columns)
{
    const aether_status status = start(halo, batch, columns.data(), columns.size(), nullptr, 0);
    return status != AETHER_OK ? status : aether_halo_finish(halo, batch, nullptr, 0);
}

// Makes a halo, checks it in both directions, and leaves the batch as it was.
void checkHalo(const Group& group, const Batch& batch, const Model& model, const std::vector<Pairs>& pairs)
{
    const Halo halo = makeHalo(group, batch, pairs[rank].samples, pairs[rank].destinations);
    const size_t owned = model[rank].size();
    Ids ids = model[rank];
    std::vector<double> ranks;
    std::vector<double> labels;
    std::vector<double> weights = counting(owned, 1000 * rank);
    for (int from = 0; from < processes; ++from)
        for (size_t pair = 0; pair < pairs[from].samples.size(); ++pair) {
            if (pairs[from].destinations[pair] != rank) continue;
            ids.push_back(model[from][pairs[from].samples[pair]]);
            weights.push_back(1000 * from + pairs[from].samples[pair]);
            ranks.push_back(from);
            labels.push_back(static_cast<double>(pair));
        }
    const auto ghosts = get<aether_halo_info>(aether_halo_get_info, static_cast<aether_halo*>(halo));
    EXPECT_EQ(idsOf(batch), ids);
    EXPECT_EQ(ghosts.owned, owned);
    EXPECT_EQ(ghosts.ghosts, ranks.size());
    EXPECT_EQ(values(ghosts.ranks), ranks);
    EXPECT_EQ(values(ghosts.labels), labels);

    count(column(batch, "weight"), 1000 * rank);
    count(column(batch, "id"), 7);
    EXPECT_OK(run(aether_halo_start_update, halo, batch, {"kind", "weight", "position"}));
    EXPECT_EQ(values(column(batch, "weight")), weights);
    EXPECT_EQ(values(column(batch, "id")), counting(ids.size(), 7));

    EXPECT_OK(run(aether_halo_start_reverse, halo, batch, {"weight"}));
    for (const int sample : pairs[rank].samples) weights[sample] += 1000 * rank + sample;
    EXPECT_EQ(values(column(batch, "weight")), weights);

    EXPECT_OK(aether_batch_resize(batch, 0, nullptr, 0));
    EXPECT_OK(appendParticles(batch, model[rank]));
}

// Each process sends half of its samples to the next, so all need memory.
Ids halfToNext(size_t samples)
{
    Ids destinations(samples, rank);
    for (size_t k = 0; k < samples; k += 2) destinations[k] = (rank + 1) % processes;
    return destinations;
}

using Collective = std::function<aether_status(const Group&, const Batch&)>;

std::vector<Collective> everyCollective()
{
    const auto halo = [](const Group& group, const Batch& batch) {
        aether_halo* made = nullptr;
        const size_t samples = info(batch).samples;
        const aether_status status = planHalo(group, batch, idsFrom(0, samples), halfToNext(samples), &made);
        aether_halo_free(made);
        return status;
    };
    return {
        halo,
        [](const Group& group, const Batch& batch) { return migrate(group, batch, halfToNext(info(batch).samples)); },
        [](const Group& group, const Batch& batch) { return aether_group_rebalance(group, batch, nullptr, 0); },
        [](const Group& group, const Batch& batch) {
            return aether_group_gather_batch(group, batch, batch, AETHER_MPI_ALL, nullptr, 0);
        }};
}

// Lets `attempt(collective, batch, nth)` break the nth step of the last process, until there is no such step. Each
// failure must reach all processes and leave their samples alone.
template <class Attempt> void breakEachStep(aether_device device, const Attempt& attempt)
{
    const Ids ids = idsFrom(100 * rank, 30 + 9 * rank);
    for (const Collective& collective : everyCollective()) {
        int failures = 0;
        for (int reached = 1, nth = 1; reached != 0; ++nth) {
            const Batch batch = particles(device, ids);
            const aether_status status = attempt(collective, batch, nth, reached);
            aether_status lastStatus = status;
            MPI_Bcast(&lastStatus, sizeof lastStatus, MPI_BYTE, processes - 1, MPI_COMM_WORLD);
            MPI_Bcast(&reached, 1, MPI_INT, processes - 1, MPI_COMM_WORLD);
            EXPECT_EQ(status, lastStatus);
            if (status == AETHER_OK) continue;
            EXPECT_TRUE(refused(status, status, lastPlace()));
            EXPECT_EQ(idsOf(batch), ids);
            ++failures;
        }
        // Alone, a process that rebalances has nothing to do.
        EXPECT_TRUE(failures > 0 || processes == 1);
    }
}

} // namespace

TEST(Exchange, SeededRandomStepsKeepEverySampleOnceAndInOrder)
{
    unsigned seed = 0;
    inEveryPlace([&](const Group& group, aether_device device) {
        for (int trial = 0; trial < 2; ++trial) {
            SCOPED_TRACE(++seed);
            std::mt19937 random(seed);
            Model model = startingModel(random);
            const Batch batch = particles(device, model[rank]);
            for (int step = 0; step < 4; ++step) {
                const Model destinations = randomDestinations(model, random);
                EXPECT_OK(migrate(group, batch, destinations[rank]));
                model = migrated(model, destinations);
                EXPECT_EQ(idsOf(batch), model[rank]);
                checkHalo(group, batch, model, randomPairs(model, random));
                if (step % 2 == 0) continue;
                EXPECT_OK(aether_group_rebalance(group, batch, nullptr, 0));
                model = rebalanced(model);
                EXPECT_EQ(idsOf(batch), model[rank]);
            }
        }
    });
}

TEST(Exchange, AViewStaysValidWhileTheCapacityDoes)
{
    inEveryPlace([](const Group& group, aether_device device) {
        Model model;
        Model destinations;
        for (int process = 0; process < processes; ++process) {
            model.push_back(idsFrom(1000 * process, 20 + 50 * process));
            destinations.emplace_back(model.back().size(), process);
            destinations.back()[3] = (process + 1) % processes;
            destinations.back()[7] = -1;
        }
        const Batch batch = particles(device, model[rank]);
        EXPECT_OK(aether_batch_reserve(batch, 1000, nullptr, 0));
        const void* const address = column(batch, "id").data;
        EXPECT_OK(migrate(group, batch, destinations[rank]));
        EXPECT_EQ(column(batch, "id").data, address);
        EXPECT_OK(aether_group_rebalance(group, batch, nullptr, 0));
        EXPECT_EQ(column(batch, "id").data, address);
        model = rebalanced(migrated(model, destinations));
        EXPECT_EQ(idsOf(batch), model[rank]);

        const Buffer exported(aether_buffer_from_batch, static_cast<aether_batch*>(batch), "id");
        // On the first process samples only arrive, into room that the export still covers.
        EXPECT_OK(aether_batch_resize(batch, 2, nullptr, 0));
        EXPECT_OK(migrate(group, batch, Ids(2, 0)));
        EXPECT_EQ(values(info(exported).view), std::vector<double>(model[rank].begin(), model[rank].end()));
    });
}

TEST(Exchange, FewerSamplesThanProcessesGoToTheFirst)
{
    const Batch batch = particles(AETHER_CPU, isLast() ? Ids{8, 9} : Ids{});
    ASSERT_OK(aether_group_rebalance(world(), batch, nullptr, 0));
    Model model(processes);
    model.back() = {8, 9};
    EXPECT_EQ(idsOf(batch), rebalanced(model)[rank]);
}

TEST(Exchange, TheDestinationsMayBeAColumnOfAnyIntegers)
{
    inEveryPlace([](const Group& group, aether_device device) {
        // The kind of a particle is its id modulo 5.
        const Batch batch = particles(device, {5 * rank, 100 + 5 * rank});
        const aether_view kinds = column(batch, "kind");
        ASSERT_OK(aether_group_migrate(group, batch, &kinds, nullptr, 0));
        Ids wanted;
        for (int from = 0; rank == 0 && from < processes; ++from)
            wanted.insert(wanted.end(), {5 * from, 100 + 5 * from});
        EXPECT_EQ(idsOf(batch), wanted);
    });
}

TEST(Exchange, ABadListOnOneProcessFailsAllAndLosesNothing)
{
    const Group group = world();
    const Ids ids = idsFrom(10 * rank, 3);
    const Batch batch = particles(AETHER_CPU, ids);
    const auto unlessLast = [](const Ids& bad) { return isLast() ? bad : Ids{0, 0, 0}; };
    EXPECT_REFUSED(migrate(group, batch, unlessLast({0, processes, 0})), INVALID_ARGUMENT, "of sample 1 is not a rank");
    EXPECT_REFUSED(migrate(group, batch, unlessLast({0, 0, -2})), INVALID_ARGUMENT, lastPlace());
    EXPECT_REFUSED(migrate(group, batch, unlessLast({0, 0})), INVALID_ARGUMENT, "2 entries for 3 samples");
    std::vector<uint64_t> huge(3, isLast() ? UINT64_MAX : 0);
    const aether_view wrapping = view(huge.data(), AETHER_U64, {3});
    const aether_view reals = view(huge.data(), AETHER_F64, {3});
    EXPECT_REFUSED(aether_group_migrate(group, batch, &wrapping, nullptr, 0), OVERFLOW, "2^63");
    EXPECT_REFUSED(aether_group_migrate(group, batch, &reals, nullptr, 0), UNSUPPORTED, "must be integers");

    aether_halo* halo = nullptr;
    EXPECT_REFUSED(planHalo(group, batch, unlessLast({0, 3, 0}), {0, 0, 0}, &halo), INVALID_ARGUMENT,
                   "sample 3 of pair 1");
    EXPECT_REFUSED(planHalo(group, batch, {0, 0, 0}, unlessLast({0, 0, -1}), &halo), INVALID_ARGUMENT, "of pair 2");
    EXPECT_REFUSED(planHalo(group, batch, {0, 0, 0}, unlessLast({0}), &halo), INVALID_ARGUMENT, "shape mismatch");
    EXPECT_REFUSED(planHalo(group, batch, {}, {}, isLast() ? nullptr : &halo), INVALID_ARGUMENT,
                   "aether_halo_create failed " + lastPlace());
    EXPECT_EQ(halo, nullptr);
    EXPECT_EQ(idsOf(batch), ids);
}

TEST(Exchange, AFailedAllocationOnOneProcessFailsAllAndLosesNothing)
{
    const Group group = world();
    const auto breakAllocations = [&](aether_device batchDevice, aether_device poolDevice) {
        Pool pool(poolDevice);
        breakEachStep(batchDevice, [&](const Collective& collective, const Batch& batch, int nth, int& reached) {
            int asked = 0;
            pool.admit = [&] { return !isLast() || ++asked < nth; };
            const aether_status status = collective(group, batch);
            pool.admit = [] { return true; };
            reached = asked >= nth ? 1 : 0;
            return status;
        });
    };
    breakAllocations(AETHER_CPU, AETHER_CPU);
    breakAllocations(gpu(0), gpu(0));
    breakAllocations(gpu(0), AETHER_PINNED);
}

TEST(Exchange, AFailedDriverCallOnOneProcessFailsAllAndLosesNothing)
{
    const Group group = world();
    breakEachStep(gpu(0), [&](const Collective& collective, const Batch& batch, int nth, int& reached) {
        // Every seventh, since there are hundreds.
        sim("simFailCall", isLast() ? 7L * nth - 6 : 0L);
        const aether_status status = collective(group, batch);
        reached = sim("simFailCall", 0L) == 0 ? 1 : 0;
        return status;
    });
}

TEST(Halo, AFailedStartFailsTheFinishOfThoseItSendsTo)
{
    const Group group = world();
    const Batch batch = particles(AETHER_CPU, idsFrom(0, 90));
    const Halo halo = makeHalo(group, batch, idsFrom(0, 90), Ids(90, (rank + 1) % processes));
    count(column(batch, "weight"), 1000 * rank);
    const aether_status status = run(aether_halo_start_update, halo, batch, {"weight", isLast() ? "mass" : "id"});
    if (isLast()) {
        EXPECT_REFUSED(status, INVALID_ARGUMENT, "no column \"mass\"");
    } else if (rank == 0) {
        EXPECT_REFUSED(status, TRANSPORT, "rank " + std::to_string(processes - 1) + " sent 0 bytes");
    } else {
        EXPECT_OK(status);
    }
    EXPECT_EQ(values(column(batch, "weight")) == counting(180, 1000 * rank), status != AETHER_OK);

    EXPECT_OK(run(aether_halo_start_update, halo, batch, {"weight"}));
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
            const aether_status status = run(start, halo, batch, {name});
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
        EXPECT_OK(run(aether_halo_start_update, halo, batch, {"weight"}));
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
            EXPECT_OK(run(aether_halo_start_reverse, halo, batch, {name}));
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
    EXPECT_REFUSED(run(aether_halo_start_reverse, halo, batch, {"blob"}), UNSUPPORTED, "opaque");
    EXPECT_REFUSED(run(aether_halo_start_reverse, halo, batch, {"flag"}), UNSUPPORTED, "flag");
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

    EXPECT_REFUSED(run(aether_halo_start_update, halo, particles(AETHER_CPU, idsOf(batch)), {"id"}), INVALID_ARGUMENT,
                   "not this batch's");
    ASSERT_OK(aether_batch_sort_by(batch, "id", nullptr, 0));
    EXPECT_REFUSED(run(aether_halo_start_update, halo, batch, {"id"}), INVALID_ARGUMENT, "have changed");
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

TEST(Halo, OnAGpuItTakesNoMemoryOfAnyKind)
{
    for (const Group& group : {world(), cudaAwareWorld()}) {
        Pool device(gpu(0));
        Pool pinned(AETHER_PINNED);
        Pool host(AETHER_CPU);
        const Batch batch = particles(gpu(0), idsFrom(0, 90));
        const Halo halo = makeHalo(group, batch, idsFrom(0, 90), halfToNext(90));
        const long before = device.served + pinned.served + host.served;
        EXPECT_OK(run(aether_halo_start_update, halo, batch, {"position", "kind"}));
        EXPECT_OK(run(aether_halo_start_reverse, halo, batch, {"position", "weight"}));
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
