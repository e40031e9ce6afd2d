// The GPU against the CPU, bit for bit, over seeded random layouts and every pair of places.
#include "twins.h"

#include <bit>

using namespace test;

TEST_F(Engine, CopiesBetweenAnyTwoPlacesAndLayouts)
{
    const std::vector places{AETHER_CPU, AETHER_PINNED, gpu(0), gpu(0), gpu(0), gpu(1), gpu(2)};
    const Stream first(aether_stream_create, gpu(0).id), other(aether_stream_create, gpu(3).id);
    for (int round = 0; round < 1200 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Shape shape = anyShape();
        const aether_dtype carried{1, 8, pick<uint16_t>({1, 2, 3, 4, 8, 12, 16, 32})};
        const bool cast = round % 3 == 0;
        const Twin src = anyTwin(pick(places), cast ? pick(kReal) : carried, shape, true);
        expectCopy(anyTwin(pick(places), cast ? pick(kReal) : carried, shape, false), src,
                   pick<void*>({nullptr, first, other}), random() % 2);
    }
}

TEST_F(Engine, EveryCastGivesTheSameBits)
{
    auto all = kReal;
    all.insert(all.end(), kComplex.begin(), kComplex.end());
    for (const aether_dtype from : all) {
        const Twin src(gpu(0), from, {2003}, {1}, 0, random);
        for (const aether_dtype to : from.code == AETHER_COMPLEX64.code ? kComplex : all)
            expectCopy({gpu(0), to, {2003}, {1}, 0, random}, src);
    }
}

TEST_F(Engine, CastsRoundOnce)
{
    const auto rounded = [](auto value, aether_dtype from, aether_dtype to) {
        const Chunk memory = allocate(gpu(0), 32);
        const aether_view src = view(memory, from, {});
        const aether_view dst = view(static_cast<char*>(info(memory).data) + 16, to, {}, {}, gpu(0));
        EXPECT_OK(aether_view_fill(&src, &value, sizeof value, nullptr, 0));
        EXPECT_OK(aether_view_copy(&dst, &src, nullptr, 0));
        return values(dst)[0];
    };
    EXPECT_EQ(rounded(1 + 0x1p-11 + 0x1p-40, AETHER_F64, AETHER_F16), 1 + 0x1p-10);
    EXPECT_EQ(rounded((1 << 30) + (1 << 22) + 1, AETHER_I32, AETHER_BF16), 0x1p30 + 0x1p23);
    EXPECT_EQ(rounded(-(int64_t{1} << 62) - (int64_t{1} << 38) - 1, AETHER_I64, AETHER_F32), -0x1p62 - 0x1p39);
}

TEST_F(Engine, ScaledConversionsGiveTheSameBitsBetweenAnyPlaces)
{
    const std::vector places{AETHER_CPU, AETHER_CPU, AETHER_PINNED, gpu(0), gpu(0), gpu(0), gpu(1), gpu(2)};
    const Stream stream(aether_stream_create, gpu(0).id);
    for (int round = 0; round < 600 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Shape shape = anyShape();
        const bool complex = round % 5 == 0;
        const auto input = [&](bool broadcasts) {
            Shape own = shape;
            for (int64_t& extent : own) extent = broadcasts && random() % 3 != 0 ? 1 : extent;
            return anyTwin(pick(places), pick(complex && random() % 3 == 0 ? kComplex : kReal), own, true);
        };
        const Twin src = input(false), scale = input(true), bias = input(true);
        Twin dst = anyTwin(pick(places), pick(complex ? kComplex : kReal), shape, false);
        const bool scales = round % 4 != 0, shifts = round % 3 != 0;
        ASSERT_OK(aether_view_convert(&dst.host, &src.host, scales ? &scale.host : nullptr,
                                      shifts ? &bias.host : nullptr, nullptr, 0));
        ASSERT_OK(aether_view_convert(&dst.far, &src.far, scales ? &scale.far : nullptr, shifts ? &bias.far : nullptr,
                                      stream, random() % 2));
        dst.expectEqual(stream);
    }
}

TEST_F(Engine, EveryItemShapeInterleavesAndBack)
{
    for (const uint16_t size : {1, 2, 4, 8, 16}) {
        for (const int64_t components : {2, 3, 4, 6, 9, 16, 31, 32}) {
            for (const int64_t pitch : {2501, 2512}) {
                const auto twin = [&](const Shape& strides) {
                    return Twin(gpu(0), {1, 8, size}, {components, 2501}, strides, 0, random);
                };
                expectCopy(twin({pitch, 1}), twin({1, components}));
                expectCopy(twin({1, components}), twin({pitch, 1}));
            }
        }
    }
}

TEST_F(Engine, ArithmeticGivesTheSameBits)
{
    for (int round = 0; round < 600 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Shape shape = anyShape();
        const aether_dtype dtype = kComputed[1 + round % 12];
        const aether_op op = 1 + round / 12 % 5;
        const aether_scalar scale{dtype.code <= 1 ? -3 : 0.3, 0};
        Twin out = anyTwin(gpu(1), dtype, shape, false);
        const Twin a = anyTwin(gpu(1), dtype, shape, true), b = anyTwin(gpu(1), dtype, shape, true);
        const Twin& first = random() % 3 == 0 ? out : a;
        ASSERT_OK(aether_view_eval(&out.host, op, &first.host, &b.host, scale, nullptr, 0));
        ASSERT_OK(aether_view_eval(&out.far, op, &first.far, &b.far, scale, nullptr, random() % 2));
        out.expectEqual(nullptr);
    }
}

TEST_F(Engine, FillsElementsOfAnyWidth)
{
    for (int round = 0; round < 200 && !HasFailure(); ++round) {
        const aether_dtype dtype{1, 8, pick<uint16_t>({1, 2, 3, 4, 8, 16, 24})};
        Twin out = anyTwin(gpu(0), dtype, anyShape(), false);
        const char* const element = round % 4 == 0 ? "xxxxxxxxxxxxxxxxxxxxxxxx" : "abcdefghijklmnopqrstuvwx";
        ASSERT_OK(aether_view_fill(&out.host, element, dtype.lanes, nullptr, 0));
        ASSERT_OK(aether_view_fill(&out.far, element, dtype.lanes, nullptr, AETHER_ASYNC));
        out.expectEqual(nullptr);
    }
}

TEST_F(Engine, FewBlocksDoTheWorkOfMany)
{
    SKIP_UNLESS_SIMULATED();
    sim("simSetMostBlocks", 2);
    const Shape cube{40, 41, 43};
    const Shape rowMajor{41 * 43, 43, 1};
    for (const Shape& strides : {rowMajor, Shape{41 * 43, 1, 41}, Shape{2, 80 * 43, 80}}) {
        const Twin src(gpu(0), AETHER_I32, cube, strides, 0, random);
        expectCopy({gpu(0), AETHER_F64, cube, rowMajor, 0, random}, src);
        for (const Shape& kept : {Shape{1, 1, 1}, Shape{40, 41, 1}, Shape{1, 41, 43}}) {
            Twin totals(gpu(0), AETHER_I64, kept, rowMajor, 0, random);
            EXPECT_OK(aether_view_reduce(&totals.host, AETHER_REDUCE_SUM, &src.host, nullptr, 0));
            EXPECT_OK(aether_view_reduce(&totals.far, AETHER_REDUCE_SUM, &src.far, nullptr, 0));
            totals.expectEqual(nullptr);
        }
    }
    sim("simSetMostBlocks", 0);
}

TEST_F(Engine, AValueThatLooksLikeAnAddressIsOnlyAValue)
{
    const Chunk elsewhere = allocate(gpu(2), 64);
    const auto value = std::bit_cast<uint64_t>(info(elsewhere).data);
    Twin out(gpu(0), AETHER_U64, {100}, {2}, 0, random);
    ASSERT_OK(aether_view_fill(&out.host, &value, sizeof value, nullptr, 0));
    ASSERT_OK(aether_view_fill(&out.far, &value, sizeof value, nullptr, 0));
    out.expectEqual(nullptr);
}

TEST_F(Engine, OverlapReadsFirst)
{
    Twin twin(gpu(0), AETHER_I32, {90, 90}, {90, 1}, 0, random);
    for (const aether_view& square : {twin.host, twin.far}) {
        const int32_t swapped[] = {1, 0};
        const auto transposed = get<aether_view>(aether_view_permute, &square, 2, swapped);
        const auto top = get<aether_view>(aether_view_slice, &square, 0, 0, 89, 1),
                   bottom = get<aether_view>(aether_view_slice, &square, 0, 1, 89, 1);
        ASSERT_OK(aether_view_eval(&square, AETHER_OP_SUB, &square, &transposed, {}, nullptr, AETHER_ASYNC));
        ASSERT_OK(aether_view_copy(&bottom, &top, nullptr, 0));
    }
    twin.expectEqual(nullptr);
}

TEST_F(Engine, LargePageableCopiesGoInPiecesThroughBoundedMemory)
{
    const Shape shape{3, 1'500'001};
    const Stream stream(aether_stream_create, gpu(0).id);
    const auto twin = [&](aether_device device, aether_dtype dtype, const Shape& strides) {
        return Twin(device, dtype, shape, strides, 0, random);
    };
    const Twin interleaved = twin(AETHER_CPU, AETHER_I16, {1, 3}), planes = twin(gpu(0), AETHER_I32, {1'500'032, 1});
    aether_memory_trim();
    expectCopy(twin(gpu(0), AETHER_I32, {1'500'032, 1}), interleaved, stream, AETHER_ASYNC);
    expectCopy(twin(AETHER_CPU, AETHER_I16, {1, 3}), planes);
    expectCopy(twin(gpu(2), AETHER_I32, {1'500'001, 1}), planes, stream, AETHER_ASYNC);
    EXPECT_LE(stats(AETHER_PINNED).cached, size_t{8} << 20);
}

TEST_F(Engine, TheNarrowerDtypeCrossesTheBus)
{
    SKIP_UNLESS_SIMULATED();
    constexpr int64_t kPixels = 30000;
    const auto twin = [&](aether_device device, aether_dtype dtype) {
        return Twin(device, dtype, {3, kPixels}, device.kind == AETHER_KIND_CUDA ? Shape{kPixels, 1} : Shape{1, 3}, 0,
                    random);
    };
    // Whatever crosses is in a staging buffer, whose size is a power of two.
    const auto stagedBytes = [](const Twin& dst, const Twin& src) {
        const size_t before = stats(AETHER_PINNED).current;
        const Calls launches("cuLaunchKernel");
        EXPECT_OK(aether_memory_reset_peak(AETHER_PINNED));
        EXPECT_OK(aether_view_copy(&dst.far, &src.far, nullptr, AETHER_BLOCKING));
        EXPECT_GT(launches(), 0) << "the layout is changed on the GPU";
        return stats(AETHER_PINNED).peak - before;
    };
    const size_t asBytes = std::bit_ceil(size_t{3 * kPixels});
    EXPECT_EQ(stagedBytes(twin(gpu(0), AETHER_F32), twin(AETHER_CPU, AETHER_U8)), asBytes);
    EXPECT_EQ(stagedBytes(twin(AETHER_CPU, AETHER_U8), twin(gpu(0), AETHER_F32)), asBytes);
    EXPECT_EQ(stagedBytes(twin(gpu(0), AETHER_F32), twin(AETHER_PINNED, AETHER_U8)), 0U);
    for (const aether_device host : {AETHER_CPU, AETHER_PINNED}) {
        EXPECT_EQ(stagedBytes(twin(gpu(0), AETHER_U8), twin(host, AETHER_F64)), asBytes);
        EXPECT_EQ(stagedBytes(twin(host, AETHER_F64), twin(gpu(0), AETHER_U8)), asBytes);
    }
}

TEST_F(Engine, AJobLoadsOnlyItsOwnKernels)
{
    SKIP_IF_EMULATED("cannot run this program again");
    SKIP_UNLESS_SIMULATED();
    const auto loadsInANewProcess = [&] {
        const auto loads = [] { return sim("simCalls", "cuModuleLoadData") - sim("simRefusedCubins"); };
        const auto across = [&](aether_dtype dtype) { return Twin(gpu(0), dtype, {9, 9}, {1, 9}, 0, random); };
        expectCopy({gpu(0), AETHER_F32, {9, 9}, {9, 1}, 0, random}, across(AETHER_F32));
        const long forAMove = loads();
        expectCopy({gpu(0), AETHER_F32, {9, 9}, {9, 1}, 0, random}, across(AETHER_U8));
        const long forACastToo = loads();
        const bool warm = aether_cuda_warm_up(0) == AETHER_OK;
        std::exit(forAMove == 1 && forACastToo == 2 && warm && loads() == 12 ? 0 : 1);
    };
    EXPECT_EXIT(loadsInANewProcess(), testing::ExitedWithCode(0), "");
}

TEST_F(Engine, PitchedRowsAreOneCopyThatSkipsTheGaps)
{
    const Twin src(AETHER_PINNED, AETHER_F64, {2, 2}, {4, 1}, 0, random);
    Twin dst(gpu(0), AETHER_F64, {2, 2}, {4, 1}, 0, random);
    if (!simulated()) return expectCopy(std::move(dst), src);
    const Calls planes("cuMemcpy2DAsync_v2"), launches("cuLaunchKernel");
    expectCopy(std::move(dst), src);
    EXPECT_TRUE(planes() == 1 && launches() == 0);
}

TEST_F(Engine, OperandsThatAKernelCannotUseAreRefused)
{
    const Twin onGpu(gpu(0), AETHER_F32, {4}, {1}, 0, random), crooked(gpu(0), AETHER_F32, {4}, {1}, 1, random);
    EXPECT_REFUSED(aether_view_eval(&onGpu.far, AETHER_OP_ADD, &onGpu.far, &onGpu.host, {}, nullptr, 0), UNSUPPORTED,
                   "all on one GPU");
    EXPECT_REFUSED(aether_view_eval(&onGpu.far, AETHER_OP_ADD, &onGpu.far, &crooked.far, {}, nullptr, 0), UNSUPPORTED,
                   "not aligned");
    expectCopy({gpu(0), AETHER_F32, {4}, {2}, 0, random}, crooked);
}
