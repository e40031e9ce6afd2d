// What every C++ peer must do with our tensors, and we with its own.
#pragma once

#include "support/c_api.h"

namespace test {

struct Layout {
    Shape shape, strides;
    size_t first = 0;
};

// Row-major, transposed, pitched, repeated, with unit modes, empty, and a scalar.
inline const std::vector<Layout> kForwardLayouts{{{3, 4}, {4, 1}}, {{3, 4}, {1, 3}},        {{3, 2}, {9, 2}, 1},
                                                 {{3, 4}, {0, 1}}, {{1, 4, 1}, {0, 1, 77}}, {{0, 3}, {3, 1}},
                                                 {{}, {}}};
inline const std::vector<aether_dtype> kNumbers{AETHER_I8,  AETHER_I16, AETHER_I32, AETHER_I64, AETHER_U8, AETHER_U16,
                                                AETHER_U32, AETHER_U64, AETHER_F16, AETHER_F32, AETHER_F64};

// `take` gives the peer our export and returns its own object, and `give` exports that again. The memory must never be
// copied, and must live until the last of the three lets go.
template <class Take, class Give> void expectRoundTrip(aether_dtype dtype, const Layout& layout, Take take, Give give)
{
    SCOPED_TRACE(testing::Message() << "code " << int{dtype.code} << ", bits " << int{dtype.bits} << ", strides "
                                    << testing::PrintToString(layout.strides));
    std::vector<double> memory(256);
    const bool computed = dtype.lanes == 1 && dtype.code <= kDLBool && dtype.code != kDLComplex;
    if (computed) count(view(memory.data(), dtype, {64}));
    const aether_view ours = view(reinterpret_cast<char*>(memory.data()) + layout.first * dtype.bits / 8 * dtype.lanes,
                                  dtype, layout.shape, layout.strides);
    // A peer may let go of an empty tensor at once, as Arrow does.
    const bool empty = get<aether_view_info>(aether_view_get_info, &ours).count == 0;
    std::atomic<int> freed = 0;
    Buffer back;
    {
        const auto theirs = take(get<DLManagedTensorVersioned*>(
            aether_buffer_to_dlpack,
            static_cast<aether_buffer*>(
                Buffer(aether_buffer_from_view, &ours, AETHER_ACCESS_READ_WRITE, "test", countCall, &freed)),
            nullptr));
        EXPECT_TRUE(freed == 0 || empty);
        back = Buffer(aether_buffer_from_dlpack, give(theirs), "peer", nullptr);
    }
    const aether_view found = info(back).view;
    EXPECT_TRUE(freed == 0 || empty);
    EXPECT_EQ(shapeOf(found), layout.shape);
    EXPECT_TRUE(found.dtype.code == dtype.code && found.dtype.bits == dtype.bits && found.dtype.lanes == dtype.lanes);
    EXPECT_TRUE(found.data == ours.data || empty);
    EXPECT_TRUE(!computed || values(found) == values(ours));
    back.reset();
    EXPECT_EQ(freed, 1);
}

} // namespace test
