// A plug-in whose constructor waits for a thread that uses the library, while dlopen holds the loader's lock.
#include <aether/c_api.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void* work(void* unused)
{
    enum { COUNT = 16 << 20 };
    aether_chunk* large = NULL;
    aether_chunk* small = NULL;
    if (aether_set_thread_count(2) || aether_chunk_allocate(AETHER_CPU, COUNT, 8, NULL, 0, &large) ||
        aether_chunk_allocate(AETHER_CPU, 8, 8, NULL, 0, &small) || aether_chunk_fill(large, "xy", 2, NULL, 0))
        abort();
    if (aether_chunk_copy(large, small, NULL, 0) == AETHER_OK) abort();
    aether_chunk_free(large);
    aether_chunk_free(small);
    return unused;
}

__attribute__((constructor)) static void load(void)
{
    pthread_t thread;
    alarm(60);
    // A runtime that comes after the library, as in Python.
    dlopen("libgomp.so.1", RTLD_NOW);
    if (pthread_create(&thread, NULL, work, NULL) != 0 || pthread_join(thread, NULL) != 0) abort();
}
