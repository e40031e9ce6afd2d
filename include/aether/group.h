// Batches across MPI processes: uneven parts, migration and halos. aether_group and aether_halo in c_api.h have the
// contracts. Every call blocks, and if a collective one throws on one process, it throws on all.
#pragma once

#include "aether/batch.h"
#include "aether/mpi.h"

#include <initializer_list>

namespace aether::mpi {
inline namespace AETHER_MODE_ {

// In place of a root: every process.
inline constexpr int kAll = AETHER_MPI_ALL;
// As a destination: the sample is dropped.
inline constexpr int kNowhere = -1;

class Group {
public:
    // `flags` is 0 or AETHER_MPI_CUDA_AWARE.
    explicit Group(MPI_Comm comm, uint32_t flags = 0)
        : handle_(detail::get<aether_group*>(aether_mpi_group_create, comm, flags))
    {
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
    template <class Function, class... Args> void call(Function function, When when, Args... args) const
    {
        detail::check(function(handle(), args..., when.stream, when.flags));
    }

    detail::Handle<aether_group, aether_group_free> handle_;
};

class Halo {
public:
    using Columns = std::initializer_list<const char*>;

    // Appends a ghost of sample `samples[k]` to the batch of process `destinations[k]`. It is collective.
    Halo(const Group& group, Batch& batch, const detail::Described& samples, const detail::Described& destinations,
         When when = {})
        : Halo(&samples.view, &destinations.view, nullptr, group, batch, when)
    {
    }
    // That ghost's label is `labels[k]` instead of `k`.
    Halo(const Group& group, Batch& batch, const detail::Described& samples, const detail::Described& destinations,
         const detail::Described& labels, When when = {})
        : Halo(&samples.view, &destinations.view, &labels.view, group, batch, when)
    {
    }

    size_t owned() const { return info().owned; }
    size_t ghosts() const { return info().ghosts; }

    // For each ghost, its owner's rank and its pair's label, on the batch's device.
    View<const int32_t, extents<dyn>, layout_stride> ranks() const { return listOf<int32_t>(info().ranks); }
    View<const int64_t, extents<dyn>, layout_stride> labels() const { return listOf<int64_t>(info().labels); }

    // With literals, as in {"x", "v"}, these allocate nothing.
    void startUpdate(const Batch& batch, Columns columns, When when = {})
    {
        start(aether_halo_start_update, batch, {columns.begin(), columns.size()}, when);
    }
    void startReverse(const Batch& batch, Columns columns, When when = {})
    {
        start(aether_halo_start_reverse, batch, {columns.begin(), columns.size()}, when);
    }
    // For columns that are chosen at run time, as in a std::vector<std::string>.
    void startUpdate(const Batch& batch, const detail::OneOrMore<detail::Name>& columns, When when = {})
    {
        start(aether_halo_start_update, batch, textsOf(columns.entries), when);
    }
    void startReverse(const Batch& batch, const detail::OneOrMore<detail::Name>& columns, When when = {})
    {
        start(aether_halo_start_reverse, batch, textsOf(columns.entries), when);
    }
    void finish(Batch& batch, When when = {})
    {
        detail::check(aether_halo_finish(handle(), batch.handle(), when.stream, when.flags));
    }

    // For the C API. It stays this halo's, and is null after a move.
    aether_halo* handle() const { return handle_.get(); }

private:
    Halo(const aether_view* samples, const aether_view* destinations, const aether_view* labels, const Group& group,
         Batch& batch, When when)
        : handle_(detail::get<aether_halo*>(aether_halo_create, group.handle(), batch.handle(), samples, destinations,
                                            labels, when.stream, when.flags))
    {
    }

    static std::vector<const char*> textsOf(const std::vector<detail::Name>& names)
    {
        std::vector<const char*> texts;
        texts.reserve(names.size());
        for (const detail::Name& name : names) texts.push_back(name.data());
        return texts;
    }

    template <class Function>
    void start(Function function, const Batch& batch, std::span<const char* const> columns, When when)
    {
        detail::check(function(handle(), batch.handle(), columns.data(), columns.size(), when.stream, when.flags));
    }

    aether_halo_info info() const { return detail::get<aether_halo_info>(aether_halo_get_info, handle()); }

    template <class T> static View<const T, extents<dyn>, layout_stride> listOf(const aether_view& list)
    {
        return detail::promote<View<const T, extents<dyn>, layout_stride>, backend_enabled<kDLCUDA>>(list, "Halo");
    }

    detail::Handle<aether_halo, aether_halo_free> handle_;
};

} // namespace AETHER_MODE_
} // namespace aether::mpi
