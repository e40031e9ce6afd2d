// Splitting the samples into blocks of one pitch.
#pragma once

#include "aether/detail/Handle.h"
#include "aether/view/View.h"

namespace aether {

struct PartitionSpec {
    size_t parts;
    size_t pad_to = 32;
};

// ceil(n / parts), rounded up to a multiple of `pad_to`. Block r starts at r times this.
inline size_t padded_block_samples(size_t n, size_t parts, size_t pad_to = 32)
{
    return detail::get<aether_part_range>(aether_partition_locate, n, parts, pad_to, 0).pitch;
}

// Block r of a view's samples, over the same memory.
template <class T, detail::Batch Extents, class Layout>
View<T, Extents, layout_stride> partition_view(const View<T, Extents, Layout>& view, const PartitionSpec& spec,
                                               size_t r)
{
    constexpr size_t last = Extents::Rank - 1;
    const auto& map = view.mapping();
    if (r >= spec.parts)
        err::fail("partition_view", err::device_label(view.device()), 0,
                  "block index " + std::to_string(r) + " >= parts=" + std::to_string(spec.parts));
    const auto range = detail::get<aether_part_range>(aether_partition_locate, map.extents().extentWide(last),
                                                      spec.parts, spec.pad_to, r);
    detail::Carray<size_t, Extents::Rank> strides{};
    for (size_t mode = 0; mode <= last; ++mode) strides[mode] = map.stride(mode);
    return {view.data() + (range.samples > 0 ? range.first * strides[last] : 0),
            {Extents(range.samples), strides},
            view.device()};
}

} // namespace aether
