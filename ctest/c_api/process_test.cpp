// Threads, OpenMP, fork and exit.
#include "support/c_api.h"

#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

using namespace test;

namespace {

// Large enough for the thread pool. True if the result is right.
bool transposes(int64_t side = 1024)
{
    const Chunk from = allocate(AETHER_CPU, 4 * side * side), to = allocate(AETHER_CPU, 4 * side * side);
    auto *in = static_cast<int32_t*>(info(from).data), *out = static_cast<int32_t*>(info(to).data);
    std::iota(in, in + side * side, static_cast<int32_t>(side));
    const aether_view src = view(from, AETHER_I32, {side, side}, {1, side}), dst = view(to, AETHER_I32, {side, side});
    bool right = aether_view_copy(&dst, &src, nullptr, 0) == AETHER_OK;
    for (int64_t i = 0; i < side * side; ++i) right = right && out[i] == in[i % side * side + i / side];
    return right;
}

// The tasks of this process that are ours.
std::vector<pid_t> workers()
{
    std::vector<pid_t> found;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string name;
        std::ifstream(task.path() / "comm") >> name;
        if (name.starts_with("aether-")) found.push_back(std::stoi(task.path().filename()));
    }
    return found;
}

template <class Body> void onThreads(int count, const Body& body)
{
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int thread = 0; thread < count; ++thread) threads.emplace_back(body, thread);
}

// Runs `body` in a new process, where the library has done nothing yet.
template <class Body> void inNewProcess(const char* variable, const char* value, const Body& body)
{
    SKIP_IF_EMULATED("cannot run this program again");
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    setenv(variable, value, 1);
    EXPECT_EXIT(std::exit(body() ? 0 : 1), testing::ExitedWithCode(0), "");
    unsetenv(variable);
}

} // namespace

TEST(Threads, ManyCallersShareTheEngineAndTheCache)
{
    const size_t before = stats(AETHER_CPU).current;
    onThreads(8, [](int thread) {
        for (int round = 0; round < 6; ++round) {
            EXPECT_TRUE(transposes(800 + 100 * ((thread + round) % 3)));
            if (thread == round) aether_memory_trim();
        }
    });
    EXPECT_EQ(stats(AETHER_CPU).current, before);
    EXPECT_LT(workers().size(), aether_thread_count());
}

TEST(Threads, ExportsOfOneBufferComeAndGoEverywhere)
{
    Lender lender({16});
    Buffer shared = lender.import();
    onThreads(8, [&](int) {
        for (int round = 0; round < 2000; ++round) {
            auto* const tensor =
                get<DLManagedTensorVersioned*>(aether_buffer_to_dlpack, static_cast<aether_buffer*>(shared), nullptr);
            EXPECT_EQ(values(info(Buffer(aether_buffer_from_dlpack, tensor, nullptr, nullptr)).view), counting(16));
        }
    });
    EXPECT_EQ(lender.deleted, 0);
    shared.reset();
    EXPECT_EQ(lender.deleted, 1);
}

TEST(Threads, ACallInsideAnOpenMpRegionStartsNoWorkers)
{
    inNewProcess("AETHER_NUM_THREADS", "3", [] {
        bool right = true;
#pragma omp parallel num_threads(2) reduction(&& : right)
        right = transposes();
        right = right && workers().empty() && transposes();
        return right && workers().size() == 2;
    });
}

TEST(Threads, WorkersDoNotInheritOpenMpsBinding)
{
    if (omp_get_num_procs() < 2) GTEST_SKIP() << "there is one CPU";
    inNewProcess("OMP_PROC_BIND", "true", [] {
        cpu_set_t cpus;
        return transposes() && sched_getaffinity(workers().at(0), sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) > 1;
    });
}

TEST(Settings, ComeFromTheEnvironment)
{
    inNewProcess("OMP_NUM_THREADS", "5,2", [] { return aether_thread_count() == 5; });
    inNewProcess("AETHER_SIMD", "baseline",
                 [] { return aether_vector_tier() == std::string("baseline") && transposes(); });
    inNewProcess("AETHER_CACHE", "0", [] { return transposes() && stats(AETHER_CPU).cached == 0; });
}

TEST(Deleters, MayCallBackIntoTheLibrary)
{
    bool right = false;
    const auto deleter = [](void* result) {
        aether_memory_trim();
        *static_cast<bool*>(result) = transposes() && aether_array_clear(nullptr) != AETHER_OK;
    };
    aether_chunk* out = nullptr;
    EXPECT_REFUSED(aether_chunk_adopt(nullptr, 1, AETHER_CPU, 1, deleter, &right, &out), INVALID_ARGUMENT,
                   "Chunk::adopt");
    EXPECT_TRUE(right);
    right = false;
    Chunk(aether_chunk_adopt, &right, 1, AETHER_CPU, 1, +deleter, &right).reset();
    EXPECT_TRUE(right);
}

TEST(Fork, TheChildKeepsWorkingWhileTheParentIsBusy)
{
    SKIP_IF_EMULATED("cannot start a thread after a fork of several");
    ASSERT_TRUE(transposes());
    const std::jthread busy([](const std::stop_token& stop) {
        const Chunk from = allocate(AETHER_CPU, 8 << 20), to = allocate(AETHER_CPU, 8 << 20);
        while (!stop.stop_requested()) EXPECT_OK(aether_chunk_copy(to, from, nullptr, 0));
    });
    for (int round = 0; round < 5; ++round) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(transposes() ? 0 : 1);
        }
        int status = -1;
        waitpid(child, &status, 0);
        EXPECT_EQ(status, 0);
    }
}

TEST(Exit, HandlesInStaticsAreFreedQuietly)
{
    inNewProcess("AETHER_NUM_THREADS", "2", [] {
        static const Chunk large = allocate(AETHER_CPU, 8 << 20);
        static const struct Late {
            ~Late()
            {
                if (!transposes() || aether_array_clear(nullptr) == AETHER_OK || *aether_last_error() == '\0') _exit(1);
            }
        } late;
        return transposes() && aether_array_clear(nullptr) != AETHER_OK;
    });
}
