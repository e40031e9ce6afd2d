// Watches and breaks the process's allocators, by standing in front of the C library's.
#pragma once

namespace heap {

// Makes the `nth` allocation of data or scratch memory from now fail, and its retry after the cache is trimmed; 0 makes
// none. Returns whether an earlier request was still waiting. The library's cache must be off: it then takes such
// memory from posix_memalign and mmap alone.
bool failAllocation(long nth);

// The calls of malloc and its kin that this thread has made.
long allocations();

} // namespace heap
