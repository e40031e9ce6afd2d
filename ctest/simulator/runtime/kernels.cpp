// What nvcc's own code calls to register a program's kernels, and to launch them. The program must have been built with
// --no-compress, and with PTX.
#include "runtime.h"

#include <map>
#include <mutex>

using namespace sim::runtime;

namespace {

// The start of what nvcc registers for each file.
struct Wrapper {
    int magic;
    int version;
    const void* fatBinary;
};

struct Binary {
    const void* image;
    // By device.
    std::map<int, CUmodule> modules;
};

struct Kernel {
    Binary* binary;
    const char* name;
};

// By the address of its stub on the host. Kernels are registered before this library's statics may have been made.
std::map<const void*, Kernel>& kernels()
{
    static auto* const all = new std::map<const void*, Kernel>;
    return *all;
}

// What stands between <<< and >>>, on its way to the stub.
struct Configuration {
    dim3 blocks;
    dim3 threads;
    size_t sharedBytes = 0;
    void* stream = nullptr;
};

thread_local Configuration configuration;

CUresult find(const Kernel& kernel, CUfunction* function)
{
    static std::mutex lock;
    static auto& found = *new std::map<std::pair<const Kernel*, int>, CUfunction>;
    const std::lock_guard guard(lock);
    const int device = enter();
    CUmodule& module = kernel.binary->modules[device];
    CUfunction& known = found[{&kernel, device}];
    CUresult result = module != nullptr ? CUDA_SUCCESS : cuModuleLoadData(&module, kernel.binary->image);
    if (result == CUDA_SUCCESS && known == nullptr) result = cuModuleGetFunction(&known, module, kernel.name);
    *function = known;
    return result;
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names.
extern "C" {

Binary* __cudaRegisterFatBinary(const Wrapper* wrapper) { return new Binary{wrapper->fatBinary, {}}; }
void __cudaRegisterFatBinaryEnd(Binary* /*binary*/) {}
void __cudaUnregisterFatBinary(Binary* /*binary*/) {}
char __cudaInitModule(Binary* /*binary*/) { return 0; }

// Further arguments follow, which nvcc leaves empty.
void __cudaRegisterFunction(Binary* binary, const void* stub, const char* name) { kernels()[stub] = {binary, name}; }

// A module's variables come with it, and no call here looks one up.
void __cudaRegisterVar() {}

unsigned __cudaPushCallConfiguration(dim3 blocks, dim3 threads, size_t sharedBytes, void* stream)
{
    configuration = {blocks, threads, sharedBytes, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* blocks, dim3* threads, size_t* sharedBytes, void** stream)
{
    *blocks = configuration.blocks;
    *threads = configuration.threads;
    *sharedBytes = configuration.sharedBytes;
    *stream = configuration.stream;
    return cudaSuccess;
}

} // extern "C"
// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaLaunchKernel(const void* stub, dim3 blocks, dim3 threads, void** arguments, size_t sharedBytes,
                             cudaStream_t stream)
{
    CUfunction function = nullptr;
    const CUresult result = find(kernels().at(stub), &function);
    if (result != CUDA_SUCCESS) return noted(result);
    return noted(cuLaunchKernel(function, blocks.x, blocks.y, blocks.z, threads.x, threads.y, threads.z, sharedBytes,
                                stream, arguments, nullptr));
}
