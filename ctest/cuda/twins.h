// Seeded random operands that are both on the CPU and somewhere else, so that the two results can be compared.
#pragma once

#include "support/driver.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

namespace test {

inline const std::vector<aether_dtype> kComputed{AETHER_BOOL, AETHER_I8,  AETHER_I16, AETHER_I32, AETHER_I64,
                                                 AETHER_U8,   AETHER_U16, AETHER_U32, AETHER_U64, AETHER_F16,
                                                 AETHER_BF16, AETHER_F32, AETHER_F64};

inline const std::vector<aether_dtype> kComplex{AETHER_COMPLEX64, AETHER_COMPLEX128};

inline const std::vector<aether_dtype> kReal = [] {
    auto all = kComputed;
    for (uint8_t code = AETHER_F8_E3M4.code; code <= AETHER_F8_E8M0FNU.code; ++code) all.push_back({code, 8, 1});
    return all;
}();

inline size_t sizeOf(aether_dtype dtype) { return size_t{dtype.bits} * dtype.lanes / 8; }

// Many bytes near 0x40 give floats of moderate size, which casts do not merely saturate. The standard generators would
// take much of the sanitized suite's time.
inline void fillWithNoise(uint8_t* bytes, size_t count, uint64_t state)
{
    for (size_t k = 0; k < count; ++k) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const auto byte = static_cast<uint8_t>(state >> 40);
        bytes[k] = (state >> 48) % 3 == 0 ? 0x3f + byte % 5 : byte;
    }
}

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
        fillWithNoise(bytes.data(), bytes.size(), random());
        chunk = allocate(device, bytes.size());
        host = view(bytes.data() + offset, dtype, shape, strides);
        far = view(static_cast<char*>(info(chunk).data) + offset, dtype, shape, strides, device);
        upload();
    }

    void upload()
    {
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
        ASSERT_GE(host.dtype.code, AETHER_F32.code) << "the bytes differ";
        aether_dtype part = host.dtype;
        if (part.code == AETHER_COMPLEX64.code) part = part.bits == 64 ? AETHER_F32 : AETHER_F64;
        const size_t size = sizeOf(part);
        for (size_t at = 0; at < got.size(); at += size) {
            const auto isNan = [&](std::vector<uint8_t>& in) { return std::isnan(values(view(&in[at], part, {}))[0]); };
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

} // namespace test
