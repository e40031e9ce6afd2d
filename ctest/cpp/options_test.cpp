// With AETHER_DEBUG_MODE and a 64-bit AETHER_INDEX_T.
#include "support.h"

using namespace aether;

TEST(DebugMode, ChecksIndices)
{
    Array<double, 3> array(5);
    auto v = array.hostView();
    v[at(4)] = 1.0;
    EXPECT_DEATH(v(3, 0) = 0, "index 3 is out of range for extent 3");
    EXPECT_DEATH(v[at(5)] = 1.0, "index 5 is out of range for extent 5");
    EXPECT_DEATH(v[BundleIndex<2>::make(2)] = 1.0, "index 5");
    EXPECT_DEATH(Mat33d()(0, 3) = 0, "index 3");
}

TEST(WideIndices, ReachBeyond32Bits)
{
    static_assert(offset_max == SIZE_MAX);
    constexpr size_t count = (size_t{1} << 32) + 64;
    Array<uint8_t> array(count);
    array.hostView()[at(count - 1)] = uint8_t{7};
    const auto imported = interop::fromDLPack(interop::toDLPack(array.hostView()));
    EXPECT_EQ(imported.view.as<ScalarView<uint8_t>>()(count - 1), 7);
}
