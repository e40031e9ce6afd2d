// Atomic updates of one slot, in relaxed order, for host threads and kernels. The slot is view(i.global()), in a view
// of scalars.
#pragma once

#include "aether/accum/TwoSum.h"
#include "aether/index/SampleIndex.h"
#include "aether/math/math.h"

namespace aether::accum::atomic {

// The library eagle calls the four names that end in an underscore. They survive contraction and -ffast-math.
namespace detail {

using aether::detail::roundedSum;

template <class T> AETHER_INLINE_ bool isFinite_(T x) { return aether::detail::hasFiniteBits(x); }

template <class T> AETHER_INLINE_ T twoSumErrT_(T a, T b, T s) { return accum::twoSumErr(a, b, s); }

// Adds two sums, each a high part and a compensation.
template <class T> AETHER_INLINE_ void pairCombine_(T ah, T ac, T bh, T bc, T& oh, T& oc)
{
    oh = roundedSum(ah, bh);
    oc = isFinite_(oh) ? roundedSum(roundedSum(ac, bc), twoSumErrT_(ah, bh, oh)) : T(0);
}

template <class T> AETHER_INLINE_ void neumaierAdd_(T& hi, T& comp, T term)
{
    const T sum = roundedSum(hi, term);
    comp = isFinite_(sum) ? roundedSum(comp, twoSumErrT_(hi, term, sum)) : T(0);
    hi = sum;
}

// Replaces the slot by change(old value), trying again if another thread got there first. It returns the old value.
template <class T, class Change> AETHER_INLINE_ T update(T* slot, const Change& change)
{
    using aether::detail::bitCast;
    using Word = aether::detail::If<sizeof(T) == 8, unsigned long long, unsigned>;
#ifdef __CUDA_ARCH__
    Word seen = *reinterpret_cast<volatile Word*>(slot);
    while (true) {
        const Word wanted = bitCast<Word>(change(bitCast<T>(seen)));
        const Word found = wanted == seen ? seen : atomicCAS(reinterpret_cast<Word*>(slot), seen, wanted);
        if (found == seen) return bitCast<T>(seen);
        seen = found;
    }
#else
    T seen;
    __atomic_load(slot, &seen, __ATOMIC_RELAXED);
    while (true) {
        T wanted = change(seen);
        if (bitCast<Word>(wanted) == bitCast<Word>(seen)) return seen;
        if (__atomic_compare_exchange(slot, &seen, &wanted, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return seen;
    }
#endif
}

// It returns the old value. Integers wrap.
template <class T> AETHER_INLINE_ T fetchAdd(T* slot, T term)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 600
    return atomicAdd(slot, term);
#else
    if constexpr (aether::detail::Real<T>)
        return detail::update(slot, [=](T old) { return roundedSum(old, term); });
    else
#ifdef __CUDA_ARCH__
        return atomicAdd(slot, term);
#else
        return __atomic_fetch_add(slot, term, __ATOMIC_RELAXED);
#endif
#endif
}

// Adds `term` to the value, and that addition's rounding error and `correction` to the companion. A sum that is not
// finite has no such error, and leaves the companion alone.
template <class T> AETHER_INLINE_ void addCompensated(T* value, T* companion, T term, T correction = 0)
{
    const T old = detail::fetchAdd(value, term);
    const T sum = roundedSum(old, term);
    if (isFinite_(sum)) detail::fetchAdd(companion, roundedSum(twoSumErrT_(old, term, sum), correction));
}

// The address of a view's slot. An atomic access needs no `volatile`.
template <class V> AETHER_INLINE_ auto* slotOf(const V& view, const SampleIndex& i)
{
    return const_cast<typename V::element_type*>(&view(i.global()));
}

} // namespace detail

// If `x` has the smaller magnitude, the slot takes that and keeps its own sign. A NaN counts as larger than any number,
// so one in `x` is ignored. It returns the old value.
AETHER_INLINE_ double minAbsReal(double* slot, double x)
{
    using aether::detail::magnitudeBits;
    return detail::update(
        slot, [=](double old) { return magnitudeBits(x) < magnitudeBits(old) ? math::copysign(x, old) : old; });
}

// It returns the old value.
AETHER_INLINE_ int maxInt(int* slot, int x)
{
#ifdef __CUDA_ARCH__
    return atomicMax(slot, x);
#else
    return detail::update(slot, [=](int old) { return x > old ? x : old; });
#endif
}

// It touches that one byte only.
AETHER_INLINE_ void orBool(bool* slot, bool x)
{
    if (!x) return;
#ifdef __CUDA_ARCH__
    *static_cast<volatile bool*>(slot) = true;
#else
    __atomic_store_n(slot, true, __ATOMIC_RELAXED);
#endif
}

template <class V> AETHER_INLINE_ double minAbsReal(const V& view, const SampleIndex& i, double x)
{
    return atomic::minAbsReal(detail::slotOf(view, i), x);
}

template <class V> AETHER_INLINE_ int maxInt(const V& view, const SampleIndex& i, int x)
{
    return atomic::maxInt(detail::slotOf(view, i), x);
}

template <class V> AETHER_INLINE_ void orBool(const V& view, const SampleIndex& i, bool x)
{
    atomic::orBool(detail::slotOf(view, i), x);
}

// Two atomic additions: `value` gains `x`, and `companion` the rounding error. Their sum is the result.
template <class V, class C>
AETHER_INLINE_ void compensatedSum(const V& value, const C& companion, const SampleIndex& i, double x)
{
    detail::addCompensated(detail::slotOf(value, i), detail::slotOf(companion, i), x);
}

} // namespace aether::accum::atomic
