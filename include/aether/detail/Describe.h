// Between the C++ views and the C API's descriptors.
#pragma once

#include "aether/detail/Containers.h"
#include "aether/detail/Handle.h"
#include "aether/view/RuntimeView.h"
#include "aether/view/View.h"

#include <type_traits>

namespace aether {
namespace interop {
struct BufferView;
}
inline namespace AETHER_MODE_ {
class Tensor;
}
} // namespace aether

namespace aether::detail {

inline aether_dtype toC(DType type) { return {type.code(), type.bits(), type.lanes()}; }
inline DType fromC(aether_dtype type) { return {type.code, type.bits, type.lanes}; }

inline Protection protectionOf(const RuntimeView& view) { return view.device.protectionOf(view.data); }

// A rank above the cap is passed on as it is, for the library to refuse. Each member is stored by itself, because
// compilers clear a whole descriptor with an instruction that takes longer than a small operation does.
inline aether_view toC(const RuntimeView& view)
{
    aether_view out;
    out.data = view.data;
    out.dtype = toC(view.dtype);
    out.device = toC(view.device);
    out.flags = protectionOf(view) == Protection::None ? 0 : AETHER_VIEW_READ_ONLY;
    out.rank = static_cast<int32_t>(view.rank < INT32_MAX ? view.rank : INT32_MAX);
    for (uint32_t& word : out.reserved) word = 0;
    for (size_t mode = 0; mode < RuntimeRankCap; ++mode) {
        out.shape[mode] = static_cast<int64_t>(view.extents[mode]);
        out.strides[mode] = static_cast<int64_t>(view.strides[mode]);
    }
    for (size_t mode = RuntimeRankCap; mode < AETHER_MAX_RANK; ++mode) out.shape[mode] = out.strides[mode] = 0;
    return out;
}

// For a descriptor that is known to fit.
inline RuntimeView fromC(const aether_view& view, Protection protection)
{
    RuntimeView out{view.data, fromC(view.dtype), fromC(view.device), static_cast<size_t>(view.rank), {}, {}};
    for (size_t mode = 0; mode < RuntimeRankCap; ++mode) {
        out.extents[mode] = static_cast<offset_t>(view.shape[mode]);
        out.strides[mode] = static_cast<offset_t>(view.strides[mode]);
    }
    out.device.protect(out.data, protection);
    return out;
}

// An element type with no dtype is described as its bytes.
template <class T> aether_dtype dtypeOrBytes()
{
    static_assert(sizeof(T) <= UINT16_MAX, "an element of a descriptor has at most 65535 bytes");
    if constexpr (HasDType<Bare<T>>)
        return toC(dtype_of<Bare<T>>());
    else
        return {kDLUInt, 8, sizeof(T)};
}

template <class T, class Extents, OneOf<layout_right, layout_stride> Layout, bool ReadOnly>
    requires(Extents::Rank <= AETHER_MAX_RANK)
aether_view toC(const View<T, Extents, Layout, false, ReadOnly>& view)
{
    const uint32_t flags = ReadOnly || kIsConst<T> ? AETHER_VIEW_READ_ONLY : 0;
    aether_view out{
        const_cast<Bare<T>*>(view.data()), dtypeOrBytes<T>(), toC(view.device()), flags, Extents::Rank, {}, {}, {}};
    for (size_t mode = Extents::Rank; mode-- > 0;) {
        out.shape[mode] = static_cast<int64_t>(view.mapping().extents().extentWide(mode));
        out.strides[mode] = static_cast<int64_t>(view.mapping().stride(mode));
    }
    return out;
}

inline aether_view toC(const interop::BufferView& buffer);
inline const aether_view& toC(const Tensor& tensor);

template <Container C> aether_view toC(const C& container) { return detail::toC(detail::viewOf(container)); }

// A typed view, a RuntimeView, a BufferView, a Tensor or a container.
template <class V>
concept Describable = requires(const V& view) { aether_view(detail::toC(view)); };

template <class V>
concept OfConstants = V::isReadOnly || kIsConst<typename V::element_type>;

// One that can be written through, although the object is const.
template <class V>
concept Writable = Describable<V> && !OfConstants<V> && !requires { requires OfConstants<ViewOf<const V>>; };

// A parameter for what a call reads. It converts to its descriptor's address, for as long as the full expression lasts.
class Described {
public:
    template <Describable V> Described(const V& of) : view(detail::toC(of)) {}
    template <BuiltIn T> Described(std::initializer_list<T> list) : view(detail::toC(list)) {}

    // Its bits have no addresses, so they are copied.
    template <class Allocator> Described(const std::vector<bool, Allocator>& bits) : bools_(new bool[bits.size()])
    {
        for (size_t k = 0; k < bits.size(); ++k) bools_.get()[k] = bits[k];
        view = detail::toC(detail::listView(bools_.get(), bits.size()));
    }

    template <Operand E>
        requires(!Describable<E>)
    Described(const E&) = delete; // this call takes a view: assign the expression to one first

    operator const aether_view*() const { return &view; }

    aether_view view;

private:
    static void free(const bool* bools) { delete[] bools; }
    Handle<bool, free> bools_;
};

// The same for what it writes.
struct Output {
    template <Writable V> Output(const V& of) : view(detail::toC(of)) {}
    template <Container C>
        requires(!Writable<C> && !OfConstants<ViewOf<C>>)
    Output(C& container) : view(detail::toC(detail::viewOf(container)))
    {
    }

    template <Describable V>
        requires(!Writable<V>)
    Output(const V&) = delete; // the output is const or temporary: give one that can be written

    operator const aether_view*() const { return &view; }

    aether_view view;
};

// The dynamic extents of Extents, out of a full shape.
template <class Extents, class Extent, size_t... Ks>
Extents dynamicOf([[maybe_unused]] const Extent* shape, Indices<Ks...> /*dynamic*/)
{
    [[maybe_unused]] size_t values[sizeof...(Ks) + 1] = {}, count = 0;
    for (size_t mode = 0; mode != Extents::Rank; ++mode)
        if (Extents::static_extent(mode) == dyn) values[count++] = static_cast<size_t>(shape[mode]);
    return Extents(values[Ks]...);
}

// A descriptor as the typed view V, after the library's checks.
template <class V, bool CudaMode>
V promote(const aether_view& view, const char* operation, const char* column = nullptr)
{
    using T = typename V::element_type;
    using Extents = typename V::extents_type;
    constexpr bool dense = kSame<typename V::layout_type, layout_right>;
    constexpr uint32_t options = (dense ? AETHER_COMPAT_DENSE : 0) | (CudaMode ? AETHER_COMPAT_CUDA : 0) |
                                 (V::isReadOnly || kIsConst<T> ? 0 : AETHER_COMPAT_WRITABLE);
    int64_t wanted[Extents::Rank + 1] = {};
    for (size_t mode = Extents::Rank; mode-- > 0;) wanted[mode] = static_cast<int64_t>(Extents::static_extent(mode));
    aether_view fit;
    const aether_status status =
        aether_compat_promote(&view, toC(dtype_of<Bare<T>>()), Extents::Rank, wanted, offset_max, options, &fit);
    if (status != AETHER_OK && column != nullptr) failOnColumn(status, operation, fromC(view.device), column);
    check(status, operation, fromC(view.device));

    const auto shape = dynamicOf<Extents>(fit.shape, Below<Extents::RankDynamic>{});
    if constexpr (dense) {
        return V(static_cast<T*>(fit.data), typename V::mapping_type(shape), fromC(fit.device));
    } else {
        Carray<size_t, Extents::Rank> strides{};
        if constexpr (Extents::Rank > 0)
            for (size_t mode = 0; mode < Extents::Rank; ++mode) strides[mode] = static_cast<size_t>(fit.strides[mode]);
        return V(static_cast<T*>(fit.data), {shape, strides}, fromC(fit.device));
    }
}

// The sample of an array or a partition. Its modes are joined if there are more than a descriptor has.
template <class T, size_t... Es> aether_item itemOf(extents<Es...> /*shape*/)
{
    aether_item item{{kDLUInt, 8, 1}, 1, {(Es * ... * 1)}, sizeof(T)};
    if constexpr (sizeof...(Es) < AETHER_MAX_RANK) item = {item.dtype, sizeof...(Es), {Es...}, sizeof(T)};
    if constexpr (HasDType<Bare<T>>) item.dtype = toC(dtype_of<Bare<T>>()), item.opaque_size = 0;
    return item;
}

} // namespace aether::detail
