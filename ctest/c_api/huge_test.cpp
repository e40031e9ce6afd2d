// More than 2^32 elements. It takes 13 GiB of memory, so `make test-large` runs it.
#include "support/c_api.h"

using namespace test;

TEST(Huge, AViewBeyond32BitsIsCopiedScatteredAndExported)
{
    constexpr int64_t kSamples = (int64_t{1} << 31) + 1001;
    const auto expected = [](int64_t index) { return static_cast<uint8_t>(index ^ index >> 13 ^ index >> 31); };
    Chunk pairs = allocate(AETHER_CPU, 2 * kSamples);
    auto* const bytes = static_cast<uint8_t*>(info(pairs).data);
    for (int64_t index = 0; index < 2 * kSamples; ++index) bytes[index] = expected(index);

    const aether_item item = vectors(2, AETHER_U8);
    const Array array(aether_array_create, &item, kSamples, AETHER_CPU);
    const aether_view interleaved = view(pairs, AETHER_U8, {2, kSamples}, {1, 2}),
                      planes = view(array, AETHER_SIDE_HOST);
    ASSERT_OK(aether_view_copy(&planes, &interleaved, nullptr, 0));
    pairs.reset();

    const std::vector devices(3, AETHER_CPU);
    const Partition parts(aether_partition_create, &item, kSamples, devices.data(), 3, 32, nullptr, 0);
    ASSERT_OK(aether_partition_scatter(parts, &planes, nullptr, 0));
    ASSERT_OK(aether_view_fill(&planes, "", 1, nullptr, 0));
    ASSERT_OK(aether_partition_gather(parts, &planes, nullptr, 0));

    const Buffer buffer(aether_buffer_from_array, static_cast<aether_array*>(array), AETHER_SIDE_HOST);
    auto* const managed =
        get<DLManagedTensorVersioned*>(aether_buffer_to_dlpack, static_cast<aether_buffer*>(buffer), nullptr);
    const DLTensor& tensor = managed->dl_tensor;
    ASSERT_GT(tensor.shape[0] * tensor.shape[1], int64_t{1} << 32);
    int64_t wrong = 0;
    for (int64_t c = 0; c < 2; ++c)
        for (int64_t i = 0; i < tensor.shape[1]; ++i)
            wrong += static_cast<uint8_t*>(tensor.data)[c * tensor.strides[0] + i] != expected(2 * i + c) ? 1 : 0;
    EXPECT_EQ(wrong, 0);
    managed->deleter(managed);
}
