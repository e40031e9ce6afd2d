#include "exchange.h"

#include <ATen/ATen.h>
#include <ATen/DLConvertor.h>

using namespace test;

TEST(Torch, EveryDtypeAndLayoutThatItSupportsGoesBothWays)
{
    auto dtypes = kNumbers;
    dtypes.insert(dtypes.end(), {AETHER_BOOL, AETHER_BF16, AETHER_COMPLEX64, AETHER_COMPLEX128, {10, 8, 1}});
    const auto take = [](auto* tensor) { return at::fromDLPackVersioned(tensor); };
    for (const aether_dtype dtype : dtypes)
        for (const Layout& layout : kForwardLayouts)
            expectRoundTrip(dtype, layout, take, [](const auto& tensor) { return at::toDLPackVersioned(tensor); });
}

TEST(Torch, SeesWhatWeWriteIntoItsTensor)
{
    const at::Tensor theirs = at::zeros({4, 3}, at::kBFloat16).t();
    count(info(Buffer(aether_buffer_from_dlpack, at::toDLPackVersioned(theirs), "torch", nullptr)).view);
    EXPECT_TRUE(at::equal(theirs, at::arange(12, at::kBFloat16).reshape({3, 4})));
}
