// The GPU against the CPU, bit for bit, over seeded random layouts and every pair of places.
#include "support/driver.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

using namespace test;

namespace {

const std::vector<aether_dtype> kComputed{AETHER_BOOL, AETHER_I8,  AETHER_I16, AETHER_I32, AETHER_I64,
                                          AETHER_U8,   AETHER_U16, AETHER_U32, AETHER_U64, AETHER_F16,
                                          AETHER_BF16, AETHER_F32, AETHER_F64};

size_t sizeOf(aether_dtype dtype) { return size_t{dtype.bits} / 8 * dtype.lanes; }

// The same bytes on the CPU and somewhere else, with the same view of both.
struct Twin {
    std::vector<uint8_t> bytes;
    Chunk chunk;
    aether_view host{}, far{};

    Twin(aether_device device, aether_dtype dtype, const Shape& shape, const Shape& strides, size_t offset,
         std::mt19937& random)
    {
        int64_t below = 0, above = 0;
        for (size_t mode = 0; mode < shape.size(); ++mode)
            (strides[mode] < 0 ? below : above) += std::abs(strides[mode]) * (shape[mode] - 1);
        offset += below * sizeOf(dtype);
        bytes.resize(offset + (above + 1) * sizeOf(dtype));
        std::ranges::generate(bytes, [&] { return random() % 3 == 0 ? 0x3f + random() % 5 : random(); });
        chunk = allocate(device, bytes.size());
        host = view(bytes.data() + offset, dtype, shape, strides);
        far = view(static_cast<char*>(info(chunk).data) + offset, dtype, shape, strides, device);
        const aether_view from = view(bytes.data(), AETHER_U8, {std::ssize(bytes)}), to = whole();
        EXPECT_OK(aether_view_copy(&to, &from, nullptr, 0));
    }

    aether_view whole() const { return view(chunk, AETHER_U8, {std::ssize(bytes)}); }

    // Gaps included. Only NaN payloads may differ.
    void expectEqual(aether_stream stream)
    {
        std::vector<uint8_t> got(bytes.size());
        const aether_view to = view(got.data(), AETHER_U8, {std::ssize(got)}), from = whole();
        ASSERT_OK(aether_view_copy(&to, &from, stream, 0));
        if (got == bytes) return;
        ASSERT_TRUE(host.dtype.code == 2 || host.dtype.code == 4) << "the bytes differ";
        const size_t size = sizeOf(host.dtype);
        for (size_t at = 0; at < got.size(); at += size) {
            const auto isNan = [&](std::vector<uint8_t>& in) {
                return std::isnan(values(view(&in[at], host.dtype, {}))[0]);
            };
            ASSERT_TRUE(std::memcmp(&got[at], &bytes[at], size) == 0 || (isNan(got) && isNan(bytes))) << "byte " << at;
        }
    }
};

class Engine : public testing::Test {
protected:
    std::mt19937 random{2026};

    template <class T> T pick(const std::vector<T>& options) { return options[random() % options.size()]; }

    Shape anyShape()
    {
        Shape shape(pick<size_t>({0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 6, 8}));
        int64_t room = 20000;
        for (int64_t& extent : shape)
            room /= extent = std::min(room, pick<int64_t>({1, 2, 3, 4, 7, 16, 33, 64, 100, 257, 4096}));
        std::ranges::shuffle(shape, random);
        return shape;
    }

    Twin anyTwin(aether_device device, aether_dtype dtype, const Shape& shape, bool isInput)
    {
        std::vector<size_t> order(shape.size());
        std::iota(order.rbegin(), order.rend(), 0);
        if (random() % 2 == 0) std::ranges::shuffle(order, random);
        Shape strides(shape.size());
        int64_t span = 1;
        for (const size_t mode : order) {
            const int64_t step = random() % 8 != 0 ? 1 : pick<int64_t>({-1, 2, isInput ? 0 : -2});
            strides[mode] = span * step;
            span = span * std::max<int64_t>(std::abs(step) * shape[mode], 1) +
                   (random() % 6 == 0 ? pick<int64_t>({1, 16}) : 0);
        }
        return {device, dtype, shape, strides, pick<size_t>({0, 0, 1, 16}) * dtype.bits / 8, random};
    }

    static void expectCopy(Twin dst, const Twin& src, aether_stream stream = nullptr, aether_flags flags = 0)
    {
        ASSERT_OK(aether_view_copy(&dst.host, &src.host, nullptr, 0));
        ASSERT_OK(aether_view_copy(&dst.far, &src.far, stream, flags));
        dst.expectEqual(stream);
    }
};

} // namespace

TEST_F(Engine, CopiesBetweenAnyTwoPlacesAndLayouts)
{
    const std::vector places{AETHER_CPU, AETHER_PINNED, gpu(0), gpu(0), gpu(0), gpu(1), gpu(2)};
    const Stream first(aether_stream_create, gpu(0).id), other(aether_stream_create, gpu(3).id);
    for (int round = 0; round < 1200 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Shape shape = anyShape();
        const aether_dtype carried{1, 8, pick<uint16_t>({1, 2, 3, 4, 8, 12, 16, 32})};
        const bool cast = round % 3 == 0;
        const Twin src = anyTwin(pick(places), cast ? pick(kComputed) : carried, shape, true);
        expectCopy(anyTwin(pick(places), cast ? pick(kComputed) : carried, shape, false), src,
                   pick<void*>({nullptr, first, other}), random() % 2);
    }
}

TEST_F(Engine, EveryCastGivesTheSameBits)
{
    for (const aether_dtype from : kComputed) {
        const Twin src(gpu(0), from, {2003}, {1}, 0, random);
        for (const aether_dtype to : kComputed) expectCopy({gpu(0), to, {2003}, {1}, 0, random}, src);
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
