// Casts and scaled conversions, and what a call needs of its thread and of memory.
#include "support/c_api.h"

#include <pthread.h>

#include <array>
#include <cfenv>
#include <complex>
#include <functional>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif
#ifdef AETHER_SANITIZED
#include <sanitizer/asan_interface.h>
#endif

using namespace test;

namespace {

template <class To, class From> std::vector<To> cast(std::vector<From> from, aether_dtype fromType, aether_dtype toType)
{
    std::vector<To> to(from.size());
    const aether_view src = view(from.data(), fromType, {std::ssize(from)});
    const aether_view dst = view(to.data(), toType, {std::ssize(to)});
    EXPECT_OK(aether_view_copy(&dst, &src, nullptr, 0));
    return to;
}

template <class Body> size_t scratchOf(const Body& body)
{
    EXPECT_OK(aether_memory_reset_peak(AETHER_CPU));
    EXPECT_OK(body());
    return stats(AETHER_CPU).peak - stats(AETHER_CPU).current;
}

void onStackOf(size_t bytes, std::function<void()> body)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    ASSERT_EQ(pthread_attr_setstacksize(&attributes, std::max<size_t>(bytes, PTHREAD_STACK_MIN)), 0);
    const auto start = [](void* function) -> void* {
        (*static_cast<std::function<void()>*>(function))();
        return nullptr;
    };
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, &attributes, start, &body), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

} // namespace

TEST(Casts, RoundOnce)
{
    using Codes = std::vector<uint16_t>;
    const double tie = 1 + 0x1p-11;
    EXPECT_EQ((cast<uint16_t, double>({tie - 0x1p-40, tie, tie + 0x1p-40}, AETHER_F64, AETHER_F16)),
              (Codes{0x3c00, 0x3c00, 0x3c01}));
    const int64_t wideTie = (int64_t{1} << 62) + (int64_t{1} << 54);
    EXPECT_EQ((cast<uint16_t, int64_t>({wideTie, wideTie + 1}, AETHER_I64, AETHER_BF16)), (Codes{0x5e80, 0x5e81}));
}

TEST(Casts, Fp8OverflowsToInfinityOrElseNan)
{
    using Codes = std::vector<uint8_t>;
    EXPECT_EQ((cast<uint8_t, float>({448, 464, 465, -1e9}, AETHER_F32, AETHER_F8_E4M3FN)),
              (Codes{0x7e, 0x7e, 0x7f, 0xff}));
    EXPECT_EQ((cast<uint8_t, float>({57344, 61440}, AETHER_F32, AETHER_F8_E5M2)), (Codes{0x7b, 0x7c}));
    EXPECT_EQ((cast<int32_t, uint8_t>({0x7e, 0xc4}, AETHER_F8_E4M3FN, AETHER_I32)), (std::vector{448, -3}));
}

TEST(Casts, ReachComplexTypesAndDoNotLeaveThem)
{
    using Single = std::complex<float>;
    using Double = std::complex<double>;
    EXPECT_EQ((cast<Double, int8_t>({-3}, AETHER_I8, AETHER_COMPLEX128))[0], Double(-3, 0));
    EXPECT_EQ((cast<Single, Double>({{0.1, -2}}, AETHER_COMPLEX128, AETHER_COMPLEX64))[0], Single(0.1F, -2));
    Double number;
    const aether_view complex = view(&number, AETHER_COMPLEX128, {}), real = view(&number, AETHER_F64, {});
    EXPECT_REFUSED(aether_view_copy(&real, &complex, nullptr, 0), UNSUPPORTED, "imaginary part");
}

TEST(DTypes, AnyWithWholeBytesIsCarried)
{
    std::string text = "abcdefghijklmnopqrstuvwxyz012345";
    const auto reversed = [&](aether_dtype dtype) {
        std::string out(size_t{2} * dtype.bits * dtype.lanes / 8, ' ');
        const aether_view src = view(&text[out.size() / 2], dtype, {2}, {-1}), dst = view(out.data(), dtype, {2});
        EXPECT_OK(aether_view_copy(&dst, &src, nullptr, 0));
        return out;
    };
    EXPECT_EQ(reversed({17, 4, 2}), "ba");       // two fp4
    EXPECT_EQ(reversed({15, 6, 4}), "defabc");   // four fp6
    EXPECT_EQ(reversed({5, 32, 1}), "efghabcd"); // a complex of two halves
    EXPECT_EQ(reversed({0, 128, 1}), text.substr(16) + text.substr(0, 16));

    aether_view out;
    EXPECT_REFUSED(aether_view_make(text.data(), {17, 4, 1}, AETHER_CPU, 0, nullptr, nullptr, &out), UNSUPPORTED,
                   "bits=4");
    Lender padded({2});
    padded.tensor.dtype = {17, 4, 2};
    padded.managed.flags = 1 << 2;
    aether_buffer* buffer = nullptr;
    EXPECT_REFUSED(padded.import(&buffer), UNSUPPORTED, "padded");
}

class Frames : public testing::Test {
protected:
    // Two rows of two pixels, with two bytes of padding.
    std::array<uint8_t, 16> pixels{0, 10, 20, 1, 11, 21, 99, 99, 2, 12, 22, 3, 13, 23, 99, 99};
    std::array<float, 3> factors{1, 0.5, -2};
    std::array<uint16_t, 12> halves{};
    int8_t term = -1;
    aether_view src = view(pixels.data(), AETHER_U8, {3, 2, 2}, {1, 8, 3});
    aether_view dst = view(halves.data(), AETHER_F16, {3, 2, 2});
    aether_view scale = view(factors.data(), AETHER_F32, {3, 1, 1});
    aether_view bias = view(&term, AETHER_I8, {});

    std::vector<double> converted(const aether_view* withScale, const aether_view* withBias)
    {
        EXPECT_EQ(scratchOf([&] { return aether_view_convert(&dst, &src, withScale, withBias, nullptr, 0); }), 0U);
        return values(dst);
    }
};

TEST_F(Frames, TakeAScaleABiasBothOrNeither)
{
    using Values = std::vector<double>;
    EXPECT_EQ(converted(&scale, &bias), (Values{-1, 0, 1, 2, 4, 4.5, 5, 5.5, -41, -43, -45, -47}));
    EXPECT_EQ(converted(&scale, nullptr), (Values{0, 1, 2, 3, 5, 5.5, 6, 6.5, -40, -42, -44, -46}));
    EXPECT_EQ(converted(nullptr, &bias), (Values{-1, 0, 1, 2, 9, 10, 11, 12, 19, 20, 21, 22}));
    EXPECT_EQ(converted(nullptr, nullptr), values(src));
}

TEST_F(Frames, RefuseWhatDoesNotFit)
{
    const aether_view row = view(factors.data(), AETHER_F32, {3}), complex = view(factors.data(), AETHER_COMPLEX64, {});
    EXPECT_REFUSED(aether_view_convert(&dst, &src, &row, &bias, nullptr, 0), INVALID_ARGUMENT,
                   "the scale: shape (3,) does not broadcast to (3, 2, 2)");
    EXPECT_REFUSED(aether_view_convert(&dst, &src, &scale, &complex, nullptr, 0), UNSUPPORTED, "imaginary part");
    EXPECT_REFUSED(aether_view_convert(&dst, &row, &scale, &bias, nullptr, 0), INVALID_ARGUMENT, "shape mismatch");
    EXPECT_EQ(values(dst), std::vector<double>(12));
}

TEST(Scaling, WorksInDoublesForWideIntegers)
{
    int32_t number = (1 << 24) + 1;
    float one = 1;
    const aether_view wide = view(&number, AETHER_I32, {}), term = view(&one, AETHER_F32, {});
    ASSERT_OK(aether_view_convert(&wide, &wide, nullptr, &term, nullptr, 0));
    EXPECT_EQ(number, (1 << 24) + 2);
}

TEST(Overlap, CostsLittleScratchMemory)
{
    constexpr int64_t kSamples = 1 << 20;
    auto memory = counting(3 * kSamples, 7);
    const aether_view all = view(memory.data(), AETHER_F64, {3, kSamples});
    const aether_view first = view(memory.data(), AETHER_F64, {3, kSamples}, {0, 0});
    EXPECT_LT(scratchOf([&] { return aether_view_eval(&all, AETHER_OP_SUB, &all, &first, {}, nullptr, 0); }),
              256U << 10);
    EXPECT_EQ(memory, counting(3 * kSamples));

    const auto from = [&](int64_t sample) {
        return view(&memory[sample], AETHER_F64, {3, kSamples - 1}, {kSamples, 1});
    };
    const aether_view early = from(0), late = from(1);
    const auto before = values(early);
    EXPECT_EQ(scratchOf([&] { return aether_view_copy(&late, &early, nullptr, 0); }), 0U);
    EXPECT_EQ(values(late), before);
}

TEST(FloatMode, ChangesNoResultAndIsLeftAsItWas)
{
    constexpr size_t kMany = 1 << 21; // enough for the thread pool
    const auto check = [] {
        for (const size_t count : {size_t{1}, kMany}) {
            EXPECT_EQ((cast<uint32_t>(std::vector(count, 0x1p-140), AETHER_F64, AETHER_F32)),
                      std::vector(count, 0x200U));
            EXPECT_EQ((cast<uint32_t>(std::vector(count, 0x1.0000001p0), AETHER_F64, AETHER_F32)),
                      std::vector(count, 0x3f800000U));
        }
        float one = 1;
        const aether_view single = view(&one, AETHER_F32, {});
        EXPECT_OK(aether_view_eval(&single, AETHER_OP_SCALE, &single, nullptr, {0x1.0000001p0, 0}, nullptr, 0));
        EXPECT_EQ(one, 1);
    };
    std::fenv_t usual;
    std::fegetenv(&usual);
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    constexpr unsigned kFlushToZero = 0x8040, kFlags = 0x3f;
    _mm_setcsr(_mm_getcsr() | kFlushToZero);
    const unsigned mode = _mm_getcsr() | kFlags;
    check();
    EXPECT_EQ(_mm_getcsr() | kFlags, mode);
#else
    check();
#endif
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetenv(&usual);
    check();
}

TEST(Stack, OfThirtyTwoKibibytesIsEnough)
{
#ifdef AETHER_SANITIZED
    GTEST_SKIP() << "AddressSanitizer pads every frame";
#endif
    for (const int64_t side : {40, 400, 2000}) {
        auto memory = counting(side * side);
        std::vector<uint8_t> codes(2 * memory.size());
        const aether_view rows = view(memory.data(), AETHER_F64, {side, side});
        const aether_view columns = view(memory.data(), AETHER_F64, {side, side}, {1, side});
        const aether_view narrow = view(codes.data(), AETHER_F8_E5M2, {side, side}, {2 * side, 2});
        onStackOf(32 << 10, [&] {
            EXPECT_OK(aether_view_copy(&narrow, &columns, nullptr, 0));
            EXPECT_OK(aether_view_convert(&columns, &narrow, &rows, &narrow, nullptr, 0));
            EXPECT_OK(aether_view_eval(&rows, AETHER_OP_SUB, &columns, &columns, {}, nullptr, 0));
            EXPECT_OK(aether_view_fill(&narrow, "x", 1, nullptr, 0));
            EXPECT_EQ(aether_view_copy(&narrow, nullptr, nullptr, 0), AETHER_ERROR_INVALID_ARGUMENT);
        });
        EXPECT_EQ(codes[2], 'x');
    }
}

TEST(Gaps, AreNotRead)
{
#ifndef AETHER_SANITIZED
    GTEST_SKIP() << "only AddressSanitizer can see a read of a few bytes";
#else
    constexpr int64_t kItems = 1000;
    for (const aether_dtype dtype : {AETHER_U8, AETHER_U16, AETHER_U32, AETHER_U64}) {
        // Each item is 16 bytes, of which the first few components are wanted.
        const int64_t size = dtype.bits / 8;
        for (int64_t wanted = 1; wanted < 16 / size; ++wanted) {
            std::vector<char> items(16 * kItems, 'x'), planes(wanted * size * kItems);
            for (int64_t item = 0; item < kItems; ++item)
                ASAN_POISON_MEMORY_REGION(&items[16 * item + wanted * size], 16 - wanted * size);
            const aether_view src = view(items.data(), dtype, {wanted, kItems}, {1, 16 / size});
            const aether_view dst = view(planes.data(), dtype, {wanted, kItems});
            EXPECT_OK(aether_view_copy(&dst, &src, nullptr, 0));
            ASAN_UNPOISON_MEMORY_REGION(items.data(), items.size());
            EXPECT_EQ(planes, std::vector<char>(planes.size(), 'x'));
        }
    }
#endif
}
