// Helpers for tests of the C API.
#pragma once

#include <aether/c_api.h>
#include <aether/dtype/dlpack.h>

#include <gtest/gtest.h>

#include <atomic>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#define ASSERT_OK(call) ASSERT_EQ(call, AETHER_OK) << aether_last_error()
#define EXPECT_OK(call) EXPECT_EQ(call, AETHER_OK) << aether_last_error()
#ifdef AETHER_EMULATED
#define SKIP_IF_EMULATED(reason) GTEST_SKIP() << "qemu-user " reason
#else
#define SKIP_IF_EMULATED(reason) static_cast<void>(0)
#endif
#define EXPECT_REFUSED(call, code, fragment) EXPECT_TRUE(test::refused(call, AETHER_ERROR_##code, fragment))

namespace test {

using Shape = std::vector<int64_t>;

inline testing::AssertionResult refused(aether_status status, aether_status wanted, const std::string& fragment)
{
    const std::string message = status == AETHER_OK ? "" : aether_last_error();
    if (status == wanted && message.find(fragment) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << status << ", message \"" << message << '"';
}

// The output of a call that must succeed.
template <class Out, class Function, class... Args> Out get(Function function, Args... args)
{
    Out out{};
    if (function(args..., &out) != AETHER_OK) throw std::runtime_error(aether_last_error());
    return out;
}

// A handle that frees itself, and converts to the plain pointer.
template <class T, auto Free> class Owned {
public:
    Owned() = default;
    template <class Function, class... Args>
    explicit Owned(Function function, Args... args) : handle_(get<T*>(function, args...))
    {
    }
    operator T*() const { return handle_.get(); }
    void reset() { handle_.reset(); }

private:
    struct Deleter {
        void operator()(T* handle) const { Free(handle); }
    };
    std::unique_ptr<T, Deleter> handle_;
};

using Chunk = Owned<aether_chunk, aether_chunk_free>;
using Array = Owned<aether_array, aether_array_free>;
using Buffer = Owned<aether_buffer, aether_buffer_free>;
using Partition = Owned<aether_partition, aether_partition_free>;
using Transport = Owned<aether_transport, aether_transport_free>;
using Replicas = Owned<aether_replicas, aether_replicas_free>;
using Stream = Owned<void, aether_stream_free>;
using Event = Owned<void, aether_event_free>;

inline Chunk allocate(aether_device device, size_t bytes)
{
    return Chunk(aether_chunk_allocate, device, bytes, 256, nullptr, 0);
}
inline aether_chunk_info info(const Chunk& chunk)
{
    return get<aether_chunk_info>(aether_chunk_get_info, static_cast<aether_chunk*>(chunk));
}
inline aether_buffer_info info(const Buffer& buffer)
{
    return get<aether_buffer_info>(aether_buffer_get_info, static_cast<aether_buffer*>(buffer));
}
inline aether_array_info info(const Array& array)
{
    return get<aether_array_info>(aether_array_get_info, static_cast<aether_array*>(array));
}
inline aether_memory_stats stats(aether_device device)
{
    return get<aether_memory_stats>(aether_memory_get_stats, device);
}

inline aether_view view(void* data, aether_dtype dtype, const Shape& shape, const Shape& strides = {},
                        aether_device device = AETHER_CPU)
{
    return get<aether_view>(aether_view_make, data, dtype, device, static_cast<int32_t>(shape.size()), shape.data(),
                            strides.empty() ? nullptr : strides.data());
}

inline aether_view view(const Chunk& chunk, aether_dtype dtype, const Shape& shape, const Shape& strides = {})
{
    return view(info(chunk).data, dtype, shape, strides, info(chunk).device);
}

inline aether_view view(const Array& array, aether_side side)
{
    return get<aether_view>(aether_array_view, static_cast<aether_array*>(array), side);
}
inline aether_view view(const Partition& partition, size_t part)
{
    return get<aether_view>(aether_partition_view, static_cast<aether_partition*>(partition), part);
}

inline Shape shapeOf(const aether_view& of) { return {of.shape, of.shape + of.rank}; }
inline Shape stridesOf(const aether_view& of) { return {of.strides, of.strides + of.rank}; }

inline std::vector<double> counting(size_t count, double first = 0)
{
    std::vector<double> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

// The elements of a view on any device, in row-major order.
inline std::vector<double> values(const aether_view& of, aether_stream stream = nullptr)
{
    std::vector<double> out(get<aether_view_info>(aether_view_get_info, &of).count);
    const aether_view to = view(out.data(), AETHER_F64, shapeOf(of));
    EXPECT_OK(aether_view_copy(&to, &of, stream, AETHER_BLOCKING));
    return out;
}

// The reverse.
inline void assign(const aether_view& to, std::vector<double> values)
{
    const aether_view from = view(values.data(), AETHER_F64, shapeOf(to));
    EXPECT_OK(aether_view_copy(&to, &from, nullptr, 0));
}

// Sets the elements of a view on any device to first, first + 1, ... in row-major order.
inline void count(const aether_view& into, double first = 0)
{
    assign(into, counting(get<aether_view_info>(aether_view_get_info, &into).count, first));
}

inline aether_item vectors(size_t components, aether_dtype dtype = AETHER_F64) { return {dtype, 1, {components}, 0}; }

inline Partition partition(const std::vector<aether_device>& devices, size_t samples, aether_device host = AETHER_CPU,
                           size_t padTo = 4)
{
    const aether_item item = vectors(2);
    return Partition(aether_partition_create, &item, samples, devices.data(), devices.size(), padTo, &host, 0);
}

inline void countCall(void* calls) { ++*static_cast<std::atomic<int>*>(calls); }

// Plays another library: lends out the doubles 0, 1, 2, ... and counts the calls of its deleter.
template <class Managed = DLManagedTensorVersioned> struct Lender {
    std::vector<double> memory = counting(256);
    Shape shape, strides;
    std::atomic<int> deleted = 0;
    Managed managed{};
    DLTensor& tensor = managed.dl_tensor;

    explicit Lender(Shape extents, Shape steps = {}) : shape(std::move(extents)), strides(std::move(steps))
    {
        if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) managed.version = {1, 0};
        tensor = {memory.data(),
                  {kDLCPU, 0},
                  static_cast<int32_t>(shape.size()),
                  {kDLFloat, 64, 1},
                  shape.data(),
                  strides.empty() ? nullptr : strides.data(),
                  0};
        managed.manager_ctx = &deleted;
        managed.deleter = [](Managed* self) { countCall(self->manager_ctx); };
    }

    aether_status import(aether_buffer** out)
    {
        if constexpr (std::is_same_v<Managed, DLManagedTensor>)
            return aether_buffer_from_dlpack_legacy(&managed, "lender", nullptr, out);
        else
            return aether_buffer_from_dlpack(&managed, "lender", nullptr, out);
    }

    Buffer import()
    {
        return Buffer([&](aether_buffer** out) { return import(out); });
    }
};

} // namespace test
