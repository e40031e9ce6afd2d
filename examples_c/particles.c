// The main job: take interleaved particles from another library, lay them out as a struct of arrays, split them over
// four parts, advance each, gather, and hand the result back. Usage: particles [COUNT]
#include <aether/c_api.h>
#include <aether/dtype/dlpack.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COMPONENTS = 6, PARTS = 4, ROUNDS = 4 }; // x y z vx vy vz
static const float kStep = 0.25F;

static void check(aether_status status)
{
    if (status == AETHER_OK) return;
    fprintf(stderr, "%s\n", aether_last_error());
    exit(1);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// The time since `*start`, kept in `*best` if it is the shortest so far.
static void lap(double* start, double* best)
{
    const double end = now();
    if (*best == 0 || end - *start < *best) *best = end - *start;
    *start = end;
}

static float initial(int64_t particle, int64_t component) { return (float)((particle * 7 + component * 13) % 1024); }

// What the other library would do: a tensor of shape (count, 6) in one block, which its deleter frees.
struct foreign_particles {
    struct DLManagedTensorVersioned managed;
    int64_t shape[2];
    float values[];
};

static void delete_particles(struct DLManagedTensorVersioned* managed) { free(managed); }

static struct DLManagedTensorVersioned* produce(int64_t count)
{
    struct foreign_particles* made = malloc(sizeof *made + (size_t)count * COMPONENTS * sizeof(float));
    if (made == NULL) exit(1);
    made->shape[0] = count, made->shape[1] = COMPONENTS;
    for (int64_t i = 0; i < count * COMPONENTS; ++i) made->values[i] = initial(i / COMPONENTS, i % COMPONENTS);
    const DLTensor tensor = {made->values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, made->shape, NULL, 0};
    made->managed = (struct DLManagedTensorVersioned){{1, 0}, NULL, delete_particles, 0, tensor};
    return &made->managed;
}

static bool consume(struct DLManagedTensorVersioned* managed)
{
    const DLTensor* tensor = &managed->dl_tensor;
    bool right = tensor->ndim == 2 && tensor->shape[0] == COMPONENTS;
    for (int64_t c = 0; right && c < COMPONENTS; ++c)
        for (int64_t i = 0; right && i < tensor->shape[1]; ++i)
            right = ((const float*)tensor->data)[c * tensor->strides[0] + i * tensor->strides[1]] ==
                    initial(i, c) + (c < 3 ? kStep * initial(i, c + 3) : 0);
    managed->deleter(managed);
    return right;
}

static void advance(const aether_partition* partition, size_t part)
{
    aether_view block, position, velocity;
    check(aether_partition_view(partition, part, &block));
    check(aether_view_slice(&block, 0, 0, 3, 1, &position));
    check(aether_view_slice(&block, 0, 3, 3, 1, &velocity));
    const aether_scalar step = {.real = kStep};
    check(aether_view_eval(&position, AETHER_OP_ADD_SCALED, &position, &velocity, step, NULL, AETHER_BLOCKING));
}

int main(int argc, char** argv)
{
    const int64_t count = argc > 1 ? strtoll(argv[1], NULL, 10) : 4000000;
    if (count < 1 || count > INT32_MAX) return fprintf(stderr, "usage: particles [COUNT from 1 to 2^31-1]\n"), 2;
    const size_t bytes = (size_t)count * COMPONENTS * sizeof(float);

    aether_buffer* imported = NULL;
    aether_buffer_info input;
    aether_view interleaved, planes;
    check(aether_buffer_from_dlpack(produce(count), "example", NULL, &imported));
    check(aether_buffer_get_info(imported, &input));
    check(aether_view_permute(&input.view, 2, (int32_t[]){1, 0}, &interleaved));

    const aether_item item = {.dtype = AETHER_F32, .rank = 1, .shape = {COMPONENTS}};
    const aether_device devices[PARTS] = {AETHER_CPU, AETHER_CPU, AETHER_CPU, AETHER_CPU};
    aether_array* array = NULL;
    aether_partition* partition = NULL;
    check(aether_array_create(&item, (size_t)count, AETHER_CPU, &array));
    check(aether_array_view(array, AETHER_SIDE_HOST, &planes));
    check(aether_partition_create(&item, (size_t)count, devices, PARTS, 32, NULL, AETHER_BLOCKING, &partition));

    // Every round starts again from the input. The first also pays for touching new memory.
    double seconds[5] = {0};
    for (int round = 0; round < ROUNDS; ++round) {
        double start = now();
        memcpy(planes.data, interleaved.data, bytes);
        lap(&start, &seconds[0]);
        check(aether_view_copy(&planes, &interleaved, NULL, AETHER_BLOCKING));
        lap(&start, &seconds[1]);
        check(aether_partition_scatter(partition, &planes, NULL, AETHER_BLOCKING));
        lap(&start, &seconds[2]);
        for (size_t part = 0; part < PARTS; ++part) advance(partition, part);
        lap(&start, &seconds[3]);
        check(aether_partition_gather(partition, &planes, NULL, AETHER_BLOCKING));
        lap(&start, &seconds[4]);
    }

    aether_buffer* result = NULL;
    struct DLManagedTensorVersioned* exported = NULL;
    check(aether_buffer_from_array(array, AETHER_SIDE_HOST, &result));
    check(aether_buffer_to_dlpack(result, NULL, &exported));
    aether_buffer_free(result);
    aether_buffer_free(imported);
    aether_partition_free(partition);
    aether_array_free(array); // the export keeps the memory alive
    if (!consume(exported)) return fprintf(stderr, "wrong result\n"), 1;

    printf("aether %s: %lld particles, %.0f MB, %s, %zu threads\n", aether_version(), (long long)count,
           1e-6 * (double)bytes, aether_vector_tier(), aether_thread_count());
    const char* const names[] = {"memcpy (1 thread)", "to struct of arrays", "scatter", "advance", "gather"};
    const double passes[] = {2, 2, 2, 1.5, 2}; // bytes read plus written, per byte of data
    for (int step = 0; step < 5; ++step) {
        const double rate = passes[step] * (double)bytes / seconds[step];
        printf("  %-20s %6.1f GB/s  %4.2fx memcpy\n", names[step], 1e-9 * rate,
               rate * seconds[0] / (2.0 * (double)bytes));
    }
    puts("import and export copied nothing; the result is verified");
    return 0;
}
