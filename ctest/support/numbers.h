// A short vector of doubles on any device, for tests of the order of work.
#pragma once

#include "driver.h"

namespace test {

using Values = std::vector<double>;

constexpr int64_t kCount = 1000;

struct Numbers {
    Chunk chunk;
    aether_view all;

    explicit Numbers(aether_device device) : chunk(allocate(device, 8 * kCount)), all(view(chunk, AETHER_F64, {kCount}))
    {
    }
    void fill(double value, aether_stream stream, aether_flags flags = AETHER_ASYNC) const
    {
        EXPECT_OK(aether_view_fill(&all, &value, 8, stream, flags));
    }
    // With no wait of any kind.
    double last() const { return static_cast<double*>(all.data)[kCount - 1]; }
};

} // namespace test
