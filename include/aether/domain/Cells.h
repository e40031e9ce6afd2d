// A batch's samples listed by cell, and the visit of those near one. src/domain/cells.rs explains the lists.
#pragma once

#include "aether/group/Group.h"

namespace aether {
inline namespace AETHER_MODE_ {

// What a loop's body captures. Like any view, it is valid while its cells are.
class CellsView {
public:
    explicit CellsView(const aether_cells_info& info)
        : keys_(static_cast<const uint64_t*>(info.keys.data)),
          members_(static_cast<const uint32_t*>(info.members.data)),
          starts_(static_cast<const uint32_t*>(info.starts.data)), rowKeys_(info.counts[0]),
          planeKeys_(info.counts[0] * info.counts[1]), rowsAside_(info.counts[1] > 1 ? 1 : 0),
          planesAside_(info.counts[2] > 1 ? 1 : 0), shift_(info.shift)
    {
    }

    // Calls `visit(j)` for every other sample in the cell of `i` and in those around it, in the same order on any
    // device. They include all within the cells' distance, and some beyond. `visit` takes a SampleIndex or a plain
    // index.
    AETHER_EITHER_SIDE_
    template <class Visit> AETHER_INLINE_ void forEachNear(const SampleIndex& i, const Visit& visit) const
    {
        const uint64_t own = keys_[i.global()];
        for (int64_t plane = -planesAside_; plane <= planesAside_; ++plane) {
            for (int64_t row = -rowsAside_; row <= rowsAside_; ++row) {
                const uint64_t middle = own + plane * planeKeys_ + row * rowKeys_;
                const uint32_t end = firstFrom(middle + 2);
                for (uint32_t place = firstFrom(middle - 1); place < end; ++place) {
                    const offset_t j = members_[place];
                    if (j != i.global()) detail::callAt(visit, {j, i.work()});
                }
            }
        }
    }

    AETHER_EITHER_SIDE_
    template <class Visit> AETHER_INLINE_ void forEachNear(size_t i, const Visit& visit) const
    {
        forEachNear(SampleIndex::make(i), visit);
    }

private:
    // The place of the first member whose key is at least this.
    AETHER_INLINE_ uint32_t firstFrom(uint64_t key) const
    {
        const uint64_t bucket = key >> shift_;
        uint32_t first = starts_[bucket];
        if (bucket << shift_ == key) return first;
        for (uint32_t end = starts_[bucket + 1]; first < end;) {
            const uint32_t middle = first + (end - first) / 2;
            if (keys_[members_[middle]] < key)
                first = middle + 1;
            else
                end = middle;
        }
        return first;
    }

    const uint64_t* keys_;
    const uint32_t* members_;
    const uint32_t* starts_;
    uint64_t rowKeys_;
    uint64_t planeKeys_;
    int32_t rowsAside_;
    int32_t planesAside_;
    uint32_t shift_;
};

class Cells {
public:
    // Takes a handle of the C API over.
    explicit Cells(aether_cells* handle) : handle_(handle) {}

    CellsView view() const& { return CellsView(info()); }
    void view() && = delete; // the view would outlive its cells: keep them in a variable

    // The number of cells along an axis, and the lists, as aether_cells_info describes them.
    size_t count(size_t axis) const { return axis < 3 ? info().counts[axis] : 1; }
    uint32_t shift() const { return info().shift; }
    auto keys() const { return detail::listOf<uint64_t>(info().keys, "Cells"); }
    auto members() const { return detail::listOf<uint32_t>(info().members, "Cells"); }
    auto starts() const { return detail::listOf<uint32_t>(info().starts, "Cells"); }

    // For the C API. It stays these cells', and is null after a move.
    aether_cells* handle() const { return handle_.get(); }

private:
    aether_cells_info info() const { return detail::get<aether_cells_info>(aether_cells_get_info, handle()); }

    detail::Handle<aether_cells, aether_cells_free> handle_;
};

} // namespace AETHER_MODE_
} // namespace aether
