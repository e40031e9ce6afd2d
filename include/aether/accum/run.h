// Adding terms to keyed slots, where neighbours that share a slot cost one atomic addition. NVRTC can parse this.
//
// On the host, a thread's Open gathers consecutive terms for one slot with compensation, and commits them when the slot
// changes or at close(). The three forms of `add` are the same there.
//
// On a GPU the Open is unused. A full warp sums each run of lanes by shuffles, and the run's first lane commits. The
// forms differ in how they find the runs. A partial warp, or one that fails its form's test, commits lane by lane.
//
// AETHER_RUN_COMMIT_HOOK(run), if defined, is invoked for each commit: with true for a run, and false for a lone lane.
// Otherwise AETHER_RUN_COUNT_COMMITS counts those in aether_run_commits; under a CUDA compiler, only the GPU's.
#pragma once

#include "aether/accum/atomic.h"

#if defined(AETHER_RUN_COUNT_COMMITS) && !defined(AETHER_RUN_COMMIT_HOOK)
extern "C" {
#ifdef __CUDACC__
__device__ unsigned long long aether_run_commits[2];
#else
[[gnu::weak]] unsigned long long aether_run_commits[2]; // NOLINT(misc-definitions-in-headers)
#endif
}
#if defined(__CUDA_ARCH__) || !defined(__CUDACC__)
#define AETHER_RUN_COMMIT_HOOK(run) ::aether::accum::atomic::detail::fetchAdd(&aether_run_commits[(run) ? 0 : 1], 1ULL)
#endif
#endif

namespace aether::accum::run {

// One thread's unfinished run. Destroying it commits nothing.
template <class E> struct Open {
    static_assert(aether::detail::OneOf<E, float, double, int>, "a run sums float, double or int");

    E* slot = nullptr;
    // The companion's slot, if the run is compensated.
    E* comp = nullptr;
    // The sum, and its compensation.
    E s = 0;
    E c = 0;
};

namespace detail {

using aether::detail::Real;
using atomic::detail::slotOf;

template <class V> using OpenFor = Open<typename V::element_type>;

template <class E> AETHER_INLINE_ E plus(E a, E b)
{
    if constexpr (Real<E>)
        return aether::detail::roundedSum(a, b);
    else
        return static_cast<E>(static_cast<unsigned>(a) + static_cast<unsigned>(b));
}

template <class E> AETHER_INLINE_ void commit(const Open<E>& run, [[maybe_unused]] bool isRun)
{
#ifdef AETHER_RUN_COMMIT_HOOK
    AETHER_RUN_COMMIT_HOOK(isRun);
#endif
    if constexpr (Real<E>)
        if (run.comp != nullptr) return atomic::detail::addCompensated(run.slot, run.comp, run.s, run.c);
    atomic::detail::fetchAdd(run.slot, detail::plus(run.s, run.c));
}

#ifdef __CUDA_ARCH__

inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

__device__ __forceinline__ unsigned laneNumber()
{
    return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

// Sums each aligned group of W lanes, pairing lanes at the distances W/2, ..., 1.
template <int W, class E> __device__ __forceinline__ void commitGroups(Open<E> mine)
{
    for (int distance = W / 2; distance > 0; distance /= 2)
        mine.s = detail::plus(mine.s, __shfl_down_sync(kWholeWarp, mine.s, distance, W));
    if (laneNumber() % W == 0) detail::commit(mine, true);
}

template <class E> __device__ __forceinline__ unsigned long long keyOf(const Open<E>& mine)
{
    return reinterpret_cast<unsigned long long>(mine.slot);
}

// Sums each stretch of neighbours with one slot. After the step of a distance d, a lane has the sum of the 2d lanes
// from itself on, as far as they are in its stretch.
template <class E> __device__ __forceinline__ void commitStretches(Open<E> mine)
{
    const unsigned lane = laneNumber();
    const bool continues = __shfl_up_sync(kWholeWarp, keyOf(mine), 1) == keyOf(mine) && lane > 0;
    const unsigned laterStarts = __ballot_sync(kWholeWarp, !continues) >> lane >> 1;
    const unsigned length = laterStarts != 0 ? __ffs(static_cast<int>(laterStarts)) : 32 - lane;
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const E further = __shfl_down_sync(kWholeWarp, mine.s, distance);
        if (distance < length) mine.s = detail::plus(mine.s, further);
    }
    if (!continues) detail::commit(mine, true);
}

#else

template <class E> inline void gather(Open<E>& open, const Open<E>& term)
{
    if (open.slot != term.slot) {
        if (open.slot != nullptr) detail::commit(open, true);
        open = term;
    } else if constexpr (Real<E>) {
        atomic::detail::neumaierAdd_(open.s, open.c, term.s);
    } else {
        open.s = detail::plus(open.s, term.s);
    }
}

#endif

// A term as a run of its own.
template <class V, class T> AETHER_INLINE_ OpenFor<V> termFor(const V& target, const SampleIndex& at, T term)
{
    return {slotOf(target, at), nullptr, static_cast<typename V::element_type>(term)};
}

template <class V, class C, class T>
AETHER_INLINE_ OpenFor<V> termFor(const V& target, const C& comp, const SampleIndex& at, T term)
{
    return {slotOf(target, at), slotOf(comp, at), static_cast<typename V::element_type>(term)};
}

template <int W, class E, class I>
AETHER_INLINE_ void addAligned(const Open<E>& term, [[maybe_unused]] const I& own, [[maybe_unused]] Open<E>& open)
{
    static_assert(W == 2 || W == 4 || W == 8 || W == 16 || W == 32, "a group has 2, 4, 8, 16 or 32 lanes");
#ifdef __CUDA_ARCH__
    if (__activemask() == kWholeWarp && __all_sync(kWholeWarp, own.global() % 32 == laneNumber()))
        detail::commitGroups<W>(term);
    else
        detail::commit(term, false);
#else
    detail::gather(open, term);
#endif
}

template <class E> AETHER_INLINE_ void addTested(const Open<E>& term, [[maybe_unused]] Open<E>& open)
{
#ifdef __CUDA_ARCH__
    if (__activemask() == kWholeWarp && __all_sync(kWholeWarp, __shfl_sync(kWholeWarp, keyOf(term), 0) == keyOf(term)))
        detail::commitGroups<32>(term);
    else
        detail::commit(term, false);
#else
    detail::gather(open, term);
#endif
}

template <class E> AETHER_INLINE_ void addSorted(const Open<E>& term, [[maybe_unused]] Open<E>& open)
{
#ifdef __CUDA_ARCH__
    if (__activemask() == kWholeWarp)
        detail::commitStretches(term);
    else
        detail::commit(term, false);
#else
    detail::gather(open, term);
#endif
}

} // namespace detail

template <class V> AETHER_INLINE_ detail::OpenFor<V> open(const V& /*target*/) { return {}; }

// Commits the run, if there is one.
template <class E> AETHER_INLINE_ void close(Open<E>& run)
{
    if (run.slot != nullptr) detail::commit(run, true);
    run = {};
}

// The caller promises one slot for each aligned group of W lanes. `own` is the lane's own index.
template <int W, class V, class T, class I>
AETHER_INLINE_ void add(const V& target, const SampleIndex& at, T term, const I& own, detail::OpenFor<V>& run)
{
    detail::addAligned<W>(detail::termFor(target, at, term), own, run);
}

// A warp is one run if all its slots are equal.
template <class V, class T>
AETHER_INLINE_ void addTested(const V& target, const SampleIndex& at, T term, detail::OpenFor<V>& run)
{
    detail::addTested(detail::termFor(target, at, term), run);
}

// Any order of the slots is correct, and a sorted one is fastest.
template <class V, class T>
AETHER_INLINE_ void addSorted(const V& target, const SampleIndex& at, T term, detail::OpenFor<V>& run)
{
    detail::addSorted(detail::termFor(target, at, term), run);
}

// The same three, with each commit's rounding error added to `comp`. A run's first call decides which kind it is.
template <int W, class V, class C, class T, class I>
AETHER_INLINE_ void addCompensated(const V& target, const C& comp, const SampleIndex& at, T term, const I& own,
                                   detail::OpenFor<V>& run)
{
    detail::addAligned<W>(detail::termFor(target, comp, at, term), own, run);
}

template <class V, class C, class T>
AETHER_INLINE_ void addTestedCompensated(const V& target, const C& comp, const SampleIndex& at, T term,
                                         detail::OpenFor<V>& run)
{
    detail::addTested(detail::termFor(target, comp, at, term), run);
}

template <class V, class C, class T>
AETHER_INLINE_ void addSortedCompensated(const V& target, const C& comp, const SampleIndex& at, T term,
                                         detail::OpenFor<V>& run)
{
    detail::addSorted(detail::termFor(target, comp, at, term), run);
}

// Whether this GPU block may commit once for all its threads. We commit by warps, so it never may.
AETHER_INLINE_ bool blockFull(long long /*base*/, long long /*count*/) { return false; }

// addCompensated<32>, for callers that pass the answer of blockFull.
template <class V, class C, class T, class I>
AETHER_INLINE_ void addCompensatedBlock(const V& target, const C& comp, const SampleIndex& at, T term, const I& own,
                                        bool /*full*/, detail::OpenFor<V>& run)
{
    run::addCompensated<32>(target, comp, at, term, own, run);
}

} // namespace aether::accum::run
