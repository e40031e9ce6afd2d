// Timing, shared by the benchmarks.
#pragma once

#include <aether/c_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace bench {

inline void check(aether_status status)
{
    if (status == AETHER_OK) return;
    std::fprintf(stderr, "%s\n", aether_last_error());
    std::exit(1);
}

inline void verify(bool right, const char* name)
{
    if (right) return;
    std::fprintf(stderr, "%s: wrong result\n", name);
    std::exit(1);
}

// Seconds for one call: the best of five batches, each of at least two milliseconds, after a first call that warms up.
template <class Body> double seconds(const Body& body)
{
    const auto batch = [&](long calls) {
        const auto start = std::chrono::steady_clock::now();
        for (long call = 0; call < calls; ++call) {
            body();
            asm volatile("" : : : "memory");
        }
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    body();
    long calls = 1;
    double best = batch(calls);
    while (best < 2e-3) best = batch(calls *= 2);
    for (int round = 1; round < 5; ++round) best = std::min(best, batch(calls));
    return best / static_cast<double>(calls);
}

} // namespace bench
