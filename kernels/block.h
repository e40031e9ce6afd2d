// What the threads of a block work out together. All of them must call these.
#pragma once

#include "argument.h"

constexpr u32 kWarps = kThreads / kWarp;

INLINE u32 laneOfThread() { return threadIdx.x % kWarp; }
INLINE u32 warpOfThread() { return threadIdx.x / kWarp; }
INLINE u32 earlierLanes(u32 lanes) { return lanes & ((1U << laneOfThread()) - 1); }

// An array of `T` in shared or global memory.
template <Space space, class T> struct List {
    char* data;

    INLINE T get(u64 index, bool active = true) const { return load<space, T>(data + index * sizeof(T), active); }
    INLINE void set(u64 index, T value, bool active = true) const
    {
        store<space>(data + index * sizeof(T), value, active);
    }
};

template <class T> using GlobalList = List<Space::Global, T>;
template <class T> using SharedList = List<Space::Shared, T>;

struct Sums {
    u32 before, total;
};

constexpr u32 kScanGroup = 16;
constexpr u32 kScanBytes = (kThreads + kScanGroup) * sizeof(u32);

// The sum of the values of the earlier threads, and of all. Each adds up its group of sixteen, and then the groups.
INLINE Sums scanBlock(u32 value, char* sharedRoom)
{
    const SharedList<u32> values{sharedRoom}, groups{sharedRoom + kThreads * sizeof(u32)};
    const u32 group = threadIdx.x / kScanGroup, member = threadIdx.x % kScanGroup;
    values.set(threadIdx.x, value);
    barrier();
    Sums sums{0, 0};
    for (u32 other = 0; other < kScanGroup; ++other)
        sums.before += values.get(group * kScanGroup + other, other < member);
    groups.set(group, sums.before + value, member == kScanGroup - 1);
    barrier();
    for (u32 other = 0; other < kScanGroup; ++other) {
        const u32 sum = groups.get(other);
        sums.before += other < group ? sum : 0;
        sums.total += sum;
    }
    barrier();
    return sums;
}
