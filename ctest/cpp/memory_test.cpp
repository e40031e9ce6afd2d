// Chunks, arrays, runtime views and residency in CPP mode. It runs with the simulated driver within reach, which must
// make no difference.
#include "support.h"

#include <aether/chunk/Fill.h>

#include <dlfcn.h>

#include <thread>

using namespace aether;
using eval::runtimeEval;
using eval::RuntimeOp;

namespace {

template <class T> RuntimeView over(std::vector<T>& values, size_t first, size_t count)
{
    return fromView(make_view<T, dyn>(&values[first], cpu, count));
}

struct Unlucky {
    int call;
};

struct FlakyTransport {
    int calls = 0, failAt = 0;
    void copy(Chunk& dst, const Chunk& src)
    {
        if (++calls == failAt) throw Unlucky{calls};
        aether::copy(dst, src);
    }
};

class NeverOpensTheDriver : public testing::Environment {
    void TearDown() override
    {
        EXPECT_EQ(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), nullptr);
        EXPECT_NE(dlopen("libcuda.so.1", RTLD_NOW), nullptr) << "the test needs a driver within reach";
    }
};
const auto* const kEnvironment = testing::AddGlobalTestEnvironment(new NeverOpensTheDriver);

} // namespace

TEST(CppMode, HasNoCudaBackend)
{
    char bytes[4] = {};
    Chunk gpu = Chunk::borrow(bytes, 4, kDLCUDA), pinned = Chunk::borrow(bytes, 4, kDLCUDAHost),
          foreign = Chunk::borrow(bytes, 4, kDLOpenCL);
    const auto value = std::as_bytes(std::span("x", 1));
    EXPECT_ERROR(Chunk::allocate(kDLCUDA, 8), "no CUDA backend");
    EXPECT_ERROR(Chunk::allocate(kDLCUDAHost, 8, Stream{}), "no CUDA backend");
    EXPECT_ERROR(copy(gpu, pinned), "no CUDA backend");
    EXPECT_ERROR(fill(gpu, value, nullptr), "no CUDA backend");
    EXPECT_ERROR(fill(foreign, value, nullptr), "fill failed on Device(type=4)[0], size=4 bytes");
    EXPECT_ERROR(Array<int>(1, kDLCUDA), "no CUDA backend");
    EXPECT_ERROR((PartitionedArray<int, dyn>({cpu, kDLCUDA}, 8)), "no CUDA backend");
    fill(pinned, value, nullptr);
    EXPECT_EQ(bytes[3], 'x');
    EXPECT_EQ(peerRoute(Device(kDLCUDA, 0), Device(kDLCUDA, 1)), Route::HOST);
    EXPECT_FALSE(streamCapturing(nullptr) || TextureBinding<float>::bind(gpu, 1).valid());
}

TEST(Sizes, NeverWrap)
{
    constexpr size_t huge = size_t{1} << 61;
    EXPECT_ERROR(Array<double>{huge}, "overflows");
    EXPECT_ERROR(Array<char>{SIZE_MAX}, "overflows");
    EXPECT_ERROR((PartitionedArray<double, dyn>({cpu}, huge)), "overflows");
    EXPECT_ERROR(Replica<double>({cpu}, huge + 1), "out of memory");
    EXPECT_ERROR(padded_block_samples(SIZE_MAX, 2), "overflow");
    EXPECT_ERROR(Chunk::allocate(cpu, SIZE_MAX), "std::bad_alloc");
    EXPECT_ERROR(Chunk::allocate(cpu, 8, 0), "alignment 0");
}

TEST(Sizes, WhatATypedViewCannotAddressIsRefused)
{
    Array<char> large(size_t{1} << 32);
    EXPECT_ERROR(large.hostView(), "addressable maximum");
    EXPECT_EQ(Tensor::shareHost(large).size(), size_t{1} << 32);
    const View<char, extents<dyn>, layout_stride> far(nullptr, {extents<dyn>(2), {size_t{1} << 33}}, cpu);
    EXPECT_ERROR(fromView(far), "Tensor");
}

TEST(Chunks, ANumberThatIsNoDeviceKindIsRefused)
{
    double value = 0;
    EXPECT_ERROR(Chunk::borrow(&value, 8, static_cast<DLDeviceType>(5)), "type=5");
    EXPECT_ERROR(Chunk::allocate(static_cast<DLDeviceType>(5), 0), "type=5");
}

TEST(Chunks, SelfAssignmentChangesNothing)
{
    Chunk chunk = Chunk::allocate(Device(kDLCPU, 7), 16), &same = chunk;
    chunk = std::move(same);
    EXPECT_TRUE(chunk.size() == 16 && chunk.device().id() == 7);
    EXPECT_NE(chunk.format().find("16 bytes on CPU[7]"), std::string::npos);
    EXPECT_NE(memoryStats(cpu).format().find("in use"), std::string::npos);
}

TEST(Arrays, AMovedFromOneIsEmptyAndUsable)
{
    Array<int, 2> array(5);
    const Array<int, 2> heir = std::move(array);
    // NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
    EXPECT_TRUE(array.capacity() == 0 && array.hostView().samples() == 0 && heir.samples() == 5);
    array.push_back({1, 2});
    EXPECT_EQ(array.hostView()(1, 0), 2);
    // NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
}

TEST(Arrays, HoldAnyTypeThatSurvivesAByteCopy)
{
    struct Record {
        char name[7];
    };
    Array<Record> records(0);
    for (char letter = 0; letter < 70; ++letter)
        records.push_back(Item<Record>(Record{{letter, 1, 2, 3, 4, 5, letter}}));
    EXPECT_TRUE(records.hostView()(31).name[6] == 31 && records.hostView()(69).name[0] == 69);
}

TEST(AppendCounters, ServeThreadsAndSaturate)
{
    accum::AppendCounter counter(3000);
    std::vector<int> claims(3000);
    const auto claim = [&, slots = counter.deviceView()] {
        for (int attempt = 0; attempt < 2000; ++attempt)
            if (const offset_t slot = slots.tryAppend(); slot != accum::npos) ++claims[slot];
    };
    (std::jthread(claim), std::jthread(claim));
    EXPECT_EQ(claims, std::vector<int>(3000, 1));
    Array<int> small(0);
    EXPECT_ERROR(counter.commit(small), "exceeds spare capacity");
    EXPECT_EQ(counter.rawCount(), 4000U);

    uint32_t count = UINT32_MAX - 1, flag = 0;
    const accum::AppendCounterView nearlyWrapped(&count, 10, DeviceFlagView(&flag));
    for (int attempt = 0; attempt < 3; ++attempt) EXPECT_EQ(nearlyWrapped.tryAppend(), accum::npos);
    EXPECT_TRUE(count == UINT32_MAX && flag != 0);
}

TEST(RuntimeViews, PromotionIgnoresUnusedStridesAndChecksAlignment)
{
    auto memory = counting<int16_t>(8);
    RuntimeView view = fromView(make_view<int16_t, 1, dyn>(memory.data(), cpu, 4).as_readonly());
    view.strides[0] = 99;
    EXPECT_EQ((view.as<VecView<int16_t, 1>>()(0, 3)), 3);
    view.data = reinterpret_cast<char*>(memory.data()) + 1;
    EXPECT_ERROR((view.as<VecView<int16_t, 1>>()),
                 "RuntimeView::as failed on CPU[0], size=0 bytes (the data is not 2-byte aligned)");
    view.extents[1] = 0, view.strides[1] = 5;
    EXPECT_EQ((view.as<VecView<int16_t, 1>>().samples()), 0U);
}

TEST(RuntimeEval, OverlapReadsFirstAndIntegersWork)
{
    auto numbers = counting<int32_t>(6);
    runtimeEval(RuntimeOp::Scale, over(numbers, 0, 5), {}, over(numbers, 1, 5), 2.9);
    EXPECT_EQ(numbers, (std::vector<int32_t>{0, 0, 2, 4, 6, 8}));
}

TEST(RuntimeEval, BadRequestsAreRefused)
{
    auto numbers = counting(4);
    const RuntimeView good = over(numbers, 0, 4);
    RuntimeView null = good, onGpu = good, complex = good, vast = good;
    null.data = nullptr, onGpu.device = kDLCUDA, complex.dtype = {kDLComplex, 64};
    vast.rank = 2, vast.extents = {65536, 65536}, vast.strides = {};
    EXPECT_ERROR(runtimeEval(RuntimeOp::Add, good, null, good),
                 "aether::eval::runtimeEval failed on CPU[0], size=0 bytes (null data");
    EXPECT_ERROR(runtimeEval(RuntimeOp{9}, good, good, good), "unknown op");
    EXPECT_ERROR(runtimeEval(RuntimeOp::Assign, onGpu, {}, good), "no CUDA backend");
    EXPECT_ERROR(runtimeEval(RuntimeOp::Assign, complex, {}, good), "unsupported input dtype");
    EXPECT_ERROR(runtimeEval(RuntimeOp::Scale, good, {}, complex), "unsupported output dtype");
    EXPECT_ERROR(runtimeEval(RuntimeOp::Assign, vast, {}, vast), "size=4294967296 bytes (the flat element count");
    EXPECT_EQ(numbers, counting(4));
}

TEST(Partitions, AViewFollowsTheSampleStrideAndStaysInside)
{
    auto memory = counting(22);
    const View<double, extents<dyn>, layout_stride> evens(memory.data(), {extents<dyn>(11), {2}}, cpu);
    EXPECT_EQ(partition_view(evens, {4, 2}, 1)(0), 8);
    EXPECT_LE(partition_view(evens, {4, 32}, 3).data(), memory.data() + 22);
}

TEST(Partitions, IndicesAreChecked)
{
    PartitionedArray<int, dyn> array({cpu, cpu}, 4);
    EXPECT_ERROR(array.deviceView(2), ">= parts()");
    EXPECT_ERROR(array.device(SIZE_MAX), ">= parts()");
    EXPECT_EQ(array.realCount(2), 0U);
    EXPECT_ERROR(ReplicaSet({cpu}, 8).chunk(1), ">= size()");
}

TEST(Partitions, ATransportsExceptionArrivesIntactAndChangesNothing)
{
    auto pairs = counting<float>(10);
    PartitionedArray<int, 2, dyn> array({cpu, cpu}, 5, 1);
    array.scatterFrom(View<float, extents<2, dyn>, layout_stride>(pairs.data(), {extents<2, dyn>(5), {1, 2}}, cpu));
    FlakyTransport transport{.calls = 0, .failAt = 2};
    EXPECT_THROW(array.exchange(0, 1, transport), Unlucky);
    EXPECT_EQ(array.deviceView(0)(1, 2), 5);
    array.exchange(0, 1, transport);
    EXPECT_TRUE(array.deviceView(0)(1, 1) == 9 && array.deviceView(0)(1, 2) == 0) << "padding is zero";
    array.gatherInto(make_view<float, 2, dyn>(pairs.data(), cpu, 5));
    EXPECT_EQ(pairs, (std::vector<float>{6, 8, 0, 0, 2, 7, 9, 0, 1, 3}));
}

TEST(Replicas, MayBeReplacedAndABadOneStopsTheBroadcast)
{
    int value = 7, mine = 0;
    ReplicaSet set({cpu, cpu}, sizeof value);
    set.chunk(0) = Chunk::borrow(&mine, sizeof mine, cpu);
    const Chunk taken = std::move(set.chunk(1));
    EXPECT_ERROR(set.broadcast(Chunk::borrow(&value, sizeof value, cpu)), "size mismatch: dst.size()=0");
    EXPECT_EQ(mine, 7);
}
