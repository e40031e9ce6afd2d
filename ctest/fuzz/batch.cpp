// Sequences of calls on a batch, with lists of any stride whose entries may be out of range, beside a plain vector.
#include "model.h"

#include <cstddef>
#include <set>

using namespace fuzz;

namespace {

struct Record {
    int64_t key;
    int16_t pair[2];
    int32_t id;

    bool operator==(const Record&) const = default;
};
using Records = std::vector<Record>;

const aether_field kFields[] = {{"key", {AETHER_I64, 0, {}, 0}, offsetof(Record, key), false},
                                {"pair", {AETHER_I16, 1, {2}, 0}, offsetof(Record, pair), false},
                                {"id", {AETHER_I32, 0, {}, 0}, offsetof(Record, id), false}};

// A list with a gap after each entry, or none, in an allocation of just its size.
struct List {
    Shape entries;
    Shape memory;
    int64_t stride;

    aether_view view()
    {
        memory.assign(entries.size() * stride, -1);
        for (size_t k = 0; k < entries.size(); ++k) memory[k * stride] = entries[k];
        const int64_t length = std::ssize(entries);
        aether_view out;
        REQUIRE(accepted(aether_view_make(memory.data(), AETHER_I64, AETHER_CPU, 1, &length, &stride, &out)));
        return out;
    }

    bool isBelow(size_t extent) const
    {
        return std::ranges::all_of(entries, [&](int64_t entry) { return static_cast<uint64_t>(entry) < extent; });
    }
};

class Machine {
public:
    explicit Machine(Input& input) : input_(input)
    {
        REQUIRE(accepted(aether_record_layout_create(sizeof(Record), kFields, 3, &layout_)));
        REQUIRE(accepted(aether_batch_create(kFields, 3, AETHER_CPU, &batch_)));
    }
    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;
    ~Machine()
    {
        aether_batch_free(batch_);
        aether_record_layout_free(layout_);
    }

    void step()
    {
        switch (input_.below(12)) {
        case 0: append(); break;
        case 1: resize(); break;
        case 2: reorder(); break;
        case 3: keep(); break;
        case 4: sortOrBin(); break;
        case 5: moveKeys(); break;
        case 6: sumKeys(); break;
        case 7: copyOrMoveChosen(); break;
        case 8: replaceKeys(); break;
        case 9: sortDescending(); break;
        case 10: sumSegments(); break;
        default: describeRecords();
        }
        Records found(model_.size());
        const aether_records records{layout_, found.data(), found.size(), AETHER_CPU};
        REQUIRE(accepted(aether_batch_to_records(batch_, &records, nullptr, 0)) && found == model_);
    }

private:
    aether_view keys() const
    {
        aether_view out;
        REQUIRE(accepted(aether_batch_view(batch_, "key", &out)));
        return out;
    }

    // Mostly an index for each sample.
    List anyIndices()
    {
        const int samples = static_cast<int>(model_.size());
        List list{Shape(input_.below(16) == 15 ? input_.below(9) : samples), {}, 1 + input_.below(2)};
        for (int64_t& entry : list.entries) entry = input_.below(std::max(samples, 1));
        if (!list.entries.empty() && input_.below(4) == 3) list.entries.back() = input_.number();
        return list;
    }

    void append()
    {
        Records added(input_.below(20));
        for (Record& record : added) record = {input_.number(), {1, input_.ConsumeIntegral<int16_t>()}, nextId_++};
        const aether_records records{layout_, added.data(), added.size(), AETHER_CPU};
        REQUIRE(accepted(aether_batch_append_records(batch_, &records, nullptr, 0)));
        model_.insert(model_.end(), added.begin(), added.end());
    }

    void resize()
    {
        const bool isHuge = input_.below(8) == 7;
        const size_t samples = isHuge ? SIZE_MAX >> input_.below(12) : input_.below(70);
        REQUIRE(accepted(aether_batch_resize(batch_, samples, nullptr, 0)) == !isHuge);
        if (!isHuge) model_.resize(samples);
    }

    void reorder()
    {
        List order = anyIndices();
        const aether_view view = order.view();
        const bool valid = order.entries.size() == model_.size() && order.isBelow(model_.size());
        REQUIRE(accepted(aether_batch_reorder(batch_, &view, nullptr, 0)) == valid);
        const Records before = model_;
        for (size_t k = 0; valid && k < model_.size(); ++k) model_[k] = before[order.entries[k]];
    }

    void keep()
    {
        const aether_view mask = keys();
        REQUIRE(accepted(aether_batch_keep(batch_, &mask, nullptr, 0)));
        std::erase_if(model_, [](const Record& record) { return record.key == 0; });
    }

    void sortOrBin()
    {
        const int bins = input_.below(8);
        List offsets{Shape(bins + 1), {}, 1 + input_.below(2)};
        const aether_view view = offsets.view();
        const auto hasBin = [&](const Record& record) { return record.key >= 0 && record.key < bins; };
        const bool valid = std::ranges::all_of(model_, hasBin);
        REQUIRE(accepted(aether_batch_bin_by(batch_, "key", &view, nullptr, 0)) == valid);
        if (!valid) REQUIRE(accepted(aether_batch_sort_by(batch_, "key", nullptr, 0)));
        std::ranges::stable_sort(model_, {}, &Record::key);
        for (int bin = 0; valid && bin <= bins; ++bin) {
            const auto start = std::ranges::lower_bound(model_, bin, {}, &Record::key);
            REQUIRE(offsets.memory[bin * offsets.stride] == start - model_.begin());
        }
    }

    // Takes, puts or adds in place.
    void moveKeys()
    {
        const auto move = input_.PickValueInArray({aether_view_take, aether_view_put, aether_view_put_add});
        List indices = anyIndices();
        const aether_view view = indices.view();
        const aether_view column = keys();
        const bool valid = indices.entries.size() == model_.size() && indices.isBelow(model_.size());
        REQUIRE(accepted(move(&column, &column, 0, &view, nullptr, 0)) == valid);
        const Records before = model_;
        for (size_t k = 0; valid && k < model_.size(); ++k) {
            int64_t& indexed = model_[indices.entries[k]].key;
            if (move == aether_view_take) model_[k].key = before[indices.entries[k]].key;
            if (move == aether_view_put) indexed = before[k].key;
            if (move == aether_view_put_add) __builtin_add_overflow(indexed, before[k].key, &indexed);
        }
    }

    void sumKeys()
    {
        List result{{0}, {}, 1};
        const aether_view total = result.view();
        const aether_view column = keys();
        uint64_t sum = 0;
        for (const Record& record : model_) sum += record.key;
        REQUIRE(accepted(aether_view_reduce(&total, AETHER_REDUCE_SUM, &column, nullptr, 0)));
        REQUIRE(result.memory[0] == static_cast<int64_t>(sum));
        REQUIRE(accepted(aether_view_reduce(&total, AETHER_REDUCE_MAX, &column, nullptr, 0)) == !model_.empty());
        REQUIRE(model_.empty() || result.memory[0] == std::ranges::max(model_, {}, &Record::key).key);
    }

    // Takes some samples out to a second batch, and appends that.
    void copyOrMoveChosen()
    {
        List chosen = anyIndices();
        chosen.entries.resize(input_.below(1 + std::min(static_cast<int>(chosen.entries.size()), 9)));
        const aether_view view = chosen.view();
        const std::set<int64_t> distinct(chosen.entries.begin(), chosen.entries.end());
        const bool moves = input_.ConsumeBool();
        const bool valid = chosen.isBelow(model_.size()) && (!moves || distinct.size() == chosen.entries.size());
        aether_batch* other = nullptr;
        REQUIRE(accepted(aether_batch_create(kFields, 3, AETHER_CPU, &other)));
        const aether_status status =
            moves ? aether_batch_move_chosen(other, batch_, AETHER_BY_INDICES, &view, nullptr, 0)
                  : aether_batch_append_chosen(other, batch_, AETHER_BY_INDICES, &view, nullptr, 0);
        REQUIRE(accepted(status) == valid && accepted(aether_batch_append(batch_, other, nullptr, 0)));
        aether_batch_free(other);
        if (!valid) return;
        const Records before = model_;
        if (moves) std::erase_if(model_, [&, k = 0](const Record&) mutable { return distinct.contains(k++); });
        for (const int64_t index : chosen.entries) model_.push_back(before[index]);
    }

    // The new column gets the running sums of the ids.
    void replaceKeys()
    {
        REQUIRE(accepted(aether_batch_drop_column(batch_, "key")));
        REQUIRE(accepted(aether_batch_add_column(batch_, kFields, nullptr, 0)));
        aether_view ids;
        REQUIRE(accepted(aether_batch_view(batch_, "id", &ids)));
        const aether_view column = keys();
        REQUIRE(accepted(aether_view_running_sum(&column, &ids, 0, nullptr, 0)));
        int64_t sum = 0;
        for (Record& record : model_) record.key = sum += record.id;
    }

    void sortDescending()
    {
        const aether_sort_key both[] = {{"key", true}, {"id", true}};
        REQUIRE(accepted(aether_batch_sort_by_keys(batch_, both, 2, nullptr, 0)));
        std::ranges::stable_sort(model_, std::greater(),
                                 [](const Record& each) { return std::pair(each.key, each.id); });
    }

    void sumSegments()
    {
        List offsets = anyIndices();
        offsets.entries.push_back(std::ssize(model_));
        if (input_.below(4) > 0) std::ranges::sort(offsets.entries);
        List sums{Shape(offsets.entries.size() - 1), {}, 1 + input_.below(2)};
        const aether_view bounds = offsets.view();
        const aether_view totals = sums.view();
        const aether_view column = keys();
        const bool valid = offsets.isBelow(model_.size() + 1) && std::ranges::is_sorted(offsets.entries);
        REQUIRE(accepted(aether_view_reduce_segments(&totals, AETHER_REDUCE_SUM, &column, 0, &bounds, nullptr, 0)) ==
                valid);
        for (size_t segment = 0; segment < sums.entries.size(); ++segment) {
            uint64_t sum = 0;
            for (int64_t k = offsets.entries[segment]; valid && k < offsets.entries[segment + 1]; ++k)
                sum += model_[k].key;
            REQUIRE(sums.memory[segment * sums.stride] == static_cast<int64_t>(sum));
        }
    }

    // Any layout that is accepted keeps its field inside the record.
    void describeRecords()
    {
        const aether_item item{input_.dtype(), 0, {}, 0};
        const aether_field field{"key", item, static_cast<size_t>(input_.number()), input_.ConsumeBool()};
        const auto size = static_cast<size_t>(input_.number()) + input_.below(16);
        aether_record_layout* layout = nullptr;
        if (!accepted(aether_record_layout_create(size, &field, 1, &layout))) return;
        REQUIRE(Wide{field.offset} + item.dtype.bits * item.dtype.lanes / 8 <= size);
        std::vector<uint8_t> rows(size <= 64 ? size * model_.size() : 0);
        const aether_records records{layout, rows.data(), model_.size(), AETHER_CPU};
        if (size <= 64) accepted(aether_batch_to_records(batch_, &records, nullptr, 0));
        aether_record_layout_free(layout);
    }

    Input& input_;
    aether_record_layout* layout_ = nullptr;
    aether_batch* batch_ = nullptr;
    Records model_;
    int32_t nextId_ = 0;
};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Input input(data, size);
    {
        Machine machine(input);
        for (int step = 0; step < 40 && input.remaining_bytes() > 0; ++step) machine.step();
    }
    aether_memory_stats stats;
    REQUIRE(accepted(aether_memory_get_stats(AETHER_CPU, &stats)) && stats.current == 0);
    return 0;
}
