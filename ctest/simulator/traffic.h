// Counts what kernels ask of memory, as a GPU would serve it. This is a model: it knows nothing of caches or of time.
#pragma once

#include <cstddef>

namespace sim::traffic {

extern bool counting;

// One thread's part in its next request. Those of a warp's threads with the same number make up one request.
void note(unsigned thread, bool shared, bool writes, const char* address, std::size_t bytes, bool active);

// All threads of the block have reached a barrier, or their end.
void endPhase();

} // namespace sim::traffic
