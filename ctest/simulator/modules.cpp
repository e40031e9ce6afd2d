// Modules and launches, on the interpreter in ptx/.
#include "driver.h"
#include "ptx/warp.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace sim {
namespace {

using ptx::u32;
using ptx::u64;

struct Module;

struct Function {
    const Module* module;
    const ptx::Function* entry;
    // Made at its first launch.
    std::optional<ptx::Kernel> kernel;
};

struct Module {
    ptx::Module code;
    int device;
    std::list<Function> functions;
    std::vector<std::shared_ptr<char>> variables;

    Module(std::string text, int onDevice) : code(std::move(text)), device(onDevice) {}
};

unsigned mostBlocks = 0;
long refusedCubins = 0;

template <class Work> void refusingUnknownPtx(Work work)
try {
    work();
} catch (const ptx::Unknown& unknown) {
    std::fprintf(stderr, "simulated driver: %s\n", unknown.what());
    throw InvalidPtx;
}

// An image is PTX, a cubin, or a fat binary: a magic number, a version, the size of the rest, and then several of the
// others. Only PTX runs here, and only if it is not compressed.
std::string ptxIn(const char* image)
{
    constexpr std::string_view kCubinMagic = "\177ELF";
    constexpr std::string_view kFatMagic = "\x50\xed\x55\xba";
    constexpr std::size_t kFatHeaderBytes = 16;
    const std::string_view text = image;
    if (text.starts_with(kCubinMagic)) {
        ++refusedCubins;
        if (!setting("AETHER_SIM_LOG").empty()) std::fputs("simulated driver: refused machine code\n", stderr);
        throw NoBinaryForGpu;
    }
    if (!text.starts_with(kFatMagic)) return image;
    u64 bytes = 0;
    std::memcpy(&bytes, image + kFatHeaderBytes - sizeof bytes, sizeof bytes);
    const std::string_view parts(image + kFatHeaderBytes, bytes);
    const std::size_t start = parts.find("\n.version ");
    require(start != std::string_view::npos, NoBinaryForGpu);
    return std::string(parts.substr(start, parts.find('\0', start) - start));
}

// AETHER_SIM_PLANT is `old/new`.
std::string withPlantedFault(std::string text)
{
    const std::string_view plant = setting("AETHER_SIM_PLANT");
    const std::size_t slash = plant.find('/');
    if (slash == std::string_view::npos) return text;
    const std::string_view right = plant.substr(0, slash);
    const std::string_view wrong = plant.substr(slash + 1);
    for (auto at = text.find(right); at != std::string::npos; at = text.find(right, at + wrong.size()))
        text.replace(at, right.size(), wrong);
    return text;
}

void allocateVariables(Module& module)
{
    for (auto& [name, variable] : module.code.variables) {
        if (variable.space == ".shared") continue;
        variable.address = module.variables.emplace_back(allocateForModule(variable.bytes)).get();
        const Opened memory(variable.address, variable.bytes, -1);
        std::memset(variable.address, 0, variable.bytes);
        std::ranges::copy(variable.initial, variable.address);
    }
}

std::vector<char> packArguments(const Function& function, void** arguments)
{
    std::vector<char> bytes(function.kernel->argumentBytes);
    for (std::size_t each = 0; each < function.entry->parameters.size(); ++each) {
        char* const place = &bytes[function.kernel->argumentOffsets[each]];
        std::memcpy(place, arguments[each], function.entry->parameters[each].bytes);
    }
    return bytes;
}

void checkShape(const ptx::Launch& launch, u32 mostThreads)
{
    constexpr ptx::Triple kMostBlocks{0x7fffffff, 65535, 65535};
    constexpr ptx::Triple kMostThreads{1024, 1024, 64};
    for (int axis = 0; axis < 3; ++axis) {
        require(launch.blocks[axis] >= 1 && launch.blocks[axis] <= kMostBlocks[axis], InvalidValue);
        require(launch.threads[axis] >= 1 && launch.threads[axis] <= kMostThreads[axis], InvalidValue);
    }
    require(launch.threads[0] * launch.threads[1] * launch.threads[2] <= mostThreads, InvalidValue);
    require(u64{launch.kernel->staticSharedBytes} + launch.dynamicSharedBytes <= 48 << 10, InvalidValue);
    require(launch.arguments.size() <= 4 << 10, InvalidValue);
}

} // namespace

// Cuts every grid to this many blocks, which makes a small job go round the loop of a kernel that strides. 0 cuts none.
EXPORT long simSetMostBlocks(unsigned count) { return std::exchange(mostBlocks, count); }

EXPORT long simRefusedCubins() { return refusedCubins; }

EXPORT Result cuModuleLoadData(Module** out, const char* image)
{
    return call(__func__, [&] {
        unsafeDuringCapture();
        require(version() >= 12000, UnsupportedPtxVersion);
        std::unique_ptr<Module> module;
        refusingUnknownPtx(
            [&] { module = std::make_unique<Module>(withPlantedFault(ptxIn(image)), current().device); });
        require(module->code.target <= capability(), InvalidPtx);
        allocateVariables(*module);
        *out = module.release();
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
        const auto found = module->code.functions.find(name);
        require(found != module->code.functions.end(), NotFound);
        *out = &module->functions.emplace_back(Function{module, &found->second, std::nullopt});
    });
}

EXPORT Result cuModuleGetGlobal_v2(char** address, std::size_t* bytes, Module* module, const char* name)
{
    return call(__func__, [&] {
        const auto found = module->code.variables.find(name);
        require(found != module->code.variables.end(), NotFound);
        *address = found->second.address;
        *bytes = found->second.bytes;
    });
}

EXPORT Result cuLaunchKernel(Function* function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                             unsigned blockY, unsigned blockZ, unsigned sharedBytes, void* stream, void** arguments,
                             void** extra)
{
    return call(__func__, [&] {
        const int device = function->module->device;
        require(device == current().device && &contextOf(stream) == &context(device), InvalidHandle);
        require(extra == nullptr, InvalidValue);
        if (!function->kernel)
            refusingUnknownPtx([&] { function->kernel = ptx::compile(function->module->code, *function->entry); });
        const ptx::Triple blocks{mostBlocks > 0 ? std::min(gridX, mostBlocks) : gridX, gridY, gridZ};
        const ptx::Triple threads{blockX, blockY, blockZ};
        const ptx::Launch launch{
            &*function->kernel, device, blocks, threads, sharedBytes, packArguments(*function, arguments)};
        checkShape(launch, function->entry->mostThreads);
        enqueue(stream, [launch] { ptx::run(launch); });
    });
}

} // namespace sim
