// Chunks: allocate, fill, copy, and hand memory of your own to the library.
#include <aether/c_api.h>

#include <stdio.h>
#include <stdlib.h>

static void check(aether_status status)
{
    if (status == AETHER_OK) return;
    fprintf(stderr, "%s\n", aether_last_error());
    exit(1);
}

int main(void)
{
    enum { COUNT = 1000 };
    const double value = 2.5;
    aether_chunk* ours = NULL;
    check(aether_chunk_allocate(AETHER_CPU, COUNT * sizeof value, AETHER_DEFAULT_ALIGNMENT, NULL, AETHER_BLOCKING,
                                &ours));
    check(aether_chunk_fill(ours, &value, sizeof value, NULL, AETHER_BLOCKING));

    // The library calls free(numbers) when the chunk goes.
    double* numbers = malloc(COUNT * sizeof value);
    aether_chunk* adopted = NULL;
    check(aether_chunk_adopt(numbers, COUNT * sizeof value, AETHER_CPU, sizeof value, free, numbers, &adopted));
    check(aether_chunk_copy(adopted, ours, NULL, AETHER_BLOCKING));
    const bool copied = numbers[COUNT - 1] == value;

    // A refusal says what was wrong, and changes nothing.
    const bool refused = aether_chunk_fill(ours, "abc", 3, NULL, AETHER_BLOCKING) != AETHER_OK;
    puts(aether_last_error());

    char text[200];
    aether_memory_stats stats;
    aether_chunk_format(ours, text, sizeof text);
    puts(text);
    check(aether_memory_get_stats(AETHER_CPU, &stats));
    aether_memory_stats_format(&stats, text, sizeof text);
    puts(text);

    aether_chunk_free(adopted);
    aether_chunk_free(ours);
    return copied && refused ? 0 : 1;
}
