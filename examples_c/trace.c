// Turns the library's jobs into a profiler's ranges. With NVTX's header at hand, Nsight Systems shows them.
#include <aether/c_api.h>

#include <stdio.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) printf("begin %s\n", name)
#define nvtxRangePop() puts("end")
#endif

static void begin(void* total, const aether_span* span)
{
    nvtxRangePushA(span->operation);
    *(size_t*)total += span->bytes;
}

static void end(void* total, const aether_span* span)
{
    (void)total;
    (void)span;
    nvtxRangePop();
}

int main(void)
{
    size_t total = 0;
    aether_set_tracer(&(aether_tracer){.begin = begin, .end = end, .context = &total});

    aether_chunk* chunk = NULL;
    if (aether_chunk_allocate(AETHER_CPU, 4096, 64, NULL, AETHER_BLOCKING, &chunk) ||
        aether_chunk_fill(chunk, "x", 1, NULL, AETHER_BLOCKING))
        puts(aether_last_error());
    aether_chunk_free(chunk);
    aether_set_tracer(NULL);
    return total == 4096 ? 0 : 1;
}
