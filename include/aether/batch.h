// Named columns of mixed types that share a length, on one device. aether_batch in c_api.h has the contracts, and says
// which calls invalidate a column's view.
#pragma once

#include "aether/batch/Names.h"
#include "aether/batch/RecordLayout.h"
#include "aether/view/Indexed.h"
#include "aether/view/Segments.h"

#include <span>

namespace aether {

// A column that no record has, as in column<double, 3>("force").
template <class T, size_t... Es> aether_field column(const detail::Name& name)
{
    return {name.lasting(), detail::itemOf<T>(extents<Es...>{}), 0, false};
}

inline namespace AETHER_MODE_ {

class Batch {
public:
    explicit Batch(const std::vector<aether_field>& columns, Device device = {})
    {
        if (!backend_enabled<kDLCUDA> && !device.is_cpu())
            detail::fail("Batch", err::device_label(device), 0, "no CUDA backend in AETHER_CPP_MODE",
                         AETHER_ERROR_NO_CUDA);
        handle_.reset(
            detail::get<aether_batch*>(aether_batch_create, columns.data(), columns.size(), detail::toC(device)));
    }

    // With a column for each field, and then the further ones.
    template <class Record>
    explicit Batch(const RecordLayout<Record>& layout, Device device = {},
                   const std::vector<aether_field>& further = {})
        : Batch(joined(layout.fields(), further), device)
    {
    }

    // Takes a handle of the C API over.
    explicit Batch(aether_batch* handle) : handle_(handle) {}

    size_t samples() const { return info().samples; }
    // Those that are not ghosts.
    size_t ownedSamples(When when = {}) const
    {
        return detail::get<size_t>(aether_batch_count_owned, handle(), when.stream, when.flags);
    }
    // For loops. Like a view, a range is that of the batch as it is now.
    SampleRange owned() const { return rangeOf(true); }
    SampleRange ghosts() const { return rangeOf(false); }
    size_t capacity() const { return info().capacity; }
    Device device() const { return detail::fromC(info().device); }

    // A typed view of a column, as in view<double, 3>("position"), for expressions and kernels.
    template <class T, size_t... Es> View<T, extents<Es..., dyn>, layout_stride> view(const detail::Name& name)
    {
        const auto described = detail::get<aether_view>(aether_batch_view, handle(), name.data());
        return detail::promote<View<T, extents<Es..., dyn>, layout_stride>, backend_enabled<kDLCUDA>>(
            described, "Batch::view", name.data());
    }
    template <class T, size_t... Es>
    View<const T, extents<Es..., dyn>, layout_stride> view(const detail::Name& name) const
    {
        return const_cast<Batch*>(this)->view<const T, Es...>(name);
    }

    // A column's current samples, kept alive, for example for DLPack.
    Tensor share(const detail::Name& name)
    {
        return Tensor(detail::get<aether_buffer*>(aether_buffer_from_batch, handle(), name.data()));
    }

    // As in addColumn<double, 3>("force"). It is zeroed, and the views of the others stay valid.
    template <class T, size_t... Es> void addColumn(const detail::Name& name, When when = {})
    {
        addColumn({name.data(), detail::itemOf<T>(extents<Es...>{}), 0, false}, when);
    }
    void addColumn(const aether_field& added, When when = {}) { call(aether_batch_add_column, when, &added); }
    void dropColumn(const detail::Name& name) { detail::check(aether_batch_drop_column(handle(), name.data())); }

    Batch copyTo(Device place, When when = {}) const
    {
        return Batch(
            detail::get<aether_batch*>(aether_batch_copy, handle(), detail::toC(place), when.stream, when.flags));
    }

    void reserve(size_t count, When when = {}) { call(aether_batch_reserve, when, count); }
    void shrinkToFit(When when = {}) { call(aether_batch_shrink, when); }
    // New samples are zeroed.
    void resize(size_t count, When when = {}) { call(aether_batch_resize, when, count); }
    void append(const Batch& other, When when = {}) { call(aether_batch_append, when, other.handle()); }

    // Append the samples of another batch that a list names, or that a mask chooses. A move drops them there.
    void appendFrom(const Batch& other, const detail::Described& indices, When when = {})
    {
        call(aether_batch_append_chosen, when, other.handle(), AETHER_BY_INDICES, &indices.view);
    }
    void appendWhere(const Batch& other, const detail::Described& mask, When when = {})
    {
        call(aether_batch_append_chosen, when, other.handle(), AETHER_BY_MASK, &mask.view);
    }
    void moveFrom(Batch& other, const detail::Described& indices, When when = {})
    {
        call(aether_batch_move_chosen, when, other.handle(), AETHER_BY_INDICES, &indices.view);
    }
    void moveWhere(Batch& other, const detail::Described& mask, When when = {})
    {
        call(aether_batch_move_chosen, when, other.handle(), AETHER_BY_MASK, &mask.view);
    }

    // `place` is where the records are.
    template <class Record>
    void append(const RecordLayout<Record>& layout, std::span<const std::type_identity_t<Record>> records,
                Device place = {}, When when = {})
    {
        const aether_records described = layout.describe(records.data(), records.size(), place);
        call(aether_batch_append_records, when, &described);
    }

    // There is a record for each sample.
    template <class Record>
    void toRecords(const RecordLayout<Record>& layout, std::span<std::type_identity_t<Record>> records,
                   Device place = {}, When when = {}) const
    {
        const aether_records described = layout.describe(records.data(), records.size(), place);
        call(aether_batch_to_records, when, &described);
    }

    void reorder(const detail::Described& indices, When when = {}) { call(aether_batch_reorder, when, &indices.view); }
    void keep(const detail::Described& mask, When when = {}) { call(aether_batch_keep, when, &mask.view); }
    template <detail::Computed E, class = detail::Loops> void keep(const E& mask, When when = {})
    {
        static_assert(detail::OfRank<E, 0>, "a mask has one bool for each sample: reduce it with all() or any()");
        keep(detail::evaluated(mask, detail::blocking(when)).view(), when);
    }
    void dropGhosts(When when = {}) { call(aether_batch_drop_ghosts, when); }
    // By one key or several, as in sortBy("id") and sortBy({"cell", descending("energy")}).
    void sortBy(const detail::OneOrMore<SortKey>& keys, When when = {})
    {
        std::vector<aether_sort_key> described;
        described.reserve(keys.entries.size());
        for (const SortKey& key : keys.entries) described.push_back({key.name.data(), key.isDescending});
        call(aether_batch_sort_by_keys, when, described.data(), described.size());
    }
    void binBy(const detail::Name& name, const detail::Output& offsets, When when = {})
    {
        call(aether_batch_bin_by, when, name.data(), &offsets.view);
    }

    // For the C API. It stays this batch's, and is null after a move.
    aether_batch* handle() const { return handle_.get(); }

private:
    static std::vector<aether_field> joined(std::vector<aether_field> first, const std::vector<aether_field>& second)
    {
        first.insert(first.end(), second.begin(), second.end());
        return first;
    }

    SampleRange rangeOf(bool owned) const
    {
        const auto ownership = detail::get<aether_ownership>(aether_batch_get_ownership, handle());
        if (ownership.marks != nullptr) return {0, samples(), device(), {ownership.marks, owned}};
        if (owned) return {0, ownership.first_ghost, device()};
        return {ownership.first_ghost, samples(), device()};
    }

    aether_batch_info info() const { return detail::get<aether_batch_info>(aether_batch_get_info, handle()); }

    template <class Function, class... Args> void call(Function function, When when, Args... args) const
    {
        detail::check(function(handle(), args..., when.stream, when.flags));
    }

    detail::Handle<aether_batch, aether_batch_free> handle_;
};

} // namespace AETHER_MODE_
} // namespace aether
