// Partitions: split a batch over every GPU, or over the CPU if there is none, work on each part, and gather.
#include <aether/c_api.h>

#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 100, PARTS = 3 };

static void check(aether_status status)
{
    if (status == AETHER_OK) return;
    fprintf(stderr, "%s\n", aether_last_error());
    exit(1);
}

int main(void)
{
    int32_t gpus = 0;
    if (aether_cuda_device_count(&gpus) != AETHER_OK) printf("using the CPU: %s\n", aether_last_error_cause());
    aether_device devices[PARTS];
    for (int part = 0; part < PARTS; ++part) devices[part] = gpus > 0 ? AETHER_CUDA(part % gpus) : AETHER_CPU;

    int32_t pairs[SAMPLES][2];
    for (int i = 0; i < SAMPLES; ++i) pairs[i][0] = i, pairs[i][1] = -i;
    aether_view whole; // components first, samples last
    check(aether_view_make(pairs, AETHER_I32, AETHER_CPU, 2, (int64_t[]){2, SAMPLES}, (int64_t[]){1, 2}, &whole));

    const aether_item item = {.dtype = AETHER_I32, .rank = 1, .shape = {2}};
    aether_partition* partition = NULL;
    check(aether_partition_create(&item, SAMPLES, devices, PARTS, 8, NULL, AETHER_BLOCKING, &partition));
    check(aether_partition_scatter(partition, &whole, NULL, AETHER_BLOCKING));
    for (int part = 0; part < PARTS; ++part) {
        aether_view block;
        check(aether_partition_view(partition, part, &block));
        const aether_scalar factor = {.integer = part + 1};
        check(aether_view_eval(&block, AETHER_OP_SCALE, &block, NULL, factor, NULL, AETHER_BLOCKING));
        printf("part %d has %lld samples\n", part, (long long)block.shape[1]);
    }
    check(aether_partition_gather(partition, &whole, NULL, AETHER_BLOCKING));
    aether_partition_free(partition);
    return pairs[39][0] == 39 && pairs[40][0] == 80 && pairs[99][1] == -297 ? 0 : 1;
}
