// With no usable driver, CUDA requests fail clearly and host features go on. Usage: no_gpu FRAGMENT
#include <aether/c_api.h>

#include <stdio.h>
#include <string.h>

int main(int argc, char** argv)
{
    aether_chunk* chunk = NULL;
    if (aether_chunk_allocate(AETHER_CUDA(0), 8, 8, NULL, AETHER_BLOCKING, &chunk) == AETHER_OK) {
        puts("skipped: this machine has a GPU");
        return 77;
    }
    puts(aether_last_error());
    if (argc != 2 || !strstr(aether_last_error(), "no CUDA backend") || !strstr(aether_last_error(), argv[1])) return 1;

    char text[] = "..";
    if (aether_chunk_borrow(text, 2, AETHER_PINNED, 1, &chunk) ||
        aether_chunk_fill(chunk, "x", 1, NULL, AETHER_BLOCKING))
        return 1;
    aether_chunk_free(chunk);
    return strcmp(text, "xx") == 0 && !aether_stream_is_capturing(NULL) ? 0 : 1;
}
