// K slots of D values each, in one item.
#pragma once

#include "aether/backend/cpu/PacketItem.h"
#include "aether/view/Item.h"

namespace aether {

template <class T, size_t D, size_t K> using Tile = Item<T, D * K>;
template <class T, size_t D, size_t K, size_t W> using PacketTile = PacketItem<T, W, D * K>;

// Slot S, for reading.
template <size_t S, size_t D, detail::OfRank<1> E>
    requires((S + 1) * D <= detail::kExtent<E, 0>)
AETHER_INLINE_ constexpr auto slot(E&& tile)
{
    return static_cast<E&&>(tile).template segment<S * D, D>();
}

} // namespace aether
