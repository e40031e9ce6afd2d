// What the fuzzers share: inputs near the edges, and an independent model of a descriptor in 128-bit arithmetic.
#pragma once

#include <aether/c_api.h>

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define REQUIRE(condition)                                                                                             \
    ((condition)                                                                                                       \
         ? void()                                                                                                      \
         : (std::fprintf(stderr, "line %d: %s [%s]\n", __LINE__, #condition, aether_last_error()), std::abort()))

namespace fuzz {

__extension__ using Wide = __int128;
using Shape = std::vector<int64_t>;

// A refusal must name a cause, and never be a panic.
inline bool accepted(aether_status status)
{
    REQUIRE(status != AETHER_ERROR_INTERNAL && (status == AETHER_OK || *aether_last_error_cause() != '\0'));
    return status == AETHER_OK;
}

struct Input : FuzzedDataProvider {
    using FuzzedDataProvider::FuzzedDataProvider;

    int below(int count) { return ConsumeIntegralInRange(0, count - 1); }

    // Mostly small, and sometimes near a power of two.
    int64_t number()
    {
        const int kind = below(16);
        if (kind < 13) return kind < 10 ? 1 + below(5) : 2 - below(8);
        const uint64_t near = (uint64_t{1} << below(64)) + below(3) - 1;
        return static_cast<int64_t>(kind == 13 ? near : kind == 14 ? -near : ConsumeIntegral<uint64_t>());
    }

    Shape numbers(size_t count)
    {
        Shape list(count);
        for (int64_t& entry : list) entry = number();
        return list;
    }

    aether_dtype dtype()
    {
        return {static_cast<uint8_t>(below(20)), PickValueInArray<uint8_t>({8, 16, 32, 64, 128, 0, 4, 24}),
                PickValueInArray<uint16_t>({1, 1, 1, 3, 0, 65535})};
    }

    aether_device device() { return {below(4) != 3 ? AETHER_KIND_CPU : below(24) - 1, below(3)}; }
};

struct Model {
    uintptr_t data;
    aether_dtype dtype;
    aether_device device;
    Shape shape, strides;

    int64_t size() const { return int64_t{dtype.bits} * dtype.lanes / 8; }
    bool empty() const { return std::ranges::count(shape, 0) > 0; }

    Wide count() const
    {
        Wide product = 1;
        for (const int64_t extent : shape) product = std::min(product * extent, Wide{1} << 63);
        return product;
    }

    void makeRowMajor()
    {
        strides.assign(shape.size(), 1);
        for (size_t mode = shape.size(); mode-- > 1;)
            strides[mode - 1] = static_cast<int64_t>(
                std::min<Wide>(Wide{strides[mode]} * std::max<int64_t>(shape[mode], 1), INT64_MAX));
    }

    // The lowest byte and one past the highest, for a count that fits.
    std::pair<Wide, Wide> bounds() const
    {
        Wide low = 0, high = 1;
        for (size_t mode = 0; mode < shape.size(); ++mode)
            (strides[mode] < 0 ? low : high) += Wide{shape[mode] - 1} * strides[mode];
        const Wide far = Wide{1} << 70;
        return {data + std::max(low, -far) * size(), data + std::min(high, far) * size()};
    }

    bool valid() const
    {
        const int code = dtype.code, bits = dtype.bits;
        const bool known = code <= 6 || code == 18 ? bits > 0
                           : code <= 14            ? bits == 8
                           : code <= 16            ? bits == 6
                                                   : code == 17 && bits == 4;
        const bool wholeBytes = dtype.lanes > 0 && bits * dtype.lanes % 8 == 0;
        if (!known || !wholeBytes || device.kind < 1 || device.kind > 21 || device.kind == 5 || device.kind == 6)
            return false;
        if (shape.size() > 8 || std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) return false;
        if (empty()) return true;
        if (data == 0 || count() * size() > INT64_MAX) return false;
        const auto [low, high] = bounds();
        return low >= 0 && high <= Wide{UINT64_MAX} && high - low <= INT64_MAX;
    }

    // The address of each element, in row-major order.
    std::vector<uintptr_t> addresses() const
    {
        std::vector<uintptr_t> all(empty() ? 0 : 1, data), next;
        for (size_t mode = 0; mode < shape.size(); ++mode, all = std::move(next), next = {})
            for (const uintptr_t start : all)
                for (int64_t i = 0; i < shape[mode]; ++i)
                    next.push_back(start + static_cast<uintptr_t>(i) * strides[mode] * size());
        return all;
    }

    static Model of(const aether_view& view)
    {
        return {reinterpret_cast<uintptr_t>(view.data),
                view.dtype,
                view.device,
                {view.shape, view.shape + view.rank},
                {view.strides, view.strides + view.rank}};
    }

    // The library's view names the same elements. If they lie in `memory`, copying them gives the same bytes.
    void expectSame(const aether_view& view, const std::vector<uint8_t>& memory) const
    {
        REQUIRE(of(view).shape == shape && of(view).size() == size() && view.device.kind == device.kind);
        if (count() * size() > 4096) return;
        REQUIRE(of(view).addresses() == addresses());
        const auto start = reinterpret_cast<uintptr_t>(memory.data());
        if (empty() || device.kind != AETHER_KIND_CPU || bounds().first < start ||
            bounds().second > start + memory.size())
            return;
        std::vector<uint8_t> wanted, found(count() * size());
        for (const uintptr_t address : addresses())
            wanted.insert(wanted.end(), &memory[address - start], &memory[address - start] + size());
        aether_view out;
        REQUIRE(accepted(aether_view_make(found.data(), dtype, device, view.rank, view.shape, nullptr, &out)));
        REQUIRE(accepted(aether_view_copy(&out, &view, nullptr, 0)) && found == wanted);
    }
};

inline const std::vector<uint8_t>& memory()
{
    static const auto bytes = [] {
        std::vector<uint8_t> all(4096);
        for (size_t k = 0; k < all.size(); ++k) all[k] = static_cast<uint8_t>(k * 31 + k / 256);
        return all;
    }();
    return bytes;
}

inline uintptr_t anyAddress(Input& input)
{
    return input.below(16) == 15 ? static_cast<uintptr_t>(input.number())
                                 : reinterpret_cast<uintptr_t>(memory().data()) + input.below(4096);
}

inline void countCall(void* calls) { ++*static_cast<int*>(calls); }

} // namespace fuzz
