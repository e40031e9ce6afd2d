// An allocator of the caller's, which checks and counts what the library asks of it.
#pragma once

#include "driver.h"

#include <sys/mman.h>

#include <functional>
#include <map>

namespace test {

// It serves one device from its construction to its end. Host blocks come from mmap64, which heap.cpp does not watch.
class Pool {
public:
    explicit Pool(aether_device device) : device_(device)
    {
        const aether_allocator functions{&allocate, &deallocate, &countCall, this};
        EXPECT_OK(aether_memory_set_allocator(device, &functions));
    }
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    ~Pool()
    {
        EXPECT_OK(aether_memory_set_allocator(device_, nullptr));
        aether_memory_trim();
        EXPECT_EQ(live.size(), 0U);
        EXPECT_EQ(released, 1);
    }

    // The library's calls of the deleter. It is first, so that the context points to it.
    std::atomic<int> released = 0;
    std::map<void*, aether_request> live;
    long served = 0;
    long servedOnStreams = 0;
    // Runs before each allocation, which fails if it returns false.
    std::function<bool()> admit = [] { return true; };
    size_t misalignment = 0;
    // All its GPU memory is stream-ordered, also what was not asked to be.
    bool isAllPooled = false;

private:
    static constexpr size_t kSlack = 4096;

    static void* allocate(void* context, const aether_request* request)
    {
        auto& self = *static_cast<Pool*>(context);
        if (!self.admit()) return nullptr;
        void* block = nullptr;
        if (request->device.kind == AETHER_KIND_CPU)
            block =
                mmap64(nullptr, request->bytes + kSlack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        else if (request->device.kind == AETHER_KIND_PINNED)
            allocatePinned(&block, request->bytes);
        else if (request->stream_ordered || self.isAllPooled)
            driver("cuMemAllocAsync", &block, request->bytes, request->stream);
        else
            driver("cuMemAlloc_v2", &block, request->bytes);
        block = static_cast<char*>(block) + self.misalignment;
        self.live[block] = *request;
        ++self.served;
        self.servedOnStreams += request->stream_ordered ? 1 : 0;
        return block;
    }

    static void allocatePinned(void** block, size_t bytes)
    {
        const Current current(AETHER_CUDA(0));
        driver("cuMemHostAlloc", block, bytes, 1U);
    }

    static void deallocate(void* context, void* block, const aether_request* request)
    {
        auto& self = *static_cast<Pool*>(context);
        const auto lent = self.live.extract(block);
        ASSERT_TRUE(lent) << "the block is not this pool's";
        EXPECT_EQ(request->bytes, lent.mapped().bytes);
        EXPECT_EQ(request->stream_ordered, lent.mapped().stream_ordered);
        block = static_cast<char*>(block) - self.misalignment;
        if (request->device.kind == AETHER_KIND_CPU)
            munmap(block, request->bytes + kSlack);
        else if (request->device.kind == AETHER_KIND_PINNED)
            freePinned(block, *request);
        else if (request->stream_ordered || self.isAllPooled)
            driver("cuMemFreeAsync", block, request->stream);
        else
            driver("cuMemFree_v2", block);
    }

    static void freePinned(void* block, const aether_request& request)
    {
        if (request.stream_ordered) aether_stream_synchronize(request.stream);
        const Current current(AETHER_CUDA(0));
        driver("cuMemFreeHost", block);
    }

    aether_device device_;
};

} // namespace test
