// The calls that all processes make together: migration, rebalancing and making halos. Every process keeps a model of
// all the batches, which it changes by the documented rules.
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
    EXPECT_OK(runHalo(aether_halo_start_update, halo, batch, {"kind", "weight", "position"}));
    EXPECT_EQ(values(column(batch, "weight")), weights);
    EXPECT_EQ(values(column(batch, "id")), counting(ids.size(), 7));

    EXPECT_OK(runHalo(aether_halo_start_reverse, halo, batch, {"weight"}));
    for (const int sample : pairs[rank].samples) weights[sample] += 1000 * rank + sample;
    EXPECT_EQ(values(column(batch, "weight")), weights);

    EXPECT_OK(aether_batch_resize(batch, 0, nullptr, 0));
    EXPECT_OK(appendParticles(batch, model[rank]));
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
