// A domain's grid, its edge cases and its errors, on the host and on a GPU.
#include "box.h"
#include "support/allocator.h"

#include <aether/aether.h>
#include <aether/domain.h>

#include <cfloat>
#include <random>

using namespace test;

namespace {

class Domains : public testing::TestWithParam<bool> {
protected:
    const aether_device device = GetParam() ? gpu(0) : AETHER_CPU;
    const Axes cube{periodic(0, 10), periodic(0, 10), periodic(0, 10)};
};

INSTANTIATE_TEST_SUITE_P(On, Domains, testing::Bool());

aether_status makeDomain(const Axes& axes)
{
    aether_domain* domain = nullptr;
    const aether_status status = aether_domain_create(world(), axes.data(), axes.size(), &domain);
    aether_domain_free(domain);
    return status;
}

// The last process has the points.
Points onLast(const Points& points) { return isLast() ? points : Points{}; }

size_t mostOnAProcess(const Box& box)
{
    uint64_t most = info(box.batch).samples;
    MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
    return most;
}

} // namespace

TEST(Domain, HasTheGridWithTheLeastSurfaceOrTheCallers)
{
    using Grid = std::array<size_t, 3>;
    const auto gridOf = [](const Axes& axes) { return std::to_array(Box(axes, AETHER_CPU).brick().grid); };
    const auto all = static_cast<size_t>(processes);
    const std::map<int, Grid> ofCube{{1, {1, 1, 1}}, {2, {1, 1, 2}}, {3, {1, 1, 3}}, {4, {1, 2, 2}}, {8, {2, 2, 2}}};
    EXPECT_EQ(gridOf({open(0, 1), open(0, 1), open(0, 1)}), ofCube.at(processes));
    EXPECT_EQ(gridOf({open(0, 1), periodic(0, 100), open(0, 1)}), (Grid{1, all, 1}));
    EXPECT_EQ(gridOf({{0, 1, true, all}, periodic(0, 100)}), (Grid{all, 1, 1}));
    EXPECT_EQ(gridOf({periodic(0, 1), {0, 100, true, 1}}), (Grid{all, 1, 1}));

    const aether_brick brick = Box({open(-2, -2 + 3.0 * processes)}, AETHER_CPU).brick();
    EXPECT_EQ(brick.lower[0], -2 + 3 * rank);
    EXPECT_EQ(brick.upper[0], 1 + 3 * rank);
}

TEST(Domain, RefusesABadBoxOnAllProcesses)
{
    EXPECT_REFUSED(makeDomain({}), INVALID_ARGUMENT, "1 to 3 axes, not 0");
    EXPECT_REFUSED(makeDomain(Axes(4, open(0, 1))), INVALID_ARGUMENT, "1 to 3 axes, not 4");
    for (const double upper : {0.0, -1.0, double{NAN}, double{INFINITY}})
        EXPECT_REFUSED(makeDomain({open(0, 1), open(0, isLast() ? upper : 1)}), INVALID_ARGUMENT,
                       "axis 1 goes from 0.0");
    EXPECT_REFUSED(makeDomain({{0, 1, true, 5}, open(0, 1)}), INVALID_ARGUMENT, "no grid of [5, 0] bricks");
    EXPECT_EQ(makeDomain({open(0, 1 + rank)}) == AETHER_OK, processes == 1);
}

TEST_P(Domains, AWrappedPositionIsAlwaysBelowTheUpperFace)
{
    for (const aether_dtype precision : {AETHER_F32, AETHER_F64}) {
        const Box box({periodic(0, 10)}, device, precision);
        const double last = box.isSingle ? std::nextafter(10.0F, 0.0F) : 10 - 1e-9;
        box.set(onLast({{{-1e-20}, 0}, {{10}, 1}, {{-1e-9}, 2}, {{-1000002.5}, 3}}));
        ASSERT_OK(box.redistribute());
        EXPECT_EQ(sorted(box.everywhere()),
                  (Points{{{0}, 0, {0}}, {{0}, 1, {1}}, {{7.5}, 3, {-100001}}, {{last}, 2, {-1}}}));

        // No column could count these trips.
        box.set(onLast({{{0x1p100}, 0}, {{-0x1p100}, 1}}));
        EXPECT_REFUSED(box.redistribute(), OVERFLOW, "trips of sample 0");
        const aether_placement uncounted{"x", nullptr, false};
        ASSERT_OK(aether_domain_redistribute(box.domain, box.batch, &uncounted, nullptr, 0, nullptr));
        EXPECT_EQ(sorted(box.everywhere()), (Points{{{4}, 1}, {{6}, 0}}));
    }
    const Box between({periodic(1e9 + 1, 1e9 + 2)}, device, AETHER_F32);
    between.set(onLast({{{0}, 0}}));
    EXPECT_REFUSED(between.redistribute(), INVALID_ARGUMENT, "no f32 lies between");
}

TEST_P(Domains, ALeaverOrANanIsAnErrorOnAllAndChangesNothing)
{
    const Box box({periodic(0, 10), open(0, 10)}, device);
    const auto expectRefused = [&](const Triple& position, bool dropLeavers, const std::string& cause) {
        box.set({{{25, 1}, 0}, {isLast() ? position : Triple{1, 1}, 1}});
        const auto before = values(column(box.batch, "x"));
        const aether_status status = box.redistribute(dropLeavers);
        EXPECT_REFUSED(status, INVALID_ARGUMENT, cause);
        EXPECT_REFUSED(status, INVALID_ARGUMENT, lastPlace());
        const auto isSame = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
        EXPECT_TRUE(std::ranges::equal(values(column(box.batch, "x")), before, isSame));
        EXPECT_EQ(values(column(box.batch, "trips")), std::vector<double>(4));
    };
    expectRefused({1, 10.5}, false, "sample 1 at [1.0, 10.5] has left the box through an open face: axis 1");
    expectRefused({1, -1e-300}, false, "has left the box");
    expectRefused({NAN, 1}, true, "sample 1 at [NaN, 1.0] is not finite");
    expectRefused({1, -INFINITY}, true, "is not finite");

    box.set({{{25, 10}, 0}, {{1, 10.5}, 1}, {{-5, -1}, 2}});
    size_t dropped = 0;
    ASSERT_OK(box.redistribute(true, &dropped));
    EXPECT_EQ(dropped, 2U * processes);
    EXPECT_EQ(box.everywhere(), Points(processes, {{5, 10}, 0, {2}}));
}

TEST_P(Domains, ARedistributionDropsGhostsWhereverTheyAre)
{
    Box box({periodic(0, 10), open(0, 10)}, device);
    for (const bool mixes : {false, true}) {
        box.set(onLast({{{0.5, 5}, 0}, {{9.5, 5}, 1}}));
        ASSERT_OK(box.redistribute());
        ASSERT_OK(box.makeGhosts(1));
        // A ghost's position is of no concern.
        Points points = box.points();
        for (Point& point : points) point.x[1] = point.x[0] < 0 || point.x[0] > 10 ? NAN : 5;
        box.overwrite(points);
        if (mixes) {
            ASSERT_OK(aether_batch_sort_by(box.batch, "id", nullptr, 0));
        }
        ASSERT_OK(mixes ? box.balance() : box.redistribute());
        EXPECT_EQ(sorted(box.everywhere()), (Points{{{0.5, 5}, 0}, {{9.5, 5}, 1}}));
        EXPECT_EQ(info(box.batch).samples,
                  get<size_t>(aether_batch_count_owned, static_cast<aether_batch*>(box.batch), nullptr, 0));
    }
}

TEST_P(Domains, GhostsGetTheChosenColumnsAndAddToTheirOwners)
{
    // With a box far thinner than the distance, each process sees the one sample many times.
    Box box({periodic(0, 0.25)}, device);
    box.set(onLast({{{0.375}, 7}}));
    ASSERT_OK(box.redistribute());
    ASSERT_OK(box.makeGhosts(10, {"trips"}));
    const auto halo = get<aether_halo_info>(aether_halo_get_info, static_cast<aether_halo*>(box.halo));
    const auto labels = values(halo.labels);
    Points points = box.points();
    for (size_t ghost = 0; ghost < halo.ghosts; ++ghost) {
        const auto periods = static_cast<int16_t>(static_cast<int64_t>(labels[ghost]));
        EXPECT_EQ(points[halo.owned + ghost], (Point{{0.125 + 0.25 * periods}, 0, {1}}));
    }

    uint64_t ghosts = halo.ghosts;
    MPI_Allreduce(MPI_IN_PLACE, &ghosts, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(ghosts, 80U * processes);
    ASSERT_OK(runHalo(aether_halo_start_reverse, box.halo, box.batch, {"trips"}));
    EXPECT_EQ(box.everywhere(), (Points{{{0.125}, 7, {1.0 + 80 * processes}}}));
}

TEST_P(Domains, GhostsAreRefusedWhereTheyWouldBeWrong)
{
    Box box(cube, device);
    box.set(onLast({{{5, 5, 12}, 0}}));
    EXPECT_REFUSED(box.makeGhosts(1), INVALID_ARGUMENT, "sample 0 at [5.0, 5.0, 12.0] is outside its process's brick");
    ASSERT_OK(box.redistribute());
    for (const double distance : {-1.0, double{NAN}, double{INFINITY}})
        EXPECT_REFUSED(box.makeGhosts(isLast() ? distance : 1), INVALID_ARGUMENT, "negative or not finite");
    EXPECT_REFUSED(box.makeGhosts(1e6), OVERFLOW, "over 30000 times");
    EXPECT_REFUSED(box.makeGhosts(1e5), OVERFLOW, "ghosts on one process exceed");
    EXPECT_REFUSED(box.makeGhosts(1, {isLast() ? "charge" : "id"}), INVALID_ARGUMENT, "no column \"charge\"");
    if (processes > 1) {
        EXPECT_REFUSED(box.makeGhosts(1 + rank), INVALID_ARGUMENT, "disagree");
        EXPECT_REFUSED(box.makeGhosts(1, {isLast() ? "trips" : "id"}), INVALID_ARGUMENT, "disagree");
    }
    ASSERT_OK(box.makeGhosts(3));
    EXPECT_REFUSED(box.makeGhosts(3), INVALID_ARGUMENT, "has ghosts already");
    EXPECT_OK(runHalo(aether_halo_start_update, box.halo, box.batch, {"x"}));
}

TEST_P(Domains, PositionsAndTripsMustFitTheBox)
{
    const Box box(cube, device);
    const auto place = [&](const char* positions, const char* trips) {
        const aether_placement placement{positions, trips, false};
        return aether_domain_redistribute(box.domain, box.batch, isLast() && !positions ? nullptr : &placement, nullptr,
                                          0, nullptr);
    };
    EXPECT_REFUSED(place("id", nullptr), INVALID_ARGUMENT, "one value for each of the 3 axes");
    const aether_field matrix{"matrix", {AETHER_F64, 2, {1, 3}, 0}, 0, false};
    ASSERT_OK(aether_batch_add_column(box.batch, &matrix, nullptr, 0));
    EXPECT_REFUSED(place("matrix", nullptr), INVALID_ARGUMENT, "must be a vector");
    EXPECT_REFUSED(place("trips", nullptr), UNSUPPORTED, "must be f32 or f64");
    EXPECT_REFUSED(place("x", "x"), UNSUPPORTED, "must be signed integers");
    EXPECT_REFUSED(place(isLast() ? nullptr : "x", nullptr), INVALID_ARGUMENT, "placement");
    for (const double distance : {0.0, double{NAN}, DBL_MAX})
        EXPECT_REFUSED(aether_domain_sort_by_cell(box.domain, box.batch, "x", distance, nullptr, 0), INVALID_ARGUMENT,
                       "positive distance");
}

TEST_P(Domains, AHugeBoxTakesNoMemoryForItsEmptyCells)
{
    for (const double side : {1e5, 1e12}) {
        const Box box(Axes(3, open(-side, side)), device);
        Points line;
        for (int id = 0; id < 100; ++id) line.push_back({{1.0 + 0.75 * id, 1, 1}, 1.0 * id});
        box.set(onLast(line));
        ASSERT_OK(box.redistribute());
        const Cells cells = box.cells(1);
        const auto described = get<aether_cells_info>(aether_cells_get_info, static_cast<aether_cells*>(cells));
        EXPECT_LE(described.starts.shape[0], 4097);
        // The cells are still about as narrow as was asked.
        const auto members = values(described.members);
        for (size_t sample = 0; sample < members.size() && !GetParam(); ++sample) {
            const auto around =
                get<aether_surroundings>(aether_cells_around, static_cast<aether_cells*>(cells), sample);
            const size_t found = std::accumulate(around.counts, around.counts + around.lists, size_t{0});
            EXPECT_TRUE(found >= 2 && found <= 5) << found;
        }
        EXPECT_TRUE(std::ranges::is_sorted(members));
    }
}

TEST_P(Domains, BalanceSharesOutADropletInACornerOrTwoOnADiagonal)
{
    const Axes unbounded(3, open(-1e300, 1e300));
    for (const auto& [axes, droplets] : {std::pair(cube, 1), std::pair(cube, 2), std::pair(unbounded, 1)}) {
        const Box box(axes, device);
        std::mt19937_64 random(rank);
        std::uniform_real_distribution<double> within(0, 2);
        Points points;
        while (points.size() < 400) {
            Triple x{within(random), within(random), within(random)};
            if (std::hypot(x[0], x[1], x[2]) > 2) continue;
            for (double& coordinate : x) coordinate += static_cast<double>(7 * (points.size() % droplets));
            points.push_back({x, 0});
        }
        box.set(points);
        ASSERT_OK(box.redistribute());
        EXPECT_GE(mostOnAProcess(box), 400U * processes / droplets / (processes == 3 ? 2 : 1));
        ASSERT_OK(box.balance());
        EXPECT_LE(mostOnAProcess(box), 404U);
        EXPECT_EQ(box.everywhere().size(), 400U * processes);

        const aether_brick before = box.brick();
        ASSERT_OK(box.balance());
        EXPECT_EQ(std::to_array(box.brick().upper), std::to_array(before.upper));
    }
}

TEST_P(Domains, AFailedAllocationOnOneProcessFailsAllAndLosesNothing)
{
    Pool pool(device);
    const Points given{{{25, 1, 9.5}, 0}, {{-1, 6, 0.5}, 1}, {{3, 9.5, 4}, 2}};
    for (int reached = 1, nth = 1; reached != 0; nth += 1 + nth / 40) {
        Box box(cube, device);
        box.set(given);
        int asked = 0;
        pool.admit = [&] { return !isLast() || ++asked < nth; };
        aether_status status = box.redistribute();
        if (status == AETHER_OK) status = box.makeGhosts(2);
        if (status == AETHER_OK) status = box.balance();
        pool.admit = [] { return true; };
        reached = asked >= nth ? 1 : 0;
        MPI_Bcast(&reached, 1, MPI_INT, processes - 1, MPI_COMM_WORLD);
        EXPECT_TRUE(status == AETHER_OK ? nth > 1 : refused(status, AETHER_ERROR_OUT_OF_MEMORY, lastPlace()));

        const Points all = box.everywhere();
        EXPECT_EQ(all.size(), 3U * processes);
        for (const Point& point : all)
            for (size_t axis = 0; axis < 3; ++axis)
                EXPECT_EQ(point.x[axis] + 10 * point.trips[axis], given[static_cast<size_t>(point.id)].x[axis]);
    }
}

TEST(Domain, TheCppFaceRunsAloneOrOverAGroup)
{
    using aether::Axis;
    const std::vector axes{Axis::periodic(0, 4), Axis::open(0, 1, 1)};
    for (const bool isAlone : {true, false}) {
        const aether::Group group = isAlone ? aether::Group::alone() : aether::Group(MPI_COMM_WORLD);
        aether::Domain domain = isAlone ? aether::Domain(axes) : aether::Domain(group, axes);
        aether::Batch beads(
            {aether::column<float, 2>("x"), aether::column<int8_t, 2>("trips"), aether::column<int>("near")});
        beads.resize(group.rank() == 0 ? 5 : 0);
        const auto given = beads.view<float, 2>("x");
        for (const aether::SampleIndex i : beads.owned())
            given[i] = aether::Item<float, 2>(i.global() - 2.0F, i.global() / 3.5F);
        EXPECT_THROW(domain.redistribute(beads, "x"), aether::Error);
        EXPECT_EQ(domain.balance(beads, "x", {"trips", true}), 1U);
        EXPECT_EQ(group.reduce<int>(aether::Reduce::Sum, beads, "trips"), -2);
        EXPECT_EQ(domain.brick(group.size() - 1).upper[0], 4);

        domain.sortByCell(beads, "x", 1);
        const aether::Halo halo = domain.ghosts(beads, "x", 1.5, {});
        const aether::Cells cells = domain.cells(beads, "x", 1.5);
        const auto x = beads.view<float, 2>("x");
        const auto near = beads.view<int>("near");
        const aether::CellsView view = cells.view();
        aether::forEach(beads, [=](aether::SampleIndex i) {
            view.forEachNear(i, [&](aether::SampleIndex j) { near[i] += (x[i] - x[j]).norm() < 1.5F ? 1 : 0; });
        });
        EXPECT_EQ(group.reduce<int>(aether::Reduce::Sum, beads, "near"), 8);
        EXPECT_EQ(cells.starts()(cells.count(0) * cells.count(1)), beads.samples());
    }
}
