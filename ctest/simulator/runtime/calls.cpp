// Errors, devices, memory and streams.
#include "runtime.h"

#include <utility>

namespace sim::runtime {
namespace {

thread_local cudaError_t lastError = cudaSuccess;

CUresult useDevice(int device)
{
    CUcontext context = nullptr;
    cuInit(0);
    const CUresult result = cuDevicePrimaryCtxRetain(&context, device);
    return result == CUDA_SUCCESS ? cuCtxSetCurrent(context) : result;
}

// Makes a call of the driver that needs a context.
template <class... Parameters, class... Arguments>
cudaError_t forward(CUresult (*call)(Parameters...), Arguments... arguments)
{
    enter();
    return noted(call(arguments...));
}

} // namespace

cudaError_t noted(CUresult result)
{
    const auto error = static_cast<cudaError_t>(result);
    if (error != cudaSuccess) lastError = error;
    return error;
}

int enter()
{
    CUdevice device = 0;
    if (cuCtxGetDevice(&device) != CUDA_SUCCESS) useDevice(0);
    return device;
}

} // namespace sim::runtime

using namespace sim::runtime;

cudaError_t cudaGetLastError() { return std::exchange(lastError, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return lastError; }

const char* cudaGetErrorString(cudaError_t error)
{
    const char* text = nullptr;
    cuGetErrorString(static_cast<CUresult>(error), &text);
    return text != nullptr ? text : "unrecognized error code";
}

cudaError_t cudaSetDevice(int device) { return noted(useDevice(device)); }
cudaError_t cudaGetDevice(int* device) { return forward(cuCtxGetDevice, device); }
cudaError_t cudaGetDeviceCount(int* count) { return forward(cuDeviceGetCount, count); }
cudaError_t cudaDeviceSynchronize() { return forward(cuCtxSynchronize); }

cudaError_t cudaMalloc(void** pointer, size_t bytes)
{
    return forward(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(pointer), bytes);
}

cudaError_t cudaFree(void* pointer)
{
    const cudaError_t error = cudaDeviceSynchronize();
    return error != cudaSuccess || pointer == nullptr ? error : forward(cuMemFree, addressOf(pointer));
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/, cudaStream_t stream)
{
    return forward(cuMemcpyAsync, addressOf(to), addressOf(from), bytes, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind)
{
    const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, nullptr);
    return error != cudaSuccess ? error : cudaStreamSynchronize(nullptr);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags)
{
    return forward(cuStreamCreate, stream, flags);
}
cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return forward(cuStreamDestroy, stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return forward(cuStreamSynchronize, stream); }
