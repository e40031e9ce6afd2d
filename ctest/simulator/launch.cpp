// Modules and launches. The real kernels' source is compiled for the host, and a grid runs one block at a time.
#include "driver.h"

#include <ucontext.h>

#include <cstring>
#include <list>
#include <map>
#include <string>

namespace {

struct Index {
    unsigned x, y;
};

Index threadIdx, blockIdx, blockDim, gridDim;
void waitAtBarrier();

} // namespace

struct Job;
using Kernel = void (*)(const Job&);

static std::map<std::string, Kernel>& kernels()
{
    static auto* const all = new std::map<std::string, Kernel>;
    return *all;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-suspicious-include): these stand in for CUDA's own.
#define __device__
#define __forceinline__ inline
#define __shared__ static
#define __syncthreads waitAtBarrier
#define KERNEL(name, ...) [[maybe_unused]] static const bool name = kernels().emplace(#name, &__VA_ARGS__).second;
#include "kernels.cu"
// NOLINTEND(bugprone-reserved-identifier,bugprone-suspicious-include)

namespace {

struct Function {
    Kernel kernel;
    int device;
    bool hasBarriers;
};

struct Module {
    std::string ptx;
    int device;
    std::list<Function> functions;
};

// For a kernel with barriers, each thread of a block is a fiber, which runs until its next barrier.
struct Fiber {
    ucontext_t context{};
    std::vector<char> stack = std::vector<char>(std::size_t{32} << 10);
    bool finished = false;
};

ucontext_t scheduler;
Fiber* running = nullptr;
const std::function<void()>* fiberBody = nullptr;

void waitAtBarrier()
{
    if (running == nullptr) sim::violation("a barrier in the source is not in the PTX: run `make kernels`");
    swapcontext(&running->context, &scheduler);
}

void startFiber()
{
    (*fiberBody)();
    running->finished = true;
}

// One fixed order of threads would hide some races, so it alternates.
void forEachThread(bool reversed, const std::function<void(unsigned)>& visit)
{
    const unsigned count = blockDim.x * blockDim.y;
    for (unsigned step = 0; step < count; ++step) {
        const unsigned thread = reversed ? count - 1 - step : step;
        threadIdx = {thread % blockDim.x, thread / blockDim.x};
        visit(thread);
    }
}

void runBlockOnFibers(bool reversed, const std::function<void()>& body)
{
    static auto& fibers = *new std::vector<Fiber>(kThreads);
    fiberBody = &body;
    forEachThread(reversed, [](unsigned thread) {
        Fiber& fiber = fibers[thread];
        getcontext(&fiber.context);
        fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
        fiber.context.uc_link = &scheduler;
        fiber.finished = false;
        makecontext(&fiber.context, startFiber, 0);
    });
    for (unsigned finished = 0; finished == 0;) {
        forEachThread(reversed, [&](unsigned thread) {
            running = &fibers[thread];
            swapcontext(&scheduler, &running->context);
            finished += running->finished ? 1 : 0;
        });
        if (finished != 0 && finished != blockDim.x * blockDim.y) sim::violation("not all threads reach a barrier");
    }
    running = nullptr;
}

void runGrid(const Function& function, const Job& job, unsigned blocks, Index threads)
{
    static bool reversed = false;
    const sim::Opened out(job.bases[0], 0, function.device);
    // The bases of unused operands point into the output.
    const sim::Opened a(job.bases[1], 0, function.device), b(job.bases[2], 0, function.device);
    const std::function<void()> body = [&] { function.kernel(job); };
    // Fewer blocks than asked for are also right, and exercise the kernels' grid-stride loops.
    gridDim = {blocks > 7 ? 7 : blocks, 1};
    blockDim = threads;
    for (blockIdx = {0, 0}; blockIdx.x < gridDim.x; ++blockIdx.x) {
        reversed = !reversed;
        if (function.hasBarriers)
            runBlockOnFibers(reversed, body);
        else
            forEachThread(reversed, [&](unsigned) { body(); });
    }
}

} // namespace

namespace sim {

EXPORT Result cuModuleLoadData(Module** out, const char* image)
{
    return call(__func__, [&] {
        unsafeDuringCapture();
        *out = new Module{image, current().device, {}};
        ++liveObjects();
    });
}

EXPORT Result cuModuleUnload(Module* module)
{
    return call(__func__, [&] {
        delete module;
        --liveObjects();
    });
}

EXPORT Result cuModuleGetFunction(Function** out, Module* module, const char* name)
{
    return call(__func__, [&] {
        const std::size_t start = module->ptx.find(std::string(".entry ") + name + "(");
        require(start != std::string::npos && kernels().contains(name), NotFound);
        const std::string entry = module->ptx.substr(start, module->ptx.find(".entry ", start + 1) - start);
        if (entry.find("_param_0[" + std::to_string(sizeof(Job)) + "]") == std::string::npos)
            violation("the PTX and the source disagree on the size of the argument: run `make kernels`");
        const bool hasBarriers = entry.find("bar.sync") != std::string::npos;
        *out = &module->functions.emplace_back(Function{kernels().at(name), module->device, hasBarriers});
    });
}

EXPORT Result cuLaunchKernel(const Function* function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                             unsigned blockY, unsigned blockZ, unsigned sharedBytes, void* stream, void** arguments,
                             void** extra)
{
    return call(__func__, [&] {
        require(function->device == current().device && deviceOf(stream) == function->device, InvalidHandle);
        require(gridX >= 1 && gridX <= 0x7fffffff && gridY == 1 && gridZ == 1, InvalidValue);
        require(blockX * blockY >= 1 && blockX * blockY <= kThreads && blockZ == 1, InvalidValue);
        require(sharedBytes == 0 && extra == nullptr, InvalidValue);
        const Job job = *static_cast<const Job*>(arguments[0]);
        enqueue(stream, [=] { runGrid(*function, job, gridX, {blockX, blockY}); });
    });
}

} // namespace sim
