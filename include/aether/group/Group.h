// Processes that move and reduce data together. aether_group in c_api.h has the contracts. Every call blocks, and if a
// collective one throws on one process, it throws on all. This header needs no MPI.
#pragma once

#include "aether/batch.h"

namespace aether::detail {

// To make a group of a communicator, include <aether/group.h>.
struct Mpi;

// The memory of a number or an item, as the output of a reduction of a view of this rank.
template <class T> aether_view outputOver(T& result, int32_t rank)
{
    std::vector<int64_t> shape(AETHER_MAX_RANK, 1);
    void* data = &result;
    if constexpr (Operand<T>) {
        for (size_t mode = 0; mode != T::Rank; ++mode) shape[mode] = ExtentsOf<T>::static_extent(mode);
        data = result.data();
        rank = T::Rank + 1;
    }
    const aether_dtype dtype = toC(dtype_of<ElementOf<AsExpression<T>>>());
    return detail::get<aether_view>(aether_view_make, data, dtype, toC(Device{}), rank, shape.data(), nullptr);
}

template <class T>
concept NumberOrItem = BuiltIn<T> || kSame<T, ItemOf<T>>;

inline namespace AETHER_MODE_ {

// A list that the library keeps.
template <class T> View<const T, extents<dyn>, layout_stride> listOf(const aether_view& list, const char* owner)
{
    return detail::promote<View<const T, extents<dyn>, layout_stride>, backend_enabled<kDLCUDA>>(list, owner);
}

} // namespace AETHER_MODE_
} // namespace aether::detail

namespace aether::mpi {
inline namespace AETHER_MODE_ {

// In place of a root: every process.
inline constexpr int kAll = AETHER_MPI_ALL;
// As a destination: the sample is dropped.
inline constexpr int kNowhere = -1;

class Group {
public:
    // The processes of an MPI_Comm. `flags` is 0 or AETHER_MPI_CUDA_AWARE.
    template <class Comm, class Mpi = detail::Mpi>
        requires(!std::is_base_of_v<Group, Comm>)
    explicit Group(const Comm& comm, uint32_t flags = 0) : handle_(Mpi::groupOf(comm, flags))
    {
    }

    // This process by itself.
    static Group alone()
    {
        Group group;
        group.handle_.reset(detail::get<aether_group*>(aether_group_create_alone));
        return group;
    }

    int rank() const { return info().rank; }
    int size() const { return info().size; }

    // Where this process's `count` samples lie among those of all: from `first`, of a `total`.
    aether_offset offset(size_t count) const
    {
        return detail::get<aether_offset>(aether_group_offset, handle(), count);
    }

    // Like aether::reduce, over the values of all processes. Each gets the same bits.
    void reduce(const detail::Output& dst, Reduce op, const detail::Described& src, When when = {}) const
    {
        call(aether_group_reduce, when, &dst.view, static_cast<aether_reduce>(op), &src.view);
    }
    // To a number, or with an Item for T, each element by itself.
    template <detail::NumberOrItem T> T reduce(Reduce op, const detail::Described& src, When when = {}) const
    {
        T result{};
        const aether_view dst = detail::outputOver(result, src.view.rank);
        call(aether_group_reduce, when, &dst, static_cast<aether_reduce>(op), &src.view);
        return result;
    }
    // Over the owned samples of a column.
    template <detail::NumberOrItem T>
    T reduce(Reduce op, const Batch& batch, const detail::Name& name, When when = {}) const
    {
        // If there is no such column, the collective call says so to all.
        aether_view column{};
        aether_batch_view(batch.handle(), name.data(), &column);
        T result{};
        const aether_view dst = detail::outputOver(result, column.rank);
        call(aether_group_reduce_column, when, &dst, static_cast<aether_reduce>(op), batch.handle(), name.data());
        return result;
    }
    // Over one number or item of each process, such as a result of sumOver.
    template <detail::NumberOrItem T> T reduce(Reduce op, T value) const
    {
        const aether_view view = detail::outputOver(value, 1);
        call(aether_group_reduce, {}, &view, static_cast<aether_reduce>(op), &view);
        return value;
    }

    // Copies the root's chunk to every other process's.
    void broadcast(Chunk& replica, int root = 0, When when = {}) const
    {
        call(aether_group_broadcast, when, replica.handle(), root);
    }

    // Each process's own view says by its shape how many samples are its. Only the root's other view is used.
    void scatter(const detail::Output& dst, const detail::Described& src, int root = 0, When when = {}) const
    {
        call(aether_group_scatter, when, &dst.view, &src.view, root);
    }
    void gather(const detail::Output& dst, const detail::Described& src, int root = 0, When when = {}) const
    {
        call(aether_group_gather, when, &dst.view, &src.view, root);
    }

    // The root has a count for each process. `dst` and `src` may be one batch.
    void scatter(Batch& dst, const Batch& src, std::span<const size_t> counts, int root = 0, When when = {}) const
    {
        call(aether_group_scatter_batch, when, dst.handle(), src.handle(), counts.data(), counts.size(), root);
    }
    void gather(Batch& dst, const Batch& src, int root = 0, When when = {}) const
    {
        call(aether_group_gather_batch, when, dst.handle(), src.handle(), root);
    }

    void rebalance(Batch& batch, When when = {}) const { call(aether_group_rebalance, when, batch.handle()); }
    void migrate(Batch& batch, const detail::Described& destinations, When when = {}) const
    {
        call(aether_group_migrate, when, batch.handle(), &destinations.view);
    }

    // For the C API. It stays this group's, and is null after a move.
    aether_group* handle() const { return handle_.get(); }

private:
    Group() = default;

    aether_group_info info() const { return detail::get<aether_group_info>(aether_group_get_info, handle()); }

    template <class Function, class... Args> void call(Function function, When when, Args... args) const
    {
        detail::check(function(handle(), args..., when.stream, when.flags));
    }

    detail::Handle<aether_group, aether_group_free> handle_;
};

} // namespace AETHER_MODE_
} // namespace aether::mpi
