// Moving by an index, ordering and reducing, on any typed views, runtime views and tensors. The functions of the same
// names in c_api.h have the contracts.
//
// Each blocks, unless it is given a stream; it is then queued there. CPP mode has no streams.
#pragma once

#include "aether/view/Transfer.h"

namespace aether {

enum class Reduce : aether_reduce {
    Sum = AETHER_REDUCE_SUM,
    Min = AETHER_REDUCE_MIN,
    Max = AETHER_REDUCE_MAX,
    SumSquares = AETHER_REDUCE_SUM_SQUARES,
};

inline namespace AETHER_MODE_ {

// The last argument of a call: nothing to block, or a stream to be queued on.
struct When {
    When() = default;
#ifdef AETHER_HAS_CUDA
    When(Stream queuedOn) : stream(detail::toC(queuedOn)), flags(detail::kAsync) {}
#endif
    // Blocks, after the work on a stream.
    static When after(Stream earlier)
    {
        When when;
        when.stream = detail::toC(earlier);
        return when;
    }

    aether_stream stream = detail::defaultStream();
    aether_flags flags = detail::kBlocking;
};

} // namespace AETHER_MODE_

namespace detail {

// A descriptor that converts to its address, for as long as the full expression lasts.
struct Described {
    template <Describable V> Described(const V& of) : view(detail::toC(of)) {}
    operator const aether_view*() const { return &view; }

    aether_view view;
};

} // namespace detail

inline namespace AETHER_MODE_ {

// dst[.., k, ..] = src[.., indices[k], ..]
template <detail::Writable Dst>
void take(const Dst& dst, const detail::Described& src, int mode, const detail::Described& indices, When when = {})
{
    detail::check(aether_view_take(detail::Described(dst), src, mode, indices, when.stream, when.flags));
}

// dst[.., indices[k], ..] = src[.., k, ..]
template <detail::Writable Dst>
void put(const Dst& dst, const detail::Described& src, int mode, const detail::Described& indices, When when = {})
{
    detail::check(aether_view_put(detail::Described(dst), src, mode, indices, when.stream, when.flags));
}

// dst[.., indices[k], ..] += src[.., k, ..]
template <detail::Writable Dst>
void putAdd(const Dst& dst, const detail::Described& src, int mode, const detail::Described& indices, When when = {})
{
    detail::check(aether_view_put_add(detail::Described(dst), src, mode, indices, when.stream, when.flags));
}

template <detail::Writable Order, detail::Writable Offsets>
void bin(const Order& order, const Offsets& offsets, const detail::Described& keys, When when = {})
{
    detail::check(aether_view_bin(detail::Described(order), detail::Described(offsets), keys, when.stream, when.flags));
}

template <detail::Writable Order> void argsort(const Order& order, const detail::Described& keys, When when = {})
{
    detail::check(aether_view_argsort(detail::Described(order), keys, when.stream, when.flags));
}

// Returns the number of true entries. It always blocks.
template <detail::Writable Indices>
size_t nonzero(const Indices& indices, const detail::Described& mask, When when = {})
{
    const detail::Described found(indices);
    return detail::get<size_t>(aether_view_nonzero, &found.view, &mask.view, when.stream, when.flags);
}

// Over the modes where `dst` has extent 1.
template <detail::Writable Dst> void reduce(const Dst& dst, Reduce op, const detail::Described& src, When when = {})
{
    const auto code = static_cast<aether_reduce>(op);
    detail::check(aether_view_reduce(detail::Described(dst), code, src, when.stream, when.flags));
}

// Over all modes, to one value on the host. It always blocks.
template <class T> T reduce(Reduce op, const detail::Described& src, When when = {})
{
    T result{};
    const std::vector<int64_t> ones(AETHER_MAX_RANK, 1);
    const auto dst = detail::get<aether_view>(aether_view_make, &result, detail::toC(dtype_of<T>()),
                                              detail::toC(Device{}), src.view.rank, ones.data(), nullptr);
    detail::check(aether_view_reduce(&dst, static_cast<aether_reduce>(op), src, when.stream, when.flags));
    return result;
}

#ifdef AETHER_HAS_CUDA
// Waits for the stream, and throws if a call queued on it met an index or a key that is out of range.
inline void checkIndices(Stream stream) { detail::check(aether_stream_check(detail::toC(stream))); }
#endif

} // namespace AETHER_MODE_
} // namespace aether
