// Sequences of calls on an array, a partition and the buffers that pin them, beside plain vectors.
#include "model.h"

#include <array>

using namespace fuzz;

namespace {

using Sample = std::array<int32_t, 2>;
using Samples = std::vector<Sample>;

Samples read(const aether_view& view)
{
    Samples samples(view.shape[1]);
    const int64_t strides[] = {1, 2};
    aether_view out;
    REQUIRE(accepted(aether_view_make(samples.data(), AETHER_I32, AETHER_CPU, 2, view.shape, strides, &out)));
    REQUIRE(accepted(aether_view_copy(&out, &view, nullptr, 0)));
    return samples;
}

class Machine {
public:
    explicit Machine(Input& input) : input_(input)
    {
        REQUIRE(accepted(aether_array_create(&kItem, 0, AETHER_CPU, &array_)));
    }

    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;
    ~Machine()
    {
        aether_array_free(array_);
        for (const auto& [buffer, wanted] : pinned_) {
            aether_buffer_info info;
            REQUIRE(accepted(aether_buffer_get_info(buffer, &info)) && read(info.view) == wanted);
            aether_buffer_free(buffer);
        }
    }

    void step()
    {
        switch (input_.below(6)) {
        case 0: push(); break;
        case 1: resize(); break;
        case 2: commit(); break;
        case 3: combine(); break;
        case 4: pinAndGrow(); break;
        default: partition();
        }
        REQUIRE(read(view()) == model_ && info().capacity % 32 == 0 && info().capacity >= model_.size());
    }

private:
    static constexpr aether_item kItem{{0, 32, 1}, 1, {2}, 0};

    aether_view view() const
    {
        aether_view out;
        REQUIRE(accepted(aether_array_view(array_, AETHER_SIDE_HOST, &out)));
        return out;
    }

    aether_array_info info() const
    {
        aether_array_info out;
        REQUIRE(accepted(aether_array_get_info(array_, &out)));
        return out;
    }

    // Small, or beyond any machine.
    size_t anySize() { return input_.below(8) != 7 ? input_.below(200) : SIZE_MAX >> input_.below(12); }

    // New samples are uninitialised until this.
    void setNewSamples(size_t length)
    {
        const int32_t value = input_.below(100);
        const auto old = static_cast<int64_t>(std::min(model_.size(), length));
        aether_view added = view();
        REQUIRE(accepted(aether_view_slice(&added, 1, old, static_cast<int64_t>(length) - old, 1, &added)));
        REQUIRE(accepted(aether_view_fill(&added, &value, 4, nullptr, 0)));
        model_.resize(length, {value, value});
    }

    void push()
    {
        const Sample sample{input_.ConsumeIntegral<int32_t>(), input_.below(100)};
        const size_t size = input_.below(8) != 7 ? 8 : input_.below(8);
        REQUIRE(accepted(aether_array_push(array_, sample.data(), size, nullptr)) == (size == 8));
        if (size == 8) model_.push_back(sample);
    }

    void resize()
    {
        const size_t length = anySize();
        REQUIRE(accepted(aether_array_resize(array_, length, nullptr)) == (length < 200));
        if (length < 200) setNewSamples(length);
    }

    void commit()
    {
        const size_t count = anySize();
        const bool fits = count <= info().capacity - model_.size();
        REQUIRE(accepted(aether_array_commit(array_, count)) == fits);
        if (fits) setNewSamples(model_.size() + count);
    }

    // x += 3 * y, for two slices that may overlap in any way.
    void combine()
    {
        const int64_t count = input_.below(70), first[] = {input_.below(100), input_.below(100)},
                      step[] = {input_.below(7) - 3, input_.below(7) - 3};
        aether_view slices[] = {view(), view()};
        for (int k = 0; k < 2; ++k)
            if (!accepted(aether_view_slice(&slices[k], 1, first[k], count, step[k], &slices[k]))) return;
        const int64_t flip = input_.below(2);
        REQUIRE(accepted(aether_view_slice(&slices[1], 0, flip, 2, 1 - 2 * flip, &slices[1])));
        REQUIRE(
            accepted(aether_view_eval(&slices[0], AETHER_OP_ADD_SCALED, &slices[0], &slices[1], {0, 3}, nullptr, 0)));
        const Samples before = model_;
        for (int64_t i = 0; i < count; ++i) {
            for (int64_t c = 0; c < 2; ++c) {
                int32_t& target = model_[first[0] + i * step[0]][c];
                target = static_cast<int32_t>(target + 3U * before[first[1] + i * step[1]][c ^ flip]);
            }
        }
    }

    void pinAndGrow()
    {
        aether_buffer* buffer = nullptr;
        REQUIRE(accepted(aether_buffer_from_array(array_, AETHER_SIDE_DEVICE, &buffer)));
        pinned_.emplace_back(buffer, model_);
        REQUIRE(accepted(aether_array_reserve(array_, info().capacity + 1, nullptr)));
    }

    void partition()
    {
        const size_t parts = input_.below(6), padTo = input_.below(9);
        const std::vector devices(parts, AETHER_CPU);
        aether_partition* split = nullptr;
        REQUIRE(accepted(aether_partition_create(&kItem, model_.size(), devices.data(), parts, padTo, nullptr, 0,
                                                 &split)) == (parts > 0 && padTo > 0));
        if (split == nullptr) return;
        const aether_view whole = view();
        const size_t samples = model_.size(), pitch = ((samples + parts - 1) / parts + padTo - 1) / padTo * padTo;
        REQUIRE(accepted(aether_partition_scatter(split, &whole, nullptr, 0)));
        model_.resize(parts * pitch);
        for (int round = input_.below(4); round > 0; --round) {
            const size_t a = input_.below(6), b = input_.below(6);
            REQUIRE(accepted(aether_partition_move(split, a, {AETHER_KIND_CPU, input_.below(2)}, nullptr, nullptr,
                                                   0)) == (a < parts));
            REQUIRE(accepted(aether_partition_exchange(split, a, b, nullptr, nullptr, 0)) == (std::max(a, b) < parts));
            for (size_t i = 0; std::max(a, b) < parts && i < pitch; ++i)
                std::swap(model_[a * pitch + i], model_[b * pitch + i]);
        }
        model_.resize(samples);
        REQUIRE(accepted(aether_partition_gather(split, &whole, nullptr, 0)));
        aether_partition_free(split);
    }

    Input& input_;
    aether_array* array_ = nullptr;
    Samples model_;
    std::vector<std::pair<aether_buffer*, Samples>> pinned_;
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
