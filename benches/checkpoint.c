// Saves or loads, for checkpoint.py. It prints the least seconds, and the most memory that a process had beyond its
// batch. Usage: checkpoint_bench save|load FILE SAMPLES
#include <aether/hdf5.h>
#include <aether/mpi.h>

#include <float.h>
#include <sys/resource.h>

enum { TRIES = 3, COLUMNS = 4, SAMPLE_BYTES = 24 + 12 + 4 + 1 };

static void check(aether_status status)
{
    if (status == AETHER_OK) return;
    puts(aether_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static aether_view column(aether_batch* batch, const char* name)
{
    aether_view view;
    check(aether_batch_view(batch, name, &view));
    return view;
}

// Every value is its sample's number, as far as its dtype allows.
static void fill(aether_batch* batch, const aether_field* fields, size_t first, size_t count)
{
    check(aether_batch_resize(batch, count, NULL, 0));
    const aether_view id = column(batch, "id");
    for (size_t k = 0; k < count; ++k) ((int32_t*)id.data)[k] = (int32_t)(first + k);
    for (int index = 0; index < COLUMNS; ++index) {
        const aether_view values = column(batch, fields[index].name);
        aether_view ids;
        check(aether_view_broadcast(&id, values.rank, values.shape, &ids));
        check(aether_view_copy(&values, &ids, NULL, 0));
    }
}

static void load(const aether_group* group, const char* path, aether_batch* batch)
{
    aether_checkpoint* file = NULL;
    check(aether_hdf5_open(group, path, &file));
    check(aether_checkpoint_load(file, "atoms", batch, NULL, 0, NULL, 0));
    aether_checkpoint_free(file);
}

int main(int argc, char** argv)
{
    MPI_Init(&argc, &argv);
    const aether_field fields[COLUMNS] = {{.name = "position", .item = {AETHER_F64, 1, {3}, 0}},
                                          {.name = "velocity", .item = {AETHER_F32, 1, {3}, 0}},
                                          {.name = "id", .item = {.dtype = AETHER_I32}},
                                          {.name = "kind", .item = {.dtype = AETHER_U8}}};
    aether_group* group = NULL;
    aether_group_info members;
    aether_batch* batch = NULL;
    check(aether_mpi_group_create(MPI_COMM_WORLD, 0, &group));
    check(aether_group_get_info(group, &members));
    check(aether_batch_create(fields, COLUMNS, AETHER_CPU, &batch));
    const bool saves = strcmp(argv[1], "save") == 0;
    const size_t total = strtoull(argv[3], NULL, 10);
    const size_t first = total * members.rank / members.size;
    const size_t count = total * (members.rank + 1) / members.size - first;
    if (saves) fill(batch, fields, first, count);

    double seconds = DBL_MAX;
    for (int turn = 0; turn < TRIES; ++turn) {
        if (!saves) {
            aether_batch_free(batch);
            aether_memory_trim();
            check(aether_batch_create(fields, COLUMNS, AETHER_CPU, &batch));
        }
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        if (saves)
            check(aether_hdf5_save(group, argv[2], &(aether_section){"atoms", batch, NULL, 0}, 1, NULL, 0));
        else
            load(group, argv[2], batch);
        const double taken = MPI_Wtime() - start;
        if (taken < seconds) seconds = taken;
    }

    const aether_view position = column(batch, "position");
    size_t right = 0;
    for (int64_t k = 0; k < position.shape[1]; ++k) right += ((double*)position.data)[k] == (double)(first + k);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    double beyond = (1024.0 * (double)usage.ru_maxrss - (double)count * SAMPLE_BYTES) / (1 << 20);
    MPI_Allreduce(MPI_IN_PLACE, &beyond, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (members.rank == 0) printf("%.6f %.1f\n", seconds, beyond);
    aether_batch_free(batch);
    aether_group_free(group);
    MPI_Finalize();
    return right == count ? 0 : 1;
}
