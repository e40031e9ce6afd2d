// The plan that keeps a batch's ghosts up to date. aether_halo in c_api.h has the contracts. This header needs no MPI.
#pragma once

#include "aether/group/Group.h"

#include <initializer_list>

namespace aether::mpi {
inline namespace AETHER_MODE_ {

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

    // Takes a handle of the C API over. With none, it only waits to be assigned to.
    explicit Halo(aether_halo* handle = nullptr) : handle_(handle) {}

    size_t owned() const { return info().owned; }
    size_t ghosts() const { return info().ghosts; }

    // For each ghost, its owner's rank and its pair's label, on the batch's device.
    auto ranks() const { return detail::listOf<int32_t>(info().ranks, "Halo"); }
    auto labels() const { return detail::listOf<int64_t>(info().labels, "Halo"); }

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
        start(aether_halo_start_update, batch, detail::textsOf(columns.entries), when);
    }
    void startReverse(const Batch& batch, const detail::OneOrMore<detail::Name>& columns, When when = {})
    {
        start(aether_halo_start_reverse, batch, detail::textsOf(columns.entries), when);
    }
    // For now and then between a start and its finish. It returns whether all messages have arrived and left.
    bool progress() { return detail::get<bool>(aether_halo_progress, handle()); }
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

    template <class Function>
    void start(Function function, const Batch& batch, std::span<const char* const> columns, When when)
    {
        detail::check(function(handle(), batch.handle(), columns.data(), columns.size(), when.stream, when.flags));
    }

    aether_halo_info info() const { return detail::get<aether_halo_info>(aether_halo_get_info, handle()); }

    detail::Handle<aether_halo, aether_halo_free> handle_;
};

} // namespace AETHER_MODE_
} // namespace aether::mpi
