// W samples by value, as one packet for each element.
#pragma once

#include "aether/backend/cpu/simd/Packet.h"
#include "aether/expr/Operations.h"

namespace aether {

// It has no eval: a SampleIndex does not say which lane is meant.
template <class T, size_t W, size_t... Es> class PacketItem : public Expression<PacketItem<T, W, Es...>, T> {
    using Shape = detail::Shape<extents<Es...>>;

public:
    using element_type = T;
    using element_extents = extents<Es...>;
    using PacketT = simd::Packet<T, W>;
    static constexpr bool isLeaf = true;
    static constexpr size_t Rank = sizeof...(Es), Size = Shape::size, width = W;

    static constexpr size_t size() { return Size; }
    PacketT* data() { return reinterpret_cast<PacketT*>(packets_); }
    const PacketT* data() const { return reinterpret_cast<const PacketT*>(packets_); }

    template <size_t... Is>
        requires detail::kInside<element_extents, Is...>
    PacketT& packet()
    {
        return data()[Shape::flatten(Is...)];
    }

    template <size_t... Is>
        requires detail::kInside<element_extents, Is...>
    const PacketT& packet() const
    {
        return data()[Shape::flatten(Is...)];
    }

private:
    friend detail::Access;
    using Group = detail::Group<simd::Packet, W>;

    template <size_t K> PacketT readElement_(const Group& /*at*/) const { return data()[K]; }
    template <size_t K> void writeElement_(const Group& /*at*/, const PacketT& values) { data()[K] = values; }

    template <size_t K> AETHER_INLINE_ working_type_t<T> readElement_(const detail::Lane& at) const
    {
        return WorkingType<T>::toWorking(reinterpret_cast<const T*>(packets_ + K)[at.place]);
    }
    template <size_t K> AETHER_INLINE_ void writeElement_(const detail::Lane& at, const working_type_t<T>& value)
    {
        reinterpret_cast<T*>(packets_ + K)[at.place] = WorkingType<T>::fromWorking(value);
    }

#ifdef __CUDA_ARCH__
    // nvcc's pass for the device refuses a vector in anything that the evaluator takes, even in host code. That pass
    // only has to agree on the layout.
    alignas(alignof(PacketT)) T packets_[Size][W]{};
#else
    PacketT packets_[Size]{};
#endif
};

} // namespace aether
