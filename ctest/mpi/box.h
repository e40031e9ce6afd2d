// A domain with a batch of points, through the C API.
#pragma once

#include "world.h"

#include <algorithm>
#include <array>

namespace test {

using Domain = Owned<aether_domain, aether_domain_free>;
using Cells = Owned<aether_cells, aether_cells_free>;
using Axes = std::vector<aether_axis>;
using Triple = std::array<double, 3>;

struct Point {
    Triple x{};
    double id = 0;
    Triple trips{};

    auto operator<=>(const Point&) const = default;
};
using Points = std::vector<Point>;

inline std::ostream& operator<<(std::ostream& out, const Point& point)
{
    return out << point.id << " at " << std::setprecision(17) << point.x[0] << ", " << point.x[1] << ", " << point.x[2];
}

inline Points sorted(Points points)
{
    std::ranges::sort(points);
    return points;
}

class Box {
public:
    Box(Axes of, aether_device device, aether_dtype precision = AETHER_F64)
        : axes(std::move(of)), isSingle(precision.bits == 32),
          domain(aether_domain_create, static_cast<aether_group*>(group), axes.data(), axes.size())
    {
        const aether_field columns[] = {{"x", vectors(axes.size(), precision), 0, false},
                                        {"id", {AETHER_I32, 0, {}, 0}, 0, false},
                                        {"trips", vectors(axes.size(), AETHER_I32), 0, false}};
        batch = Batch(aether_batch_create, columns, std::size(columns), device);
    }

    double rounded(double x) const { return isSingle ? static_cast<float>(x) : x; }

    void set(const Points& points) const
    {
        EXPECT_OK(aether_batch_resize(batch, 0, nullptr, 0));
        EXPECT_OK(aether_batch_resize(batch, points.size(), nullptr, 0));
        overwrite(points);
    }

    // The batch has as many samples.
    void overwrite(const Points& points) const
    {
        std::vector<double> positions;
        std::vector<double> ids;
        for (size_t axis = 0; axis < axes.size(); ++axis)
            for (const Point& point : points) positions.push_back(point.x[axis]);
        ids.reserve(points.size());
        for (const Point& point : points) ids.push_back(point.id);
        assign(column(batch, "x"), positions);
        assign(column(batch, "id"), ids);
    }

    Points points() const { return pointsOf(batch); }

    // The owned ones of all processes.
    Points everywhere() const
    {
        const Batch all(aether_batch_copy, static_cast<aether_batch*>(batch), AETHER_CPU, nullptr, 0);
        EXPECT_OK(aether_group_gather_batch(group, all, all, AETHER_MPI_ALL, nullptr, 0));
        return pointsOf(all);
    }

    aether_brick brick(int of = rank) const
    {
        return get<aether_brick>(aether_domain_get_brick, static_cast<aether_domain*>(domain), of);
    }

    aether_status redistribute(bool dropLeavers = false, size_t* dropped = nullptr) const
    {
        const aether_placement placement{"x", "trips", dropLeavers};
        return aether_domain_redistribute(domain, batch, &placement, nullptr, 0, dropped);
    }

    aether_status balance() const
    {
        const aether_placement placement{"x", "trips", false};
        return aether_domain_balance(domain, batch, &placement, nullptr, 0, nullptr);
    }

    // With all columns, unless some are given.
    aether_status makeGhosts(double distance, const std::vector<const char*>& columns = {})
    {
        aether_halo* made = nullptr;
        const aether_status status =
            aether_domain_make_ghosts(domain, batch, "x", distance, columns.data(), columns.size(), nullptr, 0, &made);
        if (status == AETHER_OK)
            halo = Halo([&](aether_halo** out) {
                *out = made;
                return AETHER_OK;
            });
        return status;
    }

    Cells cells(double distance) const
    {
        return Cells(aether_domain_list_cells, static_cast<aether_domain*>(domain), static_cast<aether_batch*>(batch),
                     "x", distance, nullptr, 0);
    }

    const Axes axes;
    const bool isSingle;
    const Group group = world();
    const Domain domain;
    Batch batch;
    Halo halo;

private:
    Points pointsOf(const Batch& of) const
    {
        const auto positions = values(column(of, "x"));
        const auto trips = values(column(of, "trips"));
        const auto ids = values(column(of, "id"));
        Points found(ids.size());
        for (size_t k = 0; k < found.size(); ++k) {
            found[k].id = ids[k];
            for (size_t axis = 0; axis < axes.size(); ++axis) {
                found[k].x[axis] = positions[axis * found.size() + k];
                found[k].trips[axis] = trips[axis * found.size() + k];
            }
        }
        return found;
    }
};

inline aether_axis periodic(double lower, double upper) { return {lower, upper, true, 0}; }
inline aether_axis open(double lower, double upper) { return {lower, upper, false, 0}; }

} // namespace test
