// The packet functions behind plain pointers, so that their tests are compiled once for all instruction sets.
#pragma once

#include <cstddef>
#include <vector>

// Applies a function to arrays, whose length is a multiple of 16. A function of one operand ignores `y`.
using Loop = void (*)(const double* x, const double* y, double* out, size_t count);

struct PacketFunction {
    const char* name;
    // At the preferred width first, and then at others.
    std::vector<Loop> widths;
    // A scalar loop over its namesake under AETHER_HOST_VECTOR_MATH, or null.
    Loop scalarLoop;
};

const std::vector<PacketFunction>& packetFunctions();
bool targetHasFma();
