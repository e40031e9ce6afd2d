// The state of the simulated CUDA driver, which tests load in place of libcuda.so.1.
//
// It is as unforgiving as the driver's documentation allows: device memory faults on the host, queued work runs only
// when something waits for it, and freeing waits for nothing. It shows only what it models, and runs the kernels'
// source, not their PTX. docs/testing.md lists its switches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <set>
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
    PeerAccessUnsupported = 217,
    InvalidHandle = 400,
    NotFound = 500,
    NotReady = 600,
    PeerAccessAlreadyEnabled = 704,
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

Context& context(int device);
Context& current();
bool canAccessPeer(int from, int to);

// Events, streams, textures and modules that exist.
long& liveObjects();

using Work = std::function<void()>;

// Queues work on a stream, or adds it to the stream's capture.
void enqueue(void* stream, Work work);
Context& contextOf(void* stream);
bool isCapturing(void* stream);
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

// Lets the host reach device memory while it stands in for the GPU.
class Opened {
public:
    // `kernelOn` is the device of a kernel that uses the address, or -1 for a copy of `bytes` bytes.
    Opened(const void* address, std::size_t bytes, int kernelOn);
    Opened(const Opened&) = delete;
    Opened& operator=(const Opened&) = delete;
    ~Opened();

private:
    struct Allocation* allocation_;
};

} // namespace sim
