// Makes an aether_group of an MPI communicator, for C and, through residency/Mpi.h, C++20.
//
// MPI implementations differ in ABI, so this table of calls is inline and compiles with the program's own MPI. All that
// is done with a group is in the library, and declared in c_api.h. Names that end in an underscore are private.
#ifndef AETHER_MPI_H
#define AETHER_MPI_H

#include "aether/c_api.h"

// MPI's old C++ bindings would need a library of their own.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif

// NOLINTBEGIN(modernize-*): this is also C.
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// MPI counts in ints. Tests lower it.
#ifndef AETHER_MPI_LARGEST_MESSAGE_
#define AETHER_MPI_LARGEST_MESSAGE_ ((size_t)1 << 30)
#endif

// A communicator is an integer or a pointer, and the table's context is its bits.
typedef union aether_mpi_context_ {
    void* pointer;
    MPI_Comm comm;
} aether_mpi_context_;

static inline MPI_Comm aether_mpi_comm_(void* pointer)
{
    const aether_mpi_context_ context = {pointer};
    return context.comm;
}

// It matters for a communicator whose error handler returns.
static inline const char* aether_mpi_cause_(int code)
{
    static __thread char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    if (code == MPI_SUCCESS) return NULL;
    MPI_Error_string(code, text, &length);
    return text;
}

static inline bool aether_mpi_is_over_(void)
{
    int finalised = 0;
    MPI_Finalized(&finalised);
    return finalised != 0;
}

static inline const char* aether_mpi_send_(void* context, int32_t to, int32_t tag, const void* data, size_t bytes,
                                           bool confirmed, void* request)
{
    return aether_mpi_cause_((confirmed ? MPI_Issend : MPI_Isend)(data, (int)bytes, MPI_BYTE, to, tag,
                                                                  aether_mpi_comm_(context), (MPI_Request*)request));
}

static inline const char* aether_mpi_receive_(void* context, int32_t from, int32_t tag, void* data, size_t bytes,
                                              void* request)
{
    return aether_mpi_cause_(
        MPI_Irecv(data, (int)bytes, MPI_BYTE, from, tag, aether_mpi_comm_(context), (MPI_Request*)request));
}

static inline const char* aether_mpi_probe_(void* context, int32_t tag, int32_t* from)
{
    MPI_Status status;
    int found = 0;
    const int code = MPI_Iprobe(MPI_ANY_SOURCE, tag, aether_mpi_comm_(context), &found, &status);
    if (found) *from = status.MPI_SOURCE;
    return aether_mpi_cause_(code);
}

static inline const char* aether_mpi_barrier_(void* context, void* request)
{
    return aether_mpi_cause_(MPI_Ibarrier(aether_mpi_comm_(context), (MPI_Request*)request));
}

static inline const char* aether_mpi_complete_(void* context, void* request, bool wait, int64_t* bytes)
{
    MPI_Status status;
    int done = 1;
    int count = 0;
    (void)context;
    // A halo waits for its messages as it is freed, which a destructor may do this late.
    if (aether_mpi_is_over_()) return "MPI has been finalised";
    memset(&status, 0, sizeof status);
    const int code = wait ? MPI_Wait((MPI_Request*)request, &status) : MPI_Test((MPI_Request*)request, &done, &status);
    if (code == MPI_SUCCESS && done) {
        MPI_Get_count(&status, MPI_BYTE, &count);
        *bytes = count > 0 ? count : 0;
    }
    return aether_mpi_cause_(code);
}

static inline const char* aether_mpi_maximum_(void* context, int64_t* values, size_t count)
{
    return aether_mpi_cause_(
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_INT64_T, MPI_MAX, aether_mpi_comm_(context)));
}

static inline const char* aether_mpi_running_sum_(void* context, int64_t* value)
{
    return aether_mpi_cause_(MPI_Scan(MPI_IN_PLACE, value, 1, MPI_INT64_T, MPI_SUM, aether_mpi_comm_(context)));
}

static inline const char* aether_mpi_broadcast_(void* context, int32_t root, void* data, size_t bytes)
{
    return aether_mpi_cause_(MPI_Bcast(data, (int)bytes, MPI_BYTE, root, aether_mpi_comm_(context)));
}

static inline void aether_mpi_release_(void* context)
{
    MPI_Comm comm = aether_mpi_comm_(context);
    if (!aether_mpi_is_over_()) MPI_Comm_free(&comm);
}

// The processes of an intracommunicator, which it duplicates. The flags, 0 or AETHER_MPI_CUDA_AWARE, may differ between
// them. It is collective, and so is freeing the last thing that uses the group, unless MPI has been finalised.
static inline aether_status aether_mpi_group_create(MPI_Comm comm, uint32_t flags, aether_group** out)
{
    int is_inter = 0;
    if (comm != MPI_COMM_NULL) MPI_Comm_test_inter(comm, &is_inter);
    if (comm == MPI_COMM_NULL || is_inter) {
        aether_compat_fail("aether_mpi_group_create", "this process", 0,
                           is_inter ? "an intercommunicator is not one group" : "the communicator is null");
        return AETHER_ERROR_INVALID_ARGUMENT;
    }
    aether_mpi_context_ context = {NULL};
    const char* const cause = aether_mpi_cause_(MPI_Comm_dup(comm, &context.comm));
    if (cause != NULL) {
        aether_compat_fail("MPI_Comm_dup", "this process", 0, cause);
        return AETHER_ERROR_TRANSPORT;
    }
    aether_communicator table;
    table.context = context.pointer;
    table.flags = flags | AETHER_MPI_IS_COMM_;
    table.largest_message = AETHER_MPI_LARGEST_MESSAGE_;
    table.send = aether_mpi_send_;
    table.receive = aether_mpi_receive_;
    table.probe = aether_mpi_probe_;
    table.barrier = aether_mpi_barrier_;
    table.complete = aether_mpi_complete_;
    table.maximum = aether_mpi_maximum_;
    table.running_sum = aether_mpi_running_sum_;
    table.broadcast = aether_mpi_broadcast_;
    table.deleter = aether_mpi_release_;
    MPI_Comm_rank(comm, &table.rank);
    MPI_Comm_size(comm, &table.size);
    return aether_group_create(&table, out);
}

// aether_group_partition, with a group of its own.
static inline aether_status aether_mpi_partition_create(MPI_Comm comm, const aether_item* item, size_t samples,
                                                        size_t pad_to, aether_device device, uint32_t flags,
                                                        aether_mpi_partition** out)
{
    aether_group* group = NULL;
    aether_status status = aether_mpi_group_create(comm, flags, &group);
    if (!status) status = aether_group_partition(group, item, samples, pad_to, device, out);
    aether_group_free(group);
    return status;
}
// NOLINTEND(modernize-*)

#if defined(__cplusplus) && __cplusplus >= 202002L
#include "aether/residency/Mpi.h"
#endif

#endif
