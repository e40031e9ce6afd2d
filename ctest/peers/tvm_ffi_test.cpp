// Our dlpack.h comes first here, so tvm-ffi's headers also compile against it.
#include "exchange.h"

#include <tvm/ffi/container/tensor.h>

#include <dlfcn.h>

using namespace test;
using tvm::ffi::Tensor;

namespace {

struct Malloc {
    int* live;
    void AllocData(DLTensor* tensor) const { tensor->data = std::malloc(tvm::ffi::GetDataSize(*tensor)), ++*live; }
    void FreeData(DLTensor* tensor) const { std::free(tensor->data), --*live; }
};

} // namespace

TEST(TvmFfi, TheLibraryUnderTestIsTheInstalledOne)
{
    Dl_info where{};
    dladdr(aether_version(), &where);
    const char* prefix = std::getenv("AETHER_PREFIX");
    ASSERT_NE(prefix, nullptr);
    EXPECT_TRUE(std::string(where.dli_fname).starts_with(prefix)) << where.dli_fname;
}

TEST(TvmFfi, ItsParticlesGoThroughTheMainJob)
{
    constexpr int64_t kCount = 2'000'003;
    int live = 0;
    Buffer imported;
    {
        const Tensor particles = Tensor::FromNDAlloc(Malloc{&live}, {kCount, 6}, {kDLFloat, 32, 1}, {kDLCPU, 0});
        for (int64_t k = 0; k < 6 * kCount; ++k)
            static_cast<float*>(particles.data_ptr())[k] = static_cast<float>(k % 1021);
        imported = Buffer(aether_buffer_from_dlpack, particles.ToDLPackVersioned(), "tvm-ffi", nullptr);
        EXPECT_EQ(info(imported).view.data, particles.data_ptr());
    }
    const aether_item item = vectors(6, AETHER_F32);
    const std::vector devices(4, AETHER_CPU);
    Array array(aether_array_create, &item, kCount, AETHER_CPU);
    const Partition parts(aether_partition_create, &item, kCount, devices.data(), 4, 32, nullptr, 0);
    const int32_t swapped[] = {1, 0};
    const aether_view given = info(imported).view, planes = view(array, AETHER_SIDE_HOST);
    const auto interleaved = get<aether_view>(aether_view_permute, &given, 2, swapped);
    ASSERT_OK(aether_view_copy(&planes, &interleaved, nullptr, 0));
    EXPECT_EQ(live, 1);
    imported.reset();
    EXPECT_EQ(live, 0);
    ASSERT_OK(aether_partition_scatter(parts, &planes, nullptr, 0));
    for (size_t part = 0; part < 4; ++part) {
        const aether_view block = view(parts, part);
        const auto x = get<aether_view>(aether_view_slice, &block, 0, 0, 3, 1),
                   v = get<aether_view>(aether_view_slice, &block, 0, 3, 3, 1);
        ASSERT_OK(aether_view_eval(&x, AETHER_OP_ADD_SCALED, &x, &v, {0.25, 0}, nullptr, 0));
    }
    ASSERT_OK(aether_partition_gather(parts, &planes, nullptr, 0));

    const Tensor result = Tensor::FromDLPackVersioned(get<DLManagedTensorVersioned*>(
        aether_buffer_to_dlpack,
        static_cast<aether_buffer*>(
            Buffer(aether_buffer_from_array, static_cast<aether_array*>(array), AETHER_SIDE_HOST)),
        nullptr));
    array.reset();
    ASSERT_EQ(result.data_ptr(), planes.data);
    int64_t wrong = 0;
    for (int64_t c = 0; c < result.shape()[0]; ++c) {
        for (int64_t i = 0; i < result.shape()[1]; ++i) {
            const auto initial = [&](int64_t component) { return static_cast<float>((6 * i + component) % 1021); };
            const float found =
                static_cast<float*>(result.data_ptr())[c * result.strides()[0] + i * result.strides()[1]];
            wrong += found != initial(c) + (c < 3 ? 0.25F * initial(c + 3) : 0) ? 1 : 0;
        }
    }
    EXPECT_TRUE(wrong == 0 && result.numel() == 6 * kCount);
}

TEST(TvmFfi, EveryDtypeAndLayoutGoesBothWays)
{
    auto dtypes = kNumbers;
    dtypes.insert(dtypes.end(),
                  {AETHER_BOOL, AETHER_BF16, AETHER_COMPLEX64, AETHER_COMPLEX128, {10, 8, 1}, {2, 32, 4}});
    auto layouts = kForwardLayouts;
    layouts.push_back({{3, 4}, {4, -1}, 3});
    const auto take = [](auto* tensor) { return Tensor::FromDLPackVersioned(tensor); };
    for (const aether_dtype dtype : dtypes)
        for (const Layout& layout : layouts)
            expectRoundTrip(dtype, layout, take, [](const Tensor& tensor) { return tensor.ToDLPackVersioned(); });
}

TEST(TvmFfi, TheLegacyStructGoesBothWays)
{
    Lender lender({2, 3});
    {
        const Tensor theirs = Tensor::FromDLPack(get<DLManagedTensor*>(
            aether_buffer_to_dlpack_legacy, static_cast<aether_buffer*>(lender.import()), nullptr));
        EXPECT_EQ(values(info(Buffer(aether_buffer_from_dlpack_legacy, theirs.ToDLPack(), nullptr, nullptr)).view),
                  counting(6));
        EXPECT_EQ(lender.deleted, 0);
    }
    EXPECT_EQ(lender.deleted, 1);
}
