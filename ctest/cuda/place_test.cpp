// Every kind of job is placed by one rule, whatever the devices, the order and the driver.
#include "support/driver.h"
#include "support/kinds.h"

#include <array>

namespace {

using namespace test;

enum class Memory { Pageable, Pinned, Managed, Device };
enum class Call { Blocking, Queued, HostOnly, Captured };
constexpr std::array kMemories{Memory::Pageable, Memory::Pinned, Memory::Managed, Memory::Device};
constexpr std::array kCalls{Call::Blocking, Call::Queued, Call::HostOnly, Call::Captured};

// When a GPU takes part in a job.
enum Gpu { Never, IfQueued, IfUnshared, Always };
constexpr Gpu kGpuByMemories[4][4] = {
    {Never, Never, IfUnshared, Always},
    {Never, IfQueued, Always, Always},
    {IfUnshared, Always, Always, Always},
    {Always, Always, Always, Always},
};

class Operand {
public:
    Operand(Memory memory, aether_dtype dtype, std::vector<double> initial)
    {
        constexpr size_t kBytes = 8 * kKindLength;
        if (memory == Memory::Managed) {
            EXPECT_EQ(driver("cuMemAllocManaged", &managed_, kBytes, 1U), 0);
            all = view(managed_, dtype, {kKindLength}, {}, {AETHER_KIND_MANAGED, 0});
        } else {
            const aether_device host = memory == Memory::Pinned ? AETHER_PINNED : AETHER_CPU;
            chunk_ = allocate(memory == Memory::Device ? gpu(0) : host, kBytes);
            all = view(chunk_, dtype, {kKindLength});
        }
        const aether_view from = view(initial.data(), AETHER_F64, {kKindLength});
        EXPECT_OK(aether_view_copy(&all, &from, nullptr, AETHER_BLOCKING));
    }
    Operand(const Operand&) = delete;
    Operand& operator=(const Operand&) = delete;
    ~Operand()
    {
        if (managed_ != nullptr) driver("cuMemFree_v2", managed_);
    }

    aether_view all{};

private:
    Chunk chunk_;
    void* managed_ = nullptr;
};

long gpuWork()
{
    long calls = 0;
    for (const char* name : {"cuLaunchKernel", "cuMemcpyAsync", "cuMemcpy2DAsync_v2"}) calls += sim("simCalls", name);
    return calls;
}

// What the call must say, or nothing if it must succeed.
std::string refusal(const Kind& kind, std::array<Memory, 2> memories, Call call)
{
    const auto has = [&](Memory memory) { return memories[0] == memory || memories[1] == memory; };
    if (call == Call::HostOnly) return has(Memory::Device) || has(Memory::Managed) ? "no CUDA backend" : "";
    if (kind.name == std::string("eval") && has(Memory::Device) && has(Memory::Pageable)) return "all on one GPU";
    return call == Call::Captured && has(Memory::Pageable) ? "cannot be captured" : "";
}

void check(const Kind& kind, std::array<Memory, 2> memories, Call call, bool isShared)
{
    SCOPED_TRACE(testing::Message() << kind.name << " on memories " << int(memories[0]) << " and " << int(memories[1])
                                    << ", call " << int(call) << ", shared " << isShared);
    const Capture capture(gpu(0));
    const Operand first(memories[0], AETHER_F64, counting(kKindLength));
    const Operand second(memories[1], AETHER_F64, counting(kKindLength, 10));
    const Operand positions(memories[1], AETHER_I32, {7, 6, 5, 4, 3, 2, 1, 0});
    const bool isQueued = call == Call::Queued || call == Call::Captured;
    const aether_flags flags = isQueued ? AETHER_ASYNC : call == Call::HostOnly ? AETHER_HOST_ONLY : AETHER_BLOCKING;

    const long workBefore = gpuWork();
    if (call == Call::Captured) capture.begin();
    const aether_status status = kind.run(first.all, second.all, positions.all, capture.stream, flags);
    const std::string said = status == AETHER_OK ? "" : aether_last_error();
    if (call == Call::Captured) capture.replay(1);
    EXPECT_OK(aether_stream_synchronize(capture.stream));

    if (const std::string wanted = refusal(kind, memories, call); !wanted.empty()) {
        EXPECT_NE(said.find(wanted), std::string::npos) << said;
        return;
    }
    ASSERT_EQ(said, "");
    const Gpu when = kGpuByMemories[int(memories[0])][int(memories[1])];
    EXPECT_EQ(gpuWork() > workBefore,
              when == Always || (when == IfQueued && isQueued) || (when == IfUnshared && !isShared));
    EXPECT_EQ(values(kind.writesFirst ? first.all : second.all)[0], kind.result);
}

TEST(Place, IsTheSameForEveryKindOfJob)
{
    SKIP_UNLESS_SIMULATED();
    for (const bool isShared : {false, true}) {
        sim("simSetConcurrentManagedAccess", isShared);
        for (const Kind& kind : kinds())
            for (const Memory first : kMemories)
                for (const Memory second : kMemories)
                    for (const Call call : kCalls) check(kind, {first, second}, call, isShared);
    }
}

TEST(Place, RefusesAFillOfPageableMemoryAndLeavesTheCaptureWhole)
{
    const Capture capture(gpu(0));
    const Operand pageable(Memory::Pageable, AETHER_F64, counting(kKindLength));
    const double value = 9;
    capture.begin();
    EXPECT_REFUSED(aether_view_fill(&pageable.all, &value, sizeof value, capture.stream, AETHER_ASYNC), UNSUPPORTED,
                   "cannot be captured");
    capture.replay(1);
    EXPECT_EQ(values(pageable.all), counting(kKindLength));
}

} // namespace
