// Assigning a packet of samples at once. Whatever `v[i] = e` accepts works here, and a tail touches only its live
// lanes.
#pragma once

#include "aether/backend/cpu/PacketItem.h"
#include "aether/view/View.h"

namespace aether {
namespace detail {

// nvcc does not allow vector types in the evaluator, which is also device code.
#ifdef __CUDACC__
template <size_t W> using PacketGroup = Group<Lanes, W>;
#else
template <size_t W> using PacketGroup = Group<simd::Packet, W>;
#endif

} // namespace detail

// The target is a view or a PacketItem.
template <class L, class R, size_t W>
    requires detail::Assignable<L, R>
__attribute__((always_inline)) inline void packetAssign(L& dest, const R& expr, const PacketIndex<W>& index)
{
    detail::assignGroup(dest, detail::sourceFor<L>(expr), detail::PacketGroup<W>{index.base_, index.base_},
                        index.active_);
}

// The expression's value, as a PacketItem whose dead lanes are zero.
template <class T, class E, size_t W> auto packetCapture(const E& expr, const PacketIndex<W>& index)
{
    typename detail::Shape<detail::ExtentsOf<detail::Expr<E>>>::template AsWide<PacketItem, T, W> captured;
    aether::packetAssign(captured, expr, index);
    return captured;
}

namespace detail {

// One component of an expression. Dead lanes are zero.
template <size_t... Is, class E, size_t W> auto packetGet(const E& expr, const PacketIndex<W>& index)
{
    using Component = Pick<Shape<ExtentsOf<E>>::flatten(Is...), 1, 0, 0>;
    return aether::packetCapture<ElementOf<E>>(node<Component, extents<>>(expr), index).template packet<>();
}

// Stores the live lanes of one component.
template <size_t... Is, class V, class T, size_t W>
void packetStore(V& view, const PacketIndex<W>& index, const simd::Packet<T, W>& packet)
{
    constexpr size_t element = Shape<ExtentsOf<V>>::flatten(Is...);
    const PacketGroup<W> at{index.base_, index.base_};
    T lanes[W];
    simd::Packet<T, W>::store(lanes, packet);
    if (index.full()) return detail::write<element>(view, at, PacketGroup<W>::template Values<T>::load(lanes));
    for (size_t k = 0; k < W && k < index.active_; ++k) detail::write<element>(view, at.lane(k), lanes[k]);
}

} // namespace detail
} // namespace aether
