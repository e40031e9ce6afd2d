#include "heap.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>

namespace {

thread_local long untilFailure = 0, calls = 0;
thread_local bool failRetry = false;

// The simulated driver maps its own memory, which is not ours to fail.
bool shouldFail(void* caller)
{
    Dl_info where;
    if (untilFailure == 0 && !failRetry) return false;
    if (dladdr(caller, &where) == 0 || std::strstr(where.dli_fname, "libaether") == nullptr) return false;
    if (failRetry) return failRetry = false, true;
    return failRetry = --untilFailure == 0;
}

} // namespace

bool heap::failAllocation(long nth)
{
    const bool waiting = untilFailure > 0;
    untilFailure = nth;
    failRetry = false;
    return waiting;
}

long heap::allocations() { return calls; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
extern "C" int posix_memalign(void** out, size_t alignment, size_t size) noexcept
{
    ++calls;
    *out = shouldFail(__builtin_return_address(0)) ? nullptr : memalign(alignment, size);
    return *out != nullptr ? 0 : ENOMEM;
}

extern "C" void* mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) noexcept
{
    const bool holdsData = protection != PROT_NONE;
    if (holdsData && shouldFail(__builtin_return_address(0))) return MAP_FAILED;
    return mmap64(address, size, protection, flags, file, offset);
}

// AddressSanitizer has its own.
#ifndef AETHER_SANITIZED
extern "C" void* __libc_malloc(size_t);
extern "C" void* __libc_calloc(size_t, size_t);
extern "C" void* __libc_realloc(void*, size_t);

extern "C" void* malloc(size_t size) noexcept { return ++calls, __libc_malloc(size); }
extern "C" void* calloc(size_t count, size_t size) noexcept { return ++calls, __libc_calloc(count, size); }
extern "C" void* realloc(void* old, size_t size) noexcept { return ++calls, __libc_realloc(old, size); }
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
