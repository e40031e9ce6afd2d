// Conversions that must lose nothing: of large integers, and with a chosen rounding.
#include "support.h"

using namespace test;

namespace {

RUN_ANYWHERE(Conversions);

// Sets or reads 64-bit elements by their bits.
template <class T> Operand integers(aether_device device, aether_dtype dtype, std::vector<T> given)
{
    Operand list(device, dtype, {std::ssize(given)}, {});
    const aether_view from = view(given.data(), dtype, shapeOf(list.view));
    EXPECT_OK(aether_view_copy(list, &from, nullptr, 0));
    return list;
}

template <class T> std::vector<T> read(const Operand& list)
{
    std::vector<T> found(list.view.shape[0]);
    const aether_view to = view(found.data(), list.view.dtype, shapeOf(list.view));
    EXPECT_OK(aether_view_copy(&to, list, nullptr, 0));
    return found;
}

} // namespace

TEST_P(Conversions, OfIntegersAreExactAndSaturate)
{
    using Signed = std::vector<int64_t>;
    constexpr int64_t id = (int64_t{1} << 60) + 1;
    const Operand ids = integers(device, AETHER_I64, Signed{id, -id, INT64_MAX, INT64_MIN});
    const Operand three(device, AETHER_U8, Values{3}), minusTwo(device, AETHER_I32, Values{-2});
    const Operand out(device, AETHER_I64, Values(4));
    ASSERT_OK(aether_view_convert(out, ids, three, minusTwo, nullptr, 0));
    EXPECT_EQ(read<int64_t>(out), (Signed{3 * id - 2, -3 * id - 2, INT64_MAX, INT64_MIN}));

    const Operand epoch = integers(device, AETHER_I64, Signed{1 - id});
    const Operand small(device, AETHER_U16, Values(4)), real(device, AETHER_F32, Values(4));
    ASSERT_OK(aether_view_convert(small, ids, nullptr, epoch, nullptr, 0));
    EXPECT_TRUE(small.holds({1, 0, 65535, 0}));
    ASSERT_OK(aether_view_convert(real, ids, nullptr, epoch, nullptr, 0));
    EXPECT_EQ(values(real.view)[0], 1);

    const Operand top = integers(device, AETHER_U64, std::vector{UINT64_MAX});
    ASSERT_OK(aether_view_convert(top, top, nullptr, minusTwo, nullptr, 0));
    EXPECT_EQ(read<uint64_t>(top)[0], UINT64_MAX - 2);
}

TEST_P(Conversions, RoundAsTheyAreAsked)
{
    const Values given{-2.5, -1.5, -0.25, 0.5, 1.5, 2.75, 3, 300, -HUGE_VAL, NAN};
    const std::pair<aether_flags, Values> ways[] = {{0, {-2, -1, 0, 0, 1, 2, 3, 127, -128, 0}},
                                                    {AETHER_ROUND_NEAREST, {-2, -2, 0, 0, 2, 3, 3, 127, -128, 0}},
                                                    {AETHER_ROUND_DOWN, {-3, -2, -1, 0, 1, 2, 3, 127, -128, 0}}};
    for (const auto& [flag, wanted] : ways) {
        for (const aether_dtype dtype : {AETHER_F16, AETHER_BF16, AETHER_F32, AETHER_F64}) {
            const Operand src = anyList(dtype, given), one(device, dtype, Values{1});
            const Operand copied = anyList(AETHER_I8, Values(10)), scaled = anyList(AETHER_I8, Values(10));
            ASSERT_OK(aether_view_copy(copied, src, nullptr, flag));
            ASSERT_OK(aether_view_convert(scaled, src, one, nullptr, nullptr, flag));
            EXPECT_TRUE(copied.holds(wanted) && scaled.holds(wanted));
        }
    }
    const Operand large(device, AETHER_F64, {0x1p52 + 1, 0.5 - 0x1p52}), out(device, AETHER_I64, Values(2));
    ASSERT_OK(aether_view_copy(out, large, nullptr, AETHER_ROUND_DOWN));
    EXPECT_TRUE(out.holds({0x1p52 + 1, -0x1p52}));
    EXPECT_REFUSED(aether_view_copy(out, large, nullptr, AETHER_ROUND_DOWN | AETHER_ROUND_NEAREST), INVALID_ARGUMENT,
                   "two ways of rounding");
}

TEST_P(Conversions, ToNearestGiveAPointCloudItsCoordinatesBack)
{
    const Values stored = numbersBelow(2'000'000'000, 3000);
    const Operand file(device, AETHER_I32, stored), metres(device, AETHER_F64, Values(3000));
    const auto number = [&](double value) { return Operand(device, AETHER_F64, Values{value}); };
    ASSERT_OK(aether_view_convert(metres, file, number(0.001), number(637'000), nullptr, 0));
    ASSERT_OK(aether_view_convert(file, metres, number(1000), number(-637'000'000), nullptr, AETHER_ROUND_NEAREST));
    EXPECT_TRUE(file.holds(stored));
}
