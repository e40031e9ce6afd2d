// A growable batch of items, stored one component after another.
#pragma once

#include "aether/chunk/Copy.h"
#include "aether/detail/Describe.h"
#include "aether/residency/Partition.h"
#include "aether/view/MakeView.h"

namespace aether {

inline constexpr size_t kCapacityAlignment = 32;

inline namespace AETHER_MODE_ {

// `Es` is the shape of an item, without `dyn`. Component c of sample i is element c * capacity() + i. T is any type
// that survives a byte copy, and new samples are uninitialised.
//
// In CUDA mode it has a pinned host copy and a copy on a GPU; in CPP mode both names mean one CPU copy. The accessors,
// and a push_back within the capacity, do not call the library.
template <class T, size_t... Es> class Array {
    static_assert(((Es != dyn) && ...), "the extents are those of one item, without dyn, as in Array<double, 3>");

public:
    using Extents = extents<Es..., dyn>;
    using ViewT = View<T, Extents, layout_stride>;
    using ConstViewT = View<const T, Extents, layout_stride>;
    using PackedViewT = View<T, Extents, layout_right>;
    using ConstPackedViewT = View<const T, Extents, layout_right>;

    explicit Array(size_t samples) : Array(samples, detail::kDefaultDevice) {}

    // On a chosen GPU, or with one copy on a host device.
    Array(size_t samples, Device device) : state_{{}, {detail::toC(device), detail::toC(device)}, 0, 0}
    {
        if (!backend_enabled<kDLCUDA> && !device.is_cpu())
            detail::fail("Array", err::device_label(device), 0, "no CUDA backend in AETHER_CPP_MODE",
                         AETHER_ERROR_NO_CUDA);
        create(samples);
    }

    // A moved-from array is empty and usable.
    Array(Array&& other) noexcept : handle_(std::move(other.handle_)), state_(other.takeState()) {}
    Array& operator=(Array&& other) noexcept
    {
        handle_ = std::move(other.handle_);
        state_ = other.takeState();
        return *this;
    }

    size_t samples() const { return state_.samples; }
    size_t size() const { return kComponents * samples(); }
    size_t capacity() const { return state_.capacity; }

    // There is no doubling. Growing loses the spare contents, and invalidates views.
    void reserve(size_t n)
    {
        if (n > capacity()) change(aether_array_reserve, n, detail::defaultStream());
    }

    // Lowers the capacity to what the samples need. That invalidates views.
    void shrink_to_fit() { change(aether_array_shrink, detail::defaultStream()); }

    // It writes nothing, so within the capacity old values return.
    void resize(size_t n)
    {
        if (n > capacity()) change(aether_array_resize, n, detail::defaultStream());
        state_.samples = n;
    }
    void clear() { state_.samples = 0; }

    // Takes the first `count` spare samples in.
    void commit(size_t count) { change(aether_array_commit, count); }

    // It writes the host copy only. A full array doubles.
    void push_back(const Item<T, Es...>& item)
    {
        const size_t index = samples(), pitch = capacity();
        if (index == pitch) return pushAndGrow(item);
        T* const slot = start(AETHER_SIDE_HOST) + index;
        for (size_t c = 0; c < kComponents; ++c) {
            if constexpr (std::is_scalar_v<T>)
                slot[c * pitch] = item.data()[c];
            else
                __builtin_memcpy(static_cast<void*>(slot + c * pitch), item.data() + c, sizeof(T));
        }
        state_.samples = index + 1;
    }

    // Appends the samples of any view or tensor with this item shape, as transfer would copy them, to the host copy
    // only. It may be a view of this array. The capacity at least doubles when it must grow.
    template <detail::Describable V> void append(const V& source)
    {
        const aether_view view = detail::toC(source);
        change(aether_array_append, &view, detail::defaultStream(), detail::kBlocking);
    }

    // It throws if there is no sample.
    void pop_back()
    {
        if (samples() == 0) err::fail("Array::pop_back", "n/a", 0, "the array is empty");
        --state_.samples;
    }

    ViewT hostView() { return view(AETHER_SIDE_HOST, 0, samples()); }
    ViewT deviceView() { return view(AETHER_SIDE_DEVICE, 0, samples()); }
    ConstViewT hostView() const { return view(AETHER_SIDE_HOST, 0, samples()); }
    ConstViewT deviceView() const { return view(AETHER_SIDE_DEVICE, 0, samples()); }

    // The capacity beyond the samples.
    ViewT hostSpare() { return view(AETHER_SIDE_HOST, samples(), capacity()); }
    ViewT deviceSpare() { return view(AETHER_SIDE_DEVICE, samples(), capacity()); }
    ConstViewT hostSpare() const { return view(AETHER_SIDE_HOST, samples(), capacity()); }
    ConstViewT deviceSpare() const { return view(AETHER_SIDE_DEVICE, samples(), capacity()); }

    // These throw unless the array is full.
    PackedViewT hostPacked() { return packed(AETHER_SIDE_HOST); }
    PackedViewT devicePacked() { return packed(AETHER_SIDE_DEVICE); }
    ConstPackedViewT hostPacked() const { return packed(AETHER_SIDE_HOST); }
    ConstPackedViewT devicePacked() const { return packed(AETHER_SIDE_DEVICE); }

    // The plain forms move the whole capacity, spare included.
    void upload() { uploadRange(0, capacity()); }
    void download() { downloadRange(0, capacity()); }
    void uploadRange(size_t first, size_t count)
    {
        change(aether_array_upload, first, count, detail::defaultStream(), detail::kBlocking);
    }
    void downloadRange(size_t first, size_t count)
    {
        change(aether_array_download, first, count, detail::defaultStream(), detail::kBlocking);
    }

#ifdef AETHER_HAS_CUDA
    void upload(Stream stream) { uploadRange(0, capacity(), stream); }
    void download(Stream stream) { downloadRange(0, capacity(), stream); }
    void uploadRange(size_t first, size_t count, Stream stream)
    {
        change(aether_array_upload, first, count, detail::toC(stream), detail::kAsync);
    }
    void downloadRange(size_t first, size_t count, Stream stream)
    {
        change(aether_array_download, first, count, detail::toC(stream), detail::kAsync);
    }
#endif

    // For the C API, with the current number of samples. It stays this array's; do not change the array through it.
    aether_array* handle()
    {
        if (!handle_) create(0);
        detail::check(aether_array_resize(handle_.get(), samples(), nullptr));
        return handle_.get();
    }

private:
    static constexpr size_t kComponents = (Es * ... * 1);

    void create(size_t samples)
    {
        const aether_item item = detail::itemOf<T>(extents<Es...>{});
        handle_.reset(
            detail::get<aether_array*>(aether_array_create, &item, samples, state_.device[AETHER_SIDE_DEVICE]));
        refresh();
    }

    void refresh() { state_ = detail::get<aether_array_info>(aether_array_get_info, handle_.get()); }

    template <class Function, class... Args> void change(Function function, Args... args)
    {
        detail::check(function(handle(), args...));
        refresh();
    }

    // By value, so that the caller's item can stay in registers.
    [[gnu::noinline]] void pushAndGrow(Item<T, Es...> item) // NOLINT(performance-unnecessary-value-param)
    {
        change(aether_array_push, item.data(), kComponents * sizeof(T), detail::defaultStream());
    }

    aether_array_info takeState() noexcept
    {
        return std::exchange(state_, {{}, {state_.device[0], state_.device[1]}, 0, 0});
    }

    T* start(aether_side side) const { return static_cast<T*>(state_.data[side]); }

    ViewT view(aether_side side, size_t first, size_t end) const
    {
        const Device device = detail::fromC(state_.device[side]);
        detail::checkSpan(kComponents * capacity(), device);
        return {start(side) + first, detail::pitched<Extents>(end - first, capacity()), device};
    }

    PackedViewT packed(aether_side side) const
    {
        if (samples() != capacity())
            err::fail("Array::packed", "n/a", size() * sizeof(T),
                      "capacity()=" + std::to_string(capacity()) + " != samples()=" + std::to_string(samples()));
        return aether::make_view<T, Es..., dyn>(start(side), detail::fromC(state_.device[side]), samples());
    }

    detail::Handle<aether_array, aether_array_free> handle_;
    // The library's count of samples lags behind this one until handle() is called.
    aether_array_info state_;
};

} // namespace AETHER_MODE_
} // namespace aether
