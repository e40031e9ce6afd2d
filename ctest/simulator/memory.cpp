// Allocation and copies. Device memory is mapped without access, ends at a guard page, and has canaries in
// the slack on both sides.
#include "driver.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <utility>

namespace sim {

enum class Kind { Device, Pooled, Pinned, Managed, Registered };

constexpr std::uintptr_t kFarAway = std::uintptr_t{1} << 60;

struct Allocation {
    char* mapping;
    std::size_t mapped; // without the guard page
    char* data;
    std::size_t size;
    Kind kind;
    int device;
    int opened = 0;
    bool ownedByGraph = false;

    bool isOnDevice() const { return kind == Kind::Device || kind == Kind::Pooled; }
    // Beyond the host's address space, if it differs.
    const char* kernelAddress() const
    {
        return kind == Kind::Registered && !usesHostAddresses() ? data + kFarAway : data;
    }
    bool isGuarded() const { return isOnDevice() || (kind == Kind::Managed && !hasConcurrentManagedAccess()); }
};

namespace {

constexpr std::size_t kPage = 4096, kAlignment = 512;
constexpr char kCanary = static_cast<char>(0xA5);
std::size_t capacity = std::size_t{8} << 30;

// The devices whose kernels may use a device's pool. Peer access between contexts does not cover it.
struct Pool {
    int device;
    unsigned peers;
};
std::array<Pool, kMaxDevices> pools{{{0, 0}, {1, 0}, {2, 0}, {3, 0}}};

std::map<const char*, Allocation>& allocations()
{
    static auto* const all = new std::map<const char*, Allocation>;
    return *all;
}

Allocation* find(const void* address)
{
    const auto* byte = static_cast<const char*>(address);
    auto after = allocations().upper_bound(byte);
    if (after == allocations().begin()) return nullptr;
    Allocation& found = (--after)->second;
    return byte < found.data + found.size ? &found : nullptr;
}

Allocation* findForKernel(const void* address)
{
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    Allocation* const found = find(reinterpret_cast<const void*>(number % kFarAway));
    const bool isThere =
        found != nullptr && number - reinterpret_cast<std::uintptr_t>(found->kernelAddress()) < found->size;
    return isThere ? found : nullptr;
}

char* allocate(std::size_t size, Kind kind, int device)
{
    require(size > 0, InvalidValue);
    std::size_t used = 0;
    for (const auto& [start, each] : allocations())
        used += (each.kind == Kind::Pinned) == (kind == Kind::Pinned) && each.device == device ? each.size : 0;
    require(size <= capacity && used <= capacity - size, OutOfMemory);
    const std::size_t mapped = roundUp(size + kAlignment, kPage);
    auto* mapping = static_cast<char*>(mmap(nullptr, mapped + kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (mapping == MAP_FAILED) throw OutOfMemory;
    const Allocation made{mapping, mapped, mapping + mapped - roundUp(size, kAlignment), size, kind, device};
    mprotect(mapping, mapped, PROT_READ | PROT_WRITE);
    std::memset(mapping, kCanary, mapped);
    if (made.isOnDevice()) mprotect(mapping, mapped, PROT_NONE);
    allocations().emplace(made.data, made);
    return made.data;
}

// The pages stay reserved, so that a late use faults instead of reaching a newer allocation.
void release(const char* data)
{
    const Allocation& freed = allocations().at(data);
    // A fresh mapping merges with its neighbours. A protected one would not, and the system limits their number.
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (mmap(freed.mapping, freed.mapped + kPage, PROT_NONE, flags, -1, 0) == MAP_FAILED) violation("mmap failed");
    allocations().erase(data);
}

void requireStart(const char* data, std::initializer_list<Kind> kinds)
{
    require(allocations().contains(data) && std::ranges::count(kinds, allocations().at(data).kind) > 0, InvalidValue);
}

bool isOnDevice(const void* address) { return find(address) != nullptr && find(address)->isOnDevice(); }

bool isOnHost(const void* address)
{
    return find(address) == nullptr || find(address)->kind == Kind::Pinned || find(address)->kind == Kind::Registered;
}

// The pool that has this address, or null.
Pool* poolOf(const void* address)
{
    const Allocation* const memory = find(address);
    return memory != nullptr && memory->kind == Kind::Pooled ? &pools.at(memory->device) : nullptr;
}

// Pool memory of another device can be named by its address alone only once that pool has given access.
bool isAddressable(const void* address)
{
    const Allocation* memory = find(address);
    if (memory == nullptr || memory->kind != Kind::Pooled || memory->device == current().device) return true;
    return (pools.at(memory->device).peers >> current().device & 1) != 0;
}

// A copy from host memory to host memory makes the host wait for it.
void copyRows(char* dst, std::size_t dstPitch, const char* src, std::size_t srcPitch, std::size_t width,
              std::size_t rows, void* stream)
{
    enqueue(stream, [=] {
        const Opened to(dst, (rows - 1) * dstPitch + width, -1), from(src, (rows - 1) * srcPitch + width, -1);
        if (rows == 1 && dst < src + width && src < dst + width) violation("the two sides of a copy overlap");
        for (std::size_t row = 0; row < rows; ++row) std::memcpy(dst + row * dstPitch, src + row * srcPitch, width);
    });
    if (isOnHost(dst) && isOnHost(src) && !isCapturing(stream)) finish(stream);
}

// CUDA_MEMCPY2D is two of these, then the width and the height.
struct Plane {
    std::size_t x, y;
    unsigned memoryType;
    const void* host;
    char* device;
    void* array;
    std::size_t pitch;
};

struct Copy2D {
    Plane src, dst;
    std::size_t width, height;
};

} // namespace

Opened::Opened(const void* address, std::size_t bytes, int kernelOn)
    : allocation_(kernelOn >= 0 ? findForKernel(address) : find(address))
{
    if (allocation_ == nullptr) return;
    Allocation& memory = *allocation_;
    if (kernelOn < 0 && static_cast<const char*>(address) + bytes > memory.data + memory.size)
        violation("a copy overruns its allocation");
    if (kernelOn >= 0 && memory.isOnDevice() && memory.device != kernelOn &&
        !(memory.kind == Kind::Pooled ? (pools.at(memory.device).peers >> kernelOn & 1) != 0
                                      : context(kernelOn).peers.contains(memory.device)))
        violation("a kernel uses another device's memory");
    if (memory.opened++ == 0 && memory.isGuarded()) mprotect(memory.mapping, memory.mapped, PROT_READ | PROT_WRITE);
}

Opened::~Opened()
{
    if (allocation_ == nullptr || --allocation_->opened > 0) return;
    const Allocation& memory = *allocation_;
    const auto intact = [](const char* from, const char* to) { return std::count(from, to, kCanary) == to - from; };
    if (!intact(memory.mapping, memory.data) || !intact(memory.data + memory.size, memory.mapping + memory.mapped))
        violation("work wrote outside its allocation");
    if (memory.isGuarded()) mprotect(memory.mapping, memory.mapped, PROT_NONE);
}

std::span<char> Opened::bytes() const { return {allocation_->data, allocation_->size}; }

const char* Opened::kernelAddress() const { return allocation_->kernelAddress(); }

bool isMappedForKernels(const void* address) { return findForKernel(address) != nullptr; }

bool isWithinDevice(const void* address, std::size_t bytes, int device)
{
    const Allocation* const memory = find(address);
    if (memory == nullptr || !memory->isOnDevice() || memory->device != device) return false;
    return static_cast<const char*>(address) + bytes <= memory->data + memory->size;
}

std::shared_ptr<char> allocateForModule(std::size_t bytes)
{
    return {allocate(bytes, Kind::Device, current().device), release};
}

bool& hasConcurrentManagedAccess()
{
    static bool present = true;
    return present;
}

void guardManagedMemory()
{
    if (hasConcurrentManagedAccess()) return;
    const int access = pendingWork() > 0 ? PROT_NONE : PROT_READ | PROT_WRITE;
    for (const auto& [start, memory] : allocations())
        if (memory.kind == Kind::Managed) mprotect(memory.mapping, memory.mapped, access);
}

bool& usesHostAddresses()
{
    static bool uses = true;
    return uses;
}

EXPORT long simSetHostAddresses(bool uses) { return std::exchange(usesHostAddresses(), uses) ? 1 : 0; }

// Call it while no managed memory exists.
EXPORT long simSetConcurrentManagedAccess(bool present)
{
    return std::exchange(hasConcurrentManagedAccess(), present) ? 1 : 0;
}

EXPORT long simAllocations() { return static_cast<long>(allocations().size()); }

// The GPU whose memory has this address, or -1.
EXPORT long simDeviceOf(const void* address)
{
    long device = -1;
    call(__func__, [&] {
        const Allocation* const found = find(address);
        if (found != nullptr && found->isOnDevice()) device = found->device;
    });
    return device;
}

// Sets the bytes that each device, and pinned memory, can hold. Returns the old value.
EXPORT long simSetCapacity(long bytes)
{
    const auto old = static_cast<long>(capacity);
    capacity = bytes;
    return old;
}

EXPORT Result cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/)
{
    return call(__func__, [&] { *bytes = capacity; });
}

EXPORT Result cuMemAlloc_v2(char** out, std::size_t size)
{
    return call(__func__, [&] {
        unsafeDuringCapture();
        *out = allocate(size, Kind::Device, current().device);
    });
}

EXPORT Result cuMemAllocManaged(char** out, std::size_t size, unsigned /*flags*/)
{
    return call(__func__, [&] { *out = allocate(size, Kind::Managed, current().device); });
}

EXPORT Result cuMemHostAlloc(char** out, std::size_t size, unsigned flags)
{
    return call(__func__, [&] {
        current();
        unsafeDuringCapture();
        if (flags != 1) violation("pinned memory is not portable, so other contexts would not see it as pinned");
        *out = allocate(size, Kind::Pinned, 0);
    });
}

EXPORT Result cuMemFree_v2(char* data)
{
    return call(__func__, [&] {
        current();
        unsafeDuringCapture();
        requireStart(data, {Kind::Device, Kind::Managed});
        release(data);
    });
}

EXPORT Result cuMemFreeHost(char* data)
{
    return call(__func__, [&] {
        current();
        unsafeDuringCapture();
        requireStart(data, {Kind::Pinned});
        release(data);
    });
}

EXPORT Result cuMemHostRegister_v2(char* data, std::size_t size, unsigned /*flags*/)
{
    return call(__func__, [&] {
        allocations().emplace(data, Allocation{data, size, data, size, Kind::Registered, current().device});
    });
}

EXPORT Result cuMemHostUnregister(char* data)
{
    return call(__func__, [&] {
        requireStart(data, {Kind::Registered});
        allocations().erase(data);
    });
}

EXPORT Result cuMemHostGetDevicePointer_v2(const char** out, const char* host, unsigned /*flags*/)
{
    return call(__func__, [&] {
        current();
        const Allocation* const memory = find(host);
        require(memory != nullptr && isOnHost(host), InvalidValue);
        *out = memory->kernelAddress() + (host - memory->data);
    });
}

// Only the attribute that names an address's pool.
EXPORT Result cuPointerGetAttributes(unsigned count, const int* attributes, Pool*** values, const void* address)
{
    return call(__func__, [&] {
        require(count == 1 && attributes[0] == 17, InvalidValue);
        *values[0] = poolOf(address);
    });
}

EXPORT Result cuMemPoolCreate(Pool** out, const int* properties)
{
    return call(__func__, [&] {
        require(hasPools(), NotSupported);
        // CUmemPoolProps starts with the allocation type, the handle types, the location's type and its id.
        require(properties[0] == 1 && properties[2] == 1, InvalidValue);
        *out = &pools.at(context(properties[3]).device);
    });
}

EXPORT Result cuMemPoolSetAttribute(Pool* /*pool*/, int attribute, void* /*value*/)
{
    return call(__func__, [&] { require(attribute == 4, InvalidValue); });
}

EXPORT Result cuMemPoolSetAccess(Pool* pool, const int* access, std::size_t count)
{
    return call(__func__, [&] {
        require(count == 1 && canAccessPeer(access[1], pool->device), InvalidDevice);
        pool->peers |= 1U << access[1];
    });
}

// A simulated pool keeps nothing.
EXPORT Result cuMemPoolTrimTo(Pool* pool, std::size_t /*keep*/)
{
    return call(__func__, [&] { require(pool != nullptr, InvalidValue); });
}

EXPORT Result cuMemAllocFromPoolAsync(char** out, std::size_t size, Pool* pool, void* stream)
{
    return call(__func__, [&] {
        require(hasPools(), NotSupported);
        if (isCapturing(stream))
            addMemoryNode(stream, 1);
        else
            unsafeDuringCapture();
        enqueue(stream, {});
        *out = allocate(size, Kind::Pooled, pool->device);
        allocations().at(*out).ownedByGraph = isCapturing(stream);
    });
}

// The library does not call this; the tests' own allocator does.
EXPORT Result cuMemAllocAsync(char** out, std::size_t size, void* stream)
{
    return call(__func__, [&] {
        enqueue(stream, {});
        *out = allocate(size, Kind::Pooled, current().device);
    });
}

EXPORT Result cuMemFreeAsync(char* data, void* stream)
{
    return call(__func__, [&] {
        requireStart(data, {Kind::Pooled});
        if (!isCapturing(stream)) {
            unsafeDuringCapture();
            enqueue(stream, [=] { release(data); });
            return;
        }
        // A capture can free only what a graph allocated. Each launch of the graph then has it again, at one address.
        require(allocations().at(data).ownedByGraph, InvalidValue);
        addMemoryNode(stream, -1);
        enqueue(stream, [heldByGraph = std::shared_ptr<char>(data, release)] {});
    });
}

EXPORT Result cuMemcpyAsync(char* dst, const char* src, std::size_t size, void* stream)
{
    return call(__func__, [&] {
        require(&current() == &contextOf(stream), InvalidContext);
        require(isAddressable(dst) && isAddressable(src), InvalidValue);
        copyRows(dst, 0, src, 0, size, 1, stream);
    });
}

EXPORT Result cuMemcpyPeerAsync(char* dst, Context* to, const char* src, Context* from, std::size_t size, void* stream)
{
    return call(__func__, [&] {
        cannotBeCaptured(stream);
        require(isOnDevice(dst) && find(dst)->device == to->device, InvalidValue);
        require(isOnDevice(src) && find(src)->device == from->device, InvalidValue);
        // On some drivers, such a copy succeeds and writes nothing once a pool has given a peer access.
        const auto isShared = [](const Pool* pool) { return pool != nullptr && pool->peers != 0; };
        if (isShared(poolOf(dst)) || isShared(poolOf(src))) return;
        copyRows(dst, 0, src, 0, size, 1, stream);
    });
}

EXPORT Result cuMemcpy2DAsync_v2(const Copy2D* copy, void* stream)
{
    return call(__func__, [&] {
        current();
        for (const Plane& plane : {copy->src, copy->dst}) {
            require(plane.memoryType == 4 && plane.x == 0 && plane.y == 0, InvalidValue);
            require(plane.pitch >= copy->width && plane.pitch <= kMaxPitch, InvalidValue);
        }
        // Within a device, the real driver may refuse any pitch that it did not choose.
        require(!isOnDevice(copy->src.device) || !isOnDevice(copy->dst.device), InvalidValue);
        copyRows(copy->dst.device, copy->dst.pitch, copy->src.device, copy->src.pitch, copy->width, copy->height,
                 stream);
    });
}

EXPORT Result cuMemsetD8Async(char* dst, unsigned char value, std::size_t size, void* stream)
{
    return call(__func__, [&] {
        current();
        require(find(dst) != nullptr, InvalidValue);
        enqueue(stream, [=] {
            const Opened memory(dst, size, -1);
            std::memset(dst, value, size);
        });
    });
}

} // namespace sim
