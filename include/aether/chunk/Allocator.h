// The program's own allocator, as the source of a device's memory.
#pragma once

#include "aether/detail/Handle.h"

#include <memory_resource>

namespace aether {

// Any thread may call it, and it may call the library. aether_request says what each field asks of it.
class Allocator {
public:
    using Request = aether_request;

    virtual ~Allocator() = default;
    // Null or an exception is a failure, after which the library gives back what it can and asks once more.
    virtual void* allocate(const Request& request) = 0;
    virtual void deallocate(void* block, const Request& request) noexcept = 0;
};

// Serves from a memory resource, which must be thread-safe and outlive its blocks. A resource knows no streams, so a
// stream-ordered block goes back only after a wait for its stream.
class ResourceAllocator final : public Allocator {
public:
    explicit ResourceAllocator(std::pmr::memory_resource* resource) : resource_(resource) {}

    void* allocate(const Request& request) override { return resource_->allocate(request.bytes, request.alignment); }

    void deallocate(void* block, const Request& request) noexcept override
    {
        if (request.stream_ordered) aether_stream_synchronize(request.stream);
        resource_->deallocate(block, request.bytes, request.alignment);
    }

private:
    std::pmr::memory_resource* resource_;
};

// Takes all later memory on `device` from `allocator`, or with null from the library again. It is kept alive until its
// last block has gone back.
inline void setAllocator(Device device, std::shared_ptr<Allocator> allocator)
{
    using Share = std::shared_ptr<Allocator>;
    if (!allocator) return detail::check(aether_memory_set_allocator(detail::toC(device), nullptr));
    aether_allocator functions{};
    functions.allocate = [](void* share, const aether_request* request) -> void* {
        try {
            return (*static_cast<Share*>(share))->allocate(*request);
        } catch (...) {
            return nullptr;
        }
    };
    functions.deallocate = [](void* share, void* block, const aether_request* request) {
        (*static_cast<Share*>(share))->deallocate(block, *request);
    };
    functions.deleter = [](void* share) { delete static_cast<Share*>(share); };
    functions.context = new Share(std::move(allocator));
    detail::check(aether_memory_set_allocator(detail::toC(device), &functions));
}

} // namespace aether
