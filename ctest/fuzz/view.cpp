// View descriptors, and chains of transforms on them.
#include "model.h"

#include <numeric>

using namespace fuzz;

// Applies one transform to the view and, if the library accepts it, to the model.
static void transform(Input& input, aether_view& view, Model& model)
{
    const int mode = input.below(view.rank + 2) - 1;
    const Shape given = input.numbers(input.below(5));
    const auto rank = static_cast<int>(given.size());
    switch (input.below(4)) {
    case 0: {
        const int64_t first = input.number(), count = input.number(), step = input.number();
        const bool taken = accepted(aether_view_slice(&view, mode, first, count, step, &view));
        const auto inside = [&](Wide index) { return index >= 0 && index < model.shape[mode]; };
        const bool valid = mode >= 0 && mode < view.rank && step != 0 &&
                           (count == 0 ? first >= 0 && first <= model.shape[mode]
                                       : count > 0 && inside(first) && inside(first + Wide{count - 1} * step));
        REQUIRE(taken == valid || (valid && model.device.kind != AETHER_KIND_CPU));
        if (!taken) return;
        model.shape[mode] = count;
        model.data += static_cast<uint64_t>(first) * model.strides[mode] * model.size();
        model.strides[mode] = static_cast<int64_t>(static_cast<uint64_t>(model.strides[mode]) * step);
        return;
    }
    case 1: {
        std::vector<int32_t> modes(view.rank);
        std::iota(modes.begin(), modes.end(), 0);
        for (int32_t& entry : modes) std::swap(entry, modes[input.below(view.rank)]);
        REQUIRE(accepted(aether_view_permute(&view, view.rank, modes.data(), &view)));
        const Model old = model;
        for (size_t k = 0; k < modes.size(); ++k)
            model.shape[k] = old.shape[modes[k]], model.strides[k] = old.strides[modes[k]];
        return;
    }
    case 2:
        if (!accepted(aether_view_reshape(&view, rank, given.data(), &view))) return;
        REQUIRE(Model::of(view).shape == given && Model::of(view).count() == model.count());
        REQUIRE(model.count() > 4096 || Model::of(view).addresses() == model.addresses());
        model = Model::of(view);
        return;
    default:
        if (!accepted(aether_view_broadcast(&view, rank, given.data(), &view))) return;
        model.strides.insert(model.strides.begin(), given.size() - model.shape.size(), 0);
        model.shape.insert(model.shape.begin(), given.size() - model.shape.size(), 1);
        for (int k = 0; k < rank; ++k) {
            REQUIRE(model.shape[k] == given[k] || model.shape[k] == 1);
            if (model.shape[k] != given[k]) model.shape[k] = given[k], model.strides[k] = 0;
        }
    }
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Input input(data, size);
    const int rank = input.below(10);
    Model model{anyAddress(input), input.dtype(), input.device(), input.numbers(rank), input.numbers(rank)};
    aether_view view;
    const bool taken = accepted(aether_view_make(reinterpret_cast<void*>(model.data), model.dtype, model.device, rank,
                                                 model.shape.data(), model.strides.data(), &view));
    REQUIRE(taken == model.valid());
    for (int step = 0; taken && step < 8; ++step) {
        model.expectSame(view, memory());
        transform(input, view, model);
    }
    return 0;
}
