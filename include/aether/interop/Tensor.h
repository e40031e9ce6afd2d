// A strided view that shares ownership of its memory.
#pragma once

#include "aether/array/Array.h"
#include "aether/interop/Buffer.h"

namespace aether {
inline namespace AETHER_MODE_ {

// Up to rank 8, with signed 64-bit strides, access rights, and DLPack as its specification has it. Copies of a Tensor,
// its slices and its exports all keep the memory alive. Any thread may use a const one.
class Tensor {
public:
    using Access = interop::Access;
    using Shape = std::vector<int64_t>;

    // Takes a handle of the C API over.
    explicit Tensor(aether_buffer* handle)
        : handle_(detail::share(handle, freeBuffer)),
          info_(detail::get<aether_buffer_info>(aether_buffer_get_info, handle))
    {
    }

    // Row-major and uninitialised.
    static Tensor allocate(DType dtype, const Shape& shape, Device device = {})
    {
        return make(aether_buffer_allocate, detail::toC(dtype), detail::toC(device), rankOf(shape), shape.data(),
                    detail::kBlocking);
    }

    // Over a typed or runtime view. The memory stays valid for as long as `keepAlive` does.
    template <class V> static Tensor wrap(const V& view, const std::shared_ptr<void>& keepAlive = {})
    {
        const aether_view described = detail::toC(view);
        return make(aether_buffer_from_view, &described, AETHER_ACCESS_READ_WRITE, nullptr, detail::releaseShare,
                    detail::retain(keepAlive));
    }

    // The current samples of an array's host or device copy. They outlive the array, and its growth.
    template <class T, size_t... Es> static Tensor shareHost(Array<T, Es...>& array)
    {
        return make(aether_buffer_from_array, array.handle(), AETHER_SIDE_HOST);
    }
    template <class T, size_t... Es> static Tensor shareDevice(Array<T, Es...>& array)
    {
        return make(aether_buffer_from_array, array.handle(), AETHER_SIDE_DEVICE);
    }

    // The tensor is consumed, on a refusal too. The legacy struct gives unknown access.
    static Tensor fromDLPack(DLManagedTensorVersioned* tensor)
    {
        return make(aether_buffer_from_dlpack, tensor, nullptr, nullptr);
    }
    static Tensor fromDLPack(DLManagedTensor* tensor)
    {
        return make(aether_buffer_from_dlpack_legacy, tensor, nullptr, nullptr);
    }

    DLManagedTensorVersioned* toDLPack() const
    {
        return detail::get<DLManagedTensorVersioned*>(aether_buffer_to_dlpack, handle(), nullptr);
    }
    // It refuses a read-only tensor.
    DLManagedTensor* toDLPackLegacy() const
    {
        return detail::get<DLManagedTensor*>(aether_buffer_to_dlpack_legacy, handle(), nullptr);
    }

#ifdef AETHER_HAS_CUDA
    // These also make `consumer` wait for the work queued on `producer`.
    static Tensor fromDLPack(DLManagedTensorVersioned* tensor, Stream producer, Stream consumer)
    {
        const aether_handoff handoff{detail::toC(producer), detail::toC(consumer)};
        return make(aether_buffer_from_dlpack, tensor, nullptr, &handoff);
    }
    DLManagedTensorVersioned* toDLPack(Stream producer, Stream consumer) const
    {
        const aether_handoff handoff{detail::toC(producer), detail::toC(consumer)};
        return detail::get<DLManagedTensorVersioned*>(aether_buffer_to_dlpack, handle(), &handoff);
    }
    // Only that, as for the stream of the CUDA array interface.
    void handOff(Stream producer, Stream consumer) const
    {
        const aether_handoff handoff{detail::toC(producer), detail::toC(consumer)};
        detail::check(aether_buffer_hand_off(handle(), &handoff));
    }
#endif

    void* data() const { return info_.view.data; }
    DType dtype() const { return detail::fromC(info_.view.dtype); }
    Device device() const { return detail::fromC(info_.view.device); }
    size_t rank() const { return static_cast<size_t>(info_.view.rank); }
    Shape shape() const { return {info_.view.shape, info_.view.shape + rank()}; }
    Shape strides() const { return {info_.view.strides, info_.view.strides + rank()}; }
    size_t size() const { return detail::get<aether_view_info>(aether_view_get_info, &view()).count; }
    bool contiguous() const { return detail::get<aether_view_info>(aether_view_get_info, &view()).contiguous; }
    Access access() const { return static_cast<Access>(info_.access); }
    bool writable() const { return info_.writable; }

    // `count` indices of a mode: `first`, `first + step`, and so on.
    Tensor slice(int mode, int64_t first, int64_t count, int64_t step = 1) const
    {
        return transformed(aether_view_slice, mode, first, count, step);
    }
    // Fixes a mode at one index, and drops it.
    Tensor select(int mode, int64_t index) const { return transformed(aether_view_select, mode, index); }
    Tensor permute(const std::vector<int32_t>& modes) const
    {
        return transformed(aether_view_permute, rankOf(modes), modes.data());
    }
    Tensor reshape(const Shape& shape) const { return transformed(aether_view_reshape, rankOf(shape), shape.data()); }
    Tensor broadcast(const Shape& shape) const
    {
        return transformed(aether_view_broadcast, rankOf(shape), shape.data());
    }

    // A writable row-major copy on the same device. Some consumers abort on negative strides.
    Tensor toContiguous() const
    {
        return make(aether_buffer_to_contiguous, handle(), detail::defaultStream(), detail::kBlocking);
    }
    // A tensor of unknown access that may be written.
    Tensor assumeWritable() const { return make(aether_buffer_assume_writable, handle()); }
    // Pinned memory described as CPU memory, for consumers that refuse kDLCUDAHost.
    Tensor asCpu() const { return make(aether_buffer_as_cpu, handle()); }

    void require(const interop::Requirements& wanted) const
    {
        const aether_requirements requirements = detail::toC(wanted);
        detail::check(aether_buffer_require(handle(), &requirements));
    }

    // A typed view of either layout, after checks. It keeps nothing alive, and needs const elements unless writable().
    template <class V> V as() const { return detail::promote<V, backend_enabled<kDLCUDA>>(view(), "Tensor::as"); }

    // For debugging.
    std::string format() const { return detail::printed(aether_view_format, &view()); }

    // For the C API. They stay this tensor's.
    const aether_view& view() const { return info_.view; }
    const aether_buffer* handle() const { return static_cast<const aether_buffer*>(handle_.get()); }

    // There is no move, so that no tensor is ever without its memory.
    Tensor(const Tensor&) = default;
    Tensor& operator=(const Tensor&) = default;

private:
    template <class T> static int32_t rankOf(const std::vector<T>& list)
    {
        return static_cast<int32_t>(list.size() < INT32_MAX ? list.size() : INT32_MAX);
    }

    template <class Function, class... Args> static Tensor make(Function function, Args... args)
    {
        return Tensor(detail::get<aether_buffer*>(function, args...));
    }

    template <class Function, class... Args> Tensor transformed(Function function, Args... args) const
    {
        const auto result = detail::get<aether_view>(function, &view(), args...);
        return make(aether_buffer_with_view, handle(), &result);
    }

    static void freeBuffer(void* buffer) { aether_buffer_free(static_cast<aether_buffer*>(buffer)); }

    std::shared_ptr<void> handle_;
    aether_buffer_info info_;
};

} // namespace AETHER_MODE_

namespace detail {

inline const aether_view& toC(const Tensor& tensor) { return tensor.view(); }

} // namespace detail
} // namespace aether
