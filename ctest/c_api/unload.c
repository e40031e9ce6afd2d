// After dlclose, the library's threads and the deleters of its exports still work. Usage: unload LIBRARY
#include <aether/c_api.h>
#include <aether/dtype/dlpack.h>

#include <dlfcn.h>
#include <stdlib.h>

#define CALL(name, ...) ((__extension__(__typeof__(&(name))) dlsym(library, #name))(__VA_ARGS__))

int main(int argc, char** argv)
{
    enum { COUNT = 16 << 20 };
    for (int round = 0; round < 3 && argc == 2; ++round) {
        void* library = dlopen(argv[1], RTLD_NOW);
        aether_view view;
        aether_buffer* buffer = NULL;
        struct DLManagedTensorVersioned* tensor = NULL;
        if (library == NULL) return 1;
        char* bytes = malloc(COUNT);
        if (CALL(aether_view_make, bytes, AETHER_U8, AETHER_CPU, 1, (int64_t[]){COUNT}, NULL, &view) ||
            CALL(aether_view_fill, &view, "x", 1, NULL, AETHER_BLOCKING) ||
            CALL(aether_buffer_from_view, &view, AETHER_ACCESS_READ_WRITE, NULL, free, bytes, &buffer) ||
            CALL(aether_buffer_to_dlpack, buffer, NULL, &tensor))
            abort();
        CALL(aether_buffer_free, buffer);
        if (dlclose(library) != 0 || ((char*)tensor->dl_tensor.data)[COUNT - 1] != 'x') abort();
        tensor->deleter(tensor);
    }
    return argc == 2 ? 0 : 2;
}
