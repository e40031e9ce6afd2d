// The original's plain DLPack exchange, whose exports keep nothing alive. Those of Buffer.h and Tensor.h do.
#pragma once

#include "aether/view/MakeRuntimeView.h"

namespace aether {
namespace interop {

// Calls a tensor's deleter exactly once: at release(), at destruction, or when it is assigned over.
class DLPackOwner {
public:
    DLPackOwner() = default;
    static DLPackOwner fromLegacy(DLManagedTensor* tensor) { return DLPackOwner(tensor); }
    static DLPackOwner fromVersioned(DLManagedTensorVersioned* tensor) { return DLPackOwner(tensor); }

    void release() { *this = {}; }
    bool owns() const { return legacy_ || versioned_; }

private:
    explicit DLPackOwner(DLManagedTensor* tensor) : legacy_(tensor) {}
    explicit DLPackOwner(DLManagedTensorVersioned* tensor) : versioned_(tensor) {}

    template <class Managed> static void consume(Managed* tensor)
    {
        if (tensor->deleter != nullptr) tensor->deleter(tensor);
    }

    detail::Handle<DLManagedTensor, consume<DLManagedTensor>> legacy_;
    detail::Handle<DLManagedTensorVersioned, consume<DLManagedTensorVersioned>> versioned_;
};

struct DLPackImport {
    RuntimeView view;
    DLPackOwner owner;
};

} // namespace interop

namespace detail {

template <class Managed> inline constexpr uint32_t kStruct = kSame<Managed, DLManagedTensor> ? AETHER_COMPAT_LEGACY : 0;

inline interop::DLPackOwner own(DLManagedTensor* tensor) { return interop::DLPackOwner::fromLegacy(tensor); }
inline interop::DLPackOwner own(DLManagedTensorVersioned* tensor)
{
    return interop::DLPackOwner::fromVersioned(tensor);
}

inline RuntimeView fromC(const aether_compat_import& found)
{
    return fromC(found.view, found.access == AETHER_ACCESS_READ_ONLY ? Protection::ReadOnly : Protection::None);
}

template <class Managed> interop::DLPackImport plainImport(Managed* tensor)
{
    interop::DLPackOwner owner = own(tensor);
    return {fromC(get<aether_compat_import>(aether_compat_read_dlpack, tensor, offset_max, kStruct<Managed>)),
            std::move(owner)};
}

template <class Managed> Managed* plainExport(const RuntimeView& view, const char* operation)
{
    const aether_view described = toC(view);
    const aether_access access =
        protectionOf(view) == Protection::ReadOnly ? AETHER_ACCESS_READ_ONLY : AETHER_ACCESS_UNKNOWN;
    void* tensor = nullptr;
    check(aether_compat_export(&described, access, kStruct<Managed>, nullptr, nullptr, &tensor), operation,
          view.device);
    return static_cast<Managed*>(tensor);
}

} // namespace detail

namespace interop {

// The tensor is consumed, on a refusal too. A byte_offset is refused; importDLPack adds it.
inline DLPackImport fromDLPack(DLManagedTensor* managed) { return detail::plainImport(managed); }
inline DLPackImport fromDLPack(DLManagedTensorVersioned* managed) { return detail::plainImport(managed); }

// The tensor's deleter frees only the tensor, which does not keep the data alive. A view that is const or
// read-only is flagged read-only.
inline DLManagedTensorVersioned* toDLPack(const RuntimeView& view)
{
    return detail::plainExport<DLManagedTensorVersioned>(view, "aether::interop::toDLPack");
}

template <class T, class Extents, class Layout, bool ReadOnly>
DLManagedTensorVersioned* toDLPack(const View<T, Extents, Layout, false, ReadOnly>& view)
{
    return toDLPack(fromView(view));
}

// It reports bool as uint8. The struct has no flags: it takes a const view, and refuses data that came in as read-only.
inline DLManagedTensor* toDLPackLegacy(const RuntimeView& view)
{
    return detail::plainExport<DLManagedTensor>(view, "aether::interop::toDLPackLegacy");
}

template <class T, class Extents, class Layout, bool ReadOnly>
DLManagedTensor* toDLPackLegacy(const View<T, Extents, Layout, false, ReadOnly>& view)
{
    return toDLPackLegacy(fromView(view));
}

inline bool hostAccessible(DLDeviceType type)
{
    return aether_compat_require_host(detail::toC(Device(type))) == AETHER_OK;
}

} // namespace interop
} // namespace aether
