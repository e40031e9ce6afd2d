#include "support/kinds.h"

#include <cmath>

using namespace test;
using Values = std::vector<double>;

class Views : public testing::Test {
protected:
    Values memory = counting(24);
    aether_view cube = view(memory.data(), AETHER_F64, {2, 3, 4});
    aether_view out{};

    static aether_view slice(const aether_view& of, int mode, int64_t first, int64_t count, int64_t step = 1)
    {
        return get<aether_view>(aether_view_slice, &of, mode, first, count, step);
    }
    static aether_view select(const aether_view& of, int mode, int64_t index)
    {
        return get<aether_view>(aether_view_select, &of, mode, index);
    }
    static bool contiguous(const aether_view& of)
    {
        return get<aether_view_info>(aether_view_get_info, &of).contiguous;
    }
    aether_status reshape(const aether_view& of, const Shape& shape)
    {
        return aether_view_reshape(&of, static_cast<int>(shape.size()), shape.data(), &out);
    }
};

TEST_F(Views, SliceStepsBothWays)
{
    const aether_view row = select(select(cube, 0, 1), 0, 2);
    EXPECT_EQ(values(row), (Values{20, 21, 22, 23}));
    EXPECT_EQ(values(slice(row, 0, 1, 2, 2)), (Values{21, 23}));
    EXPECT_EQ(values(slice(row, 0, 3, 2, -3)), (Values{23, 20}));
    EXPECT_EQ(values(slice(row, 0, 2, 1, INT64_MIN)), Values{22});
    EXPECT_EQ(values(slice(row, 0, 4, 0)), Values{});
    EXPECT_REFUSED(aether_view_slice(&row, 0, 1, 3, -1, &out), INVALID_ARGUMENT, "out of range for mode 0 of extent 4");
    EXPECT_REFUSED(aether_view_slice(&row, 0, 0, INT64_MAX, INT64_MAX, &out), INVALID_ARGUMENT, "out of range");
    EXPECT_REFUSED(aether_view_slice(&row, 0, 0, 1, 0, &out), INVALID_ARGUMENT, "step");
    EXPECT_REFUSED(aether_view_select(&row, 1, 0, &out), INVALID_ARGUMENT, "mode 1 is out of range");
}

TEST_F(Views, PermuteMayWriteOverItsInput)
{
    const int32_t order[] = {2, 0, 1}, repeated[] = {0, 0, 1};
    EXPECT_REFUSED(aether_view_permute(&cube, 3, repeated, &cube), INVALID_ARGUMENT, "not a permutation");
    ASSERT_OK(aether_view_permute(&cube, 3, order, &cube));
    EXPECT_EQ(shapeOf(cube), (Shape{4, 2, 3}));
    EXPECT_EQ(stridesOf(cube), (Shape{1, 12, 4}));
    EXPECT_FALSE(contiguous(cube));
}

TEST_F(Views, ReshapeKeepsTheOrderOrRefuses)
{
    const aether_view pitched = slice(cube, 2, 0, 2),
                      reversed = slice(view(memory.data(), AETHER_F64, {24}), 0, 23, 24, -1);
    for (const auto& [from, shape] :
         {std::pair{cube, Shape{4, 1, 6}}, {pitched, {3, 2, 2}}, {pitched, {6, 2, 1}}, {reversed, {3, 8}}}) {
        ASSERT_OK(reshape(from, shape));
        EXPECT_EQ(shapeOf(out), shape);
        EXPECT_EQ(values(out), values(from));
    }
    EXPECT_REFUSED(reshape(pitched, {3, 4}), INVALID_ARGUMENT, "without a copy");
    EXPECT_REFUSED(reshape(cube, {5, 5}), INVALID_ARGUMENT, "counts differ");
    EXPECT_REFUSED(reshape(cube, {-4, -6}), INVALID_ARGUMENT, "counts differ");
}

TEST_F(Views, BroadcastRepeatsAndCannotBeWritten)
{
    const aether_view column = view(memory.data(), AETHER_F64, {2, 1});
    const int64_t shape[] = {2, 2, 3};
    ASSERT_OK(aether_view_broadcast(&column, 3, shape, &out));
    EXPECT_EQ(values(out), (Values{0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1}));
    EXPECT_REFUSED(aether_view_fill(&out, memory.data(), 8, nullptr, 0), INVALID_ARGUMENT, "overlaps itself");
    EXPECT_REFUSED(aether_view_broadcast(&cube, 3, shape, &out), INVALID_ARGUMENT, "does not broadcast");
}

TEST_F(Views, APartFollowsTheSampleStride)
{
    const aether_view evens = view(memory.data(), AETHER_F64, {11}, {2});
    EXPECT_EQ(values(get<aether_view>(aether_view_part, &evens, 4, 2, 2)), (Values{16, 18, 20}));
    EXPECT_EQ(values(get<aether_view>(aether_view_part, &evens, 4, 2, 3)), Values{});
    EXPECT_REFUSED(aether_view_part(&evens, 4, 2, 4, &out), INVALID_ARGUMENT, "block index 4");
}

TEST_F(Views, BadDescriptorsAreRefused)
{
    const auto damaged = [&](auto damage) {
        aether_view bad = cube;
        damage(bad);
        aether_view_info ignored;
        return aether_view_get_info(&bad, &ignored);
    };
    EXPECT_REFUSED(damaged([](auto& v) { v.rank = 9; }), INVALID_ARGUMENT, "rank 9");
    EXPECT_REFUSED(damaged([](auto& v) { v.rank = -1; }), INVALID_ARGUMENT, "rank -1");
    EXPECT_REFUSED(damaged([](auto& v) { v.shape[1] = -3; }), INVALID_ARGUMENT, "shape[1]=-3");
    EXPECT_REFUSED(damaged([](auto& v) { v.strides[0] = INT64_MIN; }), OVERFLOW, "required span");
    EXPECT_REFUSED(damaged([](auto& v) { v.dtype.lanes = 0; }), UNSUPPORTED, "lanes=0");
    EXPECT_REFUSED(damaged([](auto& v) { v.device.kind = 5; }), UNSUPPORTED, "type=5");
    EXPECT_REFUSED(damaged([](auto& v) { v.reserved[4] = 1; }), INVALID_ARGUMENT, "reserved");
    EXPECT_REFUSED(damaged([](auto& v) { v.data = nullptr; }), INVALID_ARGUMENT, "null data");
    EXPECT_OK(damaged([](auto& v) { v.shape[0] = 0, v.strides[1] = INT64_MAX, v.data = nullptr; }));
    EXPECT_OK(damaged([](auto& v) { v.shape[0] = 1, v.strides[0] = INT64_MIN; }));
}

TEST_F(Views, AnUnusedStrideMayBeAnything)
{
    const aether_view wild = view(memory.data(), AETHER_F64, {1, 2, 1}, {INT64_MIN, 4, INT64_MAX});
    EXPECT_EQ(values(wild), (Values{0, 4}));
    EXPECT_EQ(values(select(wild, 0, 0)), (Values{0, 4}));
}

TEST_F(Views, ForeignMemoryIsARecord)
{
    aether_view handle = cube;
    handle.device = {kDLOpenCL, 0};
    EXPECT_OK(aether_view_slice(&handle, 2, 0, 2, 1, &out));
    EXPECT_REFUSED(aether_view_slice(&handle, 2, 1, 2, 1, &out), UNSUPPORTED, "cannot be added to a handle");
    EXPECT_REFUSED(aether_view_copy(&cube, &handle, nullptr, 0), UNSUPPORTED, "only a record");
    EXPECT_REFUSED(aether_view_fill(&handle, memory.data(), 8, nullptr, 0), UNSUPPORTED, "only a record");
}

TEST_F(Views, CastsSaturateAndRoundToEven)
{
    Values wide{-1e9, -1.9, 127.9, 1e9, NAN, 2049, 2051};
    int8_t narrow[7];
    uint16_t half[7];
    const aether_view src = view(wide.data(), AETHER_F64, {7}), bytes = view(narrow, AETHER_I8, {7}),
                      halves = view(half, AETHER_F16, {7});
    ASSERT_OK(aether_view_copy(&bytes, &src, nullptr, 0));
    EXPECT_EQ(values(bytes), (Values{-128, -1, 127, 127, 0, 127, 127}));
    ASSERT_OK(aether_view_copy(&halves, &src, nullptr, 0));
    EXPECT_EQ(values(slice(halves, 0, 5, 2)), (Values{2048, 2052}));
}

TEST_F(Views, IntegerArithmeticWrapsWithAnExactScale)
{
    uint64_t number = 3;
    const aether_view one = view(&number, AETHER_U64, {});
    ASSERT_OK(aether_view_eval(&one, AETHER_OP_SCALE, &one, nullptr, {0, INT64_MAX}, nullptr, 0));
    EXPECT_EQ(number, uint64_t{INT64_MAX} * 3);
    EXPECT_REFUSED(aether_view_eval(&one, AETHER_OP_SCALE, &one, nullptr, {0.5, 0}, nullptr, 0), INVALID_ARGUMENT,
                   "0.5");
    EXPECT_REFUSED(aether_view_eval(&one, AETHER_OP_SCALE, &one, nullptr, {1, 1}, nullptr, 0), INVALID_ARGUMENT,
                   "both");
}

TEST_F(Views, RefusedOperationsWriteNothing)
{
    aether_view frozen = cube, complex = view(memory.data(), AETHER_COMPLEX64, {2, 3, 4});
    frozen.flags = AETHER_VIEW_READ_ONLY;
    const aether_view row = select(cube, 0, 0);
    EXPECT_REFUSED(aether_view_eval(&frozen, AETHER_OP_ADD, &cube, &cube, {}, nullptr, 0), READ_ONLY, "read-only");
    EXPECT_REFUSED(aether_view_eval(&cube, 6, &cube, &cube, {}, nullptr, 0), INVALID_ARGUMENT, "unknown op 6");
    EXPECT_REFUSED(aether_view_eval(&cube, AETHER_OP_ADD, &cube, nullptr, {}, nullptr, 0), INVALID_ARGUMENT,
                   "second input");
    EXPECT_REFUSED(aether_view_eval(&complex, AETHER_OP_ADD, &complex, &complex, {}, nullptr, 0), UNSUPPORTED,
                   "no arithmetic");
    EXPECT_REFUSED(aether_view_copy(&cube, &row, nullptr, 0), INVALID_ARGUMENT, "(3, 4) vs (2, 3, 4)");
    EXPECT_REFUSED(aether_view_copy(&cube, &complex, nullptr, 0), UNSUPPORTED, "no cast");
    EXPECT_REFUSED(aether_view_fill(&cube, "1234", 4, nullptr, 0), INVALID_ARGUMENT, "4 bytes");
    EXPECT_EQ(memory, counting(24));
}

TEST_F(Views, OnlyRealOverlapTakesScratchMemory)
{
    const aether_view x = select(cube, 2, 0), y = select(cube, 2, 1), backwards = slice(x, 1, 2, 3, -1);
    const auto scratch = [](const aether_view& dst, const aether_view& src) {
        EXPECT_OK(aether_memory_reset_peak(AETHER_CPU));
        EXPECT_OK(aether_view_copy(&dst, &src, nullptr, 0));
        return stats(AETHER_CPU).peak - stats(AETHER_CPU).current;
    };
    EXPECT_EQ(scratch(x, y), 0U);
    EXPECT_EQ(scratch(x, backwards), 48U);
    EXPECT_EQ(values(x), (Values{9, 5, 1, 21, 17, 13}));
}

TEST(Errors, StartWithTheNameOfTheCFunction)
{
    double data[2] = {};
    const aether_view one = view(data, AETHER_F64, {1}), two = view(data, AETHER_F64, {2});
    ASSERT_NE(aether_view_copy(&one, &two, nullptr, 0), AETHER_OK);
    EXPECT_TRUE(std::string(aether_last_error()).starts_with("aether_view_copy: View::copy failed"));
    ASSERT_NE(aether_view_copy(&one, nullptr, nullptr, 0), AETHER_OK);
    EXPECT_STREQ(aether_last_error(), "aether_view_copy failed (`src` is null)");
}

TEST(Place, WithNoDriverTheHostDoesEveryKindOfJobOnPinnedAndManagedMemory)
{
    int32_t gpus = 0;
    if (aether_cuda_device_count(&gpus) == AETHER_OK && gpus > 0) GTEST_SKIP() << "this machine has a GPU";
    for (const Kind& kind : kinds())
        for (const aether_device device : {AETHER_CPU, AETHER_PINNED, aether_device{AETHER_KIND_MANAGED, 0}})
            for (const aether_flags flags : {AETHER_BLOCKING, AETHER_ASYNC}) {
                std::vector<double> first = counting(kKindLength);
                std::vector<double> second = counting(kKindLength, 10);
                std::vector<int32_t> positions{7, 6, 5, 4, 3, 2, 1, 0};
                ASSERT_OK(kind.run(view(first.data(), AETHER_F64, {kKindLength}, {}, device),
                                   view(second.data(), AETHER_F64, {kKindLength}),
                                   view(positions.data(), AETHER_I32, {kKindLength}), nullptr, flags));
                EXPECT_EQ((kind.writesFirst ? first : second)[0], kind.result) << kind.name;
            }
}
