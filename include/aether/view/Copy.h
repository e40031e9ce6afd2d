// The original's copy between typed views. aether::transfer also takes differing strides, types and any devices.
#pragma once

#include "aether/chunk/Copy.h"
#include "aether/detail/Describe.h"

#ifdef AETHER_HAS_CUDA
namespace aether {
inline namespace AETHER_MODE_ {

// The views have equal extents and strides, in pinned or CUDA memory. Gaps are not touched.
template <class TDst, detail::OneOf<TDst, const TDst> TSrc, class Extents, class Layout>
    requires(!detail::kIsConst<TDst>)
void copyAsync(View<TDst, Extents, Layout> dst, const View<TSrc, Extents, Layout> src, Stream stream)
{
    const aether_view to = detail::toC(dst), from = detail::toC(src);
    detail::check(aether_compat_copy_views(&to, &from, detail::toC(stream), AETHER_ASYNC));
}

} // namespace AETHER_MODE_
} // namespace aether
#endif
