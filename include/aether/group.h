// Groups of MPI processes: uneven parts, migration and halos.
#pragma once

#include "aether/group/Halo.h"
#include "aether/mpi.h"

struct aether::detail::Mpi {
    static aether_group* groupOf(MPI_Comm comm, uint32_t flags)
    {
        return detail::get<aether_group*>(aether_mpi_group_create, comm, flags);
    }
};
