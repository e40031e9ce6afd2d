// Erasing a view's type, and getting it back.
#pragma once

#include "aether/detail/Describe.h"
#include "aether/view/MakeView.h"

namespace aether {

// A const or read-only view stays so. It throws only for an extent or a stride that offset_t cannot hold.
template <class T, class Extents, detail::OneOf<layout_right, layout_stride> Layout, bool ReadOnly>
    requires(Extents::Rank <= RuntimeRankCap && detail::HasDType<detail::Bare<T>>)
RuntimeView fromView(const View<T, Extents, Layout, false, ReadOnly>& view)
{
    const aether_view wide = detail::toC(view);
    const bool empty = view.mapping().required_span_size() == 0;
    for (size_t mode = Extents::Rank; mode-- > 0;) {
        detail::checkSpan(static_cast<size_t>(wide.shape[mode]), view.device(), "fromView");
        if (!empty && wide.shape[mode] > 1)
            detail::checkSpan(static_cast<size_t>(wide.strides[mode]), view.device(), "fromView");
    }
    using detail::Protection;
    return detail::fromC(wide, (wide.flags & AETHER_VIEW_READ_ONLY) != 0 ? Protection::Const : Protection::None);
}

template <class StaticViewT, bool CudaMode> StaticViewT RuntimeView::as() const
{
    aether_view described = detail::toC(*this);
    described.flags = 0;
    return detail::promote<StaticViewT, CudaMode>(described, "RuntimeView::as");
}

} // namespace aether
