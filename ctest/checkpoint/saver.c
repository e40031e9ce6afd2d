// The program that crash_test.py kills, and whose disk it fills.
//
//   saver save FILE STEP TIMES   saves so many checkpoints, from this step on; each value is its step
//   saver load FILE              prints the step, if all values agree with it
#include <aether/hdf5.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SAMPLES = 700000 };

static long setting(const char* name)
{
    const char* const value = getenv(name);
    return value != NULL ? strtol(value, NULL, 10) : LONG_MAX;
}

// The disk has DISK_BYTES for each file. Like the least helpful file systems, it sets no room aside, and needs room to
// overwrite too.
static long room_for(int file)
{
    struct stat status;
    fstat(file, &status);
    return setting("DISK_BYTES") - 512 * status.st_blocks;
}

static int fail(int cause)
{
    errno = cause;
    return -1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t pwrite(int file, const void* data, size_t bytes, off_t at)
{
    const long room = room_for(file);
    return room <= 0 ? fail(ENOSPC) : syscall(SYS_pwrite64, file, data, (long)bytes < room ? (long)bytes : room, at);
}
ssize_t pwrite64(int file, const void* data, size_t bytes, off64_t at) { return pwrite(file, data, bytes, at); }

int posix_fallocate(int file, off_t at, off_t bytes)
{
    (void)at;
    return bytes > room_for(file) ? ENOSPC : 0;
}

int fallocate(int file, int mode, off_t at, off_t bytes)
{
    return setting("DISK_BYTES") < LONG_MAX ? fail(EOPNOTSUPP) : (int)syscall(SYS_fallocate, file, mode, at, bytes);
}

// It takes DISK_SYNCS syncs, and fails the later ones, as a file server does that is full.
int fsync(int file)
{
    static long syncs = 0;
    return syncs++ >= setting("DISK_SYNCS") ? fail(ENOSPC) : (int)syscall(SYS_fsync, file);
}
int fdatasync(int file) { return fsync(file); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static void check(aether_status status)
{
    if (status == AETHER_OK) return;
    printf("%s\n", aether_last_error());
    exit(1);
}

static void save(aether_batch* batch, const char* path, int64_t step)
{
    aether_view values;
    check(aether_batch_resize(batch, SAMPLES, NULL, 0));
    check(aether_batch_view(batch, "value", &values));
    for (size_t k = 0; k < SAMPLES; ++k) ((int64_t*)values.data)[k] = step;
    const aether_attribute attribute = {.name = "step", .item = {.dtype = AETHER_I64}, .data = &step};
    check(aether_hdf5_save(NULL, path, &(aether_section){"state", batch, &attribute, 1}, 1, NULL, 0));
}

static void load(aether_batch* batch, const char* path)
{
    aether_checkpoint* file = NULL;
    aether_view values;
    int64_t step = 0;
    check(aether_hdf5_open(NULL, path, &file));
    check(aether_checkpoint_read_numbers(file, "state", "step", AETHER_I64, 1, &step));
    check(aether_checkpoint_load(file, "state", batch, NULL, 0, NULL, 0));
    check(aether_batch_view(batch, "value", &values));
    size_t agreeing = 0;
    for (int64_t k = 0; k < values.shape[0]; ++k) agreeing += ((const int64_t*)values.data)[k] == step;
    if (agreeing == SAMPLES) printf("%ld\n", (long)step);
    aether_checkpoint_free(file);
}

int main(int argc, char** argv)
{
    aether_batch* batch = NULL;
    check(aether_batch_create(&(aether_field){.name = "value", .item = {.dtype = AETHER_I64}}, 1, AETHER_CPU, &batch));
    if (argc == 3) load(batch, argv[2]);
    if (argc == 5) {
        const long first = strtol(argv[3], NULL, 10);
        const long end = first + strtol(argv[4], NULL, 10);
        for (long step = first; step < end; ++step) save(batch, argv[2], step);
    }
    aether_batch_free(batch);
    return 0;
}
