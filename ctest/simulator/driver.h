// The state of the simulated CUDA driver, which tests load in place of libcuda.so.1.
//
// It is as unforgiving as the driver's documentation allows: device memory faults on the host, queued work runs only
// when something waits for it, and freeing waits for nothing. Kernels run on the interpreter in ptx/. It shows only
// what it models. docs/testing.md lists its switches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace sim {

// Numbered as in cuda.h.
enum Result : int {
    Success = 0,
    InvalidValue = 1,
    OutOfMemory = 2,
    NotInitialized = 3,
    Deinitialized = 4,
    NoDevice = 100,
    InvalidDevice = 101,
    InvalidContext = 201,
    NoBinaryForGpu = 209,
    PeerAccessUnsupported = 217,
    InvalidPtx = 218,
    UnsupportedPtxVersion = 222,
    InvalidHandle = 400,
    NotFound = 500,
    NotReady = 600,
    PeerAccessAlreadyEnabled = 704,
    NotSupported = 801,
    CaptureUnsupported = 900,
    CaptureInvalidated = 901,
    CaptureMerge = 902,
    CaptureUnjoined = 904,
    CaptureIsolation = 905,
    CaptureImplicit = 906,
    CapturedEvent = 907,
    Injected = 5000, // in no cuda.h, like the codes of a newer driver
};

constexpr int kMaxDevices = 4;
constexpr std::size_t kMaxPitch = std::size_t{1} << 21;

struct Context {
    int device;
    bool active;
    std::set<int> peers;
};

inline std::size_t roundUp(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

// Ends the body of a call with an error.
inline void require(bool condition, Result otherwise)
{
    if (!condition) throw otherwise;
}

// Ends the process: the caller did something that would corrupt data on a GPU.
[[noreturn]] void violation(const char* what);

// Runs the body of an entry point under the driver's lock, unless the call is to fail or to be dropped.
Result call(const char* name, const std::function<void()>& body);

EXPORT long simCalls(const char* prefix);

// An environment variable, or nothing.
std::string_view setting(const char* name);

// The devices' compute capability, as in sm_90.
unsigned capability();

// The driver's, as in 12000.
int version();

Context& context(int device);
Context& current();
bool canAccessPeer(int from, int to);
bool hasPools();

// Events, streams, textures and modules that exist.
long& liveObjects();

using Work = std::function<void()>;

// Queues work on a stream, or adds it to the stream's capture.
void enqueue(void* stream, Work work);
Context& contextOf(void* stream);
bool isCapturing(void* stream);
// Notes that a capture allocates memory (1), or frees some (-1).
void addMemoryNode(void* stream, int allocations);
// Runs what is queued on a stream.
void finish(void* stream);
// The operations that are queued and have not run.
long pendingWork();
// A call that ruins a capture of this stream.
void cannotBeCaptured(void* stream);
// A call that is prohibited during a capture, unless the thread is in relaxed mode.
void unsafeDuringCapture();

// Without this, the host may touch managed memory only while no work is under way.
bool& hasConcurrentManagedAccess();
void guardManagedMemory();

// Without this, a kernel sees registered memory at an address of its own.
bool& usesHostAddresses();

// Memory on the current device, for a module's variable.
std::shared_ptr<char> allocateForModule(std::size_t bytes);

bool isMappedForKernels(const void* address);
bool isWithinDevice(const void* address, std::size_t bytes, int device);

// What a texture reads.
struct Texels {
    const char* data;
    std::size_t bytes;
    unsigned channels;
    unsigned channelBytes;
    bool isSigned;
};

// Nothing, unless the texture exists and gives its elements as they are.
std::optional<Texels> texelsOf(std::uint64_t texture);

// Lets the host reach device memory while it stands in for the GPU.
class Opened {
public:
    // `kernelOn` is the device of a kernel that uses the address, or -1 for a copy of `bytes` bytes.
    Opened(const void* address, std::size_t bytes, int kernelOn);
    Opened(const Opened&) = delete;
    Opened& operator=(const Opened&) = delete;
    ~Opened();

    // The whole allocation, and the address at which a kernel sees it.
    std::span<char> bytes() const;
    const char* kernelAddress() const;

private:
    struct Allocation* allocation_;
};

} // namespace sim
