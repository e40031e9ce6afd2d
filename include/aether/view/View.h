// A typed view of memory that something else owns.
#pragma once

#include "aether/device/Device.h"
#include "aether/expr/Assign.h"
#include "aether/expr/Reduce.h"
#include "aether/layout/Layout.h"

namespace aether {
namespace detail {

// Through the read-only cache, on a GPU and for a type that it can load.
template <class T> AETHER_INLINE_ constexpr Bare<T> loadReadOnly(T* from)
{
#ifdef __CUDA_ARCH__
    if constexpr (Real<Bare<T>> || Integer<Bare<T>>)
        return __ldg(from);
    else
#endif
        return *from;
}

// Offsets are computed in 64 bits on the host, and in the cheaper offset_t on a GPU.
#ifdef __CUDA_ARCH__
using AddressOffset = offset_t;
#else
using AddressOffset = size_t;
#endif

} // namespace detail

// Copying a view copies the handle, and a const view object still writes through () and eval. With Volatile every
// access is a real load or store, for shared memory; with ReadOnly a GPU loads through its read-only cache.
//
// Its bytes are an ABI: the pointer, 64 bits for each dynamic extent, for layout_stride 64 bits for each stride, then
// the device's type and id.
template <class T, class Extents, class Layout = layout_right, bool Volatile = false, bool ReadOnly = false>
class View : public Expression<View<T, Extents, Layout, Volatile, ReadOnly>, T> {
    static_assert(!(Volatile && ReadOnly), "a view cannot be both volatile and read-only");
    static constexpr size_t kLast = Extents::Rank - 1;
    using Stored = detail::If<Volatile, volatile T, T>;
    template <class U> using Row = View<U, extents<dyn>, layout_stride, Volatile, ReadOnly>;

public:
    using element_type = T;
    using extents_type = Extents;
    using layout_type = Layout;
    using mapping_type = typename Layout::template mapping<Extents>;
    using pointer = Stored*;
    using reference = detail::If<ReadOnly, detail::Bare<T>, Stored&>;
    using element_extents = detail::ItemExtents<Extents>;
    static constexpr bool isLeaf = true, isVolatile = Volatile, isReadOnly = ReadOnly;

    constexpr View() = default;
    AETHER_INLINE_ constexpr View(pointer data, const mapping_type& map, Device device)
        : Expression<View, T>(), data_(data), map_(map), device_(device)
    {
    }

    // A view converts to its const form.
    template <class U>
        requires(detail::kSame<const U, T> && !detail::kIsConst<U>)
    AETHER_INLINE_ constexpr View(const View<U, Extents, Layout, Volatile, ReadOnly>& other)
        : View(other.data(), other.mapping(), other.device())
    {
    }

    AETHER_INLINE_ constexpr pointer data() const { return data_; }
    AETHER_INLINE_ constexpr Device device() const { return device_; }
    AETHER_INLINE_ constexpr const mapping_type& mapping() const { return map_; }
    AETHER_INLINE_ static constexpr size_t rank() { return Extents::Rank; }
    AETHER_INLINE_ constexpr offset_t extent(size_t mode) const { return map_.extents().extent(mode); }
    AETHER_INLINE_ constexpr offset_t samples() const { return extent(kLast); }

    AETHER_INLINE_ constexpr offset_t size() const
    {
        offset_t count = 1;
        for (size_t mode = Extents::Rank; mode-- > 0;) count *= extent(mode);
        return count;
    }

    template <class... Is>
        requires(sizeof...(Is) == Extents::Rank)
    AETHER_INLINE_ constexpr reference operator()(Is... indices) const
    {
        if constexpr (ReadOnly)
            return detail::loadReadOnly(address(indices...));
        else
            return *address(indices...);
    }

    template <size_t... Is>
        requires(Extents::static_extent(kLast) == dyn && detail::kInside<element_extents, Is...>)
    AETHER_INLINE_ constexpr reference eval(const SampleIndex& i) const
    {
        return (*this)(Is..., i.global());
    }

    AETHER_INLINE_ constexpr View<const T, Extents, Layout, Volatile, ReadOnly> as_const() const
    {
        return {data_, map_, device_};
    }

    AETHER_INLINE_ constexpr auto as_volatile() const
        requires(!Volatile && !ReadOnly)
    {
        return View<T, Extents, Layout, true, false>(data_, map_, device_);
    }

    AETHER_INLINE_ constexpr auto as_readonly() const
        requires(!Volatile && !ReadOnly)
    {
        return View<T, Extents, Layout, false, true>(data_, map_, device_);
    }

    // One component of a batch of vectors, as a batch of scalars over the same memory.
    template <size_t I>
        requires(Extents::Rank == 2 && I < Extents::static_extent(0))
    AETHER_INLINE_ constexpr Row<T> component()
    {
        return componentAs<T>(I);
    }

    template <size_t I>
        requires(Extents::Rank == 2 && I < Extents::static_extent(0))
    AETHER_INLINE_ constexpr Row<const T> component() const
    {
        return componentAs<const T>(I);
    }

    AETHER_INLINE_ constexpr SampleRef<View> operator[](const SampleIndex& i) { return {*this, i}; }
    AETHER_INLINE_ constexpr ConstSampleRef<const View> operator[](const SampleIndex& i) const { return {*this, i}; }
    template <size_t W> AETHER_INLINE_ constexpr BundleRef<View, W> operator[](const BundleIndex<W>& bundle)
    {
        return {*this, bundle};
    }
    template <size_t W>
    AETHER_INLINE_ constexpr ConstBundleRef<const View, W> operator[](const BundleIndex<W>& bundle) const
    {
        return {*this, bundle};
    }

private:
    friend detail::Access;

    template <class... Is> AETHER_INLINE_ constexpr pointer address(Is... indices) const
    {
        if constexpr (requires { map_.stride(0); })
            return data_ + detail::offsetIn<detail::AddressOffset>(map_, detail::Below<Extents::Rank>{}, indices...);
        else
            return data_ + map_(indices...);
    }

    template <class U> AETHER_INLINE_ constexpr Row<U> componentAs(size_t index) const
    {
        const extents<dyn> length(map_.extents().extentWide(1));
        return {data_ + index * map_.stride(0), {length, {map_.stride(1)}}, device_};
    }

    // Where element K of a group's first sample is. This keeps the sample in 64 bits, so that a loop can step it.
    template <size_t K, class At, size_t... Modes>
    AETHER_INLINE_ constexpr pointer startOf(const At& at, detail::Indices<Modes...> /*modes*/) const
    {
        detail::checked(at.base + At::width - 1, samples());
        using Sample = detail::Shape<element_extents>;
        return data_ + ((Sample::index(K, Modes) * map_.stride(Modes)) + ... + (at.base * map_.stride(kLast)));
    }

    static constexpr bool kPlain =
        !Volatile && !ReadOnly && detail::Batch<Extents> && detail::OneOf<Layout, layout_right, layout_stride>;

    template <size_t K, detail::IsGroup At>
        requires kPlain
    AETHER_INLINE_ constexpr auto readElement_(const At& at) const
    {
        using Values = typename At::template Values<detail::Bare<T>>;
        const T* const start = startOf<K>(at, detail::Below<kLast>{});
        if (map_.stride(kLast) == 1) return Values::load(start);
        detail::Bare<T> lanes[At::width] = {};
        for (size_t k = 0; k < At::width; ++k) lanes[k] = start[k * map_.stride(kLast)];
        return detail::fromLanes<Values>(lanes);
    }

    template <size_t K, detail::IsGroup At, class Values>
        requires kPlain
    AETHER_INLINE_ constexpr void writeElement_(const At& at, const Values& values) const
    {
        T* const start = startOf<K>(at, detail::Below<kLast>{});
        if (map_.stride(kLast) == 1) return Values::store(start, values);
        T lanes[At::width] = {};
        detail::toLanes(lanes, values);
        for (size_t k = 0; k < At::width; ++k) start[k * map_.stride(kLast)] = lanes[k];
    }

    pointer data_ = nullptr;
    mapping_type map_{};
    Device device_{};
};

} // namespace aether
