// A box that is cut into a brick for each process, and turns positions into owners, ghosts and cells. aether_domain in
// c_api.h has the contracts. It needs no MPI: include <aether/group.h> too for a group of a communicator.
#pragma once

#include "aether/domain/Cells.h"
#include "aether/group/Halo.h"

namespace aether {

using mpi::Group;
using mpi::Halo;

// One dimension of a box. With 0 bricks, the domain chooses their number.
struct Axis {
    static Axis periodic(double lower, double upper, size_t bricks = 0) { return {{lower, upper, true, bricks}}; }
    static Axis open(double lower, double upper, size_t bricks = 0) { return {{lower, upper, false, bricks}}; }

    operator aether_axis() const { return described; }

    aether_axis described;
};

// What a redistribution does besides moving samples.
struct Placement {
    // If it is not empty, the column that counts each sample's trips round the box.
    std::string trips{};
    // Whether a sample that has left through an open face is dropped. If not, it is an error.
    bool dropLeavers = false;
};

inline namespace AETHER_MODE_ {

class Domain {
public:
    Domain(const Group& group, const std::vector<Axis>& axes) : rank_(group.rank())
    {
        const std::vector<aether_axis> described(axes.begin(), axes.end());
        handle_.reset(
            detail::get<aether_domain*>(aether_domain_create, group.handle(), described.data(), described.size()));
    }
    // For this process by itself.
    explicit Domain(const std::vector<Axis>& axes) : Domain(Group::alone(), axes) {}

    // The `grid` of bricks, and the `lower` and `upper` faces of this process's or another's.
    aether_brick brick() const { return brick(rank_); }
    aether_brick brick(int rank) const { return detail::get<aether_brick>(aether_domain_get_brick, handle(), rank); }

    // Wraps the positions, and sends each sample to its owner. Returns how many leavers all processes have dropped.
    size_t redistribute(Batch& batch, const detail::Name& positions, const Placement& placement = {},
                        When when = {}) const
    {
        return place(aether_domain_redistribute, batch, positions, placement, when);
    }
    // Moves the cuts first, so that the bricks hold about equal numbers.
    size_t balance(Batch& batch, const detail::Name& positions, const Placement& placement = {}, When when = {})
    {
        return place(aether_domain_balance, batch, positions, placement, when);
    }

    // Appends a ghost of every image within a distance of the brick, with all columns.
    Halo ghosts(Batch& batch, const detail::Name& positions, double distance, When when = {}) const
    {
        return makeGhosts(batch, positions, distance, {}, when);
    }
    // With the positions and these columns. The others are zeroed.
    Halo ghosts(Batch& batch, const detail::Name& positions, double distance,
                std::initializer_list<detail::Name> columns, When when = {}) const
    {
        return ghosts(batch, positions, distance, detail::OneOrMore<detail::Name>(columns), when);
    }
    Halo ghosts(Batch& batch, const detail::Name& positions, double distance,
                const detail::OneOrMore<detail::Name>& columns, When when = {}) const
    {
        std::vector<const char*> names = detail::textsOf(columns.entries);
        names.push_back(positions.data());
        return makeGhosts(batch, positions, distance, names, when);
    }

    // Sorts the owned samples, so that neighbours lie close in memory. Do it before making ghosts.
    void sortByCell(Batch& batch, const detail::Name& positions, double distance, When when = {}) const
    {
        detail::check(
            aether_domain_sort_by_cell(handle(), batch.handle(), positions.data(), distance, when.stream, when.flags));
    }
    // Lists the owned samples and the ghosts, in cells that are at least that wide.
    Cells cells(const Batch& batch, const detail::Name& positions, double distance, When when = {}) const
    {
        return Cells(detail::get<aether_cells*>(aether_domain_list_cells, handle(), batch.handle(), positions.data(),
                                                distance, when.stream, when.flags));
    }

    // For the C API. It stays this domain's, and is null after a move.
    aether_domain* handle() const { return handle_.get(); }

private:
    template <class Function>
    size_t place(Function function, Batch& batch, const detail::Name& positions, const Placement& placement,
                 When when) const
    {
        const detail::Name trips(placement.trips);
        const aether_placement described{positions.data(), placement.trips.empty() ? nullptr : trips.data(),
                                         placement.dropLeavers};
        return detail::get<size_t>(function, handle(), batch.handle(), &described, when.stream, when.flags);
    }

    // No columns stand for all.
    Halo makeGhosts(Batch& batch, const detail::Name& positions, double distance, std::span<const char* const> columns,
                    When when) const
    {
        return Halo(detail::get<aether_halo*>(aether_domain_make_ghosts, handle(), batch.handle(), positions.data(),
                                              distance, columns.data(), columns.size(), when.stream, when.flags));
    }

    detail::Handle<aether_domain, aether_domain_free> handle_;
    int rank_;
};

} // namespace AETHER_MODE_
} // namespace aether
