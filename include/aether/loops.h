// A loop and three reductions over a range of samples, which run where the samples are.
//
//   forEach(atoms.owned(), AETHER_LAMBDA(SampleIndex i) { x[i] += dt * v[i]; });
//
// On the host, the program's OpenMP threads share the range, and the compiler may vectorise the body. On a GPU it is a
// kernel, which takes a file that nvcc compiles and a body that is an AETHER_LAMBDA; any other throws. The calls of a
// body have no order, so none may touch what another writes, except atomically. The views that it captures must be
// where the range is. An exception from a host body reaches the caller, and some samples are then left out.
//
// A loop blocks, unless it is given a stream and runs on a GPU. A reduction always blocks.
#pragma once

#include "aether/loop/Statements.h"
#include "aether/loop/detail/Fold.h"

// Begins a body for both the host and a GPU. It captures by value.
#ifdef AETHER_KERNELS_
#define AETHER_LAMBDA [=] __host__ __device__
#else
#define AETHER_LAMBDA [=]
#endif

namespace aether {
namespace detail {
inline namespace AETHER_LOOPS_ {

template <class Body> Device placeOfLoop(const SampleRange& range, When when)
{
    static_assert(!kCapturesReference<Body>, "a captured expression refers to host variables: write it in the body");
    Devices devices;
    devices.add(range.device());
    return devices.place(detail::hasKernel<Body>(), when);
}

// A sum of floats is rounded once. One of integers stays 64 bits wide.
template <class Kind, class Body> auto foldOver(const SampleRange& range, const Body& body, When when)
{
    const Device place = detail::placeOfLoop<Body>(range, when);
    const Marks marks = range.sampleMarks_();
    const offset_t first = range.firstSample_();
    const offset_t end = range.endSample_();
    const auto totals = marks.bytes == nullptr
                            ? detail::foldOn<Kind>(place, first, end, body, when)
                            : detail::foldOn<Kind>(place, first, end, PickedValues<Kind, Body>{body, marks}, when);

    using F = Folding<Kind, Body>;
    using T = If<Real<ElementOf<typename F::Value>>, ElementOf<typename F::Value>, typename F::Total>;
    if constexpr (F::Value::Rank == 0)
        return static_cast<T>(totals());
    else
        return ItemOf<decltype(totals.template cast<T>())>(totals.template cast<T>());
}

} // namespace AETHER_LOOPS_
} // namespace detail

// The last argument of a call: nothing to block, a stream to be queued on, or When::after(stream) to block after it.
using detail::When;

inline namespace AETHER_LOOPS_ {

// The body takes a SampleIndex or a plain index.
template <detail::LoopBody Body> void forEach(const SampleRange& range, const Body& body, When when = {})
{
    const Device place = detail::placeOfLoop<Body>(range, when);
    const detail::Marks marks = range.sampleMarks_();
    if (marks.bytes == nullptr)
        detail::eachOn(place, range.firstSample_(), range.endSample_(), body, when);
    else
        detail::eachOn(place, range.firstSample_(), range.endSample_(), detail::Picked<Body>{body, marks}, when);
}

// The body returns a number, or an item to be reduced element by element. Its values meet in a fixed order, so the bits
// depend neither on the threads nor on the device. Floats are added as doubles, and integers and bools in 64 bits.
template <detail::ValueBody Body> auto sumOver(const SampleRange& range, const Body& body, When when = {})
{
    return detail::foldOver<detail::Adding>(range, body, when);
}

// NaN spreads. Of no samples, the minimum is infinity or the largest integer, and the maximum its opposite.
template <detail::ValueBody Body> auto minOver(const SampleRange& range, const Body& body, When when = {})
{
    return detail::foldOver<detail::Seeking<false>>(range, body, when);
}

template <detail::ValueBody Body> auto maxOver(const SampleRange& range, const Body& body, When when = {})
{
    return detail::foldOver<detail::Seeking<true>>(range, body, when);
}

// The statements of loop/Statements.h, with a std::vector, a span, or an Array's host copy.
template <detail::Container C, detail::RightSideOf<detail::ViewOf<C>> E, class U>
void assign(C&& target, const Expression<E, U>& source, When when = {})
{
    aether::assign(detail::viewOf(target), source, when);
}

template <class Target, detail::Container C> void assign(Target&& target, const C& source, When when = {})
{
    aether::assign(target, detail::viewOf(source), when);
}

template <detail::Container C>
    requires detail::Assignable<detail::ViewOf<C>, detail::ViewOf<C>>
void fill(C&& target, const detail::GivenItem<detail::ItemOf<detail::ViewOf<C>>>& value, When when = {})
{
    aether::fill(detail::viewOf(target), value, when);
}

// Mistakes. A compiler quotes the deleted line, whose comment is the cure.
// clang-format off
#define AETHER_REFUSED_(name) \
    template <class = void> \
    void name(const SampleRange&, detail::Anything) = delete; /* give AETHER_LAMBDA(SampleIndex i) { return ...; } */ \
    template <class = void> void name(size_t, detail::Anything) = delete; /* write the range as {0, count} */ \
    template <class = void> void name(size_t, size_t, detail::Anything) = delete; /* write the range as {first, end} */
AETHER_REFUSED_(forEach) AETHER_REFUSED_(sumOver) AETHER_REFUSED_(minOver) AETHER_REFUSED_(maxOver)
// clang-format on
#undef AETHER_REFUSED_

} // namespace AETHER_LOOPS_
} // namespace aether
