// What the kernels need of the machine.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

struct alignas(16) Bytes16 {
    u64 low, high;
};

enum class Space { Global, Shared };

#define INLINE __device__ __forceinline__
#define KERNEL(name, Argument, ...)                                                                                    \
    extern "C" __global__ void __launch_bounds__(kThreads) name(const Argument argument) { __VA_ARGS__(argument); }

// An address that came out of an argument would otherwise be a generic one, whose accesses are slower.
template <Space space, class T> INLINE T* pointerTo(const char* address)
{
    if constexpr (space == Space::Global) __builtin_assume(__isGlobal(address));
    return reinterpret_cast<T*>(const_cast<char*>(address));
}

template <Space space, class T> INLINE T load(const char* address, bool active)
{
    return active ? *pointerTo<space, T>(address) : T{};
}

template <Space space, class T> INLINE void store(char* address, T value, bool active)
{
    if (active) *pointerTo<space, T>(address) = value;
}

INLINE char* sharedMemory()
{
    extern __shared__ Bytes16 memory[]; // NOLINT(bugprone-dynamic-static-initializers): it has no initialiser
    return reinterpret_cast<char*>(memory);
}

// Shared memory's own addresses, which have 32 bits.
INLINE u32 sharedAddress() { return static_cast<u32>(__cvta_generic_to_shared(sharedMemory())); }
INLINE char* sharedAt(u32 address) { return static_cast<char*>(__cvta_shared_to_generic(address)); }

// The same value, which the compiler must now keep. It would work an address out again for each access that is
// conditional.
INLINE u32 settled(u32 value)
{
    asm volatile("" : "+r"(value));
    return value;
}

INLINE void barrier() { __syncthreads(); }

// Orders the accesses of a warp's threads to shared memory.
INLINE void warpBarrier() { __syncwarp(); }

// The value of the lane whose number differs from this one's in these bits.
INLINE u64 exchangeInWarp(u64 value, u32 bits) { return __shfl_xor_sync(~0U, value, static_cast<int>(bits)); }

// The lanes of the warp whose lowest `bits` of `value` equal this one's.
INLINE u32 lanesAlike(u32 value, u32 bits)
{
    u32 alike = ~0U;
#pragma unroll
    for (u32 bit = 0; bit < bits; ++bit) {
        const bool isSet = (value >> bit & 1) != 0;
        const u32 lanesSet = __ballot_sync(~0U, isSet);
        alike &= isSet ? lanesSet : ~lanesSet;
    }
    return alike;
}

template <class T> INLINE void addAtomically(char* address, T term) { atomicAdd(reinterpret_cast<T*>(address), term); }

// Returns what was there.
template <class T> INLINE T swapIfEqual(char* address, T expected, T wanted)
{
    return atomicCAS(reinterpret_cast<T*>(address), expected, wanted);
}

INLINE u32 countBits(u32 bits) { return __popc(bits); }

INLINE u32 highProduct(u32 a, u32 b) { return __umulhi(a, b); }

INLINE u32 lowestBit(u32 bits) { return __ffs(bits) - 1; }

INLINE float widenF16(u16 code)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(code));
    return value;
}

INLINE u16 roundToF16(float value)
{
    u16 code;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(code) : "f"(value));
    return code;
}
