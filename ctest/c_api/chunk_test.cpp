#include "support/c_api.h"

#include <cstring>
#include <fstream>

using namespace test;

TEST(Chunk, HasEveryPowerOfTwoAlignment)
{
    for (const size_t bytes : {size_t{1}, size_t{5000}, size_t{3} << 20}) {
        for (size_t alignment = 1; alignment <= size_t{8} << 20; alignment *= 2) {
            const Chunk chunk(aether_chunk_allocate, AETHER_CPU, bytes, alignment, nullptr, 0);
            EXPECT_EQ(reinterpret_cast<uintptr_t>(info(chunk).data) % alignment, 0U);
            EXPECT_EQ(info(chunk).alignment, alignment);
            std::memset(info(chunk).data, 1, bytes);
        }
    }
}

TEST(Chunk, RefusalsNameTheCauseAndLeaveTheOutputAlone)
{
    aether_chunk* out = nullptr;
    EXPECT_REFUSED(aether_chunk_allocate(AETHER_CPU, 8, 48, nullptr, 0, &out), INVALID_ARGUMENT, "alignment 48");
    EXPECT_REFUSED(aether_chunk_allocate(AETHER_CPU, 8, 0, nullptr, 0, &out), INVALID_ARGUMENT, "alignment 0");
    EXPECT_REFUSED(aether_chunk_allocate(AETHER_CPU, SIZE_MAX, 256, nullptr, 0, &out), OUT_OF_MEMORY,
                   "out of memory on the host");
    EXPECT_REFUSED(aether_chunk_allocate(AETHER_CPU, size_t{1} << 60, 256, nullptr, 0, &out), OUT_OF_MEMORY,
                   "Chunk::allocate failed on CPU[0], size=1152921504606846976 bytes");
    EXPECT_REFUSED(aether_chunk_allocate({kDLVulkan, 0}, 8, 256, nullptr, 0, &out), UNSUPPORTED,
                   "unsupported device kind");
    EXPECT_REFUSED(aether_chunk_allocate({77, 0}, 0, 256, nullptr, 0, &out), UNSUPPORTED, "type=77");
    EXPECT_REFUSED(aether_chunk_allocate(AETHER_CPU, 8, 256, nullptr, 64, &out), INVALID_ARGUMENT, "unknown flags");
    EXPECT_REFUSED(aether_chunk_allocate(AETHER_CUDA(0), 8, 256, nullptr, AETHER_HOST_ONLY, &out), NO_CUDA,
                   "no CUDA backend");
    EXPECT_REFUSED(aether_chunk_borrow(nullptr, 4, AETHER_CPU, 1, &out), INVALID_ARGUMENT, "null pointer");
    EXPECT_REFUSED(aether_chunk_borrow(static_cast<void*>(&out), SIZE_MAX, AETHER_CPU, 1, &out), OVERFLOW,
                   "address space");
    EXPECT_EQ(out, nullptr);
}

TEST(Chunk, ZeroBytesAreValidOnAnyDevice)
{
    for (const int kind : {1, 2, 3, 4, 7, 13, 21}) {
        const auto empty = info(Chunk(aether_chunk_allocate, aether_device{kind, 5}, 0, 64, nullptr, AETHER_ASYNC));
        EXPECT_TRUE(empty.data == nullptr && empty.owns && !empty.stream_ordered);
        EXPECT_TRUE(empty.device.kind == kind && empty.device.id == 5 && empty.alignment == 64);
    }
}

TEST(Chunk, LargeBlocksAskForHugePages)
{
    SKIP_IF_EMULATED("ignores madvise");
    const Chunk chunk = allocate(AETHER_CPU, size_t{8} << 20);
    const auto address = reinterpret_cast<uintptr_t>(info(chunk).data);
    EXPECT_EQ(address % (size_t{2} << 20), 0U);
    if (!std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled")) GTEST_SKIP() << "the kernel has no huge pages";
    std::ifstream maps("/proc/self/smaps");
    std::string line;
    for (bool inside = false; std::getline(maps, line) && !(inside && line.starts_with("VmFlags"));) {
        if (line.find('-') < line.find(' '))
            inside = std::stoull(line, nullptr, 16) <= address &&
                     address < std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    }
    EXPECT_NE(line.find(" hg"), std::string::npos) << line;
}

TEST(Chunk, AnAdoptedDeleterRunsOnceWithTheLastOwner)
{
    std::atomic<int> calls = 0;
    double value = 7;
    Chunk chunk(aether_chunk_adopt, &value, sizeof value, AETHER_CPU, 8, countCall, &calls);
    const aether_view scalar = view(chunk, AETHER_F64, {});
    Buffer buffer(aether_buffer_from_chunk, static_cast<aether_chunk*>(chunk), &scalar);
    chunk.reset();
    EXPECT_EQ(calls, 0);
    buffer.reset();
    EXPECT_EQ(calls, 1);

    aether_chunk* out = nullptr;
    EXPECT_REFUSED(aether_chunk_adopt(nullptr, 8, AETHER_CPU, 8, countCall, &calls, &out), INVALID_ARGUMENT,
                   "null pointer");
    EXPECT_REFUSED(aether_chunk_adopt(&value, 8, AETHER_CPU, 8, countCall, &calls, nullptr), INVALID_ARGUMENT,
                   "output");
    EXPECT_EQ(calls, 3);
}

TEST(Chunk, FillRepeatsAPatternOfAnyWidth)
{
    for (const size_t width : {1, 2, 3, 8, 24, 65, 1000, 5000, 70000}) {
        std::vector<uint8_t> pattern(width);
        std::iota(pattern.begin(), pattern.end(), 1);
        const size_t repeats = 5'000'000 / width + 1;
        const Chunk chunk = allocate(AETHER_CPU, width * repeats);
        ASSERT_OK(aether_chunk_fill(chunk, pattern.data(), width, nullptr, 0));
        const auto* bytes = static_cast<uint8_t*>(info(chunk).data);
        EXPECT_EQ(std::memcmp(bytes, pattern.data(), width), 0) << width;
        EXPECT_EQ(std::memcmp(bytes, bytes + width, width * (repeats - 1)), 0) << width;
    }
    EXPECT_REFUSED(aether_chunk_fill(allocate(AETHER_CPU, 8), "abc", 3, nullptr, 0), INVALID_ARGUMENT,
                   "does not divide");
}

TEST(Chunk, CopiesFollowTheTableOfDevicePairs)
{
    for (const int from : {1, 2, 3, 4}) {
        for (const int to : {1, 2, 3, 4}) {
            const Chunk src = allocate({from, 0}, 0), dst = allocate({to, 1}, 0);
            const bool host = from % 2 == 1 && to % 2 == 1, dma = (from == 2 || from == 3) && (to == 2 || to == 3);
            if (host || dma)
                EXPECT_OK(aether_chunk_copy(dst, src, nullptr, AETHER_BLOCKING));
            else
                EXPECT_REFUSED(aether_chunk_copy(dst, src, nullptr, AETHER_BLOCKING), UNSUPPORTED,
                               "illegal device pair");
            if (dma)
                EXPECT_OK(aether_chunk_copy(dst, src, nullptr, AETHER_ASYNC));
            else
                EXPECT_REFUSED(aether_chunk_copy(dst, src, nullptr, AETHER_ASYNC), UNSUPPORTED, "no async path");
        }
    }
    EXPECT_REFUSED(aether_chunk_copy(allocate(AETHER_CPU, 4), allocate(AETHER_CPU, 12), nullptr, 0), INVALID_ARGUMENT,
                   "copy failed on CPU[0] -> CPU[0], size=12 bytes (size mismatch: the destination has 4)");
}

TEST(Chunk, OverlappingCopiesReadFirst)
{
    for (const size_t count : {size_t{5}, size_t{1} << 20}) {
        auto numbers = counting(count + 1);
        const auto borrow = [&](size_t first) {
            return Chunk(aether_chunk_borrow, &numbers[first], 8 * count, AETHER_CPU, 8);
        };
        ASSERT_OK(aether_chunk_copy(borrow(1), borrow(0), nullptr, 0));
        numbers.erase(numbers.begin());
        EXPECT_TRUE(numbers == counting(count));
    }
}

TEST(Chunk, FormatShowsTheAddressOfItsData)
{
    char text[100];
    aether_chunk_format(Chunk(aether_chunk_borrow, reinterpret_cast<void*>(0x1200), 12, AETHER_CPU, 4), text,
                        sizeof text);
    EXPECT_STREQ(text, "chunk of 12 bytes on CPU[0] at 0x1200, alignment 4, borrowed");
}

TEST(Chunk, FormatTruncatesAsSnprintfDoes)
{
    char text[9];
    EXPECT_GT(aether_chunk_format(allocate(AETHER_CPU, 12), text, sizeof text), sizeof text);
    EXPECT_STREQ(text, "chunk of");
}
