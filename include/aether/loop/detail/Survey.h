// What a statement over whole views must know of its operands: their lengths, their devices and their memory.
#pragma once

#include "aether/loop/detail/Each.h"

namespace aether::detail {
inline namespace AETHER_LOOPS_ {

template <class V>
concept Strided = requires(const V& view) { view.data() + view.mapping().stride(0); };

// The bytes from a view's first element to its last.
struct Span {
    uintptr_t first;
    uintptr_t end;
};

// The view has samples.
template <WholeView V> AETHER_INLINE_ Span spanOf(const V& view)
{
    size_t elements = 1;
    if constexpr (Strided<V>) {
        for (size_t mode = 0; mode < V::rank(); ++mode)
            elements += (view.mapping().extents().extentWide(mode) - 1) * view.mapping().stride(mode);
    } else {
        elements = view.mapping().required_span_size();
    }
    const auto first = reinterpret_cast<uintptr_t>(view.data());
    return {first, first + elements * sizeof(typename V::element_type)};
}

// Whether each sample of one view is the same memory as that of the other.
template <WholeView A, WholeView B> AETHER_INLINE_ bool coincide(const A& a, const B& b)
{
    if constexpr (Strided<A> && Strided<B> && Alike<A, B>) {
        bool same = a.data() == b.data();
        for (size_t mode = 0; mode < A::rank(); ++mode) same &= a.mapping().stride(mode) == b.mapping().stride(mode);
        return same;
    } else {
        return false;
    }
}

struct NoTarget {};
inline constexpr NoTarget kNoTarget;

// Copies the leaves of an expression, so that a kernel can take it, and notes what they are.
template <class Target = NoTarget> struct Survey {
    const Target& target;
    SampleCounts counts{};
    // Whether a sample of the target may be part of another sample of an operand.
    bool overlaps = false;
    Devices devices{};

    template <class Leaf> AETHER_INLINE_ Held<Leaf> operator()(const Leaf& leaf)
    {
        if constexpr (HasSamples<Leaf>) devices.add(leaf.device());
        if constexpr (WholeView<Leaf>) {
            const size_t samples = detail::lengthOfWhole(leaf);
            counts = counts | SampleCounts{samples, samples};
            if constexpr (!kSame<Target, NoTarget>) {
                const Span read = detail::spanOf(leaf);
                const Span written = detail::spanOf(target);
                overlaps |= read.first < written.end && written.first < read.end && !detail::coincide(leaf, target);
            }
        } else {
            counts = counts | detail::sampleCountsOf(leaf);
        }
        return leaf;
    }

    // The length that all views have.
    offset_t samples() const
    {
        if (counts.fewest == dyn) detail::refuseCounts("an expression with no view has no %s: give it one", "length");
        if (counts.fewest != counts.most)
            detail::refuseCounts("operands of %lu and %lu samples: make the lengths equal with slice(first, end)",
                                 counts.fewest, counts.most);
        return SampleRange(0, counts.most, Device{}).endSample_();
    }
};

// An expression that is only read: a copy for the loops, its length, and where they run.
template <class E> struct Surveyed {
    Surveyed(const E& expr, When when, Survey<> survey = {kNoTarget})
        : source(detail::mapLeaves(expr, survey)), samples(survey.samples()),
          place(survey.devices.place(kHasKernels, when))
    {
    }

    decltype(detail::mapLeaves(declared<E>(), std::declval<Survey<>&>())) source;
    offset_t samples;
    Device place;
};

} // namespace AETHER_LOOPS_
} // namespace aether::detail
