// Direct calls of whichever CUDA driver the library got, as the program around it would make them.
#pragma once

#include "c_api.h"

#include <dlfcn.h>

#include <cstdlib>

namespace test {

template <class Result = int, class... Args> Result driver(const char* name, Args... args)
{
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    void* const function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) throw std::runtime_error(std::string("the driver lacks ") + name);
    return reinterpret_cast<Result (*)(Args...)>(function)(args...);
}

inline int gpus() { return get<int32_t>(aether_cuda_device_count); }
inline std::string gpuName() { return get<aether_cuda_properties>(aether_cuda_get_properties, 0).name; }
inline bool simulated() { return gpuName().starts_with("aether simulator"); }

// GPU `index`, or an earlier one on a machine that has fewer.
inline aether_device gpu(int index) { return AETHER_CUDA(index % gpus()); }

#define SKIP_UNLESS_SIMULATED()                                                                                        \
    if (!test::simulated()) GTEST_SKIP() << "it looks inside the simulated driver"

// The simulator's controls.
template <class... Args> long sim(const char* name, Args... args) { return driver<long>(name, args...); }

// Counts the calls of one entry point from now on.
class Calls {
public:
    explicit Calls(const char* name) : name_(name), before_(sim("simCalls", name)) {}
    long operator()() const { return sim("simCalls", name_) - before_; }

private:
    const char* name_;
    long before_;
};

// Makes a GPU's primary context current, as cudaSetDevice does.
class Current {
public:
    explicit Current(aether_device device)
    {
        gpus();
        driver("cuDevicePrimaryCtxRetain", &context, device.id);
        driver("cuCtxPushCurrent_v2", context);
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() { driver("cuCtxPopCurrent_v2", &context); }

    void* context = nullptr;
};

// Captures a stream of the caller's own, which synchronises with the default stream, in the strictest mode.
class Capture {
public:
    explicit Capture(aether_device device) : current_(device)
    {
        driver("cuStreamCreate", &stream, 0U);
        EXPECT_OK(aether_cuda_warm_up(device.id));
    }
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture() { driver("cuStreamDestroy_v2", stream); }

    void begin() const { EXPECT_EQ(driver("cuStreamBeginCapture_v2", stream, 0), 0); }

    // Ends the capture, which must still be valid, and returns its executable graph.
    void* end() const
    {
        void *graph = nullptr, *executable = nullptr;
        if (driver("cuStreamEndCapture", stream, &graph) != 0) throw std::runtime_error("the capture was ruined");
        EXPECT_EQ(driver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL), 0);
        driver("cuGraphDestroy", graph);
        return executable;
    }

    // Ends the capture, and runs its graph this many times.
    void replay(int times) const
    {
        void* const executable = end();
        for (int time = 0; time < times; ++time) EXPECT_EQ(driver("cuGraphLaunch", executable, stream), 0);
        EXPECT_OK(aether_stream_synchronize(stream));
        driver("cuGraphExecDestroy", executable);
    }

    void* stream = nullptr;

private:
    Current current_;
};

} // namespace test
