// What aether/mpi.h is built from: agreeing on errors, and handing views to MPI. None of it is public.
#ifndef AETHER_DETAIL_MPI_SUPPORT_H
#define AETHER_DETAIL_MPI_SUPPORT_H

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

// The most that one collective moves through staging memory. Tests lower it.
#ifndef AETHER_MPI_STAGE_BYTES_
#define AETHER_MPI_STAGE_BYTES_ ((size_t)32 << 20)
#endif

static inline size_t aether_mpi_min_(size_t a, size_t b) { return a < b ? a : b; }

static inline aether_status aether_mpi_fail_(const char* name, aether_status status, const char* cause)
{
    aether_compat_fail(name, "this process", 0, cause);
    return status;
}

static inline aether_status aether_mpi_null_(const char* name)
{
    return aether_mpi_fail_(name, AETHER_ERROR_INVALID_ARGUMENT, "`partition` is null");
}

// For a communicator whose error handler returns.
static inline aether_status aether_mpi_check_(const char* name, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    if (code == MPI_SUCCESS) return AETHER_OK;
    MPI_Error_string(code, text, &length);
    return aether_mpi_fail_(name, AETHER_ERROR_TRANSPORT, text);
}

enum { AETHER_MPI_FACTS_ = 3 + AETHER_MAX_RANK };

typedef struct aether_mpi_facts_ {
    uint64_t same[AETHER_MPI_FACTS_]; // must be equal on all processes
    bool any;                         // becomes true everywhere if it is on one
} aether_mpi_facts_;

// Gives every process the status and the message of the lowest rank that failed, or an error if their facts differ.
static inline aether_status aether_mpi_agree_(const char* name, MPI_Comm comm, aether_status status,
                                              aether_mpi_facts_* facts)
{
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    // After a bitwise or, a value and its complement share a bit exactly if two processes had different values.
    uint64_t words[2 + 2 * AETHER_MPI_FACTS_] = {status != AETHER_OK, facts && facts->any};
    for (int k = 0; facts && k < AETHER_MPI_FACTS_; ++k)
        words[2 + 2 * k] = facts->same[k], words[3 + 2 * k] = ~facts->same[k];
    const int code = MPI_Allreduce(MPI_IN_PLACE, words, 2 + 2 * AETHER_MPI_FACTS_, MPI_UINT64_T, MPI_BOR, comm);
    if (code != MPI_SUCCESS) return aether_mpi_check_(name, code);
    if (words[0] != 0 || status != AETHER_OK) {
        struct {
            aether_status status;
            char cause[508];
        } failure = {status, ""};
        char place[32];
        int first = status ? rank : INT_MAX;
        snprintf(failure.cause, sizeof failure.cause, "%s", aether_last_error_cause());
        MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm);
        MPI_Bcast(&failure, (int)sizeof failure, MPI_BYTE, first, comm);
        snprintf(place, sizeof place, "rank %d", first);
        aether_compat_fail(name, place, 0, failure.cause);
        return failure.status ? failure.status : AETHER_ERROR_INTERNAL;
    }
    for (int k = 0; k < AETHER_MPI_FACTS_; ++k)
        if (words[2 + 2 * k] & words[3 + 2 * k])
            return aether_mpi_fail_(name, AETHER_ERROR_INVALID_ARGUMENT,
                                    "the processes disagree on a size, a shape, a dtype or a rank");
    if (facts) facts->any = words[1] != 0;
    return AETHER_OK;
}

// These take a valid view whose last mode is the samples.
static inline size_t aether_mpi_element_size_(const aether_view* view)
{
    return (size_t)view->dtype.bits / 8 * view->dtype.lanes;
}

static inline size_t aether_mpi_components_(const aether_view* view)
{
    size_t count = 1;
    for (int mode = 0; mode + 1 < view->rank; ++mode) count *= (size_t)view->shape[mode];
    return count;
}

// The first sample of a row-major component.
static inline void* aether_mpi_component_(const aether_view* view, size_t index)
{
    aether_view rest = *view;
    for (int mode = view->rank - 2; mode >= 0; index /= (size_t)view->shape[mode--])
        (void)aether_view_select(&rest, mode, (int64_t)(index % (size_t)view->shape[mode]), &rest);
    return rest.data;
}

static inline aether_status aether_mpi_samples_(const aether_view* view, size_t first, size_t count, aether_view* out)
{
    return aether_view_slice(view, view->rank - 1, (int64_t)first, (int64_t)count, 1, out);
}

// Whether each component is one run of `dtype`, apart from the others.
static inline bool aether_mpi_is_planar_(const aether_view* view, aether_dtype dtype)
{
    int64_t span = view->shape[view->rank - 1];
    bool planar = memcmp(&view->dtype, &dtype, sizeof dtype) == 0 && view->strides[view->rank - 1] == 1;
    for (int mode = view->rank - 2; planar && mode >= 0; --mode) {
        planar = view->shape[mode] == 1 || view->strides[mode] >= span;
        span += (view->shape[mode] - 1) * view->strides[mode];
    }
    return planar;
}

// Whether MPI can be given a pointer into the view.
static inline bool aether_mpi_can_pass_(const aether_view* view, bool cuda_aware)
{
    const int kind = view->device.kind;
    return kind == AETHER_KIND_CPU || kind == AETHER_KIND_PINNED ||
           (cuda_aware && (kind == AETHER_KIND_CUDA || kind == AETHER_KIND_MANAGED));
}

static inline bool aether_mpi_uses_cuda_(const aether_view* view, const aether_view* other)
{
    return view->device.kind != AETHER_KIND_CPU || (other && other->device.kind != AETHER_KIND_CPU);
}

// MPI knows nothing of streams.
static inline aether_status aether_mpi_await_(const aether_view* view, const aether_view* other, aether_stream stream)
{
    return aether_mpi_uses_cuda_(view, other) ? aether_stream_synchronize(stream) : AETHER_OK;
}

typedef struct aether_mpi_stage_ {
    aether_chunk* chunk;
    char* data;
} aether_mpi_stage_;

// It is pinned if either view needs the driver.
static inline aether_status aether_mpi_make_stage_(const aether_view* view, const aether_view* other, size_t bytes,
                                                   aether_mpi_stage_* stage)
{
    const aether_device device = aether_mpi_uses_cuda_(view, other) ? AETHER_PINNED : AETHER_CPU;
    aether_chunk_info info;
    aether_status status =
        aether_chunk_allocate(device, bytes, AETHER_DEFAULT_ALIGNMENT, NULL, AETHER_BLOCKING, &stage->chunk);
    if (!status) status = aether_chunk_get_info(stage->chunk, &info);
    if (!status) stage->data = (char*)info.data;
    return status;
}

// Copies samples of a view to staging memory, as a struct of arrays with no gaps, or back from it.
static inline aether_status aether_mpi_pack_(const aether_view* view, size_t first, size_t count, char* stage,
                                             aether_dtype dtype, bool to_stage, aether_stream stream)
{
    aether_view piece, packed;
    const aether_device device = view->device.kind == AETHER_KIND_CPU ? AETHER_CPU : AETHER_PINNED;
    aether_status status = aether_mpi_samples_(view, first, count, &piece);
    if (!status) status = aether_view_make(stage, dtype, device, piece.rank, piece.shape, NULL, &packed);
    return status ? status
                  : aether_view_copy(to_stage ? &packed : &piece, to_stage ? &piece : &packed, stream, AETHER_BLOCKING);
}

static inline aether_status aether_mpi_copy_(void* dst, aether_device to, void* src, aether_device from, int64_t bytes,
                                             aether_stream stream)
{
    aether_view out, in;
    aether_status status = aether_view_make(dst, AETHER_U8, to, 1, &bytes, NULL, &out);
    if (!status) status = aether_view_make(src, AETHER_U8, from, 1, &bytes, NULL, &in);
    return status ? status : aether_view_copy(&out, &in, stream, AETHER_BLOCKING);
}
// NOLINTEND(modernize-*)

#endif
