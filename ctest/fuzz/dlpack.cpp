// Both DLPack structs: accepted exactly if the model says so, read rightly, and deleted once.
#include "model.h"

#include <aether/dtype/dlpack.h>

using namespace fuzz;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Input input(data, size);
    const int rank = input.below(11) - 1;
    Model model{anyAddress(input), input.dtype(), input.device(), input.numbers(std::max(rank, 0)),
                input.numbers(std::max(rank, 0))};
    const bool legacy = input.ConsumeBool(), noShape = input.below(16) == 15, noStrides = input.ConsumeBool();
    const uint64_t offset = input.ConsumeBool() ? input.number() : 0;
    const DLTensor tensor{reinterpret_cast<void*>(model.data),
                          {static_cast<DLDeviceType>(model.device.kind), model.device.id},
                          rank,
                          {model.dtype.code, model.dtype.bits, model.dtype.lanes},
                          noShape ? nullptr : model.shape.data(),
                          noStrides ? nullptr : model.strides.data(),
                          offset};
    int deleted = 0;
    const auto deleter = [](auto* self) { countCall(self->manager_ctx); };
    DLManagedTensor old{tensor, &deleted, deleter};
    DLManagedTensorVersioned current{{input.PickValueInArray({1U, 1U, 1U, 0U, 2U}), input.ConsumeIntegral<uint32_t>()},
                                     &deleted,
                                     deleter,
                                     input.ConsumeIntegral<uint64_t>(),
                                     tensor};
    aether_buffer *buffer = nullptr, *again = nullptr;
    const bool taken = accepted(legacy ? aether_buffer_from_dlpack_legacy(&old, nullptr, nullptr, &buffer)
                                       : aether_buffer_from_dlpack(&current, nullptr, nullptr, &buffer));

    if (noStrides) model.makeRowMajor();
    bool valid = (legacy || current.version.major == 1) && rank >= 0 && (!noShape || rank == 0) && model.valid();
    if (valid && offset != 0 && !model.empty()) {
        const int kind = model.device.kind;
        valid = (kind <= 3 || kind == 10 || kind == 11 || kind == 13 || kind == 14) && offset <= INT64_MAX &&
                model.data + offset > model.data;
        model.data += offset;
        valid = valid && model.valid();
    }
    REQUIRE(taken == valid && deleted == (taken ? 0 : 1));
    if (!taken) return 0;

    DLManagedTensorVersioned* exported = nullptr;
    aether_buffer_info info;
    REQUIRE(accepted(aether_buffer_to_dlpack(buffer, nullptr, &exported)));
    aether_buffer_free(buffer);
    REQUIRE(accepted(aether_buffer_from_dlpack(exported, nullptr, nullptr, &again)) &&
            accepted(aether_buffer_get_info(again, &info)));
    REQUIRE(info.writable == (!legacy && (current.flags & 1) == 0) && deleted == 0);
    model.expectSame(info.view, memory());
    aether_buffer_free(again);
    REQUIRE(deleted == 1);
    return 0;
}
