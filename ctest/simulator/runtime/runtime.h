// A stand-in for NVIDIA's libcudart.so.12, which does not run on the simulated driver. It is written on the driver's
// API, and has the calls that our test programs make; a program that needs another fails to load.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace sim::runtime {

// Remembers a failure as the thread's last error. The two APIs number their errors alike.
cudaError_t noted(CUresult result);

// Gives the thread a context if it has none, as every call of the runtime does, and returns that context's device.
int enter();

inline CUdeviceptr addressOf(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

} // namespace sim::runtime
