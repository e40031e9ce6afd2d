// Counts the instructions of kernels, and what they ask of memory as a GPU would serve it. This is a model: it knows
// nothing of caches or of time. Only one warp runs at a time, and nothing is counted outside a measurement.
#pragma once

#include "report.h"

#include <array>
#include <cstddef>

namespace sim::traffic {

constexpr std::size_t kWarp = 32;

// A warp's load or store.
struct Request {
    bool shared;
    bool writes;
    std::size_t bytes;
    // Null for a thread that takes no part.
    const std::array<char*, kWarp>& addresses;
};

void noteRequest(const Request& request);
void noteAtomic();
void noteInstruction();

// The warp needs what it has loaded: it starts a loop again, reaches a barrier, or ends.
void noteWait();

// All threads of the block have reached a barrier, or their end.
void endPhase();

} // namespace sim::traffic
