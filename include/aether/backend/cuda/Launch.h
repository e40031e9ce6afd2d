// Helpers for launching a program's own kernels. It is empty in CPP mode.
#pragma once

#include "aether/macros.h"

#ifdef AETHER_HAS_CUDA
#include "aether/err/Error.h"

#define AETHER_CHECK_CUDA(call) ::aether::err::checkCuda((call), #call, "CUDA", 0)

namespace aether::cuda {

struct LaunchConfig {
    int blocks;
    int threads;
};

// One thread for each of `n` samples.
inline LaunchConfig launchConfig(size_t n, int block = 256)
{
    if (block <= 0) err::fail("launchConfig", "CUDA", 0, "the block size must be > 0");
    const size_t blocks = n == 0 ? 0 : (n - 1) / static_cast<size_t>(block) + 1;
    if (blocks > INT32_MAX) err::fail("launchConfig", "CUDA", 0, std::to_string(blocks) + " blocks exceed a grid");
    return {static_cast<int>(blocks), block};
}

// One thread for each bundle of `W` samples.
inline LaunchConfig bundleLaunchConfig(size_t n, size_t W, int block = 256)
{
    if (W == 0) err::fail("bundleLaunchConfig", "CUDA", 0, "the bundle width must be > 0");
    return launchConfig(n == 0 ? 0 : (n - 1) / W + 1, block);
}

// Checks the launch, then waits for the device and checks that.
inline void checkLastLaunch(const char* name)
{
    const std::string operation = std::string("checkLastLaunch(") + name + ")";
    err::checkCuda(cudaGetLastError(), operation, "CUDA", 0);
    err::checkCuda(cudaDeviceSynchronize(), operation, "CUDA", 0);
}

} // namespace aether::cuda
#endif
