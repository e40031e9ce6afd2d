// What the library makes of the process that loads it: bindings, OpenMP, quotas, limits and forks. Each test loads it
// in a child, so this program links neither it nor OpenMP.
#include <aether/c_api.h>

#include <gtest/gtest.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstdarg>
#include <filesystem>
#include <fstream>
#include <thread>

namespace {

// Every thread of this program, and so each worker, has this on its stack.
thread_local volatile char largeThreadLocal[2 << 20];

bool playOneCpuQuota = false;
bool playSmallMemoryLimit = false;
bool quotaWasRead = false;
std::atomic<int> threadsAskedFor = 0;

#define CALL(function, ...)                                                                                            \
    reinterpret_cast<decltype(&(function))>(dlsym(dlopen(AETHER_LIBRARY, RTLD_NOW), #function))(__VA_ARGS__)

int fileWith(std::string_view text)
{
    const int file = memfd_create("played", 0);
    return pwrite(file, text.data(), text.size(), 0) > 0 ? file : -1;
}

// The bytes in the cache after chunks of ever other sizes, of which the largest has 40 MiB.
size_t cachedAfterManySizes()
{
    for (size_t bytes = 40 << 20; bytes > 2 << 20; bytes -= 1 << 20) {
        aether_chunk* chunk = nullptr;
        CALL(aether_chunk_allocate, AETHER_CPU, bytes, 256, nullptr, 0, &chunk);
        CALL(aether_chunk_free, chunk);
    }
    aether_memory_stats stats{};
    CALL(aether_memory_get_stats, AETHER_CPU, &stats);
    return stats.cached;
}

// Large enough for every thread. True if the result is right.
bool copies()
{
    constexpr int64_t kBytes = 40 << 20;
    static char from[kBytes], to[kBytes];
    from[kBytes - 1] = static_cast<char>(to[kBytes - 1] + 1);
    aether_view src, dst;
    CALL(aether_view_make, from, AETHER_U8, AETHER_CPU, 1, &kBytes, nullptr, &src);
    CALL(aether_view_make, to, AETHER_U8, AETHER_CPU, 1, &kBytes, nullptr, &dst);
    return CALL(aether_view_copy, &dst, &src, nullptr, 0) == AETHER_OK && to[kBytes - 1] == from[kBytes - 1];
}

std::vector<int> cpusOf(pid_t thread)
{
    cpu_set_t set;
    sched_getaffinity(thread, sizeof set, &set);
    std::vector<int> cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
        if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
    return cpus;
}

void bindTo(const std::vector<int>& cpus)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const int cpu : cpus) CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

// The CPUs of each of the library's threads.
using Workers = std::vector<std::vector<int>>;

Workers workers()
{
    Workers found;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string name;
        std::ifstream(task.path() / "comm") >> name;
        if (name.starts_with("aether-")) found.push_back(cpusOf(std::stoi(task.path().filename())));
    }
    return found;
}

// The exit status of a child that runs `body`, or -1 if it was killed.
template <class Body> int inChild(const Body& body)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(body() ? 0 : 1);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

// The process is on two CPUs, and no variable sets the thread count.
class Startup : public testing::Test {
protected:
    void SetUp() override
    {
        if (cpus.size() < 2) GTEST_SKIP() << "there is one CPU";
        cpus.resize(2);
        bindTo(cpus);
        unsetenv("AETHER_NUM_THREADS");
        unsetenv("OMP_NUM_THREADS");
        if (inChild([] { return CALL(aether_thread_count) == 2; }) != 0) GTEST_SKIP() << "the quota is one CPU";
    }

    // It binds the main thread as it is loaded. By default its symbols are private, as a Python module's are.
    bool loadOpenMpWithOverlappingPlaces(int visibility = RTLD_LOCAL) const
    {
        const std::string first = std::to_string(cpus[0]);
        const std::string both = ",{" + first + "," + std::to_string(cpus[1]) + "}";
        setenv("OMP_PLACES", ("{" + first + "}" + both + both + both).c_str(), 1);
        return dlopen("libgomp.so.1", RTLD_NOW | visibility) != nullptr && cpusOf(0).size() == 1;
    }

    std::vector<int> cpus = cpusOf(0);
};

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int open64(const char* path, int flags, ...)
{
    const std::string_view name = path;
    if (playOneCpuQuota && (name.ends_with("/cpu.max") || name.ends_with("/cpu.cfs_quota_us"))) {
        quotaWasRead = true;
        return fileWith(name.ends_with("/cpu.max") ? "100000 100000\n" : "100000\n");
    }
    if (playSmallMemoryLimit && name == "/proc/self/cgroup") return fileWith("0::/job\n");
    if (playSmallMemoryLimit && name.ends_with("/job/memory.max")) return fileWith("160000000\n");
    return openat(AT_FDCWD, path, flags, 0600);
}

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                              void* argument) noexcept
{
    ++threadsAskedFor;
    const auto real = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
    return real(thread, attributes, run, argument);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

TEST_F(Startup, APinnedFirstCallerDoesNotConfineTheWorkers)
{
    const auto body = [&] {
        bool right = false;
        std::thread([&] {
            bindTo({cpus[0]});
            right = copies() && cpusOf(0).size() == 1;
        }).join();
        return right && workers() == Workers{cpus};
    };
    EXPECT_EQ(inChild(body), 0);
}

TEST_F(Startup, ALaunchersBindingHolds)
{
    const auto body = [&] {
        bindTo({cpus[1]});
        const bool startsWithOne = CALL(aether_thread_count) == 1;
        CALL(aether_set_thread_count, 2);
        return startsWithOne && copies() && workers() == Workers{{cpus[1]}};
    };
    EXPECT_EQ(inChild(body), 0);
}

TEST_F(Startup, APrivateOpenMpWithOverlappingPlacesGivesAThreadForEachCpu)
{
    EXPECT_EQ(inChild([&] { return loadOpenMpWithOverlappingPlaces() && copies() && workers() == Workers{cpus}; }), 0);
}

TEST_F(Startup, LlvmsOpenMpIsNotMadeToBindTheCaller)
{
    const auto load = [] {
        setenv("OMP_PROC_BIND", "true", 1);
        return dlopen("libomp.so.5", RTLD_NOW | RTLD_GLOBAL) != nullptr;
    };
    if (inChild(load) != 0) GTEST_SKIP() << "LLVM's OpenMP runtime is not installed";
    EXPECT_EQ(inChild([&] { return load() && copies() && cpusOf(0) == cpus && workers() == Workers{cpus}; }), 0);
}

TEST_F(Startup, WorkersStartBesideLargeThreadLocalsAndTakeNoSignal)
{
    const auto body = [] {
        largeThreadLocal[0] = 1;
        if (!copies() || workers().size() != 1) return false;
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, SIGTERM);
        sigset_t before;
        pthread_sigmask(SIG_BLOCK, &set, &before);
        kill(getpid(), SIGTERM);
        int signal = 0;
        return copies() && sigwait(&set, &signal) == 0 && sigismember(&before, SIGTERM) == 0;
    };
    EXPECT_EQ(inChild(body), 0);
}

TEST_F(Startup, TheQuotaHoldsUnderOpenMpsBinding)
{
    const auto readsAQuota = [] {
        playOneCpuQuota = true;
        CALL(aether_thread_count);
        return quotaWasRead;
    };
    if (inChild(readsAQuota) != 0) GTEST_SKIP() << "no cgroup with a CPU controller is mounted";
    for (const int visibility : {RTLD_LOCAL, RTLD_GLOBAL}) {
        const auto body = [&] {
            playOneCpuQuota = true;
            return loadOpenMpWithOverlappingPlaces(visibility) && CALL(aether_thread_count) == 1;
        };
        EXPECT_EQ(inChild(body), 0);
    }
}

TEST_F(Startup, TheCountCanChangeBetweenJobs)
{
    const auto body = [] {
        const auto workersWith = [](size_t count) {
            return CALL(aether_set_thread_count, count) == AETHER_OK && copies() ? workers().size() : 99;
        };
        const bool grows = workersWith(1) == 0 && workersWith(4) == 3 && workersWith(0) == 3;
        return grows && CALL(aether_thread_count) == 2 && CALL(aether_set_thread_count, 1025) != AETHER_OK;
    };
    EXPECT_EQ(inChild(body), 0);
}

TEST_F(Startup, WorkGoesOnWithTheThreadsThatFitAndAsksForNoMore)
{
    for (rlim_t room = 1 << 20; room < 90 << 20; room += 3 << 20) {
        const auto body = [&] {
            CALL(aether_set_thread_count, 64);
            rlim_t pages = 0;
            std::ifstream("/proc/self/statm") >> pages;
            const rlimit limit{pages * getpagesize() + room, RLIM_INFINITY};
            const bool worksWithFewer = setrlimit(RLIMIT_AS, &limit) == 0 && copies() && CALL(aether_thread_count) < 64;
            const int asked = threadsAskedFor;
            return worksWithFewer && copies() && threadsAskedFor == asked;
        };
        EXPECT_EQ(inChild(body), 0) << "with room for " << room << " bytes";
    }
}

TEST_F(Startup, AForkDuringTheFirstLargeCallLeavesAChildThatWorks)
{
    for (int delay = 0; delay < 600; delay += 10) {
        const auto body = [&] {
            CALL(aether_version);
            std::atomic<bool> started = false;
            const std::jthread first([&] {
                started = true;
                copies();
            });
            while (!started) {
            }
            const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(delay);
            while (std::chrono::steady_clock::now() < end) {
            }
            return inChild(copies) == 0;
        };
        EXPECT_EQ(inChild(body), 0) << "after " << delay << " microseconds";
    }
}

TEST(CacheOfAProcess, FollowsItsPeakAndItsCgroup)
{
    unsetenv("AETHER_CACHE");
    EXPECT_EQ(inChild([] { return cachedAfterManySizes() > 0 && cachedAfterManySizes() <= 2 * (40 << 20); }), 0);
    const auto underALimit = [] {
        playSmallMemoryLimit = true;
        return cachedAfterManySizes() > 0 && cachedAfterManySizes() <= 10'000'000;
    };
    EXPECT_EQ(inChild(underALimit), 0);
}
