// Flat, read-only lookups with no shape and no bounds check.
#pragma once

#include "aether/dtype/Fetch.h"
#include "aether/view/View.h"

namespace aether {

// What a GPU reads through: its read-only cache, or a texture.
struct Plain {};
struct Texture {};

template <class T, class Carrier = Plain> class TableHandle;

template <class T> class TableHandle<T, Plain> {
public:
    using element_type = T;
    using view_type = View<T, extents<dyn>, layout_right, false, true>;

    constexpr TableHandle() = default;
    AETHER_HD_ constexpr explicit TableHandle(const View<T, extents<dyn>>& view) : data_(view.data()) {}
    AETHER_HD_ constexpr explicit TableHandle(const View<T, extents<dyn>, layout_stride>& view)
        : data_(view.data()), stride_(static_cast<offset_t>(view.mapping().stride(0)))
    {
    }

    AETHER_INLINE_ constexpr detail::Bare<T> operator[](offset_t k) const
        requires(!__is_class(T))
    {
        return read(k);
    }
    // A const result keeps `table[k] = x` from compiling.
    AETHER_INLINE_ constexpr const T operator[](offset_t k) const // NOLINT(readability-const-return-type)
        requires(__is_class(T))
    {
        return read(k);
    }
    AETHER_INLINE_ constexpr T* data() const { return data_; }

private:
    AETHER_INLINE_ constexpr detail::Bare<T> read(offset_t k) const
    {
        return detail::loadReadOnly(data_ + static_cast<detail::AddressOffset>(k) * stride_);
    }

    T* data_ = nullptr;
    offset_t stride_ = 1;
};

// The host reads the pointer, and a GPU the texture.
template <class T> class TableHandle<T, Texture> {
public:
    using element_type = T;

    constexpr TableHandle() = default;
    AETHER_HD_ constexpr TableHandle(const T* data, texture_handle_t texture, offset_t offset = 0)
        : data_(data), texture_(texture), offset_(offset)
    {
    }

    AETHER_INLINE_ constexpr detail::If<__is_class(T), const T, T> operator[](offset_t k) const
    {
#if defined(__CUDA_ARCH__) && defined(AETHER_HAS_CUDA)
        using Fetch = dtype::Fetch<detail::Bare<T>>;
        const auto texel = tex1Dfetch<typename Fetch::type>(texture_, static_cast<int>(k + offset_));
        if constexpr (Fetch::needsConversion)
            return __hiloint2double(texel.y, texel.x);
        else
            return texel;
#else
        return data_[k + offset_];
#endif
    }

    // Without the offset.
    AETHER_INLINE_ constexpr const T* data() const { return data_; }
    AETHER_INLINE_ constexpr texture_handle_t handle() const { return texture_; }
    AETHER_INLINE_ constexpr bool valid() const { return texture_ != 0; }

private:
    const T* data_ = nullptr;
    texture_handle_t texture_ = 0;
    offset_t offset_ = 0;
};

} // namespace aether
