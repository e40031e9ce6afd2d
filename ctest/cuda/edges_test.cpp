// The kernels at their edges: extents around those of their tiles, at every alignment. Each gives the CPU's bits, and
// on the simulator is seen to touch exactly the bytes of its views.
#include "support/traffic.h"
#include "twins.h"

using namespace test;

namespace {

double bytesIn(const aether_view& of)
{
    auto bytes = static_cast<double>(sizeOf(of.dtype));
    for (int mode = 0; mode < of.rank; ++mode) bytes *= of.strides[mode] != 0 ? static_cast<double>(of.shape[mode]) : 1;
    return bytes;
}

class Edges : public Engine {
protected:
    // A few matrices, whose one mode is mostly much shorter than the other.
    Shape anyMatrices()
    {
        const auto few = pick<int64_t>({1, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17, 31, 33, 64, 65, 127, 128, 131});
        const auto many = pick<int64_t>({15, 64, 129, 256, 257, 1024, 1027, 2048, 4099, 8208, 16387});
        const auto matrices = pick<int64_t>({1, 1, 1, 2, 3});
        return {matrices, few, few * many * matrices > 60'000 ? many % 260 : many};
    }

    // With rows along one of the last two modes, which may have gaps between them or come in reverse.
    Twin anyRows(aether_dtype dtype, const Shape& shape, int alongMode)
    {
        const int acrossMode = 3 - alongMode;
        const int64_t pitch = shape[alongMode] + pick<int64_t>({0, 0, 0, 0, 1, 2, 3, 16});
        Shape strides{pitch * shape[acrossMode] + pick<int64_t>({0, 0, 1, 16}), 1, 1};
        strides[acrossMode] = random() % 8 == 0 ? -pitch : pitch;
        return {gpu(0), dtype, shape, strides, pick<size_t>({0, 0, 0, 1, 2, 3, 8}) * sizeOf(dtype), random};
    }

    // A copy of one run is left to the driver, and so has no traffic.
    template <class Call> static void expectWithin(Twin& dst, double bytesToRead, const Call& call)
    {
        ASSERT_OK(call(&Twin::host));
        if (simulated()) {
            const Traffic traffic = TRAFFIC(call(&Twin::far));
            const bool launches = traffic.instructions > 0;
            EXPECT_EQ(traffic.bytesRead, launches ? bytesToRead : 0);
            EXPECT_EQ(traffic.bytesWritten, launches ? bytesIn(dst.far) : 0);
        } else {
            ASSERT_OK(call(&Twin::far));
        }
        dst.expectEqual(nullptr);
    }

    int anyMode() { return pick<int>({1, 2}); }
};

} // namespace

TEST_F(Edges, OfCopiesAndCasts)
{
    for (int round = 0; round < 700 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Shape shape = anyMatrices();
        const aether_dtype carried{1, 8, pick<uint16_t>({1, 1, 2, 4, 8, 16})};
        const bool casts = round % 2 == 0;
        const Twin src = anyRows(casts ? pick(kComputed) : carried, shape, anyMode());
        Twin dst = anyRows(casts ? pick(kComputed) : carried, shape, anyMode());
        expectWithin(dst, bytesIn(src.far),
                     [&](auto side) { return aether_view_copy(&(dst.*side), &(src.*side), nullptr, 0); });
    }
}

TEST_F(Edges, OfAScaleAndABiasForEachRowOrColumn)
{
    for (int round = 0; round < 200 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Shape shape = anyMatrices();
        Shape own{pick<int64_t>({1, shape[0]}), 1, 1};
        const int varying = anyMode();
        own[varying] = shape[varying];
        const aether_dtype factors = pick<aether_dtype>({AETHER_F32, AETHER_F32, AETHER_F16, AETHER_F64});
        const Twin scale = anyRows(factors, own, varying);
        const Twin bias = anyRows(factors, random() % 2 == 0 ? own : Shape{1, 1, 1}, varying);
        const Twin src = anyRows(pick(kComputed), shape, anyMode());
        Twin dst = anyRows(pick(kComputed), shape, anyMode());
        expectWithin(dst, bytesIn(src.far) + bytesIn(scale.far) + bytesIn(bias.far), [&](auto side) {
            return aether_view_convert(&(dst.*side), &(src.*side), &(scale.*side), &(bias.*side), nullptr, 0);
        });
    }
}

TEST_F(Edges, OfExtremesWithNansAndZeroesOfBothSigns)
{
    for (int round = 0; round < 300 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Shape shape = anyMatrices();
        Shape kept = shape;
        for (int64_t& extent : kept) extent = random() % 2 == 0 ? extent : 1;
        Twin src = anyRows(pick(kComputed), shape, anyMode());
        // Random bits are mostly NaNs where there are many, so most rounds get small numbers.
        for (size_t at = 0; at < src.bytes.size() && round % 4 != 0; ++at)
            src.bytes[at] &= round % 4 == 1 ? 0x80 : 0xb7;
        src.upload();
        Twin dst = anyRows(pick(kComputed), kept, anyMode());
        const aether_reduce op = pick<aether_reduce>({AETHER_REDUCE_MIN, AETHER_REDUCE_MAX});
        ASSERT_OK(aether_view_reduce(&dst.host, op, &src.host, nullptr, 0));
        ASSERT_OK(aether_view_reduce(&dst.far, op, &src.far, nullptr, 0));
        dst.expectEqual(nullptr);
    }
}
