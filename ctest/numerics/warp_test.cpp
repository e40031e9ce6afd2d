// The GPU side of accum/run.h, compiled for the host: 32 threads play a warp, and exchange values at a barrier. It
// checks the lane arithmetic, and says nothing of a real GPU.
#include <gtest/gtest.h>

#include <atomic>
#include <barrier>
#include <cmath>
#include <cstring>
#include <thread>

// NOLINTBEGIN(bugprone-reserved-identifier)
namespace {

struct Dimensions {
    unsigned x, y, z;
};
thread_local Dimensions threadIdx;
constexpr Dimensions blockDim{32, 1, 1};
unsigned activeLanes = 32;
std::barrier<> together(32);
std::atomic<int> commits[2];

template <class T> std::array<T, 32> fromEveryLane(T value)
{
    static std::array<T, 32> values;
    values[threadIdx.x] = value;
    together.arrive_and_wait();
    const auto copy = values;
    together.arrive_and_wait();
    return copy;
}

unsigned __activemask() { return ~0U >> (32 - activeLanes); }
template <class T> T __shfl_sync(unsigned /*mask*/, T value, unsigned lane) { return fromEveryLane(value)[lane]; }
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned distance)
{
    return __shfl_sync(mask, value, threadIdx.x >= distance ? threadIdx.x - distance : threadIdx.x);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned distance, unsigned width = 32)
{
    return __shfl_sync(mask, value, threadIdx.x % width + distance < width ? threadIdx.x + distance : threadIdx.x);
}
unsigned __ballot_sync(unsigned /*mask*/, bool vote)
{
    unsigned bits = 0;
    for (const unsigned bit : fromEveryLane(vote ? 1U << threadIdx.x : 0)) bits |= bit;
    return bits;
}
bool __all_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) == mask; }
int __ffs(int bits) { return __builtin_ffs(bits); }

template <class T> T __dadd_rn(T a, T b) { return a + b; }
template <class T> T __fadd_rn(T a, T b) { return a + b; }
template <class T> T atomicAdd(T* slot, T term) { return std::atomic_ref(*slot).fetch_add(term); }

} // namespace

// Declared for functions that are not called here.
template <class T> T atomicCAS(T* slot, T seen, T wanted);
int atomicMax(int* slot, int value);
double rsqrt(double x);
using std::isfinite, std::isinf, std::isnan;

#define __CUDA_ARCH__ 900
#define __device__
#define __forceinline__ inline
// NOLINTEND(bugprone-reserved-identifier)
#define AETHER_RUN_COMMIT_HOOK(run) ++commits[(run) ? 0 : 1]
#include <aether/accum/run.h>

using namespace aether;

namespace {

struct Slots {
    using element_type = double;
    mutable std::array<double, 32> values{};
    double& operator()(size_t k) const { return values[k]; }
};

// Lane k adds 2^k to the slot of its key. It returns the commits of runs, and of lone lanes.
template <class Key, class Add> std::pair<int, int> runWarp(const Key& key, const Add& add, unsigned lanes = 32)
{
    activeLanes = lanes;
    const Slots got;
    const Slots wanted;
    {
        std::vector<std::jthread> warp;
        for (unsigned lane = 0; lane < lanes; ++lane) {
            wanted(key(lane)) += std::exp2(lane);
            warp.emplace_back([&, lane] {
                threadIdx = {lane, 0, 0};
                auto open = accum::run::open(got);
                add(got, SampleIndex::make(key(lane)), std::exp2(lane), open);
                accum::run::close(open);
            });
        }
    }
    EXPECT_EQ(got.values, wanted.values);
    return {commits[0].exchange(0), commits[1].exchange(0)};
}

auto every(unsigned length)
{
    return [=](unsigned lane) { return lane / length; };
}

} // namespace

TEST(Warp, SortedRunsAreFoundInAnyOrder)
{
    const auto add = [](auto&&... arguments) { accum::run::addSorted(arguments...); };
    EXPECT_EQ(runWarp(every(32), add), std::pair(1, 0));
    EXPECT_EQ(runWarp(every(31), add), std::pair(2, 0));
    EXPECT_EQ(runWarp(every(1), add), std::pair(32, 0));
    EXPECT_EQ(runWarp([](unsigned lane) { return lane / 5 % 2; }, add), std::pair(7, 0));
    EXPECT_EQ(runWarp(every(4), add, 9), std::pair(0, 9));
}

TEST(Warp, ATestedOrAlignedRunFallsBackToLanes)
{
    const auto tested = [](auto&&... arguments) { accum::run::addTested(arguments...); };
    EXPECT_EQ(runWarp(every(32), tested), std::pair(1, 0));
    EXPECT_EQ(runWarp(every(31), tested), std::pair(0, 32));

    const auto aligned = [](unsigned firstIndex) {
        return [=](const Slots& slots, SampleIndex at, double term, auto& open) {
            accum::run::add<8>(slots, at, term, SampleIndex::make(firstIndex + threadIdx.x), open);
        };
    };
    EXPECT_EQ(runWarp(every(8), aligned(64)), std::pair(4, 0));
    EXPECT_EQ(runWarp(every(8), aligned(8)), std::pair(0, 32));
}
