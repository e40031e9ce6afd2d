// A batch split over devices, with a compact host copy of the whole.
#pragma once

#include "aether/residency/Partition.h"
#include "aether/residency/Transport.h"
#include "aether/view/Transfer.h"

#include <vector>

namespace aether {
inline namespace AETHER_MODE_ {

// `Es` ends with `dyn`, unlike Array's. Each entry of `devices` gets a block of its own, of padded() samples.
template <class T, size_t... Es> class PartitionedArray {
    static_assert(detail::Batch<extents<Es...>>,
                  "the extents end with one dyn, as in PartitionedArray<double, 3, dyn>");
    using Extents = extents<Es...>;

public:
    using ViewT = View<T, Extents, layout_right>;
    using DeviceViewT = View<T, Extents, layout_stride>;

    PartitionedArray(const std::vector<Device>& devices, size_t n, size_t pad_to = 32) : parts_(devices.size())
    {
        std::vector<aether_device> places(devices.size());
        for (size_t r = 0; r < parts(); ++r) places[r] = detail::toC(devices[r]);
        const aether_item item = detail::itemOf<T>(detail::ItemExtents<Extents>{});
        const aether_device host = detail::toC(detail::kHost);
        handle_.reset(detail::get<aether_partition*>(aether_partition_create, &item, n, places.data(), parts(), pad_to,
                                                     &host, detail::kBlocking));
        host_ = fetch(AETHER_HOST_COPY);
        for (size_t r = 0; r < parts(); ++r) parts_[r] = fetch(r);
    }

    // A moved-from array has no parts. Moving an array to itself changes nothing.
    PartitionedArray(PartitionedArray&&) noexcept = default;
    PartitionedArray& operator=(PartitionedArray&& other) noexcept
    {
        handle_ = std::move(other.handle_);
        host_ = other.host_;
        parts_ = std::exchange(other.parts_, {});
        return *this;
    }
    ~PartitionedArray() = default;

    size_t parts() const { return parts_.size(); }
    size_t samples() const { return handle_ ? host_.range.samples : 0; }
    size_t padded() const { return handle_ ? parts_[0].range.pitch : 0; }
    size_t realCount(size_t r) const { return r < parts() ? parts_[r].range.samples : 0; }
    Device device(size_t r) const { return detail::fromC(part(r).device); }

    ViewT hostView()
    {
        return aether::make_view<T, Es...>(handle_ ? static_cast<T*>(host_.data) : nullptr, detail::kHost, samples());
    }

    // A move or an exchange of the part invalidates it.
    DeviceViewT deviceView(size_t r)
    {
        const aether_part_info block = part(r);
        detail::checkSpan(detail::kSizeOf<ViewT> * padded(), device(r));
        return {static_cast<T*>(block.data), detail::pitched<Extents>(block.range.samples, padded()), device(r)};
    }

    // A part that outlives the array, and the part's moves.
    Tensor share(size_t r) { return Tensor(detail::get<aether_buffer*>(aether_buffer_from_partition, handle(), r)); }

    // Between the host copy and all the parts at once.
    void scatter()
    {
        if (!handle_) return;
        detail::check(aether_partition_scatter(handle(), nullptr, detail::defaultStream(), detail::kBlocking));
    }
    void gather()
    {
        if (!handle_) return;
        detail::check(aether_partition_gather(handle(), nullptr, detail::defaultStream(), detail::kBlocking));
    }

    // Straight from or to any view or tensor of the array's shape, leaving the host copy alone.
    template <detail::Describable V> void scatterFrom(const V& src)
    {
        const aether_view view = detail::toC(src);
        detail::check(aether_partition_scatter(handle(), &view, detail::defaultStream(), detail::kBlocking));
    }
    void gatherInto(const detail::Output& dst)
    {
        const aether_view view = dst.view;
        detail::check(aether_partition_gather(handle(), &view, detail::defaultStream(), detail::kBlocking));
    }

    // These copy whole padded blocks. If the allocation or the transport throws, the array is unchanged.
    template <transport Transport> void moveTo(size_t r, Device device, Transport& t)
    {
        move(r, device, t, detail::defaultStream(), detail::kBlocking);
    }
    template <transport Transport> void exchange(size_t ra, size_t rb, Transport& t)
    {
        swap(ra, rb, t, detail::defaultStream(), detail::kBlocking);
    }

#ifdef AETHER_HAS_CUDA
    // Queued, with streams[r] for part r. The caller synchronises.
    void scatter(const std::vector<Stream>& streams) { distribute(aether_partition_scatter_streams, streams); }
    void gather(const std::vector<Stream>& streams) { distribute(aether_partition_gather_streams, streams); }

    template <transport Transport> void moveTo(size_t r, Device device, Transport& t, Stream stream)
    {
        move(r, device, t, detail::toC(stream), AETHER_ASYNC);
    }
    template <transport Transport> void exchange(size_t ra, size_t rb, Transport& t, Stream stream)
    {
        swap(ra, rb, t, detail::toC(stream), AETHER_ASYNC);
    }
#endif

    // For the C API. It stays this array's; do not move or exchange parts through it.
    aether_partition* handle() { return handle_.get(); }

private:
    aether_part_info fetch(size_t r) const
    {
        return detail::get<aether_part_info>(aether_partition_get_info, handle_.get(), r);
    }

    // The library words the refusal of a missing part; AETHER_HOST_COPY is not one here.
    aether_part_info part(size_t r) const { return r < parts() ? parts_[r] : fetch(r == AETHER_HOST_COPY ? r - 1 : r); }

    template <class Function> void distribute(Function function, const std::vector<Stream>& streams)
    {
        std::vector<aether_stream> handles(streams.size());
        for (size_t r = 0; r < streams.size(); ++r) handles[r] = detail::toC(streams[r]);
        detail::check(function(handle(), nullptr, handles.data(), handles.size(), AETHER_ASYNC));
    }

    template <class Transport>
    void move(size_t r, Device device, Transport& t, aether_stream stream, aether_flags flags)
    {
        detail::withTransport(t, [&](aether_transport* by) {
            return aether_partition_move(handle(), r, detail::toC(device), by, stream, flags);
        });
        parts_[r] = fetch(r);
    }

    template <class Transport> void swap(size_t ra, size_t rb, Transport& t, aether_stream stream, aether_flags flags)
    {
        detail::withTransport(
            t, [&](aether_transport* by) { return aether_partition_exchange(handle(), ra, rb, by, stream, flags); });
        parts_[ra] = fetch(ra);
        parts_[rb] = fetch(rb);
    }

    detail::Handle<aether_partition, aether_partition_free> handle_;
    aether_part_info host_{};
    std::vector<aether_part_info> parts_;
};

} // namespace AETHER_MODE_
} // namespace aether
