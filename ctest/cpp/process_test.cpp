// The program's allocator, thread count and tracer.
#include "support.h"

#include <aether/chunk/Allocator.h>
#include <aether/process.h>

using namespace aether;

TEST(ResourceAllocator, ServesFromAMemoryResourceAndTurnsItsExceptionIntoAnError)
{
    std::vector<std::byte> arena(4096);
    std::pmr::monotonic_buffer_resource resource(arena.data(), arena.size(), std::pmr::null_memory_resource());
    setAllocator(cpu, std::make_shared<ResourceAllocator>(&resource));
    {
        Array<double, 3> array(10);
        const auto* const first = reinterpret_cast<const std::byte*>(array.hostView().data());
        EXPECT_TRUE(first >= arena.data() && first < arena.data() + arena.size());
        EXPECT_ERROR(array.reserve(1000), "the caller's allocator failed");
    }
    setAllocator(cpu, nullptr);
    EXPECT_EQ(Chunk::allocate(cpu, 8192).size(), 8192U);
}

TEST(AdoptedChunk, CallsItsDeleterOnceAlsoOnARefusal)
{
    char memory[8];
    std::vector<void*> deleted;
    const auto note = [&](void* data) { deleted.push_back(data); };
    {
        const Chunk chunk = Chunk::adopt(memory, sizeof memory, cpu, note);
        EXPECT_TRUE(chunk.owns());
        EXPECT_TRUE(deleted.empty());
    }
    EXPECT_ERROR(Chunk::adopt(nullptr, 8, cpu, note), "null pointer");
    EXPECT_EQ(deleted, (std::vector<void*>{memory, nullptr}));
}

TEST(ThreadCount, IsSetAndBroughtBack)
{
    const size_t usual = threadCount();
    setThreadCount(usual + 1);
    EXPECT_EQ(threadCount(), usual + 1);
    setThreadCount(0);
    EXPECT_EQ(threadCount(), usual);
    EXPECT_ERROR(setThreadCount(5000), "exceed the limit of 1024");
}

TEST(Tracing, ReportsEachJobUntilTheTracerIsRemoved)
{
    struct Log final : Tracer {
        void begin(const Span& span) noexcept override
        {
            text += std::string(span.operation) + ' ' + std::to_string(span.bytes) + " (";
            EXPECT_EQ(span.dst.kind, AETHER_KIND_CPU);
        }
        void end(const Span&) noexcept override { text += ')'; }
        std::string text;
    };
    const auto log = std::make_shared<Log>();
    Chunk a = Chunk::allocate(cpu, 64), b = Chunk::allocate(cpu, 64);
    const Tensor wide = Tensor::allocate(dtype_of<double>(), {4}), narrow = Tensor::allocate(dtype_of<float>(), {4});
    setTracer(log);
    copy(a, b);
    transfer(narrow, wide);
    eval::into(wide, eval::RuntimeOp::Add, wide, wide);
    setTracer(nullptr);
    copy(a, b);
    EXPECT_EQ(log->text, "copy 64 ()convert 16 ()eval 32 ()");
    EXPECT_EQ(log.use_count(), 1);
}
