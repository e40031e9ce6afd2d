// Array-interface fields and type strings.
#include "model.h"

#include <string>

using namespace fuzz;

// A dtype of no lanes if the text names none.
static aether_dtype parse(const std::string& text)
{
    if (text.size() < 3 || text.find_first_not_of("0123456789", 2) != std::string::npos) return {};
    const size_t kind = std::string("iuf..cb").find(text[1]);
    const unsigned long bytes = std::strtoul(&text[2], nullptr, 10);
    const bool native = text.find_first_of("<|=") == 0 || (text[0] == '>' && text.substr(2) == "1");
    if (!native || kind == std::string::npos || text[1] == '.' || bytes > 16) return {};
    // The sizes that DLPack has of each kind, as the bits of a mask.
    constexpr unsigned long kSizes[] = {1 | 2 | 4 | 8, 1 | 2 | 4 | 8, 2 | 4 | 8, 0, 0, 8 | 16, 1};
    if ((bytes & (bytes - 1)) != 0 || (bytes & kSizes[kind]) == 0) return {};
    return {static_cast<uint8_t>(kind), static_cast<uint8_t>(8 * bytes), 1};
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Input input(data, size);
    std::string typestr = {input.PickValueInArray({'<', '|', '=', '>'}),
                           input.PickValueInArray({'f', 'i', 'u', 'b', 'c', 'U'})};
    typestr += std::to_string(input.below(18));
    if (input.ConsumeBool())
        typestr = (typestr.substr(0, input.below(4)) + input.ConsumeRandomLengthString(12)).c_str();
    Model model{anyAddress(input), parse(typestr), input.device(), input.numbers(input.below(10)), {}};
    Shape bytes = input.numbers(input.PickValueInArray({size_t{0}, model.shape.size(), model.shape.size(), size_t{2}}));
    for (int64_t& stride : bytes)
        stride = input.below(8) == 7 ? stride : static_cast<int64_t>(static_cast<uint64_t>(stride) * model.size());

    const aether_array_interface fields{reinterpret_cast<void*>(model.data),
                                        typestr.c_str(),
                                        model.shape.data(),
                                        model.shape.size(),
                                        bytes.data(),
                                        bytes.size(),
                                        model.device,
                                        input.below(3)};
    int deleted = 0;
    aether_buffer* buffer = nullptr;
    const bool taken = accepted(aether_buffer_from_array_interface(&fields, "fuzz", countCall, &deleted, &buffer));

    model.makeRowMajor();
    bool valid = model.size() > 0 && (bytes.empty() || bytes.size() == model.shape.size());
    for (size_t mode = 0; valid && mode < bytes.size(); ++mode) {
        valid = bytes[mode] % model.size() == 0 || model.shape[mode] == 1 || model.empty();
        model.strides[mode] = bytes[mode] / model.size();
    }
    REQUIRE(taken == (valid && model.valid()));
    if (aether_buffer_info info; taken) {
        REQUIRE(accepted(aether_buffer_get_info(buffer, &info)) && info.writable == (fields.read_only == 0));
        model.expectSame(info.view, memory());
    }
    aether_buffer_free(buffer);
    REQUIRE(deleted == 1);
    return 0;
}
