// The C++ face of aether/mpi.h. Every process throws if one does.
#include "aether/mpi.h"

#ifndef AETHER_RESIDENCY_MPI_H
#define AETHER_RESIDENCY_MPI_H

#include "aether/view/Transfer.h"

namespace aether::mpi {
inline namespace AETHER_MODE_ {

// A batch split over the processes of a communicator, each of which holds only its own block. `Es` ends with `dyn`.
// Construction, destruction and every transfer are collective.
template <class T, size_t... Es>
    requires detail::Batch<extents<Es...>>
class PartitionedArray {
public:
    using ViewT = View<T, extents<Es...>, layout_stride>;

    // `flags` is 0 or AETHER_MPI_CUDA_AWARE.
    PartitionedArray(MPI_Comm comm, size_t samples, Device device = {}, size_t pad_to = 32, uint32_t flags = 0)
    {
        const aether_item item = detail::itemOf<T>(detail::ItemExtents<extents<Es...>>{});
        handle_.reset(detail::get<aether_mpi_partition*>(aether_mpi_partition_create, comm, &item, samples, pad_to,
                                                         detail::toC(device), flags));
    }

    // This process's `first` sample, number of `samples`, and `pitch`.
    aether_part_range range() const { return detail::get<aether_part_range>(aether_mpi_partition_locate, handle()); }

    // This process's samples. An exchange invalidates it.
    ViewT localView()
    {
        const auto block = detail::get<aether_view>(aether_mpi_partition_view, handle());
        detail::checkSpan(detail::kSizeOf<ViewT> * range().pitch, detail::fromC(block.device));
        return {static_cast<T*>(block.data), detail::pitched<extents<Es...>>(range().samples, range().pitch),
                detail::fromC(block.device)};
    }

    // This process's samples, kept alive, for example for DLPack.
    Tensor share() { return Tensor(detail::get<aether_buffer*>(aether_mpi_partition_buffer, handle())); }

    // The view has the whole array's shape, in any layout, type and place. Only the root's is used.
    template <detail::Describable V> void scatter(const V& src, int root = 0, Stream stream = {})
    {
        const aether_view view = detail::toC(src);
        detail::check(aether_mpi_partition_scatter(handle(), &view, root, detail::toC(stream)));
    }

    void gather(const detail::Output& dst, int root = 0, Stream stream = {})
    {
        const aether_view view = dst.view;
        detail::check(aether_mpi_partition_gather(handle(), &view, root, detail::toC(stream)));
    }

    void allGather(const detail::Output& dst, Stream stream = {}) { gather(dst, AETHER_MPI_ALL, stream); }

    void exchange(int a, int b, Stream stream = {})
    {
        detail::check(aether_mpi_partition_exchange(handle(), a, b, detail::toC(stream)));
    }

    // For the C API. It stays this array's.
    aether_mpi_partition* handle() const { return handle_.get(); }

private:
    struct Free {
        void operator()(aether_mpi_partition* partition) const { aether_mpi_partition_free(partition); }
    };
    std::unique_ptr<aether_mpi_partition, Free> handle_;
};

} // namespace AETHER_MODE_
} // namespace aether::mpi

#endif
