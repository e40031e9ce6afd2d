#include "support/c_api.h"

#include <cstring>

using namespace test;

TEST(Array, ComponentsAreACapacityApart)
{
    const aether_item matrix{AETHER_F32, 2, {2, 3}, 0};
    const Array array(aether_array_create, &matrix, 40, AETHER_CPU);
    EXPECT_EQ(info(array).capacity, 64U);
    EXPECT_EQ(shapeOf(view(array, AETHER_SIDE_HOST)), (Shape{2, 3, 40}));
    EXPECT_EQ(stridesOf(view(array, AETHER_SIDE_HOST)), (Shape{192, 64, 1}));
    EXPECT_EQ(view(array, AETHER_SIDE_DEVICE).data, view(array, AETHER_SIDE_HOST).data);
    EXPECT_OK(aether_array_upload(array, 0, 64, nullptr, 0));
    EXPECT_REFUSED(aether_array_download(array, 1, 64, nullptr, 0), INVALID_ARGUMENT, "capacity 64");
}

TEST(Array, PushDoublesAndKeepsElementsOfAnySize)
{
    for (const size_t size : {1, 7, 24, 70000}) {
        const aether_item item{{}, 1, {2}, size};
        const Array array(aether_array_create, &item, 0, AETHER_CPU);
        std::vector<size_t> capacities;
        for (int i = 0; i < 70; ++i) {
            const std::string sample =
                std::string(size, static_cast<char>(i)) + std::string(size, static_cast<char>(-i));
            ASSERT_OK(aether_array_push(array, sample.data(), sample.size(), nullptr));
            if (i % 32 == 0) capacities.push_back(info(array).capacity);
        }
        EXPECT_EQ(capacities, (std::vector<size_t>{32, 64, 128}));
        const auto* bytes = static_cast<char*>(info(array).data[AETHER_SIDE_HOST]);
        for (int i = 0; i < 70; ++i)
            EXPECT_EQ(std::string(bytes + (128 + i) * size, size), std::string(size, static_cast<char>(-i)));
    }
}

TEST(Array, AppendTakesItsOwnSamplesAndRefusesAnotherShape)
{
    const aether_item item = vectors(1);
    const Array array(aether_array_create, &item, 32, AETHER_CPU);
    const aether_view own = view(array, AETHER_SIDE_HOST);
    count(own);
    const aether_view flat = view(own.data, AETHER_F64, {32});
    EXPECT_REFUSED(aether_array_append(array, &flat, nullptr, 0), INVALID_ARGUMENT, "shape mismatch");
    EXPECT_EQ(info(array).capacity, 32U);

    ASSERT_OK(aether_array_append(array, &own, nullptr, 0));
    std::vector<double> twice = counting(64);
    std::iota(twice.begin() + 32, twice.end(), 0);
    EXPECT_EQ(values(view(array, AETHER_SIDE_HOST)), twice);
}

TEST(Array, ResizeWritesNothingAndReserveKeepsTheSamples)
{
    const aether_item item = vectors(3);
    const Array array(aether_array_create, &item, 10, AETHER_CPU);
    count(view(array, AETHER_SIDE_HOST));
    ASSERT_OK(aether_array_clear(array));
    EXPECT_EQ(info(array).samples, 0U);
    ASSERT_OK(aether_array_resize(array, 10, nullptr));
    ASSERT_OK(aether_array_reserve(array, 65, nullptr));
    EXPECT_EQ(info(array).capacity, 96U);
    EXPECT_EQ(values(view(array, AETHER_SIDE_HOST)), counting(30));
}

TEST(Array, CommitTakesSpareSamplesIn)
{
    const aether_item item{AETHER_I32, 0, {}, 0};
    const Array array(aether_array_create, &item, 29, AETHER_CPU);
    aether_view spare;
    ASSERT_OK(aether_array_spare(array, AETHER_SIDE_HOST, &spare));
    count(spare, 100);
    ASSERT_OK(aether_array_commit(array, 2));
    EXPECT_REFUSED(aether_array_commit(array, 2), INVALID_ARGUMENT, "exceeds spare capacity");
    EXPECT_EQ(info(array).samples, 31U);
    EXPECT_EQ(static_cast<int32_t*>(info(array).data[0])[30], 101);
}

TEST(Array, ImpossibleSizesChangeNothing)
{
    aether_item item = vectors(3);
    const Array array(aether_array_create, &item, 4, AETHER_CPU);
    count(view(array, AETHER_SIDE_HOST));
    EXPECT_REFUSED(aether_array_reserve(array, SIZE_MAX, nullptr), OVERFLOW, "overflows");
    EXPECT_REFUSED(aether_array_resize(array, size_t{1} << 61, nullptr), OVERFLOW, "overflows");
    EXPECT_REFUSED(aether_array_resize(array, size_t{1} << 55, nullptr), OUT_OF_MEMORY, "out of memory");
    EXPECT_REFUSED(aether_array_push(array, "short", 5, nullptr), INVALID_ARGUMENT, "24 bytes, not 5");
    aether_view ignored;
    EXPECT_REFUSED(aether_array_view(array, 2, &ignored), INVALID_ARGUMENT, "unknown side 2");
    EXPECT_EQ(values(view(array, AETHER_SIDE_HOST)), counting(12));

    aether_array* out = nullptr;
    item.rank = 8;
    EXPECT_REFUSED(aether_array_create(&item, 1, AETHER_CPU, &out), INVALID_ARGUMENT, "item rank 8");
}

TEST(Array, ABufferOutlivesGrowthAndTheArray)
{
    const aether_item item = vectors(2);
    Array array(aether_array_create, &item, 5, AETHER_CPU);
    count(view(array, AETHER_SIDE_HOST));
    const Buffer buffer(aether_buffer_from_array, static_cast<aether_array*>(array), AETHER_SIDE_HOST);
    ASSERT_OK(aether_array_reserve(array, 1000, nullptr));
    count(view(array, AETHER_SIDE_HOST), 50);
    array.reset();
    EXPECT_EQ(values(info(buffer).view), counting(10));
    EXPECT_STREQ(info(buffer).owner, "aether");
}
