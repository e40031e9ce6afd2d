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

// Offsets from run-time indices are computed in 64 bits on the host, and in the cheaper offset_t on a GPU.
#ifdef __CUDA_ARCH__
using AddressOffset = offset_t;
#else
using AddressOffset = size_t;
#endif

// What a whole view can take: whatever its samples can, and any number whose fraction it keeps.
template <class R, class V>
concept RightSideOf = Accepts<V, R> || (Assignable<V, V> && NumberFor<R, ElementOf<V>>);

// Names the kind of loops that this file has. See loop/Statements.h.
inline namespace AETHER_LOOPS_ {
struct Loops {};
} // namespace AETHER_LOOPS_

} // namespace detail

// Copying a view copies the handle, and a const view object still writes to its elements. With Volatile every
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

    View(const View&) = default;
    View& operator=(const View&) & = default;
    void operator=(const View&) && = delete; // this would rebind a temporary: copy the samples with assign(dst, src)

#ifndef __CUDACC_RTC__
    // Whatever else a sample takes is assigned to every sample. It needs loop/Statements.h.
    template <class R, class Loops = detail::Loops>
        requires detail::Batch<Extents> && (!std::is_convertible_v<const R&, View>) && detail::RightSideOf<R, View>
    const View& operator=(const R& right) const // NOLINT(misc-unconventional-assign-operator)
    {
        assignWhole(Loops{}, *this, right);
        return *this;
    }

    template <detail::Argument R>
        requires detail::Batch<Extents> && (!std::is_convertible_v<const R&, View>) && (!detail::RightSideOf<R, View>)
    void operator=(const R&) const = delete; // the target is const, or shapes or types differ: see .cast<T>()
#endif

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
        return elementAt(address(indices...));
    }

    template <size_t... Is>
        requires(Extents::static_extent(kLast) == dyn && detail::kInside<element_extents, Is...>)
    AETHER_INLINE_ constexpr reference eval(const SampleIndex& i) const
    {
#ifdef __CUDA_ARCH__
        // The sample's address is shared by its elements, and the step to each by all threads.
        if constexpr (requires { map_.stride(0); }) {
            const pointer sample = data_ + detail::checked(i.global(), samples()) * map_.stride(kLast);
            return elementAt(sample + detail::offsetIn<size_t>(map_, detail::Below<kLast>{}, Is...));
        } else
#endif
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

    // The samples from `first` up to, but without, `end`, over the same memory. It throws, or stops a kernel, unless
    // the view has them.
    AETHER_INLINE_ constexpr auto slice(size_t first, size_t end) const
        requires detail::Batch<Extents> && detail::OneOf<Layout, layout_right, layout_stride>
    {
        const size_t count = map_.extents().extentWide(kLast);
        if (first > end || end > count)
            detail::refuseCounts("slice(%ld, %ld) of %lu samples: give the first sample and the one after the last",
                                 first, end, count);
        detail::Carray<size_t, Extents::Rank> strides{};
        for (size_t mode = 0; mode < Extents::Rank; ++mode) strides[mode] = map_.stride(mode);
        using Part = View<T, Extents, layout_stride, Volatile, ReadOnly>;
        return Part(data_ + first * strides[kLast], {Extents(end - first), strides}, device_);
    }

    AETHER_INLINE_ constexpr SampleRef<View> operator[](const SampleIndex& i) { return {*this, i}; }
    AETHER_INLINE_ constexpr ConstSampleRef<const View> operator[](const SampleIndex& i) const { return {*this, i}; }
    // An integer may be the sample of a view, as in x[neighbour[k]].
    template <detail::WholeNumber K> AETHER_INLINE_ constexpr SampleRef<View> operator[](const K& k)
    {
        return {*this, SampleIndex::make(static_cast<size_t>(k))};
    }
    template <detail::WholeNumber K> AETHER_INLINE_ constexpr ConstSampleRef<const View> operator[](const K& k) const
    {
        return {*this, SampleIndex::make(static_cast<size_t>(k))};
    }
    void operator[](detail::Fraction) const = delete; // give an integer or a SampleIndex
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

    AETHER_INLINE_ static constexpr reference elementAt(pointer element)
    {
        if constexpr (ReadOnly)
            return detail::loadReadOnly(element);
        else
            return *element;
    }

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
