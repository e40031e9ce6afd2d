// Sharing a host loop among the program's OpenMP threads.
//
// Waking them takes microseconds, and a sample may cost anything from a nanosecond up. So a long loop is always shared,
// and a short one if its body has been slow: now and then, the calling thread times its own part.
#pragma once

#include "aether/layout/Extents.h"

#include <exception>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace aether::detail {

// What one thread knows of one loop.
struct Pace {
    float secondsForSample = 0;
    uint32_t runs = 0;
};

// A part of a loop, without its type, so that every part runs the same machine code and rounds alike.
struct Work {
    void (*run)(const void* loop, offset_t first, offset_t end);
    const void* loop;
};

#ifdef _OPENMP
inline namespace with_threads {

inline void runTimed(Work work, offset_t first, offset_t end, Pace& pace)
{
    const double start = omp_get_wtime();
    work.run(work.loop, first, end);
    pace.secondsForSample = static_cast<float>((omp_get_wtime() - start) / static_cast<double>(end - first));
}

// Each thread takes an even share of the pieces of `step` samples. Of several exceptions, that of the earliest
// samples is thrown.
[[gnu::noinline]] inline void runOnTeam(Work work, offset_t first, offset_t end, size_t step, Pace* paceToTake)
{
    const size_t pieces = (static_cast<size_t>(end - first) - 1) / step + 1;
    std::exception_ptr failure;
    size_t failedThread = dyn;
#pragma omp parallel
    {
        const auto threads = static_cast<size_t>(omp_get_num_threads());
        const auto thread = static_cast<size_t>(omp_get_thread_num());
        const auto startOf = [&](size_t who) {
            const size_t piece = (pieces * who + threads - 1) / threads;
            return piece < pieces ? static_cast<offset_t>(static_cast<size_t>(first) + piece * step) : end;
        };
        try {
            if (thread == 0 && paceToTake != nullptr)
                runTimed(work, first, startOf(1), *paceToTake);
            else
                work.run(work.loop, startOf(thread), startOf(thread + 1));
        } catch (...) {
#pragma omp critical(aether_loop_failure)
            if (thread < failedThread) {
                failure = std::current_exception();
                failedThread = thread;
            }
        }
    }
    if (failure) std::rethrow_exception(failure);
}

// Runs the samples of a range that is not empty, in parts that start at multiples of `step` from its first. Within a
// parallel region the calling thread runs them all.
inline void runShared(Work work, offset_t first, offset_t end, size_t step, Pace& pace)
{
    constexpr size_t kAlwaysShared = 32768;
    constexpr float kSecondsWorthSharing = 10e-6F;
    constexpr uint32_t kRunsForTiming = 64;

    const auto count = static_cast<size_t>(end - first);
    const bool isLong =
        count >= kAlwaysShared || static_cast<float>(count) * pace.secondsForSample > kSecondsWorthSharing;
    // The first run finds the caches cold, so the second is timed too.
    const bool isTimed = pace.runs == 1 || pace.runs % kRunsForTiming == 0;
    ++pace.runs;
    if (isLong && count > step && omp_in_parallel() == 0)
        runOnTeam(work, first, end, step, isTimed ? &pace : nullptr);
    else if (isTimed)
        runTimed(work, first, end, pace);
    else
        work.run(work.loop, first, end);
}

} // namespace with_threads
#else
inline void runShared(Work work, offset_t first, offset_t end, size_t /*step*/, Pace& /*pace*/)
{
    work.run(work.loop, first, end);
}
#endif

// `Loop::run(first, end)` does a part.
template <class Loop> void runOnHost(const Loop& loop, offset_t first, offset_t end, size_t step)
{
    static thread_local Pace pace;
    const auto run = [](const void* erased, offset_t from, offset_t to) {
        static_cast<const Loop*>(erased)->run(from, to);
    };
    detail::runShared({run, &loop}, first, end, step, pace);
}

} // namespace aether::detail
