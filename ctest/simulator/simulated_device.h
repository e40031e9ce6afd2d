// The functions of kernels/device.h for the host. launch.cpp runs the threads.
#pragma once

#include "driver.h"
#include "traffic.h"

#include <bit>
#include <cstring>
#include <map>
#include <string>
#include <utility>

namespace sim {

struct Index {
    unsigned x;
};

struct Kernel {
    std::size_t argumentBytes;
    void (*run)(const void* argument);
    std::vector<const char*> (*furtherOperands)(const void* argument);
};

// The addresses in an argument, beyond those that it starts with. A kernel faults on device memory that is not listed.
template <class Argument> std::vector<const char*> furtherOperands(const void* argument)
{
    [[maybe_unused]] const auto& job = *static_cast<const Argument*>(argument);
    std::vector<const char*> addresses;
    if constexpr (requires { job.gate; }) addresses.push_back(job.gate);
    if constexpr (requires { job.counts; }) addresses.push_back(job.counts);
    if constexpr (requires { job.laneCount; })
        for (u32 lane = 0; lane < job.laneCount; ++lane) addresses.push_back(job.lanes[lane].row);
    return addresses;
}

std::map<std::string, Kernel>& kernels();
void waitAtBarrier();

// What the running block asked for.
inline std::vector<Bytes16>* blockMemory = nullptr;

} // namespace sim

inline sim::Index threadIdx, blockIdx, blockDim, gridDim;

#define INLINE inline
#define KERNEL(name, Argument, ...)                                                                                    \
    static void name(const void* argument) { __VA_ARGS__(*static_cast<const Argument*>(argument)); }                   \
    [[maybe_unused]] static const bool name##_listed =                                                                 \
        sim::kernels().emplace(#name, sim::Kernel{sizeof(Argument), name, sim::furtherOperands<Argument>}).second;

inline char* sharedMemory() { return reinterpret_cast<char*>(sim::blockMemory->data()); }

inline void noteAccess(Space space, bool writes, const char* address, std::size_t bytes, bool active)
{
    const bool shared = space == Space::Shared;
    if (active && shared &&
        static_cast<std::size_t>(address - sharedMemory()) >= sim::blockMemory->size() * sizeof(Bytes16))
        sim::violation("a kernel overruns its shared memory");
    if (sim::traffic::counting) sim::traffic::note(threadIdx.x, shared, writes, address, bytes, active);
}

template <Space space, class T> T load(const char* address, bool active)
{
    noteAccess(space, false, address, sizeof(T), active);
    return active ? *reinterpret_cast<const T*>(address) : T{};
}

template <Space space, class T> void store(char* address, T value, bool active)
{
    noteAccess(space, true, address, sizeof(T), active);
    if (active) *reinterpret_cast<T*>(address) = value;
}

inline void barrier() { sim::waitAtBarrier(); }

inline void warpBarrier() { barrier(); }

inline u32 lanesAlike(u32 value, u32 /*bits*/)
{
    static u32 values[kThreads];
    values[threadIdx.x] = value;
    barrier();
    u32 alike = 0;
    for (u32 lane = 0; lane < 32; ++lane) alike |= values[threadIdx.x / 32 * 32 + lane] == value ? 1U << lane : 0;
    barrier();
    return alike;
}

template <class T> void addAtomically(char* address, T term) { *reinterpret_cast<T*>(address) += term; }

template <class T> T swapIfEqual(char* address, T expected, T wanted)
{
    T& word = *reinterpret_cast<T*>(address);
    return word == expected ? std::exchange(word, wanted) : word;
}

inline u32 countBits(u32 bits) { return std::popcount(bits); }
inline u32 highProduct(u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); }
inline u32 lowestBit(u32 bits) { return std::countr_zero(bits); }

#ifdef __aarch64__
using Half = __fp16;
#else
using Half = _Float16;
#endif

inline float widenF16(u16 code) { return static_cast<float>(std::bit_cast<Half>(code)); }
inline u16 roundToF16(float value) { return std::bit_cast<u16>(static_cast<Half>(value)); }
