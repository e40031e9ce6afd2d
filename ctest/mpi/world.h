// What the tests under mpirun share. They run on any number of processes.
#pragma once

// So that every transfer takes many windows and pieces.
#ifndef AETHER_TEST_LARGE
#define AETHER_MPI_LARGEST_MESSAGE_ 1000
#endif

#include "support/driver.h"
#include "support/particles.h"

#include <aether/group.h>

namespace test {

inline int rank = 0;
inline int processes = 0;

using Distributed = Owned<aether_mpi_partition, aether_mpi_partition_free>;
using Group = Owned<aether_group, aether_group_free>;
using Halo = Owned<aether_halo, aether_halo_free>;

// The last process is the one that tests give a fault.
inline bool isLast() { return rank == processes - 1; }
inline std::string lastPlace() { return "on rank " + std::to_string(processes - 1); }

inline Group world() { return Group(aether_mpi_group_create, MPI_COMM_WORLD, 0); }

inline aether_status migrate(const Group& group, const Batch& batch, const Ids& destinations)
{
    const aether_view list = listOf(destinations);
    return aether_group_migrate(group, batch, &list, nullptr, 0);
}

inline aether_status planHalo(const Group& group, const Batch& batch, const Ids& samples, const Ids& destinations,
                              aether_halo** out)
{
    const aether_view sampleList = listOf(samples);
    const aether_view destinationList = listOf(destinations);
    return aether_halo_create(group, batch, &sampleList, &destinationList, nullptr, nullptr, 0, out);
}

inline Halo makeHalo(const Group& group, const Batch& batch, const Ids& samples, const Ids& destinations)
{
    return Halo([&](aether_halo** out) { return planHalo(group, batch, samples, destinations, out); });
}

// An update or a reverse, from its start to its finish.
inline aether_status runHalo(decltype(aether_halo_start_update) start, const Halo& halo, const Batch& batch,
                             const std::vector<const char*>& columns)
{
    const aether_status status = start(halo, batch, columns.data(), columns.size(), nullptr, 0);
    return status != AETHER_OK ? status : aether_halo_finish(halo, batch, nullptr, 0);
}

// Each process sends half of its samples to the next, so all need memory.
inline Ids halfToNext(size_t samples)
{
    Ids destinations(samples, rank);
    for (size_t k = 0; k < samples; k += 2) destinations[k] = (rank + 1) % processes;
    return destinations;
}

} // namespace test
