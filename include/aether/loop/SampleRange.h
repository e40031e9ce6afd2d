// Some samples, and the device that they are on.
#pragma once

#include "aether/detail/Containers.h"
#include "aether/detail/Handle.h"

namespace aether {
namespace detail {

template <class V>
concept WholeView = requires { V::isVolatile; } && Batch<typename V::extents_type>;

// A view or a batch.
template <class Whole>
concept HasSamples = requires(const Whole& whole) {
    static_cast<size_t>(whole.samples());
    Device(whole.device());
};

// Picks samples by a byte of each, on their device. With no bytes, it picks all.
struct Marks {
    const uint8_t* bytes = nullptr;
    uint8_t wanted = 0;

    AETHER_INLINE_ bool picks(offset_t sample) const { return bytes[sample] == wanted; }
};

// A view's samples() is cut to an offset_t.
AETHER_EITHER_SIDE_
template <HasSamples Whole> AETHER_INLINE_ size_t lengthOfWhole(const Whole& whole)
{
    if constexpr (WholeView<Whole>)
        return whole.mapping().extents().extentWide(Whole::rank() - 1);
    else
        return whole.samples();
}

} // namespace detail

inline namespace AETHER_MODE_ {

class SampleRange {
public:
    // From `first` up to, but without, `end`.
    template <detail::Integer First, detail::Integer End>
    SampleRange(First first, End end, Device device, detail::Marks marks = {})
        : first_(static_cast<offset_t>(first)), end_(static_cast<offset_t>(end)), device_(device), marks_(marks)
    {
        const bool inOrder = detail::AtMost::apply(0, first) && detail::AtMost::apply(first, end);
        if (!inOrder)
            detail::refuseCounts("the range from %ld to %ld: give the first sample and the one after the last",
                                 static_cast<size_t>(first), static_cast<size_t>(end));
        if (!offset_fits(static_cast<size_t>(end)))
            detail::refuseCounts("a range up to sample %lu: define AETHER_INDEX_T as a wider type",
                                 static_cast<size_t>(end));
    }

#ifdef AETHER_HAS_CUDA
    template <detail::Integer First, detail::Integer End>
    SampleRange(First, End) = delete; // say where the data is, as in {first, end, view.device()}
#else
    template <detail::Integer First, detail::Integer End>
    SampleRange(First first, End end) : SampleRange(first, end, Device{})
    {
    }
#endif

    // All samples of a view or a batch.
    template <detail::HasSamples Whole>
    SampleRange(const Whole& whole) : SampleRange(0, detail::lengthOfWhole(whole), whole.device())
    {
    }

    // Those of a std::vector, a span, or an Array's host copy.
    template <detail::Container C> SampleRange(const C& container) : SampleRange(detail::viewOf(container)) {}

    Device device() const { return device_; }

    // For a range-for, which runs on the calling thread. begin() throws if the samples are on a GPU.
    class Iterator {
    public:
        using value_type = SampleIndex;
        using difference_type = ptrdiff_t;

        Iterator() = default;
        Iterator(offset_t sample, offset_t end, detail::Marks marks) : sample_(sample), end_(end), marks_(marks)
        {
            skipUnpicked();
        }

        SampleIndex operator*() const { return {sample_, sample_}; }
        bool operator==(const Iterator& other) const { return sample_ == other.sample_; }

        Iterator& operator++()
        {
            ++sample_;
            skipUnpicked();
            return *this;
        }

        Iterator operator++(int)
        {
            const Iterator before = *this;
            ++*this;
            return before;
        }

    private:
        void skipUnpicked()
        {
            if (marks_.bytes == nullptr) return;
            while (sample_ < end_ && !marks_.picks(sample_)) ++sample_;
        }

        offset_t sample_ = 0;
        offset_t end_ = 0;
        detail::Marks marks_;
    };

    Iterator begin() const
    {
        if (device_.is_cuda())
            err::fail("a range-for", err::device_label(device_), 0, "the host cannot reach these samples: use forEach");
        return {first_, end_, marks_};
    }
    Iterator end() const { return {end_, end_, marks_}; }

    // For the loops.
    offset_t firstSample_() const { return first_; }
    offset_t endSample_() const { return end_; }
    detail::Marks sampleMarks_() const { return marks_; }

private:
    offset_t first_;
    offset_t end_;
    Device device_;
    detail::Marks marks_;
};

} // namespace AETHER_MODE_

// A range-for over a view gives each v[i]. Only it finds these functions.
namespace detail::elementwise {
inline namespace AETHER_MODE_ {

template <class V> struct SampleIterator {
    V view;
    SampleRange::Iterator index;

    auto operator*() const { return view[*index]; }
    void operator++() { ++index; }
    bool operator==(const SampleIterator& other) const { return index == other.index; }
};

template <WholeView V, class T> SampleIterator<V> begin(const Expression<V, T>& view)
{
    return {detail::unwrap(view), SampleRange(detail::unwrap(view)).begin()};
}

template <WholeView V, class T> SampleIterator<V> end(const Expression<V, T>& view)
{
    return {detail::unwrap(view), SampleRange(detail::unwrap(view)).end()};
}

} // namespace AETHER_MODE_
} // namespace detail::elementwise
} // namespace aether
