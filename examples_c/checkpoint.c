// Saves a batch, and resumes from it in another dtype. Usage: checkpoint [FILE]
#include <aether/hdf5.h>

#include <stdio.h>
#include <stdlib.h>

enum { STARS = 1000 };

static void check(aether_status status)
{
    if (status == AETHER_OK) return;
    puts(aether_last_error());
    exit(1);
}

static void save(const char* path)
{
    aether_batch* stars = NULL;
    aether_view mass;
    check(aether_batch_create(&(aether_field){.name = "mass", .item = {.dtype = AETHER_F32}}, 1, AETHER_CPU, &stars));
    check(aether_batch_resize(stars, STARS, NULL, AETHER_BLOCKING));
    check(aether_batch_view(stars, "mass", &mass));
    for (int star = 0; star < STARS; ++star) ((float*)mass.data)[star] = 0.5F * (float)star;

    const int64_t step = 100;
    const aether_attribute attributes[] = {{.name = "step", .item = {.dtype = AETHER_I64}, .data = &step},
                                           {.name = "title", .text = "a cluster"}};
    const aether_section section = {"stars", stars, attributes, 2};
    check(aether_hdf5_save(NULL, path, &section, 1, NULL, AETHER_BLOCKING));
    aether_batch_free(stars);
}

static bool resume(const char* path)
{
    aether_batch* stars = NULL;
    aether_checkpoint* file = NULL;
    int64_t step = 0;
    check(aether_batch_create(&(aether_field){.name = "mass", .item = {.dtype = AETHER_F64}}, 1, AETHER_CPU, &stars));
    check(aether_hdf5_open(NULL, path, &file));
    check(aether_checkpoint_read_numbers(file, "stars", "step", AETHER_I64, 1, &step));
    check(aether_checkpoint_load(file, "stars", stars, NULL, 0, NULL, AETHER_BLOCKING));
    aether_checkpoint_free(file);

    aether_view mass;
    check(aether_batch_view(stars, "mass", &mass));
    const bool is_right = step == 100 && mass.shape[0] == STARS && ((const double*)mass.data)[7] == 3.5;
    aether_batch_free(stars);
    return is_right;
}

int main(int argc, char** argv)
{
    const char* const path = argc > 1 ? argv[1] : "stars.h5";
    save(path);
    return resume(path) ? 0 : 1;
}
