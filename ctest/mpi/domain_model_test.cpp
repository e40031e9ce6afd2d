// Random boxes, with points on their faces, edges and cuts, against searches over all pairs and all images.
#include "box.h"

#include <aether/domain.h>

#include <random>
#include <set>

using namespace test;

namespace {

// All processes draw the same numbers.
class DomainModel : public testing::TestWithParam<bool> {
protected:
    template <class T> T oneOf(const std::vector<T>& choices) { return choices[random() % choices.size()]; }
    double between(double lower, double upper) { return std::uniform_real_distribution(lower, upper)(random); }

    Box anyBox()
    {
        Axes axes(1 + random() % 3);
        for (aether_axis& axis : axes) {
            const double lower = oneOf<double>({0, 0, -3.3, 0.7, 4096.1});
            axis = {lower, lower + oneOf<double>({0.8, 2, 4, 6.3}), random() % 4 != 0, 0};
        }
        if (random() % 4 == 0) axes[0].bricks = processes;
        return {axes, GetParam() ? gpu(0) : AETHER_CPU, random() % 2 == 0 ? AETHER_F32 : AETHER_F64};
    }

    double anyCoordinate(const Box& box, size_t number, double distance)
    {
        const aether_axis axis = box.axes[number];
        const aether_brick brick = box.brick(static_cast<int>(random() % processes));
        const double face =
            oneOf<double>({brick.lower[number], brick.upper[number]}) + distance * oneOf<int>({-1, 0, 0, 1});
        const double nudged =
            box.isSingle ? std::nextafter(static_cast<float>(face), -1e9F) : std::nextafter(face, -1e9);
        const double inside = between(axis.lower, axis.upper);
        const double x = oneOf<double>({inside, inside, inside, face, face, nudged, face - 1e-20});
        if (!axis.periodic) return box.rounded(std::clamp(x, axis.lower, axis.upper));
        return box.rounded(x + (axis.upper - axis.lower) * oneOf<int>({0, 0, 0, 0, 1, -1, 2, -17}));
    }

    // Deals points to any processes, and returns all by id.
    Points scatter(const Box& box, double distance)
    {
        Points all(oneOf<size_t>({0, 1, 7, 40, 40}));
        Points own;
        for (size_t id = 0; id < all.size(); ++id) {
            all[id].id = static_cast<double>(id);
            for (size_t axis = 0; axis < box.axes.size(); ++axis) all[id].x[axis] = anyCoordinate(box, axis, distance);
            if (static_cast<int>(random() % processes) == rank) own.push_back(all[id]);
        }
        box.set(own);
        return all;
    }

    std::mt19937_64 random{23};
};

INSTANTIATE_TEST_SUITE_P(On, DomainModel, testing::Bool());

void checkOwners(const Box& box, const Points& given)
{
    const Points all = box.everywhere();
    std::set<double> ids;
    for (const Point& point : all) ids.insert(point.id);
    EXPECT_EQ(all.size(), given.size());
    EXPECT_EQ(ids.size(), given.size());

    const aether_brick brick = box.brick();
    for (const Point& point : box.points()) {
        for (size_t number = 0; number < box.axes.size(); ++number) {
            const auto [lower, upper, isPeriodic, bricks] = box.axes[number];
            const double x = point.x[number];
            const double before = given[static_cast<size_t>(point.id)].x[number];
            const bool isOnOpenFace = !isPeriodic && (x == box.rounded(lower) || x == box.rounded(upper));
            EXPECT_TRUE((x >= brick.lower[number] && x < brick.upper[number]) || isOnOpenFace) << point;
            const bool wasInside = !isPeriodic || (before >= lower && before < upper);
            const double error =
                wasInside ? 0 : (box.isSingle ? 2e-7 : 1e-15) * (std::abs(before) + std::abs(lower) + 10);
            EXPECT_NEAR(x + point.trips[number] * (upper - lower), before, error) << point;
        }
    }
}

// Every image of these points, but the process's own, that has been within the distance of its brick. It is then placed
// where the moved point's is.
Points imagesNear(const Box& box, const Points& owned, const Points& all, const Points& moved, double distance)
{
    const aether_brick brick = box.brick();
    Points found;
    for (size_t k = 0; k < all.size(); ++k) {
        Points images{moved[k]};
        std::vector<bool> isShifted{false};
        for (size_t number = 0; number < box.axes.size(); ++number) {
            const aether_axis axis = box.axes[number];
            Points longer;
            std::vector<bool> longerIsShifted;
            for (int periods = axis.periodic ? -5 : 0; periods <= (axis.periodic ? 5 : 0); ++periods) {
                const volatile double shift = periods * (axis.upper - axis.lower);
                const double x = box.rounded(all[k].x[number] + shift);
                if (x < brick.lower[number] - distance || x >= brick.upper[number] + distance) continue;
                for (size_t earlier = 0; earlier < images.size(); ++earlier) {
                    longer.push_back(images[earlier]);
                    longer.back().x[number] = box.rounded(moved[k].x[number] + shift);
                    longerIsShifted.push_back(isShifted[earlier] || periods != 0);
                }
            }
            images = longer;
            isShifted = longerIsShifted;
        }
        const bool isOwned = std::ranges::count(owned, all[k]) > 0;
        for (size_t image = 0; image < images.size(); ++image)
            if (isShifted[image] || !isOwned) found.push_back(images[image]);
    }
    return sorted(found);
}

Points ghostsOf(const Box& box, size_t owned)
{
    const Points points = box.points();
    return sorted({points.begin() + static_cast<ptrdiff_t>(owned), points.end()});
}

bool areWithin(const Point& a, const Point& b, double distance)
{
    const auto isNear = [&](double x, double y) { return std::abs(x - y) <= distance; };
    return std::ranges::equal(a.x, b.x, isNear);
}

// The C++ visitor, on copies of the lists that the host can read.
class Visitor {
public:
    explicit Visitor(const Cells& cells)
        : info_(get<aether_cells_info>(aether_cells_get_info, static_cast<aether_cells*>(cells))),
          keys_(download<uint64_t>(info_.keys)), members_(download<uint32_t>(info_.members)),
          starts_(download<uint32_t>(info_.starts))
    {
    }

    std::vector<size_t> near(size_t sample) const
    {
        std::vector<size_t> found;
        aether::CellsView(info_).forEachNear(sample, [&](size_t other) { found.push_back(other); });
        return found;
    }

    uint64_t keyOf(size_t sample) const { return keys_[sample]; }

    size_t cellAlong(size_t axis, size_t sample) const
    {
        uint64_t key = keys_[sample];
        for (size_t earlier = 0; earlier < axis; ++earlier) key /= info_.counts[earlier];
        return key % info_.counts[axis];
    }

    bool isInner(size_t axis, size_t sample) const
    {
        return cellAlong(axis, sample) >= 2 && cellAlong(axis, sample) + 2 < info_.counts[axis];
    }

private:
    template <class T> static std::vector<T> download(aether_view& list)
    {
        std::vector<T> copy(list.shape[0]);
        const aether_view onHost = view(copy.data(), list.dtype, shapeOf(list));
        EXPECT_OK(aether_view_copy(&onHost, &list, nullptr, 0));
        list = onHost;
        return copy;
    }

    aether_cells_info info_;
    const std::vector<uint64_t> keys_;
    const std::vector<uint32_t> members_;
    const std::vector<uint32_t> starts_;
};

std::vector<size_t> aroundInC(const Cells& cells, size_t sample)
{
    const auto around = get<aether_surroundings>(aether_cells_around, static_cast<aether_cells*>(cells), sample);
    std::vector<size_t> found;
    for (size_t list = 0; list < around.lists; ++list)
        found.insert(found.end(), around.samples[list], around.samples[list] + around.counts[list]);
    EXPECT_EQ(std::erase(found, sample), 1U);
    return found;
}

void checkCells(const Box& box, size_t owned, double distance)
{
    const Points points = box.points();
    const Cells cells = box.cells(distance);
    const Visitor visitor(cells);
    EXPECT_EQ(box.points(), points);
    for (size_t sample = 0; sample < points.size(); sample += sample < owned ? 1 : 1 + points.size() / 20) {
        std::vector<size_t> near = visitor.near(sample);
        if (info(box.batch).device.kind == AETHER_KIND_CPU) {
            EXPECT_EQ(aroundInC(cells, sample), near);
        }
        std::vector<size_t> inAdjacentCells;
        for (size_t other = 0; other < points.size(); ++other) {
            bool isAdjacent = true;
            for (size_t axis = 0; axis < 3; ++axis)
                isAdjacent &= visitor.cellAlong(axis, sample) + 1 - visitor.cellAlong(axis, other) <= 2;
            ASSERT_TRUE(isAdjacent || !areWithin(points[sample], points[other], distance))
                << points[sample] << "; " << points[other];
            if (isAdjacent && other != sample) inAdjacentCells.push_back(other);
        }
        std::ranges::sort(near);
        EXPECT_EQ(near, inAdjacentCells);
        for (size_t axis = 0; axis < box.axes.size() && sample < owned; ++axis)
            EXPECT_TRUE(visitor.isInner(axis, sample)) << points[sample];
    }
}

void checkSort(const Box& box, size_t owned, double distance)
{
    const Points before = box.points();
    const Visitor visitor(box.cells(distance));
    std::vector<size_t> order(owned);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t sample) { return visitor.keyOf(sample); });
    const Points ghosts = ghostsOf(box, owned);

    EXPECT_OK(aether_domain_sort_by_cell(box.domain, box.batch, "x", distance, nullptr, 0));
    const Points after = box.points();
    for (size_t sample = 0; sample < owned; ++sample) EXPECT_EQ(after[sample], before[order[sample]]);
    EXPECT_EQ(ghostsOf(box, owned), ghosts);
    EXPECT_EQ(get<aether_ownership>(aether_batch_get_ownership, static_cast<aether_batch*>(box.batch)).first_ghost,
              owned);
}

} // namespace

TEST_P(DomainModel, OwnersGhostsAndCellsAreThoseOfASearchOverAllPairs)
{
    for (int trial = 0; trial < (GetParam() ? 12 : 120); ++trial) {
        SCOPED_TRACE(trial);
        Box box = anyBox();
        const double distance = oneOf<double>({0.1, 0.5, 1, 1, 2.1});
        if (random() % 3 == 0) {
            const Points crowd = scatter(box, distance);
            EXPECT_OK(box.balance());
            checkOwners(box, crowd);
        }
        const Points given = scatter(box, distance);
        EXPECT_OK(box.redistribute());
        checkOwners(box, given);
        const size_t owned = info(box.batch).samples;
        // The fine cells far outnumber the samples, and the finest are folded.
        const double width = oneOf<double>({distance, distance, 1e-4, 1e-9});
        checkSort(box, owned, width);

        const Points own = box.points();
        const Points all = box.everywhere();
        EXPECT_OK(box.makeGhosts(distance));
        EXPECT_EQ(ghostsOf(box, owned), imagesNear(box, own, all, all, distance));
        checkCells(box, owned, width);

        Points moving = box.points();
        for (Point& point : moving)
            for (size_t axis = 0; axis < box.axes.size(); ++axis) point.x[axis] += 0.01 * (point.id - 20);
        box.overwrite(moving);
        EXPECT_OK(runHalo(aether_halo_start_update, box.halo, box.batch, {"x"}));
        EXPECT_EQ(ghostsOf(box, owned), imagesNear(box, own, all, box.everywhere(), distance));
        checkCells(box, 0, width);
        checkSort(box, owned, width);
    }
}

TEST_P(DomainModel, DropletsFarApartInAHugeBoxHaveNarrowCells)
{
    // They lie across a corner of the box, across folds of its axes, and anywhere.
    Box box(Axes(3, periodic(0, 1e12)), GetParam() ? gpu(0) : AETHER_CPU);
    Points points;
    for (const Triple& middle : {Triple{0, 0, 0}, Triple{0x1p19, 0x3p19, 0x1p20}, Triple{7e11, 3.3e9, 12345}})
        for (int k = 0; k < 150 && isLast(); ++k)
            points.push_back({{middle[0] + between(-5, 5), middle[1] + between(-5, 5), middle[2] + between(-5, 5)}});
    box.set(points);
    ASSERT_OK(box.redistribute());
    const size_t owned = info(box.batch).samples;
    ASSERT_OK(box.makeGhosts(1));
    checkCells(box, owned, 1);
    const Visitor visitor(box.cells(1));
    for (size_t sample = 0; sample < owned; ++sample) EXPECT_LT(visitor.near(sample).size(), 40U);
}
