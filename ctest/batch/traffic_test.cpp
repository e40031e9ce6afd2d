// The simulator's traffic check, on the side of each kernel that is not indexed. docs/testing.md has the method.
#include "support.h"
#include "support/traffic.h"

using namespace test;

namespace {

constexpr int64_t kSamples = 8192;
constexpr double kOnSectors = 0.85, kOffSectors = 0.5;

Values shuffled()
{
    Values order = counting(kSamples);
    std::ranges::shuffle(order, std::mt19937(1));
    return order;
}

} // namespace

TEST(Traffic, TakesWriteAndPutsReadWholeSectors)
{
    SKIP_UNLESS_SIMULATED();
    const Operand indices(gpu(0), AETHER_I32, shuffled());
    for (const aether_dtype dtype : {AETHER_U8, AETHER_F32, AETHER_F64}) {
        for (const Shape& strides : {Shape{kSamples, 1}, Shape{1, 3}}) {
            const Operand a(gpu(0), dtype, {3, kSamples}, {}, strides), b(gpu(0), dtype, {3, kSamples}, {}, strides);
            EXPECT_GE(TRAFFIC(aether_view_take(a, b, 1, indices, nullptr, 0)).writes, kOnSectors);
            // The reads of the indices count too, and a warp's share of interleaved ones does not start on a sector.
            const double least = strides[0] == 1 ? kOffSectors : kOnSectors;
            EXPECT_GE(TRAFFIC(aether_view_put(a, b, 1, indices, nullptr, 0)).warpReads, least);
            EXPECT_GE(TRAFFIC(aether_view_put_add(a, b, 1, indices, nullptr, 0)).warpReads, least);
        }
    }
}

TEST(Traffic, ReductionsAndOrderingsReadWholeSectors)
{
    SKIP_UNLESS_SIMULATED();
    for (const Shape& from : {Shape{3, kSamples}, Shape{kSamples, 3}, Shape{96, 512}, Shape{512, 96}}) {
        for (const Shape& to : {Shape{1, 1}, Shape{from[0], 1}, Shape{1, from[1]}}) {
            const Operand src(gpu(0), AETHER_F32, from, {}), dst(gpu(0), AETHER_F64, to, {});
            const Traffic traffic = TRAFFIC(aether_view_reduce(dst, AETHER_REDUCE_SUM, src, nullptr, 0));
            EXPECT_GE(traffic.warpReads, to == Shape({kSamples, 1}) ? kOffSectors : kOnSectors)
                << from[0] << ' ' << to[0] << ' ' << to[1];
            EXPECT_LE(traffic.bankTurns, 2);
        }
    }
    const Operand keys(gpu(0), AETHER_F32, shuffled()), mask(gpu(0), AETHER_BOOL, shuffled());
    const Operand order(gpu(0), AETHER_I32, shuffled());
    size_t count = 0;
    for (const Traffic& traffic : {TRAFFIC(aether_view_argsort(order, keys, nullptr, 0)),
                                   TRAFFIC(aether_view_nonzero(order, mask, nullptr, 0, &count))}) {
        EXPECT_GE(traffic.warpReads, kOnSectors);
        EXPECT_LE(traffic.bankTurns, 2);
    }
}

TEST(Traffic, RecordsCoalesceOnBothSides)
{
    SKIP_UNLESS_SIMULATED();
    const Batch batch = particles(gpu(0), idsFrom(0, kSamples));
    ASSERT_OK(aether_batch_reserve(batch, 4 * kSamples, nullptr, 0));
    for (const size_t size : {sizeof(Particle), size_t{33}}) {
        const Layout layout(aether_record_layout_create, size, kParticleFields.data(), kParticleFields.size());
        const Chunk memory = allocate(gpu(0), size * kSamples);
        const aether_records records{layout, info(memory).data, kSamples, gpu(0)};
        const Traffic out = TRAFFIC(aether_batch_to_records(batch, &records, nullptr, 0));
        const Traffic in = TRAFFIC(aether_batch_append_records(batch, &records, nullptr, 0));
        EXPECT_GE(std::min(out.warpReads, in.writes), kOnSectors);
        EXPECT_GE(std::min(in.warpReads, out.writes), kOffSectors);
        EXPECT_LE(std::max(in.bankTurns, out.bankTurns), 2);
        ASSERT_OK(aether_batch_resize(batch, kSamples, nullptr, 0));
    }
}
