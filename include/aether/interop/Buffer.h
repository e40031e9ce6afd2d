// A RuntimeView with its access rights and its lifetime, and requirements to check it against.
#pragma once

#include "aether/interop/DLPackLegacy.h"

#include <optional>
#include <vector>

namespace aether {
namespace interop {

enum class Access {
    ReadWrite = AETHER_ACCESS_READ_WRITE,
    ReadOnly = AETHER_ACCESS_READ_ONLY,
    Unknown = AETHER_ACCESS_UNKNOWN
};

inline const char* accessName(Access access)
{
    return access == Access::ReadWrite ? "read-write" : access == Access::ReadOnly ? "read-only" : "unknown";
}

inline constexpr const char* kExternalOwner = "external";

struct BufferView {
    RuntimeView view{};
    Access access = Access::Unknown;
    bool assumedWritable = false;
    std::string owner = kExternalOwner;
    std::string producer{};
    std::shared_ptr<void> keepAlive{};

    bool owned() const { return owner != kExternalOwner; }
    bool writable() const
    {
        const bool allowed = access == Access::ReadWrite || (access == Access::Unknown && assumedWritable);
        return allowed && detail::protectionOf(view) == detail::Protection::None;
    }
};

// The fields of __array_interface__ or __cuda_array_interface__.
struct ArrayInterface {
    void* data = nullptr;
    bool readOnly = false;
    std::vector<int64_t> shape{};
    std::vector<int64_t> strides{}; // in bytes; empty for row-major
    std::string typestr{};
    DLDevice device{kDLCPU, 0};
    std::string producer{};
    std::shared_ptr<void> keepAlive{};
};

// Whatever is left at its default is not checked.
struct Requirements {
    std::optional<DType> dtype{};
    std::optional<int64_t> count{};
    std::optional<std::vector<int64_t>> shape{};
    bool contiguous = false;
    size_t alignment = 0;
    std::optional<DLDeviceType> deviceType{};
    std::optional<int32_t> deviceId{};
    bool writable = false;
};

} // namespace interop

namespace detail {

inline aether_view toC(const interop::BufferView& buffer)
{
    aether_view view = toC(buffer.view);
    view.flags = buffer.writable() ? 0 : AETHER_VIEW_READ_ONLY;
    return view;
}

// It points into `wanted`.
inline aether_requirements toC(const interop::Requirements& wanted)
{
    const auto bit = [](bool set, uint32_t check) { return set ? check : 0; };
    return {
        bit(wanted.dtype.has_value(), AETHER_REQUIRE_DTYPE) | bit(wanted.count.has_value(), AETHER_REQUIRE_COUNT) |
            bit(wanted.shape.has_value(), AETHER_REQUIRE_SHAPE) | bit(wanted.contiguous, AETHER_REQUIRE_CONTIGUOUS) |
            AETHER_REQUIRE_ALIGNMENT | bit(wanted.deviceType.has_value(), AETHER_REQUIRE_DEVICE_KIND) |
            bit(wanted.deviceId.has_value(), AETHER_REQUIRE_DEVICE_ID) | bit(wanted.writable, AETHER_REQUIRE_WRITABLE),
        toC(wanted.dtype ? *wanted.dtype : DType{}),
        toC(Device(wanted.deviceType ? *wanted.deviceType : kDLCPU, wanted.deviceId ? *wanted.deviceId : 0)),
        wanted.count ? *wanted.count : 0,
        wanted.alignment,
        wanted.shape ? wanted.shape->size() : 0,
        wanted.shape ? wanted.shape->data() : nullptr};
}

inline aether_status meets(const interop::BufferView& buffer, const interop::Requirements& wanted)
{
    const aether_view view = toC(buffer);
    const aether_requirements requirements = toC(wanted);
    return aether_compat_require(&view, static_cast<aether_access>(buffer.access), &requirements);
}

// A share of `owner` as the context of the deleter below; null if there is nothing to keep.
inline void* retain(const std::shared_ptr<void>& owner)
{
    return owner.use_count() > 0 ? new std::shared_ptr<void>(owner) : nullptr;
}
inline void releaseShare(void* retained) { delete static_cast<std::shared_ptr<void>*>(retained); }

// Owners of every kind are shared through this one type, since each further one slows the compilation of aether.h.
inline std::shared_ptr<void> share(void* owned, void (*deleter)(void*)) { return {owned, deleter}; }
inline void deleteOwner(void* owner) { delete static_cast<interop::DLPackOwner*>(owner); }

template <class Managed> interop::BufferView trackedImport(Managed* tensor, std::string&& producer)
{
    interop::DLPackOwner owner = own(tensor);
    aether_compat_import found;
    const aether_status status =
        aether_compat_read_dlpack(tensor, offset_max, kStruct<Managed> | AETHER_COMPAT_OFFSET, &found);
    if (status != AETHER_OK) {
        // The original reports a null tensor and a wrong version in its own name, and the rest as fromDLPack's.
        bool own = tensor == nullptr;
        if constexpr (kStruct<Managed> == 0) own = own || tensor->version.major != 1;
        own ? checkPlain(status, "aether::interop::importDLPack") : check(status);
    }
    return {fromC(found),
            static_cast<interop::Access>(found.access),
            false,
            interop::kExternalOwner,
            std::move(producer),
            share(new interop::DLPackOwner(std::move(owner)), deleteOwner)};
}

template <class Managed> Managed* trackedExport(const interop::BufferView& buffer, const char* operation)
{
    const aether_view view = toC(buffer);
    void* tensor = nullptr;
    checkPlain(aether_compat_export(&view, static_cast<aether_access>(buffer.access), kStruct<Managed>, releaseShare,
                                    retain(buffer.keepAlive), &tensor),
               operation);
    return static_cast<Managed*>(tensor);
}

} // namespace detail

namespace interop {

// It lets this copy be written if its access is unknown.
inline void assumeWritable(BufferView& buffer) { buffer.assumedWritable = true; }

// It checks nothing. A view that is const or read-only gives a read-only buffer.
inline BufferView ownedBuffer(std::string owner, const RuntimeView& view, Access access,
                              std::shared_ptr<void> keepAlive = {})
{
    if (detail::protectionOf(view) != detail::Protection::None) access = Access::ReadOnly;
    return {view, access, false, std::move(owner), {}, std::move(keepAlive)};
}

// The deleter runs once: before a throw, or on whichever thread drops the last copy of keepAlive.
inline BufferView importDLPack(DLManagedTensorVersioned* managed, std::string producer = "dlpack")
{
    return detail::trackedImport(managed, std::move(producer));
}

inline BufferView importDLPack(DLManagedTensor* managed, std::string producer = "dlpack")
{
    return detail::trackedImport(managed, std::move(producer));
}

inline BufferView fromArrayInterface(const ArrayInterface& fields)
{
    const aether_array_interface described{fields.data,
                                           fields.typestr.c_str(),
                                           fields.shape.data(),
                                           fields.shape.size(),
                                           fields.strides.data(),
                                           fields.strides.size(),
                                           detail::toC(Device(fields.device)),
                                           fields.readOnly ? 1 : 0};
    aether_compat_import found;
    const aether_status status = aether_compat_read_array_interface(&described, offset_max, &found);
    // Some refusals already have the name that the original gives them.
    if (status != AETHER_OK && std::string(aether_compat_last_error()).starts_with("aether::")) detail::raise(status);
    detail::checkPlain(status, "aether::interop::fromArrayInterface");
    return {detail::fromC(found), static_cast<Access>(found.access), false, kExternalOwner, fields.producer,
            fields.keepAlive};
}

// The tensor holds a share of keepAlive until its deleter runs. It is flagged read-only unless the buffer is writable.
inline DLManagedTensorVersioned* exportDLPack(const BufferView& buffer)
{
    return detail::trackedExport<DLManagedTensorVersioned>(buffer, "aether::interop::exportDLPack");
}

// It refuses a read-only buffer, and reports bool as uint8.
inline DLManagedTensor* exportDLPackLegacy(const BufferView& buffer)
{
    return detail::trackedExport<DLManagedTensor>(buffer, "aether::interop::exportDLPackLegacy");
}

// One line for each requirement that the buffer does not meet.
inline std::vector<std::string> refusals(const BufferView& buffer, const Requirements& wanted)
{
    std::vector<std::string> lines;
    const std::string all = detail::meets(buffer, wanted) == AETHER_OK ? "" : aether_last_error_cause();
    for (size_t start = 0; start < all.size(); start += lines.back().size() + 2)
        lines.push_back(all.substr(start, all.find("; ", start) - start));
    return lines;
}

inline void require(const BufferView& buffer, const Requirements& wanted)
{
    detail::checkPlain(detail::meets(buffer, wanted), "aether::interop::require");
}

inline void requireHostAccess(const BufferView& buffer, const char* operation)
{
    detail::checkPlain(aether_compat_require_host(detail::toC(buffer.view.device)), operation);
}

inline std::string dtypeName(const DType& type) { return detail::printed(aether_compat_dtype_name, detail::toC(type)); }
inline std::string deviceTypeName(DLDeviceType type)
{
    return detail::printed(aether_compat_device_name, detail::toC(Device(type)), true);
}

} // namespace interop
} // namespace aether
