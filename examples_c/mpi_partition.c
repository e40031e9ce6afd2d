// Splits interleaved points over MPI processes, scales each block, and gathers them. Run it with mpirun.
#include <aether/mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 100003, ROOT = 0 };

static void check(aether_status status)
{
    if (status == AETHER_OK) return;
    fprintf(stderr, "%s\n", aether_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char** argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    // Only the root has the whole array: x y z, x y z, ...
    double* points = NULL;
    aether_view whole = {0};
    if (rank == ROOT) {
        points = malloc(sizeof(double[SAMPLES][3]));
        check(aether_view_make(points, AETHER_F64, AETHER_CPU, 2, (int64_t[]){3, SAMPLES}, (int64_t[]){1, 3}, &whole));
        for (int k = 0; points != NULL && k < 3 * SAMPLES; ++k) points[k] = k;
    }

    // AETHER_CUDA(id) in place of AETHER_CPU puts this process's block on a GPU.
    const aether_item item = {.dtype = AETHER_F64, .rank = 1, .shape = {3}};
    aether_mpi_partition* partition = NULL;
    check(aether_mpi_partition_create(MPI_COMM_WORLD, &item, SAMPLES, 32, AETHER_CPU, 0, &partition));
    check(aether_mpi_partition_scatter(partition, &whole, ROOT, NULL));

    aether_view block;
    aether_part_range range = {0};
    const aether_scalar factor = {.integer = rank + 2};
    check(aether_mpi_partition_view(partition, &block));
    check(aether_mpi_partition_locate(partition, &range));
    check(aether_view_eval(&block, AETHER_OP_SCALE, &block, NULL, factor, NULL, AETHER_BLOCKING));
    check(aether_mpi_partition_gather(partition, &whole, ROOT, NULL));
    aether_mpi_partition_free(partition);

    size_t wrong = 0;
    for (size_t k = 0; points != NULL && range.pitch > 0 && k < (size_t)3 * SAMPLES; ++k) {
        const size_t owner = k / 3 / range.pitch;
        wrong += points[k] != (double)(k * (owner + 2));
    }
    if (rank == ROOT) printf("%zu wrong values\n", wrong);
    free(points);
    MPI_Finalize();
    return wrong == 0 ? 0 : 1;
}
