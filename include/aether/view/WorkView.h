// A view of one thread block's scratch memory.
#pragma once

#include "aether/view/View.h"

namespace aether {

// Unchecked. Index it as w(c, i.work()); w[i] uses i.global(), like any view.
template <class T, size_t... Es>
AETHER_INLINE_ constexpr View<T, extents<Es..., dyn>> make_work_view(T* data, offset_t blockSamples)
{
    using Extents = extents<Es..., dyn>;
    return {data, layout_right::mapping<Extents>(Extents(blockSamples)), Device(kDLCUDA)};
}

} // namespace aether
