// Untyped bytes on one device.
#pragma once

#include "aether/chunk/StreamOrdered.h"

#include <cstddef>
#include <utility>

namespace aether {
inline namespace AETHER_MODE_ {

class Chunk {
public:
    Chunk() = default;
    Chunk(Chunk&& other) noexcept : handle_(std::move(other.handle_)), info_(std::exchange(other.info_, kEmpty)) {}
    Chunk& operator=(Chunk&& other) noexcept
    {
        handle_ = std::move(other.handle_);
        info_ = std::exchange(other.info_, kEmpty);
        return *this;
    }

    // Takes a handle of the C API over.
    explicit Chunk(aether_chunk* handle) : handle_(handle) { detail::check(aether_chunk_get_info(handle, &info_)); }

    // The bytes are uninitialised. Zero bytes succeed on any device.
    static Chunk allocate(Device device, size_t bytes, size_t alignment = AETHER_DEFAULT_ALIGNMENT)
    {
        return allocate(device, bytes, alignment, nullptr, detail::kBlocking);
    }

    // Device memory is allocated and freed in the order of `stream`, which must outlive the chunk. Being a template
    // lets a literal 0 mean an alignment.
    template <class = void>
    static Chunk allocate(Device device, size_t bytes, Stream stream, size_t alignment = AETHER_DEFAULT_ALIGNMENT)
    {
        Chunk chunk = allocate(device, bytes, alignment, detail::toC(stream), detail::kAsync);
        chunk.info_.stream = chunk.streamOrdered() ? stream : nullptr;
        return chunk;
    }

    // The memory stays the caller's. The alignment is recorded, not checked.
    static Chunk borrow(void* data, size_t bytes, Device device, size_t alignment = AETHER_DEFAULT_ALIGNMENT)
    {
        return Chunk(detail::get<aether_chunk*>(aether_chunk_borrow, data, bytes, detail::toC(device), alignment));
    }

    // Takes memory over. `deleter(data)` runs once the chunk and its exports are gone, or before a failure throws.
    template <class Deleter>
    static Chunk adopt(void* data, size_t bytes, Device device, Deleter deleter,
                       size_t alignment = AETHER_DEFAULT_ALIGNMENT)
    {
        using Owner = std::shared_ptr<void>;
        Owner owner(data, std::move(deleter));
        const aether_deleter release = [](void* kept) { delete static_cast<Owner*>(kept); };
        return Chunk(detail::get<aether_chunk*>(aether_chunk_adopt, data, bytes, detail::toC(device), alignment,
                                                release, new Owner(std::move(owner))));
    }

    std::byte* data() const { return static_cast<std::byte*>(info_.data); }
    size_t size() const { return info_.size; }
    Device device() const { return detail::fromC(info_.device); }
    size_t alignment() const { return info_.alignment; }
    bool owns() const { return info_.owns; }
    bool streamOrdered() const { return info_.stream_ordered; }
    Stream stream() const { return static_cast<Stream>(info_.stream); }

    // For debugging.
    std::string format() const { return detail::printed(aether_chunk_format, handle()); }

    // For the C API. It stays this chunk's.
    aether_chunk* handle() const { return handle_ ? handle_.get() : emptyHandle(); }

private:
    static constexpr aether_chunk_info kEmpty{nullptr, 0, 0, {kDLCPU, 0}, nullptr, true, false};

    [[gnu::cold, gnu::noinline]] static aether_chunk* emptyHandle()
    {
        static auto* const empty = detail::get<aether_chunk*>(aether_chunk_borrow, nullptr, 0, kEmpty.device, 0);
        return empty;
    }

    static Chunk allocate(Device device, size_t bytes, size_t alignment, aether_stream stream, aether_flags flags)
    {
        if (backend_enabled<kDLCUDA> && device.is_cuda() && bytes > 0 && alignment > AETHER_DEFAULT_ALIGNMENT)
            err::fail("Chunk::allocate", err::device_label(device), bytes,
                      "alignment > 256; aether_chunk_allocate takes any");
        return Chunk(
            detail::get<aether_chunk*>(aether_chunk_allocate, detail::toC(device), bytes, alignment, stream, flags));
    }

    detail::Handle<aether_chunk, aether_chunk_free> handle_;
    aether_chunk_info info_ = kEmpty;
};

} // namespace AETHER_MODE_
} // namespace aether
