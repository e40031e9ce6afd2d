// Partitions and replicas across MPI processes, for C and, through residency/Mpi.h, C++20.
//
// MPI implementations differ in ABI, so these functions are inline and compile with the program's own MPI. They follow
// the conventions of c_api.h. All but the accessors are collective and blocking. If an argument is bad, an allocation
// fails or the shapes disagree on one process, every process gets the error, and nothing has changed. The exception is
// a null partition, which has no communicator to tell.
#ifndef AETHER_MPI_H
#define AETHER_MPI_H

#include "aether/detail/mpi_support.h"

// NOLINTBEGIN(modernize-*): this is also C.

// A flag: this process's MPI takes pointers to GPU memory. Without it they are staged through pinned memory.
#define AETHER_MPI_CUDA_AWARE 1U
// In place of a root: every process.
#define AETHER_MPI_ALL (-1)

// A batch split over the processes of a communicator by the formula of aether_partition_locate. Each holds only its own
// block. The members are private.
typedef struct aether_mpi_partition {
    MPI_Comm comm;
    int rank, parts;
    uint32_t flags;
    aether_item item;
    size_t samples, pad_to;
    aether_part_range range;
    aether_partition* storage; // one part, of `range.pitch` samples
    aether_view padded;        // all of it
    int *counts, *offsets;     // for each process
} aether_mpi_partition;

// It is collective, unless MPI has been finalised. A block lives on while a buffer has it.
static inline void aether_mpi_partition_free(aether_mpi_partition* partition)
{
    if (partition == NULL) return;
    int finalised = 0;
    MPI_Finalized(&finalised);
    if (!finalised && partition->comm != MPI_COMM_NULL) MPI_Comm_free(&partition->comm);
    aether_partition_free(partition->storage);
    free(partition->counts);
    free(partition);
}

static inline aether_status aether_mpi_allocate_(const aether_mpi_partition* p, aether_device device,
                                                 aether_partition** storage, aether_view* padded)
{
    const aether_status status =
        aether_partition_create(&p->item, p->range.pitch, &device, 1, 1, NULL, AETHER_BLOCKING, storage);
    return status ? status : aether_partition_view(*storage, 0, padded);
}

static inline aether_status aether_mpi_zero_padding_(const aether_mpi_partition* p, aether_stream stream)
{
    const size_t size = aether_mpi_element_size_(&p->padded), pitch = p->range.pitch * size,
                 used = p->range.samples * size;
    const int64_t shape[] = {(int64_t)aether_mpi_components_(&p->padded), (int64_t)(pitch - used)},
                  strides[] = {(int64_t)pitch, 1};
    aether_view padding;
    if (used == pitch) return AETHER_OK;
    const aether_status status =
        aether_view_make((char*)p->padded.data + used, AETHER_U8, p->padded.device, 2, shape, strides, &padding);
    return status ? status : aether_view_fill(&padding, "", 1, stream, AETHER_BLOCKING);
}

// Allocates this process's block on `device`, uninitialised but for its zeroed padding. The item, the samples and
// `pad_to` are the same everywhere; the device and the flags, 0 or AETHER_MPI_CUDA_AWARE, may differ.
static inline aether_status aether_mpi_partition_create(MPI_Comm comm, const aether_item* item, size_t samples,
                                                        size_t pad_to, aether_device device, uint32_t flags,
                                                        aether_mpi_partition** out)
{
    const char* const name = "aether_mpi_partition_create";
    aether_mpi_partition* const p = (aether_mpi_partition*)calloc(1, sizeof *p);
    aether_mpi_facts_ facts = {{samples, pad_to}, 0};
    aether_status status = AETHER_OK;
    if (p != NULL) {
        p->comm = MPI_COMM_NULL, p->flags = flags, p->samples = samples, p->pad_to = pad_to;
        MPI_Comm_rank(comm, &p->rank);
        MPI_Comm_size(comm, &p->parts);
        p->counts = (int*)calloc(2 * (size_t)p->parts, sizeof(int));
    }
    if (p == NULL || p->counts == NULL) {
        status = aether_mpi_fail_(name, AETHER_ERROR_OUT_OF_MEMORY, "out of memory");
    } else if (item == NULL || out == NULL || flags > AETHER_MPI_CUDA_AWARE) {
        status =
            aether_mpi_fail_(name, AETHER_ERROR_INVALID_ARGUMENT, "`item` or the output is null, or a flag is unknown");
    } else {
        p->item = *item, p->offsets = p->counts + p->parts;
        status = aether_partition_locate(samples, (size_t)p->parts, pad_to, (size_t)p->rank, &p->range);
        if (!status) status = aether_mpi_allocate_(p, device, &p->storage, &p->padded);
        if (!status) status = aether_mpi_zero_padding_(p, NULL);
        memcpy(&facts.same[2], &p->padded.dtype, sizeof p->padded.dtype);
        for (int mode = 0; mode < p->padded.rank; ++mode) facts.same[3 + mode] = (uint64_t)p->padded.shape[mode];
    }
    status = aether_mpi_agree_(name, comm, status, &facts);
    if (!status && p != NULL && out != NULL) status = aether_mpi_check_(name, MPI_Comm_dup(comm, &p->comm));
    if (!status && out != NULL)
        *out = p;
    else
        aether_mpi_partition_free(p);
    return status;
}

// Where this process's block lies among the samples.
static inline aether_status aether_mpi_partition_locate(const aether_mpi_partition* partition, aether_part_range* out)
{
    if (partition == NULL) return aether_mpi_null_("aether_mpi_partition_locate");
    return aether_partition_locate(partition->samples, (size_t)partition->parts, partition->pad_to,
                                   (size_t)partition->rank, out);
}

// This process's samples, with the item's modes first. An exchange invalidates the view.
static inline aether_status aether_mpi_partition_view(const aether_mpi_partition* partition, aether_view* out)
{
    if (partition == NULL) return aether_mpi_null_("aether_mpi_partition_view");
    return aether_mpi_samples_(&partition->padded, 0, partition->range.samples, out);
}

// A buffer over this process's samples, to export through DLPack. It keeps its block after an exchange or a free.
static inline aether_status aether_mpi_partition_buffer(const aether_mpi_partition* partition, aether_buffer** out)
{
    aether_view samples;
    aether_buffer* padded = NULL;
    aether_status status = aether_mpi_partition_view(partition, &samples);
    if (!status) status = aether_buffer_from_partition(partition->storage, 0, &padded);
    if (!status) status = aether_buffer_with_view(padded, &samples, out);
    aether_buffer_free(padded);
    return status;
}

// One collective between the whole array's side and the blocks' side, with the partition's counts and offsets.
static inline int aether_mpi_collective_(aether_mpi_partition* p, bool scatter, int root, void* whole, void* own,
                                         MPI_Datatype type)
{
    const int count = p->counts[p->rank];
    if (scatter) return MPI_Scatterv(whole, p->counts, p->offsets, type, own, count, type, root, p->comm);
    if (root == AETHER_MPI_ALL) return MPI_Allgatherv(own, count, type, whole, p->counts, p->offsets, type, p->comm);
    return MPI_Gatherv(own, count, type, whole, p->counts, p->offsets, type, root, p->comm);
}

// The samples that a part has in the window of `step` samples from `start` on.
static inline aether_part_range aether_mpi_window_(const aether_mpi_partition* p, int part, size_t start, size_t step)
{
    aether_part_range range = {0, 0, 0};
    (void)aether_partition_locate(p->samples, (size_t)p->parts, p->pad_to, (size_t)part, &range);
    const size_t skipped = aether_mpi_min_(start, range.samples);
    range.first += skipped;
    range.samples = aether_mpi_min_(range.samples - skipped, step);
    return range;
}

// MPI reads and writes the arrays themselves, with one collective for each component.
static inline int aether_mpi_directly_(aether_mpi_partition* p, bool scatter, int root, const aether_view* whole,
                                       MPI_Datatype element)
{
    int code = MPI_SUCCESS;
    for (int part = 0; part < p->parts; ++part) {
        const aether_part_range range = aether_mpi_window_(p, part, 0, p->range.pitch);
        p->counts[part] = (int)range.samples, p->offsets[part] = (int)range.first;
    }
    for (size_t c = 0; c < aether_mpi_components_(&p->padded) && code == MPI_SUCCESS; ++c)
        code = aether_mpi_collective_(p, scatter, root, whole ? aether_mpi_component_(whole, c) : NULL,
                                      aether_mpi_component_(&p->padded, c), element);
    return code;
}

// Every process packs its share of a window into `stage`: its own first, then every part's if it has the whole array.
// A copy that fails does not stop the collectives, which the other processes are waiting in.
static inline aether_status aether_mpi_staged_(aether_mpi_partition* p, bool scatter, int root,
                                               const aether_view* whole, MPI_Datatype element, char* stage, size_t step,
                                               aether_stream stream, int* code)
{
    const size_t components = aether_mpi_components_(&p->padded),
                 slot = components * step * aether_mpi_element_size_(&p->padded);
    aether_status status = AETHER_OK;
    for (size_t start = 0; start < p->range.pitch && *code == MPI_SUCCESS; start += step) {
        const size_t own = aether_mpi_window_(p, p->rank, start, step).samples;
        for (int packing = 1; packing >= 0; --packing) {
            if (!status && scatter != (packing != 0))
                status = aether_mpi_pack_(&p->padded, start, own, stage, p->padded.dtype, packing, stream);
            for (int part = 0; part < p->parts; ++part) {
                const aether_part_range range = aether_mpi_window_(p, part, start, step);
                p->counts[part] = (int)(components * range.samples),
                p->offsets[part] = (int)((size_t)part * components * step);
                if (!status && whole != NULL && scatter == (packing != 0))
                    status = aether_mpi_pack_(whole, range.first, range.samples, stage + (size_t)(1 + part) * slot,
                                              p->padded.dtype, packing, stream);
            }
            if (packing) *code = aether_mpi_collective_(p, scatter, root, stage + slot, stage, element);
        }
    }
    return status;
}

// Checks the whole array's view, by copying none of its samples.
static inline aether_status aether_mpi_check_whole_(const char* name, const aether_mpi_partition* p,
                                                    const aether_view* whole, bool scatter)
{
    aether_view none, nothing;
    aether_view_info info;
    aether_status status = aether_view_get_info(whole, &info);
    if (status) return status;
    if (whole->rank != p->padded.rank || (size_t)whole->shape[whole->rank - 1] != p->samples)
        return aether_mpi_fail_(name, AETHER_ERROR_INVALID_ARGUMENT,
                                "shape mismatch: the view needs the item's modes, then all the samples");
    if (!scatter && (whole->flags & AETHER_VIEW_READ_ONLY))
        return aether_mpi_fail_(name, AETHER_ERROR_READ_ONLY, "the output is read-only");
    status = aether_mpi_samples_(whole, 0, 0, &none);
    if (!status) status = aether_mpi_samples_(&p->padded, 0, 0, &nothing);
    return status ? status : aether_view_copy(&nothing, &none, NULL, AETHER_BLOCKING);
}

static inline aether_status aether_mpi_distribute_(const char* name, aether_mpi_partition* p, bool scatter, int root,
                                                   const aether_view* view, aether_stream stream)
{
    if (p == NULL) return aether_mpi_null_(name);
    const bool has_whole = root == p->rank || root == AETHER_MPI_ALL, aware = (p->flags & AETHER_MPI_CUDA_AWARE) != 0;
    const aether_view* const whole = has_whole ? view : NULL;
    const size_t size = aether_mpi_element_size_(&p->padded), sample = size * aether_mpi_components_(&p->padded);
    const size_t step = aether_mpi_min_(p->range.pitch, AETHER_MPI_STAGE_BYTES_ / sample / (size_t)p->parts + 1);
    aether_status status = AETHER_OK;
    if (root >= p->parts || root < (scatter ? 0 : AETHER_MPI_ALL))
        status = aether_mpi_fail_(name, AETHER_ERROR_INVALID_ARGUMENT, "the root is not a rank of the communicator");
    else if (has_whole)
        status = aether_mpi_check_whole_(name, p, whole, scatter);
    if (!status) status = aether_mpi_await_(&p->padded, whole, stream);

    // Counts and offsets are ints, so more samples than that also go in windows.
    aether_mpi_facts_ facts = {{(uint64_t)root, scatter}, 0};
    facts.any =
        p->samples > INT_MAX || !aether_mpi_can_pass_(&p->padded, aware) ||
        (!status && whole && !(aether_mpi_can_pass_(whole, aware) && aether_mpi_is_planar_(whole, p->padded.dtype)));
    status = aether_mpi_agree_(name, p->comm, status, &facts);
    if (status || p->samples == 0) return status;

    aether_mpi_stage_ stage = {NULL, NULL};
    if (facts.any) {
        const size_t slot = step * sample, all = slot * (size_t)p->parts;
        status = all / size > INT_MAX ? aether_mpi_fail_(name, AETHER_ERROR_OVERFLOW,
                                                         "one sample for each process overflows an MPI count")
                                      : aether_mpi_make_stage_(&p->padded, whole, slot + (whole ? all : 0), &stage);
        status = aether_mpi_agree_(name, p->comm, status, NULL);
        if (status) return aether_chunk_free(stage.chunk), status;
    }
    int code = MPI_SUCCESS;
    MPI_Datatype element;
    MPI_Type_contiguous((int)size, MPI_BYTE, &element);
    MPI_Type_commit(&element);
    if (facts.any)
        status = aether_mpi_staged_(p, scatter, root, whole, element, stage.data, step, stream, &code);
    else
        code = aether_mpi_directly_(p, scatter, root, whole, element);
    MPI_Type_free(&element);
    aether_chunk_free(stage.chunk);
    if (!status) status = aether_mpi_check_(name, code);
    if (!status && scatter) status = aether_mpi_zero_padding_(p, stream);
    return aether_mpi_agree_(name, p->comm, status, NULL);
}

// Copies `src` on the root to the blocks. It has the item's modes and then all the samples, in any layout, dtype and
// place; the other processes' `src` is not used. The root makes no second copy of it.
static inline aether_status aether_mpi_partition_scatter(aether_mpi_partition* partition, const aether_view* src,
                                                         int root, aether_stream stream)
{
    return aether_mpi_distribute_("aether_mpi_partition_scatter", partition, true, root, src, stream);
}

// The reverse of the scatter. With AETHER_MPI_ALL as the root it is an all-gather, into every process's `dst`.
static inline aether_status aether_mpi_partition_gather(aether_mpi_partition* partition, const aether_view* dst,
                                                        int root, aether_stream stream)
{
    return aether_mpi_distribute_("aether_mpi_partition_gather", partition, false, root, dst, stream);
}

// Exchanges the whole padded blocks of two ranks; devices and sample counts stay with their ranks. Every process calls
// it.
static inline aether_status aether_mpi_partition_exchange(aether_mpi_partition* partition, int a, int b,
                                                          aether_stream stream)
{
    const char* const name = "aether_mpi_partition_exchange";
    aether_mpi_partition* const p = partition;
    if (p == NULL) return aether_mpi_null_(name);
    const bool takes_part = a != b && (p->rank == a || p->rank == b);
    const size_t bytes =
        takes_part ? p->range.pitch * aether_mpi_components_(&p->padded) * aether_mpi_element_size_(&p->padded) : 0;
    const size_t piece = aether_mpi_min_(bytes, AETHER_MPI_STAGE_BYTES_);
    aether_partition* fresh = NULL;
    aether_view padded = p->padded;
    aether_mpi_stage_ stage = {NULL, NULL};
    aether_mpi_facts_ facts = {{(uint64_t)a, (uint64_t)b}, 0};
    aether_status status = AETHER_OK;
    if (a < 0 || b < 0 || a >= p->parts || b >= p->parts)
        status = aether_mpi_fail_(name, AETHER_ERROR_INVALID_ARGUMENT, "a block is not a rank of the communicator");
    if (!status && takes_part) status = aether_mpi_allocate_(p, p->padded.device, &fresh, &padded);
    if (!status && !aether_mpi_can_pass_(&padded, p->flags & AETHER_MPI_CUDA_AWARE))
        status = aether_mpi_make_stage_(&padded, NULL, 2 * piece, &stage);
    if (!status) status = aether_mpi_await_(&padded, NULL, stream);

    status = aether_mpi_agree_(name, p->comm, status, &facts);
    if (!status) {
        for (size_t start = 0; start < bytes; start += piece) {
            const int count = (int)aether_mpi_min_(piece, bytes - start), other = a + b - p->rank;
            char *from = (char*)p->padded.data + start, *to = (char*)padded.data + start;
            if (!status && stage.data)
                status = aether_mpi_copy_(stage.data, AETHER_PINNED, from, padded.device, count, stream);
            const int code = MPI_Sendrecv(stage.data ? stage.data : from, count, MPI_BYTE, other, 0,
                                          stage.data ? stage.data + piece : to, count, MPI_BYTE, other, 0, p->comm,
                                          MPI_STATUS_IGNORE);
            if (!status) status = aether_mpi_check_(name, code);
            if (!status && stage.data)
                status = aether_mpi_copy_(to, padded.device, stage.data + piece, AETHER_PINNED, count, stream);
        }
        status = aether_mpi_agree_(name, p->comm, status, NULL);
    }
    aether_chunk_free(stage.chunk);
    aether_partition_free(!status && takes_part ? p->storage : fresh);
    if (!status && takes_part) p->storage = fresh, p->padded = padded;
    return status;
}

// Copies the root's chunk to every other process's, which has the same size and may be on any device.
static inline aether_status aether_mpi_broadcast(MPI_Comm comm, aether_chunk* replica, int root, uint32_t flags,
                                                 aether_stream stream)
{
    const char* const name = "aether_mpi_broadcast";
    int rank = 0, processes = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &processes);
    aether_chunk_info info = {NULL, 0, 0, {AETHER_KIND_CPU, 0}, NULL, false, false};
    aether_view bytes;
    aether_mpi_stage_ stage = {NULL, NULL};
    aether_status status = aether_chunk_get_info(replica, &info);
    const int64_t size = (int64_t)info.size;
    const size_t piece = aether_mpi_min_(info.size, AETHER_MPI_STAGE_BYTES_);
    if (!status && (root < 0 || root >= processes || flags > AETHER_MPI_CUDA_AWARE))
        status = aether_mpi_fail_(name, AETHER_ERROR_INVALID_ARGUMENT,
                                  "the root is not a rank of the communicator, or a flag is unknown");
    if (!status) status = aether_chunk_view(replica, AETHER_U8, 1, &size, &bytes);
    if (!status && !aether_mpi_can_pass_(&bytes, flags)) status = aether_mpi_make_stage_(&bytes, NULL, piece, &stage);
    if (!status) status = aether_mpi_await_(&bytes, NULL, stream);

    aether_mpi_facts_ facts = {{(uint64_t)root, info.size}, 0};
    status = aether_mpi_agree_(name, comm, status, &facts);
    if (!status) {
        for (size_t start = 0; start < info.size; start += piece) {
            const int count = (int)aether_mpi_min_(piece, info.size - start);
            char* const here = (char*)info.data + start;
            if (!status && stage.data && rank == root)
                status = aether_mpi_copy_(stage.data, AETHER_PINNED, here, info.device, count, stream);
            const int code = MPI_Bcast(stage.data ? stage.data : here, count, MPI_BYTE, root, comm);
            if (!status) status = aether_mpi_check_(name, code);
            if (!status && stage.data && rank != root)
                status = aether_mpi_copy_(here, info.device, stage.data, AETHER_PINNED, count, stream);
        }
        status = aether_mpi_agree_(name, comm, status, NULL);
    }
    aether_chunk_free(stage.chunk);
    return status;
}
// NOLINTEND(modernize-*)

#if defined(__cplusplus) && __cplusplus >= 202002L
#include "aether/residency/Mpi.h"
#endif

#endif
