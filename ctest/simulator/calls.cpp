// What every entry point goes through, the tests' controls, devices and contexts.
#include "driver.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace sim {
namespace {

struct State {
    std::recursive_mutex lock;
    std::array<Context, kMaxDevices> contexts{{{0, false, {}}, {1, false, {}}, {2, false, {}}, {3, false, {}}}};
    std::map<std::string, long, std::less<>> calls;
    long untilFailure = 0;
    std::list<Context> otherContexts;
    bool initialised = false, shutDown = false, hasPools = true;
};

// Never destroyed, so that deleters can still call in at exit.
State& state()
{
    static auto* const instance = new State;
    return *instance;
}

int numberSetting(const char* name, int otherwise)
{
    const auto text = setting(name);
    return text.empty() ? otherwise : std::stoi(std::string(text));
}

int deviceCount() { return numberSetting("AETHER_SIM_DEVICES", kMaxDevices); }

// A plain array, which outlives the thread's destructors.
thread_local std::array<Context*, 16> stack;
thread_local std::size_t depth = 0;

// Calls that undo something cannot be retried by the library, and do not fail on a working driver.
bool mayFail(std::string_view name)
{
    return name.find("Destroy") == name.npos && name.find("Unload") == name.npos && name != "cuCtxPopCurrent_v2" &&
           name != "cuUserObjectRelease" && name != "cuThreadExchangeStreamCaptureMode" && name != "cuGetErrorString";
}

} // namespace

std::string_view setting(const char* name)
{
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

unsigned capability() { return numberSetting("AETHER_SIM_CAPABILITY", 90); }

int version() { return numberSetting("AETHER_SIM_VERSION", 12000); }

void violation(const char* what)
{
    std::fprintf(stderr, "simulated driver: %s\n", what);
    std::abort();
}

Result call(const char* name, const std::function<void()>& body)
{
    static const std::string_view dropped = setting("AETHER_SIM_DROP");
    const std::lock_guard guard(state().lock);
    ++state().calls[name];
    if (state().shutDown) return Deinitialized;
    if (!state().initialised && std::string_view(name) != "cuInit") return NotInitialized;
    if (mayFail(name) && state().untilFailure > 0) {
        --state().untilFailure;
        if (state().untilFailure == 0) return Injected;
    }
    try {
        if (dropped.find(name) == dropped.npos) body();
        guardManagedMemory();
        return Success;
    } catch (Result result) {
        return result;
    }
}

Context& context(int device)
{
    require(device >= 0 && device < deviceCount(), InvalidDevice);
    return state().contexts.at(device);
}

Context& current()
{
    require(depth > 0, InvalidContext);
    return *stack.at(depth - 1);
}

// 0 and 1 reach each other. 2 reaches 3, but not the other way round.
bool canAccessPeer(int from, int to) { return (from + to == 1) || (from == 2 && to == 3); }

bool hasPools() { return state().hasPools; }

long& liveObjects()
{
    static long count = 0;
    return count;
}

// Makes the `nth` call from now fail; 0 makes none. Returns how many calls an earlier request still had to go.
EXPORT long simFailCall(long nth)
{
    const std::lock_guard guard(state().lock);
    const long left = state().untilFailure;
    state().untilFailure = nth;
    return left;
}

// The number of calls so far of the entry points whose names start with `prefix`.
EXPORT long simCalls(const char* prefix)
{
    const std::lock_guard guard(state().lock);
    long total = 0;
    for (const auto& [name, count] : state().calls) total += name.starts_with(prefix) ? count : 0;
    return total;
}

// Sets whether the devices say that they have stream-ordered allocation.
EXPORT long simSetPools(bool present) { return std::exchange(state().hasPools, present) ? 1 : 0; }

EXPORT long simLiveObjects() { return liveObjects(); }

// Makes every call answer as it does once the CUDA runtime has unloaded.
EXPORT long simShutDown()
{
    state().shutDown = true;
    return 0;
}

EXPORT Result cuInit(unsigned flags)
{
    return call(__func__, [&] {
        require(flags == 0, InvalidValue);
        require(deviceCount() > 0, NoDevice);
        state().initialised = true;
    });
}

EXPORT Result cuDriverGetVersion(int* out)
{
    *out = version();
    return Success;
}

EXPORT Result cuGetErrorString(int code, const char** text)
{
    *text = code == Injected ? nullptr : code == OutOfMemory ? "out of memory" : "simulated error";
    return *text != nullptr ? Success : InvalidValue;
}

EXPORT Result cuDeviceGetCount(int* count)
{
    return call(__func__, [&] { *count = deviceCount(); });
}

EXPORT Result cuDeviceGet(int* device, int ordinal)
{
    return call(__func__, [&] { *device = context(ordinal).device; });
}

EXPORT Result cuDeviceGetName(char* name, int length, int device)
{
    return call(__func__, [&] { std::snprintf(name, length, "aether simulator %d", context(device).device); });
}

EXPORT Result cuDeviceGetAttribute(int* value, int attribute, int device)
{
    return call(__func__, [&] {
        const std::map<int, int> known{
            {11, kMaxPitch},
            {14, 512}, // the alignment of textures
            {16, 2},   // multiprocessors
            {75, capability() / 10},
            {76, capability() % 10},
            {89, hasConcurrentManagedAccess()},
            {91, usesHostAddresses()},
            {115, state().hasPools},
        };
        context(device);
        require(known.contains(attribute), InvalidValue);
        *value = known.at(attribute);
    });
}

EXPORT Result cuDeviceCanAccessPeer(int* answer, int from, int to)
{
    return call(__func__, [&] { *answer = canAccessPeer(context(from).device, context(to).device) ? 1 : 0; });
}

EXPORT Result cuDevicePrimaryCtxRetain(Context** out, int device)
{
    return call(__func__, [&] {
        *out = &context(device);
        (*out)->active = true;
    });
}

EXPORT Result cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active)
{
    return call(__func__, [&] {
        *active = context(device).active ? 1 : 0;
        *flags = 0;
    });
}

// A context that is not a primary one. It becomes current.
EXPORT Result cuCtxCreate_v2(Context** out, unsigned /*flags*/, int device)
{
    return call(__func__, [&] {
        *out = &state().otherContexts.emplace_back(Context{context(device).device, true, {}});
        stack.at(depth++) = *out;
    });
}

// It stays allocated, so that no later context has its address.
EXPORT Result cuCtxDestroy_v2(Context* destroyed)
{
    return call(__func__, [&] { depth -= depth > 0 && &current() == destroyed ? 1 : 0; });
}

EXPORT Result cuCtxPushCurrent_v2(Context* pushed)
{
    return call(__func__, [&] {
        require(pushed != nullptr, InvalidContext);
        stack.at(depth++) = pushed;
    });
}

EXPORT Result cuCtxSetCurrent(Context* wanted)
{
    return call(__func__, [&] {
        depth -= depth > 0 ? 1 : 0;
        if (wanted != nullptr) stack.at(depth++) = wanted;
    });
}

EXPORT Result cuCtxPopCurrent_v2(Context** popped)
{
    return call(__func__, [&] {
        Context& top = current();
        if (popped != nullptr) *popped = &top;
        --depth;
    });
}

EXPORT Result cuCtxGetCurrent(Context** out)
{
    return call(__func__, [&] { *out = depth > 0 ? &current() : nullptr; });
}

EXPORT Result cuCtxGetDevice(int* device)
{
    return call(__func__, [&] { *device = current().device; });
}

EXPORT Result cuCtxEnablePeerAccess(Context* peer, unsigned flags)
{
    return call(__func__, [&] {
        require(flags == 0, InvalidValue);
        require(canAccessPeer(current().device, peer->device), PeerAccessUnsupported);
        require(current().peers.insert(peer->device).second, PeerAccessAlreadyEnabled);
    });
}

} // namespace sim
