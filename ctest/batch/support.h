// Seeded operands in any layout, on the host or on a GPU.
#pragma once

#include "support/numbers.h"
#include "support/particles.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

namespace test {

using Bytes = std::vector<unsigned char>;

inline int64_t volume(const Shape& shape)
{
    return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

inline aether_view bytesView(void* data, size_t size, aether_device device = AETHER_CPU)
{
    return view(data, AETHER_U8, {static_cast<int64_t>(size)}, {}, device);
}

inline Bytes bytesOf(const Chunk& chunk)
{
    Bytes bytes(info(chunk).size);
    const aether_view to = bytesView(bytes.data(), bytes.size());
    const aether_view from = view(chunk, AETHER_U8, shapeOf(to));
    EXPECT_OK(aether_view_copy(&to, &from, nullptr, 0));
    return bytes;
}

inline Chunk chunkOf(Bytes bytes, aether_device device)
{
    Chunk chunk = allocate(device, bytes.size());
    const aether_view from = bytesView(bytes.data(), bytes.size());
    const aether_view to = view(chunk, AETHER_U8, shapeOf(from));
    EXPECT_OK(aether_view_copy(&to, &from, nullptr, 0));
    return chunk;
}

// Elements among gaps that hold a known byte. It converts to the address of its view.
class Operand {
public:
    Operand(aether_device device, aether_dtype dtype, const Shape& shape, const Values& values, Shape strides = {})
    {
        if (strides.empty()) strides = stridesOf(test::view(this, dtype, shape));
        int64_t span = 1;
        for (size_t mode = 0; mode < shape.size(); ++mode) {
            const int64_t reach = std::max<int64_t>(shape[mode] - 1, 0) * strides[mode];
            span += std::abs(reach);
            offset_ -= std::min<int64_t>(reach, 0) * dtype.bits / 8;
        }
        chunk_ = chunkOf(Bytes(span * dtype.bits / 8, kGap), device);
        view = test::view(static_cast<char*>(info(chunk_).data) + offset_, dtype, shape, strides, device);
        if (!values.empty()) assign(view, values);
    }

    // A list with no gaps.
    Operand(aether_device device, aether_dtype dtype, const Values& values)
        : Operand(device, dtype, {std::ssize(values)}, values)
    {
    }

    operator const aether_view*() const { return &view; }

    // Whether the elements have these values, and the gaps are untouched.
    testing::AssertionResult holds(const Values& wanted) const
    {
        Bytes twin(info(chunk_).size, kGap);
        assign(test::view(twin.data() + offset_, view.dtype, shapeOf(view), stridesOf(view)), wanted);
        if (twin == bytesOf(chunk_)) return testing::AssertionSuccess();
        return testing::AssertionFailure() << testing::PrintToString(values(view)) << " is not "
                                           << testing::PrintToString(wanted) << ", or a gap was written";
    }

    aether_view view{};

private:
    static constexpr unsigned char kGap = 0x5a;
    Chunk chunk_;
    int64_t offset_ = 0;
};

// Its tests run on the host, and on the first GPU.
class Anywhere : public testing::TestWithParam<bool> {
protected:
    const bool onGpu = GetParam();
    const aether_device device = onGpu ? gpu(0) : AETHER_CPU;
    // The simulator is slow.
    const bool isFast = !onGpu || !simulated();
    std::mt19937_64 random{2026};

    // The simulator can cut every grid, so that small jobs go round the kernels' loops as huge ones do.
    void SetUp() override { cutGridsTo(3); }
    void TearDown() override { cutGridsTo(0); }
    void cutGridsTo(unsigned blocks) const
    {
        if (!isFast) sim("simSetMostBlocks", blocks);
    }

    int64_t below(int64_t count) { return static_cast<int64_t>(random() % count); }
    template <class T> T oneOf(std::initializer_list<T> choices) { return choices.begin()[below(std::ssize(choices))]; }

    Values numbersBelow(int64_t bound, int64_t count)
    {
        Values values(count);
        for (double& value : values) value = static_cast<double>(below(bound));
        return values;
    }

    aether_dtype anyIndexType() { return oneOf({AETHER_I32, AETHER_U32, AETHER_I64, AETHER_U64}); }
    aether_dtype anyRealType()
    {
        return oneOf({AETHER_U8, AETHER_I8, AETHER_I16, AETHER_U16, AETHER_F16, AETHER_BF16, AETHER_I32, AETHER_U32,
                      AETHER_F32, AETHER_F32, AETHER_I64, AETHER_U64, AETHER_F64, AETHER_F64});
    }

    // Mostly the test's device.
    aether_device anyDevice() { return below(5) > 0 || !onGpu ? device : oneOf({AETHER_CPU, AETHER_PINNED, gpu(2)}); }

    Shape anyShape(int64_t mostElements)
    {
        Shape shape(1 + below(4));
        for (int64_t& extent : shape) extent = 1 + below(oneOf<int64_t>({1, 4, 4, 20, 200, 5000}));
        while (volume(shape) > mostElements) *std::ranges::max_element(shape) /= 2;
        return shape;
    }

    // The modes nest in any order, and some have gaps or run backwards.
    Operand anyLayout(aether_device place, aether_dtype dtype, const Shape& shape, const Values& values = {})
    {
        std::vector<size_t> order(shape.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::shuffle(order, random);
        Shape strides(shape.size());
        int64_t reach = 1;
        for (const size_t mode : order) {
            strides[mode] = reach * oneOf<int64_t>({1, 1, 1, 1, 1, 1, -1, 2});
            reach = std::abs(strides[mode]) * std::max<int64_t>(shape[mode], 1) + oneOf<int64_t>({0, 0, 0, 3});
        }
        return {place, dtype, shape, values, strides};
    }

    Operand anyList(aether_dtype dtype, const Values& values)
    {
        return anyLayout(anyDevice(), dtype, {std::ssize(values)}, values);
    }
};

#define RUN_ANYWHERE(suite)                                                                                            \
    using suite = Anywhere;                                                                                            \
    INSTANTIATE_TEST_SUITE_P(On, suite, testing::Bool(), [](const auto& each) { return each.param ? "Gpu" : "Host"; })

// The stable ascending order, with NaN last.
inline Values sortingOrder(const Values& keys)
{
    Values order = counting(keys.size());
    // Pointers are several times as fast as iterators and projections in the sanitized build, which inlines nothing.
    std::stable_sort(order.data(), order.data() + order.size(), [key = keys.data()](double left, double right) {
        const double a = key[static_cast<size_t>(left)];
        const double b = key[static_cast<size_t>(right)];
        return a < b || (!__builtin_isnan(a) && __builtin_isnan(b));
    });
    return order;
}

} // namespace test
