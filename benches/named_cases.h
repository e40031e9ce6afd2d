// Choosing, timing and checking the cases that compare.py runs. It uses nothing of either library.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

inline std::vector<std::string> filters;

inline void escape(const void* p) { asm volatile("" : : "g"(p) : "memory"); }

inline bool wanted(const std::string& name)
{
    return filters.empty() || std::ranges::any_of(filters, [&](auto& f) { return name.find(f) != name.npos; });
}

inline void check(bool ok, const std::string& name)
{
    if (ok) return;
    std::fprintf(stderr, "%s: wrong result\n", name.c_str());
    std::exit(1);
}

template <class F> void measure(const std::string& name, F&& body)
{
    auto batch = [&](std::size_t calls) {
        const auto start = std::chrono::steady_clock::now();
        for (std::size_t i = 0; i < calls; ++i) body();
        return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
    };
    body();
    std::size_t calls = 1;
    while (batch(calls) < 5e6) calls *= 2;
    std::vector<double> times(5);
    for (double& time : times) time = batch(calls) / calls;
    std::printf("%s %.1f\n", name.c_str(), std::ranges::min(times));
    std::fflush(stdout);
}
