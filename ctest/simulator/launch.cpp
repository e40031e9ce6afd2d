// Modules and launches. A grid runs one block at a time.
#include "argument.h"

#include <ucontext.h>

#include <algorithm>
#include <list>

namespace {

struct Function {
    sim::Kernel kernel;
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

void startFiber()
{
    (*fiberBody)();
    running->finished = true;
}

// One fixed order of threads would hide some races, so it alternates.
void forEachThread(bool reversed, const std::function<void(unsigned)>& visit)
{
    for (unsigned step = 0; step < blockDim.x; ++step) {
        threadIdx.x = reversed ? blockDim.x - 1 - step : step;
        visit(threadIdx.x);
    }
    if (sim::traffic::counting) sim::traffic::endPhase();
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
        if (finished != 0 && finished != blockDim.x) sim::violation("not all threads reach a barrier");
    }
    running = nullptr;
}

struct Grid {
    unsigned blocks, threads, sharedBytes;
};

// Every argument starts with the addresses of its operands. Those that are not addresses of memory are small.
void runGrid(const Function& function, const std::vector<u64>& argument, Grid grid)
{
    static bool reversed = false;
    std::list<sim::Opened> operands;
    for (const char* origin : reinterpret_cast<const Addresses*>(argument.data())->of)
        if (reinterpret_cast<std::uintptr_t>(origin) >= kPatternBytes)
            operands.emplace_back(origin, 0, function.device);
    for (const char* address : function.kernel.furtherOperands(argument.data()))
        if (address != nullptr) operands.emplace_back(address, 0, function.device);
    const std::function<void()> body = [&] { function.kernel.run(argument.data()); };
    // Fewer blocks than asked for are also right, and exercise the kernels' grid-stride loops.
    gridDim.x = sim::traffic::counting ? grid.blocks : std::min(grid.blocks, 3U);
    blockDim.x = grid.threads;
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
        constexpr u64 kStale = 0xA5A5A5A5A5A5A5A5;
        std::vector<Bytes16> memory(grid.sharedBytes / sizeof(Bytes16), {kStale, kStale});
        sim::blockMemory = &memory;
        reversed = !reversed;
        if (function.hasBarriers)
            runBlockOnFibers(reversed, body);
        else
            forEachThread(reversed, [&](unsigned) { body(); });
    }
    sim::blockMemory = nullptr;
}

} // namespace

namespace sim {

std::map<std::string, Kernel>& kernels()
{
    static auto* const all = new std::map<std::string, Kernel>;
    return *all;
}

void waitAtBarrier()
{
    if (running == nullptr) violation("a barrier in the source is not in the PTX: run `make kernels`");
    swapcontext(&running->context, &scheduler);
}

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
        if (entry.find("_param_0[" + std::to_string(kernels().at(name).argumentBytes) + "]") == std::string::npos)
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
        require(function->device == current().device && &contextOf(stream) == &context(function->device),
                InvalidHandle);
        require(gridX >= 1 && gridX <= 0x7fffffff && gridY == 1 && gridZ == 1, InvalidValue);
        require(blockX >= 1 && blockX <= kThreads && blockY == 1 && blockZ == 1, InvalidValue);
        require(sharedBytes <= 48 << 10 && extra == nullptr, InvalidValue);
        std::vector<u64> argument(function->kernel.argumentBytes / sizeof(u64));
        std::memcpy(argument.data(), arguments[0], function->kernel.argumentBytes);
        enqueue(stream, [=] { runGrid(*function, argument, {gridX, blockX, sharedBytes}); });
    });
}

} // namespace sim
