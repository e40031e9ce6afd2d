// Reductions of the segments of a mode, and running sums along one. aether_view_reduce_segments and
// aether_view_running_sum in c_api.h have the contracts.
#pragma once

#include "aether/view/Indexed.h"

namespace aether {
inline namespace AETHER_MODE_ {

// dst[.., k, ..] = op(src[.., offsets[k] up to offsets[k + 1], ..])
inline void reduceSegments(const detail::Output& dst, Reduce op, const detail::Described& src, int mode,
                           const detail::Described& offsets, When when = {})
{
    const auto code = static_cast<aether_reduce>(op);
    detail::check(aether_view_reduce_segments(dst, code, src, mode, offsets, when.stream, when.flags));
}

// dst[.., k, ..] = src[.., 0, ..] + ... + src[.., k, ..]. If `dst` has one entry more, it starts with 0.
inline void runningSum(const detail::Output& dst, const detail::Described& src, int mode, When when = {})
{
    detail::check(aether_view_running_sum(dst, src, mode, when.stream, when.flags));
}

} // namespace AETHER_MODE_
} // namespace aether
