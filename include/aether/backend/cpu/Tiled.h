// Loops that give a body one PacketIndex at a time: full packets counted from `begin`, then at most one tail.
//
// Threads are the program's own OpenMP. Inside a parallel region, packetFor and packetBatchedFor share the range among
// the team whatever `parallel` says: every thread must make the call, and there is no barrier after it.
#pragma once

#include "aether/backend/cpu/packet/Assign.h"

#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace aether {

inline constexpr size_t DEFAULT_TILE_SIZE = 256, CACHE_LINE_BYTES = 64, MIN_TILE_SAMPLES = 64, MAX_TILE_SAMPLES = 4096;
inline constexpr double L2_WORKING_SET_FRACTION = 0.5;

namespace detail {

inline size_t l2Bytes()
{
#ifdef _SC_LEVEL2_CACHE_SIZE
    static const long reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (reported > 0) return static_cast<size_t>(reported);
#endif
    return size_t{1} << 20;
}

// The size of the enclosing OpenMP team, or 0 outside one.
inline size_t teamSize()
{
#ifdef _OPENMP
    if (omp_in_parallel() != 0) return static_cast<size_t>(omp_get_num_threads());
#endif
    return 0;
}

// Calls `run(first, last)` with this thread's share of the pieces of `step` samples that make up [begin, end).
template <class F>
void share(size_t begin, size_t end, [[maybe_unused]] size_t step, [[maybe_unused]] bool parallel, const F& run)
{
    if (begin >= end) return;
#ifdef _OPENMP
    const auto runShare = [&] {
        const auto threads = static_cast<size_t>(omp_get_num_threads()),
                   thread = static_cast<size_t>(omp_get_thread_num());
        const size_t pieces = (end - begin - 1) / step + 1, each = pieces / threads, extra = pieces % threads;
        const auto start = [&](size_t who) {
            const size_t piece = who * each + (who < extra ? who : extra);
            return piece < pieces ? begin + piece * step : end;
        };
        run(start(thread), start(thread + 1));
    };
    if (teamSize() > 0) return runShare();
    if (parallel) {
#pragma omp parallel
        runShare();
        return;
    }
#endif
    run(begin, end);
}

} // namespace detail

// The samples that fill half the L2 cache, in whole packets and cache lines.
template <class T = double> size_t optimalTileSize(size_t bytesPerSample, size_t l2Override = 0)
{
    if (bytesPerSample == 0) return DEFAULT_TILE_SIZE;
    constexpr size_t line = (CACHE_LINE_BYTES + sizeof(T) - 1) / sizeof(T);
    constexpr size_t unit = line > simd::PreferredWidth<T> ? line : simd::PreferredWidth<T>;
    const auto budget = static_cast<double>(l2Override != 0 ? l2Override : detail::l2Bytes()) * L2_WORKING_SET_FRACTION;
    const size_t samples = static_cast<size_t>(budget) / bytesPerSample / unit * unit;
    return samples < MIN_TILE_SAMPLES ? MIN_TILE_SAMPLES : samples > MAX_TILE_SAMPLES ? MAX_TILE_SAMPLES : samples;
}

// Never shares work.
template <class T, class F> void packetFlatFor(size_t begin, size_t end, F&& body)
{
    constexpr size_t W = simd::PreferredWidth<T>;
    if (begin >= end) return;
    const size_t tail = end - (end - begin) % W;
    for (size_t base = begin; base < tail; base += W) body(PacketIndex<W>::make(base));
    if (tail < end) body(PacketIndex<W>::makeTail(tail, end - tail));
}

template <class T, class F> void packetFor(size_t begin, size_t end, F&& body, bool parallel = false)
{
    detail::share(begin, end, simd::PreferredWidth<T>, parallel,
                  [&](size_t first, size_t last) { aether::packetFlatFor<T>(first, last, body); });
}

// Cuts the range into tiles first; each may end in a tail.
template <class T, class F>
void packetBatchedFor(size_t begin, size_t end, F&& body, size_t bytesPerSample, bool parallel = false,
                      size_t tileOverride = 0)
{
    constexpr size_t W = simd::PreferredWidth<T>;
    size_t tile = tileOverride != 0 ? tileOverride : optimalTileSize<T>(bytesPerSample);
    if (const size_t team = detail::teamSize(); team > 0 && begin < end) {
        // At least two tiles for each thread.
        const size_t fair = (end - begin - 1) / (2 * team) + 1;
        if (tile > fair) tile = fair < W ? W : fair / W * W;
    }
    detail::share(begin, end, tile, parallel, [&](size_t first, size_t last) {
        while (first < last) {
            const size_t next = last - first > tile ? first + tile : last;
            aether::packetFlatFor<T>(first, next, body);
            first = next;
        }
    });
}

// Assigns all of dest.samples(), on the calling thread. If an operand has fewer, it throws and assigns none.
template <class L, class R>
    requires detail::Assignable<L, R>
void packetEval(L& dest, const R& expr)
{
    detail::requireSamples(detail::unwrap(expr), dest.samples());
    aether::packetFlatFor<detail::ElementOf<L>>(
        0, dest.samples(), [&](const auto& index) __attribute__((always_inline)) {
            aether::packetAssign(dest, expr, index);
        });
}

template <class L, class R>
    requires detail::Assignable<L, R>
void packetEvalParallel(L& dest, const R& expr)
{
    detail::requireSamples(detail::unwrap(expr), dest.samples());
    const auto body = [&](const auto& index) __attribute__((always_inline))
    {
        aether::packetAssign(dest, expr, index);
    };
    aether::packetFor<detail::ElementOf<L>>(0, dest.samples(), body, true);
}

// A view need not be named to be written through.
template <class L, class R>
    requires detail::Assignable<L, R>
void packetEval(L&& dest, const R& expr)
{
    aether::packetEval(dest, expr);
}

template <class L, class R>
    requires detail::Assignable<L, R>
void packetEvalParallel(L&& dest, const R& expr)
{
    aether::packetEvalParallel(dest, expr);
}

template <class L, detail::OtherElements<L> R>
void packetEval(L&&, const R&) = delete; // convert the expression with .cast<T>()
template <class L, detail::OtherElements<L> R>
void packetEvalParallel(L&&, const R&) = delete; // convert the expression with .cast<T>()

} // namespace aether
