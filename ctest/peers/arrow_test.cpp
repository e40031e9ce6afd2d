#include "exchange.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/c/dlpack.h>
#include <arrow/tensor.h>

using namespace test;

namespace {

std::shared_ptr<arrow::Tensor> take(DLManagedTensorVersioned* tensor)
{
    return arrow::dlpack::ImportTensorVersioned(tensor).ValueOrDie();
}

} // namespace

TEST(Arrow, EveryDtypeAndLayoutThatItSupportsGoesBothWays)
{
    const auto give = [](const auto& tensor) {
        return arrow::dlpack::ExportTensorVersioned(tensor, false).ValueOrDie();
    };
    for (const aether_dtype dtype : kNumbers)
        for (const Layout& layout : kForwardLayouts) expectRoundTrip(dtype, layout, take, give);
}

TEST(Arrow, ReadsOurValuesAndKeepsReadOnly)
{
    Lender lender({3, 4}, {1, 3});
    lender.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    const auto tensor = take(
        get<DLManagedTensorVersioned*>(aether_buffer_to_dlpack, static_cast<aether_buffer*>(lender.import()), nullptr));
    EXPECT_EQ(tensor->Value<arrow::DoubleType>({2, 1}), 5);
    EXPECT_FALSE(tensor->is_mutable());
}

TEST(Arrow, ItsArraysArriveReadOnly)
{
    arrow::DoubleBuilder builder;
    ASSERT_TRUE(builder.AppendValues(counting(5)).ok());
    auto* const tensor =
        arrow::dlpack::ExportArrayVersioned(builder.Finish().ValueOrDie()->Slice(2), false).ValueOrDie();
    const Buffer buffer(aether_buffer_from_dlpack, tensor, "arrow", nullptr);
    EXPECT_EQ(values(info(buffer).view), counting(3, 2));
    EXPECT_EQ(info(buffer).access, AETHER_ACCESS_READ_ONLY);
}
