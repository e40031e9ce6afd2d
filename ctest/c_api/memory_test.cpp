#include "support/c_api.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

using namespace test;

constexpr size_t MiB = size_t{1} << 20;

class Cache : public testing::Test {
protected:
    const bool wasEnabled = stats(AETHER_CPU).cache_limit > 0;

    void SetUp() override
    {
        aether_memory_trim();
        aether_memory_set_cache_enabled(true);
    }
    void TearDown() override
    {
        EXPECT_OK(aether_memory_set_cache_limit(AETHER_CPU, 1024 * MiB));
        aether_memory_set_cache_enabled(wasEnabled);
    }
};

TEST_F(Cache, StatisticsFollowAllocations)
{
    const size_t before = stats(AETHER_CPU).current;
    ASSERT_OK(aether_memory_reset_peak(AETHER_CPU));
    const Chunk kept = allocate(AETHER_CPU, 100);
    allocate(AETHER_CPU, 4 * MiB);
    const aether_memory_stats now = stats(AETHER_CPU);
    EXPECT_EQ(now.current, before + 100);
    EXPECT_EQ(now.peak, before + 100 + 4 * MiB);
    char text[200];
    aether_memory_stats_format(&now, text, sizeof text);
    EXPECT_NE(std::string(text).find("4194304 cached"), std::string::npos) << text;
}

TEST_F(Cache, ABlockOfANearSizeIsReused)
{
    void* const first = info(allocate(AETHER_CPU, 8 * MiB)).data;
    const Chunk again = allocate(AETHER_CPU, 8 * MiB - 1000);
    EXPECT_EQ(info(again).data, first);
    EXPECT_EQ(stats(AETHER_CPU).cached, 0U);
}

TEST_F(Cache, ItStaysUnderItsLimit)
{
    ASSERT_OK(aether_memory_set_cache_limit(AETHER_CPU, 10 * MiB));
    for (const size_t size : {2, 4, 6, 16}) allocate(AETHER_CPU, size * MiB);
    EXPECT_EQ(stats(AETHER_CPU).cached, 10 * MiB) << "the oldest went, and the largest never came in";
    aether_memory_trim();
    EXPECT_EQ(stats(AETHER_CPU).cached, 0U);
}

TEST_F(Cache, SwitchedOffItKeepsNothing)
{
    allocate(AETHER_CPU, 4 * MiB);
    aether_memory_set_cache_enabled(false);
    allocate(AETHER_CPU, 4 * MiB);
    EXPECT_EQ(stats(AETHER_CPU).cached, 0U);
}

TEST_F(Cache, RunningOutOfMemoryTrimsIt)
{
    allocate(AETHER_CPU, 4 * MiB);
    aether_chunk* out = nullptr;
    EXPECT_REFUSED(aether_chunk_allocate(AETHER_CPU, size_t{1} << 55, 256, nullptr, 0, &out), OUT_OF_MEMORY,
                   "out of memory");
    EXPECT_EQ(stats(AETHER_CPU).cached, 0U);
}

TEST_F(Cache, ACopyBetweenSeparateBuffersTakesBoundedScratchMemory)
{
    const Chunk from = allocate(AETHER_CPU, 64 * MiB), to = allocate(AETHER_CPU, 128 * MiB);
    const aether_view src = view(from, AETHER_F32, {4096, 4096}, {1, 4096}), dst = view(to, AETHER_F64, {4096, 4096});
    ASSERT_OK(aether_memory_reset_peak(AETHER_CPU));
    ASSERT_OK(aether_view_copy(&dst, &src, nullptr, 0));
    EXPECT_LE(stats(AETHER_CPU).peak - stats(AETHER_CPU).current, aether_thread_count() * MiB);
}

namespace {

long residentBytes()
{
    long total = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> total >> resident;
    return resident * getpagesize();
}

} // namespace

TEST(Resident, MemoryOfAReservedArrayFollowsItsSamples)
{
    SKIP_IF_EMULATED("ignores advice about pages");
    for (const size_t components : {8, 64, 300}) {
        aether_memory_trim();
        const aether_item item = vectors(components);
        const Array array(aether_array_create, &item, 0, AETHER_CPU);
        ASSERT_OK(aether_array_reserve(array, 1'000'000, nullptr));
        const long before = residentBytes();
        EXPECT_OK(aether_array_push(array, counting(components).data(), components * sizeof(double), nullptr));
        EXPECT_LT(residentBytes() - before, 4 * components * getpagesize() + MiB);
    }
}

TEST(Resident, MemoryOfAShrunkArrayGoesBackToTheSystem)
{
    const aether_item item = vectors(2);
    const Array array(aether_array_create, &item, 2'000'000, AETHER_CPU);
    count(view(array, AETHER_SIDE_HOST));
    ASSERT_OK(aether_array_resize(array, 2, nullptr));
    const long before = residentBytes();
    ASSERT_OK(aether_array_shrink(array, nullptr));
    EXPECT_GT(before - residentBytes(), 24 * MiB);
    EXPECT_EQ(info(array).capacity, 32U);
    EXPECT_EQ(values(view(array, AETHER_SIDE_HOST)), (std::vector<double>{0, 1, 2'000'000, 2'000'001}));
}

TEST(Resident, MemoryOfAReservedBatchFollowsItsSamples)
{
    SKIP_IF_EMULATED("ignores advice about pages");
    aether_memory_trim();
    const aether_field columns[] = {{"id", {AETHER_I32, 0, {}, 0}, 0, false}, {"state", vectors(64), 0, false}};
    const Owned<aether_batch, aether_batch_free> batch(aether_batch_create, columns, 2, AETHER_CPU);
    ASSERT_OK(aether_batch_reserve(batch, 1'000'000, nullptr, 0));
    const long before = residentBytes();
    ASSERT_OK(aether_batch_resize(batch, 1, nullptr, 0));
    ASSERT_OK(aether_batch_sort_by(batch, "id", nullptr, 0));
    EXPECT_LT(residentBytes() - before, 8 * MiB);
}

TEST(Resident, ManyReservedArraysLeaveTheProgramItsMappings)
{
    SKIP_IF_EMULATED("ignores advice about pages");
    const aether_item item = vectors(64);
    std::vector<Array> arrays;
    for (int made = 0; made < 100; ++made) {
        arrays.emplace_back(aether_array_create, &item, 0, AETHER_CPU);
        ASSERT_OK(aether_array_reserve(arrays.back(), 1'000'000, nullptr));
    }
    std::ifstream maps("/proc/self/maps");
    EXPECT_LT(std::count(std::istreambuf_iterator<char>(maps), {}, '\n'), 6000);
}
